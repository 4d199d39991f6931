"""How a result's clusters follow the samples' annotations."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

import pandas as pd

from gingham._report.annotations import FDR, Associations, in_words
from gingham._report.result import Card, Table

_MOST_ANNOTATIONS, _MOST_LEVELS = 3, 12


def best_matches(
    found: Associations, name_of: Callable[[int], str]
) -> Iterator[tuple[Card, list[int]]]:
    """For each annotation that the sets follow: the set closest to each level, and those sets."""
    for number, (annotation, lines) in enumerate(islice(found.best_matches(), _MOST_ANNOTATIONS)):
        closest: list[Any] = list(lines.head(_MOST_LEVELS).itertuples())
        facts = [(line.level, f"{name_of(line.cluster)}: {in_words([line])}") for line in closest]
        card = Card(f"matches-{number}", f"Closest to each {annotation}", facts)
        yield card, [line.cluster for line in closest]


def table(found: pd.DataFrame) -> Table:
    caption = (
        f"Annotations that set a cluster apart, at a false discovery rate of {FDR:.0%}, and "
        "perfect matches. Overlap of its size samples have the level, which total have in all."
    )
    found = found.astype({"overlap": "Int64", "size": "Int64", "total": "Int64"})
    return Table("associations", "Annotations", found, caption, folded=True)
