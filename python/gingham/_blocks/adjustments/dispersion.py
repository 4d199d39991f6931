"""Counts that vary more than Poisson's: a dispersion for each row and for each column.

Dividing cell (i, j) by a[i] b[j] makes its variance its mean again, so the plain model serves.
Counts that come in bursts, as words and reads do, are first damped to the number of bursts.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import brentq

from gingham import _core
from gingham._blocks.data.chunk import Means
from gingham._blocks.data.rows import Residuals, Rows
from gingham._blocks.margins import row_effects, with_margins
from gingham._blocks.table import Adjustment, Table, View
from gingham._blocks.table_model import Clustering, Floats, Labels, TableModel, by_block, ratio

#: The degrees of freedom that lines with like totals lend to each one's dispersion.
PRIOR_FREEDOM = 10
#: Bursts that average under two counts need no damping once clusters have been found.
SHORT_BURSTS = 0.5


@dataclass(frozen=True)
class Dispersion(Adjustment):
    #: One over the dispersion of each row and column.
    row_weights: Floats
    column_weights: Floats
    #: The logarithms of some row effects, and of the usual dispersion of such rows.
    trend: Floats
    #: The factors of `Step.damp`, if counts are damped.
    row_bursts: Floats | None = None
    column_bursts: Floats | None = None

    def steps(self, rows: slice) -> list[_core.Step]:
        steps = [_core.Step.scale(self.row_weights[rows], self.column_weights)]
        if self.row_bursts is not None:
            steps.insert(0, _core.Step.damp(self.row_bursts[rows], self.column_bursts))
        return steps

    def note(self) -> str:
        damped = "; bursts of counts are damped" if self.row_bursts is not None else ""
        return f"Counts are overdispersed, so each row and column has its own dispersion{damped}."

    def for_new_rows(
        self, table: Table, model: TableModel, columns: Labels, statistics: Floats
    ) -> Table:
        """Each row's dispersion is taken around the cluster that suits it best."""
        bursts = None if self.row_bursts is None else table.row_effects
        unweighted = replace(self, row_weights=np.ones(table.contents.n_rows), row_bursts=bursts)
        rows = table.contents.rows.changed(unweighted)
        sizes = [np.ones(count) for count in statistics.shape[:2]]
        scores = _core.Model([model]).row_scores((sizes, [statistics]), [columns], True)
        clustering = Clustering(rows.labels([model], _core.Rule.best(scores)), columns)
        blocks = ratio(statistics[..., 1], statistics[..., 0])
        means = Means(clustering, row_effects(rows, model), model.column_effects, blocks)
        by_row = rows.residuals(means, model.absent_missing)[0]
        weights = 1 / _moderated(by_row, _along(self.trend, means.row_effects))
        return table.seen(View(model, replace(unweighted, row_weights=weights)))


def is_overdispersed(table: Table) -> bool:
    """Whether a dispersion was estimated for the table, and is not Poisson's."""
    estimated = table.settings.dispersion == "auto"
    return estimated and table.plain.family.settings.get("dispersion", 1) != 1


def revised(table: Table, clustering: Clustering | None) -> Table:
    if table.settings.dispersion != "auto" or (clustering and not is_overdispersed(table)):
        return table
    contents, blocks = table.contents, clustering or table.contents.one_block()
    means = fitted_means(contents.rows, table.plain, blocks, table.row_effects)
    by_row, by_column = contents.rows.residuals(means, contents.absent_missing)
    overall = level(by_row, means)
    if _is_poisson(table, by_row, overall):
        return table.seen_plainly(table.plain.with_settings(dispersion=1.0))
    if table.row_effects is None:
        plain = table.plain.with_settings(dispersion=max(overall, _least(table)))
        settled = clustering and _close(plain.family.dispersion, table.plain.family.dispersion)
        return table if settled else table.seen_plainly(plain)
    rate = _bursts_per_count(table)
    damp = rate < SHORT_BURSTS or contents.profile.fractional > 0 or min(blocks.counts) == 1
    adjustment = _estimate(table, blocks, rate if damp else None)
    if _is_like(adjustment, table.view.adjustment):
        return table
    typical = _typical(by_row) * _typical(by_column) * overall / _pooled(by_row) ** 2
    rows = contents.rows.changed(adjustment)
    model = with_margins(rows, table.plain.with_settings(dispersion=1.0))
    plain = table.plain.with_settings(dispersion=max(typical, _least(table)) if overall else 1e-4)
    return replace(table, plain=plain).seen(View(model, adjustment), rows)


