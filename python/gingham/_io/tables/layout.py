"""What each column of a table is for, and why.

Options, recognised formats and rules all record their decisions here. The matrix is built from
the decisions alone, and `gingham inspect` prints them.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gingham._io.tables.grid import Grid

TOLD = "an option says so"


class Role(Enum):
    DATA = "data"
    NAMES = "row names"
    ANNOTATION = "annotation"
    EMPTY = "left out"
    #: A column of text whose words are counted.
    WORDS = "words"
    #: The two keys of a long table, and its values.
    ROWS = "rows"
    COLUMNS = "columns"
    VALUES = "values"


class Decision(NamedTuple):
    role: Role
    reason: str


@dataclass
class Layout:
    grid: Grid
    #: By the column's position in the file.
    decisions: dict[int, Decision] = field(default_factory=dict)
    #: Whether a format declares that each line is a row, so that no keys are sought.
    is_wide: bool = False
    #: The lines that are no data, by what they are.
    left_out: dict[str, NDArray[np.bool_]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def decide(self, positions: Iterable[int], role: Role, reason: str) -> None:
        """Gives the role to those of the columns that have none yet."""
        fresh = [j for j in positions if j not in self.decisions]
        self.decisions |= dict.fromkeys(fresh, Decision(role, reason))

    def overrule(self, positions: Iterable[int], role: Role) -> None:
        """Gives the columns the role that an option asks for."""
        self.decisions |= dict.fromkeys(positions, Decision(role, TOLD))

    def undecided(self) -> list[int]:
        return [j for j in self.grid.columns if j not in self.decisions]

    def undecided_numbers(self) -> list[int]:
        return [j for j in self.grid.numeric if j not in self.decisions]

    def having(self, role: Role) -> list[int]:
        return sorted(j for j, decision in self.decisions.items() if decision.role is role)
