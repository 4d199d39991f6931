"""Scales on which measurements are normal within their blocks.

Each is a rising curve, for one column or for all, so its Jacobian gives a density of the user's
own values, and scales can be compared by the ICL.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from gingham import _core
from gingham._blocks.rows.base import Rows
from gingham._blocks.rows.contents import Contents
from gingham._blocks.table import Blocks, Cells, Sums, Table, Transform, cost_of_effects
from gingham._blocks.table_model import (
    WEAK,
    Clustering,
    Floats,
    Positions,
    TableModel,
    by_block,
    ratio,
)
from gingham._blocks.transforms.curves import Curves, normal_scores, resolutions, straight

#: The cells that one curve for the table is drawn through, and those for its columns' curves.
POOLED_CELLS, COLUMN_CELLS = 50_000, 400_000
#: With fewer values than this, a column cannot have a scale of its own.
FEWEST_VALUES = 8
#: The prior of a block's mean and variance, on a scale on which the table has unit variance.
PRIOR = (0.0, WEAK, 1.0, WEAK)


@dataclass(frozen=True)
class Scaling(Transform):
    """A cell becomes (curve(x) - centre) / spread, blurred by the variance that ties hide."""

    #: One for each column, or one for all.
    curves: Curves
    #: For each curve, whether it gives normal scores rather than being straight.
    ranked: NDArray[np.bool_]
    centres: Floats
    spreads: Floats
    blurs: Floats
    #: Whether each curve is lowered to pass through the origin, so that absent zeros stay zero.
    through_origin: bool = False
    #: What it takes to state the curves, in nats.
    cost: float = 0.0

    def steps(self, rows: slice | Positions) -> list[_core.Step]:
        return [(self.curves.through_origin() if self.through_origin else self.curves).step()]

    def note(self) -> str | None:
        if len(self.ranked) < len(self.centres):
            ranks = "The values are not normal within blocks, so their ranks were clustered."
            return ranks if self.ranked[0] else None
        some = f"{self.ranked.sum():,} of {len(self.ranked):,}"
        ranks = f"; {some} are not normal within blocks, so their ranks were used"
        return f"Each column is on its own scale{ranks if self.ranked.any() else ''}."

    def applied(self, table: Table, rows: Rows | None = None) -> Table:
        """The table on this scale, where `rows` may already be at hand."""
        scaling = replace(self, through_origin=table.contents.absent_zeros > 0)
        return table.under(scaling, scaling.model(table), rows)

    def model(self, table: Table) -> TableModel:
        origins = self.curves.at_zero()[0] if self.through_origin else 0
        slope, offset = 1 / self.spreads, (origins - self.centres) / self.spreads
        # From (1, s, s^2) to (1, u, u^2 + blur), for u = offset + slope * s.
        maps = np.zeros((table.contents.width, 3, 3))
        maps[:, 0, 0], maps[:, 1, 0], maps[:, 1, 1] = 1, offset, slope
        maps[:, 2] = np.stack([offset**2 + self.blurs, 2 * offset * slope, slope**2], axis=1)
        family = replace(table.plain.family, prior=PRIOR, centre=0.0, scale=1.0, blur=0.0)
        return replace(table.contents.model(family), column_maps=maps)

    def log_jacobians(self, table: Table, cells: Floats) -> Floats:
        """By column, given each one's number of `cells`."""
        by_column = table.rows.log_jacobian() - cells * np.log(self.spreads)
        if not self.through_origin:
            return by_column
        zeros = table.rows.total_weight - table.rows.stored_by_column()
        return by_column + zeros * self.curves.at_zero()[1]

    def log_jacobian(self, table: Table) -> float:
        cells = table.rows.totals(table.model, _core.Rule())[:, 0, 0]
        return float(self.log_jacobians(table, cells).sum())

    def log_marginal(self, table: Table, clustering: Clustering, sums: Sums) -> float:
        """Every block has its own variance here, so that all scales are judged alike."""
        own_variances = table.model.with_settings(prior=PRIOR).log_marginal(sums.statistics)
        return own_variances + self.log_jacobian(table) - self.cost

    def for_new_rows(self, table: Table, fitted: Blocks) -> Table:
        scaled = self.applied(table)
        return replace(scaled, model=scaled.model.with_settings(prior=fitted.model.family.prior))

    def expected(self, cells: Cells, fitted: Blocks) -> Floats:
        blocks = fitted.model.posterior_means(fitted.statistics)[:, fitted.columns]
        columns = np.arange(len(self.centres))
        means = [self.mean_in_units(each[:, 0], each[:, 1], columns) for each in blocks]
        return cells.mixed(np.array(means))

    def mean_in_units(self, means: Floats, variances: Floats, columns: Positions) -> Floats:
        """The means, in the user's units, of normal values on this scale (Gauss-Hermite)."""
        nodes, weights = np.polynomial.hermite_e.hermegauss(15)
        scores = means[..., None] + np.sqrt(variances)[..., None] * nodes
        heights = self.centres[columns, None] + self.spreads[columns, None] * scores
        return self.curves.inverse(heights, columns[..., None]) @ (weights / weights.sum())


