"""Consecutive rows in this process, and the operations that a fit needs of them."""

from __future__ import annotations

import hashlib
import math
import mmap
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from gingham import _core
from gingham._base.labelled import LabelledMatrix
from gingham._blocks.rows.profile import Profile
from gingham._blocks.table_model import Clustering, Floats, Labels, Positions, TableModel

#: A transform's `steps`: what the core does to the cells of some rows as it reads them.
Steps = Callable[[slice | Positions], list[_core.Step]]

#: Python works on about so many cells at a time, so that they stay in cache.
BAND = 1 << 15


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
    #: How many rows each one stands for, if not one.
    weights: NDArray[np.float32] | None = None
    pending: tuple[Steps, ...] = ()
    #: By column, the log-Jacobian of the steps that the matrix has already been through.
    log_jacobian: Floats | float = 0.0

    @property
    def rows(self) -> slice:
        return slice(self.first_row, self.first_row + self.matrix.shape[0])

    def __sizeof__(self) -> int:
        """Dask goes by this to decide when a worker must move pieces to its disk."""
        matrix = self.matrix
        parts = (matrix.data, matrix.indices, matrix.indptr) if sp.issparse(matrix) else (matrix,)
        return sum(part.nbytes for part in parts)

    def for_core(self, rows: slice | Positions) -> tuple[Any, list[_core.Step]]:
        return self.matrix, [step for steps in self.pending for step in steps(rows)]

    def changed(self, steps: Steps, runtime: _core.Runtime, copy: bool) -> Piece:
        """The piece after `steps`. A memory map is never copied, whatever `copy` says."""
        piece = replace(self, pending=(*self.pending, steps))
        return piece.copied(runtime, self.rows) if copy and not is_mapped(self.matrix) else piece

    def copied(self, runtime: _core.Runtime, rows: slice | Positions) -> Piece:
        """The piece with its pending steps taken, in single precision."""
        matrix, values = self.matrix, np.empty(self.matrix.size, np.float32)
        shard = _core.Shard([self.for_core(rows)], runtime, repeats=self.weights)
        log_jacobian = self.log_jacobian + shard.log_jacobian(values)
        if sp.issparse(matrix):
            matrix = sp.csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)
        else:
            matrix = values.reshape(matrix.shape)
        return replace(self, matrix=matrix, pending=(), log_jacobian=log_jacobian)

    def compacted(self, as_bytes: bool = False) -> Piece:
        """A fit reads its rows hundreds of times, which repays a copy that is quicker to read."""
        matrix = self.matrix
        if is_mapped(matrix):
            return self
        narrow = as_bytes and not self.pending and matrix.dtype.itemsize > 1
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
        if not sp.issparse(matrix) or self.pending or is_mapped(matrix):
            return self
        if 8 * matrix.nnz < planes * math.prod(matrix.shape):
            return self
        return replace(self, matrix=dense(matrix, model.absent_missing))


def stacked(matrices: list[Any]) -> Any:
    if len(matrices) == 1:
        return matrices[0]
    return sp.vstack(matrices, "csr") if sp.issparse(matrices[0]) else np.concatenate(matrices)


def dense(matrix: Any, absent_missing: bool) -> NDArray[Any]:
    if not sp.issparse(matrix):
        return matrix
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

    def __init__(self, pieces: list[Piece], runtime: _core.Runtime, stride: int = 1) -> None:
        self.pieces, self.runtime = pieces, runtime
        tables = [piece.for_core(piece.rows) for piece in pieces]
        self.shard = _core.Shard(tables, runtime, pieces[0].first_row, pieces[0].weights, stride)

    def digest(self) -> str:
        """A hash of the cells' type, shape and bytes, whatever their order in memory."""
        matrix = self.pieces[0].matrix
        digest = hashlib.sha256(f"{matrix.dtype.name} {tuple(map(int, matrix.shape))}".encode())
        parts = [(matrix, matrix.dtype)]
        if sp.issparse(matrix):
            parts = [(matrix.indptr, np.int64), (matrix.indices, np.int64), (matrix.data, None)]
        for part, dtype in parts:
            for band in np.array_split(part, 1 + part.size // BAND):
                digest.update(np.ascontiguousarray(band, dtype).data)
        return digest.hexdigest()

    def profile(self) -> Profile:
        return Profile(*self.shard.profile())

    def levels(self, limit: int) -> set[float]:
        return set(self.shard.levels(limit))

    def _read(self, rows: Positions) -> Any:
        """Those of these rows of the whole table that are in this chunk."""
        piece = self.pieces[0]
        rows = rows[slice(*np.searchsorted(rows, [piece.rows.start, piece.rows.stop]))]
        matrix = piece.matrix[rows - piece.first_row]
        if not (piece.pending and matrix.size):
            return matrix
        return replace(piece, matrix=matrix, weights=None).copied(self.runtime, rows).matrix

    def part(self, rows: Positions, columns: Positions) -> Any:
        matrix = self._read(rows)
        return matrix[:, columns] if sp.issparse(matrix) else matrix.take(columns, axis=1)

    def values(self, rows: Positions, absent_missing: bool) -> Floats:
        matrix = self._read(rows)
        if sp.issparse(matrix):
            matrix = matrix.data if absent_missing else matrix.toarray()
        values = np.asarray(matrix, dtype=float).ravel()
        return values[~np.isnan(values)]

    def sum_by_bands(self, term: Callable[[Positions, Any], float]) -> float:
        """The sum of `term(rows, their matrix)` over bands of rows."""
        piece = self.pieces[0]
        rows = np.arange(piece.rows.start, piece.rows.stop)
        bands = np.array_split(rows, min(len(rows), 1 + piece.matrix.size // BAND))
        return sum(term(band, self._read(band)) for band in bands)

    def stored_by_column(self) -> Floats:
        matrix, weights = self.pieces[0].matrix, self.pieces[0].weights
        by_entry = None if weights is None else np.repeat(weights, np.diff(matrix.indptr))
        return np.bincount(matrix.indices, by_entry, matrix.shape[1]).astype(float)

    def log_jacobian(self) -> Floats | float:
        piece = self.pieces[0]
        return piece.log_jacobian + (self.shard.log_jacobian() if piece.pending else 0.0)

    def residuals(self, means: Means, absent_missing: bool) -> list[Floats]:
        rows = self.pieces[0].rows
        labels = means.clustering.rows[rows], means.clustering.columns
        effects = means.row_effects[rows], means.column_effects
        return self.shard.residuals(labels, effects, means.blocks, absent_missing)

    def sweep(self, models: list[TableModel], rule: _core.Rule, stride: int = 1) -> Any:
        chunk = self if stride == 1 else Chunk(self.pieces, self.runtime, stride)
        return chunk.shard.sweep(_core.Model(models), rule)

    def labels(self, models: list[TableModel], rule: _core.Rule) -> Labels:
        return self.shard.labels(_core.Model(models), rule)

    def scores(self, models: list[TableModel], linear: Any) -> NDArray[np.float32]:
        return self.shard.scores(_core.Model(models), linear)

    def audit(self, models: list[TableModel], rule: _core.Rule) -> list[tuple[Floats, float]]:
        return self.shard.audit(_core.Model(models), rule)
