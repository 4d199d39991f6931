"""The listing of the reports behind some pairs."""

from __future__ import annotations

from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import NDArray

from gingham.pharmacovigilance._lookup import Positions, positions

if TYPE_CHECKING:
    from gingham.pharmacovigilance._reports import Reports

#: The columns of `info` that say why a report is serious, the gravest first.
OUTCOMES = (
    "died",
    "life_threatening",
    "hospitalized",
    "disabled",
    "congenital_anomaly",
    "other_serious",
)
# The drugs of reports that are searched in one step, which bounds the memory.
_USES_AT_ONCE = 1 << 18


def find_cases(
    drugs: sp.csr_array, effects: sp.csr_array, drug: Positions, effect: Positions
) -> tuple[Positions, Positions]:
    """The pair and the report of every case of these pairs, which must be distinct."""
    asked, width = np.unique(drug), np.int64(effects.shape[1])
    exposed, keys = drugs[:, asked].tocoo(), pd.Index(drug * width + effect)
    found = [np.empty((2, 0), np.intp)]
    for start in range(0, exposed.nnz, _USES_AT_ONCE):
        rows, columns = (axis[start : start + _USES_AT_ONCE] for axis in exposed.coords)
        affected = effects[rows].tocoo()
        pair = keys.get_indexer(pd.Index(asked[columns[affected.row]] * width + affected.col))
        found.append(np.array([pair[pair >= 0], rows[affected.row[pair >= 0]]]))
    pair, rows = np.hstack(found)
    return pair, rows


def list_cases(
    reports: Reports, drug: Positions, effect: Positions, most: int | None = None
) -> pd.DataFrame:
    """A line for each case of each pair, or for its first `most` cases."""
    is_first = ~pd.MultiIndex.from_arrays([drug, effect]).duplicated()
    drug, effect = drug[is_first], effect[is_first]
    pair, rows = find_cases(reports.drugs, reports.effects, drug, effect)
    pair, rows = np.divmod(np.sort(pair * len(reports) + rows), len(reports))
    if most is not None:
        is_early = np.arange(len(pair)) - np.searchsorted(pair, pair) < most
        pair, rows = pair[is_early], rows[is_early]
    drug, effect, originals = drug[pair], effect[pair], reports.copies().originals[rows]
    ids = reports.info["id"].iloc[originals].to_numpy(object)
    cases = reports.info.iloc[rows].drop(columns=["drug", "effect"], errors="ignore")
    taken, names = reports.all_drugs()
    cases = cases.assign(
        **_outcome(cases),
        **uses_of(reports, rows, drug),
        other_drugs=listed(taken[rows], names, drug),
        other_effects=listed(reports.effects[rows], reports.effect_names, effect),
        duplicate_of=np.where(originals != rows, ids, np.array(None)),
    )
    cases.insert(0, "drug", reports.drug_names[drug])
    cases.insert(1, "effect", reports.effect_names[effect])
    return cases.set_axis(pd.Index(rows))


def number_cells(table: sp.csr_array) -> sp.csr_array:
    """The table with its stored cells numbered from one."""
    return sp.csr_array((np.arange(1, table.nnz + 1), table.indices, table.indptr), table.shape)


def look_up(table: sp.csr_array, rows: NDArray[Any], columns: NDArray[Any]) -> NDArray[Any]:
    """The cells at these places. SciPy refuses no places, and arrays that the core owns."""
    return table[rows.copy(), columns.copy()] if len(rows) else np.zeros(0, table.dtype)


def uses_of(reports: Reports, rows: Positions, drug: Positions) -> dict[str, Any]:
    """What each of these reports says of one of its drugs: `Reports.uses`, and the indication."""
    columns = {}
    if len(reports.uses.columns):
        cells = look_up(number_cells(reports.drugs), rows, drug) - 1
        columns = {str(name): column.array[cells] for name, column in reports.uses.items()}
    if len(reports.indications):
        columns["indication"] = _indications(reports, rows, drug)
    return columns


def _indications(reports: Reports, rows: Positions, drug: Positions) -> Any:
    width, lines = len(reports.drug_names), reports.indications
    lines = lines[np.bincount(rows, minlength=len(reports))[lines["report"]] > 0].drop_duplicates()
    taken = positions(reports.drug_names, lines["drug"])
    keys = np.where(taken >= 0, lines["report"] * width + taken, -1)
    wanted, distinct = pd.factorize(rows * width + drug)
    use, names = pd.Index(distinct).get_indexer(pd.Index(keys)), lines["indication"].cat
    cells = np.ones((use >= 0).sum(), bool), (use[use >= 0], names.codes[use >= 0])
    table = sp.csr_array(cells, (len(distinct), len(names.categories)))
    return np.array([text or None for text in listed(table, names.categories)], object)[wanted]


def _outcome(info: pd.DataFrame) -> dict[str, Any]:
    """The flags of seriousness in words, unless `info` has an outcome of its own, or no flag."""
    names = [name for name in (*OUTCOMES, "serious") if name in info]
    if "outcome" in info or not names:
        return {}
    bits = 1 << np.arange(len(names))
    words = []
    for combination in range(1 << len(names)):
        met = [name for name, bit in zip(names, bits, strict=True) if combination & bit]
        reasons = [name.replace("_", " ") for name in met if name != "serious"]
        words.append("; ".join(reasons or met))
    return {"outcome": np.array(words, object)[info[names].isin([True]).to_numpy() @ bits]}


def listed(table: sp.csr_array, names: pd.Index[Any], but: NDArray[Any] | None = None) -> list[str]:
    """Each row's names in one text, without the one that `but` gives for it."""
    columns, bounds = table.indices, table.indptr
    if but is not None:
        columns = columns[columns != np.repeat(but, np.diff(bounds))]
        bounds = bounds - np.arange(len(bounds))
    texts = names.astype(str).to_numpy(object)[columns].tolist()
    return ["; ".join(texts[start:end]) for start, end in pairwise(bounds.tolist())]
