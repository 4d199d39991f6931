"""What a table's lines say of each report: its patient, date and outcome, and anything else."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gingham._io.files import listed
from gingham.pharmacovigilance._cases import OUTCOMES
from gingham.pharmacovigilance._names import fold
from gingham.pharmacovigilance._strata import kind_of_origin
from gingham.pharmacovigilance.readers import fields, headings
from gingham.pharmacovigilance.readers.lines import Lines
from gingham.pharmacovigilance.readers.mentions import convert, mentioned
from gingham.pharmacovigilance.readers.records import USER_FILE, drop_lines

Rows = NDArray[np.intp]

_FLAGS = ("serious", *OUTCOMES)


def describe(lines: Lines, rows: Rows, n_reports: int) -> dict[str, Any]:
    """Columns of `info`. `rows` has each line's report, or -1.

    A flag holds if any line has it; otherwise a report takes its first known value.
    """
    plain = [*lines.others, *lines.columns.get("outcome", [])[:1]]
    info: dict[str, Any] = {}
    for name, values in _values(lines, plain):
        if values.dtype == bool:
            values = mentioned(rows[values], n_reports)
        else:
            by_report = _first_known(values, rows, n_reports)
            if name in ("age", "sex"):
                _check_agreement(name, values, by_report, rows, lines)
            values = by_report
        merge(info, {name: values})
    unused, varying = [], []
    for cells in plain:
        texts = np.append(cells.cat.categories.to_numpy(object), np.array(None))
        codes = np.where(cells != "", cells.cat.codes, np.nan)
        first = _first_known(codes, rows, n_reports)
        if _differ(codes, first, rows).any():
            varying.append(cells.name)
        elif cells.name not in ("id", *_FLAGS, *info):
            info[str(cells.name)] = texts[np.nan_to_num(first, nan=-1).astype(int)]
            unused += [] if kind_of_origin(cells.name) else [cells.name]
    if not lines.axes and unused:
        lines.notes.add(f"kept, but not taken for age, sex or year: {listed(unused)}")
    if not lines.axes and varying:
        lines.notes.add(f"left out, as a report has several values: {listed(varying)}")
    return info


def merge(info: dict[str, Any], further: dict[str, Any]) -> None:
    """Adds columns to `info`, and fills the gaps in those that it has."""
    for name, values in further.items():
        if name not in info:
            info[name] = values
        elif values.dtype == info[name].dtype == bool:
            info[name] = info[name] | values
        else:
            info[name] = np.where(pd.isna(info[name]), values, info[name])


def _values(lines: Lines, plain: list[pd.Series[Any]]) -> Iterator[tuple[str, NDArray[Any]]]:
    """Each line's values, by name in `info`. Columns that go unused are added to `plain`."""
    notes, bands = lines.notes, lines.first("age_group")
    if (age := lines.first("age")) is not None:
        if fields.are_age_bands(age):
            plain += [] if bands is None else [bands]
            bands = age
        else:
            yield "age", fields.ages(age, notes, _age_unit(age, lines.first("age_unit")))
            if bands is not None and fields.is_known(age).any():
                plain.append(bands)
                bands = None
    if bands is not None:
        yield "age_group", fields.labels(bands)
    if (sex := lines.first("sex")) is not None:
        yield "sex", fields.sexes(sex, notes)
    if (year := lines.first("year")) is not None:
        yield "year", fields.years(year, notes)
    for kind, read in (("quarter", fields.quarters), ("date", fields.dates)):
        if (cells := lines.first(kind)) is not None:
            found = read(cells, notes).items()
            yield from ((name, values) for name, values in found if pd.notna(values).any())
    for cells in [*lines.columns.get("date", []), *lines.others]:
        if re.fullmatch(headings.EVENT_DATE, headings.letters(cells.name)):
            yield "_event_day", fields.days(cells)
        elif re.fullmatch(headings.ONSET_DAYS, headings.letters(cells.name)):
            yield "_days_to_event", fields.numbers(cells)
    if (case := lines.first("case")) is not None:
        yield "_case", fields.labels(case)
    yield from _flags(lines, plain).items()


def _age_unit(age: pd.Series[Any], units: pd.Series[Any] | None) -> Any:
    if units is not None:
        return convert(units.array, fields.years_in, float)
    stated = re.search(r"month|week|day", fold(age.name))
    return fields.years_in(stated[0] if stated else "")


def _flags(lines: Lines, plain: list[pd.Series[Any]]) -> dict[str, Any]:
    """Without a column of its own, ``serious`` is any criterion, if there are more than death."""
    flags: dict[str, Any] = {}
    for cells in [*lines.columns.get("outcome", [])[:1], *lines.columns.get("serious", [])[:1]]:
        found = fields.outcomes(cells.array)
        merge(flags, {name: met for name, met in found.items() if met.any()})
    for name in OUTCOMES:
        for column in lines.columns.get(name, []):
            if fields.are_flags(column):
                merge(flags, {name: fields.flags(column, lines.notes)})
            else:
                plain.append(column)
    if (serious := lines.first("serious")) is not None:
        flags["serious"] = fields.flags(serious, lines.notes)
    elif flags.keys() - {"died"}:
        flags = fields.with_serious(flags)
    return {name: flags[name] for name in _FLAGS if name in flags}


def _first_known(values: NDArray[Any], rows: Rows, n_reports: int) -> NDArray[Any]:
    known = np.flatnonzero(pd.notna(values) & (rows >= 0))[::-1]
    first = np.full(n_reports, -1)
    first[rows[known]] = known
    return np.asarray(pd.api.extensions.take(values, first, allow_fill=True))


def _differ(values: NDArray[Any], by_report: NDArray[Any], rows: Rows) -> NDArray[np.bool_]:
    return pd.notna(values) & (rows >= 0) & (values != by_report[rows])


def _check_agreement(
    name: str, values: NDArray[Any], by_report: NDArray[Any], rows: Rows, lines: Lines
) -> None:
    """In a listing, a follow-up may correct the patient. A file of patients has each once."""
    if not (differing := _differ(values, by_report, rows)).any():
        return
    numbers = lines.columns[name][0].index[differing]
    if lines.axes:
        kind = f"lines passed over for giving their report a second {name}"
        lines.notes.count(kind, len(numbers), numbers[0])
    else:
        causes = dict.fromkeys(numbers, f"an earlier line gives this report another {name}")
        drop_lines(causes, len(rows), lines.notes, USER_FILE)
