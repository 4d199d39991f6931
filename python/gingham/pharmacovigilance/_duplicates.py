"""Reports that are too alike to describe different patients."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import NDArray
from scipy.special import gammainc

from gingham.pharmacovigilance._strata import patient_columns

SIGNIFICANCE = 0.01

Codes = NDArray[np.intp]


def find_originals(drugs: sp.csr_array, effects: sp.csr_array, info: pd.DataFrame) -> Codes:
    """For each report, the first that it probably repeats, or else itself.

    Identical reports are common by chance: many people have a sore arm after the same vaccine.
    So take a report's rarest drug and rarest effect as given, and ask how many of the reports
    that share those should also share its other drugs, its other effects and its patient.
    """
    drug_set, drug, other_drugs = _describe(drugs)
    effect_set, effect, other_effects = _describe(effects)
    patient = np.zeros(len(info), np.intp)
    for name in patient_columns(info):
        patient = _joint(patient, pd.factorize(info[name], use_na_sentinel=False)[0])
    group = _joint(_joint(drug_set, effect_set), patient)
    copies = _sizes(group)

    def chance(detail: Codes, given: Codes, prior: Any) -> Any:
        """P(detail | given) among the reports outside the group, with one more for the prior."""
        return (_sizes(detail) - copies + prior) / (_sizes(given) - copies + 1)

    twins = (_sizes(_joint(drug, effect)) - 1.0) * chance(drug_set, drug, other_drugs)
    twins *= chance(effect_set, effect, other_effects)
    twins *= chance(_joint(drug, patient), drug, _sizes(patient) / len(patient))

    rows = np.flatnonzero((copies > 1) & (twins < 1))
    rows = rows[gammainc(copies[rows] - 1, twins[rows]) < SIGNIFICANCE]
    _, first, member = np.unique(group[rows], return_index=True, return_inverse=True)
    originals = np.arange(len(group))
    originals[rows] = rows[first][member]
    return originals


def _describe(table: sp.csr_array) -> tuple[Codes, Codes, NDArray[np.float64]]:
    """Each row's set of columns, its rarest column, and the product of the others' frequencies."""
    n_rows, n_columns = table.shape
    frequency = np.bincount(table.indices, minlength=n_columns).clip(1) / n_rows
    keys = np.random.default_rng(0).integers(2**64, size=n_columns, dtype=np.uint64)
    by_rarity = np.argsort(frequency, kind="stable")
    rank = np.argsort(by_rarity).astype(np.int32)
    filled, rarest = np.diff(table.indptr) > 0, np.full(n_rows, n_columns)
    rarest[filled] = np.minimum.reduceat(rank[table.indices], table.indptr[:-1][filled])
    others = np.exp(table @ np.log(frequency)) / np.append(frequency[by_rarity], 1)[rarest]
    hashes = sp.csr_array((keys[table.indices], table.indices, table.indptr), table.shape)
    return pd.factorize(hashes @ np.ones(n_columns, np.uint64))[0], rarest, others


def _joint(first: Codes, second: Codes) -> Codes:
    return pd.factorize(first * (second.max() + 1) + second)[0] if second.any() else first


def _sizes(codes: Codes) -> Codes:
    return np.bincount(codes)[codes]
