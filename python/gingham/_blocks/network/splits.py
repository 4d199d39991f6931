"""Directions along which to split every group in two, each found by power iteration.

A direction is a position for each node. It is kept centred within each group, so the product of
the links with it is also that of their residuals from the blocks' means.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gingham import _core
from gingham._blocks.network.links import Links, holding
from gingham._blocks.network.model import NetworkModel
from gingham._blocks.network.partition import Partition
from gingham._blocks.network.weights import block_means
from gingham._blocks.table_model import Floats, ratio

ITERATIONS = 12
#: A little under 1, at which an eigenvalue just past the noise would not grow at all.
MOMENTUM = 0.8


class Split(NamedTuple):
    name: str
    direction: Callable[[Links, Partition, Floats, _core.Runtime], Floats]
    #: Whether to go by the weights, where they are modelled apart from the links.
    by_weight: bool = False

    def positions(
        self, seen: Links, partition: Partition, noise: Floats, runtime: _core.Runtime
    ) -> Floats:
        if self.by_weight:
            scores = seen.values.data
            residuals = scores - block_means(scores, seen.blocks(partition.labels))
            seen = replace(seen, values=holding(seen.values, residuals))
        elif partition.model.weights:
            seen = seen.present
        return self.direction(seen, partition, noise, runtime)


def kinds(model: NetworkModel) -> list[Split]:
    by_links = [Split("inside", inside), Split("across", across)]
    by_weight = [Split(f"{name}, by weight", direction, True) for name, direction, _ in by_links]
    return by_links + by_weight if model.weights else by_links


class _Space:
    """Positions of nodes that weigh as much as their effects."""

    def __init__(self, partition: Partition, ends: slice) -> None:
        self.labels = partition.labels.astype(np.intp)
        self.effects = partition.model.effects_or_ones(len(self.labels))[ends].mean(axis=0)
        self.masses = np.bincount(self.labels, self.effects)
        # Shrunk, so that nodes with few links do not lead.
        self.per_effect = ratio(1, self.effects + self.effects.mean())

    def centred(self, positions: Floats) -> Floats:
        means = ratio(np.bincount(self.labels, self.effects * positions), self.masses)
        return positions - means[self.labels]

    def positions(self, totals: Floats) -> Floats:
        """From each node's sum over its partners."""
        return self.centred(self.per_effect * totals)

    def norms(self, positions: Floats) -> Floats:
        squares = np.bincount(self.labels, self.effects * positions**2)
        return np.where(squares > 0, np.sqrt(squares), 1)[self.labels]

    def unit(self, positions: Floats) -> Floats:
        return positions / self.norms(positions)


def inside(links: Links, partition: Partition, noise: Floats, runtime: _core.Runtime) -> Floats:
    """By the links within each group."""
    space, labels = _Space(partition, slice(None)), partition.labels.astype(np.uint32)
    values = links.values + links.reversed.values if links.directed else links.values
    adjacency = _core.Adjacency(runtime, values, labels)
    before = space.unit(space.centred(noise))
    now = space.positions(adjacency @ before)
    # In this unit, noise has eigenvalues from -2 to 2. Taking away the last iterate but one
    # (Chebyshev's recurrence) damps just those, so that the others stand out sooner.
    unit = space.norms(now)
    now = now / unit
    for _ in range(ITERATIONS):
        before, now = now, space.positions(adjacency @ now) / unit - MOMENTUM * before
    return space.unit(now)


def across(links: Links, partition: Partition, noise: Floats, runtime: _core.Runtime) -> Floats:
    """By all links, so that groups which are each other's partners split together."""
    sources, targets = _Space(partition, slice(0, 1)), _Space(partition, slice(1, 2))
    now, one_group = sources.centred(noise), np.zeros(links.n_nodes, np.uint32)
    outgoing = incoming = _core.Adjacency(runtime, links.values, one_group)
    if links.directed:
        incoming = _core.Adjacency(runtime, links.reversed.values, one_group)
    for _ in range(ITERATIONS):
        partners = targets.unit(targets.positions(incoming @ now))
        now = sources.unit(sources.positions(outgoing @ partners))
    return now
