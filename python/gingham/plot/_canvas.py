"""Axes, colours and labels that all the plots share."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Colormap, Normalize
from numpy.typing import ArrayLike, NDArray

from gingham._base.words import short
from gingham._report.maps import GREY

# ColorBrewer's maps and viridis, all safe for colour-blind readers.
SEQUENTIAL, DIVERGING, LEVELS = "YlGnBu", "RdBu_r", "viridis"

MOST_NAMES = 40
# Names are the user's text: "$" starts no formula.
AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}


def axes(ax: Axes | None, size: tuple[float, float] = (6.4, 4.8)) -> Axes:
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt

    return plt.figure(figsize=size, layout="constrained").add_subplot()


def panels(ax: Axes | Sequence[Axes] | None, widths: Sequence[float]) -> list[Axes]:
    """Axes side by side: those given, or new ones that take the place of `ax`."""
    if ax is not None and not isinstance(ax, Axes):
        if len(ax) != len(widths):
            raise ValueError(f"this plot needs {len(widths)} axes, but got {len(ax)}")
        return list(ax)
    host = axes(ax, (max(10, 1.6 * len(widths)), 4.8))
    figure, place = host.figure, host.get_subplotspec()
    if place is None:
        raise ValueError("give a subplot, or a list of axes, as ax")
    host.remove()
    grid = place.subgridspec(1, len(widths), width_ratios=widths)
    return [figure.add_subplot(grid[0, column]) for column in range(len(widths))]


def say(ax: Axes, message: str) -> Axes:
    """What an empty result looks like."""
    ax.text(0.5, 0.5, message, ha="center", va="center", color=GREY, transform=ax.transAxes)
    ax.set(xticks=[], yticks=[])
    return ax


def name_ticks(
    ax: Axes, axis: str, places: ArrayLike, names: Iterable[object], longest: int = 24
) -> None:
    labels = [short(name, longest) for name in names]
    upright = axis == "y" or len(labels) * (1 + max(map(len, labels), default=0)) <= 36
    ticks = ax.xaxis if axis == "x" else ax.yaxis
    ticks.set_ticks(places, labels, rotation=0 if upright else 90, **AS_TEXT)
    ticks.set_tick_params(length=0, labelsize=8 if len(labels) <= 28 else 6)


def colours(name: str) -> Colormap:
    return mpl.colormaps[name].with_extremes(bad=GREY)


def scale(values: NDArray[Any], centre: float = 0.0) -> tuple[Colormap, Normalize]:
    """Two hues if values lie on both sides of `centre`. A few extremes do not set the range."""
    finite = values[np.isfinite(values)]
    if not finite.size:
        return colours(SEQUENTIAL), Normalize(0, 1)
    low, high = np.quantile(finite, [0.01, 0.99]) if finite.size > 400 else (0, 0)
    if low == high:
        low, high = finite.min(), finite.max()
    if low < centre < high:
        reach = max(centre - low, high - centre)
        return colours(DIVERGING), Normalize(centre - reach, centre + reach)
    return colours(SEQUENTIAL), Normalize(low, high if high > low else low + 1)


def level_scale(levels: NDArray[Any]) -> tuple[Colormap, Normalize]:
    return colours(LEVELS).resampled(len(levels)), Normalize(-0.5, len(levels) - 0.5)


def add_key(ax: Axes, image: Any, label: str, *, below: bool = False) -> Any:
    if np.ma.is_masked(image.get_array()):
        label += "\ngrey: missing" if below else "; grey: missing"
    location = "bottom" if below else "right"
    key = ax.figure.colorbar(image, ax=ax, location=location, fraction=0.04, pad=0.02, aspect=25)
    key.set_label(label, size=8)
    key.ax.tick_params(labelsize=7)
    key.outline.set_visible(False)
    return key


def add_level_key(
    ax: Axes, image: Any, levels: NDArray[Any], label: str, *, below: bool = False
) -> None:
    shown = np.arange(0, len(levels), 1 + len(levels) // 20)
    names = [short(f"{name:g}" if isinstance(name, float) else name, 16) for name in levels[shown]]
    turn = 90 if below and len("".join(names)) > 16 else 0
    add_key(ax, image, label, below=below).set_ticks(shown, labels=names, rotation=turn, **AS_TEXT)


def open_frame(ax: Axes) -> None:
    ax.spines[["top", "right"]].set_visible(False)
