"""Reports from two long files, each a line per report and name."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from gingham._io.files import FileError
from gingham._io.text import read_columns
from gingham.pharmacovigilance._names import fold
from gingham.pharmacovigilance._reports import Reports
from gingham.pharmacovigilance.readers.assemble import Mentions, assemble
from gingham.pharmacovigilance.readers.fields import (
    MAX_AGE,
    bounded_numbers,
    convert,
    refuse,
    sexes,
)
from gingham.pharmacovigilance.readers.sources import FilePath
from gingham.pharmacovigilance.readers.vocabulary import StopList, Synonyms, Vocabulary

_HEADINGS = {
    "report": r"(safety)?report(id|no|number)?|case(id|no|number)?|(primary|vaers)?id|isr",
    "drug": r"(drug|product|vaccine|medication|medicine|substance|ingredient)s?(name)?",
    "effect": r"(adverse|side)?(effect|event|reaction|symptom|ae|adr|pt|preferredterm)s?(name)?",
}


def read_reports(
    drug_file: FilePath,
    effect_file: FilePath,
    *,
    info: FilePath | Sequence[FilePath] = (),
    synonyms: Synonyms = None,
    stop: StopList = None,
    encoding: str = "utf-8",
) -> Reports:
    """Read reports from two delimited files with the columns (report, drug) and (report, effect).

    Names are trimmed and matched without regard to case, and a repeated line counts once.
    Reports without a drug or an effect are left out and counted in ``dropped``.

    Parameters
    ----------
    drug_file, effect_file : paths
        Compressed or not. A file with more than two columns must name the two that count.
    info : path or paths, optional
        Files with a report column and any others, such as ``age`` (in years), ``sex`` and ``year``.
    synonyms : mapping or path of a two-column file, optional
        Names of drugs or effects, and what to call them instead.
    stop : names or path of a file with one a line, optional
        Drugs and effects to ignore.
    encoding : str, default="utf-8"
    """
    vocabulary = Vocabulary(synonyms, stop)
    tables = _read_pairs(drug_file, "drug", encoding), _read_pairs(effect_file, "effect", encoding)
    ids = pd.Index(np.concatenate([report.cat.categories.to_numpy(object) for report, _ in tables]))
    positions, ids = ids.factorize()
    own = np.split(positions, [len(tables[0][0].cat.categories)])
    if len(ids) == len(positions):
        examples = f"{tables[1][0].iloc[0]!r} here and {tables[0][0].iloc[0]!r} there"
        raise FileError.at(
            effect_file, None, f"shares no report with {drug_file}; ids look like {examples}"
        )
    drugs, effects = (
        Mentions(rows[report.cat.codes], name.array)
        for rows, (report, name) in zip(own, tables, strict=True)
    )
    frame = pd.DataFrame({"id": ids})
    for path in [info] if isinstance(info, str | os.PathLike) else info or ():
        frame = frame.assign(**_read_info(path, ids, encoding))
    return assemble(frame, drugs, effects, vocabulary)


def role(heading: object) -> str | None:
    """Whether a heading announces reports, drugs or effects."""
    letters = re.sub(r"[\s_.#-]", "", fold(heading))
    return next((role for role, words in _HEADINGS.items() if re.fullmatch(words, letters)), None)


def _read_pairs(path: FilePath, kind: str, encoding: str) -> tuple[pd.Series[Any], pd.Series[Any]]:
    table = read_columns(path, header=False, encoding=encoding)
    table = table.loc[:, [list(table[j].cat.categories[:2]) != [""] for j in table.columns]]
    line, first = table.index[0], table.iloc[0].tolist()
    roles = [role(heading) for heading in first]
    if kind not in roles and (other := {"drug": "effect", "effect": "drug"}[kind]) in roles:
        raise FileError.at(
            path, line, f"expected {kind}s but found {other}s; give the drug file first"
        )
    if roles.count("report") == roles.count(kind) == 1:
        at = roles.index("report"), roles.index(kind)
    elif len(first) == 2:
        at = (1, 0) if roles[0] == kind or roles[1] == "report" else (0, 1)
    else:
        cause = f"expected two columns, or one named 'report' and one named {kind!r}"
        raise FileError.at(path, line, f"{cause}; found {len(first)}")
    report, name = table.iloc[:, at[0]].rename("the report"), table.iloc[:, at[1]]
    if any(roles) or not _is_record(report):
        # Files that were joined end to end repeat their header.
        body = (report != first[at[0]]) | (name != first[at[1]])
        report, name = report[body].cat.remove_unused_categories(), name[body]
    if report.empty:
        raise FileError.at(path, line, "there is nothing below the header")
    refuse(path, report, report == "", "but every line needs one")
    return report, name


def _is_record(reports: pd.Series[Any]) -> bool:
    """Whether the first field is an id like those below it, and so no heading."""
    return any(map(str.isdigit, reports.iloc[0])) or bool(
        (reports.iloc[1:2] == reports.iloc[0]).any()
    )


def _read_info(path: FilePath, ids: pd.Index[Any], encoding: str) -> dict[str, Any]:
    table = read_columns(path, encoding=encoding)
    key = next((name for name in table.columns if role(name) == "report"), table.columns[0])
    table = table.drop_duplicates()
    refuse(path, table[key], table[key].duplicated(), "which an earlier line describes otherwise")
    rows = convert(table[key], ids.get_indexer)
    if not (rows >= 0).any():
        raise FileError.at(path, None, f"its column {key!r} names none of the reports")
    columns = {}
    for heading in table.columns.drop([key, ""], errors="ignore"):
        name = {"gender": "sex"}.get(fold(heading), fold(heading))
        values = pd.Series(_info_values(path, name, table[heading]), rows)[rows >= 0]
        name = name if name in ("age", "sex", "year") else heading
        columns[name] = values.reindex(range(len(ids))).to_numpy()
    return columns


def _info_values(path: FilePath, name: str, column: pd.Series[Any]) -> Any:
    if name == "age":
        return bounded_numbers(path, column, 0, MAX_AGE)
    if name == "year":
        return pd.to_numeric(bounded_numbers(path, column, 1000, 9999), downcast="integer")
    return sexes(column) if name == "sex" else np.where(column != "", column, np.array(None))
