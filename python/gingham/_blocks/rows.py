"""The rows of all tables, behind the few operations that a fit needs of them.

Each operation maps over chunks of rows and combines their results, so it is the same whether the
chunks are in this process or on Dask workers.
"""

from __future__ import annotations

import mmap
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import NDArray

from gingham import _core
from gingham._blocks.families import TableModel


class Chunk:
    """Consecutive rows in this process."""

    def __init__(
        self,
        matrices: list[Any],
        runtime: _core.Runtime,
        first_row: int = 0,
        repeats: NDArray[np.float32] | None = None,
    ) -> None:
        self.matrices, self.runtime, self.first_row = matrices, runtime, first_row
        self.shard = _core.Shard(matrices, runtime, first_row, repeats)

    def profiles(self) -> NDArray[np.float64]:
        """By table: stored, missing, non-zero and fractional cells; lowest and highest value."""
        return np.array(self.shard.profiles(), dtype=float)

    def levels(self, table: int, limit: int) -> set[float]:
        return set(self.shard.levels(table, limit))

    def sample(self, table: int, step: int, absent_missing: bool) -> NDArray[np.float64]:
        """The observed values in every `step`-th row of the whole data."""
        rows = self.matrices[table][-self.first_row % step :: step]
        if sp.issparse(rows):
            rows = rows.data if absent_missing else rows.toarray()
        values = np.asarray(rows, dtype=float).ravel()
        return values[~np.isnan(values)]

    def thinned(self, stride: int) -> _core.Shard:
        """One part in `stride` of the rows, spread evenly."""
        return _core.Shard(self.matrices, self.runtime, self.first_row, stride=stride)

    def sweep(self, tables: list[TableModel], rule: list[Any], stride: int = 1) -> Any:
        shard = self.shard if stride == 1 else self.thinned(stride)
        return shard.sweep(_core.Model(tables), rule)

    def labels(self, tables: list[TableModel], rule: list[Any]) -> NDArray[np.uint32]:
        return self.shard.labels(_core.Model(tables), rule)

    def scores(self, tables: list[TableModel], linear: Any) -> NDArray[np.float32]:
        return self.shard.scores(_core.Model(tables), linear)

    def audit(self, tables: list[TableModel], rule: list[Any], columns: list[Any]) -> Any:
        return self.shard.audit(_core.Model(tables), rule, columns)


def _add(a: Any, b: Any) -> Any:
    return type(a)(map(_add, a, b)) if isinstance(a, list | tuple) else a + b


def _merge_profiles(a: NDArray[np.float64], b: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.c_[(a + b)[:, :4], np.minimum(a, b)[:, 4], np.maximum(a, b)[:, 5]]


#: How two chunks' results become one, for the operations that do not return a line per row.
REDUCTIONS: dict[str, Callable[[Any, Any], Any]] = {
    "profiles": _merge_profiles,
    "levels": set.union,
    "sweep": _add,
    "audit": _add,
}


def combine(operation: str, results: dict[int, Any]) -> Any:
    """One result from those of chunks, which are keyed by their first rows."""
    ordered = [results[first_row] for first_row in sorted(results)]
    if operation in REDUCTIONS:
        return reduce(REDUCTIONS[operation], ordered)
    return np.concatenate(ordered)


class Rows:
    """Rows in this process."""

    def __init__(self, matrices: list[Any], runtime: _core.Runtime) -> None:
        self.runtime = runtime
        self.n_rows: int = matrices[0].shape[0]
        self.widths: list[int] = [matrix.shape[1] for matrix in matrices]
        self.sparse = self._hold(matrices)

    def _hold(self, matrices: list[Any]) -> list[bool]:
        self._chunk = self._distinct = Chunk(matrices, self.runtime)
        return list(map(sp.issparse, matrices))

    def run(self, operation: str, *arguments: Any) -> Any:
        """Call a method of `Chunk` on all the rows."""
        chunk = self._distinct if operation in ("sweep", "audit") else self._chunk
        return getattr(chunk, operation)(*arguments)

    def source(self, tables: list[TableModel], stride: int = 1) -> object:
        """What the engine sweeps: all the rows, or one part in `stride`."""
        return self._distinct.shard if stride == 1 else self._chunk.thinned(stride)

    def compact(self, small: list[bool]) -> None:
        """Copy the tables of `small` whole numbers into bytes, and order all by rows."""
        self._hold(list(map(by_rows, self._chunk.matrices, small)))

    def merge_identical(self) -> None:
        """Sweep each distinct row once, with a weight. Rules must then ignore row numbers."""
        matrices = self._chunk.matrices
        if not all(self.sparse) or any(map(_is_mapped, (matrix.data for matrix in matrices))):
            return
        if any(matrix.dtype.kind == "f" and np.any(matrix.data != 1) for matrix in matrices):
            return
        # Repeats grow commoner with more rows, so a table whose start has few is left alone.
        head = _fingerprints([matrix[:100_000] for matrix in matrices])
        if len(pd.unique(head)) > 0.85 * len(head):
            return
        copies = pd.factorize(_fingerprints(matrices))[0]
        firsts = np.flatnonzero(np.diff(np.maximum.accumulate(copies), prepend=-1))
        repeats = np.bincount(copies)
        if repeats.max() < 2**24:
            distinct = [matrix[firsts] for matrix in matrices]
            self._distinct = Chunk(distinct, self.runtime, 0, repeats.astype(np.float32))


def _fingerprints(matrices: list[sp.csr_array]) -> NDArray[np.uint64]:
    """A random linear hash of each row of whole numbers, modulo 2^64."""
    generator = np.random.default_rng(0)
    total = np.zeros(matrices[0].shape[0], np.uint64)
    for matrix in matrices:
        # Odd values tell a stored zero, which may be an observation, from an absent entry.
        values = 2 * matrix.data.astype(np.uint64) + 1
        keys = generator.integers(2**64, size=matrix.shape[1], dtype=np.uint64)
        total += sp.csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape) @ keys
    return total


def by_rows(matrix: Any, as_bytes: bool = False) -> Any:
    """A fit reads its rows hundreds of times, which repays a copy that is quicker to read."""
    if _is_mapped(matrix.data if sp.issparse(matrix) else matrix):
        return matrix
    if as_bytes and matrix.dtype.itemsize > 1:
        if sp.issparse(matrix):
            entries = matrix.data.astype(np.uint8), matrix.indices, matrix.indptr
            return sp.csr_array(entries, shape=matrix.shape)
        return matrix.astype(np.uint8, order="C")
    if sp.issparse(matrix):
        return matrix
    return matrix if matrix.strides[1] == matrix.itemsize else np.ascontiguousarray(matrix)


def _is_mapped(array: Any) -> bool:
    while isinstance(array, np.ndarray):
        array = array.base
    return isinstance(array, mmap.mmap)
