"""A partition of the nodes, and all that follows from its blocks' statistics."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gingham import _core
from gingham._blocks.fitted.clusters import Merge, after
from gingham._blocks.network.links import Links
from gingham._blocks.network.model import NetworkModel
from gingham._blocks.table_model import Floats, pooled


@dataclass(frozen=True)
class Partition:
    model: NetworkModel
    #: No group is empty.
    labels: NDArray[Any]
    #: By the source's group, the target's group and statistic, over ordered pairs of nodes.
    statistics: Floats

    @classmethod
    def of(
        cls, links: Links, model: NetworkModel, labels: NDArray[Any], runtime: _core.Runtime
    ) -> Partition:
        groups = model.graph(model.seen(links)).move_nodes(
            runtime, model.core, labels.astype(np.uint32), 0
        )[1]
        return cls(model, labels, groups[1])

    @property
    def count(self) -> int:
        return len(self.statistics)

    @property
    def sizes(self) -> Floats:
        return np.bincount(self.labels).astype(float)

    @property
    def groups(self) -> tuple[Floats, Floats]:
        return self.sizes, self.statistics

    @property
    def icl(self) -> float:
        """Less the model's constant."""
        return self.model.core.icl(self.groups)

    @property
    def parameters(self) -> Floats:
        """The blocks' posterior means."""
        return self.model.core.posterior_means(self.groups)

    def merges(self, runtime: _core.Runtime) -> list[Merge]:
        """Down to one group, each the best by ICL."""
        return [Merge(*merge) for merge in self.model.core.merges(runtime, self.groups)]

    def under(self, pooled: bool) -> Partition:
        """With this structure between groups, and the priors that suit the blocks."""
        model = replace(self.model, pooled=pooled)
        return replace(self, model=model.with_priors_for(self.statistics))

    def relabelled(self, new: NDArray[Any]) -> Partition:
        """The partition after group `k` becomes `new[k]`."""
        return Partition(
            self.model, new[self.labels], pooled(pooled(self.statistics, new, 0), new, 1)
        )

    def best_level(self, bounds: tuple[int, int], runtime: _core.Runtime) -> NDArray[Any]:
        """Each group's number at the best level of the hierarchy that lies within `bounds`."""
        merges = self.merges(runtime) if self.count > bounds[0] else []
        fewest, most = (max(self.count - bound, 0) for bound in reversed(bounds))
        gains = np.cumsum([0, *(merge.gain for merge in merges)])
        return after(merges[: fewest + gains[fewest : most + 1].argmax()], [self.count])[0]
