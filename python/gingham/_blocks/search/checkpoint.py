"""Saving a search after each round, and taking it up again."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

import joblib
import numpy as np

from gingham import _core
from gingham._blocks.search.problem import Problem
from gingham._blocks.search.state import Phase, Progress, Search, Visit
from gingham._blocks.settings import Settings
from gingham._blocks.table import Table, View
from gingham._blocks.table_model import Clustering, Labels, TableModel
from gingham._io.files import reading
from gingham._io.saved import block_parts
from gingham._io.saved.archive import Archive, read_archive, write_archive


class Snapshot(NamedTuple):
    rule: _core.Rule
    columns: list[Labels]
    seed: int
    progress: Progress
    plain_models: list[TableModel]
    views: list[View]


@dataclass
class Checkpoint:
    path: Path
    #: What identifies the data and the settings.
    fingerprint: str

    @classmethod
    def of(cls, path: Any, tables: list[Table], settings: Settings) -> Checkpoint:
        # Views hold a number for each row, so the totals must tell the rows' order too.
        n_rows, contents = tables[0].contents.n_rows, []
        halves = np.random.RandomState(0).randint(2, size=n_rows, dtype=np.uint8).astype(np.uint32)
        for table in tables:
            totals = table.rows.totals(table.plain, Clustering(halves, halves[:0]).rule)
            # Three digits, so that the rounding of another processor does not matter.
            contents.append([tuple(table.contents.profile), np.frexp(totals)[0].astype(np.float16)])
        return cls(Path(path), str(joblib.hash([contents, asdict(settings)])))

    def save(self, problem: Problem, search: Search) -> None:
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
            "plain_models": [block_parts.record(table.plain) for table in problem.tables],
            "views": [block_parts.record(table.view) for table in problem.tables],
        }
        write_archive(self.path, state)

    def read(self) -> Archive | None:
        if not self.path.parent.is_dir():
            raise ValueError(f"the folder of the checkpoint {self.path} does not exist")
        return read_archive(self.path) if self.path.exists() else None

    def matches(self, state: dict[str, Any]) -> bool:
        return bool(state.get("checkpoint_of") == self.fingerprint)

    def snapshot(self, state: dict[str, Any]) -> Snapshot:
        if not self.matches(state):
            raise self.mismatch()
        with reading(self.path, "a whole checkpoint"):
            path = [Visit(*visit) for visit in state["path"]]
            progress = Progress(
                state["rounds"],
                Phase(state["phase"]),
                path,
                state["revisions"],
                state["revised_at"],
            )
            parts = (block_parts.restored(state[name]) for name in ("plain_models", "views"))
            return Snapshot(
                _core.Rule(state["rule"]), state["columns"], state["seed"], progress, *parts
            )

    def mismatch(self) -> ValueError:
        return ValueError(
            f"{self.path} is not a checkpoint of this data with these settings: "
            "delete it to start again, or name another file"
        )
