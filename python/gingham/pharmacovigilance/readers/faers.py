"""The quarterly ASCII extracts of the FDA Adverse Event Reporting System."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gingham._io.files import FileError
from gingham._io.text import read_text
from gingham.pharmacovigilance._reports import Reports
from gingham.pharmacovigilance.readers import fields
from gingham.pharmacovigilance.readers.assemble import assemble
from gingham.pharmacovigilance.readers.batches import Batch, Source
from gingham.pharmacovigilance.readers.fields import column
from gingham.pharmacovigilance.readers.ingredients import Roles, check_roles
from gingham.pharmacovigilance.readers.mentions import Drugs, Mentions, convert, rename
from gingham.pharmacovigilance.readers.notes import Notes
from gingham.pharmacovigilance.readers.records import AGENCY_FILE, drop_lines, read_agency_file
from gingham.pharmacovigilance.readers.sources import File, FilePath, by_period, files_under
from gingham.pharmacovigilance.readers.vocabulary import StopList, Synonyms, Vocabulary

FILES = re.compile(
    r"((?P<table>demo|drug|reac|outc|indi|ther)(?P<period>\d\dq[1-4])|(?!\.).*delete)"
    r".*\.txt(\.gz|\.bz2|\.xz)?",
    re.IGNORECASE,
)


class Columns(NamedTuple):
    """What is read of a table beside the report's key. Some have other names until 2012."""

    keys: tuple[str, ...]
    required: tuple[str, ...]
    optional: tuple[str, ...] = ()


_CASE = ("caseid", "case")
_DEMO = (
    *("caseversion", "init_fda_dt", "fda_dt", "event_dt", "age", "age_cod", "sex", "gndr_cod"),
    *("occp_cod", "reporter_country", "occr_country"),
)
_TABLES = {
    "DEMO": Columns(_CASE, (), _DEMO),
    "DRUG": Columns((*_CASE, "drug_seq"), ("drugname", "role_cod"), ("prod_ai", "dechal")),
    "REAC": Columns(_CASE, ("pt",)),
    "OUTC": Columns((), (), ("outc_cod", "outc_code")),
    "INDI": Columns(("indi_drug_seq", "drug_seq"), ("indi_pt",)),
    "THER": Columns(("dsg_drug_seq", "drug_seq"), (), ("start_dt",)),
}
# The older files spell countries out. These send nearly all the reports.
_COUNTRIES = {
    **{"AUSTRALIA": "AU", "BELGIUM": "BE", "BRAZIL": "BR", "CANADA": "CA", "CHINA": "CN"},
    **{"DENMARK": "DK", "FRANCE": "FR", "GERMANY": "DE", "INDIA": "IN", "ITALY": "IT"},
    **{"JAPAN": "JP", "NETHERLANDS": "NL", "SPAIN": "ES", "SWEDEN": "SE", "SWITZERLAND": "CH"},
    **{"UNITED KINGDOM": "GB", "UNITED STATES": "US"},
}


def read_faers(
    *paths: FilePath,
    roles: Roles = None,
    synonyms: Synonyms = None,
    stop: StopList = None,
    encoding: str | None = None,
) -> Reports:
    """Read FAERS quarters, in the present layout or that used until 2012.

    Only the latest version of each case is kept, and none of a case on a deletion list. A drug
    is the active moiety of its ingredient. Where a line has no ingredient, it takes the one that
    its name most often has in these quarters; failing that it keeps its name, which is listed in
    ``unmapped``.

    Parameters
    ----------
    *paths : paths
        Zip files, folders or the files themselves: DRUG and REAC, and DEMO, OUTC, INDI, THER
        and deletion lists where there are any.
    roles : str or list of str, optional
        The drugs to test: "PS" (primary suspect), "SS" (secondary suspect), "C" (concomitant),
        "I" (interacting), "DN" (not administered). By default all. The rest become
        ``other_drugs``, which `detect_signals` still adjusts for.
    synonyms, stop, encoding : optional
        As in `read_reports`.

    Returns
    -------
    Reports
        ``info`` has ``id``, ``case``, ``age`` in years, ``sex``, the ``date``, ``year`` and
        ``quarter`` in which the FDA first received the case, the ``reporter``, the ``country``
        and the outcomes.
    """
    vocabulary, roles = Vocabulary(synonyms, stop, encoding), check_roles(roles)
    return assemble(read_quarters(paths, encoding), vocabulary, roles)


