"""Ages, sexes, dates and outcomes from the text of a column. What makes no sense is unknown."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gingham.pharmacovigilance._names import NO_NAME, fold
from gingham.pharmacovigilance.readers.mentions import (
    Mentions,
    categorical,
    convert,
    mentioned,
    repeated,
)
from gingham.pharmacovigilance.readers.notes import Notes

Flags = NDArray[np.bool_]

MAX_AGE = 125
_FIRST_YEAR, _LAST_YEAR = 1900, 2099

_UNKNOWN = NO_NAME | {"unknown", "unk", "u", "ns", "ni", "unspecified", "missing", "不明"}
_UNKNOWN |= {"country not specified"}

# Years in each unit. The numbers are the codes of ICH E2B.
_UNITS = {
    r"|y|yo|yrs?|years?|801|歳": 1,
    r"dec|decades?|800": 10,
    r"m|mos?|mon|mths?|months?|802|ヶ月": 1 / 12,
    r"w|wks?|weeks?|803": 7 / 365.25,
    r"d|dy|days?|804": 1 / 365.25,
    r"h|hrs?|hours?|805": 1 / 8766,
    r"min|minutes?": 1 / 525_960,
}
_QUANTITY = re.compile(r"(-?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d{1,2})?) ?(\D*)", re.ASCII)

_DATE_FORMATS = ("%Y-%m-%d", "%Y-%m", "%d-%b-%Y", "%d-%b-%y", "%d%b%Y", "%d-%B-%Y", "%b-%d-%Y")
_MONTH_FIRST, _DAY_FIRST = ("%m-%d-%Y", "%m-%d-%y"), ("%d-%m-%Y", "%d-%m-%y")
_NO_DAY = re.compile(r"|\d{4}([-/. ]?\d\d|[-/. ]\d)?")
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")
_QUARTER = re.compile(r"q ?([1-4])(?!\d)|^([1-4])(?:\.0|q.*)?$|^\d{4}[-./]([1-4])$")

# The regulators' criteria of seriousness, as FAERS codes them and as listings spell them out.
_CRITERIA = {
    "died": ("de", r"death|died|deceased|(?<!non.)(?<!non)fatal"),
    "life_threatening": ("lt", r"life.?threat"),
    "hospitalized": ("ho", r"(?<!not )hospitali[sz]"),
    "disabled": ("ds", r"disab|incapacit"),
    "congenital_anomaly": ("ca", r"congenital|birth.?defect"),
    "other_serious": ("ot|ri", r"other (serious|outcomes)|important|required intervention"),
}
_YES = re.compile(r"(y|yes|t|true|x|1(\.0)?|serious)(?!\w|\.\d).*")
_NO = re.compile(r"(n|no|f|false|[02](\.0)?|no[nt].?serious)(?!\w|\.\d).*")


def column(table: pd.DataFrame, *names: str) -> pd.Series[Any]:
    """The first of these columns that the table has, or else an empty one."""
    for name in names:
        if name in table:
            return table[name]
    return pd.Series(repeated("", len(table)), table.index)


def is_known(fields: pd.Series[Any]) -> Flags:
    return convert(fields.array, lambda text: fold(text) not in _UNKNOWN, bool)


def labels(fields: pd.Series[Any]) -> NDArray[Any]:
    """The texts, with None for unknown ones."""
    return convert(fields.array, lambda text: None if fold(text) in _UNKNOWN else text, object)


def numbers(fields: pd.Series[Any]) -> NDArray[np.float64]:
    """Numbers with a decimal point or comma, and NaN for anything else."""

    def number(text: str) -> float:
        match = _QUANTITY.fullmatch(text)
        return float(match[1].replace(",", ".")) if match and not match[2] else np.nan

    return convert(fields.array, number, float)


def years_in(unit: str) -> float:
    """How many years a unit such as "MON" or "Week(s)" is, or NaN. No unit means years."""
    key = re.sub(r"\(s\)|[ -]old|\.0$", "", fold(unit))
    key = "" if key in _UNKNOWN else key
    return next((years for words, years in _UNITS.items() if re.fullmatch(words, key)), np.nan)


def are_age_bands(fields: pd.Series[Any]) -> bool:
    """Whether most of the known ages are labels, such as "18-64 Years" or "Adult"."""
    amounts = convert(fields.array, lambda text: _age(text)[0], float)
    known = is_known(fields)
    return bool(2 * np.isnan(amounts[known]).sum() > known.sum())


def ages(fields: pd.Series[Any], notes: Notes, unit: Any = 1.0) -> NDArray[np.float64]:
    """Ages in years. `unit`, in years, holds where the field has none of its own: "6 MON"."""
    amounts, stated = convert(fields.array, _age, float).reshape(-1, 2).T
    years = amounts * np.where(np.isnan(stated), unit, stated)
    years[~((years >= 0) & (years <= MAX_AGE))] = np.nan
    _count_senseless("ages", fields, np.isnan(years), notes)
    return years


def _age(text: str) -> tuple[float, float]:
    """The amount, and the years in its unit; NaN for what is not there."""
    match = _QUANTITY.fullmatch(fold(text))
    if not match or np.isnan(unit := years_in(match[2])):
        return np.nan, np.nan
    return float(match[1].replace(",", ".")), unit if match[2] else np.nan


def sexes(fields: pd.Series[Any], notes: Notes, *, coded: bool = False) -> NDArray[Any]:
    """F, M, None, or another label in capitals, which in a `coded` column is one letter."""

    def sex(text: str) -> str | None:
        label = {"female": "F", "male": "M"}.get(fold(text), text.upper())
        senseless = coded and not (len(label) == 1 and label.isalpha())
        return None if senseless or fold(text) in _UNKNOWN else label

    unknown = convert(fields.array, lambda text: sex(text) is None, bool)
    _count_senseless("sexes", fields, unknown, notes)
    return convert(fields.array, sex, object)


def dates(fields: pd.Series[Any], notes: Notes, *, american: bool = False) -> dict[str, Any]:
    """``year``, ``quarter`` and ``date``.

    Whether 01/02/2024 is in January is told from the column's other dates, or else by `american`.
    """
    texts = pd.Series(fields.cat.categories, dtype=object)
    texts = texts.str.replace(r"[ T]\d{1,2}:\d\d.*", "", regex=True)
    texts = texts.str.replace(r"^(\d{4})(\d\d)(\d\d)(\.0)?$", r"\1-\2-\3", regex=True)
    texts = texts.str.replace(r"^(\d{4})(\d\d)$", r"\1-\2", regex=True)
    texts = texts.str.replace(r"^(\d\d?)\.(\d\d?)\.(\d{4})$", r"\3-\2-\1", regex=True)
    texts = texts.str.replace(r"^[2-5]\d{4}(\.\d+)?$", _from_serial, regex=True)
    texts = texts.str.replace(r"[-/., ]+", "-", regex=True)
    found = _parse_dates(texts, _DATE_FORMATS)
    month_first, day_first = (
        _parse_dates(texts.where(found.isna()), formats) for formats in (_MONTH_FIRST, _DAY_FIRST)
    )
    lead = month_first.count() - day_first.count()
    likelier = day_first if lead < 0 else month_first
    year = found.fillna(likelier).dt.year.fillna(texts.map(_year).astype(float))
    if not (lead or american or month_first.equals(day_first)):
        notes.add(f"in {fields.name!r} day and month cannot be told apart; only years are used")
    else:
        found = found.fillna(likelier)
    codes = fields.cat.codes.to_numpy()
    unread = found.isna() & likelier.isna() & (texts.str.len() != 4) | year.isna()
    _count_senseless("dates", fields, unread.to_numpy()[codes], notes)
    return {
        "year": year.to_numpy(float)[codes],
        "quarter": found.dt.quarter.to_numpy(float)[codes],
        "date": found.to_numpy()[codes],
    }


def days(fields: pd.Series[Any], *, american: bool = False) -> NDArray[np.float32]:
    """Days since 1970. A date that lacks its day is unknown, as is anything that is no date."""
    texts = pd.Series(fields.cat.categories, dtype=object)
    # Nearly all of an agency's dates are eight digits, and need no search for their format.
    found = _parse_dates(texts.where(texts.str.len() == 8), ("%Y%m%d",)).to_numpy(copy=True)
    is_other = np.isnat(found) & np.array([not _NO_DAY.fullmatch(text) for text in texts], bool)
    if is_other.any():
        others = pd.Series(categorical(texts[is_other]))
        found[is_other] = dates(others, Notes(is_silent=True), american=american)["date"]
    numbers = (found - np.datetime64("1970-01-01")) / np.timedelta64(1, "D")
    return numbers.astype(np.float32)[fields.cat.codes]


def _from_serial(number: re.Match[str]) -> str:
    """A spreadsheet counts days from the end of 1899."""
    return str(np.datetime64("1899-12-30") + np.timedelta64(int(float(number[0])), "D"))


def _parse_dates(texts: pd.Series[Any], formats: tuple[str, ...]) -> pd.Series[Any]:
    found = pd.Series(pd.NaT, texts.index, "datetime64[ns]")
    for layout in formats:
        parsed = pd.to_datetime(texts[found.isna()].dropna(), format=layout, errors="coerce")
        plausible = parsed[parsed.dt.year.between(_FIRST_YEAR, _LAST_YEAR)]
        found[plausible.index] = plausible.astype("datetime64[ns]")
    return found


def years(fields: pd.Series[Any], notes: Notes) -> NDArray[np.float64]:
    values = convert(fields.array, _year, float)
    _count_senseless("years", fields, np.isnan(values), notes)
    return values


def _year(text: str) -> float:
    return float(match[0]) if (match := _YEAR.search(text)) else np.nan


def quarters(fields: pd.Series[Any], notes: Notes) -> dict[str, Any]:
    """``quarter`` from 1 to 4, and ``year`` where the field has one too: "2024Q1"."""

    def quarter(text: str) -> float:
        match = _QUARTER.search(fold(text))
        return float("".join(match.groups(""))) if match else np.nan

    values = convert(fields.array, quarter, float)
    _count_senseless("quarters", fields, np.isnan(values), notes)
    return {"year": convert(fields.array, _year, float), "quarter": values}


def are_flags(fields: pd.Series[Any]) -> bool:
    """Whether a column says yes or no. One headed "Hospital" or "Death" may hold names or dates."""
    keys = {fold(text) for text in fields.cat.categories} - _UNKNOWN
    return 3 * sum(bool(_YES.fullmatch(key) or _NO.fullmatch(key)) for key in keys) >= 2 * len(keys)


def flags(fields: pd.Series[Any], notes: Notes) -> Flags:
    """Where a column says yes, or names a criterion of seriousness."""
    no = convert(fields.array, lambda text: bool(_NO.fullmatch(fold(text))), bool)
    yes = convert(fields.array, lambda text: bool(_YES.fullmatch(fold(text))), bool)
    yes |= ~no & np.any(list(outcomes(fields.array).values()), axis=0)
    _count_senseless("outcomes", fields, ~(yes | no), notes)
    return yes


def outcomes(texts: Any) -> dict[str, Flags]:
    """Which criteria each field of a categorical names: "DE,HO" or "Died; Hospitalized"."""
    keys = [fold(text) for text in texts.categories.tolist()]
    coded = [bool(re.fullmatch(r"\w\w(\W+\w\w)*", key)) for key in keys]
    found = {}
    for name, (code, words) in _CRITERIA.items():
        patterns = re.compile(words), re.compile(rf"\b({code})\b")
        hits = [
            bool(patterns[is_code].search(key)) for key, is_code in zip(keys, coded, strict=True)
        ]
        found[name] = np.array(hits, bool)[texts.codes]
    return found


def stated_outcomes(criteria: Mentions, n_reports: int) -> dict[str, Flags]:
    """Each report's flags, from mentions of criteria of seriousness."""
    flags = with_serious(outcomes(criteria.names))
    return {name: mentioned(criteria.rows[met], n_reports) for name, met in flags.items()}


