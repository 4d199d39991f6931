"""The merges that lead from a solution down to one block, and cuts across them."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gingham import _core
from gingham._blocks.fitted.solution import Solution


class Merge(NamedTuple):
    axis: int
    first: int
    second: int
    #: The change in ICL.
    gain: float


def merges_to(solution: Solution, counts: list[int], runtime: _core.Runtime) -> list[Merge]:
    """The merges, each the best by ICL, that bring each axis down to its count."""
    bounds = [(count, count) for count in counts]
    return [Merge(*merge) for merge in solution.model.merges(runtime, solution.blocks, bounds)]


def merged(solution: Solution, merges: list[Merge]) -> Solution:
    new = [np.arange(count) for count in solution.n_clusters]
    for axis, first, second, _ in merges:
        new[axis][new[axis] == second] = first
    tables = [replace(table, intervals=None) for table in solution.tables]
    coarse = replace(solution, bound=None, known=None, tables=tables)
    return coarse.relabelled([np.unique(axis, return_inverse=True)[1] for axis in new])


def hierarchy(solution: Solution, runtime: _core.Runtime) -> list[Merge]:
    """Merges down to one block.

    Every axis keeps two clusters until all are down to two, since a single cluster on one axis
    hides what tells the clusters of the other apart.
    """
    axes = len(solution.n_clusters)
    merges = merges_to(solution, [2] * axes, runtime)
    gone = {(merge.axis, merge.second) for merge in merges}
    left = [
        [cluster for cluster in range(count) if (axis, cluster) not in gone]
        for axis, count in enumerate(solution.n_clusters)
    ]
    last = merges_to(merged(solution, merges), [1] * axes, runtime)
    return merges + [Merge(axis, left[axis][a], left[axis][b], gain) for axis, a, b, gain in last]


def cut(solution: Solution, counts: list[int], runtime: _core.Runtime) -> Solution:
    """The solution after each axis's first merges in the hierarchy."""
    every, chosen = hierarchy(solution, runtime), []
    for axis, (count, most) in enumerate(zip(counts, solution.n_clusters, strict=True)):
        chosen += [merge for merge in every if merge.axis == axis][: most - count]
    return merged(solution, chosen)
