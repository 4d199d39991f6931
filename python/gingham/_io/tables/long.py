"""The matrix of a long table or an edge list, which has a line for each cell."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import NDArray

from gingham._base.advice import option
from gingham._base.labelled import LabelledMatrix
from gingham._io.edges import EdgeList
from gingham._io.files import listed
from gingham._io.names import lookalikes_note
from gingham._io.options import Absent, Options, Repeats
from gingham._io.tables import headings
from gingham._io.tables.crossing import follows, is_time
from gingham._io.tables.grid import Grid
from gingham._io.tables.layout import Layout, Role
from gingham._io.text import NUMBER, WHOLE_IN_DRESS, Texts, plain_whole

# Ratings run to five or ten, in whole or half points.
_TOP_RATING = 10
_LEAST_HIGH_SHARE = 0.2


class Roles(NamedTuple):
    row: int
    column: int
    value: int | None = None


class Cells(NamedTuple):
    """The lines of a long table as they stand, repeated pairs included."""

    rows: Texts
    columns: Texts
    #: Ones, if the table has no values.
    values: NDArray[np.float64]
    #: The grid's rows that these are: all but those that lack a name.
    places: NDArray[np.intp]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows.distinct), len(self.columns.distinct)

    def pairs(self) -> NDArray[np.int64]:
        """A number for each line, which lines share if they name one pair."""
        return self.rows.codes.astype(np.int64) * self.shape[1] + self.columns.codes

    def added_up(self) -> sp.csr_array:
        sums = sp.csr_array((self.values, (self.rows.codes, self.columns.codes)), self.shape)
        sums.sum_duplicates()
        return sums


def read_cells(grid: Grid, roles: Roles) -> Cells:
    if roles.value is not None:
        grid.check_numbers([roles.value])
        if roles.value in grid.text:
            keys = [str(roles.row + 1), str(roles.column + 1)]
            cause = f"the values of this long table, {grid.heading(roles.value)!r}, are not numbers"
            remedy = "save it wide, or count its lines with " + option(long=keys)
            raise grid.fault(f"{cause}; " + remedy)
    rows, columns = map(_as_key, grid.as_typed([roles.row, roles.column]))
    values = np.ones(len(grid.lines)) if roles.value is None else grid.values(roles.value)
    is_nameless = rows.is_empty() | columns.is_empty()
    if not is_nameless.any():
        return Cells(rows, columns, values, np.arange(len(values)))
    if is_nameless.mean() >= 0.5:
        raise grid.fault("a name is empty", int(is_nameless.argmax()))
    named = np.flatnonzero(~is_nameless)
    return Cells(Texts.of(rows[named]), Texts.of(columns[named]), values[named], named)


def _as_key(key: Texts) -> Texts:
    """Names as typed, but for whole numbers that pandas writes as 12.0 and R as 1e+05."""
    if key.are_digits:
        return key
    names = list(map(str, key.distinct.tolist()))
    is_dressed = not "".join(names).isdecimal() and WHOLE_IN_DRESS.search("\n".join(names))
    if not is_dressed or not all(map(NUMBER.fullmatch, filter(None, names))):
        return key
    merged = Texts.of(pd.Index(list(map(plain_whole, names))))
    return Texts(merged.codes[key.codes], merged.distinct)


def from_long(layout: Layout, options: Options) -> LabelledMatrix:
    grid = layout.grid
    roles = Roles(
        *(j for role in (Role.ROWS, Role.COLUMNS, Role.VALUES) for j in layout.having(role))
    )
    others = [j for j in layout.having(Role.ANNOTATION) if grid.heading(j)]
    cells = read_cells(grid, roles)
    heading = "" if roles.value is None else grid.heading(roles.value)
    are_ratings = headings.is_rating(heading) or (
        not headings.is_amount(heading) and _look_like_ratings(cells.values, grid.header is None)
    )
    notes = [*grid.notes, _describe(grid, roles)]
    if n_nameless := len(grid.lines) - len(cells.places):
        notes.append(f"left out the lines that lack a name, {n_nameless:,} in all")
    keys = [key.distinct for key in (cells.rows, cells.columns) if not key.are_digits]
    if options.is_network and len(keys) == 2:
        keys = [keys[0].append(keys[1]).unique()]
    notes += lookalikes_note(*keys)
    values = cells.added_up()
    if repeated := len(cells.values) - values.nnz:
        rule = options.repeats or _usual_rule(
            grid, cells, are_ratings and 10 * repeated < values.nnz
        )
        if rule != "sum" or np.isnan(cells.values).any():
            times = [grid.values(j) for j in others if j not in grid.text and is_time(grid, j)]
            values = _combined(cells, rule, times[0][cells.places] if times else None)
        notes.append(f"took the {rule} of each repeated pair, with {repeated:,} repeats in all")
    absent: Absent = "zero"
    if values.nnz == cells.shape[0] * cells.shape[1]:
        values = values.toarray()
    elif options.absent is None and roles.value is not None:
        are_gaps = are_ratings or (not headings.is_amount(heading) and _look_measured(values))
        absent, other = ("missing", "zero") if are_gaps else ("zero", "missing")
        notes.append(f"read absent pairs as {absent} (" + option(absent=other) + " changes that)")
    names = [
        key.distinct.rename(None if grid.header is None else grid.heading(j) or None)
        for key, j in ((cells.rows, roles.row), (cells.columns, roles.column))
    ]
    matrix = EdgeList(values, names[0], names[1], notes=notes, absent=absent)
    _annotate(matrix, grid, cells, others)
    return matrix


def _describe(grid: Grid, roles: Roles) -> str:
    row, column = grid.headings([roles.row, roles.column])
    value = "the number of lines" if roles.value is None else repr(grid.heading(roles.value))
    return f"a long table of {len(grid.lines):,} lines: {value} by {row!r} and {column!r}"


def _look_like_ratings(values: NDArray[np.float64], is_bare: bool) -> bool:
    """A short scale, used throughout. Counts differ: the upper half of their range is rare."""
    sample = values[:: 1 + len(values) // 10_000]
    points, uses = np.unique(sample[~np.isnan(sample)], return_counts=True)
    if len(points) < 3 or np.abs(points).max() > _TOP_RATING:
        return False
    # A few lines show little, but without a heading, one to five are most likely stars.
    if uses.mean() < 5 and not (is_bare and points[0] > 0 and points[-1] == 5):
        return False
    high_share = uses[points > (points[0] + points[-1]) / 2].sum() / uses.sum()
    return not np.any(2 * points % 1) and high_share > _LEAST_HIGH_SHARE


def _look_measured(values: sp.csr_array) -> bool:
    """Whether absent pairs are unmeasured: zeros are listed, or fractions are signed or dense."""
    is_dense = values.nnz > 0.5 * values.shape[0] * values.shape[1]
    has_fractions = np.any(np.floor(values.data) < values.data)
    lists_zeros = np.mean(values.data == 0) > 0.05
    return bool(lists_zeros or (has_fractions and (is_dense or np.any(values.data < 0))))


def _usual_rule(grid: Grid, cells: Cells, are_ratings: bool) -> Repeats:
    """Plain edges add up, and the odd second rating replaces the first."""
    if np.all(cells.values == 1):
        return "sum"
    if are_ratings:
        return "last"
    at = int(pd.Index(cells.pairs()).duplicated().argmax())
    cause = f"{cells.rows[at]!r} with {cells.columns[at]!r} already has a value; give "
    cause += option(repeats="sum") + ", " + option(repeats="mean") + " or " + option(repeats="last")
    cause += ", or " + option(long=False) + " if this is no long table"
    raise grid.fault(cause, cells.places[at])


def _combined(cells: Cells, rule: Repeats, times: NDArray[Any] | None) -> sp.csr_array:
    """One value a pair. The last is the latest, if the table has times."""
    order = slice(None) if times is None else np.argsort(times, kind="stable")
    by_pair = pd.Series(cells.values[order]).groupby(cells.pairs()[order])
    values = by_pair.sum(min_count=1) if rule == "sum" else by_pair.agg(rule)
    positions = np.divmod(values.index.to_numpy(), cells.shape[1])
    return sp.csr_array((values.to_numpy(), positions), cells.shape)


def _annotate(matrix: LabelledMatrix, grid: Grid, cells: Cells, others: list[int]) -> None:
    """Keeps the columns that have one value for each row, or for each column."""
    axes = ("rows", cells.rows, matrix.row_info), ("columns", cells.columns, matrix.column_info)
    varied = [j for j in others if not follows(grid, j, np.zeros(len(grid.lines), np.int8))]
    for axis, key, info in axes:
        if kept := [j for j in varied if j in others and follows(grid, j, key.codes, cells.places)]:
            first_lines = cells.places[np.unique(key.codes, return_index=True)[1]]
            for name, column in grid.annotations(kept).items():
                info[name] = column[first_lines]
            matrix.notes.append(f"kept as annotations of the {axis}: {listed(info.columns)}")
            others = [j for j in others if j not in kept]
    if others:
        matrix.notes.append(f"left out, as not data: {listed(grid.headings(others))}")
