"""A finished fit, and the renumbering and merging of its clusters."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gingham import _core
from gingham._blocks.adjustments.ratings import RatingEffects
from gingham._blocks.fitted.tastes import Tastes
from gingham._blocks.search.problem import bic_penalty
from gingham._blocks.table import Cleaning, View
from gingham._blocks.table_model import Floats, Labels, TableModel, count_known, pooled


@dataclass(frozen=True)
class FittedTable:
    cleaning: Cleaning | None
    #: The model of the cells as they are, and its statistics by block.
    plain: TableModel
    plain_statistics: Floats
    #: What the search worked on, and its statistics by block.
    view: View
    statistics: Floats
    column_labels: NDArray[Any]
    column_probabilities: Floats
    notes: list[str]
    #: With margins, each row's effect.
    row_effects: Floats | None = None
    #: For ratings, how much more than its effect each row gives to each group of items.
    tastes: Tastes | None = None
    #: The Gibbs sampler's bounds on the plain model's parameters.
    intervals: Floats | None = None

    def parameters(self) -> Floats:
        """The plain model's posterior means."""
        return posterior_means(self.plain, self.plain_statistics)

    def attributes(self) -> dict[str, Any]:
        """The estimator's fitted attributes that concern this table."""
        family, parameters, intervals = self.plain.family, self.parameters(), self.intervals
        means, effects = family.means(parameters), (self.row_effects, self.plain.column_effects)
        if len(family.parameters) == 1:
            parameters = parameters[:, :, 0]
            intervals = None if intervals is None else intervals[:, :, 0]
        if isinstance(self.view.adjustment, RatingEffects):
            effects = self.view.adjustment.rows, self.view.adjustment.columns
        return {
            "family_": family.name,
            "notes_": self.notes,
            "block_prior_": family.prior,
            "dispersion_": family.settings.get("dispersion", 1.0),
            "row_effects_": effects[0],
            "column_effects_": effects[1],
            "column_labels_": self.column_labels,
            "n_column_clusters_": parameters.shape[1],
            "column_proportions_": np.bincount(self.column_labels) / len(self.column_labels),
            "column_probabilities_": self.column_probabilities,
            "block_parameters_": parameters,
            "block_intervals_": intervals,
            "block_means_": means,
            "block_quantity_": family.quantity,
        }

    def relabelled(self, rows: NDArray[Any], columns: NDArray[Any]) -> FittedTable:
        def by_block(values: Floats) -> Floats:
            return pooled(pooled(values, rows, 0), columns, 1)

        return replace(
            self,
            plain_statistics=by_block(self.plain_statistics),
            statistics=by_block(self.statistics),
            column_labels=columns[self.column_labels],
            column_probabilities=pooled(self.column_probabilities, columns, 1),
            intervals=None if self.intervals is None else by_block(self.intervals),
        )


def posterior_means(model: TableModel, statistics: Floats) -> Floats:
    sizes = [np.ones(count) for count in statistics.shape[:2]]
    return _core.Model([model]).posterior_means((sizes, [statistics]))[0]


@dataclass(frozen=True)
class Solution:
    """A co-clustering, and all that is derived from it without the data."""

    row_labels: NDArray[Any]
    tables: list[FittedTable]
    proportion_prior: float
    #: The part of the log-likelihood that no label changes.
    constant: float
    #: The variational bound, less the constant, if it is known.
    bound: float | None = None
    #: As in `Settings`.
    known: list[Labels] | None = None

    @property
    def labels(self) -> list[NDArray[Any]]:
        """For each axis."""
        return [self.row_labels, *(table.column_labels for table in self.tables)]

    @property
    def counts(self) -> list[int]:
        return [len(self.tables[0].statistics), *(t.statistics.shape[1] for t in self.tables)]

    @property
    def model(self) -> _core.Model:
        return _core.Model([table.view.model for table in self.tables], self.proportion_prior)

    @property
    def blocks(self) -> tuple[list[Floats], list[Floats]]:
        """The clusters' sizes and the blocks' statistics, as the core takes them."""
        sizes = [np.bincount(labels).astype(float) for labels in self.labels]
        return sizes, [table.statistics for table in self.tables]

    @property
    def icl(self) -> float:
        return self.model.icl(self.blocks) + self.constant

    @property
    def bic_penalty(self) -> float:
        models = [table.view.model for table in self.tables]
        return bic_penalty(models, len(self.row_labels), self.counts)

    @property
    def bic(self) -> float:
        at_labels = self.model.log_likelihood(self.blocks)
        bound = at_labels if self.bound is None else max(at_labels, self.bound)
        return bound + self.constant - self.bic_penalty

    def relabelled(self, new: list[NDArray[Any]]) -> Solution:
        """The solution after cluster `k` of each axis becomes `new[axis][k]`."""
        pairs = zip(self.tables, new[1:], strict=True)
        tables = [table.relabelled(new[0], columns) for table, columns in pairs]
        return replace(self, row_labels=new[0][self.row_labels], tables=tables)

    def largest_first(self) -> Solution:
        """Clusters numbered by falling size, and in order of appearance where sizes tie.

        Known clusters keep their places before the others.
        """
        new = []
        for axis, labels in enumerate(self.labels):
            sizes = np.bincount(labels)
            known = count_known(self.known[axis]) if self.known else 0
            sizes[:known] = len(labels) + known - np.arange(known)
            firsts = np.empty(len(sizes), int)
            firsts[labels[::-1]] = np.arange(len(labels))[::-1]
            new.append(np.argsort(np.lexsort((firsts, -sizes))))
        return self.relabelled(new)
