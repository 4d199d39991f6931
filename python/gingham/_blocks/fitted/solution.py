"""A finished fit, and the renumbering and merging of its clusters."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gingham import _core
from gingham._base.tables import InputTable
from gingham._base.words import count
from gingham._blocks.fitted.clusters import Clusters, Merge
from gingham._blocks.groups.grouping import Grouping
from gingham._blocks.search.state import bic_penalty
from gingham._blocks.selection import Selection
from gingham._blocks.table import Blocks, Transform
from gingham._blocks.table_model import BlockSums, Floats, Labels, TableModel, count_known, pooled


@dataclass(frozen=True)
class FittedTable:
    """Whatever concerns columns is for the kept ones; see `columns`."""

    corrections: list[Transform]
    #: The model of the cells as they are, and its statistics by block.
    plain: TableModel
    plain_statistics: Floats
    #: What the search worked on, and its statistics by block.
    transform: Transform
    model: TableModel
    statistics: Floats
    column_labels: NDArray[Any]
    column_probabilities: Floats
    notes: list[str]
    #: If the plain model has margins, each row's effect.
    row_effects: Floats | None = None
    #: The Gibbs sampler's bounds on the plain model's parameters.
    intervals: Floats | None = None
    columns: Selection = field(default_factory=Selection)

    @property
    def blocks(self) -> Blocks:
        return Blocks(self.model, self.column_labels.astype(np.uint32), self.statistics)

    def parameters(self) -> Floats:
        """The plain model's posterior means."""
        return self.plain.posterior_means(self.plain_statistics)

    def attributes(self, rows: Selection) -> dict[str, Any]:
        """The estimator's fitted attributes that concern this table."""
        family, parameters, intervals = self.plain.family, self.parameters(), self.intervals
        means, labels = family.means(parameters), self.columns.for_all(self.column_labels)
        if len(family.parameters) == 1:
            parameters = parameters[:, :, 0]
            intervals = None if intervals is None else intervals[:, :, 0]
        effects = self.transform.effects or (self.row_effects, self.plain.column_effects)
        return {
            "family_": family.name,
            "notes_": self.notes,
            "block_prior_": family.prior,
            "dispersion_": family.settings.get("dispersion", 1.0),
            "row_effects_": rows.for_all(effects[0]),
            "column_effects_": self.columns.effects_for_all(effects[1]),
            "column_labels_": labels,
            "n_column_clusters_": parameters.shape[1],
            "column_proportions_": np.bincount(self.column_labels) / len(self.column_labels),
            "column_probabilities_": self.columns.for_all(self.column_probabilities),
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


@dataclass(frozen=True)
class Solution(Clusters):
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
    #: How many rows each one stands for, if not one.
    weights: Floats | None = None
    #: Which of the user's rows these are.
    rows: Selection = field(default_factory=Selection)
    #: Present in an overview.
    grouping: Grouping | None = None

    @property
    def labels(self) -> list[NDArray[Any]]:
        """For each axis."""
        return [self.row_labels, *(table.column_labels for table in self.tables)]

    @property
    def n_clusters(self) -> list[int]:
        return [len(self.tables[0].statistics), *(t.statistics.shape[1] for t in self.tables)]

    @property
    def model(self) -> _core.Model:
        return _core.Model([table.model for table in self.tables], self.proportion_prior)

    @property
    def blocks(self) -> BlockSums:
        """The clusters' sizes and the blocks' statistics, as the core takes them."""
        return self.sizes, [table.statistics for table in self.tables]

    @property
    def sizes(self) -> list[Floats]:
        """Of each axis's clusters."""
        columns = (np.bincount(labels).astype(float) for labels in self.labels[1:])
        return [np.bincount(self.row_labels, self.weights).astype(float), *columns]

    @property
    def icl(self) -> float:
        return self.model.icl(self.blocks) + self.constant

    @property
    def separations(self) -> Floats | None:
        return self.grouping.separations if self.grouping else None

    @property
    def bic_penalty(self) -> float:
        models = [table.model for table in self.tables]
        return bic_penalty(models, self.sizes[0].sum(), self.n_clusters)

    @property
    def bic(self) -> float:
        at_labels = self.model.log_likelihood(self.blocks)
        bound = at_labels if self.bound is None else max(at_labels, self.bound)
        return bound + self.constant - self.bic_penalty

    def standing_for(self, selections: list[Selection], inputs: list[InputTable]) -> Solution:
        """The solution as that of the user's tables, from which the fitted ones were selected."""
        tables = []
        for table, columns, given in zip(self.tables, selections[1:], inputs, strict=True):
            notes = [*table.notes, *selections[0].notes("row"), *columns.notes("column")]
            if given.lacking:
                notes.append(f"The table lacks {count(given.lacking, 'row')} that others have.")
            tables.append(replace(table, columns=columns, notes=notes))
        return replace(self, tables=tables, rows=selections[0])

    def relabelled(self, new: list[NDArray[Any]]) -> Solution:
        """The solution after cluster `k` of each axis becomes `new[axis][k]`."""
        pairs = zip(self.tables, new[1:], strict=True)
        tables = [table.relabelled(new[0], columns) for table, columns in pairs]
        return replace(self, row_labels=new[0][self.row_labels], tables=tables, grouping=None)

    def n_known(self, axis: int) -> int:
        return count_known(self.known[axis]) if self.known else 0

    def largest_first(self) -> Solution:
        new = self.ranks()
        grouping = self.grouping and self.grouping.reordered(np.argsort(new[0]))
        return replace(self.relabelled(new), grouping=grouping)

    def merges_to(self, counts: list[int], runtime: _core.Runtime) -> list[Merge]:
        bounds = [(count, count) for count in counts]
        return [Merge(*merge) for merge in self.model.merges(runtime, self.blocks, bounds)]

    def merged(self, merges: list[Merge]) -> Solution:
        """The intervals, the bound and the known labels were those of the finer clusters."""
        tables = [replace(table, intervals=None) for table in self.tables]
        return Clusters.merged(replace(self, bound=None, known=None, tables=tables), merges)
