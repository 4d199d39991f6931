"""When each report came in: by quarter if the reports say, and otherwise by year."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

_PERIOD = re.compile(r"(\d{4})(?:[ -]?q([1-4]))?", re.IGNORECASE)


class Periods(NamedTuple):
    per_year: int
    numbers: NDArray[np.float64]
    """Each report's period, counted from year zero. NaN if it is unknown."""

    @classmethod
    def of(cls, info: pd.DataFrame, by: str = "auto") -> Periods:
        years, quarters = _numbers(info, "year"), _numbers(info, "quarter")
        if np.isnan(years).all():
            raise ValueError("the reports have no year, so they cannot be followed over time")
        quarters[~np.isin(quarters, [1, 2, 3, 4])] = np.nan
        if by == "quarter" and np.isnan(quarters).all():
            raise ValueError("the reports have years but no quarters")
        has_quarters = np.isfinite(quarters).sum() > np.isfinite(years).sum() / 2
        if by == "year" or (by == "auto" and not has_quarters):
            return cls(1, years)
        # A report of unknown quarter had come in by the end of its year.
        return cls(4, 4 * years + np.nan_to_num(quarters, nan=4) - 1)

    def label(self, number: float) -> str:
        year, quarter = divmod(int(number), self.per_year)
        return str(year) if self.per_year == 1 else f"{year}Q{quarter + 1}"


def has_years(info: pd.DataFrame) -> bool:
    return not np.isnan(_numbers(info, "year")).all()


def span_periods(info: pd.DataFrame) -> bool:
    """Whether the reports span several years or quarters."""
    if not has_years(info):
        return False
    numbers = Periods.of(info).numbers
    return bool(np.nanmin(numbers) < np.nanmax(numbers))


def are_before(info: pd.DataFrame, period: Any) -> NDArray[np.bool_]:
    """Which reports came in before a period such as 2023 or "2023Q2"."""
    if not (match := _PERIOD.fullmatch(str(period).strip())):
        raise ValueError(f"a period is a year or a quarter, such as 2023 or 2023Q2, not {period!r}")
    periods = Periods.of(info, "quarter" if match[2] else "year")
    start = int(match[1]) * periods.per_year + int(match[2] or 1) - 1
    first, last = np.nanmin(periods.numbers), np.nanmax(periods.numbers)
    if not first < start <= last:
        raise ValueError(
            f"the reports run from {periods.label(first)} to {periods.label(last)}; to see what is "
            f"new, there must be some before {period} and some since"
        )
    return periods.numbers < start


def _numbers(info: pd.DataFrame, name: str) -> NDArray[np.float64]:
    columns = [column for heading, column in info.items() if str(heading).casefold() == name]
    if not columns:
        return np.full(len(info), np.nan)
    codes, labels = pd.factorize(columns[0])
    numbers = pd.to_numeric(pd.Series(labels.astype(str)), errors="coerce").to_numpy(float)
    return np.append(np.floor(numbers), np.nan)[codes]
