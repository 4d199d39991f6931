"""How much each user likes each group of items, beyond the effects of user and item.

Tastes vary within a row cluster, and go together between groups. So each user's are taken as a
draw from one normal distribution, with a covariance from EM, and get their posterior mean.
A group that the user never rated is then judged by those that they did.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gingham import _core
from gingham._blocks.table import Table
from gingham._blocks.table_model import Floats, Labels, Moments, Positions, ratio

#: The groups are the column clusters, but so many of the items with so many ratings stand alone.
MOST_ALONE, FEWEST_RATINGS = 32, 200
#: The covariance is estimated from rows whose posterior covariances have this many entries in all.
ENTRIES = 4_000_000
EM_STEPS = 12


class UserEffects(NamedTuple):
    #: The mean of all the ratings, and how much more each user gives.
    mean: float
    rows: Floats
    #: The variance of noise over that of the users' effects.
    shrinkage: float


class Tastes(NamedTuple):
    #: Each column's share in each group.
    shares: Floats
    #: The distribution: the covariance between groups, and the variance of a rating about its mean.
    covariance: Floats
    noise: float
    #: By row and group.
    values: Floats

    @property
    def groups(self) -> Labels:
        return self.shares.argmax(axis=1).astype(np.uint32)

    def of_cells(self, rows: Positions, columns: Positions) -> Floats:
        """An item whose cluster is in doubt gets the user's tastes for all that it may be in."""
        tastes, flat_rows, flat_columns = np.empty(np.size(rows)), np.ravel(rows), np.ravel(columns)
        for first in range(0, len(tastes), 1 << 14):
            part = slice(first, first + (1 << 14))
            pairs = self.values[flat_rows[part]], self.shares[flat_columns[part]]
            tastes[part] = np.einsum("ig,ig->i", *pairs)
        return tastes.reshape(np.shape(rows))


def fitted_tastes(
    table: Table, effects: UserEffects, probabilities: Floats, known: Tastes | None
) -> Tastes:
    """The tastes of a table's rows, from a distribution that is `known` or else is fitted here."""
    if known:
        return _under(known, _sums(table, effects, known.groups), effects, table.rows.runtime)
    ratings = table.rows.totals(table.contents.model(Moments()), _core.Rule())[:, 0, 0]
    popular = np.argsort(-ratings, kind="stable")[:MOST_ALONE]
    popular = popular[ratings[popular] >= FEWEST_RATINGS]
    shares = np.hstack([probabilities, np.zeros((len(ratings), len(popular)))])
    shares[popular] = np.eye(shares.shape[1])[probabilities.shape[1] :]
    shares = shares[:, np.unique(shares.argmax(axis=1))]
    shares /= shares.sum(axis=1, keepdims=True)
    groups = shares.argmax(axis=1).astype(np.uint32)
    sums = _sums(table, effects, groups)
    step = 1 + len(sums) // max(200, ENTRIES // sums.shape[1] ** 2)
    covariance, noise = _distribution(sums[::step], effects.shrinkage, table.rows.runtime)
    return _under(Tastes(shares, covariance, noise, np.empty(0)), sums, effects, table.rows.runtime)


def _sums(table: Table, effects: UserEffects, groups: Labels) -> Floats:
    """By row and group: the count, sum and sum of squares of ratings less the items' effects."""
    model = table.contents.model(Moments(centre=effects.mean))
    sums = table.rows.scores([model], _core.Model([model]).row_sums([groups]))
    cells, totals, squares = np.moveaxis(sums.reshape(len(sums), -1, 3).astype(float), -1, 0)
    # The user's effect is put back, or it would be fitted twice.
    user = effects.rows[:, None]
    return np.stack(
        [cells, totals + cells * user, squares + user * (2 * totals + cells * user)], -1
    )


def _under(tastes: Tastes, sums: Floats, effects: UserEffects, runtime: _core.Runtime) -> Tastes:
    means = _posteriors(sums, tastes.covariance, tastes.noise, runtime)[0]
    return tastes._replace(values=means - effects.rows[:, None])


def _posteriors(
    sums: Floats, covariance: Floats, noise: float, runtime: _core.Runtime
) -> list[Floats]:
    """By row and group, the tastes' means and variances; and the sum of the rows' covariances."""
    prior = np.linalg.inv(covariance).astype(float)
    return _core.normal_posteriors(runtime, prior, sums[..., 0] / noise, sums[..., 1] / noise)


def _distribution(
    sums: Floats, row_shrinkage: float, runtime: _core.Runtime
) -> tuple[Floats, float]:
    cells, totals, squares = np.moveaxis(sums, -1, 0)
    variance = float(ratio(squares.sum(), cells.sum())) or 1.0
    identity, noise = np.eye(cells.shape[1]), variance * row_shrinkage / (1 + row_shrinkage)
    # EM shrinks a variance more readily than it grows one, so tastes start out generous.
    covariance = variance - noise + 0.2 * noise * identity
    for _ in range(EM_STEPS):
        means, variances, covariances = _posteriors(sums, covariance, noise, runtime)
        # Not a BLAS product, whose threads would go on spinning beside the core's.
        covariance = (np.einsum("il,im->lm", means, means) + covariances) / len(means)
        covariance += 1e-6 * variance * identity
        errors = squares - 2 * means * totals + cells * (means**2 + variances)
        noise = max(float(ratio(errors.sum(), cells.sum())), 1e-6 * variance)
    return covariance, noise
