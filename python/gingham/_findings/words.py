"""Numbers and names as people read them."""

from __future__ import annotations

from typing import Any

import pandas as pd


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def some(names: Any, most: int = 5) -> str:
    """The first few names."""
    return ", ".join(map(str, names[:most])) + ", …" * (len(names) > most)


def amount(value: float) -> str:
    """Three significant digits or a whole number, for a sentence."""
    return f"{value:,.0f}" if 999.5 <= abs(value) < 1e15 else f"{value:.3g}"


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


def cut(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"
