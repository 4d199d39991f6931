"""Which files of a folder gingham wrote, and nobody has changed since."""

from __future__ import annotations

import codecs
import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

SUMMARY = "summary.json"

_SUMMARY_KEYS = {"command", "version", "headline", "inputs", "settings", "files"}
# Release 0.1.0 recorded no checksums, so its files are known by their age and their first bytes.
_OPENINGS = (
    b"<!doctype html>",
    b"PK\x03\x04",
    *(b"bicluster,row", b"bicluster,column", b"bicluster,term,", b"cluster,term,"),
    *(b"row,cluster", b"column,cluster", b"table,column,", b"axis,cluster,", b"axis,table,"),
    *(b"row_cluster,", b"table,row_cluster,", b"step,move,"),
    *(b"drug,effect,", b"drug,reports", b"group,n_reports,"),
)
# Copying a folder gives its files new times, in any order.
_SECONDS_TO_COPY = 2


def listing(files: Iterable[Path]) -> dict[str, Any]:
    """The part of a summary that vouches for these files."""
    checksums = {path.name: _checksum(path) for path in sorted(files)}
    return {"files": list(checksums), "sha256": checksums}


def written_by_gingham(folder: Path) -> set[Path]:
    """The summary in `folder` and the files that it still vouches for."""
    path = folder / SUMMARY
    try:
        summary = json.loads(path.read_bytes()) if _is_plain_file(path) else {}
        if not summary.keys() >= _SUMMARY_KEYS:
            return set()
        listed = [f for f in folder.iterdir() if f.name in summary["files"] and _is_plain_file(f)]
        if "sha256" in summary:
            return {path, *(f for f in listed if _checksum(f) == summary["sha256"].get(f.name))}
        latest = path.stat().st_mtime + _SECONDS_TO_COPY
        return {path, *(f for f in listed if f.stat().st_mtime <= latest and _opens_as_ours(f))}
    except (OSError, ValueError, AttributeError, TypeError):
        return set()


def _is_plain_file(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()


def _checksum(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while piece := file.read(1 << 20):
            digest.update(piece)
    return digest.hexdigest()


def _opens_as_ours(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(64).removeprefix(codecs.BOM_UTF8).startswith(_OPENINGS)
