"""As much of a frame as a page has room for, packed for the page's script to search and sort."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gingham._base.words import cut, readable

#: The lines in view at a time.
MOST_DRAWN = 200
_MOST_COLUMNS, _LONGEST_CELL = 24, 200
# A cell's position among the texts of its column, and a comma.
_BYTES_PER_CELL = 5


@dataclass
class Grid:
    #: Each with whether its column holds numbers.
    headings: list[tuple[str, bool]]
    #: For each column, its distinct texts and each line's position among them.
    columns: list[tuple[list[str], NDArray[np.intp]]]
    n_lines: int

    def first_lines(self) -> list[tuple[str, ...]]:
        cells = ([texts[code] for code in codes[:MOST_DRAWN]] for texts, codes in self.columns)
        return list(zip(*cells, strict=True))

    def as_json(self) -> str:
        """With no "<", so that no text can end the script element that holds it."""
        columns = [{"texts": texts, "codes": codes.tolist()} for texts, codes in self.columns]
        return json.dumps(columns, separators=(",", ":"), ensure_ascii=False).replace(
            "<", r"\u003c"
        )


def grid_of(frame: pd.DataFrame, most_bytes: int = 100_000) -> Grid:
    frame = frame.iloc[:, :_MOST_COLUMNS]
    bytes_per_line = _BYTES_PER_CELL * max(1, frame.shape[1])
    frame = frame.iloc[: most_bytes // bytes_per_line]
    columns = [_factorized(column) for _, column in frame.items()]
    # A text is paid for by the first line that has it.
    costs = np.full(len(frame), bytes_per_line)
    for texts, codes in columns:
        first = np.unique(codes, return_index=True)[1]
        costs[first] += np.array([len(text.encode()) + 3 for text in texts], int)
    n_lines = int(np.searchsorted(costs.cumsum(), most_bytes, "right"))
    return Grid(
        [(str(name).replace("_", " "), t.kind in "iuf") for name, t in frame.dtypes.items()],
        [
            (texts[: codes[:n_lines].max(initial=-1) + 1], codes[:n_lines])
            for texts, codes in columns
        ],
        n_lines,
    )


def _factorized(column: pd.Series[Any]) -> tuple[list[str], NDArray[np.intp]]:
    """Texts are numbered in order of appearance."""
    if column.dtype == np.float64:
        column = pd.Series(_rounded(column.to_numpy()))
    codes, values = pd.factorize(column, use_na_sentinel=False)
    return [cut(readable(value), _LONGEST_CELL) for value in values.tolist()], codes


def _rounded(numbers: NDArray[np.float64]) -> NDArray[np.float64]:
    """To the three digits, or the whole number, that will be shown, so that few are distinct."""
    with np.errstate(all="ignore"):
        unit = np.minimum(10 ** (np.floor(np.log10(np.abs(numbers))) - 2), 1)
        rounded = np.rint(numbers / unit) * unit
    return np.where(np.isfinite(rounded), rounded, numbers)
