"""Delimited text as a `Sheet`: its header, its decimal mark and the kind of each column."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from gingham._io.files import FileError, listed
from gingham._io.matrices import headings
from gingham._io.matrices.options import Options
from gingham._io.matrices.sheet import Sheet
from gingham._io.text import MISSING_WORDS, NUMBER, Body, Table

# The kinds of these first columns are guessed from the first rows, which saves a second pass.
_GUESSED_COLUMNS = 32
# A column that is at least this share numbers is a column of numbers, with stray words.
_NUMERIC_SHARE = 0.2
_DRESSED_NUMBER = re.compile(
    r"[(<>\u2212+-]?[$€£]?\d[\d.,'\s]{0,30}(e[-+]?\d+)?[)%-]?(\s[^\d\s]{1,3})?"
    r"|[-+]?inf(inity)?|#(div/0|value|ref|num)!",
    re.IGNORECASE,
)
_THOUSANDS = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+") for mark in ".,"}
_BLANKS = frozenset(word.casefold() for word in MISSING_WORDS)
_LEADING_ZERO = re.compile(r"0\d+")


def parse(source: object, data: bytes, options: Options) -> Table:
    """The table in `data`, which spaces split if nothing else does."""
    table = Table.parse(source, data, options.delimiter)
    spaced = table.width == 1 and options.delimiter is None and " " in table.head[-1].fields[0]
    if not spaced and options.delimiter != " ":
        return table
    if any(run in data for run in (b"  ", b"\n ", b" \r")) or data.startswith(b" "):
        data = b"\n".join(b" ".join(line.split()) for line in data.split(b"\n"))
    return Table.parse(source, data, " ")


def find_header(table: Table, options: Options) -> Table:
    has_header = _has_header(table, options) if options.header is None else options.header
    if not has_header:
        # A delimiter may end every line.
        trailing = not any(row.fields[-1] for row in table.head)
        return replace(table, width=max(1, table.width - trailing))
    table = table.with_header()
    for _ in headings.WEIGHT_ROWS:
        if table.head and any(name in headings.WEIGHT_ROWS for name in table.head[0].fields[:2]):
            table = table.after_first_row()
    return table


def read_sheet(table: Table, options: Options, as_text: Collection[int] = ()) -> Sheet:
    """Columns in `as_text`, identifiers and annotations are text whatever they hold."""
    if not table.head:
        raise FileError.at(table.source, table.header_line, "there are no rows below the header")
    named = {*as_text, *_named_text(table, options)}
    guessed = range(min(table.width, _GUESSED_COLUMNS))
    text = named | {j for j in guessed if _is_text(_sample(table, j), options)}
    decimal = options.decimal or _find_decimal(table, text)
    missing = [*MISSING_WORDS, *(code for code in options.missing if isinstance(code, str))]

    def read() -> tuple[list[int], Body]:
        numeric = [j for j in range(table.width) if j not in text]
        return numeric, table.read(
            numbers=numeric, names=sorted(text), decimal=decimal, missing=missing
        )

    numeric, body = read()
    if wordy := _wordy_columns(table, body, numeric, options):
        text |= wordy
        numeric, body = read()
    columns = dict(zip(sorted(text), body.names, strict=True))
    sheet = Sheet(
        table.source,
        table.header or None,
        body.lines,
        numeric,
        body.numbers,
        columns,
        lambda position: table.read(names=[position]).names[0],
        _notes(table, decimal),
    )
    check_text(sheet, sorted(text - named), options)
    return sheet


def _notes(table: Table, decimal: str) -> list[str]:
    titles = [" ".join(row.fields).strip() for row in table.title]
    notes = {
        f"skipped above the table: {listed(titles, 3)}": titles,
        "found no header": not table.header,
        "read with decimal commas": decimal == ",",
    }
    return [note for note, applies in notes.items() if applies]


def is_blank(text: str, options: Options) -> bool:
    return not text or text.casefold() in _BLANKS or text in options.missing


def _is_number(text: str) -> bool:
    return bool(NUMBER.fullmatch(text)) or text.casefold() in ("true", "false")


def _sample(table: Table, position: int, start: int = 0) -> list[str]:
    return [row.fields[position] for row in table.head[start:] if position < len(row.fields)]


def _is_text(fields: Sequence[str], options: Options) -> bool:
    filled = [field for field in fields if not is_blank(field, options)]
    return sum(map(_is_number, filled)) < _NUMERIC_SHARE * len(filled)


def _named_text(table: Table, options: Options) -> set[int]:
    """The columns whose headings or leading zeros mark them as identifiers or annotations."""
    named = {
        j for j, heading in enumerate(table.header) if headings.is_annotation(heading, options)
    }
    first = next((j for j in range(min(table.width, 9)) if any(_sample(table, j))), 0)
    is_key = [headings.is_identifier(heading) for heading in table.header[first : first + 2]]
    padded = any(map(_LEADING_ZERO.fullmatch, _sample(table, first)))
    if options.row_names or (options.row_names is None and (any(is_key[:1]) or padded)):
        named.add(first)
    if not isinstance(options.long, bool | None):
        return named | {j for j, heading in enumerate(table.header) if heading in options.long[:2]}
    if options.long or (options.long is None and table.width == 3 and is_key == [True, True]):
        named.update(range(table.width)[first : first + 2])
    return named


def _has_header(table: Table, options: Options) -> bool:
    first = table.head[0].fields
    if len(table.head) == 1 or len(first) < table.width:
        return len(table.head) > 1 or not all(map(_is_number, first[1:]))
    columns = range(1, min(len(first), _GUESSED_COLUMNS))
    tops = [first[j] for j in columns if not _is_text(_sample(table, j, 1), options)]
    tops = [top for top in tops if not is_blank(top, options)]
    numbers = [top for top in tops if _is_number(top)]
    if _is_number(first[0]):
        return len(numbers) < len(tops) / 2 or _counts_columns(table)
    # No heading is one of its own column's answers.
    if not tops and len(columns) > 1 and all(first[j] in _sample(table, j, 1) for j in columns):
        return False
    if not tops or len(numbers) < len(tops) or (first[0] and headings.is_identifier(first[0])):
        return True
    return _is_numbered_header(table, numbers, options)


def _is_numbered_header(table: Table, numbers: list[str], options: Options) -> bool:
    """Numbers beside a word or a gap: years or time points, or else the first row of data."""
    line, corner, below = table.head[0].line, table.head[0].fields[0], _sample(table, 0, 1)
    if is_blank(corner, options):
        return not corner and (_is_text(below, options) or _rises(numbers) or _rises(below))
    if not _is_text(below, options):
        return _rises(numbers) or _rises(below)
    if any(map(str.isdigit, corner)) and _pattern(corner) in map(_pattern, below):
        return False
    if len(numbers) >= 3 and _rises(numbers) and not _rises(table.head[1].fields[-len(numbers) :]):
        return True
    if any(number.startswith("-") or len(number.partition(".")[2]) > 2 for number in numbers):
        return False
    cause = "this could be a header or data; say which with `header=True` or `header=False`"
    raise FileError.at(table.source, line, cause)


def _pattern(name: str) -> str:
    """``YAL001C`` and ``YBR12W`` share one."""
    return re.sub(r"\d+", "0", re.sub(r"[^\W\d]+", "a", name))


def _rises(fields: Sequence[str]) -> bool:
    whole = [int(field) for field in fields if field.isdecimal() and len(field) < 19]
    return len(whole) == len(fields) > 1 and whole == sorted(set(whole))


def _counts_columns(table: Table) -> bool:
    """Whether the first row is 0, 1, 2..., as pandas heads columns, above rows unlike it."""
    first, second = table.head[0].fields, table.head[1].fields
    counts = first == [str(j) for j in range(len(first))]
    fractional = any("." in field for field in second)
    return counts and (fractional or (len(first) >= 6 and not _rises(second)))


def _find_decimal(table: Table, text: Collection[int]) -> str:
    cells = [
        (row.line, j, field)
        for row in table.head
        for j, field in enumerate(row.fields[:_GUESSED_COLUMNS])
        if j not in text and NUMBER.fullmatch(field)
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
            cause = f"{field!r} could be a fraction or thousands; give `decimal={mark!r}` for a "
            raise FileError.at(
                table.source, line, f"{cause}fraction, or save it without separators"
            )
    return mark


def _wordy_columns(table: Table, body: Body, numeric: list[int], options: Options) -> set[int]:
    """The columns read as numbers that proved to be text. A stray word is an error."""
    if not body.words:
        return set()
    counts = np.count_nonzero(~np.isnan(body.numbers), axis=0)
    numbers = dict(zip(numeric, counts.tolist(), strict=True))
    for word in sorted(body.words, key=lambda word: word.line):
        share = numbers[word.column] / (numbers[word.column] + word.total)
        if share >= _NUMERIC_SHARE and not options.categories:
            heading = table.header[word.column] if table.header else word.column + 1
            raise FileError.at(table.source, word.line, _stray(word.text, heading))
    return {word.column for word in body.words}


def check_text(sheet: Sheet, positions: Sequence[int], options: Options) -> None:
    """Numbers that did not parse, such as ``12%``, must not pass for an annotation."""
    for position in [] if options.categories else positions:
        texts = sheet.text[position].categories
        if len(texts) > 200 or any(_DRESSED_NUMBER.fullmatch(str(text)) for text in texts):
            _check_share_of_numbers(sheet, position, options)


def _check_share_of_numbers(sheet: Sheet, position: int, options: Options) -> None:
    column = sheet.text[position]
    rows = np.linspace(0, len(column) - 1, min(len(column), 200)).astype(int)
    sample = zip(rows.tolist(), map(str, column[rows]), strict=True)
    fields = {row: field for row, field in sample if not is_blank(field, options)}
    share = 1.0 if position == 0 and options.row_names is None else _NUMERIC_SHARE
    if sum(bool(_DRESSED_NUMBER.fullmatch(f)) for f in fields.values()) >= share * len(fields) > 0:
        row = next((row for row, field in fields.items() if not _is_number(field)), min(fields))
        raise sheet.fault(_stray(fields[row], sheet.heading(position)), row)


def _stray(word: str, heading: object) -> str:
    word, cause = word[:40], f"{word[:40]!r} in column {heading!r} is not a number"
    if NUMBER.fullmatch(word) and "e" not in word.lower():
        return f"{cause} with the file's decimal mark; give `decimal=','` or `decimal='.'`"
    if _DRESSED_NUMBER.fullmatch(word) and any(map(str.isdigit, word)):
        cause += " as it stands (save it without separators, brackets or units)"
    remedy = f"give `missing={word!r}` if it marks a gap"
    if isinstance(heading, str):
        remedy += f", or `annotations={heading!r}` if the column is not data"
    return f"{cause}; {remedy}"
