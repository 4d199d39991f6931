"""Levels in no order."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from scipy.special import softmax

from gingham import _core
from gingham._base.tables import check_levels
from gingham._blocks.families import contrasts
from gingham._blocks.families.base import Family
from gingham._blocks.rows.contents import Contents
from gingham._blocks.table import Estimator, Table, TableSettings, unchanged
from gingham._blocks.table_model import Floats, TableModel
from gingham._blocks.transforms.levels import own_levels


@dataclass(frozen=True)
class Categorical(Family):
    name = "categorical"
    parameters = ()
    nominal = True
    takes_codes = True
    transforms: ClassVar[dict[str, Estimator]] = {"plain": unchanged, "own levels": own_levels}
    #: Of the default prior.
    concentration: ClassVar[float] = 1.0

    levels: tuple[float, ...]

    @classmethod
    def plausible_transforms(cls, contents: Contents, settings: TableSettings) -> list[str]:
        can_differ = contents.width > 1 and not contents.absent_zeros
        return ["plain", "own levels"] if can_differ else ["plain"]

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
        return "likeliest level"

    def means(self, parameters: Floats) -> Floats:
        """The likeliest level, for want of a mean."""
        return self.categories[parameters.argmax(axis=-1)]

    def holds(self, values: Floats) -> NDArray[np.bool_]:
        return np.isin(values, self.levels)

    def level_counts(self, totals: Floats) -> Floats:
        """By column, level and row cluster. The core's statistics leave out one level."""
        left_out = self.levels.index(0) if 0 in self.levels else 0
        return np.insert(totals[:, 1:], left_out, totals[:, 0] - totals[:, 1:].sum(axis=1), axis=1)

    def contrasts(self, table: Table, rule: _core.Rule) -> contrasts.Contrasts:
        totals = table.contents.rows.audit([table.plain], rule)[0].totals
        cells, counts = totals[:, :1], table.plain.family.level_counts(totals)
        # A share is as telling for the cells that lack the level as for those that have it.
        having, lacking = contrasts.excess(counts, cells), contrasts.excess(cells - counts, cells)
        strength = np.sign(having) * np.hypot(having, lacking)
        return contrasts.Contrasts(*contrasts.means(counts, cells), strength)

    def features(self, cells: Any) -> Any:
        """For each column and level, whether the row has it."""
        if sp.issparse(cells):
            (rows, columns), values = cells.tocoo().coords, cells.data
        else:
            (rows, columns), values = np.indices(cells.shape).reshape(2, -1), cells.ravel()
        levels, count = np.array(self.levels, np.float32), len(self.levels)
        places = np.searchsorted(levels, values).clip(max=count - 1)
        known = levels[places] == values
        ones = np.ones(known.sum(), np.float32), (rows[known], (count * columns + places)[known])
        return sp.csr_array(ones, (cells.shape[0], count * cells.shape[1]))

    def for_new_rows(
        self, model: TableModel, statistics: Floats, table: Contents
    ) -> tuple[TableModel, Floats]:
        """Unseen levels are missing, and zero may be one of them."""
        absent_missing = model.absent_missing or (table.sparse and 0 not in self.levels)
        return replace(model, has_gaps=True, absent_missing=absent_missing), statistics
