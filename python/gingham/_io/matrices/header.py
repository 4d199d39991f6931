"""Whether a table has a header, how many rows it takes, and what it calls each column."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from gingham._io.files import FileError
from gingham._io.matrices import headings
from gingham._io.matrices.fields import (
    GUESSED_COLUMNS,
    column_of,
    is_blank,
    is_dressed_number,
    is_number,
    is_text,
)
from gingham._io.matrices.options import Options
from gingham._io.matrices.sheet import MAX_CATEGORIES
from gingham._io.text import NUMBER, Row, Table

_MOST_HEADER_ROWS = 30
# Rows of numbers, such as ages, may lie between header rows of words: at most this many together.
_MOST_BETWEEN = 2
_FEWEST_STEPS = 5
_ROW_LABEL = re.compile(r"[\w#][\w ./():-]{0,40}")


class Headed(NamedTuple):
    """A table from its first row of data on, and the header rows that do not name its columns."""

    table: Table
    further_rows: dict[str, list[str]]


def find_header(table: Table, options: Options) -> Headed:
    count = options.header_rows
    if count is None:
        count = 0 if options.header is False else _count_header_rows(table, options)
    if not count:
        # A delimiter may end every line.
        trailing = not any(row.fields[-1] for row in table.head)
        return Headed(replace(table, width=max(1, table.width - trailing)), {})
    table = table.with_header()
    rows = [list(table.header)]
    while len(rows) < count and table.head:
        rows.append(table.head[0].fields[: table.head[0].extent])
        table = table.after_first_row()
    if len(rows) == 1 and (replicates := _implied_replicates(rows[0], table.head)):
        rows.append(replicates)
    width = max(map(len, rows))
    rows = [row + [""] * (width - len(row)) for row in rows]
    names, further = (rows[0], {}) if len(rows) == 1 else _merge(rows, table.head, options)
    return Headed(replace(table, header=names, width=width), further)


def _count_header_rows(table: Table, options: Options) -> int:
    rows = table.head
    if len(rows) > 1 and not any(map(is_number, rows[1].fields[-GUESSED_COLUMNS:])):
        rows = table.first_rows(_MOST_HEADER_ROWS)
    rows = _narrowed(rows)
    below_words = len(rows) > 2 and len(set(_words_above_numbers(rows[1], rows[2:], options))) > 1
    if not (options.header or below_words or _has_header(table, options)):
        return 0
    count = 1
    for at in range(1, min(len(rows) - 1, _MOST_HEADER_ROWS)):
        row, below = rows[at], rows[at + 1 :]
        if at == count and _continues_header(rows[:at], row, below, options):
            count += 1
        elif at > count + _MOST_BETWEEN:
            break
        elif len(set(_words_above_numbers(row, below, options))) > 1:
            count = at + 1
    return count


def _narrowed(rows: Sequence[Row]) -> list[Row]:
    """The rows' first and last fields, which are enough to judge by. R's header is filled out."""
    width = len(rows[-1].fields)
    narrow = []
    for row in rows:
        fields = [""] * (row is rows[0] and len(row.fields) == width - 1) + row.fields
        fields += [""] * (width - len(fields))
        ends = fields[:GUESSED_COLUMNS] + fields[GUESSED_COLUMNS:width][-GUESSED_COLUMNS:]
        narrow.append(row._replace(fields=ends[:width]))
    return narrow


def _numeric_columns(rows: Sequence[Row], options: Options) -> list[int]:
    """Those but the first that hold numbers."""
    columns = {j: column_of(rows[-40:], j) for j in range(1, len(rows[0].fields))}
    return [j for j, c in columns.items() if any(map(is_number, c)) and not is_text(c, options)]


def _words_above_numbers(row: Row, below: Sequence[Row], options: Options) -> list[str]:
    """The row's words in columns of numbers, if they are most of it and no code for a gap."""
    fields = {j: field for j, field in enumerate(row.fields) if j and not is_blank(field, options)}
    words = {j: f for j, f in fields.items() if not (is_number(f) or is_dressed_number(f))}
    if len(words) < 2:
        return []
    numeric = _numeric_columns(below, options)
    data = [[other.fields[j] for j in numeric] for other in below]
    codes = {field for line in data if any(map(is_number, line)) for field in line}
    found = [words[j] for j in numeric if j in words and words[j] not in codes]
    return found if len(found) > max(1, sum(j in fields for j in numeric) / 2) else []


