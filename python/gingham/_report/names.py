"""Names in a report: the legible ones, a model's among its data's, and those of a sample sheet."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gingham._base.names import has_names, match_names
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


def fitted_order(fitted: pd.Index, given: pd.Index, noun: str) -> NDArray[np.intp] | slice:
    """Where a model's `fitted` names are among those of X: in order only if either has none."""
    if fitted.equals(given) or not (has_names(fitted) and has_names(given)):
        return slice(None)
    return match_names(as_text(fitted), as_text(given), "X", f"fitted {noun}", pair_repeats=True)


def with_samples(info: pd.DataFrame, samples: pd.DataFrame | None) -> pd.DataFrame:
    """`info` and the lines of `samples` for its index: by name, or in order if one has no names."""
    if samples is None:
        return info
    samples = pd.DataFrame(samples)
    texts = samples.select_dtypes(exclude=["number", "bool"])
    is_named = has_names(samples.index) or any(column.is_unique for _, column in texts.items())
    found = best_positions(samples, info.index)
    if not (is_named and has_names(info.index)) and len(samples) == len(info) and (found < 0).all():
        found = np.arange(len(info))
    if (found < 0).all():
        named_by = samples.index if has_names(samples.index) or texts.empty else texts.iloc[:, 0]
        ours, theirs = listed(info.index[:3]), listed(list(named_by)[:3])
        raise ValueError(f"the annotations name no sample: they have {theirs}, the data {ours}")
    lines = samples.reset_index(drop=True).reindex(found).set_axis(info.index)
    return pd.concat([lines, info.drop(columns=list(lines), errors="ignore")], axis=1)
