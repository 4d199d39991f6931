"""Which column of a wide table names its rows."""

from __future__ import annotations

import numpy as np
import pandas as pd

from gingham._base.advice import option
from gingham._io.options import Options
from gingham._io.tables import headings
from gingham._io.tables.fields import DATE
from gingham._io.tables.grid import Grid
from gingham._io.tables.layout import Layout, Role

# Fewer numbers than this are often distinct, or sorted, by chance.
_FEW_ROWS = 8
# So many whole numbers all differ by chance only if their range is in the thousands.
_MANY_ROWS = 100


def find_row_names(layout: Layout, options: Options) -> None:
    grid, declared = layout.grid, layout.having(Role.NAMES)
    if options.row_names is False:
        for position in declared:
            del layout.decisions[position]
    if options.row_names is False or declared or grid.row_names is not None:
        return
    if not (columns := layout.undecided()):
        return
    first, others = columns[0], columns[1:]
    if options.row_names:
        return layout.overrule([first], Role.NAMES)

    distinct = [j for j in headings.outer(others) if j in grid.text and grid.is_distinct(j)]
    headed = [j for j in distinct if _names_things(grid, j)]
    second = [j for j in others[:1] if j in distinct]
    if first not in grid.text and (reason := _why_numbers_are_names(grid, first)) is None:
        fitter = headed or second
        _offer_as_names(layout, first, others, options, bool(fitter))
    elif 2 * grid.count_distinct(first) <= len(grid.lines):
        fitter = headed or second
        if not fitter and not _is_class_or_answer(grid, first, others, options):
            fitter = [first]
            if options.long is None and len(others) > 1:
                advice = "if this is a long table, give " + option(long=True)
                layout.notes.append("the rows' names repeat (" + advice + ")")
    elif second and not grid.heading(first) and _counts_lines(grid, first):
        layout.decide([first], Role.ANNOTATION, "it counts the lines")
        fitter = distinct
    elif first in grid.text:
        grid.check_numbers([first])
        fitter = headed if headed and DATE.fullmatch(str(grid.text[first][0])) else [first]
    else:
        return layout.decide([first], Role.NAMES, str(reason))
    if not layout.having(Role.NAMES):
        why = "it is the first column" if fitter == [first] else "its text differs on every line"
        layout.decide(fitter[:1], Role.NAMES, why)


def _names_things(grid: Grid, position: int) -> bool:
    return grid.header is not None and headings.names_things(grid.heading(position))


def _why_numbers_are_names(grid: Grid, first: int) -> str | None:
    if grid.header is None:
        is_enough = len(grid.lines) >= _FEW_ROWS and len(grid.columns) > 1
        return "it counts the lines" if is_enough and _counts_lines(grid, first) else None
    heading = grid.heading(first)
    if not heading:
        return "it is the first column, and has no heading"
    are_codes = first in grid.faults or grid.holds_integers(first)
    if headings.is_identifier(heading) and (are_codes or grid.is_distinct(first)):
        return "it is headed as an identifier"
    differ = _rises(grid, first) or (len(grid.lines) >= _MANY_ROWS and grid.is_distinct(first))
    if headings.names_things(heading) and are_codes and differ:
        return "it is headed as an identifier, and differs on every line"
    return None


def _offer_as_names(
    layout: Layout, first: int, others: list[int], options: Options, has_names: bool
) -> None:
    """Distinct whole numbers in order, or beside fractions alone, may be years or codes."""
    grid = layout.grid
    if len(grid.lines) < _FEW_ROWS or not others or not grid.holds_integers(first):
        return
    in_series = len({*map(headings.stem, grid.headings([first, others[0]]))}) == 1
    if (in_series and grid.header is not None) or not grid.is_distinct(first):
        return
    beside_fractions = not any(map(grid.holds_integers, others[:_FEW_ROWS]))
    if options.columns_are_samples and (beside_fractions or _counts_lines(grid, first)):
        role = Role.ANNOTATION if has_names else Role.NAMES
        layout.decide([first], role, "its distinct whole numbers are unlike the samples")
        if not has_names:
            advice = option(row_names=False) + " keeps it as data"
            layout.notes.append(
                f"took {grid.heading(first)!r} for the rows' names (" + advice + ")"
            )
    elif not has_names and (beside_fractions or _rises(grid, first)):
        advice = option(row_names=True) + " if it names the rows"
        layout.notes.append(f"read {grid.heading(first)!r} as data (give " + advice + ")")


def _is_class_or_answer(grid: Grid, first: int, others: list[int], options: Options) -> bool:
    if headings.is_label(grid.heading(first)):
        return True
    if not grid.is_categorical(first) or _names_things(grid, first):
        return False
    neighbours = [j for j in others[:_FEW_ROWS] if j in grid.text]
    return options.text == "data" or any(map(grid.is_categorical, neighbours))


def _counts_lines(grid: Grid, position: int) -> bool:
    column = grid.text[position] if position in grid.text else grid.values(position)
    ends = pd.to_numeric(pd.Series(column[[0, -1]]), errors="coerce").tolist()
    count = len(grid.lines)
    return ends in ([0, count - 1], [1, count]) and grid.is_distinct(position)


def _rises(grid: Grid, position: int) -> bool:
    return bool(np.all(np.diff(grid.values(position)) > 0))
