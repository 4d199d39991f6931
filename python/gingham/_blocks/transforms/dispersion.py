"""Counts that vary more than Poisson's: a dispersion for each row and for each column.

Dividing cell (i, j) by a[i] b[j] makes its variance its mean again, so the plain model serves.
Such counts come in bursts, as words and reads do, so they are first damped. Those of single cells
are not: on four labelled sets, damping lowered the groups' mean Rand index from 0.68 to 0.62.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

from gingham import _core
from gingham._blocks.rows.base import Residuals
from gingham._blocks.rows.chunk import Means
from gingham._blocks.table import Blocks, Sums, Table, Transform
from gingham._blocks.table_model import Clustering, Floats, Positions, ratio, unsized
from gingham._blocks.transforms import negative_binomial
from gingham._blocks.transforms.margins import RATIO_PRIOR, fitted_means, with_margins
from gingham._blocks.transforms.negative_binomial import (
    Weights,
    along,
    moderated_dispersions,
    pooled_dispersion,
    two_way_dispersions,
)

#: Sparse counts with less dispersion than this can do with one for all. It is about what the
#: repeats of words give; real corpora lose by more, and sequencing counts lie far above it.
MILD = 3
#: Below this, most of the variance around the blocks is Poisson's own, and the rest may be blocks
#: that are yet to be split, which damping would hide. Simulated Poisson tables with a few
#: clusters left merged gave 1.1 to 1.4.
SLIGHT = 2
#: The share of the dispersion that strong blocks are supposed to leave. Supposing none, a search
#: splits overdispersed diagonals into single cells, and solves a tenth fewer of them.
SUPPOSED = 1 / 50


class Bursts(NamedTuple):
    """Damps what a count has over its mean; see `damped` in `src/lbm/src/adjust.rs`."""

    #: The margins, whose product is a cell's mean.
    rows: Floats
    columns: Floats
    #: The mean count in a burst.
    size: float
    #: Damping leaves about the square root of a large count, and damping twice the fourth root.
    times: int = 1

    def steps(self, rows: slice | Positions) -> list[_core.Step]:
        return [_core.Step.damp(self.rows[rows], self.columns, self.size)] * self.times


@dataclass(frozen=True)
class CommonDispersion(Transform):
    """The counts as they are, under a model with one estimated dispersion for all."""

    is_exact = False

    def log_marginal(self, table: Table, clustering: Clustering, sums: Sums) -> float:
        return negative_binomial.log_marginal(table, clustering)


@dataclass(frozen=True)
class Dispersion(CommonDispersion):
    bursts: Bursts
    weights: Weights
    #: The logarithms of some row totals, and of the usual dispersion of such rows.
    trend: Floats

    def steps(self, rows: slice | Positions) -> list[_core.Step]:
        return self.bursts.steps(rows) + self.weights.steps(rows)

    def note(self) -> str:
        if not self.bursts.times:
            return "Counts vary more than Poisson's, with a dispersion for each row and column."
        return "Counts come in bursts: they were damped, with a dispersion for each row and column."

    def log_jacobian(self, table: Table) -> None:
        return None

    def needs_checking(self, table: Table) -> bool:
        """Damping bends large counts more than small ones. Where most are zero, it bends few."""
        return not table.contents.profile.mostly_zero

    def for_new_rows(self, table: Table, fitted: Blocks) -> Table:
        """Each row's dispersion is taken around the cluster that suits it best."""
        model, columns, statistics = fitted
        weights = self.weights._replace(rows=np.ones(table.contents.n_rows))
        unweighted = Dispersion(self.bursts._replace(rows=table.row_effects), weights, self.trend)
        rows = table.contents.rows.changed(unweighted.steps)
        scores = _core.Model([model]).row_scores(unsized(statistics), [columns], True)
        clustering = Clustering(rows.labels([model], _core.Rule.best(scores)), columns)
        means = fitted_means(rows, model, table.contents.one_block())._replace(
            clustering=clustering, blocks=ratio(statistics[..., 1], statistics[..., 0])
        )
        by_row = rows.residuals(means, model.absent_missing)[0]
        dispersions = moderated_dispersions(by_row, along(self.trend, by_row.means))
        return table.under(
            replace(unweighted, weights=weights._replace(rows=1 / dispersions)), model
        )


def dispersed(table: Table, clustering: Clustering | None) -> Table:
    """The counts with whatever dispersion they have around their blocks."""
    blocks = clustering or table.contents.one_block()
    overall, typical = _dispersions(table, blocks)
    if overall is None:
        return table if _dispersion_of(table) == 1 else _with_common(table, 1.0, Transform())
    is_slight = table.contents.profile.whole and not _is_sparse(table) and overall < SLIGHT
    if table.plain.column_effects is None or (clustering and is_slight):
        return _with_common(table, overall, CommonDispersion())
    is_mild = _is_sparse(table) and overall < MILD
    table = replace(table, plain=table.plain.with_settings(dispersion=typical))
    return _damped(table, blocks, one_for_all=is_mild)


def undispersed(table: Table, clustering: Clustering | None) -> Table:
    """As `dispersed`, but at first supposing that blocks will explain nearly all the dispersion.

    Around one block, a clean diagonal is as dispersed as noise, and then no split would pay.
    """
    if clustering:
        return dispersed(table, clustering)
    supposed = SUPPOSED * (_dispersions(table, table.contents.one_block())[0] or 1)
    return _with_common(table, supposed, CommonDispersion()) if supposed > 1 else table


