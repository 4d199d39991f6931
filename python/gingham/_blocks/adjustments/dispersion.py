"""Counts that vary more than Poisson's: a dispersion for each row and for each column.

Dividing cell (i, j) by a[i] b[j] makes its variance its mean again, so the plain model serves.
Such counts come in bursts, as words and reads do, so they are first damped.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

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
#: Sparse counts with less dispersion than this around their blocks can do with one for all.
MILD = 3


class Bursts(NamedTuple):
    """Damps what a count has over its mean; see `damped` in `src/lbm/src/adjust.rs`."""

    #: The margins, whose product is a cell's mean.
    rows: Floats
    columns: Floats
    #: The mean count in a burst.
    size: float

    def steps(self, rows: slice) -> list[_core.Step]:
        return [_core.Step.damp(self.rows[rows], self.columns, self.size)]


class Weights(NamedTuple):
    """One over the dispersion of each row and column."""

    rows: Floats
    columns: Floats

    def steps(self, rows: slice) -> list[_core.Step]:
        return [_core.Step.scale(self.rows[rows], self.columns)]


@dataclass(frozen=True)
class Dispersion(Adjustment):
    bursts: Bursts
    weights: Weights
    #: The logarithms of some row totals, and of the usual dispersion of such rows.
    trend: Floats

    def steps(self, rows: slice) -> list[_core.Step]:
        return self.bursts.steps(rows) + self.weights.steps(rows)

    def note(self) -> str:
        return "Counts come in bursts: they were damped, with a dispersion for each row and column."

    def for_new_rows(
        self, table: Table, model: TableModel, columns: Labels, statistics: Floats
    ) -> Table:
        """Each row's dispersion is taken around the cluster that suits it best."""
        bursts = self.bursts._replace(rows=table.margins[0])
        weights = self.weights._replace(rows=np.ones(table.contents.n_rows))
        unweighted = Dispersion(bursts, weights, self.trend)
        rows = table.contents.rows.changed(unweighted)
        sizes = [np.ones(count) for count in statistics.shape[:2]]
        scores = _core.Model([model]).row_scores((sizes, [statistics]), [columns], True)
        clustering = Clustering(rows.labels([model], _core.Rule.best(scores)), columns)
        blocks = ratio(statistics[..., 1], statistics[..., 0])
        means = fitted_means(rows, model, table.contents.one_block())
        means = means._replace(clustering=clustering, blocks=blocks)
        by_row = rows.residuals(means, model.absent_missing)[0]
        weights = weights._replace(rows=1 / _moderated(by_row, _along(self.trend, by_row.means)))
        return table.seen(View(model, replace(unweighted, weights=weights)))


def is_overdispersed(table: Table) -> bool:
    """Whether a dispersion was estimated for the table, and is not Poisson's."""
    estimated = table.settings.dispersion == "auto"
    return estimated and table.plain.family.settings.get("dispersion", 1) != 1


def is_explained(table: Table, clustering: Clustering) -> bool:
    """Whether these blocks leave no more than Poisson's dispersion."""
    return not is_overdispersed(table) or _raw_dispersions(table, clustering)[0] is None


def revised(table: Table, clustering: Clustering | None) -> Table:
    if table.settings.dispersion != "auto" or (clustering and not is_overdispersed(table)):
        return table
    blocks = clustering or table.contents.one_block()
    overall, typical = _raw_dispersions(table, blocks)
    if overall is None:
        return table.seen_plainly(table.plain.with_settings(dispersion=1.0))
    if table.row_effects is None or (clustering and not table.view.adjustment):
        if clustering and _close(overall, table.plain.family.settings["dispersion"]):
            return table
        return table.seen_plainly(table.plain.with_settings(dispersion=overall))
    mild = _is_sparse_counts(table) and overall < MILD
    if mild and clustering:
        return table
    adjustment, damped = _estimate(table, blocks, by_line=not mild)
    if _is_like(adjustment, table.view.adjustment):
        return table
    rows = damped.changed(adjustment.weights)
    model = with_margins(rows, table.plain.with_settings(dispersion=1.0))
    plain = table.plain.with_settings(dispersion=typical)
    return replace(table, plain=plain).seen(View(model, adjustment), rows)


def _is_sparse_counts(table: Table) -> bool:
    profile = table.contents.profile
    return not profile.fractional and 4 * profile.non_zero < profile.observed


def can_relax(table: Table) -> bool:
    return _is_sparse_counts(table) and isinstance(table.view.adjustment, Dispersion)


def relaxed(table: Table, clustering: Clustering) -> Table:
    """The undamped counts, for the last sweeps, if they are sparse and only mildly overdispersed.

    Damping keeps a search from following a few long bursts. But once the blocks are known, the
    repeats of a word are evidence of its topic.
    """
    if not can_relax(table) or min(clustering.counts) == 1:
        return table
    overall = _raw_dispersions(table, clustering)[0] or 1.0
    if overall >= MILD:
        return table
    return table.seen_plainly(table.plain.with_settings(dispersion=overall))


