"""What kind of numbers a matrix of expression holds, which way round it lies, and its parts."""

from __future__ import annotations

from collections.abc import Iterator
from enum import Enum
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

_CELLS_SEEN = 200_000
#: The cells of a large matrix that are copied at a time.
_BAND_CELLS = 2**21
# Few base-2 logarithms of expression pass this, and few unlogged matrices stay below it.
LARGEST_LOGARITHM = 30
_LEAST_INTENSITY = 1000


class Scale(Enum):
    """The values say how a note calls each."""

    COUNTS = "raw counts"
    ABUNDANCES = "estimated counts or TPM"
    INTENSITIES = "intensities that are not logged"
    #: Logarithms, ratios, scores, and whatever else needs no preparation.
    EVEN = "values on an even scale"


def scale_of(values: Any) -> Scale:
    cells = some_cells(values)
    positive, negative = cells[cells > 0], -cells[cells < 0]
    if not len(positive):
        return Scale.EVEN
    # Salmon and RSEM give whole numbers but for the reads that genes share. So may a mass
    # spectrometer, but no small ones.
    mostly_whole = np.mean(positive == np.rint(positive)) > 0.5
    if mostly_whole and not len(negative) and positive.min() < _LEAST_INTENSITY:
        # Logs and scores that are stored as whole numbers are about symmetric.
        skewed = np.mean((positive - positive.mean()) ** 3) > 1.5 * positive.std() ** 3
        largest = np.fmax.reduce(values.data if sp.issparse(values) else values, axis=None)
        return Scale.COUNTS if skewed and largest >= 10 else Scale.EVEN
    if positive.max() <= LARGEST_LOGARITHM or not _spans_magnitudes(positive):
        return Scale.EVEN
    if len(negative):
        # Subtracting a background leaves negative intensities, but only small ones.
        one_sided = np.quantile(positive, 0.99) > 3 * np.quantile(negative, 0.99)
        return Scale.INTENSITIES if one_sided else Scale.EVEN
    has_zeros = sp.issparse(values) or len(positive) < len(cells)
    return Scale.ABUNDANCES if has_zeros else Scale.INTENSITIES


def some_cells(values: Any) -> NDArray[np.float64]:
    """A fixed sample of the stored cells that are not missing."""
    cells = values.data if sp.issparse(values) else values
    if cells.size > _CELLS_SEEN:
        cells = cells.flat[np.sort(np.random.default_rng(0).integers(cells.size, size=_CELLS_SEEN))]
    return np.asarray(cells[np.isfinite(cells)], float)


def row_ranges(n_rows: int, n_cells: int) -> Iterator[slice]:
    """Consecutive bands of rows, each with few enough of the `n_cells` to copy."""
    height = max(1, n_rows * _BAND_CELLS // max(1, n_cells))
    return (slice(first, first + height) for first in range(0, n_rows, height))


def _spans_magnitudes(positive: NDArray[np.float64]) -> bool:
    """Whether each step up the tail multiplies the values, as a few outliers would not.

    A log-normal law takes these steps of 1.3 once its logarithms have a deviation of 0.43.
    """
    *steps, top = np.quantile(positive, [0.5, 0.75, 0.9, 0.98, 0.999])
    return bool(top > LARGEST_LOGARITHM and (np.diff(np.log(steps)) > np.log(1.3)).all())


def has_genes_in_columns(row_totals: NDArray[Any], column_totals: NDArray[Any]) -> bool:
    """For unlogged values: genes' totals differ by orders of magnitude, and samples' far less."""

    def spread(totals: NDArray[Any]) -> float:
        logs = np.log2(totals[totals > 0])
        return float(np.ptp(np.quantile(logs, [0.25, 0.75]))) if len(logs) else 0.0

    return spread(column_totals) > max(1, 2 * spread(row_totals))
