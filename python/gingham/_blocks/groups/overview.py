"""The whole search for groups.

A block model takes a row's cells as independent within its cluster. Real rows also vary along
continua, which it cuts into slices. So the groups are sought one level up:

1. Each row becomes a point, in the principal components of its transformed cells.
2. Valleys in the density of the points part them into islands.
3. An island is divided further, as the block model would divide it, unless it is one continuum.
4. The columns are clustered for those groups, and every row is placed.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics.cluster import contingency_matrix

from gingham import _core
from gingham._blocks.groups.continuum import is_chance
from gingham._blocks.groups.coordinates import Points, Projection, Sample, stored
from gingham._blocks.groups.discriminants import linear_scores
from gingham._blocks.groups.grouping import Grouping
from gingham._blocks.groups.islands import Islands, find_islands, separations, with_remote_groups
from gingham._blocks.groups.parts import MOST_READABLE, find_parts
from gingham._blocks.rows.contents import spread
from gingham._blocks.search.state import Search
from gingham._blocks.table import Table
from gingham._blocks.table_model import FREE, Floats, Labels, Positions, compact, count_known

#: Groups are sought on a sample of at most so many rows and stored cells, or else so many rows.
MOST_ROWS, MOST_CELLS, FEWEST_ROWS = 100_000, 30_000_000, 500
#: The most sweeps that place the rows. They end sooner once no more than this share moves.
SWEEPS, SETTLED = 10, 0.002
#: Two sets of rows with this Jaccard index differ only on their borders.
SAME = 0.95


def find_groups(
    search: Search, fine: list[Labels], batches: Positions, keeps_rows: bool
) -> Grouping:
    """Leave the groups as the search's best state. `fine` has the model's labels for each axis.

    With `keeps_rows`, the groups are those very clusters, and are only measured.
    """
    rows, clusters = _sampled_rows(search.tables), fine[0].astype(np.intp)
    sample = Sample.of(search.tables, rows, batches[rows], clusters[rows])
    islands = (
        Islands.one(sample) if keeps_rows or len(_pinned(search)) else _islands(search, sample)
    )
    found = None if keeps_rows else _groups_on(search, fine, rows, sample, islands)
    if found is None or _are_the_same(found.groups, clusters):
        # The block model has found the groups by itself, so its own labels stand.
        whole = Islands(islands.axes, 0 * islands.labels, 0 * islands.labels)
        grouping = _of_islands(sample, whole).holding(np.zeros(clusters.max() + 1, np.intp))
        found = _Found(grouping, clusters, _columns_for(search, clusters, fine[1:]))
    grouping, groups, columns = found
    search.start_from("groups", search.state_of([groups.astype(np.uint32), *columns]))
    apart = np.zeros(groups.max() + 1)
    points = sample.points(islands.axes)
    apart[np.unique(groups[rows])] = separations(points, compact(groups[rows]), islands.labels)
    chance = not (keeps_rows or clusters.any() or groups.any()) and is_chance(sample.features)
    return replace(grouping, separations=apart, is_chance=chance, were_asked_for=keeps_rows)


def _islands(search: Search, sample: Sample) -> Islands:
    """Among cells, remote groups are rare types. Elsewhere they are mostly near copies of a row.

    On 40 labelled tables they added three groups each, and lowered the mean NMI by 0.006.
    """
    islands = find_islands(sample)
    return with_remote_groups(sample, islands) if search.tables[0].settings.are_cells else islands


class _Found(NamedTuple):
    grouping: Grouping
    groups: Positions
    columns: list[Labels]


def _groups_on(
    search: Search, fine: list[Labels], rows: Positions, sample: Sample, islands: Islands
) -> _Found:
    """Place every row on an island, and divide the islands. `sample` holds these `rows`."""
    grouping, n_rows = _of_islands(sample, islands), len(fine[0])
    points = Points(sample.coordinates(islands.axes), sample.strata, sample.clusters)
    by_island = np.ones((n_rows, 1))
    if islands.labels.any():
        is_whole = np.array_equal(rows, np.arange(n_rows))
        by_island = grouping.island_probabilities(
            points.coordinates if is_whole else grouping.projection.coordinates(search.tables)
        )
    on_island = by_island.argmax(axis=1)
    groups = find_parts(search, fine, compact(on_island), rows, points)
    grouping = grouping.holding(on_island[np.unique(groups, return_index=True)[1]])
    grouping, groups = _placed(search, grouping, by_island, groups, fine[1:])
    columns = _columns_for(search, groups, fine[1:])
    return _Found(*_placed(search, grouping, by_island, groups, columns), columns)


def _are_the_same(groups: Positions, clusters: Positions) -> bool:
    shared = jaccard_indices(groups, clusters)
    return shared.shape[0] == shared.shape[1] and shared.max(axis=1).min() >= SAME


def jaccard_indices(first: NDArray[Any], second: NDArray[Any]) -> Floats:
    """For each label that occurs in `first`, and each in `second`, how alike their rows are."""
    shared = contingency_matrix(first, second)
    return shared / (shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared)


def _pinned(search: Search) -> Positions:
    """The rows whose labels are known."""
    return np.flatnonzero(search.settings.known[0] != FREE if search.settings.known else [])


def _sampled_rows(tables: list[Table]) -> Positions:
    """In rising order. With weights, each row is taken in proportion to its own."""
    n_rows, weights = tables[0].contents.n_rows, tables[0].rows.weights
    room = int(np.clip(MOST_CELLS * n_rows // max(stored(tables), 1), FEWEST_ROWS, MOST_ROWS))
    if weights is None:
        return spread(n_rows, room)
    count = int(min(room, max(weights.sum(), np.count_nonzero(weights))))
    rows = np.searchsorted(weights.cumsum(), (np.arange(count) + 0.5) * weights.sum() / count)
    # Copies of a row of measurements would stay one point, and so be an island.
    has_levels = all(not table.plain.family.measures for table in tables)
    return rows if has_levels else np.unique(rows)


def _of_islands(sample: Sample, islands: Islands) -> Grouping:
    """The model that tells the islands apart, which has no groups yet."""
    slopes, offsets = np.zeros((islands.axes.shape[1], 1)), np.zeros(1)
    of_pieces = np.zeros(1, np.intp)
    if islands.labels.any():
        slopes, offsets = linear_scores(sample.points(islands.axes).coordinates, islands.pieces)
        of_pieces = islands.labels[np.unique(islands.pieces, return_index=True)[1]]
    projection = Projection(sample.encodings, islands.axes)
    return Grouping(projection, slopes, offsets, of_pieces, of_pieces[:0], offsets[:0])


def _placed(
    search: Search, grouping: Grouping, by_island: Floats, groups: Positions, columns: list[Labels]
) -> tuple[Grouping, Positions]:
    """Move each row to its likeliest group, and drop any that empties, until few move."""
    pinned = _pinned(search)
    for _ in range(SWEEPS if len(grouping.of_groups) > len(set(grouping.of_groups)) else 0):
        linear = search.model.row_scores(search.sums_for(groups, columns), columns, True)
        scores = search.rows.scores(search.models, linear).astype(float)
        new = grouping.probabilities(by_island, scores).argmax(axis=1)
        new[pinned] = groups[pinned]
        moved = np.mean(new != groups)
        grouping, groups = grouping.reordered(np.unique(new)), compact(new)
        if moved <= SETTLED:
            break
    return grouping, groups


def _columns_for(search: Search, groups: Positions, fine: list[Labels]) -> list[Labels]:
    """The columns' clusters, merged to as few as these groups need and a reader can take in."""
    count = int(groups.max()) + 1
    known = map(count_known, (search.settings.known or [])[1:])
    most = max(MOST_READABLE, count, *known)
    state = search.state_of([groups.astype(np.uint32), *fine])
    start = search.engine.contract(state, [(count, count), *[(1, most)] * len(fine)]).columns
    totals = search.rows.sweep(search.models, _core.Rule.given(groups.astype(np.uint32)))
    most = max(int(labels.max()) + 1 for labels in start)
    return search.model.cluster_columns(search.runtime, totals, start, most)[1]