def fitted_means(
    rows: Rows, model: TableModel, clustering: Clustering, effects: Floats | None = None
) -> Means:
    exposure, counts = by_block(rows.totals(model, clustering.rule), clustering.columns).T
    blocks = np.ascontiguousarray(ratio(counts, exposure).T)
    if model.column_effects is None:
        return Means(clustering, np.ones(rows.n_rows), np.ones(model.width), blocks)
    effects = row_effects(rows, model) if effects is None else effects
    return Means(clustering, effects, model.column_effects, blocks)


def level(by_row: Residuals, means: Means) -> float:
    """The variance per unit of mean, allowing for the parameters that the means were fitted with."""
    cells, parameters = by_row.cells.sum(), means.blocks.size
    if np.ptp(means.column_effects) or np.ptp(means.row_effects):
        parameters += len(means.row_effects) + len(means.column_effects) - sum(means.blocks.shape)
    return _pooled(by_row) * cells / max(cells - parameters, 1)


def _pooled(sums: Residuals) -> float:
    return float(ratio(max(sums.squared_residuals.sum(), 0), sums.means.sum()))


def _typical(sums: Residuals) -> float:
    """The dispersion of the average line, however small its counts."""
    counted = sums.means > 0
    return float(np.mean(sums.squared_residuals[counted] / sums.means[counted]))


def _is_poisson(table: Table, by_row: Residuals, overall: float) -> bool:
    """Whole numbers are Poisson's unless they vary over a tenth and five standard errors more."""
    total, profile = by_row.means.sum(), table.contents.profile
    if total <= 0:
        return True
    error = np.sqrt(2 * by_row.squared_means.sum() + total) / total
    return 2 * profile.fractional <= profile.non_zero and overall < 1 + max(0.1, 5 * error)


def _least(table: Table) -> float:
    """Weights that the blocks explain exactly still need a unit."""
    return 1e-6 * table.contents.profile.highest


def _close(new: float, old: float) -> bool:
    return 0.8 < new / old < 1.25


def _is_like(new: Dispersion, old: Adjustment | None) -> bool:
    if not isinstance(old, Dispersion) or (new.row_bursts is None) != (old.row_bursts is None):
        return False
    rows = np.log(new.row_weights / old.row_weights)
    columns = np.log(new.column_weights / old.column_weights)
    # The root mean square of the change in a cell's log-weight.
    change = np.sqrt((rows.mean() + columns.mean()) ** 2 + rows.var() + columns.var())
    return _close(np.exp(change), 1)


def _bursts_per_count(table: Table) -> float:
    """The rate at which Poisson bursts, with the table's margins, would fill as many cells."""
    (rows, row_counts), (columns, column_counts) = (
        _binned(effects) for effects in (table.row_effects, table.plain.column_effects)
    )
    means, cells = np.outer(rows, columns), np.outer(row_counts, column_counts)
    profile = table.contents.profile
    cells = cells * profile.observed / (table.contents.n_rows * table.contents.width)
    # Half a cell is left empty, or a table without zeros would have no rate.
    filled = min(profile.non_zero, cells.sum()) - 0.5 * min(1, cells.sum())

    def surplus(log_rate: float) -> float:
        return float(np.sum(cells * -np.expm1(-np.exp(log_rate) * means)) - filled)

    bracket = np.log([1e-3 * filled / np.sum(cells * means), 100 / means.min()])
    return float(np.exp(brentq(surplus, *bracket, xtol=1e-6)))


