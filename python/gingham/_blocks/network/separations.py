"""Whether a community is distinct, or shades into its nearest neighbour.

Take a link between two communities, and look at the other links of its two nodes. If a gap parts
the communities, such links fall at random, and their nodes lean to their own side as much as any
member does. If the two are cut from a continuum, such links lie along the border, where nodes lean
about half as much. A node's *lean* is its links into its own group less those into the other, as a
share of both.
"""

from __future__ import annotations

import numpy as np
import scipy.sparse as sp

from gingham import _core
from gingham._blocks.network.links import Links
from gingham._blocks.network.partition import Partition
from gingham._blocks.table_model import Floats, ratio

#: The least lean across a gap, over the usual one. It was 0.97 or more in planted groups, and 0.5
#: to 0.8 in most patches of graphs of nearest neighbours, in 1 to 10 dimensions.
LEAST_LEAN = 0.9


def separations(partition: Partition, links: Links, runtime: _core.Runtime) -> Floats:
    """For each group: near 1 if it is distinct, else 0; and NaN if it is no community."""
    count, labels = partition.count, partition.labels
    if count == 1:
        return np.zeros(1)
    weights = links.ranked + links.ranked.T if links.directed else links.ranked
    nodes = np.arange(len(labels))
    members = sp.csr_array((np.ones(len(labels)), (nodes, labels)))
    by_group = weights @ members
    flows = (members.T @ by_group).toarray()
    # Summed over the links from group to group: what else their first node has at home, and away.
    home = (members.T @ by_group.multiply(by_group[nodes, labels][:, None])).toarray()
    away = (members.T @ (by_group.power(2) - weights.power(2) @ members)).toarray()
    inside = flows.diagonal()[:, None]
    found, usual = home - away, (home + away) * ratio(inside - flows, inside + flows)
    groups, nearest = np.arange(count), (flows - np.diagflat(inside)).argmax(axis=1)
    found, usual = ((side + side.T)[groups, nearest] for side in (found, usual))
    is_alone = flows.sum(axis=1) == flows.diagonal()
    leans = np.where(is_alone, 1, ratio(found, usual).clip(max=1))
    # Groups that were only asked for, and that the ICL would merge, are not distinct.
    merged = partition.best_level((1, count), runtime)
    is_distinct = (leans >= LEAST_LEAN) & (np.bincount(merged)[merged] == 1)
    is_community = (ratio(flows, flows.sum(axis=0)).argmax(axis=1) == groups) & (inside[:, 0] > 0)
    return np.where(is_community, leans * is_distinct, np.nan)
