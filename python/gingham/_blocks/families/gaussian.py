"""Measurements."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gingham._blocks.data.contents import Contents
from gingham._blocks.data.profile import Profile
from gingham._blocks.families.base import Family
from gingham._blocks.table_model import Floats, TableModel

SAMPLE_CELLS = 20_000
#: The weight of the prior on a block's mean, in cells, and its rate, in squared scales.
WEAK = 0.01


@dataclass(frozen=True)
class Gaussian(Family):
    """Its features are u and u^2, for u = (x - centre) / scale."""

    name = "gaussian"
    parameters = ("mean", "variance")

    prior: tuple[float, ...] = (0.0, WEAK, 1.0, WEAK)
    centre: float = 0.0
    scale: float = 1.0
    #: The variance of u that rounding hides.
    blur: float = 0.0

    @classmethod
    def for_table(cls, table: Contents) -> Gaussian:
        """A weak prior in the table's own units, from measures that outliers do not move."""
        profile, sample = table.profile, table.values(SAMPLE_CELLS)
        centre = float(np.median(sample)) if sample.size else profile.lowest
        distances = np.abs(sample - centre) if sample.size else np.zeros(1)
        span = profile.highest - profile.lowest
        # Sorting is quicker than selecting from distances that fall and then rise.
        most = np.quantile(np.sort(distances), 0.8)
        spread = float(most or distances.mean() or span or abs(centre) or 1)
        # Single precision must hold the square of the furthest value.
        scale = max(spread, 1e-6 * span)
        spread = max(spread, 1e-12 * span)
        # Rounding to a step h makes a share h / (2 sqrt(pi)) of pairs tie, and hides h^2 / (2 pi).
        runs = np.diff(np.flatnonzero(np.r_[True, sample[1:] != sample[:-1], True]))
        ties = (runs @ (runs - 1)) / max(sample.size * (sample.size - 1), 1)
        blur = float(min(2 * ties**2, 0.05)) * (spread / scale) ** 2
        prior = centre, WEAK, 1.0, WEAK * spread**2
        return cls(prior, 0.0 if table.sparse else centre, scale, blur)

    @classmethod
    def simulate(cls, rng: np.random.Generator, contrasts: Floats, blocks: Any) -> Floats:
        return rng.normal(contrasts[..., 0][blocks], np.exp(0.4 * contrasts[..., 1])[blocks])

    @classmethod
    def check(cls, profile: Profile, fitting: bool) -> None:
        super().check(profile, fitting)
        cls.check_size(profile, fitting, 1e140)

    def for_new_rows(
        self, model: TableModel, statistics: Floats, table: Contents
    ) -> tuple[TableModel, Floats]:
        """The features are moved to a centre of zero if a sparse matrix is to skip its zeros."""
        if not table.absent_zeros:
            return model, statistics
        (n, first, second), shift = np.moveaxis(statistics, -1, 0), self.centre / self.scale
        moved = np.stack([n, first + shift * n, second + shift * (2 * first + shift * n)], -1)
        return replace(model, family=replace(self, centre=0.0)), moved
