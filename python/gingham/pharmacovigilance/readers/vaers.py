"""The yearly files of the US Vaccine Adverse Event Reporting System."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd

from gingham.pharmacovigilance._reports import Reports
from gingham.pharmacovigilance.readers import fields
from gingham.pharmacovigilance.readers.assemble import assemble
from gingham.pharmacovigilance.readers.batches import Batch, Source
from gingham.pharmacovigilance.readers.fields import column
from gingham.pharmacovigilance.readers.mentions import Drugs, Mentions
from gingham.pharmacovigilance.readers.notes import Notes
from gingham.pharmacovigilance.readers.records import read_agency_file
from gingham.pharmacovigilance.readers.sources import File, FilePath, by_period, files_under
from gingham.pharmacovigilance.readers.vocabulary import StopList, Synonyms, Vocabulary

FILES = re.compile(
    r"(?P<period>(?!\.).*)vaers(?P<table>data|vax|symptoms)\.csv(\.gz|\.bz2|\.xz)?", re.IGNORECASE
)

_VACCINE = {"type": "VAX_TYPE", "name": "VAX_NAME"}
_SYMPTOMS = [f"SYMPTOM{position}" for position in range(1, 6)]
_PATIENT = ["AGE_YRS", "CAGE_YR", "CAGE_MO", "SEX", "RECVDATE"]
_CIRCUMSTANCES = ["STATE", "NUMDAYS"]
# A visit to a doctor or an emergency room does not make a report serious.
_OUTCOMES = {
    "died": ["DIED"],
    "life_threatening": ["L_THREAT"],
    "hospitalized": ["HOSPITAL", "X_STAY"],
    "disabled": ["DISABLE"],
    "congenital_anomaly": ["BIRTH_DEFECT"],
}


def read_vaers(
    *paths: FilePath,
    by: Literal["type", "name"] = "type",
    synonyms: Synonyms = None,
    stop: StopList = None,
    encoding: str | None = None,
) -> Reports:
    """Read years of VAERS.

    Only the first report of an event is read. Follow-ups, whose ``ORDER`` is above 1, are counted
    in ``dropped``.

    Parameters
    ----------
    *paths : paths
        Zip files, folders or the files themselves: VAX and SYMPTOMS, and DATA where there is one.
    by : {"type", "name"}, default="type"
        Whether a drug is a type of vaccine, such as "RV5", or a named product.
    synonyms, stop : optional
        As in `read_reports`.
    encoding : str, optional
        Of every file. By default Latin-1 for those of VAERS, and UTF-8 for the others.

    Returns
    -------
    Reports
        ``info`` has ``id``, ``age`` in years, ``sex``, the ``date``, ``year`` and ``quarter`` of
        receipt, the outcomes, and the ``country``: "US", or "foreign" for the reports from abroad.
    """
    return assemble(read_years(paths, by, encoding), Vocabulary(synonyms, stop, encoding), None)


def read_years(paths: Sequence[FilePath], by: str, encoding: str | None) -> Source:
    if by not in _VACCINE:
        raise ValueError(f'by must be "type" or "name", not {by!r}')
    with files_under(paths, FILES, "VAERS files, such as 2024VAERSVAX.csv") as files:
        years = {
            period: _read_year(period, members, by, encoding)
            for period, members in by_period(files, FILES, ("VAX", "SYMPTOMS")).items()
        }
    return Source(f"VAERS by {by}", years)


def _read_year(period: str, files: dict[str, File], by: str, encoding: str | None) -> Batch:
    outcomes = [name for names in _OUTCOMES.values() for name in names]
    described = [*_PATIENT, *_CIRCUMSTANCES, *outcomes]
    columns = {"DATA": described, "VAX": [_VACCINE[by]], "SYMPTOMS": _SYMPTOMS}
    notes, tables, follow_ups = Notes(), {}, []
    for name, file in files.items():
        table = _read_table(file, columns[name], name != "DATA", encoding, notes)
        later = table["ORDER"] > 1
        follow_ups.append(table.loc[later, ["id", "ORDER"]])
        tables[name] = table[~later]
    info = _describe(tables, period, notes.about(files.get("DATA")))
    ids = pd.Index(info["id"])

    def mentions(name: str) -> Mentions:
        table = tables[name]
        rows = ids.get_indexer(pd.Index(table["id"]))
        return Mentions.join(
            [Mentions(rows, table[at].array) for at in columns[name] if at in table]
        )

    dropped = {"a follow-up of an earlier report": len(pd.concat(follow_ups).drop_duplicates())}
    return Batch(info, Drugs.named(mentions("VAX")), mentions("SYMPTOMS"), notes, dropped)


def _read_table(
    file: File, columns: list[str], needs_first: bool, encoding: str | None, notes: Notes
) -> pd.DataFrame:
    keys, required = ["VAERS_ID", "ORDER"], ["VAERS_ID", *(columns[:1] if needs_first else [])]
    encoding = encoding or "latin1"
    table = read_agency_file(file, keys, columns, required, encoding, notes, quoted=True)
    return table.assign(id=table["VAERS_ID"].astype(np.int64), ORDER=table.get("ORDER", 1.0))


def _describe(tables: dict[str, pd.DataFrame], period: str, notes: Notes) -> pd.DataFrame:
    """A line for each report that any of a year's tables names."""
    data = tables.get("DATA", tables["VAX"].iloc[:0]).drop_duplicates("id")
    stated, years, months, sex, received = (column(data, name) for name in _PATIENT)
    # CAGE_MO is the fraction of a year to add to CAGE_YR, the age worked out from dates.
    age = fields.ages(stated, notes)
    absent = np.isnan(age)
    age[absent] = fields.ages(years[absent], notes)
    absent &= ~np.isnan(age) & fields.is_known(months)
    age[absent] += fields.ages(months[absent], notes)
    patients = {
        "age": age,
        "sex": fields.sexes(sex, notes, coded=True),
        **fields.dates(received, notes, american=True),
        "_days_to_event": fields.numbers(column(data, "NUMDAYS")),
    }
    criteria = {}
    for outcome, names in _OUTCOMES.items():
        if given := [fields.flags(data[name], notes) for name in names if name in data]:
            criteria[outcome] = np.any(given, axis=0)
    if criteria:
        patients |= fields.with_serious(criteria)
    ids = np.unique(pd.concat([table["id"] for table in tables.values()]))
    info = pd.DataFrame(patients, pd.Index(data["id"])).reindex(pd.Index(ids, name="id"))
    if re.fullmatch("[0-9]{4}", period):
        info["year"] = info["year"].fillna(int(period))
    # Reports from abroad have files of their own, and "FR", for foreign, as their state.
    is_foreign = info.index.isin(data["id"][column(data, "STATE") == "FR"]) | ("DOMESTIC" in period)
    return info.assign(country=np.array(["US", "foreign"], object)[1 * is_foreign]).reset_index()