def _binned(effects: Floats) -> tuple[Floats, Floats]:
    """The positive effects in bins a quarter of a nat wide: each bin's mean and count."""
    effects = effects[effects > 0]
    bins = (4 * np.log(effects / effects.min()) + 0.5).astype(int)
    counts = np.bincount(bins)
    return np.bincount(bins, effects)[counts > 0] / counts[counts > 0], counts[counts > 0]


def _estimate(table: Table, clustering: Clustering, bursts_per_count: float | None) -> Dispersion:
    """Estimate the dispersions of each axis in turn, given those of the other."""
    contents, model = table.contents, table.plain
    found = Dispersion(np.ones(contents.n_rows), np.ones(contents.width), np.zeros((2, 1)))
    rows, effects = contents.rows, table.row_effects
    bursts = {}
    if bursts_per_count:
        # If bursts have exponential sizes, x counts of mean m are near sqrt(1 + rate^2 m x) of them.
        column_bursts = bursts_per_count**2 * model.column_effects
        bursts = {"row_bursts": table.row_effects, "column_bursts": column_bursts}
        rows = rows.changed(replace(found, **bursts))
        model, effects = with_margins(rows, model), None
    means = fitted_means(rows, model, clustering, effects)

    def weighted_residuals() -> tuple[Residuals, Residuals]:
        weighted = means._replace(
            row_effects=means.row_effects * found.row_weights,
            column_effects=means.column_effects * found.column_weights,
        )
        return rows.changed(found, copy=False).residuals(weighted, contents.absent_missing)

    by_row, by_column = weighted_residuals()
    inflation = float(ratio(level(by_row, means), _pooled(by_row))) or 1.0
    floor = 1e-4 * by_row.means.sum() / contents.profile.non_zero
    found = replace(found, row_weights=_weights(by_row, means.row_effects, 1, floor)[0])
    by_column = weighted_residuals()[1]
    found = replace(found, column_weights=_weights(by_column, means.column_effects, 1, 1e-2)[0])
    by_row = _unweighted(weighted_residuals()[0], found.row_weights)
    weights, trend = _weights(by_row, by_row.means, inflation, floor)
    return replace(found, row_weights=weights, trend=trend, **bursts)


def _unweighted(sums: Residuals, weights: Floats) -> Residuals:
    """What the sums would be if their own lines had no weights."""
    powers = (0, 1, 2, 1, 2)
    return Residuals(*(total / weights**power for total, power in zip(sums, powers, strict=True)))


def _weights(
    sums: Residuals, effects: Floats, inflation: float, floor: float
) -> tuple[Floats, Floats]:
    """One over each line's dispersion, and the trend that the dispersions were shrunk to."""
    sums = sums._replace(squared_residuals=inflation * sums.squared_residuals)
    counted = np.flatnonzero((sums.means > 0) & (effects > 0))
    order = counted[np.argsort(effects[counted])]
    groups = np.arange(len(order)) * min(10, 1 + len(order) // 30) // len(order)
    # Lines that tie on their effect must tie on their group, whatever their order.
    groups = groups[np.searchsorted(effects[order], effects[order] * (1 - 1e-5))]
    totals = [np.bincount(groups, part[order]) for part in (sums.squared_residuals, sums.means)]
    sizes = np.bincount(groups)
    centres = ratio(np.bincount(groups, np.log(effects[order])), sizes)
    trend = np.array([centres, np.log(np.maximum(ratio(*totals), floor))])[:, sizes > 0]
    return 1 / _moderated(sums, _along(trend, effects)), trend


def _along(trend: Floats, effects: Floats) -> Floats:
    return np.exp(np.interp(np.log(np.maximum(effects, 1e-300)), *trend))


def _moderated(sums: Residuals, usual: Floats) -> Floats:
    """Each line's sum (x - m)^2 / sum m, drawn towards the `usual` value as far as it is unsure."""
    # Under the usual dispersion, a chi-square with so many degrees of freedom is as unsure.
    freedom = ratio(2 * sums.means**2, 2 * sums.squared_means + usual * sums.means)
    estimate = ratio(np.maximum(sums.squared_residuals, 0), sums.means)
    return (PRIOR_FREEDOM * usual + freedom * estimate) / (PRIOR_FREEDOM + freedom)
