"""Which columns of a wide table are data.

A column is set aside if its heading says so, or if both its heading and its values are unlike the
rest. One whose values alone are unlike them stays, and is named in a note.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gingham._base.advice import Placeholder, option
from gingham._io.files import listed
from gingham._io.matrices import headings
from gingham._io.matrices.likeness import BULK, FEWEST, SAME_SIZE, Mask, Traits, some_of
from gingham._io.matrices.measures import one_measure
from gingham._io.matrices.options import Options
from gingham._io.matrices.sheet import Sheet

# Annotations flank the data. With this many columns of data on both sides, a column is data.
_FLANK = 4


@dataclass
class Choice:
    """The columns that may be data, text included. The others are annotations."""

    columns: list[int]
    notes: list[str] = field(default_factory=list)
    #: Whether the numbers are one kind of measurement, so that text beside them is no survey.
    is_matrix: bool = False
    #: Whether answers on a scale lie beside other numbers, such as ages.
    is_mixed: bool = False


def choose_data(sheet: Sheet, columns: list[int], options: Options) -> Choice:
    columns = sheet.without(columns, options.annotations)
    if options.columns:
        choice = _by_values(sheet, matching(sheet, columns, options.columns), may_drop=False)
        return Choice(choice.columns, [], choice.is_matrix, choice.is_mixed)
    if sheet.header is None:
        return _by_values(sheet, columns, may_drop=False)
    columns = _by_headings(sheet, columns, options)
    if measure := one_measure(sheet, [j for j in columns if j not in sheet.text]):
        note = f"took {listed(sheet.headings(measure), 2)} for the data "
        note += "(see " + option(columns=Placeholder("PATTERN")) + ")"
        return Choice(measure, [note], is_matrix=True)
    return _by_values(sheet, columns, may_drop=True)


def matching(sheet: Sheet, columns: list[int], patterns: Sequence[str]) -> list[int]:
    """A pattern is a heading, one with wildcards, or failing those a regular expression."""
    names, chosen = dict(zip(columns, sheet.headings(columns), strict=True)), set[int]()
    for pattern in patterns:
        found = [j for j, name in names.items() if name == pattern or fnmatchcase(name, pattern)]
        with suppress(re.error):
            found = found or [j for j, name in names.items() if re.search(pattern, name)]
        if not found:
            raise sheet.fault(
                f"{pattern!r} matches none of the columns {listed([*names.values()])}"
            )
        chosen.update(found)
    return sorted(chosen)


def _by_headings(sheet: Sheet, columns: list[int], options: Options) -> list[int]:
    """Without identifiers, statistics, and the descriptions and classes that flank the data."""
    # Qualtrics says which of its columns are questions.
    for row in sheet.header_rows.values():
        if questions := [j for j in columns if re.match(r"\{.ImportId.: ?.QID", row[j])]:
            return questions
    statistics = _statistics(sheet, columns)
    aside = {j for j in sheet.text if _describes(sheet, j)}
    if options.text == "data":
        aside = {j for j in aside if not headings.is_label(sheet.heading(j))}
    aside.update(statistics)
    aside.update(_unused(sheet, [j for j in columns if j not in sheet.text]))
    for side in columns, columns[::-1]:
        n_passed = 0
        for j in side:
            if j not in sheet.text and _describes(sheet, j):
                aside.add(j)
            n_passed += j not in aside and j not in sheet.text
            if n_passed == _FLANK:
                break
    kept = [j for j in columns if j not in aside]
    if statistics and sum(j not in sheet.text for j in kept) < 2:
        return _among_statistics(sheet, statistics)
    return kept


def _statistics(sheet: Sheet, columns: list[int]) -> list[int]:
    if not any(map(headings.is_statistic, sheet.headings(headings.outer(columns)))):
        return []
    names = dict(zip(columns, sheet.headings(columns), strict=True))
    found = {j for j, name in names.items() if headings.is_statistic(name)}
    # Where there is an A, B and F are samples.
    letters = [j for j, name in names.items() if name in headings.TEST_LETTERS]
    letters = [] if "A" in names.values() else letters
    return sorted([*found, *(j for j in letters if {j - 1, j + 1} & found)])


def _unused(sheet: Sheet, numeric: list[int]) -> list[int]:
    """The columns without any value, unless they belong to a series and so are missing data."""
    blank = np.array(numeric, int)[np.isnan(sheet.sample(numeric, 8)).all(axis=0)].tolist()
    empty = {j for j in blank if j not in sheet.faults and np.isnan(sheet.values(j)).all()}
    if not empty:
        return []
    series = {headings.stem(sheet.heading(j)) for j in sheet.columns if j not in empty}
    return [j for j in empty if headings.stem(sheet.heading(j)) not in series]


def _describes(sheet: Sheet, position: int) -> bool:
    """Whether a column is a description or a class. If nearly all 0, it counts a term so spelt."""
    heading = sheet.heading(position)
    is_label = headings.is_label(heading)
    if not (is_label or headings.is_annotation(heading)):
        return False
    if position in sheet.text:
        return True
    zeros = np.mean(sheet.values(position) == 0)
    if not is_label:
        return bool(zeros < 0.5)
    recur = 2 * sheet.count_distinct(position) <= len(sheet.lines)
    return recur and sheet.holds_integers(position) and bool(zeros < 0.9)


def _among_statistics(sheet: Sheet, statistics: list[int]) -> list[int]:
    """Results without samples: the fold changes of several contrasts, or one statistic alone."""
    changes = [j for j in statistics if headings.is_fold_change(sheet.heading(j))]
    if len(changes) > 1 or (len(statistics) > 2 and not changes):
        return changes or statistics
    cause = (
        f"holds the statistics {listed(sheet.headings(statistics), 3)} but no samples; use the "
        "table that they were computed from, or give "
    )
    raise sheet.fault(cause + option(columns="*") + " to read them as data")


class _Verdict(NamedTuple):
    """On each column that was judged."""

    is_unlike: Mask
    #: Whether its heading sets it apart as well.
    is_alien: Mask


def _by_values(sheet: Sheet, columns: list[int], may_drop: bool) -> Choice:
    judged = np.array(some_of([j for j in columns if j not in sheet.text]), int)
    if len(judged) < FEWEST:
        return Choice(columns)
    names = sheet.headings(judged.tolist())
    traits = Traits.of(sheet, judged.tolist())
    is_summary = np.array([headings.is_summary(name) for name in names])
    is_summary &= is_summary.mean() < 0.5 and traits.has_one_size(~is_summary)
    in_series = _in_series(names) & ~is_summary & (sheet.header is not None)
    has_series = in_series.sum() >= max(FEWEST, 0.4 * len(judged))
    bulk = in_series if has_series else ~is_summary
    is_scale = traits.is_scale(bulk)
    if is_scale:
        verdict = _beside_answers(traits, bulk, has_series)
    elif has_series or traits.are_one_kind(bulk):
        verdict = _beside_measurements(traits, bulk, in_series, has_series)
    else:
        return Choice(columns)
    is_unlike, aside = verdict
    if not is_scale and has_series:
        outside, beyond_text = _outside_series(sheet, judged, in_series)
        is_unlike, aside = (
            is_unlike | (outside & (not traits.has_one_size(bulk))),
            aside | beyond_text,
        )
    aside = aside | (is_summary & (not is_scale))
    aside = (aside & _flanks(~(is_unlike | aside)) | (is_summary & has_series)) & may_drop
    dropped, kept = judged[aside].tolist(), judged[is_unlike & ~aside].tolist()
    notes: list[str] = []
    if dropped:
        shown = listed(sheet.headings(dropped))
        advice = option(columns="*") + " keeps all"
        notes.append(f"set aside, as unlike the rest: {shown} (" + advice + ")")
    if kept:
        advice = option(annotations=sheet.heading(kept[0])) + " sets one aside"
        shown = listed(sheet.headings(kept))
        notes.append(f"kept, though unlike the rest: {shown} (" + advice + ")")
    is_mixed = is_scale and bool(np.any(traits.is_measurement() & ~aside))
    return Choice([j for j in columns if j not in dropped], notes, not is_scale, is_mixed)


def _beside_answers(traits: Traits, bulk: Mask, has_series: bool) -> _Verdict:
    """Ages and other answers may well be data, so only a constant outside the series is not."""
    is_outsider = ~bulk & has_series
    has_other_levels = traits.n_levels != np.median(traits.n_levels[bulk])
    is_unlike = traits.is_measurement() | (is_outsider & has_other_levels)
    return _Verdict(is_unlike, is_outsider & (traits.n_levels == 1) & traits.is_used)


def _beside_measurements(traits: Traits, bulk: Mask, in_series: Mask, has_series: bool) -> _Verdict:
    """Size alone may be depth, and disagreement another tissue: each needs a second sign."""
    in_kind = traits.differ_in_kind(bulk) & ~in_series
    in_size, unrelated = traits.differ_in_size(bulk), traits.are_unrelated(bulk)
    in_degree = in_size | unrelated
    is_other = in_degree if has_series else unrelated & traits.differ_in_size(bulk, SAME_SIZE)
    return _Verdict(in_kind | in_degree, in_kind | (is_other & ~in_series))


def _outside_series(sheet: Sheet, judged: NDArray[np.intp], in_series: Mask) -> tuple[Mask, Mask]:
    """The columns outside a long, unbroken series, and those that text parts from it as well."""
    first, last = judged[in_series][[0, -1]]
    outside = (judged < first) | (judged > last)
    if in_series.sum() < 2 * FEWEST or not np.all(in_series | outside):
        return np.zeros_like(outside), np.zeros_like(outside)
    before = max((j for j in sheet.text if j < first), default=-1)
    after = min((j for j in sheet.text if j > last), default=judged[-1])
    return outside, (judged < before) | (judged > after)


def _in_series(names: Sequence[str]) -> Mask:
    """Which headings have relatives: they differ by a number, or in their first or last word."""
    kinships = []
    for name in names:
        words = re.split(r"[ _.:-]", headings.stem(name))
        kinships.append({("stem", *words), ("start", *words[:-1]), ("end", *words[1:])})
    counts = Counter(kin for kinship in kinships for kin in kinship if len(kin) > 1)
    related = np.array([max(counts[kin] for kin in kinship) > 2 for kinship in kinships])
    # Where most headings hold a number, as barcodes and accessions do, any that holds one belongs.
    numbered = np.array([headings.is_numbered(name) for name in names])
    return related | (numbered & (numbered.mean() >= BULK / 2))


def _flanks(is_plain: Mask) -> Mask:
    before, after = np.cumsum(is_plain), np.cumsum(is_plain[::-1])[::-1]
    return np.minimum(before, after) < _FLANK
