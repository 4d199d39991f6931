"""The columns of numbers that are not data: identifiers, class labels, and totals of others."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gingham._io.files import listed
from gingham._io.tables import headings
from gingham._io.tables.grid import MAX_CATEGORIES, Grid
from gingham._io.tables.layout import TOLD, Layout, Role

_SUMMARY = headings.among_words("(grand )?totals?|sum|all|mean|average|avg")
# These bound the work: a total is checked on so many rows, against runs of so many neighbours.
_CHECKED_ROWS, _LONGEST_RUN = 200, 40
# A total that was typed or summed by hand may be wrong in one row of ten.
_AGREEING_SHARE = 0.9
# Rounded parts may miss their total by a few steps of its last digit, but not by much of its size.
_ROUNDING_STEPS, _ROUNDING_SHARE = 3, 0.02


def pick(layout: Layout, patterns: Sequence[str]) -> None:
    """Leaves the columns that the user has picked open to be data, and no others."""
    grid, decided = layout.grid, layout.decisions
    taken = {j for j, (role, why) in decided.items() if why == TOLD or role is Role.NAMES}
    free = sorted({*grid.columns} - taken - {*layout.having(Role.EMPTY)})
    picked = set(matching(grid, free, patterns))
    layout.overrule([j for j in free if j not in picked], Role.ANNOTATION)
    layout.overrule([j for j in picked if j not in grid.text], Role.DATA)


def matching(grid: Grid, columns: list[int], patterns: Sequence[str]) -> list[int]:
    """A pattern is a heading, one with wildcards, or failing those a regular expression."""
    names, chosen = dict(zip(columns, grid.headings(columns), strict=True)), set[int]()
    for pattern in patterns:
        found = [j for j, name in names.items() if name == pattern or fnmatchcase(name, pattern)]
        with suppress(re.error):
            found = found or [j for j, name in names.items() if re.search(pattern, name)]
        if not found:
            raise grid.fault(f"{pattern!r} matches none of the columns {listed([*names.values()])}")
        chosen.update(found)
    return sorted(chosen)


def set_aside_identifiers(layout: Layout) -> None:
    """Identifiers and class labels, by their headings; and columns without any value."""
    grid, numeric = layout.grid, layout.undecided_numbers()
    for j in headings.outer(numeric):
        heading = grid.heading(j)
        if not (headings.is_label(heading) or (heading and headings.is_identifier(heading))):
            continue
        # Among counts of words, "class" and "id" are words like any other.
        is_term = j not in (*numeric[:2], *numeric[-2:]) and np.mean(grid.values(j) == 0) > 0.5
        if is_term or not (j in grid.faults or _are_whole(grid.values(j))):
            continue
        if headings.is_label(heading):
            if _are_class_codes(grid, j):
                layout.decide([j], Role.ANNOTATION, "it is headed as a class label")
        elif grid.count_distinct(j) > 2:
            layout.decide([j], Role.ANNOTATION, "it is headed as an identifier")
    times = (j for j in headings.outer(numeric) if headings.letters(grid.heading(j)) == "timestamp")
    layout.decide(times, Role.ANNOTATION, "it is headed as a timestamp")
    layout.decide(_unused(grid, numeric), Role.ANNOTATION, "it is empty")


def _are_whole(values: NDArray[Any]) -> bool:
    return not np.any(np.floor(values) < values)


def _are_class_codes(grid: Grid, position: int) -> bool:
    """Whether they recur, and are few or run from 0 or 1 without a break."""
    count, highest = grid.count_distinct(position), np.fmax.reduce(grid.values(position))
    return 2 * count <= len(grid.lines) and (count <= MAX_CATEGORIES or highest <= count)


def _unused(grid: Grid, numeric: list[int]) -> list[int]:
    """The columns without any value, unless they belong to a series and so are missing data."""
    blank = np.array(numeric, int)[np.isnan(grid.sample(numeric, 8)).all(axis=0)].tolist()
    empty = {j for j in blank if j not in grid.faults and grid.is_empty(j)}
    if not empty:
        return []
    series = {headings.stem(grid.heading(j)) for j in grid.columns if j not in empty}
    return [j for j in empty if headings.stem(grid.heading(j)) not in series]


def set_aside_totals(layout: Layout) -> None:
    """Columns headed as a total or a mean, which their values bear out."""
    grid, numeric = layout.grid, layout.undecided_numbers()
    claims = [j for j in headings.outer(numeric) if _SUMMARY.search(grid.heading(j))]
    parts = sorted({*numeric} - {*claims}) if claims else []
    if len(parts) < 2:
        return
    sample = grid.sample(parts, _CHECKED_ROWS)
    # Running totals give the sum, and the count of values, of any run of neighbouring columns.
    sums, counts = (
        np.pad(np.nancumsum(cells, axis=1), ((0, 0), (1, 0)))
        for cells in (sample, sample == sample)
    )
    for j in claims:
        claimed = grid.sample([j], _CHECKED_ROWS)[:, 0]
        for start, end in _runs(grid, j, parts):
            total, count = sums[:, end] - sums[:, start], counts[:, end] - counts[:, start]
            for word, result in ("total", total), ("mean", total / np.maximum(count, 1)):
                if agrees(claimed, result):
                    first, last = grid.headings([parts[start], parts[end - 1]])
                    layout.decide([j], Role.ANNOTATION, f"it is the {word} of {first} to {last}")


def _runs(grid: Grid, claim: int, parts: list[int]) -> Iterator[tuple[int, int]]:
    """All the parts, the runs next to the claim, and those with its word: WT of WT_mean."""
    at, most = int(np.searchsorted(parts, claim)), _LONGEST_RUN
    runs = [(0, len(parts)), (0, at), (at, len(parts))]
    runs += [(start, at) for start in range(max(0, at - most), at)]
    runs += [(at, end) for end in range(at, min(len(parts), at + most) + 1)]
    if word := headings.letters(_SUMMARY.sub("", grid.heading(claim))):
        near = headings.outer(range(len(parts)))
        named = [k for k in near if word in headings.letters(grid.heading(parts[k]))]
        runs += [(named[0], named[-1] + 1)] if named else []
    return (run for run in dict.fromkeys(runs) if run[1] - run[0] > 1)


def agrees(claimed: NDArray[Any], computed: NDArray[Any]) -> bool:
    """Whether a stated total is the computed one, but for rounding and the odd slip."""
    claimed, computed = (values[~np.isnan(claimed)] for values in (claimed, computed))
    if not claimed.any():
        return False
    decimals = next((d for d in range(6) if np.array_equal(claimed.round(d), claimed)), 6)
    rounding = _ROUNDING_STEPS * 10.0**-decimals + 1e-6 * np.abs(claimed)
    # Among small or steady totals, anything near their level would otherwise pass.
    scale = np.minimum(np.abs(claimed), np.ptp(claimed) or np.inf)
    allowed = np.minimum(rounding, _ROUNDING_SHARE * scale) + 1e-9
    return bool(np.mean(np.abs(claimed - computed) <= allowed) >= _AGREEING_SHARE)
