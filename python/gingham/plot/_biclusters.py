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

from gingham._base.input import as_matrix
from gingham._base.labelled import LabelledMatrix
from gingham.plot import _canvas
from gingham.plot._heatmap import Heatmap, Positions

MOST_OUTLINED = 10
MOST_PROFILES = 150
NONE_FOUND = "No biclusters were found"


def bicluster(model: Any, X: Any, index: int = 0, *, ax: Axes | None = None) -> Axes:
    """A heatmap of one bicluster's rows: its own columns, then some others for contrast.

    Each row is shown less its mean in the bicluster. Inverted rows come last, and are marked.
    """
    matrix, ax = _fitted_matrix(model, X, index), _canvas.axes(ax)
    if not len(model.rows_):
        return _canvas.say(ax, NONE_FOUND)
    rows, own, cells, signs = _centred(model, matrix, index)
    own = own[np.argsort(_mean(cells[:, own] * signs[:, None], axis=0), kind="stable")]
    others = _spread(np.flatnonzero(~model.columns_[index]), max(len(own), 8))
    names = matrix.row_names[rows]
    if len(rows) <= _canvas.MOST_NAMES:
        names = [
            f"{_canvas.short(n, 20)}{' (-)' * (s < 0)}"
            for n, s in zip(names, signs.tolist(), strict=True)
        ]
    shown = LabelledMatrix(cells, names, matrix.column_names)
    Heatmap(shown, np.arange(len(rows)), np.r_[own, others], "value less row mean").draw(ax)
    ax.axvline(len(own), color=_canvas.INK, linewidth=1.5)
    if inverted := int((signs < 0).sum()):
        ax.axhline(len(rows) - inverted, color=_canvas.INK, linewidth=1.5, linestyle="--")
        ax.set_ylabel(f"{len(rows):,} rows; {inverted:,} inverted, below the dashes")
    ax.set_xlabel(f"{len(own):,} columns" + f", then {len(others):,} others" * bool(len(others)))
    ax.set_title(f"Bicluster {index}")
    return ax


def profiles(model: Any, X: Any, index: int = 0, *, ax: Axes | None = None) -> Axes:
    """A line for each row of one bicluster across its columns, less the row's mean.

    Inverted rows are dashed. At most 150 rows are drawn; the thick line is the mean of all.
    """
    matrix, ax = _fitted_matrix(model, X, index), _canvas.axes(ax)
    if not len(model.rows_):
        return _canvas.say(ax, NONE_FOUND)
    rows, own, cells, signs = _centred(model, matrix, index)
    own = _spread(own, MOST_PROFILES)
    cells, places = cells[:, own], np.arange(len(own))
    kinds = (1, "rows", _canvas.BLUE, "-"), (-1, "inverted rows", _canvas.ORANGE, "--")
    for sign, label, colour, dashes in kinds:
        lines = cells[_spread(np.flatnonzero(signs == sign), MOST_PROFILES)]
        if len(lines):
            points = np.stack(np.broadcast_arrays(places, lines), axis=-1)
            alpha = float(np.clip(3 / np.sqrt(len(rows)), 0.15, 0.8))
            style: dict[str, Any] = {"color": colour, "linestyle": dashes, "alpha": alpha}
            style["rasterized"] = lines.size > 1000
            ax.add_collection(LineCollection(list(points), linewidth=0.8, label=label, **style))
    ax.plot(places, _mean(cells * signs[:, None], axis=0), color=_canvas.INK, label="mean")
    named = _spread(places, _canvas.MOST_NAMES)
    _canvas.name_ticks(ax, "x", named, matrix.column_names[own[named]])
    ax.set(title=f"Bicluster {index}", ylabel="value less row mean")
    ax.legend(frameon=False, fontsize=8, ncols=3, loc="upper center")
    ax.margins(x=0.02, y=0.12)
    _canvas.open_frame(ax)
    return ax


