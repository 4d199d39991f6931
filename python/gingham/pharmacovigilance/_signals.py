"""Signals: the evidence on each pair that is left once other explanations have had their turn."""

from __future__ import annotations

from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtr
from sklearn.utils._param_validation import Interval, validate_params

from gingham import _core
from gingham._base.runtime import COMMON_CONSTRAINTS, running
from gingham.pharmacovigilance._reports import Reports, check_reports, count_pairs
from gingham.pharmacovigilance._strata import Strata, paired_products, stratify
from gingham.pharmacovigilance.measures._disproportionality import Margins, tabulate
from gingham.pharmacovigilance.measures._ratios import Floats

VERDICTS = ("signal", "inseparable", "bystander", "strata", "too few cases", "weak")
DRUG_BANDS = (5, 8, 12, 20)


@validate_params(  # type: ignore[untyped-decorator]
    {
        "fdr": [Interval(Real, 0, 1, closed="neither")],
        "min_ratio": [Interval(Real, 1, np.inf, closed="left")],
        "min_cases": [Interval(Integral, 1, None, closed="left")],
        "n_jobs": COMMON_CONSTRAINTS["n_jobs"],
        "verbose": COMMON_CONSTRAINTS["verbose"],
    },
    prefer_skip_nested_validation=True,
)
def detect_signals(
    reports: Reports,
    strata: Any = "auto",
    *,
    fdr: float = 0.05,
    min_ratio: float = 1.5,
    min_cases: int = 3,
    n_jobs: int | None = None,
    verbose: int = 0,
) -> pd.DataFrame:
    """Rank drug-effect pairs by the evidence that other drugs and the strata leave unexplained.

    A signal is a lead to investigate, not proof that the drug causes the effect.

    Parameters
    ----------
    reports : Reports
    strata : "auto", None, column names or labels, default="auto"
        What to adjust for besides the other drugs and their number. "auto" takes the age band,
        sex and year that ``reports.info`` holds.
    fdr : float, default=0.05
        The false discovery rate at which pairs are flagged.
    min_ratio : float, default=1.5
        Look for drugs that raise an effect's reporting by more than this factor. In a large
        database nearly every drug differs a little from the rest.
    min_cases : int, default=3
        A pair with fewer cases is scored but never flagged.
    n_jobs : int, optional
        Threads; all cores by default. The result does not depend on it.
    verbose : int, default=0
        Show a progress bar.

    Returns
    -------
    pandas.DataFrame
        A line per reported pair, strongest first, with the unadjusted columns of
        `disproportionality` and:

        - ``score``, a log-likelihood ratio, its ``q_value``, and ``signal``;
        - ``adjusted_ratio``: the cases, over those that the drug does not account for;
        - ``verdict``: "signal", "inseparable" (a signal shared with another drug), "bystander",
          "strata" (they explain it), "too few cases" or "weak";
        - ``explained_by``: the drug behind a bystander's excess;
        - ``inseparable_from``: a drug that fits the same cases as well;
        - ``duplicates``: how many of the cases probably repeat another.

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
    strata, margins = stratify(reports.info, strata), Margins.of(reports)
    # Reports with many drugs also name many effects, for which none of the drugs is to blame.
    strata = strata.split("number of drugs", np.digitize(np.diff(reports.drugs.indptr), DRUG_BANDS))
    with running(n_jobs, None, verbose, unit="effects", total=len(margins.effects)) as runtime:
        tables = reports.drugs, reports.effects
        found = _core.weigh_signals(runtime, *tables, strata, min_ratio, min_cases)
    found = _ranked(found, margins)
    pairs = drug, effect, observed = found["drug"], found["effect"], found["observed"]
    expected = margins.expected(drug, effect)
    names = reports.drug_names, reports.effect_names
    frame = tabulate(names, *pairs, expected, margins.ratios(*pairs))

    n_tests = np.count_nonzero(margins.drugs) * np.count_nonzero(margins.effects)
    q_values = _q_values(found["score"], observed >= min_cases, int(n_tests))
    signal = q_values <= fdr
    suspect = ~signal & (frame["ic025"].to_numpy() > 0)
    inseparable = signal & (found["rival"] >= 0)
    bystander = suspect & (found["explained"] >= (observed - expected) / 2)
    by_strata = _explained_by_strata(reports, strata, found, suspect & ~bystander, n_jobs)
    verdicts = [signal & ~inseparable, inseparable, bystander, by_strata, observed < min_cases]

    frame["score"], frame["q_value"], frame["signal"] = found["score"], q_values, signal
    frame["adjusted_ratio"] = (observed + 0.5) / (observed - found["attributed"] + 0.5)
    codes = np.select(verdicts, range(len(verdicts)), len(verdicts))
    frame["verdict"] = pd.Categorical.from_codes(codes, pd.Index(VERDICTS))
    frame["explained_by"] = _named(names[0], found["explainer"], bystander)
    frame["inseparable_from"] = _named(names[0], found["rival"], inseparable)
    frame["duplicates"] = _count_duplicates(reports, drug, effect)
    frame.attrs.update(margins="reports", adjusted_for=["co-prescribed drugs", *strata.names])
    frame.attrs.update(fdr=float(fdr), min_ratio=float(min_ratio), min_cases=int(min_cases))
    return frame


def _ranked(found: dict[str, Any], margins: Margins) -> dict[str, Any]:
    """The core's columns by falling score. Among the many zeros, the excess of cases decides."""
    effect = np.repeat(np.arange(len(margins.effects)), found.pop("pairs_per_effect"))
    ratio = (found["observed"] + 0.5) / (margins.expected(found["drug"], effect) + 0.5)
    order = np.argsort(np.where(found["score"] > 0, -found["score"], 1 / ratio))
    return {name: column[order] for name, column in {**found, "effect": effect}.items()}


