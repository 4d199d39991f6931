"""Whether a table is long, and if so which of its columns are the row, the column and the value.

A long table has two keys, which together tell its lines apart although neither does alone.
Headings are the best evidence of a key, then text, and last whole numbers. Where several columns
could be a key or the value, the user is asked.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np

from gingham._base.advice import Advice, option
from gingham._io.files import FileError, listed
from gingham._io.options import Options
from gingham._io.tables import headings
from gingham._io.tables.answers import holds_documents
from gingham._io.tables.columns import matching
from gingham._io.tables.crossing import Crossing, follows, is_time, is_time_stamp, may_be_key
from gingham._io.tables.grid import MAX_CATEGORIES, Grid
from gingham._io.tables.layout import TOLD, Layout, Role

# These bound the work of comparing columns in pairs.
_MOST_COLUMNS, _MOST_CANDIDATES = 60, 5
# Keys that are plain numbers come first, before a value, a time and a few more columns.
_MOST_COLUMNS_IF_UNNAMED = 7
# With more measurements than this on a line, the table is wide and its names have two parts.
_MOST_VALUES = 3
# Fewer lines than this show no pattern.
_FEW_LINES = 12
# So many lines are in order by chance 1 time in 120.
_FEWEST_SORTED = 5
# The keys of a mutation annotation file, whose lines are counted.
_MAF = "Hugo_Symbol", "Tumor_Sample_Barcode"


class Keys(NamedTuple):
    positions: Sequence[int]
    reason: str
    #: Whether headings or the user say that they are keys, and not their values alone.
    are_named: bool = True
    are_ends: bool = False


def find_keys(layout: Layout, options: Options) -> bool:
    """Gives the keys and the value their roles, if the table is long."""
    grid = layout.grid
    if isinstance(options.long, Sequence):
        told = [grid.locate(name) for name in options.long]
        if len(told) not in (2, 3) or len(set(told)) < len(told):
            names = listed(grid.headings(grid.columns))
            raise grid.fault(f"name two or three of the columns {names}")
        return _assign(layout, Keys(told[:2], TOLD), told[2:], TOLD)
    if options.long is False or (not options.long and (options.row_names or layout.is_wide)):
        return False
    if all(maf := [grid.positions_of(name) for name in _MAF]) and not options.columns:
        return _assign(layout, Keys([maf[0][0], maf[1][0]], "it is a key of a MAF file"), [], "")

    columns = layout.undecided()
    if len(columns) > 2 and _numbers_lines(grid, columns[0]):
        columns = columns[1:]
    if 2 <= len(grid.columns) <= 3:
        for j in filter(grid.is_empty, columns[:2]):
            cause = f"{grid.heading(j)!r} is empty, where a long table has names"
            raise grid.fault(f"{cause}; give " + option(long=False) + " if this is a matrix")
    keys = _likely_keys(grid, columns, options) if 2 <= len(columns) <= _MOST_COLUMNS else None
    if keys is None and options.long:
        if len(columns) < 2:
            raise grid.fault("a long table needs columns for the row, the column and the value")
        first = sorted(sorted(columns[:3], key=lambda j: j not in grid.text)[:2])
        keys = Keys(first, "it is one of the first columns")
    if keys is None:
        return False
    rest = [j for j in columns if j not in keys.positions]
    if options.columns:
        rest = [j for j in matching(grid, columns, options.columns) if j in rest]
        if not options.long and sum(j not in grid.text for j in rest) > 1:
            return False
    value = _find_value(grid, keys, rest, options)
    return value is not None and _assign(layout, keys, *value)


def _assign(layout: Layout, keys: Keys, value: list[int], reason: str) -> bool:
    layout.decisions.clear()
    for role, position in zip((Role.ROWS, Role.COLUMNS), keys.positions, strict=True):
        layout.decide([position], role, keys.reason)
    layout.decide(value, Role.VALUES, reason)
    return True


def _numbers_lines(grid: Grid, position: int) -> bool:
    """R and pandas save their row numbers, without a heading."""
    is_unheaded = grid.heading(position) in ("", "Unnamed: 0", "rownames")
    if not is_unheaded or not grid.is_distinct(position):
        return False
    return position not in grid.text or str(grid.text[position][0]).isdecimal()


def _likely_keys(grid: Grid, columns: list[int], options: Options) -> Keys | None:
    possible = [j for j in columns if may_be_key(grid, j) and not is_time_stamp(grid, j)]
    possible = [j for j in possible if not holds_documents(grid, j)]
    if ends := _ends(grid, columns, possible, options):
        return ends
    names = zip(possible, grid.headings(possible), strict=True)
    headed = [j for j, name in names if grid.header and name and headings.names_things(name)]
    others = grid.headings(j for j in columns if j not in headed)
    if len(columns) > 3 or not all(map(headings.is_value, others)) or len(headed) > 2:
        headed = _without_measurements(grid, headed)
    named = sorted({*headed, *(j for j in possible if j in grid.text)})
    if len(columns) <= 3 and len(named) == 2:
        return _in_narrow_table(grid, named, headed, len(columns))
    has_line_names = columns[0] in named and grid.is_distinct(columns[0])
    if has_line_names and len({*headed} - {columns[0]}) < 2:
        return None
    if pairs := _crossed_pairs(grid, headed):
        lines = [
            pair for pair, crossing in pairs.items() if crossing.is_unique or not has_line_names
        ]
        if len(lines) > 1 and len(columns) - len(named) <= _MOST_VALUES and not options.columns:
            answers = [
                (_long(grid, pair), f"for {' by '.join(grid.headings(pair))}") for pair in lines
            ]
            raise _or_wide(grid, "this could be a long table with any of several keys", answers)
        if len(lines) == 1:
            return Keys(lines[0], "it is headed as a key")
    for pair, crossing in _crossed_pairs(grid, named).items():
        if crossing.is_unique and crossing.n_lines >= _FEW_LINES:
            return Keys(pair, "with the other key, it tells the lines apart", are_named=False)
    first = columns[:2] if grid.header is not None else possible[:2]
    if len(columns) > _MOST_COLUMNS_IF_UNNAMED or len({*first} & {*possible}) < 2:
        return None
    if first[0] == columns[0] and not {*first} <= {*named}:
        return _numbered_keys(grid, first, columns, options)
    # A value by three keys, such as gene, strain and time: its pairs repeat, and the user is told.
    is_tidy = first[0] in headed and headings.is_value(grid.heading(columns[-1]))
    recurs = 2 * grid.count_distinct(first[0]) <= len(grid.lines)
    return Keys(first, "it is one of the first columns") if is_tidy and recurs else None


def _without_measurements(grid: Grid, headed: list[int]) -> list[int]:
    """Numbers under a word such as "protein" are keys only if they cross another as keys do."""
    sure = [j for j in headed if j in grid.text or headings.is_identifier(grid.heading(j))]
    # The first column is the usual place of a key that goes with named things.
    if 0 in headed and any(j in grid.text for j in sure):
        sure = sorted({0, *sure})
    pairs = _crossed_pairs(grid, headed) if sure != headed else {}
    return sorted({*sure, *(j for pair, c in pairs.items() if c.shuns_repeats for j in pair)})


def _crossed_pairs(grid: Grid, columns: list[int]) -> dict[tuple[int, ...], Crossing]:
    """The pairs of recurring columns of which neither settles the other."""
    recurring = [j for j in columns if 1 < grid.count_distinct(j) < len(grid.lines)]
    pairs: dict[tuple[int, ...], Crossing] = {
        pair: Crossing.of(grid, pair) for pair in combinations(recurring[:_MOST_CANDIDATES], 2)
    }
    # A gene's symbol says no more than its identifier.
    synonyms = {pair[1] for pair, crossing in pairs.items() if crossing.is_one_to_one}
    return {pair: c for pair, c in pairs.items() if c.is_crossed and not synonyms & {*pair}}


def _ends(grid: Grid, columns: list[int], possible: list[int], options: Options) -> Keys | None:
    """The two ends of an edge.

    Two columns without a header pass too, as "column 1" and "column 2": nobody clusters two.
    """
    stems = [headings.stem(heading) for heading in grid.headings(columns)]
    for at, pair in enumerate(pairwise(columns)):
        are_ends = stems.count(stems[at]) <= 2 and headings.are_ends(*grid.headings(pair))
        # After a column of names, whole numbers headed gene1 and gene2 are measurements.
        are_ends &= at == 0 or stems[at] != stems[at + 1] or pair[0] in grid.text
        if are_ends and {*pair} <= {*possible} and (at == 0 or Crossing.of(grid, pair).is_crossed):
            return Keys(pair, "it is an end of each edge", are_ends=True)
    pair = columns[0], columns[1]
    n_numeric = sum(j not in grid.text and grid.heading(j) != "" for j in columns)
    is_square = n_numeric == len(grid.lines)
    if options.is_network and not is_square and {*pair} <= {*possible}:
        sources, targets = (column.distinct for column in grid.as_typed(pair))
        if sources.isin(targets).any():
            return Keys(pair, "the first two columns name the same nodes", are_ends=True)
    return None


def _in_narrow_table(grid: Grid, keys: list[int], headed: list[int], width: int) -> Keys | None:
    """Two columns of names and at most one more are long, unless they are answers or labels."""
    if grid.is_distinct(keys[0]) and (width == 3 or keys[1] not in headed):
        return None
    if len(headed) == 2:
        return Keys(keys, "it is headed as a key")
    crossing = Crossing.of(grid, keys)
    are_answers = not headed and all(map(grid.is_categorical, keys))
    if width == 3 and are_answers and 2 * crossing.n_pairs < crossing.n_lines:
        return None
    return Keys(keys, "it is one of two columns of names", are_named=False)


def _numbered_keys(
    grid: Grid, keys: list[int], columns: list[int], options: Options
) -> Keys | None:
    """Whole numbers in the first two columns, if they are names and not measurements."""
    rest = [j for j in columns if j not in keys and j not in grid.text]
    crossing, numbered = Crossing.of(grid, keys), [j for j in keys if j not in grid.text]
    # R heads the columns of a file without a header V1, V2 and so on.
    is_headed = grid.header is not None and grid.headings(keys) != ["V1", "V2"]
    if crossing.n_first == crossing.n_lines or (is_headed and len(rest) > 1):
        return None
    found = Keys(keys, "with the other key, it tells the lines apart", are_named=False)
    if is_headed:
        # Under a heading, numbers are data. Only a value beside names says otherwise.
        value = grid.heading(rest[0]) if rest else ""
        is_valued = headings.is_rating(value) or (len(numbered) < 2 and headings.is_value(value))
        if is_valued and crossing.is_crossed and crossing.is_unique:
            return found
        is_possible = crossing.is_crossed and crossing.shuns_repeats
    else:
        lines = grid.sample(numbered, _FEW_LINES).tolist()
        is_sorted = _FEWEST_SORTED <= crossing.n_lines < _FEW_LINES and lines == sorted(lines)
        is_triple = len(rest) == 1 and crossing.is_crossed and crossing.is_unique
        is_timed = any(is_time_stamp(grid, j) for j in columns) or (
            len(rest) <= 2 and any(is_time(grid, j) for j in rest)
        )
        if crossing.is_crossed and is_timed:
            return Keys(keys, "each line is an event, with its time")
        if (crossing.is_crossed and crossing.shuns_repeats) or (is_triple and is_sorted):
            return found
        if _are_alike(grid, numbered + rest):
            return None
        are_codes = len(numbered) < 2 or any(grid.values(j).min() in (0, 1) for j in numbered)
        is_enough = is_triple and (len(lines) >= _FEW_LINES or not grid.holds_integers(rest[0]))
        if are_codes and is_enough:
            return found
        has_many_names = (
            crossing.is_crossed and min(crossing.n_first, crossing.n_second) > MAX_CATEGORIES
        )
        is_possible = len(rest) <= 2 and (has_many_names or crossing.is_unique)
    if is_possible and crossing.n_lines >= _FEW_LINES and not options.long:
        answer = option(long=True), "if each line is a row, a column and a value"
        raise _or_wide(grid, "this could be a long table or a matrix", [answer])
    return None


def _are_alike(grid: Grid, numeric: list[int]) -> bool:
    """Whether each column's median is within the range of the others, as in a matrix."""
    if np.isnan(sample := grid.sample(numeric, 1000)).any():
        return True
    middle = np.median(sample, axis=0)
    lowest, highest = sample.min(axis=0).max(), sample.max(axis=0).min()
    return bool(lowest <= middle.min() and middle.max() <= highest)


