"""What follows from the clusters of any block model: their order, and their hierarchy."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from gingham import _core
from gingham._blocks.table_model import Floats

Self = TypeVar("Self", bound="Clusters")


class Merge(NamedTuple):
    axis: int
    first: int
    second: int
    #: The change in ICL.
    gain: float


def after(merges: list[Merge], n_clusters: list[int]) -> list[NDArray[Any]]:
    """For each axis, the new number of each of its clusters."""
    new = [np.arange(count) for count in n_clusters]
    for axis, first, second, _ in merges:
        new[axis][new[axis] == second] = first
    return [np.unique(axis, return_inverse=True)[1] for axis in new]


class Clusters(ABC):
    """Tables have an axis for their rows and one for the columns of each. A network has one."""

    #: The part of the log-likelihood that no label changes.
    constant: float

    @property
    @abstractmethod
    def labels(self) -> list[NDArray[Any]]:
        """For each axis."""

    @property
    @abstractmethod
    def sizes(self) -> list[Floats]:
        """Of each axis's clusters."""

    @property
    @abstractmethod
    def icl(self) -> float: ...

    @property
    @abstractmethod
    def separations(self) -> Floats | None:
        """Of an overview: how far each cluster of the first axis stands apart."""

    @abstractmethod
    def merges_to(self, counts: list[int], runtime: _core.Runtime) -> list[Merge]:
        """The merges, each the best by ICL, that bring each axis down to its count."""

    @abstractmethod
    def relabelled(self: Self, new: list[NDArray[Any]]) -> Self:
        """After cluster `k` of each axis becomes `new[axis][k]`."""

    @property
    def n_clusters(self) -> list[int]:
        return list(map(len, self.sizes))

    def n_known(self, axis: int) -> int:
        """How many of the first clusters were given by the user."""
        return 0

    def largest_first(self: Self) -> Self:
        return self.relabelled(self.ranks())

    def ranks(self) -> list[NDArray[Any]]:
        """Each cluster's place by falling size, and in order of appearance where sizes tie.

        Known clusters keep their places before the others.
        """
        ranks = []
        for axis, (labels, sizes) in enumerate(zip(self.labels, self.sizes, strict=True)):
            known = self.n_known(axis)
            sizes = np.r_[sizes.sum() + known - np.arange(known), sizes[known:]]
            firsts = np.empty(len(sizes), int)
            firsts[labels[::-1]] = np.arange(len(labels))[::-1]
            ranks.append(np.argsort(np.lexsort((firsts, -sizes))))
        return ranks

    def merged(self: Self, merges: list[Merge]) -> Self:
        return self.relabelled(after(merges, self.n_clusters))

    def hierarchy(self, runtime: _core.Runtime) -> list[Merge]:
        """Merges down to one block.

        Every axis keeps two clusters until all are down to two, since a single cluster on one axis
        hides what tells the clusters of the other apart.
        """
        axes = len(self.n_clusters)
        merges = self.merges_to([2] * axes, runtime)
        gone = {(merge.axis, merge.second) for merge in merges}
        left = [
            [cluster for cluster in range(count) if (axis, cluster) not in gone]
            for axis, count in enumerate(self.n_clusters)
        ]
        last = self.merged(merges).merges_to([1] * axes, runtime)
        return merges + [Merge(at, left[at][a], left[at][b], gain) for at, a, b, gain in last]

    def cut(self: Self, counts: list[int], runtime: _core.Runtime) -> Self:
        """After each axis's first merges in the hierarchy."""
        every, chosen = self.hierarchy(runtime), []
        for axis, (count, most) in enumerate(zip(counts, self.n_clusters, strict=True)):
            chosen += [merge for merge in every if merge.axis == axis][: most - count]
        return self.merged(chosen)
