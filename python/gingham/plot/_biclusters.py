"""Biclusters: their cells, their rows' profiles and their overlaps."""

from __future__ import annotations

from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PatchCollection
from matplotlib.colors import Normalize
from matplotlib.patches import Rectangle
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from gingham._base.labelled import LabelledMatrix
from gingham._report.biclusters.modules import Modules, fitted_matrix
from gingham._report.maps import BLUE, INK, ORANGE, Positions, observed_mean, spread
from gingham.plot import _canvas, _maps
from gingham.plot._heatmap import Heatmap
from gingham.plot._maps import NONE_FOUND

MOST_OUTLINED = 10
MOST_PROFILES = 150


def bicluster(
    model: Any,
    X: Any,
    index: int = 0,
    *,
    samples: pd.DataFrame | None = None,
    ax: Axes | None = None,
) -> Axes:
    """A heatmap of one bicluster's 40 strongest rows: its own columns, then the others.

    Columns run from the one that shows it most. Rows that go the other way lie below a dashed
    line. `samples`, and annotations that `X` carries, give bars of colour.
    """
    modules, ax = _modules(model, X, index, samples), _canvas.axes(ax)
    if not len(modules):
        return _canvas.say(ax, NONE_FOUND)
    _maps.draw(ax, modules.heatmap(index, _canvas.MOST_NAMES))
    up, down = modules.genes(index, _canvas.MOST_NAMES)
    if len(up) and len(down):
        ax.axhline(len(up), color=INK, linewidth=1.5, linestyle="--")
    rows, columns = model.get_shape(index)
    ax.set_xlabel(f"Bicluster {index}: {rows:,} rows, on the first {columns:,} columns")
    return ax


def profiles(model: Any, X: Any, index: int = 0, *, ax: Axes | None = None) -> Axes:
    """A line for each row of one bicluster across its columns, less the row's usual level.

    Columns are in the order of `bicluster`, and inverted rows are dashed. At most 150 rows are
    drawn; the thick line is the mean of all.
    """
    modules, ax = _modules(model, X, index), _canvas.axes(ax)
    if not len(modules):
        return _canvas.say(ax, NONE_FOUND)
    rows, columns = model.get_indices(index)[0], spread(modules.samples(index)[0], MOST_PROFILES)
    cells, places = modules.cells(index, rows)[:, columns], np.arange(len(columns))
    signs = np.where(model.inverted_[index, rows], -1, 1)
    kinds = (1, "rows", BLUE, "-"), (-1, "inverted rows", ORANGE, "--")
    for sign, label, colour, dashes in kinds:
        lines = cells[spread(np.flatnonzero(signs == sign), MOST_PROFILES)]
        if len(lines):
            points = np.stack(np.broadcast_arrays(places, lines), axis=-1)
            alpha = float(np.clip(3 / np.sqrt(len(rows)), 0.15, 0.8))
            style: dict[str, Any] = {"color": colour, "linestyle": dashes, "alpha": alpha}
            style["rasterized"] = lines.size > 1000
            ax.add_collection(LineCollection(list(points), linewidth=0.8, label=label, **style))
    ax.plot(places, observed_mean(cells.T * signs), color=INK, label="mean")
    named = spread(places, _canvas.MOST_NAMES)
    _canvas.name_ticks(ax, "x", named, modules.matrix.column_names[columns[named]])
    ax.set(title=f"Bicluster {index}", ylabel="value less the row's usual level")
    ax.legend(frameon=False, fontsize=8, ncols=3, loc="upper center")
    ax.margins(x=0.02, y=0.12)
    _canvas.open_frame(ax)
    return ax


def overlap(model: Any, *, ax: Axes | None = None) -> Axes:
    """The Jaccard index between the cells of each pair of biclusters."""
    # The metrics load much of scikit-learn, which no other plot needs.
    from gingham.metrics._biclusters import jaccard

    check_is_fitted(model)
    ax, count = _canvas.axes(ax, (5.6, 4.8)), len(model.rows_)
    if not count:
        return _canvas.say(ax, NONE_FOUND)
    shares = jaccard(model, model)
    np.fill_diagonal(shares, 0)
    colours, norm = _canvas.colours(_canvas.SEQUENTIAL), Normalize(0, max(shares.max(), 0.1))
    image = ax.imshow(shares, colours, norm, interpolation="none")
    _canvas.add_key(ax, image, "share of cells in common (Jaccard)")
    named = np.arange(0, count, 1 + count // 21)
    for axis in "xy":
        _canvas.name_ticks(ax, axis, named, named)
    ax.set(xlabel="bicluster", ylabel="bicluster")
    return ax


def ordered(model: Any, X: Any) -> Heatmap:
    """Members first. A large matrix keeps only enough other lines to serve as background."""
    matrix = fitted_matrix(model, X)
    rows, columns = (_by_membership(mask[:MOST_OUTLINED]) for mask in (model.rows_, model.columns_))
    if not len(model.rows_):
        return Heatmap.as_given(matrix)
    values = matrix.values
    if sp.issparse(values):
        return Heatmap(matrix, rows, columns)
    centred = np.zeros(values.shape, np.result_type(values, np.float32))
    centred[rows] = values[rows] - observed_mean(values[rows])[:, None]
    shown = LabelledMatrix(centred, matrix.row_names, matrix.column_names)
    return Heatmap(shown, rows, columns, "value less row mean")


def outline(ax: Axes, model: Any, heatmap: Heatmap) -> None:
    """Biclusters that share lines cannot all be contiguous, so some are drawn in pieces."""
    boxes = []
    for index in range(min(len(model.rows_), MOST_OUTLINED)):
        runs = (
            _runs(model.rows_[index, heatmap.rows]),
            _runs(model.columns_[index, heatmap.columns]),
        )
        pieces = [Rectangle((x, y), width, height) for (y, height), (x, width) in product(*runs)]
        boxes += pieces
        plate = {"facecolor": "white", "edgecolor": "none", "pad": 1}
        ax.text(*pieces[0].get_xy(), str(index), size=7, va="top", bbox=plate)
    ax.add_collection(PatchCollection(boxes, facecolor="none", edgecolor=INK, lw=0.8))


def _modules(model: Any, X: Any, index: int, samples: pd.DataFrame | None = None) -> Modules:
    modules = Modules(model, X, samples)
    if index not in range(len(modules) or 1):
        raise ValueError(f"there is no bicluster {index!r}; {len(modules)} were found")
    return modules


def _by_membership(masks: NDArray[np.bool_]) -> Positions:
    # In Gray code order, lines that two biclusters share lie between the two.
    rank = (2 ** np.arange(len(masks))[::-1]) @ np.logical_xor.accumulate(masks, axis=0)
    members = np.flatnonzero(masks.any(axis=0))
    others = spread(np.flatnonzero(~masks.any(axis=0)), max(len(members), 200))
    return np.r_[members[np.argsort(-rank[members], kind="stable")], others]


def _runs(mask: NDArray[np.bool_]) -> list[tuple[int, int]]:
    """The start and length of the longest few runs of True, longest first."""
    starts, stops = np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2).T
    return sorted(zip(starts, stops - starts, strict=True), key=lambda run: -run[1])[:8]
