"""A fitted model's blocks as a frame."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from gingham._blocks.cells import Cells
from gingham._blocks.families import FAMILIES
from gingham._blocks.solution import Solution


def summarise(found: Solution, tables: list[Cells], intervals: Any) -> pd.DataFrame:
    """A line per block, with the bounds of each parameter if there are `intervals`."""
    frames = []
    for at, table in enumerate(tables):
        rows, columns = np.indices(table.parameters.shape[:2]).reshape(2, -1)
        frame = {
            "table": at,
            "row_cluster": rows,
            "column_cluster": columns,
            "family": table.model.family,
            "n_rows": np.bincount(found.labels[0])[rows],
            "n_columns": np.bincount(table.labels)[columns],
        }
        for position, name in enumerate(_parameter_names(table)):
            frame[name] = table.parameters.reshape(len(rows), -1)[:, position]
            if intervals:
                bounds = intervals[at].reshape(len(rows), -1, 2)[:, position]
                frame[f"{name}_lower"], frame[f"{name}_upper"] = bounds.T
        frames.append(pd.DataFrame(frame))
    return pd.concat(frames, ignore_index=True)


def _parameter_names(table: Cells) -> list[str]:
    if table.categories is not None:
        levels = (f"{own:g}" if isinstance(own, float) else own for own in table.categories)
        return [f"probability_{level}" for level in levels]
    if table.model.column_effects is not None:
        return ["ratio"]
    return list(FAMILIES[table.model.family].parameters)