def columns_can_differ(contents: Contents) -> bool:
    """Whether the columns hold enough values to have scales of their own."""
    profile = contents.profile
    return profile.observed >= FEWEST_VALUES * contents.width and not profile.thin


def shared_ranks(table: Table, clustering: Clustering | None) -> Table:
    """Normal scores in the whole table, which keep the differences between its columns."""
    if clustering:
        return with_one_variance(table, clustering)
    values, ones = table.contents.values(POOLED_CELLS)[None], np.ones(table.contents.width)
    # Ties are likelier the finer they are, so the coarsest step claims the least.
    step = _resolutions(_sorted_columns(table.contents)).max()
    curves, hidden = normal_scores(values, np.array([step]))
    scaling = Scaling(curves, np.ones(1, bool), 0 * ones, ones, hidden * ones)
    scaled = replace(scaling, cost=_cost_of_knots(curves)).applied(table)
    return with_one_variance(scaled, table.contents.one_block())


def with_one_variance(table: Table, clustering: Clustering) -> Table:
    """The table with a prior that holds every block's variance near the one that they have in all.

    Ranks squeeze the blocks at either end, but not their outliers. With variances of their own,
    such blocks would split into the rows that happen to have outliers and those that do not.
    """
    statistics = by_block(table.rows.totals(table.model, clustering.rule), clustering.columns)
    cells, sums, squares = statistics.reshape(-1, 3).T
    variance = (np.sum(squares - ratio(sums**2, cells)) + 1) / (cells.sum() + 1)
    prior = 0.0, 10 * WEAK * variance, float(cells.sum()), float(cells.sum() * variance)
    return replace(table, model=table.model.with_settings(prior=prior))


def with_own_variances(table: Table) -> Table:
    """Undoes `with_one_variance` on shared ranks, for when the number of blocks is settled.

    The variance that ties hide is spread over all blocks, so with ties their own are not known.
    """
    if not isinstance(table.transform, Scaling) or table.transform.blurs.any():
        return table
    return replace(table, model=table.model.with_settings(prior=PRIOR))


def shared_standard(table: Table) -> Table:
    """The values in the unit of the whole table."""
    family, ones = table.plain.family, np.ones(table.contents.width)
    curves = straight(np.array([family.prior[0]]), np.array([family.scale]), 2)
    return Scaling(curves, np.zeros(1, bool), 0 * ones, ones, family.blur * ones).applied(table)


