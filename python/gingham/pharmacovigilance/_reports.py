"""Spontaneous reports: which drugs and which effects each one names."""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import ArrayLike, NDArray

from gingham._base.input import as_frame, as_matrix
from gingham._base.labelled import LabelledMatrix
from gingham._base.names import align, has_names, match_names
from gingham.pharmacovigilance._cases import list_cases, listed, look_up, number_cells
from gingham.pharmacovigilance._duplicates import Copies, find_copies
from gingham.pharmacovigilance._lookup import locate, locate_drugs, positions
from gingham.pharmacovigilance._strata import patient_columns

if TYPE_CHECKING:
    from gingham.pharmacovigilance.readers.batches import Reading

MAX_DENSE_CELLS = 50_000_000
MAX_MENTIONED_PAIRS = 2_000_000_000
MAX_DISTINCT_PAIRS = 50_000_000


class Named(NamedTuple):
    """A 0/1 table with a row per report, and the names of its columns."""

    table: sp.csr_array
    names: pd.Index[Any]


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
        ``age`` (in years), ``sex``, ``year``, ``country`` and ``reporter`` are adjusted for.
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
    uses : pandas.DataFrame
        A line for each drug of each report, in the order of ``drugs.nonzero()``: its ``role``,
        ``dechallenge``, ``onset_days`` and its product's number of ``ingredients``, where the
        files give them.
    other_drugs : (table, names)
        The drugs in other roles than a reader's `roles`. They are adjusted for, but not tested.
    products : pandas.DataFrame
        Each ``product`` of the files, its ingredients as ``written``, each ``drug`` that it counts
        towards, and its number of ``lines``.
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
        self.uses = pd.DataFrame()
        self.other_drugs = Named(sp.csr_array((len(self), 0), dtype=np.int32), self.drug_names[:0])
        self.products = pd.DataFrame(columns=["product", "written", "drug", "lines"])
        self.notes: list[str] = []
        self.dropped: dict[str, int] = {}
        self.unmapped: pd.Series[int] = pd.Series(dtype=int, name="reports")
        #: The lines that a reader made these reports of, to which later files can be added.
        self._reading: Reading | None = None
        #: The reports that these are a relabelling of, which have the same duplicates.
        self._basis: Reports | None = None
        self._known_copies: tuple[pd.DataFrame, Copies] | None = None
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
        part = Reports(self.drugs[rows], self.effects[rows], *names, info, indications)
        if len(self.uses.columns):
            cells = number_cells(self.drugs)[rows].data - 1
            part.uses = self.uses.iloc[cells].reset_index(drop=True)
        part.other_drugs = self.other_drugs._replace(table=self.other_drugs.table[rows])
        part.products = self.products
        return part

    def all_drugs(self) -> Named:
        """The drugs in any role. The first names are `drug_names`."""
        table, names = self.other_drugs
        if not table.nnz:
            return Named(self.drugs, self.drug_names)
        every = self.drug_names.append(names.difference(self.drug_names, sort=False))
        columns, shape = every.get_indexer(names)[table.indices], (len(self), len(every))
        others = sp.csr_array((table.data, columns, table.indptr), shape)
        suspects = sp.csr_array((self.drugs.data, self.drugs.indices, self.drugs.indptr), shape)
        return Named(suspects + others.sorted_indices(), every)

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
        drug = positions(self.drug_names, self.indications["drug"])
        effect = positions(self.effect_names, self.indications["indication"])
        at = np.flatnonzero((drug >= 0) & (effect >= 0))
        at = at[look_up(self.effects, report[at], effect[at]) > 0]
        at = at[look_up(self.drugs, report[at], drug[at]) > 0]
        lines = np.unique([report[at], drug[at], effect[at]], axis=1)
        return sp.csr_array((np.ones(lines.shape[1], np.int64), (lines[1], lines[2])), shape)

    def cases(self, drug: Any, effect: Any) -> pd.DataFrame:
        """The reports that name both, indexed by position.

        Beside `info` stand the ``outcome`` in words; the drug's ``role``, ``dechallenge``,
        ``onset_days`` and ``indication``, where the files give them; the ``other_drugs`` and
        ``other_effects``; ``duplicate_of``, the id of an earlier report that this one probably
        repeats; and all the ``drugs`` and ``effects``.
        """
        cases = self.cases_of(pd.DataFrame({"drug": [drug], "effect": [effect]}))
        rows, (taken, names) = cases.index.to_numpy(), self.all_drugs()
        return cases.iloc[:, 2:].assign(
            drugs=listed(taken[rows], names), effects=listed(self.effects[rows], self.effect_names)
        )

    def cases_of(self, pairs: pd.DataFrame, most: int | None = None) -> pd.DataFrame:
        """The `cases` of each ``drug`` and ``effect`` in a frame, or the first `most` of each."""
        drugs = locate_drugs(self, pairs["drug"])
        return list_cases(self, drugs, locate(self.effect_names, pairs["effect"]), most)

    def duplicates(self) -> NDArray[np.bool_]:
        """Which reports probably repeat an earlier one.

        They match it in drugs, effects and patient, in more detail than chance explains.
        """
        return self.copies().originals != np.arange(len(self))

    def copies(self) -> Copies:
        """Each report's original. It is kept while the patients in `info` stay as they were."""
        if self._basis is not None:
            return self._basis.copies()
        patients = self.info[patient_columns(self.info)]
        if self._known_copies is None or not self._known_copies[0].equals(patients):
            found = find_copies(self.all_drugs().table, self.effects, self.info)
            self._known_copies = patients.copy(), found
        return self._known_copies[1]


def relabelled(reports: Reports, **attributes: Any) -> Reports:
    """The same reports with other columns, such as groups of terms or a class of drugs."""
    changed = copy.copy(reports)
    vars(changed).update(attributes, _basis=reports, _reading=None)
    return changed


def check_reports(reports: object) -> None:
    if not isinstance(reports, Reports):
        raise ValueError(
            f"expected Reports, got {type(reports).__name__}; "
            "make them with Reports(drugs, effects) or a reader"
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
