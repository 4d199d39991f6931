"""A diagram of discs and lines, in a square of side 100, apart from how it is drawn."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple


class Disc(NamedTuple):
    #: x + iy.
    place: complex
    radius: float
    colour: str
    label: str
    #: Shown on pointing at it.
    title: str
    group: int


class Line(NamedTuple):
    #: Of a cubic Bézier curve, as x + iy.
    points: list[complex]
    width: float
    colour: str
    title: str
    #: The corners of its arrowhead, if it has one.
    head: list[complex]


@dataclass
class Diagram:
    discs: list[Disc]
    lines: list[Line]
    caption: str
    #: Whether the labels are numbers that fit on the discs, or names to write above them.
    numbered: bool
