"""A `Sheet` as a matrix: wide, with a column of data each, or long, with a cell a line."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import NDArray

from gingham._base.labelled import LabelledMatrix
from gingham._io.files import listed
from gingham._io.matrices import headings
from gingham._io.matrices.options import Options
from gingham._io.matrices.sheet import Sheet

MAX_CATEGORIES = 20


def to_matrix(sheet: Sheet, options: Options) -> LabelledMatrix:
    if unknown := set(options.annotations or ()) - set(map(sheet.heading, sheet.columns)):
        raise sheet.fault(f"there is no column {min(unknown)!r} to keep as an annotation")
    columns = [j for j in sheet.columns if not _is_padding(sheet, j)]
    if not columns:
        raise sheet.fault("the table is empty")
    if long := _long_columns(sheet, columns, options):
        return _from_long(sheet, *long)
    return _without_totals(_from_wide(sheet, columns, options))


def is_categorical(column: Any) -> bool:
    """Whether text is a few answers that recur, and not names or descriptions."""
    return len(pd.unique(column)) <= min(MAX_CATEGORIES, len(column) / 2)


def _is_padding(sheet: Sheet, position: int) -> bool:
    if sheet.header is None or sheet.heading(position):
        return False
    if position in sheet.text:
        return list(sheet.text[position].categories) == [""]
    return bool(np.isnan(sheet.values(position)).all())


def _from_wide(sheet: Sheet, columns: list[int], options: Options) -> LabelledMatrix:
    key = _key_column(sheet, columns, options)
    names: pd.Index[Any] = pd.RangeIndex(len(sheet.lines))
    if key is not None:
        name = None if sheet.header is None else sheet.heading(key) or None
        names = _spelt_out(sheet.as_typed(key)).rename(name)
        columns = [j for j in columns if j != key]
    info: dict[str, Any] = {}
    for j in filter(sheet.text.__contains__, columns):
        heading = sheet.heading(j)
        info[f"{heading} (column {j + 1})" if heading in info else heading] = _annotation(
            sheet.text[j]
        )
    data = [j for j in columns if j not in sheet.text]
    kept = np.isin(sheet.numeric, data)
    return LabelledMatrix(
        sheet.numbers if kept.all() else sheet.numbers.compress(kept, axis=1),
        names,
        None if sheet.header is None else [sheet.header[j] for j in data],
        pd.DataFrame(info, index=names),
        notes=sheet.notes,
    )


def _spelt_out(column: pd.Categorical[Any]) -> pd.Index[Any]:
    return column.categories.take(column.codes)


def _annotation(column: pd.Categorical[Any]) -> Any:
    """Whole numbers, such as lengths, as numbers if that loses nothing, and the rest as text."""
    texts = column.categories
    if all(
        isinstance(t, str) and t.isdecimal() and len(t) < 19 and t == str(int(t)) for t in texts
    ):
        return texts.to_numpy().astype(np.int64)[column.codes]
    return _spelt_out(column).array


def _key_column(sheet: Sheet, columns: list[int], options: Options) -> int | None:
    """The column of row names: the first, or failing that one headed as an identifier."""
    if options.row_names is not None:
        return columns[0] if options.row_names else None
    if _names_come_first(sheet, columns):
        return columns[0]
    keys = (j for j in sheet.text if headings.is_identifier(sheet.heading(j)))
    return next((j for j in keys if _is_distinct(sheet.text[j])), None)


def _names_come_first(sheet: Sheet, columns: list[int]) -> bool:
    first, others = columns[0], columns[1:9]
    if sheet.header is not None and headings.is_identifier(sheet.heading(first)):
        return True
    if first in sheet.text:
        is_survey = any(j in sheet.text and is_categorical(sheet.text[j]) for j in others)
        return not (is_survey and is_categorical(sheet.text[first]))
    values = sheet.values(first)
    if not (others and len(values) >= 8 and sheet.holds_integers(first) and _is_distinct(values)):
        return False
    # Distinct whole numbers: identifiers, unless the next columns are much the same.
    numeric = [j for j in others if j not in sheet.text]
    if others[0] in sheet.text or (
        _rises(values) and not any(_rises(sheet.values(j)) for j in numeric)
    ):
        return True
    repeats = [len(pd.unique(sheet.values(j))) < 0.6 * len(values) for j in numeric]
    if all(repeats) or not any(
        sheet.holds_integers(j) or np.isnan(sheet.values(j)).any() for j in numeric
    ):
        cause = "the first column could be names or data; say which with `row_names=True`"
        raise sheet.fault(f"{cause} or `row_names=False`")
    return False


def _is_distinct(values: Any) -> bool:
    return len(pd.unique(values)) == len(values)


def _rises(values: NDArray[Any]) -> bool:
    return bool(np.all(values[1:] > values[:-1]))


def _without_totals(matrix: LabelledMatrix) -> LabelledMatrix:
    """Drops a counter's tallies, and a last row or column that adds up the others."""
    values, names = matrix.values, matrix.row_names
    rows, columns = np.ones(len(names), bool), np.ones(values.shape[1], bool)
    for end in slice(4), slice(-5, None):
        rows[end] &= ~names[end].isin(headings.TALLY_ROWS)
    if values.size:
        rows[0] &= names[0] != "" or not np.isnan(values[0]).all()
        rows[-1] &= not (headings.is_total(names[-1]) and _ends_in_sum(values))
        columns[-1] = not (headings.is_total(matrix.column_names[-1]) and _ends_in_sum(values.T))
        if rows[-1] and headings.is_total(names[-1]):
            matrix.notes.append(f"kept the row {names[-1]!r}, which is not the sum of the others")
    if rows.all() and columns.all():
        return matrix
    dropped = [*names[~rows], *matrix.column_names[~columns]]
    return replace(
        matrix,
        values=values[np.ix_(rows, columns)],
        row_names=names[rows],
        column_names=matrix.column_names[columns],
        row_info=matrix.row_info[rows],
        column_info=None,
        notes=[*matrix.notes, f"left out, as not data: {listed(dropped)}"],
    )


