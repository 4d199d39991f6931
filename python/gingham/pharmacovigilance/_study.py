"""One question put to some reports, and each analysis that bears on it, under the same options."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import pandas as pd

from gingham.pharmacovigilance._episodes import episodes
from gingham.pharmacovigilance._groups import add_groups
from gingham.pharmacovigilance._interactions import interactions
from gingham.pharmacovigilance._lookup import locate, locate_drugs
from gingham.pharmacovigilance._names import fold
from gingham.pharmacovigilance._periods import span_periods
from gingham.pharmacovigilance._profile import Subject, drug_profile
from gingham.pharmacovigilance._reports import Reports
from gingham.pharmacovigilance._signals import detect_signals
from gingham.pharmacovigilance._subgroups import subgroups
from gingham.pharmacovigilance._trend import trend

_EPISODE = ["episode", "episode_cases", "ratio_without_episode"]


class Findings(NamedTuple):
    pairs: pd.DataFrame
    episodes: pd.DataFrame


class Study:
    """`options` are those of `detect_signals`. No drugs, or no effects, stand for all of them."""

    def __init__(
        self,
        reports: Reports,
        drugs: Sequence[str],
        effects: Sequence[str],
        comparators: Sequence[str],
        options: dict[str, Any],
    ) -> None:
        self.given = reports
        self.options: dict[str, Any] = options | {"ignore": comparators}
        self.subject = Subject.of(reports, drugs) if drugs else None
        #: With the drug or class as one column, but without groups of terms.
        self.ungrouped = self.subject.reports if self.subject else reports
        self.reports, _, self.unmatched_terms = add_groups(self.ungrouped, options.get("groups"))
        names = self.reports.effect_names
        self.effects = names[locate(names, effects)].unique().tolist()
        self.comparators = reports.drug_names[locate_drugs(reports, comparators)].tolist()
        self.is_dated = span_periods(reports.info)

    def findings(self, organs: pd.DataFrame | None, verbose: int) -> Findings:
        """`organs` has each term's organ class, as `read_meddra` gives it."""
        drugs = [self.subject.name] if self.subject else None
        options: dict[str, Any] = self.options | {"drugs": drugs, "verbose": verbose}
        pairs = whole = detect_signals(self.ungrouped, effects=self.effects or None, **options)
        if self.effects:
            # An episode shows only beside the other effects.
            whole = detect_signals(self.ungrouped, **options)
            keys = pd.MultiIndex.from_frame(pairs[["drug", "effect"]])
            lines = whole[whole["effect"].isin(self.effects)].set_index(["drug", "effect"])
            pairs[_EPISODE] = lines.loc[keys, _EPISODE].reset_index(drop=True)
            pairs.attrs["effect"] = ", ".join(map(str, self.effects))
        if self.subject:
            pairs.attrs.update(drug=self.subject.name, comparators=self.comparators)
        if organs is not None:
            organ_of = dict(zip(map(fold, organs["term"]), organs["group"], strict=True))
            by_effect = {name: organ_of.get(fold(name)) for name in self.reports.effect_names}
            pairs.insert(2, "organ_class", pairs["effect"].map(by_effect))
        found = episodes(self.ungrouped, whole)
        return Findings(pairs, found[found["episode"].isin(pairs["episode"].unique())])

    def members(self) -> list[pd.DataFrame]:
        """The lines of each member of the class."""
        names, effects = self.subject.members if self.subject else (), self.effects or None
        return [drug_profile(self.given, name, effects=effects, **self.options) for name in names]

    def by_organ_class(self, organs: pd.DataFrame) -> pd.DataFrame:
        classes = list(add_groups(self.ungrouped, organs).terms)
        options: dict[str, Any] = self._options_but("since", "known") | {"groups": organs}
        drugs = [self.subject.name] if self.subject else None
        return detect_signals(self.ungrouped, drugs=drugs, effects=classes, **options)

    def by_subgroup(self, drug: Any, effects: list[Any]) -> pd.DataFrame:
        return subgroups(
            self.ungrouped, drug, effects, **self._options_but("since", "known", "fdr")
        )

    def trend(self, drug: Any, effect: Any) -> pd.DataFrame:
        named = "pair" if self.subject and self.effects else "drug" if self.subject else "effect"
        return trend(
            self.ungrouped, drug, effect, named=named, **self._options_but("since", "known")
        )

    def interactions(self) -> pd.DataFrame:
        options = self._options_but("since", "known", "ignore", "min_cases")
        # A class would seem to interact with any drug that goes with its strongest member.
        found = interactions(self.given, **options)
        if self.subject:
            drugs = self.given.drug_names[self.subject.drugs]
            found = found[found[["drug", "other_drug"]].isin(list(drugs)).any(axis=1)]
        return found[found["effect"].isin(self.effects)] if self.effects else found

    def _options_but(self, *names: str) -> dict[str, Any]:
        return {name: value for name, value in self.options.items() if name not in names}
