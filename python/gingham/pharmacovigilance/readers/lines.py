"""A user's table as columns sorted by what they hold, with a report for each line."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from gingham._io.files import FileError, listed
from gingham._io.text import plain_whole
from gingham.pharmacovigilance._names import fold
from gingham.pharmacovigilance.readers import headings
from gingham.pharmacovigilance.readers.layout import KINDS_OF, NAMING, Layout
from gingham.pharmacovigilance.readers.mentions import categorical, in_use, rename
from gingham.pharmacovigilance.readers.notes import Notes
from gingham.pharmacovigilance.readers.records import USER_FILE, drop_lines, read_records

# Longer fields are narratives, which would only fill memory.
_LONGEST_LABEL = 200
_ABSENT_IDS = ["", "NA", "NaN", "nan", "NULL", "#N/A"]


@dataclass
class Lines:
    """Each column is categorical, named by its heading and indexed by line."""

    notes: Notes
    reports: pd.Categorical[str]
    columns: dict[str, list[pd.Series[Any]]]
    #: As in `Layout`.
    axes: list[str]
    others: list[pd.Series[Any]] = field(default_factory=list)

    def first(self, kind: str) -> pd.Series[Any] | None:
        return self.columns[kind][0] if kind in self.columns else None


def read_lines(layout: Layout, notes: Notes) -> Lines:
    notes, kinds = notes.about(layout.table.source), dict(layout.kinds)
    if len(layout.axes) == 1:
        wanted = ("report", *KINDS_OF[layout.axes[0]])
        kinds = {kind: columns for kind, columns in kinds.items() if kind in wanted}
    key = kinds.pop("report", [None])[0]
    letters = [headings.letters(heading) for heading in layout.header]
    cases = [at for at, name in enumerate(letters) if name in ("caseid", "case")]
    if cases and key is not None and letters[key] in ("primaryid", "isr"):
        kinds["case"] = cases
    known = {at for columns in kinds.values() for at in columns}
    others = [at for at in _descriptive(layout) if at not in known and at != key]
    positions = {*known, *others, *([] if key is None else [key])}
    frame = read_records(layout.table, {at: at for at in sorted(positions)}, notes, USER_FILE)
    if key is None:
        notes.add("no column names the reports, so each line is taken as one")
        reports = categorical(f"{notes.source}:{line}" for line in frame.index)
    else:
        if layout.header[key] and (repeats := frame[key] == layout.header[key]).any():
            # Files that were joined end to end repeat their header.
            frame = frame.loc[~repeats]
        frame, reports = _with_ids(frame, key, len(layout.axes) == 2, notes)
    if frame.empty:
        raise FileError.at(notes.source, layout.table.header_line, "nothing is below the header")
    _say_which(layout, notes)

    def columns(positions: list[int]) -> list[pd.Series[Any]]:
        return [frame[at].rename(layout.label(at)) for at in positions]

    by_kind = {kind: columns(positions) for kind, positions in kinds.items()}
    return Lines(notes, reports, by_kind, layout.axes, columns(others))


def _descriptive(layout: Layout) -> list[int]:
    """The columns that may describe a report."""
    if len(layout.axes) == 1:
        return []
    return [
        at
        for at, heading in enumerate(layout.header)
        if heading
        and not any(len(text) > _LONGEST_LABEL or "\n" in text for text in layout.sample(at))
    ]


def _with_ids(
    frame: pd.DataFrame, key: int, is_listing: bool, notes: Notes
) -> tuple[pd.DataFrame, pd.Categorical[str]]:
    """The lines that belong to a report, and its id."""
    ids = frame[key]
    absent = ids.isin(_ABSENT_IDS).to_numpy()
    if absent.any():
        often = not USER_FILE.allows(int(absent.sum()), len(ids))
        if is_listing and often and not absent[0] and ids[~absent].is_unique:
            notes.add("lines without an id belong to the report above, as with merged cells")
            ids = ids.where(~absent).ffill()
        else:
            causes = {
                line: f"the report is {text!r}, but every line needs one"
                for line, text in zip(ids.index[absent], ids[absent], strict=True)
            }
            drop_lines(causes, len(ids), notes, USER_FILE)
            frame, ids = frame[~absent], ids[~absent]
    reports = in_use(ids.array)
    every_id = "\n".join(reports.categories.tolist())
    if "E+" in every_id and (rounded := re.search(r"^\d[.,]\d+E\+\d+$", every_id, re.MULTILINE)):
        cause = f"a spreadsheet has rounded the report {rounded[0]!r}; export the ids as text"
        raise FileError.at(notes.source, ids.index[ids == rounded[0]][0], cause)
    if ".0" in every_id or "e+" in every_id:
        reports = rename(reports, plain_whole)
    return frame, reports


def _say_which(layout: Layout, notes: Notes) -> None:
    """Names the columns that were chosen, where there was a choice."""
    if not layout.axes or len(layout.filled()) <= len(layout.axes) + 1:
        return
    parts = []
    for axis, kinds in NAMING.items():
        positions = [at for kind in kinds for at in layout.kinds.get(kind, [])]
        names = [layout.label(at).partition(" (")[0] for at in positions]
        if names and [fold(name) for name in names] != [axis]:
            parts.append(f"{axis}s from {listed(names, 3)}")
    if parts:
        notes.add("; ".join(parts))
