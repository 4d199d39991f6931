"""Two drugs whose joint effect passes what each does alone."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import bdtr

from gingham import _core
from gingham._base.parameters import checked
from gingham._base.runtime import running
from gingham.pharmacovigilance._columns import Columns, Floats
from gingham.pharmacovigilance._groups import add_groups
from gingham.pharmacovigilance._model import (
    CONSTRAINTS,
    MIN_RATIO,
    Design,
    adjusted_ratios,
    only_columns,
    p_values,
    q_values,
    with_effects,
)
from gingham.pharmacovigilance._non_events import are_non_events
from gingham.pharmacovigilance._reports import Reports
from gingham.pharmacovigilance.measures._disproportionality import CAVEAT
from gingham.pharmacovigilance.measures._omega import omega

# How two drugs' effects combine is known only roughly, so a smaller excess means nothing.
LEAST_JOINT_RATIO = 2
_SIDES = "drug", "other_drug"
# A drug plainly acts alone if its cases without the other are this many standard errors too many.
_PLAIN_ERRORS = 2.5
# About the p-value at which a triple is flagged, by which a triple's chance to pass is judged.
_TYPICAL_P = 0.005


@checked(CONSTRAINTS)
def interactions(
    reports: Reports,
    strata: Any = "auto",
    *,
    fdr: float = 0.05,
    min_ratio: float = MIN_RATIO,
    min_cases: int = 6,
    groups: Any = None,
    count_duplicates: bool = False,
    n_jobs: int | None = None,
    verbose: int = 0,
) -> pd.DataFrame:
    """Find effects that two drugs bring on more often together than their separate effects predict.

    Each drug must also be reported without the other, or the two cannot be told from one.

    Parameters
    ----------
    reports : Reports
    min_cases : int, default=6
        The fewest reports that name both drugs and the effect.
    strata, fdr, min_ratio, groups, count_duplicates, n_jobs, verbose
        As for `detect_signals`.

    Returns
    -------
    pandas.DataFrame
        A line for each ``drug``, ``other_drug`` and ``effect`` with an excess of joint cases,
        signals first:

        - ``observed`` joint cases, and those ``expected`` from what each drug does alone;
        - their ``adjusted_ratio``, from ``adjusted_lower`` to ``adjusted_upper``;
        - ``drug_alone``, ``other_drug_alone`` and ``together``: ratios of cases to those expected
          with neither drug;
        - ``omega`` and ``omega025``: Norén's measure, which is adjusted for nothing;
        - ``signal`` and its ``q_value``.
    """
    design = Design.of(reports, strata, min_ratio, min_cases, count_duplicates, n_jobs)
    grouped = add_groups(reports, groups).reports
    effects = grouped.effects
    with running(n_jobs, None, verbose, unit="effects", total=effects.shape[1]) as runtime:
        found = with_effects(_core.weigh_interactions(runtime, design, effects))
    ratios = adjusted_ratios(found["cases"], found["expected"], found["support"])

    n_drugs = np.diff(design.drugs.indptr).astype(float)
    all_cases = (n_drugs * (n_drugs - 1) / 2) @ np.diff(effects.indptr)
    by_chance = _by_chance(found, all_cases)
    has_suspect = design.is_tested[found["drug"]] | design.is_tested[found["other_drug"]]
    in_excess = _q_values(by_chance, has_suspect) <= fdr
    is_large = (ratios["adjusted_ratio"] >= LEAST_JOINT_RATIO) & (ratios["adjusted_lower"] > 1)
    false_alarms = np.maximum(by_chance, _by_one_drug(found, in_excess, all_cases))
    q = _q_values(false_alarms, in_excess & is_large)

    frame = pd.DataFrame(
        {
            **{side: design.drug_names[found[side]] for side in _SIDES},
            "effect": grouped.effect_names[found["effect"]],
            "observed": found["cases"].astype(np.int64),
            "expected": found["expected"],
            **ratios,
            **{
                f"{side}_alone": (found[f"{side}_cases"] + 0.5) / (found[f"{side}_expected"] + 0.5)
                for side in _SIDES
            },
            "together": (found["cases"] + 0.5) / (found["neither_expected"] + 0.5),
            "q_value": q,
            "signal": q <= fdr,
        }
    )
    is_reaction = ~are_non_events(grouped.effect_names)[found["effect"]]
    order = np.lexsort((-ratios["adjusted_lower"], ~is_reaction, q > fdr))
    order = order[in_excess[order]]
    triples, counted = [found[name][order] for name in (*_SIDES, "effect")], design.weights > 0
    drugs = only_columns(design.drugs, np.concatenate(triples[:2]))[counted]
    crude = omega(drugs, only_columns(effects, triples[2])[counted], triples, found["cases"][order])
    frame = frame.iloc[order].reset_index(drop=True).assign(**crude)
    frame.attrs.update(adjusted_for=design.adjusted_for(), fdr=float(fdr), caveat=CAVEAT)
    return frame


def _by_chance(found: Columns, all_cases: float) -> Floats:
    """How many triples would be as striking as each, if no drug did anything.

    Nearly all triples are too rare ever to show an excess, so each gets the share of the error rate
    that it is expected to have of `all_cases` of any triple (Genovese, Roeder and Wasserman, 2006).
    """
    return p_values(found["neither_score"].clip(0)) * (all_cases / found["neither_expected"]).clip(
        1
    )


def _by_one_drug(found: Columns, in_excess: NDArray[np.bool_], all_cases: float) -> Floats:
    """How many triples would be as striking as each, through what their drugs do alone.

    A drug that plainly acts alone has chance peaks with some of its many companions, so its triples
    keep their small shares of the error rate. The others compete only with the triples in which a
    drug's effect alone could have escaped notice.
    """
    is_plain, escapes = np.zeros(len(in_excess), bool), np.ones(len(in_excess))
    for side in _SIDES:
        cases, expected = found[f"{side}_cases"], found[f"{side}_expected"]
        most = np.floor(expected + _PLAIN_ERRORS * np.sqrt(expected) + 1)
        is_plain |= cases > most
        total = (cases + found["cases"]).astype(np.int64)
        share = expected / (expected + found["neither_expected"])
        escapes = np.minimum(escapes, bdtr(np.minimum(most, total), total, share))
    n_tests = max(np.minimum(escapes[in_excess] / _TYPICAL_P, 1).sum(), 1)
    n_rivals = np.where(is_plain, all_cases / found["expected"], 0).clip(n_tests)
    return p_values(found["score"].clip(0)) * n_rivals


def _q_values(false_alarms: Floats, tested: NDArray[np.bool_]) -> Floats:
    """From each p-value times its number of tests."""
    # Any number of tests will do that is large enough to turn those back into probabilities.
    n_tests = max(len(tested), false_alarms.max(initial=1))
    return q_values(false_alarms[tested] / n_tests, tested, n_tests)
