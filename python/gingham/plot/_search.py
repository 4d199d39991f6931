"""How a block model was found, and the coarser models within it."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import EngFormatter, MaxNLocator
from sklearn.utils.validation import check_is_fitted

from gingham._findings.tables import leaf_order
from gingham.plot import _canvas


def search_path(model: Any, *, ax: Axes | None = None) -> Axes:
    """The ICL of each model visited, with the cluster counts of those that were kept."""
    check_is_fitted(model)
    ax, path = _canvas.axes(ax, (6.4, 4)), model.search_path_
    path = path.assign(gain=path["icl"] - path["icl"].iloc[0])
    kept, dropped = path[path["accepted"]], path[~path["accepted"]]
    ax.plot(kept["step"], kept["gain"], "o-", color=_canvas.BLUE, markersize=4, label="kept")
    ax.plot(dropped["step"], dropped["gain"], "x", color=_canvas.ORANGE, ms=4, label="not kept")
    written, last = np.inf, ""
    for line in kept[::-1].itertuples():
        counts = " x ".join(map(str, np.hstack(path.filter(like="clusters").loc[line.Index])))
        if written - line.step > len(path) / 12 and counts != last:
            place, written, last = (line.step, line.gain), line.step, counts
            ax.annotate(counts, place, (-2, 6), textcoords="offset points", ha="right", size=8)
    ax.legend(frameon=False, fontsize=8, loc="lower right")
    ax.margins(0.08)
    return _finish_line(ax, "step", "ICL, above the first model's")


def convergence(model: Any, *, ax: Axes | None = None) -> Axes:
    """The objective after each of a fit's final sweeps."""
    check_is_fitted(model)
    ax, path = _canvas.axes(ax, (6.4, 4)), np.asarray(getattr(model, "objective_path_", ()))
    if not len(path):
        return _canvas.say(ax, "This fit recorded no sweeps")
    ax.plot(np.arange(1, len(path) + 1), path - path[0], "o-", color=_canvas.BLUE, markersize=3)
    return _finish_line(ax, "sweep", "objective, above the first sweep's")


def hierarchy(model: Any, axis: str = "rows", *, table: int = 0, ax: Axes | None = None) -> Axes:
    """A dendrogram of the clusters of "rows" or "columns", by the ICL that merging them loses."""
    check_is_fitted(model)
    if axis not in ("rows", "columns"):
        raise ValueError(f"axis must be 'rows' or 'columns', not {axis!r}")
    ax, merges = _canvas.axes(ax, (6.4, 4)), model.hierarchy_
    merges = merges.assign(loss=(model.icl_ - merges["icl"]).cummax().clip(lower=1))
    merges = merges[merges["axis"] == (0 if axis == "rows" else 1 + table)]
    if merges.empty:
        return _canvas.say(ax, f"The {axis} form one cluster")
    order = leaf_order(merges, merges["axis"].iloc[0], len(merges) + 1)
    floor = merges["loss"].min() / 2
    tips, links = {cluster: (float(x), floor) for x, cluster in enumerate(order)}, []
    for first, second, loss in zip(merges["first"], merges["second"], merges["loss"], strict=True):
        left, right = tips[first], tips.pop(second)
        links.append([left, (left[0], loss), (right[0], loss), right])
        tips[first] = (left[0] + right[0]) / 2, loss
    ax.add_collection(LineCollection(links, color=_canvas.BLUE))
    ax.set(yscale="log", xlim=(-0.5, len(order) - 0.5), ylim=(floor, 3 * merges["loss"].max()))
    ax.yaxis.set_major_formatter(EngFormatter(sep=""))
    ax.minorticks_off()
    ax.set(xlabel=f"{axis[:-1]} cluster", ylabel="ICL lost by merging")
    _canvas.name_ticks(ax, "x", range(len(order)), order)
    _canvas.open_frame(ax)
    return ax


def _finish_line(ax: Axes, xlabel: str, ylabel: str) -> Axes:
    ax.set(xlabel=xlabel, ylabel=ylabel)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    _canvas.open_frame(ax)
    return ax
