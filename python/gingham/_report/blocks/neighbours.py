"""A flat map of some rows, on which each lies near its nearest neighbours."""

from __future__ import annotations

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn.metrics.pairwise import euclidean_distances

#: UMAP's usual number of neighbours, and of steps for large tables.
NEIGHBOURS, STEPS = 15, 200
#: How hard other rows push, beside the pull of neighbours. UMAP draws five for each.
REPULSION = 5


def flat_map(coordinates: NDArray[np.float64]) -> NDArray[np.float64]:
    """Two coordinates for each row. Rows that have no more than two keep their own.

    As in UMAP and LargeVis, neighbours attract and other rows repel, by the gradient of
    log(1 + d^2) and of log(1 + 1 / d^2). The start is the first two principal components.
    """
    n_rows, width = coordinates.shape
    centred = np.pad(coordinates - coordinates.mean(axis=0), ((0, 0), (0, 2)))
    start = centred @ np.linalg.eigh(centred.T @ centred)[1][:, :-3:-1]
    if width <= 2 or n_rows <= 2 * NEIGHBOURS or not start.any():
        return start
    distances = euclidean_distances(centred.astype(np.float32), squared=True)
    np.fill_diagonal(distances, np.inf)
    nearest = np.ascontiguousarray(np.argpartition(distances, NEIGHBOURS)[:, :NEIGHBOURS].T)
    # Places are complex numbers, which keeps each step to a few operations.
    places = (3 * start @ [1, 1j] / start[:, 0].std()).astype(np.complex64)
    generator = np.random.default_rng(0)
    # A row is pulled by those whose neighbour it is as well, or a continuum would tear.
    pairs = np.ones(nearest.size, np.float32), (nearest.ravel(), np.arange(nearest.size))
    pulled_back = sp.csr_array(pairs, (n_rows, nearest.size))
    for rate in np.linspace(0.2, 0, STEPS, endpoint=False).tolist():
        to_near = places[nearest] - places
        to_far = places[generator.integers(n_rows, size=nearest.shape)] - places
        near, far = (to.real**2 + to.imag**2 for to in (to_near, to_far))
        pulls, pushes = to_near / (1 + near), to_far / ((0.05 + far) * (1 + far))
        places += rate * ((pulls - REPULSION * pushes).sum(axis=0) - pulled_back @ pulls.ravel())
    return np.c_[places.real, places.imag].astype(float)
