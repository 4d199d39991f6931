"""A file laid out as a model's data was: turned, and matched by name."""

from __future__ import annotations

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import NDArray

from gingham._base.labelled import LabelledMatrix
from gingham._base.names import has_names
from gingham._base.words import count
from gingham._io.files import FileError, listed
from gingham._io.names import best_positions

# Fewer shared names than the first share are chance; fewer than the second deserve a warning.
_LEAST_MATCHED, _WELL_MATCHED = 0.05, 0.8


def turned_to_match(matrix: LabelledMatrix, names: pd.Index, axis: str) -> LabelledMatrix:
    """The matrix, transposed if `names` lie on the other axis than `axis`."""
    matched = {
        side: (best_positions(info, names) >= 0).sum() if has_names(info.index) else 0
        for side, info in (("row", matrix.row_info), ("column", matrix.column_info))
    }
    if matched[axis] == max(matched.values()) or isinstance(matrix.values, pd.DataFrame):
        return matrix
    matrix = matrix.transposed()
    matrix.notes.append(f"transposed, so that its {axis}s are the model's")
    return matrix


def locate(path: Path, info: pd.DataFrame, names: pd.Index, axis: str) -> tuple[Any, str]:
    """Where each of the model's `names` is in the file, or -1; and a note on it."""
    if not has_names(names) or (not has_names(info.index) and len(info) == len(names)):
        if len(info) != len(names):
            cause = f"has {count(len(info), axis)}, but the model has {len(names):,} and no names"
            raise FileError.at(path, None, cause)
        return np.arange(len(names)), f"took its {count(len(names), axis)} in order"
    found = best_positions(info, names)
    matched = int((found >= 0).sum())
    note = f"matched {matched:,} of the model's {count(len(names), axis)} by name"
    if matched < _LEAST_MATCHED * len(names):
        examples = f"the model has {listed(names[:3])} and this has {listed(info.index[:3])}"
        raise FileError.at(path, None, f"{note}: {examples}")
    if matched < _WELL_MATCHED * len(names):
        warnings.warn(f"{path.name} {note}, so the results are less sure", stacklevel=2)
    return found, note


def with_model_columns(path: Path, matrix: LabelledMatrix, names: pd.Index) -> tuple[Any, Any]:
    """A table of the columns `names`, and which of them the file has. Adds a note.

    The others are gaps; in a sparse file they are pairs that it leaves out.
    """
    if sp.issparse(matrix.values):
        found, note = locate(path, matrix.column_info, names, "column")
        matrix.notes.append(note)
        values = _sparse_columns(matrix.values, found)
        return LabelledMatrix(values, matrix.row_names, names, absent=matrix.absent), found >= 0
    # In a file of a few lines, a column of answers can pass for names or annotations.
    cells = matrix.values if isinstance(matrix.values, pd.DataFrame) else matrix.to_frame()
    aside = matrix.row_info.assign(**{str(matrix.row_names.name): matrix.row_names})
    aside = aside.loc[:, aside.columns.isin(names.difference(cells.columns, sort=False))]
    info = matrix.column_info
    if aside.shape[1]:
        cells = pd.concat([cells, aside.set_axis(cells.index)], axis=1)
        info = pd.DataFrame(index=cells.columns)
    found, note = locate(path, info, names, "column")
    matrix.notes.append(note)
    cells = cells.set_axis(range(cells.shape[1]), axis=1).reindex(columns=found)
    return cells.set_axis(names, axis=1), found >= 0


def _sparse_columns(values: sp.csr_array, found: NDArray[np.intp]) -> sp.csr_array:
    """Position -1 picks an empty column."""
    height, width = values.shape
    padded = sp.csr_array((values.data, values.indices, values.indptr), (height, width + 1))
    return padded[:, found]
