"""What the core needs in order to weigh reports, and what its comparisons mean."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import NDArray
from scipy.special import gammaincinv, ndtr, ndtri

from gingham import _core
from gingham._base.discoveries import false_discovery_rates
from gingham._base.parameters import BOOLEAN, Constraints, integer, number
from gingham._base.runtime import COMMON_CONSTRAINTS, running
from gingham.pharmacovigilance._columns import Columns, Floats, compact, in_chunks
from gingham.pharmacovigilance._reports import Reports, check_reports
from gingham.pharmacovigilance._strata import Strata, is_automatic, stratify, with_origins

CONSTRAINTS: Constraints = {
    "fdr": [number(above=0, below=1)],
    "min_ratio": [number(at_least=1)],
    "min_cases": [integer(at_least=1)],
    "count_duplicates": [BOOLEAN],
    "n_jobs": COMMON_CONSTRAINTS["n_jobs"],
    "verbose": COMMON_CONSTRAINTS["verbose"],
}
MIN_RATIO = 1.25
# Narrow in childhood, where each vaccine and each disease has its own few months.
AGE_BANDS = (
    *(0.15, 0.45, 0.7, 1, 1.25, 1.5, 2, 3, 4, 5, 7, 9, 11, 13, 15, 18, 21),
    *(25, 30, 35, 40, 45, 50, 55, 60, 65, 70, 80),
)
N_DRUGS = "number of drugs"
DRUG_BANDS = (2, 3, 4, 5, 6, 8, 12, 20)
# With fewer effects than this, a long report cannot be told from a drug that causes several.
MIN_EFFECTS_FOR_LENGTHS = 20
# A drug's reports are long if they name this many times the usual number of effects.
LONG_REPORTS = 1.15
_REPORTS_SAMPLED = 150_000
_WORDY_SCORE = 2
# A stratum's usual length is shrunk to that of all reports, as if by this many of them.
_PRIOR_REPORTS = 20


class Design(NamedTuple):
    """The reports but for their effects, and the settings of the model."""

    drugs: sp.csr_array
    """The reports' `drugs`, and then their `other_drugs`."""
    drug_names: pd.Index[Any]
    is_tested: NDArray[np.bool_]
    """Which drugs get lines. All are adjusted for."""
    strata: Strata
    weights: NDArray[np.float32]
    """Each report's chance to name any effect, relative to others'. Zero leaves it out."""
    min_ratio: float
    min_cases: int
    weighs_lengths: bool = False

    @classmethod
    def of(
        cls,
        reports: Reports,
        strata: Any,
        min_ratio: float,
        min_cases: int,
        count_duplicates: bool,
        n_jobs: int | None,
    ) -> Design:
        check_reports(reports)
        drugs, effects, others = reports.drugs, reports.effects, reports.other_drugs
        names = reports.drug_names.append(others.names) if len(others.names) else reports.drug_names
        if len(others.names):
            drugs = sp.hstack([drugs, others.table], format="csr")
        groups = stratify(reports.info, strata, AGE_BANDS)
        groups = groups.split(N_DRUGS, np.digitize(_count_products(reports), DRUG_BANDS))
        if is_automatic(strata):
            groups = with_origins(groups, reports.info)
        counted = np.ones(len(reports), bool) if count_duplicates else ~reports.duplicates()
        is_tested = np.arange(len(names)) < len(reports.drug_names)
        weights = counted.astype(np.float32)
        design = cls(drugs, names, is_tested, groups, weights, min_ratio, min_cases)
        if are_used(effects).sum() < MIN_EFFECTS_FOR_LENGTHS:
            return design
        return design._allowing_for(np.diff(effects.indptr) * counted, n_jobs)

    def adjusted_for(self) -> list[str]:
        return ["co-prescribed drugs", *self.strata.names, *["long reports"] * self.weighs_lengths]

    def subset(self, mask: NDArray[np.bool_]) -> Design:
        strata = self.strata._replace(codes=self.strata.codes[mask])
        return self._replace(drugs=self.drugs[mask], strata=strata, weights=self.weights[mask])

    def without(self, drugs: NDArray[np.intp]) -> Design:
        """With these columns of drugs empty."""
        others = np.setdiff1d(np.arange(len(self.drug_names)), drugs)
        return self._replace(drugs=only_columns(self.drugs, others)) if len(drugs) else self

    def testing(self, drugs: NDArray[np.intp]) -> Design:
        return self._replace(is_tested=np.isin(np.arange(len(self.is_tested)), drugs))

    def weigh(self, effects: Any, n_jobs: int | None, verbose: int = 0) -> Columns:
        """The core's evidence on each pair of a drug and a column of `effects`."""
        with running(n_jobs, None, verbose, unit="effects", total=effects.shape[1]) as runtime:
            return with_effects(_core.weigh_signals(runtime, self, effects))

    def _allowing_for(self, lengths: NDArray[Any], n_jobs: int | None) -> Design:
        """Weighs by their numbers of effects the reports of drugs that have more of every kind.

        Those drugs are found as any signal is, with each mention of an effect as a case.
        """
        sampled = np.random.default_rng(0).random(len(lengths)) < _REPORTS_SAMPLED / len(lengths)
        sample = self.subset(sampled)._replace(min_ratio=LONG_REPORTS)
        found = sample.weigh(lengths[sampled, None], n_jobs)
        is_wordy = np.zeros(self.drugs.shape[1], np.int32)
        is_wordy[found["drug"][found["score"] > _WORDY_SCORE]] = 1
        wordy = self.drugs @ is_wordy > 0
        ordinary, codes = self.weights * ~wordy, self.strata.codes
        overall = ordinary.dot(lengths) / max(ordinary.sum(), 1)
        if not is_wordy.any() or not overall:
            return self
        totals = np.bincount(codes, ordinary * lengths) + _PRIOR_REPORTS * overall
        usual = totals / (np.bincount(codes, ordinary) + _PRIOR_REPORTS)
        weights = np.where(wordy, lengths / usual[codes], self.weights).astype(np.float32)
        return self._replace(weights=weights, weighs_lengths=True)


