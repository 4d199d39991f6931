"""Delimited text as a `Grid`: its delimiter, its decimal mark and the kind of each column."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from gingham._base.advice import joined, message_of, option
from gingham._io.files import FileError, listed
from gingham._io.options import Options
from gingham._io.tables import headings
from gingham._io.tables.fields import (
    GUESSED_COLUMNS,
    NUMERIC_SHARE,
    column_of,
    is_blank,
    is_dressed_number,
    is_number,
    is_text,
)
from gingham._io.tables.grid import Grid
from gingham._io.tables.header import Headed, find_header
from gingham._io.text import MISSING_WORDS, NUMBER, Body, Delimited, Texts, Word

_THOUSANDS = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+") for mark in ".,"}
_LEADING_ZERO = re.compile(r"0\d+")
# The zero comes first in the pattern, which makes the search a fast one.
_ANY_LEADING_ZERO = re.compile(rb"0(?<!\d0)\d")
# A point of a scale with its meaning: "5 - Strongly agree", "3 or more", "10+".
_LABELLED_POINT = re.compile(r"\d{1,2}(\+|\W{1,3}[^\W\d]{2}.{2,})|[^\W\d].{2,}\W\d{1,2}\)?")
# NetworkX ends each edge with its attributes: "{'weight': 4}".
_EDGE_ATTRIBUTES = re.compile(rb" \{(?:[^{}\n]*?'weight': ([^,{}\n]+))?[^{}\n]*\}(?=\r?$)", re.M)
_LISTS = headings.among_words("start|end|chr|entrez|ids?")
_MOST_FOOTNOTE_BYTES = 1 << 14
# A sentence is at least this many words.
_SENTENCE = 4
_WIDE_GAPS = b"  ", b"\n ", b" \r"
# Stands in for a delimiter of several characters.
_UNIT_SEPARATOR = "\x1f"


def read_table(source: object, data: bytes, options: Options) -> Grid:
    """The table in `data`, without what lies above, below or between its rows."""
    table, footnotes = without_footnotes(without_inner_comments(parse(source, data, options)))
    try:
        grid = read_grid(find_header(table, options), options)
    except FileError as error:
        rows = [*table.title, *table.head]
        widths = {len(row.fields) for row in rows}
        if "fields" in str(error) and len(widths) > 2:
            advice = "; give " + option(baskets=True) + " if each line is a list of items"
            raise FileError(message_of(error) + advice) from None
        raise
    grid.notes += [f"skipped below the table: {listed(footnotes, 3)}"] if footnotes else []
    return grid


def parse(source: object, data: bytes, options: Options) -> Delimited:
    """The table in `data`, which "::" or spaces split if nothing else does."""
    delimiter = options.delimiter
    if delimiter is None:
        table = Delimited.parse(source, data, skip=options.skip)
        last = table.delimiter.join(table.head[-1].fields)
        if _EDGE_ATTRIBUTES.search(last.encode()):
            data, delimiter = _EDGE_ATTRIBUTES.sub(rb" \1", data), " "
        elif table.width == 1 and ("::" in last or " " in last):
            delimiter = "::" if "::" in last else " "
        elif table.delimiter == "\t" and _mixes_tabs_and_spaces(table):
            data, delimiter = data.replace(b"\t", b" "), " "
        else:
            return table
    if len(delimiter.encode()) > 1:
        data = data.replace(delimiter.encode(), _UNIT_SEPARATOR.encode())
        delimiter = _UNIT_SEPARATOR
    elif delimiter == " " and (data[:1] == b" " or any(gap in data for gap in _WIDE_GAPS)):
        data = b"\n".join(b" ".join(line.split()) for line in data.split(b"\n"))
    return Delimited.parse(source, data, delimiter, skip=options.skip)


def without_inner_comments(table: Delimited) -> Delimited:
    """A file that starts with comments may have more between its rows. Their lines stay, blank."""
    body = table.head[0].start
    if table.data[:1] not in (b"#", b"%") or table.data.find(b"\n" + table.data[:1], body) < 0:
        return table
    # A row whose name starts as a comment does still has its delimiters.
    inside = b"" if table.delimiter == " " else re.escape(table.delimiter.encode())
    rows = re.sub(rb"\n[#%%] [^\n%s]*(?=\n)" % inside, b"\n", table.data[body:])
    return table.with_data(table.data[:body] + rows)


def without_footnotes(table: Delimited) -> tuple[Delimited, list[str]]:
    """Footnotes are last lines of prose, from a sentence, a comment or a blank line on."""
    data, end, cut = table.data, len(table.data), len(table.data)
    footnotes: list[str] = []
    while table.width > 1 and end > max(table.head[0].end, len(data) - _MOST_FOOTNOTE_BYTES):
        start = data.rfind(b"\n", 0, end - 1) + 1
        line = data[start:end].decode().strip(f"{table.delimiter}\r\n ")
        fields = line.split(table.delimiter)
        is_comment = line.startswith("# ")
        is_prose = len(fields) == 1 or (", " in line and len(fields) < table.width)
        if not is_comment and (not is_prose or any(map(is_number, fields))):
            break
        footnotes += [line] if line else []
        if footnotes and (is_comment or not line or len(line.split()) >= _SENTENCE):
            cut, n_cut = start, len(footnotes)
        end = start
    if cut == len(data) or cut < table.head[min(1, len(table.head) - 1)].end:
        return table, []
    return table.with_data(data[:cut]), footnotes[:n_cut][::-1]


def _mixes_tabs_and_spaces(table: Delimited) -> bool:
    """Whether every line starts with two whole numbers, which are not thousands and units."""
    firsts = column_of(table.head, 0)
    pairs = all(re.fullmatch(r"\d+ \d+( \S+)*", first) for first in firsts)
    return pairs and not all(map(is_dressed_number, firsts))


def read_grid(headed: Headed, options: Options, as_text: Collection[int] = ()) -> Grid:
    """Columns in `as_text`, identifiers and annotations are text whatever they hold."""
    table = headed.table
    if not table.head:
        raise FileError.at(table.source, table.header_line, "there are no rows below the header")
    named = {*as_text, *_named_text(table, options)}
    guessed = range(min(table.width, GUESSED_COLUMNS))
    text = named | {j for j in guessed if is_text(column_of(table.head, j), options)}
    decimal = options.decimal or _find_decimal(table, text)
    missing = [*MISSING_WORDS, *(code for code in options.missing if isinstance(code, str))]

    def read() -> tuple[list[int], Body]:
        numeric = [j for j in range(table.width) if j not in text]
        return numeric, table.read(
            numbers=numeric, names=sorted(text), decimal=decimal, missing=missing
        )

    numeric, body = read()
    scales = _labelled_scales(body) if options.text is None else set()
    if wordy := scales | _wordy_columns(body, numeric, options):
        text |= wordy
        numeric, body = read()
    grid = Grid(
        table.source,
        table.header or None,
        body.lines,
        numeric,
        body.numbers,
        dict(zip(sorted(text), body.texts, strict=True)),
        partial(_as_typed, table, numeric, body.numbers),
        _notes(headed, decimal),
        _stray_words(table, body, len(numeric), options),
        headed.further_rows,
        empty_lines=_empty_lines(table, body),
        dialect=_dialect(table),
    )
    find_dressed_numbers(grid, sorted(text - named - scales), options)
    return grid


def _dialect(table: Delimited) -> str:
    marks = {"\t": "tabs", " ": "spaces", _UNIT_SEPARATOR: "several characters"}
    header = f"the header on line {table.header_line}" if table.header else "no header"
    split = marks.get(table.delimiter, repr(table.delimiter))
    return f"split by {split}, with {header} and data from line {table.head[0].line}"


def _as_typed(
    table: Delimited, numeric: list[int], numbers: Any, positions: Sequence[int]
) -> list[Texts]:
    """Columns of numbers as text. Plain digits, as in most edge lists, need no second reading."""
    columns = numbers.T[np.searchsorted(numeric, positions)]
    rows = table.data[table.head[0].start :]
    digits = b"0123456789\r\n" + table.delimiter.encode()
    is_plain = np.all(columns < 2**53) and not rows.translate(None, digits)
    if not is_plain or _ANY_LEADING_ZERO.search(rows):
        return table.read(names=positions).texts
    coded = (pd.factorize(column.astype(np.int64)) for column in columns)
    spelt = ((codes, np.fromiter(map(str, whole.tolist()), object)) for codes, whole in coded)
    return [Texts(codes, pd.Index(names, copy=False), are_digits=True) for codes, names in spelt]


def _notes(headed: Headed, decimal: str) -> list[str]:
    titles = [" ".join(row.fields).strip() for row in headed.table.title]
    further = list(headed.further_rows)
    notes = {
        f"skipped above the table: {listed(titles, 3)}": titles,
        "found no header": not headed.table.header,
        f"kept as annotations of the columns: {listed(further)}": further,
        "read with decimal commas": decimal == ",",
    }
    return [note for note, applies in notes.items() if applies]


def _named_text(table: Delimited, options: Options) -> set[int]:
    """The columns that the caller, their headings or leading zeros mark as identifiers."""
    told = {*options.annotations, *(options.long[:2] if isinstance(options.long, Sequence) else ())}
    named = {
        j for j, heading in enumerate(table.header) if heading in told or heading == options.words
    }
    if not options.columns:
        named |= {
            j
            for j in headings.outer(range(len(table.header)))
            if headings.ends_in_id(table.header[j])
        }
    first = next((j for j in range(min(table.width, 9)) if any(column_of(table.head, j))), 0)
    is_key = first < len(table.header) and headings.is_id(table.header[first] or "id")
    padded = any(map(_LEADING_ZERO.fullmatch, column_of(table.head, first)))
    if options.row_names or (options.row_names is None and (is_key or padded)):
        named.add(first)
    if "GWEIGHT" in table.header[:5]:
        named.update(range(table.header.index("GWEIGHT")))
    return named


def _find_decimal(table: Delimited, text: Collection[int]) -> str:
    # Lists of positions, such as "5,9", have commas of their own.
    described = {j for j, name in enumerate(table.header[:GUESSED_COLUMNS]) if _LISTS.search(name)}
    cells = [
        (row.line, j, field)
        for row in table.head
        for j, field in enumerate(row.fields[:GUESSED_COLUMNS])
        if j not in text and j not in described and NUMBER.fullmatch(field)
    ]
    commas, points = ([cell for cell in cells if mark in cell[2]] for mark in ",.")
    if not commas and not points:
        return "," if table.delimiter == ";" and b"." not in table.data else "."
    mark, marked = (",", commas) if len(commas) > len(points) else (".", points)
    if all(_THOUSANDS[mark].fullmatch(field) for *_, field in marked):
        # Semicolons go with decimal commas. Fixed decimals are not mixed with whole numbers.
        unusual = (mark == ",") != (table.delimiter == ";")
        whole = {j for _, j, field in cells if field.isdecimal() and 2 <= len(field) <= 3}
        if unusual or whole & {j for _, j, _ in marked}:
            line, _, field = marked[0]
            cause = f"{field!r} could be a fraction or thousands; give "
            remedy = option(decimal=mark) + " for a fraction, or save it without separators"
            raise FileError.at(table.source, line, cause + remedy)
    return mark


def _wordy_columns(body: Body, numeric: list[int], options: Options) -> set[int]:
    """The columns read as numbers that proved to be text."""
    if not body.words:
        return set()
    counts = np.count_nonzero(~np.isnan(body.numbers), axis=0)
    numbers = dict(zip(numeric, counts.tolist(), strict=True))
    return {
        word.column
        for word in body.words
        if options.text == "data"
        or numbers[word.column] < NUMERIC_SHARE * (numbers[word.column] + word.total)
    }


def _labelled_scales(body: Body) -> set[int]:
    """The columns of answers whose end points have words."""
    return {w.column for w in body.words if w.total > 1 and _LABELLED_POINT.fullmatch(w.text)}


def _stray_words(
    table: Delimited, body: Body, n_numeric: int, options: Options
) -> dict[int, FileError]:
    """An error for each column of numbers that holds a word, the earliest first."""
    words = sorted(body.words, key=lambda word: word.line)
    faults = {}
    for word in words:
        heading = table.header[word.column] if table.header else word.column + 1
        cause = _stray(word.text, heading, word.column, options)
        faults[word.column] = FileError.at(table.source, word.line, cause)
    if words and (whole_line := _line_of_words(words, n_numeric)):
        return dict.fromkeys(faults, FileError.at(table.source, words[0].line, whole_line))
    return faults


def _line_of_words(words: list[Word], n_numeric: int) -> str | None:
    texts = [word.text for word in words if word.line == words[0].line]
    if len(texts) < n_numeric or len(set(texts)) < 2 or any(map(is_dressed_number, texts)):
        return None
    cause = f"this line holds words, {listed(texts, 3)}, where the others hold numbers; "
    remedy = "delete it, or give " + option(skip=words[0].line - 1) + " if the table starts here"
    return cause + remedy


def find_dressed_numbers(grid: Grid, positions: Sequence[int], options: Options) -> None:
    """Numbers that did not parse, such as ``12%``, must not pass for an annotation."""
    for position in [] if options.text == "data" else positions:
        column = grid.text[position]
        rows = np.linspace(0, len(grid.lines) - 1, min(len(grid.lines), 200)).astype(int)
        sample = zip(rows.tolist(), map(str, column[rows]), strict=True)
        fields = {row: field for row, field in sample if not is_blank(field, options)}
        dressed = {field for field in set(fields.values()) if is_dressed_number(field)}
        share = 1.0 if position == 0 and options.row_names is None else NUMERIC_SHARE
        if sum(field in dressed for field in fields.values()) >= share * len(fields) > 0:
            row = next((row for row, field in fields.items() if not is_number(field)), min(fields))
            cause = _stray(fields[row], grid.heading(position), position, options)
            grid.faults[position] = grid.fault(cause, row)


def _stray(word: str, heading: object, position: int, options: Options) -> str:
    cause = f"{word[:40]!r} in column {heading!r} is not a number"
    if NUMBER.fullmatch(word) and "e" not in word.lower():
        advice = "give " + option(decimal="," if "," in word else ".") + " if all have this one"
        return f"{cause} with the file's decimal mark; write them all alike, or " + advice
    if is_dressed_number(word) and headings.is_numbered(word) and not word.startswith("#"):
        remedies = ["save it without separators, brackets or units"]
    else:
        remedies = ["give " + option(missing=word[:200]) + " if it marks a gap"]
    if position == 0:
        remedies.append(option(row_names=True) + " if the column holds names")
    else:
        name = heading if isinstance(heading, str) else f"column {heading}"
        remedies.append(option(annotations=name) + " if the column is not data")
    if options.text is None:
        # Only a command leaves it open.
        remedies.append("--text data if it holds answers")
    return f"{cause}; " + joined(", or ", remedies)


def _empty_lines(table: Delimited, body: Body) -> list[int]:
    """The lines between rows that hold a row's delimiters and nothing else."""
    if body.lines[-1] - body.lines[0] < len(body.lines) or table.width < 2:
        return []
    empty = re.compile(
        rb"\n%s{%d,}\r?$" % (re.escape(table.delimiter.encode()), table.width - 1), re.M
    )
    lines, line, counted = [], 1, 0
    for match in empty.finditer(table.data):
        line += table.data.count(b"\n", counted, match.start() + 1)
        counted = match.start() + 1
        lines.append(line)
    return [line for line in lines if body.lines[0] < line < body.lines[-1]]
