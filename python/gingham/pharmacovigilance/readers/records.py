"""The lines of a delimited file as a frame, with broken lines repaired or dropped."""

from __future__ import annotations

import string
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gingham import _core
from gingham._base.advice import option
from gingham._io.files import FileError, Source
from gingham._io.text import Delimited, read_text
from gingham.pharmacovigilance.readers.mentions import categorical, join_categoricals
from gingham.pharmacovigilance.readers.notes import Notes


class Tolerance(NamedTuple):
    """How many lines a file may lose, beside a share of them all. Never more than half."""

    lines: int
    share: float

    def allows(self, lost: int, total: int) -> bool:
        return lost <= min(total / 2, self.lines + self.share * total)


# Nobody can mend an agency's file. In a user's own, many broken lines have a common cause, such
# as names with unquoted commas, and dropping them would bias the counts.
AGENCY_FILE, USER_FILE = Tolerance(3, 0.1), Tolerance(0, 0.01)


class Record(NamedTuple):
    line: int
    fields: list[str]


def read_agency_file(
    source: Source,
    keys: Sequence[str],
    texts: Sequence[str],
    required: Sequence[str],
    encoding: str,
    notes: Notes,
    *,
    quoted: bool,
) -> pd.DataFrame:
    """Those of the named columns that the file has. Of `keys` it must have the first or second."""
    data = read_text(source, encoding, errors="replace")
    table = Delimited.parse(source, data, None, quoted or data[:1] == b'"', required).with_header()
    header = [heading.casefold() for heading in table.header]
    key_at, text_at = (
        {name: header.index(name.casefold()) for name in names if name.casefold() in header}
        for names in (keys, texts)
    )
    if not key_at.keys() & keys[:2]:
        raise FileError.at(source, table.header_line, f"the header has no column {keys[0]!r}")
    frame = read_records(table, text_at, notes.about(source), AGENCY_FILE, key_at)
    for name in () if data.isascii() else text_at:
        garbled = [text for text in frame[name].cat.categories if "\ufffd" in text]
        if len(fields := frame[name][frame[name].isin(garbled)]):
            kind = f"fields that are not {encoding} (try " + option(encoding="cp1252") + ")"
            notes.about(source).count(kind, len(fields), fields.index[0], fields.iloc[0])
    return frame


def read_records(
    table: Delimited,
    texts: Mapping[Any, int],
    notes: Notes,
    tolerance: Tolerance,
    keys: Mapping[str, int] | None = None,
) -> pd.DataFrame:
    """The columns at these positions, indexed by line: `texts` as categories, `keys` as numbers.

    A key is a whole number, or else NaN. A line without the first key is broken.
    """
    keys = keys or {}
    body = table.read(
        numbers=list(keys.values()), names=list(texts.values()), missing=[], keep_broken=True
    )
    columns = dict(zip([*keys, *texts], [*body.numbers.T, *body.names], strict=True))
    frame = pd.DataFrame(columns, pd.Index(body.lines), copy=False)
    lost: dict[int, str] = {}
    if body.broken:
        frame, lost = _with_repairs(frame, body.broken, table, keys, texts, notes)
    total = len(frame) + len(lost)
    for name in keys:
        values = frame[name].to_numpy()
        whole = (values >= 0) & (values < 2**53) & (values == np.floor(values))
        if whole.all():
            continue
        if name == next(iter(keys)):
            lost |= dict.fromkeys(frame.index[~whole], f"{name} is not a whole number")
            frame = frame[whole]
        else:
            frame = frame.assign(**{name: np.where(whole, values, np.nan)})
    for word in body.words:
        if word.column != next(iter(keys.values())):
            notes.count("senseless keys taken as unknown", word.total, word.line, word.text)
    drop_lines(lost, total, notes, tolerance)
    return frame


def drop_lines(causes: Mapping[int, str], total: int, notes: Notes, tolerance: Tolerance) -> None:
    """Count the lines that cannot be used, or refuse the file if they are too many."""
    if not causes:
        return
    first = min(causes)
    if not tolerance.allows(len(causes), total):
        others = f"; {len(causes):,} of {total:,} lines are broken" if len(causes) > 1 else ""
        raise FileError.at(notes.source, first, causes[first] + others)
    notes.count("broken lines dropped", len(causes), first)


