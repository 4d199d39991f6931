"""Linear discriminants between labelled sets of points."""

from __future__ import annotations

import numpy as np

from gingham._blocks.groups.coordinates import Points, means_by
from gingham._blocks.table_model import Floats, Positions


def _whitening(coordinates: Floats, labels: Positions) -> Floats:
    """What makes the covariance within the labelled sets, drawn a little to its diagonal, one."""
    residuals = coordinates - means_by(labels, coordinates)[labels]
    (n_rows, width), scatter = residuals.shape, residuals.T @ residuals
    # Sets that are single points still need a unit.
    unit = coordinates.var(axis=0).mean() or 1
    prior = width * np.diag(scatter) / n_rows + 1e-6 * n_rows * unit
    covariance = (scatter + np.diag(prior)) / (n_rows - labels.max() - 1 + width)
    return np.linalg.inv(np.linalg.cholesky(covariance)).T


def whitened(points: Points, labels: Positions) -> Points:
    return points._replace(coordinates=points.coordinates @ _whitening(points.coordinates, labels))


def linear_scores(coordinates: Floats, labels: Positions) -> tuple[Floats, Floats]:
    """The slopes and offsets of each set's log-probability, as normal with one covariance."""
    whitening = _whitening(coordinates, labels)
    centres = means_by(labels, coordinates) @ whitening
    return whitening @ centres.T, np.log(np.bincount(labels)) - (centres**2).sum(axis=1) / 2


def discriminant_scores(first: Floats, second: Floats) -> Floats:
    """Each row's place on Fisher's discriminant, from 0 at the first mean to 1 at the second.

    Each is placed by the discriminant of all the other rows, since one that was fitted to the row
    itself would make a valley of its own. The Sherman-Morrison formula gives them all at once.
    """
    sizes, width = np.array([len(first), len(second)]), first.shape[1]
    residuals = np.r_[first - first.mean(axis=0), second - second.mean(axis=0)]
    difference = second.mean(axis=0) - first.mean(axis=0)
    # The prior is the pooled covariance, the identity here, with the least proper weight.
    inverse = np.linalg.inv(residuals.T @ residuals + (width + 2) * np.eye(width))
    leverages = np.einsum("ij,ij->i", residuals @ inverse, residuals)
    along = residuals @ (inverse @ difference)
    # Without its row r, a mean of n moves by -r / (n - 1), and the scatter loses r r' n / (n - 1).
    moves = np.repeat([1, -1] / np.maximum(sizes - 1, 1), sizes)
    stretch = np.repeat(sizes / np.maximum(sizes - 1, 1), sizes)
    boost = stretch / (1 - stretch * leverages)
    moved = along + moves * leverages
    distances = difference @ inverse @ difference + moves * (along + moved) + boost * moved**2
    return np.repeat([0, 1], sizes) + boost * moved / np.maximum(distances, 1e-300)
