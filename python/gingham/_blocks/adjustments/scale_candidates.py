"""The scales that a table of measurements could be put on, with what each makes of its columns."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gingham._blocks.adjustments import curves as curving
from gingham._blocks.adjustments.curves import Curves
from gingham._blocks.adjustments.scaling import Scaling
from gingham._blocks.data.rows import Rows
from gingham._blocks.table import Table, View
from gingham._blocks.table_model import Clustering, Floats, TableModel, ratio

#: The cells that one curve for the table is drawn through, and those for its columns' curves.
POOLED_CELLS, COLUMN_CELLS = 50_000, 400_000
#: With fewer values than this, a column cannot have a scale of its own.
FEWEST_VALUES = 8


class Candidate(NamedTuple):
    model: TableModel
    scaling: Scaling | None
    #: By column, statistic and row cluster.
    totals: Floats
    #: By column, its log-Jacobian, less the cost of what was fitted to the column.
    credit: Floats
    #: The rows on this scale, if they are at hand.
    rows: Rows | None

    @property
    def view(self) -> View:
        return View(self.model, self.scaling)


class Candidates:
    """The scales of one table, under given clusters of its rows."""

    def __init__(self, table: Table, blocks: Clustering) -> None:
        self.table, self.contents, self.blocks = table, table.contents, blocks

    @cached_property
    def original(self) -> Candidate:
        plain, rows = self.table.plain, self.contents.rows
        totals = rows.audit([plain], self.blocks.rule)[0].totals
        return Candidate(plain, None, totals, np.zeros(plain.width), rows)

    @cached_property
    def _sorted_columns(self) -> Floats:
        n_rows = int(np.clip(COLUMN_CELLS // self.contents.width, 4 * FEWEST_VALUES, 2_000))
        sample = np.array(self.contents.sample(n_rows).T, order="C")
        sample.sort(axis=1)
        return sample

    @cached_property
    def resolutions(self) -> Floats:
        steps = curving.resolutions(self._sorted_columns)
        known = ~np.isnan(steps)
        return np.where(known, steps, np.median(steps[known]) if known.any() else 1.0)

    @property
    def columns_can_differ(self) -> bool:
        """Whether a sample shows enough of each column to give it a scale of its own."""
        seen = np.count_nonzero(~np.isnan(self._sorted_columns), axis=1)
        nearly_all_zero = 10 * self.contents.profile.non_zero < self.contents.profile.observed
        return bool(np.median(seen) >= FEWEST_VALUES) and not nearly_all_zero

    def table_ranks(self, resolution: float) -> Candidate:
        """Normal scores in the whole table, which keep the differences between its columns."""
        pooled = self.contents.values(POOLED_CELLS)[None]
        curves, hidden = curving.normal_scores(pooled, np.array([resolution]))
        ranks = self._ranked(curves, hidden)
        cost = _knot_cost(curves) / self.contents.width
        return ranks._replace(credit=ranks.credit - cost)

    def _ranked(self, curves: Curves, hidden: Floats) -> Candidate:
        contents = self.contents
        ones, ranked = np.ones(contents.width), np.ones(len(hidden), bool)
        scaling = Scaling(curves, ranked, 0 * ones, ones, hidden * ones, contents.absent_zeros > 0)
        model, rows = scaling.model(contents), contents.rows.changed(scaling)
        totals = rows.totals(model, self.blocks.rule)
        return Candidate(model, scaling, totals, scaling.of_curves(contents, rows), rows)

    def standardised(self, knots: int = 2) -> Candidate:
        family, contents = self.table.plain.family.settings, self.contents
        cells, means, variances = moments(self.original.totals)
        # A value that was rounded to a step h hides a variance of h^2 / 12.
        hidden = (self.resolutions / family["scale"]) ** 2 / 12
        spreads = np.sqrt(variances + hidden)
        blurs, totals = hidden / spreads**2, _standardised(self.original.totals, means, spreads)
        totals[:, 2] += blurs[:, None] * totals[:, 0]
        centres, deviations = family["centre"] + family["scale"] * means, family["scale"] * spreads
        curves, ones = curving.straight(centres, deviations, knots), np.ones(contents.width)
        scaling = Scaling(curves, ones < 0, 0 * ones, ones, blurs, contents.absent_zeros > 0)
        credit = -cells * np.log(deviations) - self._cost_of_scales
        return Candidate(scaling.model(contents), scaling, totals, credit, None)

    def column_ranks(self, everywhere: bool = False) -> Candidate:
        """Each column as normal scores where those are likelier, and else standardised."""
        curves, hidden = curving.normal_scores(self._sorted_columns, self.resolutions)
        ranks, straight = self._ranked(curves, hidden), self.standardised(curves.places.shape[1])
        cells, centres, variances = moments(ranks.totals)
        spreads = np.sqrt(np.maximum(variances, 1e-6))
        totals = _standardised(ranks.totals, centres, spreads)
        credit = ranks.credit - cells * np.log(spreads)
        credit -= _knot_cost(curves) + self._cost_of_scales
        gain = (
            _log_likelihoods(totals) + credit - _log_likelihoods(straight.totals) - straight.credit
        )
        # A curve through one value is flat, and would hide any other.
        chosen = (np.ptp(curves.places, axis=1) > 0) & ((gain > 0) | everywhere)
        assert straight.scaling
        scaling = replace(
            straight.scaling,
            curves=curves.where(chosen, straight.scaling.curves),
            ranked=chosen,
            centres=np.where(chosen, centres, 0),
            spreads=np.where(chosen, spreads, 1),
            blurs=np.where(chosen, hidden / spreads**2, straight.scaling.blurs),
        )
        return Candidate(
            scaling.model(self.contents),
            scaling,
            np.where(chosen[:, None, None], totals, straight.totals),
            np.where(chosen, credit, straight.credit),
            ranks.rows if chosen.all() else None,
        )

    @cached_property
    def _cost_of_scales(self) -> Floats:
        """What it takes to state each column's mean and log-deviation, given how they differ.

        One nat more lets a tie go to the common scale.
        """
        cells, means, variances = moments(self.original.totals)
        cells, cost = np.maximum(cells, 1), np.ones(len(cells))
        for values, errors in (means, variances / cells), (np.log(variances), 2 / cells):
            cost += 0.5 + 0.5 * np.log(np.clip(values.var(), errors, errors * cells) / errors)
        return cost


def _knot_cost(curves: Curves) -> float:
    """Akaike's half a nat for each knot, and two more so that a tie goes to the simpler scale."""
    return curves.places.shape[1] / 2 + 2


def moments(totals: Floats) -> tuple[Floats, Floats, Floats]:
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
