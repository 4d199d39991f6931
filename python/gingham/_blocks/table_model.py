"""What the engine is told about a table, and the sums that it gives back."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gingham import _core

if TYPE_CHECKING:
    from gingham._blocks.families import Family

Floats = NDArray[np.float64]
Labels = NDArray[np.uint32]

#: Among known labels, that of a line whose cluster is not known.
FREE = np.iinfo(np.uint32).max


@dataclass(frozen=True)
class TableModel:
    family: Family
    width: int
    has_gaps: bool
    #: Whether the table is sparse, and its absent entries are missing rather than zero.
    absent_missing: bool
    #: Present if the table has margins.
    column_effects: Floats | None = None
    #: For each column, a matrix that its statistics are multiplied by.
    column_maps: Floats | None = None

    def with_settings(self, **settings: Any) -> TableModel:
        """The model with some of its family's settings changed."""
        return replace(self, family=replace(self.family, **settings))


class Clustering(NamedTuple):
    """Labels for the rows and for the columns of one table."""

    rows: Labels
    columns: Labels

    @classmethod
    def one_block(cls, n_rows: int, width: int) -> Clustering:
        return cls(np.zeros(n_rows, np.uint32), np.zeros(width, np.uint32))

    @property
    def counts(self) -> tuple[int, int]:
        return int(self.rows.max()) + 1, int(self.columns.max()) + 1

    @property
    def rule(self) -> _core.Rule:
        return _core.Rule.given(self.rows) if self.rows.any() else _core.Rule()


def count_known(labels: Labels) -> int:
    """The number of clusters with known members, which are always the first."""
    return int(labels[labels != FREE].max()) + 1 if np.any(labels != FREE) else 0


def pooled(values: NDArray[Any], labels: NDArray[Any], axis: int) -> Floats:
    """Add up the entries along `axis` that have the same label."""
    return _core.pooled(np.asarray(values, float), axis, labels.astype(np.uint32))


def by_block(totals: Floats, columns: NDArray[Any]) -> Floats:
    """Totals by column, statistic and row cluster, as statistics by row and column cluster."""
    return np.ascontiguousarray(pooled(totals, columns, 0).transpose(2, 0, 1))


def ratio(amount: Any, per: Any) -> Floats:
    """`amount / per`, and 0 where there is nothing to divide by."""
    amount, per = np.broadcast_arrays(amount, per)
    return np.divide(amount, per, out=np.zeros(amount.shape), where=per > 0)
