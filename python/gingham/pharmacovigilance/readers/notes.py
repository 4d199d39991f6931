"""The account of what a reader repaired, dropped or assumed."""

from __future__ import annotations

import os
import warnings
from collections import Counter
from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Notes:
    """Faults are counted by kind over all files, so that eighty quarters make a few lines."""

    source: object = ""
    remarks: list[str] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    examples: dict[str, str] = field(default_factory=dict)
    is_silent: bool = False

    def about(self, source: object) -> Notes:
        """The same account, with further entries put down to `source`."""
        return replace(self, source=source)

    def add(self, remark: str) -> None:
        self.remarks.append(self._placed(remark))

    def warn(self, remark: str) -> None:
        """For a file or column that is not used as its author meant."""
        if not self.is_silent:
            warnings.warn(self._placed(remark), stacklevel=2)

    def extend(self, later: Notes) -> None:
        self.remarks.extend(later.remarks)
        self.counts.update(later.counts)
        self.examples.update(later.examples | self.examples)

    def count(self, kind: str, number: int, line: int, text: str | None = None) -> None:
        """`number` faults of one kind, of which the first is `text`, on `line`."""
        self.counts[kind] += number
        place = f"{self._name}, line {line}"
        self.examples.setdefault(kind, place if text is None else f"{text[:40]!r} in {place}")

    def lines(self) -> list[str]:
        faults = [
            kind + f": {n:,} (first: {self.examples[kind]})" for kind, n in self.counts.items()
        ]
        return [*dict.fromkeys(self.remarks), *faults]

    @property
    def _name(self) -> str:
        return os.path.basename(str(self.source))

    def _placed(self, remark: str) -> str:
        return f"{self._name}: " + remark if self.source else remark
