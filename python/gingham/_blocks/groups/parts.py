"""The parts of islands: classes that overlap, as topics do, taken from the block model."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gingham._blocks.groups.continuum import has_classes
from gingham._blocks.groups.coordinates import Points
from gingham._blocks.search.state import Search
from gingham._blocks.table_model import (
    BlockSums,
    Floats,
    Labels,
    Positions,
    compact,
    count_known,
    crossed,
)

MOST_READABLE = 20
#: An overview keeps this share of what all the row clusters gain, and any split that gains so much.
KEPT_GAIN, LARGE_SPLIT = 0.85, 0.075
#: Clusters stand clearly apart if their last split gains so many times what one more would.
CLIFF = 4
#: The share of the rows that is the bulk of a table: as much as the overview keeps of the gain.
BULK = 0.85


class Tree(NamedTuple):
    """The merges that join some clusters, each the best by the ICL."""

    leaves: Positions
    #: In the order of merging: pairs of positions among the leaves.
    pairs: Positions
    #: The ICL gained by a second cluster, by a third, and so on.
    gains: Floats

    def cut(self, count: int, labels: Positions) -> Positions:
        """The clusters, among so many, of rows that have the leaves as `labels`."""
        roots = np.arange(len(self.leaves))
        for first, second in self.pairs[: max(len(roots) - count, 0)]:
            roots[roots == second] = first
        return compact(roots)[np.searchsorted(self.leaves, labels)]


def find_parts(
    search: Search, fine: list[Labels], islands: Positions, rows: Positions, points: Points
) -> Positions:
    """A group for each row: its island, or on an island that is no continuum, a part of it.

    `fine` has the block model's labels for each axis. `points` are those of these `rows`.
    """
    leaves = crossed(islands, fine[0])
    blocks = search.sums_for(leaves, fine[1:])
    known = count_known(search.settings.known[0]) if search.settings.known else 0
    whole = _tree(search, blocks, np.unique(leaves[_is_in_bulk(islands)]))
    count = max(readable_count(whole.gains, len(leaves)), known)
    # On an island, the same split gains a little less, as some of its rows are elsewhere.
    least = 0.9 * whole.gains[: count - 1].min(initial=np.inf)
    groups = islands * (leaves.max() + 1)
    for island in range(islands.max() + 1):
        on_it, sampled = islands == island, np.flatnonzero(islands[rows] == island)
        tree = _tree(search, blocks, np.unique(leaves[on_it])) if islands.any() else whole
        parts = np.flatnonzero(tree.gains >= least).max(initial=-1) + 2 if islands.any() else count
        tried = sorted({2, parts, min(2 * parts, MOST_READABLE)})
        cuts = (tree.cut(each, leaves[rows[sampled]]) for each in tried)
        if parts > 1 and (known or (len(sampled) and has_classes(points.take(sampled), cuts))):
            groups[on_it] += tree.cut(parts, leaves[on_it])
    return compact(groups)


def _is_in_bulk(islands: Positions) -> NDArray[np.bool_]:
    """Whether each row is on the largest islands, which decide how large a split must be.

    A few rows that lie far off would otherwise make every other split look small.
    """
    sizes = np.bincount(islands)
    in_order = np.sort(sizes)[::-1]
    return sizes[islands] >= in_order[np.searchsorted(in_order.cumsum(), BULK * len(islands))]


def _tree(search: Search, blocks: BlockSums, leaves: Positions) -> Tree:
    (sizes, *widths), statistics = blocks
    own = [sizes[leaves], *widths], [table[leaves] for table in statistics]
    bounds = [(1, 1), *((len(each), len(each)) for each in widths)]
    merges = np.array(search.model.merges(search.runtime, own, bounds)).reshape(-1, 4)
    return Tree(leaves, merges[:, 1:3].astype(np.intp), np.maximum(-merges[::-1, 3], 0))


def readable_count(gains: Floats, items: int) -> int:
    """How many clusters of `items` to show, given the ICL that each further one gains."""
    enough = np.searchsorted(np.cumsum(gains), KEPT_GAIN * gains.sum()) + 2
    large = np.flatnonzero(gains >= LARGE_SPLIT * gains.sum()).max(initial=-1) + 2
    readable = min(max(enough, large), MOST_READABLE, len(gains) + 1)
    return int(max(readable, _clearly_apart(gains, items)))


def _clearly_apart(gains: Floats, items: int) -> int:
    """The largest count after which the gains fall off a cliff, from a height that matters."""
    counts = np.arange(len(gains)) + 2
    # Chance alone lets a split gain about a quarter of a nat for each item of a cluster.
    following = np.maximum(np.append(gains[1:], 0), 0.25 * items / counts)
    cliffs = (gains >= CLIFF * following) & (gains >= 0.2 * gains.sum() / counts)
    return int(counts[cliffs].max(initial=1))
