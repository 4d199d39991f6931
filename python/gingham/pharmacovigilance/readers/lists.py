"""The small files that go with reports: stop lists, synonyms, and pairs of known status."""

from __future__ import annotations

import csv
import re
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from typing import Any

import pandas as pd

from gingham._io.excel import is_excel, sheets_as_text
from gingham._io.files import FileError, reading
from gingham._io.formats import open_tables
from gingham._io.text import NUMBER, read_text
from gingham.pharmacovigilance._names import NO_NAME, fold
from gingham.pharmacovigilance.readers import headings
from gingham.pharmacovigilance.readers.notes import Notes
from gingham.pharmacovigilance.readers.sources import FilePath

_LIST_HEADING = re.compile(r"x|0|(stop)?(term|name|word|list)s?|stop|exclude")
_REPLACEMENT = re.compile(r"(preferred|new|standard)(name)?|replacement|to")
_COMMENT = re.compile(r"(note|comment|source|remark)s?")

_DRUG = re.compile(r"exposure(name)?|drugconceptname")
_EFFECT = re.compile(r"(outcome|condition)(concept)?(name)?")
_TRUTH = re.compile(r".*(truth|control|label|status|class|positive|causal|associat).*|type|signal")
_TRUE = re.compile(r"(1(\.0)?|t|true|y|yes|pos|positive|\+)( controls?)?")
_FALSE = re.compile(r"(0(\.0)?|-1|f|false|n|no|neg|negative|-)( controls?)?")


def read_stop_lists(path: FilePath, encoding: str | None) -> list[list[str]]:
    """The ways to read a stop list: a name a line, which may hold commas, or one of its columns."""
    if is_excel(Path(path)):
        text = sheets_as_text(Path(path))[0][1].decode()
    else:
        text = read_text(path, encoding or "utf-8").decode()
    lines = [line for line in text.splitlines() if line.strip(" \t,;") and line[0] != "#"]
    lists = [[line.strip(" \t,;").strip('"') for line in lines]]
    delimiter = max("\t;|,", key=lambda mark: sum(mark in line for line in lines))
    with reading(path):
        rows = [[cell.strip() for cell in row] for row in csv.reader(lines, delimiter=delimiter)]
    # A comma and a space belong to a name, as in "Rash, pustular", unless every line has them.
    even = len(rows) > 1 and len(set(map(len, rows))) == 1
    if even or delimiter != "," or ", " not in text:
        lists += rows if len(rows) == 1 else map(list, zip_longest(*rows, fillvalue=""))
    return [_without_heading([name for name in names if name]) for names in lists]


def _without_heading(names: list[str]) -> list[str]:
    has_heading = len(names) > 1 and (
        _LIST_HEADING.fullmatch(headings.letters(names[0])) or headings.axis_of(names[0])
    )
    return names[1:] if has_heading else names


def read_cells(path: FilePath, encoding: str | None) -> pd.DataFrame:
    """A small table's text by line, with any header, and without empty columns or row numbers."""
    table = open_tables(path, encoding)[0]
    # Lines with only two names look like a title above those with codes and comments.
    short = [row for row in table.title if len(row.fields) == table.width and any(row.fields[1:])]
    table = replace(table, head=short + table.head)
    body = table.read(names=range(table.width))
    cells = pd.DataFrame(dict(enumerate(body.names)), pd.Index(body.lines)).astype(object)
    cells = cells.loc[:, (cells != "").any()]
    first = cells.iloc[:, 0].tolist()
    if cells.shape[1] > 2 and not first[0] and all(map(str.isdecimal, first[1:])):
        cells = cells.iloc[:, 1:]
    return cells.set_axis(range(cells.shape[1]), axis=1)


