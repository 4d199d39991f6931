"""Two drugs whose joint effect passes what each does alone."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils._param_validation import validate_params

from gingham import _core
from gingham._base.runtime import running
from gingham.pharmacovigilance._groups import add_groups
from gingham.pharmacovigilance._model import (
    CONSTRAINTS,
    MIN_RATIO,
    Design,
    adjusted_ratios,
    p_values,
    q_values,
    with_effects,
)
from gingham.pharmacovigilance._non_events import are_non_events
from gingham.pharmacovigilance._reports import Reports
from gingham.pharmacovigilance.measures._disproportionality import CAVEAT

# How two drugs' effects combine is known only roughly, so a smaller excess means nothing.
LEAST_JOINT_RATIO = 2
_ACTS_ALONE = 3


@validate_params(CONSTRAINTS, prefer_skip_nested_validation=True)  # type: ignore[untyped-decorator]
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
        - ``signal`` and its ``q_value``.
    """
    design = Design.of(reports, strata, min_ratio, min_cases, count_duplicates, n_jobs)
    grouped = add_groups(reports, groups).reports
    effects = grouped.effects
    with running(n_jobs, None, verbose, unit="effects", total=effects.shape[1]) as runtime:
        found = with_effects(_core.weigh_interactions(runtime, design, effects))
    ratios = adjusted_ratios(found["cases"], found["expected"], found["support"])

    # First, which of all triples have any excess. Nearly all are too rare ever to show one, so
    # each gets a share of the error rate that follows its expected cases (Genovese et al., 2006).
    n_drugs = np.diff(design.drugs.indptr).astype(float)
    all_cases = (n_drugs * (n_drugs - 1) / 2) @ np.diff(effects.indptr)
    p = p_values(found["neither_score"].clip(0)) / found["neither_expected"].clip(max=all_cases)
    in_excess = q_values(p.clip(max=1), np.ones(len(p), bool), all_cases) <= fdr
    # Then, which of those have more than either drug accounts for.
    is_large = (ratios["adjusted_ratio"] >= LEAST_JOINT_RATIO) & (ratios["adjusted_lower"] > 1)
    tested = in_excess & is_large & (found["score"] > 0)
    # A drug that acts alone has chance peaks with some of its many companions, and the first test
    # picks just those. So these triples keep their small shares of the error rate.
    n_in_excess = in_excess.sum()
    n_like = np.where(found["alone_score"] > _ACTS_ALONE, all_cases / found["expected"], 0)[tested]
    p = p_values(found["score"][tested]) * np.maximum(n_like / max(n_in_excess, 1), 1)
    q = q_values(p.clip(max=1), tested, n_in_excess)

    sides = "drug", "other_drug"
    frame = pd.DataFrame(
        {
            **{side: reports.drug_names[found[side]] for side in sides},
            "effect": grouped.effect_names[found["effect"]],
            "observed": found["cases"].astype(np.int64),
            "expected": found["expected"],
            **ratios,
            **{
                f"{side}_alone": (found[f"{side}_cases"] + 0.5) / (found[f"{side}_expected"] + 0.5)
                for side in sides
            },
            "together": (found["cases"] + 0.5) / (found["neither_expected"] + 0.5),
            "q_value": q,
            "signal": q <= fdr,
        }
    )
    is_reaction = ~are_non_events(grouped.effect_names)[found["effect"]]
    order = np.lexsort((-ratios["adjusted_lower"], ~is_reaction, q > fdr))
    frame = frame.iloc[order[in_excess[order]]].reset_index(drop=True)
    frame.attrs.update(adjusted_for=design.adjusted_for(), fdr=float(fdr), caveat=CAVEAT)
    return frame
