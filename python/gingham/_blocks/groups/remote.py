"""Remote groups: a few like rows that lie far out, in a direction that the others do not take.

A dozen rows show a valley only if it is wide and empty, but their distance is sure.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from gingham._blocks.groups.coordinates import Points, Sample, means_by
from gingham._blocks.groups.discriminants import discriminant_scores, whitened
from gingham._blocks.groups.valleys import UNTESTED, valley_between
from gingham._blocks.rows.chunk import dense
from gingham._blocks.table_model import Floats, Positions

Members = NDArray[np.bool_]

#: In standard deviations. Two normal classes that are so far apart overlap by 2%.
FAR = 4
#: The far end of a skewed continuum is no group, so the others' leading axes are left out.
#: Rare cell types were found as well without two of them as without four.
OWN_AXES = 4
#: A group has so many rows, and at most a tenth of its island. A larger one can show a valley.
FEWEST, MOST = 6, 40
#: Searches start from so many outlying rows, and take so many steps.
STARTS, STEPS = 20, 5
#: A row joins a set if it lies this share of the way out. It is over a half, as the set is rare.
BORDER = 0.6


def remote_groups(island: Sample, axes: Floats) -> Positions:
    """0 for most rows, and a number from 1 for those of each remote group."""
    labels = np.zeros(len(island.clusters), np.intp)
    most = min(MOST, len(labels) // 10)
    if most < FEWEST or axes.shape[1] <= OWN_AXES:
        return labels
    points = island.points(axes)
    centred = points.within_strata()
    white = centred @ _whitening(centred, centred)
    settled = (_settled(white, start) for start in _starts(white, island.clusters, most))
    sets = list({each.tobytes(): each for each in settled if FEWEST <= each.sum() <= most}.values())
    distances = [_distance(_less_one_feature(island, axes, points, each), each) for each in sets]
    for at in np.argsort(distances)[::-1]:
        if distances[at] >= FAR and not labels[sets[at]].any() and _has_gap(points, sets[at]):
            labels[sets[at]] = labels.max() + 1
    return labels


def _has_gap(points: Points, members: Members) -> bool:
    sides = np.flatnonzero(~members), np.flatnonzero(members)
    return (
        valley_between(whitened(points, members.astype(np.intp)), *sides, UNTESTED).separation > 0
    )


def _whitening(coordinates: Floats, of_all: Floats) -> Floats:
    """The principal axes, from the shortest, each scaled to a variance of one."""
    variances, axes = np.linalg.eigh(np.cov(coordinates.T))
    return axes / np.sqrt(variances + 1e-3 * (of_all.var() or 1))


def _starts(white: Floats, clusters: Positions, most: int) -> Iterator[Members]:
    """The block model's small clusters, and the rows that lie furthest towards each outlier."""
    yield from (clusters == each for each in np.flatnonzero(np.bincount(clusters) <= most))
    for row in np.argsort(-(white**2).sum(axis=1))[:STARTS]:
        scores = white @ white[row]
        yield scores >= np.partition(scores, -FEWEST)[-FEWEST]


def _settled(white: Floats, members: Members) -> Members:
    """Each row is scored against the mean of the members other than itself."""
    squares = np.einsum("ij,ij->i", white, white)
    for _ in range(STEPS):
        if not 1 < members.sum() <= 2 * MOST:
            break
        scores = white @ white[members].sum(axis=0) - members * squares
        scores /= members.sum() - members
        members = scores > BORDER * np.median(scores[members])
    return members


def _less_one_feature(island: Sample, axes: Floats, points: Points, members: Members) -> Floats:
    """Without the feature in which the members differ most: one wild column makes no group."""
    means = means_by(members.astype(np.intp), island.features)
    top = [np.abs(means[1] - means[0]).argmax()]
    coordinates = points.coordinates - dense(island.features[:, top], False) @ axes[top]
    return points._replace(coordinates=coordinates).within_strata()


def _distance(coordinates: Floats, members: Members) -> float:
    """Along the discriminant, in the root of the two sets' mean variance.

    Rows that are only noisier than the others lie far out too, but are as far from each other.
    """
    white = coordinates @ _whitening(coordinates[~members], coordinates)[:, :-OWN_AXES]
    scores = discriminant_scores(white[~members], white[members])
    others, own = np.split(scores, [np.count_nonzero(~members)])
    spread = max(white[members].var(axis=0, ddof=1).mean(), 1)
    return float(np.median(own) / max(others.std(), 1e-9) / np.sqrt((1 + spread) / 2))
