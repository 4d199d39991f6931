"""Rising curves that take measurements to their normal scores."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from gingham import _core
from gingham._blocks.table_model import Floats, Positions, ratio

#: A straight curve spans so many standard deviations each way.
REACH = 1e4


class Curves(NamedTuple):
    """A line of knots for each curve; see `src/lbm/src/curves.rs`."""

    places: Floats
    heights: Floats
    log_slopes_at: Floats

    def step(self) -> _core.Step:
        return _core.Step.curves(*self)

    def at_zero(self) -> tuple[Floats, Floats]:
        """Each curve's height and log-derivative at zero."""
        zeros, heights = np.zeros((1, len(self.places))), np.empty(len(self.places), np.float32)
        log_slopes = _core.Shard([(zeros, [self.step()])], _core.Runtime(1)).log_jacobian(heights)
        return heights.astype(float), log_slopes

    def through_origin(self) -> Curves:
        """The curves lowered so that zero stays zero, as a sparse matrix needs."""
        return self._replace(heights=self.heights - self.at_zero()[0][:, None])

    def where(self, chosen: Floats, other: Curves) -> Curves:
        """These curves where `chosen`, and the others elsewhere."""
        pairs = zip(self, other, strict=True)
        return Curves(*(np.where(chosen[:, None], *pair) for pair in pairs))

    def inverse(self, heights: Floats, columns: Positions) -> Floats:
        """The places at which the curves of these columns reach these heights."""
        count, length = self.places.shape
        curves = columns % count
        heights = heights.clip(self.heights[curves, 0], self.heights[curves, -1])
        # The curves are set end to end, so that one interpolation serves them all.
        gap = 3 * REACH
        knots = self.heights + gap * np.arange(count)[:, None]
        position = np.interp(heights + gap * curves, knots.ravel(), np.arange(count * length))
        before = np.clip(position.astype(int), curves * length, (curves + 1) * length - 2)
        low, high = self.places.ravel()[before], self.places.ravel()[before + 1]
        return low + (position - before) * (high - low)


def straight(means: Floats, deviations: Floats, length: int) -> Curves:
    heights = np.broadcast_to(np.linspace(-REACH, REACH, length), (len(means), length))
    places = means[:, None] + deviations[:, None] * heights
    return Curves(places, heights, np.full(places.shape, np.nan))


def resolutions(samples: Floats) -> Floats:
    """The least gap between two values in each sorted line, or NaN if it has no two."""
    gaps = np.diff(samples, axis=1, append=np.nan)
    return np.fmin.reduce(np.where(gaps > 0, gaps, np.nan), axis=1)


def normal_scores(samples: Floats, resolution: Floats) -> tuple[Curves, Floats]:
    """A curve for each sorted line, with NaN last; and the variance that its ties hide.

    Tied values stand for a stretch of the normal law. They get its mean, and the variance within
    it is added back to every cell, which is what breaking ties at random would give on average.
    """
    counts = np.maximum(np.count_nonzero(~np.isnan(samples), axis=1), 1)[:, None]
    length = int(np.clip(2 * counts.max() ** (1 / 3), 4, 32))
    # The end knots are the second values from each end, so that no single cell is one.
    reach = -ndtri(np.minimum(1.5 / counts, 0.25))
    ranks = (ndtr(reach * np.linspace(-1, 1, length)) * counts).astype(int)
    places = np.nan_to_num(np.take_along_axis(samples, ranks, axis=1))
    below, through = _count_before(samples, places, False), _count_before(samples, places, True)
    through = np.maximum(through, below + 1)
    share, ends = (through - below) / counts, ndtri(np.array([below, through]) / counts)
    density = np.exp(-0.5 * ends**2) / np.sqrt(2 * np.pi)
    moment = np.where(np.isfinite(ends), ends, 0) * density
    heights, squares = (density[0] - density[1]) / share, 1 + (moment[0] - moment[1]) / share
    # Shorter runs are only rounding, and their share would be mostly chance.
    tied = through - below >= np.maximum(np.gradient(ranks, axis=1), 5)
    # A tie spreads over one step of the resolution, and its stretch of the law has this entropy.
    entropy = np.log(share * np.sqrt(2 * np.pi)) + squares / 2
    lone = np.ptp(places, axis=1, keepdims=True) == 0
    log_slopes = np.where(tied | lone, entropy - np.log(resolution)[:, None], np.nan)
    first = np.diff(below, axis=1, prepend=-1) > 0
    # A block can consist of tied cells alone, so the variance is that of the average tied cell.
    ties = (tied | lone) * first * share
    hidden = ratio(np.sum(ties * (squares - heights**2), axis=1), np.maximum(ties.sum(axis=1), 0.1))
    return Curves(places, heights, _filled(log_slopes, places, heights)), hidden


def _count_before(samples: Floats, places: Floats, inclusive: bool) -> Floats:
    """`np.searchsorted`, for every line at once."""
    low, high = np.zeros(places.shape, int), np.full(places.shape, samples.shape[1])
    for _ in range(samples.shape[1].bit_length()):
        middle = np.minimum((low + high) // 2, samples.shape[1] - 1)
        values = np.take_along_axis(samples, middle, axis=1)
        before = values <= places if inclusive else values < places
        low, high = np.where(before, middle + 1, low), np.where(before, high, middle)
    return low


def _filled(log_slopes: Floats, places: Floats, heights: Floats) -> Floats:
    """Untied knots get the slope from the knot before them to the one after."""
    runs, rises = (np.gradient(values, axis=1) for values in (places, heights))
    overall = ratio(np.ptp(heights, axis=1), np.ptp(places, axis=1))[:, None]
    slopes = np.where(runs > 0, ratio(rises, runs), overall)
    return np.where(np.isnan(log_slopes), np.log(np.maximum(slopes, 1e-300)), log_slopes)
