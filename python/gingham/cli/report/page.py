"""A result as one HTML page that needs nothing else."""

from __future__ import annotations

import base64
import hashlib
import io
import warnings
from importlib.resources import files
from typing import Any

import jinja2
import pandas as pd

from gingham._core import VERSION
from gingham.cli.report.result import Picture, Result, Table, readable

MOST_ROWS, MOST_CELLS, MOST_COLUMNS, MOST_CHARACTERS = 5000, 25_000, 24, 200

# Text stays text, for the browser's fonts to draw, and the same plot gives the same bytes.
_SVG: Any = {"svg.fonttype": "none", "svg.hashsalt": "gingham", "font.family": "sans-serif"}


def render(result: Result) -> str:
    template, style, script = (
        files("gingham.cli.report").joinpath(f"page.{suffix}").read_text("utf-8")
        for suffix in ("html", "css", "js")
    )
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.finalize = lambda value: value if hasattr(value, "__html__") else readable(value)
    return environment.from_string(template).render(
        result=result,
        version=VERSION,
        pictures=[(picture, _svg(picture)) for picture in result.pictures],
        tables=[_shown(table) for table in result.tables],
        style=style,
        script=script,
        script_hash=_base64(hashlib.sha256(script.encode()).digest()),
    )


def first_of_each(frame: pd.DataFrame, key: Any) -> pd.DataFrame:
    """As many of each group's first lines as the page has room for."""
    room, rank = _room(frame), frame.groupby(key, sort=False).cumcount()
    allowed = int((rank.value_counts().sort_index().cumsum() <= room).sum())
    return frame[rank < max(allowed, 1)].sort_values(key, kind="stable")


def _room(frame: pd.DataFrame) -> int:
    return min(MOST_ROWS, MOST_CELLS // max(1, min(frame.shape[1], MOST_COLUMNS)))


def _shown(table: Table) -> dict[str, Any]:
    frame = table.frame if table.excerpt is None else table.excerpt
    frame = frame.iloc[: _room(frame), :MOST_COLUMNS]
    columns = [map(_cell, column.tolist()) for _, column in frame.items()]
    return {
        "table": table,
        "headings": [
            (str(name).replace("_", " "), t.kind in "iuf") for name, t in frame.dtypes.items()
        ],
        "rows": list(zip(*columns, strict=True)),
    }


def _cell(value: object) -> str:
    text = readable(value)
    return text if len(text) <= MOST_CHARACTERS else text[:MOST_CHARACTERS] + "…"


def _svg(picture: Picture) -> str:
    import matplotlib as mpl
    from matplotlib.figure import Figure

    from gingham import plot

    file = io.BytesIO()
    with mpl.rc_context(_SVG), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure = Figure(picture.size, layout="constrained")
        draw = getattr(plot, picture.function)
        draw(*picture.arguments, **picture.options, ax=figure.add_subplot())
        figure.savefig(file, format="svg", dpi=120, metadata=dict.fromkeys(["Date", "Creator"]))
    return _base64(file.getvalue())


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
