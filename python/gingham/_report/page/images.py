"""Maps as images that a page can hold."""

from __future__ import annotations

import base64
import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gingham._report import maps

# As many as the eye tells apart; fewer shades make a smaller file.
_SHADES = maps.blend(maps.DIVERGING, 15)


def cells(heatmap: maps.Map) -> str:
    """A pixel for each cell, for the browser to stretch."""
    steps = (np.clip(heatmap.values / heatmap.reach, -1, 1) + 1) / 2 * (len(_SHADES) - 1)
    return _png(np.nan_to_num(steps.round(), nan=len(_SHADES)), [*_SHADES, maps.MISSING])


def strip(bar: maps.Strip) -> str:
    return _png(bar.codes[None], bar.palette)


def _png(codes: NDArray[Any], palette: Sequence[str]) -> str:
    from PIL import Image

    image, file = Image.fromarray(codes.astype(np.uint8)), io.BytesIO()
    image.putpalette(bytes.fromhex("".join(palette).replace("#", "")))
    image.save(file, "png")
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"
