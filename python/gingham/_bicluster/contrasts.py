"""Each row's change in a known group of columns, by the moderated t-test of Smyth (2004).

A few replicates estimate a row's variance badly, so it is shrunk towards that of the rows at a
like level (Law and others, 2014). The spread of the variances says how far.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special

from gingham._base.discoveries import false_discovery_rates
from gingham._bicluster.activities import Floats, Values, bands

#: The trend of the variances is a polynomial in the rank of a row's level. It gains a degree for
#: each so many rows, up to about as many as limma's spline has.
_ROWS_PER_DEGREE, _MOST_DEGREES = 50, 4
#: A smaller residual, relative to the row's own size, is rounding error.
_ROUNDING = 1e-12


def compare(
    values: Values, groups: NDArray[np.intp], batches: NDArray[np.intp], wanted: NDArray[np.intp]
) -> tuple[Floats, Floats]:
    """The changes and q-values of each `wanted` group against the other groups, within batches.

    Both have a line for each group and a column for each row, with NaN where gaps leave no test.
    """
    design = np.hstack([_indicators(groups), _indicators(batches)])
    sizes, contrasts = np.bincount(groups), np.zeros((len(wanted), design.shape[1]))
    for contrast, group in zip(contrasts, wanted, strict=True):
        contrast[: len(sizes)] = -sizes / (len(groups) - sizes[group])
        contrast[group] = 1
    _check_design(design, contrasts)

    rows = np.arange(values.shape[0])
    fits = [_regress(band, design, contrasts) for _, band in bands(values, rows)]
    changes, errors, (levels, squares, freedom) = map(np.hstack, zip(*fits, strict=True))
    variances, freedom = _moderated(levels, squares, freedom)
    with np.errstate(divide="ignore", invalid="ignore"):
        p_values = 2 * special.stdtr(freedom, -np.abs(changes) / np.sqrt(errors * variances))
    q_values = np.full_like(p_values, np.nan)
    for q, p in zip(q_values, p_values, strict=True):
        tested = ~np.isnan(p)
        q[tested] = false_discovery_rates(p[tested], tested.sum())
    return changes, q_values


def _indicators(labels: NDArray[np.intp]) -> Floats:
    return (labels[:, None] == np.unique(labels)).astype(float)


def _check_design(design: Floats, contrasts: Floats) -> None:
    rank = np.linalg.matrix_rank(design)
    if np.linalg.matrix_rank(np.vstack([design, contrasts])) > rank:
        raise ValueError(
            "the known groups cannot be told from the batches: no batch holds both sides of a "
            "comparison; leave the batches out"
        )
    if rank == len(design):
        raise ValueError(
            "the known groups have no replicates, so a change cannot be told from noise"
        )


def _regress(band: Floats, design: Floats, contrasts: Floats) -> tuple[Floats, Floats, Floats]:
    """Least squares for each row of a band, on the columns where it has values.

    Returns the contrasts' estimates; their variances for noise of variance 1; and each row's
    level, residual sum of squares and degrees of freedom.
    """
    changes, errors = np.full((2, len(contrasts), len(band)), np.nan)
    moments = np.zeros((3, len(band)))
    specified = ~np.isnan(band)
    alike: dict[bytes, list[int]] = {}
    for row, mask in enumerate(specified):
        alike.setdefault(mask.tobytes(), []).append(row)
    for rows in map(np.array, alike.values()):
        seen = specified[rows[0]]
        if not seen.any():
            continue
        cells, terms = band[np.ix_(rows, seen)], design[seen]
        levels, solver = cells.mean(axis=1), np.linalg.pinv(terms, rcond=1e-10)
        rounding = _ROUNDING * np.abs(cells).max(axis=1, keepdims=True)
        cells = cells - levels[:, None]
        cells[np.abs(cells) < rounding] = 0
        residuals = cells - cells @ solver.T @ terms.T
        residuals[np.abs(residuals) < rounding] = 0
        freedom = len(terms) - round(np.trace(solver @ terms))
        moments[:, rows] = levels, (residuals**2).sum(axis=1), np.full(len(rows), freedom)
        weights = contrasts @ solver
        estimable = np.flatnonzero(np.abs(weights @ terms - contrasts).max(axis=1) < 1e-8)
        changes[np.ix_(estimable, rows)] = weights[estimable] @ cells.T
        errors[np.ix_(estimable, rows)] = (weights[estimable] ** 2).sum(axis=1, keepdims=True)
    return changes, errors, moments


def _moderated(levels: Floats, squares: Floats, freedom: Floats) -> tuple[Floats, Floats]:
    """Each row's posterior variance, and the degrees of freedom that it is worth.

    The prior is a scaled inverse chi-square, fitted by the mean and variance of `log(s^2)`.
    """
    varies = squares > 0
    if varies.sum() < 2:
        return squares / freedom.clip(1), freedom
    half = freedom[varies] / 2
    logs = np.log(squares[varies] / 2) - special.digamma(half)
    degree = min(len(logs) // _ROWS_PER_DEGREE, _MOST_DEGREES)
    ranks = np.searchsorted(np.sort(levels[varies]), levels) / len(logs)
    powers = np.polynomial.chebyshev.chebvander(2 * ranks - 1, degree)
    trend = powers @ np.linalg.lstsq(powers[varies], logs, rcond=None)[0]
    # What the logarithms vary by, beyond their sampling error, is trigamma(prior freedom / 2).
    excess = np.var(logs - trend[varies], ddof=degree + 1) - special.polygamma(1, half).mean()
    prior = 2 * _inverse_trigamma(excess, most=half.sum())
    usual = np.exp(trend + special.digamma(prior / 2)) / (prior / 2)
    return (squares + prior * usual) / (freedom + prior), freedom + prior


def _inverse_trigamma(value: float, most: float) -> float:
    if value <= special.polygamma(1, most):
        return most
    return float(optimize.brentq(lambda x: special.polygamma(1, x) - value, 1e-6, most))
