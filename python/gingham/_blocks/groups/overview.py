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

import numpy as np

from gingham import _core
from gingham._blocks.groups.continuum import is_chance
from gingham._blocks.groups.coordinates import Projection, Sample, stored
from gingham._blocks.groups.discriminants import linear_scores
from gingham._blocks.groups.grouping import Grouping
from gingham._blocks.groups.islands import AXES, Islands, find_islands, separations
from gingham._blocks.groups.parts import MOST_READABLE, find_parts
from gingham._blocks.rows.contents import spread
from gingham._blocks.search.state import Search
from gingham._blocks.table import Table
from gingham._blocks.table_model import FREE, Floats, Labels, Positions, compact, count_known

#: Groups are sought on a sample of at most so many rows and stored cells, or else so many rows.
MOST_ROWS, MOST_CELLS, FEWEST_ROWS = 100_000, 30_000_000, 500
#: The most sweeps that place the rows. They end sooner once no more than this share moves.
SWEEPS, SETTLED = 10, 0.002


def find_groups(
    search: Search, fine: list[Labels], batches: Positions, keeps_rows: bool
) -> Grouping:
    """Leave the groups as the search's best state. `fine` has the model's labels for each axis.

    With `keeps_rows`, the groups are those very clusters, and are only measured.
    """
    tables, known = search.tables, (search.settings.known or [np.empty(0, np.uint32)])[0]
    rows = _sampled_rows(tables)
    sample = Sample.of(tables, rows, batches[rows], fine[0][rows].astype(np.intp))
    if keeps_rows or count_known(known):
        one = np.zeros(len(rows), np.intp)
        islands = Islands(sample.principal_axes(AXES), one, one)
    else:
        islands = find_islands(sample)
    points, grouping = sample.points(islands.axes), _of_islands(sample, islands)
    sharp = points._replace(coordinates=sample.coordinates(islands.axes))
    by_island = np.ones((len(fine[0]), 1))
    if islands.labels.any():
        is_whole = np.array_equal(rows, np.arange(len(fine[0])))
        by_island = grouping.island_probabilities(
            sharp.coordinates if is_whole else grouping.projection.coordinates(tables)
        )
    on_island, groups = by_island.argmax(axis=1), fine[0].astype(np.intp)
    if not keeps_rows:
        groups = find_parts(search, fine, compact(on_island), rows, sharp)
    of_groups = on_island[np.unique(groups, return_index=True)[1]]
    grouping = replace(grouping, of_groups=of_groups, separations=0.0 * of_groups)
    if not keeps_rows:
        grouping, groups = _placed(search, grouping, by_island, groups, fine[1:])
    columns = _columns_for(search, groups, fine[1:])
    if not keeps_rows:
        grouping, groups = _placed(search, grouping, by_island, groups, columns)
    search.start_from("groups", search.state_of([groups.astype(np.uint32), *columns]))
    found = np.zeros(groups.max() + 1)
    found[np.unique(groups[rows])] = separations(points, compact(groups[rows]))
    chance = not (keeps_rows or fine[0].any() or groups.any()) and is_chance(sample.features)
    return replace(grouping, separations=found, is_chance=chance, were_asked_for=keeps_rows)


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
    known = (search.settings.known or [np.empty(0, np.uint32)])[0]
    pinned = np.flatnonzero(known != FREE)
    for _ in range(SWEEPS if len(grouping.of_groups) > len(set(grouping.of_groups)) else 0):
        linear = search.model.row_scores(search.sums_for(groups, columns), columns, True)
        scores = search.rows.scores(search.models, linear).astype(float)
        new = grouping.probabilities(by_island, scores).argmax(axis=1)
        new[pinned] = known[pinned]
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
