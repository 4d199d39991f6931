"""Ratings, less the generosity of each user and the appeal of each item."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from gingham import _core
from gingham._base.advice import option
from gingham._blocks.data.chunk import Means
from gingham._blocks.data.contents import Contents
from gingham._blocks.data.rows import Residuals
from gingham._blocks.families import Gaussian, Ordinal
from gingham._blocks.table import Adjustment, Table, View
from gingham._blocks.table_model import Clustering, Floats, Labels, TableModel, by_block, ratio

#: A bounded scale spans fewer standard deviations than this; an open one, in bulk, spans more.
WIDEST_SCALE = 6


@dataclass(frozen=True)
class RatingEffects(Adjustment):
    mean: float
    rows: Floats
    columns: Floats
    #: A row's effect is shrunk as if it had also given so many average ratings.
    row_shrinkage: float
    #: The ends of the scale.
    lowest: float
    highest: float

    def steps(self, rows: slice) -> list[_core.Step]:
        return [_core.Step.shift(-self.rows[rows], -self.columns)]

    def note(self) -> str:
        return "These are ratings, so each row and column has an effect, and clusters follow taste."

    def for_new_rows(
        self, table: Table, model: TableModel, columns: Labels, statistics: Floats
    ) -> Table:
        contents = table.contents
        if contents.absent_zeros:
            raise ValueError("the model was fitted to ratings: give it " + option(absent="missing"))
        by_row = replace(self, rows=np.zeros(contents.n_rows)).residuals(contents)[0]
        effects = by_row.residuals / (by_row.cells + self.row_shrinkage)
        return table.seen(View(model, replace(self, rows=effects)))

    def residuals(self, contents: Contents) -> tuple[Residuals, Residuals]:
        means = _means(contents, contents.one_block(), np.full((1, 1), self.mean))
        return contents.rows.changed(self, copy=False).residuals(means, contents.absent_missing)


def are_ratings(table: Table) -> bool:
    """Values on a bounded scale, of which each row gave only some."""
    contents = table.contents
    mostly_missing = 2 * contents.profile.observed < contents.n_rows * contents.width
    partial = contents.absent_missing or (mostly_missing and not contents.absent_zeros)
    if not (partial and table.settings.margins):
        return False
    if isinstance(table.plain.family, Ordinal):
        return True
    span = contents.profile.highest - contents.profile.lowest
    return table.settings.scaling == "auto" and span < WIDEST_SCALE * contents.values(20_000).std()


def revised(table: Table, clustering: Clustering | None) -> Table:
    """With effects for as long as rows or columns differ by more than their blocks explain."""
    if clustering and not table.view.adjustment:
        return table
    contents, blocks = table.contents, clustering or table.contents.one_block()
    totals = contents.rows.totals(moments(contents), blocks.rule)
    cells, sums, _ = by_block(totals, blocks.columns).T
    means = _means(contents, blocks, np.ascontiguousarray(ratio(sums, cells).T))
    by_axis = contents.rows.residuals(means, contents.absent_missing)
    if not any(map(_differ, by_axis)):
        return table.seen_plainly()
    if clustering:
        return table
    effects = _estimate(contents, float(means.blocks[0, 0]))
    return table.seen(View(table.plain, effects))


def moments(contents: Contents) -> TableModel:
    """A model whose statistics are the count, the sum and the sum of squares."""
    return contents.model(Gaussian())


def _means(contents: Contents, clustering: Clustering, blocks: Floats) -> Means:
    return Means(clustering, np.ones(contents.n_rows), np.ones(contents.width), blocks)


def _variances(sums: Residuals) -> tuple[float, float, int]:
    """The mean squares between and within lines, and the number of lines."""
    lines = int(np.count_nonzero(sums.cells))
    between = ratio(sums.residuals**2, sums.cells).sum()
    within = ratio(sums.squared_residuals.sum() - between, sums.cells.sum() - lines)
    return between / max(lines - 1, 1), float(within), lines


def _differ(sums: Residuals) -> bool:
    """By an F ratio that is over a tenth and five standard errors above 1."""
    between, within, lines = _variances(sums)
    return within > 0 and between > within * (1 + max(0.1, 5 * np.sqrt(2 / lines)))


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
    """Each line's effect, and the variance of noise over that of effects (MacKay's updates)."""
    noise = _variances(sums)[1]
    for _ in range(10):
        effects = sums.residuals / (sums.cells + shrinkage)
        variance = ratio(effects @ effects, np.sum(sums.cells / (sums.cells + shrinkage)))
        shrinkage = float(np.clip(noise / (variance + 1e-6 * noise + 1e-300), 0.01, 1e6))
    return sums.residuals / (sums.cells + shrinkage), shrinkage
