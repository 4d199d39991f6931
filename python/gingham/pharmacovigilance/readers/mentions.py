"""Columns of names, held as categories so that work is done once for each distinct text."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray


class Mentions(NamedTuple):
    """Names, each with the position of what it belongs to, or -1 if that is not wanted."""

    rows: NDArray[np.integer]
    names: pd.Categorical[str]

    @classmethod
    def join(cls, parts: Sequence[Mentions]) -> Mentions:
        if len(parts) == 1:
            return parts[0]
        rows = np.concatenate([np.empty(0, np.int32), *(part.rows for part in parts)])
        return cls(rows, join_categoricals([part.names for part in parts]))

    def where(self, mask: NDArray[np.bool_]) -> Mentions:
        return self if mask.all() else Mentions(self.rows[mask], self.names[mask])


class Drugs(NamedTuple):
    """Mentions of drugs, with what the file says of each; a blank where it says nothing."""

    rows: NDArray[np.integer]
    products: pd.Categorical[str]
    ingredients: pd.Categorical[str]
    roles: pd.Categorical[str]
    #: Their rows are positions among these mentions.
    indications: Mentions
    dechallenges: pd.Categorical[str]
    #: The day on which the drug was first taken, counted from 1970, or NaN.
    starts: NDArray[np.float32]

    @classmethod
    def named(cls, mentions: Mentions) -> Drugs:
        blank = repeated("", len(mentions.rows))
        starts = np.full(len(blank), np.nan, np.float32)
        return cls(mentions.rows, mentions.names, blank, blank, Mentions.join([]), blank, starts)

    @classmethod
    def join(cls, parts: Sequence[Drugs]) -> Drugs:
        if len(parts) == 1:
            return parts[0]
        indications, start = [], 0
        for part in parts:
            indications.append(Mentions(part.indications.rows + start, part.indications.names))
            start += len(part.rows)
        return cls(
            np.concatenate([part.rows for part in parts]),
            join_categoricals([part.products for part in parts]),
            join_categoricals([part.ingredients for part in parts]),
            join_categoricals([part.roles for part in parts]),
            Mentions.join(indications),
            join_categoricals([part.dechallenges for part in parts]),
            np.concatenate([part.starts for part in parts]),
        )


def mentioned(rows: NDArray[np.integer], length: int) -> NDArray[np.bool_]:
    """Which of so many positions are among `rows`, in which -1 is none."""
    return np.bincount(rows + 1, minlength=length + 1)[1:] > 0


def spread(sizes: NDArray[Any], codes: NDArray[Any]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Line `i` holds list `codes[i]`, of lists with these `sizes` that lie end to end.

    Returns the line and the position of each item that the lines hold.
    """
    lines = np.repeat(np.arange(len(codes)), sizes[codes])
    # Where each line's list ends among all the lists, less where it ends in the result.
    shift = np.cumsum(sizes)[codes] - np.cumsum(sizes[codes])
    return lines, shift[lines] + np.arange(len(lines))


def categorical(texts: Iterable[str], picks: Any = slice(None)) -> pd.Categorical[str]:
    """`texts[picks]`."""
    codes, distinct = pd.factorize(np.array(list(texts), object))
    return _from_codes(codes.astype(np.min_scalar_type(-len(distinct) - 1))[picks], distinct)


def repeated(text: str, length: int) -> pd.Categorical[str]:
    return _from_codes(np.zeros(length, np.int8), [text])


def join_categoricals(parts: Sequence[Any]) -> pd.Categorical[str]:
    if len(parts) == 1:
        return parts[0]
    texts: list[str] = []
    picks = [np.empty(0, np.int32)]
    for part in parts:
        picks.append(part.codes.astype(np.int32) + len(texts))
        texts += part.categories.tolist()
    return categorical(texts, np.concatenate(picks))


def in_use(names: Any) -> pd.Categorical[str]:
    """Without the categories that no field has."""
    used = np.bincount(names.codes, minlength=len(names.categories)) > 0
    if used.all():
        return names
    return _from_codes((np.cumsum(used, dtype=np.int32) - 1)[names.codes], names.categories[used])


def rename(names: Any, function: Callable[[str], str]) -> pd.Categorical[str]:
    """`function` of each text of a categorical, as a categorical."""
    return categorical(map(function, names.categories.tolist()), names.codes)


def convert(names: Any, function: Callable[[str], Any], dtype: Any) -> NDArray[Any]:
    """`function` of each text of a categorical, as an array."""
    return np.array([function(text) for text in names.categories.tolist()], dtype)[names.codes]


def _from_codes(codes: Any, texts: Any) -> pd.Categorical[str]:
    return pd.Categorical.from_codes(codes, pd.Index(texts, dtype=object), validate=False)
