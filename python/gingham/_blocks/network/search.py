"""The search: split every group, move nodes, and merge what was not worth it."""

from __future__ import annotations

from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gingham import _core
from gingham._blocks.network import splits
from gingham._blocks.network.law import Law
from gingham._blocks.network.links import Links
from gingham._blocks.network.partition import Partition
from gingham._blocks.search.split_merge import SPARE

SPLITS = splits.inside, splits.across
#: Up to so many nodes and ordered pairs with a link, the search is thorough.
FEW_NODES, FEW_LINKS = 5_000, 200_000
#: A round must add this share to the ICL's gain over one group to earn another.
WORTHWHILE = 2e-3
#: Passes stop when no more than this share of the nodes move.
SETTLED = 2e-3
#: Weak structure may pay for its labels only once many groups show it, so a round goes on
#: splitting up to this count.
LEAST_GROUPS = 8
#: Passes of the Gibbs sampler in a thorough round. They free nodes that hold each other in place.
SHAKES = 20


class Visit(NamedTuple):
    move: str
    n_clusters: int
    icl: float
    accepted: bool


class Search:
    def __init__(
        self, links: Links, law: Law, bounds: tuple[int, int], seed: int, runtime: _core.Runtime
    ) -> None:
        self.links, self.law, self.bounds, self.runtime = links, law, bounds, runtime
        self.graph, self.rng = law.graph(links), np.random.default_rng(seed)
        self.thorough = links.n_nodes <= FEW_NODES and links.values.nnz <= FEW_LINKS

    def moved(self, labels: NDArray[Any], passes: int, seed: int | None = None) -> Partition:
        """After each node has taken its likeliest group or, with a seed, a drawn one."""
        labels = (np.cumsum(np.bincount(labels) > 0) - 1).astype(np.uint32)[labels]
        labels, (_, statistics) = self.graph.move_nodes(
            self.runtime, self.law.model, labels, passes, SETTLED, seed
        )
        return Partition(self.law, labels, statistics)

    def merged(self, fine: Partition) -> Partition:
        """The best level of the hierarchy, with its nodes moved to suit, and merged again."""
        moved = self.moved(fine.cut(self.bounds, self.runtime)[fine.labels], 8)
        return moved.relabelled(moved.cut(self.bounds, self.runtime))

    def climb(self, start: NDArray[Any] | None = None) -> tuple[Partition, list[Visit]]:
        """Keep to one kind of split while it gains, and stop when several rounds have failed."""
        best = one_group = self.moved(np.zeros(self.links.n_nodes, np.uint32), 0)
        path = [Visit("one group", 1, one_group.icl, True)]
        if start is not None and start.any():
            best = self.moved(start, 0)
            path.append(Visit("earlier fit", best.count, best.icl, True))
        kinds, failures = cycle(SPLITS), 0
        tries_of_each_kind = 3 if self.thorough else 1
        split, patience = next(kinds), tries_of_each_kind * len(SPLITS) * (self.bounds[1] > 1)
        # The count asked for is reached even if time is up.
        while best.count < self.bounds[0] or (
            failures < patience and not self.runtime.out_of_time()
        ):
            found = self._round(best, split, deeper=failures > len(SPLITS))
            gain = np.inf if best.count < self.bounds[0] else found.icl - best.icl
            path.append(Visit(f"split {split.__name__}", found.count, found.icl, gain > 0))
            if gain > 1 + WORTHWHILE * abs(best.icl - one_group.icl):
                failures = 0
            else:
                split, failures = next(kinds), failures + 1
            best = found if gain > 0 else best
        return best, path

    def _round(self, start: Partition, split: splits.Split, deeper: bool) -> Partition:
        fine = self._doubled(start, split)
        for _ in range(3):
            if fine.count < LEAST_GROUPS or (deeper and fine.count <= 2 * start.count):
                fine = self._doubled(fine, split)
        found = self.merged(fine)
        if not self.thorough:
            return found
        shaken = self.merged(self.moved(found.labels, SHAKES, int(self.rng.integers(2**63))))
        return max(found, shaken, key=lambda partition: partition.icl)

    def _doubled(self, partition: Partition, split: splits.Split) -> Partition:
        """Each group cut at its mean position, the largest first while there is room."""
        labels, noise = partition.labels, self.rng.random(self.links.n_nodes) - 0.5
        # The noise parts nodes that are all alike.
        positions = split(self.links, partition, noise, self.runtime)
        positions = positions + 1e-9 * (1 + np.abs(positions).max()) * noise
        cuts = np.bincount(labels, positions) / partition.sizes
        cuts[np.argsort(-partition.sizes)[self.bounds[1] + SPARE - partition.count :]] = np.inf
        return self.moved(2 * labels + (positions > cuts[labels]), 4)
