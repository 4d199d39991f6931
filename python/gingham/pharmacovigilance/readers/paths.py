"""Reports from whatever paths a user gives."""

from __future__ import annotations

import re
from contextlib import ExitStack
from functools import reduce
from pathlib import Path
from typing import Literal

from gingham._io.files import FileError
from gingham.pharmacovigilance._reports import Reports
from gingham.pharmacovigilance.readers import faers, vaers
from gingham.pharmacovigilance.readers.assemble import assemble
from gingham.pharmacovigilance.readers.batches import Reading, Source
from gingham.pharmacovigilance.readers.ingredients import Roles, check_roles
from gingham.pharmacovigilance.readers.layout import Choices, Columns
from gingham.pharmacovigilance.readers.listing import TableReader
from gingham.pharmacovigilance.readers.saved import is_saved, read_saved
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
        Reports that `gingham.save` wrote may be among them. The other files are then added to
        them, as if all were read afresh, with the saved `roles`, `synonyms` and `stop` unless
        these are given again.
    roles : optional
        As in `read_faers`.
    by : optional
        As in `read_vaers`.
    report, drug, effect, separator, synonyms, stop, encoding : optional
        As in `read_reports`.
    """
    given = [Path(path) for path in flatten(paths)]
    vocabulary, roles = Vocabulary(synonyms, stop, encoding), check_roles(roles)
    choices = Choices(report, drug, effect, separator)
    saved = {path: read_saved(path) for path in given if is_saved(path)}
    if not saved:
        return assemble(_read_files(given, by, choices, encoding), vocabulary, roles)
    if len(given) == 1 and all(option is None for option in (roles, by, synonyms, stop)):
        return saved[given[0]]

    readings = [_reading_of(reports, path) for path, reports in saved.items()]
    first, sources = readings[0], [reading.source for reading in readings]
    kind, _, saved_by = first.source.kind.partition(" by ")
    if by not in (None, saved_by):
        raise ValueError(f"the saved reports are from {first.source.kind}, not {kind} by {by}")
    if new := [path for path in given if path not in saved]:
        sources.append(_read_files(new, saved_by or None, choices, encoding))
    if synonyms is None:
        vocabulary.synonyms = first.vocabulary.synonyms
    if stop is None:
        vocabulary.stop_lists = first.vocabulary.stop_lists
    return assemble(reduce(Source.extended, sources), vocabulary, roles or first.roles)


def _reading_of(reports: Reports, path: Path) -> Reading:
    if reports._reading is None:
        cause = "holds a subset, or reports that no reader made, so they can only be read alone"
        raise FileError.at(path, None, f"{cause} and as they are")
    return reports._reading


def _read_files(
    given: list[Path], by: str | None, choices: Choices, encoding: str | None
) -> Source:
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
    if (is_faers or is_vaers) and choices != Choices():
        raise ValueError("the files of FAERS and VAERS have no columns to name or separate")
    if is_faers:
        return faers.read_quarters(given, encoding)
    if is_vaers:
        return vaers.read_years(given, by or "type", encoding)
    reader = TableReader(choices, encoding)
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
