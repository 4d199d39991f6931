"""The search: split every group, move nodes, and merge what was not worth it."""

from __future__ import annotations

from itertools import cycle
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gingham import _core
from gingham._blocks.network import splits
from gingham._blocks.network.links import Links
from gingham._blocks.network.model import NetworkModel
from gingham._blocks.network.partition import Partition
from gingham._blocks.search.split_merge import SPARE
from gingham._blocks.search.state import Visit

#: Up to so many nodes and ordered pairs with a link, the search is thorough.
FEW_NODES, FEW_LINKS = 5_000, 200_000
#: To earn another, a round must add one nat and this share of the ICL's gain over one group.
LEAST_GAIN, WORTHWHILE = 1, 2e-3
#: Passes stop when no more than this share of the nodes move.
SETTLED = 2e-3
#: Weak structure may pay for its labels only once many groups show it, so a round goes on
#: splitting up to this count.
LEAST_GROUPS = 8
#: Passes of the Gibbs sampler in a thorough round. They free nodes that hold each other in place.
GIBBS_PASSES = 20


class Search:
    """It begins at the best level that the given labels can be merged to.

    `pooling` lists the structures that compete: see `NetworkModel.pooled`.
    """

    def __init__(
        self,
        links: Links,
        model: NetworkModel,
        labels: NDArray[Any],
        bounds: tuple[int, int],
        seed: int,
        runtime: _core.Runtime,
        pooling: tuple[bool, ...] = (False, True),
    ) -> None:
        self.seen, self.bounds, self.runtime = model.seen(links), bounds, runtime
        self.graph, self.rng = model.graph(self.seen), np.random.default_rng(seed)
        self.pooling, self.constant = pooling, model.constant(links)
        #: Its ICLs include the constant, since they may be set beside another model's.
        self.path: list[Visit] = []
        start = self._moved(model, labels, 0)
        self.one_group = start.relabelled(np.zeros(start.count, int)).under(pooling[0])
        self.start_icl = max(start.under(pooled).icl for pooled in pooling)
        self._visit("one group", self.one_group)
        if start.count > 1:
            self._visit("cut", self._merged(start))

    def _visit(self, move: str, found: Partition, accepted: bool = True) -> None:
        self.path.append(Visit(move, [found.count], found.icl + self.constant, accepted))
        if accepted:
            self.best: Partition = found

    def _is_worthwhile(self, gain: float) -> bool:
        return gain > LEAST_GAIN + WORTHWHILE * abs(self.best.icl - self.one_group.icl)

    @property
    def has_gained(self) -> bool:
        """Whether the best groups differ from the given ones in a way that the ICL tells."""
        return self._is_worthwhile(abs(self.best.icl - self.start_icl))

    def climb(self) -> None:
        """Keep to one kind of split while it gains, and stop when several rounds have failed."""
        thorough = self.seen.n_nodes <= FEW_NODES and self.seen.values.nnz <= FEW_LINKS
        lowest, highest = self.bounds
        kinds = splits.kinds(self.best.model)
        turns, failures = cycle(kinds), 0
        split, patience = next(turns), (3 if thorough else 1) * len(kinds) * (highest > 1)
        # The count asked for is reached even if time is up.
        while self.best.count < lowest or (failures < patience and not self.runtime.out_of_time()):
            found = self._round(split, thorough, deeper=failures > len(kinds))
            gain = np.inf if self.best.count < lowest else found.icl - self.best.icl
            if self._is_worthwhile(gain):
                failures = 0
            else:
                split, failures = next(turns), failures + 1
            self._visit(f"split {split.name}", found, accepted=gain > 0)

    def take(self, move: str, labels: NDArray[Any]) -> None:
        """Move to these labels, whatever their ICL."""
        if not np.array_equal(labels, self.best.labels):
            self._visit(move, self._moved(self.best.model, labels, 0))

    def _round(self, split: splits.Split, thorough: bool, deeper: bool) -> Partition:
        fine = self._doubled(self.best, split)
        for _ in range(3):
            if fine.count < LEAST_GROUPS or (deeper and fine.count <= 2 * self.best.count):
                fine = self._doubled(fine, split)
        found = self._merged(fine)
        if not thorough:
            return found
        drawn = self._moved(found.model, found.labels, GIBBS_PASSES, int(self.rng.integers(2**63)))
        return max(found, self._merged(drawn), key=lambda partition: partition.icl)

    def _doubled(self, partition: Partition, split: splits.Split) -> Partition:
        """Each group cut at its mean position, the largest first while there is room."""
        labels, noise = partition.labels, self.rng.random(self.seen.n_nodes) - 0.5
        # The noise parts nodes that are all alike.
        positions = split.positions(self.seen, partition, noise, self.runtime)
        positions = positions + 1e-9 * (1 + np.abs(positions).max()) * noise
        cuts = np.bincount(labels, positions) / partition.sizes
        cuts[np.argsort(-partition.sizes)[self.bounds[1] + SPARE - partition.count :]] = np.inf
        model = partition.under(self.pooling[0]).model
        return self._moved(model, 2 * labels + (positions > cuts[labels]), 4)

    def _merged(self, fine: Partition) -> Partition:
        """The best level of the hierarchy, with its nodes moved to suit, and merged again."""
        coarse = self._best_level(fine)
        return self._best_level(self._moved(coarse.model, coarse.labels, 8))

    def _best_level(self, fine: Partition) -> Partition:
        levels = (
            fine.relabelled(fine.under(pooled).best_level(self.bounds, self.runtime)).under(pooled)
            for pooled in self.pooling
        )
        return max(levels, key=lambda partition: partition.icl)

    def _moved(
        self, model: NetworkModel, labels: NDArray[Any], passes: int, seed: int | None = None
    ) -> Partition:
        """After each node has taken its likeliest group or, with a seed, a drawn one."""
        labels = (np.cumsum(np.bincount(labels) > 0) - 1).astype(np.uint32)[labels]
        labels, (_, statistics) = self.graph.move_nodes(
            self.runtime, model.core, labels, passes, SETTLED, seed
        )
        return Partition(model, labels, statistics)
