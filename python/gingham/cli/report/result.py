"""What a command found, apart from how it is shown."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from gingham._core import VERSION

_WIDE_PICTURES = {
    "before_and_after": (11, 5),
    "tables": (11, 5.5),
    "signals": (10, 6.5),
    "matrix": (8, 6),
}


@dataclass
class Input:
    name: str
    size: str
    #: What was done to it, in order.
    notes: list[str] = field(default_factory=list)


@dataclass
class Table:
    """Written whole to `name`.csv. The page shows `excerpt`, or else as much as fits."""

    name: str
    title: str
    frame: pd.DataFrame
    caption: str = ""
    excerpt: pd.DataFrame | None = None


class Picture:
    """A call to a function of `gingham.plot`, put off so that only a report imports matplotlib."""

    def __init__(self, title: str, function: str, *arguments: Any, **options: Any) -> None:
        self.title, self.function, self.arguments, self.options = (
            title,
            function,
            arguments,
            options,
        )
        self.size = _WIDE_PICTURES.get(function, (5.5, 4.2))


@dataclass(kw_only=True)
class Result:
    command: str
    headline: str
    inputs: list[Input]
    settings: dict[str, Any]
    #: Single values, for scripts.
    findings: dict[str, Any]
    #: The lines for the terminal and for JSON.
    overview: pd.DataFrame
    tables: list[Table]
    pictures: list[Picture]
    #: Saved as `name`.gingham.
    models: dict[str, Any] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def summary(self) -> dict[str, Any]:
        """What ``--json`` prints. It holds no times, so the same run gives the same text."""
        return {
            "command": self.command,
            "version": VERSION,
            "headline": self.headline,
            "inputs": list(map(vars, self.inputs)),
            "settings": self.settings,
            **self.findings,
            "overview": json.loads(self.overview.to_json(orient="records", double_precision=15)),
            "remarks": self.remarks,
            "warnings": self.warnings,
        }


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def some(names: Any, most: int = 5) -> str:
    """The first few names, for a cell of a table."""
    return ", ".join(map(str, names[:most])) + ", …" * (len(names) > most)


def readable(value: object) -> str:
    """A cell for people: three or four significant digits, and only characters that print."""
    if value is None or value is pd.NA or value != value:
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.0f}" if 999.5 <= abs(value) < 1e15 else f"{value:.3g}"
    text = str(value)
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)
