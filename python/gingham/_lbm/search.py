"""The searches for cluster counts and labels, written for any number of axes."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import product
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from gingham._core import Engine, Runtime, State

Bounds = list[tuple[int, int]]

GIBBS_SWEEPS = 50
FORWARD_STEPS = 3
SHAKES = 20
LEAST_GAIN = 1e-6
GREEDY_STARTS = 10
GREEDY_CLUSTERS = 20
RANDOM_STARTS = 10
# Up to this many rows and columns, and these times the blocks, moving them singly is cheap.
FEW_ITEMS = 1_200
FEW_MOVES = 50_000


class Effort(NamedTuple):
    """What goes into one round of splits and merges."""

    #: The weight of single columns, against column clusters, in the direction of a row split.
    detail: float
    #: Power iterations for that direction.
    iterations: int
    #: The most variational and classification sweeps.
    after_splits: tuple[int, int]
    after_merges: tuple[int, int]


QUICK = Effort(0.3, 3, (2, 1), (2, 1))
THOROUGH = Effort(1.0, 4, (6, 1), (4, 3))


def _floor(state: State, bounds: Bounds) -> list[int]:
    """The counts below which `state` must not fall."""
    return [min(lowest, count) for (lowest, _), count in zip(bounds, state.counts, strict=True)]


@dataclass
class Progress:
    """How far a search has come. With its best state, this is all that a checkpoint needs."""

    rounds: int = 0
    failures: int = 0
    #: For each model visited: the move, its counts, its ICL and whether it became the best.
    path: list[tuple[str, list[int], float, bool]] = field(default_factory=list)


@dataclass
class Search:
    """A best state, and the moves that look for a better one.

    Each strategy is a generator that yields after every round, when the search can be saved.
    """

    engine: Engine
    runtime: Runtime
    best: State
    #: The number of items and the allowed cluster counts, by axis.
    sizes: list[int]
    bounds: Bounds
    seed: int
    bayesian: bool
    #: What is maximised, if not the ICL.
    criterion: Callable[[State], float] | None
    #: The ICL with one block, the measure of how much a gain matters.
    baseline: float
    progress: Progress
    #: The share of the gain over the baseline that a round must add to earn another.
    precision: float = 1e-3

    def __post_init__(self) -> None:
        self._generator = np.random.default_rng([self.seed, self.progress.rounds])

    def draw_seed(self) -> int:
        return int(self._generator.integers(2**63))

    def _end_round(self, failures: int = 0) -> None:
        self.progress.rounds += 1
        self.progress.failures = failures
        self.__post_init__()

    def shortfall(self, state: State) -> int:
        pairs = zip(self.bounds, state.counts, strict=True)
        return sum(max(lowest - count, 0) for (lowest, _), count in pairs)

    def floor(self, state: State) -> list[int]:
        return _floor(state, self.bounds)

    def _score(self, state: State) -> float:
        return self.criterion(state) if self.criterion else state.icl

    def offer(self, move: str, state: State, criterion: bool = False) -> bool:
        """Keep `state` if it comes closer to the counts asked for, or else scores higher."""
        score = self._score if criterion else attrgetter("icl")
        closer = self.shortfall(self.best) - self.shortfall(state)
        better = closer > 0 or (closer == 0 and score(state) > score(self.best) + LEAST_GAIN)
        self.progress.path.append((move, state.counts, state.icl, better))
        if better:
            self.best = state
        return better

    def start_from(self, move: str, state: State) -> None:
        self.progress.path.append((move, state.counts, state.icl, True))
        self.best = state

    def tolerance(self, state: State, share: float) -> float:
        return max(share * abs(state.icl - self.baseline), 100 * share)

    def refine(
        self,
        state: State,
        sweeps: tuple[int, int],
        share: float = 1e-3,
        floor: list[int] | None = None,
    ) -> State:
        floor, tolerance = floor or self.floor(state), self.tolerance(state, share)
        return self.engine.refine(state, floor, self.bayesian, sweeps, tolerance)[0]

    def random_state(self, counts: list[int]) -> State:
        """Labels at random: rows by their numbers, columns in equal shares."""
        rule: list[Any] = [("toss", None, None, self.draw_seed()) for _ in range(10)]
        rule.append(("relabel", None, np.arange(2**10, dtype=np.uint32) % counts[0], None))
        columns = [
            (self._generator.permutation(size) % count).astype(np.uint32)
            for size, count in zip(self.sizes[1:], counts[1:], strict=True)
        ]
        return self.engine.state(rule, columns)

    def gibbs_state(self, counts: list[int]) -> State:
        """The paper's start: where a Gibbs chain from random labels ends."""
        start = self.random_state(counts)
        end = self.engine.sample(start, True, GIBBS_SWEEPS, 0, self.draw_seed())[0]
        return end if self.shortfall(end) <= self.shortfall(start) else start

    def smallest_counts(self) -> list[int]:
        """Two where allowed: with margins, a single cluster on one axis hides the other."""
        return [min(max(lowest, 2), highest) for lowest, highest in self.bounds]

    def restarts(self, init: str) -> Iterator[None]:
        """The best fit from several random or Gibbs starts, at the smallest counts."""
        start = self.gibbs_state if init == "gibbs" else self.random_state
        while self.progress.rounds < RANDOM_STARTS:
            # A random start is near a saddle point, and gains little until it has left it.
            state = self.refine(start(self.smallest_counts()), (100, 20), 1e-5)
            if self.progress.rounds:
                self.offer(f"{init} start", state)
            else:
                self.start_from(f"{init} start", state)
            self._end_round()
            yield

    def split_and_merge(self) -> Iterator[None]:
        """Rounds of splits and merges until a quick and a thorough one fail, then small steps."""
        while self.progress.failures < 2:
            self._split_and_merge_once(THOROUGH if self.progress.failures else QUICK)
            yield
        while self.progress.failures == 2:
            small = self._is_small(self.best)
            gained = bool(small or self.criterion) and self._try_neighbours(polish=small)
            gained |= small and self._shake()
            self._end_round(failures=2 if gained else 3)
            yield

    def _split_and_merge_once(self, effort: Effort) -> None:
        """Split every cluster, refine, and merge again what was not worth splitting."""
        before = self.best
        fine = self._doubled(before, effort)
        if effort is THOROUGH and math.prod(fine.counts) <= 64:
            # Weak structure may pay for its labels only when more of it is seen.
            fine = self._doubled(fine, QUICK)
        state = self._merged(fine, self.bounds, effort)
        self.offer("split and merge", self._polished(state) if self._is_small(state) else state)
        tolerance = self.tolerance(before, self.precision)
        at_bounds = before.counts == [highest for _, highest in self.bounds]
        if self.shortfall(self.best) < self.shortfall(before):
            self._end_round(failures=0)
        elif at_bounds and fine.icl > state.icl and abs(state.icl - before.icl) < 10 * tolerance:
            # Finer structure was found and merged back into much the same clusters: a closer
            # look would only find more of it.
            self._end_round(failures=2)
        else:
            gained = self.best is not before and self.best.icl - before.icl > tolerance
            self._end_round(failures=0 if gained else self.progress.failures + 1)

    def _is_small(self, state: State) -> bool:
        items, (rows, *columns) = sum(self.sizes), state.counts
        return items <= FEW_ITEMS and items * rows * sum(columns) <= FEW_MOVES

    def _doubled(self, state: State, effort: Effort, chosen: list[int] | None = None) -> State:
        axes = chosen or [axis for axis, (_, highest) in enumerate(self.bounds) if highest > 1]
        if 0 in axes:
            state = self.engine.split_rows(
                state, effort.detail, effort.iterations, self.draw_seed()
            )
        state = self.engine.split_columns(state, [a - 1 for a in axes if a], self.draw_seed())
        # Splits of chosen axes are there to be judged, so they must not fade away first.
        return self.refine(state, effort.after_splits, floor=state.counts if chosen else None)

    def _merged(self, state: State, bounds: Bounds, effort: Effort) -> State:
        merged = self.engine.contract(state, bounds)
        if merged.counts == state.counts:
            return state
        return self.refine(merged, effort.after_merges, floor=_floor(merged, bounds))

    def _polished(self, state: State) -> State:
        """A local optimum of the exact ICL under single moves and merges."""
        while True:
            state = self.engine.move_greedily(state, self.floor(state), 50, self.draw_seed())
            merged = self.engine.contract(state, self.bounds)
            if merged.counts == state.counts:
                return state
            state = merged

    def _try_neighbours(self, polish: bool) -> bool:
        """Try a cluster more and a cluster fewer: on each axis, and on both axes of each table."""
        start, gained, n_axes = self.best, False, len(self.bounds)
        groups = [[axis] for axis in range(n_axes)] + [[0, axis] for axis in range(1, n_axes)]
        for axes, step in product(groups, (1, -1)):
            counts = [count + step * (axis in axes) for axis, count in enumerate(start.counts)]
            if all(low <= n <= high for n, (low, high) in zip(counts, self.bounds, strict=True)):
                state = self._doubled(start, QUICK, axes) if step > 0 else start
                state = self._merged(state, [(count, count) for count in counts], THOROUGH)
                if polish and not self.criterion:
                    state = self.engine.move_greedily(state, state.counts, 50, self.draw_seed())
                gained |= self.offer("split" if step > 0 else "merge", state, criterion=True)
        return gained

    def _shake(self) -> bool:
        """Climb from along a Gibbs chain, until it keeps leading to the same optimum."""
        chain, gained, returns = self.best, False, 0
        for _ in range(SHAKES):
            drawn = self.engine.sample(chain, True, 3, 0, self.draw_seed())[0]
            chain = drawn if drawn.counts == self.best.counts else self.best
            state = self._polished(drawn)
            returns = returns + 1 if abs(state.icl - self.best.icl) < LEAST_GAIN else 0
            if returns == 4:
                break
            gained |= not returns and self.offer("shake", state, criterion=True)
        return gained

    def bikm1(self) -> Iterator[None]:
        """The paper's forward search. It ends when a few steps in a row find nothing better."""
        while not self.progress.failures:
            before, state = self.best, self.best
            for _ in range(FORWARD_STEPS):
                state = max(self._splits(state), key=self._score, default=state)
                if self.best.counts != before.counts:
                    break
            self._end_round(failures=int(self.best.counts == before.counts))
            yield

    def _splits(self, start: State) -> Iterator[State]:
        """Refit after a random split of each cluster of each axis."""
        for axis, (count, (_, highest)) in enumerate(zip(start.counts, self.bounds, strict=True)):
            for cluster in range(count if count < highest else 0):
                if self.runtime.out_of_time():
                    return
                split = self.engine.split_at_random(start, axis, cluster, self.draw_seed())
                drawn = self.engine.sample(split, True, GIBBS_SWEEPS // 2, 0, self.draw_seed())[0]
                state = drawn if drawn.counts == split.counts else split
                state = self.refine(state, (50, 20), 1e-4, floor=state.counts)
                self.offer("split", state, criterion=True)
                yield state

    def greedy(self, start: State | None) -> Iterator[None]:
        """Wyse, Friel and Latouche's search, from `start` or else from many random clusters."""
        counts = [min(max(lowest, GREEDY_CLUSTERS), highest) for lowest, highest in self.bounds]
        while self.progress.rounds < (1 if start else GREEDY_STARTS):
            self.offer("greedy", self._polished(start or self.random_state(counts)), True)
            self._end_round()
            yield

    def fill(self) -> None:
        """Split, even if time is up, until the counts asked for are reached or cannot be."""
        while self.shortfall(self.best):
            state = self.engine.contract(self._doubled(self.best, THOROUGH), self.bounds)
            if self.shortfall(state) >= self.shortfall(self.best):
                return
            self.offer("fill", state)
