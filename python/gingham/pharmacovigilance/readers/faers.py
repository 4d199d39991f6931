"""The quarterly ASCII extracts of the FDA Adverse Event Reporting System."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gingham._io.files import FileError
from gingham._io.text import read_text
from gingham.pharmacovigilance._reports import Reports
from gingham.pharmacovigilance.readers import fields
from gingham.pharmacovigilance.readers.assemble import assemble
from gingham.pharmacovigilance.readers.fields import column
from gingham.pharmacovigilance.readers.ingredients import Roles, check_roles
from gingham.pharmacovigilance.readers.mentions import Drugs, Mentions, convert
from gingham.pharmacovigilance.readers.notes import Notes
from gingham.pharmacovigilance.readers.records import AGENCY_FILE, drop_lines, read_agency_file
from gingham.pharmacovigilance.readers.sources import File, FilePath, by_period, files_under
from gingham.pharmacovigilance.readers.vocabulary import StopList, Synonyms, Vocabulary

FILES = re.compile(
    r"((?P<table>demo|drug|reac|outc|indi)(?P<period>\d\dq[1-4])|(?!\.).*delete)"
    r".*\.txt(\.gz|\.bz2|\.xz)?",
    re.IGNORECASE,
)


class Columns(NamedTuple):
    """What is read of a table beside the report's key. Some have other names until 2012."""

    keys: tuple[str, ...]
    required: tuple[str, ...]
    optional: tuple[str, ...] = ()


_CASE = ("caseid", "case")
_TABLES = {
    "DEMO": Columns(_CASE, (), ("caseversion", "fda_dt", "age", "age_cod", "sex", "gndr_cod")),
    "DRUG": Columns((*_CASE, "drug_seq"), ("drugname", "role_cod"), ("prod_ai",)),
    "REAC": Columns(_CASE, ("pt",)),
    "OUTC": Columns((), (), ("outc_cod", "outc_code")),
    "INDI": Columns(("indi_drug_seq", "drug_seq"), ("indi_pt",)),
}


class Quarter(NamedTuple):
    """A line per report in `versions`; the mentions' rows count on from earlier quarters."""

    versions: pd.DataFrame
    drugs: Drugs
    effects: Mentions


def read_faers(
    *paths: FilePath,
    roles: Roles = None,
    synonyms: Synonyms = None,
    stop: StopList = None,
    encoding: str | None = None,
) -> Reports:
    """Read FAERS quarters, in the present layout or that used until 2012.

    Only the latest version of each case is kept, and none of a case on a deletion list. A drug
    is its active ingredient. Where a line has none, it takes the one that its name most often has
    in these quarters; failing that it keeps its name, which is listed in ``unmapped``.

    Parameters
    ----------
    *paths : paths
        Zip files, folders or the files themselves: DRUG and REAC, and DEMO, OUTC, INDI and
        deletion lists where there are any.
    roles : str or list of str, optional
        The drugs to keep: "PS" (primary suspect), "SS" (secondary suspect), "C" (concomitant),
        "I" (interacting), "DN" (not administered). By default all, which lets `detect_signals`
        judge for itself.
    synonyms, stop, encoding : optional
        As in `read_reports`.

    Returns
    -------
    Reports
        ``info`` has ``id``, ``case``, ``age`` in years, ``sex``, the ``date``, ``year`` and
        ``quarter`` in which the FDA received the version, and the outcomes.
    """
    vocabulary, roles, notes = Vocabulary(synonyms, stop, encoding), check_roles(roles), Notes()
    quarters: list[Quarter] = []
    with files_under(paths, FILES, "FAERS files, such as DRUG24Q1.txt") as files:
        for period, tables in by_period(files, FILES, ("DRUG", "REAC")).items():
            start = sum(len(quarter.versions) for quarter in quarters)
            quarters.append(_read_quarter(period, tables, start, encoding or "utf-8", notes))
        lists = [file for file in files if "delete" in file.name.lower()]
        deleted = [case for file in lists for case in _deleted(file, notes.about(file))]
    if not quarters:
        raise FileError.at(files[0], None, "has no DRUG and REAC files with it")
    versions = fields.join_periods([quarter.versions for quarter in quarters], notes)
    return assemble(
        versions.drop(columns="version"),
        Drugs.join([quarter.drugs for quarter in quarters]),
        Mentions.join([quarter.effects for quarter in quarters]),
        vocabulary,
        notes,
        unwanted={
            "on a deletion list": versions["case"].isin(deleted).to_numpy(),
            "replaced by a later version": _superseded(versions),
        },
        roles=roles,
        by_ingredient=True,
    )


