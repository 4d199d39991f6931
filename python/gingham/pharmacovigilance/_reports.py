"""Spontaneous reports: which drugs and which effects each one names."""

from __future__ import annotations

from difflib import get_close_matches
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import ArrayLike, NDArray

from gingham._base.input import as_frame, as_matrix
from gingham._base.labelled import LabelledMatrix
from gingham._base.names import align, has_names, match_names
from gingham.pharmacovigilance._duplicates import find_originals
from gingham.pharmacovigilance._names import fold
from gingham.pharmacovigilance._strata import patient_columns

MAX_DENSE_CELLS = 50_000_000
MAX_MENTIONED_PAIRS = 2_000_000_000
MAX_DISTINCT_PAIRS = 50_000_000

#: The columns of `info` that say why a report is serious, the gravest first.
OUTCOMES = (
    "died",
    "life_threatening",
    "hospitalized",
    "disabled",
    "congenital_anomaly",
    "other_serious",
)


class Reports:
    """Spontaneous reports, as two 0/1 tables that share their rows.

    Parameters
    ----------
    drugs : array, sparse matrix or frame of shape (n_reports, n_drugs)
    effects : array, sparse matrix or frame of shape (n_reports, n_effects)
        One where a report names the drug or effect. Two frames are aligned by row name.
    drug_names, effect_names : sequences, optional
        By default a frame's columns, or else positions.
    info : frame, optional
        A line per report: by row name if it and `drugs` both have names, and otherwise in order.
        ``age`` (in years), ``sex`` and ``year`` are adjusted for.
    indications : frame, optional
        What each drug was taken for: ``report`` (its position), ``drug`` and ``indication``.

    Attributes
    ----------
    drugs, effects : scipy.sparse.csr_array
    drug_names, effect_names : pandas.Index
    info : pandas.DataFrame
        Always has an ``id`` column. Readers add ``quarter``, ``date``, ``serious`` and the
        outcomes, such as ``died``, where the files give them.
    indications : pandas.DataFrame
    notes : list of str
        What a reader repaired, could not read or assumed.
    dropped : dict
        How many reports a reader left out, by reason.
    unmapped : pandas.Series
        The FAERS drug names that have no known active ingredient, with their numbers of reports.
    """

    def __init__(
        self,
        drugs: Any,
        effects: Any,
        drug_names: Any = None,
        effect_names: Any = None,
        info: Any = None,
        indications: Any = None,
    ) -> None:
        drugs, effects = _table(drugs, drug_names, "drug"), _table(effects, effect_names, "effect")
        self.drugs, self.effects = drugs.values, _in_order(effects, drugs.row_names)
        self.drug_names: pd.Index[Any] = drugs.column_names.rename("drug")
        self.effect_names: pd.Index[Any] = effects.column_names.rename("effect")
        self.info = _info(info, drugs.row_names)
        self.indications = _indications(indications, len(self))
        self.notes: list[str] = []
        self._known_originals: tuple[pd.DataFrame, NDArray[np.intp]] | None = None
        self.dropped: dict[str, int] = {}
        self.unmapped: pd.Series[int] = pd.Series(dtype=int, name="reports")
        _check_size(self.drugs, self.effects)

    def __len__(self) -> int:
        return self.drugs.shape[0]

    def __repr__(self) -> str:
        sizes = f"{len(self.drug_names):,} drugs, {len(self.effect_names):,} effects"
        lines = [f"{n:,} dropped: {reason}" for reason, n in self.dropped.items()]
        if len(self.unmapped):
            lines.append(f"{len(self.unmapped):,} drug names have no known active ingredient")
        return "\n  ".join([f"Reports({len(self):,} reports, {sizes})", *lines, *self.notes])

    def subset(self, mask: ArrayLike) -> Reports:
        """The reports that a boolean mask, or an array of positions, picks. Columns are kept."""
        if isinstance(mask, pd.Series) and mask.dtype == "boolean":
            mask = mask.to_numpy(bool, na_value=False)
        try:
            rows = np.atleast_1d(np.arange(len(self))[np.asarray(mask)])
        except IndexError as error:
            raise ValueError(f"the mask does not fit {len(self):,} reports: {error}") from None
        if rows.ndim != 1 or not len(rows):
            raise ValueError("the mask must be one-dimensional and pick at least one report")
        names = self.drug_names, self.effect_names
        info, indications = self.info.iloc[rows], self.indications
        if len(indications):
            picked = pd.DataFrame({"report": rows, "position": np.arange(len(rows))})
            indications = picked.merge(indications, on="report").drop(columns="report")
            indications = indications.rename(columns={"position": "report"})
        return Reports(self.drugs[rows], self.effects[rows], *names, info, indications)

    def single_pairs(self) -> Reports:
        """The reports with one drug and one effect, which co-prescription cannot mislead."""
        single = (np.diff(self.drugs.indptr) == 1) & (np.diff(self.effects.indptr) == 1)
        if not single.any():
            raise ValueError("no report has exactly one drug and one effect")
        return self.subset(single)

    def contingency(self) -> pd.DataFrame:
        """The number of reports that name each drug (row) with each effect (column).

        Past 50 million cells, the frame's columns are sparse.
        """
        counts = count_pairs(self.drugs, self.effects)
        if counts.shape[0] * counts.shape[1] > MAX_DENSE_CELLS:
            sparse: Any = pd.DataFrame.sparse
            return sparse.from_spmatrix(counts, self.drug_names, self.effect_names)
        return pd.DataFrame(counts.toarray(), self.drug_names, self.effect_names)

    def indicated(self) -> sp.csr_array:
        """Drugs by effects: the cases in which the effect is also what the drug was taken for."""
        shape = len(self.drug_names), len(self.effect_names)
        report = self.indications["report"].to_numpy()
        drug = _positions(self.drug_names, self.indications["drug"])
        effect = _positions(self.effect_names, self.indications["indication"])
        lines = np.array([report, drug, effect])[:, (drug >= 0) & (effect >= 0)]
        if lines.size:
            named = self.drugs[lines[0], lines[1]] * self.effects[lines[0], lines[2]]
            lines = np.unique(lines[:, np.ravel(named) > 0], axis=1)
        return sp.csr_array((np.ones(lines.shape[1], np.int64), (lines[1], lines[2])), shape)

    def cases(self, drug: Any, effect: Any) -> pd.DataFrame:
        """The reports that name both, indexed by position.

        Beside `info` stand the ``outcome`` in words; the ``other_drugs`` and ``other_effects``;
        ``duplicate_of``, the id of an earlier report that this one probably repeats; and all
        the ``drugs`` and ``effects``.
        """
        cases = self.cases_of(pd.DataFrame({"drug": [drug], "effect": [effect]}))
        rows = cases.index.to_numpy()
        return cases.iloc[:, 2:].assign(
            drugs=_listed(self.drugs[rows], self.drug_names),
            effects=_listed(self.effects[rows], self.effect_names),
        )

    def cases_of(self, pairs: pd.DataFrame) -> pd.DataFrame:
        """The `cases` of each ``drug`` and ``effect`` in a frame, led by those two columns."""
        drugs = _named(self.drug_names, pairs["drug"])
        effects = _named(self.effect_names, pairs["effect"])
        exposed, found = self.drugs.tocsc(), [np.empty((2, 0), np.intp)]
        for drug in np.unique(drugs):
            of_drug = np.flatnonzero(drugs == drug)
            rows = exposed.indices[exposed.indptr[drug] : exposed.indptr[drug + 1]]
            affected = self.effects[rows][:, effects[of_drug]].tocoo()
            found.append(np.array([of_drug[affected.col], rows[affected.row]]))
        lines = np.hstack(found)
        pair, rows = lines[:, np.lexsort(lines[::-1])]

        originals = self._originals()[rows]
        ids = self.info["id"].iloc[originals].to_numpy(object)
        cases = self.info.iloc[rows].drop(columns=["drug", "effect"], errors="ignore")
        cases = cases.assign(
            **_outcome(cases),
            other_drugs=_listed(self.drugs[rows], self.drug_names, drugs[pair]),
            other_effects=_listed(self.effects[rows], self.effect_names, effects[pair]),
            duplicate_of=np.where(originals != rows, ids, np.array(None)),
        )
        cases.insert(0, "drug", self.drug_names[drugs[pair]])
        cases.insert(1, "effect", self.effect_names[effects[pair]])
        return cases.set_axis(pd.Index(rows))

    def duplicates(self) -> NDArray[np.bool_]:
        """Which reports probably repeat an earlier one.

        They match it in drugs, effects and patient, in more detail than chance explains.
        """
        return self._originals() != np.arange(len(self))

    def _originals(self) -> NDArray[np.intp]:
        """Kept for as long as the patients in `info` stay as they were."""
        patients = self.info[patient_columns(self.info)]
        if self._known_originals is None or not self._known_originals[0].equals(patients):
            originals = find_originals(self.drugs, self.effects, self.info)
            self._known_originals = patients.copy(), originals
        return self._known_originals[1]


