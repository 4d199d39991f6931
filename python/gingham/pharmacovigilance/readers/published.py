"""Contingency tables as they are published: counts of pairs, without the reports."""

from __future__ import annotations

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import NDArray

from gingham._base.advice import option
from gingham._base.input import as_matrix
from gingham._base.labelled import LabelledMatrix
from gingham._io.files import FileError, reading
from gingham._io.formats import NoTableError, open_tables
from gingham._io.matrices import read_matrix
from gingham._io.text import NUMBER
from gingham.pharmacovigilance._moieties import Moieties
from gingham.pharmacovigilance._names import NO_NAME, fold
from gingham.pharmacovigilance.readers.headings import axis_of, letters
from gingham.pharmacovigilance.readers.layout import Choices, Columns, Layout, assign_columns
from gingham.pharmacovigilance.readers.mentions import convert, in_use
from gingham.pharmacovigilance.readers.notes import Notes
from gingham.pharmacovigilance.readers.records import (
    Tolerance,
    read_records,
)
from gingham.pharmacovigilance.readers.sources import FilePath

_REMAINDER = re.compile(r"(all[ _.])?others?([ _.](drug|product|vaccine|ae|pt|event|effect)s?)?")
_NEGATION = re.compile(r"(no|not|non|without|other)\b.*")
# The cases, the drug's other reports, the effect's other reports and all the rest.
_FOURFOLD = [("a", "b", "c", "d"), ("n11", "n10", "n01", "n00"), ("n11", "n12", "n21", "n22")]
_TOTAL = r"(grand )?totals?|sum"
_GROUPED = re.compile(r"[1-9]\d{0,2}([,.'\s])\d{3}(\1\d{3})*")
_COUNT = re.compile(
    r"(n|n11|nij|a|count|freq|frequency|observed|obs|total|value)s?|(n|num|numberof|noof|count)?(case|report)s(count)?|(case|report)count"
)


class CountsError(FileError):
    """A table of counts was given in place of reports."""


def read_contingency(
    path: FilePath,
    *,
    drugs: str = "auto",
    drug: Columns = None,
    effect: Columns = None,
    **options: Any,
) -> pd.DataFrame:
    """Read a published table of counts as a frame with a row per drug and a column per effect.

    An empty cell is zero. A last row or column of totals is left out. One named "Other" is kept,
    since it belongs to the margins. A drug's salts are added up.

    Parameters
    ----------
    path : path
        Delimited text or a spreadsheet: either with names in the first row and column, or with a
        drug, an effect and a count on each line.
    drugs : {"auto", "rows", "columns"}, default="auto"
        Where the first kind has its drugs. "auto" goes by the first heading, such as "effect".
    drug, effect : heading or number from 1, optional
        The columns of the second kind, where their headings are not among the usual ones.
    **options
        For `gingham.read_matrix`, such as ``encoding``.
    """
    table = read_counts(path, drugs=drugs, drug=drug, effect=effect, **options)
    if table.index.name != "drug":
        cause = "has a two-by-two table on each line; disproportionality(path) reads those"
        raise FileError.at(path, None, cause)
    return table


def read_counts(
    path: FilePath,
    *,
    drugs: str = "auto",
    drug: Columns = None,
    effect: Columns = None,
    **options: Any,
) -> pd.DataFrame:
    """As `read_contingency`, but a table of a, b, c and d is returned as `as_fourfold` has it."""
    choices, layout = Choices(drug=drug, effect=effect), None
    if options.keys() <= {"encoding"}:
        tables = []
        with suppress(NoTableError):
            tables = open_tables(path, options.get("encoding"))
        layout = Layout.find(tables[0], choices) if len(tables) == 1 else None
    if layout and (cells := fourfold_columns(layout.header)):
        return _read_fourfold(layout, choices, cells)
    if layout and _is_long(layout, choices):
        matrix, drugs = _read_long(layout, choices), "rows"
    elif layout and any(
        _GROUPED.fullmatch(text) for row in layout.table.head for text in row.fields
    ):
        matrix = _read_grouped(layout)
    else:
        matrix = read_matrix(path, **{"header": True, "columns": "*", **options})
        if isinstance(matrix.values, np.ndarray):
            counts = np.where(np.isnan(matrix.values), 0, matrix.values)
            matrix = LabelledMatrix(counts, matrix.row_names, matrix.column_names)
    if drugs == "auto" and _drug_axis(matrix) is None:
        row, column = str(matrix.row_names[0]), str(matrix.column_names[0])
        cause = "its first heading does not say whether the rows are drugs or effects"
        remedy = "give " + option(drugs="columns") + f" if {column!r} is a drug, "
        remedy += "or " + option(drugs="rows") + f" if {row!r} is"
        raise FileError.at(path, None, f"{cause}; " + remedy)
    with reading(path):
        table = as_counts(matrix, drugs)
    return _by_moiety(table.to_frame().astype(np.int64))


