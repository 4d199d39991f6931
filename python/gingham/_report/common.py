"""What the descriptions of all models share: the data's size, settings and tables of members."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from gingham._base.words import count

# They do not change the result, or are shown under another name.
_UNLISTED = ("n_jobs", "verbose", "random_state", "checkpoint")
_CELLS_AT_ONCE = 1 << 22
_MOST_LINES_SHARED = 5000


def size_in_words(shape: tuple[int, int], n_stored: int | None = None) -> str:
    size = f"{count(shape[0], 'row')} x {count(shape[1], 'column')}"
    return size if n_stored is None else f"{size}, {count(n_stored, 'stored cell')}"


def size_of(values: Any) -> str:
    size = size_in_words(values.shape, values.nnz if sp.issparse(values) else None)
    values = values.data if sp.issparse(values) else values
    height = 1 + len(values) * _CELLS_AT_ONCE // max(1, values.size)
    bands = (values[start : start + height] for start in range(0, len(values), height))
    gaps = sum(np.count_nonzero(pd.isna(np.asarray(band))) for band in bands)
    return f"{size}, {gaps:,} missing" if gaps else size


def settings_of(model: Any) -> dict[str, Any]:
    parameters = {
        name: value for name, value in model.get_params().items() if name not in _UNLISTED
    }
    return {"model": type(model).__name__} | parameters


def annotated(members: pd.DataFrame, info: pd.DataFrame, positions: Any) -> pd.DataFrame:
    """`members` with the annotations of the rows or columns at `positions`."""
    extra = info.iloc[positions].reset_index(drop=True)
    extra = extra.rename(columns={name: f"{name} (annotation)" for name in members})
    return pd.concat([members.reset_index(drop=True), extra], axis=1)


def first_of_each(frame: pd.DataFrame, key: Any) -> pd.DataFrame:
    """As many of each group's first lines as the page has room for."""
    rank = frame.groupby(key, sort=False).cumcount()
    allowed = int((rank.value_counts().sort_index().cumsum() <= _MOST_LINES_SHARED).sum())
    return frame[rank < max(allowed, 1)].sort_values(key, kind="stable")
