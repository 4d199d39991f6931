"""Reports from whatever paths a user gives."""

from __future__ import annotations

import re
from contextlib import ExitStack
from pathlib import Path
from typing import Literal

from gingham._io.files import FileError
from gingham.pharmacovigilance._reports import Reports
from gingham.pharmacovigilance.readers import faers, vaers
from gingham.pharmacovigilance.readers.ingredients import Roles
from gingham.pharmacovigilance.readers.layout import Choices, Columns
from gingham.pharmacovigilance.readers.listing import TableReader
from gingham.pharmacovigilance.readers.sources import FilePath, flatten, walk
from gingham.pharmacovigilance.readers.vocabulary import StopList, Synonyms, Vocabulary

_LONG_FILE = re.compile(
    r"(drug|effect|info|age|sex|year)s?\.(csv|tsv|txt|xlsx?)(\.\w+)?", re.IGNORECASE
)
_TABLE_FILE = re.compile(r"[^.~].*\.(csv|tsv|xlsx?|json|jsonl)(\.(gz|bz2|xz|zip))?", re.IGNORECASE)


def read_paths(
    *paths: FilePath,
    roles: Roles = None,
    by: Literal["type", "name"] | None = None,
    report: Columns = None,
    drug: Columns = None,
    effect: Columns = None,
    separator: str | None = None,
    synonyms: Synonyms = None,
    stop: StopList = None,
    encoding: str | None = None,
) -> Reports:
    """Read reports with the reader that the paths call for.

    Parameters
    ----------
    *paths : paths
        FAERS quarters; VAERS years; listings; or a drug file and an effect file. Files of
        information may follow. In a folder, ``drug.csv`` and ``effect.csv`` are read, with any
        ``info.csv``, ``age.csv``, ``sex.csv`` or ``year.csv``; without them, all its tables.
    roles : optional
        As in `read_faers`.
    by : optional
        As in `read_vaers`.
    report, drug, effect, separator, synonyms, stop, encoding : optional
        As in `read_reports`.
    """
    given = [Path(path) for path in flatten(paths)]
    with ExitStack() as stack:
        is_faers, is_vaers = (
            any(
                agency.FILES.fullmatch(file.name)["table"]
                for path in given
                for file in walk(path, agency.FILES, stack)
            )
            for agency in (faers, vaers)
        )
    if is_faers and is_vaers:
        raise ValueError("these paths hold both FAERS and VAERS files; give one kind at a time")
    if by is not None and not is_vaers:
        raise ValueError("only VAERS files can be read by vaccine type or name")
    choices = Choices(report, drug, effect, separator)
    if (is_faers or is_vaers) and choices != Choices():
        raise ValueError("the files of FAERS and VAERS have no columns to name or separate")
    if is_faers:
        return faers.read_faers(
            *given, roles=roles, synonyms=synonyms, stop=stop, encoding=encoding
        )
    if is_vaers:
        if roles is not None:
            raise ValueError("these files do not give the drugs' roles")
        return vaers.read_vaers(
            *given, by=by or "type", synonyms=synonyms, stop=stop, encoding=encoding
        )
    reader = TableReader(choices, roles, Vocabulary(synonyms, stop, encoding), encoding)
    files = [file for path in given for file in (_tables_in(path) if path.is_dir() else [path])]
    if named := _named_pair(files):
        layouts = [reader.open(file, axis) for axis, file in named.items()]
        return reader.read(layouts, [file for file in files if file not in named.values()])
    return reader.read_any(files)


def _tables_in(folder: Path) -> list[Path]:
    files = sorted(filter(Path.is_file, folder.iterdir()))
    if _named_pair(files):
        return [file for file in files if _LONG_FILE.fullmatch(file.name)]
    if tables := [file for file in files if _TABLE_FILE.fullmatch(file.name)]:
        return tables
    cause = "expected FAERS quarters, VAERS years, listings, or a drug.csv and an effect.csv"
    raise FileError.at(folder, None, cause)


def _named_pair(files: list[Path]) -> dict[str, Path]:
    """The drug file and the effect file, if their names say so."""
    kinds = [match[1].lower() if (match := _LONG_FILE.fullmatch(f.name)) else "" for f in files]
    if kinds.count("drug") == kinds.count("effect") == 1:
        return {axis: files[kinds.index(axis)] for axis in ("drug", "effect")}
    return {}