def _find_value(
    grid: Grid, keys: Keys, rest: list[int], options: Options
) -> tuple[list[int], str] | None:
    """The value and why, or no value if lines are counted. None if they hold too much for cells."""
    rest = [j for j in rest if not (is_time(grid, j) or headings.is_id(grid.heading(j)))]
    if len(rest) == 1 and (rest[0] not in grid.text or rest[0] in grid.faults):
        _check_value_is_no_key(grid, keys, rest[0])
        return rest, "it is the only other column"
    codes = [grid.codes(j) for j in keys.positions] if rest else []
    varying = [j for j in rest if not any(follows(grid, j, key) for key in codes)]
    headed = [j for j in rest if headings.is_value(grid.heading(j))]
    is_long = options.long or (options.is_network and keys.are_ends)
    # Numbers that follow a key annotate it, but only if it surely is one.
    measured = [*varying, *headed] if keys.are_named or is_long else rest
    numeric = [j for j in rest if j not in grid.text and j in measured]

    weights = ("weight", "combinedscore") if keys.are_ends else ()
    surest = [j for j in numeric if headings.letters(grid.heading(j)) in weights]
    # A review may come with votes and text, but one rating among many answers is no value.
    if len(varying) <= 2 * _MOST_VALUES:
        surest = surest or [j for j in numeric if headings.is_rating(grid.heading(j))]
    if len(surest) == 1:
        return surest, "it is headed as the value"
    if len(varying) > _MOST_VALUES and not (is_long or (keys.are_ends and len(numeric) < 2)):
        return None
    if len(numeric) == 1:
        return numeric, "it alone of the numbers varies by pair"
    if numeric and grid.header is None and numeric[0] == keys.positions[1] + 1:
        return numeric[:1], "it follows the keys"
    if numeric and not options.unweighted:
        if not (is_long or keys.are_named or headed):
            return None
        likeliest = sorted(numeric, key=lambda j: j not in headed)[: 2 * _MOST_VALUES]
        answers = [(_long(grid, [*keys.positions, j]), "") for j in likeliest]
        answers.append((_long(grid, keys.positions), "to count the lines"))
        doubt = f"this could be a long table of any of {listed(grid.headings(numeric))}"
        raise grid.question(doubt, answers) if is_long else _or_wide(grid, doubt, answers)
    if not numeric and headed:
        return headed[:1], "it is headed as the value"
    crossing = Crossing.of(grid, keys.positions) if varying and not numeric else None
    if crossing and crossing.n_pairs == crossing.n_first * crossing.n_second:
        # Every pair is there, so what matters is the text.
        return (varying, "it alone varies by pair") if len(varying) == 1 else None
    return [], ""


def _check_value_is_no_key(grid: Grid, keys: Keys, value: int) -> None:
    """Whole numbers before the keys, under no heading of a value, may be customers' numbers."""
    is_doubtful = value < max(keys.positions) and not headings.is_value(grid.heading(value))
    if is_doubtful and may_be_key(grid, value) and not Crossing.of(grid, keys.positions).is_unique:
        pairs = [(value, key) for key in reversed(keys.positions)]
        answers = [
            (_long(grid, pair), f"to count {' by '.join(grid.headings(pair))}") for pair in pairs
        ]
        raise _or_wide(grid, f"{grid.heading(value)!r} could be a key of a long table", answers)


def _long(grid: Grid, positions: Sequence[int]) -> Advice:
    return option(long=[grid.handle(j) for j in positions])


def _or_wide(grid: Grid, doubt: str, answers: list[tuple[Advice, str]]) -> FileError:
    return grid.question(doubt, [*answers, (option(long=False), "if each line is a row")])