def _count_products(reports: Reports) -> NDArray[Any]:
    """Each report's number of drugs, in which the ingredients of a combination add up to one."""
    drugs, counts = reports.drugs, np.diff(reports.drugs.indptr)
    if "ingredients" in reports.uses:
        shares = 1 / reports.uses["ingredients"].to_numpy(np.float32)
        counts = sp.csr_array((shares, drugs.indices, drugs.indptr), drugs.shape).sum(1).round()
    return counts + np.diff(reports.other_drugs.table.indptr)


def count_tests(design: Design, effects: sp.csr_array) -> int:
    """Each tested drug with each effect is a test, whether or not they were reported together."""
    return int((are_used(design.drugs) & design.is_tested).sum() * are_used(effects).sum())


def only_columns(table: sp.csr_array, columns: NDArray[Any]) -> sp.csr_array:
    """With all the other columns empty."""
    is_kept = np.zeros(table.shape[1], bool)
    is_kept[columns] = True
    cells = is_kept[table.indices]
    bounds = np.append(0, np.cumsum(cells, dtype=table.indptr.dtype))[table.indptr]
    return sp.csr_array((table.data[cells], table.indices[cells], bounds), table.shape)


def with_effects(columns: Columns) -> Columns:
    """The core lists its lines effect by effect; this gives each line its effect."""
    counts = columns.pop("lines_per_effect")
    columns["effect"] = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
    return columns


def are_used(table: sp.csr_array) -> NDArray[np.bool_]:
    """The columns that some report names."""
    used = np.zeros(table.shape[1], bool)
    used[table.indices] = True
    return used


def adjusted_ratios(cases: NDArray[Any], expected: Floats, support: NDArray[Any]) -> Columns:
    """(cases + 1/2) / (expected + 1/2), with its 95% limits.

    The numerator has the gamma limits that the IC has. The denominator's error, as of a count of
    `support` cases, is added in squares on the log scale (Zou and Donner, 2008).
    """
    ratio, share = (cases + 0.5) / (expected + 0.5), expected / (expected + 0.5)
    codes, counts = pd.factorize(cases)
    # Wilson and Hilferty's upper quantile of a gamma law. Its lower one can be all but zero, so
    # the normal one stands in for it.
    spread = ndtri(0.975) / np.sqrt(support)
    above = 3 * np.log(1 - 1 / (9 * support) + spread / 3)
    columns = {"adjusted_ratio": ratio}
    limits = ("adjusted_lower", 0.025, -1, above), ("adjusted_upper", 0.975, 1, spread)
    for name, level, sign, error in limits:
        reach = np.log(gammaincinv(counts + 0.5, level) / (counts + 0.5))[codes]
        columns[name] = ratio * np.exp(sign * np.sqrt(reach**2 + (share * error) ** 2))
    return columns


def p_values(scores: Floats) -> Floats:
    """One-sided, from positive log-likelihood ratios."""
    return ndtr(-np.sqrt(2 * scores))


def q_values(p: Floats, tested: NDArray[np.bool_], n_tests: float) -> Floats:
    """Benjamini and Hochberg's adjustment of the `p` of the `tested`. All others have p = 1."""
    q = np.ones(len(tested))
    q[tested] = false_discovery_rates(p, n_tests)
    return q


class Tests(NamedTuple):
    """The core's evidence on each pair, with its adjusted ratio, and which pairs may be flagged."""

    columns: Columns
    tested: NDArray[np.bool_]
    p: Floats

    @classmethod
    def of(cls, design: Design, effects: Any, n_jobs: int | None, verbose: int = 0) -> Tests:
        found = design.weigh(effects, n_jobs, verbose)
        if not design.is_tested.all():
            lines = design.is_tested[found["drug"]]
            found = {name: column[lines] for name, column in found.items()}
        scores, cases = found.pop("score"), found.pop("compared")
        found |= in_chunks(adjusted_ratios, cases, found.pop("expected"), found.pop("support"))
        tested = (cases >= design.min_cases) & (scores > 0) & (found["adjusted_lower"] > 1)
        return cls(found, tested, p_values(scores[tested].astype(float)))


def flag(
    design: Design,
    effects: sp.csr_array,
    fdr: float,
    n_tests: int,
    n_jobs: int | None,
    verbose: int = 0,
) -> Columns:
    """The core's columns, with the adjusted ratios, ``q_value`` and ``signal``."""
    found, tested, p = Tests.of(design, effects, n_jobs, verbose)
    q = q_values(p, tested, n_tests)
    return found | {"signal": q <= fdr, "q_value": compact(q)}


def are_possible(found: Columns, min_cases: int) -> NDArray[np.bool_]:
    """Which pairs have enough cases and an interval above 1."""
    return (found["cases"] >= min_cases) & (found["adjusted_lower"] > 1)


def pair_keys(found: Columns, lines: Any = slice(None)) -> NDArray[np.int64]:
    """A number for each pair, which rises in the order that the core lists them in."""
    return found["effect"][lines].astype(np.int64) << 32 | found["drug"][lines]
