"""The matrix of a wide table, which has a line for each row."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from gingham._base.advice import option
from gingham._base.labelled import LabelledMatrix
from gingham._io.files import listed
from gingham._io.names import lookalikes_note
from gingham._io.options import Options
from gingham._io.tables import headings
from gingham._io.tables.answers import as_frame
from gingham._io.tables.columns import agrees
from gingham._io.tables.grid import Grid
from gingham._io.tables.layout import TOLD, Layout, Role
from gingham._io.words import count_words


def from_wide(layout: Layout, options: Options) -> LabelledMatrix:
    grid, notes = layout.grid, [*layout.grid.notes, *layout.notes]
    names = grid.row_numbers if grid.row_names is None else grid.row_names
    for key in layout.having(Role.NAMES):
        title = None if grid.header is None else grid.heading(key) or None
        names = grid.as_typed([key])[0].spelt_out().rename(title)
    data, aside = layout.having(Role.DATA), layout.having(Role.ANNOTATION)
    grid.check_numbers(data)
    # A survey's tables come in the order of their columns, and the answers lead.
    data.sort(key=lambda j: j not in grid.text)
    column_names: Any = None if grid.header is None else [grid.header[j] for j in data]
    if documents := layout.having(Role.WORDS):
        values, column_names = count_words(grid.source, grid.as_typed(documents)[0], notes)
    elif answers := [j for j in data if j in grid.text]:
        values = as_frame(grid, data, options)
        notes.append(f"read as categories: {listed(grid.headings(answers))}")
        notes += lookalikes_note(*(grid.text[j].distinct for j in answers))
    else:
        kept = np.isin(grid.numeric, data)
        values = grid.numbers if kept.all() else grid.numbers.compress(kept, axis=1)

    row_info = pd.DataFrame(grid.annotations(aside), index=range(len(grid.lines)))
    if aside:
        notes.append(f"kept as annotations, not data: {listed(row_info.columns)}")
        numbers = (j for j in aside if j not in grid.text and layout.decisions[j].reason != TOLD)
        if not documents and not all(map(grid.is_empty, numbers)):
            notes[-1] += " (" + option(columns="*") + " keeps all numbers)"
    matrix = LabelledMatrix(values, names, column_names, notes=notes)
    matrix.row_info = row_info.set_axis(matrix.row_names)
    for name, row in {} if documents else grid.header_rows.items():
        matrix.column_info[name] = [row[j] for j in data]
    if names is None and not layout.left_out:
        return matrix if documents else _with_empty_rows(matrix, grid)
    return _without_rows(matrix, layout)


def _without_rows(matrix: LabelledMatrix, layout: Layout) -> LabelledMatrix:
    """Drops the lines that are no data: decoys, a counter's tallies and a last total."""
    values, names = matrix.values, matrix.row_names
    if not isinstance(values, np.ndarray) or not values.size or names.nlevels > 1:
        return matrix
    tallies = {*headings.TALLY_ROWS, *headings.WEIGHT_ROWS[:2]}.intersection(names.to_numpy())
    dropped = names.isin(tallies) if tallies else np.zeros(len(names), bool)
    dropped[0] |= names[0] == "" and np.isnan(values[0]).all()
    if headings.is_total(names[-1]):
        sums = np.nansum(values[:-1], axis=0)
        compared = headings.outer(range(len(sums)))
        matches = [agrees(values[-1, [j]], sums[[j]]) for j in compared]
        # A total leaves out columns of percentages and means, or averages them.
        dropped[-1] = 2 * sum(matches) > np.count_nonzero(values[-1, compared] > 0)
        if not dropped[-1]:
            matrix.notes.append(f"kept the row {names[-1]!r}, which is not the sum of the others")
    if dropped.any():
        matrix.notes.append(f"left out, as not data: {listed(names[dropped])}")
    for kind, lines in layout.left_out.items():
        matrix.notes.append(f"left out {lines.sum():,} rows " + kind)
        dropped |= lines
    if not dropped.any():
        return matrix
    kept = ~dropped
    return replace(
        matrix, values=values[kept], row_names=names[kept], row_info=matrix.row_info[kept]
    )


def _with_empty_rows(matrix: LabelledMatrix, grid: Grid) -> LabelledMatrix:
    """Where rows are known by position and cells are missing, a line of gaps is a row too."""
    if not grid.empty_lines or not np.any(pd.isna(matrix.values)):
        return matrix
    frame = pd.DataFrame(matrix.values)
    lines = np.union1d(grid.lines, grid.empty_lines)
    values, row_info = (
        part.set_axis(grid.lines).reindex(lines).reset_index(drop=True)
        for part in (frame, matrix.row_info)
    )
    note = f"kept as rows of gaps, the empty lines {listed(grid.empty_lines)}"
    return replace(
        matrix,
        values=values if isinstance(matrix.values, pd.DataFrame) else values.to_numpy(),
        row_names=None,
        row_info=row_info,
        notes=[*matrix.notes, note],
    )
