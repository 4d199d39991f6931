"""Wide tables, which have a line per row: their names, data and annotations."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gingham._base.labelled import LabelledMatrix
from gingham._io.files import listed
from gingham._io.matrices import headings, surveys
from gingham._io.matrices.columns import choose_data
from gingham._io.matrices.options import Options
from gingham._io.matrices.sheet import Sheet

_DATE = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}([ T].*)?")


def from_wide(sheet: Sheet, columns: list[int], options: Options) -> LabelledMatrix:
    notes = list(sheet.notes)
    names, counter = sheet.row_names, []
    if names is None and options.row_names is None and _numbers_named_rows(sheet, columns):
        counter, columns = columns[:1], columns[1:]
    if names is None and (key := _key_column(sheet, columns, options, notes)) is not None:
        name = None if sheet.header is None else sheet.heading(key) or None
        names = sheet.as_typed([key])[0].spelt_out().rename(name)
        columns = [j for j in columns if j != key]
    if len(columns) > 1 and _is_total_column(sheet, columns):
        notes.append(f"left out, as not data: {sheet.heading(columns[-1])!r}")
        columns = columns[:-1]
    choice = choose_data(sheet, columns, options)
    sheet.check_numbers(choice.columns)
    answers = surveys.answer_columns(sheet, choice, options)
    data = [*answers, *(j for j in choice.columns if j not in sheet.text)]
    aside = sorted({*counter, *columns} - {*data})
    row_info = pd.DataFrame(sheet.annotations(aside), index=range(len(sheet.lines)))
    if answers or (choice.is_mixed and options.text != "annotations"):
        values: Any = surveys.as_frame(sheet, data, options)
        notes += [f"read as categories: {listed(sheet.headings(answers))}"] if answers else []
    else:
        kept = np.isin(sheet.numeric, data)
        values = sheet.numbers if kept.all() else sheet.numbers.compress(kept, axis=1)
    notes += choice.notes
    notes += [f"kept as annotations, not data: {listed(row_info.columns)}"] if aside else []
    column_names = None if sheet.header is None else [sheet.header[j] for j in data]
    matrix = LabelledMatrix(values, names, column_names, notes=notes)
    matrix.row_info = row_info.set_axis(matrix.row_names)
    for name, row in sheet.header_rows.items():
        matrix.column_info[name] = [row[j] for j in data]
    if names is None:
        return _with_empty_rows(matrix, sheet)
    return matrix if isinstance(values, pd.DataFrame) else _without_tallies(matrix)


def _numbers_named_rows(sheet: Sheet, columns: list[int]) -> bool:
    """Whether the first column is a rank or a line number, before the names proper."""
    if len(columns) < 3 or columns[1] not in sheet.text or not sheet.is_distinct(columns[1]):
        return False
    heading, first = sheet.heading(columns[0]), columns[0]
    if sheet.header is None or (heading and headings.is_identifier(heading)):
        return False
    typed = sheet.text[first].spelt_out() if first in sheet.text else sheet.values(first)
    ends = pd.to_numeric(pd.Series(typed[[0, -1]]), errors="coerce").tolist()
    return ends in ([0, len(typed) - 1], [1, len(typed)])


def _key_column(sheet: Sheet, columns: list[int], options: Options, notes: list[str]) -> int | None:
    """The column of row names: the first, unless another is plainly fitter."""
    if options.row_names is not None:
        # In a CDT file, GID numbers the leaves of a tree.
        is_clustered = sheet.heading(columns[0]) == "GID" and len(columns) > 2
        return columns[is_clustered] if options.row_names else None
    first = columns[0]
    texts = [j for j in columns[1:] if j in sheet.text and sheet.is_distinct(j)]
    other = next((j for j in texts if headings.is_identifier(sheet.heading(j))), None)
    if sheet.count_distinct(first) <= len(sheet.lines) / 2:
        other = columns[1] if other is None and columns[1:2] == texts[:1] != [] else other
        is_class = headings.is_label(sheet.heading(first))
        is_answer = sheet.is_categorical(first) and (
            options.text == "data"
            or any(j in sheet.text and sheet.is_categorical(j) for j in columns[1:9])
        )
        if other is not None or is_class or (is_answer and not _is_headed(sheet, first)):
            return other
    if first in sheet.text:
        sheet.check_numbers([first])
        is_dated = other is not None and _DATE.fullmatch(str(sheet.text[first][0]))
        return other if is_dated else first
    if _is_headed(sheet, first) or _numbers_are_names(sheet, columns, notes):
        return first
    return other


def _is_headed(sheet: Sheet, position: int) -> bool:
    return sheet.header is not None and headings.is_identifier(sheet.heading(position))


def _numbers_are_names(sheet: Sheet, columns: list[int], notes: list[str]) -> bool:
    """Distinct whole numbers in the first column are names, unless the next are much the same."""
    first, others = columns[0], columns[1:9]
    values, heading = sheet.values(first), sheet.heading(first)
    if not (
        others and len(values) >= 8 and sheet.holds_integers(first) and sheet.is_distinct(first)
    ):
        return False
    if sheet.header is not None and headings.stem(heading) == headings.stem(
        sheet.heading(others[0])
    ):
        return False
    numeric = [j for j in others if j not in sheet.text]
    whole = [j for j in numeric if not np.any(sheet.values(j) % 1 > 0)]
    is_sorted = _rises(values) and not any(_rises(sheet.values(j)) for j in numeric)
    counts_lines = is_sorted and values[-1] - values[0] == len(values) - 1
    repeats = all(sheet.count_distinct(j) < 0.6 * len(values) for j in numeric)
    if others[0] in sheet.text or counts_lines or (is_sorted and (repeats or not whole)):
        notes.append(f"took {heading!r} for the rows' names (`row_names=False` keeps it as data)")
        return True
    if is_sorted and _rises_with(values, [sheet.values(j) for j in whole]):
        return False
    if is_sorted or repeats or not whole:
        cause = "the first column could be names or data; say which with `row_names=True`"
        raise sheet.fault(f"{cause} or `row_names=False`")
    return False


def _rises(values: NDArray[Any]) -> bool:
    return bool(np.all(values[1:] > values[:-1]))


def _rises_with(first: NDArray[Any], others: list[NDArray[Any]]) -> bool:
    """Whether the other columns rise too, as counts do that are sorted by one sample."""
    ranks = pd.DataFrame(np.column_stack([first, *others])).rank().corr()
    return bool(ranks.iloc[0, 1:].fillna(0).median() > 0.5)


def _is_total_column(sheet: Sheet, columns: list[int]) -> bool:
    if columns[-1] in sheet.text or not headings.is_total(sheet.heading(columns[-1])):
        return False
    numeric = [j for j in columns if j not in sheet.text]
    return _ends_in_sum(sheet.sample(numeric, 1000).T)


def _ends_in_sum(values: NDArray[Any]) -> bool:
    agrees = np.isclose(np.nansum(values[:-1], axis=0), values[-1], rtol=0.01)
    return bool(agrees.any() and agrees[~np.isnan(values[-1])].mean() > 0.5)


def _without_tallies(matrix: LabelledMatrix) -> LabelledMatrix:
    """Drops a counter's tallies, and a last row that adds up the others."""
    values, names = matrix.values, matrix.row_names
    if not values.size or names.nlevels > 1:
        return matrix
    kept = ~names.isin([*headings.TALLY_ROWS, *headings.WEIGHT_ROWS[:2]])
    kept[0] &= names[0] != "" or not np.isnan(values[0]).all()
    if headings.is_total(names[-1]):
        kept[-1] = not _ends_in_sum(values)
        if kept[-1]:
            matrix.notes.append(f"kept the row {names[-1]!r}, which is not the sum of the others")
    if kept.all():
        return matrix
    notes = [*matrix.notes, f"left out, as not data: {listed(names[~kept])}"]
    row_info = matrix.row_info[kept]
    return replace(
        matrix, values=values[kept], row_names=names[kept], row_info=row_info, notes=notes
    )


def _with_empty_rows(matrix: LabelledMatrix, sheet: Sheet) -> LabelledMatrix:
    """Where rows are known by position and cells are missing, a line of gaps is a row too."""
    if not sheet.empty_lines or not np.any(pd.isna(matrix.values)):
        return matrix
    frame = pd.DataFrame(matrix.values)
    lines = np.union1d(sheet.lines, sheet.empty_lines)
    values, row_info = (
        part.set_axis(sheet.lines).reindex(lines).reset_index(drop=True)
        for part in (frame, matrix.row_info)
    )
    note = f"kept as rows of gaps: lines {listed(sheet.empty_lines)}".replace("'", "")
    return replace(
        matrix,
        values=values if isinstance(matrix.values, pd.DataFrame) else values.to_numpy(),
        row_names=None,
        row_info=row_info,
        notes=[*matrix.notes, note],
    )
