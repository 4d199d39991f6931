"""What a fitted model expects in single cells."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import NDArray

from gingham._base.labelled import LabelledMatrix
from gingham._base.names import match_names
from gingham._blocks.adjustments.ratings import RatingEffects
from gingham._blocks.adjustments.scaling import Scaling
from gingham._blocks.cleaning import Within
from gingham._blocks.data.inputs import InputTable, is_dask
from gingham._blocks.fitted.solution import FittedTable, posterior_means
from gingham._blocks.table_model import Floats

MOST_IMPUTED_CELLS = 10**9


def positions(keys: Any, names: pd.Index, axis: str) -> NDArray[np.intp]:
    """Whole numbers are positions; anything else is looked up among the names."""
    keys = np.asarray(keys)
    if keys.dtype.kind in "iu" or not keys.size:
        if keys.size and not -len(names) <= keys.min() <= keys.max() < len(names):
            raise ValueError(f"a {axis} position lies outside the {len(names):,} that were fitted")
        return keys.astype(np.intp)
    if not names.is_unique:
        raise ValueError(f"{axis} names repeat, so give positions")
    found = match_names(pd.Index(keys.ravel()), names, "the model", f"{axis}s asked for")
    return found.reshape(keys.shape)


@dataclass
class Cells:
    """A fitted table, whose rows' effects and tastes may be those of new rows."""

    table: FittedTable
    #: Either a cluster for each row, or its share in each.
    memberships: NDArray[Any]
    #: The levels that the table's values are positions in, if the input was not numeric.
    codes: NDArray[Any] | None

    def expected(self, rows: Any, columns: Any) -> NDArray[Any]:
        """The expected value, or the likeliest level, of each cell."""
        table, adjustment = self.table, self.table.view.adjustment
        if isinstance(adjustment, RatingEffects):
            values = self._ratings(adjustment, rows, columns)
        elif isinstance(adjustment, Scaling):
            parameters = posterior_means(table.view.model, table.statistics)
            values = self._mixed(
                adjustment.expected(parameters, table.column_labels), rows, columns
            )
        else:
            values = self._of_blocks(rows, columns)
        if self.codes is not None:
            return self.codes[np.round(values).astype(int)]
        return table.cleaning.undone(values, columns, rows) if table.cleaning else values

    def _mixed(self, by_cluster: Floats, rows: Any, columns: Any) -> Floats:
        """Values by row cluster and column, averaged over the rows' memberships."""
        if self.memberships.ndim == 1:
            return by_cluster[self.memberships[rows], columns]
        pairs = zip(self.memberships.T, by_cluster, strict=True)
        return np.asarray(sum(shares[rows] * values[columns] for shares, values in pairs))

    def _of_blocks(self, rows: Any, columns: Any) -> Floats:
        table, family = self.table, self.table.plain.family
        parameters, clusters = table.parameters(), table.column_labels[columns]
        if self.memberships.ndim == 1:
            means = family.means(parameters)[self.memberships[rows], clusters]
        elif family.nominal:
            means = family.means(np.tensordot(self.memberships, parameters, 1))[rows, clusters]
        else:
            means = (self.memberships @ family.means(parameters))[rows, clusters]
        if table.row_effects is None or table.plain.column_effects is None:
            return means
        return means * table.row_effects[rows] * table.plain.column_effects[columns]

    def _ratings(self, effects: RatingEffects, rows: Any, columns: Any) -> Floats:
        values = effects.mean + effects.rows[rows] + effects.columns[columns]
        if tastes := self.table.tastes:
            values = values + tastes.of_cells(rows, columns)
        return np.clip(values, effects.lowest, effects.highest)

    def filled(self, table: InputTable, absent_missing: bool) -> Any:
        """The table's values, with each missing cell replaced by what is expected there."""
        values = table.matrix.values
        if is_dask(values):
            raise ValueError("impute takes rows in memory: apply it with the array's map_blocks")
        if sp.issparse(values) and not absent_missing:
            stored = sp.coo_array(values, dtype=float, copy=True)
            gaps = self._gaps(stored.data)
            stored.data[gaps] = self.expected(stored.row[gaps], stored.col[gaps])
            return stored.tocsr()
        if sp.issparse(values):
            if values.shape[0] * values.shape[1] > MOST_IMPUTED_CELLS:
                raise ValueError(
                    "too many absent cells to fill them all: ask predict_cells for some"
                )
            values = LabelledMatrix(values, absent="missing").with_explicit_gaps().values
        values = values.astype(float)
        gaps = self._gaps(values)
        if self.codes is not None:
            values = self.codes[np.where(gaps, 0, values).astype(int)]
        values[gaps] = self.expected(*np.nonzero(gaps))
        return values

    def _gaps(self, values: Floats) -> NDArray[np.bool_]:
        cleaning, family = self.table.cleaning, self.table.plain.family
        if isinstance(cleaning, Within):
            return ~((values >= cleaning.lowest) & (values <= cleaning.highest))
        if family.nominal and self.codes is None:
            return ~np.isin(values, family.settings["levels"])
        return np.isnan(values)


def like(X: Any, table: InputTable, values: Any) -> Any:
    """`values` with the table's names, if `X` had names."""
    matrix = table.matrix
    if isinstance(X, LabelledMatrix):
        return LabelledMatrix(values, matrix.row_names, matrix.column_names, matrix.row_info)
    if hasattr(X, "columns"):
        return LabelledMatrix(values, matrix.row_names, matrix.column_names).to_frame()
    return values
