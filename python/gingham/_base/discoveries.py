"""Adjusting p-values for the number of tests."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from scipy.stats import false_discovery_control


def false_discovery_rates(p_values: NDArray[np.float64], n_tests: float) -> NDArray[np.float64]:
    """Benjamini and Hochberg's, where the tests that are not listed have p = 1."""
    if not len(p_values):
        return p_values
    adjusted = np.atleast_1d(false_discovery_control(p_values))
    return np.minimum(adjusted * max(n_tests / len(p_values), 1), 1)
