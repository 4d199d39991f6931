"""A fitted model's blocks as a frame."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gingham._blocks.fitted.solution import FittedTable, Solution


def summarise(solution: Solution, categories: list[NDArray[Any] | None]) -> pd.DataFrame:
    """A line per block, with the bounds of each parameter if there are intervals."""
    frames = []
    for at, table in enumerate(solution.tables):
        parameters, family = table.parameters(), table.plain.family
        rows, columns = np.indices(parameters.shape[:2]).reshape(2, -1)
        frame = {
            "table": at,
            "row_cluster": rows,
            "column_cluster": columns,
            "family": family.name,
            "n_rows": np.bincount(solution.rows.for_all(solution.row_labels))[rows],
            "n_columns": np.bincount(table.columns.for_all(table.column_labels))[columns],
        }
        names = _parameter_names(table, categories[at])
        if not family.nominal and family.parameter_names[:1] != tuple(names[:1]):
            frame[family.quantity] = family.means(parameters).ravel()
        for position, name in enumerate(names):
            frame[name] = parameters[rows, columns, position]
            if table.intervals is not None:
                bounds = table.intervals[rows, columns, position]
                frame[f"{name}_lower"], frame[f"{name}_upper"] = bounds.T
        frames.append(pd.DataFrame(frame))
    return pd.concat(frames, ignore_index=True)


def _parameter_names(table: FittedTable, categories: NDArray[Any] | None) -> list[str]:
    if categories is None:
        return list(table.plain.family.parameter_names)
    levels = (f"{level:g}" if isinstance(level, float) else level for level in categories)
    return [f"probability_{level}" for level in levels]
