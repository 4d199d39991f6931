"""What a fitted model expects in single cells."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import NDArray

from gingham._base.labelled import LabelledMatrix
from gingham._blocks.families import TableModel
from gingham._blocks.tables import Table, is_dask

MOST_IMPUTED_CELLS = 10**9


def categories(table: Table, model: TableModel) -> NDArray[Any] | None:
    """A categorical table's levels as the user knows them: objects if coded, else floats."""
    if model.family != "categorical":
        return None
    return np.array(model.settings) if table.categories is None else table.categories


def positions(keys: Any, names: pd.Index, axis: str) -> NDArray[np.intp]:
    """Whole numbers are positions; anything else is looked up among the names."""
    keys = np.asarray(keys)
    if keys.dtype.kind in "iu" or not keys.size:
        if keys.size and not -len(names) <= keys.min() <= keys.max() < len(names):
            raise ValueError(f"a {axis} position lies outside the {len(names):,} that were fitted")
        return keys.astype(np.intp)
    if not names.is_unique:
        raise ValueError(f"{axis} names repeat, so give positions")
    found = names.get_indexer(pd.Index(keys.ravel()))
    if (found < 0).any():
        raise ValueError(f"no {axis} is named {keys.ravel()[found.argmin()].item()!r}")
    return found.reshape(keys.shape)


@dataclass
class Cells:
    """One table's fitted blocks."""

    model: TableModel
    labels: NDArray[Any]
    parameters: NDArray[np.float64]
    categories: NDArray[Any] | None
    scales: NDArray[np.float64] | None

    def in_clusters(self, clusters: Any, columns: Any, effects: Any, rows: Any) -> NDArray[Any]:
        """The expected value, or the likeliest level, of cells whose rows' clusters are known."""
        return self._value(self.parameters[clusters, self.labels[columns]], columns, effects, rows)

    def _value(self, parameters: Any, columns: Any, effects: Any, rows: Any) -> NDArray[Any]:
        if self.categories is not None:
            return self.categories[parameters.argmax(axis=-1)]
        if self.model.column_effects is not None:
            return parameters * effects[rows] * self.model.column_effects[columns]
        means = parameters[..., 0] if self.model.family == "gaussian" else parameters
        return self._unscaled(means, columns)

    def _unscaled(self, values: Any, columns: Any) -> Any:
        if self.scales is None:
            return values
        return self.scales[0, columns] + self.scales[1, columns] * values

    def filled(self, table: Table, shares: NDArray[np.float64], effects: Any, absent: str) -> Any:
        """The table with each missing cell replaced by what its row's shares lead to expect."""
        values = table.matrix.values
        if is_dask(values):
            raise ValueError("impute takes rows in memory: apply it with the array's map_blocks")
        by_cluster = np.tensordot(shares, self.parameters, 1)

        def expected(rows: Any, columns: Any) -> Any:
            return self._value(by_cluster[rows, self.labels[columns]], columns, effects, rows)

        if sp.issparse(values) and absent == "zero":
            stored = sp.coo_array(values, dtype=float, copy=True)
            gaps = self._gaps(stored.data, table)
            stored.data[gaps] = expected(stored.row[gaps], stored.col[gaps])
            return stored.tocsr()
        values = _with_gaps(values) if sp.issparse(values) else values.astype(float)
        gaps = self._gaps(values, table)
        if table.categories is not None:
            values = table.categories[np.where(gaps, 0, values).astype(int)]
        values = self._unscaled(values, slice(None))
        values[gaps] = expected(*np.nonzero(gaps))
        return values

    def _gaps(self, values: NDArray[np.float64], table: Table) -> NDArray[np.bool_]:
        if self.categories is not None and table.categories is None:
            return ~np.isin(values, self.categories)
        return np.isnan(values)


def _with_gaps(values: sp.csr_array) -> NDArray[np.float64]:
    if values.shape[0] * values.shape[1] > MOST_IMPUTED_CELLS:
        raise ValueError("too many absent cells to fill them all: ask predict_cells for some")
    dense, stored = np.full(values.shape, np.nan), values.tocoo()
    dense[stored.row, stored.col] = stored.data
    return dense


def like(X: Any, table: Table, values: Any) -> Any:
    """`values` with the table's names, if `X` had names."""
    matrix = table.matrix
    if isinstance(X, LabelledMatrix):
        return LabelledMatrix(values, matrix.row_names, matrix.column_names, matrix.row_info)
    if hasattr(X, "columns"):
        return LabelledMatrix(values, matrix.row_names, matrix.column_names).to_frame()
    return values
