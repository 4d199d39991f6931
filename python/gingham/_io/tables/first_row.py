"""Whether the first row of a table is headings or data."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import pairwise

from gingham._base.advice import option
from gingham._io.files import FileError
from gingham._io.options import Options
from gingham._io.tables import headings
from gingham._io.tables.fields import (
    GUESSED_COLUMNS,
    column_of,
    is_blank,
    is_number,
    is_text,
)
from gingham._io.text import NUMBER, Delimited, Row

# Numbers this many steps apart are not evenly spaced by chance.
_FEWEST_STEPS = 5
_YEAR = re.compile(r"(1[89]|20)\d\d")


def has_header(table: Delimited, options: Options) -> bool:
    first, below = table.head[0].fields, table.head[1:]
    if not below or len(first) < table.width:
        return bool(below) or not all(map(is_number, first[1:]))
    if _is_axis(table.head[0]) and not _is_axis(below[0]):
        return True
    columns = range(1, min(len(first), GUESSED_COLUMNS))
    tops = [first[j] for j in columns if not is_text(column_of(below, j), options)]
    tops = [top for top in tops if not is_blank(top, options)]
    numbers = [top for top in tops if is_number(top)]
    if is_number(first[0]):
        if not tops and columns:
            return _counts_columns(table)
        return len(numbers) < len(tops) / 2 or _counts_columns(table)
    if len(numbers) < len(tops) or (first[0] and headings.names_things(first[0])):
        return True
    if first[0] in headings.TALLY_ROWS or _starts_with_data(table, any_numbers=bool(tops)):
        return False
    return not tops or _is_numbered_header(table, numbers, options)


def is_like_the_next(rows: Sequence[Row]) -> bool:
    """Whether a first row of text is a record: a field recurs, or has digits in the same places."""
    if len(rows) == 1:
        return True
    pairs = zip(rows[0].fields, rows[1].fields, strict=False)
    is_alike = any(above and headings.stem(above) == headings.stem(below) for above, below in pairs)
    return is_alike or rows[0].fields[0][:1].isdecimal()


def _starts_with_data(table: Delimited, any_numbers: bool) -> bool:
    """No heading is one of its own column's answers, or one of the names of a long table."""
    first, below = table.head[0], table.head[1:]
    if table.width > 4 or (table.width > 2 and not any_numbers):
        columns = range(1, min(len(first.fields), GUESSED_COLUMNS))
        answered = [first.fields[j] in column_of(below, j) for j in columns if first.fields[j]]
        return not any_numbers and sum(answered) > len(answered) / 2
    if table.width == 1 or headings.are_ends(*first.fields[:2]):
        return False
    edge = re.escape(table.delimiter.encode()) + rb'\r\n"'
    for j, name in enumerate(first.fields[:2]):
        if name and not is_number(name) and not headings.names_things(name):
            # The name comes first in the pattern, which makes the search a fast one.
            word = re.escape(name.encode())
            as_field = re.compile(b"%s(?<=[%s]%s)(?=[%s]|$)" % (word, edge, word, edge))
            in_series = headings.stem(name) in map(headings.stem, column_of(below, j))
            if in_series or as_field.search(table.data, first.end):
                return True
    return False


def _is_numbered_header(table: Delimited, numbers: list[str], options: Options) -> bool:
    """Numbers beside a word or a gap: years, times or codes, or else the first row of data."""
    first, rest = table.head[0], table.head[1:]
    corner, names = first.fields[0], column_of(rest, 0)
    cells = [field for row in rest for field in row.fields[1:GUESSED_COLUMNS]]
    if is_blank(corner, options):
        is_coded = _are_codes(numbers) and _are_codes(names)
        return not corner and (is_text(names, options) or is_coded or _rises(numbers, names))
    if not is_text(names, options):
        return _rises(numbers, names)
    if headings.is_numbered(corner) and _pattern(corner) in map(_pattern, names):
        return False
    if len(numbers) >= 3 and _rises(numbers) and not _rises(rest[0].fields[-len(numbers) :]):
        return True
    if any(number.startswith("-") or len(number.partition(".")[2]) > 2 for number in numbers):
        return False
    # Headings do not repeat, unless they come in runs, as time points do.
    values = set(numbers)
    in_runs = 1 < len(values) == 1 + sum(a != b for a, b in pairwise(numbers))
    if len(values) < len(numbers) and values <= set(cells) and (not in_runs or len(set(cells)) < 4):
        return False
    cause = "this could be a header or data; say which with "
    cause += option(header=True) + " or " + option(header=False)
    raise FileError.at(table.source, first.line, cause)


def _pattern(name: str) -> str:
    """``YAL001C`` and ``YBR12W`` share one."""
    return re.sub(r"[^\W\d]+", "a", headings.stem(name))


def _are_codes(fields: Sequence[str]) -> bool:
    return len(set(fields)) == len(fields) > 1 and all(map(str.isdecimal, fields))


def _rises(*lines: Sequence[str]) -> bool:
    """Whether any of these is whole numbers in rising order."""
    coded = [[int(field[:18]) for field in line] for line in lines if _are_codes(line)]
    return any(line == sorted(line) for line in coded)


def _counts_columns(table: Delimited) -> bool:
    """Whether the first row is 0, 1, 2, as pandas heads columns, above rows unlike it."""
    first, second = table.head[0].fields, table.head[1].fields
    counts = first == [str(j) for j in range(len(first))] and table.delimiter != " "
    return counts and any("." in field or field.isalpha() for field in second)


def _is_axis(row: Row) -> bool:
    """Whether the row is years, or ends in evenly spaced numbers, as wavelengths are."""
    if len(row.fields) > 2 and all(map(_YEAR.fullmatch, row.fields)):
        return _rises(row.fields)
    if len(row.fields) < _FEWEST_STEPS + 1:
        return False
    fields = row.fields[1 if len(row.fields) > _FEWEST_STEPS + 1 else 0 :][-GUESSED_COLUMNS:]
    if not all(map(NUMBER.fullmatch, fields)):
        return False
    steps = [b - a for a, b in pairwise(float(field.replace(",", ".")) for field in fields)]
    return steps[0] != 0 and all(abs(step - steps[0]) < 0.1 * abs(steps[0]) for step in steps)
