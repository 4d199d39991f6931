"""The cells of any tabular file, with each column known to be numbers or text."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gingham._base.advice import Advice, joined
from gingham._io.files import FileError, listed
from gingham._io.text import Texts

# Answers, levels and classes are at most this many.
MAX_CATEGORIES = 20


@dataclass
class Grid:
    """Columns are known by their positions in the file."""

    source: object
    header: Sequence[Any] | None
    lines: NDArray[np.int64]
    #: The positions of the columns of `numbers`, in order.
    numeric: list[int]
    numbers: NDArray[Any]
    text: dict[int, Texts]
    #: Reads columns again, as text.
    reread: Callable[[Sequence[int]], list[Texts]]
    notes: list[str] = field(default_factory=list)
    #: Columns that mix numbers and words, and the error to raise if they prove to be data.
    faults: dict[int, FileError] = field(default_factory=dict)
    #: Further header rows by name, with a field for each position.
    header_rows: dict[str, list[str]] = field(default_factory=dict)
    #: The index that the format declares.
    row_names: pd.Index[Any] | None = None
    #: The numbers that it gives the rows, which serve if no column names them.
    row_numbers: pd.Index[Any] | None = None
    #: The lines between rows that hold delimiters and nothing else.
    empty_lines: Sequence[int] = ()
    #: The levels of the columns of text whose format gives them an order.
    ordered: dict[int, list[Any]] = field(default_factory=dict)
    #: How text was split into cells, in words.
    dialect: str = ""
    _coded: dict[int, tuple[NDArray[Any], int]] = field(default_factory=dict)

    @cached_property
    def columns(self) -> list[int]:
        return sorted([*self.numeric, *self.text])

    @cached_property
    def _headings(self) -> list[str]:
        if self.header is None:
            return [f"column {j + 1}" for j in self.columns]
        return list(map(str, self.header))

    def heading(self, position: int) -> str:
        return self._headings[position]

    def headings(self, positions: Iterable[int]) -> list[str]:
        return list(map(self._headings.__getitem__, positions))

    def positions_of(self, heading: str) -> list[int]:
        if heading not in self._headings:
            return []
        return [j for j in self.columns if self.heading(j) == heading]

    def locate(self, name: object) -> int:
        """The column that an option names, by its heading or its number from 1."""
        found = self.positions_of(str(name)) or [j for j in self.columns if str(j + 1) == str(name)]
        if not found:
            raise self.fault(f"there is no column {name!r}, only {listed(self._headings)}")
        return found[0]

    def handle(self, position: int) -> str:
        """What an option can call the column. On the command line, commas part the headings."""
        heading = self.heading(position)
        is_plain = heading and "," not in heading and self.positions_of(heading) == [position]
        return heading if is_plain else str(position + 1)

    def as_typed(self, positions: Sequence[int]) -> list[Texts]:
        unread = [j for j in positions if j not in self.text]
        found = dict(zip(unread, self.reread(unread), strict=True)) if unread else {}
        return [found[j] if j in found else self.text[j] for j in positions]

    def values(self, position: int) -> NDArray[Any]:
        return self.numbers[:, bisect_left(self.numeric, position)]

    def sample(self, positions: Sequence[int], most_rows: int) -> NDArray[Any]:
        """Evenly spaced rows of these columns of numbers."""
        step = -(-len(self.lines) // most_rows)
        return self.numbers[::step, np.searchsorted(self.numeric, positions)]

    def holds_integers(self, position: int) -> bool:
        if position in self.text:
            return False
        values = self.values(position)
        return all(np.array_equal(part, np.floor(part)) for part in (values[:100], values))

    def is_empty(self, position: int) -> bool:
        if position in self.text:
            return list(self.text[position].distinct[:2]) == [""]
        values = self.values(position)
        return all(np.isnan(part).all() for part in (values[:100], values))

    def codes(self, position: int) -> NDArray[Any]:
        """A number from 0 for each line, which lines share if their cells are equal."""
        return self._factorized(position)[0]

    def count_distinct(self, position: int) -> int:
        return self._factorized(position)[1]

    def _factorized(self, position: int) -> tuple[NDArray[Any], int]:
        if position not in self._coded:
            if position in self.text or position in self.faults:
                column = self.as_typed([position])[0]
                self._coded[position] = column.codes, len(column.distinct)
            else:
                codes, distinct = pd.factorize(self.values(position), use_na_sentinel=False)
                self._coded[position] = codes, len(distinct)
        return self._coded[position]

    def is_distinct(self, position: int) -> bool:
        return self.count_distinct(position) == len(self.lines)

    def is_categorical(self, position: int) -> bool:
        """Whether it holds a few answers that recur, and not names or measurements."""
        return self.count_distinct(position) <= min(MAX_CATEGORIES, len(self.lines) / 2)

    def annotations(self, positions: Sequence[int]) -> dict[str, Any]:
        """These columns by heading, as numbers where that loses nothing."""
        wordy = [j for j in positions if j in self.text or j in self.faults]
        typed = dict(zip(wordy, self.as_typed(wordy), strict=True))
        found: dict[str, Any] = {}
        for j in positions:
            heading = self.heading(j) or f"column {j + 1}"
            name = f"{heading} (column {j + 1})" if heading in found else heading
            if j in typed:
                found[name] = _whole_or_text(typed[j])
            else:
                exact = self.holds_integers(j) and np.abs(self.values(j)).max() < 2**53
                found[name] = self.values(j).astype(np.int64 if exact else float)
        return found

    def fault(self, cause: str, row: int = 0) -> FileError:
        return FileError.at(self.source, int(self.lines[row]), cause)

    def question(self, doubt: str, answers: Sequence[tuple[Advice, str]]) -> FileError:
        """The error for a table with several readings: each one's option, and when to give it."""
        remedies = (advice + f" {purpose}" if purpose else advice for advice, purpose in answers)
        return self.fault(f"{doubt}; give " + joined(", or ", remedies))

    def check_numbers(self, positions: Iterable[int]) -> None:
        """Raises the error for the first word in these columns, which should be numbers."""
        wanted = set(positions)
        for position, error in self.faults.items():
            if position in wanted:
                raise error


def _whole_or_text(column: Texts) -> Any:
    texts = column.distinct
    if all(
        isinstance(t, str) and t.isdecimal() and len(t) < 19 and t == str(int(t)) for t in texts
    ):
        return texts.to_numpy().astype(np.int64)[column.codes]
    return column.spelt_out().array
