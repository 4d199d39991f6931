"""A result as a folder of files, which appears whole or not at all."""

from __future__ import annotations

import json
import os
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import copy_context
from dataclasses import dataclass
from pathlib import Path

import gingham
from gingham._report.folder import manifest
from gingham._report.folder.manifest import SUMMARY
from gingham._report.folder.spreadsheet import write_csv
from gingham._report.page import rendering
from gingham._report.result import Result

PAGE = "report.html"


@dataclass
class Folder:
    """Where results go. Only what gingham wrote there is ever replaced, and never an input."""

    path: Path
    overwrite: bool
    inputs: Sequence[Path] = ()

    def check(self) -> None:
        """Refuse what can be refused before any work is done."""
        nearest = self._nearest()
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            raise ValueError(f"{nearest} is not a folder that can be written to")
        self._check_free([self.path / SUMMARY, self.path / PAGE], self._replaceable(self.path))

    def write(self, results: dict[str, Result]) -> None:
        """Each result goes to the subfolder that its key names; "" is the folder itself."""
        with _exit_when_terminated(), self._staging() as scratch:
            for name, result in results.items():
                (scratch / name).mkdir(exist_ok=True)
                _write_files(result, scratch / name)
            if not self.path.exists():
                self.path.parent.mkdir(parents=True, exist_ok=True)
                scratch.rename(self.path)
                return
            new = [path for path in sorted(scratch.rglob("*")) if path.is_file()]
            targets = [self.path / path.relative_to(scratch) for path in new]
            old = {path for name in results for path in self._replaceable(self.path / name)}
            self._check_free(targets, old)
            # An earlier run's other files go too, or they would pass for this one's.
            away = [(path, scratch.with_name(f"old-{at}")) for at, path in enumerate(sorted(old))]
            _move_all([*away, *zip(new, targets, strict=True)])

    def _nearest(self) -> Path:
        return next(filter(os.path.lexists, (self.path, *self.path.absolute().parents)))

    def _is_input(self, path: Path) -> bool:
        return path.exists() and any(i.exists() and path.samefile(i) for i in self.inputs)

    def _replaceable(self, folder: Path) -> set[Path]:
        return {path for path in manifest.written_by_gingham(folder) if not self._is_input(path)}

    def _check_free(self, targets: list[Path], replaceable: set[Path]) -> None:
        for path in filter(os.path.lexists, targets):
            if self._is_input(path):
                raise ValueError(f"{path} is an input, and in the way; choose another folder")
            if path not in replaceable:
                cause = "gingham did not write it as it now is"
                raise ValueError(f"{path} exists, and {cause}; move it, or choose another folder")
            if not self.overwrite:
                raise ValueError(f"{path} exists; choose another folder, or add --overwrite")

    @contextmanager
    def _staging(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(prefix=".gingham-", dir=self._nearest()) as holder:
            scratch = Path(holder, "new")
            scratch.mkdir()
            yield scratch


def _write_files(result: Result, folder: Path) -> None:
    result.tables += result.late_tables
    # The core writes the tables, while this thread makes the other files.
    with ThreadPoolExecutor(1) as thread:
        tables = [
            thread.submit(copy_context().run, write_csv, table.frame, folder / f"{table.name}.csv")
            for table in result.tables
        ]
        try:
            _write_other_files(result, folder)
            for table in tables:
                table.result()
        finally:
            thread.shutdown(cancel_futures=True)
    summary = result.summary() | manifest.listing(folder.iterdir())
    (folder / SUMMARY).write_text(json.dumps(summary, indent=2))


def _write_other_files(result: Result, folder: Path) -> None:
    for name, model in result.models.items():
        gingham.save(model, folder / f"{name}.gingham", preparation=result.preparation)
    for name, write in result.files.items():
        write(folder / name)
    for name, write in result.optional_files.items():
        try:
            write(folder / name)
        except Exception as error:
            (folder / name).unlink(missing_ok=True)
            result.warnings.append(f"{name} was not written: {error}")
    (folder / PAGE).write_text(rendering.render(result), "utf-8")


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    """All of these moves, each to a free name, or none."""

    def move_back(source: Path, target: Path) -> None:
        if target.exists():
            target.replace(source)

    with ExitStack() as undo:
        for source, target in moves:
            target.parent.mkdir(exist_ok=True)
            # Noted first, since a signal can come between any two lines.
            undo.callback(move_back, source, target)
            source.replace(target)
        undo.pop_all()


@contextmanager
def _exit_when_terminated() -> Iterator[None]:
    """SIGTERM and SIGHUP would end the process without any cleaning up."""
    with ExitStack() as restore:
        if threading.current_thread() is threading.main_thread():
            for number in signal.Signals:
                fatal = number.name in ("SIGTERM", "SIGHUP")
                if fatal and signal.getsignal(number) == signal.SIG_DFL:
                    restore.callback(signal.signal, number, signal.SIG_DFL)
                    signal.signal(number, lambda received, _: sys.exit(128 + received))
        yield
