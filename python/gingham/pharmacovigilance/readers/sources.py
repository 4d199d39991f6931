"""Finding an agency's files among the folders and zip files that a user names."""

from __future__ import annotations

import os
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from gingham._io.files import FileError, check_size, reading

FilePath = str | os.PathLike[str]
File = Path | zipfile.Path


@contextmanager
def files_under(
    paths: Sequence[FilePath], pattern: re.Pattern[str], kind: str
) -> Iterator[list[File]]:
    """The files whose names match `pattern`. Zip files stay open for the length of the block."""
    paths = flatten(paths)
    with ExitStack() as stack:
        files: list[File] = []
        for path in paths:
            if not (found := list(walk(Path(path), pattern, stack))):
                raise FileError.at(path, None, f"holds no {kind}")
            files += found
        yield files


def flatten(paths: Iterable[FilePath | Iterable[FilePath]]) -> list[FilePath]:
    """Paths given one by one or as a list, such as a glob's."""
    flat: list[FilePath] = []
    for path in paths:
        flat += path if isinstance(path, Iterable) and not isinstance(path, str) else [path]
    if not flat:
        raise ValueError("give at least one path")
    return flat


def walk(path: Path, pattern: re.Pattern[str], stack: ExitStack) -> Iterator[File]:
    with reading(path):
        path.stat()
        files = sorted(filter(Path.is_file, path.rglob("[!.]*"))) if path.is_dir() else [path]
    for file in files:
        if file.suffix.lower() != ".zip":
            yield from [file] if pattern.fullmatch(file.name) else []
            continue
        with reading(file):
            archive = stack.enter_context(zipfile.ZipFile(file))
        members = [
            m for m in archive.infolist() if pattern.fullmatch(m.filename.rpartition("/")[2])
        ]
        check_size(file, sum(member.file_size for member in members), file.stat().st_size)
        yield from (zipfile.Path(archive, member.filename) for member in members)


def by_period(
    files: Iterable[File], pattern: re.Pattern[str], required: Sequence[str]
) -> dict[str, dict[str, File]]:
    """The tables of each period, from the groups ``period`` and ``table`` of `pattern`.

    A table that is there twice, as when a zip file lies beside its content, is read once.
    """
    periods: dict[str, dict[str, File]] = defaultdict(dict)
    for file in files:
        if (match := pattern.fullmatch(file.name)) and match["table"]:
            first = periods[match["period"].upper()].setdefault(match["table"].upper(), file)
            if _size(first) != _size(file):
                raise FileError.at(file, None, f"differs from {first}; give only one of them")
    for tables in periods.values():
        if absent := [table for table in required if table not in tables]:
            raise FileError.at(
                next(iter(tables.values())), None, f"has no {absent[0]} file with it"
            )
    return dict(sorted(periods.items()))


def _size(file: File) -> int:
    return file.stat().st_size if isinstance(file, Path) else file.root.getinfo(file.at).file_size
