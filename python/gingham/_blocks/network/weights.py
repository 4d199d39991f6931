"""Weights as measurements on the links: a score for each, less what its two nodes add."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from scipy.special import ndtri

from gingham._blocks.families import Gaussian
from gingham._blocks.network.links import Links, quantiles
from gingham._blocks.table_model import Floats, Positions, ratio

#: The shape of a prior that holds every block's variance at one value. Blocks with variances of
#: their own would follow the ties and the tails of real weights.
FIXED = 1e6
#: Turns of fitting the blocks' means and the nodes' strengths to each other's residuals. Each
#: leaves about a third of the error.
TURNS = 6
#: The least share of the scores' variance that is noise. Those turns fit no more closely.
LEAST_NOISE = 0.01


@dataclass(frozen=True)
class Repeats:
    """What a score gains from how often its pair would be linked, were links free to repeat.

    Many weights add up events, and a linked pair has had at least one. So a weight grows with its
    nodes' activity where the rate is high, as inside a group, and not where it is low. With
    strengths alone, the busy nodes of each group would become a group of their own.
    """

    #: The groups around which it was fitted, and their links for each product of two degrees.
    labels: NDArray[Any]
    rates: Floats
    slope: float = 1.0

    @classmethod
    def around(cls, links: Links, labels: NDArray[Any]) -> Repeats:
        sent, received = (np.bincount(labels, degrees) for degrees in links.present.totals)
        flows = np.bincount(links.blocks(labels), minlength=len(sent) ** 2)
        return cls(labels, ratio(flows, np.outer(sent, received).ravel()))

    def of(self, links: Links) -> Floats:
        """`slope * log(1 + rate)` for each link."""
        (sent, received), (sources, targets) = links.present.totals, links.ends
        rates = sent[sources] * received[targets] * self.rates[links.blocks(self.labels)]
        return self.slope * np.log1p(rates)


@dataclass(frozen=True)
class Scores:
    #: "logarithms", "normal scores" or, in models saved by 0.2.0, "thirds".
    scale: str
    #: What each node adds to a score as a source and as a target.
    strengths: Floats | None = None
    repeats: Repeats | None = None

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
        added: Floats = self.strengths[0][sources] + self.strengths[1][targets]
        return added + self.repeats.of(links) if self.repeats else added


def _logarithms(weights: Floats) -> Floats:
    """Held within the range of a normal sample of their size, so that a stray makes no group."""
    logs = np.log(weights)
    reach = logs.std() * np.sqrt(2 * np.log(len(logs)))
    return np.asarray(logs.clip(logs.mean() - reach, logs.mean() + reach), float)


def _thirds(weights: Floats) -> Floats:
    grades = 2 * np.floor(3 * quantiles(weights)) + (weights > 0)
    return np.unique(grades, return_inverse=True)[1].astype(float) + 1


_SCALES = {
    "logarithms": _logarithms,
    "normal scores": lambda weights: ndtri(quantiles(weights)),
    "thirds": _thirds,
}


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
        scores = Scores(scale, *_effects(values, links, labels))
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


def _effects(values: Floats, links: Links, labels: NDArray[Any]) -> tuple[Floats, Repeats]:
    """The slope is that of the scores on the repeats, once each is rid of blocks and strengths."""
    repeats, blocks = Repeats.around(links, labels), links.blocks(labels)
    (of_values, y), (of_repeats, x) = (
        _strengths(each, links, blocks) for each in (values, repeats.of(links))
    )
    # The 1 is a ridge, for networks whose rates hardly vary within a block.
    slope = float(x @ y / (x @ x + 1))
    return of_values - slope * of_repeats, replace(repeats, slope=slope)


def _strengths(values: Floats, links: Links, blocks: Positions) -> tuple[Floats, Floats]:
    """The strengths and the residuals, by backfitting."""
    (sources, targets), degrees = links.ends, links.present.totals
    added, residuals = np.full(degrees.shape, values.mean() / 2), values
    sizes = np.bincount(blocks)
    for _ in range(TURNS):
        residuals = residuals - ratio(np.bincount(blocks, residuals), sizes)[blocks]
        sums = [
            np.bincount(end, residuals, links.n_nodes) for end in links.ends[: 1 + links.directed]
        ]
        # Two thirds of a step, since a node and its partners all move at once.
        step = ratio(sums, 1.5 * degrees)
        added, residuals = added + step, residuals - step[0][sources] - step[1][targets]
    return added, residuals


def _rounding(values: Floats) -> float:
    """The variance that ties hide, if each stands for values spread up to the nearest other."""
    levels, counts = np.unique(values, return_counts=True)
    gaps = np.diff(levels)
    nearest = np.minimum(np.r_[gaps[:1], gaps], np.r_[gaps, gaps[-1:]])
    return float(counts @ nearest**2 / (12 * len(values))) if len(gaps) else 0.0
