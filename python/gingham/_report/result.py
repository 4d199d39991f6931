"""What a command found, apart from how it is shown."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from gingham._core import VERSION
from gingham._report.charts import Chart
from gingham._report.diagrams import Diagram
from gingham._report.maps import Map

#: A label and a line of text.
Fact = tuple[str, str]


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
    folded: bool = False
    #: Its share of the page, which holds about 20,000 lines of eight short columns in a megabyte.
    most_bytes: int = 400_000


@dataclass
class Picture:
    title: str
    #: Put off, since only a page needs it.
    make: Callable[[], Chart | Map | Diagram]
    folded: bool = False


@dataclass
class Card:
    """One finding. Its title and facts are always in view, and a click unfolds the rest."""

    anchor: str
    title: str
    facts: list[Fact] = field(default_factory=list)
    details: list[Fact] = field(default_factory=list)
    frames: dict[str, pd.DataFrame] = field(default_factory=dict)
    #: Put off, since only a page needs it.
    map: Callable[[], Map] | None = None
    #: Lesser findings that belong with this one.
    related: list[Card] = field(default_factory=list)
    #: For each fact, the anchor of the card that it leads to.
    links: list[str] = field(default_factory=list)


@dataclass
class Section:
    """A part of the page, ahead of the plots and the tables."""

    anchor: str
    title: str
    caption: str = ""
    cards: list[Card] = field(default_factory=list)
    map: Callable[[], Map] | None = None
    pictures: list[Picture] = field(default_factory=list)
    #: Whether the cards may lie side by side.
    tiled: bool = False
    chart: Callable[[], Chart] | None = None


@dataclass(kw_only=True)
class Result:
    command: str
    headline: str
    inputs: list[Input]
    settings: dict[str, Any]
    #: Single values, for scripts.
    findings: dict[str, Any]
    #: The main findings, for JSON. People see it too, unless there is a `digest`.
    overview: pd.DataFrame
    tables: list[Table]
    #: Slow to make, so added to `tables` only if they are written or shown.
    late_tables: Iterator[Table] = field(default_factory=lambda: iter(()))
    #: What the terminal shows.
    digest: list[Card] = field(default_factory=list)
    sections: list[Section] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)
    #: Saved as `name`.gingham.
    models: dict[str, Any] = field(default_factory=dict)
    #: The `Preprocessor` that the models' data went through, which is saved with them.
    preparation: Any = None
    #: Other files, each with the function that writes it.
    files: dict[str, Callable[[Path], object]] = field(default_factory=dict)
    #: The same, for those whose failure should cost only a warning.
    optional_files: dict[str, Callable[[Path], object]] = field(default_factory=dict)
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
