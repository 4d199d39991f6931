"""What a fitted model expects in single cells."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import NDArray

from gingham._base.input import is_dask
from gingham._base.labelled import LabelledMatrix
from gingham._base.names import match_names
from gingham._base.tables import InputTable
from gingham._blocks.fitted.solution import FittedTable
from gingham._blocks.rows.chunk import dense
from gingham._blocks.table import Cells
from gingham._blocks.table_model import Floats, Positions

MOST_IMPUTED_CELLS = 10**9


def positions(keys: Any, names: pd.Index, axis: str) -> Positions:
    """Whole numbers are positions; anything else is looked up among the names."""
    keys = np.asarray(keys)
    if keys.dtype.kind in "iu" or not keys.size:
        if keys.size and not -len(names) <= keys.min() <= keys.max() < len(names):
            raise ValueError(f"a {axis} position lies outside the {len(names):,} that were fitted")
        return keys.astype(np.intp) % len(names)
    if not names.is_unique:
        raise ValueError(f"{axis} names repeat, so give positions")
    found = match_names(pd.Index(keys.ravel()), names, "the model", f"{axis}s asked for")
    return found.reshape(keys.shape)


def expected(table: FittedTable, cells: Cells, codes: NDArray[Any] | None) -> NDArray[Any]:
    """The expected value, or the likeliest level, of each cell of the user's table.

    `codes` are the levels that the table's values are positions in, if the input was not numeric.
    """
    columns = cells.columns
    cells = cells._replace(columns=table.columns.among_kept(columns))
    values = table.transform.expected(cells, table.blocks)
    values = _of_plain_blocks(table, cells) if values is None else values
    if codes is not None:
        return codes[np.round(values).astype(int)]
    for correction in reversed(table.corrections):
        values = correction.undone(values, cells.columns, cells.rows)
    return table.columns.in_own_units(values, columns)


def _of_plain_blocks(table: FittedTable, cells: Cells) -> Floats:
    family, parameters = table.plain.family, table.parameters()
    rows, columns, memberships = cells
    clusters = table.column_labels[columns]
    if memberships.ndim == 1:
        means = family.means(parameters)[memberships[rows], clusters]
    elif family.nominal:
        means = family.means(np.tensordot(memberships, parameters, 1))[rows, clusters]
    else:
        means = (memberships @ family.means(parameters))[rows, clusters]
    if table.row_effects is None or table.plain.column_effects is None:
        return means
    return means * table.row_effects[rows] * table.plain.column_effects[columns]


def filled(
    fitted: FittedTable, given: InputTable, memberships: Floats, absent_missing: bool
) -> Any:
    """The given table's values, with each missing cell replaced by what is expected there."""
    values, codes = given.matrix.values, given.categories
    if is_dask(values):
        raise ValueError("impute takes rows in memory: apply it with the array's map_blocks")
    if sp.issparse(values) and not absent_missing:
        stored = sp.coo_array(values, dtype=float, copy=True)
        gaps = ~_observed(fitted, stored.data)
        cells = Cells(stored.row[gaps], stored.col[gaps], memberships)
        stored.data[gaps] = expected(fitted, cells, codes)
        return stored.tocsr()
    if sp.issparse(values) and values.shape[0] * values.shape[1] > MOST_IMPUTED_CELLS:
        raise ValueError("too many absent cells to fill them all: ask predict_cells for some")
    values = dense(values, absent_missing).astype(float)
    gaps = ~_observed(fitted, values)
    if codes is not None:
        values = codes[np.where(gaps, 0, values).astype(int)]
    rows, columns = np.nonzero(gaps)
    values[gaps] = expected(fitted, Cells(rows, columns, memberships), codes)
    return values


def _observed(table: FittedTable, values: Floats) -> NDArray[np.bool_]:
    observed = table.plain.family.holds(values)
    for correction in table.corrections:
        observed &= correction.keeps(values)
    return observed


def like(X: Any, table: InputTable, values: Any) -> Any:
    """`values` with the table's names, if `X` had names."""
    matrix = table.matrix
    if isinstance(X, LabelledMatrix):
        return LabelledMatrix(values, matrix.row_names, matrix.column_names, matrix.row_info)
    if hasattr(X, "columns"):
        return LabelledMatrix(values, matrix.row_names, matrix.column_names).to_frame()
    return values