def with_serious(criteria: Mapping[str, Flags]) -> dict[str, Flags]:
    """The criteria, led by ``serious``: whether any is met."""
    return {"serious": np.any(list(criteria.values()), axis=0), **criteria}


def _count_senseless(kind: str, fields: pd.Series[Any], unread: Flags, notes: Notes) -> None:
    known = is_known(fields)
    if (senseless := unread & known).any():
        first = int(senseless.argmax())
        line, text = fields.index[first], fields.iloc[first]
        notes.count(f"senseless {kind} taken as unknown", int(senseless.sum()), line, text)
        # A handful of fields says nothing about the column.
        if senseless.sum() > max(known.sum() / 2, 10):
            notes.warn(f"most of the column {fields.name!r} cannot be read as {kind}: {text!r}")


def join_periods(periods: list[pd.DataFrame], notes: Notes) -> pd.DataFrame:
    """An agency's reports of several periods, of which only some may give outcomes."""
    whole = pd.concat(periods, ignore_index=True)
    names = [name for name in ("serious", *_CRITERIA) if name in whole]
    if names and (lacking := sum("serious" not in period for period in periods)):
        notes.add(f"periods without outcomes, whose reports count as not serious: {lacking:,}")
    for name in names:
        whole[name] = whole[name].eq(True)
    return whole
