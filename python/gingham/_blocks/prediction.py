"""What a fitted model says about rows, old or new."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp, softmax

from gingham import _core
from gingham._blocks import describe
from gingham._blocks.families import Profile, TableModel, check_values
from gingham._blocks.rows import Rows
from gingham._blocks.solution import Solution, blocks_of


class Predictor:
    """A solution's columns and parameters, applied to some rows."""

    def __init__(self, solution: Solution, rows: Rows, absent: str) -> None:
        self.rows, self.proportion_prior = rows, solution.proportion_prior
        self.sizes, self.statistics = blocks_of(solution)
        self.columns = [labels.astype(np.uint32) for labels in solution.labels[1:]]
        self.tables: list[TableModel] = []
        for at, found in enumerate(describe.survey(rows, absent)):
            table = solution.tables[at]
            check_values(table.family, found.profile, fitting=False)
            _check_reach(table, found.profile)
            self.tables.append(replace(table, coverage=found.coverage))
            if table.family == "categorical":
                # Unseen levels are missing, and zero may be one of them.
                stored = found.coverage == "stored" or 0 not in table.settings
                self.tables[at] = replace(table, coverage="stored" if stored else "gaps")
            elif table.family == "gaussian" and rows.sparse[at] and found.coverage != "stored":
                self._centre_on_zero(at)

    def _centre_on_zero(self, at: int) -> None:
        """Move a Gaussian table's features, so that a sparse matrix can skip its zeros."""
        centre, blur, scale = self.tables[at].settings
        (n, first, second), shift = np.moveaxis(self.statistics[at], -1, 0), centre / scale
        moved = np.stack([n, first + shift * n, second + shift * (2 * first + shift * n)], -1)
        self.statistics = [*self.statistics[:at], moved, *self.statistics[at + 1 :]]
        self.tables[at] = replace(self.tables[at], settings=[0.0, blur, scale])

    def _linear(self, tables: list[TableModel], centred: bool) -> Any:
        model = _core.Model(tables, self.proportion_prior)
        return model.row_scores((self.sizes, self.statistics), self.columns, centred)

    def labels(self) -> NDArray[np.int64]:
        rule = [("best", self._linear(self.tables, True), None, None)]
        return self.rows.run("labels", self.tables, rule).astype(np.int64)

    def probabilities(self) -> NDArray[np.float64]:
        scores = self.rows.run("scores", self.tables, self._linear(self.tables, True))
        return softmax(scores.astype(float), axis=1)

    def mean_log_likelihood(self) -> float:
        tables = list(map(_undispersed, self.tables))
        scores = self.rows.run("scores", tables, self._linear(tables, False))
        constant = sum(exact.constant for exact in describe.audit(self.rows, tables, []))
        return float(logsumexp(scores.astype(float), axis=1).mean() + constant / len(scores))

    def profiles(self) -> NDArray[np.float64]:
        """Each row's mean in each column cluster; where it has no cell, what the model expects."""
        linear = _core.Model(self.tables).row_sums(self.columns)
        sums = self.rows.run("scores", self.tables, linear).astype(float)
        ends = np.cumsum([blocks[0].size for blocks in self.statistics])[:-1]
        parts = []
        for table, blocks, own in zip(
            self.tables, self.statistics, np.split(sums, ends, 1), strict=True
        ):
            own = own.reshape(len(own), *blocks.shape[1:])
            rows, clusters = np.nonzero(own[..., 0] <= 0)
            if len(rows):
                own[rows, clusters] = np.einsum(
                    "ik,kis->is", self.probabilities()[rows], _per_cell(blocks)[:, clusters]
                )
            parts.append(_means(table, _per_cell(own)[..., 1:]).reshape(len(own), -1))
        return np.hstack(parts)


def _check_reach(table: TableModel, profile: Profile) -> None:
    """Single precision cannot square a Gaussian value that is absurdly far from the fitted ones."""
    if table.family == "gaussian":
        centre, _, scale = table.settings
        if max(profile.highest - centre, centre - profile.lowest) > 1e12 * scale:
            raise ValueError(
                "some values are 10^12 times the fitted table's spread: check the units"
            )


def row_effects(rows: Rows, tables: list[TableModel]) -> list[NDArray[np.float64] | None]:
    """For each table with margins, each row's total over its observed columns' effects."""
    plain = [replace(table, column_effects=None) for table in tables]
    effects: list[NDArray[np.float64] | None] = [None] * len(tables)
    for at, table in enumerate(tables):
        if table.column_effects is not None:
            weights = [np.zeros((own.width, 1 + own.free_parameters, 2)) for own in tables]
            weights[at][:, 0, 0], weights[at][:, 1, 1] = table.column_effects, 1
            seen, total = rows.run("scores", plain, (weights, np.zeros(2))).astype(float).T
            effects[at] = np.divide(total, seen, out=np.zeros(len(seen)), where=seen > 0)
    return effects


def _per_cell(statistics: NDArray[np.float64]) -> NDArray[np.float64]:
    exposure = statistics[..., :1]
    return np.divide(statistics, exposure, out=np.zeros_like(statistics), where=exposure > 0)


def _means(table: TableModel, features: NDArray[np.float64]) -> NDArray[np.float64]:
    """Mean features in the data's own terms."""
    if table.family == "gaussian":
        return table.settings[0] + table.settings[2] * features[..., 0]
    if table.family == "categorical":
        reference = table.settings.index(0) if 0 in table.settings else 0
        return np.insert(features, reference, 1 - features.sum(axis=-1), axis=-1)
    return features


def _undispersed(table: TableModel) -> TableModel:
    """The same posterior means under a plain Poisson law, whose likelihoods can be compared."""
    if table.family != "poisson":
        return table
    shape, rate = table.prior
    unit = 1 if table.column_effects is None else table.dispersion
    return replace(table.with_dispersion(1.0), prior=[shape * table.dispersion, rate * unit])
