"""Signals: the excess of each pair that is left once other explanations have had their turn."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import NDArray
from scipy.special import gammainc

from gingham._base.discoveries import false_discovery_rates
from gingham._base.parameters import checked
from gingham.pharmacovigilance._clusters import as_episodes, episode_columns, find_clusters
from gingham.pharmacovigilance._columns import Columns, compact, in_chunks
from gingham.pharmacovigilance._groups import Grouped, add_groups
from gingham.pharmacovigilance._lookup import locate, locate_drugs
from gingham.pharmacovigilance._marks import MARKS, count_among, marks
from gingham.pharmacovigilance._model import (
    CONSTRAINTS,
    MIN_RATIO,
    Design,
    Tests,
    count_tests,
    flag,
    only_columns,
    pair_keys,
)
from gingham.pharmacovigilance._periods import are_before
from gingham.pharmacovigilance._reports import Reports, check_reports
from gingham.pharmacovigilance._verdicts import Judge
from gingham.pharmacovigilance.measures._disproportionality import Margins, prior_of, tabulate
from gingham.pharmacovigilance.measures._ebgm import Prior


@checked(CONSTRAINTS)
def detect_signals(
    reports: Reports,
    strata: Any = "auto",
    *,
    drugs: Any = None,
    effects: Any = None,
    fdr: float = 0.05,
    min_ratio: float = MIN_RATIO,
    min_cases: int = 3,
    groups: Any = None,
    since: Any = None,
    known: Any = None,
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
        sex, year, reporter and country that ``reports.info`` holds.
    drugs, effects : names, optional
        Test only these, and correct for those tests alone: one drug with one effect is one test.
        That is valid only if they were chosen before seeing the reports.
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
    known : effects, (drug, effect) pairs or a frame of them, optional
        Known reactions, which get the mark "known" and so follow the other signals.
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
        - ``verdict``: "signal"; "inseparable" (a signal shared with another drug); "possible"
          (not flagged, but with enough cases and an interval above 1); "duplicates" (only they
          would make it a signal); "bystander" or "strata" (another drug, or the strata, could
          account for the excess, which does not clear the drug); "inseparable from strata";
          "too few cases"; "weak"; or "nothing to compare";
        - ``explained_by``: the drug that could account for a bystander's excess;
        - ``inseparable_from``: a drug, or a variable such as "year", that fits the cases as well;
        - ``mark``: "known", "indication" (what the drug was taken for), "no reaction" (such as a
          normal test or a dosing error), "disease progression" or "identical reports";
        - ``duplicates``, and ``serious`` if the reports say: how many of the cases are such;
        - ``signal_with_duplicates``: no signal, but it would be one if duplicates counted;
        - ``episode``: for a signal or a possible one, the number of the cluster of like reports
          that holds most of its cases, if any does (see `episodes`). Then ``episode_cases`` counts
          those, and ``ratio_without_episode`` is the adjusted ratio without any episode's reports.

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
    grouped, ignored = add_groups(reports, groups), locate_drugs(reports, ignore)
    design = Design.of(reports, strata, min_ratio, min_cases, count_duplicates, n_jobs)
    design = design.without(ignored)
    if drugs is not None:
        design = design.testing(locate_drugs(reports, drugs))
    tested = grouped.reports.effects
    if effects is not None:
        tested = only_columns(tested, locate(grouped.reports.effect_names, effects))
    judge = Judge.of(design)
    for name in design.drug_names[judge.in_every_report & design.is_tested][:1]:
        message = f"every report names {name}, so there is nothing to compare it with"
        warnings.warn(f"{message}; add the reports of other drugs", stacklevel=3)

    n_tests = count_tests(design, tested)
    found = flag(design, _reported(design, tested), fdr, n_tests, n_jobs, verbose)
    found["signal_with_duplicates"] = _with_duplicates(found, design, tested, fdr, n_tests, n_jobs)
    if earlier is not None:
        past, past_effects = design.subset(earlier), tested[earlier]
        n_past_tests = count_tests(past, past_effects)
        then = flag(past, _reported(past, past_effects), fdr, n_past_tests, n_jobs, verbose)
        found["new"] = found["signal"] & ~np.isin(pair_keys(found), pair_keys(then, then["signal"]))
    found["observed"] = found["cases"] + found["duplicates"]
    found["mark"] = marks(found, grouped, known)
    if "serious" in reports.info:
        found["serious"] = count_among(grouped.reports, reports.info["serious"].isin([True]), found)
    # Groups of terms overlap by their making, so only single terms start a cluster.
    starts = found["signal"] & (found["effect"] < len(reports.effect_names))
    counted = design.weights > 0
    clusters = find_clusters(reports, counted, {name: of[starts] for name, of in found.items()})
    found |= episode_columns(grouped.reports, design, clusters, found, n_jobs)

    is_narrowed = drugs is not None or effects is not None
    frame = _tabulate(found, judge, grouped, prior_of(grouped.reports) if is_narrowed else None)
    frame["episode"] = as_episodes(found["episode"], clusters.shape[0])
    frame.attrs.update(margins="reports", adjusted_for=design.adjusted_for())
    frame.attrs.update(fdr=float(fdr), min_ratio=float(min_ratio), min_cases=int(min_cases))
    frame.attrs.update(n_tests=n_tests, count_duplicates=bool(count_duplicates))
    if count_duplicates:
        frame["duplicates"] = count_among(grouped.reports, reports.duplicates(), found)
    if groups is not None:
        frame.attrs["unmatched_terms"] = len(grouped.unmatched)
    if since is not None:
        frame.attrs["since"] = str(since)
    return frame


def _reported(design: Design, effects: sp.csr_array) -> sp.csr_array:
    """Without the effects that no tested drug has, since they would give no line."""
    if design.is_tested.all():
        return effects
    return only_columns(effects, effects[design.drugs @ design.is_tested > 0].indices)


def _with_duplicates(
    found: Columns,
    design: Design,
    effects: sp.csr_array,
    fdr: float,
    n_tests: int,
    n_jobs: int | None,
) -> NDArray[np.bool_]:
    """Which pairs would join the signals if the duplicates were counted too."""
    would_join = np.zeros(len(found["drug"]), bool)
    observed, n_signals = found["cases"] + found["duplicates"], found["signal"].sum()
    is_open = (found["duplicates"] > 0) & (observed >= design.min_cases) & ~found["signal"]
    lines = np.flatnonzero(is_open)
    # A plain Poisson test, more lenient than the model's, spares weighing most effects again.
    expected = ((found["cases"][lines] + 0.5) / found["adjusted_ratio"][lines] - 0.5).clip(0)
    lenient = gammainc(observed[lines] + 1, design.min_ratio * expected)
    lines = lines[_would_pass(lenient, n_signals, n_tests, fdr)]
    if len(lines):
        counting = design._replace(weights=np.where(design.weights > 0, design.weights, 1))
        again = Tests.of(counting, only_columns(effects, found["effect"][lines]), n_jobs)
        p = pd.Series(again.p, pair_keys(again.columns, again.tested))
        p = p.reindex(pair_keys(found, lines), fill_value=1)
        would_join[lines] = _would_pass(p.to_numpy(float), n_signals, n_tests, fdr)
    return would_join


def _would_pass(p: NDArray[Any], n_signals: int, n_tests: int, fdr: float) -> NDArray[np.bool_]:
    """Which of these p-values would be flagged beside the signals that there are."""
    return false_discovery_rates(np.append(p, np.zeros(n_signals)), n_tests)[: len(p)] <= fdr


def _tabulate(found: Columns, judge: Judge, grouped: Grouped, prior: Prior | None) -> pd.DataFrame:
    """The result's frame. It leaves `found` in the frame's order."""
    reports = grouped.reports
    found |= in_chunks(_score, found["adjusted_lower"], found["signal"], found["mark"])
    order = np.argsort(-found["score"])
    for name in found:
        found[name] = found[name][order]
    del order

    margins, pairs = Margins.of(reports), (found["drug"], found["effect"], found["observed"])
    expected = compact(margins.expected(*pairs[:2]))
    names = reports.drug_names, reports.effect_names
    verdicts = judge.columns(found | {"expected": expected})
    del found["cases"], found["explainer"], found["rival"]
    crude = tabulate(names, *pairs, expected, margins.ratios(*pairs), prior)
    adjusted = ("score", "q_value", "signal", "adjusted_ratio", "adjusted_lower", "adjusted_upper")
    columns: dict[Any, Any] = dict(crude.items())
    columns |= {name: found[name] for name in adjusted} | verdicts
    columns["mark"] = pd.Categorical.from_codes(found["mark"], pd.Index(MARKS))
    columns["duplicates"] = compact(found["duplicates"])
    further = "signal_with_duplicates", "episode", "episode_cases", "ratio_without_episode"
    columns |= {name: found[name] for name in further}
    if "serious" in found:
        columns["serious"] = found["serious"]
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
