"""One table's rows, with what can be asked about them before any model is chosen."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from gingham import _core
from gingham._blocks.data.chunk import Change
from gingham._blocks.data.inputs import MOST_LEVELS, InputTable, is_dask
from gingham._blocks.data.profile import Profile
from gingham._blocks.data.rows import LocalRows, Rows
from gingham._blocks.table_model import Clustering, Floats, TableModel


@dataclass
class Contents:
    rows: Rows
    width: int
    #: Whether the table is sparse, and its absent entries are missing rather than zero.
    absent_missing: bool
    #: Of the stored cells.
    stored: Profile
    #: The cells that a change has made missing.
    set_aside: int = 0

    @classmethod
    def of(cls, cells: Floats, runtime: _core.Runtime) -> Contents:
        rows = LocalRows.of([cells], runtime)
        return cls(rows, cells.shape[1], False, rows.profile())

    @property
    def n_rows(self) -> int:
        return self.rows.n_rows

    @property
    def sparse(self) -> bool:
        return self.rows.sparse[0]

    @property
    def absent_zeros(self) -> int:
        return 0 if self.absent_missing else self.n_rows * self.width - self.stored.cells

    @property
    def profile(self) -> Profile:
        return self.stored.with_zeros(self.absent_zeros)

    @cached_property
    def levels(self) -> list[float]:
        """The distinct values in rising order, or over `MOST_LEVELS` of them."""
        return sorted(self.rows.levels(MOST_LEVELS) | ({0.0} if self.absent_zeros else set()))

    def sample(self, n_rows: int, width: int | None = None) -> Floats:
        """About so many evenly spread rows and columns, with NaN for missing cells."""
        columns = slice(None, None, max(1, self.width // (width or self.width)))
        return self.rows.sample(max(1, self.n_rows // n_rows), columns, self.absent_missing)

    def values(self, count: int) -> Floats:
        """About so many observed values, from at least eight whole rows, in rising order."""
        step = max(1, min(self.profile.observed // count, self.n_rows // 8))
        return np.sort(self.rows.values(step, self.absent_missing))

    def one_block(self) -> Clustering:
        return Clustering.one_block(self.n_rows, self.width)

    def model(self, family: Any) -> TableModel:
        return TableModel(family, self.width, self.stored.missing > 0, self.absent_missing)

    def changed(self, change: Change) -> Contents:
        rows = self.rows.changed(change, copy=False)
        stored = rows.profile()
        set_aside = stored.missing - self.stored.missing
        return Contents(rows, self.width, self.absent_missing, stored, set_aside)


def open_tables(tables: list[InputTable], absent: str, runtime: _core.Runtime) -> list[Contents]:
    matrices = [table.matrix.values for table in tables]
    if any(map(is_dask, matrices)):
        from gingham._blocks.data.dask_rows import open_dask

        rows = open_dask(matrices, runtime)
    else:
        rows = LocalRows.of(matrices, runtime)
    contents = []
    for table, its_rows in zip(tables, rows.tables(), strict=True):
        absent_missing = its_rows.sparse[0] and "missing" in (absent, table.matrix.absent)
        width = table.matrix.shape[1]
        contents.append(Contents(its_rows, width, absent_missing, its_rows.profile()))
    return contents