def check_reports(reports: object) -> None:
    if not isinstance(reports, Reports):
        raise ValueError(
            f"expected Reports, got {type(reports).__name__}; "
            "make them with Reports(drugs, effects) or a reader"
        )


def locate(names: pd.Index[Any], wanted: Any) -> NDArray[np.intp]:
    """The positions of some drugs or effects among their `names`. A text is one name."""
    return _named(
        names, pd.Series([wanted] if isinstance(wanted, str) else [*wanted], dtype=object)
    )


def count_pairs(drugs: sp.csr_array, effects: sp.csr_array) -> sp.csr_array:
    """The drugs-by-effects table of counts."""
    # Changing the layout sorts the indices, and faster than sorting them does.
    return sp.csr_array((sp.csr_array(effects.T) @ drugs).T, dtype=np.int64)


def _check_size(drugs: sp.csr_array, effects: sp.csr_array) -> None:
    """A few reports with thousands of names each would make pairs enough to exhaust memory."""
    mentions = drugs.T @ np.diff(effects.indptr).astype(float)
    if mentions.sum() > MAX_MENTIONED_PAIRS:
        raise ValueError(
            f"the reports name {mentions.sum():,.0f} drug-effect pairs, counting repeats; "
            f"the limit is {MAX_MENTIONED_PAIRS:,}"
        )
    at_most = np.cumsum(np.minimum(mentions, effects.shape[1]))
    if at_most[-1] > MAX_DISTINCT_PAIRS:
        by_drug, batch, distinct = sp.csr_array(drugs.T), at_most // (MAX_DISTINCT_PAIRS // 10), 0
        for number in np.unique(batch):
            distinct += (by_drug[batch == number] @ effects).nnz
            if distinct > MAX_DISTINCT_PAIRS:
                raise ValueError(
                    "the reports name more distinct drug-effect pairs than the limit of "
                    f"{MAX_DISTINCT_PAIRS:,}"
                )


