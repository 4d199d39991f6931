"""Finding the identical rows of sparse tables, so that each is swept once, with a weight."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import NDArray

from gingham._blocks.rows.chunk import Piece, is_mapped
from gingham._blocks.table_model import Positions


class Distinct(NamedTuple):
    """The first of each set of identical rows, weighted by the whole set."""

    pieces: list[Piece]
    #: Where each of them is among all the rows, and where each of all the rows is among them.
    firsts: Positions
    places: Positions


def distinct_rows(pieces: list[Piece]) -> Distinct | None:
    """The distinct rows, if sweeping those alone saves enough to be worth a copy."""
    # Up to 10,000 rows, a sweep takes under a millisecond anyway.
    if pieces[0].matrix.shape[0] <= 10_000 or not all(map(_holds_whole_numbers, pieces)):
        return None
    matrices = [piece.matrix for piece in pieces]
    # Repeats grow commoner with more rows, so a table whose start has few is left alone.
    per_row = 1 + sum(matrix.nnz for matrix in matrices) // matrices[0].shape[0]
    head = _fingerprints([matrix[: min(100_000, 1 + 2_000_000 // per_row)] for matrix in matrices])
    if len(pd.unique(head)) > 0.85 * len(head):
        return None
    copies = pd.factorize(_fingerprints(matrices))[0]
    firsts = np.flatnonzero(np.diff(np.maximum.accumulate(copies), prepend=-1))
    repeats = np.bincount(copies, pieces[0].weights)
    # Single precision counts exactly up to here.
    if repeats.max() >= 2**24:
        return None
    weights = repeats.astype(np.float32)
    return Distinct([Piece(matrix[firsts], 0, weights) for matrix in matrices], firsts, copies)


def _holds_whole_numbers(piece: Piece) -> bool:
    matrix = piece.matrix
    if not sp.issparse(matrix) or piece.pending or is_mapped(matrix):
        return False
    return matrix.dtype.kind != "f" or bool(np.all(matrix.data == 1))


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
