"""The default search: Bi-KM1 with every cluster split at once, and merges to take back the rest."""

from __future__ import annotations

from itertools import product
from typing import NamedTuple

from gingham._blocks.search.state import LEAST_GAIN, Phase, Search, floor
from gingham._blocks.settings import Bounds
from gingham._core import State

#: Past so many blocks a round is costly, and must gain ten times as much to earn another.
MANY_BLOCKS = 500
#: Merging takes time in the cube of the clusters, so splits overshoot a bound by no more than this.
SPARE = 50


class Round(NamedTuple):
    """What goes into one round of splits and merges."""

    #: The weight of single columns, against column clusters, in the direction of a row split.
    detail: float
    #: Power iterations for that direction.
    iterations: int
    #: The most soft and hard sweeps.
    after_splits: tuple[int, int]
    after_merges: tuple[int, int]


QUICK = Round(detail=0.3, iterations=4, after_splits=(2, 1), after_merges=(2, 1))
THOROUGH = Round(detail=1.0, iterations=7, after_splits=(4, 1), after_merges=(2, 2))
#: Stands in for a thorough round on a large table, whose sample has had those.
CONFIRMING = THOROUGH._replace(iterations=4)
PATIENT = Round(detail=0.6, iterations=12, after_splits=(25, 3), after_merges=(8, 3))


def next_round(search: Search) -> Phase:
    """Quick rounds until one fails, then thorough ones, then small steps. Gives the next phase."""
    phase, before = search.progress.phase, search.best.n_clusters
    if phase < Phase.SMALL_STEPS:
        thorough = CONFIRMING if search.is_large else THOROUGH
        return _split_and_merge(search, QUICK if phase == Phase.QUICK else thorough)
    # Merges go by the ICL, so the BIC needs steps of its own. And before one block is the answer,
    # the faintest split gets a patient look.
    if search.by_bic or _n_blocks(before) < len(before):
        _try_neighbours(search)
    if 1 < before[0] == search.bounds[0][1] <= SPARE and not search.is_large:
        _regroup(search)
    return Phase.DONE if search.best.n_clusters == before else Phase.SMALL_STEPS


def fill(search: Search) -> None:
    """Split, even if time is up, until the numbers asked for are reached or cannot be."""
    while search.shortfall(search.best):
        start = search.best
        state = split(search, start, THOROUGH, spare=0)
        if search.shortfall(state) == search.shortfall(start):
            # The largest clusters were all alike inside, but smaller ones may not be.
            state = split(search, start, THOROUGH, spare=max(start.n_clusters))
            state = search.engine.contract(state, search.bounds)
        if search.shortfall(state) >= search.shortfall(start):
            return
        search.offer("fill", state)


def _split_and_merge(search: Search, kind: Round) -> Phase:
    """Split every cluster, refine, and merge what was not worth it."""
    before, phase = search.best, search.progress.phase
    fine = _doubled(search, before, kind)
    if kind is THOROUGH and _n_blocks(fine.n_clusters) <= 64:
        # Weak structure may pay for its labels only when more of it is seen.
        fine = _doubled(search, fine, QUICK)
    if search.runtime.out_of_time():
        return phase
    state = _merged(search, fine, search.bounds, kind)
    search.offer("split and merge", state)
    if search.shortfall(search.best) < search.shortfall(before):
        return Phase.QUICK
    at_bounds = before.n_clusters == [highest for _, highest in search.bounds]
    similar = abs(state.icl - before.icl) < search.tolerance(before, 0.04)
    if at_bounds and similar and fine.icl > state.icl:
        # Finer structure was merged back into much the same clusters: so would any more of it be.
        return Phase.SMALL_STEPS
    costly = search.is_large or _n_blocks(before.n_clusters) > MANY_BLOCKS
    gained = search.best.icl - before.icl > search.tolerance(before, 1e-2 if costly else 1e-3)
    return phase if gained else Phase(phase + 1)


def _n_blocks(n_clusters: list[int]) -> int:
    return n_clusters[0] * sum(n_clusters[1:])


def split(
    search: Search, state: State, kind: Round, axes: list[int] | None = None, spare: int = SPARE
) -> State:
    """Split the clusters of some axes, or all, to at most `spare` more than their bounds."""
    most = [
        highest + spare if highest > 1 and (not axes or axis in axes) else 0
        for axis, (_, highest) in enumerate(search.bounds)
    ]
    if most[0] > state.n_clusters[0]:
        seed = search.draw_seed()
        state = search.engine.split_rows(state, kind.detail, most[0], kind.iterations, seed)
    return search.engine.split_columns(state, most[1:], search.draw_seed())


def _doubled(search: Search, state: State, kind: Round, axes: list[int] | None = None) -> State:
    state = split(search, state, kind, axes)
    # Splits of chosen axes are there to be judged, so they must not fade away first.
    return search.refine(state, kind.after_splits, least=state.n_clusters if axes else None)[0]


def _merged(search: Search, state: State, bounds: Bounds, kind: Round) -> State:
    merged = search.engine.contract(state, bounds)
    if merged.n_clusters == state.n_clusters:
        return state
    alike = search.tolerance(merged, 1e-3) if search.is_large else LEAST_GAIN
    if merged.n_clusters == search.best.n_clusters and abs(merged.icl - search.best.icl) < alike:
        # The merges took back the splits, and that state has been refined already.
        return merged
    return search.refine(merged, kind.after_merges, least=floor(merged, bounds))[0]


def moved(n_clusters: list[int], axes: list[int], step: int) -> list[int]:
    return [count + step * (axis in axes) for axis, count in enumerate(n_clusters)]


def exactly(n_clusters: list[int]) -> Bounds:
    return [(count, count) for count in n_clusters]


def _regroup(search: Search) -> None:
    """Merge back from four times as many row clusters, as rows held at a bound have many optima."""
    if all(visit.move != "regroup" for visit in search.progress.path):
        fine = _doubled(search, _doubled(search, search.best, THOROUGH, [0]), QUICK)
        search.offer("regroup", _merged(search, fine, search.bounds, PATIENT), by_criterion=True)


def _try_neighbours(search: Search) -> None:
    """Try a cluster more and a cluster fewer: on each axis, and on both axes of each table."""
    start, n_axes = search.best, len(search.bounds)
    # Blocks that gain under a nat for each row and column take shape slowly.
    kind = PATIENT if search.gain < sum(search.sizes) else QUICK
    groups = [[axis] for axis in range(n_axes)] + [[0, axis] for axis in range(1, n_axes)]
    for axes, step in product(groups, (1, -1)):
        if search.allows(n_clusters := moved(start.n_clusters, axes, step)):
            state = _doubled(search, start, kind, axes) if step > 0 else start
            state = _merged(search, state, exactly(n_clusters), kind)
            search.offer("split" if step > 0 else "merge", state, by_criterion=True)
