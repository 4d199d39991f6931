"""How strongly each column shows each bicluster: `x[i, j] = level[i] + weight[i] * activity[j]`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import NDArray

from gingham._expression import row_ranges

Floats = NDArray[np.float64]
Masks = NDArray[np.bool_]
Values: TypeAlias = "NDArray[np.floating] | sp.csr_array"

#: With fewer rows outside the biclusters, their mean is too noisy to be a column's own level.
_FEWEST_REFERENCE_ROWS = 50


def row_means(values: Values) -> Floats:
    """The mean of each row's specified cells; NaN if it has none."""
    if is_sparse_without_gaps(values):
        return values.sum(axis=1, dtype=float) / values.shape[1]
    with np.errstate(invalid="ignore"):
        means = [
            np.nansum(band, axis=1) / np.count_nonzero(band == band, axis=1)
            for _, band in bands(values, np.arange(values.shape[0]))
        ]
    return np.concatenate(means)


def is_sparse_without_gaps(values: Values) -> bool:
    return not isinstance(values, np.ndarray) and not np.isnan(values.data).any()


def least_squares(
    values: Values, rows: NDArray[np.intp], weights: Floats, levels: Floats
) -> Floats:
    """Each bicluster's activity in each column, from its specified cells; NaN if there are none.

    `rows` says which row of `values` each column of `weights` and each of `levels` stands for. A
    column's own level, the mean departure of the rows in no bicluster, is taken off first.
    """
    reference = np.count_nonzero(weights, axis=0) == 0
    reference &= reference.sum() >= _FEWEST_REFERENCE_ROWS
    factors = sp.csc_array(np.vstack([weights, reference]))
    products, totals, squares = _sums(values, rows, factors, levels)
    column_levels = products[-1] / totals[-1].clip(1)
    activities = products[:-1]
    with np.errstate(invalid="ignore"):
        for activity, total, square in zip(activities, totals, squares, strict=False):
            activity -= total * column_levels
            activity /= square
    return activities


def _sums(
    values: Values, rows: NDArray[np.intp], factors: sp.csc_array, levels: Floats
) -> tuple[Floats, Floats, Floats]:
    """For each factor and column, sums over specified cells: of weight times cell less level, of
    weights, and of squared weights. Without gaps, the last two are the same for every column."""
    if is_sparse_without_gaps(values):
        cells = values if np.array_equal(rows, np.arange(values.shape[0])) else values[rows]
        products = np.empty((factors.shape[0], values.shape[1]))
        for product, weights in zip(products, factors.toarray(), strict=True):
            members = np.flatnonzero(weights)
            product[:] = weights[members] @ cells[members] - weights[members] @ levels[members]
        return products, factors.sum(axis=1)[:, None], factors.power(2).sum(axis=1)[:, None]
    products, totals, squares = np.zeros((3, factors.shape[0], values.shape[1]))
    for part, band in bands(values, rows):
        band -= levels[part, None]
        missing = np.isnan(band)
        band[missing] = 0
        specified = ~missing if missing.any() else np.ones((len(band), 1))
        products += factors[:, part] @ band
        totals += factors[:, part] @ specified
        squares += factors[:, part].power(2) @ specified
    return products, totals, squares


def remove_batch_means(activities: Floats, batches: NDArray[np.intp]) -> None:
    """Centres each activity within each batch of columns, in place."""
    for activity in activities:
        activity -= pd.Series(activity).groupby(batches).transform("mean").to_numpy()


def masked_means(values: Floats, masks: Masks) -> Floats:
    """The mean of each line's specified values under its mask, as a column; 0 if there are none."""
    counts = np.count_nonzero(masks & ~np.isnan(values), axis=1, keepdims=True)
    means: Floats = np.nansum(values, axis=1, where=masks, keepdims=True) / counts.clip(1)
    return means


def bands(values: Values, rows: NDArray[np.intp]) -> Iterator[tuple[slice, Floats]]:
    """Dense copies of a few of `rows` at a time, with their positions among `rows`."""
    for part in row_ranges(len(rows), len(rows) * values.shape[1]):
        band = values[rows[part]]
        yield part, np.asarray(band if isinstance(band, np.ndarray) else band.toarray(), float)
