"""A matrix of any size as a picture of bounded size."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import scipy.sparse as sp
from matplotlib.axes import Axes
from numpy.typing import NDArray

from gingham._base.labelled import LabelledMatrix
from gingham._report.maps import PIXELS, Positions
from gingham.plot import _canvas


@dataclass
class Heatmap:
    """Rows and columns of a matrix, in the order to draw them."""

    matrix: LabelledMatrix
    rows: Positions
    columns: Positions
    label: str = "value"
    #: The levels that the values are positions in, if they stand for text.
    categories: Any = None

    @classmethod
    def as_given(cls, matrix: LabelledMatrix, **details: Any) -> Heatmap:
        return cls(matrix, np.arange(matrix.shape[0]), np.arange(matrix.shape[1]), **details)

    def pixels(self) -> NDArray[np.float64]:
        """Means over the observed cells behind each pixel, or for text one cell of them."""
        values, rows, columns = self.matrix.values, self.rows, self.columns
        if self.categories is not None:
            return values[np.ix_(rows[_edges(len(rows))[:-1]], columns[_edges(len(columns))[:-1]])]
        if not sp.issparse(values) and values.strides[0] < values.strides[1]:
            return _means(values.T, columns, rows, self.matrix.absent).T
        return _means(values, rows, columns, self.matrix.absent)

    def draw(self, ax: Axes, *, like: Any = None, key: str | None = "right") -> Any:
        """Cell (i, j) spans x from j to j + 1 and y from i to i + 1. Colours are `like`'s."""
        pixels, (height, width) = self.pixels(), (len(self.rows), len(self.columns))
        if like is not None:
            cmap, norm = like.get_cmap(), like.norm
        elif self.categories is None:
            cmap, norm = _canvas.scale(pixels)
        else:
            cmap, norm = _canvas.level_scale(self.categories)
        extent = (0, width, height, 0)
        image = ax.imshow(pixels, cmap, norm, aspect="auto", interpolation="none", extent=extent)
        self._name(ax, "y", self.matrix.row_names, self.rows)
        self._name(ax, "x", self.matrix.column_names, self.columns)
        if key:
            self._add_key(ax, image, below=key == "below")
        return image

    def _name(self, ax: Axes, axis: str, names: Any, order: Positions) -> None:
        shown = order if len(order) <= _canvas.MOST_NAMES else order[:0]
        _canvas.name_ticks(ax, axis, np.arange(len(shown)) + 0.5, names[shown])
        count = f"{len(order):,}" + (f" of {len(names):,}" if len(order) < len(names) else "")
        lines = ("row" if axis == "y" else "column") + "s" * (len(names) > 1)
        ax.set(**{f"{axis}label": f"{count} {lines}"})

    def _add_key(self, ax: Axes, image: Any, *, below: bool) -> None:
        if self.categories is None:
            averaged = max(len(self.rows), len(self.columns)) > PIXELS
            _canvas.add_key(ax, image, self.label + ", averaged" * averaged, below=below)
        else:
            _canvas.add_level_key(ax, image, self.categories, "level", below=below)


def _edges(count: int) -> Positions:
    pixels = min(count, PIXELS)
    return np.arange(pixels + 1) * count // pixels


def _means(values: Any, rows: Positions, columns: Positions, absent: str) -> NDArray[np.float64]:
    """A line of pixels at a time, so that little is ever copied."""
    widths = np.diff(_edges(len(columns)))
    # Columns that are not shown fall in one last pixel, which is cut off.
    pixel_of = np.full(values.shape[1], len(widths))
    pixel_of[columns] = np.repeat(np.arange(len(widths)), widths)

    def add_up(pixels: Positions, weights: Any = None) -> NDArray[Any]:
        return np.bincount(pixels, weights, len(widths) + 1)[:-1]

    lines = []
    for start, stop in pairwise(_edges(len(rows))):
        band = values[np.sort(rows[start:stop])]
        sparse = sp.issparse(band)
        pixels, cells = (pixel_of[band.indices], band.data) if sparse else (pixel_of, band)
        counts = add_up(pixels) if sparse and absent == "missing" else widths * (stop - start)
        if cells.dtype.kind == "f" and (gaps := ~np.isfinite(cells)).any():
            cells = np.where(gaps, 0, cells)
            counts = counts - add_up(pixels, gaps if sparse else gaps.sum(axis=0))
        sums = add_up(pixels, cells if sparse else cells.sum(axis=0, dtype=float))
        lines.append(sums / np.where(counts > 0, counts, np.nan))
    return np.array(lines)
