"""Whole matrices, as given and as a model orders them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from matplotlib.axes import Axes

from gingham._base.tables import as_table
from gingham._base.words import short
from gingham._report.blocks import tables as fitted
from gingham._report.maps import (
    INK,
    Positions,
    leaf_order,
    observed_mean,
    ranks_in,
    spread,
    standardised,
)
from gingham._report.names import legible
from gingham._report.network.nodes import is_network
from gingham.plot import _biclusters, _canvas
from gingham.plot._heatmap import Heatmap

MOST_TABLES = 8
# A few columns whose spreads differ tenfold are in different units, or may as well be.
_MOST_MEASURES, _WIDEST_SPREADS = 100, 10
# A cluster gets a label if it has this share of its axis.
_LEAST_LABELLED = 1 / 40


def matrix(X: Any, *, ax: Axes | None = None) -> Axes:
    """A heatmap of `X` as it is."""
    table, ax = as_table(X), _canvas.axes(ax)
    Heatmap.as_given(table.matrix, categories=table.categories).draw(ax)
    return ax


def reordered(model: Any, X: Any, *, table: int = 0, ax: Axes | None = None) -> Axes:
    """The fitted matrix `X` in the order of its clusters, with their borders.

    `model` is a block model, of which `table` picks one table, or a biclustering, whose rows are
    shown less their means. Like clusters lie side by side, and a marker names each of columns.
    """
    view, ax = _view(model, X, table), _canvas.axes(ax)
    view.draw(ax)
    return ax


def before_and_after(
    model: Any, X: Any, *, table: int = 0, ax: Axes | Sequence[Axes] | None = None
) -> list[Axes]:
    """`X` as given beside `reordered`, in the same colours. `ax` is split, or is two axes."""
    view, (before, after) = _view(model, X, table), _canvas.panels(ax, [1, 1])
    image, heatmap = view.draw(after), view.heatmap
    given = replace(heatmap, rows=np.sort(heatmap.rows), columns=np.sort(heatmap.columns))
    given.draw(before, like=image, key=None)
    before.set_title("As given")
    after.set_title("Reordered")
    return [before, after]


def tables(
    model: Any, X: Any, *, names: Sequence[str] = (), ax: Axes | Sequence[Axes] | None = None
) -> list[Axes]:
    """The tables of a `MultipleLatentBlockModel` side by side on their shared rows.

    `names` are their titles. `ax` is split, or is a list of axes. The first eight are drawn.
    """
    views = _block_views(model, X, slice(MOST_TABLES))
    axes = _canvas.panels(ax, [np.sqrt(len(view.heatmap.columns) + 4) for view in views])
    for table, (view, panel) in enumerate(zip(views, axes, strict=True)):
        view.draw(panel, key="below")
        title = short(names[table]) if names else f"Table {table}"
        panel.set_title(title, size=9, **_canvas.AS_TEXT)
        if table:
            panel.set(yticks=[], ylabel="")
    return axes


class _Outlined:
    """A matrix in the order of a model's biclusters."""

    def __init__(self, model: Any, X: Any) -> None:
        self.model, self.heatmap = model, _biclusters.ordered(model, X)

    def draw(self, ax: Axes) -> Any:
        image = self.heatmap.draw(ax)
        _biclusters.outline(ax, self.model, self.heatmap)
        return image


class _Partition:
    """One axis of a block model, with its clusters in the order of the hierarchy."""

    def __init__(self, labels: Any, merges: pd.DataFrame, axis: int, names: Any) -> None:
        leaves = leaf_order(merges, axis, labels.max() + 1)
        self.order: Positions = np.argsort(ranks_in(leaves)[labels], kind="stable")
        self.sizes, self.names = np.bincount(labels)[leaves], np.asarray(names)[leaves]

    def label(self, ax: Axes, axis: str) -> None:
        if len(self.order) > _canvas.MOST_NAMES:
            roomy = self.sizes > _LEAST_LABELLED * len(self.order)
            middles = self.sizes.cumsum() - self.sizes / 2
            _canvas.name_ticks(ax, axis, middles[roomy], self.names[roomy])
            title = (ax.xaxis if axis == "x" else ax.yaxis).label
            title.set_text(f"{title.get_text()}, by cluster")


class _Checkerboard:
    """One table in the order of a model's blocks."""

    def __init__(self, heatmap: Heatmap, rows: _Partition, columns: _Partition) -> None:
        self.heatmap = replace(heatmap, rows=rows.order, columns=columns.order)
        self.rows, self.columns = rows, columns

    def draw(self, ax: Axes, key: str = "right") -> Any:
        image = self.heatmap.draw(ax, key=key)
        for lines, along, across in (
            (ax.hlines, self.rows, self.columns),
            (ax.vlines, self.columns, self.rows),
        ):
            width = 0.8 if len(along.sizes) < 20 else 0.3
            lines(along.sizes.cumsum()[:-1], 0, len(across.order), color=INK, lw=width)
        self.rows.label(ax, "y")
        self.columns.label(ax, "x")
        return image


def _view(model: Any, X: Any, table: int) -> _Outlined | _Checkerboard:
    if is_network(model):
        nodes = _Partition(model.labels_, model.hierarchy_, 0, range(model.n_clusters_))
        return _Checkerboard(Heatmap.as_given(model.as_tables(X)[0]), nodes, nodes)
    if not fitted.is_block_model(model):
        return _Outlined(model, X)
    views = _block_views(model, X, slice(table, table + 1))
    if not views:
        raise ValueError(f"there is no table {table!r}")
    return views[0]


def _block_views(model: Any, X: Any, which: slice) -> list[_Checkerboard]:
    data, merges = fitted.Tables(model, X), model.hierarchy_
    rows = _Partition(model.row_labels_, merges, 0, range(model.n_row_clusters_))
    named = any(cells.matrix.column_names.dtype.kind == "O" for cells in data.cells)
    markers = model.markers(data.rows(slice(None)), 3) if named else None
    views = []
    for table, cells in list(enumerate(data.cells))[which]:
        labels = fitted.by_table(model, "column_labels_")[table]
        titles = [str(cluster) for cluster in range(labels.max() + 1)]
        if markers is not None:
            first = [members[0] for members in fitted.leading_columns(model, table, markers)]
            titles = [
                f"{k}: {name}" for k, name in enumerate(legible(cells.matrix.column_info)[first])
            ]
        heatmap = _in_like_units(Heatmap.as_given(cells.matrix, categories=cells.categories))
        views.append(_Checkerboard(heatmap, rows, _Partition(labels, merges, 1 + table, titles)))
    return views


def _in_like_units(heatmap: Heatmap) -> Heatmap:
    values = heatmap.matrix.values
    if heatmap.categories is not None or sp.issparse(values) or values.shape[1] > _MOST_MEASURES:
        return heatmap
    sample = np.asarray(values[spread(heatmap.rows, 1000)]).T
    spreads = np.sqrt(observed_mean((sample - observed_mean(sample)[:, None]) ** 2))
    if spreads.max() <= _WIDEST_SPREADS * spreads.min(initial=np.inf, where=spreads > 0):
        return heatmap
    scaled = replace(heatmap.matrix, values=standardised(np.asarray(values).T).T)
    return replace(heatmap, matrix=scaled, label="standardised")
