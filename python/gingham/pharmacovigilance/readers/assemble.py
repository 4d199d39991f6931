"""The last step of every reader: from mentions of names to `Reports`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import NDArray
from pandas.api.types import union_categoricals

from gingham.pharmacovigilance._reports import Reports
from gingham.pharmacovigilance.readers.vocabulary import Vocabulary


class Mentions(NamedTuple):
    """Names, each with the position of its report, or -1 if that is not wanted."""

    rows: NDArray[np.intp]
    names: pd.Categorical[str]

    @classmethod
    def join(cls, parts: Sequence[Mentions]) -> Mentions:
        names = [part.names.set_categories(part.names.categories.astype(object)) for part in parts]
        return cls(np.concatenate([part.rows for part in parts]), union_categoricals(names))


def assemble(
    info: pd.DataFrame,
    drugs: Mentions,
    effects: Mentions,
    vocabulary: Vocabulary,
    dropped: dict[str, int] | None = None,
) -> Reports:
    """The reports of `info` that have a drug and an effect, with the others counted by reason."""
    kept, dropped, tables = np.ones(len(info), bool), dict(dropped or {}), []
    for kind, mentions in {"drug": drugs, "effect": effects}.items():
        wanted = mentions.rows >= 0
        rows, typed = mentions.rows[wanted], mentions.names[wanted]
        codes, names = vocabulary.encode(typed)
        reasons = {
            f"no {kind}": rows[np.asarray(typed != "")],
            f"every {kind} is on the stop list": rows[codes >= 0],
        }
        for reason, survivors in reasons.items():
            lost = kept & (np.bincount(survivors, minlength=len(info)) == 0)
            dropped[reason] = int(lost.sum())
            kept &= ~lost
        tables.append((rows, codes, names))
    dropped = {reason: count for reason, count in dropped.items() if count}
    if not kept.any():
        why = "".join(f"; {count:,} dropped: {reason}" for reason, count in dropped.items())
        raise ValueError(f"no report has both a drug and an effect{why}")
    (X, drug_names), (Y, effect_names) = (_indicator(*table, kept) for table in tables)
    reports = Reports(X, Y, drug_names, effect_names, info[kept])
    reports.dropped = dropped
    return reports


def _indicator(
    rows: NDArray[np.intp], codes: NDArray[np.intp], names: pd.Index[Any], kept: NDArray[np.bool_]
) -> tuple[sp.csr_array, pd.Index[Any]]:
    """The 0/1 table of the kept reports, without the names that none of them uses."""
    valid = kept[rows] & (codes >= 0)
    used = np.bincount(codes[valid], minlength=len(names)) > 0
    cells = [
        (np.cumsum(keep, dtype=np.int32) - 1)[at[valid]]
        for keep, at in ((kept, rows), (used, codes))
    ]
    table = sp.csr_array((np.ones(valid.sum(), bool), tuple(cells)), (kept.sum(), used.sum()))
    return table, names[used]
