"""Groups of terms, each of which a report names if it names any of the group's terms."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp

from gingham._base.input import as_frame
from gingham.pharmacovigilance._names import fold, trim
from gingham.pharmacovigilance._reports import Reports, relabelled
from gingham.pharmacovigilance.readers.lists import read_name_pairs
from gingham.pharmacovigilance.readers.meddra import is_meddra


class Grouped(NamedTuple):
    reports: Reports
    """With an effect for each group, after the terms."""
    terms: dict[str, list[Any]]
    """The reported terms of each group."""
    unmatched: list[str]
    """The terms of the groups that no report names."""


def add_groups(reports: Reports, groups: Any) -> Grouped:
    """`groups` maps each name to its terms, or is a frame or a file of groups and terms."""
    if groups is None:
        return Grouped(reports, {}, [])
    names = reports.effect_names
    position_of = {fold(name): position for position, name in enumerate(names)}
    lines = _lines(groups, position_of)
    lines["position"] = [position_of.get(fold(term), -1) for term in lines["term"]]
    found = lines[lines["position"] >= 0].drop_duplicates(["group", "position"])
    if found.empty:
        example = f", such as {lines['term'].iloc[-1]!r}" if len(lines) else ""
        raise ValueError(f"the reports name none of the terms of the groups{example}")

    codes, titles = pd.factorize(found["group"])
    labels = [f"{name} (group)" if fold(name) in position_of else name for name in titles]
    cells = np.ones(len(found), np.int32), (found["position"].to_numpy(), codes)
    named = reports.effects @ sp.csr_array(cells, (len(names), len(labels))) > 0
    effects = sp.hstack([reports.effects, named], format="csr", dtype=np.int32)
    effects.sort_indices()
    all_names = pd.Index([*names, *labels], name="effect")
    grouped = relabelled(reports, effects=effects, effect_names=all_names)
    members = found["position"].groupby(codes)
    terms = {label: names[at].tolist() for label, (_, at) in zip(labels, members, strict=True)}
    return Grouped(grouped, terms, lines.loc[lines["position"] < 0, "term"].unique().tolist())


def _lines(groups: Any, known_terms: Mapping[str, int]) -> pd.DataFrame:
    """The columns ``group`` and ``term``. Of two columns, the terms are those the reports know."""
    if isinstance(groups, Mapping):
        lists = {name: [of] if isinstance(of, str) else of for name, of in groups.items()}
        pairs = [(trim(name), term) for name, terms in lists.items() for term in terms]
        return pd.DataFrame(pairs, columns=["group", "term"], dtype=object)
    is_path = isinstance(groups, str | os.PathLike)
    if is_path and is_meddra(groups):
        raise ValueError("MedDRA has groups at several levels; give read_meddra(folder, level)")
    frame = read_name_pairs(groups, None) if is_path else as_frame(groups)
    if frame is None or frame.shape[1] != 2:
        raise ValueError(
            "groups must map each group to its terms, or be a frame or a file with two columns: "
            "a group and one of its terms"
        )
    is_unnamed = frame.columns.equals(pd.RangeIndex(2))
    frame = frame.dropna().astype(object).map(trim)
    frame = frame[(frame != "").all(axis=1)]
    known = [len({*map(fold, column)} & known_terms.keys()) for _, column in frame.items()]
    order = ["term", "group"] if known[0] > known[1] else ["group", "term"]
    frame = frame.set_axis(order, axis=1)
    # Unnamed columns may start with a header: a group of one term, which no report names.
    is_header = (frame["group"] == frame["group"].iloc[0]).sum() == 1 if len(frame) > 1 else False
    is_header = is_header and is_unnamed and fold(frame["term"].iloc[0]) not in known_terms
    return frame.iloc[int(is_header) :].copy()
