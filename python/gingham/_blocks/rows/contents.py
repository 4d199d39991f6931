"""One table's rows, with what can be asked about them before any model is chosen."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gingham import _core
from gingham._base.input import is_dask
from gingham._base.tables import LONGEST_ORDER, MOST_LEVELS, InputTable
from gingham._blocks.rows.base import LocalRows, Residuals, Rows
from gingham._blocks.rows.chunk import Means, Steps
from gingham._blocks.rows.profile import Profile
from gingham._blocks.table_model import (
    Clustering,
    Distribution,
    Floats,
    Moments,
    Positions,
    TableModel,
    by_block,
    ratio,
)

#: A rating scale has whole or half points, none further than this from zero.
LONGEST_SCALE = 10


@dataclass
class Contents:
    rows: Rows
    width: int
    #: Whether the table is sparse, and its absent entries are missing rather than zero.
    absent_missing: bool
    #: Of the stored cells.
    stored: Profile
    #: The cells that a transform has made missing.
    set_aside: int = 0

    @classmethod
    def of(cls, cells: Floats, runtime: _core.Runtime, weights: Floats | None) -> Contents:
        rows = LocalRows.of([cells], runtime, weights)
        return cls(rows, cells.shape[1], False, rows.profile())

    @property
    def n_rows(self) -> int:
        return self.rows.n_rows

    @property
    def sparse(self) -> bool:
        return self.rows.sparse[0]

    @property
    def absent_zeros(self) -> int:
        return 0 if self.absent_missing else self.n_rows * self.width - self.stored.cells

    @property
    def profile(self) -> Profile:
        return self.stored.with_zeros(self.absent_zeros)

    @cached_property
    def levels(self) -> list[float]:
        """The distinct values in rising order, or over `MOST_LEVELS` of them."""
        return sorted(self.rows.levels(MOST_LEVELS) | ({0.0} if self.absent_zeros else set()))

    @cached_property
    def rating_scale(self) -> tuple[float, float] | None:
        """The ends of the short scale that holds all the values but a few strays, if any does."""
        # A glance spares most tables of measurements a pass over all their cells.
        glance = self.rows.sample(
            spread(self.n_rows, 20), spread(self.width, 20), self.absent_missing
        )
        if np.mean((np.abs(glance) > LONGEST_SCALE) | (glance.clip(-99, 99) % 0.5 > 0)) > 0.5:
            return None
        points = [x for x in self.levels if abs(x) <= LONGEST_SCALE and (2 * x).is_integer()]
        # A stray code, such as 99, lies far from the scale. Values that run on past it are real.
        runs_on = any(LONGEST_SCALE < abs(x) < 1.5 * LONGEST_SCALE for x in self.levels)
        if not points or runs_on or len(self.levels) > LONGEST_ORDER:
            return None
        ends = points[0], points[-1]
        strays = [x for x in self.levels if x not in points]
        if any(ends[0] < x < ends[1] for x in strays):
            return None
        outside = self.changed(lambda rows: [_core.Step.within(*ends)]).set_aside if strays else 0
        return ends if outside <= self.profile.most_strays else None

    def sample(self, n_rows: int) -> Floats:
        """Up to so many rows from all over the table, with NaN for missing cells."""
        rows = spread(self.n_rows, n_rows)
        return self.rows.sample(rows, np.arange(self.width), self.absent_missing)

    def part(self, rows: Positions, columns: Positions) -> Contents:
        """These rows and columns, as a table in this process."""
        weights = None if self.rows.weights is None else self.rows.weights[rows]
        part = LocalRows.of([self.rows.part(rows, columns)], self.rows.runtime, weights)
        return Contents(part, len(columns), self.absent_missing, part.profile())

    def values(self, count: int) -> Floats:
        """About so many observed values, from at least eight whole rows, in rising order."""
        step = max(1, min(self.profile.observed // count, self.n_rows // 8))
        return np.sort(self.rows.values(np.arange(0, self.n_rows, step), self.absent_missing))

    def one_block(self) -> Clustering:
        return Clustering.one_block(self.n_rows, self.width)

    def model(self, family: Distribution) -> TableModel:
        return TableModel(family, self.width, self.stored.missing > 0, self.absent_missing)

    def changed(self, steps: Steps, copy: bool = False) -> Contents:
        rows = self.rows.changed(steps, copy)
        stored = rows.profile()
        set_aside = self.set_aside + stored.missing - self.stored.missing
        return replace(self, rows=rows, stored=stored, set_aside=set_aside)

    def block_means(self, clustering: Clustering) -> Means:
        totals = self.rows.totals(self.model(Moments()), clustering.rule)
        cells, sums, _ = by_block(totals, clustering.columns).T
        blocks = np.ascontiguousarray(ratio(sums, cells).T)
        return Means(clustering, np.ones(self.n_rows), np.ones(self.width), blocks)

    def constant_means(self, mean: float) -> Means:
        ones = np.ones(self.n_rows), np.ones(self.width)
        return Means(self.one_block(), *ones, np.full((1, 1), float(mean)))

    def residuals(self, means: Means) -> tuple[Residuals, Residuals]:
        """By row and by column."""
        return self.rows.residuals(means, self.absent_missing)


def spread(size: int, count: int) -> Positions:
    """Up to `count` of `size` positions: one at random from each of so many equal stretches.

    Even steps would miss the groups of a table whose rows take turns.
    """
    if count >= size:
        return np.arange(size)
    edges = np.arange(count + 1) * size // count
    return np.random.default_rng(0).integers(edges[:-1], edges[1:])


def open_tables(
    tables: list[InputTable], absent: str, runtime: _core.Runtime, weights: Floats | None = None
) -> list[Contents]:
    matrices = [table.matrix.values for table in tables]
    if any(map(is_dask, matrices)):
        from gingham._blocks.rows.dask_rows import open_dask

        rows = open_dask(matrices, runtime, weights)
    else:
        rows = LocalRows.of(matrices, runtime, weights)
    contents = []
    for table, its_rows in zip(tables, rows.tables(), strict=True):
        absent_missing = its_rows.sparse[0] and "missing" in (absent, table.matrix.absent)
        width = table.matrix.shape[1]
        contents.append(Contents(its_rows, width, absent_missing, its_rows.profile()))
    return contents
