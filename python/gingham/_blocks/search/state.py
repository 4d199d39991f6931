"""The state of a search for cluster counts and labels, and the moves that all searches share."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import IntEnum
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from gingham._core import Engine, Runtime, State

#: The lowest and highest count of each axis.
Bounds = list[tuple[int, int]]

LEAST_GAIN = 1e-6


class Phase(IntEnum):
    """The kind of round that comes next. A round that fails leads to the next kind."""

    QUICK = 0
    THOROUGH = 1
    SMALL_STEPS = 2
    DONE = 3


class Visit(NamedTuple):
    move: str
    counts: list[int]
    icl: float
    #: Whether it became the best state.
    accepted: bool


@dataclass
class Progress:
    """How far a search has come. With its best state, this is all that a checkpoint needs."""

    rounds: int = 0
    phase: Phase = Phase.QUICK
    path: list[Visit] = field(default_factory=list)
    #: How often the tables' views have changed, and the ICL at which they were last looked at.
    revisions: int = 0
    revised_at: float | None = None


@dataclass
class Search:
    """A best state over any number of axes.

    A strategy is a generator that improves it and yields after every round, when it can be saved.
    """

    engine: Engine
    runtime: Runtime
    best: State
    #: Its ICL is the measure of how much a gain matters.
    one_block: State
    #: The number of items on each axis.
    sizes: list[int]
    bounds: Bounds
    seed: int
    bayesian: bool
    #: What is maximised, if not the ICL.
    criterion: Callable[[State], float] | None
    progress: Progress
    #: Whether sweeps are so costly that only large gains earn more of them.
    frugal: bool

    def __post_init__(self) -> None:
        self._seed_round()

    def _seed_round(self) -> None:
        self.generator = np.random.default_rng([self.seed, self.progress.rounds])

    def draw_seed(self) -> int:
        return int(self.generator.integers(2**63))

    def end_round(self, phase: Phase = Phase.QUICK) -> None:
        self.progress.rounds += 1
        self.progress.phase = phase
        self._seed_round()

    @property
    def gain(self) -> float:
        """Of the best state over one block."""
        return self.best.icl - self.one_block.icl

    @property
    def counts_given(self) -> bool:
        return all(lowest == highest for lowest, highest in self.bounds)

    @property
    def is_over(self) -> bool:
        """Small steps change the counts, so there are none to take if those are given."""
        return self.progress.phase >= (Phase.SMALL_STEPS if self.counts_given else Phase.DONE)

    @property
    def phase_to_confirm(self) -> Phase:
        """Where to take up a search that has ended on a sample, or in another view."""
        return self.progress.phase if self.counts_given else Phase.THOROUGH

    def allows(self, counts: list[int]) -> bool:
        return all(low <= n <= high for n, (low, high) in zip(counts, self.bounds, strict=True))

    def shortfall(self, state: State) -> int:
        return sum(lowest for lowest, _ in self.bounds) - sum(floor(state, self.bounds))

    def score(self, state: State) -> float:
        return self.criterion(state) if self.criterion else state.icl

    def offer(self, move: str, state: State, criterion: bool = False) -> bool:
        """Keep `state` if it comes closer to the counts asked for, or else scores higher."""
        score = self.score if criterion else attrgetter("icl")
        closer = self.shortfall(self.best) - self.shortfall(state)
        better = closer > 0 or (closer == 0 and score(state) > score(self.best) + LEAST_GAIN)
        self.progress.path.append(Visit(move, state.counts, state.icl, better))
        if better:
            self.best = state
        return better

    def start_from(self, move: str, state: State) -> None:
        self.progress.path.append(Visit(move, state.counts, state.icl, True))
        self.best = state

    def tolerance(self, state: State, share: float) -> float:
        """A share of what `state` gains over one block."""
        return share * max(abs(state.icl - self.one_block.icl), 100)

    def refine(
        self,
        state: State,
        sweeps: tuple[int, int],
        share: float = 1e-3,
        least: list[int] | None = None,
    ) -> tuple[State, list[float]]:
        """Variational and then classification sweeps, keeping at `least` so many clusters."""
        effort = self.bayesian, sweeps, self.tolerance(state, share)
        return self.engine.refine(state, least or floor(state, self.bounds), effort)

    def polished(self, state: State) -> State:
        """A local optimum of the exact ICL under single moves and merges."""
        while True:
            least = floor(state, self.bounds)
            state = self.engine.move_greedily(state, least, 50, self.draw_seed())
            merged = self.engine.contract(state, self.bounds)
            if merged.counts == state.counts:
                return state
            state = merged


def floor(state: State, bounds: Bounds) -> list[int]:
    """The counts below which `state` must not fall."""
    return [min(lowest, count) for (lowest, _), count in zip(bounds, state.counts, strict=True)]
