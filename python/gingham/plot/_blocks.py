"""A block model in one number a block."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from gingham._report.blocks.tables import by_table
from gingham._report.maps import INK
from gingham.plot import _canvas

_MOST_WRITTEN = 12


def blocks(model: Any, *, table: int = 0, ax: Axes | None = None) -> Axes:
    """Each block's probability, mean or ratio of observed to expected, with the clusters' sizes.

    For categories, each block's likeliest level and its probability. `table` picks one of a
    `MultipleLatentBlockModel`'s.
    """
    check_is_fitted(model)
    if table not in range(len(by_table(model, "family_"))):
        raise ValueError(f"there is no table {table!r}")
    names = "block_means_", "block_quantity_", "block_parameters_", "column_labels_", "categories_"
    values, quantity, parameters, labels, categories = (
        by_table(model, name)[table] for name in names
    )
    ax, written = _canvas.axes(ax), values
    if quantity == "likeliest level":
        values, written = parameters.argmax(axis=-1), parameters.max(axis=-1)
        image = _draw(ax, values, *_canvas.level_scale(categories))
        _canvas.add_level_key(ax, image, categories, quantity)
    elif quantity == "observed / expected":
        reach = float(np.clip(max(values.max(), 1 / values.min()), 1.01, 32))
        image = _draw(ax, values, _canvas.colours(_canvas.DIVERGING), LogNorm(1 / reach, reach))
        key, ticks = _canvas.add_key(ax, image, quantity), [1 / reach, 1, reach]
        key.set_ticks(ticks, labels=[f"{tick:.3g}" for tick in ticks])
        key.minorticks_off()
    else:
        image = _draw(ax, values, *_canvas.scale(values))
        _canvas.add_key(ax, image, quantity)
    if max(values.shape) <= _MOST_WRITTEN:
        _write(ax, image, written)
    for axis, members in ("y", model.row_labels_), ("x", labels):
        sizes = np.bincount(members)
        named = np.arange(0, len(sizes), 1 + len(sizes) // 31)
        _canvas.name_ticks(ax, axis, named, [f"{k} ({sizes[k]:,})" for k in named])
    ax.set(xlabel="column cluster (size)", ylabel="row cluster (size)")
    return ax


def _draw(ax: Axes, values: NDArray[Any], colours: Any, norm: Any) -> Any:
    return ax.imshow(values, colours, norm, aspect="auto", interpolation="none")


def _write(ax: Axes, image: Any, values: NDArray[Any]) -> None:
    dark = image.to_rgba(image.get_array())[..., :3] @ [0.3, 0.6, 0.1] < 0.5
    for (row, column), value in np.ndenumerate(values):
        text = f"{value:.2g}" if abs(value) < 10 else f"{value:.3g}"
        colour = "white" if dark[row, column] else INK
        ax.text(column, row, text, color=colour, ha="center", va="center", size=8, in_layout=False)
