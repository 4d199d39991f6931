"""Rows with no gap among them: overlapping classes, one continuum, or nothing but chance."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy.special import logsumexp, ndtr

from gingham._blocks.groups.coordinates import Points, principal_axes
from gingham._blocks.rows.chunk import dense
from gingham._blocks.rows.contents import spread
from gingham._blocks.table_model import Floats, Positions, compact

#: The models compete on so many rows, in so many principal components, with so many rows for each.
ROWS, AXES, ROWS_PER_AXIS = 2_000, 10, 10
EM_STEPS = 8
#: The angles that a rectangle may be turned by, and then those of its other side.
ANGLES = np.arange(12) * np.pi / 12
#: The test of chance has so many rows, and so many draws: one less than the inverse of its level.
TESTED_ROWS, DRAWS = 500, 19


def has_classes(points: Points, partitions: Iterable[Positions]) -> bool:
    """Whether a mixture that starts from any of these partitions beats a continuum.

    Each parameter costs log log n nats, as in Hannan and Quinn's criterion. The BIC's price
    loses the classes of tables with under a hundred rows, and the AIC's slices continua.
    """
    rows = spread(len(points.strata), ROWS)
    centred = points.take(rows).within_strata()
    coordinates = centred @ principal_axes(centred, min(AXES, max(2, len(rows) // ROWS_PER_AXIS)))
    if not coordinates.size:
        return False
    coordinates /= coordinates.std(axis=0)
    price = np.log(np.log(max(len(rows), 16)))
    to_beat = _continuum(coordinates, price)
    # Classes that differ in the first two components alone need not pay for means in the others.
    widths = sorted({2, coordinates.shape[1]}, reverse=True)
    starts = (compact(each[rows]) for each in partitions)
    return any(
        _mixture(coordinates[:, :w], start, price) > to_beat for start in starts for w in widths
    )


def _continuum(coordinates: Floats, price: float) -> float:
    """What a continuum gains over one normal distribution, in whitened coordinates.

    It may bend, so that the other coordinates are cubic in the first. The rows may also be spread
    evenly along it, or over a rectangle.
    """
    n_rows, others = len(coordinates), coordinates[:, 1:]
    powers, width = np.vander(coordinates[:, 0], 4), others.shape[1]
    gains = [_evenly(coordinates[:, 0]) - price]
    if width:
        residuals = others - powers @ np.linalg.lstsq(powers, others, rcond=None)[0]
        root = np.linalg.cholesky(_covariance(residuals.T @ residuals, n_rows))
        turned = [_evenly(coordinates[:, :2] @ [np.cos(a), np.sin(a)]) for a in ANGLES]
        gains[0] = max(gains[0], np.reshape(turned, (2, -1)).sum(axis=0).max() - 3 * price)
        gains += [-n_rows * np.log(np.diag(root)).sum() - 2 * width * price]
    return float(np.maximum(gains, 0).sum())


def _evenly(scores: Floats) -> float:
    """What uniform scores plus normal noise gain over normal scores. Both have variance 1."""
    counts, edges = np.histogram(np.abs(scores), 100, (0, np.abs(scores).max()))
    sizes, noises = (edges[1:] + edges[:-1]) / 2, np.array([0.1, 0.2, 0.3, 0.45, 0.6])[:, None]
    ends = np.sqrt(3 * (1 - noises**2))
    densities = (ndtr((ends - sizes) / noises) - ndtr((-ends - sizes) / noises)) / (2 * ends)
    gains = np.log(np.maximum(densities, 1e-300)) + (np.log(2 * np.pi) + sizes**2) / 2
    return float((gains @ counts).max())


def _mixture(coordinates: Floats, labels: Positions, price: float) -> float:
    """What a normal mixture gains over one normal distribution, in whitened coordinates.

    The classes' covariances have one shape, and a size each.
    """
    (n_rows, width), shares = coordinates.shape, np.eye(labels.max() + 1)[labels]
    volumes = np.ones(shares.shape[1])
    for _ in range(EM_STEPS):
        sizes = shares.sum(axis=0) + 1e-9
        means, weights = shares.T @ coordinates / sizes[:, None], shares / volumes
        across = coordinates.T @ weights @ means
        scatter = (coordinates.T * weights.sum(axis=1)) @ coordinates - across - across.T
        root = np.linalg.cholesky(
            _covariance(scatter + means.T * (sizes / volumes) @ means, n_rows)
        )
        points, centres = (each @ np.linalg.inv(root).T for each in (coordinates, means))
        squares = (
            (points**2).sum(axis=1)[:, None] - 2 * points @ centres.T + (centres**2).sum(axis=1)
        )
        # A few rows of the usual spread keep a small class from collapsing.
        volumes = ((shares * squares).sum(axis=0) / width + 3) / (sizes + 3)
        scores = np.log(sizes / n_rows) - (squares / volumes + width * np.log(volumes)) / 2
        totals = logsumexp(scores, axis=1, keepdims=True)
        shares = np.exp(scores - totals)
    gain = totals.sum() + n_rows * (width / 2 - np.log(np.diag(root)).sum())
    return float(gain - price * (width + 2) * labels.max()) if labels.any() else 0.0


def _covariance(scatter: Floats, n_rows: int) -> Floats:
    return scatter / n_rows + 1e-4 * np.eye(len(scatter))


def is_chance(features: Any) -> bool:
    """Whether the first principal component is no larger than those of independent cells.

    Random signs make the cells independent, and keep each one's spread (Hong and others 2020).
    """
    sample = dense(features[spread(features.shape[0], TESTED_ROWS)], False)
    sample, generator = sample - sample.mean(axis=0), np.random.default_rng(0)

    def first_variance(cells: Floats) -> float:
        return float((cells @ principal_axes(cells, 1)).var(axis=0).sum())

    observed = first_variance(sample)
    signs = (generator.choice(np.array([-1, 1], np.int8), sample.shape) for _ in range(DRAWS))
    return any(first_variance(sample * each) >= observed for each in signs)
