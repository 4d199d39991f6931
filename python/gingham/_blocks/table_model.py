"""What the engine is told about a table, and the sums that it gives back."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gingham import _core

Floats = NDArray[np.float64]
Labels = NDArray[np.uint32]
Positions = NDArray[np.intp]
#: The clusters' sizes on each axis, and each table's statistics by block, as the core takes them.
BlockSums = tuple[list[Floats], list[Floats]]

#: Among known labels, that of a row or column whose cluster is not known.
FREE = np.iinfo(np.uint32).max
#: The weight of the prior on a Gaussian block's mean, in cells, and its rate, in squared scales.
WEAK = 0.01


@dataclass(frozen=True)
class Distribution:
    """What the core knows of a family: its name, and its fields, which it reads by name."""

    name: ClassVar[str]

    prior: tuple[float, ...]

    @property
    def settings(self) -> dict[str, Any]:
        return vars(self)


@dataclass(frozen=True)
class Moments(Distribution):
    """Its statistics are a count, and the sums of u and u^2 for u = (x - centre) / scale."""

    name = "gaussian"

    prior: tuple[float, ...] = (0.0, WEAK, 1.0, WEAK)
    centre: float = 0.0
    scale: float = 1.0
    #: The variance of u that rounding hides.
    blur: float = 0.0


@dataclass(frozen=True)
class TableModel:
    #: A `Family`, or bare `Moments` where only sums are wanted.
    family: Any
    width: int
    has_gaps: bool
    #: Whether the table is sparse, and its absent entries are missing rather than zero.
    absent_missing: bool
    #: Present if the table has margins.
    column_effects: Floats | None = None
    #: For each column, a matrix that its statistics are multiplied by.
    column_maps: Floats | None = None

    def with_settings(self, **settings: object) -> TableModel:
        """The model with some of its family's settings changed."""
        return replace(self, family=replace(self.family, **settings))

    def posterior_means(self, statistics: Floats) -> Floats:
        return _core.Model([self]).posterior_means(unsized(statistics))[0]

    def log_marginal(self, statistics: Floats) -> float:
        """The blocks' log-likelihood with their parameters integrated out, less a constant."""
        model = _core.Model([self])
        # Empty blocks leave only the labels' part of the ICL.
        return model.icl(unsized(statistics)) - model.icl(unsized(0 * statistics))


def unsized(statistics: Floats) -> BlockSums:
    """One table's blocks as the core takes them, where the clusters' sizes play no part."""
    return [np.ones(count) for count in statistics.shape[:2]], [statistics]


class Clustering(NamedTuple):
    """Labels for the rows and for the columns of one table."""

    rows: Labels
    columns: Labels

    @classmethod
    def one_block(cls, n_rows: int, width: int) -> Clustering:
        return cls(np.zeros(n_rows, np.uint32), np.zeros(width, np.uint32))

    @classmethod
    def by_table(cls, labels: list[Labels]) -> list[Clustering]:
        """From the labels of the rows, and then of each table's columns."""
        return [cls(labels[0], columns) for columns in labels[1:]]

    @property
    def n_clusters(self) -> tuple[int, int]:
        return int(self.rows.max()) + 1, int(self.columns.max()) + 1

    @property
    def rule(self) -> _core.Rule:
        return _core.Rule.given(self.rows) if self.rows.any() else _core.Rule()


def count_known(labels: Labels) -> int:
    """The number of clusters with known members, which are always the first."""
    return int(labels[labels != FREE].max()) + 1 if np.any(labels != FREE) else 0


def compact(labels: NDArray[Any]) -> Positions:
    """The labels numbered from 0 without a gap, in the same order."""
    labels = labels.astype(np.intp, copy=False)
    return (np.cumsum(np.bincount(labels) > 0) - 1)[labels]


def crossed(first: NDArray[Any], second: NDArray[Any]) -> Positions:
    """A label for each pair of labels that occurs."""
    return compact(first.astype(np.intp) * (int(second.max()) + 1) + second)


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
