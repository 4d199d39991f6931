"""Whether the density falls between two sets of points, after Magland and Barnett's ISO-SPLIT."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtr

from gingham._blocks.groups.coordinates import Points
from gingham._blocks.table_model import Floats, Positions

#: A valley must be shown to be less dense than this share of both peaks, so that a faint dip does
#: not count merely because the rows are many.
DEPTH = 0.9
#: Eight rows beyond an empty stretch can reach this level, and the slices of a continuum seldom do.
LEVEL = 0.005

#: The way from one set's median, at 0, to the other's, at 1, is cut into twelfths. A valley is two
#: or more of the inner ten, and a peak reaches one to four to either side of a median.
_FROM, _TO = (np.array(np.triu_indices(11, 2))[..., None] + 1) / 12
_REACH = np.arange(1, 5) / 12


class Valley(NamedTuple):
    #: One less its density over that of the lower peak; 0 if there is none.
    separation: float
    #: Which rows lie on the first set's side of it.
    is_first: NDArray[np.bool_]


def valley_between(points: Points, first: Positions, second: Positions) -> Valley:
    """The surest valley along the discriminant of two sets of rows, in whitened coordinates."""
    both = points.take(np.r_[first, second]).within_strata()
    scores = discriminant_scores(both[: len(first)], both[len(first) :])
    start, end = np.median(scores[: len(first)]), np.median(scores[len(first) :])
    if not end > start:
        return Valley(0.0, scores < 0.5)
    scores = (scores - start) / (end - start)
    in_order = np.sort(scores)

    def count(low: Floats, high: Floats) -> Positions:
        return np.searchsorted(in_order, high) - np.searchsorted(in_order, low)

    # If a valley were no lower than DEPTH times a peak, then of the rows in either, a binomial
    # number would be in the valley.
    inside, length = count(_FROM, _TO), _TO - _FROM
    chance = DEPTH * length / (DEPTH * length + 2 * _REACH)
    p_values, densities = [], []
    for median, room in (0, _FROM), (1, 1 - _TO):
        near = count(median - _REACH, median + _REACH)
        by_reach = np.where(room + 1e-9 >= _REACH, bdtr(inside, inside + near, chance), 1)
        p_values.append(by_reach.min(axis=1))
        densities.append((near / (2 * _REACH))[by_reach.argmin(axis=1)])
    surest = np.maximum(*p_values).argmin()
    is_first = scores < (_FROM[surest] + _TO[surest]) / 2
    if np.maximum(*p_values)[surest] >= LEVEL:
        return Valley(0.0, is_first)
    peak = np.minimum(*densities)[surest]
    return Valley(float(1 - inside[surest, 0] / length[surest, 0] / peak), is_first)


def discriminant_scores(first: Floats, second: Floats) -> Floats:
    """Each row's place on Fisher's discriminant, from 0 at the first mean to 1 at the second.

    Each is placed by the discriminant of all the other rows, since one that was fitted to the row
    itself would make a valley of its own. The Sherman-Morrison formula gives them all at once.
    """
    sizes, width = np.array([len(first), len(second)]), first.shape[1]
    residuals = np.r_[first - first.mean(axis=0), second - second.mean(axis=0)]
    difference = second.mean(axis=0) - first.mean(axis=0)
    # The prior is the pooled covariance, the identity here, with the least proper weight.
    inverse = np.linalg.inv(residuals.T @ residuals + (width + 2) * np.eye(width))
    leverages = np.einsum("ij,ij->i", residuals @ inverse, residuals)
    along = residuals @ (inverse @ difference)
    # Without its row r, a mean of n moves by -r / (n - 1), and the scatter loses r r' n / (n - 1).
    moves = np.repeat([1, -1] / np.maximum(sizes - 1, 1), sizes)
    stretch = np.repeat(sizes / np.maximum(sizes - 1, 1), sizes)
    boost = stretch / (1 - stretch * leverages)
    moved = along + moves * leverages
    distances = difference @ inverse @ difference + moves * (along + moved) + boost * moved**2
    return np.repeat([0, 1], sizes) + boost * moved / np.maximum(distances, 1e-300)
