"""Matrices with planted biclusters."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gingham._base.parameters import checked, integer, number
from gingham._base.runtime import COMMON_CONSTRAINTS, draw_seed

# Row and column effects of this spread give a bicluster's cells the spread of the background.
_EFFECT = 0.7


@checked(
    {
        "n_clusters": [integer(at_least=0)],
        "noise": [number(at_least=0)],
        "size_spread": [number(at_least=0, below=1)],
        "overlap": [number(at_least=0, below=1)],
        "missing": [number(at_least=0, below=1)],
        "inverted": [number(at_least=0, at_most=1)],
        "random_state": COMMON_CONSTRAINTS["random_state"],
    }
)
def make_biclusters(
    shape: tuple[int, int] = (1000, 100),
    n_clusters: int = 5,
    *,
    size: tuple[int, int] | None = None,
    noise: float = 0.25,
    size_spread: float = 0.0,
    overlap: float = 0.0,
    missing: float = 0.0,
    inverted: float = 0.0,
    random_state: Any = None,
) -> tuple[NDArray[np.float64], NDArray[np.bool_], NDArray[np.bool_]]:
    """Plant additive biclusters in standard normal noise.

    A bicluster's cell is a row effect plus a column effect plus noise. Its values are spread like
    the background's, so only their coherence gives it away.

    Parameters
    ----------
    shape : (int, int), default=(1000, 100)
        The numbers of rows and columns.
    n_clusters : int, default=5
        The number of biclusters.
    size : (int, int), optional
        A bicluster's rows and columns. By default (50, 12), or what a smaller matrix has room for.
    noise : float, default=0.25
        The standard deviation of the noise inside biclusters.
    size_spread : float, default=0.0
        Heights and widths range evenly over ``size * (1 ± size_spread)``.
    overlap : float, default=0.0
        The share of a bicluster's rows, and of its columns, that it takes from the one before.
        Shared cells fit both. Otherwise biclusters share no row, and columns only by chance.
    missing : float, default=0.0
        The share of cells set to NaN.
    inverted : float, default=0.0
        The share of a bicluster's rows that mirror its pattern.
    random_state : int, RandomState, Generator or None, default=None
        Pass an int for a repeatable matrix.

    Returns
    -------
    X : ndarray of shape `shape`
    rows : ndarray of shape (n_clusters, n_rows), dtype=bool
    columns : ndarray of shape (n_clusters, n_columns), dtype=bool
    """
    rng = np.random.default_rng(draw_seed(random_state))
    if size is None:
        size = min(50, shape[0] // (n_clusters + 1)), min(12, (shape[1] + 1) // 2)
    spread = np.linspace(1 + size_spread, 1 - size_spread, n_clusters) if n_clusters > 1 else 1
    sizes = np.rint(np.outer(spread, size)[:n_clusters]).astype(int)

    X = rng.normal(size=shape)
    rows, columns = (np.zeros((n_clusters, length), bool) for length in shape)
    row_effects, column_effects = rng.normal(0, _EFFECT, shape[0]), np.zeros(shape[1])
    signs = np.where(rng.random(shape[0]) < inverted, -1, 1)
    for c, (height, width) in enumerate(sizes):
        i = _choose(rng, height, overlap, rows[c - 1], rows.sum(axis=0) == 0, "rows")
        j = _choose(rng, width, overlap, columns[c - 1], ~columns[c - 1] | (not overlap), "columns")
        # Columns keep their effect where these rows already lie in a bicluster.
        settled = columns[rows[:, i].any(axis=1)].any(axis=0)
        column_effects = np.where(settled, column_effects, rng.normal(0, _EFFECT, shape[1]))
        block = signs[i, None] * (row_effects[i, None] + column_effects[j])
        X[np.ix_(i, j)] = block + rng.normal(0, noise, block.shape)
        rows[c, i] = columns[c, j] = True
    if missing:
        X[rng.random(shape) < missing] = np.nan
    return X, rows, columns


def _choose(
    rng: np.random.Generator,
    count: int,
    overlap: float,
    previous: NDArray[np.bool_],
    free: NDArray[np.bool_],
    lines: str,
) -> NDArray[np.intp]:
    """`count` lines: the share `overlap` from the previous bicluster, and the rest free ones."""
    shared = min(round(overlap * count), int(previous.sum()))
    if count < 1 or count - shared > free.sum():
        raise ValueError(f"the biclusters do not fit in {len(free)} {lines}; change size or shape")
    old = rng.choice(np.flatnonzero(previous), shared, replace=False)
    return np.r_[old, rng.choice(np.flatnonzero(free), count - shared, replace=False)]
