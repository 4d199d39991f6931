"""What a fitted model says about rows, old or new."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp, softmax

from gingham import _core
from gingham._blocks.fitted.solution import FittedTable, Solution
from gingham._blocks.rows.base import Rows
from gingham._blocks.rows.contents import Contents
from gingham._blocks.table import Table, TableSettings
from gingham._blocks.table_model import Floats, Labels, Positions, TableModel, ratio


class Reading(NamedTuple):
    """Some rows of one table, with a model of them and its fitted statistics by block."""

    rows: Rows
    model: TableModel
    statistics: Floats


class Predictor:
    """A solution's columns and parameters, applied to some rows."""

    def __init__(
        self, solution: Solution, contents: list[Contents], same_rows: bool, are_cells: bool = False
    ) -> None:
        """`same_rows` says that these are the rows that were fitted."""
        self.solution, self.same_rows = solution, same_rows
        self.columns = [table.column_labels.astype(np.uint32) for table in solution.tables]
        #: The new rows under the fitted transforms; and how to read them so, and as they are.
        self.tables: list[Table] = []
        self.transformed: list[Reading] = []
        self.plain: list[Reading] = []
        for fitted, table in zip(solution.tables, contents, strict=True):
            self._add(fitted, table, TableSettings(are_cells=are_cells))

    def _add(self, fitted: FittedTable, contents: Contents, settings: TableSettings) -> None:
        if fitted.plain.absent_missing and contents.sparse:
            contents = replace(contents, absent_missing=True)
        corrections = []
        for correction in fitted.corrections:
            corrections.append(
                correction if self.same_rows else correction.for_other_rows(contents)
            )
            contents = corrections[-1].corrected(contents)
        fitted.plain.family.check(contents.profile, fitting=False)
        plain = _reading(contents, fitted.plain, fitted.plain_statistics)
        contents = replace(contents, absent_missing=plain.model.absent_missing)
        table = Table.of(contents, tuple(corrections), settings, plain.model)
        _, model, statistics = _reading(contents, fitted.model, fitted.statistics)
        blocks = fitted.blocks._replace(model=model, statistics=statistics)
        table = fitted.transform.for_new_rows(table, blocks)
        reading = Reading(table.rows, table.model, statistics)
        self.tables.append(table)
        self.transformed.append(reading)
        self.plain.append(plain)

    def _scoring(
        self, readings: list[Reading], centred: bool
    ) -> tuple[Rows, list[TableModel], Any]:
        rows, models, statistics = map(list, zip(*readings, strict=True))
        model = _core.Model(models, self.solution.proportion_prior)
        linear = model.row_scores((self.solution.blocks[0], statistics), self.columns, centred)
        return Rows.joined(rows), models, linear

    def labels(self) -> NDArray[np.int64]:
        if self.solution.grouping:
            return self.probabilities().argmax(axis=1)
        rows, models, linear = self._scoring(self.transformed, centred=True)
        return rows.labels(models, _core.Rule.best(linear)).astype(np.int64)

    def fitted_labels(self) -> Labels:
        """The fit's own labels, if these are its rows."""
        return (self.solution.row_labels if self.same_rows else self.labels()).astype(np.uint32)

    def batches(self) -> Positions:
        """Each row's batch, which is 0 for all if the model has none."""
        given = (correction.row_batches for correction in self.tables[0].corrections)
        none = np.zeros(self.tables[0].contents.n_rows, np.uint32)
        return next((labels for labels in given if labels is not None), none).astype(np.intp)

    def for_cells(self) -> list[FittedTable]:
        """The fitted tables, with whatever concerns single rows replaced by that of these."""
        return [
            replace(
                fitted,
                corrections=list(table.corrections),
                transform=table.transform.for_cells(table, fitted.column_probabilities),
                row_effects=None if fitted.row_effects is None else table.row_effects,
            )
            for table, fitted in zip(self.tables, self.solution.tables, strict=True)
        ]

    def probabilities(self) -> Floats:
        rows, models, linear = self._scoring(self.transformed, centred=True)
        scores, grouping = _finite(rows.scores(models, linear)), self.solution.grouping
        if not (grouping and grouping.of_pieces.any()):
            return softmax(scores, axis=1)
        coordinates = grouping.projection.coordinates(self.tables)
        return grouping.probabilities(grouping.island_probabilities(coordinates), scores)

    def mean_log_likelihood(self) -> float:
        """Under each table's transform if that gives its cells a density, and else as they are."""
        readings, constant = [], 0.0
        for table, transformed, plain in zip(
            self.tables, self.transformed, self.plain, strict=True
        ):
            log_jacobian = table.transform.log_jacobian(table)
            rows, model, statistics = plain if log_jacobian is None else transformed
            model = replace(model, family=model.family.comparable())
            readings.append(Reading(rows, model, statistics))
            constant += (log_jacobian or 0) + rows.audit([model], _core.Rule())[0].constant
        rows, models, linear = self._scoring(readings, centred=False)
        scores = _finite(rows.scores(models, linear))
        return float(logsumexp(scores, axis=1).mean() + constant / len(scores))

    def profiles(self) -> Floats:
        """Each row's mean in each column cluster; where it has no cell, what the model expects."""
        parts = []
        for (rows, model, statistics), columns in zip(self.plain, self.columns, strict=True):
            core = _core.Model([model])
            sums = _finite(rows.scores([model], core.row_sums([columns])))
            sums = sums.reshape(len(sums), *statistics.shape[1:])
            empty, clusters = np.nonzero(sums[..., 0] <= 0)
            if len(empty):
                per_cell = ratio(statistics, statistics[..., :1])[:, clusters]
                sums[empty, clusters] = np.einsum(
                    "ik,kis->is", self.probabilities()[empty], per_cell
                )
            parameters = core.likeliest(0, sums.reshape(-1, sums.shape[-1]))
            values = parameters if model.family.nominal else model.family.means(parameters)
            parts.append(values.reshape(len(sums), -1))
        return np.hstack(parts)


def _reading(contents: Contents, model: TableModel, statistics: Floats) -> Reading:
    gaps = contents.stored.missing > 0
    model = replace(model, has_gaps=gaps, absent_missing=contents.absent_missing)
    return Reading(contents.rows, *model.family.for_new_rows(model, statistics, contents))


def _finite(scores: NDArray[np.float32]) -> Floats:
    if not np.isfinite(scores).all():
        raise ValueError("some values are too far from the fitted ones to score: check the units")
    return scores.astype(float)
