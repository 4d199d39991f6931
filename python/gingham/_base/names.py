"""Matching the rows of one table to those of another by name."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray


def positions_by_name(
    wanted: pd.Index[Any], available: pd.Index[Any], tables: str, *, allow_extra: bool = False
) -> NDArray[np.intp]:
    """Where each of `wanted` is in `available`, so that `values[positions]` is in wanted order.

    `tables` names the two in an error: "tables 0 and 1". With `allow_extra`, `available` may
    hold names that are not wanted.
    """
    if wanted.equals(available):
        return np.arange(len(wanted))
    unshared = wanted.difference(available, sort=False)
    if not allow_extra:
        unshared = unshared.append(available.difference(wanted, sort=False))
    if len(unshared):
        raise ValueError(
            f"{tables} have different row names: {len(unshared):,} are in only one of them, "
            f"such as {unshared[0]!r}"
        )
    if not (available.is_unique and (allow_extra or wanted.is_unique)):
        raise ValueError(f"{tables} cannot be aligned, because row names repeat")
    return available.get_indexer(wanted)
