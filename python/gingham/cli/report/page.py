"""A result as one HTML page that needs nothing else."""

from __future__ import annotations

import base64
import hashlib
import html
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

import pandas as pd

from gingham._core import VERSION
from gingham._findings import maps
from gingham._findings.words import cut, readable
from gingham.cli.report import images
from gingham.cli.report.result import Result

# What one table may take of the page.
MOST_ROWS, MOST_CELLS, MOST_COLUMNS, MOST_BYTES = 5000, 25_000, 24, 400_000
_LONGEST_TEXT = 400


class Grid(NamedTuple):
    """The part of a frame that the page has room for."""

    #: Each with whether its column holds numbers.
    headings: list[tuple[str, bool]]
    #: In HTML.
    rows: list[str]


def render(result: Result, *, beside_files: bool = True) -> str:
    """`beside_files` is whether the tables' CSV files will lie next to the page."""
    script = _source("page.js")
    return _template().render(
        result=result,
        beside_files=beside_files,
        version=VERSION,
        style=_source("page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def first_of_each(frame: pd.DataFrame, key: Any) -> pd.DataFrame:
    """As many of each group's first lines as the page has room for."""
    room, rank = _room(frame), frame.groupby(key, sort=False).cumcount()
    allowed = int((rank.value_counts().sort_index().cumsum() <= room).sum())
    return frame[rank < max(allowed, 1)].sort_values(key, kind="stable")


def _source(name: str) -> str:
    return files("gingham.cli.report").joinpath(name).read_text("utf-8")


@cache
def _template() -> Any:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(_source), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    environment.finalize = lambda value: value if hasattr(value, "__html__") else readable(value)
    environment.filters["cut"] = lambda text, length=_LONGEST_TEXT: cut(readable(text), length)
    environment.globals |= {"images": images, "grid_of": _grid, "shades": maps.DIVERGING}
    return environment.get_template("page.html")


def _room(frame: pd.DataFrame) -> int:
    """The number of lines that fit, going by the length of a few of them."""
    some = frame.iloc[:: 1 + len(frame) // 50, :MOST_COLUMNS]
    bytes_per_line = sum(len(row.encode()) for row in _rows(some)) / max(len(some), 1)
    return min(
        MOST_ROWS, MOST_CELLS // max(1, some.shape[1]), int(MOST_BYTES / (1 + bytes_per_line))
    )


def _grid(frame: pd.DataFrame) -> Grid:
    frame = frame.iloc[: _room(frame) if len(frame) > 50 else None, :MOST_COLUMNS]
    kinds = frame.dtypes.items()
    return Grid([(str(name).replace("_", " "), t.kind in "iuf") for name, t in kinds], _rows(frame))


def _rows(frame: pd.DataFrame) -> list[str]:
    columns = []
    for _, column in frame.items():
        opening = "<td class=n>" if column.dtype.kind in "iuf" else "<td>"
        texts = (cut(readable(cell), _LONGEST_TEXT // 2) for cell in column.tolist())
        columns.append([opening + html.escape(text) for text in texts])
    return ["<tr>" + "".join(cells) for cells in zip(*columns, strict=True)]
