"""Matching by name: the one place where two lists of rows, columns or samples are paired.

Things with no names go by position. Things with names never do, even if the names fail to match.
"""

from __future__ import annotations

from typing import TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Lines = TypeVar("Lines", pd.Series, pd.DataFrame)


def has_names(index: pd.Index) -> bool:
    """Whether `index` is more than the row numbers that pandas gives by default."""
    return not isinstance(index, pd.RangeIndex)


def match_names(
    wanted: pd.Index,
    available: pd.Index,
    holder: str,
    noun: str = "names",
    *,
    at_least: int | None = None,
    pair_repeats: bool = False,
) -> NDArray[np.intp]:
    """Where each of `wanted` is in `available`, which may hold other names too.

    Names are compared as they are. To ignore case, spaces or type, convert both sides first.

    Parameters
    ----------
    holder, noun : str
        What has the available names, and what the wanted ones are, as in the error
        "batch lacks 1 of the 40 columns: 's7'; it has 'S7'".
    at_least : int, optional
        How many must be found; by default, all. The others get -1. With 0, none need be.
    pair_repeats : bool, default=False
        Pair the second of a name with the second, and so on. Otherwise a wanted name that is
        available twice is an error, unless the two lists are the same.
    """
    if wanted.equals(available):
        found = np.arange(len(wanted))
    elif pair_repeats and not (wanted.is_unique and available.is_unique):
        found = _numbered(available).get_indexer(_numbered(wanted))
    elif available.is_unique:
        found = available.get_indexer(wanted)
    else:
        shared = np.flatnonzero(available.isin(wanted))
        names = available[shared]
        if not names.is_unique:
            repeated = _examples(names[names.duplicated()])
            raise ValueError(f"{holder} cannot be matched by name, as it repeats {repeated}")
        found = np.append(shared, -1)[names.get_indexer(wanted)]
    missing = wanted[found < 0]
    if len(wanted) - len(missing) < (len(wanted) if at_least is None else at_least):
        # A misspelt name is among those that nothing asked for.
        spare = available.delete(found[found >= 0])
        raise ValueError(
            f"{holder} lacks {len(missing):,} of the {len(wanted):,} {noun}: {_examples(missing)}"
            + (f"; it has {_examples(spare)}" if len(spare) else "")
        )
    return found


def align(values: Lines, names: pd.Index, holder: str, noun: str) -> Lines:
    """A line of `values` for each of `names`: by name if both sides have names, else in order."""
    if has_names(values.index) and has_names(names):
        return values.iloc[match_names(names, values.index, holder, noun)]
    if len(values) != len(names):
        raise ValueError(
            f"{holder} must have an entry for each of the {len(names):,} {noun}, "
            f"but has {len(values):,}"
        )
    return values


def align_labels(labels: object, names: pd.Index, holder: str, noun: str) -> pd.Series:
    """`align` for a label per name, given as a series or as any other sequence."""
    if not isinstance(labels, pd.Series):
        labels = labels if isinstance(labels, np.ndarray) else np.asarray(labels, dtype=object)
        if labels.ndim != 1:
            raise ValueError(
                f"{holder} must be a sequence with a label for each of the {len(names):,} {noun}"
            )
        labels = pd.Series(labels).infer_objects()
    return align(labels, names, holder, noun)


def _numbered(names: pd.Index) -> pd.MultiIndex:
    """Each name with the number of times that it came before."""
    earlier = names.to_series().groupby(names.factorize()[0]).cumcount()
    return pd.MultiIndex.from_arrays([names, earlier])


def _examples(names: pd.Index, most: int = 5) -> str:
    names = names.unique()
    shown = ", ".join(repr(name)[:60] for name in names[:most].tolist())
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"
