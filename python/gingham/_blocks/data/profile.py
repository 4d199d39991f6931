"""What a table's cells hold."""

from __future__ import annotations

from typing import NamedTuple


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
    def fits_bytes(self) -> bool:
        return not (self.missing or self.fractional or self.negative) and self.highest < 256

    @property
    def span(self) -> str:
        return f"values from {self.lowest:g} to {self.highest:g}"
