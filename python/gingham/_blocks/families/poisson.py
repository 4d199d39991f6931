"""Counts, and weights that are mostly zero."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gingham._blocks.data.contents import Contents
from gingham._blocks.data.profile import Profile
from gingham._blocks.families.base import RATIO, Family
from gingham._blocks.table_model import Floats


@dataclass(frozen=True)
class Poisson(Family):
    name = "poisson"
    parameters = ("mean",)
    non_negative = True

    margins: bool = False
    #: The variance per unit of mean.
    dispersion: float = 1.0

    @classmethod
    def for_table(cls, table: Contents) -> Family:
        return cls((1.0, 0.01))

    @classmethod
    def simulate(cls, rng: np.random.Generator, contrasts: Floats, blocks: Any) -> Floats:
        effects = np.outer(*(rng.lognormal(0, 0.3, axis.size) for axis in blocks))
        return rng.poisson(2 * effects * np.exp(contrasts[..., 0])[blocks]).astype(float)

    @classmethod
    def from_events(cls, events: Any) -> Any:
        return events

    @classmethod
    def check(cls, profile: Profile, fitting: bool) -> None:
        super().check(profile, fitting)
        if profile.negative:
            raise ValueError(
                f"Negative values in data: Poisson needs counts or weights, got {profile.span}"
            )
        cls.check_size(profile, fitting, 1e20)

    @property
    def parameter_names(self) -> tuple[str, ...]:
        return ("ratio",) if self.margins else self.parameters

    @property
    def quantity(self) -> str:
        return RATIO if self.margins else "mean"

    def comparable(self) -> Family:
        """The plain Poisson law."""
        shape, rate = self.prior
        prior = shape * self.dispersion, rate * (self.dispersion if self.margins else 1)
        return replace(self, prior=prior, dispersion=1.0)
