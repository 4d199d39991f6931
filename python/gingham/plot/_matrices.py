"""Whole matrices, as given and as a model orders them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from gingham._blocks.base import BaseBlockModel
from gingham._blocks.tables import as_table
from gingham.plot import _biclusters, _canvas
from gingham.plot._heatmap import Heatmap

MOST_TABLES = 8


def matrix(X: Any, *, ax: Axes | None = None) -> Axes:
    """A heatmap of `X` as it is."""
    table, ax = as_table(X), _canvas.axes(ax)
    Heatmap.as_given(table.matrix, categories=table.categories).draw(ax)
    return ax


def reordered(model: Any, X: Any, *, table: int = 0, ax: Axes | None = None) -> Axes:
    """The fitted matrix `X` in the order of its clusters, with their borders.

    `model` is a block model, of which `table` picks one table, or a biclustering, whose rows are
    shown less their means.
    """
    heatmap, ax = _ordered(model, X, table), _canvas.axes(ax)
    heatmap.draw(ax)
    _add_borders(ax, model, heatmap, table)
    return ax


def before_and_after(
    model: Any, X: Any, *, table: int = 0, ax: Axes | Sequence[Axes] | None = None
) -> list[Axes]:
    """`X` as given beside `reordered`, in the same colours. `ax` is split, or is two axes."""
    heatmap, (before, after) = _ordered(model, X, table), _canvas.panels(ax, [1, 1])
    image = heatmap.draw(after)
    _add_borders(after, model, heatmap, table)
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
    heatmaps = _by_block(model, X)[:MOST_TABLES]
    axes = _canvas.panels(ax, [np.sqrt(len(heatmap.columns) + 4) for heatmap in heatmaps])
    families = model._by_table(model.family_)
    for table, (heatmap, panel) in enumerate(zip(heatmaps, axes, strict=True)):
        heatmap.draw(panel, key="below")
        _add_borders(panel, model, heatmap, table)
        title = _canvas.short(names[table]) if names else f"Table {table}"
        panel.set_title(f"{title}\n{families[table]}", size=9, **_canvas.AS_TEXT)
        if table:
            panel.set(yticks=[], ylabel="")
    return axes


def _ordered(model: Any, X: Any, table: int) -> Heatmap:
    if not isinstance(model, BaseBlockModel):
        return _biclusters.ordered(model, X)
    heatmaps = _by_block(model, X)
    if table not in range(len(heatmaps)):
        raise ValueError(f"there is no table {table!r}")
    return heatmaps[table]


def _by_block(model: Any, X: Any) -> list[Heatmap]:
    check_is_fitted(model)
    found = model._tables(X, reset=False)
    if (count := found[0].matrix.shape[0]) != len(model.row_labels_):
        raise ValueError(f"the model was fitted to {len(model.row_labels_):,} rows, not {count:,}")
    rows = _sorted_by(model.row_labels_)
    return [
        Heatmap(
            table.matrix,
            rows,
            _sorted_by(labels),
            "value" if table.scales is None else "standardised",
            table.categories,
            model.absent,
        )
        for table, labels in zip(found, model._by_table(model.column_labels_), strict=True)
    ]


def _sorted_by(labels: NDArray[Any]) -> NDArray[np.intp]:
    # numpy sorts narrow integers by radix.
    return np.argsort(labels.astype(np.min_scalar_type(labels.max())), kind="stable")


def _add_borders(ax: Axes, model: Any, heatmap: Heatmap, table: int) -> None:
    if not isinstance(model, BaseBlockModel):
        return _biclusters.outline(ax, model, heatmap)
    column_labels = model._by_table(model.column_labels_)[table]
    for axis, labels, lines, span in (
        ("y", model.row_labels_, ax.hlines, len(column_labels)),
        ("x", column_labels, ax.vlines, len(model.row_labels_)),
    ):
        sizes = np.bincount(labels)
        ends = sizes.cumsum()
        lines(ends[:-1], 0, span, color=_canvas.INK, linewidth=0.8 if len(sizes) < 20 else 0.3)
        if len(labels) > _canvas.MOST_NAMES:
            roomy = np.flatnonzero(sizes > len(labels) / 40)
            _canvas.name_ticks(ax, axis, (ends - sizes / 2)[roomy], roomy)
            label = ax.get_xlabel() if axis == "x" else ax.get_ylabel()
            ax.set(**{f"{axis}label": f"{label}, by cluster"})
    return None
