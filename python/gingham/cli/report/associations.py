"""The parts of a result that tell how its clusters follow the samples' annotations."""

from __future__ import annotations

from collections.abc import Callable

import pandas as pd

from gingham._findings.annotations import FDR, Associations
from gingham.cli.report.result import Card, Table

_MOST_ANNOTATIONS, _MOST_LEVELS = 3, 12


def best_matches(associations: Associations, name_of: Callable[[int], str]) -> list[Card]:
    """For each annotation that the clusters follow, the one closest to each of its levels."""
    cards: list[Card] = []
    for annotation, lines in list(associations.best_matches())[:_MOST_ANNOTATIONS]:
        facts = [
            (
                str(line["level"]),
                f"{name_of(line['cluster'])}: {line['overlap']:,.0f} of {line['size']:,.0f} "
                f"are {line['level']} ({line['total']:,.0f} in all)",
            )
            for line in lines.head(_MOST_LEVELS).to_dict("records")
        ]
        cards.append(Card(f"matches-{len(cards)}", f"Closest to each {annotation}", facts))
    return cards


def table(found: pd.DataFrame) -> Table:
    caption = (
        f"Annotations that set a cluster apart, at a false discovery rate of {FDR:.0%}, and "
        "perfect matches. Overlap of its size samples have the level, which total have in all."
    )
    found = found.astype({"overlap": "Int64", "size": "Int64", "total": "Int64"})
    return Table("associations", "Annotations", found, caption, folded=True)
