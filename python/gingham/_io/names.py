"""Names as files spell them: as text, and maybe in a column of annotations."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gingham._base.names import match_names


def as_text(names: Any) -> pd.Index:
    return pd.Index([str(name).strip() for name in names], dtype=object)


def positions_in(available: Any, wanted: Any) -> NDArray[np.intp]:
    """Where each of `wanted` is, or -1. The second of a name pairs with the second."""
    return match_names(as_text(wanted), as_text(available), "", at_least=0, pair_repeats=True)


def best_positions(info: pd.DataFrame, wanted: Any) -> NDArray[np.intp]:
    """`positions_in` the index of `info`, or in the column of text that has more of `wanted`."""
    best = positions_in(info.index, wanted)
    for _, column in info.select_dtypes(exclude=["number", "bool"]).items():
        if (best < 0).any():
            best = max(best, positions_in(column, wanted), key=lambda found: (found >= 0).sum())
    return best
