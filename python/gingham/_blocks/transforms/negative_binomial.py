"""The likelihood of overdispersed counts, by which their fits are compared.

A count with mean m has the variance m (1 + a b), where a belongs to its row and b to its column.
A further share of the cells may be zero whatever their mean, as dropouts are.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.optimize import minimize_scalar

from gingham import _core
from gingham._blocks.rows.base import Residuals, Rows
from gingham._blocks.rows.chunk import Means
from gingham._blocks.rows.contents import Contents, spread
from gingham._blocks.table import Table, cost_of_effects
from gingham._blocks.table_model import Clustering, Floats, Positions, by_block, ratio
from gingham._blocks.transforms.margins import fitted_means

#: The degrees of freedom that rows with like totals lend to each one's dispersion, and columns
#: likewise. edgeR's default prior has as many.
PRIOR_FREEDOM = 10
#: An excess below this is as good as none.
LEAST_EXCESS = 1e-3
#: Two numbers are estimated from so many cells to within a few percent.
FITTED_CELLS = 10_000


class Weights(NamedTuple):
    """One over the dispersion of each row and column."""

    rows: Floats
    columns: Floats

    def steps(self, rows: slice | Positions) -> list[_core.Step]:
        return [_core.Step.scale(self.rows[rows], self.columns)]


def moderated_dispersions(sums: Residuals, usual: Floats) -> Floats:
    """Each row's or column's sum (x - m)^2 / sum m, drawn to the `usual` as far as it is unsure."""
    estimate, freedom = (
        ratio(np.maximum(sums.squared_residuals, 0), sums.means),
        _freedom(sums, usual),
    )
    return (PRIOR_FREEDOM * usual + freedom * estimate) / (PRIOR_FREEDOM + freedom)


def _freedom(sums: Residuals, usual: Floats) -> Floats:
    """The degrees of freedom of a chi-square that is as unsure as each estimate."""
    return ratio(2 * sums.means**2, 2 * sums.squared_means + usual * sums.means)


def dispersion_trend(sums: Residuals, floor: float) -> Floats:
    """The logarithms of the total and of the dispersion in up to ten groups of like totals."""
    totals = sums.means
    counted = np.flatnonzero(totals > 0)
    order = counted[np.argsort(totals[counted])]
    groups = np.arange(len(order)) * min(10, 1 + len(order) // 30) // len(order)
    # Those that tie on their total must tie on their group, whatever their order.
    groups = groups[np.searchsorted(totals[order], totals[order] * (1 - 1e-5))]
    sizes = np.bincount(groups)
    centres = ratio(np.bincount(groups, np.log(totals[order])), sizes)
    pooled = ratio(*(np.bincount(groups, part[order]) for part in (sums.squared_residuals, totals)))
    return np.array([centres, np.log(np.maximum(pooled, floor))])[:, sizes > 0]


def along(trend: Floats, totals: Floats) -> Floats:
    return np.exp(np.interp(np.log(np.maximum(totals, 1e-300)), *trend))


def pooled_dispersion(sums: Residuals) -> float:
    return float(ratio(max(sums.squared_residuals.sum(), 0), sums.means.sum()))


class Dispersions(NamedTuple):
    """Of each row, or of each column."""

    values: Floats
    #: As `dispersion_trend` gives it, and each one's place on it.
    trend: Floats
    usual: Floats
    freedom: Floats

    def cost(self, weights: Floats | None) -> float:
        """What it takes to state them, in nats. A chi-square's log has the variance 2 / freedom."""
        errors = 2 / (PRIOR_FREEDOM + self.freedom)
        return cost_of_effects(np.log(self.values / self.usual), errors, weights)


def two_way_dispersions(
    rows: Rows, means: Means, absent_missing: bool, least: float, inflation: float = 1.0
) -> list[Dispersions]:
    """Those of the rows, which are at `least` so large, and the columns' factors of them.

    Each axis is estimated given the other, twice: at first, one wild row inflates every column.
    """
    found: dict[int, Dispersions] = {}
    for axis in 0, 1, 0, 1:
        factors = [np.ones(rows.n_rows), np.ones(len(means.column_effects))]
        if 1 - axis in found:
            factors[1 - axis] = 1 / found[1 - axis].values
        effects = means.row_effects * factors[0], means.column_effects * factors[1]
        scaled = rows.changed(Weights(*factors).steps, copy=False) if found else rows
        sums = scaled.residuals(Means(means.clustering, *effects, means.blocks), absent_missing)[
            axis
        ]
        sums = sums._replace(squared_residuals=inflation * sums.squared_residuals)
        trend = dispersion_trend(sums, 1e-2 if axis else least)
        usual = along(trend, sums.means)
        found[axis] = Dispersions(
            moderated_dispersions(sums, usual), trend, usual, _freedom(sums, usual)
        )
    return [found[0], found[1]]


