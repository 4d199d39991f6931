"""Saving a search after each round, and taking it up again."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from gingham._blocks.search import Search
from gingham._io.saved.archive import read_archive, write_archive


@dataclass
class Checkpoint:
    path: Path
    #: What identifies the data and the settings.
    fingerprint: str

    def save(self, search: Search, dispersions: list[float], revisions: int) -> None:
        state = {
            "checkpoint_of": self.fingerprint,
            "rule": search.best.rule,
            "columns": search.best.columns,
            "seed": search.seed,
            "progress": asdict(search.progress),
            "dispersions": dispersions,
            "revisions": revisions,
        }
        write_archive(self.path, state)

    def load(self) -> dict[str, Any] | None:
        if not self.path.parent.is_dir():
            raise ValueError(f"the folder of the checkpoint {self.path} does not exist")
        if not self.path.exists():
            return None
        saved = read_archive(self.path).state
        if saved.get("checkpoint_of") != self.fingerprint:
            raise ValueError(
                f"{self.path} is not a checkpoint of this data with these settings: "
                "delete it to start again, or name another file"
            )
        return saved