def undamped(table: Table, clustering: Clustering) -> Table:
    """The counts as they are, for the last sweeps, if they are sparse and mildly overdispersed.

    Damping keeps a search from following a few long bursts. But once the blocks are known, the
    repeats of a word are evidence of its topic.
    """
    if not (_is_sparse(table) and _dispersion_of(table) != 1 and min(clustering.n_clusters) > 1):
        return table
    overall = _dispersions(table, clustering)[0] or 1.0
    return _with_common(table, overall, CommonDispersion()) if overall < MILD else table


def _dispersion_of(table: Table) -> float:
    return table.plain.family.dispersion


def _with_common(table: Table, dispersion: float, transform: Transform) -> Table:
    plain = table.plain.with_settings(dispersion=dispersion)
    return replace(table, plain=plain).under(transform, plain)


def _is_sparse(table: Table) -> bool:
    profile = table.contents.profile
    return profile.whole and profile.scattered


def _dispersions(table: Table, clustering: Clustering) -> tuple[float | None, float]:
    """That of the average count, or None if it is Poisson's; and that of the average cell."""
    profile, means = (
        table.contents.profile,
        fitted_means(table.contents.rows, table.plain, clustering),
    )
    by_row, by_column = table.contents.residuals(means)
    overall, total = _unbiased(by_row, means), by_row.means.sum()
    error = float(ratio(np.sqrt(2 * by_row.squared_means.sum() + total), total))
    # Whole numbers are Poisson's unless they vary over a tenth and five standard errors more.
    if total <= 0 or (profile.whole and overall < 1 + max(0.1, 5 * error)):
        return None, 1.0
    typical = ratio(
        _typical(by_row) * _typical(by_column) * overall, pooled_dispersion(by_row) ** 2
    )
    # Weights that the blocks explain exactly still need a unit.
    least = 1e-6 * profile.highest
    return max(overall, least), max(float(typical), least)


def _unbiased(by_row: Residuals, means: Means) -> float:
    """The variance per unit of mean, allowing for the parameters that the means took."""
    cells, parameters = by_row.cells.sum(), means.blocks.size
    if np.ptp(means.column_effects) or np.ptp(means.row_effects):
        parameters += len(means.row_effects) + len(means.column_effects) - sum(means.blocks.shape)
    return pooled_dispersion(by_row) * cells / max(cells - parameters, 1)


def _typical(sums: Residuals) -> float:
    """The dispersion of the average row or column, however small its counts."""
    counted = sums.means > 0
    return float(np.mean(sums.squared_residuals[counted] / sums.means[counted]))


def _bursts(table: Table) -> Bursts:
    """Bursts of the size at which, with the table's margins, they would fill as many cells."""
    assert table.plain.column_effects is not None
    margins, profile = (table.row_effects, table.plain.column_effects), table.contents.profile
    (rows, row_counts), (columns, column_counts) = map(_binned, margins)
    means, cells = np.outer(rows, columns), np.outer(row_counts, column_counts)
    cells = cells * profile.observed / (table.contents.n_rows * table.contents.width)
    # Half a cell is left empty, or a table without zeros would have no rate.
    filled = min(profile.non_zero, cells.sum()) - 0.5 * min(1, cells.sum())

    def surplus(log_rate: float) -> float:
        return float(np.sum(cells * -np.expm1(-np.exp(log_rate) * means)) - filled)

    bracket = np.log([1e-3 * filled / np.sum(cells * means), 100 / means.min()])
    size = float(np.exp(-brentq(surplus, *bracket, xtol=1e-6)))
    # Where most cells are zero, which are not says more than how large they are.
    times = 3 if profile.mostly_zero else 1
    return Bursts(*margins, size, 0 if table.settings.are_cells else times)


def _binned(effects: Floats) -> tuple[Floats, Floats]:
    """The positive effects in bins a quarter of a nat wide: each bin's mean and count."""
    effects = effects[effects > 0]
    bins = (4 * np.log(effects / effects.min()) + 0.5).astype(int)
    counts = np.bincount(bins).astype(float)
    return np.bincount(bins, effects)[counts > 0] / counts[counts > 0], counts[counts > 0]


def _damped(table: Table, clustering: Clustering, one_for_all: bool) -> Table:
    """The counts damped, and then divided by the dispersions that they still have."""
    contents, bursts = table.contents, _bursts(table)
    rows = contents.rows.changed(bursts.steps)
    means = fitted_means(rows, with_margins(rows, table.plain), clustering)
    by_row = rows.residuals(means, contents.absent_missing)[0]
    inflation = float(ratio(_unbiased(by_row, means), pooled_dispersion(by_row))) or 1.0
    # A dispersion is at least a sliver of the mean count, so that none is zero.
    least = 1e-4 * by_row.means.sum() / contents.profile.non_zero
    if one_for_all:
        common = max(_unbiased(by_row, means), least)
        weights = Weights(np.full(contents.n_rows, 1 / common), np.ones(contents.width))
        trend = np.log([[1.0], [common]])
    else:
        of_rows, of_columns = two_way_dispersions(
            rows, means, contents.absent_missing, least, inflation
        )
        weights, trend = Weights(1 / of_rows.values, 1 / of_columns.values), of_rows.trend
    rows = rows.changed(weights.steps)
    prior = RATIO_PRIOR if isinstance(table.settings.prior, str) else table.plain.family.prior
    model = with_margins(rows, table.plain.with_settings(prior=prior, dispersion=1.0))
    return table.under(Dispersion(bursts, weights, trend), model, rows)
