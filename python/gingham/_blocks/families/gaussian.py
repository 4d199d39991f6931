"""Measurements."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from gingham import _core
from gingham._blocks.families import contrasts
from gingham._blocks.families.base import Family
from gingham._blocks.rows.contents import Contents
from gingham._blocks.rows.profile import Profile
from gingham._blocks.table import Estimator, Table, TableSettings, unchanged
from gingham._blocks.table_model import WEAK, Clustering, Floats, Moments, TableModel
from gingham._blocks.transforms import ratings, scales
from gingham._blocks.transforms.row_effects import with_row_effects

SAMPLE_CELLS = 20_000


@dataclass(frozen=True)
class Gaussian(Moments, Family):
    parameters = ("mean", "variance")
    measures = True
    for_batches = "gaussian"
    transforms: ClassVar[dict[str, Estimator]] = {
        "original": unchanged,
        "standard": partial(scales.by_column, ranks=False, fixed=True),
        "ranks": partial(scales.by_column, ranks=True, fixed=True),
        "own scales, from standard": partial(scales.by_column, ranks=False, fixed=False),
        "own scales, from ranks": partial(scales.by_column, ranks=True, fixed=False),
        "shared ranks": scales.shared_ranks,
        "row effects": partial(with_row_effects, ranks=False),
        "shared ranks, row effects": partial(with_row_effects, ranks=True),
        "ratings": ratings.with_rating_effects,
    }

    @classmethod
    def is_plausible(cls, contents: Contents) -> bool:
        return not (contents.profile.mostly_zero or contents.rating_scale)

    @classmethod
    def plausible_transforms(cls, contents: Contents, settings: TableSettings) -> list[str]:
        if settings.scaling != "auto":
            return [settings.scaling]
        if ratings.may_be_ratings(contents, settings) and ratings.is_bounded(contents):
            return ["ratings"]
        names = ["original", "shared ranks"] if contents.width > 1 else ["original"]
        if scales.columns_can_differ(contents):
            names += ["own scales, from ranks", "own scales, from standard"]
        # Effects would fill the absent zeros, and those of whole numbers are Poisson's margins.
        if settings.margins and not (contents.absent_zeros or contents.profile.whole):
            names += ["row effects", "shared ranks, row effects"]
        return names

    def for_last_sweeps(self, table: Table, clustering: Clustering) -> Table:
        return scales.with_own_variances(table) if "shared ranks" in table.candidate else table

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

    def cost(self, table: Table, clustering: Clustering) -> float:
        """Whole numbers that come in steps have a step's worth of density as their probability."""
        profile, gaps = table.contents.profile, np.diff(table.contents.levels)
        whole = not profile.fractional and profile.largest < 2**53 and len(gaps)
        return -profile.observed * np.log(np.gcd.reduce(gaps.astype(np.int64))) if whole else 0.0

    def contrasts(self, table: Table, rule: _core.Rule) -> contrasts.Contrasts:
        return contrasts.of_numbers(table, rule, table.rows.audit([table.model], rule)[0].totals)

    def for_new_rows(
        self, model: TableModel, statistics: Floats, table: Contents
    ) -> tuple[TableModel, Floats]:
        """The features are moved to a centre of zero if a sparse matrix is to skip its zeros."""
        if not table.absent_zeros:
            return model, statistics
        (n, first, second), shift = np.moveaxis(statistics, -1, 0), self.centre / self.scale
        moved = np.stack([n, first + shift * n, second + shift * (2 * first + shift * n)], -1)
        return replace(model, family=replace(self, centre=0.0)), moved
