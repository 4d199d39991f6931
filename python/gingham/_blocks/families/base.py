"""What the estimators, plots, simulator and commands need to know of a family."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from gingham._blocks.data.profile import Profile
from gingham._blocks.table_model import Floats, TableModel

if TYPE_CHECKING:
    from gingham._blocks.data.contents import Contents

#: The values of `block_quantity_` that are no mean.
LIKELIEST_LEVEL, RATIO = "likeliest level", "observed / expected"

#: Every family by name. Defining a subclass of `Family` adds it.
FAMILIES: dict[str, type[Family]] = {}


def family_named(name: Any) -> type[Family]:
    if not isinstance(name, str) or name not in FAMILIES:
        raise ValueError(f"family must be 'auto' or one of {', '.join(FAMILIES)}, got {name!r}")
    return FAMILIES[name]


@dataclass(frozen=True)
class Family(ABC):
    """A law for one table. Its fields are its settings, which the Rust family reads by name."""

    name: ClassVar[str]
    #: The names of a block's parameters.
    parameters: ClassVar[tuple[str, ...]]
    #: Whether the values only name levels, so that they have no mean.
    nominal: ClassVar[bool] = False
    #: Whether the values can be those of text or categories, coded from 0.
    takes_codes: ClassVar[bool] = False
    non_negative: ClassVar[bool] = False

    prior: tuple[float, ...]

    def __init_subclass__(cls) -> None:
        FAMILIES[cls.name] = cls

    @classmethod
    @abstractmethod
    def for_table(cls, table: Contents) -> Family:
        """The family with the prior and settings that suit a table."""

    @classmethod
    @abstractmethod
    def simulate(cls, rng: np.random.Generator, contrasts: Floats, blocks: Any) -> Floats:
        """A table whose blocks differ by `contrasts`, a few normal numbers for each.

        Indexing an array by row and column cluster with `blocks` gives a value for each cell.
        """

    @classmethod
    def from_events(cls, events: Any) -> Any:
        """A sparse table of this family, from one of counts."""
        raise ValueError(f"a simulated {cls.name} table cannot be sparse")

    @classmethod
    def check(cls, profile: Profile, fitting: bool) -> None:
        """Refuse what the family cannot have produced, or its arithmetic cannot hold."""
        if profile.largest == np.inf:
            raise ValueError("the table contains infinity; mark missing cells with NaN")

    @classmethod
    def check_size(cls, profile: Profile, fitting: bool, limit: float) -> None:
        if profile.largest > limit or (fitting and 0 < profile.largest < 1 / limit):
            raise ValueError(
                f"the {cls.name} family takes sizes from {1 / limit:g} to {limit:g}, "
                f"but got {profile.span}: change the units"
            )

    @property
    def settings(self) -> dict[str, Any]:
        return vars(self)

    @property
    def categories(self) -> NDArray[Any] | None:
        """The levels, if the parameters are their probabilities."""
        return None

    @property
    def n_free_parameters(self) -> int:
        return len(self.parameters)

    @property
    def parameter_names(self) -> tuple[str, ...]:
        return self.parameters

    @property
    def quantity(self) -> str:
        """What `means` gives, in words."""
        return self.parameter_names[0]

    def means(self, parameters: Floats) -> Floats:
        """The expected value of a cell under the parameters along the last axis."""
        return parameters[..., 0]

    def for_new_rows(
        self, model: TableModel, statistics: Floats, table: Contents
    ) -> tuple[TableModel, Floats]:
        """A fitted model and its block statistics, in the form that can read `table`."""
        return model, statistics

    def comparable(self) -> Family:
        """A law with the same posterior means, whose likelihoods compare between fits."""
        return self
