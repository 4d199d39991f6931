"""Reports that mostly match. Each search gives pairs of reports, as two rows of positions."""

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
    components,
    first_of,
    information_of,
    joint,
    patient_codes,
    sizes,
)
from gingham.pharmacovigilance._strata import patient_columns

# Reports that share half their information meet in 1 - (7 / 8) ** 16 = 88% of such searches.
_SKETCHES, _NAMES_PER_SKETCH = 16, 3
# Two near copies agree in about half of these, which is enough to link a group of them.
_PATIENT_SKETCHES = 6
# Every short report is tried in each sketch, so together they may take one in ten thousand wrongly.
_PATIENT_SIGNIFICANCE = 1e-4 / _PATIENT_SKETCHES


def similar(drugs: sp.csr_array, effects: sp.csr_array, info: pd.DataFrame) -> Codes:
    """Pairs of detailed reports that mostly match, as when two firms code one published case."""
    table = sp.hstack([drugs, effects], format="csr")
    pairs = _near_copies(table)
    shared = table[pairs[0]].multiply(table[pairs[1]]).tocsr()
    information, n_drugs = information_of(table), drugs.shape[1]
    common, of_drugs = shared @ information, shared[:, :n_drugs] @ information[:n_drugs]
    # A syndrome with its tests, or a regimen, is long by itself: both sides must contribute.
    pairs = pairs[:, np.minimum(of_drugs, common - of_drugs) > common / 5]
    return pairs[:, _may_be_one_patient(pairs, info)]


def sharing_drugs(drugs: sp.csr_array, effects: sp.csr_array, info: pd.DataFrame) -> Codes:
    """Pairs of reports with nearly the same long list of drugs, and with effects in common.

    Many patients share a regimen, but they have all manner of effects. So a list is one patient's
    only if most of the reports that have it agree on the patient and on half of their effects.
    """
    pairs = _near_copies(drugs)
    rows, ends = np.unique(pairs, return_inverse=True)
    ends, information = ends.reshape(pairs.shape), information_of(effects)
    first, second = effects[pairs[0]], effects[pairs[1]]
    least = np.minimum(first @ information, second @ information)
    agree = (first.multiply(second) @ information > least / 2) & _may_be_one_patient(pairs, info)
    with_list, with_story = (sizes(components(of, len(rows))) for of in (ends, ends[:, agree]))
    return pairs[:, agree & (with_story > with_list / 2)[ends[0]]]


def sharing_a_patient(drugs: sp.csr_array, effects: sp.csr_array, info: pd.DataFrame) -> Codes:
    """Pairs of shorter reports that mostly match, among several with one age and sex.

    Reports are sorted by one of their drugs and one of their effects, drawn as for MinHash. Of
    those that agree on both, three or more must share a patient that the drug does not explain.
    """
    has_age = info[[name for name in info if str(name).casefold() == "age"]].notna().any(axis=1)
    rows = np.flatnonzero(has_age & (np.diff(drugs.indptr) > 0) & (np.diff(effects.indptr) > 0))
    if not len(rows):
        return np.empty((2, 0), np.intp)
    patient = patient_codes(info, _lasting_columns(info))[rows]
    rng, found = np.random.default_rng(0), []
    sides = [(table[rows].tocoo(), information_of(table)) for table in (drugs, effects)]
    for _ in range(_PATIENT_SKETCHES):
        drug, effect = (_drawn(*side, rng) for side in sides)
        found.append(rows[_one_patient_too_often(drug, effect, patient)])
    pairs = np.hstack(found)
    table = sp.hstack([drugs[pairs.ravel()], effects[pairs.ravel()]], format="csr")
    information = np.concatenate([information for _, information in sides])
    return pairs[:, _shared(table, np.arange(pairs.size).reshape(2, -1), information) > 0]


def _one_patient_too_often(drug: Codes, effect: Codes, patient: Codes) -> Codes:
    """Pairs among three or more rows that agree in all three codes, beyond chance."""
    pair = joint(drug, effect)
    at = np.flatnonzero(sizes(pair) > 2)
    group = joint(pair[at], patient[at])
    is_repeated = sizes(group) > 2
    at, group = at[is_repeated], group[is_repeated]
    if not len(at):
        return np.empty((2, 0), np.intp)
    copies, alike, exposed = sizes(group), sizes(joint(drug, patient)), sizes(drug, at)
    # A lawsuit over boys, say, has few ages to choose from. So the chance of this patient is at
    # least the chance that any two of the drug's other reports have the same one.
    matches = np.bincount(drug, alike - 1)[drug[at]] - alike[at] * (alike[at] - 1)
    least = matches / ((exposed - alike[at]) ** 2 + 1)
    seen = chance_outside(copies, alike[at], exposed, sizes(patient, at) / len(patient))
    twins = (sizes(pair, at) - 1) * np.maximum(seen, least)
    is_copy = chance_of_copies(copies, twins) < _PATIENT_SIGNIFICANCE
    return np.array([at, at[first_of(group)]])[:, is_copy]


def _near_copies(table: sp.csr_array) -> Codes:
    """Pairs of rows that mostly match, in more than any two would by chance."""
    information = information_of(table)
    enough = REDUNDANCY * np.log(table.shape[0] ** 2 / SIGNIFICANCE)
    rows = np.flatnonzero(table @ information > enough)
    pairs = rows[_candidates(table[rows], information)]
    return pairs[:, _shared(table, pairs, information) > enough]


def _shared(table: sp.csr_array, pairs: Codes, information: Floats) -> Floats:
    """The information that each two rows share, or zero if that is under half of all theirs."""
    first, second = table[pairs[0]], table[pairs[1]]
    common = first.multiply(second) @ information
    return common * (common >= (first @ information + second @ information - common) / 2)


def _lasting_columns(info: pd.DataFrame) -> list[Any]:
    """What a copy says of the patient even if it comes years later."""
    return [name for name in patient_columns(info) if str(name).casefold() != "year"]


def _may_be_one_patient(pairs: Codes, info: pd.DataFrame) -> NDArray[np.bool_]:
    """Whether nothing that both reports say of the patient differs."""
    agree = np.ones(pairs.shape[1], bool)
    for name in _lasting_columns(info) if pairs.size else ():
        codes = pd.factorize(info[name].iloc[pairs.ravel()])[0].reshape(2, -1)
        agree &= (codes[0] == codes[1]) | (codes.min(0) < 0)
    return agree


def _candidates(table: sp.csr_array, information: Floats) -> Codes:
    """Pairs of rows that agree on a few names drawn at random, rare ones preferred (MinHash)."""
    rng, rows, cells = np.random.default_rng(0), np.arange(table.shape[0]), table.tocoo()
    pairs = [np.empty((2, 0), np.intp)]
    for _ in range(_SKETCHES if len(rows) else 0):
        bucket = np.zeros(len(rows), np.intp)
        for _ in range(_NAMES_PER_SKETCH):
            bucket = joint(bucket, _drawn(cells, information, rng))
        firsts = first_of(bucket)
        pairs.append(np.array([rows, firsts])[:, firsts != rows])
    return np.array(np.divmod(np.unique(np.array([len(rows), 1]) @ np.hstack(pairs)), len(rows)))


def _drawn(cells: sp.coo_array, information: Floats, rng: np.random.Generator) -> Codes:
    """A code for one name of each row: its first, in an order that favours the rare ones."""
    rank = np.argsort(np.argsort(rng.exponential(size=len(information)) / (information + 1e-9)))
    first = np.full(cells.shape[0], len(rank))
    np.minimum.at(first, cells.row, rank[cells.col])
    return first
