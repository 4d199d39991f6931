"""Numbers and names as people read them."""

from __future__ import annotations

from itertools import accumulate
from typing import Any

import pandas as pd


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(names: Any, most: int = 5) -> str:
    """The first few names."""
    return ", ".join(map(str, names[:most])) + ", …" * (len(names) > most)


def fitting(names: Any, length: int) -> int:
    """How many of the first names fit in a list of this length, and at least one."""
    ends = accumulate(len(str(name)) + len(", ") for name in names)
    return max(1, sum(end <= length for end in ends))


def amount(value: float) -> str:
    """Three significant digits or a whole number, for a sentence."""
    return f"{value:,.0f}" if 999.5 <= abs(value) < 1e15 else f"{value:.3g}"


def share(value: float) -> str:
    """A percentage that is 0% or 100% only when it is exactly so."""
    if 0 < value < 0.005:
        return "under 1%"
    return "over 99%" if 0.995 <= value < 1 else f"{value:.0%}"


def readable(value: object) -> str:
    """A cell for people: three or four significant digits, and only characters that print."""
    if value is None or value is pd.NA or value != value:
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return amount(value).replace(",", "")
    text = str(value)
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)


def short(name: object, length: int = 24) -> str:
    return cut(readable(str(name)), length)


def cut(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"
