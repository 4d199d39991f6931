"""A matrix with the names of its rows and columns."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
import scipy.sparse as sp


@dataclass(eq=False, repr=False)
class LabelledMatrix:
    """A dense or sparse matrix with names and annotations.

    Attributes
    ----------
    values : ndarray or scipy sparse array of shape (n_rows, n_columns)
        NaN is a missing cell.
    row_names, column_names : pandas.Index
        Positions, unless names are given.
    row_info, column_info : pandas.DataFrame
        Annotations such as gene symbols, a line per row or column.
    notes : list of str
        What was read and done, in order.
    absent : {"zero", "missing"}
        What an entry is that sparse `values` leave out: "missing" for unrated pairs.
    genes : {"rows", "columns"} or None
        Where the genes are, if the matrix is known to be of single cells.
    """

    values: Any
    row_names: Any = None
    column_names: Any = None
    row_info: Any = None
    column_info: Any = None
    notes: list[str] = field(default_factory=list)
    absent: Literal["zero", "missing"] = "zero"
    genes: Literal["rows", "columns"] | None = None

    def __post_init__(self) -> None:
        n_rows, n_columns = self.shape
        self.row_names = _as_index(self.row_names, n_rows, "row")
        self.column_names = _as_index(self.column_names, n_columns, "column")
        if self.row_info is None:
            self.row_info = pd.DataFrame(index=self.row_names)
        if self.column_info is None:
            self.column_info = pd.DataFrame(index=self.column_names)

    @property
    def shape(self) -> tuple[int, int]:
        return self.values.shape

    def to_frame(self) -> pd.DataFrame:
        """The values as a dense frame."""
        values = self.with_explicit_gaps().values
        values = values.toarray() if sp.issparse(values) else values
        return pd.DataFrame(values, index=self.row_names, columns=self.column_names)

    def transposed(self) -> LabelledMatrix:
        """The matrix with rows and columns swapped, names and annotations included."""
        values = self.values.T.tocsr() if sp.issparse(self.values) else self.values.T
        axes = self.column_names, self.row_names, self.column_info, self.row_info
        genes = self.genes and ("rows" if self.genes == "columns" else "columns")
        return LabelledMatrix(values, *axes, list(self.notes), self.absent, genes)

    def with_explicit_gaps(self) -> LabelledMatrix:
        """The matrix with NaN in every missing cell: dense, if absent entries are missing."""
        if self.absent == "zero" or not sp.issparse(self.values):
            return self
        cells = self.values.tocoo()
        values = np.full(self.shape, np.nan, np.result_type(cells.dtype, np.float32))
        values[cells.row, cells.col] = cells.data
        return replace(self, values=values, absent="zero")

    def __repr__(self) -> str:
        layout = "sparse" if sp.issparse(self.values) else "dense"
        return f"LabelledMatrix({self.shape[0]:,} x {self.shape[1]:,}, {layout})"


@dataclass(eq=False, repr=False)
class PooledCells(LabelledMatrix):
    """Cells by genes, in which the counts of all but some genes are added up in one column.

    A million cells then fit in memory, and each keeps its depth.
    """

    #: The genes that keep their own counts. The last of the others holds the sum of them all.
    variable: Any = None
    #: Every gene's mean before pooling.
    means: Any = None


def _as_index(names: Any, count: int, axis: str) -> pd.Index:
    if names is None:
        return pd.RangeIndex(count)
    if len(names) != count:
        raise ValueError(f"{len(names):,} {axis} names were given for {count:,} {axis}s")
    return names if isinstance(names, pd.Index) else pd.Index(names)
