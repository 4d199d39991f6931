"""How columns of numbers compare with the bulk of their table."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gingham._io.matrices.sheet import Sheet

Mask = NDArray[np.bool_]

# Values are compared on this many rows, and on this many columns from each end and the middle.
_SAMPLED_ROWS, _SAMPLED_COLUMNS = 400, 32
# The bulk of the columns have a trait if this share of them do.
BULK = 0.75
# It takes this many columns to show what is usual.
FEWEST = 4
# Likert answers, ratings and genotypes have at most this many levels.
SCALE_POINTS = 11
# Library sizes differ by up to the first factor. The second is a different quantity.
SAME_SIZE, _OTHER_SIZE = 4, 30
# Samples of one set of genes agree at least this well, and replicates closely.
_AGREEMENT, _CLOSE_AGREEMENT = 0.6, 0.8
# Fewer rows give no reliable correlation or share.
_FEW_ROWS = 30


@dataclass(frozen=True)
class Traits:
    """Of each column of a sample of rows."""

    sample: NDArray[np.float64]
    #: The median size of the values other than 0.
    size: NDArray[np.float64]
    n_levels: NDArray[np.intp]
    is_whole: Mask
    #: Whether it has enough values other than 0 to judge by.
    is_used: Mask
    negative_share: NDArray[np.float64]

    @classmethod
    def of(cls, sheet: Sheet, columns: list[int]) -> Traits:
        sample = sheet.sample(columns, _SAMPLED_ROWS)
        sizes = np.sort(np.where(sample == 0, np.nan, np.abs(sample)), axis=0)
        n_used = np.count_nonzero(sizes > 0, axis=0)
        middle = sizes[n_used // 2 % len(sizes), np.arange(sample.shape[1])]
        n_levels = 1 + np.count_nonzero(np.diff(np.sort(sample, axis=0), axis=0) > 0, axis=0)
        is_whole = ~np.any(sample != np.floor(sample), axis=0, where=~np.isnan(sample))
        return cls(sample, middle, n_levels, is_whole, n_used >= 5, np.mean(sample < 0, axis=0))

    @property
    def every(self) -> Mask:
        return np.ones(len(self.size), bool)

    def is_on_scale(self) -> Mask:
        """Which columns hold a few small whole numbers."""
        return self.is_whole & ~np.any(np.abs(self.sample) >= SCALE_POINTS, axis=0)

    def is_measurement(self) -> Mask:
        """Which have many levels, and are neither on a scale nor small counts."""
        return (self.n_levels > SCALE_POINTS) & (~self.is_whole | (self.size >= SCALE_POINTS))

    def is_scale(self, bulk: Mask) -> bool:
        return _is_usual(self.is_on_scale()[bulk])

    def has_one_size(self, bulk: Mask) -> bool:
        return _is_usual(self._off_by(bulk)[bulk & self.is_used] < SAME_SIZE)

    @cached_property
    def _centred_ranks(self) -> NDArray[np.float64]:
        ranks = pd.DataFrame(self.sample).rank(pct=True)
        return np.nan_to_num((ranks - ranks.mean()).to_numpy())

    def agreement(self, bulk: Mask) -> NDArray[np.float64]:
        """The rank correlation of each column with the mean of the others in `bulk`."""
        ranks = self._centred_ranks
        others = ranks[:, bulk].sum(axis=1, keepdims=True) - ranks * bulk
        norms = np.linalg.norm(ranks, axis=0) * np.linalg.norm(others, axis=0)
        return np.sum(ranks * others, axis=0) / np.maximum(norms, 1e-12)

    def are_samples(self, bulk: Mask, least_agreement: float = _AGREEMENT) -> bool:
        """Whether they measure the same rows on one scale, and so rise and fall together."""
        if not self.has_one_size(bulk) or self.is_scale(bulk):
            return False
        return bool(np.median(self.agreement(bulk)[bulk]) > least_agreement)

    def are_one_kind(self, bulk: Mask) -> bool:
        """Whether they are many and of one size, or samples on enough rows to tell."""
        if bulk.sum() >= 2 * FEWEST:
            return self.has_one_size(bulk)
        return len(self.sample) >= _FEW_ROWS and self.are_samples(bulk)

    def differ_in_kind(self, bulk: Mask) -> Mask:
        """Fractions among whole numbers, signs among sizes, either's reverse, and constants."""
        judged = bulk & self.is_used
        odd = np.zeros(len(bulk), bool)
        for trait in self.is_whole, ~self.is_whole, self.n_levels > 1:
            odd |= ~trait & _is_usual(trait[judged])
        odd |= (self.negative_share > 0.1) & _is_usual(self.negative_share[judged] == 0)
        odd |= (
            (self.negative_share == 0)
            & _is_usual(self.negative_share[judged] > 0.3)
            & (len(self.sample) >= _FEW_ROWS)
        )
        return odd & self.is_used

    def differ_in_size(self, bulk: Mask, factor: float = _OTHER_SIZE) -> Mask:
        """Larger or smaller by this factor than columns of one size."""
        is_telling = len(self.sample) >= _FEW_ROWS and self.has_one_size(bulk)
        return (self._off_by(bulk) > factor) & self.is_used & is_telling

    def are_unrelated(self, bulk: Mask) -> Mask:
        """Which columns do not rise and fall with samples that do so together."""
        if len(self.sample) < _FEW_ROWS or len(bulk) <= FEWEST or not self.are_samples(bulk):
            return np.zeros(len(bulk), bool)
        agreement = self.agreement(bulk)
        usual = np.median(agreement[bulk])
        # Where samples agree only loosely, one of their size may be another condition.
        stand_out = (usual > _CLOSE_AGREEMENT) | self.differ_in_size(bulk, SAME_SIZE)
        return (agreement < usual / 2) & self.is_used & stand_out

    def _off_by(self, bulk: Mask) -> NDArray[np.float64]:
        """The factor between each column's size and the usual one."""
        sizes = np.log(self.size)
        judged = sizes[bulk & self.is_used]
        return np.exp(np.abs(sizes - np.median(judged)).clip(max=50)) if len(judged) else sizes


def some_of(columns: list[int]) -> list[int]:
    """Those at both ends, and as many evenly spaced between."""
    inner = columns[_SAMPLED_COLUMNS:-_SAMPLED_COLUMNS]
    middle = inner[:: 1 + len(inner) // _SAMPLED_COLUMNS]
    return sorted({*columns[:_SAMPLED_COLUMNS], *middle, *columns[-_SAMPLED_COLUMNS:]})


def _is_usual(trait: Mask) -> bool:
    return bool(len(trait) and trait.mean() >= BULK)


def identical_columns(values: NDArray[Any]) -> list[tuple[int, int]]:
    """Pairs of columns that are the same in every row, and too varied to be so by chance."""
    sample = np.nan_to_num(np.asarray(values[:: 1 + len(values) // 64], float), posinf=0, neginf=0)
    sums = pd.Series(np.einsum("i,ij->j", np.sin(np.arange(len(sample)) + 1.0) / 100, sample))
    pairs = []
    for later in np.flatnonzero(sums.duplicated() & (sums != 0))[:100].tolist():
        earlier = int(np.argmax(sums == sums[later]))
        if len(np.unique(sample[:, later])) > SCALE_POINTS and np.array_equal(
            values[:, earlier], values[:, later], equal_nan=True
        ):
            pairs.append((earlier, later))
    return pairs
