"""Which column of a wide table names its rows."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gingham._base.advice import option
from gingham._io.matrices import headings
from gingham._io.matrices.fields import DATE
from gingham._io.matrices.options import Options
from gingham._io.matrices.sheet import Sheet

# The first column is compared with this many after it.
_NEIGHBOURS = 8
# Fewer numbers than this are often distinct, or sorted, by chance.
_FEW_ROWS = 8


def numbers_named_rows(sheet: Sheet, columns: list[int]) -> bool:
    """Whether the first column is a rank or a line number, before the names proper."""
    if len(columns) < 3 or columns[1] not in sheet.text or not sheet.is_distinct(columns[1]):
        return False
    first = columns[0]
    if sheet.header is None or (sheet.heading(first) and _is_headed(sheet, first)):
        return False
    column = sheet.text[first] if first in sheet.text else sheet.values(first)
    ends = pd.to_numeric(pd.Series(column[[0, -1]]), errors="coerce").tolist()
    return ends in ([0, len(sheet.lines) - 1], [1, len(sheet.lines)])


def find_key(sheet: Sheet, columns: list[int], options: Options, notes: list[str]) -> int | None:
    """The column of row names: the first, unless another is plainly fitter."""
    first, others = columns[0], columns[1:]
    if options.row_names is False:
        return None
    if options.row_names:
        # In a CDT file, GID numbers the leaves of a tree.
        return others[0] if sheet.heading(first) == "GID" and others else first
    distinct = [j for j in others if j in sheet.text and sheet.is_distinct(j)]
    headed = next((j for j in distinct if _is_headed(sheet, j)), None)
    if 2 * sheet.count_distinct(first) <= len(sheet.lines):
        if headed is not None:
            return headed
        if others and others[0] in distinct:
            return others[0]
        if headings.is_label(sheet.heading(first)) or _is_answer(sheet, columns, options):
            return None
    if first in sheet.text:
        sheet.check_numbers([first])
        return headed if headed is not None and DATE.fullmatch(str(sheet.text[first][0])) else first
    if _is_headed(sheet, first):
        return first
    if _numbers_are_names(sheet, first, others[:_NEIGHBOURS]):
        advice = option(row_names=False) + " keeps it as data"
        notes.append(f"took {sheet.heading(first)!r} for the rows' names (" + advice + ")")
        return first
    return headed


def _is_headed(sheet: Sheet, position: int) -> bool:
    return sheet.header is not None and headings.is_identifier(sheet.heading(position))


def _is_answer(sheet: Sheet, columns: list[int], options: Options) -> bool:
    """Whether the first column is one of a survey's."""
    if not sheet.is_categorical(columns[0]) or _is_headed(sheet, columns[0]):
        return False
    neighbours = columns[1 : 1 + _NEIGHBOURS]
    return options.text == "data" or any(
        j in sheet.text and sheet.is_categorical(j) for j in neighbours
    )


def _numbers_are_names(sheet: Sheet, first: int, others: list[int]) -> bool:
    """Distinct whole numbers are names, unless the next columns are much the same."""
    values = sheet.values(first)
    if not others or len(values) < _FEW_ROWS:
        return False
    stems = [headings.stem(heading) for heading in sheet.headings([first, others[0]])]
    in_series = sheet.header is not None and stems[0] == stems[1]
    if in_series or not (sheet.holds_integers(first) and sheet.is_distinct(first)):
        return False
    numeric = [j for j in others if j not in sheet.text]
    is_sorted = _rises(values) and not any(_rises(sheet.values(j)) for j in numeric)
    if others[0] in sheet.text or (is_sorted and values[-1] - values[0] == len(values) - 1):
        return True
    whole = [sheet.values(j) for j in numeric if not np.any(sheet.values(j) % 1 > 0)]
    if is_sorted and whole and _rise_with(values, whole):
        return False
    if is_sorted == bool(whole):
        cause = "the first column could be names or data; say which with "
        raise sheet.fault(cause + option(row_names=True) + " or " + option(row_names=False))
    return is_sorted


def _rises(values: NDArray[Any]) -> bool:
    return bool(np.all(values[1:] > values[:-1]))


def _rise_with(first: NDArray[Any], others: list[NDArray[Any]]) -> bool:
    """Whether the other columns rise too, as counts do that are sorted by one sample."""
    correlations = pd.DataFrame(np.column_stack([first, *others])).rank().corr()
    return bool(correlations.iloc[0, 1:].fillna(0).median() > 0.5)
