"""Scoring a ranking against pairs whose status is known, such as OMOP's controls."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score, roc_auc_score

from gingham._base.input import as_frame
from gingham.pharmacovigilance._moieties import moiety_key
from gingham.pharmacovigilance._names import fold


def score_ranking(
    ranking: pd.DataFrame, positives: Any, negatives: Any = None, *, by: str = "score"
) -> pd.Series[float]:
    """How well a ranking puts known associations above known non-associations.

    Names match without regard to case or to a drug's salt. A pair that the ranking lacks comes
    last, unless its drug or its effect is in no line at all: the data then says nothing of it, and
    it is left out.

    Parameters
    ----------
    ranking : pandas.DataFrame
        With columns ``drug``, ``effect`` and `by`, as from `detect_signals`.
    positives, negatives : (drug, effect) pairs, or frames with those columns
        Without negatives, every other pair of the ranking is one.
    by : str, default="score"
        The column to rank by, highest first, such as "ic025".

    Returns
    -------
    pandas.Series
        ``auc`` and ``average_precision``; the numbers of ``positives`` and ``negatives`` scored and
        of pairs ``left_out``; and, if the ranking has a ``signal`` column, that flag's
        ``sensitivity``, ``specificity`` and ``precision``.
    """
    frame = as_frame(ranking)
    if frame is None or not {"drug", "effect", by} <= set(frame.columns):
        raise ValueError(f"the ranking must be a frame with columns 'drug', 'effect' and {by!r}")
    drug, drugs = _folded(frame["drug"], moiety_key)
    effect, effects = _folded(frame["effect"], fold)
    lines = pd.DataFrame({"value": frame[by].to_numpy(float, na_value=np.nan)})
    lines["flag"] = frame["signal"].to_numpy(float) if "signal" in frame else 0.0
    lines = lines.groupby(drug * len(effects) + effect, sort=False).max()

    def locate(pairs: Any) -> tuple[pd.Index[Any], int]:
        given = _pairs(pairs)
        names = pd.concat([given[0].map(moiety_key), given[1].map(fold)], axis=1).drop_duplicates()
        i, j = drugs.get_indexer(pd.Index(names[0])), effects.get_indexer(pd.Index(names[1]))
        known = (i >= 0) & (j >= 0)
        return pd.Index((i * len(effects) + j)[known]), int((~known).sum())

    true, unknown = locate(positives)
    false, also_unknown = (
        (lines.index.difference(true), 0) if negatives is None else locate(negatives)
    )
    if len(both := true.intersection(false)):
        pair = drugs[both[0] // len(effects)], effects[both[0] % len(effects)]
        raise ValueError(f"{pair} is both a positive and a negative")
    if not len(true) or not len(false):
        raise ValueError(
            f"the ranking has the drug and effect of {len(true)} positive and {len(false)} "
            "negative pairs, and needs at least one of each; check that the names agree"
        )
    lines = lines.reindex(true.append(false))
    truth, flagged = np.arange(len(lines)) < len(true), lines["flag"].to_numpy() > 0
    ranks = lines["value"].rank(na_option="top")
    scores = {
        "auc": roc_auc_score(truth, ranks),
        "average_precision": average_precision_score(truth, ranks),
        "positives": len(true),
        "negatives": len(false),
        "left_out": unknown + also_unknown,
    }
    if "signal" in frame:
        scores["sensitivity"], scores["specificity"] = (
            flagged[truth].mean(),
            1 - flagged[~truth].mean(),
        )
        scores["precision"] = truth[flagged].mean() if flagged.any() else np.nan
    return pd.Series(scores, name=by, dtype=float)


def _folded(names: pd.Series[Any], key: Callable[[object], str]) -> tuple[Any, pd.Index[Any]]:
    codes, distinct = pd.factorize(names, use_na_sentinel=False)
    merged, keys = pd.factorize(pd.Index([key(name) for name in distinct], dtype=object))
    return merged[codes], keys


def _pairs(pairs: Any) -> pd.DataFrame:
    frame = as_frame(pairs)
    if frame is None:
        frame = pd.DataFrame(list(pairs) or np.empty((0, 2)))
    if {"drug", "effect"} <= set(frame.columns):
        frame = frame[["drug", "effect"]]
    if frame.shape[1] != 2:
        raise ValueError("a reference set is (drug, effect) pairs, or a frame with those columns")
    return frame.set_axis([0, 1], axis=1)
