"""Levels in order, such as ratings and Likert answers."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from gingham._blocks.families.categorical import Categorical
from gingham._blocks.table_model import Floats


@dataclass(frozen=True)
class Ordinal(Categorical):
    name = "ordinal"
    nominal = False
    # Real blocks often leave most of a scale unused, which a flat prior finds unlikely.
    concentration = 0.1

    @classmethod
    def simulate(cls, rng: np.random.Generator, contrasts: Floats, blocks: Any) -> Floats:
        """A normal opinion, given as 1 to 5."""
        return np.round(rng.normal(3 + contrasts[..., 0][blocks])).clip(1, 5)

    @property
    def quantity(self) -> str:
        return "mean"

    def means(self, parameters: Floats) -> Floats:
        return parameters @ self.categories
