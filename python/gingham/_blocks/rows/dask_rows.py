"""Rows on Dask workers, which keep no state but their pieces: Dask can remake what one loses.

A fit makes a hundred requests or more, and sending a task takes far longer than calling a
worker. So tasks only make the pieces, and each request is a call to the workers that hold them.
A worker answers a chunk at a time, so its pieces may exceed its memory and lie on its disk.
"""

from __future__ import annotations

import asyncio
import warnings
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
from gingham._blocks.rows.base import LocalRows, Rows
from gingham._blocks.rows.chunk import Chunk, Piece, Steps, stacked
from gingham._blocks.table_model import Floats, TableModel


def open_dask(matrices: list[Any], runtime: _core.Runtime, weights: Floats | None = None) -> Rows:
    """Compute each chunk once: on the current client's workers, or else into this process."""
    if not all(isinstance(matrix, da.Array) for matrix in matrices):
        raise ValueError("if one table is a Dask array, all of them must be")
    heights = matrices[0].chunks[0]
    firsts = np.cumsum([0, *heights[:-1]]).tolist()
    tables = []
    for matrix in matrices:
        blocks = matrix.rechunk((heights, -1)).to_delayed()[:, 0]
        chunks = zip(blocks, firsts, heights, strict=True)
        tables.append(
            [
                delayed(_gingham_piece)(
                    block, first, None if weights is None else weights[first:][:height]
                )
                for block, first, height in chunks
                if height
            ]
        )
    try:
        client = distributed.get_client()
    except ValueError:
        return LocalRows.of(
            [stacked([piece.matrix for piece in pieces]) for pieces in compute(*tables)],
            runtime,
            weights,
        )
    client.register_plugin(_keeper_of_workers())
    held = [client.compute(pieces) for pieces in tables]
    sparse = client.gather([client.submit(_is_sparse, pieces[0]) for pieces in held])
    return DaskRows(held, sum(heights), sparse, runtime, weights)


def _keeper_of_workers() -> distributed.SchedulerPlugin:
    """A plugin that keeps an adaptive cluster from retiring the workers that hold pieces.

    The scheduler sees no tasks during the calls, and so takes those workers for idle. It knows a
    piece by its key, which starts with the name of the function that made it.
    """

    # A local class is sent whole, so the scheduler needs no gingham.
    class KeepWorkersWithPieces(distributed.SchedulerPlugin):
        name, idempotent = "gingham", True

        def valid_workers_downscaling(self, scheduler: Any, workers: list[Any]) -> list[Any]:
            return [w for w in workers if not any("_gingham_" in str(t.key) for t in w.has_what)]

    return KeepWorkersWithPieces()


def _gingham_piece(block: Any, first_row: int, weights: Floats | None) -> Piece:
    # Chunks of the `sparse` package know how to become SciPy's.
    if hasattr(block, "to_scipy_sparse"):
        block = block.to_scipy_sparse()
    piece = Piece(
        as_matrix(block).values, first_row, None if weights is None else weights.astype(np.float32)
    )
    is_wide = piece.matrix.dtype.itemsize > 1
    return piece.compacted(is_wide and Chunk([piece], _core.Runtime(1)).profile().fits_bytes)


def _is_sparse(piece: Piece) -> bool:
    return sp.issparse(piece.matrix)


#: Results by the first row of their chunk.
Answer = dict[int, Any]
#: By a worker's address, the keys of the pieces of each chunk that it answers for.
Shares = dict[str, list[list[Any]]]
#: A request is made again so many times after the loss of a worker or a piece.
_RETRIES = 20


class Request:
    """Work for each chunk, in a form that Dask does not search for tasks."""

    def __init__(self, operation: Any, *arguments: Any, add: Any = None) -> None:
        self.operation, self.arguments, self.add = operation, arguments, add

    def joined(self, answers: list[Answer]) -> Answer:
        """The results in the order of their rows or, if they can be added, their total."""
        results = dict(sorted(item for answer in answers for item in answer.items()))
        return {min(results): reduce(self.add, results.values())} if self.add else results


