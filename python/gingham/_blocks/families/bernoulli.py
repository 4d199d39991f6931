"""Zeros and ones."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy.special import expit

from gingham._blocks.families.base import Family
from gingham._blocks.families.poisson import Poisson
from gingham._blocks.rows.contents import Contents
from gingham._blocks.rows.profile import Profile
from gingham._blocks.table import Estimator, Table, TableSettings, unchanged
from gingham._blocks.table_model import Clustering, Floats
from gingham._blocks.transforms.margins import RATIO_PRIOR, Presence


def _with_margins(table: Table, clustering: Clustering | None) -> Table:
    """With margins, for as long as they describe the table better than its blocks alone do."""
    if not clustering:
        return Presence.of(table, table.contents.model(Poisson(RATIO_PRIOR)))
    return max(table.untransformed(), table, key=lambda rival: rival.log_marginal(clustering)[1])


@dataclass(frozen=True)
class Bernoulli(Family):
    name = "bernoulli"
    parameters = ("probability",)
    for_batches = "poisson"
    transforms: ClassVar[dict[str, Estimator]] = {"plain": unchanged, "margins": _with_margins}

    @classmethod
    def plausible_transforms(cls, contents: Contents, settings: TableSettings) -> list[str]:
        """In a table of mostly zeros, as of purchases or words, some rows are just more active."""
        profile = contents.profile
        # A user who names the family or its prior gets the paper's model.
        allowed = settings.margins and settings.family == "auto" and isinstance(settings.prior, str)
        if not (allowed and profile.mostly_zero and profile.non_zero):
            return ["plain"]
        return ["margins", "plain"] if profile.scattered else ["plain", "margins"]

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
