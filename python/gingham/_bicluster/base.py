"""What FLOC and Cheng-Church share: input, fitted attributes and the summary."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, BiclusterMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from gingham._base.input import as_matrix, check_columns
from gingham._base.labelled import LabelledMatrix
from gingham._base.names import match_names
from gingham._bicluster.activities import (
    Masks,
    Values,
    least_squares,
    masked_means,
    remove_batch_means,
    row_means,
)
from gingham._bicluster.detection import switched_rows

MAX_CLUSTERS = 1000


class Biclustering(BiclusterMixin, BaseEstimator):
    """An estimator whose result is a list of biclusters that may overlap."""

    rows_: NDArray[np.bool_]
    columns_: NDArray[np.bool_]
    inverted_: NDArray[np.bool_]
    residues_: NDArray[np.float64]
    volumes_: NDArray[np.int64]
    row_variances_: NDArray[np.float64]
    kinds_: NDArray[np.str_]
    row_weights_: NDArray[np.float64]
    row_levels_: NDArray[np.float64]
    column_activities_: NDArray[np.float64]
    stabilities_: NDArray[np.float64]

    def _store(
        self,
        matrix: LabelledMatrix,
        fitted: dict[str, Any],
        batch: NDArray[np.intp] | None = None,
        compared_with: Masks | None = None,
    ) -> None:
        """Set the fitted attributes, from those that the core found.

        The first biclusters may be known groups, whose weights are already their changes against
        the columns `compared_with`.
        """
        check_columns(self, matrix, reset=True)
        for name, value in fitted.items():
            setattr(self, name, value)
        self.kinds_ = np.array(self.kinds_, dtype=str)
        self.n_clusters_ = len(self.rows_)
        self.row_names_, self.column_names_ = matrix.row_names, matrix.column_names
        others, n_known = ~self.columns_, 0
        if compared_with is not None:
            n_known = len(compared_with)
            others[:n_known] = compared_with
        self.row_levels_ = row_means(matrix.values)
        self._lower_levels_of_switched_rows(matrix.values, others)
        rows = np.arange(matrix.shape[0])
        activities = least_squares(matrix.values, rows, self.row_weights_, self.row_levels_)
        self._baselines = masked_means(activities, others)
        if batch is not None:
            remove_batch_means(activities, batch)
        activities -= masked_means(activities, others)
        # In this unit, a weight is the row's usual change on the bicluster's columns.
        units = np.sqrt(masked_means(activities**2, self.columns_))
        units[units == 0] = units[:n_known] = 1
        self.column_activities_ = activities / units
        self.row_weights_ *= units
        self._baselines /= units

    def _lower_levels_of_switched_rows(self, values: Values, others: Masks) -> None:
        """A member that is seen on one side only has a level that counts its gaps as low values."""
        changes = switched_rows(values, self.columns_, others)
        means = self.row_levels_.copy()
        for index, row in zip(*np.nonzero(self.rows_ & (changes != 0)), strict=True):
            gaps = others[index] if changes[index, row] > 0 else self.columns_[index]
            self.row_levels_[row] = means[row] - abs(changes[index, row]) * gaps.mean()

    def _prepared(self, matrix: LabelledMatrix) -> LabelledMatrix:
        """`matrix` on the scale on which the model was fitted."""
        return matrix

    def activities(self, X: Any) -> NDArray[np.float64]:
        """How strongly each column of `X` shows each bicluster, as in `column_activities_`.

        Parameters
        ----------
        X : array, data frame, sparse matrix or LabelledMatrix of shape (n_rows, n_new_columns)
            On the scale of the fitted matrix. Rows are matched by name, and some may be absent.
            Without names, they must be the fitted rows in order.

        Returns
        -------
        ndarray of shape (n_clusters_, n_new_columns)
            NaN where a column has no value for any of a bicluster's rows.
        """
        check_is_fitted(self)
        matrix = self._prepared(as_matrix(X, genes="rows"))
        positions = _positions(self.row_names_, matrix.row_names)
        known = np.flatnonzero(positions >= 0)
        rows, levels = positions[known], self.row_levels_[known]
        if np.isnan(levels).all():
            levels = row_means(matrix.values)[rows]
        activities = least_squares(matrix.values, rows, self.row_weights_[:, known], levels)
        return activities - self._baselines

    def summary(self) -> pd.DataFrame:
        """A line per bicluster: its kind, size, residue, row variance and stability."""
        check_is_fitted(self)
        table = {
            "rows": self.rows_.sum(axis=1),
            "columns": self.columns_.sum(axis=1),
            "inverted_rows": self.inverted_.sum(axis=1),
            "volume": self.volumes_,
            "residue": self.residues_,
            "row_variance": self.row_variances_,
            "kind": self.kinds_,
            "stability": self.stabilities_,
        }
        return pd.DataFrame(table).rename_axis("bicluster")

    def get_names(self, i: int) -> tuple[pd.Index, pd.Index]:
        """The names of the rows of bicluster `i`, strongest first, and of its columns."""
        check_is_fitted(self)
        rows = np.flatnonzero(self.rows_[i])
        order = np.argsort(-np.abs(self.row_weights_[i, rows]), kind="stable")
        return self.row_names_[rows[order]], self.column_names_[self.columns_[i]]

    def get_submatrix(self, i: int, data: Any) -> Any:
        """The cells of bicluster `i` in `data`, which may be anything that `fit` takes."""
        check_is_fitted(self)
        matrix = as_matrix(data, genes="rows")
        fitted = len(self.row_names_), len(self.column_names_)
        if matrix.shape != fitted:
            raise ValueError(f"the model was fitted to shape {fitted}, not {matrix.shape}")
        return matrix.values[np.ix_(*self.get_indices(i))]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags


def _positions(fitted: pd.Index[Any], given: pd.Index[Any]) -> NDArray[np.intp]:
    """Where each fitted row is among those given, or -1."""
    if not given.equals(pd.RangeIndex(len(given))):
        return match_names(fitted, given, "X", "rows of the model", at_least=1)
    if len(given) != len(fitted):
        raise ValueError(f"X has {len(given)} unnamed rows, and the model has {len(fitted)}")
    return np.arange(len(fitted))
