"""Names as files spell them: as text, and maybe in a column of annotations."""

from __future__ import annotations

import re
import unicodedata
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gingham._base.names import match_names

_ACCENTS = re.compile("[\u0300-\u036f]")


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


def lookalikes_note(*lists: pd.Index) -> list[str]:
    """A note on the names of a list that differ only in case, spacing, accents or a final stop."""
    pairs: list[str] = []
    for names in lists:
        # The whole list is converted at once, which is many times faster than name by name.
        text = "\0".join(map(str, names.tolist()))
        plain = unicodedata.normalize("NFKD", text).casefold()
        plain = plain if plain.isascii() else _ACCENTS.sub("", plain)
        keys = ("".join(plain.split()) + "\0").replace(".\0", "\0").split("\0")[:-1]
        if len(set(keys)) < len(keys) == len(names):
            firsts = dict(zip(keys[::-1], names[::-1], strict=True))
            found = ((firsts[key], name) for key, name in zip(keys, names, strict=True))
            pairs += [f"{first!r} and {name!r}" for first, name in found if first != name]
    if not pairs:
        return []
    shown = "; ".join(pairs[:3]) + (f"; and {len(pairs) - 3:,} more" if pairs[3:] else "")
    return [f"kept apart, though they differ only in case, spacing or accents: {shown}"]
