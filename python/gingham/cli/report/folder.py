"""A result as a folder of files, which appears whole or not at all."""

from __future__ import annotations

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from gingham._io.saved.models import save
from gingham.cli.report import page
from gingham.cli.report.result import Result
from gingham.cli.report.spreadsheet import write_csv

PAGE, SUMMARY = "report.html", "summary.json"


def check_free(folder: Path, overwrite: bool, names: list[str] | None = None) -> None:
    """Refuse a folder that cannot take the results, if possible before any work is done."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise ValueError(f"{nearest} is not a folder that can be written to")
    for name in names or [PAGE, SUMMARY]:
        if (folder / name).is_dir():
            raise ValueError(f"{folder / name} is a folder, and in the way")
        if (folder / name).exists() and not overwrite:
            raise ValueError(f"{folder / name} exists; choose another folder, or add --overwrite")


def write(results: dict[str, Result], folder: Path, overwrite: bool) -> None:
    """Each result goes to the subfolder that its key names; "" is `folder` itself."""
    with _staging(folder) as scratch:
        for name, result in results.items():
            (scratch / name).mkdir(exist_ok=True)
            _write_files(result, scratch / name)
        names = [str(path.relative_to(scratch)) for path in scratch.rglob("*") if path.is_file()]
        check_free(folder, overwrite, sorted(names))
        if folder.exists():
            stale = [str(Path(name, file)) for name in results for file in _earlier(folder / name)]
            _swap(scratch, folder, names, stale)
        else:
            folder.parent.mkdir(parents=True, exist_ok=True)
            scratch.rename(folder)


def _write_files(result: Result, folder: Path) -> None:
    for table in result.tables:
        write_csv(table.frame, folder / f"{table.name}.csv")
    for name, model in result.models.items():
        save(model, folder / f"{name}.gingham")
    (folder / PAGE).write_text(page.render(result), "utf-8")
    files = sorted(path.name for path in folder.iterdir())
    (folder / SUMMARY).write_text(json.dumps(result.summary() | {"files": files}, indent=2))


def _earlier(folder: Path) -> list[str]:
    """The files of an earlier run, which would otherwise pass for this one's."""
    try:
        listed = json.loads((folder / SUMMARY).read_bytes())["files"]
        return [path.name for path in folder.iterdir() if path.name in listed and path.is_file()]
    except (OSError, ValueError, KeyError, TypeError):
        return []


@contextmanager
def _staging(folder: Path) -> Iterator[Path]:
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    with tempfile.TemporaryDirectory(prefix=".gingham-", dir=nearest) as holder:
        scratch = Path(holder, "new")
        scratch.mkdir()
        yield scratch


def _swap(scratch: Path, folder: Path, names: list[str], stale: list[str]) -> None:
    """Move the old files out and the new ones in, and undo it all if one move fails."""
    old = [folder / name for name in sorted({*names, *stale}) if (folder / name).exists()]
    moves = [(path, scratch.with_name(f"old-{number}")) for number, path in enumerate(old)]
    with ExitStack() as undo:
        for source, target in moves + [(scratch / name, folder / name) for name in names]:
            target.parent.mkdir(exist_ok=True)
            source.replace(target)
            undo.callback(target.replace, source)
        undo.pop_all()
