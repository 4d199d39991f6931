"""Reports that are too alike to describe different patients."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components
from scipy.special import gammainc

from gingham.pharmacovigilance._columns import Floats
from gingham.pharmacovigilance._strata import patient_columns

SIGNIFICANCE = 0.01
# Names come in clusters, so their information is taken to be overstated this many times.
REDUNDANCY = 2

# Fewer copies of a short report often meet by chance, and more are a drug's typical report.
FILINGS = 4, 8
# What a pair is taken to have beyond its known cases, and a small sample beyond its groups.
_UNSEEN_CASES, _UNSEEN_GROUPS = 0.2, 100
_SAMPLE = 200_000
# The chance that a patient with one term of a syndrome has any given other.
_TERM_OF_SYNDROME = 0.5
_SKETCHES, _NAMES_PER_SKETCH = 16, 3
# Two near copies agree in about half of these, which is enough to link a group of them.
_PATIENT_SKETCHES = 6
# Every short report is tried in each sketch, so together they may take one in ten thousand wrongly.
_PATIENT_SIGNIFICANCE = 1e-4 / _PATIENT_SKETCHES

Codes = NDArray[np.intp]


class Copies(NamedTuple):
    originals: Codes
    """For each report, the first that it probably repeats, or else itself."""
    is_lookalike: NDArray[np.bool_]
    """Which reports are identical to many beyond chance, yet may all be of different patients."""


def find_copies(drugs: sp.csr_array, effects: sp.csr_array, info: pd.DataFrame) -> Copies:
    identical, is_lookalike = _identical(drugs, effects, info)
    searches = _similar, _sharing_drugs, _sharing_a_patient
    links = [identical, *(search(drugs, effects, info) for search in searches)]
    return Copies(_firsts(_components(np.hstack(links), len(info))), is_lookalike)


def _identical(
    drugs: sp.csr_array, effects: sp.csr_array, info: pd.DataFrame
) -> tuple[Codes, NDArray[np.bool_]]:
    """Pairs of reports that match in everything, beyond chance, and the lookalikes.

    Identical reports are common by chance: many people have a sore arm after the same vaccine.
    So take a report's rarest drug and rarest effect as given, and ask how many of the reports
    that share those should also share its other drugs, its other effects and its patient.
    """
    drug_set, drug, other_drugs = _describe(drugs)
    effect_set, effect, other_effects = _describe(effects)
    patient = _patients(info, patient_columns(info))
    group = _joint(_joint(drug_set, effect_set), patient)
    copies = _sizes(group)
    # The other reports serve only to show how often detailed ones recur, for which some will do.
    is_sampled = _firsts(group) % (1 + len(group) // _SAMPLE) == 0
    rows = np.flatnonzero((copies > 1) | is_sampled)
    copies = copies[rows]

    def chance(detail: Codes, given: Codes, prior: Any) -> Any:
        """P(detail | given) among the reports outside the group, with one more for the prior."""
        return (_sizes(detail, rows) - copies + prior) / (_sizes(given, rows) - copies + 1)

    same_drugs = chance(drug_set, drug, other_drugs[rows]) ** (1 / REDUNDANCY)
    same_effects = chance(effect_set, effect, other_effects[rows]) ** (1 / REDUNDANCY)
    same_patient = _same_patient(drug, patient, rows, copies)
    same, alike = same_drugs * same_effects * same_patient, _sizes(_joint(drug, effect), rows)

    def is_beyond_chance(same: Any) -> Any:
        twins = (alike - 1) * same
        return (twins < 1) & (gammainc(copies - 1, twins) < SIGNIFICANCE)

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
    repeated |= (twins < 1) & (gammainc(copies - 1, twins) < recurrence)
    rows = rows[repeated & (copies > 1)]
    return np.array([rows, rows[_firsts(group[rows])]]), is_lookalike


def _recurrence(detailed: Codes, copies: Codes) -> Floats:
    """The share of groups of detailed reports that are about as large as each of `copies`.

    `detailed` has the size of each such report's group. A group may include one twin by chance.
    """
    groups = np.bincount(detailed, 1 / detailed, copies.max(initial=1) + 2)
    as_large = groups[copies] + np.where(copies > FILINGS[0], groups[copies - 1], 0)
    is_plausible = (FILINGS[0] <= copies) & (copies <= FILINGS[1])
    return is_plausible * as_large / (groups.sum() + _UNSEEN_GROUPS)


def _similar(drugs: sp.csr_array, effects: sp.csr_array, info: pd.DataFrame) -> Codes:
    """Pairs of detailed reports that mostly match, as when two firms code one published case."""
    table = sp.hstack([drugs, effects], format="csr")
    pairs = _near_copies(table)
    shared = table[pairs[0]].multiply(table[pairs[1]]).tocsr()
    information, n_drugs = _information(table), drugs.shape[1]
    common, of_drugs = shared @ information, shared[:, :n_drugs] @ information[:n_drugs]
    # A syndrome with its tests, or a regimen, is long by itself: both sides must contribute.
    pairs = pairs[:, np.minimum(of_drugs, common - of_drugs) > common / 5]
    return pairs[:, _may_be_one_patient(pairs, info)]


def _sharing_drugs(drugs: sp.csr_array, effects: sp.csr_array, info: pd.DataFrame) -> Codes:
    """Pairs of reports with nearly the same long list of drugs, and with effects in common.

    Many patients share a regimen, but they have all manner of effects. So a list is one patient's
    only if most of the reports that have it agree on the patient and on half of their effects.
    """
    pairs = _near_copies(drugs)
    rows, ends = np.unique(pairs, return_inverse=True)
    ends, information = ends.reshape(pairs.shape), _information(effects)
    first, second = effects[pairs[0]], effects[pairs[1]]
    least = np.minimum(first @ information, second @ information)
    agree = (first.multiply(second) @ information > least / 2) & _may_be_one_patient(pairs, info)
    with_list, with_story = (_sizes(_components(of, len(rows))) for of in (ends, ends[:, agree]))
    return pairs[:, agree & (with_story > with_list / 2)[ends[0]]]


def _sharing_a_patient(drugs: sp.csr_array, effects: sp.csr_array, info: pd.DataFrame) -> Codes:
    """Pairs of shorter reports that mostly match, among several with one age and sex.

    Reports are sorted by one of their drugs and one of their effects, drawn as for MinHash. Of
    those that agree on both, three or more must share a patient that the drug does not explain.
    """
    has_age = info[[name for name in info if str(name).casefold() == "age"]].notna().any(axis=1)
    rows = np.flatnonzero(has_age & (np.diff(drugs.indptr) > 0) & (np.diff(effects.indptr) > 0))
    if not len(rows):
        return np.empty((2, 0), np.intp)
    patient = _patients(info, _lasting_columns(info))[rows]
    rng, found = np.random.default_rng(0), []
    sides = [(table[rows], _information(table)) for table in (drugs, effects)]
    for _ in range(_PATIENT_SKETCHES):
        drug, effect = (_drawn(*side, rng) for side in sides)
        pair = _joint(drug, effect)
        group = _joint(pair, patient)
        at = np.flatnonzero(_sizes(group) > 2)
        copies = _sizes(group, at)
        twins = (_sizes(pair, at) - 1) * _same_patient(drug, patient, at, copies)
        at = at[(twins < 1) & (gammainc(copies - 1, twins) < _PATIENT_SIGNIFICANCE)]
        found.append(rows[np.array([at, at[_firsts(group[at])]])])
    pairs = np.hstack(found)
    table = sp.hstack([drugs[pairs.ravel()], effects[pairs.ravel()]], format="csr")
    information = np.concatenate([information for _, information in sides])
    return pairs[:, _shared(table, np.arange(pairs.size).reshape(2, -1), information) > 0]


def _near_copies(table: sp.csr_array) -> Codes:
    """Pairs of rows that mostly match, in more than any two would by chance."""
    information = _information(table)
    enough = REDUNDANCY * np.log(table.shape[0] ** 2 / SIGNIFICANCE)
    rows = np.flatnonzero(table @ information > enough)
    pairs = rows[_candidates(table[rows], information)]
    return pairs[:, _shared(table, pairs, information) > enough]


def _shared(table: sp.csr_array, pairs: Codes, information: Floats) -> Floats:
    """The information that each two rows share, or zero if that is under half of all theirs."""
    first, second = table[pairs[0]], table[pairs[1]]
    common = first.multiply(second) @ information
    return common * (common >= (first @ information + second @ information - common) / 2)


def _same_patient(drug: Codes, patient: Codes, rows: Codes, copies: Codes) -> Floats:
    """The chance that a report of each row's drug has its patient, judged without its `copies`.

    It is no less than the chance that two of the drug's other reports have the same patient, since
    a lawsuit over boys, say, has few ages to choose from.
    """
    alike, exposed = _sizes(_joint(drug, patient)), _sizes(drug, rows)
    twins, alike = np.bincount(drug, alike - 1)[drug[rows]], alike[rows]
    seen = (alike - copies + _sizes(patient, rows) / len(patient)) / (exposed - copies + 1)
    return np.maximum(seen, (twins - alike * (alike - 1)) / ((exposed - alike) ** 2 + 1))


def _patients(info: pd.DataFrame, columns: list[Any]) -> Codes:
    patient = np.zeros(len(info), np.intp)
    for name in columns:
        patient = _joint(patient, pd.factorize(info[name], use_na_sentinel=False)[0])
    return patient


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


def _components(pairs: Codes, n: int) -> Codes:
    links = sp.csr_array((np.ones(pairs.shape[1], bool), tuple(pairs)), (n, n))
    return connected_components(links, directed=False)[1] if n else pairs[0]


def _candidates(table: sp.csr_array, information: Floats) -> Codes:
    """Pairs of rows that agree on a few names drawn at random, rare ones preferred (MinHash)."""
    rng, rows = np.random.default_rng(0), np.arange(table.shape[0])
    pairs = [np.empty((2, 0), np.intp)]
    for _ in range(_SKETCHES if len(rows) else 0):
        bucket = np.zeros(len(rows), np.intp)
        for _ in range(_NAMES_PER_SKETCH):
            bucket = _joint(bucket, _drawn(table, information, rng))
        firsts = _firsts(bucket)
        pairs.append(np.array([rows, firsts])[:, firsts != rows])
    return np.array(np.divmod(np.unique(np.array([len(rows), 1]) @ np.hstack(pairs)), len(rows)))


def _drawn(table: sp.csr_array, information: Floats, rng: np.random.Generator) -> Codes:
    """A code for one name of each row: its first, in an order that favours the rare ones."""
    rank = np.argsort(np.argsort(rng.exponential(size=len(information)) / (information + 1e-9)))
    return np.minimum.reduceat(rank[table.indices], table.indptr[:-1])


def _describe(table: sp.csr_array) -> tuple[Codes, Codes, Floats]:
    """Each row's set of columns, its rarest column, and the product of the others' frequencies."""
    n_rows, n_columns = table.shape
    frequency = _frequencies(table)
    keys = np.random.default_rng(0).integers(2**64, size=n_columns, dtype=np.uint64)
    by_rarity = np.argsort(frequency, kind="stable")
    rank = np.argsort(by_rarity).astype(np.int32)
    filled, rarest = np.diff(table.indptr) > 0, np.full(n_rows, n_columns, np.intp)
    rarest[filled] = np.minimum.reduceat(rank[table.indices], table.indptr[:-1][filled])
    others = np.exp(table @ np.log(frequency)) / np.append(frequency[by_rarity], 1)[rarest]
    hashes = sp.csr_array((keys[table.indices], table.indices, table.indptr), table.shape)
    return pd.factorize(hashes @ np.ones(n_columns, np.uint64))[0], rarest, others


def _information(table: sp.csr_array) -> Floats:
    """What it tells of a report that it has a name: -log(the name's frequency)."""
    return -np.log(_frequencies(table))


def _frequencies(table: sp.csr_array) -> Floats:
    return np.bincount(table.indices, minlength=table.shape[1]).clip(1) / table.shape[0]


def _firsts(codes: Codes) -> Codes:
    """Where each code first occurs."""
    firsts = np.full(codes.max(initial=0) + 1, len(codes))
    np.minimum.at(firsts, codes, np.arange(len(codes)))
    return firsts[codes]


def _joint(first: Codes, second: Codes) -> Codes:
    """A code for each combination. They are renumbered only if they would be spread too thin."""
    codes = first * (second.max() + 1) + second
    return codes if codes.max() < 4 * len(codes) else pd.factorize(codes)[0]


def _sizes(codes: Codes, rows: Any = slice(None)) -> Codes:
    """How often the code of each of these rows occurs."""
    return np.bincount(codes)[codes[rows]]
