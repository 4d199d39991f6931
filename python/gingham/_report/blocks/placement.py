"""New rows in a model's clusters, as a result."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gingham._base.labelled import LabelledMatrix
from gingham._base.words import count, some
from gingham._report.annotations import Associations, usable
from gingham._report.common import annotated, settings_of
from gingham._report.result import Card, Input, Result, Section, Table

_MOST_PRINTED = 12


def describe(
    model: Any,
    shares: NDArray[np.float64],
    info: pd.DataFrame,
    known: list[NDArray[np.bool_]],
    inputs: list[Input],
) -> Result:
    """`info` has a line of annotations for each row, and `known` marks each file's columns."""
    labels = shares.argmax(axis=1)
    rows = pd.DataFrame({"row": info.index, "cluster": labels})
    rows = annotated(rows.assign(probability=shares.max(axis=1)), info, slice(None))
    members = np.arange(shares.shape[1])[:, None] == labels
    associations, sizes = Associations(members, usable(info)), members.sum(axis=1)
    cards = [
        Card(
            f"cluster-{cluster}",
            f"Cluster {cluster}: {count(sizes[cluster], 'row')}",
            [("rows", some(info.index[members[cluster]])), *associations.in_words(cluster)],
        )
        for cluster in np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    ]
    matched = np.concatenate(known)
    return Result(
        command="apply",
        headline=f"Placed {count(len(labels), 'row')} in {len(cards):,} of the model's "
        f"{count(len(sizes), 'cluster')}",
        inputs=inputs,
        settings=settings_of(model),
        findings={"n_matched": int(matched.sum()), "n_expected": len(matched)},
        overview=pd.DataFrame({"cluster": np.arange(len(sizes)), "size": sizes}),
        tables=[Table("rows", "Rows", rows)],
        digest=cards[:_MOST_PRINTED],
        sections=[Section("clusters", "Clusters", cards=cards)],
    )


def filled_table(
    name: str, filled: LabelledMatrix | pd.DataFrame, known: NDArray[np.bool_], is_prepared: bool
) -> Table:
    """A file's `known` columns, with the model's expected value in each gap."""
    frame = (filled.to_frame() if isinstance(filled, LabelledMatrix) else filled).loc[:, known]
    frame = frame.reset_index(names=frame.index.name or "row", allow_duplicates=True)
    scale = " They are on the prepared scale." if is_prepared else ""
    return Table(name, "Filled in", frame, f"Gaps hold what the model expects.{scale}")
