"""Spontaneous reports in which it is known which drugs cause which effects."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import NDArray

from gingham._base.parameters import BOOLEAN, checked, integer, number
from gingham._base.runtime import COMMON_CONSTRAINTS, draw_seed
from gingham.pharmacovigilance import Reports

# Infants, children, adults and the old: their youngest ages and their shares of the reports.
_AGES = (0, 1, 18, 65, 95)
_AGE_SHARES = (0.15, 0.2, 0.4, 0.25)
_YEARS = np.arange(2020, 2025)
_COUNT = [integer(at_least=1)]


class SimulatedReports(NamedTuple):
    reports: Reports
    causes: pd.DataFrame


@checked(
    {
        "n_reports": _COUNT,
        "n_drugs": _COUNT,
        "n_effects": _COUNT,
        "n_signals": [integer(at_least=0)],
        "co_prescription": [number(at_least=0, at_most=1)],
        "strata": [BOOLEAN],
        "random_state": COMMON_CONSTRAINTS["random_state"],
    }
)
def make_reports(
    n_reports: int = 20_000,
    n_drugs: int = 200,
    n_effects: int = 400,
    n_signals: int = 300,
    *,
    co_prescription: float = 0.6,
    strata: bool = False,
    random_state: Any = None,
) -> SimulatedReports:
    """Simulate spontaneous reports, with bystander drugs that look guilty.

    Parameters
    ----------
    n_reports, n_drugs, n_effects : int
        A report has about three drugs, and one or two effects that no drug caused.
    n_signals : int, default=300
        The pairs in which the drug brings on the effect, in 5 to 40% of its reports.
    co_prescription : float, default=0.6
        How often a drug is taken with its own usual companion.
    strata : bool, default=False
        Give reports an age, sex and year. Some drugs and some effects then belong mostly to one
        age group, sex or year, so that they go together without any cause.
    random_state : int, Generator or None

    Returns
    -------
    reports : Reports
    causes : pandas.DataFrame of shape (n_drugs, n_effects), dtype=bool
    """
    if n_signals > n_drugs * n_effects:
        raise ValueError(f"{n_drugs} drugs and {n_effects} effects cannot hold {n_signals} signals")
    rng = np.random.default_rng(draw_seed(random_state))
    info, traits = _patients(rng, n_reports) if strata else (None, np.zeros((n_reports, 0), int))

    rows, taken = _draw(rng, traits, n_drugs, extra=1.0)
    accompanied = rng.random(len(rows)) < co_prescription
    companions = rng.permutation(n_drugs)[taken[accompanied]]
    drugs = _table((rows, taken), (rows[accompanied], companions), (n_reports, n_drugs))

    causes = np.unravel_index(
        rng.choice(n_drugs * n_effects, n_signals, False), (n_drugs, n_effects)
    )
    risks = sp.csr_array((rng.uniform(0.05, 0.4, n_signals), causes), (n_drugs, n_effects))
    at_risk = (drugs @ risks).tocoo()
    struck = at_risk.data > rng.random(at_risk.nnz)
    caused = at_risk.row[struck], at_risk.col[struck]
    effects = _table(_draw(rng, traits, n_effects, extra=0.5), caused, (n_reports, n_effects))

    reports = Reports(drugs, effects, _names("drug", n_drugs), _names("effect", n_effects), info)
    truth = pd.DataFrame(risks.astype(bool).toarray(), reports.drug_names, reports.effect_names)
    return SimulatedReports(reports, truth)


def _patients(rng: np.random.Generator, n: int) -> tuple[pd.DataFrame, NDArray[Any]]:
    """Each report's age, sex and year, as a frame and as codes."""
    group = rng.choice(len(_AGE_SHARES), n, p=_AGE_SHARES)
    sex, year = rng.integers(2, size=n), rng.integers(len(_YEARS), size=n)
    age = rng.uniform(np.take(_AGES, group), np.take(_AGES, group + 1))
    age = np.floor(age * 10) / 10
    info = {
        "age": age,
        "sex": pd.Categorical.from_codes(sex, pd.Index(["F", "M"])),
        "year": _YEARS[year],
    }
    return pd.DataFrame(info), np.column_stack([group, sex, year])


def _draw(
    rng: np.random.Generator, traits: NDArray[Any], width: int, extra: float
) -> tuple[NDArray[Any], NDArray[Any]]:
    """One column or more for each report. A fifth of the columns favour a level of each trait."""
    rows = np.repeat(np.arange(len(traits)), 1 + rng.poisson(extra, len(traits)))
    weights, kind = rng.lognormal(size=(1, width)), np.zeros(len(rows), int)
    for trait in traits.T:
        n_levels = trait.max() + 1
        favoured = rng.integers(5 * n_levels, size=width)
        boost = np.where(favoured == np.arange(n_levels)[:, None], n_levels, 0.05)
        weights = (weights[:, None] * np.where(favoured < n_levels, boost, 1)).reshape(-1, width)
        kind = kind * n_levels + trait[rows]
    columns = np.empty(len(rows), int)
    for position, weight in enumerate(weights):
        here = kind == position
        columns[here] = rng.choice(width, here.sum(), p=weight / weight.sum())
    return rows, columns


def _table(first: Any, second: Any, shape: tuple[int, int]) -> sp.csr_array:
    """The 0/1 table of two sets of (rows, columns)."""
    rows, columns = np.hstack([first, second]).astype(np.int32)
    return sp.csr_array((np.ones(len(rows), bool), (rows, columns)), shape)


def _names(kind: str, count: int) -> list[str]:
    return [f"{kind} {position:0{len(str(count - 1))}}" for position in range(count)]
