"""New files, read and prepared as a saved model's own data was."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gingham._base.labelled import LabelledMatrix
from gingham._base.words import count
from gingham._expression import LARGEST_LOGARITHM, Scale, scale_of, some_cells
from gingham._io import matching
from gingham._io.matrices import read_file
from gingham._io.options import Options
from gingham._report.blocks.tables import by_table, is_block_model
from gingham.cli.inputs import expression
from gingham.cli.inputs.matrices import read_genes
from gingham.cli.inputs.omics import JOINED
from gingham.preprocessing import repeated_steps


def names_by_file(model: Any, n_files: int) -> list[pd.Index]:
    """The names that each file is matched on. One file may hold a survey's several tables."""
    if not is_block_model(model):
        names = [model.row_names_]
    elif n_files == 1 and hasattr(model, "feature_names_in_"):
        names = [pd.Index(model.feature_names_in_)]
    else:
        names = by_table(model, "column_names_")
    if len(names) != n_files:
        raise ValueError(f"this model takes {count(len(names), 'file')}, not {n_files}")
    return names


def read(file: Path, options: Options, model: Any, names: pd.Index) -> LabelledMatrix:
    if is_block_model(model):
        if options.text is None and _knows_text(model):
            options = replace(options, text="data")
        if model.absent == "missing":
            options = replace(options, absent="missing")
        matrix, axis = read_file(file, options), "column"
    else:
        matrix, axis = read_genes(file, options).with_explicit_gaps(), "row"
    return matching.turned_to_match(matrix, names, axis) if options.transpose is None else matrix


def _knows_text(model: Any) -> bool:
    levels = (levels for levels in by_table(model, "categories_") if levels is not None)
    return any(isinstance(level, str) for each in levels for level in each)


def steps(model: Any, preparation: Any, matrix: LabelledMatrix) -> dict[str, Any]:
    if is_block_model(model):
        return {} if preparation is None else _repeated_steps(preparation, matrix)
    if preparation is not None and JOINED in preparation.steps_:
        raise ValueError(
            "the model was fitted to several files; give one table of any of their rows, prepared "
            "as they were, with --as-is"
        )
    if preparation is not None:
        # New samples are standardised by the old ones' scales, once their rows are matched.
        return _repeated_steps(preparation, matrix) | {"standardize": False}
    if getattr(model, "preparation_", None):
        # The model takes the logarithms itself.
        return {}
    # With no steps saved, a model of logarithms still needs them of the new data.
    if np.nanmax(np.abs(model.row_levels_), initial=0) > LARGEST_LOGARITHM:
        return {}
    steps = expression.usual_steps(matrix)
    return steps and steps | {"min_detected": 0, "most_variable": None}


def _repeated_steps(preparation: Any, matrix: LabelledMatrix) -> dict[str, Any]:
    """The saved steps, but for the choice of rows, which is the model's."""
    is_logged = scale_of(matrix.values) is Scale.EVEN and (some_cells(matrix.values) % 1).any()
    if preparation.counts_per is not None and is_logged:
        raise ValueError(
            "the model's data were counts, and these are not; give counts, or add --as-is "
            f"if these were already prepared like them ({'; '.join(preparation.steps_)})"
        )
    return repeated_steps(preparation)
