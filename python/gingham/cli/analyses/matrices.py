"""The steps that `bicluster` and `cocluster` share: options, preparation and members."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from gingham._base.labelled import LabelledMatrix
from gingham.cli.report.result import Input, count
from gingham.preprocessing import Preprocessor

# They do not change the result, or are shown under another name.
_UNLISTED = ("n_jobs", "verbose", "random_state", "checkpoint")


def take_steps(arguments: dict[str, Any]) -> dict[str, Any]:
    """Removes the options about preprocessing, and gives those that were set as parameters."""
    steps = _take(arguments, ["floor", "log", "nonpositive", "most_variable", "standardize"])
    steps |= {"counts_per": 1e6} if arguments.pop("cpm", False) else {}
    return {name: value for name, value in steps.items() if value is not False}


def _take(arguments: dict[str, Any], names: list[str]) -> dict[str, Any]:
    return {name: arguments.pop(name) for name in names if name in arguments}


def prepared(
    name: str | Path, matrix: LabelledMatrix, steps: dict[str, Any]
) -> tuple[LabelledMatrix, Input]:
    size = size_of(matrix.values)
    if steps:
        matrix = Preprocessor(**steps).fit_transform(matrix)
    # A report gets shared, and the folders above a file are nobody else's business.
    return matrix, Input(Path(name).absolute().name, size, matrix.notes)


def size_of(values: Any) -> str:
    size = f"{count(values.shape[0], 'row')} x {count(values.shape[1], 'column')}"
    if sp.issparse(values):
        size, values = f"{size}, {count(values.nnz, 'stored cell')}", values.data
    bands = np.array_split(np.asarray(values), 1 + values.size // 2**22)
    gaps = sum(np.count_nonzero(pd.isna(band)) for band in bands)
    return f"{size}, {gaps:,} missing" if gaps else size


def settings_of(model: Any) -> dict[str, Any]:
    parameters = {
        name: value for name, value in model.get_params().items() if name not in _UNLISTED
    }
    return {"model": type(model).__name__} | parameters


def annotated(members: pd.DataFrame, info: pd.DataFrame, positions: Any) -> pd.DataFrame:
    """`members` with the annotations of the rows or columns at `positions`."""
    extra = info.iloc[positions].reset_index(drop=True)
    extra = extra.rename(columns={name: f"{name} (annotation)" for name in members})
    return pd.concat([members.reset_index(drop=True), extra], axis=1)
