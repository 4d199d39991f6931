"""Reports from whatever paths a user gives."""

from __future__ import annotations

import re
from collections.abc import Collection
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Literal

from gingham._io.files import FileError
from gingham.pharmacovigilance._reports import Reports
from gingham.pharmacovigilance.readers import faers, vaers
from gingham.pharmacovigilance.readers.long import read_reports
from gingham.pharmacovigilance.readers.sources import FilePath, flatten, walk
from gingham.pharmacovigilance.readers.vocabulary import StopList, Synonyms

_LONG_FILE = re.compile(r"(drug|effect|info|age|sex|year)s?\.(csv|tsv|txt)(\.\w+)?", re.IGNORECASE)


def read_paths(
    *paths: FilePath,
    roles: str | Collection[str] | None = None,
    by: Literal["type", "name"] | None = None,
    synonyms: Synonyms = None,
    stop: StopList = None,
    encoding: str | None = None,
) -> Reports:
    """Read reports with the reader that the paths call for.

    Parameters
    ----------
    *paths : paths
        FAERS quarters; VAERS years; a drug file, an effect file and any files of information; or
        a folder with ``drug.csv`` and ``effect.csv``, and perhaps ``info.csv``, ``age.csv``,
        ``sex.csv`` or ``year.csv``, compressed or not.
    roles : optional
        As in `read_faers`.
    by : optional
        As in `read_vaers`.
    synonyms, stop, encoding : optional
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
    if roles is not None and not is_faers:
        raise ValueError("only FAERS files have roles")
    if by is not None and not is_vaers:
        raise ValueError("only VAERS files can be read by vaccine type or name")
    options: dict[str, Any] = {"synonyms": synonyms, "stop": stop}
    options |= {} if encoding is None else {"encoding": encoding}
    if is_faers:
        return faers.read_faers(*given, roles=roles, **options)
    if is_vaers:
        return vaers.read_vaers(*given, by=by or "type", **options)
    drugs, effects, *info = _long_files(given)
    return read_reports(drugs, effects, info=info, **options)


def _long_files(paths: list[Path]) -> list[Path]:
    """The drug file, the effect file and the rest: by their names, or else in the order given."""
    folder = len(paths) == 1 and paths[0].is_dir()
    files = (
        [f for f in sorted(paths[0].iterdir()) if _LONG_FILE.fullmatch(f.name)] if folder else paths
    )
    kinds = [match[1].lower() if (match := _LONG_FILE.fullmatch(f.name)) else "" for f in files]
    if kinds.count("drug") == kinds.count("effect") == 1:
        first = [files[kinds.index("drug")], files[kinds.index("effect")]]
        return first + [file for file in files if file not in first]
    if folder or len(files) < 2 or any(file.is_dir() for file in files):
        raise FileError.at(
            paths[0],
            None,
            "expected FAERS quarters, VAERS years, a drug file and an effect file, "
            "or one folder with one drug.csv and one effect.csv",
        )
    return files
