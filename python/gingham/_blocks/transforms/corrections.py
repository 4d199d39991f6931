"""Transforms that come before any model: stray values, and the units of a mixed frame."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gingham import _core
from gingham._blocks.rows.contents import Contents
from gingham._blocks.table import Transform
from gingham._blocks.table_model import Floats, Positions


@dataclass(frozen=True)
class Within(Transform):
    """Values outside the range that the family can hold are missing."""

    lowest: float
    highest: float

    def steps(self, rows: slice | Positions) -> list[_core.Step]:
        return [_core.Step.within(self.lowest, self.highest)]

    def corrected(self, contents: Contents) -> Contents:
        inside = self.lowest <= contents.stored.lowest and contents.stored.highest <= self.highest
        return contents if inside else super().corrected(contents)

    def keeps(self, values: Floats) -> NDArray[np.bool_]:
        return (self.lowest <= values) & (values <= self.highest)


@dataclass(frozen=True)
class Standardised(Transform):
    """Each column less a mean, and over a deviation. Only models saved in format 1 have it."""

    means: Floats
    deviations: Floats

    def steps(self, rows: slice | Positions) -> list[_core.Step]:
        ones = np.ones(len(range(rows.stop)[rows] if isinstance(rows, slice) else rows))
        return [
            _core.Step.shift(0 * ones, -self.means),
            _core.Step.scale(ones, 1 / self.deviations),
        ]

    def undone(self, values: Floats, columns: Positions, rows: Positions | None = None) -> Floats:
        return self.means[columns] + self.deviations[columns] * values
