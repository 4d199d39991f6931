"""One table during a fit: its cells as they are, and as a transform shows them to the search."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gingham import _core
from gingham._blocks.rows.base import Rows
from gingham._blocks.rows.contents import Contents
from gingham._blocks.table_model import Clustering, Floats, Labels, Positions, TableModel, by_block


@dataclass(frozen=True)
class TableSettings:
    """The estimator's parameters that concern one table."""

    family: str = "auto"
    prior: tuple[float, ...] | str = "auto"
    margins: bool = True
    dispersion: float | str = "auto"
    scaling: str = "auto"
    #: Whether the rows are single cells, whose large counts and rare types are what users seek.
    are_cells: bool = False


class Blocks(NamedTuple):
    """A model of a table, with its columns' labels and its statistics by block."""

    model: TableModel
    columns: Labels
    statistics: Floats


class Sums(NamedTuple):
    #: By block.
    statistics: Floats
    #: The part of the log-likelihood that no label or parameter changes.
    constant: float


class Cells(NamedTuple):
    """Some cells whose values are to be predicted."""

    rows: Positions
    columns: Positions
    #: For every row of the table, either its cluster or its share in each.
    memberships: NDArray[Any]

    def mixed(self, by_cluster: Floats) -> Floats:
        """Each cell's value, from values by row cluster and column."""
        if self.memberships.ndim == 1:
            return by_cluster[self.memberships[self.rows], self.columns]
        pairs = zip(self.memberships.T, by_cluster, strict=True)
        return np.asarray(sum(shares[self.rows] * values[self.columns] for shares, values in pairs))


@dataclass(frozen=True)
class Transform:
    """A change to a table's cells, made as they are read. This base class changes nothing."""

    #: Whether `log_marginal` is exact, and not an approximation or a bound.
    is_exact: ClassVar[bool] = True

    def steps(self, rows: slice | Positions) -> list[_core.Step]:
        """The core's steps for these rows."""
        return []

    def note(self) -> str | None:
        """What was done, as a sentence, if the user needs telling."""
        return None

    @property
    def effects(self) -> tuple[Floats | None, Floats | None] | None:
        """Any effects of rows and of columns that the transform takes out."""
        return None

    @property
    def row_batches(self) -> Labels | None:
        """Each row's batch, if the transform takes out the effects of batches."""
        return None

    def log_jacobian(self, table: Table) -> float | None:
        """What turns a density of the transformed cells into one of the user's, if any does."""
        return 0.0

    def log_marginal(self, table: Table, clustering: Clustering, sums: Sums) -> float:
        """log p(the user's cells | labels), given the transformed cells' sums.

        This is what makes the fits of one table comparable, so it pays for whatever the transform
        has estimated.
        """
        return table.model.log_marginal(sums.statistics) + sums.constant

    def needs_checking(self, table: Table) -> bool:
        """Whether the search may find clusters that `log_marginal` would reject."""
        return False

    def for_new_rows(self, table: Table, fitted: Blocks) -> Table:
        """A plain table of any rows, under this transform and its `fitted` model."""
        return table.under(self, fitted.model)

    def for_cells(self, table: Table, column_probabilities: Floats) -> Transform:
        """The transform with all that `expected` needs to know about the rows of `table`."""
        return self

    def expected(self, cells: Cells, fitted: Blocks) -> Floats | None:
        """The cells' expected values in the user's units, or None if the plain model's serve."""
        return None

    def corrected(self, contents: Contents) -> Contents:
        """For a correction, which comes before any model: the cells after it."""
        return contents.changed(self.steps)

    def for_other_rows(self, contents: Contents) -> Transform:
        """For a correction: the one for rows that were not fitted."""
        return self

    def keeps(self, values: Floats) -> NDArray[np.bool_]:
        """Which values are not made missing."""
        return np.ones(values.shape, bool)

    def undone(self, values: Floats, columns: Positions, rows: Positions | None = None) -> Floats:
        """Transformed values of these cells, or of these columns at large, in the user's units."""
        return values


@dataclass(frozen=True)
class Table:
    #: After the `corrections`, which come before any model and so hold for all results.
    contents: Contents
    corrections: tuple[Transform, ...]
    settings: TableSettings
    #: The model of the cells as they are, in whose terms results are given.
    plain: TableModel
    #: What the search works on: the cells after this transform, under this model.
    transform: Transform
    model: TableModel
    rows: Rows
    #: Which of the family's `transforms` is estimated for the table.
    candidate: str = ""

    @classmethod
    def of(
        cls,
        contents: Contents,
        corrections: tuple[Transform, ...],
        settings: TableSettings,
        plain: TableModel,
    ) -> Table:
        return cls(contents, corrections, settings, plain, Transform(), plain, contents.rows)

    def under(self, transform: Transform, model: TableModel, rows: Rows | None = None) -> Table:
        """The table under another transform, whose `rows` may already be at hand."""
        if rows is None:
            rows = self.contents.rows
            rows = rows.changed(transform.steps) if transform.steps(slice(0)) else rows
        return replace(self, transform=transform, model=model, rows=rows)

    def estimated(self, candidate: str, clustering: Clustering | None = None) -> Table:
        """The table under one of its family's transforms; see `Estimator`."""
        table = self if self.candidate == candidate else replace(self, candidate=candidate)
        return self.plain.family.transforms[candidate](table, clustering)

    def untransformed(self) -> Table:
        """The table as it is, for the rest of the fit."""
        plain = next(iter(self.plain.family.transforms))
        return replace(self.under(Transform(), self.plain), candidate=plain)

    @property
    def is_transformed(self) -> bool:
        return self.model is not self.plain or self.rows is not self.contents.rows

    def cost(self, clustering: Clustering) -> float:
        """In nats, what `log_marginal` takes as given: any margins, and the stray cells."""
        strays, profile = self.contents.set_aside, self.contents.profile
        # A stray needs its place, and about as much again for its value.
        return self.plain.family.cost(self, clustering) + 2 * strays * np.log(
            profile.observed + strays
        )

    @cached_property
    def row_effects(self) -> Floats:
        """Of a table whose plain model has margins."""
        return self.contents.rows.row_effects(self.plain)

    def log_marginal(self, clustering: Clustering) -> tuple[Floats, float]:
        """The transformed cells' statistics by block, and log p(the user's cells | labels)."""
        (audit,) = self.rows.audit([self.model], clustering.rule)
        statistics = by_block(audit.totals, clustering.columns)
        return statistics, self.transform.log_marginal(
            self, clustering, Sums(statistics, audit.constant)
        )


#: Estimates a transform: around one block, given a plain table and None; or again around the
#: blocks that a search has found. It returns the very same table if nothing changes.
Estimator = Callable[[Table, Clustering | None], Table]


def unchanged(table: Table, clustering: Clustering | None) -> Table:
    return table


def cost_of_effects(estimates: Floats, errors: Floats, weights: Floats | None = None) -> float:
    """What it takes, in nats, to integrate out effects that are drawn from one normal distribution.

    `errors` are the variances of the `estimates`. Effects that differ by no more than their
    errors cost half a nat each, which is all that fitting them gained.
    """
    if not len(estimates):
        return 0.0
    squares = (estimates - np.average(estimates, weights=weights)) ** 2

    def cost(variance: float) -> float:
        costs = (np.log1p(variance / errors) + squares / (errors + variance)) / 2
        return float(costs.sum() if weights is None else costs @ weights)

    # The first is the better estimate of their variance, unless a few have far the largest errors.
    spread = float(np.average(squares, weights=weights))
    return min(cost(max(spread - np.average(errors, weights=weights), 0)), cost(spread))
