"""A table from any tabular file, with each column known to be numbers or text."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gingham._io.files import FileError


@dataclass
class Sheet:
    """Columns are known by their positions in the file."""

    source: object
    header: Sequence[Any] | None
    lines: NDArray[np.int64]
    numeric: list[int]
    numbers: NDArray[Any]
    text: dict[int, pd.Categorical[Any]]
    reread: Callable[[int], pd.Categorical[Any]]
    notes: list[str] = field(default_factory=list)

    @property
    def columns(self) -> list[int]:
        return sorted([*self.numeric, *self.text])

    def heading(self, position: int) -> str:
        return f"column {position + 1}" if self.header is None else str(self.header[position])

    def as_typed(self, position: int) -> pd.Categorical[Any]:
        return self.text[position] if position in self.text else self.reread(position)

    def values(self, position: int) -> NDArray[Any]:
        return self.numbers[:, self.numeric.index(position)]

    def holds_integers(self, position: int) -> bool:
        return position not in self.text and bool(np.all(self.values(position) % 1 == 0))

    def fault(self, cause: str, row: int = 0) -> FileError:
        return FileError.at(self.source, int(self.lines[row]), cause)
