"""What each setting may be. scikit-learn's checks would take longer to import than most runs."""

from __future__ import annotations

from collections.abc import Callable
from numbers import Integral, Real
from typing import Any

import numpy as np

_RULES: dict[str, tuple[str, Any, Callable[[Any], bool]]] = {
    "fdr": ("between 0 and 1", Real, lambda x: 0 < x < 1),
    "min_ratio": ("a number from 1 up", Real, lambda x: 1 <= x < np.inf),
    "min_cases": ("a whole number from 1 up", Integral, lambda n: n >= 1),
    "count_duplicates": ("True or False", bool | np.bool_, lambda _: True),
    "n_jobs": ("None, or a whole number other than 0", Integral | None, lambda n: n != 0),
    "verbose": ("True, False or a whole number from 0 up", Integral | np.bool_, lambda n: n >= 0),
    "by": ("'auto', 'quarter' or 'year'", str, lambda by: by in ("auto", "quarter", "year")),
}


def check_settings(**settings: Any) -> None:
    for name, value in settings.items():
        expected, kind, is_allowed = _RULES[name]
        if not (isinstance(value, kind) and is_allowed(value)):
            raise ValueError(f"`{name}` must be {expected}, got {value!r}")
