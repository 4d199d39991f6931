"""The data of a block model, table by table, as its public attributes describe it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from gingham._base.input import as_frame, is_list_of_tables, unwrap
from gingham._base.labelled import LabelledMatrix
from gingham._base.names import has_names
from gingham._base.tables import on_rows
from gingham._io.names import positions_in
from gingham._report.maps import Positions
from gingham._report.names import fitted_order


def is_block_model(model: Any) -> bool:
    return hasattr(model, "coarsen")


def by_table(model: Any, attribute: str) -> list[Any]:
    """A fitted attribute that concerns columns, as a list for a model of one table too."""
    value = getattr(model, attribute)
    return value if isinstance(model.column_labels_, list) else [value]


@dataclass
class Cells:
    """One of a model's tables, in the data's own units."""

    matrix: LabelledMatrix
    #: The levels that the values are positions in, if they stand for text.
    categories: NDArray[Any] | None = None

    def commonest_level(self, rows: Positions, columns: Positions) -> Any:
        """None if the table holds numbers."""
        if self.categories is None:
            return None
        codes = self.matrix.values[np.ix_(rows, columns)]
        return self.categories[np.bincount(codes[codes >= 0].astype(int), minlength=1).argmax()]

    def means(self, rows: Positions, lines: list[tuple[Positions, Any]]) -> NDArray[np.float64]:
        """For each pair of columns and a level, each row's mean there or its share of the level."""
        band = self.matrix.values[rows]
        band = band.tocsc() if sp.issparse(band) else np.asarray(band)
        means = np.empty((len(lines), len(rows)))
        for line, (columns, level) in zip(means, lines, strict=True):
            if level is not None and self.categories is not None:
                level = list(self.categories).index(level)
            sums, counts = self._totals(band[:, columns], level)
            line[:] = sums / np.where(counts > 0, counts, np.nan)
        return means

    def _totals(self, cells: Any, level: float | None) -> tuple[Any, Any]:
        """Each row's sum and number of observed cells."""
        if not sp.issparse(cells):
            marked = cells if level is None else cells == level
            return np.nansum(marked, axis=1, dtype=float), (~np.isnan(cells)).sum(axis=1)
        (height, width), seen = cells.shape, ~np.isnan(cells.data)
        marked = np.where(seen, cells.data, 0) if level is None else cells.data == level
        zeros = width - np.bincount(cells.indices, minlength=height)
        zeros *= self.matrix.absent == "zero"
        sums = np.bincount(cells.indices, marked, height) + zeros * (level == 0)
        return sums, np.bincount(cells.indices, seen, height) + zeros


class Tables:
    """The input `X` of a fitted block model, with its rows in the model's order."""

    def __init__(self, model: Any, X: Any) -> None:
        check_is_fitted(model)
        several = isinstance(model.column_labels_, list)
        self._listed = several and is_list_of_tables(X)
        given = list(map(_sliceable, X if self._listed else [X]))
        given = [_with_all_rows(table, model) for table in given] if self._listed else given
        given = [_in_order(table, model) for table in given]
        self._inputs = list(map(for_model, given))
        self.row_info = _row_info(given[0], model.row_names_)
        self.cells: list[Cells] = []
        matrices = model.as_tables(self.rows(slice(None)))
        fitted = by_table(model, "column_names_"), by_table(model, "categories_")
        for at, (matrix, names, levels) in enumerate(zip(matrices, *fitted, strict=True)):
            info = _column_info(given[at if self._listed else 0], names)
            labelled = LabelledMatrix(matrix.values, model.row_names_, names, column_info=info)
            is_text = levels is not None and levels.dtype == object
            self.cells.append(
                Cells(replace(labelled, absent=matrix.absent), levels if is_text else None)
            )

    def rows(self, band: Positions | slice) -> Any:
        """Some of the rows, as the model takes them."""
        parts = [_take_rows(table, band) for table in self._inputs]
        return parts if self._listed else parts[0]


def for_model(table: Any) -> Any:
    """A survey is read as a frame inside a `LabelledMatrix`, and a model takes the bare frame."""
    is_survey = isinstance(table, LabelledMatrix) and isinstance(table.values, pd.DataFrame)
    return table.values if is_survey else table


def _sliceable(X: Any) -> Any:
    X = unwrap(X)
    if (frame := as_frame(X)) is not None:
        return frame
    if isinstance(X, LabelledMatrix):
        return replace(X, values=_sliceable(X.values))
    if sp.issparse(X):
        return sp.csr_array(X)
    return X if hasattr(X, "shape") else np.asarray(X)


def _take_rows(table: Any, rows: Positions | slice) -> Any:
    if isinstance(rows, slice) and rows.indices(table.shape[0]) == (0, table.shape[0], 1):
        return table
    if isinstance(table, LabelledMatrix):
        values, info = _take_rows(table.values, rows), table.row_info.iloc[rows]
        return replace(table, values=values, row_names=table.row_names[rows], row_info=info)
    return table.iloc[rows] if isinstance(table, pd.DataFrame) else table[rows]


def _with_all_rows(table: Any, model: Any) -> Any:
    """One of several tables, with missing cells for any rows that only the others have."""
    if table.shape[0] >= len(model.row_names_):
        return table
    if isinstance(table, pd.DataFrame):
        return on_rows(LabelledMatrix(table, table.index), model.row_names_, "X").values
    return on_rows(table, model.row_names_, "X") if isinstance(table, LabelledMatrix) else table


def _in_order(table: Any, model: Any) -> Any:
    if (count := table.shape[0]) != len(model.row_names_):
        raise ValueError(f"the model was fitted to {len(model.row_names_):,} rows, not {count:,}")
    names = table.index if isinstance(table, pd.DataFrame) else getattr(table, "row_names", None)
    if names is None or names.equals(model.row_names_):
        return table
    if has_names(model.row_names_):
        return _take_rows(table, fitted_order(model.row_names_, names, "rows"))
    # A frame with the default index may have been shuffled since.
    order = positions_in(names, model.row_names_)
    return _take_rows(table, order) if (order >= 0).all() else table


def _row_info(table: Any, names: pd.Index) -> pd.DataFrame:
    is_labelled = isinstance(table, LabelledMatrix)
    return table.row_info.set_axis(names) if is_labelled else pd.DataFrame(index=names)


def _column_info(table: Any, names: pd.Index) -> pd.DataFrame:
    """`names` are only some of a survey's columns."""
    if not isinstance(table, LabelledMatrix):
        return pd.DataFrame(index=names)
    info = table.column_info
    if len(info) != len(names):
        return info.loc[names]
    return info.iloc[fitted_order(names, info.index, "columns")].set_axis(names)


def leading_columns(model: Any, table: int, markers: pd.DataFrame) -> list[Positions]:
    """Each column cluster's members: `markers` first and, for counts, then the commonest."""
    labels = by_table(model, "column_labels_")[table]
    effects = by_table(model, "column_effects_")[table]
    markers = markers[markers["table"] == table]
    ranks = np.full(len(labels), len(markers))
    np.minimum.at(ranks, markers["column"].to_numpy(int), markers.groupby("cluster").cumcount())
    order = np.lexsort((ranks if effects is None else -effects, ranks, labels))
    return np.split(order, np.bincount(labels).cumsum()[:-1])