def _with_repairs(
    frame: pd.DataFrame,
    broken: list[tuple[int, str]],
    table: Delimited,
    keys: Mapping[str, int],
    texts: Mapping[Any, int],
    notes: Notes,
) -> tuple[pd.DataFrame, dict[int, str]]:
    """`frame` with the broken lines that can be saved, and why each of the others cannot."""
    width = table.width

    def cause(record: Record) -> str:
        return f"expected {width} fields, as in the header, but found {len(record.fields)}"

    if len(broken) > max(len(frame), 1):
        first = next(_records(broken, table))
        others = f"; {len(broken):,} of {len(broken) + len(frame):,} lines are broken"
        raise FileError.at(table.source, first.line, cause(first) + others)
    records = _records(broken, table)
    if 0 in keys.values():
        records = _reunited(_separated(records, width), width)
    familiar = {at: {"", *frame[name].cat.categories} for name, at in texts.items()}

    def is_sound(fields: list[str]) -> bool:
        """In a ragged line, fields may have shifted: each must be one that its column has."""
        if len(fields) > width - 1 and not any(fields[width:]):
            return True
        if len(fields) > width and width - 1 in familiar:
            return False
        return all(fields[at] in known for at, known in familiar.items() if at < len(fields))

    saved, lost = [], {}
    for record in records:
        if is_sound(record.fields) and (not keys or _is_keyed(record, keys)):
            saved.append(Record(record.line, record.fields + [""] * width))
        else:
            lost[record.line] = cause(record)
    if not saved:
        return frame, lost
    repaired = {record.line for record in saved} & {line for line, _ in broken}
    if repaired:
        notes.count("broken lines repaired", len(repaired), min(repaired))
    columns: dict[Any, Any] = {}
    for name, at in keys.items():
        numbers = pd.to_numeric(pd.Series([fields[at] for _, fields in saved]), errors="coerce")
        columns[name] = np.concatenate([frame[name], numbers.to_numpy(float)])
    for name, at in texts.items():
        added = categorical([fields[at] for _, fields in saved])
        columns[name] = join_categoricals([frame[name].array, added])
    lines = np.concatenate([frame.index, [record.line for record in saved]])
    return pd.DataFrame(columns, pd.Index(lines)).sort_index(kind="stable"), lost


def _is_keyed(record: Record, keys: Mapping[str, int]) -> bool:
    at = next(iter(keys.values()))
    return len(record.fields) > max(at, 1) and record.fields[at].isdecimal()


def _records(broken: list[tuple[int, str]], table: Delimited) -> Iterator[Record]:
    """Each broken record's fields. Lines that a stray quotation mark swallowed are set free."""

    def split(text: str, quoted: bool = table.quoted) -> list[str]:
        rows = _core.text_head(text.encode(), 0, ord(table.delimiter), quoted)
        return rows[0][2] if rows else []

    for line, text in broken:
        pieces = text.split("\n")
        if len(pieces) > 1 and not any(len(split(piece)) == table.width for piece in pieces[1:]):
            pieces = [text]
        for offset, piece in enumerate(pieces):
            fields = split(piece)
            if len(fields) != table.width and piece.count('"') % 2:
                fields = [field.strip('"') for field in split(piece, False)]
            if fields:
                yield Record(line + offset, fields)


def _separated(records: Iterator[Record], width: int) -> Iterator[Record]:
    """Takes apart records that lack the line end between them. Each starts with a number."""
    for line, fields in records:
        n_delimiters = len(fields) - 1
        closed = n_delimiters > width and n_delimiters % width == 0 and not fields[-1]
        if closed and all(key.isdecimal() for key in fields[:-1:width]):
            # The older FAERS files end each record with a delimiter.
            for start in range(0, n_delimiters, width):
                yield Record(line, fields[start : start + width])
            continue
        while len(fields) >= 2 * width - 1 > 1 and n_delimiters % (width - 1) == 0:
            # Otherwise the next key, about as long as this one, is stuck to the last field.
            last = fields[width - 1].rstrip(string.digits)
            key = fields[width - 1][len(last) :]
            if not key or abs(len(key) - len(fields[0])) > 1:
                break
            yield Record(line, [*fields[: width - 1], last.strip()])
            fields = [key, *fields[width:]]
        yield Record(line, fields)


def _reunited(records: Iterator[Record], width: int) -> Iterator[Record]:
    """Puts together a record that a line end in one of its fields cut in two."""
    held = None
    for record in records:
        if held and record.line == held.line + 1 and not record.fields[0].isdecimal():
            middle = f"{held.fields[-1]} {record.fields[0]}".strip()
            fields = [*held.fields[:-1], middle, *record.fields[1:]]
            if len(held.fields) < width <= len(fields) and not any(fields[width:]):
                held = Record(held.line, fields)
                continue
        if held:
            yield held
        held = record
    if held:
        yield held
