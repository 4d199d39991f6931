"""Episodes on the page: a card for each, which unfolds to its signals."""

from __future__ import annotations

import pandas as pd

from gingham._base.words import count, some
from gingham._report.result import Card, Section, Table
from gingham._report.signals.tables import PAIR, filled

_MOST_CARDS = 100
_COLUMNS = [*PAIR, "episode_cases", "adjusted_ratio", "ratio_without_episode", "mark"]
_CAPTION = (
    "Clusters of like reports that each give several signals, as a lawsuit, a scare or a syndrome "
    "does. A ratio that stays high without its episode has other support."
)


def episode_section(pairs: pd.DataFrame, episodes: pd.DataFrame) -> Section:
    """In the order of their first signals."""
    lines = pairs[(pairs["signal"] | (len(pairs) == 1)) & pairs["episode"].notna()]
    by_number, cards = episodes.set_index("episode"), []
    for number in lines["episode"].unique()[:_MOST_CARDS]:
        episode = by_number.loc[number]
        size = f"{count(episode['n_reports'], 'report')}, {count(episode['n_signals'], 'signal')}"
        facts = [("drugs", some(episode["drugs"], 4)), ("effects", some(episode["effects"], 6))]
        if episode["period"]:
            facts.append(("period", f"{episode['period']}, most in {episode['peak']}"))
        frames = {"Signals": filled(lines[lines["episode"] == number], _COLUMNS)}
        cards.append(Card(f"episode-{number}", f"Episode {number}: {size}", facts, frames=frames))
    return Section("episode-cards", "Episodes", _CAPTION, cards, tiled=True)


def episode_table(episodes: pd.DataFrame) -> Table:
    """Each one's signals are the lines of signals.csv that have its number."""
    names = {
        kind: ["; ".join(map(str, of)) for of in episodes[kind]] for kind in ("drugs", "effects")
    }
    frame = episodes.drop(columns=["signals", "ids"]).assign(**names)
    return Table("episodes", "Episodes", frame, _CAPTION, filled(frame), True, 100_000)
