"""Measurements whose rows each have a level of their own, as genes have an abundance.

The level is a normal random effect. Taking a share of each row's mean from its cells makes them
independent again (Fuller and Battese 1973), and the level then counts as one cell among many.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from gingham import _core
from gingham._blocks.rows.base import Residuals
from gingham._blocks.rows.contents import Contents
from gingham._blocks.table import Blocks, Cells, Sums, Table, Transform
from gingham._blocks.table_model import Clustering, Floats, Moments, Positions, ratio
from gingham._blocks.transforms import scales
from gingham._blocks.transforms.scales import Scaling


@dataclass(frozen=True)
class RowEffects(Transform):
    #: A scale for all the columns, on which the effects add.
    scaling: Scaling
    #: The variance of the rows' levels over that of the noise.
    variance_ratio: float
    #: On that scale, the columns' means, and what is taken from each row.
    columns: Floats
    rows: Floats
    #: The log-Jacobian of taking it.
    log_shrinkage: float

    def steps(self, rows: slice | Positions) -> list[_core.Step]:
        return [*self.scaling.steps(rows), _core.Step.shift(-self.rows[rows], 0 * self.columns)]

    def note(self) -> str:
        ranks = self.scaling.note()
        effects = "Each row has a level of its own, so clusters follow patterns."
        return f"{ranks} {effects}" if ranks else effects

    @property
    def effects(self) -> tuple[Floats, None]:
        """In the user's units, at the middle of the scale."""
        first = np.zeros(1, np.intp)
        values = self.scaling.curves.inverse(np.r_[0, self.rows], first)
        return values[1:] - values[0], None

    def log_jacobian(self, table: Table) -> float:
        return self.scaling.log_jacobian(table) + self.log_shrinkage

    def log_marginal(self, table: Table, clustering: Clustering, sums: Sums) -> float:
        # The variance ratio is one more parameter, at the price that the BIC sets.
        scaled = self.scaling.log_marginal(table, clustering, sums)
        return scaled + self.log_shrinkage - np.log(table.contents.n_rows) / 2

    def for_new_rows(self, table: Table, fitted: Blocks) -> Table:
        scaling = replace(self.scaling, through_origin=False)
        if table.contents.absent_zeros:
            cells = table.contents.sample(table.contents.n_rows)
            table = replace(
                table, contents=Contents.of(cells, table.rows.runtime, table.rows.weights)
            )
        return _shifted(scaling.for_new_rows(table, fitted), self.variance_ratio, self.columns)

    def expected(self, cells: Cells, fitted: Blocks) -> Floats:
        blocks = fitted.model.posterior_means(fitted.statistics)[:, fitted.columns]
        means, variances = (cells.mixed(blocks[..., at]) for at in range(2))
        return self.scaling.mean_in_units(means + self.rows[cells.rows], variances, cells.columns)


def with_row_effects(table: Table, clustering: Clustering | None, ranks: bool) -> Table:
    """The table on a shared scale, less the levels that its rows have beyond their blocks'."""
    scaled = scales.shared_ranks(table, None) if ranks else scales.shared_standard(table)
    contents = replace(table.contents, rows=scaled.rows)
    cells, sums, _ = contents.rows.totals(contents.model(Moments()), _core.Rule())[:, :, 0].T
    columns = ratio(sums, cells)
    # Until there are blocks, each column is a cluster of its own.
    each = contents.one_block()._replace(columns=np.arange(contents.width, dtype=np.uint32))
    by_row = contents.residuals(contents.block_means(clustering or each))[0]
    if not levels_differ(by_row):
        return (
            scales.with_one_variance(scaled, clustering or contents.one_block())
            if ranks
            else table.untransformed()
        )
    between, within, n_rows = mean_squares(by_row)
    variance_ratio = float(ratio(max(between - within, 0) * n_rows, within * by_row.cells.sum()))
    shifted = _shifted(scaled, variance_ratio, columns)
    # A row's mean carries its noisiest blocks' noise into the quiet ones, which would then split.
    return scales.with_one_variance(shifted, clustering or each)


def _shifted(scaled: Table, variance_ratio: float, columns: Floats) -> Table:
    assert isinstance(scaled.transform, Scaling)
    contents = replace(scaled.contents, rows=scaled.rows)
    by_row = contents.residuals(contents.constant_means(1)._replace(column_effects=columns))[0]
    # The mean of n cells has 1 + n ratio times the variance that noise would give it.
    kept = 1 / np.sqrt(1 + by_row.cells * variance_ratio)
    shifts = (1 - kept) * ratio(by_row.residuals, by_row.cells)
    log_shrinkage = np.average(np.log(kept), weights=scaled.rows.weights) * scaled.rows.total_weight
    effects = RowEffects(scaled.transform, variance_ratio, columns, shifts, float(log_shrinkage))
    return scaled.under(effects, scaled.model)


def mean_squares(sums: Residuals) -> tuple[float, float, int]:
    """Those between and within the rows or columns, and the number that have any cell."""
    count = int(np.count_nonzero(sums.cells))
    between = ratio(sums.residuals**2, sums.cells).sum()
    within = ratio(sums.squared_residuals.sum() - between, sums.cells.sum() - count)
    return between / max(count - 1, 1), float(within), count


def levels_differ(sums: Residuals) -> bool:
    """Whether rows or columns differ, by an F ratio a tenth and five standard errors above 1."""
    between, within, count = mean_squares(sums)
    return within > 0 and between > within * (1 + max(0.1, 5 * np.sqrt(2 / count)))
