"""Weights as measurements on the links: a score for each, less what its two nodes add to all theirs."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp
from scipy.special import ndtri

from gingham._blocks.families import Gaussian
from gingham._blocks.network.links import Links, row_numbers
from gingham._blocks.table_model import Floats, Positions, ratio

#: The shape of a prior that holds every block's variance at one value. Blocks with variances of
#: their own would follow the ties and the tails of real weights.
FIXED = 1e6
#: Turns of fitting the blocks' means and the nodes' strengths to each other's residuals.
TURNS = 10


@dataclass(frozen=True)
class Scores:
    #: "logarithms", "normal scores" or, in models saved by 0.2.0, "thirds".
    scale: str
    #: What each node adds to a score as a source and as a target.
    strengths: Floats | None = None

    def of(self, links: Links, zeros: bool) -> Links:
        """With `zeros`, the pairs that are not linked get scores too."""
        pairs = links.with_stored_zeros() if zeros else links.values
        scores = _SCALES[self.scale](pairs.data) - self.offsets(pairs)
        return replace(links, values=sp.csr_array((scores, pairs.indices, pairs.indptr), pairs.shape))

    def offsets(self, pairs: sp.csr_array) -> Floats:
        if self.strengths is None:
            return np.zeros(pairs.nnz)
        return self.strengths[0][row_numbers(pairs)] + self.strengths[1][pairs.indices]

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


def block_means(values: Floats, blocks: Positions) -> Floats:
    """For each value, the mean of those in its block."""
    return ratio(np.bincount(blocks, values), np.bincount(blocks))[blocks]


def scores_around(links: Links, labels: Positions, corrected: bool) -> tuple[Scores, Gaussian]:
    """Fit `score = block's mean + source's strength + target's strength + noise`.

    The variance is the larger of those within and between groups: if it were too small for either
    kind of block, the noise there would pass for more groups.
    """
    pairs, blocks = links.values, links.blocks(labels)
    scale = "logarithms" if pairs.data.min() > 0 else "normal scores"
    values, ends = _SCALES[scale](pairs.data), (row_numbers(pairs), pairs.indices)
    degrees = np.array([np.bincount(end, minlength=links.n_nodes) for end in ends])
    strengths, residuals = np.full((2, links.n_nodes), values.mean() / 2), values - values.mean()
    for _ in range(TURNS * corrected):
        noise = residuals - block_means(residuals, blocks)
        sums = np.array([np.bincount(end, noise, links.n_nodes) for end in ends])
        # Half a step, since a node and its partners all move at once.
        step = ratio(sums if links.directed else sums[[0, 0]], 2 * degrees)
        strengths, residuals = strengths + step, residuals - step[0][ends[0]] - step[1][ends[1]]
    squares = (residuals - block_means(residuals, blocks)) ** 2
    # Each strength takes one degree of freedom from its node's links.
    taken = corrected * (1 / degrees[0][ends[0]] + 1 / degrees[1][ends[1]])
    inside = labels[ends[0]] == labels[ends[1]]
    freedom = np.bincount(inside, np.maximum(1 - taken, 0))
    overall = values.var() or 1.0
    variances = (np.bincount(inside, squares) + overall) / (freedom + 1)
    variance = max(variances[freedom > 0].max(initial=0) or overall, _rounding(values))
    prior = 0.0, float(variance / overall), FIXED, float(FIXED * variance)
    return Scores(scale, strengths), Gaussian(prior, 0.0, float(np.sqrt(overall)))


def _rounding(values: Floats) -> float:
    """The variance that ties hide, if each stands for values spread up to the nearest other."""
    levels, counts = np.unique(values, return_counts=True)
    gaps = np.diff(levels)
    nearest = np.minimum(np.r_[gaps[:1], gaps], np.r_[gaps, gaps[-1:]])
    return float(counts @ nearest**2 / (12 * len(values))) if len(gaps) else 0.0
