"""A report's map, drawn by matplotlib."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, Normalize, to_rgba_array
from matplotlib.patches import Patch

from gingham._base.words import short
from gingham._report import maps
from gingham._report.maps import INK
from gingham.plot import _canvas

NONE_FOUND = "No biclusters were found"
# In lines of the heatmap.
_GAP_BELOW_STRIPS = 0.3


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
