"""Columns with a line per pair, of which there may be many millions."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Columns = dict[str, NDArray[Any]]
Floats = NDArray[np.float64]

#: Longer columns are kept in single precision.
MOST_PRECISE_LINES = 2_000_000
# Few enough lines for a formula's intermediate values to stay in the processor's cache.
_CHUNK = 1 << 15


def compact(column: NDArray[Any]) -> NDArray[Any]:
    """Numbers in 64 bits, or in 32 if there are very many."""
    return column.astype(_dtype(column, len(column)), copy=False)


def in_chunks(formula: Callable[..., Columns], *inputs: NDArray[Any]) -> Columns:
    """`formula(*inputs)`, which must work line by line, in little more memory than its result."""
    length, columns = len(inputs[0]), {}
    for start in range(0, max(length, 1), _CHUNK):
        lines = slice(start, start + _CHUNK)
        for name, chunk in formula(*(column[lines] for column in inputs)).items():
            if name not in columns:
                columns[name] = np.empty(length, _dtype(chunk, length))
            columns[name][lines] = chunk
    return columns


def _dtype(like: NDArray[Any], length: int) -> Any:
    return f"{like.dtype.kind}{8 if length <= MOST_PRECISE_LINES else 4}"