def _raw_dispersions(table: Table, clustering: Clustering) -> tuple[float | None, float]:
    """That of the average count, or None if it is Poisson's; and that of the average cell."""
    contents = table.contents
    means = fitted_means(contents.rows, table.plain, clustering, table.row_effects)
    by_row, by_column = contents.rows.residuals(means, contents.absent_missing)
    overall = level(by_row, means)
    if _is_poisson(table, by_row, overall):
        return None, 1.0
    typical = ratio(_typical(by_row) * _typical(by_column) * overall, _pooled(by_row) ** 2)
    # Weights that the blocks explain exactly still need a unit.
    least = 1e-6 * contents.profile.highest
    return max(overall, least), max(float(typical), least)


def fitted_means(
    rows: Rows, model: TableModel, clustering: Clustering, effects: Floats | None = None
) -> Means:
    blocks = np.ones((1, 1))
    if model.column_effects is None or max(clustering.counts) > 1:
        exposure, counts = by_block(rows.totals(model, clustering.rule), clustering.columns).T
        blocks = np.ascontiguousarray(ratio(counts, exposure).T)
    if model.column_effects is None:
        return Means(clustering, np.ones(rows.n_rows), np.ones(model.width), blocks)
    effects = row_effects(rows, model) if effects is None else effects
    return Means(clustering, effects, model.column_effects, blocks)


def level(by_row: Residuals, means: Means) -> float:
    """The variance per unit of mean, allowing for the parameters that the means took."""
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


def _close(new: float, old: float) -> bool:
    return 0.8 < new / old < 1.25


def _is_like(new: Dispersion, old: Adjustment | None) -> bool:
    if not isinstance(old, Dispersion):
        return False
    rows, columns = (np.log(a / b) for a, b in zip(new.weights, old.weights, strict=True))
    # The root mean square of the change in a cell's log-weight.
    change = np.sqrt((rows.mean() + columns.mean()) ** 2 + rows.var() + columns.var())
    return _close(np.exp(change), 1)


def _bursts_per_count(table: Table) -> float:
    """The rate at which Poisson bursts, with the table's margins, would fill as many cells."""
    (rows, row_counts), (columns, column_counts) = (_binned(effects) for effects in table.margins)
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
    counts = np.bincount(bins).astype(float)
    return np.bincount(bins, effects)[counts > 0] / counts[counts > 0], counts[counts > 0]


def _estimate(table: Table, clustering: Clustering, by_line: bool) -> tuple[Dispersion, Rows]:
    """The adjustment, and the damped rows. Unless `by_line`, all lines share one dispersion."""
    contents = table.contents
    bursts = Bursts(*table.margins, 1 / _bursts_per_count(table))
    rows = contents.rows.changed(bursts)
    means = fitted_means(rows, with_margins(rows, table.plain), clustering)

    def residuals(weights: Weights) -> tuple[Residuals, Residuals]:
        weighted = means._replace(
            row_effects=means.row_effects * weights.rows,
            column_effects=means.column_effects * weights.columns,
        )
        return rows.changed(weights, copy=False).residuals(weighted, contents.absent_missing)

    by_row = rows.residuals(means, contents.absent_missing)[0]
    inflation = float(ratio(level(by_row, means), _pooled(by_row))) or 1.0
    floor = 1e-4 * by_row.means.sum() / contents.profile.non_zero
    if not by_line:
        common = max(level(by_row, means), floor)
        weights = Weights(np.full(contents.n_rows, 1 / common), np.ones(contents.width))
        return Dispersion(bursts, weights, np.log([[1.0], [common]])), rows
    # Each axis is estimated given the other, twice: at first, one wild line inflates all across it.
    row_weights, trend = _weights(by_row, inflation, floor)
    weights = Weights(row_weights, np.ones(contents.width))
    weights = weights._replace(columns=_weights(residuals(weights)[1], inflation, 1e-2)[0])
    by_row = _unweighted(residuals(weights)[0], weights.rows)
    row_weights, trend = _weights(by_row, inflation, floor)
    weights = weights._replace(rows=row_weights)
    by_column = _unweighted(residuals(weights)[1], weights.columns)
    weights = weights._replace(columns=_weights(by_column, inflation, 1e-2)[0])
    return Dispersion(bursts, weights, trend), rows


def _unweighted(sums: Residuals, weights: Floats) -> Residuals:
    """What the sums would be if their own lines had no weights."""
    powers = (0, 1, 2, 1, 2)
    return Residuals(*(total / weights**power for total, power in zip(sums, powers, strict=True)))


def _weights(sums: Residuals, inflation: float, floor: float) -> tuple[Floats, Floats]:
    """One over each line's dispersion, and the trend that the dispersions were shrunk to."""
    sums = sums._replace(squared_residuals=inflation * sums.squared_residuals)
    effects = sums.means
    counted = np.flatnonzero(effects > 0)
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