def _by_moiety(counts: pd.DataFrame) -> pd.DataFrame:
    """Combinations stay whole, as counting them twice would swell the margins."""
    names = Moieties(map(str, counts.index))
    moieties = [names.of_one(name) if isinstance(name, str) else name for name in counts.index]
    spelling = pd.Series(moieties).groupby(list(map(fold, moieties))).transform("first")
    return counts.groupby(pd.Index(spelling, name="drug"), sort=False).sum()


def fourfold_columns(header: Iterable[object]) -> list[int]:
    """The positions of the four cells, in a table with a two-by-two table on each line.

    Effects by drugs that are named A, B, C and D have an effect's heading but no drug's.
    """
    keys = [letters(str(heading).partition("(")[0]) for heading in header]
    axes = {axis_of(key) for key in keys}
    for cells in _FOURFOLD:
        if set(cells) <= set(keys) and (axes >= {"drug", "effect"} or set(cells) <= set(header)):
            return [keys.index(cell) for cell in cells]
    return []


def as_fourfold(lines: pd.DataFrame) -> pd.DataFrame:
    """A checked frame of ``drug``, ``effect``, ``a``, ``b``, ``c`` and ``d``."""
    cells = lines.iloc[:, fourfold_columns(lines.columns)].set_axis([*"abcd"], axis=1)
    counts = cells.apply(pd.to_numeric, errors="coerce").to_numpy(float)
    if not (is_count := (counts >= 0) & (counts < 2**31) & (counts == counts.round())).all():
        raise ValueError(f"a count is {cells.to_numpy()[~is_count][0]}; counts are whole numbers")
    names = {axis_of(heading): column for heading, column in reversed(list(lines.items()))}
    pair = {axis: names.get(axis, f"the {axis}") for axis in ("drug", "effect")}
    return pd.DataFrame(pair | dict(zip("abcd", counts.T, strict=True))).reset_index(drop=True)


def _read_fourfold(layout: Layout, choices: Choices, cells: list[int]) -> pd.DataFrame:
    """The names are optional: a table may be of one drug, or of one effect."""
    source, positions = layout.table.source, dict(zip("abcd", cells, strict=True))
    for axis, kinds in ("drug", ["ingredient", "drug"]), ("effect", ["effect"]):
        chosen = [layout.locate(name) for name in choices.of(axis)]
        if None in chosen:
            raise layout.error(f"there is no column {choices.of(axis)[0]!r}")
        if found := chosen or [at for kind in kinds for at in layout.kinds.get(kind, [])]:
            positions[axis] = found[0]  # type: ignore[assignment]
    if len(positions) < 6 and set(_name_columns(layout)) - set(positions.values()):
        remedy = option(drug="NAME") + " and " + option(effect="NAME")
        raise layout.error("cannot tell which columns hold the names; give " + remedy)
    lines = read_records(layout.table, positions, Notes(source), Tolerance(0, 0))
    for name in positions.keys() - set("abcd"):
        lines = lines[~_are_totals(lines[name])]
    for name in "abcd":
        if (blank := convert(lines[name].array, lambda text: fold(text) in NO_NAME, bool)).any():
            raise FileError.at(
                source, lines.index[blank][0], f"{name} is missing; if none, write 0"
            )
    columns = {
        name: _counts(source, column) if name in [*"abcd"] else column.astype(object).to_numpy()
        for name, column in lines.items()
    }
    with reading(source):
        return as_fourfold(pd.DataFrame(columns))


