"""A finished fit of a network."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gingham import _core
from gingham._blocks.fitted.clusters import Clusters, Merge
from gingham._blocks.network.partition import Partition
from gingham._blocks.table_model import Floats


@dataclass(frozen=True)
class NetworkSolution(Clusters):
    #: Of the links as the search saw them, and as they are.
    seen: Partition
    plain: Partition
    constant: float
    #: Present in an overview.
    separations: Floats | None = None

    @property
    def labels(self) -> list[NDArray[Any]]:
        return [self.seen.labels]

    @property
    def sizes(self) -> list[Floats]:
        return [self.seen.sizes]

    @property
    def icl(self) -> float:
        return self.seen.icl + self.constant

    def merges_to(self, counts: list[int], runtime: _core.Runtime) -> list[Merge]:
        return self.seen.merges(runtime)[: max(self.seen.count - counts[0], 0)]

    def relabelled(self, new: list[NDArray[Any]]) -> NetworkSolution:
        return NetworkSolution(
            self.seen.relabelled(*new), self.plain.relabelled(*new), self.constant
        )

    def expected(self, sources: NDArray[np.intp], targets: NDArray[np.intp]) -> Floats:
        """Scores cannot be turned back into weights, so their blocks' plain means stand in."""
        partition = self.plain if self.seen.model.scores else self.seen
        means, labels = partition.model.between.means(partition.parameters), partition.labels
        return partition.model.expected(means[labels[sources], labels[targets]], sources, targets)
