"""The yearly files of the US Vaccine Adverse Event Reporting System."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd

from gingham.pharmacovigilance._reports import Reports
from gingham.pharmacovigilance.readers.assemble import Mentions, assemble
from gingham.pharmacovigilance.readers.fields import (
    MAX_AGE,
    bounded_numbers,
    column,
    convert,
    read_keyed,
    refuse,
    sexes,
)
from gingham.pharmacovigilance.readers.sources import File, FilePath, by_period, files_under
from gingham.pharmacovigilance.readers.vocabulary import StopList, Synonyms, Vocabulary

FILES = re.compile(
    r"(?P<period>(?!\.).*)vaers(?P<table>data|vax|symptoms)\.csv(\.gz|\.bz2|\.xz)?", re.IGNORECASE
)

_VACCINE = {"type": "VAX_TYPE", "name": "VAX_NAME"}
_SYMPTOMS = [f"SYMPTOM{position}" for position in range(1, 6)]
_PATIENT = ["AGE_YRS", "CAGE_YR", "CAGE_MO", "SEX", "RECVDATE"]


def read_vaers(
    *paths: FilePath,
    by: Literal["type", "name"] = "type",
    synonyms: Synonyms = None,
    stop: StopList = None,
    encoding: str = "latin1",
) -> Reports:
    """Read years of VAERS.

    Parameters
    ----------
    *paths : paths
        Zip files, folders or the files themselves: VAX and SYMPTOMS, and DATA where there is one.
    by : {"type", "name"}, default="type"
        Whether a drug is a type of vaccine, such as "RV5", or a named product.
    synonyms, stop : optional
        As in `read_reports`.
    encoding : str, default="latin1"

    Returns
    -------
    Reports
        ``info`` has ``id``, ``age`` in years, ``sex``, and the ``date`` and ``year`` of receipt.
    """
    if by not in _VACCINE:
        raise ValueError(f'by must be "type" or "name", not {by!r}')
    vocabulary, vaccine = Vocabulary(synonyms, stop), _VACCINE[by]
    vaccines, symptoms, patients, years = [], [], [], []
    with files_under(paths, FILES, "VAERS files, such as 2024VAERSVAX.csv") as files:
        for period, tables in by_period(files, FILES, ("VAX", "SYMPTOMS")).items():
            vaccines.append(_read_table(tables["VAX"], [vaccine], 1, encoding))
            symptoms.append(_read_table(tables["SYMPTOMS"], _SYMPTOMS, 1, encoding))
            ids = [vaccines[-1]["id"], symptoms[-1]["id"]]
            if "DATA" in tables:
                patients.append(_patients(tables["DATA"], encoding))
                ids.append(patients[-1]["id"])
            year = int(period) if re.fullmatch("[0-9]{4}", period) else np.nan
            years.append(pd.Series(year, pd.concat(ids).unique()))

    filed = pd.concat(years).groupby(level=0).first()
    known = pd.concat(patients).drop_duplicates("id") if patients else pd.DataFrame({"id": []})
    info = known.set_index("id").reindex(index=filed.index, columns=["age", "sex", "year", "date"])
    info["date"] = pd.to_datetime(info["date"])
    info["year"] = pd.to_numeric(info["date"].dt.year.fillna(filed), downcast="integer")

    def mentions(tables: list[pd.DataFrame], columns: Sequence[str]) -> Mentions:
        parts = []
        for table in tables:
            rows = filed.index.get_indexer(pd.Index(table["id"]))
            parts += [Mentions(rows, table[name].array) for name in columns if name in table]
        return Mentions.join(parts)

    info = info.rename_axis("id").reset_index()
    return assemble(info, mentions(vaccines, [vaccine]), mentions(symptoms, _SYMPTOMS), vocabulary)


def _read_table(file: File, columns: list[str], n_required: int, encoding: str) -> pd.DataFrame:
    required = ["VAERS_ID", *columns[:n_required]]
    table = read_keyed(file, ["VAERS_ID"], columns, required, encoding, quoted=True)
    return table.assign(id=table["VAERS_ID"].astype(np.int64))


def _patients(file: File, encoding: str) -> pd.DataFrame:
    table = _read_table(file, _PATIENT, 0, encoding)
    *ages, sex, received = (column(table, name) for name in _PATIENT)
    stated, years, months = (bounded_numbers(file, age, 0, MAX_AGE) for age in ages)
    # CAGE_MO is the fraction of a year to add to CAGE_YR, the age worked out from dates.
    age = np.where(np.isnan(stated), years + np.nan_to_num(months), stated)
    date = convert(received, _dates)
    refuse(file, received, np.isnat(date) & (received != ""), "not a date such as 12/31/2024")
    return pd.DataFrame({"id": table["id"], "age": age, "sex": sexes(sex), "date": date})


def _dates(texts: pd.Index[Any]) -> Any:
    american = pd.to_datetime(texts, format="%m/%d/%Y", errors="coerce")
    return american.where(
        american.notna(), pd.to_datetime(texts, format="%Y-%m-%d", errors="coerce")
    )
