"""The user's own copy of MedDRA, in the ASCII files that it is distributed as."""

from __future__ import annotations

from pathlib import Path
from typing import Literal

import pandas as pd

from gingham._io.files import FileError, reading
from gingham._io.text import read_text
from gingham.pharmacovigilance.readers.sources import FilePath

LEVELS = ("hlt", "hlgt", "soc", "smq-narrow", "smq-broad")

# The fields that are read of each file, by position.
_HIERARCHY = {0: "code", 4: "term", 5: "hlt", 6: "hlgt", 7: "soc", 11: "is_primary"}
_CONTENT = {0: "query", 1: "code", 2: "kind", 3: "scope", 6: "status"}
_QUERIES = {0: "query", 1: "name"}
# In a query's content, the kinds of entry that matter, and the scope of a narrow term.
_SUBQUERY, _PREFERRED_TERM, _NARROW = "0", "4", "2"


def read_meddra(
    folder: FilePath,
    level: Literal["hlt", "hlgt", "soc", "smq-narrow", "smq-broad"] = "soc",
    *,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read groups of preferred terms, for `groups=`, from your own MedDRA files.

    Parameters
    ----------
    folder : path
        With ``mdhier.asc`` in it or below it, and for queries ``smq_content.asc`` and
        ``smq_list.asc``. Without the last, a query is named by its code.
    level : {"hlt", "hlgt", "soc", "smq-narrow", "smq-broad"}, default="soc"
        High-level terms, high-level group terms, system organ classes, or standardised MedDRA
        queries. A term has only its primary organ class. A broad query includes the narrow terms,
        and any query those of its subqueries.
    encoding : str, optional
        By default UTF-8.

    Returns
    -------
    pandas.DataFrame
        A line for each ``group`` and ``term``.
    """
    if level not in LEVELS:
        raise ValueError(f"level must be one of {', '.join(LEVELS)}, not {level!r}")
    terms = _read(_find(folder, "mdhier.asc"), _HIERARCHY, encoding)
    if level.startswith("smq"):
        lines = _queries(folder, level == "smq-narrow", encoding)
        lines = lines.merge(terms[["code", "term"]].drop_duplicates(), on="code")
    else:
        lines = terms[terms["is_primary"].str.upper() == "Y"] if level == "soc" else terms
        lines = lines.rename(columns={level: "group"})
    if lines.empty:
        raise FileError.at(folder, None, f"has no terms at the level {level!r}")
    return lines[["group", "term"]].drop_duplicates(ignore_index=True)


def is_meddra(path: FilePath) -> bool:
    """Whether a path that was given for a file of groups stands for MedDRA's own files."""
    return Path(path).is_dir() or Path(path).suffix.lower() == ".asc"


def _queries(folder: FilePath, is_narrow: bool, encoding: str | None) -> pd.DataFrame:
    """The ``group`` and ``code`` of each active term of each query."""
    content = _read(_find(folder, "smq_content.asc"), _CONTENT, encoding)
    content = content[content["status"].str.upper() != "I"]
    is_wanted = (content["scope"] == _NARROW) | (not is_narrow)
    lines = content.loc[(content["kind"] == _PREFERRED_TERM) & is_wanted, ["query", "code"]]
    subqueries = content[content["kind"] == _SUBQUERY]
    parents = pd.DataFrame({"parent": subqueries["query"], "query": subqueries["code"]})
    n_lines = 0
    while n_lines != (n_lines := len(lines)):
        inherited = lines.merge(parents).drop(columns="query").rename(columns={"parent": "query"})
        lines = pd.concat([lines, inherited]).drop_duplicates()
    names = {}
    for path in _files(folder, "smq_list.asc")[:1]:
        names = _read(path, _QUERIES, encoding).set_index("query")["name"].to_dict()
    return lines.assign(group=[names.get(code, f"SMQ {code}") for code in lines["query"]])


def _files(folder: FilePath, name: str) -> list[Path]:
    """A file of MedDRA stands for its folder."""
    with reading(folder):
        Path(folder).stat()
    root = Path(folder) if Path(folder).is_dir() else Path(folder).parent
    return sorted(path for path in root.rglob("*.[aA][sS][cC]") if path.name.lower() == name)


def _find(folder: FilePath, name: str) -> Path:
    found = _files(folder, name)
    if len(found) != 1:
        cause = (
            f"has several files named {name}; choose one's folder" if found else f"has no {name}"
        )
        raise FileError.at(folder, None, cause)
    return found[0]


def _read(path: Path, columns: dict[int, str], encoding: str | None) -> pd.DataFrame:
    """MedDRA's files have no header and no quoting, and each record starts with a code."""
    records = []
    for number, line in enumerate(read_text(path, encoding or "utf-8").decode().splitlines(), 1):
        fields = [text.strip() for text in line.split("$")]
        if len(fields) > max(columns) and fields[0].isdecimal():
            records.append([fields[at] for at in columns])
        elif any(fields):
            cause = f"expected a code and {max(columns)} more fields, parted by '$', as MedDRA has"
            raise FileError.at(path, number, cause)
    return pd.DataFrame(records, columns=list(columns.values()), dtype=object)
