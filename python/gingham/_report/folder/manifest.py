"""Which files of a folder gingham wrote, and nobody has changed since."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

SUMMARY = "summary.json"

_SUMMARY_KEYS = {"command", "version", "headline", "inputs", "settings", "files", "sha256"}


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
        return {path, *(f for f in listed if _checksum(f) == summary["sha256"].get(f.name))}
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
