"""A result as one HTML page that needs nothing else."""

from __future__ import annotations

import base64
import hashlib
from functools import cache
from importlib.resources import files
from typing import Any

import pandas as pd

from gingham._core import VERSION
from gingham._findings import maps
from gingham._findings.words import cut, readable
from gingham.cli.report import images
from gingham.cli.report.drawing import Drawing
from gingham.cli.report.grid import MOST_DRAWN, grid_of
from gingham.cli.report.result import Result

_MOST_LINES_SHARED = 5000
_LONGEST_TEXT = 400


def render(result: Result, *, beside_files: bool = True) -> str:
    """`beside_files` is whether the tables' CSV files will lie next to the page."""
    script = _source("page.js")
    return _template().render(
        result=result,
        beside_files=beside_files,
        version=VERSION,
        most_drawn=MOST_DRAWN,
        style=_source("page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def first_of_each(frame: pd.DataFrame, key: Any) -> pd.DataFrame:
    """As many of each group's first lines as the page has room for."""
    rank = frame.groupby(key, sort=False).cumcount()
    allowed = int((rank.value_counts().sort_index().cumsum() <= _MOST_LINES_SHARED).sum())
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
    environment.globals |= {"images": images, "grid_of": grid_of, "Drawing": Drawing}
    environment.globals["shades"] = maps.DIVERGING
    environment.tests["map"] = lambda picture: isinstance(picture, maps.Map)
    return environment.get_template("page.html")