def log_marginal(table: Table, clustering: Clustering) -> float:
    """log p(counts | labels), by Laplace's approximation, with any margins taken as given."""
    contents, weights = table.contents, table.contents.rows.weights
    means = fitted_means(contents.rows, table.plain, clustering)
    by_row, by_column = contents.residuals(means)
    if table.plain.column_effects is not None:
        means = _with_weighted_row_effects(contents, means, by_column)
    profile, dispersion = contents.profile, pooled_dispersion(by_row)
    # Weights, and counts that were divided by batch effects, have no unit of their own. They get
    # the mean one, or a few times their dispersion if that is less. With once the dispersion, the
    # uneven noise that such division leaves passes for clusters.
    mean = by_row.means.sum() / profile.non_zero
    unit = 1.0 if profile.whole else float(np.clip(3 * dispersion, 1e-6 * mean, mean))
    rows, columns = two_way_dispersions(contents.rows, means, contents.absent_missing, 1e-2 * unit)
    # Rounded to a few dozen values, so that a sparse table's zeros can be summed in groups.
    of_rows, of_columns = (
        np.exp(np.round(16 * np.log(each)) / 16) for each in (rows.values / unit, columns.values)
    )
    counts = NegativeBinomial(means, unit, of_rows, of_columns, weights)
    likelihood = counts.refitted(contents).total(contents)
    jacobian = -profile.non_zero * np.log(unit) * contents.rows.total_weight / contents.n_rows
    blocks = _cost_of_blocks(table, clustering, max(dispersion, unit))
    return likelihood + jacobian - rows.cost(weights) - columns.cost(None) - blocks


def _with_weighted_row_effects(contents: Contents, means: Means, by_column: Residuals) -> Means:
    """Row effects in which each column counts by its precision.

    A row's total is ruled by the columns with the largest counts, which vary the most.
    """
    usual = along(
        dispersion_trend(by_column, 1e-2 * pooled_dispersion(by_column) or 1), by_column.means
    )
    weights = Weights(np.ones(contents.n_rows), 1 / moderated_dispersions(by_column, usual))
    weighted = means._replace(column_effects=means.column_effects * weights.columns)
    rows = contents.rows.changed(weights.steps, copy=False)
    sums = rows.residuals(weighted, contents.absent_missing)[0]
    factors = np.maximum(1 + ratio(sums.residuals, sums.means), 1e-6)
    return means._replace(row_effects=means.row_effects * factors)


def _cost_of_blocks(table: Table, clustering: Clustering, dispersion: float) -> float:
    """What integrating out the blocks' means takes from the likelihood at its maximum."""
    model = table.plain.with_settings(dispersion=dispersion)
    totals = table.contents.rows.totals(model, clustering.rule)
    statistics = by_block(totals, clustering.columns)
    counts = np.maximum(statistics[..., 1], 0) / dispersion
    exposures = statistics[..., 0] / (1 if model.column_effects is None else dispersion)
    highest = np.sum(counts * (np.log(np.maximum(ratio(counts, exposures), 1e-300)) - 1))
    return float(highest) - model.log_marginal(statistics)


