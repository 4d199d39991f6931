"""Disproportionality: how much more often a pair is reported than its margins predict."""

from __future__ import annotations

import os
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import gammaincinv

from gingham.pharmacovigilance._columns import Columns, Floats, compact, in_chunks
from gingham.pharmacovigilance._reports import Reports, count_pairs
from gingham.pharmacovigilance._strata import stratify
from gingham.pharmacovigilance.measures._ebgm import Prior, fit_prior, shrink
from gingham.pharmacovigilance.measures._ratios import crude_ratios, pooled_ratios
from gingham.pharmacovigilance.readers.published import (
    as_counts,
    as_fourfold,
    fourfold_columns,
    is_remainder,
    read_counts,
)

CAVEAT = "A signal is a lead to investigate, not proof that the drug causes the effect."

Names = tuple["pd.Index[Any]", "pd.Index[Any]"]


class Margins(NamedTuple):
    drugs: Floats
    effects: Floats
    total: float

    @classmethod
    def of(cls, reports: Reports) -> Margins:
        return cls(reports.drugs.sum(0) * 1.0, reports.effects.sum(0) * 1.0, float(len(reports)))

    def expected(self, drug: NDArray[Any], effect: NDArray[Any]) -> Floats:
        return self.drugs[drug] * self.effects[effect] / self.total

    def ratios(self, drug: NDArray[Any], effect: NDArray[Any], observed: Floats) -> Columns:
        def of_chunk(drug: NDArray[Any], effect: NDArray[Any], a: Floats) -> Columns:
            return crude_ratios(a * 1.0, self.drugs[drug], self.effects[effect], self.total)

        return in_chunks(of_chunk, drug, effect, observed)


def disproportionality(data: Any, strata: Any = None, *, drugs: str = "auto") -> pd.DataFrame:
    """The classical measures for every pair that was reported, highest ``ic025`` first.

    They blame a drug for its companions' effects; `detect_signals` does not.

    Parameters
    ----------
    data : Reports, table of counts, or path of one
        From reports, the margins count reports. From a table they count pairs, and a last row
        or column named "Other" belongs to them but is not listed. A table with the columns
        ``a``, ``b``, ``c`` and ``d`` has a two-by-two table on each line.
    strata : None, "auto", column names or labels, default=None
        Compare reports only within strata. "auto" takes the age band, sex and year that
        ``data.info`` holds.
    drugs : {"auto", "rows", "columns"}, default="auto"
        Where a table has its drugs. "auto" goes by the names of its axes, such as "effect",
        and otherwise takes the rows.

    Returns
    -------
    pandas.DataFrame
        ``drug``, ``effect``, ``observed``, ``expected``; ``prr`` and ``ror`` with 95% limits
        (``_lower``, ``_upper``); ``chi_square``; ``ic``, ``ic025``, ``ic975``; ``ebgm``, ``eb05``,
        ``eb95``. Its ``attrs`` give the ``margins``, ``adjusted_for`` and the ``ebgm_prior``.
    """
    if isinstance(data, Reports):
        return _from_reports(data, strata)
    if strata is not None:
        raise ValueError("a table of counts cannot be stratified; that needs Reports")
    if isinstance(data, str | os.PathLike):
        data, drugs = read_counts(data, drugs=drugs), "rows"
    if isinstance(data, pd.DataFrame) and not data.columns.name and fourfold_columns(data.columns):
        return _from_fourfold(as_fourfold(data.reset_index(allow_duplicates=True)))
    table = as_counts(data, drugs)
    counts, names = table.values.tocoo(), (table.row_names, table.column_names)
    margins = Margins(counts.sum(1), counts.sum(0), counts.sum())
    listed = ~is_remainder(names[0])[counts.row] & ~is_remainder(names[1])[counts.col]
    frame = _crude(names, margins, counts.row[listed], counts.col[listed], counts.data[listed])
    frame.attrs.update(margins="pairs", adjusted_for=[])
    return frame


def _from_reports(reports: Reports, strata: Any) -> pd.DataFrame:
    strata = stratify(reports.info, strata)
    counts = count_pairs(reports.drugs, reports.effects).tocoo()
    pairs = counts.row, counts.col, counts.data.astype(float)
    names = reports.drug_names, reports.effect_names
    if strata.names:
        frame = tabulate(names, *pairs, *pooled_ratios(reports, strata, *pairs))
        frame = frame.sort_values("ic025", ascending=False, ignore_index=True)
    else:
        frame = _crude(names, Margins.of(reports), *pairs)
    frame.attrs.update(margins="reports", adjusted_for=strata.names)
    return frame


def _from_fourfold(lines: pd.DataFrame) -> pd.DataFrame:
    lines = lines[lines["a"] > 0]
    a, b, c, d = (lines[cell].to_numpy(float) for cell in "abcd")
    names, each = (pd.Index(lines["drug"]), pd.Index(lines["effect"])), np.arange(len(lines))
    total = a + b + c + d
    ratios = crude_ratios(a, a + b, a + c, total)
    frame = tabulate(names, each, each, a, (a + b) * (a + c) / total, ratios)
    frame.attrs.update(margins="each line's own", adjusted_for=[])
    return frame.sort_values("ic025", ascending=False, ignore_index=True)


def _crude(
    names: Names, margins: Margins, drug: NDArray[Any], effect: NDArray[Any], observed: Floats
) -> pd.DataFrame:
    """Sorting the pairs first spares moving every column."""
    order = np.argsort(-_ic_limit(observed, margins.expected(drug, effect), 0.025))
    pairs = drug[order], effect[order], observed[order]
    return tabulate(names, *pairs, margins.expected(*pairs[:2]), margins.ratios(*pairs))


def tabulate(
    names: Names,
    drug: NDArray[Any],
    effect: NDArray[Any],
    observed: Floats,
    expected: Floats,
    ratios: dict[str, Floats],
    prior: Prior | None = None,
) -> pd.DataFrame:
    """Every measure of these pairs, in the order given. Without a `prior`, EBGM's is theirs."""
    shrunk, prior = shrink(observed, expected, prior)
    columns = {
        "drug": names[0].take(drug),
        "effect": names[1].take(effect),
        "observed": compact(observed.astype(np.int32, copy=False)),
        "expected": compact(expected),
        **ratios,
        **in_chunks(information_component, observed, expected),
        **shrunk,
    }
    frame = pd.DataFrame(columns, copy=False)
    frame.attrs.update(ebgm_prior=prior.describe(), caveat=CAVEAT)
    return frame


def prior_of(reports: Reports) -> Prior | None:
    """EBGM's prior, from all the pairs."""
    counts = count_pairs(reports.drugs, reports.effects).tocoo()
    expected = Margins.of(reports).expected(counts.row, counts.col)
    return fit_prior(counts.data, expected) if counts.nnz else None


def information_component(observed: Floats, expected: Floats) -> Columns:
    return {
        "ic": np.log2((observed + 0.5) / (expected + 0.5)),
        "ic025": _ic_limit(observed, expected, 0.025),
        "ic975": _ic_limit(observed, expected, 0.975),
    }


def _ic_limit(observed: Floats, expected: Floats, level: float) -> Floats:
    """A quantile of log2 Gamma(observed + 1/2, rate expected + 1/2)."""
    codes, counts = pd.factorize(observed)
    return np.log2(gammaincinv(counts + 0.5, level)[codes] / (expected + 0.5))
