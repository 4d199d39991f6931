"""The rows of some tables, wherever they are kept.

Each operation maps over chunks of rows and combines their results, so it is the same whether the
chunks are in this process or on Dask workers.
"""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from gingham import _core
from gingham._blocks.data.chunk import Change, Chunk, Means, Piece
from gingham._blocks.data.profile import Profile
from gingham._blocks.data.repeats import distinct_rows
from gingham._blocks.table_model import Floats, Labels, TableModel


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
        self, held: list[Any], n_rows: int, sparse: list[bool], runtime: _core.Runtime
    ) -> None:
        #: For each table, whatever leads to its pieces.
        self.held = held
        self.n_rows, self.sparse, self.runtime = n_rows, sparse, runtime

    @abstractmethod
    def _total(self, add: Callable[[Any, Any], Any], operation: Any, *arguments: Any) -> Any:
        """Call a method of `Chunk` on all the rows, and `add` up its results."""

    @abstractmethod
    def _each(self, operation: Any, *arguments: Any) -> list[Any]:
        """Call a method of `Chunk` on all the rows, and list its results in their order."""

    @abstractmethod
    def changed(self, change: Change, copy: bool = True) -> Rows:
        """The table after a change: made once in a `copy`, or else at every reading."""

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

    def sample(self, step: int, columns: slice | Labels, absent_missing: bool) -> Floats:
        """Some columns of every `step`-th row, dense, with NaN for missing cells."""
        samples = self._each(Chunk.sample, step, columns, absent_missing)
        return samples[0] if len(samples) == 1 else np.concatenate(samples)

    def values(self, step: int, absent_missing: bool) -> Floats:
        """The observed values in every `step`-th row."""
        return np.concatenate(self._each(Chunk.values, step, absent_missing))

    def stored_by_column(self) -> NDArray[np.int64]:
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

    def audit(self, models: list[TableModel], rule: _core.Rule) -> list[Audit]:
        return [Audit(*sums) for sums in self._total(added, Chunk.audit, models, rule)]


class LocalRows(Rows):
    """Rows in this process, as one chunk."""

    #: The distinct rows, if they are swept in place of all.
    distinct: Chunk | None = None

    @classmethod
    def of(cls, matrices: list[Any], runtime: _core.Runtime) -> LocalRows:
        sparse = list(map(sp.issparse, matrices))
        return cls(list(map(Piece, matrices)), matrices[0].shape[0], sparse, runtime)

    def _total(self, add: Callable[[Any, Any], Any], operation: Any, *arguments: Any) -> Any:
        return operation(self.distinct or Chunk(self.held, self.runtime), *arguments)

    def _each(self, operation: Any, *arguments: Any) -> list[Any]:
        return [operation(Chunk(self.held, self.runtime), *arguments)]

    def changed(self, change: Change, copy: bool = True) -> Rows:
        return self._holding([self.held[0].changed(change, self.runtime, copy)], self.sparse)

    def source(self, models: list[TableModel], stride: int = 1) -> object:
        if self.distinct and stride == 1:
            return self.distinct.shard
        return Chunk(self.held, self.runtime, stride=stride).shard

    def compacted(self, as_bytes: bool) -> Rows:
        return self._holding([self.held[0].compacted(as_bytes)], self.sparse)

    def filled(self, models: list[TableModel]) -> Rows:
        if self.distinct:
            return self
        pieces = list(map(Piece.filled, self.held, models))
        return self._holding(pieces, [sp.issparse(piece.matrix) for piece in pieces])

    def without_repeats(self) -> Rows:
        rows = copy.copy(self)
        rows.distinct = distinct_rows(self.held, self.runtime)
        return rows
