"""Signals: the excess of each pair that is left once other explanations have had their turn."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import NDArray

from gingham._base.parameters import checked
from gingham.pharmacovigilance._columns import Columns, compact, in_chunks
from gingham.pharmacovigilance._groups import Grouped, add_groups
from gingham.pharmacovigilance._model import (
    CONSTRAINTS,
    MIN_RATIO,
    Design,
    Tests,
    count_tests,
    q_values,
)
from gingham.pharmacovigilance._non_events import are_non_events
from gingham.pharmacovigilance._periods import are_before
from gingham.pharmacovigilance._reports import Reports, check_reports, count_pairs, locate
from gingham.pharmacovigilance._verdicts import Judge
from gingham.pharmacovigilance.measures._disproportionality import Margins, tabulate

MARKS = ("indication", "no reaction")
# The effect is the drug's indication if this share of the pair's cases say so.
INDICATED_SHARE = 0.25


@checked(CONSTRAINTS)
def detect_signals(
    reports: Reports,
    strata: Any = "auto",
    *,
    fdr: float = 0.05,
    min_ratio: float = MIN_RATIO,
    min_cases: int = 3,
    groups: Any = None,
    since: Any = None,
    ignore: Any = (),
    count_duplicates: bool = False,
    n_jobs: int | None = None,
    verbose: int = 0,
) -> pd.DataFrame:
    """Rank drug-effect pairs by the excess that other drugs and the strata leave unexplained.

    A signal is a lead to investigate, not proof that the drug causes the effect.

    Parameters
    ----------
    reports : Reports
    strata : "auto", None, column names or labels, default="auto"
        What to adjust for besides the other drugs and their number. "auto" takes the age band,
        sex and year that ``reports.info`` holds.
    fdr : float, default=0.05
        The false discovery rate at which pairs are flagged.
    min_ratio : float, default=1.25
        Look for drugs that raise an effect's reporting by more than this factor. In a large
        database nearly every drug differs a little from the rest.
    min_cases : int, default=3
        A pair with fewer cases is scored but never flagged.
    groups : mapping, frame or path, optional
        Groups of terms, which may overlap, to test beside the single terms: each group's terms,
        or two columns with a line per group and term.
    since : year or quarter, optional
        Such as 2023 or "2023Q2". Adds the column ``new``, for the signals that the reports from
        before this period did not give.
    ignore : list of drugs, optional
        Drugs that get no lines and take no blame. Their reports stay, as background.
    count_duplicates : bool, default=False
        Whether the reports that probably repeat another are evidence too.
    n_jobs : int, optional
        Threads; all cores by default. The result does not depend on it.
    verbose : int, default=0
        Show a progress bar.

    Returns
    -------
    pandas.DataFrame
        A line per reported pair, by falling ``score``, with the unadjusted columns of
        `disproportionality` and:

        - ``signal`` and its ``q_value``;
        - ``adjusted_ratio``: the cases, over those expected without the drug. Its 95% interval
          runs from ``adjusted_lower`` to ``adjusted_upper``;
        - ``score``: ``adjusted_lower / (1 + adjusted_lower)``, plus 2 for a signal, or plus 1 if
          the signal has a ``mark``;
        - ``verdict``: "signal", "inseparable" (a signal shared with another drug), "bystander",
          "strata" (they explain it), "inseparable from strata", "too few cases", "weak" or
          "nothing to compare";
        - ``explained_by``: the drug behind a bystander's excess;
        - ``inseparable_from``: a drug, or a variable such as "year", that fits the cases as well;
        - ``mark``: "indication" (what the drug was taken for) or "no reaction" (such as a normal
          test or a dosing error);
        - ``duplicates``, and ``serious`` if the reports say: how many of the cases are such.

        Its ``attrs`` give ``adjusted_for``, the settings and the ``caveat``.
        ``reports.cases(drug, effect)`` lists a pair's cases.

    Examples
    --------
    >>> from gingham.datasets import make_reports
    >>> reports, causes = make_reports(5000, 20, 40, 10, random_state=0)
    >>> top = detect_signals(reports).iloc[0]
    >>> bool(causes.loc[top.drug, top.effect])
    True
    """
    check_reports(reports)
    earlier = None if since is None else are_before(reports.info, since)
    grouped, ignored = add_groups(reports, groups), locate(reports.drug_names, ignore)
    effects = grouped.reports.effects
    design = Design.of(reports, strata, min_ratio, min_cases, count_duplicates, n_jobs)
    design = design.without(ignored)
    judge = Judge.of(design, reports.drug_names)
    for name in reports.drug_names[judge.in_every_report][:1]:
        message = f"every report names {name}, so there is nothing to compare it with"
        warnings.warn(f"{message}; add the reports of other drugs", stacklevel=3)
    found = flag(design, effects, fdr, n_jobs, verbose)
    if earlier is not None:
        then = flag(design.subset(earlier), effects[earlier], fdr, n_jobs, verbose)
        known = _keys(then, effects)[then["signal"]]
        found["new"] = found["signal"] & ~np.isin(_keys(found, effects), known)

    frame = _tabulate(found, judge, grouped)
    frame.attrs.update(margins="reports", adjusted_for=design.adjusted_for())
    frame.attrs.update(fdr=float(fdr), min_ratio=float(min_ratio), min_cases=int(min_cases))
    if count_duplicates:
        frame["duplicates"] = _count(grouped.reports, reports.duplicates(), found)
    if groups is not None:
        frame.attrs["unmatched_terms"] = len(grouped.unmatched)
    if since is not None:
        frame.attrs["since"] = str(since)
    return frame


def drug_profile(
    reports: Reports, drug: Any, comparators: Any = None, **options: Any
) -> pd.DataFrame:
    """One drug's lines of `detect_signals`, for `plot.forest`.

    Parameters
    ----------
    reports : Reports
        For a subgroup, give ``reports.subset(mask)``.
    drug : name
    comparators : list of drugs, optional
        Compare with the reports of these drugs only, and not with all others. Reports that name
        both the drug and a comparator are left out.
    **options
        Those of `detect_signals`.
    """
    check_reports(reports)
    position = locate(reports.drug_names, [drug])[0]
    name, about = reports.drug_names[position], {}
    if comparators is not None:
        reports, options["ignore"] = among_comparators(reports, name, comparators), comparators
        about["comparators"] = reports.drug_names[locate(reports.drug_names, comparators)].tolist()
    pairs = detect_signals(reports, **options)
    profile = pairs[pairs["drug"] == name].reset_index(drop=True)
    profile.attrs.update(about)
    return profile


def among_comparators(reports: Reports, drug: Any, comparators: Any) -> Reports:
    """The reports that name either the drug or a comparator, but not both."""
    sides = locate(reports.drug_names, [drug]), locate(reports.drug_names, comparators)
    exposed, compared = (reports.drugs[:, side].sum(1) > 0 for side in sides)
    if not (exposed & ~compared).any() or not (compared & ~exposed).any():
        raise ValueError(
            f"there must be reports of {drug} without a comparator, and of a comparator without it"
        )
    return reports.subset(exposed != compared)


def flag(
    design: Design, effects: sp.csr_array, fdr: float, n_jobs: int | None, verbose: int = 0
) -> Columns:
    """The core's columns, with the adjusted ratios, ``q_value`` and ``signal``."""
    found, tested, p = Tests.of(design, effects, n_jobs, verbose)
    q = q_values(p, tested, count_tests(design, effects))
    return found | {"signal": q <= fdr, "q_value": compact(q)}


