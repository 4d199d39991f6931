"""The legible names of rows, and the annotations of samples."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gingham._io.files import listed
from gingham._io.names import as_text, best_positions

_SYMBOL = re.compile(r"(gene|hgnc|mgi)?.?symbols?|(gene|feature|external.gene).?names?", re.I)


def legible(info: pd.DataFrame) -> NDArray[Any]:
    """Gene symbols where an annotation gives them, and otherwise the index."""
    names = as_text(info.index).to_numpy()
    for heading, column in info.items():
        if _SYMBOL.fullmatch(str(heading)):
            symbols = as_text(column.astype(object).where(column.notna(), ""))
            return np.where(symbols.isin(["", "---", "NA"]), names, symbols)
    return names


def with_samples(info: pd.DataFrame, samples: pd.DataFrame | None) -> pd.DataFrame:
    """`info` and the lines of `samples` for its index: by name, or in order if one has no names."""
    if samples is None:
        return info
    samples = pd.DataFrame(samples)
    unnamed = isinstance(samples.index, pd.RangeIndex) or isinstance(info.index, pd.RangeIndex)
    found = best_positions(samples, info.index)
    if unnamed and len(samples) == len(info) and (found < 0).all():
        found = np.arange(len(info))
    if (found < 0).all():
        ours, theirs = (listed(frame.index[:3]) for frame in (info, samples))
        raise ValueError(f"the annotations name no sample: they have {theirs}, the data {ours}")
    lines = samples.reset_index(drop=True).reindex(found).set_axis(info.index)
    return pd.concat([lines, info.drop(columns=list(lines), errors="ignore")], axis=1)
