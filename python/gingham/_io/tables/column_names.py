"""One name for each column, from several rows of headings."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

from gingham._io.options import Options
from gingham._io.tables import headings
from gingham._io.tables.fields import (
    column_of,
    is_number,
    is_text,
)
from gingham._io.text import Row

_ROW_LABEL = re.compile(r"[\w#][\w ./():-]{0,40}")


def implied_replicates(header: Sequence[str], body: Sequence[Row]) -> list[str]:
    """1, 2, 3 under each merged cell of a lone header, if it has such cells above numbers."""
    merged = [j for j in range(2, len(header)) if not header[j]]
    if len(merged) < 2 or not all(any(map(is_number, column_of(body, j))) for j in merged[:9]):
        return []
    numbers, count = [""] * len(header), 0
    numbers[0] = "replicate" if header[0] else ""
    for j in range(merged[0] - 1, len(header)):
        count = 1 if header[j] else count + 1
        numbers[j] = str(count)
    return numbers if header[merged[0] - 1] else []


def spread_merged(fields: Sequence[str]) -> list[str]:
    """A merged cell is saved in its first column. This gives it to the others."""
    spread = list(fields)
    for j in range(1, len(spread)):
        spread[j] = spread[j] or spread[j - 1]
    return spread


def merge_rows(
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
        for j, field in zip(data, spread_merged([row[j] for j in data]), strict=True):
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
    is_new = headings.letters(field) != headings.letters(heading)
    return is_new and bool(_ROW_LABEL.fullmatch(field))


def _joined(rows: list[list[str]], data: list[int]) -> list[str]:
    """The first row, with as much of those below as each name needs to be its own."""
    names = list(rows[0])
    for row in rows[1:]:
        counts = Counter(names[j] for j in data)
        for j in data:
            if counts[names[j]] > 1 or not names[j]:
                names[j] = f"{names[j]} {row[j]}".strip()
    return names
