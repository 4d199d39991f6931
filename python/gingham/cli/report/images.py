"""Maps and plots as images that a page can hold."""

from __future__ import annotations

import base64
import io
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gingham._findings import maps
from gingham.cli.report.result import Picture

# As many as the eye tells apart; fewer shades make a smaller file.
_SHADES = maps.blend(maps.DIVERGING, 15)
# Text stays text, for the browser's fonts to draw, and the same plot gives the same bytes.
_SVG: Any = {"svg.fonttype": "none", "svg.hashsalt": "gingham", "font.family": "sans-serif"}


def cells(heatmap: maps.Map) -> str:
    """A pixel for each cell, for the browser to stretch."""
    steps = (np.clip(heatmap.values / heatmap.reach, -1, 1) + 1) / 2 * (len(_SHADES) - 1)
    return _png(np.nan_to_num(steps.round(), nan=len(_SHADES)), [*_SHADES, maps.MISSING])


def strip(bar: maps.Strip) -> str:
    return _png(bar.codes[None], bar.palette)


def plot(picture: Picture) -> str:
    import matplotlib as mpl
    from matplotlib.figure import Figure

    import gingham.plot

    file = io.BytesIO()
    with mpl.rc_context(_SVG), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure = Figure(picture.size, layout="constrained")
        draw = getattr(gingham.plot, picture.function)
        draw(*picture.arguments, **picture.options, ax=figure.add_subplot())
        figure.savefig(file, format="svg", dpi=120, metadata=dict.fromkeys(["Date", "Creator"]))
    return _address("svg+xml", file)


def _png(codes: NDArray[Any], palette: Sequence[str]) -> str:
    from PIL import Image

    image, file = Image.fromarray(codes.astype(np.uint8)), io.BytesIO()
    image.putpalette(bytes.fromhex("".join(palette).replace("#", "")))
    image.save(file, "png")
    return _address("png", file)


def _address(kind: str, file: io.BytesIO) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}"
