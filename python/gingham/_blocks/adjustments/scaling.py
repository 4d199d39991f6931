"""The scale on which measurements are normal within their blocks, chosen by the ICL.

The candidates are the values as they are; their normal scores in the whole table; and each column
on its own scale, either standardised or as normal scores. Jacobians make their ICLs comparable.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gingham import _core
from gingham._blocks.adjustments import curves as curving
from gingham._blocks.adjustments.curves import Curves
from gingham._blocks.data.chunk import Piece
from gingham._blocks.data.contents import Contents
from gingham._blocks.data.rows import Rows
from gingham._blocks.families import Gaussian
from gingham._blocks.table import Adjustment, Table, View
from gingham._blocks.table_model import Clustering, Floats, Labels, TableModel, ratio

#: The cells that curves are drawn through, and the columns that the candidates are judged on.
SAMPLE_CELLS, JUDGED_COLUMNS = 400_000, 1_000
#: With fewer values than this, a column cannot have a scale of its own.
FEWEST_VALUES = 8


@dataclass(frozen=True)
class Scaling(Adjustment):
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

    def steps(self, rows: slice) -> list[_core.Step]:
        places, heights, log_slopes_at = self.curves
        if self.through_origin:
            heights = heights - self._at_zero().matrix[0, : len(heights), None]
        return [_core.Step.curves(places, heights, log_slopes_at)]

    def _at_zero(self) -> Piece:
        zeros = Piece(np.zeros((1, len(self.centres))))
        return zeros.changed(replace(self, through_origin=False), _core.Runtime(1), copy=True)

    def model(self, contents: Contents) -> TableModel:
        origins = self._at_zero().matrix[0] if self.through_origin else 0
        slope, offset = 1 / self.spreads, (origins - self.centres) / self.spreads
        # From (1, s, s^2) to (1, u, u^2 + blur), for u = offset + slope * s.
        maps = np.zeros((contents.width, 3, 3))
        maps[:, 0, 0], maps[:, 1, 0], maps[:, 1, 1] = 1, offset, slope
        maps[:, 2] = np.stack([offset**2 + self.blurs, 2 * offset * slope, slope**2], axis=1)
        return replace(contents.model(Gaussian()), column_maps=maps)

    def note(self) -> str:
        if len(self.ranked) < len(self.centres):
            return "The values are not normal within blocks, so their ranks were clustered."
        return (
            f"Each column is on its own scale; {self.ranked.sum():,} of {len(self.ranked):,} are "
            "not normal within blocks, so their ranks were used."
        )

    def for_new_rows(
        self, table: Table, model: TableModel, columns: Labels, statistics: Floats
    ) -> Table:
        scaling = replace(self, through_origin=table.contents.absent_zeros > 0)
        return table.seen(View(scaling.model(table.contents), scaling))

    def log_jacobian(self, table: Table) -> float:
        cells = table.rows.totals(table.view.model, _core.Rule())[:, 0, 0]
        return float(
            self.of_curves(table.contents, table.rows).sum() - cells @ np.log(self.spreads)
        )

    def of_curves(self, contents: Contents, rows: Rows) -> Floats:
        """By column, the log-Jacobian of the curves alone."""
        if not self.through_origin:
            return rows.log_jacobian()
        zeros = contents.n_rows - rows.stored_by_column()
        return rows.log_jacobian() + zeros * self._at_zero().log_jacobian

    def expected(self, parameters: Floats, columns: Labels) -> Floats:
        """By row cluster and column, the mean in the data's units, by Gauss-Hermite quadrature."""
        nodes, weights = np.polynomial.hermite_e.hermegauss(15)
        centres, spreads = self.centres[:, None], self.spreads[:, None]
        means = []
        for blocks in parameters[:, columns]:
            heights = centres + spreads * (blocks[:, :1] + np.sqrt(blocks[:, 1:]) * nodes)
            means.append(self.curves.inverse(heights) @ (weights / weights.sum()))
        return np.array(means)


class Candidate(NamedTuple):
    """A view, with what it makes of the table's columns under the rows' clusters."""

    view: View
    totals: Floats
    #: By column, its log-Jacobian, less the cost of what was fitted to the column.
    credit: Floats
    #: The rows in the view, if they are at hand.
    rows: Rows | None = None


def revised(table: Table, clustering: Clustering | None) -> Table:
    asked, current = table.settings.scaling, table.view.adjustment
    settled = clustering and (asked != "auto" or not current)
    if asked == "original" or settled:
        return table
    contents, blocks = table.contents, clustering or table.contents.one_block()
    plain = Candidate(
        View(table.plain),
        contents.rows.audit([table.plain], blocks.rule)[0].totals,
        np.zeros(contents.width),
        contents.rows,
    )
    sample = _sorted_columns(contents)
    if isinstance(current, Scaling):
        rivals = _simpler(table, current, plain, sample, blocks)
    else:
        rivals = _first_rivals(table, plain, sample, blocks)
    if asked != "auto":
        best = rivals[-1]
    else:
        best = max([plain, *rivals], key=lambda rival: _icl(table, rival, plain, blocks))
    return table if best.view is table.view else table.seen(best.view, best.rows)


