"""What FLOC and Cheng-Church share: input, fitted attributes and the summary."""

from __future__ import annotations

from typing import Any, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, BiclusterMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from gingham._base.input import as_matrix, check_columns

MAX_CLUSTERS = 1000

Self = TypeVar("Self", bound="Biclustering")


class Biclustering(BiclusterMixin, BaseEstimator):
    """An estimator whose result is a list of biclusters that may overlap."""

    rows_: NDArray[np.bool_]
    columns_: NDArray[np.bool_]
    inverted_: NDArray[np.bool_]
    residues_: NDArray[np.float64]
    volumes_: NDArray[np.int64]
    row_variances_: NDArray[np.float64]

    def _search(self, values: Any) -> dict[str, Any]:
        """The fitted attributes, by name."""
        raise NotImplementedError

    def fit(self: Self, X: Any, y: None = None) -> Self:
        """Find the biclusters of `X`.

        Parameters
        ----------
        X : array, data frame, sparse matrix or LabelledMatrix of shape (n_rows, n_columns)
            NaN is a missing cell; an absent sparse entry is a zero.
        y : None
            Ignored.
        """
        self._validate_params()
        matrix = as_matrix(X)
        for name, value in self._search(matrix.values).items():
            setattr(self, name, value)
        check_columns(self, matrix, reset=True)
        self.n_clusters_ = len(self.rows_)
        self.row_names_, self.column_names_ = matrix.row_names, matrix.column_names
        return self

    def summary(self) -> pd.DataFrame:
        """A line per bicluster: its size, residue and row variance."""
        check_is_fitted(self)
        table = {
            "rows": self.rows_.sum(axis=1),
            "columns": self.columns_.sum(axis=1),
            "inverted_rows": self.inverted_.sum(axis=1),
            "volume": self.volumes_,
            "residue": self.residues_,
            "row_variance": self.row_variances_,
        }
        return pd.DataFrame(table).rename_axis("bicluster")

    def get_names(self, i: int) -> tuple[pd.Index, pd.Index]:
        """The names of the rows and of the columns of bicluster `i`."""
        check_is_fitted(self)
        return self.row_names_[self.rows_[i]], self.column_names_[self.columns_[i]]

    def get_submatrix(self, i: int, data: Any) -> Any:
        """The cells of bicluster `i` in `data`, which may be anything that `fit` takes."""
        check_is_fitted(self)
        matrix = as_matrix(data)
        fitted = len(self.row_names_), len(self.column_names_)
        if matrix.shape != fitted:
            raise ValueError(f"the model was fitted to shape {fitted}, not {matrix.shape}")
        return matrix.values[np.ix_(*self.get_indices(i))]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags
