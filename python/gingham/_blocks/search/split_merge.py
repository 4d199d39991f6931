"""The default search: Bi-KM1 with every cluster split at once, and merges to take back the rest."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import product
from operator import attrgetter
from typing import NamedTuple

from gingham._blocks.search.state import LEAST_GAIN, Bounds, Phase, Search, floor
from gingham._core import State

# Tables up to this size, in lines times (blocks + 20), get all their shakes.
SMALL = 40_000
MANY_BLOCKS = 5_000
SHAKES, SWEEPS_PER_SHAKE = 20, 3
# Merging takes time in the cube of the counts, so splits overshoot a bound by no more than this.
SPARE = 50


class Effort(NamedTuple):
    """What goes into one round of splits and merges."""

    #: The weight of single columns, against column clusters, in the direction of a row split.
    detail: float
    #: Power iterations for that direction.
    iterations: int
    #: The most variational and classification sweeps.
    after_splits: tuple[int, int]
    after_merges: tuple[int, int]


QUICK = Effort(0.3, 4, (2, 1), (2, 1))
THOROUGH = Effort(1.0, 7, (4, 1), (2, 2))
#: Stands in for a thorough round on a large table, whose sample has had those.
CONFIRMING = Effort(1.0, 4, (4, 1), (2, 2))
PATIENT = Effort(0.6, 12, (25, 3), (8, 3))


def split_and_merge(search: Search) -> Iterator[None]:
    """Quick rounds of splits and merges until one fails, then thorough ones, then smaller steps."""
    progress, thorough = search.progress, CONFIRMING if search.frugal else THOROUGH
    while progress.phase < Phase.SMALL_STEPS:
        search.end_round(_round(search, QUICK if progress.phase == Phase.QUICK else thorough))
        yield
    while not search.is_over:
        counts = search.best.counts
        if all(visit.move != "regroup" for visit in progress.path) and _has_rivals(search):
            _regroup(search)
        # Polishing the neighbours costs about six shakes.
        polish = _affordable_shakes(search) >= 6
        # Before one block is the answer, the faintest split gets a patient look.
        if polish or search.criterion or _n_blocks(search.best.counts) < len(search.bounds):
            _try_neighbours(search, polish=polish and not search.criterion)
        # Fewer lines have fewer optima.
        shakes = min(_affordable_shakes(search), sum(search.sizes) // 10)
        if _gains_little(search):
            # Faint clusters take shape only in a chain that has room for them.
            _shake(search, _one_finer, shakes * 2 // 5, 2 * SWEEPS_PER_SHAKE)
        _shake(search, attrgetter("best"), shakes, SWEEPS_PER_SHAKE)
        search.end_round(Phase.DONE if search.best.counts == counts else Phase.SMALL_STEPS)
        yield


def fill(search: Search) -> None:
    """Split, even if time is up, until the counts asked for are reached or cannot be."""
    while search.shortfall(search.best):
        start = search.best
        state = _split(search, start, THOROUGH, spare=0)
        if search.shortfall(state) == search.shortfall(start):
            # The largest clusters were all alike inside, but smaller ones may not be.
            state = _split(search, start, THOROUGH, spare=max(start.counts))
            state = search.engine.contract(state, search.bounds)
        if search.shortfall(state) >= search.shortfall(start):
            return
        search.offer("fill", state)


def _round(search: Search, effort: Effort) -> Phase:
    """Split every cluster, refine, and merge what was not worth it. Returns the next phase."""
    before = search.best
    fine = _doubled(search, before, effort)
    if effort is THOROUGH and _n_blocks(fine.counts) <= 64:
        # Weak structure may pay for its labels only when more of it is seen.
        fine = _doubled(search, fine, QUICK)
    if search.runtime.out_of_time():
        return search.progress.phase
    state = _merged(search, fine, search.bounds, effort)
    search.offer("split and merge", state)
    if search.shortfall(search.best) < search.shortfall(before):
        return Phase.QUICK
    at_bounds = before.counts == [highest for _, highest in search.bounds]
    similar = abs(state.icl - before.icl) < search.tolerance(before, 0.04)
    if at_bounds and similar and fine.icl > state.icl:
        # Finer structure was merged back into much the same clusters: so would any more of it be.
        return Phase.SMALL_STEPS
    costly = search.frugal or _n_blocks(before.counts) > MANY_BLOCKS
    worthwhile = search.tolerance(before, 1e-2 if costly else 1e-3)
    gained = search.best.icl - before.icl > worthwhile
    return Phase(search.progress.phase + (not gained))


def _n_blocks(counts: list[int]) -> int:
    return counts[0] * sum(counts[1:])


def _gains_little(search: Search) -> bool:
    """Under a nat a line."""
    return search.gain < sum(search.sizes)


def _affordable_shakes(search: Search) -> int:
    """They grow fewer with the square of the size, so that their time fades out smoothly."""
    size = sum(search.sizes) * (_n_blocks(search.best.counts) + 20)
    return int(SHAKES * min(1, SMALL / size) ** 2)


def _split(
    search: Search, state: State, effort: Effort, axes: list[int] | None = None, spare: int = SPARE
) -> State:
    """Split the clusters of some axes, or all, to at most `spare` more than their bounds."""
    most = [
        highest + spare if highest > 1 and (not axes or axis in axes) else 0
        for axis, (_, highest) in enumerate(search.bounds)
    ]
    if most[0] > state.counts[0]:
        seed = search.draw_seed()
        state = search.engine.split_rows(state, effort.detail, most[0], effort.iterations, seed)
    return search.engine.split_columns(state, most[1:], search.draw_seed())


def _doubled(search: Search, state: State, effort: Effort, axes: list[int] | None = None) -> State:
    state = _split(search, state, effort, axes)
    # Splits of chosen axes are there to be judged, so they must not fade away first.
    return search.refine(state, effort.after_splits, least=state.counts if axes else None)[0]


def _merged(search: Search, state: State, bounds: Bounds, effort: Effort) -> State:
    merged = search.engine.contract(state, bounds)
    if merged.counts == state.counts:
        return state
    alike = search.tolerance(merged, 1e-3) if search.frugal else LEAST_GAIN
    if merged.counts == search.best.counts and abs(merged.icl - search.best.icl) < alike:
        # The merges took back the splits, and that state has been refined already.
        return merged
    return search.refine(merged, effort.after_merges, least=floor(merged, bounds))[0]


def _moved(counts: list[int], axes: list[int], step: int) -> list[int]:
    return [count + step * (axis in axes) for axis, count in enumerate(counts)]


def _exactly(counts: list[int]) -> Bounds:
    return [(count, count) for count in counts]


def _try_neighbours(search: Search, polish: bool) -> None:
    """Try a cluster more and a cluster fewer: on each axis, and on both axes of each table."""
    start, n_axes = search.best, len(search.bounds)
    effort = PATIENT if _gains_little(search) else QUICK
    groups = [[axis] for axis in range(n_axes)] + [[0, axis] for axis in range(1, n_axes)]
    for axes, step in product(groups, (1, -1)):
        if search.allows(counts := _moved(start.counts, axes, step)):
            state = _doubled(search, start, effort, axes) if step > 0 else start
            state = _merged(search, state, _exactly(counts), effort)
            if polish:
                state = search.engine.move_greedily(state, state.counts, 50, search.draw_seed())
            search.offer("split" if step > 0 else "merge", state, criterion=True)


def _has_rivals(search: Search) -> bool:
    """Whether the rows are held at their bound, where other groupings may be about as good.

    They may if the weakest cluster is faint, or if more would gain a good part of what it does.
    """
    best, highest = search.best, search.bounds[0][1]
    if search.frugal or best.counts[0] < highest or not 1 < highest <= SPARE:
        return False
    loss = best.icl - search.engine.contract(best, _exactly(_moved(best.counts, [0], -1))).icl
    return (
        loss < 2 * search.sizes[0] or _doubled(search, best, QUICK, [0]).icl - best.icl > loss / 4
    )


def _regroup(search: Search) -> None:
    """Merge back from far finer clusters."""
    fine = _doubled(search, _doubled(search, search.best, THOROUGH, [0]), QUICK)
    fine = _doubled(search, fine, QUICK, [0])
    search.offer("regroup", _merged(search, fine, search.bounds, PATIENT), criterion=True)


def _one_finer(search: Search) -> State:
    counts = [count + 1 for count in search.best.counts]
    return search.engine.contract(_doubled(search, search.best, QUICK), _exactly(counts))


def _shake(search: Search, start: Callable[[Search], State], times: int, sweeps: int) -> None:
    """Climb by single moves from along a Gibbs chain, unless all keep leading to one optimum."""
    chain, returns = None, 0
    for _ in range(times):
        chain = chain or start(search)
        drawn = search.engine.sample(chain, True, sweeps, 0, search.draw_seed())[0]
        # A chain that has lost a cluster starts again.
        chain = drawn if drawn.counts == chain.counts else None
        state = search.polished(drawn)
        returns = returns + 1 if abs(state.icl - search.best.icl) < LEAST_GAIN else 0
        if returns == 4:
            break
        if not returns:
            search.offer("shake", state, criterion=True)


def _variational(
    search: Search, start: State, counts: list[int], sweeps: tuple[int, int]
) -> tuple[State | None, list[float]]:
    effort = search.bayesian, sweeps, search.tolerance(search.best, 3e-7)
    return search.engine.fit_variationally(start, counts, effort)


def settle_doubts(search: Search) -> list[float] | None:
    """With the counts given, let the variational objective place clusters that the ICL would drop.

    The ICL charges for overlap, so it would sooner spend such a cluster on a few outlying rows
    than on two groups that overlap. Returns the objective's path if it changed the best state.
    """
    start, counts = search.best, search.best.counts
    settled = search.frugal or search.shortfall(start) or search.runtime.out_of_time()
    axes = [] if settled else [axis for axis in range(len(counts)) if _is_doubtful(search, axis)]
    if not axes:
        return None
    # Few classification sweeps, since many would drift to where the ICL wants to be.
    state, path = _variational(search, start, counts, (15, 2))
    for _ in range(2):
        halves = _split(search, state or start, QUICK, axes)
        other, other_path = _variational(search, halves, counts, (36, 2))
        gain = other_path[-1] - path[-1] if other and path and other_path else 0
        if gain > 0:
            state, path = other, other_path
        if gain < 2:
            break
    if not state or state.icl < start.icl - search.tolerance(start, 0.02):
        return None
    search.start_from("variational fit", state)
    return path


def _is_doubtful(search: Search, axis: int) -> bool:
    """Whether some merge would cost no more than a chance split of a cluster can gain."""
    best, count = search.best, search.best.counts[axis]
    if count == 1:
        return False
    merged = search.engine.contract(best, _exactly(_moved(best.counts, [axis], -1)))
    return best.icl - merged.icl < 30 + search.sizes[axis] / count / 8
