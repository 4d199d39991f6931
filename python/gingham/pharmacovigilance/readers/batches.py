"""Reports as their files give them, and how the files of several periods make one whole."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gingham.pharmacovigilance.readers import fields
from gingham.pharmacovigilance.readers.mentions import Drugs, Mentions
from gingham.pharmacovigilance.readers.notes import Notes
from gingham.pharmacovigilance.readers.vocabulary import Vocabulary

REPLACED = "replaced by a later version"
_RECEIPT = ["year", "quarter", "date"]


class Batch(NamedTuple):
    """A quarter, a year or a set of tables. The mentions' rows are lines of `info`.

    A column of `info` whose name starts with an underscore is for the readers' own use: the
    ``_case`` that a report is a ``_version`` of, that version's date, and the time of the event.
    """

    info: pd.DataFrame
    drugs: Drugs
    effects: Mentions
    notes: Notes
    #: The reports that are not even in `info`, by reason.
    dropped: dict[str, int]


@dataclass(frozen=True)
class Source:
    """Every line that was read, before any report is dropped or any name is changed."""

    kind: str
    #: By period. A user's tables have none, and are in the order given.
    batches: dict[str, Batch]
    #: The cases on deletion lists.
    deleted: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))

    def extended(self, later: Source) -> Source:
        """With further files. A period that is given again replaces the one that was there."""
        if later.kind != self.kind:
            raise ValueError(f"reports from {later.kind} cannot be added to those from {self.kind}")
        if "" in self.batches and "" in later.batches:
            every = [*self.batches.values(), *later.batches.values()]
            batches = {str(at or ""): batch for at, batch in enumerate(every)}
        else:
            batches = dict(sorted((self.batches | later.batches).items()))
        return Source(self.kind, batches, np.union1d(self.deleted, later.deleted))

    def joined(self) -> tuple[Batch, dict[str, NDArray[np.bool_]]]:
        """All batches as one, and the reports in it that no longer stand, by reason."""
        batches, notes, dropped = list(self.batches.values()), Notes(), Counter[str]()
        for batch in batches:
            notes.extend(batch.notes)
            dropped.update(batch.dropped)
        info = fields.join_periods([batch.info for batch in batches], notes)
        rows = np.arange(len(info), dtype=np.int32)
        if "_version" not in info and len(batches) > 1:
            rows, info = _merged_by_id(info, in_order=self.kind != "tables")
        parts = np.split(rows, np.cumsum([len(batch.info) for batch in batches])[:-1])
        drugs, effects = [], []
        for batch, row_of in zip(batches, parts, strict=True):
            drugs.append(batch.drugs._replace(rows=row_of[batch.drugs.rows]))
            effects.append(batch.effects._replace(rows=row_of[batch.effects.rows]))

        unwanted = {}
        if len(self.deleted):
            unwanted["on a deletion list"] = info["_case"].isin(self.deleted).to_numpy()
        if "_case" in info or "_version" in info:
            cases = info.get("_case", info["id"])
            cases = cases[cases.notna() & cases.duplicated(keep=False)]
            unwanted[REPLACED] = info.index.isin(_earlier_versions(info.loc[cases.index], cases))
            _date_by_first_receipt(info, cases)
        return Batch(info, Drugs.join(drugs), Mentions.join(effects), notes, dropped), unwanted


class Reading(NamedTuple):
    """How some `Reports` were made."""

    source: Source
    vocabulary: Vocabulary
    roles: list[str] | None


def _merged_by_id(info: pd.DataFrame, *, in_order: bool) -> tuple[NDArray[Any], pd.DataFrame]:
    """Each line's report, and the reports: with any of their flags, and the first known values."""
    rows = pd.factorize(info["id"], sort=in_order)[0]
    reports = info.groupby(rows).first()
    flags = info.select_dtypes(bool).groupby(rows).any()
    return rows, reports.assign(**flags)


def _earlier_versions(versions: pd.DataFrame, cases: pd.Series[Any]) -> pd.Index[Any]:
    """Versions are in order of their numbers, then of their dates, and then of their keys."""
    order = versions.filter(["_version", "_version_date"])
    if "_version_date" in order:
        # Dates order a case's versions only if all have one.
        undated = cases.isin(cases[order["_version_date"].isna()])
        order = order.assign(_version_date=order["_version_date"].mask(undated))
    order = order.assign(key=pd.to_numeric(versions["id"], errors="coerce"))
    oldest_first = order.sort_values(order.columns.tolist(), kind="stable").index
    return oldest_first[cases[oldest_first].duplicated(keep="last")]


def _date_by_first_receipt(info: pd.DataFrame, cases: pd.Series[Any]) -> None:
    """Gives each version of these cases the date of the earliest."""
    if names := [name for name in _RECEIPT if name in info]:
        by_date = info.loc[cases.index, names].sort_values(names, kind="stable").index
        first = by_date.to_series().groupby(cases).transform("first")
        for name in names:
            info.loc[by_date, name] = info.loc[first, name].to_numpy()
