"""The columns that set each row cluster apart from all other rows."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gingham import _core
from gingham._blocks.fitted.prediction import Predictor
from gingham._blocks.table_model import Floats


def markers(
    predictor: Predictor,
    names: list[pd.Index],
    categories: list[NDArray[Any] | None],
    top: int,
) -> pd.DataFrame:
    """For each cluster, the `top` columns whose difference is the most standard errors."""
    lines, rule = [], _core.Rule.given(predictor.fitted_labels())
    for at, table in enumerate(predictor.tables):
        inside, outside, strength = table.model.family.contrasts(table, rule)
        levels = categories[at] if table.plain.family.nominal else None
        kept = predictor.solution.tables[at].columns
        in_full = kept.of(np.arange(len(names[at])))
        # A sum of many genes is no marker.
        strength = strength[: len(strength) - kept.pools]
        for cluster, column, level in _strongest(strength, top):
            lines.append(
                {
                    "cluster": cluster,
                    "name": names[at][in_full[column]],
                    "effect": inside[column, level, cluster] - outside[column, level, cluster],
                    "inside": inside[column, level, cluster],
                    "outside": outside[column, level, cluster],
                    "level": levels[level] if levels is not None else None,
                    "table": at,
                    "column": int(in_full[column]),
                    "strength": strength[column, level, cluster],
                }
            )
    headings = ["cluster", "name", "effect", "inside", "outside", "level", "table", "column"]
    frame = pd.DataFrame(lines, columns=[*headings, "strength"])
    frame = frame.sort_values(["cluster", "strength"], ascending=[True, False], kind="stable")
    return frame.groupby("cluster").head(top).reset_index(drop=True)


def _strongest(strength: Floats, top: int) -> Iterator[tuple[int, int, int]]:
    """Each cluster's strongest columns, each with its strongest level."""
    levels, best = strength.argmax(axis=1), strength.max(axis=1)
    for cluster, strengths in enumerate(best.T):
        for column in np.argsort(-strengths, kind="stable")[:top]:
            if strengths[column] > 0:
                yield cluster, int(column), int(levels[column, cluster])