def _table(X: Any, names: Any, kind: str) -> LabelledMatrix:
    try:
        matrix = as_matrix(X)
    except (TypeError, ValueError) as error:
        raise ValueError(f"the {kind} table: {error}") from None
    cells = sp.csr_array(matrix.values)
    ones = cells.data == 1
    if not ones.all():
        if len(stray := cells.data[~ones & (cells.data != 0)]):
            raise ValueError(f"the {kind} table must hold only 0 and 1, but has {stray[0]}")
        cells = cells.copy()
        cells.eliminate_zeros()
    # 32 bits, so that a product of the two tables does not overflow.
    cells = sp.csr_array((np.ones(cells.nnz, np.int32), cells.indices, cells.indptr), cells.shape)
    names = matrix.column_names if names is None else pd.Index(names)
    if len(names) != cells.shape[1]:
        raise ValueError(f"{len(names):,} {kind} names were given for {cells.shape[1]:,} columns")
    if not names.is_unique:
        raise ValueError(f"two {kind}s are named {names[names.duplicated()][0]!r}")
    return LabelledMatrix(cells, matrix.row_names, names)


def _in_order(effects: LabelledMatrix, rows: pd.Index[Any]) -> sp.csr_array:
    names = effects.row_names
    if len(names) != len(rows):
        raise ValueError(
            f"there are drugs for {len(rows):,} reports but effects for {len(names):,}"
        )
    if not (has_names(names) and has_names(rows)):
        return effects.values
    found = match_names(rows, names, "the effect table", "reports")
    # If the drug table repeats a report, the effect table has one to spare.
    match_names(names, rows, "the drug table", "reports")
    return effects.values[found]


