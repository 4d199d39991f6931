"""A user's tables as numbers, with their levels coded and their rows in one order."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import NDArray

from gingham._base.input import as_frame, as_matrix, is_dask, unwrap
from gingham._base.labelled import LabelledMatrix
from gingham._base.names import has_names, match_names

#: The most levels that the core takes: in no order, and in order.
MOST_LEVELS, LONGEST_ORDER = 256, 32


@dataclass
class InputTable:
    matrix: LabelledMatrix
    #: The levels that the values are positions in, if the input was not numeric.
    categories: NDArray[Any] | None = None
    #: Whether those levels were declared to be in order.
    ordered: bool = False
    #: The family that these columns of a mixed frame were found to follow.
    family: str | None = None
    #: How many of its rows are missing because only other tables have them.
    lacking: int = 0


def check_levels(count: int, holder: str = "the table") -> None:
    if count > MOST_LEVELS:
        raise ValueError(
            f"{holder} has over {MOST_LEVELS} distinct values, too many for the categorical "
            "family: leave out identifiers and free text, or group rare levels"
        )


def as_table(X: Any, categories: NDArray[Any] | None = None) -> InputTable:
    """One table. Strings and categorical columns become positions in `categories`."""
    X = unwrap(X, lazy=True)
    if is_dask(X.values if isinstance(X, LabelledMatrix) else X):
        if len(X.shape) != 2 or not all(size > 0 for size in X.shape):
            raise ValueError(f"expected a Dask array with known rows and columns, got {X.shape}")
        return InputTable(X if isinstance(X, LabelledMatrix) else LabelledMatrix(X))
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
    declared = len(dtypes) == 1 and bool(getattr(dtypes.pop(), "ordered", False))
    ordered = declared or in_numbered_order(categories) == list(categories)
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
        if dtype.ordered:
            return np.array(levels, dtype=object)
    return np.array(in_numbered_order(levels) or levels, dtype=object)


def in_numbered_order(levels: Iterable[object]) -> list[str] | None:
    """Answers such as "1 Very well" to "4 Not well", if their numbers run on without a gap.

    A gap marks a code such as "9 Don't know", which lies on no scale.
    """
    found = [re.fullmatch(r"\s*(-?\d+)(?![\d.,]*\d).*[^\W\d].*", str(level)) for level in levels]
    numbered = sorted((int(match[1]), match[0]) for match in found if match)
    steps = {later[0] - earlier[0] for earlier, later in pairwise(numbered)}
    is_scale = len(found) == len(numbered) > 2 and steps == {1} and len(found) <= LONGEST_ORDER
    return [level for _, level in numbered] if is_scale else None


def sharing_rows(tables: list[InputTable], inputs: list[Any]) -> list[InputTable]:
    """The tables on one list of rows: by name where they have names, else as they come."""
    indexes = {
        at: table.matrix.row_names
        for at, (table, X) in enumerate(zip(tables, inputs, strict=True))
        if isinstance(X, pd.DataFrame) or has_names(table.matrix.row_names)
    }
    heights = ", ".join(f"{table.matrix.shape[0]:,}" for table in tables)
    # Row numbers do not say which rows a shorter table lacks.
    all_named = len(indexes) == len(tables) and all(map(has_names, indexes.values()))
    if not all_named and len({table.matrix.shape[0] for table in tables}) > 1:
        raise ValueError(
            f"tables without row names must share their rows, but have {heights} of them"
        )
    names = next(iter(indexes.values()), tables[0].matrix.row_names)
    if all_named:
        names = union_of_rows(list(indexes.values()), [f"table {at}" for at in indexes])
    result = []
    for at, table in enumerate(tables):
        if at in indexes:
            matrix = on_rows(table.matrix, names, f"table {at}")
        else:
            matrix = replace(table.matrix, row_names=names, row_info=None)
        result.append(replace(table, matrix=matrix, lacking=len(names) - table.matrix.shape[0]))
    return result


def union_of_rows(indexes: list[pd.Index], holders: list[str]) -> pd.Index:
    """The first table's rows, and then those that only later ones have.

    Each table must share some. Names that differ only in case, spaces or type are an error.
    """
    names = indexes[0]
    for index, holder in zip(indexes[1:], holders[1:], strict=True):
        found = match_names(index, names, holders[0], f"rows of {holder}", at_least=1)
        if (found >= 0).all():
            continue
        new, lacking = index[found < 0], names.delete(found[found >= 0])
        misspelt = _spelling(lacking).isin(_spelling(new))
        if misspelt.any():
            # This raises the error, and lists only the names that are nearly the same.
            near = new[_spelling(new).isin(_spelling(lacking))]
            shared = index[found >= 0]
            match_names(shared.append(lacking[misspelt]), shared.append(near), holder, "rows")
        names = names.append(new)
    return names


def _spelling(names: pd.Index) -> pd.Index:
    return pd.Index([str(name).strip().casefold() for name in names])


def on_rows(matrix: LabelledMatrix, names: pd.Index, holder: str) -> LabelledMatrix:
    """The matrix with these rows, which include its own. The cells of the others are missing."""
    if matrix.row_names.equals(names):
        return matrix
    found = match_names(names, matrix.row_names, holder, "rows", at_least=matrix.shape[0])
    values, info = matrix.values, matrix.row_info.reset_index(drop=True).reindex(found)
    if isinstance(values, pd.DataFrame):
        values = values.reset_index(drop=True).reindex(found).set_axis(names)
    else:
        values = (_with_gap_row(matrix) if (found < 0).any() else values)[found]
    return replace(matrix, values=values, row_names=names, row_info=info.set_axis(names))


def _with_gap_row(matrix: LabelledMatrix) -> Any:
    values = matrix.values
    gaps = np.full((1, values.shape[1]), np.nan, np.result_type(values.dtype, np.float32))
    if not sp.issparse(values):
        return np.concatenate([values, gaps])
    return sp.vstack(
        [values, sp.csr_array(gaps.shape if matrix.absent == "missing" else gaps)], "csr"
    )


def coded(categories: NDArray[Any] | None) -> NDArray[Any] | None:
    """Fitted categories, if they stand for input that was not numeric."""
    return categories if categories is not None and categories.dtype == object else None