def _sorted_columns(contents: Contents) -> Floats:
    n_rows = int(np.clip(SAMPLE_CELLS // contents.width, 4 * FEWEST_VALUES, 2_000))
    sample = np.array(contents.sample(n_rows).T, order="C")
    sample.sort(axis=1)
    return sample


def _columns_can_differ(contents: Contents, sample: Floats) -> bool:
    """Whether the sample shows enough of each column to give it a scale of its own."""
    seen = np.count_nonzero(~np.isnan(sample), axis=1)
    nearly_all_zero = 10 * contents.profile.non_zero < contents.profile.observed
    return bool(np.median(seen) >= FEWEST_VALUES) and not nearly_all_zero


def _first_rivals(
    table: Table, plain: Candidate, sample: Floats, blocks: Clustering
) -> list[Candidate]:
    contents, asked, rivals = table.contents, table.settings.scaling, []
    steps = _resolutions(sample)
    by_column = asked != "auto" or _columns_can_differ(contents, sample)
    if asked == "auto":
        pooled = contents.values(SAMPLE_CELLS // 4)[None]
        curves, hidden = curving.normal_scores(pooled, np.median(steps, keepdims=True))
        # A tie's likelihood depends on its resolution, of which a shared curve has only one.
        comparable = hidden[0] < 1e-3 or steps.max() < 2 * steps.min()
        if contents.width > 1 and (comparable or not by_column):
            shared = _ranked(contents, curves, hidden, blocks)
            rivals.append(
                shared._replace(
                    credit=shared.credit - _knot_cost(curves, plain.totals) / len(steps)
                )
            )
    if by_column:
        ranked = None
        if asked != "standard":
            ranked = _ranked(contents, *curving.normal_scores(sample, steps), blocks)
        rivals.append(_by_column(table, plain, ranked, steps))
    return rivals


def _simpler(
    table: Table, current: Scaling, plain: Candidate, sample: Floats, blocks: Clustering
) -> list[Candidate]:
    """The current view, and the one in which columns that do not need ranks go without."""
    contents, steps = table.contents, _resolutions(sample)
    unscaled = replace(current, centres=0 * current.centres, spreads=1 + 0 * current.spreads)
    unscaled = replace(unscaled, blurs=current.blurs * current.spreads**2)
    ranked = _candidate(contents, unscaled, table.rows, blocks)
    if len(current.ranked) < contents.width:
        credit = ranked.credit - _knot_cost(current.curves, plain.totals) / contents.width
        rivals = [ranked._replace(view=table.view, credit=credit)]
        if _columns_can_differ(contents, sample):
            rivals.append(_by_column(table, plain, None, steps))
        return rivals
    rival = _by_column(table, plain, ranked, steps)
    unchanged = np.array_equal(rival.view.adjustment.ranked, current.ranked)
    return [rival._replace(view=table.view) if unchanged else rival]


def _resolutions(sample: Floats) -> Floats:
    steps = curving.resolutions(sample)
    known = ~np.isnan(steps)
    return np.where(known, steps, np.median(steps[known]) if known.any() else 1.0)


def _knot_cost(curves: Curves, totals: Floats) -> float:
    """What a curve costs, in nats.

    Around one block it is Akaike's half a nat a knot: any doubt goes to the ranks, which cannot
    make clusters of a column's shape. Once there are clusters it is the BIC's, as the ICL's is.
    """
    knots, cells = curves.places.shape[1], totals[:, 0].sum() / len(curves.places)
    return 2 + knots / 2 * (1 if totals.shape[2] == 1 else max(1, np.log(cells / knots)))


def _ranked(contents: Contents, curves: Curves, hidden: Floats, blocks: Clustering) -> Candidate:
    ones, ranked = np.ones(contents.width), np.ones(len(hidden), bool)
    scaling = Scaling(curves, ranked, 0 * ones, ones, hidden * ones, contents.absent_zeros > 0)
    return _candidate(contents, scaling, contents.rows.changed(scaling), blocks)


def _candidate(contents: Contents, scaling: Scaling, rows: Rows, blocks: Clustering) -> Candidate:
    model = scaling.model(contents)
    totals = rows.totals(model, blocks.rule)
    return Candidate(View(model, scaling), totals, scaling.of_curves(contents, rows), rows)


def _moments(totals: Floats) -> tuple[Floats, Floats, Floats]:
    """Each column's count, mean and variance."""
    cells, sums, squares = totals.sum(axis=2).T
    means, mean_squares = ratio(sums, cells), ratio(squares, cells)
    return cells, means, np.maximum(mean_squares - means**2, 1e-14 * mean_squares + 1e-200)


def _standardised(totals: Floats, means: Floats, spreads: Floats) -> Floats:
    cells, sums, squares = totals.transpose(1, 0, 2)
    means, spreads = means[:, None], spreads[:, None]
    centred = squares - means * (2 * sums - means * cells)
    return np.stack([cells, (sums - means * cells) / spreads, centred / spreads**2], axis=1)


def _log_likelihoods(totals: Floats) -> Floats:
    """Of each standardised column, if every row cluster had a mean and a variance of its own."""
    cells, sums, squares = totals.transpose(1, 0, 2)
    deviations = np.maximum(squares - ratio(sums**2, cells), 0)
    # One more cell, of the column's overall variance, keeps a small cluster from claiming none.
    return -0.5 * np.sum(cells * np.log((deviations + 1) / (cells + 1)), axis=1)


def _by_column(
    table: Table, plain: Candidate, ranked: Candidate | None, steps: Floats
) -> Candidate:
    """Each column standardised, or as normal scores where those are likelier."""
    family, contents = table.plain.family, table.contents
    cells, means, variances = _moments(plain.totals)
    # A value that was rounded to a step h hides a variance of h^2 / 12.
    hidden = (steps / family.scale) ** 2 / 12
    spreads = np.sqrt(variances + hidden)
    blurs = hidden / spreads**2
    totals = _standardised(plain.totals, means, spreads)
    totals[:, 2] += blurs[:, None] * totals[:, 0]
    credit = -cells * np.log(spreads * family.scale)
    length = 2 if ranked is None else ranked.view.adjustment.curves.places.shape[1]
    curves = curving.straight(family.centre + family.scale * means, family.scale * spreads, length)
    ones, chosen = np.ones(contents.width), np.zeros(contents.width, bool)
    scaling = Scaling(curves, chosen, 0 * ones, ones, blurs, contents.absent_zeros > 0)
    rows = None
    if ranked is not None:
        scores = ranked.view.adjustment
        _, centres, score_variances = _moments(ranked.totals)
        score_spreads = np.sqrt(np.maximum(score_variances, 1e-6))
        score_totals = _standardised(ranked.totals, centres, score_spreads)
        score_credit = (
            ranked.credit - cells * np.log(score_spreads) - _knot_cost(scores.curves, totals)
        )
        gain = _log_likelihoods(score_totals) + score_credit - _log_likelihoods(totals) - credit
        # A curve through one value is flat, and would hide any other.
        usable = scores.ranked & (np.ptp(scores.curves.places, axis=1) > 0)
        chosen = usable & ((gain > 0) | (table.settings.scaling == "ranks"))
        scaling = replace(
            scaling,
            curves=scores.curves.where(chosen, curves),
            ranked=chosen,
            centres=np.where(chosen, centres, 0),
            spreads=np.where(chosen, score_spreads, 1),
            blurs=np.where(chosen, scores.blurs / score_spreads**2, blurs),
        )
        totals = np.where(chosen[:, None, None], score_totals, totals)
        credit = np.where(chosen, score_credit, credit)
        rows = ranked.rows if chosen.all() else None
    credit = credit - _cost_of_scales(cells, means, spreads)
    return Candidate(View(scaling.model(contents), scaling), totals, credit, rows)


def _cost_of_scales(cells: Floats, means: Floats, spreads: Floats) -> Floats:
    """What it takes to state each column's mean and log-deviation, given how much they differ."""
    cells = np.maximum(cells, 1)
    cost = np.zeros(len(cells))
    for values, errors in (means, spreads**2 / cells), (np.log(spreads), 0.5 / cells):
        cost += 0.5 + 0.5 * np.log(np.clip(values.var() / errors, 1, cells))
    return cost


def _icl(table: Table, candidate: Candidate, plain: Candidate, blocks: Clustering) -> float:
    """With the columns clustered afresh. Constant ones say nothing about the scale."""
    _, means, variances = _moments(plain.totals)
    varying = np.flatnonzero(variances > 1e-13 * means**2 + 1e-199)
    if not varying.size:
        return 0.0
    judged = varying[:: 1 + len(varying) // (JUDGED_COLUMNS + 1)]
    # The column that holds the wildest value is always among them.
    judged = np.union1d(judged, [variances.argmax()])
    model = replace(candidate.view.model, width=len(judged), column_maps=None)
    totals = np.bincount(blocks.rows).astype(float), 0.0, [candidate.totals[judged]]
    start = [np.unique(blocks.columns[judged], return_inverse=True)[1].astype(np.uint32)]
    runtime, most = table.rows.runtime, table.settings.most_column_clusters
    icl = _core.Model([model], 4.0).cluster_columns(runtime, totals, start, most)[0]
    return icl + float(candidate.credit[judged].sum())
