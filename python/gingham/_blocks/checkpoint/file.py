"""A search on disk, which knows its fit by the data's bytes and the public parameters."""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from gingham import _core
from gingham._blocks.families import family_named
from gingham._blocks.rows.contents import Contents
from gingham._blocks.search.state import Phase, Progress, Search, Visit
from gingham._blocks.settings import Settings
from gingham._blocks.table_model import Clustering
from gingham._io.archive import Archive, read_archive, write_archive
from gingham._io.files import reading

#: These parameters change how a fit runs, and not what it finds.
_INCIDENTAL = ("checkpoint", "n_jobs", "max_time", "verbose")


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

    @cached_property
    def earlier(self) -> Archive | None:
        """What the file held before this fit began."""
        if not self.path.parent.is_dir():
            raise ValueError(f"the folder of the checkpoint {self.path} does not exist")
        return read_archive(self.path) if self.path.exists() else None

    @property
    def is_of_a_release(self) -> bool:
        """Whether the file is of format 1 or 2, which `released` reads."""
        return self.earlier is not None and self.earlier.version <= 2

    def save(self, search: Search) -> None:
        """Transforms are saved as their names, and the labels that they were estimated around."""
        progress = search.progress
        state = {
            "checkpoint_of": self.fingerprint,
            "candidates": [(table.plain.family.name, table.candidate) for table in search.tables],
            "around": progress.around,
            "rule": search.best.rule.stages,
            "columns": search.best.columns,
            "seed": search.seed,
            "rounds": progress.rounds,
            "phase": int(progress.phase),
            "path": list(map(tuple, progress.path)),
            "refits": progress.refits,
            "refitted_at": progress.refitted_at,
        }
        write_archive(self.path, state)

    def resumed(self, contents: list[Contents], settings: Settings) -> Search | None:
        """The search as `save` left it, if it did."""
        if self.earlier is None or self.is_of_a_release:
            return None
        saved = self.earlier.state
        if saved.get("checkpoint_of") != self.fingerprint:
            raise self.mismatch()
        with reading(self.path, "a whole checkpoint"):
            parts = zip(contents, settings.tables, saved["candidates"], strict=True)
            tables = [
                family_named(family).plain_table(table, asked).estimated(name)
                for table, asked, (family, name) in parts
            ]
            if around := saved["around"]:
                pairs = zip(tables, Clustering.by_table(around), strict=True)
                tables = [table.estimated(table.candidate, blocks) for table, blocks in pairs]
            progress = Progress(
                saved["rounds"],
                Phase(saved["phase"]),
                [Visit(*visit) for visit in saved["path"]],
                saved["refits"],
                around,
                saved["refitted_at"],
            )
            search = Search(tables, settings, saved["seed"], progress)
            search.best = search.engine.state(_core.Rule(saved["rule"]), saved["columns"])
        return search

    def mismatch(self) -> ValueError:
        return ValueError(
            f"{self.path} is not a checkpoint of this data with these settings: "
            "delete it to start again, or name another file"
        )