def read_name_pairs(path: FilePath, encoding: str | None) -> pd.DataFrame:
    """The first two columns of names, with any header. Codes and comments are passed over."""
    cells = read_cells(path, encoding)
    if cells.shape[1] < 2:
        raise FileError.at(path, None, "expected two columns of names, but found one")
    top = [headings.letters(text) for text in cells.iloc[0]]

    def is_aside(at: int) -> bool:
        values = cells[at].iloc[-20:].iloc[1:]
        are_codes = len(values) > 0 and all(map(NUMBER.fullmatch, values))
        return are_codes or bool(_COMMENT.fullmatch(top[at]))

    order = sorted(range(len(top)), key=is_aside) if len(top) > 2 else [0, 1]
    second = next((at for at in order if _REPLACEMENT.fullmatch(top[at])), order[1])
    first = next(at for at in order if at != second)
    return cells[[first, second]].set_axis([0, 1], axis=1)


def read_synonyms(path: FilePath, encoding: str | None) -> dict[str, str]:
    """A name and its replacement on each line. A header does no harm, as no report names it."""
    synonyms: dict[str, str] = {}
    for line, name, preferred in read_name_pairs(path, encoding).itertuples():
        if not preferred:
            raise FileError.at(path, line, f"{name!r} has no replacement")
        if fold(synonyms.setdefault(fold(name), preferred)) != fold(preferred):
            cause = f"{name!r} already has another replacement, which belongs in the second column"
            raise FileError.at(path, line, cause)
    return synonyms


def read_reference(path: FilePath, encoding: str | None, default: bool) -> pd.DataFrame:
    """Known pairs as ``drug``, ``effect`` and ``truth``: a column's verdict, or else `default`."""
    cells = read_cells(path, encoding)
    top = cells.iloc[0].tolist()
    found = headings.classify(top)
    drug = found.get("ingredient") or found.get("drug") or _headed(top, _DRUG)
    effect = found.get("effect") or _headed(top, _EFFECT)
    if drug and effect:
        cells, pair = cells.iloc[1:], [drug[0], effect[0]]
    elif len(top) == 2 or (len(top) == 3 and _are_verdicts(cells[2])):
        pair = [0, 1]
    else:
        raise FileError.at(path, cells.index[0], "expected the columns 'drug' and 'effect'")
    pairs = cells[pair].set_axis(["drug", "effect"], axis=1).assign(truth=default)
    verdicts = [at for at in range(len(top)) if at not in pair and _are_verdicts(cells[at])]
    headed = [at for at in _headed(top, _TRUTH) if at not in pair]
    mixed = [at for at in verdicts if cells[at].nunique() > 1 or len(top) == 3]
    verdicts = [at for at in verdicts if at in headed] or mixed
    if len(verdicts) > 1:
        cause = f"both {top[verdicts[0]]!r} and {top[verdicts[1]]!r} may say which pairs are true"
        raise FileError.at(path, None, f"{cause}; keep only one of these columns")
    notes = Notes(path)
    if verdicts:
        if drug and effect and verdicts[0] not in headed:
            notes.warn(f"the column {top[verdicts[0]]!r} is taken to say which pairs are true")
        truths = cells[verdicts[0]].map(_verdict)
        return pairs.assign(truth=truths)[truths.notna()]
    for at in headed:
        unread = cells[at].map(_verdict).isna()
        if not unread.all() and (stray := unread & ~cells[at].map(fold).isin(NO_NAME)).any():
            line = cells.index[stray][0]
            raise FileError.at(path, line, f"{top[at]!r} is {cells[at][line]!r}, not 1 or 0")
        kind = "positive" if default else "negative"
        notes.warn(f"{top[at]!r} does not hold 1 and 0, so every pair is taken as {kind}")
    return pairs


def _headed(top: list[str], pattern: re.Pattern[str]) -> list[int]:
    return [at for at, text in enumerate(top) if pattern.fullmatch(headings.letters(text))]


def _verdict(text: str) -> bool | None:
    key = fold(text)
    return True if _TRUE.fullmatch(key) else False if _FALSE.fullmatch(key) else None


def _are_verdicts(texts: pd.Series[Any]) -> bool:
    known = [text for text in texts.unique() if fold(text) not in NO_NAME]
    return bool(known) and all(_verdict(text) is not None for text in known)
