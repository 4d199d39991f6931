"""DuMouchel's (1999) gamma-Poisson shrinker.

A count N is Poisson with mean ratio * E, and the ratios follow a mixture of two gamma laws.
Everything depends on a pair only through (N, E), so it is worked out on a grid in log E.
"""

from __future__ import annotations

import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import digamma, gammainc, gammaincinv, gammaln, log_expit

from gingham.pharmacovigilance._columns import Columns, Floats, in_chunks

# Log shapes, log rates and the log odds of the first component, as in the paper.
START = np.log([0.2, 2, 0.1, 4, 1 / 2])
_PULL_TO_START = 0.05
_GRID_STEP = 1 / 64


class Prior(NamedTuple):
    shapes: Floats
    rates: Floats
    log_weights: Floats

    @classmethod
    def of(cls, theta: Floats) -> Prior:
        odds = np.array([[theta[4]], [-theta[4]]])
        return cls(np.exp(theta[:2, None]), np.exp(theta[2:4, None]), log_expit(odds))

    def log_joint(self, N: Floats, E: Floats) -> Floats:
        """log P(component, N | E) but for log N!, a row per component."""
        shapes, rates = self.shapes, self.rates
        odds = -shapes * np.log1p(E / rates) - N * np.log1p(rates / E)
        return self.log_weights + _rise(gammaln, shapes, N) + odds

    def describe(self) -> dict[str, list[float]]:
        parts = {"shapes": self.shapes, "rates": self.rates, "weights": np.exp(self.log_weights)}
        return {name: part.ravel().tolist() for name, part in parts.items()}


class Grid(NamedTuple):
    """Nodes (N, E), and where each pair lies between one node and the next."""

    N: Floats
    E: Floats
    below: NDArray[np.intp]
    fraction: Floats

    @classmethod
    def around(cls, N: Floats, E: Floats) -> Grid:
        position = np.log(E) / _GRID_STEP
        floor = np.floor(position)
        lowest, width = float(floor.min()), int(np.ptp(floor)) + 2
        count_codes, counts = pd.factorize(N)
        cells = count_codes * width + (floor - lowest).astype(np.intp)
        is_node = np.zeros(len(counts) * width, bool)
        is_node[cells] = is_node[cells + 1] = True
        nodes, below = np.flatnonzero(is_node), np.cumsum(is_node)[cells] - 1
        expected = np.exp((nodes % width + lowest) * _GRID_STEP)
        return cls(counts[nodes // width] * 1.0, expected, below, position - floor)

    def weights(self) -> Floats:
        """How many pairs each node stands for."""
        lower = np.bincount(self.below, 1 - self.fraction, len(self.N))
        return np.add(lower, np.bincount(self.below + 1, self.fraction, len(self.N)))


def fit_prior(N: Floats, E: Floats) -> Prior:
    grid = Grid.around(N, E)
    return _fit(grid.N, grid.E, grid.weights())


def shrink(N: Floats, E: Floats, prior: Prior | None = None) -> tuple[dict[str, Floats], Prior]:
    """EBGM with its 5% and 95% limits, and the prior, for counts of at least one."""
    if not len(N):
        return dict.fromkeys(["ebgm", "eb05", "eb95"], N), Prior.of(START)
    grid = Grid.around(N, E)
    prior = prior or _fit(grid.N, grid.E, grid.weights())
    joint = prior.log_joint(grid.N, grid.E)
    weights = np.exp(joint - np.logaddexp(*joint))
    shapes, rates = prior.shapes + grid.N, prior.rates + grid.E
    logs = {
        "ebgm": (weights * (digamma(shapes) - np.log(rates))).sum(0),
        "eb05": _log_quantile(0.05, weights, shapes, rates),
        "eb95": _log_quantile(0.95, weights, shapes, rates),
    }

    def interpolate(below: NDArray[np.intp], fraction: Floats) -> Columns:
        return {
            name: np.exp(nodes[below] + fraction * (nodes[below + 1] - nodes[below]))
            for name, nodes in logs.items()
        }

    return in_chunks(interpolate, grid.below, grid.fraction), prior


def _rise(function: np.ufunc, shapes: Floats, N: Floats) -> Floats:
    """``function(shapes + N) - function(shapes)``, worked out once for each run of equal counts."""
    starts = np.flatnonzero(np.append(True, N[1:] != N[:-1]))
    rises = function(shapes + N[starts]) - function(shapes)
    return np.repeat(rises, np.diff(starts, append=len(N)), axis=1)


def _fit(N: Floats, E: Floats, weights: Floats) -> Prior:
    """The likeliest prior for counts known to be positive. A slight pull settles tiny tables."""
    total = weights.sum()

    def loss(theta: Floats) -> tuple[float, Floats]:
        shapes, rates, log_weights = prior = Prior.of(theta)
        joint, log_odds = prior.log_joint(N, E), np.log1p(E / rates)
        marginal = np.logaddexp(*joint)
        positive = np.exp(log_weights) * -np.expm1(-shapes * log_odds)
        seen = positive.sum(0)
        share, zero = np.exp(joint - marginal), np.exp(log_weights - shapes * log_odds) / seen
        gradient = np.vstack(
            [
                shapes * (share * _rise(digamma, shapes, N) - (share + zero) * log_odds),
                ((share + zero) * shapes * E - share * N * rates) / (rates + E),
                share[0] - positive[0] / seen,
            ]
        )
        offset = theta - START
        value = (weights * (marginal - np.log(seen))).sum() - _PULL_TO_START * offset @ offset
        return -value / total, (2 * _PULL_TO_START * offset - (gradient * weights).sum(1)) / total

    # The second start is a table of mostly null pairs, which the first can miss.
    starts = START, np.log([1, 50, 0.2, 50, 1 / 20])
    options = {"jac": True, "method": "SLSQP", "bounds": [(-12, 12)] * 5, "tol": 1e-12}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Values in x were outside bounds")
        fits = [minimize(loss, start, **options) for start in starts]
    return Prior.of(min(fits, key=lambda fit: fit.fun).x)


def _log_quantile(level: float, weights: Floats, shapes: Floats, rates: Floats) -> Floats:
    """Newton's method on a gamma mixture, kept between the components' own quantiles."""
    distinct, inverse = np.unique(shapes, return_inverse=True)
    separate = np.log(gammaincinv(distinct, level)[inverse.reshape(shapes.shape)] / rates)
    low, high, x = separate.min(0), separate.max(0), (weights * separate).sum(0)
    log_gamma, open_ = gammaln(shapes), np.arange(len(x))
    for _ in range(60):
        at, weight, shape = x[open_], weights[:, open_], shapes[:, open_]
        scaled = rates[:, open_] * np.exp(at)
        error = (weight * gammainc(shape, scaled)).sum(0) - level
        slope = (weight * np.exp(shape * np.log(scaled) - scaled - log_gamma[:, open_])).sum(0)
        low[open_[error <= 0]], high[open_[error >= 0]] = at[error <= 0], at[error >= 0]
        step = at - error / (slope + 1e-100)
        inside = (low[open_] <= step) & (step <= high[open_])
        x[open_] = np.where(inside, step, (low[open_] + high[open_]) / 2)
        if not len(open_ := open_[np.abs(x[open_] - at) > 1e-6]):
            break
    return x
