"""Whether a file is one table to a block model, or a survey that it must split."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from gingham._base.labelled import LabelledMatrix
from gingham._blocks.surveys import is_mixed

_MOST_QUESTIONS = 500


def as_survey_if_mixed(matrix: LabelledMatrix) -> LabelledMatrix:
    """Numbers that are answers of several kinds go to the model as a frame, for it to split."""
    if not isinstance(matrix.values, np.ndarray) or matrix.shape[1] > _MOST_QUESTIONS:
        return matrix
    frame = matrix.to_frame()
    return replace(matrix, values=frame) if frame.columns.is_unique and is_mixed(frame) else matrix


def is_several_tables(table: Any) -> bool:
    """A survey is one table if a column has every answer that any has, as with genotypes."""
    if not isinstance(table, pd.DataFrame):
        return False
    if any(dtype.kind in "biuf" for dtype in table.dtypes):
        return True
    levels = [set(column.dropna().unique()) for _, column in table.items()]
    return len(set().union(*levels)) > max(map(len, levels))
