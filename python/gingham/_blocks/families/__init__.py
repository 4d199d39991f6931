"""The laws that cells can follow. Each has a file here and one in `src/lbm/src/family`."""

from gingham._blocks.families.base import FAMILIES, Family, family_named
from gingham._blocks.families.bernoulli import Bernoulli
from gingham._blocks.families.categorical import Categorical
from gingham._blocks.families.gaussian import Gaussian
from gingham._blocks.families.ordinal import Ordinal
from gingham._blocks.families.poisson import Poisson

__all__ = [
    "FAMILIES",
    "Bernoulli",
    "Categorical",
    "Family",
    "Gaussian",
    "Ordinal",
    "Poisson",
    "family_named",
]