def by_column(table: Table, clustering: Clustering | None, ranks: bool, fixed: bool) -> Table:
    """Each column on its own scale: as normal scores if `ranks`, and else standardised.

    Unless that is `fixed`, a column takes whichever is likelier within the row clusters. Around one
    block, any mixture calls for ranks, which can erase it. So without `ranks`, all columns start
    standardised.
    """
    if clustering and fixed:
        return table
    contents, ones = table.contents, np.ones(table.contents.width)
    sample, rule = _sorted_columns(contents), (clustering or contents.one_block()).rule
    steps = _resolutions(sample)
    curves, hidden = normal_scores(sample, steps)
    standard, standard_fit = _standardised(table, rule, steps, curves.places.shape[1])
    if not (clustering or ranks):
        return standard.applied(table)
    scores = Scaling(curves, ones > 0, 0 * ones, ones, hidden).applied(table)
    assert isinstance(scores.transform, Scaling)
    totals = scores.rows.totals(scores.model, rule)
    cells, centres, variances = _moments(totals)
    fit = _log_likelihoods(totals, variances) + scores.transform.log_jacobians(scores, cells)
    # A curve through one value is flat, and would hide any other.
    chosen = np.ptp(curves.places, axis=1) > 0
    if not fixed:
        chosen &= fit - _cost_of_knots(curves) > standard_fit
    spreads = np.sqrt(np.maximum(variances, 1e-6))
    scaling = Scaling(
        curves.where(chosen, standard.curves),
        chosen,
        np.where(chosen, centres, 0),
        np.where(chosen, spreads, 1),
        np.where(chosen, hidden / spreads**2, standard.blurs),
        cost=standard.cost + chosen.sum() * _cost_of_knots(curves),
    )
    if clustering and np.array_equal(chosen, getattr(table.transform, "ranked", [])):
        return table
    return scaling.applied(table, scores.rows if chosen.all() else None)


def _standardised(
    table: Table, rule: _core.Rule, steps: Floats, knots: int
) -> tuple[Scaling, Floats]:
    """Straight curves for the columns, and each column's log-likelihood under its own."""
    family, ones = table.plain.family, np.ones(table.contents.width)
    totals = table.contents.rows.audit([table.plain], rule)[0].totals
    cells, means, variances = _moments(totals)
    # A value that was rounded to a step h hides a variance of h^2 / 12.
    hidden = (steps / family.scale) ** 2 / 12
    totals[:, 2] += hidden[:, None] * totals[:, 0]
    variances, sure = variances + hidden, np.maximum(cells, 1)
    curves = straight(
        family.centre + family.scale * means, family.scale * np.sqrt(variances), knots
    )
    cost = cost_of_effects(means, variances / sure) + cost_of_effects(np.log(variances), 2 / sure)
    scaling = Scaling(curves, ones < 0, 0 * ones, ones, hidden / variances, cost=cost)
    return scaling, _log_likelihoods(totals, variances) - cells * np.log(family.scale)


def _sorted_columns(contents: Contents) -> Floats:
    n_rows = int(np.clip(COLUMN_CELLS // contents.width, 4 * FEWEST_VALUES, 2_000))
    return np.sort(np.ascontiguousarray(contents.sample(n_rows).T), axis=1)


def _resolutions(sorted_columns: Floats) -> Floats:
    """The step to which each column was rounded; for a constant one, that of the others."""
    steps = resolutions(sorted_columns)
    known = ~np.isnan(steps)
    return np.where(known, steps, np.median(steps[known]) if known.any() else 1.0)


def _cost_of_knots(curves: Curves) -> float:
    """Akaike's price of a nat for each. At half that, a fifth of normal columns would be ranked."""
    return float(curves.places.shape[1])


def _moments(totals: Floats) -> tuple[Floats, Floats, Floats]:
    """Each column's count, mean and variance."""
    cells, sums, squares = totals.sum(axis=2).T
    means, mean_squares = ratio(sums, cells), ratio(squares, cells)
    return cells, means, np.maximum(mean_squares - means**2, 1e-14 * mean_squares + 1e-200)


def _log_likelihoods(totals: Floats, variances: Floats) -> Floats:
    """Of each column, less a constant, if each row cluster had its own mean and variance."""
    cells, sums, squares = totals.transpose(1, 0, 2)
    deviations = np.maximum(squares - ratio(sums**2, cells), 0)
    # One more cell, of the column's overall variance, keeps a small cluster from claiming none.
    return -0.5 * np.sum(cells * np.log((deviations + variances[:, None]) / (cells + 1)), axis=1)