def _ends_in_sum(values: NDArray[Any]) -> bool:
    agrees = np.isclose(np.nansum(values[:-1], axis=0), values[-1], rtol=0.01)
    return bool(agrees.any() and agrees[~np.isnan(values[-1])].mean() > 0.5)


def _long_columns(sheet: Sheet, columns: list[int], options: Options) -> list[int] | None:
    """The positions of a long table's rows, columns and, if it has them, values."""
    if not isinstance(options.long, bool | None):
        positions = {sheet.heading(j): j for j in columns}
        if len(options.long) not in (2, 3) or not positions.keys() >= set(options.long):
            raise sheet.fault(f"name two or three of the columns {listed(list(positions))}")
        return [positions[name] for name in options.long]
    # R and pandas number the lines.
    if len(columns) in (3, 4) and not sheet.heading(columns[0]):
        numbered = str(sheet.as_typed(columns[0])[0]) in ("0", "1")
        columns = columns[1:] if numbered and _is_distinct(sheet.as_typed(columns[0])) else columns
    if options.long and len(columns) < 2:
        raise sheet.fault("a long table needs columns for the row, the column and the value")
    if len(columns) == 3 and sum(j in sheet.text for j in columns) == 2:
        columns = sorted(columns, key=lambda j: j not in sheet.text)
    is_long = _looks_long(sheet, columns) if options.long is None else options.long
    return columns[:3] if is_long else None


def _looks_long(sheet: Sheet, columns: list[int]) -> bool:
    if not 2 <= len(columns) <= 6 or (len(columns) > 2 and columns[2] in sheet.text):
        return False
    keys = columns[:2]
    named = [j in sheet.text or headings.is_identifier(sheet.heading(j)) for j in keys]
    if not all(j in sheet.text or sheet.holds_integers(j) for j in keys):
        return False
    rows, others = (sheet.text[j].codes if j in sheet.text else sheet.values(j) for j in keys)
    if len(columns) <= 3 and all(named):
        return not _is_distinct(rows) or headings.is_identifier(sheet.heading(keys[1]))
    # A pair of keys that tells the lines apart, where neither does alone.
    recur = all(len(pd.unique(key)) <= len(key) / 2 for key in (rows, others))
    plausible = len(columns) == 3 or all(named)
    if recur and plausible and len(rows) >= 12 and _is_distinct(rows + 1j * others):
        cause = "this could be a long table (row, column, value) or a matrix; say which with"
        raise sheet.fault(f"{cause} `long=True` or `long=False`")
    return False


def _from_long(sheet: Sheet, row: int, column: int, value: int | None = None) -> LabelledMatrix:
    """Without values, each line counts one."""
    if value in sheet.text:
        raise sheet.fault(f"the values in column {sheet.heading(value or 0)!r} are not numbers")
    rows, columns = sheet.as_typed(row), sheet.as_typed(column)
    for key in rows, columns:
        if "" in key.categories:
            raise sheet.fault("a name is empty", int(np.argmax(key == "")))
    cells = np.ones(len(rows)) if value is None else sheet.values(value)
    shape = len(rows.categories), len(columns.categories)
    values = sp.csr_array((cells, (rows.codes, columns.codes)), shape=shape)
    values.sum_duplicates()
    if value is not None and values.nnz < len(cells):
        at = int(
            pd.Index(rows.codes.astype(np.int64) * shape[1] + columns.codes).duplicated().argmax()
        )
        cause = f"{rows[at]!r} with {columns[at]!r} already has a value"
        raise sheet.fault(f"{cause}; if this is no long table, give `long=False`", at)
    return LabelledMatrix(
        values.toarray() if values.nnz == shape[0] * shape[1] else values,
        rows.categories,
        columns.categories,
        notes=[*sheet.notes, f"a long table of {len(cells):,} lines"],
    )
