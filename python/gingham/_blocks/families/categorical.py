"""Levels in no order."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from gingham._blocks.data.contents import Contents
from gingham._blocks.data.inputs import check_levels
from gingham._blocks.families.base import LIKELIEST_LEVEL, Family
from gingham._blocks.table_model import Floats, TableModel


@dataclass(frozen=True)
class Categorical(Family):
    name = "categorical"
    parameters = ()
    nominal = True
    takes_codes = True
    #: Of the default prior.
    concentration: ClassVar[float] = 1.0

    levels: tuple[float, ...]

    @classmethod
    def for_table(cls, table: Contents) -> Family:
        check_levels(len(table.levels))
        return cls((cls.concentration,), tuple(table.levels))

    @classmethod
    def simulate(cls, rng: np.random.Generator, contrasts: Floats, blocks: Any) -> Floats:
        """Levels from 1 up, one for each contrast."""
        shape = np.broadcast(*blocks).shape
        draws, steps = rng.random(shape), np.cumsum(softmax(contrasts, axis=-1), axis=-1)
        passed = (draws > steps[..., at][blocks] for at in range(contrasts.shape[-1] - 1))
        return sum(passed, np.ones(shape))

    @property
    def categories(self) -> NDArray[Any]:
        return np.array(self.levels)

    @property
    def n_free_parameters(self) -> int:
        return len(self.levels) - 1

    @property
    def quantity(self) -> str:
        return LIKELIEST_LEVEL

    def means(self, parameters: Floats) -> Floats:
        """The likeliest level, for want of a mean."""
        return self.categories[parameters.argmax(axis=-1)]

    def for_new_rows(
        self, model: TableModel, statistics: Floats, table: Contents
    ) -> tuple[TableModel, Floats]:
        """Unseen levels are missing, and zero may be one of them."""
        absent_missing = model.absent_missing or (table.sparse and 0 not in self.levels)
        return replace(model, has_gaps=True, absent_missing=absent_missing), statistics
