"""With the numbers of clusters given, placing those that overlap.

The ICL charges for overlap, so it would sooner spend a cluster on a few outlying rows than on two
groups that overlap. The variational objective makes no such charge.
"""

from __future__ import annotations

from gingham._blocks.search.split_merge import QUICK, exactly, moved, split
from gingham._blocks.search.state import Effort, Search
from gingham._core import State


def place_overlapping(search: Search) -> list[float] | None:
    """Returns the variational objective's path, if it changed the best state."""
    start = search.best
    settled = search.is_large or search.shortfall(start) or search.runtime.out_of_time()
    axes = [] if settled else [axis for axis in range(len(search.sizes)) if _is_weak(search, axis)]
    if not axes:
        return None
    state, path = _variational(search, start, soft_sweeps=15)
    for _ in range(2):
        halves = split(search, state or start, QUICK, axes)
        other, other_path = _variational(search, halves, soft_sweeps=36)
        gain = other_path[-1] - path[-1] if other and path and other_path else 0
        if gain > 0:
            state, path = other, other_path
        if gain < 2:
            break
    if not state or state.icl < start.icl - search.tolerance(start, 0.02):
        return None
    search.start_from("variational fit", state)
    return path


def _variational(
    search: Search, start: State, soft_sweeps: int
) -> tuple[State | None, list[float]]:
    # Few hard sweeps, since many would drift to where the ICL wants to be.
    bayesian, tolerance = search.settings.algorithm != "vem", search.tolerance(search.best, 3e-7)
    effort = Effort(bayesian, soft_sweeps, hard_sweeps=2, tolerance=tolerance)
    return search.engine.fit_variationally(start, search.best.n_clusters, effort)


def _is_weak(search: Search, axis: int) -> bool:
    """Whether some merge would cost no more than a chance split of a cluster can gain."""
    best, count = search.best, search.best.n_clusters[axis]
    if count == 1:
        return False
    merged = search.engine.contract(best, exactly(moved(best.n_clusters, [axis], -1)))
    return best.icl - merged.icl < 30 + search.sizes[axis] / count / 8