def _info(info: Any, rows: pd.Index[Any]) -> pd.DataFrame:
    frame = pd.DataFrame(index=rows) if info is None else as_frame(info)
    frame = pd.DataFrame(info) if frame is None else frame
    if len(frame) != len(rows):
        raise ValueError(f"info has {len(frame):,} lines for {len(rows):,} reports")
    if not frame.columns.is_unique:
        raise ValueError("two columns of info have the same name")
    frame = align(frame, rows, "info", "reports")
    ids = frame.index if frame.index.name == "id" else rows
    frame = frame.reset_index(drop=True)
    if "id" not in frame:
        frame.insert(0, "id", ids.to_flat_index())
    return frame


def _indications(indications: Any, n_reports: int) -> pd.DataFrame:
    types = {"report": "int64", "drug": "category", "indication": "category"}
    frame = pd.DataFrame(columns=list(types)) if indications is None else as_frame(indications)
    if frame is None or not set(types) <= set(frame.columns):
        raise ValueError("indications must be a frame with the columns report, drug and indication")
    frame = frame[list(types)].dropna().astype(types).reset_index(drop=True)
    if not frame["report"].between(0, n_reports - 1).all():
        raise ValueError(f"an indication's report must be a position below {n_reports:,}")
    return frame


def _positions(names: pd.Index[Any], wanted: pd.Series[Any]) -> NDArray[np.intp]:
    """Where each wanted name is, as it is spelt or else by its key; -1 if it is not there."""
    codes, distinct = pd.factorize(wanted, use_na_sentinel=False)
    found = match_names(pd.Index(distinct, dtype=object), names, "the reports", at_least=0)
    if (found < 0).any():
        keys = pd.Index([fold(name) for name in names])
        # A key that two names share stands for neither.
        clear = np.flatnonzero(~keys.duplicated(keep=False))
        others = pd.Index([fold(name) for name in distinct[found < 0]])
        by_key = match_names(others, keys[clear], "the reports", at_least=0)
        found[found < 0] = np.append(clear, -1)[by_key]
    return found[codes]


def _named(names: pd.Index[Any], wanted: pd.Series[Any]) -> NDArray[np.intp]:
    positions = _positions(names, wanted)
    if (positions < 0).any():
        absent = wanted.tolist()[positions.argmin()]
        by_key = {fold(name): name for name in names}
        close = [key for key in by_key if fold(absent) in key][:3]
        close = close or get_close_matches(fold(absent), by_key)
        advice = f"; there is {', '.join(repr(by_key[key]) for key in close)}" if close else ""
        raise ValueError(f"there is no {names.name} named {absent!r}{advice}")
    return positions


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


def _listed(
    table: sp.csr_array, names: pd.Index[Any], but: NDArray[np.intp] | None = None
) -> list[str]:
    """Each row's names in one text, without the one that `but` gives for it."""
    columns, bounds = table.indices, table.indptr
    if but is not None:
        columns = columns[columns != np.repeat(but, np.diff(bounds))]
        bounds = bounds - np.arange(len(bounds))
    texts = names.astype(str).to_numpy(object)[columns].tolist()
    return ["; ".join(texts[start:end]) for start, end in pairwise(bounds.tolist())]
