"""The proportional reporting ratio, the reporting odds ratio and the chi-square statistic.

In each two-by-two table, `a` reports name the drug and the effect, `b` the drug only, `c` the
effect only and `d` neither.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import NDArray
from scipy.special import ndtri

from gingham.pharmacovigilance._columns import Floats
from gingham.pharmacovigilance._reports import Reports, count_pairs
from gingham.pharmacovigilance._strata import Strata, by_stratum, paired_products

_Z = ndtri(0.975)
_REPORTS_PER_BATCH = 200_000


def crude_ratios(
    a: Floats, drug_total: Floats, effect_total: Floats, n: float | Floats
) -> dict[str, Floats]:
    """From one table a pair. Where a zero would leave a ratio undefined, each cell gets a half."""
    b, c = drug_total - a, effect_total - a
    d = n - drug_total - c
    half = 0.5 * (c == 0)
    risks = (a + half) / (a + b + 2 * half), (c + half) / (c + d + 2 * half)
    prr_variance = (1 - risks[0]) / (a + half) + (1 - risks[1]) / (c + half)
    half = 0.5 * (b * c * d == 0)
    ror = (a + half) * (d + half) / ((b + half) * (c + half))
    ror_variance = sum(1 / (cell + half) for cell in (a, b, c, d))
    variance = drug_total * (c + d) * effect_total * (b + d) / n**3
    return {
        **_with_limits("prr", risks[0] / risks[1], prr_variance),
        "chi_square": _yates(a - drug_total * effect_total / n, variance),
        **_with_limits("ror", ror, ror_variance),
    }


def pooled_ratios(
    reports: Reports, strata: Strata, drug: NDArray[Any], effect: NDArray[Any], observed: Floats
) -> tuple[Floats, dict[str, Floats]]:
    """Expected counts and Mantel-Haenszel ratios, for all pairs in order of drug and effect.

    The variances are those of Greenland and Robins (1985) and Robins, Breslow and Greenland
    (1986). Most strata have a = 0 for a pair, so each sum is taken as if all had, which is a
    product of margins, and then corrected on the strata that have cases.
    """
    drugs, effects, n = strata.margins(reports.drugs), strata.margins(reports.effects), strata.sizes

    def over_strata(left: sp.csr_array, right: sp.csr_array, weights: Floats) -> Floats:
        return paired_products(left, right, weights, (drug, effect))

    expected = over_strata(drugs, effects, 1 / n)
    by_drug = over_strata(drugs.power(2), effects, n**-2)
    by_effect = over_strata(drugs, effects.power(2), n**-2)
    spreads = (margins - margins.power(2).multiply(1 / n) for margins in (drugs, effects))
    variance = over_strata(*spreads, 1 / np.maximum(n - 1, 1))  # type: ignore[call-arg]
    an1, ac, r, pr, lost_s, lost_qs = _case_sums(reports, strata, drug, effect)

    def remainder(whole: Floats, part: Floats) -> Floats:
        return np.where(whole - part > 1e-12 * whole, whole - part, 0)

    exposed, unexposed = remainder(observed, an1), remainder(expected, an1)
    s, qs = remainder(expected, lost_s), remainder(by_drug + by_effect, lost_qs)
    with np.errstate(divide="ignore", invalid="ignore"):
        prr_variance = remainder(expected, by_drug + ac) / (exposed * unexposed)
        ror_variance = (pr / r**2 + (s - qs + r - pr) / (r * s) + qs / s**2) / 2
        return expected, {
            **_with_limits("prr", exposed / unexposed, prr_variance),
            "chi_square": _yates(observed - expected, variance),
            **_with_limits("ror", r / s, ror_variance),
        }


def _case_sums(
    reports: Reports, strata: Strata, drug: NDArray[Any], effect: NDArray[Any]
) -> Floats:
    """The parts of the Mantel-Haenszel sums that vanish where a = 0."""
    width = len(reports.effect_names)
    keys, sums = drug.astype(np.int64) * width + effect, np.zeros((6, len(drug)))
    batch = (np.cumsum(strata.sizes) // _REPORTS_PER_BATCH)[strata.codes]
    for rows in (np.flatnonzero(batch == number) for number in pd.unique(batch)):
        codes = strata.codes[rows].astype(np.int64)
        drugs, stratum, drug_of = by_stratum(reports.drugs[rows], codes)
        effects, _, effect_of = by_stratum(reports.effects[rows], codes)
        counts = count_pairs(drugs, effects).tocoo()
        i, j, a = counts.row, counts.col, counts.data
        n1, m1, n = drugs.sum(0)[i] * 1.0, effects.sum(0)[j] * 1.0, strata.sizes[stratum[i]]
        b, c, d = n1 - a, m1 - a, n - n1 - m1 + a
        lost_qs = (n1 * m1 * (n1 + m1) - b * c * (b + c)) / n
        terms = [a * n1, a * c, a * d, a * d * (a + d) / n, n1 * m1 - b * c, lost_qs]
        pairs = np.searchsorted(keys, drug_of[i] * width + effect_of[j])
        for total, term in zip(sums, terms, strict=True):
            np.add.at(total, pairs, term / n)
    return sums


def _with_limits(name: str, ratio: Floats, log_variance: Any) -> dict[str, Floats]:
    with np.errstate(over="ignore"):
        factor = np.exp(_Z * np.sqrt(log_variance))
    return {name: ratio, f"{name}_lower": ratio / factor, f"{name}_upper": ratio * factor}


def _yates(excess: Floats, variance: Floats) -> Floats:
    corrected = np.maximum(np.abs(excess) - 0.5, 0) ** 2
    return np.divide(corrected, variance, out=np.zeros(len(excess)), where=variance > 0)
