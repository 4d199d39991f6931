"""Tables drawn from latent block models."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from scipy.spatial.distance import pdist

from gingham._base.runtime import draw_seed
from gingham._blocks.families import family_named

_LEVELS = 4


class Blocks(NamedTuple):
    """A table, or a list of tables, with the labels that it was drawn from."""

    X: Any
    row_labels: NDArray[np.int64]
    column_labels: Any


def make_blocks(
    shape: tuple[int, int] = (400, 200),
    n_clusters: tuple[int, int] = (4, 3),
    *,
    family: str = "bernoulli",
    contrast: float = 1.0,
    density: float | None = None,
    missing: float = 0.0,
    random_state: Any = None,
) -> Blocks:
    """Draw a table from a latent block model, with clusters of unequal size.

    Parameters
    ----------
    shape, n_clusters : (int, int)
        The numbers of rows and columns, and of their clusters.
    family : {"bernoulli", "poisson", "gaussian", "categorical", "ordinal"}, default="bernoulli"
        Poisson tables have row and column effects. Categorical ones hold 1 to 4, ordinal 1 to 5.
    contrast : float, default=1.0
        The standard deviation of the blocks' log-odds, log-rates or means.
    density : float, optional
        Makes a sparse Bernoulli or Poisson table, with about this mean.
    missing : float, default=0.0
        The share of a dense table's cells that are NaN.
    random_state : int, generator or None, default=None

    Returns
    -------
    X, row_labels, column_labels
    """
    options: dict[str, Any] = {"contrast": contrast, "density": density, "missing": missing}
    tables, rows, columns = make_shared_blocks(
        shape[0], shape[1:], n_clusters, family=family, random_state=random_state, **options
    )
    return Blocks(tables[0], rows, columns[0])


def make_shared_blocks(
    n_rows: int = 1000,
    widths: Sequence[int] = (80, 60),
    n_clusters: Sequence[int] = (4, 3, 2),
    *,
    family: str | Sequence[str] = "bernoulli",
    contrast: float = 1.0,
    density: float | None = None,
    missing: float = 0.0,
    random_state: Any = None,
) -> Blocks:
    """Draw a list of tables that share one partition of their rows.

    `n_clusters` counts the row clusters and then each table's column clusters, and `family` may
    name one for each table. The rest is as in `make_blocks`.
    """
    sizes = (n_rows, *widths)
    if len(sizes) != len(n_clusters) or not all(map(lambda k, n: 1 <= k <= n, n_clusters, sizes)):
        raise ValueError(f"cannot divide axes of sizes {sizes} into {n_clusters} clusters")
    if not 0 <= missing < 1 or (density is not None and (missing or not 0 < density <= 1)):
        raise ValueError("missing and density are shares, and a sparse table has no missing cells")
    rng = np.random.default_rng(draw_seed(random_state))
    rows, *columns = (_labels(rng, *axis) for axis in zip(sizes, n_clusters, strict=True))
    families = [family] * len(widths) if isinstance(family, str) else family
    tables: list[Any] = []
    for law, count, labels in zip(
        map(family_named, families), n_clusters[1:], columns, strict=True
    ):
        levels = contrast * max(rng.normal(size=(20, n_clusters[0], count, _LEVELS)), key=_gap)
        if density is None:
            tables.append(law.simulate(rng, levels, np.ix_(rows, labels)))
            if missing:
                tables[-1][rng.random(tables[-1].shape) < missing] = np.nan
        else:
            events = _events(rng, np.exp(levels[..., 0]), rows, labels, density)
            tables.append(law.from_events(events))
    return Blocks(tables, rows, columns)


def _labels(rng: np.random.Generator, size: int, count: int) -> NDArray[np.int64]:
    """Every cluster has a member, and the largest is about twice the smallest."""
    weights = np.geomspace(1, 2, count)
    sizes = 1 + rng.multinomial(size - count, weights / weights.sum())
    return rng.permutation(np.repeat(np.arange(count), sizes))


def _gap(levels: NDArray[np.float64]) -> float:
    """The least distance between two clusters of an axis, margins aside.

    The best of several draws is kept, so that no two clusters are twins by chance.
    """
    first = levels[..., 0] - levels[..., 0].mean(axis=0)
    first -= first.mean(axis=1, keepdims=True)
    return min(pdist(axis).min(initial=np.inf) / axis.shape[1] ** 0.5 for axis in (first, first.T))


def _events(
    rng: np.random.Generator, rates: Any, rows: Any, columns: Any, density: float
) -> sp.csr_array:
    """Scatter events over the table, at a cost in their number alone."""
    shape, widths = (len(rows), len(columns)), np.bincount(columns)
    means = (rates * widths)[rows]
    events = rng.poisson(means * (density * shape[1] / means.sum(axis=1).mean()))
    clusters = np.repeat(np.tile(np.arange(len(widths)), shape[0]), events.ravel())
    places = (np.cumsum(widths) - widths)[clusters] + rng.integers(widths[clusters])
    entries = np.argsort(columns)[places], np.r_[0, np.cumsum(events.sum(axis=1))]
    table = sp.csr_array((np.ones(len(places), np.int32), *entries), shape=shape)
    table.sum_duplicates()
    return table
