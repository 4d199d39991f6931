"""The rows of some tables, wherever they are kept.

Each operation maps over chunks of rows and combines their results, so it is the same whether the
chunks are in this process or on Dask workers.
"""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from gingham import _core
from gingham._blocks.rows.chunk import Chunk, Means, Piece, Steps, dense, stacked
from gingham._blocks.rows.profile import Profile
from gingham._blocks.rows.repeats import Distinct, distinct_rows
from gingham._blocks.table_model import Floats, Labels, Positions, TableModel, ratio


class Audit(NamedTuple):
    """Exact sums over one table."""

    #: By column, statistic and row cluster.
    totals: Floats
    #: The part of the log-likelihood that depends on no label or parameter.
    constant: float


class Residuals(NamedTuple):
    """For each row, or each column, sums over its observed cells."""

    cells: Floats
    means: Floats
    squared_means: Floats
    residuals: Floats
    squared_residuals: Floats


def added(a: Any, b: Any) -> Any:
    return type(a)(map(added, a, b)) if isinstance(a, list | tuple) else a + b


class Rows(ABC):
    """Operations that name no model are for a single table."""

    def __init__(
        self,
        held: list[Any],
        n_rows: int,
        sparse: list[bool],
        runtime: _core.Runtime,
        weights: Floats | None,
    ) -> None:
        #: For each table, whatever leads to its pieces.
        self.held = held
        self.n_rows, self.sparse, self.runtime = n_rows, sparse, runtime
        #: How many rows each one stands for, if not one. Sweeps and audits heed them.
        self.weights = weights

    @property
    def total_weight(self) -> float:
        return self.n_rows if self.weights is None else float(self.weights.sum())

    @abstractmethod
    def _total(self, add: Callable[[Any, Any], Any], operation: Any, *arguments: Any) -> Any:
        """Call a method of `Chunk` on all the rows, and `add` up its results."""

    @abstractmethod
    def _each(self, operation: Any, *arguments: Any) -> list[Any]:
        """Call a method of `Chunk` on all the rows, and list its results in their order."""

    @abstractmethod
    def changed(self, steps: Steps, copy: bool = True) -> Rows:
        """The table after some steps: taken once in a `copy`, or else at every reading."""

    @abstractmethod
    def source(self, models: list[TableModel], stride: int = 1) -> object:
        """What the engine sweeps: all the rows, or one part in `stride`."""

    def compacted(self, as_bytes: bool) -> Rows:
        """The table in the form that is quickest to read."""
        return self

    def filled(self, models: list[TableModel]) -> Rows:
        """The rows with any well-filled sparse table held densely, for sweeping."""
        return self

    def without_repeats(self) -> Rows:
        """The rows with each distinct one swept once. Rules must then ignore row numbers."""
        return self

    def rule_for(self, labels: Labels) -> _core.Rule:
        """The rule that gives the rows these labels."""
        return _core.Rule.given(labels)

    def _holding(self, held: list[Any], sparse: list[bool]) -> Rows:
        rows = copy.copy(self)
        rows.held, rows.sparse = held, sparse
        return rows

    def tables(self) -> list[Rows]:
        pairs = zip(self.held, self.sparse, strict=True)
        return [self._holding([held], [sparse]) for held, sparse in pairs]

    @staticmethod
    def joined(tables: Sequence[Rows]) -> Rows:
        held, sparse = [rows.held[0] for rows in tables], [rows.sparse[0] for rows in tables]
        return tables[0]._holding(held, sparse)

    def digests(self) -> list[str]:
        return self._each(Chunk.digest)

    def profile(self) -> Profile:
        return self._total(Profile.merged, Chunk.profile)

    def levels(self, limit: int) -> set[float]:
        """The distinct stored values, or more than `limit` of them if there are more."""
        return self._total(set.union, Chunk.levels, limit)

    def sample(self, rows: Positions, columns: Positions, absent_missing: bool) -> Floats:
        """Some rows, in rising order, and columns: dense, with NaN for missing cells."""
        return np.asarray(dense(self.part(rows, columns), absent_missing), float)

    def part(self, rows: Positions, columns: Positions) -> Any:
        """The same, as sparse as the table is."""
        return stacked(self._each(Chunk.part, rows, columns))

    def values(self, rows: Positions, absent_missing: bool) -> Floats:
        """The observed values in some rows."""
        return np.concatenate(self._each(Chunk.values, rows, absent_missing))

    def sum_by_bands(self, term: Callable[[Positions, Any], float]) -> float:
        """The sum of `term(rows, their matrix)` over bands of rows."""
        return sum(self._each(Chunk.sum_by_bands, term))

    def stored_by_column(self) -> Floats:
        """The number of entries in each column of a sparse table."""
        return self._total(added, Chunk.stored_by_column)

    def log_jacobian(self) -> Floats:
        """By column, the sum over stored cells of the log-derivative of their curves."""
        return self._total(added, Chunk.log_jacobian)

    def residuals(self, means: Means, absent_missing: bool) -> tuple[Residuals, Residuals]:
        """By row and by column."""
        by_row, by_column = zip(*self._each(Chunk.residuals, means, absent_missing), strict=True)
        return Residuals(*np.concatenate(by_row).T), Residuals(*np.sum(by_column, axis=0).T)

    def sweep(self, models: list[TableModel], rule: _core.Rule, stride: int = 1) -> Any:
        """The row clusters' sizes, their entropy, and each table's totals."""
        return self._total(added, Chunk.sweep, models, rule, stride)

    def totals(self, model: TableModel, rule: _core.Rule) -> Floats:
        """A single table's statistics by column, statistic and row cluster."""
        return self.sweep([model], rule)[2][0]

    def labels(self, models: list[TableModel], rule: _core.Rule) -> Labels:
        return np.concatenate(self._each(Chunk.labels, models, rule))

    def scores(self, models: list[TableModel], linear: Any) -> NDArray[np.float32]:
        return np.concatenate(self._each(Chunk.scores, models, linear))

    def row_effects(self, model: TableModel) -> Floats:
        """For a model with margins, each row's total over its observed columns' effects."""
        weights = np.zeros((model.width, 2, 2))
        weights[:, 0, 0], weights[:, 1, 1] = model.column_effects, 1
        sums = self.scores([replace(model, column_effects=None)], ([weights], np.zeros(2)))
        seen, total = sums.astype(float).T
        return ratio(total, seen)

    def audit(self, models: list[TableModel], rule: _core.Rule) -> list[Audit]:
        return [Audit(*sums) for sums in self._total(added, Chunk.audit, models, rule)]


