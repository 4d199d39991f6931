"""Any accepted input as a `LabelledMatrix` that the core can borrow."""

from __future__ import annotations

import copy
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from gingham._base.labelled import LabelledMatrix


def as_matrix(
    X: Any, *, genes: Literal["rows", "columns"] = "columns", sparse_gaps: bool = False
) -> LabelledMatrix:
    """Numbers, with NaN for missing cells, as an ndarray or a canonical `csr_array`.

    Copies only where the layout or type demands it. Infinities are left to the model.
    Absent entries that are missing become NaN, unless the caller asks for `sparse_gaps` and
    heeds the result's `absent`. `genes` says where the genes of an AnnData go.
    """
    X = unwrap(X, genes)
    if isinstance(X, LabelledMatrix):
        matrix = replace(X, values=_numbers(X.values), notes=list(X.notes))
        return matrix if sparse_gaps else matrix.with_explicit_gaps()
    frame = as_frame(X)
    if frame is None:
        return LabelledMatrix(_numbers(X))
    return LabelledMatrix(_numbers(_frame_values(frame)), frame.index, frame.columns)


def is_dask(X: Any) -> bool:
    return type(X).__module__.startswith("dask.array")


def unwrap(X: Any, genes: Literal["rows", "columns"] = "columns", *, lazy: bool = False) -> Any:
    """An AnnData as a `LabelledMatrix`, and anything else as it is.

    AnnData has a row per cell, which suits the block models. Biclustering wants genes in rows.
    """
    if not all(hasattr(type(X), name) for name in ("X", "obs", "var")):
        return X
    if X.X is None:
        raise ValueError(f"this AnnData has no X; pass `to_df(layer)` of one of {list(X.layers)}")
    values = X.X
    if not (lazy and is_dask(values)):
        # A backed X is read here, and a Dask array is computed.
        values = (
            values if isinstance(values, np.ndarray) or sp.issparse(values) else X.to_memory().X
        )
        values = sp.csr_array(values) if sp.issparse(values) else np.asarray(values)
    matrix = LabelledMatrix(values, X.obs.index, X.var.index, X.obs, X.var, genes="columns")
    return matrix.transposed() if genes == "rows" else matrix


def as_frame(X: Any) -> pd.DataFrame | None:
    """`X` as a pandas frame if it is a pandas or polars one."""
    if isinstance(X, pd.DataFrame):
        return X
    if type(X).__module__.startswith("polars") and hasattr(X, "columns"):
        # `to_pandas` would need pyarrow.
        return pd.DataFrame({column.name: _from_polars(column) for column in X})
    return None


def _from_polars(column: Any) -> Any:
    if type(column.dtype).__name__ != "Enum":
        return column.to_numpy()
    return pd.Categorical(column.to_numpy(), column.dtype.categories.to_list(), ordered=True)


def is_list_of_tables(X: Any) -> bool:
    """Rather than one table as a list of rows."""
    if not isinstance(X, list | tuple) or not X:
        return False
    return len(X[0].shape if hasattr(X[0], "shape") else np.shape(X[0])) == 2


def check_columns(estimator: Any, matrix: LabelledMatrix, *, reset: bool) -> None:
    """Record or check `n_features_in_` and `feature_names_in_`, as scikit-learn does."""
    names = matrix.column_names
    named = names.inferred_type == "string" and names.is_unique
    header = np.empty((0, len(names)))
    columns = pd.DataFrame(header, columns=names) if named else np.empty((1, len(names)))
    validate_data(estimator, columns, reset=reset, skip_check_array=True)


def _frame_values(frame: pd.DataFrame) -> Any:
    dtypes = set(frame.dtypes)
    if all(isinstance(dtype, np.dtype) and dtype.kind in "biufc" for dtype in dtypes):
        mixes_booleans = len(dtypes) > 1 and np.dtype(bool) in dtypes
        return frame.to_numpy(dtype=float if mixes_booleans else None)
    if all(isinstance(dtype, pd.SparseDtype) and dtype.fill_value == 0 for dtype in dtypes):
        return frame.sparse.to_coo()  # type: ignore[attr-defined]
    values = np.empty(frame.shape, order="F")
    for position, (name, column) in enumerate(frame.items()):
        try:
            if column.dtype.kind in "mM":
                raise TypeError("it holds dates or durations")
            values[:, position] = column.astype("Float64").to_numpy(float, na_value=np.nan)
        except (TypeError, ValueError) as error:
            raise ValueError(f"column {name!r} is not numeric: {error}") from None
    return values


def _numbers(X: Any) -> Any:
    if sp.issparse(X):
        return _canonical(X)
    if isinstance(X, np.ma.MaskedArray):
        X = np.ma.filled(X.astype(np.result_type(X.dtype, np.float32)), np.nan)
    if isinstance(X, np.matrix):
        X = np.asarray(X)
    return _borrowable(check_array(X, ensure_all_finite=False))


def _canonical(X: Any) -> sp.csr_array:
    """Sorted, distinct, in-range indices; the caller's arrays are never touched."""
    if X.ndim != 2 or 0 in X.shape:
        raise ValueError(f"expected a matrix with rows and columns, got shape {X.shape}")
    try:
        # A second wrapper takes the checks, which may rebind its arrays.
        X = type(X)(X)
        if hasattr(X, "check_format"):
            X.check_format(full_check=True)
    except ValueError as error:
        raise ValueError(f"the sparse matrix is malformed: {error}") from None
    X = sp.csr_array(X)
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    X.data = _borrowable(X.data)
    return with_aligned_memory(X)


def with_aligned_memory(matrix: Any) -> Any:
    """The matrix with its arrays at their types' own boundaries, as unpickled ones may not be."""
    if not sp.issparse(matrix):
        return np.require(matrix, requirements="A")
    matrix = copy.copy(matrix)
    for part in ("data", "indices", "indptr"):
        setattr(matrix, part, np.require(getattr(matrix, part), requirements=["C", "A"]))
    return matrix


def _borrowable(values: NDArray[Any]) -> NDArray[Any]:
    dtype = values.dtype
    if dtype.kind not in "biuf":
        raise ValueError(f"expected real numbers, got values of type {dtype}")
    if dtype.kind == "b":
        return values.view(np.uint8)
    exotic = dtype.kind == "f" and dtype.itemsize not in (4, 8)
    return np.require(values, float if exotic else dtype.newbyteorder("="), "A")
