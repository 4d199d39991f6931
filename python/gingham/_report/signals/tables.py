"""The tables behind a list of signals, each short enough for a spreadsheet."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from gingham import pharmacovigilance as pv
from gingham._report.common import first_of_each
from gingham._report.result import Table

#: Excel and LibreOffice have 2**20 rows, of which the header takes one.
SPREADSHEET_LINES = 2**20 - 1

PAIR = ["drug", "effect", "observed"]
RATIO = ["adjusted_ratio", "adjusted_lower", "adjusted_upper"]
CRUDE = ["ror", "ror_lower", "ror_upper", "ic", "ic025"]
_REMARKS = ["serious", "duplicates", "inseparable_from", "mark"]
_EXPLAINED = [*PAIR, "expected", "prr", "ic025", *RATIO, "verdict", "explained_by"]
_SEARCHED = [*PAIR, "prr", *RATIO, "verdict"]
_CASES = [
    *("drug", "effect", "id", "age", "sex", "year", "reporter", "country", "outcome", "role"),
    *("indication", "onset_days", "dechallenge", "other_drugs", "other_effects", "duplicate_of"),
]
_SEARCHED_CASES = 3


def is_narrowed(pairs: pd.DataFrame) -> bool:
    """Whether a drug or an effect was asked about."""
    return "drug" in pairs.attrs or "effect" in pairs.attrs


def are_entries(pairs: pd.DataFrame) -> pd.Series[bool]:
    """All lines but the later ones of an episode."""
    return pairs["episode"].isna() | ~pairs["episode"].duplicated()


def entries(signals: pd.DataFrame) -> pd.DataFrame:
    """The list to read: an episode is one entry, its first signal, with their number.

    One drug's or one effect's signals are all listed, with ROR and IC.
    """
    signals = _with_episodes(signals)
    if is_narrowed(signals):
        return signals[columns_for(signals)]
    sizes = signals.groupby("episode")["signal"].transform("size")
    lines = signals.assign(its_signals=sizes.astype("Int64"))[are_entries(signals)]
    return lines.filter(columns_for(lines))


def _with_episodes(pairs: pd.DataFrame) -> pd.DataFrame:
    """With the episodes as numbers, and a second ratio only where there is one."""
    without = pairs["ratio_without_episode"].where(pairs["episode"].notna())
    return pairs.assign(episode=pairs["episode"].astype("Int64"), ratio_without_episode=without)


def columns_for(pairs: pd.DataFrame) -> list[str]:
    crude = CRUDE if is_narrowed(pairs) else []
    # The episode stands early, where a narrow terminal still shows it.
    names = ["drug", "effect", "episode", "observed", *RATIO, *crude]
    names += ["its_signals", "ratio_without_episode", *_REMARKS]
    return [name for name in names if name in pairs]


def filled(frame: pd.DataFrame, columns: list[str] | None = None) -> pd.DataFrame:
    """Those of the columns, or of all, that the frame has, with something in them."""
    shown = frame if columns is None else frame.filter(columns)
    return shown.dropna(axis=1, how="all") if len(shown) else shown


def reviewed(pairs: pd.DataFrame) -> pd.DataFrame:
    """The pairs whose cases are listed. One that was asked about is, whatever its verdict."""
    if pairs.attrs.keys() >= {"drug", "effect"} or len(pairs) == 1:
        return pairs
    is_possible = (pairs["verdict"] == "possible") & ("drug" in pairs.attrs)
    return pairs[pairs["signal"] | is_possible]


def shortened(table: Table, most: int | None) -> Table:
    if most is None or len(table.frame) <= most:
        return table
    caption = f"{table.caption} The file has the first {most:,} lines; --all-lines writes all."
    return replace(table, frame=table.frame.head(most), caption=caption)


def signal_table(pairs: pd.DataFrame) -> Table:
    signals = pairs[pairs["signal"]]
    caption = "By the lower limit of the adjusted ratio; marked ones last."
    excerpt = entries(signals).join(signals.filter(["organ_class", "new", "q_value"]))
    if "drug" in pairs.attrs:
        excerpt = excerpt.drop(columns="drug")
    if len(excerpt) < len(signals):
        caption += " An episode is shown by its first signal."
    return Table("signals", "Signals", signals, caption, filled(excerpt))


def further_tables(
    reports: pv.Reports | None, pairs: pd.DataFrame, episodes: pd.DataFrame | None, most: int | None
) -> Iterator[Table]:
    possible = pairs[pairs["verdict"] == "possible"]
    caption = "Not flagged, but with enough cases and an interval above 1. Many are chance."
    excerpt = filled(_with_episodes(possible), columns_for(pairs))
    yield Table("possible", "Possible signals", possible, caption, excerpt, True, 200_000)

    if len(copied := pairs[pairs["signal_with_duplicates"]]):
        caption = "These would be signals if their probable duplicates were different patients."
        excerpt = copied[[*PAIR, "duplicates", *RATIO, "verdict"]]
        yield Table(
            "duplicated", "Signals but for duplicates", copied, caption, excerpt, True, 100_000
        )

    is_searched = pairs["observed"] >= _SEARCHED_CASES
    written, caption = pairs, "The file has every reported pair, and the page those with 3 cases."
    if most is not None and len(pairs) > most:
        written = pairs[is_searched | pairs["signal"]]
        caption = "The pairs with 3 cases or more; --all-lines writes the rest too."
    searched = pairs.loc[is_searched, _SEARCHED]
    yield Table("pairs", "All pairs", written, caption, searched, True, 3_000_000)

    explained = pairs.loc[pairs["verdict"].isin(["bystander", "strata"]), _EXPLAINED]
    explained = explained.sort_values("ic025", ascending=False, kind="stable")
    caption = (
        "Another drug, or the strata, could account for these excesses. That does not clear the "
        "drug: two drugs that are taken together may both cause an effect."
    )
    yield Table("explained", "Open to another explanation", explained, caption, None, True, 200_000)
    if reports is None:
        return

    yield _cases(reports, reviewed(pairs), episodes, most)
    if len(reports.unmapped):
        names, caption = reports.unmapped.reset_index(), "Names with no known active ingredient."
        yield Table("unmapped", "Unmapped names", names, caption, None, True, 100_000)


def _cases(
    reports: pv.Reports, pairs: pd.DataFrame, episodes: pd.DataFrame | None, most: int | None
) -> Table:
    pairs = pairs[
        pairs["effect"].isin(reports.effect_names) & pairs["drug"].isin(reports.drug_names)
    ]
    caption, each = "The reports behind each signal.", None
    if most is not None and pairs["observed"].sum() > most:
        # The lines that it takes to list 1, 2, 3 and so on of the cases of each pair.
        lines = np.cumsum(len(pairs) - np.cumsum(np.bincount(pairs["observed"])))
        each = max(int(np.searchsorted(lines, most, side="right")), 1)
        caption = f"The first {each:,} reports behind each signal; --all-lines writes all."
    cases = reports.cases_of(pairs, each)
    cases = cases.assign(duplicate=cases["duplicate_of"].notna()).reset_index(drop=True)
    if episodes is not None and len(episodes):
        members = episodes.explode("ids").drop_duplicates("ids").set_index("ids")["episode"]
        cases["episode"] = cases["id"].map(members).astype("Int64")
    excerpt = filled(first_of_each(cases, ["drug", "effect"]), _CASES)
    return Table("cases", "Cases", cases, caption, excerpt, True, 600_000)
