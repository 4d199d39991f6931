"""Zeros and ones."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from gingham._blocks.data.contents import Contents
from gingham._blocks.data.profile import Profile
from gingham._blocks.families.base import Family
from gingham._blocks.table_model import Floats


@dataclass(frozen=True)
class Bernoulli(Family):
    name = "bernoulli"
    parameters = ("probability",)

    @classmethod
    def for_table(cls, table: Contents) -> Family:
        """A flat prior, or one with a lopsided table's density, never worth over 100 cells."""
        density = (table.profile.non_zero + 0.5) / (table.profile.observed + 1)
        rarer = min(density, 1 - density)
        weight = min(1 / rarer, 100)
        return cls((1.0, 1.0) if rarer >= 0.1 else (weight * density, weight * (1 - density)))

    @classmethod
    def simulate(cls, rng: np.random.Generator, contrasts: Floats, blocks: Any) -> Floats:
        return rng.binomial(1, expit(contrasts[..., 0] - 0.5)[blocks]).astype(float)

    @classmethod
    def from_events(cls, events: Any) -> Any:
        return (events > 0).astype(np.int8)

    @classmethod
    def check(cls, profile: Profile, fitting: bool) -> None:
        super().check(profile, fitting)
        if not profile.binary:
            raise ValueError(
                f"the Bernoulli family needs 0 or 1 in every cell, but got {profile.span}"
            )
