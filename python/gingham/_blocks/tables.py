"""A user's tables as numbers: levels coded, rows aligned, mixed frames split by type."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import NDArray

from gingham._base.input import as_frame, as_matrix
from gingham._base.labelled import LabelledMatrix
from gingham._blocks.families import Profile, check_levels, choose_family

# In a mixed frame, whole numbers with a larger mean are measurements, such as age, not counts.
LARGEST_MEAN_COUNT = 20


@dataclass
class Table:
    matrix: LabelledMatrix
    #: The levels that the values are positions in, if the input was not numeric.
    categories: NDArray[Any] | None = None
    #: What a mixed frame's columns were found to be.
    family: str | None = None
    #: The means and deviations by which a mixed frame's columns were standardised.
    scales: NDArray[np.float64] | None = None


def is_dask(X: Any) -> bool:
    return type(X).__module__.startswith("dask.array")


def as_table(X: Any, categories: NDArray[Any] | None = None) -> Table:
    """One table. Strings and categorical columns become positions in `categories`."""
    if is_dask(X):
        if X.ndim != 2 or not all(size > 0 for size in X.shape):
            raise ValueError(f"expected a Dask array with known rows and columns, got {X.shape}")
        return Table(LabelledMatrix(X))
    frame = _frame_of_levels(X, always=categories is not None)
    if frame is None:
        return Table(as_matrix(X))
    if categories is None:
        categories = _levels(frame)
        check_levels(len(categories))
    index = pd.Index(categories, dtype=object)
    codes = np.empty(frame.shape, np.float32)
    for position, (_, column) in enumerate(frame.items()):
        own, levels = pd.factorize(column)
        found = np.append(index.get_indexer(pd.Index(levels, dtype=object)), -1)
        codes[:, position] = np.where(found < 0, np.nan, found)[own]
    return Table(as_matrix(LabelledMatrix(codes, frame.index, frame.columns)), categories)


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
    held = [(name, _holds_levels(column)) for name, column in frame.items() if column.count()]
    levels, numbers = ([name for name, own in held if own is kind] for kind in (True, False))
    if levels and numbers:
        raise ValueError(
            f"column {levels[0]!r} holds text or categories and column {numbers[0]!r} numbers: "
            "drop one kind, or give the frame to MultipleLatentBlockModel, which splits it by type"
        )
    return frame if levels else None


def _holds_levels(column: pd.Series) -> bool:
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


def aligned(tables: list[Table], inputs: list[Any]) -> list[Table]:
    """The tables in one order of rows: by name where they have names, else as they come."""
    named = [
        position
        for position, (table, X) in enumerate(zip(tables, inputs, strict=True))
        if isinstance(X, pd.DataFrame) or not isinstance(table.matrix.row_names, pd.RangeIndex)
    ]
    names = tables[named[0] if named else 0].matrix.row_names
    result = []
    for position, table in enumerate(tables):
        values, own = table.matrix.values, table.matrix.row_names
        if position in named and not own.equals(names):
            values = values[_order(names, own, f"tables {named[0]} and {position}")]
        if values.shape[0] != len(names):
            counts = ", ".join(f"{table.matrix.shape[0]:,}" for table in tables)
            raise ValueError(f"the tables must share their rows, but have {counts} of them")
        matrix = LabelledMatrix(values, names, table.matrix.column_names)
        result.append(replace(table, matrix=matrix))
    return result


def _order(names: pd.Index, own: pd.Index, which: str) -> NDArray[np.intp]:
    unshared = names.symmetric_difference(own, sort=False)
    if len(unshared):
        raise ValueError(
            f"{which} have different row names: {len(unshared):,} are in only one of them, "
            f"such as {unshared[0]!r}"
        )
    if not (names.is_unique and own.is_unique):
        raise ValueError(f"{which} cannot be aligned, because row names repeat")
    return own.get_indexer(names)


def split_by_type(frame: pd.DataFrame) -> list[Table]:
    """A table for each family and set of levels, with continuous columns standardised."""
    groups: dict[tuple[str, frozenset[Any]], list[int]] = defaultdict(list)
    for position, (_, column) in enumerate(frame.items()):
        groups[_kind(column)].append(position)
    if len(groups) > 1 and not frame.columns.is_unique:
        raise ValueError("a frame of mixed types needs a different name for each column")
    tables = []
    for (family, _), positions in groups.items():
        table = as_table(frame.iloc[:, positions])
        if family == "gaussian":
            columns = pd.DataFrame(table.matrix.values, dtype=float)
            deviations = columns.std(ddof=0)
            scales = np.array([columns.mean().fillna(0), deviations.where(deviations > 0, 1)])
            table = standardised(table, scales)
        tables.append(replace(table, family=family))
    return tables


def standardised(table: Table, scales: NDArray[np.float64] | None) -> Table:
    if scales is None:
        return table
    values = (table.matrix.values - scales[0]) / scales[1]
    return replace(table, matrix=replace(table.matrix, values=values), scales=scales)


def _kind(column: pd.Series) -> tuple[str, frozenset[Any]]:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return "categorical", frozenset(column.dtype.categories)
    if _holds_levels(column):
        levels = frozenset(column.dropna().unique())
        check_levels(len(levels), f"column {column.name!r}")
        return "categorical", levels
    values = as_matrix(column.to_frame()).values.astype(float)
    values = values[~np.isnan(values)]
    if np.isinf(values).any():
        raise ValueError(f"column {column.name!r} contains infinity; mark missing cells with NaN")
    family = choose_family(Profile.of_values(values))
    if family == "poisson" and (np.any(values % 1) or values.mean() > LARGEST_MEAN_COUNT):
        family = "gaussian"
    return family, frozenset(np.unique(values).astype(str) if family == "categorical" else ())


def coded(categories: NDArray[Any] | None) -> NDArray[Any] | None:
    """Fitted categories, if they stand for input that was not numeric."""
    return categories if categories is not None and categories.dtype == object else None