def _continues_header(
    above: Sequence[Row], row: Row, below: Sequence[Row], options: Options
) -> bool:
    """Whether `row` says something of the columns, and is no row of data."""
    if _words_above_numbers(row, below, options) or set(row.fields[:2]) & set(headings.WEIGHT_ROWS):
        return True
    key = next((j for j in range(len(row.fields)) if any(column_of(below, j))), 0)
    name, fields, groups = row.fields[key], row.fields[key + 1 :], above[-1].fields[key + 1 :]
    if not any(fields):
        # pandas gives the index's name a row of its own, below several of headings.
        return len(above) > 1 and headings.is_identifier(name)
    is_nameless = not name and all(column_of(below, key))
    has_groups = len(set(groups) - {""}) < sum(map(any, zip(groups, fields, strict=True)))
    if is_nameless and has_groups:
        return True
    if any(is_number(row.fields[j]) for j in _numeric_columns(below, options)):
        is_class = headings.is_label(name) and len(set(fields)) <= len(fields) / 2
        return is_class or (has_groups and _numbers_replicates(groups, fields))
    # Among columns of answers, a row that is no answer to any.
    answers = [Counter(column_of(below, j)) for j in range(key + 1, len(row.fields))]
    most = min(MAX_CATEGORIES, len(below) / 2)
    judged = [f in seen for f, seen in zip(fields, answers, strict=True) if f and len(seen) <= most]
    return judged.count(False) >= (1 if is_nameless else max(3, 0.8 * len(judged)))


def _numbers_replicates(groups: Sequence[str], fields: Sequence[str]) -> bool:
    """Whether `fields` count 1, 2, 3 under each of `groups`."""
    members = defaultdict(list)
    for group, field in zip(_spread(groups), fields, strict=True):
        members[group].append(field)
    runs = [run for run in members.values() if len(run) > 1]
    return len(runs) > 1 and all(run == [str(k + 1) for k in range(len(run))] for run in runs[:-1])


def _implied_replicates(header: Sequence[str], body: Sequence[Row]) -> list[str]:
    """1, 2, 3 under each merged cell of a lone header, if it has such cells above numbers."""
    numbers, count = ["replicate" if header[:1] != [""] else ""] + [""] * (len(header) - 1), 0
    merged = [j for j in range(2, len(header)) if not header[j]]
    if len(merged) < 2 or not all(any(map(is_number, column_of(body, j))) for j in merged[:9]):
        return []
    for j in range(merged[0] - 1, len(header)):
        count = 1 if header[j] else count + 1
        numbers[j] = str(count)
    return numbers if header[merged[0] - 1] else []


def _spread(fields: Sequence[str]) -> list[str]:
    """A merged cell is saved in its first column. This gives it to the others."""
    spread = list(fields)
    for j in range(1, len(spread)):
        spread[j] = spread[j] or spread[j - 1]
    return spread


def _merge(
    rows: list[list[str]], body: Sequence[Row], options: Options
) -> tuple[list[str], dict[str, list[str]]]:
    """A name for each column, and the other rows as annotations.

    The names are the first row that tells the columns apart, or else the rows joined.
    """
    width = len(rows[0])
    used = [j for j in range(width) if any(row[j] for row in rows)]
    key = next((j for j in range(width) if any(column_of(body, j))), 0)
    # The columns of text to the left of the numbers have one heading each, in any row.
    numeric = (j for j in used if j > key and not is_text(column_of(body, j), options))
    start = next(numeric, key + 1) if len(used) > 2 and _ends_in_numbers(body) else key + 1
    data = [j for j in used if j >= start]
    distinct = [
        at for at, row in enumerate(rows) if len({row[j] for j in data} - {""}) == len(data)
    ]
    chosen = min(distinct, key=lambda at: rows[at][key + 1 :].count(""), default=None)
    for row in rows[: -1 if chosen is None else chosen]:
        for j, field in zip(data, _spread([row[j] for j in data]), strict=True):
            row[j] = field
    names = _joined(rows, data) if chosen is None else list(rows[chosen])
    for j in range(min(start, width)):
        names[j] = names[j] or next((row[j] for row in reversed(rows) if row[j]), "")
    if key < width and not any(rows[-1][key + 1 :]):
        names[key] = rows[-1][key]
    further: dict[str, list[str]] = {}
    for at, row in enumerate(rows):
        if at != chosen and any(row[start:]):
            labels = (f for j, f in enumerate(row[:start]) if _labels_row(f, names[j]))
            label = next((f for f in labels if f not in further), f"header row {at + 1}")
            further[label] = row
    # "Sample" above "Label" says what the header holds, not what the rows are.
    if further and chosen == 0 and key < width and headings.letters(names[key]) == "sample":
        names[key] = "" if any(map(headings.is_label, further)) else names[key]
    return names, further


