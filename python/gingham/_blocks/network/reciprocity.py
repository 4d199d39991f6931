"""How far a pair's two directions repeat each other.

If their residuals have correlation r, their sum or their difference varies 1 + |r| times as much
as the model of independent pairs allows, and that noise would pass for groups. So each direction
counts 1 / (1 + |r|) in the likelihood: a half, if every link is returned.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gingham import _core
from gingham._blocks.network.links import Links, holding
from gingham._blocks.network.model import NetworkModel
from gingham._blocks.network.partition import Partition
from gingham._blocks.network.weights import block_means
from gingham._blocks.table_model import Floats, ratio


def reciprocity_around(
    links: Links, model: NetworkModel, labels: NDArray[Any], runtime: _core.Runtime
) -> float:
    """That of the links or that of their weights, whichever is the stronger."""
    if not (links.directed and links.values.nnz):
        return 0.0
    seen, partition = model.seen(links), Partition.of(links, model, labels, runtime)
    if model.weights is None:
        return _of_pairs(seen, partition)
    residuals = seen.values.data - block_means(seen.values.data, seen.blocks(partition.labels))
    pairs = holding(seen.values, residuals)
    of_weights = _credible(pairs.multiply(pairs.T).sum(), residuals @ residuals, pairs.nnz)
    return max(_of_pairs(seen.present, partition), of_weights, key=abs)


def _of_pairs(links: Links, partition: Partition) -> float:
    """Residuals are uncorrelated with their means, so a sparse network's zeros add nothing."""
    model, labels, exposures = partition.model, partition.labels, partition.statistics[..., 0]
    totals = np.bincount(links.blocks(labels), links.values.data, exposures.size)
    means = ratio(totals.reshape(exposures.shape), exposures)
    if not links.sparse:
        links = replace(links, values=links.with_stored_zeros())
    values, (sources, targets) = links.values.data, links.ends
    there, back = (
        model.expected(means[labels[a], labels[b]], a, b)
        for a, b in ((sources, targets), (targets, sources))
    )
    returned: Floats = links.values[targets, sources]
    observed = links.listed[targets, sources] == links.lists_observed
    outward = values if links.sparse else values - there
    covariance = outward @ ((returned - back) * observed)
    return _credible(covariance, outward @ (values - there), links.n_observed)


def _credible(covariance: float, variance: float, n_directions: int) -> float:
    """The correlation, or 0 if it does not pay for its parameter by the BIC."""
    correlation, pairs = np.clip(ratio(covariance, variance), -1, 1), max(n_directions / 2, 2)
    return float(correlation) if pairs * correlation**2 > np.log(pairs) else 0.0
