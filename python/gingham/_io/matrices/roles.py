"""Whether a table is long, and if so which of its columns are the row, the column and the value.

A long table has two keys, which together tell its lines apart although neither does alone, and
at most one other column that varies from pair to pair.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations, pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gingham._base.advice import option
from gingham._io.files import FileError, listed
from gingham._io.matrices import headings
from gingham._io.matrices.columns import matching
from gingham._io.matrices.fields import DATE
from gingham._io.matrices.options import Options
from gingham._io.matrices.sheet import MAX_CATEGORIES, Sheet

_MOST_COLUMNS = 60
# Keys that are plain numbers come first, before a value, a time and a few more columns.
_MOST_COLUMNS_IF_UNNAMED = 7
_MOST_CANDIDATES = 5
# With more measurements than this on a line, the table is wide and its names have two parts.
_MOST_VALUES = 3
# Fewer lines than this show no pattern.
_FEW_LINES = 12
# So many lines are in order by chance 1 time in 120.
_FEWEST_SORTED = 5
# Seconds from 1970 to 1980 and to 2100.
_UNIX_TIMES = 3.2e8, 4.1e9


class Roles(NamedTuple):
    row: int
    column: int
    value: int | None = None


class Crossing(NamedTuple):
    """How the names in two columns combine."""

    n_lines: int
    n_first: int
    n_second: int
    n_pairs: int
    #: The number of ways to take two lines of one pair, and what unrelated columns would give.
    clashes: float
    chance_clashes: float

    @classmethod
    def of(cls, first: NDArray[Any], second: NDArray[Any]) -> Crossing:
        n, uses = len(first), [np.bincount(first), np.bincount(second)]
        pairs = np.sort(first.astype(np.int64) * len(uses[1]) + second)
        uses.append(np.diff(np.flatnonzero(np.diff(pairs, prepend=-1, append=-1))))
        same = [float(count @ (count - 1.0)) / 2 for count in uses]
        chance = same[0] * same[1] / max(1, n * (n - 1) / 2)
        return cls(n, len(uses[0]), len(uses[1]), len(uses[2]), same[2], chance)

    @property
    def is_crossed(self) -> bool:
        """Whether neither column all but settles the other, as a probe does its gene."""
        return self.n_pairs >= 1.1 * max(self.n_first, self.n_second)

    @property
    def is_unique(self) -> bool:
        return self.n_pairs >= 0.95 * self.n_lines

    @property
    def shuns_repeats(self) -> bool:
        """Whether pairs repeat far less than by chance. Unrelated columns do 1 time in 2,000."""
        return self.chance_clashes >= 10 and self.clashes <= self.chance_clashes / 10


def find_roles(sheet: Sheet, columns: list[int], options: Options) -> Roles | None:
    if isinstance(options.long, Sequence):
        return _as_told(sheet, columns, options.long)
    if options.long is False or (options.long is None and options.row_names):
        return None
    columns = sheet.without(columns, options.annotations)
    if len(columns) > 2 and _numbers_lines(sheet, columns[0]):
        columns = columns[1:]
    if options.long and len(columns) < 2:
        raise sheet.fault("a long table needs columns for the row, the column and the value")
    keys = _find_keys(sheet, columns, bool(options.long))
    if keys is None and options.long:
        keys = sorted(sorted(columns[:3], key=lambda j: j not in sheet.text)[:2])
    if keys is None:
        return None
    rest = [j for j in columns if j not in keys]
    if options.columns:
        picked = matching(sheet, columns, options.columns)
        rest = [j for j in rest if j in picked]
        if not options.long and sum(j not in sheet.text for j in rest) > 1:
            return None
    return _with_value(sheet, keys, rest, bool(options.long))


def is_time(sheet: Sheet, position: int) -> bool:
    heading = sheet.heading(position)
    if position in sheet.text or headings.is_time(heading) or headings.is_value(heading):
        return headings.is_time(heading)
    low, high = np.fmin.reduce(sheet.values(position)), np.fmax.reduce(sheet.values(position))
    return any(_UNIX_TIMES[0] * unit < low <= high < _UNIX_TIMES[1] * unit for unit in (1, 1000))


def _is_time_stamp(sheet: Sheet, position: int) -> bool:
    """Dates that seldom recur say when each line happened. Those that do may be a key."""
    if position not in sheet.text or not DATE.fullmatch(str(sheet.text[position][0])):
        return False
    return 2 * sheet.count_distinct(position) > len(sheet.lines)


def follows(sheet: Sheet, position: int, key: NDArray[Any], places: Any = slice(None)) -> bool:
    """Whether a column has one value for each of the codes that `key` has for these rows."""
    column = sheet.text[position].codes if position in sheet.text else sheet.values(position)
    column = column[places]
    # The first lines rule most columns out.
    for lines in slice(10_000), slice(None):
        by_code = np.empty(int(key[lines].max()) + 1, column.dtype)
        by_code[key[lines]] = column[lines]
        if not np.array_equal(by_code[key[lines]], column[lines], equal_nan=True):
            return False
    return True


def _as_told(sheet: Sheet, columns: list[int], names: Sequence[str]) -> Roles:
    """Columns are named by their headings, or by their numbers from 1."""
    positions = {str(j + 1): j for j in columns} | {sheet.heading(j): j for j in columns}
    found = [positions.get(str(name)) for name in names]
    if len(found) not in (2, 3) or None in found or len(set(found)) < len(found):
        raise sheet.fault(f"name two or three of the columns {listed(sheet.headings(columns))}")
    return Roles(*(positions[str(name)] for name in names))


def _numbers_lines(sheet: Sheet, position: int) -> bool:
    """R and pandas save their row numbers, without a heading."""
    if sheet.heading(position) not in ("", "Unnamed: 0") or not sheet.is_distinct(position):
        return False
    return position not in sheet.text or str(sheet.text[position][0]).isdecimal()


def _codes(sheet: Sheet, position: int) -> NDArray[Any]:
    if position in sheet.text or position in sheet.faults:
        return sheet.as_typed([position])[0].codes
    return pd.factorize(sheet.values(position), use_na_sentinel=False)[0]


def _may_be_key(sheet: Sheet, position: int) -> bool:
    """Text, or whole numbers of which next to none is missing."""
    if position in sheet.text or position in sheet.faults:
        return True
    sample = sheet.sample([position], 1000)
    return not np.any(sample % 1 > 0) and np.isnan(sample).mean() < 0.02


def _crossing(sheet: Sheet, pair: Sequence[int]) -> Crossing:
    return Crossing.of(*(_codes(sheet, j) for j in pair))


def _find_keys(sheet: Sheet, columns: list[int], is_long: bool) -> list[int] | None:
    """Headings are the best evidence of a key, then text, and last whole numbers."""
    if not 2 <= len(columns) <= _MOST_COLUMNS:
        return None
    possible = [j for j in columns if _may_be_key(sheet, j)]
    if sheet.header is None and (events := _in_log(sheet, columns, possible)):
        return events
    if ends := _ends(sheet, columns, possible):
        return ends
    headed = [j for j in possible if sheet.heading(j) and headings.is_identifier(sheet.heading(j))]
    named = headed + [j for j in possible if j in sheet.text and j not in headed]
    if len(columns) <= 3 and len(named) == 2:
        return _in_narrow_table(sheet, sorted(named), headed, len(columns))
    has_line_names = columns[0] in named and sheet.is_distinct(columns[0])
    if has_line_names and len({*headed} - {columns[0]}) < 2:
        return None
    recurring = [j for j in named if 1 < sheet.count_distinct(j) < len(sheet.lines)]
    for pair in combinations(recurring[:_MOST_CANDIDATES], 2):
        crossing = _crossing(sheet, pair)
        is_plain = crossing.is_unique and crossing.n_lines >= _FEW_LINES
        if crossing.is_crossed and (is_plain or ({*pair} <= {*headed} and not has_line_names)):
            return sorted(pair)
    keys = columns[:2]
    if len(columns) > _MOST_COLUMNS_IF_UNNAMED or not {*keys} <= {*possible}:
        return None
    n_named = len({*keys} & {*named})
    if n_named < 2 and _are_numbered_keys(sheet, columns, n_named == 1, is_long):
        return keys
    # A value by three keys, such as gene, strain and time: its pairs repeat, and the user is told.
    is_tidy = len(columns) > 3 and n_named == 2 and headings.is_value(sheet.heading(columns[-1]))
    recurs = 2 * sheet.count_distinct(keys[0]) <= len(sheet.lines)
    return keys if is_tidy and keys[0] in headed and recurs else None


def _in_log(sheet: Sheet, columns: list[int], possible: list[int]) -> list[int]:
    """A log of events, such as check-ins, says who, and then what and when in either order."""
    keys = [j for j in possible if j not in sheet.faults and not _is_time_stamp(sheet, j)][:2]
    is_log = len(columns) <= _MOST_COLUMNS_IF_UNNAMED and len(keys) == 2 and keys[0] == columns[0]
    is_log = is_log and any(_is_time_stamp(sheet, j) for j in columns)
    return keys if is_log and _crossing(sheet, keys).is_crossed else []


def _ends(sheet: Sheet, columns: list[int], possible: list[int]) -> list[int]:
    """The columns headed as the ends of an edge, unless more follow in their series.

    Two columns without a header pass too, as "column 1" and "column 2": nobody clusters two.
    """
    stems = [headings.stem(heading) for heading in sheet.headings(columns)]
    for at, pair in enumerate(pairwise(columns)):
        are_ends = stems.count(stems[at]) <= 2 and headings.are_ends(*sheet.headings(pair))
        # After a column of names, whole numbers headed gene1 and gene2 are measurements.
        are_ends &= at == 0 or stems[at] != stems[at + 1] or pair[0] in sheet.text
        if are_ends and {*pair} <= {*possible} and (at == 0 or _crossing(sheet, pair).is_crossed):
            return list(pair)
    return []


def _in_narrow_table(
    sheet: Sheet, keys: list[int], headed: list[int], width: int
) -> list[int] | None:
    """Two columns of names and at most one more are long, unless they are answers or labels."""
    if keys[1] in headed:
        return keys
    if sheet.is_distinct(keys[0]):
        return None
    crossing = _crossing(sheet, keys)
    are_answers = not headed and all(map(sheet.is_categorical, keys))
    return None if width == 3 and are_answers and 2 * crossing.n_pairs < crossing.n_lines else keys


def _are_numbered_keys(sheet: Sheet, columns: list[int], one_is_named: bool, is_long: bool) -> bool:
    """Whether whole numbers in the first two columns are names, and not measurements."""
    keys, rest = columns[:2], [j for j in columns[2:] if j not in sheet.text]
    crossing, is_bare = _crossing(sheet, keys), sheet.header is None
    if crossing.is_crossed:
        is_timed = len(rest) <= 2 and any(is_time(sheet, j) for j in rest)
        has_value = one_is_named and len(rest) == 1 and headings.is_value(sheet.heading(rest[0]))
        if crossing.shuns_repeats or is_timed or (has_value and crossing.is_unique):
            return True
    numbered = [j for j in keys if j not in sheet.text]
    # Too few lines for chance to tell by, but a matrix has no reason to be sorted by two columns.
    is_tiny = is_bare and len(columns) == 3 and _FEWEST_SORTED <= crossing.n_lines < _FEW_LINES
    if is_tiny and crossing.is_crossed and crossing.is_unique:
        pairs = sheet.sample(numbered, _FEW_LINES).tolist()
        if pairs == sorted(pairs):
            return True
    if crossing.n_first == crossing.n_lines or _are_alike(sheet, numbered, rest):
        return False
    starts = [sheet.values(j).min() in (0, 1) for j in numbered]
    if is_bare and crossing.is_crossed and crossing.is_unique and len(rest) == 1:
        is_enough = crossing.n_lines >= _FEW_LINES or not sheet.holds_integers(rest[0])
        if (one_is_named or any(starts)) and is_enough:
            return True
    fewest, most = sorted([crossing.n_first, crossing.n_second])
    has_many_names = crossing.is_crossed and fewest > MAX_CATEGORIES
    if is_bare:
        is_possible = len(rest) <= 2 and (has_many_names or crossing.is_unique)
    else:
        in_series = len({*map(headings.stem, sheet.headings(keys))}) == 1
        are_ids = has_many_names and all(starts) and not in_series
        recur = 2 * most <= crossing.n_lines
        is_possible = len(columns) <= 3 and recur and (are_ids or not crossing.clashes)
    if is_possible and crossing.n_lines >= _FEW_LINES and not is_long:
        cause = "this could be a long table (row, column, value) or a matrix; say which with"
        raise sheet.fault(f"{cause} " + option(long=True) + " or " + option(long=False))
    return False


def _are_alike(sheet: Sheet, keys: list[int], rest: list[int]) -> bool:
    """Whether each column's median is within the range of the others, as in a matrix."""
    if not rest or np.isnan(sample := sheet.sample(keys + rest, 1000)).any():
        return bool(rest)
    middle = np.median(sample, axis=0)
    lowest, highest = sample.min(axis=0).max(), sample.max(axis=0).min()
    return bool(lowest <= middle.min() and middle.max() <= highest)


