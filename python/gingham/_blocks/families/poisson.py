"""Counts, and weights that are mostly zero."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp

from gingham import _core
from gingham._blocks.families import contrasts
from gingham._blocks.families.base import Family
from gingham._blocks.rows.contents import Contents
from gingham._blocks.rows.profile import Profile
from gingham._blocks.table import Estimator, Table, TableSettings, Transform, unchanged
from gingham._blocks.table_model import Clustering, Floats, Moments, TableModel
from gingham._blocks.transforms import dispersion
from gingham._blocks.transforms.corrections import Within
from gingham._blocks.transforms.margins import cost_of_margins, with_margins

#: Single precision holds the sums of counts up to this size.
LARGEST = 1e20


@dataclass(frozen=True)
class Poisson(Family):
    name = "poisson"
    parameters = ("mean",)
    counts_events = True
    for_batches = name
    transforms: ClassVar[dict[str, Estimator]] = {
        "plain": unchanged,
        "dispersed": dispersion.dispersed,
        "undispersed": dispersion.undispersed,
    }

    margins: bool = False
    #: The variance per unit of mean.
    dispersion: float = 1.0

    @classmethod
    def is_plausible(cls, contents: Contents) -> bool:
        profile = contents.profile
        if profile.negative > profile.most_strays or profile.largest > LARGEST:
            return False
        # Answers on a short scale that never reach zero count nothing.
        has_zeros = profile.observed - profile.non_zero > profile.most_strays
        return profile.mostly_zero or (profile.whole and (has_zeros or not contents.rating_scale))

    @classmethod
    def is_implied_by(cls, settings: TableSettings) -> bool:
        return settings.dispersion != "auto"

    @classmethod
    def plausible_transforms(cls, contents: Contents, settings: TableSettings) -> list[str]:
        if settings.dispersion != "auto":
            return ["plain"]
        if not contents.profile.whole:
            return ["dispersed"]
        return ["plain"] if contents.profile.tiny else ["dispersed", "undispersed"]

    @classmethod
    def strays(cls, contents: Contents) -> Transform | None:
        """Negative values, and a code such as 999999999 that is more than all the rest together.

        Such a cell would be its own row's and column's margin, and leave the others nothing to fit.
        """
        profile = contents.profile
        if profile.highest > profile.non_zero:
            below = Within(0.0, profile.highest / 2)
            rest = below.corrected(contents)
            total = rest.rows.totals(rest.model(Moments()), _core.Rule())[:, 1].sum()
            if rest.set_aside <= profile.most_strays and 0 < total < profile.highest:
                return below
        return Within(0.0, np.inf) if profile.negative else None

    @classmethod
    def for_table(cls, table: Contents) -> Family:
        return cls((1.0, 0.01))

    def plain_model(self, contents: Contents, settings: TableSettings) -> TableModel:
        model = contents.model(self)
        if settings.dispersion != "auto":
            model = model.with_settings(dispersion=float(settings.dispersion))
        return with_margins(contents.rows, model) if settings.margins else model

    def cost(self, table: Table, clustering: Clustering) -> float:
        if table.plain.column_effects is None:
            return 0.0
        margins = table.row_effects, table.plain.column_effects
        # Ratios average 1, so a prior that is wider than that overcharges for each block.
        overcharge = math.prod(clustering.n_clusters) * (
            self.prior[1] - 1 - math.log(self.prior[1])
        )
        return cost_of_margins(*margins, self.dispersion, table.rows.weights) - overcharge

    def for_last_sweeps(self, table: Table, clustering: Clustering) -> Table:
        if isinstance(table.transform, dispersion.Dispersion):
            return dispersion.undamped(table, clustering)
        is_estimated = isinstance(table.transform, dispersion.CommonDispersion)
        return dispersion.dispersed(table, clustering) if is_estimated else table

    def note(self) -> str | None:
        note = f"The variance is {self.dispersion:.3g} times the mean."
        return None if self.dispersion == 1 else note

    def contrasts(self, table: Table, rule: _core.Rule) -> contrasts.Contrasts:
        if not self.margins:
            return super().contrasts(table, rule)
        totals = table.rows.totals(table.model, rule) / self.dispersion
        strength = contrasts.excess(totals[:, 1:], totals[:, :1])
        return contrasts.Contrasts(*contrasts.means_in_units(table, rule), strength)

    def features(self, cells: Any) -> Any:
        """Square roots, which give all counts about one variance. With margins, of rows' shares."""
        cells = sp.csr_array(cells)
        values, lengths = np.maximum(cells.data, 0), np.diff(cells.indptr)
        if self.margins:
            counts = sp.csr_array((np.nan_to_num(values), cells.indices, cells.indptr), cells.shape)
            values /= np.repeat(np.maximum(counts.sum(axis=1), 1e-30), lengths)
        return sp.csr_array((np.sqrt(values), cells.indices, cells.indptr), cells.shape)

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
        cls.check_size(profile, fitting, LARGEST)

    @property
    def parameter_names(self) -> tuple[str, ...]:
        return ("ratio",) if self.margins else self.parameters

    @property
    def quantity(self) -> str:
        return "observed / expected" if self.margins else "mean"

    def comparable(self) -> Family:
        """The plain Poisson distribution."""
        shape, rate = self.prior
        prior = shape * self.dispersion, rate * (self.dispersion if self.margins else 1)
        return replace(self, prior=prior, dispersion=1.0)
