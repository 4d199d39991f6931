"""From a command's paths and reading options to reports, with an account of what was read."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from gingham import pharmacovigilance as pv
from gingham._io.text import read_columns
from gingham.cli.report.result import Input, count

_OPTIONS = ("roles", "by", "synonyms", "stop", "encoding")


@dataclass
class ReportFiles:
    paths: list[Path]
    options: dict[str, Any]

    @classmethod
    def take(cls, paths: list[Path], arguments: dict[str, Any]) -> ReportFiles:
        """Removes the reading options from a command's `arguments`."""
        return cls(paths, {name: arguments.pop(name) for name in _OPTIONS if name in arguments})

    @property
    def name(self) -> str:
        return ", ".join(path.absolute().name for path in self.paths)

    @property
    def settings(self) -> dict[str, Any]:
        return {name: getattr(value, "name", value) for name, value in self.options.items()}

    def reports(self) -> pv.Reports:
        return pv.read_paths(*self.paths, **self.options)

    def counts(self) -> pd.DataFrame:
        """The drugs-by-effects table that `--table` announces."""
        if len(self.paths) > 1 or set(self.options) - {"encoding"}:
            raise ValueError("--table takes one file, and none of the options about reports")
        return pv.read_contingency(self.paths[0], **self.options)

    def references(self, positives: Path | None, negatives: Path | None) -> list[pd.DataFrame]:
        """The known pairs as `score_ranking` takes them: none, the positives, or both kinds."""
        if negatives and not positives:
            raise ValueError("--negatives needs --positives")
        files = [file for file in (positives, negatives) if file]
        return [read_columns(file, (), required=["drug", "effect"]).astype(str) for file in files]


def describe_reports(reports: pv.Reports, name: str) -> Input:
    """What was read, and what was dropped or repaired on the way."""
    sizes = (
        (len(reports), "report"),
        (len(reports.drug_names), "drug"),
        (len(reports.effect_names), "effect"),
    )
    notes = [f"dropped {count(n, 'report')}: {reason}" for reason, n in reports.dropped.items()]
    if len(reports.unmapped):
        notes.append(f"{count(len(reports.unmapped), 'drug name')} with no known active ingredient")
    return Input(name, ", ".join(count(*size) for size in sizes), notes)
