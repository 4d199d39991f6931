"""Ratings, less the generosity of each user and the appeal of each item."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from gingham import _core
from gingham._base.advice import option
from gingham._blocks.rows.base import Residuals
from gingham._blocks.rows.contents import Contents
from gingham._blocks.table import Blocks, Cells, Table, TableSettings, Transform
from gingham._blocks.table_model import Clustering, Floats, Positions, ratio
from gingham._blocks.transforms.row_effects import levels_differ, mean_squares
from gingham._blocks.transforms.tastes import Tastes, UserEffects, fitted_tastes

#: A bounded scale spans fewer standard deviations than this; an open one, in bulk, spans more.
WIDEST_SCALE = 6


@dataclass(frozen=True)
class RatingEffects(Transform):
    mean: float
    rows: Floats
    columns: Floats
    #: A row's effect is shrunk as if it had also given so many average ratings.
    row_shrinkage: float
    #: The ends of the scale.
    lowest: float
    highest: float
    #: How much more than its effect each row gives to each group of items.
    tastes: Tastes | None = None

    def steps(self, rows: slice | Positions) -> list[_core.Step]:
        return [_core.Step.shift(-self.rows[rows], -self.columns)]

    def note(self) -> str:
        return "These are ratings, so each row and column has an effect, and clusters follow taste."

    @property
    def effects(self) -> tuple[Floats, Floats]:
        return self.rows, self.columns

    def log_jacobian(self, table: Table) -> None:
        return None

    def for_new_rows(self, table: Table, fitted: Blocks) -> Table:
        contents = table.contents
        if contents.absent_zeros:
            raise ValueError("the model was fitted to ratings: give it " + option(absent="missing"))
        by_row = replace(self, rows=np.zeros(contents.n_rows)).residuals(contents)[0]
        effects = by_row.residuals / (by_row.cells + self.row_shrinkage)
        return table.under(replace(self, rows=effects), fitted.model)

    def for_cells(self, table: Table, column_probabilities: Floats) -> Transform:
        users = UserEffects(self.mean, self.rows, self.row_shrinkage)
        return replace(self, tastes=fitted_tastes(table, users, column_probabilities, self.tastes))

    def expected(self, cells: Cells, fitted: Blocks) -> Floats:
        values = self.mean + self.rows[cells.rows] + self.columns[cells.columns]
        if self.tastes:
            values = values + self.tastes.of_cells(cells.rows, cells.columns)
        return np.clip(values, self.lowest, self.highest)

    def residuals(self, contents: Contents) -> tuple[Residuals, Residuals]:
        rows = contents.rows.changed(self.steps, copy=False)
        return rows.residuals(contents.constant_means(self.mean), contents.absent_missing)


def may_be_ratings(contents: Contents, settings: TableSettings) -> bool:
    """Whether each row gave only some of the values, and effects are allowed."""
    mostly_missing = 2 * contents.profile.observed < contents.n_rows * contents.width
    partial = contents.absent_missing or (mostly_missing and not contents.absent_zeros)
    return partial and settings.margins


def is_bounded(contents: Contents) -> bool:
    span = contents.profile.highest - contents.profile.lowest
    return bool(span < WIDEST_SCALE * contents.values(20_000).std())


def with_rating_effects(table: Table, clustering: Clustering | None) -> Table:
    """With effects for as long as rows or columns differ by more than their blocks explain."""
    contents = table.contents
    means = contents.block_means(clustering or contents.one_block())
    if not any(map(levels_differ, contents.residuals(means))):
        return table.untransformed()
    if clustering:
        return table
    return table.under(_estimate(contents, float(means.blocks[0, 0])), table.plain)


def _estimate(contents: Contents, mean: float) -> RatingEffects:
    """Ridge regression on both axes by backfitting, with the variances of the effects refitted."""
    ends = contents.profile.lowest, contents.profile.highest
    no_rows, no_columns = np.zeros(contents.n_rows), np.zeros(contents.width)
    effects, column_shrinkage = RatingEffects(mean, no_rows, no_columns, 1.0, *ends), 1.0
    for _ in range(3):
        sums = replace(effects, columns=no_columns).residuals(contents)[1]
        columns, column_shrinkage = _shrunk(sums, column_shrinkage)
        sums = replace(effects, rows=no_rows, columns=columns).residuals(contents)[0]
        rows, row_shrinkage = _shrunk(sums, effects.row_shrinkage)
        effects = replace(effects, rows=rows, columns=columns, row_shrinkage=row_shrinkage)
    return effects


def _shrunk(sums: Residuals, shrinkage: float) -> tuple[Floats, float]:
    """The effects, and the variance of the noise over theirs, by MacKay's updates."""
    noise = mean_squares(sums)[1]
    for _ in range(10):
        effects = sums.residuals / (sums.cells + shrinkage)
        variance = ratio(effects @ effects, np.sum(sums.cells / (sums.cells + shrinkage)))
        shrinkage = float(np.clip(noise / (variance + 1e-6 * noise + 1e-300), 0.01, 1e6))
    return sums.residuals / (sums.cells + shrinkage), shrinkage
