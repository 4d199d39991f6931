"""The state of a search for cluster counts and labels, and the moves that all searches share."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gingham import _core
from gingham._blocks.rows.base import Rows
from gingham._blocks.search import samples
from gingham._blocks.settings import Bounds, Settings
from gingham._blocks.table import Table
from gingham._blocks.table_model import BlockSums, Clustering, Labels, TableModel, by_block
from gingham._core import State

#: A smaller gain in the ICL is rounding.
LEAST_GAIN = 1e-6


class Phase(IntEnum):
    """The kind of round that comes next. A round that fails leads to the next kind."""

    QUICK = 0
    THOROUGH = 1
    SMALL_STEPS = 2
    DONE = 3


class Visit(NamedTuple):
    move: str
    n_clusters: list[int]
    icl: float
    #: Whether it became the best state.
    accepted: bool


class Effort(NamedTuple):
    """How long the engine refines a state."""

    #: V-Bayes, or else VEM.
    bayesian: bool
    #: The most sweeps that give each row and column shares of the clusters, and then one label.
    soft_sweeps: int
    hard_sweeps: int
    #: The gain that earns another sweep.
    tolerance: float


@dataclass
class Progress:
    """How far a search has come. With its best state, this is all that a checkpoint needs."""

    rounds: int = 0
    phase: Phase = Phase.QUICK
    #: Since the transforms last changed, as ICLs under different ones cannot be compared.
    path: list[Visit] = field(default_factory=list)
    #: How often the transforms have changed, and the labels of each axis that they last did for.
    refits: int = 0
    around: list[Labels] | None = None
    #: The ICL at which they were last looked at.
    refitted_at: float | None = None


def bic_penalty(models: list[TableModel], n_rows: float, n_clusters: list[int]) -> float:
    sizes = [n_rows, *(model.width for model in models)]
    proportions = sum((k - 1) * math.log(n) for k, n in zip(n_clusters, sizes, strict=True))
    blocks = sum(
        n_clusters[0] * count * model.family.n_free_parameters * math.log(n_rows * model.width)
        for model, count in zip(models, n_clusters[1:], strict=True)
    )
    return (proportions + blocks) / 2


class Search:
    """The best state so far of some tables, under fixed transforms.

    Axis 0 is the rows, and axis 1 + t the columns of table t.
    """

    best: State

    def __init__(
        self,
        tables: list[Table],
        settings: Settings,
        seed: int,
        progress: Progress | None = None,
        stride: int = 1,
    ) -> None:
        """The search sees one row in `stride`, and starts with one block as its best state."""
        self.tables, self.settings, self.bounds = tables, settings, settings.bounds
        self.seed, self.progress, self.stride = seed, progress or Progress(), stride
        self.models = [table.model for table in tables]
        self.model = _core.Model(self.models, settings.proportion_prior, settings.known)
        rows = Rows.joined([table.rows for table in tables])
        rows = rows.without_repeats() if settings.ignores_row_numbers else rows
        self.rows, self.runtime = rows.filled(self.models), rows.runtime
        self.engine = _core.Engine(self.model, self.rows.source(self.models, stride), self.runtime)
        #: The number of items on each axis.
        self.sizes = [rows.n_rows, *(model.width for model in self.models)]
        columns = [np.zeros(width, np.uint32) for width in self.sizes[1:]]
        #: Its ICL is the measure of how much a gain matters.
        self.best = self.one_block = self.engine.state(_core.Rule(), columns)
        self._seed_round()

    @cached_property
    def is_large(self) -> bool:
        """Whether the search began on a sample, so that only large gains earn more sweeps."""
        return samples.row_stride(self.tables, self.settings) > self.stride or samples.is_wide(
            [table.contents for table in self.tables], self.settings
        )

    def _seed_round(self) -> None:
        self.generator = np.random.default_rng([self.seed, self.progress.rounds])

    def draw_seed(self) -> int:
        return int(self.generator.integers(2**63))

    def end_round(self, phase: Phase) -> None:
        self.progress.rounds += 1
        self.progress.phase = phase
        self._seed_round()

    @property
    def gain(self) -> float:
        """Of the best state over one block."""
        return self.best.icl - self.one_block.icl

    @property
    def numbers_given(self) -> bool:
        return all(lowest == highest for lowest, highest in self.bounds)

    @property
    def by_bic(self) -> bool:
        return self.settings.criterion == "bic" and self.stride == 1

    def allows(self, n_clusters: list[int]) -> bool:
        pairs = zip(n_clusters, self.bounds, strict=True)
        return all(lowest <= count <= highest for count, (lowest, highest) in pairs)

    def shortfall(self, state: State) -> int:
        """How many clusters `state` lacks of those that were asked for."""
        return sum(lowest for lowest, _ in self.bounds) - sum(floor(state, self.bounds))

    def criterion(self, state: State) -> float:
        if not self.by_bic:
            return state.icl
        penalty = bic_penalty(self.models, self.rows.total_weight, state.n_clusters)
        return self.engine.bound(state) - penalty

    def offer(self, move: str, state: State, by_criterion: bool = False) -> bool:
        """Keep `state` if it comes closer to the numbers asked for, or else scores higher."""
        new, old = (
            self.criterion(each) if by_criterion else each.icl for each in (state, self.best)
        )
        closer = self.shortfall(self.best) - self.shortfall(state)
        better = closer > 0 or (closer == 0 and new > old + LEAST_GAIN)
        self.progress.path.append(Visit(move, state.n_clusters, state.icl, better))
        if better:
            self.best = state
        return better

    def start_from(self, move: str, state: State) -> None:
        self.progress.path.append(Visit(move, state.n_clusters, state.icl, True))
        self.best = state

    def state_of(self, labels: list[Labels]) -> State:
        return self.engine.state(self.rows.rule_for(labels[0]), labels[1:])

    def sums_for(self, rows: NDArray[Any], columns: list[Labels]) -> BlockSums:
        """The sizes and the blocks' statistics of these labels, without making a state of them."""
        sizes, _, totals = self.rows.sweep(self.models, _core.Rule.given(rows.astype(np.uint32)))
        widths = (np.bincount(labels).astype(float) for labels in columns)
        return [sizes, *widths], list(map(by_block, totals, columns))

    def labels(self) -> list[Labels]:
        """Those of the best state, for each axis."""
        return [self.rows.labels(self.models, self.best.rule), *self.best.columns]

    def changed(self, change: Callable[[Table, Clustering], Table]) -> Search:
        """A search of the changed tables from the same labels, or this one if none changes."""
        labels = self.labels()
        tables = list(map(change, self.tables, Clustering.by_table(labels)))
        if all(new is old for new, old in zip(tables, self.tables, strict=True)):
            return self
        progress = Progress(phase=Phase.THOROUGH, refits=self.progress.refits + 1, around=labels)
        search = Search(tables, self.settings, self.seed + 1, progress)
        move = "new transform" if self.progress.rounds else self.progress.path[-1].move
        search.start_from(move, search.state_of(labels))
        progress.refitted_at = search.best.icl
        return search

    def icl_of_cells(self) -> float:
        """log p(the user's cells, the best labels), and not that of the transformed cells."""
        total = self.best.icl
        for table, blocks in zip(self.tables, Clustering.by_table(self.labels()), strict=True):
            statistics, log_marginal = table.log_marginal(blocks)
            total += log_marginal - table.model.log_marginal(statistics) - table.cost(blocks)
        return total

    def tolerance(self, state: State, share: float) -> float:
        """A share of what `state` gains over one block, or of 100 nats if that is more."""
        return share * max(abs(state.icl - self.one_block.icl), 100)

    def refine(
        self,
        state: State,
        sweeps: tuple[int, int],
        share: float = 1e-3,
        least: list[int] | None = None,
    ) -> tuple[State, list[float]]:
        """Up to so many soft and hard `sweeps`, keeping at `least` so many clusters."""
        effort = Effort(self.settings.algorithm != "vem", *sweeps, self.tolerance(state, share))
        return self.engine.refine(state, least or floor(state, self.bounds), effort)

    def polished(self, state: State) -> State:
        """A local optimum of the exact ICL under single moves and merges."""
        while True:
            least = floor(state, self.bounds)
            state = self.engine.move_greedily(state, least, 50, self.draw_seed())
            merged = self.engine.contract(state, self.bounds)
            if merged.n_clusters == state.n_clusters:
                return state
            state = merged


def floor(state: State, bounds: Bounds) -> list[int]:
    """The numbers of clusters below which `state` must not fall."""
    return [min(lowest, n) for (lowest, _), n in zip(bounds, state.n_clusters, strict=True)]