def count_column(layout: Layout) -> int | None:
    """Where a table with a line per pair has its counts: by heading, or as its only numbers."""
    numeric = [at for at in layout.filled() if _is_numeric(layout.sample(at))]
    headed = [at for at in numeric if _COUNT.fullmatch(letters(layout.header[at]))]
    alone = len(layout.filled()) == 3 and numeric == layout.filled()[2:]
    free = [at for at in numeric if at in layout.unassigned()]
    return headed[0] if headed else free[0] if alone and free else None


def _is_numeric(texts: list[str]) -> bool:
    numbers = sum(bool(NUMBER.fullmatch(text) or _GROUPED.fullmatch(text)) for text in texts)
    return 2 * numbers > sum(fold(text) not in NO_NAME for text in texts)


def _name_columns(layout: Layout) -> list[int]:
    samples = {at: layout.sample(at) for at in layout.filled()}
    return [at for at, texts in samples.items() if any(texts) and not _is_numeric(texts)]


def _is_long(layout: Layout, choices: Choices) -> bool:
    """Whether a table has a line per pair."""
    if choices != Choices():
        return True
    if all(layout.offers(axis, choices) for axis in ("drug", "effect")):
        # In a two-by-two table, "Event" heads a column of counts.
        is_counts = _is_numeric(layout.sample(layout.kinds["effect"][0]))
        return not (is_counts and is_remainder(pd.Index(layout.header[1:3])).any())
    # A wide table may have a second column of text, such as the organ class, but no row twice.
    names = [layout.sample(at) for at in _name_columns(layout)]
    repeats = len(names) > 1 and all(len(set(texts)) < len(texts) for texts in names[:2])
    return repeats and count_column(layout) is not None


def _read_long(layout: Layout, choices: Choices) -> LabelledMatrix:
    if (count := count_column(layout)) is None:
        raise layout.error("no column has the counts; head theirs 'count'")
    # The counts stand in for the reports, which such a table lacks.
    layout.axes, layout.kinds["report"] = ["drug", "effect"], [count]
    assign_columns([layout], choices)
    kinds, source = layout.kinds, layout.table.source
    drug = kinds.get("ingredient") or kinds["drug"]
    positions = {"drug": drug[0], "effect": kinds["effect"][0], "count": count}
    lines = read_records(layout.table, positions, Notes(source), Tolerance(0, 0))
    lines = lines[~_are_totals(lines["drug"]) | (lines["effect"] != "")]
    drugs, effects = in_use(lines["drug"].array), in_use(lines["effect"].array)
    shape = len(drugs.categories), len(effects.categories)
    cells = sp.csr_array((_counts(source, lines["count"]), (drugs.codes, effects.codes)), shape)
    return LabelledMatrix(cells, drugs.categories, effects.categories)


def _are_totals(names: pd.Series[Any]) -> NDArray[np.bool_]:
    return convert(names.array, lambda text: bool(re.fullmatch(_TOTAL, fold(text))), bool)


def _read_grouped(layout: Layout) -> LabelledMatrix:
    """A wide table with "1,376" in it, which among other numbers than counts would be ambiguous."""
    source, names = layout.table.source, _name_columns(layout) or [0]
    if not any(layout.header):
        raise FileError.at(source, None, "the first row must name the columns")
    columns = [at for at in layout.filled() if at not in names]
    positions = {at: at for at in (names[0], *columns)}
    lines = read_records(layout.table, positions, Notes(source), Tolerance(0, 0))
    rows = pd.Index(lines[names[0]].tolist(), name=layout.header[names[0]])
    counts = np.column_stack([_counts(source, lines[at]) for at in columns])
    return LabelledMatrix(counts, rows, pd.Index([layout.header[at] for at in columns]))


