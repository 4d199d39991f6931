"""A finished fit, and the renumbering and merging of its clusters."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gingham import _core
from gingham._blocks.families import TableModel

# The axis, the two clusters, and the change in ICL.
Merge = tuple[int, int, int, float]


@dataclass
class Solution:
    """A co-clustering, and all that is derived from it without the data."""

    tables: list[TableModel]
    proportion_prior: float
    #: For each axis.
    labels: list[NDArray[Any]]
    #: For each table.
    statistics: list[NDArray[np.float64]]
    column_probabilities: list[NDArray[np.float64]]
    #: The part of the log-likelihood that no label changes.
    constant: float
    #: The variational bound, less the constant, if it is known.
    bound: float | None = None
    intervals: list[NDArray[np.float64]] | None = None


def bic_penalty(tables: list[TableModel], sizes: list[int], counts: list[int]) -> float:
    proportions = sum((k - 1) * math.log(n) for k, n in zip(counts, sizes, strict=True))
    blocks = sum(
        counts[0] * count * table.free_parameters * math.log(sizes[0] * table.width)
        for table, count in zip(tables, counts[1:], strict=True)
    )
    return (proportions + blocks) / 2


def blocks_of(solution: Solution) -> tuple[list[Any], list[Any]]:
    return [np.bincount(own).astype(float) for own in solution.labels], solution.statistics


def _pooled(values: NDArray[Any], new: NDArray[Any], axis: int) -> NDArray[Any]:
    """Add up the entries along `axis` that get the same new number; -1 drops one."""
    order = np.argsort(new, kind="stable")
    starts = np.searchsorted(new[order], np.arange(new.max() + 1))
    return np.add.reduceat(values.take(order, axis), starts, axis)


def relabelled(solution: Solution, new: list[NDArray[Any]]) -> Solution:
    """The solution after cluster `k` of each axis becomes `new[axis][k]`."""

    def by_block(tables: list[NDArray[Any]]) -> list[NDArray[Any]]:
        pairs = zip(tables, new[1:], strict=True)
        return [_pooled(_pooled(own, new[0], 0), columns, 1) for own, columns in pairs]

    probabilities = zip(solution.column_probabilities, new[1:], strict=True)
    return replace(
        solution,
        labels=[own[labels] for own, labels in zip(new, solution.labels, strict=True)],
        statistics=by_block(solution.statistics),
        column_probabilities=[_pooled(own, columns, 1) for own, columns in probabilities],
        intervals=solution.intervals and by_block(solution.intervals),
    )


def largest_first(solution: Solution) -> Solution:
    """Clusters numbered by falling size, and in order of appearance where sizes tie."""
    new = []
    for labels in solution.labels:
        sizes = np.bincount(labels)
        firsts = np.empty(len(sizes), int)
        firsts[labels[::-1]] = np.arange(len(labels))[::-1]
        new.append(np.argsort(np.lexsort((firsts, -sizes))))
    return relabelled(solution, new)


def merged(solution: Solution, merges: list[Merge]) -> Solution:
    new = [np.arange(labels.max() + 1) for labels in solution.labels]
    for axis, first, second, _ in merges:
        new[axis][new[axis] == second] = first
    coarse = replace(solution, bound=None, intervals=None)
    return relabelled(coarse, [np.unique(own, return_inverse=True)[1] for own in new])


def hierarchy(solution: Solution, runtime: _core.Runtime) -> list[Merge]:
    """Merges down to one block, each the best by ICL.

    Every axis keeps two clusters until all are down to two, since a single cluster on one axis
    hides what tells the clusters of the other apart.
    """
    model = _core.Model(solution.tables, solution.proportion_prior)
    axes = len(solution.labels)
    merges = model.merges(runtime, blocks_of(solution), [(2, 2)] * axes)
    gone = {(axis, second) for axis, _, second, _ in merges}
    left = [
        [cluster for cluster in range(labels.max() + 1) if (axis, cluster) not in gone]
        for axis, labels in enumerate(solution.labels)
    ]
    last = model.merges(runtime, blocks_of(merged(solution, merges)), [(1, 1)] * axes)
    return merges + [(axis, left[axis][a], left[axis][b], gain) for axis, a, b, gain in last]