def _tabulate(found: Columns, judge: Judge, grouped: Grouped) -> pd.DataFrame:
    """The result's frame. It leaves `found` in the frame's order."""
    reports = grouped.reports
    found["observed"] = found["cases"] + found["duplicates"]
    found["mark"] = _marks(found, grouped)
    found |= in_chunks(_score, found["adjusted_lower"], found["signal"], found["mark"])
    order = np.argsort(-found["score"])
    for name in found:
        found[name] = found[name][order]
    del order

    margins, pairs = Margins.of(reports), (found["drug"], found["effect"], found["observed"])
    expected, names = (
        compact(margins.expected(*pairs[:2])),
        (reports.drug_names, reports.effect_names),
    )
    verdicts = judge.columns(found | {"expected": expected})
    del found["cases"], found["explainer"], found["rival"]
    crude = tabulate(names, *pairs, expected, margins.ratios(*pairs))
    adjusted = ("score", "q_value", "signal", "adjusted_ratio", "adjusted_lower", "adjusted_upper")
    columns: dict[Any, Any] = dict(crude.items())
    columns |= {name: found[name] for name in adjusted} | verdicts
    columns["mark"] = pd.Categorical.from_codes(found["mark"], pd.Index(MARKS))
    columns["duplicates"] = compact(found["duplicates"])
    if "serious" in reports.info:
        columns["serious"] = _count(reports, reports.info["serious"].isin([True]), found)
    if grouped.terms:
        columns["group"] = found["effect"] >= len(names[1]) - len(grouped.terms)
    if "new" in found:
        columns["new"] = found["new"]
    frame = pd.DataFrame(columns, copy=False)
    frame.attrs.update(crude.attrs)
    return frame


def _score(lower: NDArray[Any], signal: NDArray[np.bool_], mark: NDArray[np.int8]) -> Columns:
    """Signals come first and marked signals next, and within each part the lower limit decides."""
    return {"score": signal * np.where(mark < 0, 2, 1) + lower / (1 + lower)}


def _marks(found: Columns, grouped: Grouped) -> NDArray[np.int8]:
    """Each pair's position in `MARKS`, or -1."""
    reports = grouped.reports
    is_non_event = are_non_events(reports.effect_names)
    is_non_event[len(is_non_event) - len(grouped.terms) :] = False
    marks = np.where(is_non_event, MARKS.index("no reaction"), -1).astype(np.int8)[found["effect"]]
    if len(reports.indications) and len(marks):
        indicated = reports.indicated()[found["drug"].copy(), found["effect"]]
        marks[indicated >= INDICATED_SHARE * found["observed"]] = MARKS.index("indication")
    return marks


def _count(reports: Reports, mask: Any, found: Columns) -> NDArray[Any]:
    """How many of each pair's cases are among the reports of a mask."""
    rows = np.flatnonzero(mask)
    if not len(rows) or not len(found["drug"]):
        return compact(np.zeros(len(found["drug"]), np.int64))
    counts = count_pairs(reports.drugs[rows], reports.effects[rows])
    return compact(counts[found["drug"], found["effect"]])


def _keys(found: Columns, effects: sp.csr_array) -> NDArray[np.int64]:
    return found["drug"].astype(np.int64) * effects.shape[1] + found["effect"]
