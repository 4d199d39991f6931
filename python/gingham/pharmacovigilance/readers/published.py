"""Contingency tables as they are published: counts of pairs, without the reports."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import NDArray

from gingham._base.input import as_matrix
from gingham._base.labelled import LabelledMatrix
from gingham._io.files import FileError, reading
from gingham._io.matrices import read_matrix
from gingham.pharmacovigilance._names import fold
from gingham.pharmacovigilance.readers.long import role
from gingham.pharmacovigilance.readers.sources import FilePath

_REMAINDER = re.compile(r"(all[ _.])?others?([ _.](drug|product|vaccine|ae|pt|event|effect)s?)?")
_TOTAL = r"(grand )?totals?|sum"


def read_contingency(path: FilePath, *, drugs: str = "auto", **options: Any) -> pd.DataFrame:
    """Read a published table of counts as a frame with a row per drug and a column per effect.

    A last row or column of totals is left out. One named "Other" is kept, since it belongs to
    the margins.

    Parameters
    ----------
    path : path
        Delimited text or a spreadsheet, with names in the first row and column.
    drugs : {"auto", "rows", "columns"}, default="auto"
        Where the file has its drugs. "auto" goes by the first heading, such as "effect" or "drug".
    **options
        For `gingham.read_matrix`, such as ``encoding``.
    """
    matrix = read_matrix(path, **{"header": True, **options})
    if drugs == "auto" and _drug_axis(matrix) is None:
        cause = "its first heading does not say whether the rows are drugs or effects"
        raise FileError.at(path, None, f'{cause}; write "drug" or "effect" there, or give `drugs=`')
    with reading(path):
        table = as_counts(matrix, drugs)
    return table.to_frame().astype(np.int64)


def as_counts(data: Any, drugs: str) -> LabelledMatrix:
    """A checked, sparse table of counts with a row per drug, no totals and no repeated names."""
    if drugs not in ("auto", "rows", "columns"):
        raise ValueError(f'drugs must be "auto", "rows" or "columns", not {drugs!r}')
    if isinstance(data, pd.DataFrame) and data.shape[1] > 1 and role(data.columns[0]):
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
    return np.array([bool(_REMAINDER.fullmatch(fold(name))) for name in names])


def _drug_axis(matrix: LabelledMatrix) -> str | None:
    rows, columns = role(matrix.row_names.name), role(matrix.column_names.name)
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
