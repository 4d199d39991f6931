"""A search on disk, which knows its fit by the data's bytes and the public parameters."""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gingham import _core
from gingham._blocks.data.contents import Contents
from gingham._blocks.search.state import Phase, Progress, Search, Visit
from gingham._blocks.table_model import Labels
from gingham._io.archive import Archive, read_archive, write_archive
from gingham._io.files import reading

#: These parameters change how a fit runs, and not what it finds.
_INCIDENTAL = ("checkpoint", "n_jobs", "max_time", "verbose")

#: The name of a change of view, and the labels of each axis that it was made around.
Revision = tuple[str, list[Labels]]


class Snapshot(NamedTuple):
    rule: _core.Rule
    columns: list[Labels]
    seed: int
    progress: Progress
    adjusted: list[bool]
    history: list[Revision]


@dataclass
class Checkpoint:
    path: Path
    fingerprint: str

    @classmethod
    def of(cls, tables: list[Contents], parameters: dict[str, Any], given: object) -> Checkpoint:
        """`given` is whatever `fit` took beside the tables, as numbers, lists and arrays."""
        asked = {name: value for name, value in parameters.items() if name not in _INCIDENTAL}
        fit = [[(table.rows.digests(), table.absent_missing) for table in tables], asked, given]
        text = json.dumps(fit, sort_keys=True, default=lambda array: np.asarray(array).tolist())
        return cls(Path(parameters["checkpoint"]), hashlib.sha256(text.encode()).hexdigest())

    def save(self, search: Search, adjusted: list[bool], history: list[Revision]) -> None:
        progress = search.progress
        state = {
            "checkpoint_of": self.fingerprint,
            "rule": search.best.rule.stages,
            "columns": search.best.columns,
            "seed": search.seed,
            "rounds": progress.rounds,
            "phase": int(progress.phase),
            "path": list(map(tuple, progress.path)),
            "revisions": progress.revisions,
            "revised_at": progress.revised_at,
            "adjusted": adjusted,
            "history": history,
        }
        write_archive(self.path, state)

    def read(self) -> Archive | None:
        if not self.path.parent.is_dir():
            raise ValueError(f"the folder of the checkpoint {self.path} does not exist")
        return read_archive(self.path) if self.path.exists() else None

    def snapshot(self, state: dict[str, Any]) -> Snapshot:
        if state.get("checkpoint_of") != self.fingerprint:
            raise self.mismatch()
        with reading(self.path, "a whole checkpoint"):
            path, phase = [Visit(*visit) for visit in state["path"]], Phase(state["phase"])
            revisions = state["revisions"], state["revised_at"]
            progress = Progress(state["rounds"], phase, path, *revisions)
            best = _core.Rule(state["rule"]), state["columns"]
            return Snapshot(*best, state["seed"], progress, state["adjusted"], state["history"])

    def mismatch(self) -> ValueError:
        return ValueError(
            f"{self.path} is not a checkpoint of this data with these settings: "
            "delete it to start again, or name another file"
        )
