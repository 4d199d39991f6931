"""What a table's cells hold."""

from __future__ import annotations

from typing import NamedTuple

#: The share of cells that may be of another kind than the rest, as typing errors and codes are.
STRAYS = 0.005


class Profile(NamedTuple):
    """Counts and extremes of the stored cells or, after `with_zeros`, of all of them."""

    cells: int
    missing: int
    non_zero: int
    negative: int
    fractional: int
    lowest: float
    highest: float

    def merged(self, other: Profile) -> Profile:
        return Profile(
            self.cells + other.cells,
            self.missing + other.missing,
            self.non_zero + other.non_zero,
            self.negative + other.negative,
            self.fractional + other.fractional,
            min(self.lowest, other.lowest),
            max(self.highest, other.highest),
        )

    def with_zeros(self, count: int) -> Profile:
        return self.merged(Profile(count, 0, 0, 0, 0, 0.0, 0.0)) if count else self

    @property
    def observed(self) -> int:
        return self.cells - self.missing

    @property
    def largest(self) -> float:
        return max(-self.lowest, self.highest)

    @property
    def binary(self) -> bool:
        return not self.fractional and self.lowest >= 0 and self.highest <= 1

    @property
    def most_strays(self) -> float:
        """One cell may always be a stray, unless the table is so small that it is a good part."""
        return max(1, STRAYS * self.non_zero) if self.non_zero >= 20 else 0

    @property
    def whole(self) -> bool:
        """Whether the values are whole numbers, but for strays."""
        return self.fractional <= self.most_strays

    @property
    def mostly_zero(self) -> bool:
        """Whether most values are zero and, but for strays, the rest are positive."""
        return 2 * self.non_zero < self.observed and self.negative <= self.most_strays

    @property
    def informative(self) -> int:
        """The observed cells, less any zeros beyond one for each other value."""
        return max(1, min(self.observed, 2 * self.non_zero))

    @property
    def tiny(self) -> bool:
        """Whether there are too few cells to tell one distribution from another."""
        return self.observed < 30

    @property
    def scattered(self) -> bool:
        """Whether three cells in four are zero, so that a row is known by what it has."""
        return 4 * self.non_zero < self.observed

    @property
    def thin(self) -> bool:
        """Whether nine cells in ten are zero, so that a small sample shows next to nothing."""
        return 10 * self.non_zero < self.observed

    @property
    def fits_bytes(self) -> bool:
        return not (self.missing or self.fractional or self.negative) and self.highest < 256

    @property
    def span(self) -> str:
        return f"values from {self.lowest:g} to {self.highest:g}"
