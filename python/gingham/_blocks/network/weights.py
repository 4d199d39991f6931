"""Weights as measurements on the links: a score for each, less what its two nodes add."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from scipy.special import ndtri

from gingham._blocks.families import Gaussian
from gingham._blocks.network.links import Links
from gingham._blocks.table_model import Floats, Positions, ratio

#: The shape of a prior that holds every block's variance at one value. Blocks with variances of
#: their own would follow the ties and the tails of real weights.
FIXED = 1e6
#: Turns of fitting the blocks' means and the nodes' strengths to each other's residuals.
TURNS = 6
#: The least share of the scores' variance that is noise. Those turns fit no more closely.
LEAST_NOISE = 0.01


@dataclass(frozen=True)
class Scores:
    #: "logarithms", "normal scores" or, in models saved by 0.2.0, "thirds".
    scale: str
    #: What each node adds to a score as a source and as a target.
    strengths: Floats | None = None
    #: What a score gains for each unit of `_both_busy`. Counts of quiet nodes stop at one, so
    #: their logarithms are not additive (Tukey's one degree of freedom, 1949).
    synergy: float = 0.0

    def of(self, links: Links, zeros: bool) -> Links:
        """With `zeros`, the pairs that are not linked get scores too."""
        pairs = links.with_stored_zeros() if zeros else links.values
        scores = _SCALES[self.scale](pairs.data) - self.offsets(links)
        return replace(
            links, values=sp.csr_array((scores, pairs.indices, pairs.indptr), pairs.shape)
        )

    def offsets(self, links: Links) -> Floats | float:
        """What the two nodes add to the score of each link."""
        if self.strengths is None:
            return 0.0
        sources, targets = links.ends
        added = self.strengths[0][sources] + self.strengths[1][targets]
        return added + self.synergy * _both_busy(links)

    def in_words(self) -> str:
        return f"the {self.scale} of the weights"


def quantiles(weights: Floats) -> Floats:
    """The share of weights below each, with ties counting half."""
    _, inverse, counts = np.unique(weights, return_inverse=True, return_counts=True)
    return ((counts.cumsum() - counts / 2) / len(weights))[inverse]


def _logarithms(weights: Floats) -> Floats:
    """Held within the range of a normal sample of their size, so that a stray makes no group."""
    logs = np.log(weights)
    reach = logs.std() * np.sqrt(2 * np.log(len(logs)))
    return logs.clip(logs.mean() - reach, logs.mean() + reach)


def _thirds(weights: Floats) -> Floats:
    grades = 2 * np.floor(3 * quantiles(weights)) + (weights > 0)
    return 1.0 + np.unique(grades, return_inverse=True)[1]


_SCALES = {
    "logarithms": _logarithms,
    "normal scores": lambda weights: ndtri(quantiles(weights)),
    "thirds": _thirds,
}


def _both_busy(links: Links) -> Floats:
    """For each link, the product of its nodes' log total weights, each centred."""
    sizes = abs(links.values.data)
    totals = (np.bincount(end, sizes) for end in links.ends)
    logs = (
        np.log(total + (total == 0))[end] for total, end in zip(totals, links.ends, strict=True)
    )
    source, target = (log - log.mean() for log in logs)
    return np.asarray(source * target, float)


def block_means(values: Floats, blocks: Positions) -> Floats:
    """For each value, the mean of those in its block."""
    return ratio(np.bincount(blocks, values), np.bincount(blocks))[blocks]


def scores_around(links: Links, labels: NDArray[Any], corrected: bool) -> tuple[Scores, Gaussian]:
    """Fit `score = block's mean + what the two nodes add + noise` by least squares.

    The variance is the larger of those within and between groups: if it were too small for either
    kind of block, the noise there would pass for more groups.
    """
    scale = "logarithms" if links.values.data.min() > 0 else "normal scores"
    values, blocks = _SCALES[scale](links.values.data), links.blocks(labels)
    scores = Scores(scale, np.full((2, links.n_nodes), values.mean() / 2))
    freedom = np.ones(len(values))
    if corrected:
        scores = Scores(scale, *_strengths(values, links, blocks))
        # Each strength takes one degree of freedom from its node's links.
        freedom -= sum(1 / np.bincount(end)[end] for end in links.ends)
    residuals, overall = values - scores.offsets(links), values.var() or 1.0
    inside = np.equal(*(labels[end] for end in links.ends))
    squares = np.bincount(inside, (residuals - block_means(residuals, blocks)) ** 2)
    free = np.bincount(inside, freedom.clip(0))
    found = ((squares + overall) / (free + 1))[free > 0].max(initial=0) or overall
    variance = max(found, _rounding(values), LEAST_NOISE * overall)
    prior = 0.0, float(variance / overall), FIXED, float(FIXED * variance)
    return scores, Gaussian(prior, 0.0, float(np.sqrt(overall)))


def _strengths(values: Floats, links: Links, blocks: Positions) -> tuple[Floats, float]:
    """The strengths and their synergy, by backfitting: each term in turn takes what the others leave."""
    (sources, targets), degrees = links.ends, links.present.totals
    added, residuals = np.full(degrees.shape, values.mean() / 2), values
    synergy, busy = 0.0, _both_busy(links)
    busy -= block_means(busy, blocks)
    for _ in range(TURNS):
        residuals = residuals - block_means(residuals, blocks)
        slope = float(ratio(busy @ residuals, busy @ busy + 1))
        synergy, residuals = synergy + slope, residuals - slope * busy
        sums = [
            np.bincount(end, residuals, links.n_nodes) for end in links.ends[: 1 + links.directed]
        ]
        # Two thirds of a step, since a node and its partners all move at once.
        step = ratio(sums, 1.5 * degrees)
        added, residuals = added + step, residuals - step[0][sources] - step[1][targets]
    return added, synergy


def _rounding(values: Floats) -> float:
    """The variance that ties hide, if each stands for values spread up to the nearest other."""
    levels, counts = np.unique(values, return_counts=True)
    gaps = np.diff(levels)
    nearest = np.minimum(np.r_[gaps[:1], gaps], np.r_[gaps, gaps[-1:]])
    return float(counts @ nearest**2 / (12 * len(values))) if len(gaps) else 0.0
