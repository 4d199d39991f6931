"""Whether the density falls between two sets of points, after Magland and Barnett's ISO-SPLIT."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtr

from gingham._blocks.groups.coordinates import Points
from gingham._blocks.groups.discriminants import discriminant_scores
from gingham._blocks.table_model import Floats, Positions


class Evidence(NamedTuple):
    """What makes a valley."""

    #: Its density is under this share of both peaks', however many the rows.
    depth: float
    #: The level of the test.
    level: float


#: Between sets that were found in other ways. Real tables did alike at depths from 0.5 to 0.8.
CLEAR = Evidence(depth=0.5, level=0.005)
#: Between pieces that were cut from the points themselves, where chance has many more tries.
STRONG = Evidence(depth=0.3, level=0.001)
#: Between sets that have been shown to be apart, where only the depth is in question.
UNTESTED = CLEAR._replace(level=1)
#: With fewer rows a set cannot fill a peak that reaches those levels, even beside an empty valley.
#: It is then tested as the tail of the other set.
FEW_ROWS = 20

#: The way from one set's median, at 0, to the other's, at 1, is cut into twelfths. A valley is two
#: or more of the inner ten, and a peak reaches one to four to either side of a median.
_FROM, _TO = (np.array(np.triu_indices(11, 2))[..., None] + 1) / 12
_REACH = np.arange(1, 5) / 12


class Valley(NamedTuple):
    #: One less its density over that of the lower peak; 0 if there is none.
    separation: float
    #: Which rows lie on the first set's side of it.
    is_first: NDArray[np.bool_]


def valley_between(points: Points, first: Positions, second: Positions, needed: Evidence) -> Valley:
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

    inside, length = count(_FROM, _TO), _TO - _FROM
    near = [count(median - _REACH, median + _REACH) for median in (0, 1)]
    p_values, ratios, is_small = [], [], min(len(first), len(second)) < FEW_ROWS
    for own, other, room in (*near, _FROM), (*near[::-1], 1 - _TO):
        # With a single peak, the density between the medians is at least the lower of theirs. If
        # no tail is heavier than Cauchy's, its inverse root is also convex, so it is higher still.
        away, drop = room + length / 2, np.minimum((own + 1) / (other + 1), 1)
        least = (1 - away + away * np.sqrt(drop)) ** -2 if is_small else 1
        # Of the rows in the valley or near the median, a binomial number is then in the valley.
        chance = least * length / (least * length + 2 * _REACH)
        ratio = inside / length / np.maximum(own / (2 * _REACH), 1e-9)
        is_dip = (ratio < needed.depth) & (room + 1e-9 >= _REACH) & (own > 0)
        by_reach = np.where(is_dip, bdtr(inside, inside + own, chance), 1)
        p_values.append(by_reach.min(axis=1))
        ratios.append(ratio[np.arange(len(ratio)), by_reach.argmin(axis=1)])
    # Among thousands of rows many p-values round to 0, and then the deepest valley is taken.
    surest = np.lexsort((np.maximum(*ratios), np.maximum(*p_values)))[0]
    is_first = scores < (_FROM[surest] + _TO[surest]) / 2
    is_there = np.maximum(*p_values)[surest] < needed.level
    return Valley(float(1 - np.maximum(*ratios)[surest]) if is_there else 0.0, is_first)
