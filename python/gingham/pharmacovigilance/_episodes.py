"""Episodes: the clusters of like reports behind several signals, described."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import NDArray

from gingham.pharmacovigilance._clusters import find_clusters
from gingham.pharmacovigilance._lookup import positions
from gingham.pharmacovigilance._periods import Periods, has_years
from gingham.pharmacovigilance._reports import Reports, check_reports
from gingham.pharmacovigilance._signals import detect_signals

# An episode is described by its commonest names, down to this share of its reports.
_MOST_NAMES, _LEAST_SHARE = 10, 0.1


def episodes(reports: Reports, pairs: pd.DataFrame | None = None) -> pd.DataFrame:
    """Describe the clusters of like reports that each give several signals.

    A lawsuit or a scare makes such a cluster, but so does a true syndrome. Nothing is drawn at
    random, so the same reports always give the same episodes.

    Parameters
    ----------
    reports : Reports
    pairs : pandas.DataFrame, optional
        From `detect_signals` on these reports, with all of its signals. By default it is run.

    Returns
    -------
    pandas.DataFrame
        A line for each ``episode``, largest first: its ``n_reports``, without duplicates; the
        ``period`` that they span and their ``peak``, if they are dated; lists of its commonest
        ``drugs`` and ``effects``; its ``n_signals`` and those ``signals``, as (drug, effect); and
        the ``ids`` of its reports.
    """
    check_reports(reports)
    pairs = detect_signals(reports) if pairs is None else pairs
    if "episode" not in pairs:
        raise ValueError("expected the frame that detect_signals returns")
    signals = pairs[pairs["signal"]]
    found = {
        "drug": positions(reports.drug_names, signals["drug"]),
        "effect": positions(reports.effect_names, signals["effect"]),
        "adjusted_ratio": signals["adjusted_ratio"].to_numpy(),
    }
    is_term = (found["effect"] >= 0) & ~np.asarray(signals.get("group", False))
    counted = ~reports.duplicates() | pairs.attrs.get("count_duplicates", False)
    clusters = find_clusters(reports, counted, {name: of[is_term] for name, of in found.items()})
    if clusters.shape[0] != len(pairs["episode"].cat.categories):
        raise ValueError("the frame must be of these reports, and have all of their signals")

    members = np.split(clusters.indices, clusters.indptr[1:])[:-1]
    held: list[list[Any]] = [[] for _ in members]
    for drug, effect, number in signals[["drug", "effect", "episode"]].dropna().to_numpy():
        held[number - 1].append((drug, effect))
    ids = reports.info["id"].to_numpy()
    columns = {
        "episode": np.arange(1, len(members) + 1),
        "n_reports": np.diff(clusters.indptr),
        **_periods(reports.info, members),
        "drugs": _commonest(clusters, reports.drugs, reports.drug_names),
        "effects": _commonest(clusters, reports.effects, reports.effect_names),
        "n_signals": np.array(list(map(len, held)), int),
        "signals": held,
        "ids": [ids[rows].tolist() for rows in members],
    }
    return pd.DataFrame(columns)


def _commonest(
    clusters: sp.csr_array, table: sp.csr_array, names: pd.Index[Any]
) -> list[list[Any]]:
    counts, found = (clusters @ table).sorted_indices(), []
    for at, size in enumerate(np.diff(clusters.indptr)):
        cells = slice(counts.indptr[at], counts.indptr[at + 1])
        order = np.argsort(-counts.data[cells], kind="stable")[:_MOST_NAMES]
        order = order[counts.data[cells][order] >= _LEAST_SHARE * size]
        found.append(names[counts.indices[cells][order]].tolist())
    return found


def _periods(info: pd.DataFrame, members: list[NDArray[Any]]) -> dict[str, list[str | None]]:
    spans: list[str | None] = [None] * len(members)
    peaks = spans.copy()
    if has_years(info):
        periods = Periods.of(info)
        for at, rows in enumerate(members):
            numbers = periods.numbers[rows]
            numbers, counts = np.unique(numbers[np.isfinite(numbers)], return_counts=True)
            if len(numbers):
                spans[at] = " to ".join(dict.fromkeys(map(periods.label, numbers[[0, -1]])))
                peaks[at] = periods.label(numbers[counts.argmax()])
    return {"period": spans, "peak": peaks}
