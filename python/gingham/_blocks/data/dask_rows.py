"""Rows on Dask workers. Tasks keep no state, so Dask can redo whatever a lost worker held."""

from __future__ import annotations

import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import dask.array as da
import distributed
import numpy as np
import scipy.sparse as sp
from dask.base import compute
from dask.delayed import delayed

from gingham import _core
from gingham._base.input import as_matrix, with_aligned_memory
from gingham._blocks.data.chunk import Change, Chunk, Piece
from gingham._blocks.data.rows import LocalRows, Rows
from gingham._blocks.table_model import TableModel


def open_dask(matrices: list[Any], runtime: _core.Runtime) -> Rows:
    """Compute each chunk once: on the current client's workers, or else into this process."""
    if not all(isinstance(matrix, da.Array) for matrix in matrices):
        raise ValueError("if one table is a Dask array, all of them must be")
    heights = matrices[0].chunks[0]
    firsts = np.cumsum([0, *heights[:-1]]).tolist()
    tables = []
    for matrix in matrices:
        blocks = matrix.rechunk((heights, -1)).to_delayed()[:, 0]
        chunks = zip(blocks, firsts, heights, strict=True)
        tables.append([delayed(_piece)(block, first) for block, first, height in chunks if height])
    try:
        client = distributed.get_client()
    except ValueError:
        return LocalRows.of([_stacked(pieces) for pieces in compute(*tables)], runtime)
    held = [client.compute(pieces) for pieces in tables]
    sparse = client.gather([client.submit(_is_sparse, pieces[0]) for pieces in held])
    return DaskRows(held, sum(heights), sparse, runtime)


def _piece(block: Any, first_row: int) -> Piece:
    # Chunks of the `sparse` package know how to become SciPy's.
    if hasattr(block, "to_scipy_sparse"):
        block = block.to_scipy_sparse()
    return Piece(as_matrix(block).values, first_row).compacted()


def _is_sparse(piece: Piece) -> bool:
    return sp.issparse(piece.matrix)


def _stacked(pieces: list[Piece]) -> Any:
    matrices = [piece.matrix for piece in pieces]
    return sp.vstack(matrices, "csr") if _is_sparse(pieces[0]) else np.concatenate(matrices)


class Request:
    """Work for each chunk, in a form that Dask does not search for tasks."""

    def __init__(self, operation: Any, arguments: tuple[Any, ...], add: Any = None) -> None:
        self.operation, self.arguments, self.add = operation, arguments, add


class DaskRows(Rows):
    """Holds, for each table, a future of each of its pieces."""

    def _total(self, add: Callable[[Any, Any], Any], operation: Any, *arguments: Any) -> Any:
        return reduce(add, self._ask(Request(operation, arguments, add)))

    def _each(self, operation: Any, *arguments: Any) -> list[Any]:
        return self._ask(Request(operation, arguments))

    def _ask(self, request: Request) -> list[Any]:
        answers = distributed.get_client().gather(self._submit(request))
        by_first_row = {first: result for answer in answers for first, result in answer.items()}
        return [by_first_row[first] for first in sorted(by_first_row)]

    def _submit(self, request: Request) -> list[Any]:
        """One task per worker, so that one request goes to each and one result comes back."""
        client, groups = distributed.get_client(), defaultdict(list)
        distributed.wait(self.held[0])
        holders = client.who_has(self.held[0])
        for pieces in zip(*self.held, strict=True):
            groups[min(holders.get(pieces[0].key) or [pieces[0].key])].append(list(pieces))
        with _sending_parameters():
            return [client.submit(answer, request, *some, pure=False) for some in groups.values()]

    def changed(self, change: Change, copy: bool = True) -> Rows:
        client = distributed.get_client()
        with _sending_parameters():
            # One task holds the change, so that it is not sent again for each piece.
            request = client.submit(_same, Request(Piece.changed, (change,)), pure=False)
        pieces = [
            client.submit(_changed, request, piece, copy, pure=False) for piece in self.held[0]
        ]
        return self._holding([pieces], self.sparse)

    def source(self, models: list[TableModel], stride: int = 1) -> object:
        return _Source(self, models, stride)


@contextmanager
def _sending_parameters() -> Iterator[None]:
    with warnings.catch_warnings():
        # A wide table's parameters pass Dask's mark for data sent by mistake.
        warnings.filterwarnings("ignore", "Sending large graph")
        yield


@dataclass
class _Source:
    rows: DaskRows
    models: list[TableModel]
    stride: int

    def sweep(self, rule: _core.Rule) -> Any:
        return self.rows.sweep(self.models, rule, self.stride)

    def labels(self, rule: _core.Rule) -> Any:
        return self.rows.labels(self.models, rule)

    def scores(self, linear: Any) -> Any:
        return self.rows.scores(self.models, linear)


def _worker_runtime() -> _core.Runtime:
    return _core.Runtime(distributed.get_worker().state.nthreads)


def _readable(piece: Piece) -> Piece:
    return replace(piece, matrix=with_aligned_memory(piece.matrix))


def _same(request: Request) -> Request:
    return request


def _changed(request: Request, piece: Piece, copy: bool) -> Piece:
    return request.operation(_readable(piece), *request.arguments, _worker_runtime(), copy)


def answer(request: Request, *chunks: list[Piece]) -> dict[int, Any]:
    """Each chunk's result by its first row or, if they can be added, their total."""
    runtime, results = _worker_runtime(), dict[int, Any]()
    for pieces in chunks:
        chunk = Chunk(list(map(_readable, pieces)), runtime)
        results[pieces[0].first_row] = request.operation(chunk, *request.arguments)
        if request.add:
            results = {min(results): reduce(request.add, results.values())}
    return results