def overlap(model: Any, *, ax: Axes | None = None) -> Axes:
    """The Jaccard index between the cells of each pair of biclusters."""
    check_is_fitted(model)
    ax, count = _canvas.axes(ax, (5.6, 4.8)), len(model.rows_)
    if not count:
        return _canvas.say(ax, NONE_FOUND)
    rows, columns = (
        mask[:, mask.any(axis=0)].astype(np.float32) for mask in (model.rows_, model.columns_)
    )
    shared = (rows @ rows.T).astype(float) * (columns @ columns.T)
    jaccard = shared / (shared.diagonal() + shared.diagonal()[:, None] - shared)
    np.fill_diagonal(jaccard, 0)
    colours, norm = _canvas.colours(_canvas.SEQUENTIAL), Normalize(0, max(jaccard.max(), 0.1))
    image = ax.imshow(jaccard, colours, norm, interpolation="none")
    _canvas.add_key(ax, image, "share of cells in common (Jaccard)")
    named = np.arange(0, count, 1 + count // 21)
    for axis in "xy":
        _canvas.name_ticks(ax, axis, named, named)
    ax.set(xlabel="bicluster", ylabel="bicluster")
    return ax


def ordered(model: Any, X: Any) -> Heatmap:
    """Members first. A large matrix keeps only enough other lines to serve as background."""
    matrix = _fitted_matrix(model, X, 0)
    rows, columns = (_by_membership(mask[:MOST_OUTLINED]) for mask in (model.rows_, model.columns_))
    if not len(model.rows_):
        return Heatmap.as_given(matrix)
    values = matrix.values
    if sp.issparse(values):
        return Heatmap(matrix, rows, columns)
    centred = np.zeros(values.shape, np.result_type(values, np.float32))
    centred[rows] = values[rows] - _mean(values[rows], axis=1)[:, None]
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
    ax.add_collection(PatchCollection(boxes, facecolor="none", edgecolor=_canvas.INK, lw=0.8))


def _fitted_matrix(model: Any, X: Any, index: int) -> LabelledMatrix:
    check_is_fitted(model)
    matrix, fitted = as_matrix(X), (model.rows_.shape[1], model.columns_.shape[1])
    if matrix.shape != fitted:
        raise ValueError(f"the model was fitted to shape {fitted}, not {matrix.shape}")
    if index not in range(len(model.rows_) or 1):
        raise ValueError(f"there is no bicluster {index!r}; {len(model.rows_)} were found")
    pairs = (matrix.row_names, model.row_names_), (matrix.column_names, model.column_names_)
    names = (fitted if isinstance(own, pd.RangeIndex) else own for own, fitted in pairs)
    return LabelledMatrix(matrix.values, *names)


def _centred(model: Any, matrix: LabelledMatrix, index: int) -> tuple[Any, Any, Any, Any]:
    """A bicluster's rows, inverted ones last; its columns; those rows whole; and their signs."""
    rows, own = model.get_indices(index)
    rows = rows[np.argsort(model.inverted_[index, rows], kind="stable")]
    cells = matrix.values[rows]
    cells = cells.toarray() if sp.issparse(cells) else cells
    signs = np.where(model.inverted_[index, rows], -1, 1)
    return rows, own, cells - _mean(cells[:, own], axis=1)[:, None], signs


def _mean(cells: NDArray[Any], axis: int) -> NDArray[np.float64]:
    """`nanmean` without its warning."""
    return np.nansum(cells, axis, float) / np.maximum((~np.isnan(cells)).sum(axis), 1)


def _spread(positions: Positions, most: int) -> Positions:
    return positions[np.linspace(0, len(positions) - 1, min(len(positions), most)).astype(int)]


def _by_membership(masks: NDArray[np.bool_]) -> Positions:
    # In Gray code order, lines that two biclusters share lie between the two.
    rank = (2 ** np.arange(len(masks))[::-1]) @ np.logical_xor.accumulate(masks, axis=0)
    members = np.flatnonzero(masks.any(axis=0))
    others = _spread(np.flatnonzero(~masks.any(axis=0)), max(len(members), 200))
    return np.r_[members[np.argsort(-rank[members], kind="stable")], others]


def _runs(mask: NDArray[np.bool_]) -> list[tuple[int, int]]:
    """The start and length of the longest few runs of True, longest first."""
    starts, stops = np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2).T
    return sorted(zip(starts, stops - starts, strict=True), key=lambda run: -run[1])[:8]
