"""Which family a table follows, and the prior and settings that the data suggests for it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

MOST_LEVELS = 256
LONGEST_SCALE = 10


class Profile(NamedTuple):
    """What a table's observed cells hold."""

    observed: int
    non_zero: int
    fractional: int
    lowest: float
    highest: float

    @classmethod
    def of_values(cls, values: NDArray[np.float64]) -> Profile:
        counts = (int(np.count_nonzero(own)) for own in (values, values % 1))
        return cls(values.size, *counts, values.min(initial=np.inf), values.max(initial=-np.inf))  # type: ignore[call-arg]

    @property
    def binary(self) -> bool:
        return not self.fractional and self.lowest >= 0 and self.highest <= 1


@dataclass(frozen=True)
class TableModel:
    """All that the engine is told about one table."""

    family: str
    prior: list[float]
    #: The family's own numbers; see its constructor in `src/lbm/src/family`.
    settings: list[float]
    width: int
    #: "complete", "gaps" (NaN is missing) or "stored" (so are absent sparse entries).
    coverage: str
    #: Present if the table has margins.
    column_effects: NDArray[np.float64] | None = None

    @property
    def dispersion(self) -> float:
        return self.settings[1] if self.family == "poisson" else 1.0

    def with_dispersion(self, dispersion: float) -> TableModel:
        return replace(self, settings=[self.settings[0], dispersion])

    @property
    def free_parameters(self) -> int:
        """Of one block."""
        return len(FAMILIES[self.family].parameters) or len(self.settings) - 1


class Evidence(NamedTuple):
    """What a family may ask about a table; the functions cost a visit to the data."""

    profile: Profile
    sparse: bool
    levels: Callable[[], list[float]]
    sample: Callable[[], NDArray[np.float64]]


def choose_family(profile: Profile) -> str:
    if profile.binary:
        return "bernoulli"
    short = max(-profile.lowest, profile.highest) <= LONGEST_SCALE
    if not profile.fractional and short and profile.non_zero == profile.observed:
        return "categorical"
    mostly_zero = 2 * profile.non_zero < profile.observed
    if profile.lowest >= 0 and (mostly_zero or not profile.fractional):
        return "poisson"
    return "gaussian"


def check_levels(count: int, holder: str = "the table") -> None:
    if count > MOST_LEVELS:
        raise ValueError(
            f"{holder} has over {MOST_LEVELS} distinct values, too many for the categorical "
            "family: leave out identifiers and free text, or group rare levels"
        )


def check_values(family: str, profile: Profile, fitting: bool = True) -> None:
    """Refuse what the family cannot have produced, and sizes that its arithmetic cannot hold."""
    span = f"values from {profile.lowest:g} to {profile.highest:g}"
    largest = max(-profile.lowest, profile.highest)
    if largest == np.inf:
        raise ValueError("the table contains infinity; mark missing cells with NaN")
    if family == "bernoulli" and not profile.binary:
        raise ValueError(f"the Bernoulli family needs 0 or 1 in every cell, but got {span}")
    if family == "poisson" and profile.lowest < 0:
        raise ValueError(f"Negative values in data: Poisson needs counts or weights, got {span}")
    limit = {"poisson": 1e20, "gaussian": 1e140}.get(family, np.inf)
    if largest > limit or (fitting and 0 < largest < 1 / limit):
        raise ValueError(
            f"the {family} family takes sizes from {1 / limit:g} to {limit:g}, but got {span}: "
            "change the units"
        )


def _bernoulli(evidence: Evidence) -> tuple[list[float], list[float]]:
    """Flat, or with a lopsided table's density as its mean, and never worth over 100 cells."""
    density = (evidence.profile.non_zero + 0.5) / (evidence.profile.observed + 1)
    rarer = min(density, 1 - density)
    weight = min(1 / rarer, 100)
    return [1.0, 1.0] if rarer >= 0.1 else [weight * density, weight * (1 - density)], []


def _poisson(evidence: Evidence) -> tuple[list[float], list[float]]:
    return [1.0, 0.01], [0.0, 1.0]


def _categorical(evidence: Evidence) -> tuple[list[float], list[float]]:
    levels = evidence.levels()
    check_levels(len(levels))
    return [1.0], levels


def _gaussian(evidence: Evidence) -> tuple[list[float], list[float]]:
    """A weak prior in the table's own units, from measures that outliers do not move."""
    profile, sample = evidence.profile, np.sort(evidence.sample())
    centre = float(np.median(sample)) if sample.size else profile.lowest
    distances = np.abs(sample - centre) if sample.size else np.zeros(1)
    span = profile.highest - profile.lowest
    scale = np.quantile(distances, 0.8) or distances.mean() or span or abs(centre) or 1.0
    scale = max(float(scale), 1e-6 * span)
    # Rounding to a step h makes a share h / (2 sqrt(pi)) of pairs tie, and hides h^2 / (2 pi).
    runs = np.diff(np.flatnonzero(np.r_[True, sample[1:] != sample[:-1], True]))
    ties = (runs @ (runs - 1)) / max(sample.size * (sample.size - 1), 1)
    blur = min(2 * ties**2, 0.05)
    return [centre, 0.01, 1.0, 0.01 * scale**2], [0.0 if evidence.sparse else centre, blur, scale]


class Family(NamedTuple):
    #: Gives the default prior and the settings.
    defaults: Callable[[Evidence], tuple[list[float], list[float]]]
    #: The names of a block's parameters; none if there is one for each level.
    parameters: tuple[str, ...]


FAMILIES = {
    "bernoulli": Family(_bernoulli, ("probability",)),
    "poisson": Family(_poisson, ("mean",)),
    "gaussian": Family(_gaussian, ("mean", "variance")),
    "categorical": Family(_categorical, ()),
}


def as_prior(prior: Any) -> list[float]:
    try:
        return np.asarray(prior, dtype=float).ravel().tolist()
    except (TypeError, ValueError):
        raise ValueError(f"block_prior must be 'auto' or numbers, got {prior!r}") from None
