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


class Effort(NamedTuple):
    #: The rounds in a row that must fail to end the search.
    patience: int
    #: Weak structure may pay for its labels only once many groups show it, so a round goes on
    #: splitting towards this count.
    groups: int
    #: Passes of the Gibbs sampler, which free nodes that hold each other in place.
    shakes: int
    exact_passes: int


QUICK, THOROUGH = Effort(3, 8, 0, 0), Effort(6, 32, 20, 10)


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
        small = links.n_nodes <= FEW_NODES and links.values.nnz <= FEW_LINKS
        self.effort = THOROUGH if small else QUICK

    def moved(self, labels: NDArray[Any], passes: int, **how: Any) -> Partition:
        labels = (np.cumsum(np.bincount(labels) > 0) - 1).astype(np.uint32)[labels]
        seed = int(self.rng.integers(2**63))
        labels, (_, statistics) = self.graph.move_nodes(
            self.runtime, self.law.model, labels, passes, seed=seed, **how
        )
        return Partition(self.law, labels, statistics)

    def merged(self, fine: Partition) -> Partition:
        """The best level of the hierarchy, with its nodes moved to suit."""
        return self.moved(fine.cut(self.bounds, self.runtime)[fine.labels], 8, tolerance=SETTLED)

    def polished(self, partition: Partition) -> Partition:
        """After exact moves, where they are cheap, and any merges that then gain."""
        if passes := self.effort.exact_passes:
            partition = self.moved(partition.labels, passes, exact=True, tolerance=SETTLED)
        return partition.relabelled(partition.cut(self.bounds, self.runtime))

    def climb(self, start: NDArray[Any] | None = None) -> tuple[Partition, list[Visit]]:
        """Keep to one kind of split while it gains, and stop when several rounds have failed."""
        best = one_group = self.moved(np.zeros(self.links.n_nodes, np.uint32), 0)
        path = [Visit("one group", 1, one_group.icl, True)]
        if start is not None and start.any():
            best = self.moved(start, 0)
            path.append(Visit("earlier fit", best.count, best.icl, True))
        kinds, failures = cycle(SPLITS), 0
        split, patience = next(kinds), self.effort.patience if self.bounds[1] > 1 else 0
        # The count asked for is reached even if time is up.
        while best.count < self.bounds[0] or (
            failures < patience and not self.runtime.out_of_time()
        ):
            found = self._round(best, split, deeper=failures >= QUICK.patience)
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
            if fine.count < self.effort.groups or (deeper and fine.count <= 2 * start.count):
                fine = self._doubled(fine, split)
        found = self.merged(fine)
        if self.effort.shakes:
            shaken = self.merged(self.moved(found.labels, self.effort.shakes, temperature=1.0))
            found = max(found, shaken, key=lambda partition: partition.icl)
        return self.polished(found)

    def _doubled(self, partition: Partition, split: splits.Split) -> Partition:
        """Each group cut at its mean position, the largest first while there is room."""
        labels, noise = partition.labels, self.rng.random(self.links.n_nodes) - 0.5
        # The noise parts nodes that are all alike.
        positions = split(self.links, partition, noise)
        positions = positions + 1e-9 * (1 + np.abs(positions).max()) * noise
        cuts = np.bincount(labels, positions) / partition.sizes
        cuts[np.argsort(-partition.sizes)[self.bounds[1] + SPARE - partition.count :]] = np.inf
        return self.moved(2 * labels + (positions > cuts[labels]), 4, tolerance=SETTLED)
