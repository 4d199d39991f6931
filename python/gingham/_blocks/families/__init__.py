"""The distributions that cells can follow. Each has a file here and one in `src/lbm/src/family`."""

from gingham._blocks.families.base import FAMILIES, Family, family_named
from gingham._blocks.families.bernoulli import Bernoulli
from gingham._blocks.families.categorical import Categorical
from gingham._blocks.families.gaussian import Gaussian
from gingham._blocks.families.ordinal import Ordinal
from gingham._blocks.families.poisson import Poisson
from gingham._blocks.rows.contents import Contents

__all__ = [
    "FAMILIES",
    "Bernoulli",
    "Categorical",
    "Family",
    "Gaussian",
    "Ordinal",
    "Poisson",
    "family_named",
    "plausible_families",
]


def plausible_families(contents: Contents, asked: str) -> list[type[Family]]:
    """The family that was asked for, or those that could have given these numbers."""
    if not contents.profile.observed:
        raise ValueError("every cell of the table is missing")
    if asked != "auto":
        return [family_named(asked)]
    if contents.profile.binary:
        return [Bernoulli]
    numeric: list[type[Family]] = [Poisson, Ordinal, Gaussian]
    found = [family for family in numeric if family.is_plausible(contents)]
    return (found[:1] if contents.profile.tiny else found) or [Gaussian]
