"""The lines that `gingham inspect` prints."""

from __future__ import annotations

import shlex
import shutil
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd
import scipy.sparse as sp

from gingham._base.advice import Option, message_of, option, parts_of
from gingham._base.labelled import LabelledMatrix
from gingham._base.words import cut, readable
from gingham._io.files import listed
from gingham._io.formats import Content, open_tables
from gingham._io.tables.grid import Grid
from gingham._io.tables.layout import TOLD, Layout, Role
from gingham._report.common import size_of
from gingham.cli.flags import with_flags

# So many rows are shown from each end, and so many columns, cut to this width.
_END_ROWS, _COLUMNS, _CELL = 3, 8, 18
# A longer run of columns with one role and reason takes one line.
_LONGEST_RUN = 12
_HEADINGS = "column", "role", "because", "to change it"


def show(lines: Iterable[str]) -> None:
    for line in lines:
        click.echo(readable(with_flags(line)).rstrip())


def format_lines(file: Path, name: str, content: Content) -> Iterator[str]:
    dialect = content.grid.dialect if isinstance(content, Layout) else ""
    yield f"{file.name} is {name}" + (f", {dialect}." if dialect else ".")
    if dialect:
        yield "  To change that: --delimiter, --skip N, --header-rows N or --no-header."


def reading_lines(content: Content, matrix: LabelledMatrix, command: str) -> Iterator[str]:
    yield f"It gives {size_of(matrix.values)}."
    yield from ("  - " + note for note in matrix.notes)
    if isinstance(content, Layout):
        yield ""
        yield from _aligned([_HEADINGS, *_roles(content, command)])
    else:
        for axis, info in ("rows", matrix.row_info), ("columns", matrix.column_info):
            if len(info.columns):
                yield f"  - the {axis} have the annotations {listed(info.columns)}"
    yield from ("", "The first and last rows (--transpose swaps rows and columns):")
    yield from _corner(matrix)


def question_lines(
    error: ValueError, content: Content | None, command: list[Any], given: dict[str, Any]
) -> Iterator[str]:
    """The table's cells, if it was split into any, and a command for each remedy of the error."""
    if isinstance(content, Layout):
        grid, rows = content.grid, _ends(len(content.grid.lines))
        columns = grid.columns[:_COLUMNS]
        cells = [grid.text[j][rows] if j in grid.text else grid.values(j)[rows] for j in columns]
        names = [f"line {line}" for line in grid.lines[rows]]
        yield ""
        yield from _preview(
            names, grid.headings(columns), zip(*cells, strict=True), len(grid.lines)
        )
    remedies = [part for part in parts_of(message_of(error)) if isinstance(part, Option)]
    if remedies:
        yield from ("", "Run one of these; the message below says which fits.")
    kept = [
        with_flags(option(**{name: value}))
        for name, values in given.items()
        for value in (values if isinstance(values, tuple) else [values])
        if (name, value) != ("baskets", False)
    ]
    for remedy in remedies:
        flag = with_flags(option(**{remedy.name: remedy.value}))
        yield " ".join(["  gingham", shlex.join(map(str, command)), *kept, flag])


def listing_lines(file: Path, encoding: str) -> Iterator[str]:
    """What `gingham signals` makes of the headings of each table in a file."""
    from gingham.pharmacovigilance.readers import layout as listing

    for table in open_tables(file, encoding):
        layout = listing.Layout.find(table, listing.Choices())
        kinds = {at: kind for kind, columns in layout.kinds.items() for at in columns}
        yield f"{Path(str(table.source)).name} has " + (
            f"its header on line {layout.table.header_line}."
            if any(layout.header)
            else "no header."
        )
        roles = [
            (cut(layout.label(at), 2 * _CELL), kinds[at], "its heading says so", "")
            if at in kinds
            else (
                cut(layout.label(at), 2 * _CELL),
                "annotation",
                "its heading is not a known one",
                "",
            )
            for at in layout.filled()
        ]
        yield from ("", *_aligned([_HEADINGS, *roles]), "")
        yield "To name the columns: --report-column, --drug-column and --effect-column."
        rows, shown = layout.table.head[:_END_ROWS], layout.filled()[:_COLUMNS]
        cells = [[[*row.fields, *[""] * table.width][at] for at in shown] for row in rows]
        yield from _preview(
            [f"line {row.line}" for row in rows], [*map(layout.label, shown)], cells, 0
        )


def _roles(layout: Layout, command: str) -> Iterator[tuple[str, ...]]:
    grid = layout.grid
    for (role, reason), run in groupby(grid.columns, layout.decisions.__getitem__):
        columns = list(run)
        parts = [columns] if len(columns) > _LONGEST_RUN else [[j] for j in columns]
        for first, *others in parts:
            name = cut(grid.heading(first) or f"column {first + 1}", 2 * _CELL)
            if others:
                name += f" to {cut(grid.heading(others[-1]), _CELL)} ({len(others) + 1:,} columns)"
            remedy = "leave the option out" if reason == TOLD else _remedy(layout, first, command)
            yield name, role.value, reason, with_flags(remedy)


def _remedy(layout: Layout, position: int, command: str) -> str:
    grid: Grid = layout.grid
    role = layout.decisions[position].role
    if layout.having(Role.ROWS):
        return "--long-columns ROW,COLUMN,VALUE" + (" or --no-long" if role is Role.ROWS else "")
    if role is Role.DATA:
        return option(annotations=grid.heading(position))
    if role is Role.NAMES:
        return option(row_names=False)
    if role is Role.EMPTY or grid.is_empty(position):
        return ""
    if position not in grid.text:
        return option(columns="*")
    is_answer = command == "cocluster" and not grid.is_distinct(position)
    return option(text="data") if is_answer else option(name_by=grid.heading(position))


def _ends(count: int) -> list[int]:
    return sorted({*range(min(_END_ROWS, count)), *range(max(0, count - _END_ROWS), count)})


def _corner(matrix: LabelledMatrix) -> Iterator[str]:
    rows, values = _ends(matrix.shape[0]), matrix.values
    if isinstance(values, pd.DataFrame):
        cells = values.iloc[rows, :_COLUMNS].to_numpy()
    else:
        cells = values[rows][:, :_COLUMNS]
    if sp.issparse(cells):
        cells = LabelledMatrix(cells, absent=matrix.absent).to_frame().to_numpy()
    names = list(matrix.column_names[:_COLUMNS]) + ["…"] * (matrix.shape[1] > _COLUMNS)
    return _preview(list(matrix.row_names[rows]), names, cells, matrix.shape[0])


def _preview(
    rows: Sequence[Any], columns: Sequence[Any], cells: Iterable[Any], n_rows: int
) -> Iterator[str]:
    def shown(cell: Any) -> str:
        is_number = isinstance(cell, float | np.floating)
        return cut("NA" if pd.isna(cell) else f"{cell:.7g}" if is_number else str(cell), _CELL)

    lines = [["", *map(shown, map(str, columns))]]
    lines += [[shown(str(row)), *map(shown, line)] for row, line in zip(rows, cells, strict=True)]
    if n_rows > len(rows):
        lines.insert(1 + _END_ROWS, ["…"])
    width = shutil.get_terminal_size((160, 24)).columns
    return (cut(line, width) for line in _aligned(lines))


def _aligned(lines: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [max(len(line[at]) for line in lines if at < len(line)) for at in range(len(lines[0]))]
    for line in lines:
        yield "  " + "  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=False))