def _with_value(sheet: Sheet, keys: list[int], rest: list[int], is_long: bool) -> Roles | None:
    """The roles, or None if the lines hold too much else to be cells."""
    row, column = keys
    rest = [j for j in rest if not (is_time(sheet, j) or _is_id(sheet, j))]
    if len(rest) > 1:
        rest = [j for j in rest if not headings.is_annotation(sheet.heading(j))]
    if len(rest) == 1 and (rest[0] not in sheet.text or rest[0] in sheet.faults):
        return Roles(row, column, rest[0])
    codes = [_codes(sheet, j) for j in keys] if rest else []
    varying = [j for j in rest if not any(follows(sheet, j, key) for key in codes)]
    headed = [j for j in rest if headings.is_value(sheet.heading(j))]
    numeric = [j for j in rest if j not in sheet.text and (j in varying or j in headed)]
    headed = [j for j in headed if j in numeric or not numeric]
    are_edges = headings.are_ends(*sheet.headings(keys))
    ratings = [j for j in headed if headings.is_rating(sheet.heading(j))]
    # A review may come with votes and text, but one rating among many answers is no value.
    if len(ratings) == 1 and len(varying) <= 2 * _MOST_VALUES:
        return Roles(row, column, ratings[0])
    if len(varying) > _MOST_VALUES and not (is_long or are_edges):
        return None
    is_third = sheet.header is None and numeric[:1] == [column + 1]
    if len(numeric) == 1 or is_third or (numeric and is_long):
        return Roles(row, column, numeric[0])
    if numeric:
        raise _which_value(sheet, keys, numeric, min(headed or numeric, key=sheet.is_distinct))
    if headed:
        return Roles(row, column, headed[0])
    if varying and Crossing.of(*codes).n_pairs == np.prod([key.max() + 1.0 for key in codes]):
        # Every pair is there, so what matters is the text.
        return Roles(row, column, varying[0]) if len(varying) == 1 else None
    return Roles(row, column)


def _is_id(sheet: Sheet, position: int) -> bool:
    return headings.ends_in_id(f"_{sheet.heading(position)}")


def _which_value(sheet: Sheet, keys: list[int], values: list[int], likeliest: int) -> FileError:
    # On the command line commas part the headings, so one that holds a comma goes by its number.
    names = {j: sheet.heading(j) for j in (*keys, likeliest)}
    choice = [str(j + 1) if "," in name else name for j, name in names.items()]
    cause = f"this could be a long table of any of {listed(sheet.headings(values))}; "
    remedy = "choose one, as in " + option(long=choice) + ", or give " + option(long=False)
    return sheet.fault(cause + remedy + " if it is a matrix")
