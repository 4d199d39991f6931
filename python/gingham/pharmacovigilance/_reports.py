"""Spontaneous reports: which drugs and which effects each one names."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import ArrayLike, NDArray

from gingham._base.input import as_frame, as_matrix
from gingham._base.labelled import LabelledMatrix
from gingham.pharmacovigilance._duplicates import find_originals
from gingham.pharmacovigilance._names import fold

MAX_DENSE_CELLS = 50_000_000
MAX_MENTIONED_PAIRS = 2_000_000_000
MAX_DISTINCT_PAIRS = 50_000_000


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
        A line per report, in order. ``age`` (in years), ``sex`` and ``year`` are adjusted for.

    Attributes
    ----------
    drugs, effects : scipy.sparse.csr_array
    drug_names, effect_names : pandas.Index
    info : pandas.DataFrame
        Always has an ``id`` column.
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
    ) -> None:
        drugs, effects = _table(drugs, drug_names, "drug"), _table(effects, effect_names, "effect")
        self.drugs, self.effects = drugs.values, _aligned(effects, drugs.row_names)
        self.drug_names: pd.Index[Any] = drugs.column_names.rename("drug")
        self.effect_names: pd.Index[Any] = effects.column_names.rename("effect")
        self.info = _info(info, drugs.row_names)
        self.dropped: dict[str, int] = {}
        self.unmapped: pd.Series[int] = pd.Series(dtype=int, name="reports")
        _check_size(self.drugs, self.effects)

    def __len__(self) -> int:
        return self.drugs.shape[0]

    def __repr__(self) -> str:
        sizes = f"{len(self.drug_names):,} drugs, {len(self.effect_names):,} effects"
        dropped = "".join(f"\n  {n:,} dropped: {reason}" for reason, n in self.dropped.items())
        unmapped = f"\n  {len(self.unmapped):,} drug names have no known active ingredient"
        return (
            f"Reports({len(self):,} reports, {sizes}){dropped}{unmapped * bool(len(self.unmapped))}"
        )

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
        return Reports(self.drugs[rows], self.effects[rows], *names, self.info.iloc[rows])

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

    def cases(self, drug: Any, effect: Any) -> pd.DataFrame:
        """The reports that name both, indexed by position.

        Beside `info` stand all their ``drugs`` and ``effects``, and ``duplicate_of``: the id of
        an earlier report that this one probably repeats.
        """
        exposed = _rows_with(self.drugs, _position(self.drug_names, drug))
        affected = _rows_with(self.effects, _position(self.effect_names, effect))
        rows = np.intersect1d(exposed, affected, assume_unique=True)
        originals = self._originals[rows]
        ids = self.info["id"].iloc[originals].to_numpy(object)
        return self.info.iloc[rows].assign(
            drugs=_listed(self.drugs[rows], self.drug_names),
            effects=_listed(self.effects[rows], self.effect_names),
            duplicate_of=np.where(originals != rows, ids, np.array(None)),
        )

    def duplicates(self) -> NDArray[np.bool_]:
        """Which reports probably repeat an earlier one.

        They match it in drugs, effects and patient, in more detail than chance explains.
        """
        return self._originals != np.arange(len(self))

    @cached_property
    def _originals(self) -> NDArray[np.intp]:
        return find_originals(self.drugs, self.effects, self.info)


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
        for own in np.unique(batch):
            distinct += (by_drug[batch == own] @ effects).nnz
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


def _aligned(effects: LabelledMatrix, rows: pd.Index[Any]) -> sp.csr_array:
    own = effects.row_names
    if len(own) != len(rows):
        raise ValueError(f"there are drugs for {len(rows):,} reports but effects for {len(own):,}")
    if own.equals(rows) or isinstance(own, pd.RangeIndex) or isinstance(rows, pd.RangeIndex):
        return effects.values
    if not (own.is_unique and rows.is_unique and rows.isin(own).all()):
        raise ValueError("the drug and effect tables have different row names")
    return effects.values[own.get_indexer(rows)]


def _info(info: Any, rows: pd.Index[Any]) -> pd.DataFrame:
    frame = pd.DataFrame(index=rows) if info is None else as_frame(info)
    frame = pd.DataFrame(info) if frame is None else frame
    if len(frame) != len(rows):
        raise ValueError(f"info has {len(frame):,} lines for {len(rows):,} reports")
    if not frame.columns.is_unique:
        raise ValueError("two columns of info have the same name")
    named = not isinstance(rows, pd.RangeIndex) and not isinstance(frame.index, pd.RangeIndex)
    if named and frame.index.is_unique and rows.isin(frame.index).all():
        frame = frame.loc[rows]
    ids = frame.index if frame.index.name == "id" else rows
    frame = frame.reset_index(drop=True)
    if "id" not in frame:
        frame.insert(0, "id", ids.to_flat_index())
    return frame


def _position(names: pd.Index[Any], name: Any) -> int:
    matches = np.flatnonzero(names.isin([name]))
    if not len(matches):
        matches = np.flatnonzero([fold(other) == fold(name) for other in names])
    if len(matches) != 1:
        raise ValueError(f"there is no {names.name} named {name!r}")
    return int(matches[0])


def _rows_with(table: sp.csr_array, column: int) -> NDArray[np.intp]:
    return np.searchsorted(table.indptr, np.flatnonzero(table.indices == column), "right") - 1


def _listed(table: sp.csr_array, names: pd.Index[Any]) -> list[str]:
    texts = names[table.indices].astype(str).tolist()
    return ["; ".join(texts[a:b]) for a, b in zip(table.indptr, table.indptr[1:], strict=False)]
