"""Where a user's table has its header, and which columns hold reports, drugs and effects."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby

from gingham._base.advice import joined, option
from gingham._io.files import FileError
from gingham._io.options import Options
from gingham._io.tables.header import find_header
from gingham._io.text import NUMBER, Delimited, Row
from gingham.pharmacovigilance._names import fold
from gingham.pharmacovigilance.readers import headings

#: A heading, or a column's number from 1; or several.
Columns = str | int | Sequence[str | int] | None

# For each axis: the kinds of column of which it needs one, those that hold its names, and all
# that belong to it. Any other kind describes the report.
_NEEDED = {"report": ["report"], "drug": ["drug", "ingredient"], "effect": ["effect"]}
NAMING = _NEEDED | {"drug": [*_NEEDED["drug"], "concomitant"]}
KINDS_OF = NAMING | {"drug": [*NAMING["drug"], "role", "indication", "dechallenge", "start"]}


@dataclass(frozen=True)
class Choices:
    """What the user has said of the columns."""

    report: Columns = None
    drug: Columns = None
    effect: Columns = None
    separator: str | None = None

    def of(self, axis: str) -> list[str]:
        given = {"report": self.report, "drug": self.drug, "effect": self.effect}[axis]
        if given is None:
            return []
        return [str(given)] if isinstance(given, str | int) else [str(name) for name in given]


@dataclass
class Layout:
    """A table below its header. Without a header, the headings are blank."""

    table: Delimited
    header: list[str]
    kinds: dict[str, list[int]]
    #: What the table is read for: "drug", "effect", both (a listing) or neither (information).
    axes: list[str] = field(default_factory=list)

    @classmethod
    def find(cls, table: Delimited, choices: Choices) -> Layout:
        named = {fold(name) for axis in KINDS_OF for name in choices.of(axis)}
        named = {name for name in named if not name.isdecimal()}

        def n_headings(row: Row) -> int:
            texts = [text for text in row.fields if 0 < len(text) < 200]
            axes = {headings.axis_of(text) for text in texts[:200]} - {None}
            return len(axes) + sum(fold(text) in named for text in texts)

        table = find_header(table, Options(), n_headings).table
        if not table.header:
            return cls(table, [""] * table.width, {})
        return cls(table, list(table.header), headings.classify(table.header))

    def offers(self, axis: str, choices: Choices) -> bool:
        """Whether a heading says that the table has this axis."""
        named = {fold(name) for name in choices.of(axis)} & set(map(fold, self.header))
        return bool(named) or any(kind in self.kinds for kind in _NEEDED[axis])

    def locate(self, name: str) -> int | None:
        keys = [fold(heading) for heading in self.header]
        if fold(name) in keys:
            return keys.index(fold(name))
        return int(name) - 1 if name.isdecimal() and 0 < int(name) <= len(keys) else None

    def sample(self, at: int) -> list[str]:
        return [row.fields[at] for row in self.table.head if at < len(row.fields)]

    def label(self, at: int) -> str:
        return self.header[at] or f"column {at + 1}"

    def filled(self) -> list[int]:
        """The columns with content, but for the row numbers that R and pandas write."""
        columns = [at for at in range(len(self.header)) if self.header[at] or any(self.sample(at))]
        numbered = len(columns) > 2 and any(self.header) and not self.header[0]
        numbered = numbered and all(map(str.isdecimal, self.sample(0)))
        return [at for at in columns if at] if numbered else columns

    def unassigned(self) -> list[int]:
        taken = {at for columns in self.kinds.values() for at in columns}
        return [at for at in self.filled() if at not in taken]

    def error(self, cause: str) -> FileError:
        columns = [
            f"{at + 1} {(self.header[at] or max(self.sample(at)[:5], key=len, default=''))[:40]!r}"
            for at in self.filled()[:30]
        ]
        cause += f". Its columns are {', '.join(columns)}"
        return FileError.at(self.table.source, self.table.header_line, cause)


def assign_columns(layouts: Sequence[Layout], choices: Choices) -> None:
    """Leaves each layout with the kinds that it is read for, or says which columns to name."""
    _assign_reports(layouts, choices.of("report"))
    for layout in layouts:
        for axis in ("drug", "effect"):
            _assign_names(layout, axis, choices.of(axis))
        if layout.axes and len(layout.filled()) == 2:
            for axis in _lacking(layout)[: len(layout.unassigned())]:
                layout.kinds[axis] = layout.unassigned()[:1]
        if not layout.axes:
            layout.kinds.setdefault("report", layout.filled()[:1])
    if unclear := [layout for layout in layouts if _lacking(layout)]:
        axes = " and the ".join(_lacking(unclear[0]))
        guesses = dict.fromkeys(guess for layout in unclear for guess in _guesses(layout))
        example = ", such as " + joined(" ", guesses) if guesses else ""
        raise unclear[0].error(
            f"cannot tell which column holds the {axes}; give its heading or number" + example
        )


def _assign_reports(layouts: Sequence[Layout], given: list[str]) -> None:
    """The key is what the user names, or else the surest heading that most of the tables share."""
    ranked = [headings.ranked(layout.header, "report") for layout in layouts]
    keys = [
        [headings.letters(layout.header[at]) for _, at in candidates]
        for layout, candidates in zip(layouts, ranked, strict=True)
    ]
    numbers, used = [name for name in given if name.isdecimal()], False
    for position, layout in enumerate(layouts):
        names = [name for name in given if name not in numbers]
        if layout.axes:
            names += numbers[min(position, len(numbers) - 1) :][:1]
        if found := [at for name in names if (at := layout.locate(name)) is not None]:
            layout.kinds["report"], used = found[:1], True
        elif ranked[position]:
            shares = [sum(key in others for others in keys) for key in keys[position]]
            layout.kinds["report"] = [ranked[position][shares.index(max(shares))][1]]
    if given and not used:
        raise layouts[0].error(f"there is no column {given[0]!r}")


def _assign_names(layout: Layout, axis: str, given: list[str]) -> None:
    kinds = layout.kinds
    if axis not in layout.axes:
        if layout.axes and layout.offers(axis, Choices()) and len(layout.filled()) == 2:
            wanted = layout.axes[0]
            raise layout.error(f"expected {wanted}s but found {axis}s; give the drug file first")
        for kind in KINDS_OF[axis]:
            kinds.pop(kind, None)
    elif given:
        found = [layout.locate(name) for name in given]
        if None in found:
            raise layout.error(f"there is no column {given[found.index(None)]!r}")
        for kind in NAMING[axis]:
            kinds.pop(kind, None)
        kinds[axis] = [at for at in found if at is not None]
    else:
        for kind in _NEEDED[axis]:
            names = [layout.header[at] for at in kinds.get(kind, [])]
            if len(set(map(headings.stem, names))) > 1:
                options = joined(" or ", (option(**{axis: name}) for name in names[:3]))
                raise layout.error(f"several columns may hold the {axis}; choose with " + options)


def _lacking(layout: Layout) -> list[str]:
    axes = [
        axis
        for axis in ("report", *layout.axes)
        if not any(kind in layout.kinds for kind in _NEEDED[axis])
    ]
    # In a listing with no column to spare, each line is a report.
    if axes == ["report"] and len(layout.axes) == 2 and not layout.unassigned():
        return []
    return axes


def _guesses(layout: Layout) -> list[str]:
    """The likeliest columns: ids come in runs and have digits, and names are varied words."""
    free, lacking, chosen = layout.unassigned(), _lacking(layout), {}
    distinct = {at: len(set(layout.sample(at))) for at in free}
    if "report" in lacking:
        ids = [
            at
            for at in free
            if len(list(groupby(layout.sample(at)))) == distinct[at] > 1
            and all(re.search(r"\d", text) for text in layout.sample(at))
        ]
        repeating = [at for at in ids if distinct[at] < len(layout.sample(at))]
        if likeliest := repeating + ids if not any(layout.header) else ids:
            chosen["report"] = likeliest[0]
        lacking.remove("report")
    words = [
        at
        for at in free
        if at not in chosen.values() and not any(map(NUMBER.match, layout.sample(at)[:1]))
    ]
    varied = sorted(sorted(words, key=lambda at: -distinct[at])[: len(lacking)])
    chosen |= dict(zip(lacking, varied, strict=False))
    return [option(**{axis: layout.header[at] or at + 1}) for axis, at in chosen.items()]