class LocalRows(Rows):
    """Rows in this process, as one chunk."""

    #: The distinct rows, if they are swept in place of all.
    distinct: Distinct | None = None

    @classmethod
    def of(
        cls, matrices: list[Any], runtime: _core.Runtime, weights: Floats | None = None
    ) -> LocalRows:
        single = None if weights is None else weights.astype(np.float32)
        pieces, sparse = [Piece(X, 0, single) for X in matrices], list(map(sp.issparse, matrices))
        return cls(pieces, matrices[0].shape[0], sparse, runtime, weights)

    def _swept(self, stride: int = 1) -> Chunk:
        pieces = self.distinct.pieces if self.distinct and stride == 1 else self.held
        return Chunk(pieces, self.runtime, stride)

    def _total(self, add: Callable[[Any, Any], Any], operation: Any, *arguments: Any) -> Any:
        return operation(self._swept(), *arguments)

    def _each(self, operation: Any, *arguments: Any) -> list[Any]:
        return [operation(Chunk(self.held, self.runtime), *arguments)]

    def changed(self, steps: Steps, copy: bool = True) -> Rows:
        return self._holding([self.held[0].changed(steps, self.runtime, copy)], self.sparse)

    def source(self, models: list[TableModel], stride: int = 1) -> object:
        return self._swept(stride).shard

    def rule_for(self, labels: Labels) -> _core.Rule:
        return _core.Rule.given(labels[self.distinct.firsts] if self.distinct else labels)

    def labels(self, models: list[TableModel], rule: _core.Rule) -> Labels:
        labels = self._swept().labels(models, rule)
        return labels[self.distinct.places] if self.distinct else labels

    def compacted(self, as_bytes: bool) -> Rows:
        return self._holding([self.held[0].compacted(as_bytes)], self.sparse)

    def filled(self, models: list[TableModel]) -> Rows:
        if self.distinct:
            return self
        pieces = list(map(Piece.filled, self.held, models))
        return self._holding(pieces, [sp.issparse(piece.matrix) for piece in pieces])

    def without_repeats(self) -> Rows:
        rows = copy.copy(self)
        rows.distinct = distinct_rows(self.held)
        return rows
