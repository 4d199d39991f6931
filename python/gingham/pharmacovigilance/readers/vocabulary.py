"""A user's synonyms and stop list."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gingham._io.files import FileError
from gingham._io.text import read_columns, read_text
from gingham.pharmacovigilance._names import fold, trim
from gingham.pharmacovigilance.readers.sources import FilePath

Synonyms = Mapping[str, str] | FilePath | None
StopList = Iterable[str] | FilePath | None


class Vocabulary:
    """A user's synonyms and stop list, each given in Python or as a file."""

    def __init__(self, synonyms: Synonyms = None, stop: StopList = None) -> None:
        if isinstance(synonyms, str | os.PathLike):
            synonyms = _read_synonyms(synonyms)
        if isinstance(stop, str | os.PathLike):
            stop = [line.strip().strip('"') for line in read_text(stop).decode().splitlines()]
        pairs = () if synonyms is None else synonyms.items()
        self.synonyms = {fold(name): trim(preferred) for name, preferred in pairs}
        self.stop = {"", *map(fold, () if stop is None else stop)}

    def encode(self, names: pd.Categorical[str]) -> tuple[NDArray[np.intp], pd.Index[Any]]:
        """A code per mention, or -1 for none, and the names in order, each as most often spelt."""
        typed = [trim(name) for name in names.categories.tolist()]
        spellings = pd.DataFrame(
            {"name": [self.synonyms.get(fold(t), t) for t in typed]}, dtype=object
        )
        spellings["uses"] = np.bincount(names.codes, minlength=len(typed))
        spellings["preferred"] = spellings["name"].isin(set(self.synonyms.values()))
        spellings["key"] = [fold(name) for name in spellings["name"]]
        stopped = spellings["key"].isin(self.stop) | np.array(
            [fold(t) in self.stop for t in typed], bool
        )
        ranked = spellings[~stopped].sort_values(
            ["key", "preferred", "uses", "name"], ascending=[True, False, False, True]
        )
        chosen = ranked.drop_duplicates("key")
        codes = pd.Index(chosen["key"]).get_indexer(pd.Index(spellings["key"]))
        return np.where(stopped, -1, codes)[names.codes], pd.Index(chosen["name"].tolist())


def _read_synonyms(path: FilePath) -> dict[str, str]:
    """Two columns: a name and its replacement. A header does no harm, as no report names it."""
    table = read_columns(path, header=False)
    if table.shape[1] != 2:
        raise FileError.at(path, None, "expected two columns: a name and its replacement")
    synonyms: dict[str, str] = {}
    for line, name, preferred in table.itertuples():
        if not preferred:
            raise FileError.at(path, line, f"{name!r} has no replacement")
        if fold(synonyms.setdefault(fold(name), preferred)) != fold(preferred):
            raise FileError.at(path, line, f"{name!r} already has another replacement")
    return synonyms
