"""A frame as a CSV file that is safe to open in a spreadsheet."""

from __future__ import annotations

import codecs
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gingham import _core
from gingham._base.runtime import count_threads
from gingham._io.text import FORMULA


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    """As `frame.to_csv(index=False)` would, but many times faster."""
    runtime = _core.Runtime(count_threads(None))
    header = [(np.zeros(1, np.int64), [_inert(name)]) for name in frame]
    body = [_column(column) for _, column in frame.items()]
    parts = [_core.csv_rows(runtime, columns) for columns in (header, body)]
    with path.open("wb") as file:
        # Excel reads anything beyond ASCII rightly only after a byte-order mark.
        file.writelines(parts if all(map(bytes.isascii, parts)) else [codecs.BOM_UTF8, *parts])


def _column(column: pd.Series[Any]) -> Any:
    if column.dtype in (np.float64, np.int64, np.int32):
        return np.ascontiguousarray(column, np.int64 if column.dtype.kind == "i" else None)
    codes, values = pd.factorize(column)
    return codes.astype(np.int64, copy=False), list(map(_inert, values.tolist()))


def _inert(value: object) -> str:
    """Names that a spreadsheet would run get the apostrophe that marks text."""
    return f"'{value}" if isinstance(value, str) and FORMULA.match(value) else str(value)