def _ends_in_numbers(body: Sequence[Row]) -> bool:
    return any(is_number(field) for row in body[:5] for field in row.fields[-2:])


def _labels_row(field: str, heading: str) -> bool:
    return bool(_ROW_LABEL.fullmatch(field)) and headings.letters(field) != headings.letters(
        heading
    )


def _joined(rows: list[list[str]], data: list[int]) -> list[str]:
    """The first row, with as much of those below as each name needs to be its own."""
    names = list(rows[0])
    for row in rows[1:]:
        counts = Counter(names[j] for j in data)
        for j in data:
            if counts[names[j]] > 1 or not names[j]:
                names[j] = f"{names[j]} {row[j]}".strip()
    return names


def _has_header(table: Table, options: Options) -> bool:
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
    if len(numbers) < len(tops) or (first[0] and headings.is_identifier(first[0])):
        return True
    if first[0] in headings.TALLY_ROWS or _starts_with_data(table, any_numbers=bool(tops)):
        return False
    return not tops or _is_numbered_header(table, numbers, options)


def _starts_with_data(table: Table, any_numbers: bool) -> bool:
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
        if name and not is_number(name) and not headings.is_identifier(name):
            as_field = re.compile(b"(?<=[%s])%s(?=[%s]|$)" % (edge, re.escape(name.encode()), edge))
            in_series = headings.stem(name) in map(headings.stem, column_of(below, j))
            if in_series or as_field.search(table.data, first.end - 1, first.end + (1 << 24)):
                return True
    return False


def _is_numbered_header(table: Table, numbers: list[str], options: Options) -> bool:
    """Numbers beside a word or a gap: years, times or codes, or else the first row of data."""
    first, rest = table.head[0], table.head[1:]
    corner, names = first.fields[0], column_of(rest, 0)
    cells = [field for row in rest for field in row.fields[1:GUESSED_COLUMNS]]
    if is_blank(corner, options):
        # Codes name both axes if each is distinct, and the corner is not one gap of many.
        is_lone = "" not in cells or len(set(cells)) <= MAX_CATEGORIES < len(names)
        is_coded = is_lone and _are_codes(numbers) and _are_codes(names)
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
    cause = "this could be a header or data; say which with `header=True` or `header=False`"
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


def _counts_columns(table: Table) -> bool:
    """Whether the first row is 0, 1, 2, as pandas heads columns, above rows unlike it."""
    first, second = table.head[0].fields, table.head[1].fields
    counts = first == [str(j) for j in range(len(first))] and table.delimiter != " "
    return counts and any("." in field or field.isalpha() for field in second)


def _is_axis(row: Row) -> bool:
    """Whether the row ends in evenly spaced numbers, as years and wavelengths are."""
    if len(row.fields) < _FEWEST_STEPS + 1:
        return False
    fields = row.fields[1 if len(row.fields) > _FEWEST_STEPS + 1 else 0 :][-GUESSED_COLUMNS:]
    if not all(map(NUMBER.fullmatch, fields)):
        return False
    steps = [b - a for a, b in pairwise(float(field.replace(",", ".")) for field in fields)]
    return steps[0] != 0 and all(abs(step - steps[0]) < 0.1 * abs(steps[0]) for step in steps)
