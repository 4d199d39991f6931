"""A user's tables as numbers, with their levels coded and their rows in one order."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import NDArray

from gingham._base.input import as_frame, as_matrix, unwrap
from gingham._base.labelled import LabelledMatrix
from gingham._base.names import has_names, match_names

MOST_LEVELS = 256


@dataclass
class InputTable:
    matrix: LabelledMatrix
    #: The levels that the values are positions in, if the input was not numeric.
    categories: NDArray[Any] | None = None
    #: Whether those levels were declared to be in order.
    ordered: bool = False
    #: The family that these columns of a mixed frame were found to follow.
    family: str | None = None


def check_levels(count: int, holder: str = "the table") -> None:
    if count > MOST_LEVELS:
        raise ValueError(
            f"{holder} has over {MOST_LEVELS} distinct values, too many for the categorical "
            "family: leave out identifiers and free text, or group rare levels"
        )


def is_dask(X: Any) -> bool:
    return type(X).__module__.startswith("dask.array")


def as_table(X: Any, categories: NDArray[Any] | None = None) -> InputTable:
    """One table. Strings and categorical columns become positions in `categories`."""
    if is_dask(X):
        if X.ndim != 2 or not all(size > 0 for size in X.shape):
            raise ValueError(f"expected a Dask array with known rows and columns, got {X.shape}")
        return InputTable(LabelledMatrix(X))
    X = unwrap(X)
    frame = _frame_of_levels(X, always=categories is not None)
    if frame is None:
        return InputTable(as_matrix(X, sparse_gaps=True))
    if categories is None:
        categories = _levels(frame)
        check_levels(len(categories))
    index = pd.Index(categories, dtype=object)
    codes = np.empty(frame.shape, np.float32)
    for position, (_, column) in enumerate(frame.items()):
        positions, levels = pd.factorize(column)
        found = np.append(index.get_indexer(pd.Index(levels, dtype=object)), -1)
        codes[:, position] = np.where(found < 0, np.nan, found)[positions]
    dtypes = set(frame.dtypes)
    ordered = len(dtypes) == 1 and bool(getattr(dtypes.pop(), "ordered", False))
    matrix = as_matrix(LabelledMatrix(codes, frame.index, frame.columns))
    return InputTable(matrix, categories, ordered)


def _frame_of_levels(X: Any, always: bool) -> pd.DataFrame | None:
    """`X` as a frame if it holds levels rather than numbers."""
    frame = as_frame(X)
    if frame is None:
        values = X.values if isinstance(X, LabelledMatrix) else X
        values = values if sp.issparse(values) else np.asanyarray(values)
        if sp.issparse(values) or values.ndim != 2 or not (always or values.dtype.kind in "OSUT"):
            return None
        frame = X.to_frame() if isinstance(X, LabelledMatrix) else pd.DataFrame(values)
    if always:
        return frame
    if all(dtype.kind in "biuf" for dtype in set(frame.dtypes)):
        return None
    held = [(name, holds_levels(column)) for name, column in frame.items() if column.count()]
    levels, numbers = ([name for name, text in held if text is kind] for kind in (True, False))
    if levels and numbers:
        raise ValueError(
            f"column {levels[0]!r} holds text or categories and column {numbers[0]!r} numbers: "
            "drop one kind, or give the frame to MultipleLatentBlockModel, which splits it by type"
        )
    return frame if levels else None


def holds_levels(column: pd.Series) -> bool:
    kind = pd.api.types.infer_dtype(column)
    return kind in ("string", "bytes", "categorical") or (
        kind.startswith("mixed") and any(isinstance(value, str) for value in column)
    )


def _levels(frame: pd.DataFrame) -> NDArray[Any]:
    """The values that occur: in their declared order if there is one, else sorted."""
    seen: set[Any] = set()
    for _, column in frame.items():
        seen.update(column.dropna().unique())
        check_levels(len(seen))
    levels = sorted(seen, key=lambda level: (isinstance(level, str), level))
    dtypes = set(frame.dtypes)
    if len(dtypes) == 1 and isinstance(dtype := dtypes.pop(), pd.CategoricalDtype):
        levels = [level for level in dtype.categories if level in seen]
    return np.array(levels, dtype=object)


def sharing_rows(tables: list[InputTable], inputs: list[Any]) -> list[InputTable]:
    """The tables in one order of rows: by name where they have names, else as they come."""
    named = [
        position
        for position, (table, X) in enumerate(zip(tables, inputs, strict=True))
        if isinstance(X, pd.DataFrame) or has_names(table.matrix.row_names)
    ]
    names = tables[named[0] if named else 0].matrix.row_names
    result = []
    for position, table in enumerate(tables):
        values, its_names = table.matrix.values, table.matrix.row_names
        if position in named and not its_names.equals(names):
            first, this = f"table {named[0]}", f"table {position}"
            values = values[match_names(names, its_names, this, f"rows of {first}")]
            # Nor may this table have rows that the first lacks.
            match_names(its_names, names, first, f"rows of {this}")
        if values.shape[0] != len(names):
            counts = ", ".join(f"{table.matrix.shape[0]:,}" for table in tables)
            raise ValueError(f"the tables must share their rows, but have {counts} of them")
        matrix = replace(table.matrix, values=values, row_names=names, row_info=None)
        result.append(replace(table, matrix=matrix))
    return result


def coded(categories: NDArray[Any] | None) -> NDArray[Any] | None:
    """Fitted categories, if they stand for input that was not numeric."""
    return categories if categories is not None and categories.dtype == object else None