@dataclass(frozen=True)
class NegativeBinomial:
    means: Means
    unit: float
    #: A cell's dispersion is the product of these.
    rows: Floats
    columns: Floats
    weights: Floats | None
    #: What a cell has of it over 1 is multiplied by this, and by a power of its block's mean.
    factor: float = 1.0
    power: float = 0.0
    dropouts: float = 0.0
    #: Whether the absent entries of a sparse table are zeros.
    absent_zeros: bool = False

    @property
    def is_plain(self) -> bool:
        return (self.factor, self.power, self.dropouts) == (1, 0, 0)

    def refitted(self, contents: Contents) -> NegativeBinomial:
        """With the likeliest share of dropouts and overall size of the excess, from a sample.

        Where nearly all cells are zero anyway, dropouts cannot be told from dispersion.
        """
        if contents.profile.thin:
            return self
        rows = spread(contents.n_rows, max(FITTED_CELLS // contents.width, 100))
        columns = spread(contents.width, FITTED_CELLS // len(rows))
        counts = contents.rows.sample(rows, columns, contents.absent_missing)
        seen = np.nonzero(~np.isnan(counts))
        cells = rows[seen[0]], columns[seen[1]], counts[seen]

        def loss(log_factor: float, shape: NegativeBinomial) -> float:
            return -float(replace(shape, factor=np.exp(log_factor)).log_probabilities(*cells).sum())

        def fitted(shape: NegativeBinomial) -> tuple[float, NegativeBinomial]:
            found = minimize_scalar(loss, bounds=(-7, 2), args=(shape,), options={"xatol": 0.1})
            return found.fun, replace(shape, factor=float(np.exp(found.x)))

        best = fitted(self)
        # Where a count should be large, nearly every zero is a dropout.
        means = self._means(*cells[:2])
        dropouts = min(float(ratio(means @ (cells[2] == 0), means.sum())), 0.5)
        best = min(best, fitted(replace(best[1], dropouts=dropouts)), key=itemgetter(0))
        return min(best, fitted(replace(best[1], power=1.0)), key=itemgetter(0))[1]

    def total(self, contents: Contents) -> float:
        """The log-likelihood of the whole table."""
        counts = replace(self, absent_zeros=contents.absent_zeros > 0)
        skips_zeros = counts.absent_zeros and self.is_plain
        return contents.rows.sum_by_bands(counts._of_band) + (
            self._if_all_zero() if skips_zeros else 0
        )

    def _means(self, rows: Positions, columns: Positions) -> Floats:
        (row_labels, column_labels), row_effects, column_effects, blocks = self.means
        blocks = blocks[row_labels[rows], column_labels[columns]]
        return (row_effects[rows] / self.unit) * column_effects[columns] * blocks

    def _excesses(self, rows: Positions, columns: Positions) -> Floats:
        excesses = self.factor * _excess(self.rows[rows] * self.columns[columns])
        if not self.power:
            return excesses
        (row_labels, column_labels), blocks = self.means.clustering, self.means.blocks
        relative = np.maximum(blocks / blocks.mean(), 1e-3) ** self.power
        return excesses * relative[row_labels[rows], column_labels[columns]]

    def log_probabilities(self, rows: Positions, columns: Positions, counts: Floats) -> Floats:
        """Of these cells' counts, and 0 for missing ones."""
        cells = np.empty((3, *counts.shape))
        cells[0] = counts / self.unit
        cells[1] = np.maximum(self._means(rows, columns) / (1 - self.dropouts), 1e-12)
        cells[2] = self._excesses(rows, columns)
        terms = _core.negative_binomial(cells.reshape(3, -1)).reshape(counts.shape)
        if self.dropouts:
            terms += np.log1p(-self.dropouts)
            terms[counts == 0] = np.log(self.dropouts + np.exp(terms[counts == 0]))
        terms[np.isnan(counts)] = 0
        return terms

    def _of_band(self, rows: Positions, matrix: Any) -> float:
        if sp.issparse(matrix) and (self.is_plain or not self.absent_zeros):
            rows, columns = np.repeat(rows, np.diff(matrix.indptr)), matrix.indices
            terms = self.log_probabilities(rows, columns, matrix.data)
            if self.absent_zeros:
                excesses = self._excesses(rows, columns)
                terms -= self._means(rows, columns) * _log_zero_per_mean(excesses)
        else:
            counts = matrix.toarray() if sp.issparse(matrix) else matrix
            terms = self.log_probabilities(rows[:, None], np.arange(counts.shape[1]), counts).sum(1)
        return float(terms.sum() if self.weights is None else terms @ self.weights[rows])

    def _if_all_zero(self) -> float:
        """The log-likelihood of a table of zeros, summed by block and by value of the excess."""
        labels, row_effects, column_effects, blocks = self.means
        row_effects = row_effects / self.unit * (1 if self.weights is None else self.weights)
        values, sums = [], []
        for axis, effects in enumerate((row_effects, column_effects)):
            distinct, which = np.unique((self.rows, self.columns)[axis], return_inverse=True)
            shape = blocks.shape[axis], len(distinct)
            values.append(distinct)
            sums.append(sp.coo_array((effects, (labels[axis], which)), shape).toarray())
        return float(
            np.sum(blocks * (sums[0] @ _log_zero_per_mean(_excess(np.outer(*values))) @ sums[1].T))
        )


def _excess(dispersions: Floats) -> Floats:
    return np.maximum(dispersions - 1, LEAST_EXCESS)


def _log_zero_per_mean(excesses: Floats) -> Floats:
    return -np.log1p(excesses) / excesses
