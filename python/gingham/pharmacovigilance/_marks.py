"""Reasons to read a signal after the others."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gingham._base.input import as_frame
from gingham.pharmacovigilance._cases import look_up
from gingham.pharmacovigilance._columns import Columns, compact
from gingham.pharmacovigilance._groups import Grouped
from gingham.pharmacovigilance._lookup import as_names, find_drugs, positions
from gingham.pharmacovigilance._model import pair_keys
from gingham.pharmacovigilance._non_events import are_non_events, are_progressions
from gingham.pharmacovigilance._reports import Reports, count_pairs

MARKS = ("indication", "no reaction", "disease progression", "identical reports", "known")
# The effect is the drug's indication if this share of the pair's cases say so. It is well under
# a half because many reports give no indication.
INDICATED_SHARE = 0.25


def marks(found: Columns, grouped: Grouped, known: Any) -> NDArray[np.int8]:
    """Each pair's position in `MARKS`, or -1. Of several marks, the last one set stands."""
    reports, n_terms = grouped.reports, len(grouped.reports.effect_names) - len(grouped.terms)
    terms = reports.effect_names[:n_terms]
    by_wording = np.full(len(reports.effect_names), -1, np.int8)
    by_wording[:n_terms][are_progressions(terms)] = MARKS.index("disease progression")
    by_wording[:n_terms][are_non_events(terms)] = MARKS.index("no reaction")
    codes = by_wording[found["effect"]]
    if len(lines := np.flatnonzero(found["signal"] & (codes < 0))):
        signals = {name: found[name][lines] for name in ("drug", "effect", "observed")}
        lookalikes = count_among(reports, reports.copies().is_lookalike, signals)
        codes[lines[lookalikes > signals["observed"] / 2]] = MARKS.index("identical reports")
    if len(reports.indications):
        indicated = look_up(reports.indicated(), found["drug"], found["effect"])
        codes[indicated >= INDICATED_SHARE * found["observed"]] = MARKS.index("indication")
    if known is not None:
        codes[_are_known(found, reports, known)] = MARKS.index("known")
    return codes


def count_among(reports: Reports, mask: Any, found: Columns) -> NDArray[Any]:
    """How many of each pair's cases are among the reports of a mask."""
    rows = np.flatnonzero(mask)
    if not len(rows):
        return compact(np.zeros(len(found["drug"]), np.int64))
    # The core lists pairs effect by effect, so this layout is read in order.
    counts = count_pairs(reports.effects[rows], reports.drugs[rows])
    return compact(look_up(counts, found["effect"], found["drug"]))


def _are_known(found: Columns, reports: Reports, known: Any) -> NDArray[np.bool_]:
    """An effect that is listed without a drug is known for every drug."""
    frame = as_frame(known)
    frame = pd.DataFrame(as_names(known).tolist()) if frame is None else frame
    if frame.empty:
        return np.zeros(len(found["drug"]), bool)
    if {"drug", "effect"} <= set(frame.columns):
        frame = frame[["drug", "effect"]]
    if frame.shape[1] > 2:
        raise ValueError(
            "known must be effects, (drug, effect) pairs, or a frame with those columns"
        )
    effect = positions(reports.effect_names, frame.iloc[:, -1])
    if (effect < 0).all():
        example = frame.iloc[-1, -1]
        raise ValueError(f"the reports name none of the known reactions, such as {example!r}")
    if frame.shape[1] == 1:
        return np.isin(found["effect"], effect)
    drug = find_drugs(reports, frame.iloc[:, 0])
    pairs = {"drug": drug, "effect": effect}
    return np.isin(pair_keys(found), pair_keys(pairs, (drug >= 0) & (effect >= 0)))
