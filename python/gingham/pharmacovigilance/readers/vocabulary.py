"""A user's synonyms and stop list, and the one spelling that each name is given."""

from __future__ import annotations

import fnmatch
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gingham._io.files import listed
from gingham.pharmacovigilance._moieties import Moieties
from gingham.pharmacovigilance._names import NO_NAME, fold, trim
from gingham.pharmacovigilance.readers.lists import read_stop_lists, read_synonyms
from gingham.pharmacovigilance.readers.mentions import categorical
from gingham.pharmacovigilance.readers.notes import Notes
from gingham.pharmacovigilance.readers.sources import FilePath

Synonyms = Mapping[str, str] | FilePath | None
Entry = str | re.Pattern[str]
StopList = Iterable[Entry] | FilePath | re.Pattern[str] | None


class Vocabulary:
    """A user's synonyms and stop list, each given in Python or as a file."""

    def __init__(self, synonyms: Synonyms, stop: StopList, encoding: str | None) -> None:
        if isinstance(synonyms, str | os.PathLike):
            synonyms = read_synonyms(synonyms, encoding)
        pairs = [] if synonyms is None else list(synonyms.items())
        self.synonyms = _resolved({fold(name): trim(preferred) for name, preferred in pairs})
        #: A file of several columns has a list for each, until the reports show which is meant.
        self.stop_lists: Sequence[Sequence[Entry]] = []
        if isinstance(stop, re.Pattern):
            self.stop_lists = [[stop]]
        elif isinstance(stop, str | os.PathLike):
            is_pattern = "*" in str(stop) and not os.path.exists(stop)
            self.stop_lists = [[str(stop)]] if is_pattern else read_stop_lists(stop, encoding)
        elif stop is not None:
            self.stop_lists = [list(stop)]

    def preferred(self, name: str) -> str:
        return self.synonyms.get(fold(name), name)

    def spellings(self, names: pd.Categorical[str]) -> pd.DataFrame:
        """For each category: its `typed_key`, the `name` to use, that name's `key`, its `uses`."""
        typed = [trim(name) for name in names.categories.tolist()]
        keys = [fold(name) for name in typed]
        columns = {"typed_key": keys, "name": typed, "key": keys}
        if self.synonyms:
            columns["name"] = list(map(self.synonyms.get, keys, typed))
            columns["key"] = [fold(name) for name in columns["name"]]
        uses = np.bincount(names.codes, minlength=len(typed))
        return pd.DataFrame(columns, dtype=object).assign(uses=uses)

    def moieties(self, spellings: pd.DataFrame) -> pd.DataFrame:
        """The `spellings` of drugs with a line for each moiety, indexed by category."""
        moieties = Moieties(spellings.loc[spellings["uses"] > 0, "name"])
        lists = pd.Series([moieties.of(name) for name in spellings["name"]], dtype=object)
        parts = spellings.assign(part=lists).explode("part")
        changed = (parts["part"] != parts["name"]).to_numpy()
        found = self.spellings(categorical(parts["part"][changed]))
        found = found.iloc[pd.factorize(parts["part"][changed])[0]]
        parts.loc[changed, ["name", "key"]] = found[["name", "key"]].to_numpy()
        # A synonym of the moiety is one that the reports have a use for.
        is_renamed = (found["typed_key"] != found["key"]).to_numpy()
        typed = np.where(is_renamed, found["typed_key"], parts["typed_key"][changed])
        parts.loc[changed, "typed_key"] = typed
        return parts.drop(columns="part")

    def review(self, spellings: pd.DataFrame, notes: Notes) -> set[str]:
        """The keys that the stop list covers. Says what either list did to these names."""
        used = spellings[(spellings["uses"] > 0) & ~spellings["key"].isin(NO_NAME)]
        if self.synonyms:
            self._review_synonyms(set(used["typed_key"]), notes)
        if not any(self.stop_lists):
            if self.stop_lists:
                notes.warn("the stop list is empty")
            return set()
        keys = {*used["typed_key"], *used["key"]}
        matches = max(
            ({entry: _matches(entry, keys) for entry in entries} for entries in self.stop_lists),
            key=lambda found: (sum(map(bool, found.values())), -len(found)),
        )
        stopped: set[str] = set().union(*matches.values())
        idle = [getattr(entry, "pattern", entry) for entry, found in matches.items() if not found]
        if not stopped:
            notes.warn(
                f"the stop list matches no drug or effect: {listed(idle, 3)}. "
                "An entry is a whole name, in which * stands for any text"
            )
            return stopped
        names = used[used["key"].isin(stopped) | used["typed_key"].isin(stopped)]
        names = names.sort_values("uses", ascending=False, kind="stable").drop_duplicates("key")
        notes.add(f"names on the stop list: {len(names):,} ({listed(list(names['name']), 3)})")
        if idle:
            notes.add(f"stop list entries that match nothing: {len(idle):,} ({listed(idle, 3)})")
        return stopped

    def _review_synonyms(self, keys: set[str], notes: Notes) -> None:
        if renamed := keys & self.synonyms.keys():
            notes.add(f"names replaced by synonyms: {len(renamed):,}")
            return
        swapped = keys & set(map(fold, self.synonyms.values()))
        hint = "; the name in the reports goes first, then its replacement" if swapped else ""
        notes.warn(f"the synonyms rename nothing, as no report has any of their names{hint}")

    def encode(
        self, spellings: pd.DataFrame, stopped: set[str]
    ) -> tuple[NDArray[np.intp], pd.Index[Any]]:
        """A code per spelling, or -1 for none, and the names in order, each as most often spelt."""
        unwanted = spellings["key"].isin(stopped | NO_NAME) | spellings["typed_key"].isin(stopped)
        preferred, wanted = set(self.synonyms.values()), spellings[~unwanted]
        ranked = sorted(
            (key, name not in preferred, name.endswith("."), -uses, name)
            for key, name, uses in wanted[["key", "name", "uses"]].to_numpy().tolist()
        )
        chosen: dict[str, str] = {}
        for key, *_, name in ranked:
            chosen.setdefault(key, name)
        codes = pd.Index(list(chosen), dtype=object).get_indexer(pd.Index(spellings["key"]))
        return np.where(unwanted, -1, codes), pd.Index(list(chosen.values()))


def _resolved(synonyms: dict[str, str]) -> dict[str, str]:
    """With A to B and B to C, A becomes C. Names that lead in a circle are replaced once."""
    resolved: dict[str, str] = {}
    for key, replacement in synonyms.items():
        name, seen = replacement, {key}
        while (step := fold(name)) not in seen and step in synonyms:
            seen.add(step)
            name = resolved.get(step, synonyms[step])
        circular = step in synonyms and fold(synonyms[step]) != step
        resolved[key] = replacement if circular else name
    return resolved


def _matches(entry: Entry, keys: set[str]) -> set[str]:
    if isinstance(entry, re.Pattern):
        return set(filter(re.compile(entry.pattern, entry.flags | re.IGNORECASE).search, keys))
    key = fold(entry)
    if "*" not in key:
        return {key} if key in keys else set()
    # Brackets and question marks occur in names, so only the star is special.
    pattern = fnmatch.translate(re.sub(r"[?[]", r"[\g<0>]", key))
    return set(filter(re.compile(pattern).match, keys))
