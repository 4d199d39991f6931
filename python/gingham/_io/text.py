"""Delimited text as people save it. Every reader of such files goes through here."""

from __future__ import annotations

import codecs
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gingham import _core
from gingham._base.advice import option
from gingham._base.runtime import count_threads
from gingham._io.files import FileError, Source, read_bytes, reading

MISSING_WORDS = ("NA", "N/A", "#N/A", "<NA>", "NaN", "-NaN", "null", "None", "?", ".", "-", "--")
NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?", re.ASCII)
WHOLE_IN_DRESS = re.compile(r"^(\d{1,15}\.0+|\d(\.\d+)?[eE]\+(0\d|1[0-4]))$", re.MULTILINE)

_MARKS = {
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_DELIMITERS = "\t;,|$"
_COMMENT = re.compile(rb'[ \r\n]*"?[#!%][^\n]*\n')
_MOST_COMMENTS = 100_000
#: What a spreadsheet would run as a formula, and so is written after an apostrophe.
FORMULA = re.compile(r"(?![-+]\d+(\.\d+)?\Z)('*\s*[-+=@]|'*[\t\r\n])")


class Row(NamedTuple):
    line: int
    start: int
    end: int
    fields: list[str]

    @property
    def extent(self) -> int:
        """The number of fields up to the last that is not empty."""
        return next((j for j in range(len(self.fields), 0, -1) if self.fields[j - 1]), 0)

    @property
    def n_filled(self) -> int:
        return len(self.fields) - self.fields.count("")

    @property
    def has_number(self) -> bool:
        return any(map(NUMBER.fullmatch, self.fields))


class Word(NamedTuple):
    """The first of `total` fields in a column of numbers that are something else."""

    column: int
    total: int
    line: int
    text: str


@dataclass(frozen=True)
class Texts:
    """A column of text. Unlike a categorical, it costs nothing to make from a million names."""

    codes: NDArray[Any]
    #: In order of appearance.
    distinct: pd.Index[Any]
    #: Whether all are known to be plain whole numbers, whose spelling needs no checks.
    are_digits: bool = False

    @classmethod
    def of(cls, texts: Any) -> Texts:
        codes, distinct = pd.factorize(texts)
        return cls(codes, pd.Index(distinct))

    def __getitem__(self, rows: Any) -> Any:
        return self.distinct[self.codes[rows]]

    def spelt_out(self) -> pd.Index[Any]:
        return self.distinct if len(self.distinct) == len(self.codes) else self[:]

    def is_empty(self) -> NDArray[np.bool_]:
        return (self.distinct == "")[self.codes]


class Body(NamedTuple):
    lines: NDArray[np.int64]
    numbers: NDArray[np.float64]
    words: list[Word]
    texts: list[Texts]
    #: The line and text of each record that has too few fields, or too many.
    broken: list[tuple[int, str]]

    @property
    def names(self) -> list[pd.Categorical[str]]:
        return [pd.Categorical.from_codes(column.codes, column.distinct) for column in self.texts]


def plain_whole(name: str) -> str:
    """pandas writes 1001 as 1001.0 in a column with gaps, and R writes 100000 as 1e+05."""
    return f"{float(name):.0f}" if WHOLE_IN_DRESS.fullmatch(name) else name


def _unprotected(texts: list[str]) -> list[str]:
    """Without the apostrophes that keep a spreadsheet from running a name as a formula."""
    return [text[1:] if text[:1] == "'" and FORMULA.match(text, 1) else text for text in texts]


def read_text(source: Source, encoding: str = "utf-8", errors: str = "strict") -> bytes:
    """A file's text in UTF-8, unpacked."""
    return as_text(source, read_bytes(source), encoding, errors)


def as_text(source: object, data: bytes, encoding: str, errors: str = "strict") -> bytes:
    """`data` in UTF-8, from any codec that Python knows. A byte-order mark overrules it."""
    encoding = next((name for mark, name in _MARKS.items() if data.startswith(mark)), encoding)
    try:
        # Most files are ASCII, which needs no copy.
        if not (codecs.lookup(encoding).name == "utf-8" and data.isascii()):
            data = data.decode(encoding, errors).encode()
    except LookupError:
        raise ValueError(f"unknown encoding {encoding!r}") from None
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        other = "latin-1" if codecs.lookup(encoding).name == "cp1252" else "cp1252"
        remedy = "save it as UTF-8 or name its encoding, such as " + option(encoding=other)
        raise FileError.at(source, line, f"not {encoding} text; " + remedy) from None
    if b"\0" in data[:4096]:
        raise FileError.at(source, None, "not a text file, or UTF-16 without a byte-order mark")
    # Old Macs end lines with CR, and a cell of theirs may still hold an LF.
    start = data[: 1 << 16]
    ends_in_cr = start.count(b"\r") > 2 * start.count(b"\n") or b"\n" not in data
    return data.replace(b"\r", b"\n") if ends_in_cr else data


@dataclass(frozen=True)
class Delimited:
    """Text whose delimiter is known, with its first rows split and any title left behind."""

    source: object
    data: bytes
    delimiter: str
    quoted: bool
    head: list[Row]
    width: int
    header: Sequence[str] = ()
    header_line: int | None = None
    title: Sequence[Row] = ()

    @classmethod
    def parse(
        cls,
        source: object,
        data: bytes,
        delimiter: str | None = None,
        quoted: bool = True,
        required: Collection[str] = (),
        start: int = 0,
        skip: int | None = None,
    ) -> Delimited:
        """The table from the offset `start`. It has no title if `skip` counts the lines above."""
        for _ in range(min(skip or 0, len(data))):
            start = data.find(b"\n", start) + 1 or len(data)
        start, last_comment = _skip_comments(data, start)
        with reading(source):
            delimiter = delimiter or _find_delimiter(data, start, quoted)
            rows = _split(data, start, delimiter, quoted)
            comment = _split(data[:start], last_comment, delimiter, quoted)
        width = _usual_width(rows)
        # Some programs mark the header as a comment: "#OTU ID".
        if comment and rows and comment[0].n_filled == width > 1 and rows[0].has_number:
            is_prose = comment[0].fields[0] in ("#", "%") and delimiter == " "
            rows = rows if is_prose else comment + rows
        if not rows:
            cause = f"there is nothing below line {skip:,}" if skip else "the file is empty"
            raise FileError.at(source, None, cause)
        if required:
            first = _find_header(source, rows, required)
        else:
            first = _skip_title(rows, width) if skip is None else 0
        head, title = rows[first:], rows[:first]
        return cls(source, data, delimiter, quoted, head, _usual_width(head), title=title)

    def with_data(self, data: bytes) -> Delimited:
        """The table in `data`, which is the same up to the first row of `head`."""
        with reading(self.source):
            head = _split(data, self.head[0].start, self.delimiter, self.quoted)
        return replace(self, data=data, head=head)

    def first_rows(self, count: int) -> list[Row]:
        """At least `count` rows if there are that many. `head` has few where they are long."""
        rows = list(self.head)
        with reading(self.source):
            while len(rows) < count and (
                more := _split(self.data, rows[-1].end, self.delimiter, self.quoted)
            ):
                rows += more
        return rows

    def after_first_row(self) -> Delimited:
        head = self.head[1:]
        if len(head) < 3:
            with reading(self.source):
                head = _split(self.data, self.head[0].end, self.delimiter, self.quoted)
        return replace(self, head=head)

    def with_header(self) -> Delimited:
        """The table whose header is the first row. R's, one field short, is filled out."""
        row, table = self.head[0], self.after_first_row()
        head = table.head
        used = Counter(below.extent for below in head)
        if used[row.extent + 1] > len(head) / 2 and len(row.fields) < _usual_width(head):
            header = ["", *row.fields[: row.extent]]
        else:
            # The last columns may be without headings, as they are under a merged cell.
            header = row.fields[: max(row.extent, max(used, key=used.__getitem__, default=0))]
        return replace(table, width=len(header), header=header, header_line=row.line)

    def read(
        self,
        *,
        numbers: Sequence[int] = (),
        names: Sequence[int] = (),
        decimal: str = ".",
        missing: Sequence[str] = MISSING_WORDS,
        keep_broken: bool = False,
    ) -> Body:
        """The columns at these positions, from the first row of `head` on.

        A record of another width is an error, unless `keep_broken` sets it aside.
        """
        start = self.head[0].start if self.head else len(self.data)
        request = {
            "start": start,
            "first_line": self.data.count(b"\n", 0, start) + 1,
            "delimiter": ord(self.delimiter),
            "quoted": self.quoted,
            "decimal_comma": decimal == ",",
            "missing": list(missing),
            "width": self.width,
            "numbers": list(numbers),
            "names": list(names),
            "keep_broken": keep_broken,
        }
        runtime = _core.Runtime(count_threads(None))
        try:
            lines, cells, words, columns, broken = _core.text_body(runtime, self.data, request)
        except ValueError as error:
            raise FileError(f"{self.source}, {error}") from None
        if self.quoted and self.data.find(b'"', start) >= 0:
            for position, (codes, texts) in zip(names, columns, strict=True):
                self._check_quotes(lines, codes, texts, position)
        if columns and self.data.find(b"'", start) >= 0:
            columns = [(codes, _unprotected(list(texts))) for codes, texts in columns]
        return Body(
            lines.view(np.int64),
            cells.reshape(len(lines), len(numbers)),
            [Word(*word) for word in words],
            [Texts(codes, pd.Index(texts, copy=False)) for codes, texts in columns],
            broken,
        )

    def _check_quotes(self, lines: Any, codes: Any, texts: Any, position: int) -> None:
        """Two stray quotation marks would swallow the rows between them."""
        for code in [code for code, text in enumerate(texts) if "\n" in text]:
            counts = [part.count(self.delimiter) for part in texts[code].split("\n")]
            whole_rows = [self.width - 1] * (len(counts) - 2)
            if any(counts) and counts == [self.width - 1 - position, *whole_rows, position]:
                cause = "a stray quotation mark joins this line to the next"
                raise FileError.at(self.source, lines[np.argmax(codes == code)], cause)


def _skip_comments(data: bytes, start: int) -> tuple[int, int]:
    """The offsets of the first line that is no comment, and of the comment before it."""
    last = start
    for _ in range(_MOST_COMMENTS):
        if not (match := _COMMENT.match(data, start)):
            break
        start, last = match.end(), start
    return start, last


def _split(data: bytes, start: int, delimiter: str, quoted: bool) -> list[Row]:
    if len(delimiter.encode()) != 1:
        raise ValueError(f"the delimiter must be one ASCII character, not {delimiter!r}")
    first_line, rows = data.count(b"\n", 0, start) + 1, list[Row]()
    for line, end, fields in _core.text_head(data, start, ord(delimiter), quoted):
        fields = _unprotected(fields) if "'" in "".join(fields) else fields
        rows.append(Row(first_line + line, rows[-1].end if rows else start, start + end, fields))
    return rows


def _find_delimiter(data: bytes, start: int, quoted: bool) -> str:
    """The delimiter that gives the largest share of lines their usual number of fields."""

    def evenness(delimiter: str) -> float:
        if data.find(delimiter.encode(), start, start + (1 << 20)) < 0:
            return 0
        rows = _split(data, start, delimiter, quoted)
        width = _usual_width(rows)
        even = sum(len(row.fields) in (width, max(width - 1, 2)) for row in rows)
        return even / len(rows) if width > 1 else 0

    return max(_DELIMITERS, key=evenness)


def _usual_width(rows: list[Row]) -> int:
    widths = Counter(len(row.fields) for row in rows)
    return max(widths, key=lambda width: (widths[width], width), default=1)


def _find_header(source: object, rows: list[Row], required: Collection[str]) -> int:
    def absent(row: Row) -> list[str]:
        present = {field.casefold() for field in row.fields}
        return [name for name in required if name.casefold() not in present]

    best = min(rows, key=lambda row: len(absent(row)))
    if absent(best):
        raise FileError.at(source, best.line, f"the header has no column {absent(best)[0]!r}")
    return rows.index(best)


def _skip_title(rows: list[Row], width: int) -> int:
    """The position of the first row of the table proper.

    A title is a field or two of text above a wider table, or anything narrower than the table
    that a blank line or a header of words sets apart from it.
    """
    full = max(row.n_filled for row in rows)
    has_header = not next(row for row in rows if len(row.fields) >= width - 1).has_number
    for position, (row, below) in enumerate(pairwise(rows)):
        brief = row.n_filled < min(3, full - 1) or (row.extent == 1 and full == 2)
        # A gap between its fields marks a row of data with missing values.
        brief = brief and all(row.fields[row.extent - row.n_filled : row.extent])
        apart = len(row.fields) < width - 1 and (has_header or below.line > row.line + 1)
        if not (brief or apart) or (NUMBER.fullmatch(row.fields[0]) and len(row.fields) >= width):
            return position
    return len(rows) - 1
