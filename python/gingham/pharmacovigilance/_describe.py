"""Who a drug's cases are, and how soon their reactions began."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gingham.pharmacovigilance._cases import OUTCOMES, uses_of
from gingham.pharmacovigilance._groups import add_groups
from gingham.pharmacovigilance._lookup import locate
from gingham.pharmacovigilance._profile import Subject
from gingham.pharmacovigilance._reports import Reports
from gingham.pharmacovigilance._strata import ORIGINS, ages_of, find_column

Mask = NDArray[np.bool_]
#: A characteristic, one of its values, and how many cases and other reports have it.
Line = tuple[str, str, int, int | None]

_AGES = {"under 18": 0, "18 to 44": 18, "45 to 64": 45, "65 to 74": 65, "75 and over": 75}
_MOST_VALUES = 10


def describe(
    reports: Reports, drug: Any, effect: Any = None, *, groups: Any = None
) -> pd.DataFrame:
    """The table of a drug's cases against all other reports, with which a study begins.

    Parameters
    ----------
    reports : Reports
    drug : name, or list of names
        As for `drug_profile`.
    effect : name, optional
        Take as cases only the drug's reports that name this.
    groups : optional
        As for `detect_signals`, if `effect` is a group of terms.

    Returns
    -------
    pandas.DataFrame
        A line for each ``characteristic`` and ``value``, with the numbers of ``cases`` and of
        ``others``, and each as a percentage. It has what the reports give of sex, age, reporter,
        country, year and outcome, and for the cases alone, of the drug's role, dechallenge,
        indication and companions. Probable duplicates are included.
    """
    subject = Subject.of(reports, drug)
    is_case = are_cases(subject.reports, subject.name, effect, groups)
    sizes = {"cases": int(is_case.sum()), "others": int((~is_case).sum())}
    lines = [
        ("reports", "all", sizes["cases"], sizes["others"]),
        *_patients(reports.info, is_case),
        *_treatments(subject, np.flatnonzero(is_case)),
    ]
    frame = pd.DataFrame(lines, columns=["characteristic", "value", *sizes])
    frame = frame.astype({"others": "Int64"})
    for side, size in sizes.items():
        shares = frame[side].to_numpy(float, na_value=np.nan) / max(size, 1)
        frame.insert(list(frame).index(side) + 1, f"{side}_percent", 100 * shares)
    return frame


def onset(
    reports: Reports, drug: Any, effect: Any = None, *, groups: Any = None
) -> pd.Series[float]:
    """The days from the first dose of a drug to the event, by the id of each case that gives them.

    A case is left out if either date lacks its day, or if the event came first. A report has one
    date for all its effects. The parameters are those of `describe`.
    """
    subject = Subject.of(reports, drug)
    if "onset_days" not in reports.uses:
        raise ValueError(
            "the reports give no times to onset; those need FAERS' DEMO and THER, VAERS' DATA, or "
            "columns with the start date and the event date"
        )
    rows = np.flatnonzero(are_cases(subject.reports, subject.name, effect, groups))
    days = uses_of(subject.reports, rows, np.full(len(rows), subject.position))["onset_days"]
    ids = pd.Index(reports.info["id"].iloc[rows])
    return pd.Series(np.asarray(days, float), ids, name="days").dropna()


def are_cases(reports: Reports, drug: Any, effect: Any = None, groups: Any = None) -> Mask:
    """Which reports name the drug and, if any are given, one of the effects."""
    exposed = Subject.of(reports, drug).exposed()
    if effect is None:
        return exposed
    reports = add_groups(reports, groups).reports
    return exposed & (reports.effects[:, locate(reports.effect_names, effect)].sum(1) > 0)


def _patients(info: pd.DataFrame, is_case: Mask) -> Iterator[Line]:
    for name in "sex", "age", "age_group", *ORIGINS, "year":
        if (heading := find_column(info, name)) is None or info[heading].isna().all():
            continue
        values = info[heading]
        if name == "age" and (ages := ages_of(values)) is not None:
            yield from _ages(ages, is_case)
        elif name == "year":
            codes, years = pd.factorize(values, sort=True)
            labels = [str(year).removesuffix(".0") for year in years]
            yield from _counted(name, codes, labels, is_case)
        else:
            yield from _counted(name, *_commonest(values, is_case), is_case)
    for name in "serious", *OUTCOMES:
        if name in info:
            met = info[name].isin([True]).to_numpy()
            yield "outcome", name.replace("_", " "), (met & is_case).sum(), (met & ~is_case).sum()


def _ages(ages: NDArray[np.float64], is_case: Mask) -> Iterator[Line]:
    is_known = np.isfinite(ages)
    sides = ages[is_known & is_case], ages[is_known & ~is_case]
    medians = [
        "{1:.3g} (quartiles {0:.3g} to {2:.3g}) in ".format(*np.percentile(of, [25, 50, 75])) + name
        for name, of in zip(("cases", "others"), sides, strict=True)
        if len(of)
    ]
    yield "age", f"known: median {', '.join(medians)}", len(sides[0]), len(sides[1])
    bands = np.where(is_known, np.digitize(ages, list(_AGES.values())) - 1, -1)
    yield from _counted("age", bands, list(_AGES), is_case)


def _commonest(values: pd.Series[Any], is_case: Mask) -> tuple[NDArray[np.intp], list[str]]:
    """Codes and labels for the values that the cases most often have, and one for all the rest."""
    codes, labels = pd.factorize(values)
    counts = [np.bincount(of + 1, minlength=len(labels) + 1)[1:] for of in (codes, codes[is_case])]
    order = np.lexsort((-counts[0], -counts[1]))
    ranks = np.append(np.argsort(order).clip(max=_MOST_VALUES), -1)
    return ranks[codes], [*map(str, labels[order[:_MOST_VALUES]]), "any other"]


def _counted(name: str, codes: NDArray[Any], labels: list[str], is_case: Mask) -> Iterator[Line]:
    """The lines of the labels that some report has. The code -1 is unknown."""
    labels = [*labels, "unknown"]
    cases, others = (
        np.bincount(codes[side] % len(labels), minlength=len(labels))
        for side in (is_case, ~is_case)
    )
    return ((name, *line) for line in zip(labels, cases, others, strict=True) if any(line[1:]))


def _treatments(subject: Subject, rows: NDArray[np.intp]) -> Iterator[Line]:
    uses = uses_of(subject.reports, rows, np.full(len(rows), subject.position))
    for name in "role", "dechallenge", "indication":
        if name in uses:
            values = pd.Series(uses[name], dtype=object).fillna("unknown").str.split("; ").explode()
            for value, n_cases in values.value_counts().head(_MOST_VALUES).items():
                yield name, str(value), n_cases, None
    taken, names = subject.reports.all_drugs()
    counts = pd.Series(taken[rows].sum(0), names).drop(subject.name)
    for companion, n_cases in counts[counts > 0].nlargest(_MOST_VALUES).items():
        yield "also taken", str(companion), n_cases, None
