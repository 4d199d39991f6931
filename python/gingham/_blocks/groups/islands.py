"""Islands: sets of rows that a valley parts from all the others, however small they are.

The rows are cut into pieces, and the nearest two are joined unless a valley lies between them.
"""

from __future__ import annotations

import heapq
from collections import Counter
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from gingham._blocks.groups.coordinates import Points, Sample, balanced, means_by
from gingham._blocks.groups.discriminants import linear_scores, whitened
from gingham._blocks.groups.remote import remote_groups
from gingham._blocks.groups.valleys import CLEAR, STRONG, UNTESTED, Evidence, valley_between
from gingham._blocks.table_model import Floats, Positions, compact, crossed

#: The principal components of all the rows, and of one island. Real tables did alike with 20.
AXES, LOCAL_AXES = 30, 10
#: An island is cut into so many pieces, if each can have so many rows. 20 to 40 did alike.
PIECES, ROWS_PER_PIECE = 25, 10
#: Ward's linkage takes time in the square of the rows, so it sees only so many.
LINKED_ROWS = 1_000
#: Steps of classification EM that fit the pieces to the points.
STEPS = 5
#: Once valleys part a set from so many nearer ones, those further off need no test.
NEIGHBOURS = 3


class Islands(NamedTuple):
    #: By feature and coordinate: axes along which the islands all differ.
    axes: Floats
    #: For each row.
    labels: Positions
    pieces: Positions

    @classmethod
    def one(cls, sample: Sample) -> Islands:
        return cls(sample.principal_axes(AXES), 0 * sample.clusters, 0 * sample.clusters)


def find_islands(sample: Sample) -> Islands:
    """First among the block model's clusters, and then within each island by itself.

    The block model can miss a group that is rare, or that differs across correlated columns. A rare
    group also adds too little variance to show among the first components of all the rows.
    """
    axes = sample.principal_axes(AXES)
    if not axes.size:
        return Islands(axes, 0 * sample.clusters, 0 * sample.clusters)
    labels, pieces = _islands_of(sample.points(axes), sample.clusters, CLEAR)
    n_first = axes.shape[1]
    for island in range(labels.max() + 1):
        rows = np.flatnonzero(labels == island)
        if len(rows) < 2 * ROWS_PER_PIECE:
            continue
        part = sample.take(rows)
        found, cuts = _within_island(part.points(part.principal_axes(LOCAL_AXES, True)))
        if found.any():
            labels[rows] = np.where(found > 0, labels.max() + found, island)
            pieces[rows] = pieces.max() + 1 + cuts
            means = means_by(found, part.features)
            axes = np.linalg.qr(np.c_[axes, (means[1:] - means[0]).T])[0]
    if axes.shape[1] > n_first:
        # Within one island, the tail of a neighbour can look like a group of its own.
        labels = _joined(whitened(sample.points(axes), labels), labels, CLEAR)
    return Islands(axes, labels, crossed(labels, pieces))


def with_remote_groups(sample: Sample, islands: Islands) -> Islands:
    """Each remote group becomes an island of one piece."""
    labels, pieces = islands.labels.copy(), islands.pieces.copy()
    for island in range(labels.max() + 1):
        rows = np.flatnonzero(labels == island)
        found = remote_groups(sample.take(rows), islands.axes)
        labels[rows] = np.where(found > 0, labels.max() + found, island)
        pieces[rows[found > 0]] = 0
    return Islands(islands.axes, labels, crossed(labels, pieces))


