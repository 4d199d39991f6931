"""What the fit, the estimators and the simulator need to know of a family."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from gingham import _core
from gingham._blocks.families import contrasts
from gingham._blocks.rows.contents import Contents
from gingham._blocks.rows.profile import Profile
from gingham._blocks.table import Estimator, Table, TableSettings, Transform, unchanged
from gingham._blocks.table_model import Clustering, Distribution, Floats, TableModel

#: Every family by name. Defining a subclass of `Family` adds it.
FAMILIES: dict[str, type[Family]] = {}


def family_named(name: object) -> type[Family]:
    if not isinstance(name, str) or name not in FAMILIES:
        raise ValueError(f"family must be 'auto' or one of {', '.join(FAMILIES)}, got {name!r}")
    return FAMILIES[name]


@dataclass(frozen=True)
class Family(Distribution, ABC):
    """The distribution of one table's cells, with its prior and settings."""

    #: The names of a block's parameters.
    parameters: ClassVar[tuple[str, ...]]
    #: Whether the values only name levels, so that they have no mean.
    nominal: ClassVar[bool] = False
    #: Whether the values can be those of text or categories, coded from 0.
    takes_codes: ClassVar[bool] = False
    #: Whether the values count events: they are never negative, and effects multiply them.
    counts_events: ClassVar[bool] = False
    #: Whether the values are measurements, to which effects add.
    measures: ClassVar[bool] = False
    #: The nearest family on which the effects of batches can act, if there is one.
    for_batches: ClassVar[str | None] = None
    #: The transforms that the family knows, by names that checkpoints record. The first is none.
    transforms: ClassVar[dict[str, Estimator]] = {"plain": unchanged}

    def __init_subclass__(cls) -> None:
        FAMILIES[cls.name] = cls

    # What the family offers for a table.

    @classmethod
    def is_plausible(cls, contents: Contents) -> bool:
        """Whether the family should compete for numbers that are not all 0 or 1."""
        return False

    @classmethod
    def is_implied_by(cls, settings: TableSettings) -> bool:
        """Whether a setting was given that only this family has."""
        return False

    @classmethod
    def plausible_transforms(cls, contents: Contents, settings: TableSettings) -> list[str]:
        """Those that should compete. A tie goes to the earlier."""
        return ["plain"]

    @classmethod
    def strays(cls, contents: Contents) -> Transform | None:
        """What sets aside the few cells that the family cannot hold, where it is plausible."""
        return None

    @classmethod
    @abstractmethod
    def for_table(cls, table: Contents) -> Family:
        """The family with the prior and settings that suit a table."""

    @classmethod
    def plain_table(cls, contents: Contents, settings: TableSettings) -> Table:
        """The cells as they are, under this family."""
        strays = cls.strays(contents) if settings.family == "auto" else None
        contents = strays.corrected(contents) if strays else contents
        cls.check(contents.profile, fitting=True)
        contents = replace(contents, rows=contents.rows.compacted(contents.profile.fits_bytes))
        family = cls.for_table(contents)
        if not isinstance(settings.prior, str):
            family = replace(family, prior=settings.prior)
        plain = family.plain_model(contents, settings)
        return Table.of(contents, (strays,) if strays else (), settings, plain)

    def plain_model(self, contents: Contents, settings: TableSettings) -> TableModel:
        return contents.model(self)

    def cost(self, table: Table, clustering: Clustering) -> float:
        """In nats, whatever the ICL takes as given, and a rival family does not."""
        return 0.0

    def for_last_sweeps(self, table: Table, clustering: Clustering) -> Table:
        """The table on which to place the rows and columns, once the blocks are known."""
        return table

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

    # How to read a fitted table.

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

    def holds(self, values: Floats) -> NDArray[np.bool_]:
        """Which values the fitted family takes as observed."""
        return ~np.isnan(values)

    def note(self) -> str | None:
        """Any setting that the user needs telling, if no transform has more to say."""
        return None

    def contrasts(self, table: Table, rule: _core.Rule) -> contrasts.Contrasts:
        """For a table that was searched under this family."""
        return contrasts.of_numbers(table, rule, contrasts.moments(table, table.rows, rule))

    def features(self, cells: Any) -> Any:
        """Some rows, dense or sparse, as numbers between which distances mean something."""
        return cells

    def for_new_rows(
        self, model: TableModel, statistics: Floats, table: Contents
    ) -> tuple[TableModel, Floats]:
        """A fitted model and its block statistics, in the form that can read `table`."""
        return model, statistics

    def comparable(self) -> Family:
        """A distribution with the same posterior means, whose likelihoods compare between fits."""
        return self

    # Simulation.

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
