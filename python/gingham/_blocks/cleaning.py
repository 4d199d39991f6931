"""Changes to a table's cells that come before any model."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from gingham import _core
from gingham._blocks.data.contents import Contents
from gingham._blocks.table import Cleaning
from gingham._blocks.table_model import Floats


@dataclass(frozen=True)
class Within(Cleaning):
    """Values outside the range that the family can hold are missing."""

    lowest: float
    highest: float

    def steps(self, rows: slice) -> list[_core.Step]:
        return [_core.Step.within(self.lowest, self.highest)]

    def applied(self, contents: Contents) -> Contents:
        inside = self.lowest <= contents.stored.lowest and contents.stored.highest <= self.highest
        return contents if inside else contents.changed(self)


@dataclass(frozen=True)
class Standardised(Cleaning):
    """Each column less a mean, and over a deviation."""

    means: Floats
    deviations: Floats

    def steps(self, rows: slice) -> list[_core.Step]:
        ones = np.ones(len(range(rows.stop)[rows]))
        return [
            _core.Step.shift(0 * ones, -self.means),
            _core.Step.scale(ones, 1 / self.deviations),
        ]

    def undone(self, values: Floats, columns: Any, rows: Any = None) -> Floats:
        return self.means[columns] + self.deviations[columns] * values
