"""Contingency tables as they are published: counts of pairs, without the reports."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import NDArray

from gingham._base.input import as_matrix
from gingham._base.labelled import LabelledMatrix
from gingham._io.files import FileError, format_of, reading
from gingham._io.matrices import read_matrix
from gingham._io.text import NUMBER
from gingham.pharmacovigilance._names import NO_NAME, fold
from gingham.pharmacovigilance.readers import fields
from gingham.pharmacovigilance.readers.headings import axis_of, letters
from gingham.pharmacovigilance.readers.layout import Choices, Columns, Layout, assign_columns
from gingham.pharmacovigilance.readers.notes import Notes
from gingham.pharmacovigilance.readers.records import (
    BINARY_FORMATS,
    Tolerance,
    open_tables,
    read_records,
)
from gingham.pharmacovigilance.readers.sources import FilePath

_REMAINDER = re.compile(r"(all[ _.])?others?([ _.](drug|product|vaccine|ae|pt|event|effect)s?)?")
_TOTAL = r"(grand )?totals?|sum"
_COUNT = re.compile(
    r"(n|n11|nij|a|count|freq|frequency|observed|obs|total|value)s?|(n|num|numberof|noof|count)?(case|report)s(count)?|(case|report)count"
)


class CountsError(FileError):
    """A table of counts was given in place of reports."""


def read_contingency(
    path: FilePath,
    *,
    drugs: str = "auto",
    drug: Columns = None,
    effect: Columns = None,
    **options: Any,
) -> pd.DataFrame:
    """Read a published table of counts as a frame with a row per drug and a column per effect.

    An empty cell is zero. A last row or column of totals is left out. One named "Other" is kept,
    since it belongs to the margins.

    Parameters
    ----------
    path : path
        Delimited text or a spreadsheet: either with names in the first row and column, or with a
        drug, an effect and a count on each line.
    drugs : {"auto", "rows", "columns"}, default="auto"
        Where the first kind has its drugs. "auto" goes by the first heading, such as "effect".
    drug, effect : heading or number from 1, optional
        The columns of the second kind, where their headings are not among the usual ones.
    **options
        For `gingham.read_matrix`, such as ``encoding``.
    """
    layout = _long_layout(path, Choices(drug=drug, effect=effect), options)
    if layout is not None:
        matrix, drugs = _read_long(layout), "rows"
    else:
        matrix = read_matrix(path, **{"header": True, "columns": "*", **options})
        if isinstance(matrix.values, np.ndarray):
            counts = np.where(np.isnan(matrix.values), 0, matrix.values)
            matrix = LabelledMatrix(counts, matrix.row_names, matrix.column_names)
    if drugs == "auto" and _drug_axis(matrix) is None:
        row, column = str(matrix.row_names[0]), str(matrix.column_names[0])
        cause = "its first heading does not say whether the rows are drugs or effects"
        remedy = f"give `drugs='columns'` if {column!r} is a drug, or `drugs='rows'` if {row!r} is"
        raise FileError.at(path, None, f"{cause}; {remedy}")
    with reading(path):
        table = as_counts(matrix, drugs)
    return table.to_frame().astype(np.int64)


def count_column(layout: Layout) -> int | None:
    """Where a table with a line per pair has its counts: by heading, or as its only numbers."""
    numeric = [at for at in layout.filled() if _is_numeric(layout.sample(at))]
    headed = [at for at in numeric if _COUNT.fullmatch(letters(layout.header[at]))]
    alone = len(layout.filled()) == 3 and numeric == layout.filled()[2:]
    free = [at for at in numeric if at in layout.unassigned()]
    return headed[0] if headed else free[0] if alone and free else None


def _is_numeric(texts: list[str]) -> bool:
    return 2 * sum(bool(NUMBER.fullmatch(text)) for text in texts) > sum(map(bool, texts))


def _long_layout(path: FilePath, choices: Choices, options: dict[str, Any]) -> Layout | None:
    """The columns of a table with a line per pair, or None if the file holds no such table."""
    if format_of(Path(path)) in BINARY_FORMATS or options.keys() - {"encoding"}:
        return None
    tables = open_tables(path, options.get("encoding"))
    layout = Layout.find(tables[0], choices)
    words = [
        at
        for at in layout.filled()
        if any(layout.sample(at)) and not _is_numeric(layout.sample(at))
    ]
    named = all(layout.offers(axis, choices) for axis in ("drug", "effect"))
    # A wide table may have a second column of text, such as the organ class, but no row twice.
    repeats = len(words) > 1 and len(set(layout.sample(words[0]))) < len(layout.table.head)
    is_long = named or (repeats and count_column(layout) is not None) or choices != Choices()
    if len(tables) > 1 or not is_long:
        return None
    if (count := count_column(layout)) is None:
        raise layout.error("no column has the counts; head theirs 'count'")
    layout.axes = ["drug", "effect"]
    layout.kinds |= {"report": [count], "count": [count]}
    assign_columns([layout], choices)
    return layout


def _read_long(layout: Layout) -> LabelledMatrix:
    kinds, source = layout.kinds, layout.table.source
    drug = kinds.get("ingredient") or kinds["drug"]
    positions = {"drug": drug[0], "effect": kinds["effect"][0], "count": kinds["count"][0]}
    lines = read_records(layout.table, positions, Notes(source), Tolerance(0, 0))
    counts = fields.numbers(lines["count"])
    if (bad := np.isnan(counts) & fields.is_known(lines["count"])).any():
        cause = f"the count is {lines['count'][bad].iloc[0]!r}; counts are whole numbers"
        raise FileError.at(source, lines.index[bad][0], cause)
    drugs, effects = lines["drug"].cat, lines["effect"].cat
    shape = len(drugs.categories), len(effects.categories)
    cells = sp.csr_array((np.nan_to_num(counts), (drugs.codes, effects.codes)), shape)
    return LabelledMatrix(cells, drugs.categories, effects.categories)


def as_counts(data: Any, drugs: str) -> LabelledMatrix:
    """A checked, sparse table of counts with a row per drug, no totals and no repeated names."""
    if drugs not in ("auto", "rows", "columns"):
        raise ValueError(f'drugs must be "auto", "rows" or "columns", not {drugs!r}')
    if isinstance(data, pd.DataFrame) and data.shape[1] > 1 and axis_of(data.columns[0]):
        data = data.set_index(data.columns[0])
    matrix = as_matrix(data)
    counts, names = (
        sp.csr_array(matrix.values, dtype=float),
        [matrix.row_names, matrix.column_names],
    )
    cells = counts.tocoo()
    if (
        bad := ~((cells.data >= 0) & (cells.data < 2**53) & (cells.data == cells.data.round()))
    ).any():
        at = bad.argmax()
        value = "missing" if np.isnan(cells.data[at]) else f"{cells.data[at]:g}"
        pair = f"{names[0][cells.row[at]]!r} with {names[1][cells.col[at]]!r}"
        raise ValueError(f"the count of {pair} is {value}; counts are whole numbers from zero up")
    for axis in (0, 1):
        counts, names[axis] = _tidy_rows(counts, names[axis])
        counts = sp.csr_array(counts.T)
    if (_drug_axis(matrix) if drugs == "auto" else drugs) == "columns":
        counts, names = sp.csr_array(counts.T), names[::-1]
    if not counts.nnz:
        raise ValueError("the table has no counts")
    return LabelledMatrix(counts, names[0].rename("drug"), names[1].rename("effect"))


def is_remainder(names: pd.Index[Any]) -> NDArray[np.bool_]:
    """Which names stand for everything that the table does not list."""
    keys = map(fold, names)
    return np.array([key in NO_NAME or bool(_REMAINDER.fullmatch(key)) for key in keys])


def _drug_axis(matrix: LabelledMatrix) -> str | None:
    rows, columns = axis_of(matrix.row_names.name), axis_of(matrix.column_names.name)
    if rows == "drug" or columns == "effect":
        return "rows"
    return "columns" if rows == "effect" or columns == "drug" else None


def _tidy_rows(counts: sp.csr_array, names: pd.Index[Any]) -> tuple[sp.csr_array, pd.Index[Any]]:
    """Drops rows of totals and adds up those whose names match."""
    keys = pd.Index([fold(name) for name in names])
    if "" in keys:
        raise ValueError("a row or column has no name")
    totals = np.flatnonzero(keys.str.fullmatch(_TOTAL))
    kept = np.setdiff1d(np.arange(len(keys)), totals)
    for row in totals:
        if not np.array_equal(counts[[row]].sum(0), counts[kept].sum(0)):
            raise ValueError(
                f"{names[int(row)]!r} is not the sum of the rest; if it covers more than the table "
                'lists, put the difference under "Other"'
            )
    codes, distinct = keys[kept].factorize()
    merge = sp.csr_array((np.ones(len(kept)), (codes, kept)), (len(distinct), len(keys)))
    return merge @ counts, names[kept[~keys[kept].duplicated()]]
