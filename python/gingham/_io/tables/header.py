"""The header of a table: the rows at its top that say something of the columns."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from gingham._io.options import Options
from gingham._io.tables import headings
from gingham._io.tables.column_names import implied_replicates, merge_rows, spread_merged
from gingham._io.tables.fields import (
    GUESSED_COLUMNS,
    column_of,
    is_blank,
    is_dressed_number,
    is_number,
    is_text,
)
from gingham._io.tables.first_row import has_header, is_like_the_next
from gingham._io.tables.grid import MAX_CATEGORIES
from gingham._io.text import Delimited, Row

_MOST_HEADER_ROWS = 30
# Rows of numbers, such as ages, may lie between header rows of words: at most this many together.
_MOST_BETWEEN = 2
_UNIT = headings.among_words("units?|type|tissue|source|platform|organism|species")


class Headed(NamedTuple):
    """A table from its first row of data on, and the header rows that do not name its columns."""

    table: Delimited
    further_rows: dict[str, list[str]]


def find_header(
    table: Delimited, options: Options, count_known: Callable[[Row], int] | None = None
) -> Headed:
    """`count_known` says how many headings of a row the caller knows. Two mark the header."""
    count = options.header_rows
    if count_known is not None:
        rows_above = [*table.title, *table.head]
        known = list(map(count_known, rows_above[: len(table.title) + _MOST_HEADER_ROWS]))
        start = next((at for at, n in enumerate(known) if n > 1), len(table.title))
        table = replace(table, head=rows_above[start:])
        count = int(known[start] > 0 or not is_like_the_next(table.head))
    elif count is None:
        count = 0 if options.header is False else count_header_rows(table, options)
    if not count:
        # A delimiter may end every line.
        trailing = not any(row.fields[-1] for row in table.head)
        return Headed(replace(table, width=max(1, table.width - trailing)), {})
    table = table.with_header()
    rows = [list(table.header)]
    while len(rows) < count and table.head:
        rows.append(table.head[0].fields[: table.head[0].extent])
        table = table.after_first_row()
    if (
        len(rows) == 1
        and not count_known
        and (replicates := implied_replicates(rows[0], table.head))
    ):
        rows.append(replicates)
    width = max(map(len, rows))
    rows = [row + [""] * (width - len(row)) for row in rows]
    names, further = (rows[0], {}) if len(rows) == 1 else merge_rows(rows, table.head, options)
    return Headed(replace(table, header=names, width=width), further)


def count_header_rows(table: Delimited, options: Options) -> int:
    rows = table.head
    if len(rows) > 1 and not any(map(is_number, rows[1].fields[-GUESSED_COLUMNS:])):
        rows = table.first_rows(_MOST_HEADER_ROWS)
    rows = _narrowed(rows)
    below_words = len(rows) > 2 and len(set(_words_above_numbers(rows[1], rows[2:], options))) > 1
    if not (options.header or below_words or has_header(table, options)):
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
    # A row of suppressed cells has a name like those below it, or one code such as "**" throughout.
    name, codes_alone = row.fields[0], len(set(words.values())) == 1
    is_in_series = headings.stem(name) in {
        headings.stem(other.fields[0]) for other in below[-40:] if is_number(other.fields[-1])
    }
    if len(words) < 2 or (name and (is_in_series or (codes_alone and not _UNIT.search(name)))):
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
        return len(above) > 1 and headings.names_things(name)
    is_nameless = not name and all(column_of(below, key))
    has_groups = len(set(groups) - {""}) < sum(map(any, zip(groups, fields, strict=True)))
    if has_groups and (is_nameless or name == above[-1].fields[key] != ""):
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
    for group, field in zip(spread_merged(groups), fields, strict=True):
        members[group].append(field)
    runs = [run for run in members.values() if len(run) > 1]
    return len(runs) > 1 and all(run == [str(k + 1) for k in range(len(run))] for run in runs[:-1])