def read_quarters(paths: Sequence[FilePath], encoding: str | None) -> Source:
    with files_under(paths, FILES, "FAERS files, such as DRUG24Q1.txt") as files:
        quarters = {
            period: _read_quarter(period, tables, encoding or "utf-8")
            for period, tables in by_period(files, FILES, ("DRUG", "REAC")).items()
        }
        if not quarters:
            raise FileError.at(files[0], None, "has no DRUG and REAC files with it")
        notes = quarters[max(quarters)].notes
        lists = [file for file in files if "delete" in file.name.lower()]
        deleted = [case for file in lists for case in _deleted(file, notes.about(file))]
    return Source("FAERS", quarters, np.array(deleted, np.int64))


def _read_quarter(period: str, files: dict[str, File], encoding: str) -> Batch:
    notes = Notes()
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

    def rows(table: pd.DataFrame) -> NDArray[Any]:
        return ids.get_indexer(pd.Index(table["id"])).astype(np.int32)

    if "OUTC" in tables:
        codes: Any = column(tables["OUTC"], "outc_cod", "outc_code").array
        criteria = Mentions(rows(tables["OUTC"]), codes)
        versions = versions.assign(**fields.stated_outcomes(criteria, len(ids)))
    headings = "drugname", "prod_ai", "role_cod", "dechal"
    texts: list[Any] = [column(drugs, name).array for name in headings]
    indications, starts = _indications(drugs, tables), _starts(drugs, tables)
    taken = Drugs(rows(drugs), texts[0], texts[1], texts[2], indications, texts[3], starts)
    return Batch(versions, taken, Mentions(rows(effects), effects["pt"].array), notes, {})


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
    return pd.DataFrame({"id": ids, "_case": cases, "_version": version})


def _patients(demo: pd.DataFrame, notes: Notes) -> pd.DataFrame:
    units = convert(column(demo, "age_cod").array, fields.years_in, float)
    first, latest = (
        pd.DataFrame(fields.dates(column(demo, name), notes, american=True))
        for name in ("init_fda_dt", "fda_dt")
    )
    stated, occurred = (_countries(column(demo, f"{of}_country")) for of in ("reporter", "occr"))
    columns = {
        "age": fields.ages(column(demo, "age"), notes, units),
        "sex": fields.sexes(column(demo, "sex", "gndr_cod"), notes, coded=True),
        **first.where(first["date"].notna(), latest, axis=0),
        "_version_date": latest["date"],
        "_event_day": fields.days(column(demo, "event_dt"), american=True),
    }
    origin = {
        "reporter": fields.labels(column(demo, "occp_cod")),
        "country": np.where(pd.isna(stated), occurred, stated),
    }
    return pd.DataFrame(columns | {name: of for name, of in origin.items() if pd.notna(of).any()})


def _countries(names: pd.Series[Any]) -> NDArray[Any]:
    return fields.labels(pd.Series(rename(names.array, lambda name: _COUNTRIES.get(name, name))))


def _indications(drugs: pd.DataFrame, tables: dict[str, pd.DataFrame]) -> Mentions:
    if "INDI" not in tables:
        return Mentions.join([])
    lines = _drug_lines(drugs, tables["INDI"], _TABLES["INDI"].keys)
    return Mentions(lines, tables["INDI"]["indi_pt"].array).where(lines >= 0)


def _starts(drugs: pd.DataFrame, tables: dict[str, pd.DataFrame]) -> NDArray[np.float32]:
    """The first day of any course of each line's drug."""
    starts = np.full(len(drugs), np.nan, np.float32)
    if "THER" in tables:
        lines = _drug_lines(drugs, tables["THER"], _TABLES["THER"].keys)
        days = fields.days(column(tables["THER"], "start_dt"), american=True)
        np.fmin.at(starts, lines[lines >= 0], days[lines >= 0])
    return starts


def _drug_lines(drugs: pd.DataFrame, table: pd.DataFrame, keys: Sequence[str]) -> NDArray[Any]:
    """The position in DRUG of the line that each line of `table` is about, or -1."""
    sequence = next((table[name] for name in keys if name in table), None)
    if sequence is None or "drug_seq" not in drugs or not len(drugs):
        return np.full(len(table), -1)
    # Complex numbers sort by both parts. The files are nearly in order, which makes this quick.
    given = drugs["id"].to_numpy() + 1j * drugs["drug_seq"].to_numpy()
    wanted = table["id"].to_numpy() + 1j * sequence.to_numpy()
    order = np.argsort(given, kind="stable")
    lines = order[np.searchsorted(given[order], wanted, side="right") - 1]
    return np.where(given[lines] == wanted, lines, -1)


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
