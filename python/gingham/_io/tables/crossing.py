"""How the columns of a table depend on each other: the evidence for the keys of a long table."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gingham._io.tables import headings
from gingham._io.tables.fields import DATE
from gingham._io.tables.grid import Grid

# Seconds from 1970 to 1980 and to 2100.
_UNIX_TIMES = 3.2e8, 4.1e9


class Crossing(NamedTuple):
    """How the names in two columns combine."""

    n_lines: int
    n_first: int
    n_second: int
    n_pairs: int
    #: The number of ways to take two lines of one pair, and what unrelated columns would give.
    clashes: float
    chance_clashes: float

    @classmethod
    def of(cls, grid: Grid, pair: Sequence[int]) -> Crossing:
        first, second = map(grid.codes, pair)
        n, uses = len(first), [np.bincount(first), np.bincount(second)]
        pairs = np.sort(first.astype(np.int64) * len(uses[1]) + second)
        uses.append(np.diff(np.flatnonzero(np.diff(pairs, prepend=-1, append=-1))))
        same = [float(count @ (count - 1.0)) / 2 for count in uses]
        chance = same[0] * same[1] / max(1, n * (n - 1) / 2)
        return cls(n, len(uses[0]), len(uses[1]), len(uses[2]), same[2], chance)

    @property
    def is_crossed(self) -> bool:
        """Whether neither column all but settles the other, as a probe does its gene."""
        return self.n_pairs >= 1.1 * max(self.n_first, self.n_second)

    @property
    def is_one_to_one(self) -> bool:
        return self.n_pairs < 1.1 * min(self.n_first, self.n_second)

    @property
    def is_unique(self) -> bool:
        return self.n_pairs >= 0.95 * self.n_lines

    @property
    def shuns_repeats(self) -> bool:
        """Whether pairs repeat far less than by chance. Unrelated columns do 1 time in 2,000."""
        return self.chance_clashes >= 10 and self.clashes <= self.chance_clashes / 10


def is_time(grid: Grid, position: int) -> bool:
    heading = grid.heading(position)
    if position in grid.text or headings.is_time(heading) or headings.is_value(heading):
        return headings.is_time(heading)
    low, high = np.fmin.reduce(grid.values(position)), np.fmax.reduce(grid.values(position))
    return any(_UNIX_TIMES[0] * unit < low <= high < _UNIX_TIMES[1] * unit for unit in (1, 1000))


def is_time_stamp(grid: Grid, position: int) -> bool:
    """Dates that seldom recur say when each line happened. Those that do may be a key."""
    if position not in grid.text or not DATE.fullmatch(str(grid.text[position][0])):
        return False
    return 2 * grid.count_distinct(position) > len(grid.lines)


def follows(grid: Grid, position: int, key: NDArray[Any], places: Any = slice(None)) -> bool:
    """Whether a column has one value for each of the codes that `key` has for these rows."""
    column = grid.text[position].codes if position in grid.text else grid.values(position)
    column = column[places]
    # The first lines rule most columns out.
    for lines in slice(10_000), slice(None):
        by_code = np.empty(int(key[lines].max()) + 1, column.dtype)
        by_code[key[lines]] = column[lines]
        if not np.array_equal(by_code[key[lines]], column[lines], equal_nan=True):
            return False
    return True


def may_be_key(grid: Grid, position: int) -> bool:
    """Text, or whole numbers of which next to none is missing."""
    if position in grid.text or position in grid.faults:
        return True
    sample = grid.sample([position], 1000)
    return not np.any(np.floor(sample) < sample) and np.isnan(sample).mean() < 0.02
