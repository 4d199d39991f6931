"""Files in and out: bounded decompression, errors that name the file, and whole writes."""

from __future__ import annotations

import bz2
import gzip
import importlib
import lzma
import os
import tempfile
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

import pandas as pd

from gingham._base.advice import option

Source = str | os.PathLike[str] | zipfile.Path

MAX_BYTES = 16 << 30
# Sparse counts written out in full shrink about 100 times. Small files may shrink any amount.
MAX_EXPANSION = 500
FREE_EXPANSION_BYTES = 64 << 20

_OPENERS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ\x00": lzma.open,
}
COMPRESSED_SUFFIXES = (".gz", ".bz2", ".xz", ".zip")


class FileError(ValueError):
    """A file cannot be read; the message names it."""

    @classmethod
    def at(cls, source: object, line: int | None, cause: str) -> FileError:
        return cls((f"{source}: " if line is None else f"{source}, line {line}: ") + cause)


class MissingExtraError(ImportError, ValueError):
    """A file needs a library that is not installed."""


def import_extra(path: Path, module: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError:
        package = module.partition(".")[0].replace("_", "-")
        remedy = f"pip install {package}  (it is in the extra gingham[{extra}])"
        raise MissingExtraError(f"{path}: reading this needs {package}; run: {remedy}") from None


def format_of(path: Path) -> str:
    """The suffix that is left once any compression's is set aside."""
    packed = path.suffix.lower() in COMPRESSED_SUFFIXES
    return (Path(path.stem) if packed else path).suffix.lower()


def choose_part(source: object, kind: str, names: Sequence[str], part: str | None) -> str:
    """The sheet, array or layer to read, out of `names`."""
    if part in names or (part is None and len(names) == 1):
        return part or names[0]
    if not names:
        raise FileError.at(source, None, "holds no table")
    cause = f"holds the {kind}s {listed(names)}; choose one, as in " + option(part=names[0])
    raise FileError.at(source, None, cause)


def listed(names: Sequence[object] | pd.Index[Any], most: int = 8) -> str:
    shown = ", ".join(repr(str(name)[:40]) for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


@contextmanager
def reading(source: object, kind: str = "") -> Iterator[None]:
    """Name the file in whatever a library raises on its content, which can be anything."""
    try:
        yield
    except (FileError, ImportError):
        raise
    except Exception as error:
        cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
        raise FileError.at(source, None, f"not {kind} ({cause})" if kind else cause) from error


def most_bytes(stored: int) -> int:
    """The most that `stored` bytes of a file may expand to."""
    return min(MAX_BYTES, max(FREE_EXPANSION_BYTES, MAX_EXPANSION * stored))


def check_size(source: object, size: int, stored: int) -> None:
    """Refuse content that is too large in itself, or for the `stored` bytes that hold it."""
    if size > most_bytes(stored):
        limits = f"{MAX_BYTES >> 30} GiB, and {MAX_EXPANSION} times the size on disk"
        raise FileError.at(source, None, f"too large once unpacked; the limits are {limits}")


def check_zip(path: Path, file: Any) -> None:
    with zipfile.ZipFile(file) as archive:
        size = sum(member.file_size for member in archive.infolist())
    check_size(path, size, path.stat().st_size)


def read_bytes(source: Source) -> bytes:
    """The content of a file, of a member of a zip file, or of a zip file's only member."""
    with reading(source):
        if isinstance(source, zipfile.Path):
            member = source.root.getinfo(source.at)
            check_size(source, member.file_size, member.compress_size)
            with source.open("rb") as stream:
                return stream.read(member.file_size)
        path = Path(source)
        if path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as archive:
                return read_bytes(zipfile.Path(archive, only_member(archive)))
        stored = path.stat().st_size
        check_size(source, stored, stored)
        with path.open("rb") as file:
            magic = file.peek(8)
            opener = next((f for start, f in _OPENERS.items() if magic.startswith(start)), None)
            return file.read() if opener is None else _unpack(source, opener(file), stored)


def only_member(archive: zipfile.ZipFile) -> str:
    """The name of the one file in `archive`, folders and macOS's additions aside."""
    names = [n for n in archive.namelist() if not (n.endswith("/") or n.startswith("__MACOSX"))]
    if len(names) != 1:
        cause = f"holds {len(names)} files; unpack it and name the one to read"
        raise FileError.at(archive.filename, None, cause)
    return names[0]


def _unpack(source: Source, stream: Any, stored: int) -> bytes:
    pieces, size = [], 0
    while piece := stream.read(1 << 24):
        size += len(piece)
        check_size(source, size, stored)
        pieces.append(piece)
    return b"".join(pieces)


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A scratch path that becomes `path` in one step if the block succeeds."""
    path = Path(path).resolve()
    with tempfile.TemporaryDirectory(prefix=f".{path.name[:50]}.", dir=path.parent) as folder:
        scratch = Path(folder, path.name)
        yield scratch
        scratch.replace(path)
