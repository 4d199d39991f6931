"""Sample sheets: annotations in a file of their own, a line per sample."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gingham._base.names import has_names, match_names
from gingham._base.words import count
from gingham._io.files import FileError, listed
from gingham._io.formats import open_tables
from gingham._io.names import as_text
from gingham._io.options import Options
from gingham._io.tables.header import count_header_rows

# Not "None" or "-", which a sheet uses for no treatment or a negative test.
UNKNOWN = ["", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "null", "NULL", "?"]
# Three digits after the comma could be thousands.
_DECIMAL_COMMA = r"^([-+]?\d+),(\d{1,2}|\d{4,})$"


@dataclass
class SampleSheet:
    path: Path
    #: Every line as text, the first included, which may or may not be a header.
    lines: pd.DataFrame

    @classmethod
    def read(cls, path: Path, encoding: str) -> SampleSheet:
        table = open_tables(path, encoding)[0]
        # Whether the first line is a header is seen later, from the names that it matches.
        count = count_header_rows(table, Options(header=True))
        table = table.with_header()
        top = table.header
        # Only a line with gaps or repeats groups the headings. Else the next is an unusual sample.
        if count > 1 and ("" in top[1:] or len(set(top)) < len(top)):
            below, table = table.head[0].fields, table.after_first_row()
            top = [lower or upper for upper, lower in zip(top, [*below, *top], strict=False)]
        columns = table.read(names=range(table.width)).names
        fields = zip(top, columns, strict=True)
        return cls(path, pd.DataFrame([[first, *rest] for first, rest in fields], dtype=object).T)

    def count_matches(self, names: pd.Index) -> int:
        return max(self._matches(names).values(), default=0)

    def lines_for(self, infos: dict[str, pd.DataFrame]) -> tuple[str, pd.DataFrame, str]:
        """The axis of `infos` that the sheet is about, a line for each of its names, and a note."""
        axis = max(infos, key=lambda axis: self.count_matches(infos[axis].index))
        if self.count_matches(infos[axis].index):
            lines, note = self._by_name(infos[axis].index, axis)
        else:
            axis = self._axis_in_order(infos)
            lines = self._headed(len(self.lines) > len(infos[axis]))
            note = f"names no {axis}, so its lines are taken in the order of the {axis}s"
        lines = lines.mask(lines.isin(UNKNOWN)).set_axis(infos[axis].index)
        lines = lines.apply(lambda texts: texts.str.replace(_DECIMAL_COMMA, r"\1.\2", regex=True))
        return axis, lines, note

    def _matches(self, names: pd.Index) -> dict[Any, int]:
        """How many of `names` each column holds that could be the sheet's column of names.

        Scores and codes can equal numeric names by chance. So a column's values must mostly
        differ, and positions count as names only if all are there.
        """
        distinct, wanted, matches = self.lines.drop_duplicates(), _loose(names), {}
        for column, texts in distinct.items():
            if self.lines.shape[1] > 1 and 2 * texts.nunique() > len(texts):
                found = wanted.isin(_loose(texts))
                if found.all() or has_names(names):
                    matches[column] = int(found.sum())
        return matches

    def _by_name(self, names: pd.Index, axis: str) -> tuple[pd.DataFrame, str]:
        matches = self._matches(names)
        column = max(matches, key=matches.__getitem__)
        written, wanted = as_text(self.lines[column]), as_text(names)
        if _loose(wanted).nunique() == wanted.nunique():
            written, wanted = _loose(written), _loose(wanted)
        has_header = written[0] not in wanted
        lines = self._headed(has_header).set_axis(written[int(has_header) :])
        lines = lines.iloc[:, self.lines.columns != column]
        # A sheet may repeat a line, as for each lane of a sample.
        repeated = pd.DataFrame(np.c_[lines.index, lines]).duplicated().to_numpy()
        lines = lines[lines.index.isin(wanted) & ~repeated]
        if not lines.index.is_unique:
            name = names[wanted.isin(lines.index[lines.index.duplicated()])][0]
            raise FileError.at(self.path, None, f"has several different lines for {name!r}")
        found = match_names(wanted, lines.index, self.path.name, f"{axis}s", at_least=0)
        note = f"matched {(found >= 0).sum():,} of {count(len(names), axis)} by name"
        return lines.reset_index(drop=True).reindex(found), note

    def _headed(self, has_header: bool) -> pd.DataFrame:
        headings = self.lines.iloc[0] if has_header else [""] * self.lines.shape[1]
        names: list[str] = []
        for number, heading in enumerate(headings, 1):
            fallback = "label" if self.lines.shape[1] == 1 else f"{heading or 'column'} {number}"
            names.append(heading if heading and heading not in names else fallback)
        return self.lines.iloc[int(has_header) :].set_axis(names, axis=1)

    def _axis_in_order(self, infos: dict[str, pd.DataFrame]) -> str:
        """Only where order is all there is to go by: other names may mean other samples."""
        below_header = self.lines.iloc[1:]
        may_name = any(column.is_unique for _, column in below_header.items())
        for axis, info in infos.items():
            fits = len(self.lines) - len(info) in (0, 1)
            if fits and not (has_names(info.index) and may_name):
                return axis
        axis, info = next(iter(infos.items()))
        cause = (
            f"names none of the {count(len(info), axis)}: the matrix has "
            f"{listed(info.index[:3])} and this has {listed(below_header.iloc[:3, 0].tolist())}"
        )
        raise FileError.at(self.path, None, cause)


def _loose(names: Any) -> pd.Index:
    """R turns "1-A b" into "X1.A.b", and people change the case."""
    text = as_text(names).astype(str).str.replace(r"^X(?=\d)", "", regex=True)
    return text.str.casefold().str.replace(r"[\W_]", ".", regex=True)
