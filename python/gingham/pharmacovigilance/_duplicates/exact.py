"""Reports that match in every drug, every effect and the patient."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import NDArray

from gingham.pharmacovigilance._columns import Floats
from gingham.pharmacovigilance._duplicates.codes import (
    REDUNDANCY,
    SIGNIFICANCE,
    Codes,
    chance_of_copies,
    chance_outside,
    first_of,
    frequencies_of,
    joint,
    patient_codes,
    sizes,
)
from gingham.pharmacovigilance._strata import patient_columns

# Fewer copies of a short report often meet by chance, and more are a drug's typical report.
FILINGS = 4, 8
# What a pair is taken to have beyond its known cases, and a small sample beyond its groups.
_UNSEEN_CASES, _UNSEEN_GROUPS = 0.2, 100
_SAMPLE = 200_000
# The chance that a patient with one term of a syndrome has any given other.
_TERM_OF_SYNDROME = 0.5


def identical(
    drugs: sp.csr_array, effects: sp.csr_array, info: pd.DataFrame
) -> tuple[Codes, NDArray[np.bool_]]:
    """Pairs of reports that match in everything, beyond chance, and the lookalikes.

    Identical reports are common by chance: many people have a sore arm after the same vaccine.
    So take a report's rarest drug and rarest effect as given, and ask how many of the reports
    that share those should also share its other drugs, its other effects and its patient.
    """
    drug_set, drug, other_drugs = _describe(drugs)
    effect_set, effect, other_effects = _describe(effects)
    patient = patient_codes(info, patient_columns(info))
    group = joint(joint(drug_set, effect_set), patient)
    copies = sizes(group)
    # The other reports serve only to show how often detailed ones recur, for which some will do.
    is_sampled = first_of(group) % (1 + len(group) // _SAMPLE) == 0
    rows = np.flatnonzero((copies > 1) | is_sampled)
    copies = copies[rows]

    def chance(detail: Codes, given: Codes, prior: Any) -> Any:
        """P(detail | given)."""
        return chance_outside(copies, sizes(detail, rows), sizes(given, rows), prior)

    same_drugs = chance(drug_set, drug, other_drugs[rows]) ** (1 / REDUNDANCY)
    same_effects = chance(effect_set, effect, other_effects[rows]) ** (1 / REDUNDANCY)
    same_patient = chance(joint(drug, patient), drug, sizes(patient, rows) / len(patient))
    same, alike = same_drugs * same_effects * same_patient, sizes(joint(drug, effect), rows)

    def is_beyond_chance(same: Any) -> Any:
        twins = (alike - 1) * same
        return chance_of_copies(copies, twins) < SIGNIFICANCE

    # One case is seldom filed more often, so a larger group's effects may well be a syndrome.
    in_syndrome = np.maximum(
        same_effects, _TERM_OF_SYNDROME ** (np.diff(effects.indptr)[rows] - 1.0)
    )
    repeated, is_lookalike = is_beyond_chance(same), np.zeros(len(info), bool)
    spared = (copies > FILINGS[1]) & ~is_beyond_chance(same_drugs * in_syndrome * same_patient)
    is_lookalike[rows[repeated & spared]] = True
    repeated &= ~spared

    # Where detailed reports often recur, that is also the likelier story of short ones, whose
    # copies would otherwise pass for cases of a rare pair.
    twins = (alike - copies + _UNSEEN_CASES) * same
    recurrence = _recurrence(copies[is_sampled[rows] & (twins < SIGNIFICANCE)], copies)
    repeated |= chance_of_copies(copies, twins) < recurrence
    rows = rows[repeated & (copies > 1)]
    return np.array([rows, rows[first_of(group[rows])]]), is_lookalike


def _recurrence(detailed: Codes, copies: Codes) -> Floats:
    """The share of groups of detailed reports that are about as large as each of `copies`.

    `detailed` has the size of each such report's group. A group may include one twin by chance.
    """
    groups = np.bincount(detailed, 1 / detailed, copies.max(initial=1) + 2)
    as_large = groups[copies] + np.where(copies > FILINGS[0], groups[copies - 1], 0)
    is_plausible = (FILINGS[0] <= copies) & (copies <= FILINGS[1])
    return is_plausible * as_large / (groups.sum() + _UNSEEN_GROUPS)


def _describe(table: sp.csr_array) -> tuple[Codes, Codes, Floats]:
    """Each row's set of columns, its rarest column, and the product of the others' frequencies."""
    n_rows, n_columns = table.shape
    frequency = frequencies_of(table)
    keys = np.random.default_rng(0).integers(2**64, size=n_columns, dtype=np.uint64)
    by_rarity = np.argsort(frequency, kind="stable")
    rank = np.argsort(by_rarity).astype(np.int32)
    filled, rarest = np.diff(table.indptr) > 0, np.full(n_rows, n_columns, np.intp)
    rarest[filled] = np.minimum.reduceat(rank[table.indices], table.indptr[:-1][filled])
    others = np.exp(table @ np.log(frequency)) / np.append(frequency[by_rarity], 1)[rarest]
    hashes = sp.csr_array((keys[table.indices], table.indices, table.indptr), table.shape)
    return pd.factorize(hashes @ np.ones(n_columns, np.uint64))[0], rarest, others
