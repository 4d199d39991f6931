"""Consecutive rows in this process, and the operations that a fit needs of them."""

from __future__ import annotations

import hashlib
import math
import mmap
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from gingham import _core
from gingham._base.labelled import LabelledMatrix
from gingham._blocks.data.profile import Profile
from gingham._blocks.table_model import Clustering, Floats, Labels, TableModel


class Change(Protocol):
    """Something done to a table's cells as they are read."""

    def steps(self, rows: slice) -> list[_core.Step]:
        """The steps for these rows of the whole table."""


class Means(NamedTuple):
    """A mean for every cell: its row's effect times its column's times its block's."""

    clustering: Clustering
    row_effects: Floats
    column_effects: Floats
    blocks: Floats


@dataclass(frozen=True)
class Piece:
    """Consecutive rows of one table."""

    matrix: Any
    first_row: int = 0
    changes: tuple[Change, ...] = ()
    #: By column, that of the changes which the matrix has already been through.
    log_jacobian: Floats | float = 0.0

    @property
    def rows(self) -> slice:
        return slice(self.first_row, self.first_row + self.matrix.shape[0])

    def for_core(self, rows: slice | None = None) -> tuple[Any, list[_core.Step]]:
        steps = (change.steps(rows or self.rows) for change in self.changes)
        return self.matrix, [step for some in steps for step in some]

    def changed(self, change: Change, runtime: _core.Runtime, copy: bool) -> Piece:
        """The piece after `change`. A memory map is never copied, whatever `copy` says."""
        piece = replace(self, changes=(*self.changes, change))
        return piece.copied(runtime) if copy and not is_mapped(self.matrix) else piece

    def copied(self, runtime: _core.Runtime, rows: slice | None = None) -> Piece:
        """The piece with its changes made, in single precision."""
        matrix = self.matrix
        values = np.empty(matrix.size, np.float32)
        log_jacobian = _core.Shard([self.for_core(rows)], runtime).log_jacobian(values)
        if sp.issparse(matrix):
            matrix = sp.csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)
        else:
            matrix = values.reshape(matrix.shape)
        return Piece(matrix, self.first_row, (), self.log_jacobian + log_jacobian)

    def compacted(self, as_bytes: bool = False) -> Piece:
        """A fit reads its rows hundreds of times, which repays a copy that is quicker to read."""
        matrix = self.matrix
        if is_mapped(matrix):
            return self
        narrow = as_bytes and not self.changes and matrix.dtype.itemsize > 1
        if sp.issparse(matrix):
            if narrow:
                entries = matrix.data.astype(np.uint8), matrix.indices, matrix.indptr
                matrix = sp.csr_array(entries, shape=matrix.shape)
        elif narrow:
            matrix = matrix.astype(np.uint8, order="C")
        elif matrix.strides[1] != matrix.itemsize:
            matrix = np.ascontiguousarray(matrix)
        return replace(self, matrix=matrix)

    def filled(self, model: TableModel) -> Piece:
        """The piece as a dense array, if it stores so many cells that those kernels are quicker."""
        matrix, planes = self.matrix, max(2, model.family.n_free_parameters + model.absent_missing)
        if not sp.issparse(matrix) or self.changes or is_mapped(matrix):
            return self
        if 8 * matrix.nnz < planes * math.prod(matrix.shape):
            return self
        return replace(self, matrix=_dense(matrix, model.absent_missing))


def _dense(matrix: Any, absent_missing: bool) -> NDArray[Any]:
    if absent_missing:
        return LabelledMatrix(matrix, absent="missing").with_explicit_gaps().values
    return matrix.toarray()


def is_mapped(matrix: Any) -> bool:
    array = matrix.data if sp.issparse(matrix) else matrix
    while isinstance(array, np.ndarray):
        array = array.base
    return isinstance(array, mmap.mmap)


class Chunk:
    """The same rows of each table. Operations that name no model are for a single table."""

    def __init__(
        self,
        pieces: list[Piece],
        runtime: _core.Runtime,
        repeats: NDArray[np.float32] | None = None,
        stride: int = 1,
    ) -> None:
        self.pieces, self.runtime = pieces, runtime
        tables = [piece.for_core() for piece in pieces]
        self.shard = _core.Shard(tables, runtime, pieces[0].first_row, repeats, stride)

    def digest(self) -> str:
        """A hash of the cells' type, shape and bytes, whatever their order in memory."""
        matrix = self.pieces[0].matrix
        digest = hashlib.sha256(f"{matrix.dtype.name} {tuple(map(int, matrix.shape))}".encode())
        parts = [(matrix, matrix.dtype)]
        if sp.issparse(matrix):
            parts = [(matrix.indptr, np.int64), (matrix.indices, np.int64), (matrix.data, None)]
        for part, dtype in parts:
            # A band at a time, so that a memory map is never copied whole.
            for band in np.array_split(part, 1 + part.size // 2**20):
                digest.update(np.ascontiguousarray(band, dtype).data)
        return digest.hexdigest()

    def profile(self) -> Profile:
        return Profile(*self.shard.profile())

    def levels(self, limit: int) -> set[float]:
        return set(self.shard.levels(limit))

    def _every(self, step: int) -> Any:
        """Every `step`-th row of the whole table."""
        piece = self.pieces[0]
        skipped = -piece.first_row % step
        matrix = piece.matrix[skipped::step]
        if not (piece.changes and matrix.size):
            return matrix
        rows = slice(piece.first_row + skipped, piece.rows.stop, step)
        return replace(piece, matrix=matrix).copied(self.runtime, rows).matrix

    def sample(self, step: int, columns: slice | Labels, absent_missing: bool) -> Floats:
        matrix = self._every(step)
        if not sp.issparse(matrix):
            return np.asarray(matrix[:, columns], dtype=float)
        matrix = matrix[:, np.arange(matrix.shape[1])[columns]]
        return np.asarray(_dense(matrix, absent_missing), dtype=float)

    def values(self, step: int, absent_missing: bool) -> Floats:
        rows = self._every(step)
        if sp.issparse(rows):
            rows = rows.data if absent_missing else rows.toarray()
        values = np.asarray(rows, dtype=float).ravel()
        return values[~np.isnan(values)]

    def stored_by_column(self) -> NDArray[np.int64]:
        matrix = self.pieces[0].matrix
        return np.bincount(matrix.indices, minlength=matrix.shape[1])

    def log_jacobian(self) -> Floats | float:
        piece = self.pieces[0]
        return piece.log_jacobian + (self.shard.log_jacobian() if piece.changes else 0.0)

    def residuals(self, means: Means, absent_missing: bool) -> list[Floats]:
        rows = self.pieces[0].rows
        labels = means.clustering.rows[rows], means.clustering.columns
        effects = means.row_effects[rows], means.column_effects
        return self.shard.residuals(labels, effects, means.blocks, absent_missing)

    def sweep(self, models: list[TableModel], rule: _core.Rule, stride: int = 1) -> Any:
        chunk = self if stride == 1 else Chunk(self.pieces, self.runtime, stride=stride)
        return chunk.shard.sweep(_core.Model(models), rule)

    def labels(self, models: list[TableModel], rule: _core.Rule) -> Labels:
        return self.shard.labels(_core.Model(models), rule)

    def scores(self, models: list[TableModel], linear: Any) -> NDArray[np.float32]:
        return self.shard.scores(_core.Model(models), linear)

    def audit(self, models: list[TableModel], rule: _core.Rule) -> list[tuple[Floats, float]]:
        return self.shard.audit(_core.Model(models), rule)