def _q_values(scores: Floats, eligible: NDArray[np.bool_], n_tests: int) -> Floats:
    """Benjamini and Hochberg's adjustment of falling scores; every other pair has p = 1."""
    tested = np.flatnonzero(eligible & (scores > 0))
    p = ndtr(-np.sqrt(2 * scores[tested]))
    q = np.ones(len(scores))
    q[tested] = np.minimum.accumulate((p * n_tests / np.arange(1, len(p) + 1))[::-1])[::-1]
    return np.minimum(q, 1)


def _explained_by_strata(
    reports: Reports,
    strata: Strata,
    found: dict[str, Any],
    suspect: NDArray[np.bool_],
    n_jobs: int | None,
) -> NDArray[np.bool_]:
    """The suspects that lose half their excess when compared only within strata."""
    explained = np.zeros(len(suspect), bool)
    if strata.names:
        drug, effect, observed = (found[name][suspect] for name in ("drug", "effect", "observed"))
        drugs, effects = strata.margins(reports.drugs), strata.margins(reports.effects)
        within = paired_products(drugs, effects, 1 / strata.sizes, (drug, effect), n_jobs)
        overall = drugs.sum(1)[drug] * effects.sum(1)[effect] / len(reports)
        explained[suspect] = observed - within <= (observed - overall) / 2
    return explained


def _named(names: pd.Index[Any], positions: NDArray[Any], shown: NDArray[np.bool_]) -> NDArray[Any]:
    column = np.full(len(positions), None)
    column[shown] = names.to_numpy(object)[positions[shown]]
    return column


def _count_duplicates(reports: Reports, drug: NDArray[Any], effect: NDArray[Any]) -> NDArray[Any]:
    rows = np.flatnonzero(reports.duplicates())
    if not len(rows) or not len(drug):
        return np.zeros(len(drug), np.int64)
    return count_pairs(reports.drugs[rows], reports.effects[rows])[drug, effect]
