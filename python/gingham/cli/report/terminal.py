"""A result in a few lines of text."""

from __future__ import annotations

import shutil
from collections.abc import Iterator

import pandas as pd

from gingham.cli.report.result import Result, readable

MOST_LINES = 12


def describe(result: Result) -> str:
    lines = []
    for given in result.inputs:
        lines += [f"{given.name}: {given.size}", *(f"  - {note}" for note in given.notes)]
    lines += ["", result.headline]
    if len(result.overview):
        lines += ["", *_columns(result.overview.head(MOST_LINES))]
    if (more := len(result.overview) - MOST_LINES) > 0:
        lines.append(f"  and {more:,} more")
    if result.remarks:
        lines += ["", *result.remarks]
    return "\n".join(map(readable, lines))


def _columns(frame: pd.DataFrame) -> Iterator[str]:
    columns = []
    for heading, column in frame.items():
        cells = [_cut(readable(cell), 44) for cell in [heading, *column.tolist()]]
        justify = str.rjust if column.dtype.kind in "iuf" else str.ljust
        columns.append([justify(cell, max(map(len, cells))) for cell in cells])
    width = shutil.get_terminal_size((160, 24)).columns
    return (_cut("  ".join(["", *line]).rstrip(), width) for line in zip(*columns, strict=True))


def _cut(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"
