"""Which family a table's numbers follow, by the evidence of its columns and not of single cells."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from scipy.special import xlogy

from gingham import _core
from gingham._blocks.cleaning import Within
from gingham._blocks.data.contents import Contents
from gingham._blocks.families import Bernoulli, Family, Gaussian, Ordinal, Poisson
from gingham._blocks.table_model import Floats, ratio

#: A rating scale has whole or half points, none further than this from zero.
LONGEST_SCALE = 10
#: The share of cells that may be of another kind than the rest. One always may.
STRAYS = 0.005
#: Evidence, in nats, that chance all but never gives in a table, and seldom gives in a column.
DECISIVE, STRONG = 14.0, 5.0
#: Cliffs are sought among values up to this: marks out of 100 have one.
HIGHEST_CLIFF = 100


class Choice(NamedTuple):
    family: type[Family]
    #: The range outside which the few stray cells lie, if there are any.
    within: tuple[float, float] | None = None


def choose_family(table: Contents) -> Choice:
    profile = table.profile
    if profile.binary:
        return Choice(Bernoulli)
    # No count is so large, and arithmetic on such values could overflow.
    if profile.largest > 1e20:
        return Choice(Gaussian)
    strays = _most_strays(profile.non_zero)
    if profile.negative <= strays and _are_weights(table):
        return _counts(table)
    # A sparse table of ratings needs more rows to show as many cells.
    sparseness = table.n_rows * table.width // profile.observed
    sample = table.sample(200 * min(sparseness, 100), 48)
    whole = profile.negative <= strays and profile.fractional <= strays
    scale = rating_scale(sample)
    if whole and could_be_counts(sample, scale is not None):
        return _counts(table)
    if scale is None:
        return Choice(Gaussian)
    # The sample may lack a rare level at either end.
    points = [level for level in table.levels if _is_point(level) and abs(level) <= LONGEST_SCALE]
    lowest, highest = min(scale[0], *points), max(scale[1], *points)
    if len(table.levels) > 32:
        return Choice(Gaussian)
    inside = lowest <= profile.lowest and profile.highest <= highest
    return Choice(Ordinal, None if inside else (lowest, highest))


def _most_strays(cells: Any) -> float:
    """None in a table so small that one cell is a good part of it."""
    return max(1, STRAYS * cells) if cells >= 20 else 0


def _counts(table: Contents) -> Choice:
    if _has_codes(table):
        return Choice(Poisson, (0.0, table.profile.highest / 2))
    return Choice(Poisson, (0.0, np.inf) if table.profile.negative else None)


def _has_codes(table: Contents) -> bool:
    """Whether the highest count, with a few strays like it, is more than all the rest together.

    Such a cell would be its own row's and column's margin, and leave the others nothing to fit.
    """
    profile = table.profile
    if profile.highest <= profile.non_zero:
        return False
    rest = table.changed(Within(0.0, profile.highest / 2))
    total = rest.rows.totals(rest.model(Poisson.for_table(rest)), _core.Rule())[:, 1].sum()
    return rest.set_aside <= _most_strays(profile.non_zero) and bool(0 < total < profile.highest)


def _are_weights(table: Contents) -> bool:
    """Fractions among mostly zeros, as tf-idf gives."""
    profile = table.profile
    return 2 * profile.fractional > profile.non_zero and 3 * profile.non_zero < profile.observed


def _is_point(values: Floats | float) -> Any:
    return np.equal(np.floor(2 * values), 2 * values)


def rating_scale(sample: Floats) -> tuple[float, float] | None:
    """The lowest and highest of the points of a short scale, if all but strays are such."""
    values = sample[~np.isnan(sample)]
    points = values[_is_point(values) & (np.abs(values) <= LONGEST_SCALE)]
    if not points.size or values.size - points.size > _most_strays(np.count_nonzero(values)):
        return None
    # A stray code lies well away from the scale. Values that run on past its end are no strays.
    if np.any((np.abs(values) > LONGEST_SCALE) & (np.abs(values) < np.abs(points).max() + 4)):
        return None
    return float(points.min()), float(points.max())


def could_be_counts(sample: Floats, short: bool) -> bool:
    """Whether whole numbers vary as some mixture of Poisson laws would.

    A `short` scale that lacks zero is taken for ratings, whatever its shape.
    """
    sample = np.where(sample < 0, np.nan, np.floor(sample))
    observed = np.count_nonzero(~np.isnan(sample))
    zeros = np.count_nonzero(sample == 0)
    if short and zeros <= _most_strays(observed):
        return False
    frequencies = value_frequencies(sample)
    if cliff(frequencies.sum(axis=0)) > DECISIVE or np.mean(cliff(frequencies) > STRONG) > 0.25:
        return False
    return bool(2 * zeros > observed) or _spread_grows_as_for_counts(sample)


def value_frequencies(sample: Floats) -> Floats:
    """For each column of whole numbers, how often it holds 0, 1, 2 and so on."""
    length = int(np.clip(np.fmax.reduce(sample, axis=None, initial=1), 1, HIGHEST_CLIFF)) + 2
    cells = (sample + length * np.arange(sample.shape[1]))[sample < length]
    counts = np.bincount(cells.astype(int), minlength=sample.shape[1] * length)
    return counts.reshape(sample.shape[1], -1).astype(float)


def cliff(frequencies: Floats) -> Floats:
    """The evidence, in nats, that values end more abruptly than counts can.

    In any mixture of Poisson laws x! p(x) is log-convex (Robbins 1956). So each run of three
    values that is not is held against the one Poisson law that has its total and mean.
    """
    below, at, above = frequencies[..., :-2], frequencies[..., 1:-1], frequencies[..., 2:]
    x = np.arange(1, at.shape[-1] + 1)
    concave = at**2 * x > below * above * (x + 1)
    total = below + at + above
    # The law's weights are (1 / t, 1, c t), and their mean offset is `lean`: solve for t.
    c, lean = x / (x + 1), ratio(above - below, total)
    t = ratio(lean + np.sqrt(lean**2 + 4 * c * (1 - lean**2)), 2 * c * (1 - lean))
    t = np.where(concave, t, 1)
    expected = total / (1 / t + 1 + c * t) * np.array([1 / t, np.ones_like(t), c * t])
    found = np.array([below, at, above])
    evidence = xlogy(found, ratio(found, expected)).sum(axis=0)
    return np.where(concave, evidence, 0).max(axis=-1)


def _spread_grows_as_for_counts(sample: Floats) -> bool:
    """Whether square roots have more even noise than the values, by Box and Cox's likelihood."""
    seen = np.count_nonzero(~np.isnan(sample), axis=0)
    varies = np.fmax.reduce(sample) > np.fmin.reduce(sample)
    if not varies.any():
        return True
    sample, seen = sample[:, varies], seen[varies]
    # Anscombe's offset gives Poisson counts the most even variance.
    roots = np.sqrt(sample + 3 / 8)
    noise, noise_of_roots = _noise(sample), _noise(roots)
    evidence = 0.5 * seen @ np.log(noise / noise_of_roots) - np.nansum(np.log(2 * roots))
    dispersion = np.median(noise / np.nanmean(sample, axis=0))
    # Counts vary at least as Poisson's do, and to vary just so would be a coincidence.
    if dispersion < 0.5 and seen.sum() > 100:
        return False
    return bool(evidence + STRONG * (0.8 < dispersion < 1.25) > 0)


def _noise(sample: Floats) -> Floats:
    """Each column's variance once the few strongest patterns, such as clusters, are taken out."""
    seen, spreads = ~np.isnan(sample), np.nanstd(sample, axis=0)
    scores = np.nan_to_num((sample - np.nanmean(sample, axis=0)) / spreads)
    rank = min(4, min(sample.shape) // 4)
    if rank:
        patterns = np.linalg.eigh(scores.T @ scores)[1][:, -rank:]
        scores = (scores - scores @ patterns @ patterns.T) * seen
    freedom = np.maximum(seen.sum(axis=0) - 1 - rank, 1) * (1 - rank / sample.shape[1])
    return spreads**2 * np.maximum(np.square(scores).sum(axis=0) / freedom, 1e-12)
