"""From a command's paths and reading options to reports, with an account of what was read."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Any

import pandas as pd

from gingham import pharmacovigilance as pv
from gingham._base.advice import Advice, Option, message_of, parts_of
from gingham.pharmacovigilance.readers.lists import read_cells, read_name_pairs, read_reference
from gingham.pharmacovigilance.readers.meddra import LEVELS, is_meddra
from gingham.pharmacovigilance.readers.published import CountsError, read_counts
from gingham.pharmacovigilance.readers.saved import is_saved
from gingham.pharmacovigilance.readers.vocabulary import Vocabulary

_OF_TABLES = ("drugs", "drug_column", "effect_column", "part", "encoding")
_OPTIONS = (*_OF_TABLES, "report_column", "separator", "roles", "by", "synonyms", "stop")


@dataclass
class ReportFiles:
    paths: list[Path]
    options: dict[str, Any]

    @classmethod
    def take(cls, paths: list[Path], arguments: dict[str, Any]) -> ReportFiles:
        """Removes the reading options from a command's `arguments`."""
        return cls(paths, {name: arguments.pop(name) for name in _OPTIONS if name in arguments})

    @property
    def name(self) -> str:
        return ", ".join(path.absolute().name for path in self.paths)

    @property
    def settings(self) -> dict[str, Any]:
        return {name: getattr(value, "name", value) for name, value in self.options.items()}

    @property
    def are_as_saved(self) -> bool:
        """Whether saving the reports would only copy the file that they came from."""
        return len(self.paths) == 1 and is_saved(self.paths[0])

    def reports(self) -> pv.Reports:
        if stray := self.options.keys() & {"drugs", "part"}:
            raise ValueError(
                f"--{min(stray)} is for a table of counts; add --table, or leave it out"
            )
        with self._reading() as options:
            return pv.read_paths(*self.paths, **options)

    def counts(self) -> pd.DataFrame:
        """The table of counts that `--table` announces."""
        if len(self.paths) > 1 or self.options.keys() - {*_OF_TABLES}:
            raise ValueError("--table takes one file, and none of the options about reports")
        with self._reading() as options:
            return read_counts(self.paths[0], **options)

    def groups(
        self, path: Path | None, meddra: Path | None, level: str | None
    ) -> pd.DataFrame | None:
        """The groups of terms to test: a file's two columns of names, or a level of MedDRA."""
        if path and is_meddra(path):
            folder = path if path.is_dir() else path.parent
            raise ValueError(
                f"{path.name or path}: MedDRA has groups at several levels; "
                f"give --meddra {folder} and --level {'|'.join(LEVELS)}"
            )
        if level and not meddra:
            raise ValueError("--level needs --meddra, the folder of your MedDRA files")
        if path and level:
            raise ValueError("give either --groups or --level")
        if meddra and level:
            return self.meddra(meddra, level)
        return read_name_pairs(path, self.options.get("encoding")) if path else None

    def meddra(self, folder: Path, level: Any) -> pd.DataFrame:
        return pv.read_meddra(folder, level, encoding=self.options.get("encoding"))

    def known(self, path: Path) -> pd.DataFrame:
        """Known reactions: a column of terms, or drug,effect pairs."""
        cells = read_cells(path, self.options.get("encoding"))
        return self._renamed(cells) if cells.shape[1] == 1 else self.references(path, None)[0]

    def references(self, positives: Path | None, negatives: Path | None) -> list[pd.DataFrame]:
        """The known pairs as `score_ranking` takes them: none, the positives, or both kinds."""
        if not positives:
            if negatives:
                raise ValueError("--negatives needs --positives")
            return []
        encoding, files = self.options.get("encoding"), {True: positives, False: negatives}
        pairs = pd.concat(
            read_reference(file, encoding, truth) for truth, file in files.items() if file
        )
        truth = pairs.pop("truth").to_numpy(bool)
        pairs = self._renamed(pairs)
        return [pairs] if truth.all() and not negatives else [pairs[truth], pairs[~truth]]

    def _renamed(self, names: pd.DataFrame) -> pd.DataFrame:
        synonyms, encoding = self.options.get("synonyms"), self.options.get("encoding")
        return names.map(Vocabulary(synonyms, None, encoding).preferred)

    @contextmanager
    def _reading(self) -> Iterator[dict[str, Any]]:
        """The options by the library's names, whose advice is put in the command's."""
        try:
            yield {name.removesuffix("_column"): value for name, value in self.options.items()}
        except CountsError as error:
            raise ValueError(f"{self.name}: holds counts, not reports; give --table") from error
        except ValueError as error:
            raise ValueError(self._with_own_options(message_of(error))) from error

    def _with_own_options(self, message: str) -> str:
        parts = [
            part._replace(name=f"{part.name}_column")
            if isinstance(part, Option) and f"{part.name}_column" in _OPTIONS
            else part
            for part in parts_of(message)
        ]
        if all(part.name in _OPTIONS for part in parts if isinstance(part, Option)):
            return Advice(*parts)
        # The reader of matrices has advised an option that this command does not have.
        before = Advice(*takewhile(lambda part: isinstance(part, str), parts))
        cause = before.rpartition(";")[0] or self.name
        return f"{cause}; a table of counts has names, then only whole numbers or blanks"
