"""A result in a few lines of text."""

from __future__ import annotations

import shutil
from collections.abc import Iterator

import pandas as pd

from gingham._base.words import cut, readable
from gingham._report.result import Card, Result

MOST_LINES = 12
_WIDEST_CELL, _WIDEST_LABEL = 44, 40


def describe(result: Result) -> str:
    width = shutil.get_terminal_size((160, 24)).columns
    lines = []
    for given in result.inputs:
        lines += [f"{given.name}: {given.size}", *(f"  - {note}" for note in given.notes)]
    lines += ["", result.headline]
    for card in result.digest:
        lines += ["", *(cut(line, width) for line in _card(card))]
    if len(result.overview) and not result.digest:
        lines += ["", *(cut(line, width) for line in _columns(result.overview))]
    if result.remarks:
        lines += ["", *result.remarks]
    return "\n".join(map(readable, lines))


def _card(card: Card) -> Iterator[str]:
    yield card.title
    labels = [cut(label, _WIDEST_LABEL) for label, _ in card.facts]
    indent = max(map(len, labels), default=0)
    for label, (_, text) in zip(labels, card.facts, strict=True):
        yield f"  {label:{indent}}  {text}"


def _columns(frame: pd.DataFrame) -> Iterator[str]:
    columns = []
    for heading, column in frame.head(MOST_LINES).items():
        cells = [cut(readable(cell), _WIDEST_CELL) for cell in [heading, *column.tolist()]]
        justify = str.rjust if column.dtype.kind in "iuf" else str.ljust
        columns.append([justify(cell, max(map(len, cells))) for cell in cells])
    for line in zip(*columns, strict=True):
        yield "  ".join(["", *line]).rstrip()
    if len(frame) > MOST_LINES:
        yield f"  and {len(frame) - MOST_LINES:,} more"
