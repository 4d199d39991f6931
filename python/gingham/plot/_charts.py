"""Points and lines: a block model's rows and how it was found, and drug-safety signals."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator

from gingham._base.words import amount
from gingham._report import charts
from gingham._report.blocks.groups import Groups
from gingham._report.blocks.tables import is_block_model
from gingham._report.maps import GREY
from gingham._report.network.nodes import is_network
from gingham.plot import _canvas


def search_path(model: Any, *, ax: Axes | None = None) -> Axes:
    """The ICL of each model visited, with the cluster counts of those that were kept."""
    return _draw(charts.search_path(model), ax)


def convergence(model: Any, *, ax: Axes | None = None) -> Axes:
    """The objective after each of a fit's final sweeps."""
    return _draw(charts.convergence(model), ax)


def hierarchy(model: Any, axis: str = "rows", *, table: int = 0, ax: Axes | None = None) -> Axes:
    """A dendrogram of the clusters of "rows" or "columns", by the ICL that merging them loses."""
    return _draw(charts.hierarchy(model, axis, table), ax)


def scatter(model: Any, X: Any, *, ax: Axes | None = None) -> Axes:
    """A block model's rows, each near its neighbours, coloured by the overview's groups.

    Distinct groups lie apart, and the parts of a continuum touch. Of many rows, a sample is drawn.
    """
    if not is_block_model(model) or is_network(model):
        raise ValueError(f"expected a block model of tables, not {type(model).__name__}")
    return _draw(Groups(model, X).scatter(), ax)


def signals(pairs: pd.DataFrame, *, top: int = 12, ax: Axes | None = None) -> Axes:
    """Reporting ratios before and after adjusting for co-prescription and strata.

    Parameters
    ----------
    pairs : DataFrame
        From `pharmacovigilance.detect_signals`. Filter it to see one drug or effect.
    top : int, default=12
        How many signals to show, and how many of the pairs that adjusting explained away.
    """
    return _draw(charts.signals(pairs, top), ax)


def forest(pairs: pd.DataFrame, *, top: int = 30, ax: Axes | None = None) -> Axes:
    """Adjusted ratios with their 95% intervals, and the cases behind each.

    Parameters
    ----------
    pairs : DataFrame
        From `pharmacovigilance.drug_profile`, or any lines of `detect_signals`.
    top : int, default=30
        How many of the first lines to show.
    """
    return _draw(charts.forest(pairs, top), ax)


def trend(periods: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """A pair's adjusted ratio and 95% interval as its reports came in, over each period's cases.

    Parameters
    ----------
    periods : DataFrame
        From `pharmacovigilance.trend`.
    """
    chart = charts.trend(periods)
    ax = _draw(chart, ax)
    if not chart.message:
        cases = charts.since_first_report(periods)["cases"]
        bars = ax.inset_axes((0, 0, 1, 1), sharex=ax, zorder=0, frame_on=False)
        bars.bar(range(len(cases)), cases, color=GREY, alpha=0.4)
        bars.yaxis.set_major_locator(MaxNLocator(integer=True))
        bars.yaxis.set_label_position("right")
        bars.yaxis.tick_right()
        bars.xaxis.set_visible(False)
        bars.set_ylabel("cases in the period (bars)")
    return ax


def _draw(chart: charts.Chart, ax: Axes | None) -> Axes:
    n_lines = len(chart.y.names)
    ax = _canvas.axes(ax, (8, 1.5 + 0.22 * max(n_lines, 4)) if n_lines else (6.4, 4))
    if chart.message:
        return _canvas.say(ax, chart.message)
    for axis, name, add_line in (chart.x, "x", ax.axvline), (chart.y, "y", ax.axhline):
        ax.set(**{f"{name}scale": "log" if axis.is_log else "linear", f"{name}label": axis.label})
        if axis.baseline is not None:
            add_line(axis.baseline, color=GREY, linewidth=0.6)
    for paths in chart.paths:
        ax.add_collection(LineCollection(list(paths.corners), color=paths.colour, linewidth=1))
    for points in chart.points:
        face = "white" if points.is_hollow else points.colour
        size = 1.5 if chart.is_scatter else 4
        style: dict[str, Any] = {
            "color": points.colour,
            "markerfacecolor": face,
            "markersize": size,
        }
        ax.plot(points.x, points.y, "o-" if points.is_joined else "o", label=points.label, **style)
    for x, y, text in chart.notes:
        font: dict[str, Any] = {"size": 10, "weight": "bold"} if chart.is_scatter else {"size": 8}
        shift = 0, -4 if chart.is_scatter else 6
        ax.annotate(text, (x, y), shift, textcoords="offset points", ha="center", **font)
    ax.margins(0.06)
    _add_ticks(ax, "x", chart.x)
    _add_ticks(ax, "y", chart.y)
    if chart.cases:
        cases = ax.secondary_yaxis("right")
        cases.set_ticks(range(n_lines), chart.cases, size=8)
        cases.set_ylabel("cases", size=8)
        cases.tick_params(length=0)
        cases.spines["right"].set_visible(False)
    if any(points.label for points in chart.points):
        ax.legend(frameon=False, fontsize=8, ncols=3, loc="lower right", bbox_to_anchor=(1, 1))
    if chart.title:
        ax.set_title(chart.title, loc="left", size=10, **_canvas.AS_TEXT)
    _canvas.open_frame(ax)
    if chart.is_scatter:
        ax.set_axis_off()
    return ax


def _add_ticks(ax: Axes, name: str, axis: charts.Axis) -> None:
    ticks = ax.xaxis if name == "x" else ax.yaxis
    if axis.names:
        named = np.flatnonzero(axis.names)
        _canvas.name_ticks(ax, name, named, np.take(axis.names, named), longest=80)
        ends = -0.6, len(axis.names) - 0.4
        ax.set(**{f"{name}lim": ends if name == "x" else ends[::-1]})
    elif axis.is_log:
        places = charts.log_ticks(*ticks.get_view_interval())
        ticks.set_ticks(places, list(map(amount, places)))
        ticks.set_ticks([], minor=True)
    elif name == "x":
        ticks.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
