"""Rows on Dask workers. Tasks keep no state, so Dask can redo whatever a lost worker held."""

from __future__ import annotations

import warnings
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import dask.array as da
import distributed
import numpy as np
import scipy.sparse as sp
from dask.base import compute
from dask.delayed import delayed

from gingham import _core
from gingham._base.input import as_matrix, with_aligned_memory
from gingham._blocks.families import TableModel
from gingham._blocks.rows import REDUCTIONS, Chunk, Rows, by_rows, combine

# A chunk's first row and its part of each table.
Part = tuple[int, list[Any]]


class DaskRows(Rows):
    """Dask arrays of dense or sparse chunks, on the current client or else the local scheduler."""

    def _hold(self, matrices: list[Any]) -> list[bool]:
        if not all(isinstance(matrix, da.Array) for matrix in matrices):
            raise ValueError("if one table is a Dask array, all of them must be")
        heights = matrices[0].chunks[0]
        blocks = [matrix.rechunk((heights, -1)).to_delayed()[:, 0] for matrix in matrices]
        firsts = np.cumsum([0, *heights]).tolist()
        self._parts = [
            delayed(_prepare)(first, *own)
            for first, height, *own in zip(firsts, heights, *blocks, strict=False)
            if height
        ]
        try:
            self._client: Any = distributed.get_client()
        except ValueError:
            self._client = None
        else:
            self._parts = self._client.compute(self._parts)
        return compute(delayed(_layouts)(self._parts[0]))[0]

    def run(self, operation: str, *arguments: Any) -> Any:
        request = _Request(operation, arguments)
        if self._client is None:
            answers = compute(*(delayed(_answer)(request, part) for part in self._parts))
        else:
            answers = self._client.gather(self._submit(request))
        return combine(operation, {k: v for answer in answers for k, v in answer.items()})

    def _submit(self, request: _Request) -> list[Any]:
        """One task per worker, so that one request goes to each and one result comes back."""
        distributed.wait(self._parts)
        holders, groups = self._client.who_has(self._parts), defaultdict(list)
        for part in self._parts:
            groups[min(holders.get(part.key) or [part.key])].append(part)
        with warnings.catch_warnings():
            # A wide table's parameters pass Dask's mark for data sent by mistake.
            warnings.filterwarnings("ignore", "Sending large graph")
            submit = self._client.submit
            return [submit(_answer, request, *parts, pure=False) for parts in groups.values()]

    def source(self, tables: list[TableModel], stride: int = 1) -> object:
        return _Source(self, tables, stride)

    def compact(self, small: list[bool]) -> None:
        """Chunks keep their types."""

    def merge_identical(self) -> None:
        """Chunks are swept as they are."""


class _Request:
    """An operation and its arguments, in a form that Dask does not search for tasks."""

    def __init__(self, operation: str, arguments: tuple[Any, ...]) -> None:
        self.operation, self.arguments = operation, arguments


@dataclass
class _Source:
    rows: DaskRows
    tables: list[TableModel]
    stride: int

    def sweep(self, rule: list[Any]) -> Any:
        return self.rows.run("sweep", self.tables, rule, self.stride)

    def labels(self, rule: list[Any]) -> Any:
        return self.rows.run("labels", self.tables, rule)

    def scores(self, linear: Any) -> Any:
        return self.rows.run("scores", self.tables, linear)


def _prepare(first_row: int, *blocks: Any) -> Part:
    # Chunks of the `sparse` package know how to become SciPy's.
    plain = (getattr(block, "to_scipy_sparse", lambda block=block: block)() for block in blocks)
    return first_row, [by_rows(as_matrix(block).values) for block in plain]


def _layouts(part: Part) -> list[bool]:
    return list(map(sp.issparse, part[1]))


def _answer(request: _Request, *parts: Part) -> dict[int, Any]:
    try:
        threads = distributed.get_worker().state.nthreads
    except ValueError:
        threads = 1
    runtime, operation = _core.Runtime(threads), request.operation
    results: dict[int, Any] = {}
    for first_row, matrices in parts:
        chunk = Chunk(list(map(with_aligned_memory, matrices)), runtime, first_row)
        results[first_row] = getattr(chunk, operation)(*request.arguments)
        if operation in REDUCTIONS:
            results = {min(results): combine(operation, results)}
    return results
