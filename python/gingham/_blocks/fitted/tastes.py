"""How much each user likes each cluster of items, beyond their two effects.

Tastes vary within a row cluster, and go together between column clusters. So each user's are
taken as a draw from one normal law, whose covariance is found by EM, and are given their
posterior mean. A cluster that the user never rated is then judged by those that they did.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gingham import _core
from gingham._blocks.adjustments.ratings import RatingEffects, moments
from gingham._blocks.table import Table
from gingham._blocks.table_model import Floats, Labels, ratio

#: The covariance is estimated from rows whose posterior covariances have this many entries in all.
ENTRIES = 2_000_000
EM_STEPS = 12


@dataclass(frozen=True)
class Tastes:
    #: By row and column cluster.
    values: Floats
    #: Their law, for new rows: the covariance between column clusters, and that of the noise.
    covariance: Floats
    noise: float

    def relabelled(self, new: Labels, widths: Floats) -> Tastes:
        """After column cluster `l`, of so many columns, becomes `new[l]`."""
        shares = np.eye(new.max() + 1)[new] * widths[:, None]
        shares /= shares.sum(axis=0)
        return Tastes(self.values @ shares, shares.T @ self.covariance @ shares, self.noise)


def tastes(table: Table, columns: Labels, law: Tastes | None = None) -> Tastes | None:
    """The tastes of the rows of a table of ratings, under a `law` or else the one that fits them."""
    effects = table.view.adjustment
    if not isinstance(effects, RatingEffects):
        return None
    model = moments(table.contents).with_settings(centre=effects.mean)
    sums = table.rows.scores([model], _core.Model([model]).row_sums([columns]))
    sums = sums.reshape(len(sums), -1, 3).astype(float)
    batch = max(200, ENTRIES // sums.shape[1] ** 2)
    covariance, noise = (
        (law.covariance, law.noise) if law else _law(sums[:: 1 + len(sums) // batch])
    )
    means = [_posterior(part, covariance, noise)[0] for part in _batches(sums, batch)]
    return Tastes(np.concatenate(means), covariance, noise)


def _batches(sums: Floats, length: int) -> Iterator[Floats]:
    return (sums[first : first + length] for first in range(0, len(sums), length))


def _posterior(sums: Floats, covariance: Floats, noise: float) -> tuple[Floats, Floats]:
    """Each row's mean and covariance, from its count and total in each column cluster."""
    precisions = np.linalg.inv(covariance) + sums[:, :, :1] * np.eye(len(covariance)) / noise
    covariances = np.linalg.inv(precisions)
    return np.einsum("ilm,im->il", covariances, sums[:, :, 1]) / noise, covariances


def _law(sums: Floats) -> tuple[Floats, float]:
    cells, totals, squares = np.moveaxis(sums, -1, 0)
    variance = float(ratio(squares.sum(), cells.sum())) or 1.0
    identity = np.eye(cells.shape[1])
    covariance, noise = 0.1 * variance * identity, variance
    for _ in range(EM_STEPS):
        means, covariances = _posterior(sums, covariance, noise)
        covariance = means.T @ means / len(means) + covariances.mean(axis=0)
        covariance += 1e-6 * variance * identity
        errors = (
            squares - 2 * means * totals + cells * (means**2 + np.einsum("ill->il", covariances))
        )
        noise = max(float(ratio(errors.sum(), cells.sum())), 1e-6 * variance)
    return covariance, noise