def _within_island(points: Points) -> tuple[Positions, Positions]:
    if not points.coordinates.size:
        return 0 * points.clusters, points.clusters
    if points.strata.any():
        # A batch can act on each kind of row in its own way, and hide gaps from the first look.
        labels, pieces = _islands_of(points, points.clusters, CLEAR)
        if labels.any():
            return labels, pieces
    count = min(PIECES, len(points.clusters) // ROWS_PER_PIECE)
    return _islands_of(points, _ward(points, count), STRONG)


def _islands_of(points: Points, pieces: Positions, needed: Evidence) -> tuple[Positions, Positions]:
    """Each row's island, and its piece once the pieces have been fitted as a normal mixture."""
    for _ in range(STEPS):
        slopes, offsets = linear_scores(points.coordinates, pieces)
        pieces = compact(np.argmax(points.coordinates @ slopes + offsets, axis=1))
    return _joined(whitened(points, pieces), pieces, needed), pieces


def _ward(points: Points, count: int) -> Positions:
    linked = points.coordinates[balanced(points.clusters, LINKED_ROWS)]
    centres = means_by(compact(fcluster(linkage(linked, "ward"), count, "maxclust")), linked)
    return compact(np.argmax(points.coordinates @ centres.T - (centres**2).sum(axis=1) / 2, axis=1))


class _Set(NamedTuple):
    rows: Positions
    centre: Floats
    variance: float

    @classmethod
    def of(cls, points: Points, rows: Positions) -> _Set:
        coordinates = points.coordinates[rows]
        return cls(rows, coordinates.mean(axis=0), coordinates.var(axis=0).sum())

    def distance(self, other: _Set) -> float:
        """The mean square between their rows. That between centres lets a large set swallow all."""
        return float(np.sum((self.centre - other.centre) ** 2)) + self.variance + other.variance


def _sets(points: Points, labels: Positions) -> dict[int, _Set]:
    return {at: _Set.of(points, np.flatnonzero(labels == at)) for at in range(labels.max() + 1)}


def _joined(points: Points, pieces: Positions, needed: Evidence) -> Positions:
    sets, valleys = _sets(points, pieces), Counter[int]()
    pairs = [(sets[a].distance(sets[b]), a, b) for a, b in combinations(sets, 2)]
    heapq.heapify(pairs)
    while pairs:
        _, a, b = heapq.heappop(pairs)
        if a not in sets or b not in sets or min(valleys[a], valleys[b]) >= NEIGHBOURS:
            continue
        both = np.r_[sets[a].rows, sets[b].rows]
        valley = valley_between(points, sets[a].rows, sets[b].rows, needed)
        if valley.separation:
            # A piece may straddle the valley, so the border moves to its bottom.
            valleys.update((a, b))
            sets[a] = sets[a]._replace(rows=both[valley.is_first])
            sets[b] = sets[b]._replace(rows=both[~valley.is_first])
            continue
        new, joined = max(sets) + 1, _Set.of(points, both)
        del sets[a], sets[b]
        for other in sets:
            heapq.heappush(pairs, (sets[other].distance(joined), other, new))
        sets[new] = joined
    labels = np.empty_like(pieces)
    for island, found in enumerate(sets.values()):
        labels[found.rows] = island
    return labels


def separations(points: Points, labels: Positions, islands: Positions) -> Floats:
    """For each labelled group, that of the shallowest valley between it and its neighbours.

    `islands` has each row's. Those have been shown to be apart, so need no second test.
    """
    if not (labels.any() and points.coordinates.size):
        return np.zeros(labels.max() + 1)
    points = whitened(points, labels)
    sets, found = _sets(points, labels), np.ones(labels.max() + 1)
    distances = np.array([[a.distance(b) for b in sets.values()] for a in sets.values()])
    np.fill_diagonal(distances, np.inf)
    nearest = np.argsort(distances, axis=1)[:, : min(NEIGHBOURS, len(sets) - 1)]
    pairs = {(min(at, other), max(at, other)) for at in sets for other in nearest[at]}
    homes = [np.bincount(islands[each.rows]).argmax() for each in sets.values()]
    for a, b in pairs:
        needed = CLEAR if homes[a] == homes[b] else UNTESTED
        valley = valley_between(points, sets[a].rows, sets[b].rows, needed)
        found[[a, b]] = np.minimum(found[[a, b]], valley.separation)
    return found
