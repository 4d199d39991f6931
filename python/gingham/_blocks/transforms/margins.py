"""Margins: an effect for each row and column of counts, so that clusters follow patterns."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import exprel

from gingham import _core
from gingham._blocks.rows.base import Rows
from gingham._blocks.rows.chunk import Means
from gingham._blocks.table import Blocks, Cells, Sums, Table, Transform, cost_of_effects
from gingham._blocks.table_model import Clustering, Floats, TableModel, by_block, ratio

#: The prior of a transformed table's ratios of observed to expected. The paper's rate of 0.01
#: charges so much for a block that small tables lose their clusters; a rate of 1 finds no more of
#: them, and doubles those of real corpora.
RATIO_PRIOR = (1.0, 0.1)


def with_margins(rows: Rows, model: TableModel) -> TableModel:
    """Fit the column effects to the observed cells, by proportional fitting."""
    effects = np.full(model.width, 1 / model.width)
    model = model.with_settings(margins=True)
    for _ in range(200):
        totals = rows.totals(replace(model, column_effects=effects), _core.Rule())
        expected, observed = totals[:, :, 0].T
        effects = effects * ratio(observed, expected)
        effects /= effects.sum() or 1
        complete = not (model.has_gaps or model.absent_missing)
        if complete or np.abs(observed - expected).sum() <= 1e-6 * observed.sum():
            break
    return replace(model, column_effects=effects)


def fitted_means(
    rows: Rows, model: TableModel, clustering: Clustering, row_effects: Floats | None = None
) -> Means:
    """The likeliest means of counts, given their blocks."""
    blocks = np.ones((1, 1))
    if model.column_effects is None or max(clustering.n_clusters) > 1:
        exposure, counts = by_block(rows.totals(model, clustering.rule), clustering.columns).T
        blocks = np.ascontiguousarray(ratio(counts, exposure).T)
    if model.column_effects is None:
        return Means(clustering, np.ones(rows.n_rows), np.ones(model.width), blocks)
    row_effects = rows.row_effects(model) if row_effects is None else row_effects
    return Means(clustering, row_effects, model.column_effects, blocks)


def cost_of_margins(
    rows: Floats, columns: Floats, dispersion: float, weights: Floats | None
) -> float:
    """What it takes to state the margins, in nats. A total t has a logarithm of variance φ / t."""
    grand_total = rows.sum() if weights is None else rows @ weights
    by_row, by_column = rows / dispersion + 0.5, grand_total * columns / dispersion + 0.5
    return cost_of_effects(np.log(by_row), 1 / by_row, weights) + cost_of_effects(
        np.log(by_column), 1 / by_column
    )


@dataclass(frozen=True)
class Presence(Transform):
    """Zeros and ones, searched as counts with margins: a one is a count of one or more."""

    is_exact = False

    rows: Floats
    columns: Floats

    @classmethod
    def of(cls, table: Table, counts: TableModel) -> Table:
        model = with_margins(table.contents.rows, counts)
        assert model.column_effects is not None
        return table.under(cls(table.contents.rows.row_effects(model), model.column_effects), model)

    def note(self) -> str:
        return "Some rows and columns have far more ones than others, so each has an effect."

    @property
    def effects(self) -> tuple[Floats, Floats]:
        return self.rows, self.columns

    def log_jacobian(self, table: Table) -> None:
        return None

    def log_marginal(self, table: Table, clustering: Clustering, sums: Sums) -> float:
        """A lower bound, from the counts' likelihood.

        A one has the chance 1 - exp(-m), which is (exp(m) - 1) / m times that of a count of exactly
        1. The logarithm of that is convex, so each column's mean m over its ones gives a bound. The
        column's means are also scaled up, for the counts above 1 that it hides.
        """
        means = fitted_means(table.rows, table.model, clustering, self.rows)
        by_column = table.contents.residuals(means)[1]
        ones = np.maximum(by_column.residuals + by_column.means, 0)
        # For zeros and ones, the sum of (x - m)^2 is that of x - 2 x m + m^2.
        mean = ratio(ones + by_column.squared_means - by_column.squared_residuals, 2 * ones)
        scales = np.geomspace(1, 8, 30)[:, None]
        gain = ones @ np.max(
            np.log(scales * exprel(scales * mean.clip(0, 10))) - scales + 1, axis=0
        )
        gain *= table.rows.total_weight / table.rows.n_rows
        # A total of zeros and ones varies less than a count, by the share of ones.
        variance = 1 - table.contents.profile.non_zero / (table.contents.profile.observed + 1)
        cost = cost_of_margins(self.rows, self.columns, variance, table.rows.weights)
        return super().log_marginal(table, clustering, sums) + float(gain) - cost

    def for_new_rows(self, table: Table, fitted: Blocks) -> Table:
        rows = table.contents.rows.row_effects(fitted.model)
        return table.under(replace(self, rows=rows), fitted.model)

    def expected(self, cells: Cells, fitted: Blocks) -> Floats:
        ratios = fitted.model.posterior_means(fitted.statistics)[:, fitted.columns, 0]
        return np.minimum(self.rows[cells.rows] * cells.mixed(ratios * self.columns), 1)
