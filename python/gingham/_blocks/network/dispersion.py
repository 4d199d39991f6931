"""How much more than Poisson counts a network's weights vary."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from gingham import _core
from gingham._blocks.network.links import Links, row_numbers
from gingham._blocks.network.partition import Partition
from gingham._blocks.table_model import ratio

#: A dispersion within this factor of another is taken for the same.
ALIKE = 1.25


def dispersion_around(links: Links, partition: Partition, runtime: _core.Runtime) -> float:
    """The variance per unit of mean around the blocks, and at least the weights' own step."""
    law, labels, weights = partition.law, partition.labels, links.values.data
    rates = ratio(partition.statistics[..., 1], partition.statistics[..., 0])
    sources, targets = row_numbers(links.values), links.values.indices
    means = law.expected(rates[labels[sources], labels[targets]], sources, targets)
    # Exposures under squared effects are squared exposures.
    squared = replace(law, effects=law.effects_or_ones(links.n_nodes) ** 2)
    squared_exposures = Partition.of(links, squared, labels, runtime).statistics[..., 0]
    found = (weights @ (weights - 2 * means) + (rates**2 * squared_exposures).sum()) / weights.sum()
    step = np.diff(np.unique(np.r_[0, weights[:: 1 + len(weights) // 100_000]])).min()
    step = max(step, 1e-6 * weights.mean())
    return float(found if found > ALIKE * step else step)