class DaskRows(Rows):
    """Holds, for each table, a future of each of its pieces."""

    _shares: Shares | None = None

    def _holding(self, held: list[Any], sparse: list[bool]) -> Rows:
        rows: Any = super()._holding(held, sparse)
        rows._shares = None
        return rows

    def _total(self, add: Callable[[Any, Any], Any], operation: Any, *arguments: Any) -> Any:
        return self._ask(Request(operation, *arguments, add=add))[0]

    def _each(self, operation: Any, *arguments: Any) -> list[Any]:
        return self._ask(Request(operation, *arguments))

    def _ask(self, request: Request) -> list[Any]:
        for _ in range(_RETRIES):
            if answers := self._call_workers(request):
                return list(request.joined(answers).values())
            self._shares = None
        raise RuntimeError("the Dask workers keep losing their chunks; see their logs")

    def _call_workers(self, request: Request) -> list[Answer] | None:
        """Each worker's answer, or None if any has gone, or no longer holds its share."""
        client, self._shares = distributed.get_client(), self._shares or self._locate()
        workers = list(self._shares)
        found = client.run(_answer_share, request, self._shares, workers=workers, on_error="return")
        answers = [found.get(address) for address in workers]
        for answer in answers:
            if isinstance(answer, _Failure):
                raise answer.error
        return answers if all(isinstance(answer, dict) for answer in answers) else None

    def _locate(self) -> Shares:
        """Which worker answers for each chunk.

        A task on a chunk's pieces makes Dask remake any that were lost, and bring them together.
        """
        client, chunks = distributed.get_client(), zip(*self.held, strict=True)
        shares: Shares = {}
        distributed.wait(self.held[0])
        holders = client.who_has(self.held[0])
        # Where a table is alone, asking for the holders spares them loading every piece.
        if len(self.held) == 1 and all(holders.get(piece.key) for piece in self.held[0]):
            addresses = [min(holders[piece.key]) for piece in self.held[0]]
        else:
            addresses = client.gather(client.map(_address, *self.held, pure=False))
        for address, pieces in zip(addresses, chunks, strict=True):
            shares.setdefault(address, []).append([piece.key for piece in pieces])
        return shares

    def changed(self, steps: Steps, copy: bool = True) -> Rows:
        client = distributed.get_client()
        with _sending_parameters():
            # One task holds the steps, so that they are not sent again for each piece.
            request = client.submit(_same, Request(Piece.changed, steps), pure=False)
        pieces = [
            client.submit(_gingham_changed, request, piece, copy, pure=False)
            for piece in self.held[0]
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


def _runtime(worker: distributed.Worker) -> _core.Runtime:
    return _core.Runtime(worker.state.nthreads)


def _readable(piece: Piece) -> Piece:
    return replace(piece, matrix=with_aligned_memory(piece.matrix))


def _same(request: Request) -> Request:
    return request


def _gingham_changed(request: Request, piece: Piece, copy: bool) -> Piece:
    runtime = _runtime(distributed.get_worker())
    return request.operation(_readable(piece), *request.arguments, runtime, copy)


def _address(*pieces: Piece) -> str:
    return distributed.get_worker().address


@dataclass
class _Failure:
    """An error of the request itself, which asking again would not mend."""

    error: Exception


def answer(request: Request, pieces: list[Piece], runtime: _core.Runtime) -> Answer:
    chunk = Chunk(list(map(_readable, pieces)), runtime)
    return {pieces[0].first_row: request.operation(chunk, *request.arguments)}


async def _answer_share(
    request: Request, shares: Shares, dask_worker: distributed.Worker
) -> Answer | _Failure | None:
    results: Answer = {}
    runtime, data = _runtime(dask_worker), dask_worker.data
    # Read through `data`, a piece on disk would push another out, to be written anew each sweep.
    on_disk = getattr(data, "disk", {})
    for keys in shares[dask_worker.address]:
        if not all(key in data for key in keys):
            return None
        pieces: Any = [on_disk[key] if key in on_disk else data[key] for key in keys]
        try:
            # On a thread, so that the worker goes on talking to the scheduler.
            found = await asyncio.to_thread(answer, request, pieces, runtime)
        except Exception as error:
            return _Failure(error)
        results = request.joined([results, found])
        del pieces
    return results