def _counts(source: object, cells: pd.Series[Any]) -> NDArray[np.float64]:
    """Blanks are zero. "1.376" has thousands, unless every count ends in a point and zeros."""
    floats = all(text.endswith(".000") for text in cells.cat.categories if text)

    def count(text: str) -> float:
        if _GROUPED.fullmatch(text) and not floats:
            text = re.sub(r"\D", "", text)
        if fold(text) in NO_NAME:
            return 0
        return float(text.replace(",", ".")) if NUMBER.fullmatch(text) else np.nan

    counts = convert(cells.array, count, float)
    if len(bad := cells[np.isnan(counts)]):
        cause = f"the count is {bad.iloc[0]!r}; counts are whole numbers"
        raise FileError.at(source, bad.index[0], cause)
    return counts


def as_counts(data: Any, drugs: str) -> LabelledMatrix:
    """A checked, sparse table of counts with a row per drug, no totals and no repeated names."""
    if drugs not in ("auto", "rows", "columns"):
        raise ValueError(f'drugs must be "auto", "rows" or "columns", not {drugs!r}')
    if isinstance(data, pd.DataFrame) and data.shape[1] > 1 and axis_of(data.columns[0]):
        # Beside rows that have their names, "Event" heads counts.
        data = data if axis_of(data.index.name) else data.set_index(data.columns[0])
    matrix = as_matrix(data)
    counts, names = (
        sp.csr_array(matrix.values, dtype=float),
        [matrix.row_names, matrix.column_names],
    )
    cells = counts.tocoo()
    if (
        bad := ~((cells.data >= 0) & (cells.data < 2**53) & (cells.data == cells.data.round()))
    ).any():
        at = bad.argmax()
        value = "missing" if np.isnan(cells.data[at]) else f"{cells.data[at]:g}"
        pair = f"{names[0][cells.row[at]]!r} with {names[1][cells.col[at]]!r}"
        raise ValueError(f"the count of {pair} is {value}; counts are whole numbers from zero up")
    for axis in (0, 1):
        counts, names[axis] = _tidy_rows(counts, names[axis])
        counts = sp.csr_array(counts.T)
    if (_drug_axis(matrix) if drugs == "auto" else drugs) == "columns":
        counts, names = sp.csr_array(counts.T), names[::-1]
    if not counts.nnz:
        raise ValueError("the table has no counts")
    return LabelledMatrix(counts, names[0].rename("drug"), names[1].rename("effect"))


def is_remainder(names: pd.Index[Any]) -> NDArray[np.bool_]:
    """Which names stand for everything that the table does not list."""
    keys = list(map(fold, names))
    found = np.array([key in NO_NAME or bool(_REMAINDER.fullmatch(key)) for key in keys])
    if len(keys) == 2:
        found[1] |= bool(_NEGATION.fullmatch(keys[1]))
    return found


def _drug_axis(matrix: LabelledMatrix) -> str | None:
    rows, columns = axis_of(matrix.row_names.name), axis_of(matrix.column_names.name)
    if rows == "drug" or columns == "effect":
        return "rows"
    return "columns" if rows == "effect" or columns == "drug" else None


def _tidy_rows(counts: sp.csr_array, names: pd.Index[Any]) -> tuple[sp.csr_array, pd.Index[Any]]:
    """Drops rows of totals and adds up those whose names match."""
    keys = pd.Index([fold(name) for name in names])
    if "" in keys:
        raise ValueError("a row or column has no name")
    totals = np.flatnonzero(keys.str.fullmatch(_TOTAL))
    kept = np.setdiff1d(np.arange(len(keys)), totals)
    for row in totals:
        if not np.array_equal(counts[[row]].sum(0), counts[kept].sum(0)):
            raise ValueError(
                f"{names[int(row)]!r} is not the sum of the rest; if it covers more than the table "
                'lists, put the difference under "Other"'
            )
    codes, distinct = keys[kept].factorize()
    merge = sp.csr_array((np.ones(len(kept)), (codes, kept)), (len(distinct), len(keys)))
    return merge @ counts, names[kept[~keys[kept].duplicated()]]
