"""Islands: sets of rows that a valley parts from all the others, however small they are.

The rows are cut into many small pieces, and the nearest two are joined unless a valley lies between.
"""

from __future__ import annotations

import heapq
from collections import Counter
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from gingham._blocks.groups.coordinates import Points, Sample, balanced, means_by
from gingham._blocks.groups.valleys import valley_between
from gingham._blocks.table_model import Floats, Positions, compact

#: The principal components of all the rows, and of one island. Real tables did as well with 15 to 30.
AXES, LOCAL_AXES = 20, 8
#: The pieces of all the rows, if the block model has no more clusters, and of one island.
PIECES, LOCAL_PIECES = 40, 15
ROWS_PER_PIECE = 10
#: Ward's linkage takes time in the square of the rows, so it sees only so many.
LINKED_ROWS = 1_500
#: Once valleys part a set from so many nearer ones, those further off need no test.
NEIGHBOURS = 3


class Islands(NamedTuple):
    #: By feature and coordinate: axes along which the islands all differ.
    axes: Floats
    #: For each row.
    labels: Positions
    pieces: Positions


def find_islands(sample: Sample) -> Islands:
    """In the principal components of all the rows, and then in those of each island.

    A rare group adds too little variance to show among the first components of a large table.
    """
    axes = sample.principal_axes(AXES)
    labels, pieces = _in_coordinates(sample.points(axes), PIECES)
    for island in range(labels.max() + 1 if sample.features.shape[1] > AXES else 0):
        rows = np.flatnonzero(labels == island)
        if not 4 * ROWS_PER_PIECE <= len(rows) < len(labels):
            continue
        part = sample.take(rows)
        local = _in_coordinates(part.points(part.principal_axes(LOCAL_AXES)), LOCAL_PIECES)[0]
        if local.any():
            labels[rows] = np.where(local > 0, labels.max() + local, island)
            means = means_by(local, part.features)
            axes = np.linalg.qr(np.c_[axes, (means[1:] - means[0]).T])[0]
    return Islands(axes, labels, compact(labels * (pieces.max() + 1) + pieces))


def _in_coordinates(points: Points, count: int) -> tuple[Positions, Positions]:
    """Each row's island, and its piece."""
    count = min(max(count, points.clusters.max() + 1), len(points.clusters) // ROWS_PER_PIECE)
    if count < 2 or not points.coordinates.size:
        return 0 * points.clusters, 0 * points.clusters
    pieces = _pieces(points, count)
    return _joined(whitened(points, pieces), pieces), pieces


def _pieces(points: Points, count: int) -> Positions:
    """Ward's clusters, refined as a mixture of normal distributions with one covariance."""
    linked = points.coordinates[balanced(points.clusters, LINKED_ROWS)]
    centres = means_by(compact(fcluster(linkage(linked, "ward"), count, "maxclust")), linked)
    pieces = compact(np.argmax(points.coordinates @ centres.T - (centres**2).sum(axis=1) / 2, axis=1))
    for _ in range(5):
        slopes, offsets = linear_scores(points.coordinates, pieces)
        pieces = compact(np.argmax(points.coordinates @ slopes + offsets, axis=1))
    return pieces


def _whitening(coordinates: Floats, labels: Positions) -> Floats:
    """What makes the covariance within the labelled sets, drawn a little to its diagonal, one."""
    residuals = coordinates - means_by(labels, coordinates)[labels]
    (n_rows, width), scatter = residuals.shape, residuals.T @ residuals
    # Sets that are single points still need a unit.
    prior = width * np.diag(scatter) / n_rows + 1e-6 * n_rows * coordinates.var(axis=0).mean()
    covariance = (scatter + np.diag(prior)) / (n_rows - labels.max() - 1 + width)
    return np.linalg.inv(np.linalg.cholesky(covariance)).T


def whitened(points: Points, labels: Positions) -> Points:
    return points._replace(coordinates=points.coordinates @ _whitening(points.coordinates, labels))


def linear_scores(coordinates: Floats, labels: Positions) -> tuple[Floats, Floats]:
    """The slopes and offsets of each set's log-probability, if all are normal with one covariance."""
    whitening = _whitening(coordinates, labels)
    centres = means_by(labels, coordinates) @ whitening
    return whitening @ centres.T, np.log(np.bincount(labels)) - (centres**2).sum(axis=1) / 2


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


def _joined(points: Points, pieces: Positions) -> Positions:
    sets, valleys = _sets(points, pieces), Counter[int]()
    pairs = [(sets[a].distance(sets[b]), a, b) for a, b in combinations(sets, 2)]
    heapq.heapify(pairs)
    while pairs:
        _, a, b = heapq.heappop(pairs)
        if a not in sets or b not in sets or min(valleys[a], valleys[b]) >= NEIGHBOURS:
            continue
        both = np.r_[sets[a].rows, sets[b].rows]
        valley = valley_between(points, sets[a].rows, sets[b].rows)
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


def separations(points: Points, labels: Positions) -> Floats:
    """For each labelled group, that of the shallowest valley between it and its neighbours."""
    if not (labels.any() and points.coordinates.size):
        return np.zeros(labels.max() + 1)
    points = whitened(points, labels)
    sets, found = _sets(points, labels), np.ones(labels.max() + 1)
    distances = np.array([[a.distance(b) for b in sets.values()] for a in sets.values()])
    np.fill_diagonal(distances, np.inf)
    nearest = np.argsort(distances, axis=1)[:, : min(NEIGHBOURS, len(sets) - 1)]
    for a, b in {(min(a, b), max(a, b)) for a in sets for b in nearest[a]}:
        valley = valley_between(points, sets[a].rows, sets[b].rows)
        found[[a, b]] = np.minimum(found[[a, b]], valley.separation)
    return found
