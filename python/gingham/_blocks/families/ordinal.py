"""Levels in order, such as ratings and Likert answers."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from gingham import _core
from gingham._blocks.families.base import Family
from gingham._blocks.families.categorical import Categorical
from gingham._blocks.families.contrasts import Contrasts
from gingham._blocks.rows.contents import Contents
from gingham._blocks.table import Estimator, Table, TableSettings, Transform, unchanged
from gingham._blocks.table_model import Floats
from gingham._blocks.transforms import ratings
from gingham._blocks.transforms.corrections import Within


@dataclass(frozen=True)
class Ordinal(Categorical):
    name = "ordinal"
    nominal = False
    # Real blocks often leave most of a scale unused, which a flat prior finds unlikely.
    concentration = 0.1
    for_batches = "gaussian"
    transforms: ClassVar[dict[str, Estimator]] = {
        "plain": unchanged,
        "ratings": ratings.with_rating_effects,
    }

    @classmethod
    def is_plausible(cls, contents: Contents) -> bool:
        return contents.rating_scale is not None

    @classmethod
    def plausible_transforms(cls, contents: Contents, settings: TableSettings) -> list[str]:
        return ["ratings" if ratings.may_be_ratings(contents, settings) else "plain"]

    @classmethod
    def strays(cls, contents: Contents) -> Transform | None:
        ends, profile = contents.rating_scale, contents.profile
        return Within(*ends) if ends and ends != (profile.lowest, profile.highest) else None

    @classmethod
    def plain_table(cls, contents: Contents, settings: TableSettings) -> Table:
        """Values past the ends of the fitted scale will be missing in new rows too."""
        table = super().plain_table(contents, settings)
        levels = table.plain.family.levels
        return replace(table, corrections=(Within(levels[0], levels[-1]),))

    @classmethod
    def simulate(cls, rng: np.random.Generator, contrasts: Floats, blocks: Any) -> Floats:
        """A normal opinion, given as 1 to 5."""
        return np.round(rng.normal(3 + contrasts[..., 0][blocks])).clip(1, 5)

    @property
    def quantity(self) -> str:
        return "mean"

    def means(self, parameters: Floats) -> Floats:
        return parameters @ self.categories

    def holds(self, values: Floats) -> NDArray[np.bool_]:
        return ~np.isnan(values)

    def features(self, cells: Any) -> Any:
        return cells

    def contrasts(self, table: Table, rule: _core.Rule) -> Contrasts:
        return Family.contrasts(self, table, rule)
