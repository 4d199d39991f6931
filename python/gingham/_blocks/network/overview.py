"""The groups of a network that are best read first.

The full model also parts the nodes of one community by which others they lean to. If a network's
groups link mainly inwards, its overview is the planted partition model, which sees no such detail
and keeps a community however small it is.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components
from sklearn.metrics.cluster import contingency_matrix

from gingham import _core
from gingham._blocks.groups.parts import MOST_READABLE, readable_count
from gingham._blocks.network.links import Links
from gingham._blocks.network.partition import Partition
from gingham._blocks.network.search import Search
from gingham._blocks.table_model import Floats

#: A split is detail if, for each node that it parts, it gains under this share of the first's ICL.
FAINT_SPLIT = 0.2
#: Groups link mainly inwards if communities keep this share of the fit's gain over one group. They
#: kept 0.68 to 1 in ten networks of people, blogs and citations, and 0.2 to 0.51 in six of hospital
#: staff and of brains.
INWARDS = 0.6


def cut(fitted: Partition, links: Links, runtime: _core.Runtime, count: int) -> Search:
    """The fitted groups, merged down to `count`, with their nodes moved to suit."""
    return Search(links, fitted.model, fitted.labels, (count, count), 0, runtime)


def overview(fitted: Partition, links: Links, runtime: _core.Runtime, at_bound: bool) -> Search:
    """All the groups if none is detail; else the communities, or else a readable level.

    A search that stopped `at_bound` may not have come to its faint splits.
    """
    gains, parted = _splits(fitted, runtime)
    by_node = gains / parted
    if not at_bound and np.all(by_node > FAINT_SPLIT * by_node[:1]):
        return cut(fitted, links, runtime, fitted.count)
    search = Search(links, fitted.model, fitted.labels, (1, fitted.count), 0, runtime, (True,))
    search.climb()
    kept, whole = (each.icl - search.one_group.icl for each in (search.best, fitted))
    excess = _excess(search.best, links)
    # One rate between groups also suits the two sides of a bipartite network, which link outwards.
    if kept <= INWARDS * whole or excess.trace() <= 0:
        return cut(fitted, links, runtime, readable_count(gains, links.n_nodes))
    search.take("join neighbours", _joined(excess)[search.best.labels])
    search.take("gather islands", _with_islands_apart(search.best.labels, links))
    return search


def _splits(fitted: Partition, runtime: _core.Runtime) -> tuple[Floats, Floats]:
    """The ICL that the second group gains, the third and so on; and the nodes that each parts."""
    sizes, splits = fitted.sizes.copy(), []
    for _, first, second, gain in fitted.merges(runtime):
        sizes[first] += sizes[second]
        splits.append((max(-gain, 0), sizes[first]))
    gains, parted = np.reshape(splits[::-1], (-1, 2)).T
    return gains, parted


def _excess(partition: Partition, links: Links) -> Floats:
    """The links between groups, by the ranks of their weights, less those expected by chance."""
    count, ranks = partition.count, links.ranked.data
    flows = np.bincount(links.blocks(partition.labels), ranks, count**2).reshape(count, count)
    excess = flows - np.outer(flows.sum(axis=1), flows.sum(axis=0)) / flows.sum()
    return excess + excess.T


def _joined(excess: Floats) -> NDArray[Any]:
    """While groups are too many to read, join the two that exceed chance most (Newman 2004).

    Where a node's partners are partners too, as among nearest neighbours, the model cuts one
    community into many patches.
    """
    new, excess = np.arange(len(excess)), excess - np.diag(np.full(len(excess), np.inf))
    for _ in range(len(new) - MOST_READABLE):
        first, second = np.unravel_index(excess.argmax(), excess.shape)
        if excess[first, second] <= 0:
            break
        new[new == second] = first
        excess[first] += excess[second]
        excess[:, first] = excess[first]
        excess[second] = excess[:, second] = -np.inf
    return new


def _with_islands_apart(labels: NDArray[Any], links: Links) -> NDArray[Any]:
    """Nodes that no path joins to the bulk of their community go in one group of their own.

    A few linked nodes cannot pay for a group, and the search leaves them wherever there is room.
    """
    components = connected_components(links.values, directed=False)[1]
    homes = contingency_matrix(labels, components, sparse=True).argmax(axis=1)
    return np.where(components == np.ravel(homes)[labels], labels, labels.max() + 1)
