"""Wide tables, which have a line per row: their names, data and annotations."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gingham._base.advice import option
from gingham._base.labelled import LabelledMatrix
from gingham._io.files import listed
from gingham._io.matrices import headings, surveys
from gingham._io.matrices.columns import choose_data
from gingham._io.matrices.options import Options
from gingham._io.matrices.row_names import find_key, numbers_named_rows
from gingham._io.matrices.sheet import Sheet


def from_wide(sheet: Sheet, columns: list[int], options: Options) -> LabelledMatrix:
    notes = list(sheet.notes)
    names, counter = sheet.row_names, []
    if names is None and options.row_names is None and numbers_named_rows(sheet, columns):
        counter, columns = columns[:1], columns[1:]
    if names is None and (key := find_key(sheet, columns, options, notes)) is not None:
        name = None if sheet.header is None else sheet.heading(key) or None
        names = sheet.as_typed([key])[0].spelt_out().rename(name)
        columns = [j for j in columns if j != key]
        if options.long is None and 2 * sheet.count_distinct(key) <= len(names):
            advice = "if this is a long table, give " + option(long=True)
            notes.append("the rows' names repeat (" + advice + ")")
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
    tallies = {*headings.TALLY_ROWS, *headings.WEIGHT_ROWS[:2]}.intersection(names.to_numpy())
    kept = ~names.isin(tallies) if tallies else np.ones(len(names), bool)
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
    note = f"kept as rows of gaps, the empty lines {listed(sheet.empty_lines)}"
    return replace(
        matrix,
        values=values if isinstance(matrix.values, pd.DataFrame) else values.to_numpy(),
        row_names=None,
        row_info=row_info,
        notes=[*matrix.notes, note],
    )