def _read_quarter(
    period: str, files: dict[str, File], start: int, encoding: str, notes: Notes
) -> Quarter:
    tables = {
        name: _read_table(files[name], columns, encoding, notes)
        for name, columns in _TABLES.items()
        if name in files
    }
    drugs, effects = tables["DRUG"], tables["REAC"]
    demo = tables.get("DEMO", effects.iloc[:0]).drop_duplicates("id", keep="last")
    versions = pd.concat([_versions(table) for table in (demo, drugs, effects)])
    versions = versions.drop_duplicates("id", ignore_index=True)
    ids = pd.Index(versions["id"])
    # DEMO's reports come first, so its lines and the first versions are the same.
    versions = versions.join(_patients(demo, notes.about(files.get("DEMO"))))
    undated = versions["date"].isna()
    versions.loc[undated, ["year", "quarter"]] = 2000 + int(period[:2]), int(period[3])

    def rows(table: pd.DataFrame) -> NDArray[np.intp]:
        return ids.get_indexer(pd.Index(table["id"]))

    if "OUTC" in tables:
        codes: Any = column(tables["OUTC"], "outc_cod", "outc_code").array
        criteria = Mentions(rows(tables["OUTC"]), codes)
        versions = versions.assign(**fields.stated_outcomes(criteria, len(ids)))
    names: list[Any] = [column(drugs, name).array for name in ("drugname", "prod_ai", "role_cod")]
    return Quarter(
        versions,
        Drugs(rows(drugs) + start, names[0], names[1], names[2], _indications(drugs, tables)),
        Mentions(rows(effects) + start, effects["pt"].array),
    )


def _read_table(file: File, columns: Columns, encoding: str, notes: Notes) -> pd.DataFrame:
    """A table with the report's key, of either layout, as `id`."""
    keys, texts = ("primaryid", "isr", *columns.keys), (*columns.required, *columns.optional)
    table = read_agency_file(file, keys, texts, columns.required, encoding, notes, quoted=False)
    table["id"] = column(table, "primaryid", "isr").to_numpy(np.int64)
    return table


def _versions(table: pd.DataFrame) -> pd.DataFrame:
    """The `id`, `case` and `version` of each report that a table names."""
    table = table.drop_duplicates("id")
    ids = table["id"].to_numpy()
    # A report whose case is unknown is a case of its own.
    case = next((table[name] for name in _CASE if name in table), np.nan)
    cases = np.where(np.isnan(case), -ids, case).astype(np.int64)
    version = np.zeros(len(table))
    if "primaryid" in table:
        # The key is the case number followed by the version.
        digits = np.floor(np.log10(np.maximum([ids, cases], 1)))
        version = fields.numbers(column(table, "caseversion"))
        version = np.where(np.isnan(version), ids % 10 ** (digits[0] - digits[1]), version)
    return pd.DataFrame({"id": ids, "case": cases, "version": version})


def _patients(demo: pd.DataFrame, notes: Notes) -> pd.DataFrame:
    units = convert(column(demo, "age_cod").array, fields.years_in, float)
    columns = {
        "age": fields.ages(column(demo, "age"), notes, units),
        "sex": fields.sexes(column(demo, "sex", "gndr_cod"), notes, coded=True),
        **fields.dates(column(demo, "fda_dt"), notes, american=True),
    }
    return pd.DataFrame(columns)


def _indications(drugs: pd.DataFrame, tables: dict[str, pd.DataFrame]) -> Mentions:
    """INDI's terms, each with the position in DRUG of the line that it is about."""
    indi = tables.get("INDI", pd.DataFrame())
    sequence = next((indi[name] for name in _TABLES["INDI"].keys if name in indi), None)
    if sequence is None or "drug_seq" not in drugs:
        return Mentions.join([])
    # One number for each pair of a report and a drug's number in it.
    reports = pd.factorize(np.concatenate([drugs["id"], indi["id"]]))[0]
    numbers, distinct = pd.factorize(np.concatenate([drugs["drug_seq"], sequence]))
    lines = pd.factorize(reports * (len(distinct) + 1) + numbers)[0]
    position = np.full(len(lines), -1)
    position[lines[: len(drugs)]] = np.arange(len(drugs))
    rows = position[lines[len(drugs) :]]
    return Mentions(rows, indi["indi_pt"].array).where((rows >= 0) & (numbers[len(drugs) :] >= 0))


def _deleted(file: File, notes: Notes) -> list[int]:
    """The cases on a deletion list: a number a line, with or without a heading."""
    cases: list[int] = []
    broken = {}
    for line, typed in enumerate(read_text(file, errors="replace").decode().splitlines(), 1):
        text = typed.strip(' \t$,;"')
        if text.isdecimal() and len(text) <= 15:
            cases.append(int(text))
        elif text and (cases or text[:4].isdecimal()):
            broken[line] = f"the case is {text!r}, not a whole number"
    drop_lines(broken, len(cases) + len(broken), notes, AGENCY_FILE)
    return cases


def _superseded(versions: pd.DataFrame) -> NDArray[np.bool_]:
    repeated = versions.loc[versions["case"].duplicated(keep=False)]
    # Dates order a case's versions only if all have one.
    undated = repeated["case"].isin(repeated.loc[repeated["date"].isna(), "case"])
    repeated = repeated.assign(date=repeated["date"].mask(undated))
    oldest_first = repeated.sort_values(["version", "date", "id"], kind="stable")
    earlier = oldest_first.index[oldest_first["case"].duplicated(keep="last")]
    return versions.index.isin(earlier)
