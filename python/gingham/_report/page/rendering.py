"""A result as one HTML page that needs nothing else."""

from __future__ import annotations

import base64
import hashlib
from functools import cache
from importlib.resources import files
from typing import Any

from gingham._base.words import cut, readable
from gingham._core import VERSION
from gingham._report import maps
from gingham._report.diagrams import Diagram
from gingham._report.page import images
from gingham._report.page.drawing import Drawing
from gingham._report.page.grid import MOST_DRAWN, grid_of
from gingham._report.result import Result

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


def _source(name: str) -> str:
    return files("gingham._report.page").joinpath(name).read_text("utf-8")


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
    environment.tests["diagram"] = lambda picture: isinstance(picture, Diagram)
    return environment.get_template("page.html")
