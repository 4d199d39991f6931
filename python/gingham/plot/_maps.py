"""What a model found, in one picture: a few named lines across the samples."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, Normalize, to_rgba_array
from matplotlib.patches import Patch

from gingham._base.words import short
from gingham._report import maps
from gingham._report.biclusters.modules import Modules
from gingham._report.blocks.groups import Groups
from gingham._report.blocks.tables import is_block_model
from gingham._report.maps import INK
from gingham._report.network.nodes import is_network, overview_of
from gingham.plot import _canvas
from gingham.plot._matrices import reordered

NONE_FOUND = "No biclusters were found"
# In lines of the heatmap.
_GAP_BELOW_STRIPS = 0.3


def overview(
    model: Any, X: Any, *, samples: pd.DataFrame | None = None, ax: Axes | None = None
) -> Axes:
    """The map that a report leads with.

    For biclusters, the strongest against the samples. For a block model, the markers of its
    overview against the rows. `samples`, and annotations that `X` carries, give bars of colour.
    For a network, its links in the order of the overview's groups.
    """
    if is_network(model):
        return reordered(overview_of(model, X), X, ax=ax)
    found = Groups(model, X, samples) if is_block_model(model) else Modules(model, X, samples)
    ax = _canvas.axes(ax, (9, 5.5))
    return draw(ax, found.overview()) if len(found) else _canvas.say(ax, NONE_FOUND)


def draw(ax: Axes, heatmap: maps.Map) -> Axes:
    """Line i spans y from i to i + 1, and the strips lie above the first."""
    (height, width), reach = heatmap.values.shape, heatmap.reach
    colours = LinearSegmentedColormap.from_list("", maps.DIVERGING).with_extremes(bad=maps.MISSING)
    cells: dict[str, Any] = {"aspect": "auto", "interpolation": "none"}
    norm, extent = Normalize(-reach, reach), (0, width, height, 0)
    image = ax.imshow(heatmap.values, colours, norm, extent=extent, **cells)
    tops = np.arange(-len(heatmap.strips), 0) - _GAP_BELOW_STRIPS
    for strip, top in zip(heatmap.strips, tops, strict=True):
        bar = to_rgba_array(strip.palette)[strip.codes[None]]
        ax.imshow(bar, extent=(0, width, top + 1, top), **cells)
    ax.set(xlim=(0, width), ylim=(height, min(tops, default=0)), frame_on=False)
    names = [*(strip.name for strip in heatmap.strips), *heatmap.names]
    _canvas.name_ticks(ax, "y", np.r_[tops, :height] + 0.5, names, longest=32)

    labels, widths = zip(*heatmap.runs, strict=True)
    ends = np.cumsum(widths)
    ax.vlines(ends[:-1], 0, height, color=INK, linewidth=0.8)
    if heatmap.sample_names:
        _canvas.name_ticks(ax, "x", np.arange(width) + 0.5, heatmap.sample_names)
    else:
        _canvas.name_ticks(ax, "x", ends - np.divide(widths, 2), labels)
    _canvas.add_key(ax, image, heatmap.unit)
    _add_legend(ax, heatmap.strips)
    return ax


def _add_legend(ax: Axes, strips: list[maps.Strip]) -> None:
    patches = [
        Patch(color=colour, label=short(f"{strip.name}: {label}" if strips[1:] else label))
        for strip in strips
        for label, colour in strip.legend
    ]
    if patches:
        place: dict[str, Any] = {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "ncols": 5}
        style: dict[str, Any] = {"frameon": False, "handlelength": 0.8, "columnspacing": 1}
        for text in ax.legend(handles=patches, fontsize=8, **place, **style).get_texts():
            text.set(**_canvas.AS_TEXT)
