"""`gingham bicluster`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from gingham import FLOC, ChengChurch
from gingham._labelled import LabelledMatrix
from gingham._reading import finish, format_of, read_stored
from gingham._report.page import first_of_each
from gingham._report.result import Input, Picture, Result, Table, count, some
from gingham.cli import _enrichment
from gingham.cli._matrices import annotated, prepared, settings_of, take_reading, take_steps
from gingham.preprocessing import Preprocessor, is_raw_counts

MOST_DRAWN = 6


def analyse(
    common: dict[str, Any],
    file: Path,
    method: str,
    as_is: bool,
    gene_sets: Path | None = None,
    **arguments: Any,
) -> Result:
    # AnnData keeps its genes in columns.
    arguments.setdefault("transpose", format_of(file) == ".h5ad")
    options, steps = take_reading(arguments), take_steps(arguments)
    model = FLOC() if method == "floc" else ChengChurch()
    if unknown := arguments.keys() - model.get_params():
        raise ValueError(f"--{min(unknown).replace('_', '-')} is not an option of {method}")
    sets = _enrichment.read(gene_sets)
    matrix = finish(file, read_stored(file, options), options)
    if not as_is and not steps.keys() & {"floor", "log", "counts_per"}:
        steps = _usual_steps(matrix) | steps
    matrix, given = prepared(file, matrix, steps)
    result = describe(model.set_params(**common, **arguments).fit(matrix), matrix, given)
    return _enrichment.add(result, sets, model.rows_, matrix, "bicluster")


def _usual_steps(matrix: LabelledMatrix) -> dict[str, Any]:
    """What a biologist does to raw counts. Adds a note on it, or on other skewed values."""
    if is_raw_counts(matrix):
        matrix.notes.append("these look like raw counts, so are normalised (--as-is prevents it)")
        return Preprocessor.for_counts(matrix).get_params()
    cells = matrix.values.data if sp.issparse(matrix.values) else matrix.values
    sample = cells.flat[:: 1 + cells.size // 100_000]
    if len(sample := sample[np.isfinite(sample)]):
        low, middle, high = np.quantile(sample, [0.01, 0.5, 0.99])
        if high > 100 and high - middle > 10 * (middle - low):
            floor = "--floor 20 " if sample.min() < 0 else ""
            matrix.notes.append(
                f"these look like intensities that are not logged: try {floor}--log"
            )
    return {}


def describe(model: Any, matrix: LabelledMatrix, given: Input) -> Result:
    found = len(model.rows_)
    summary = model.summary().reset_index()
    members = [model.get_names(index) for index in range(found)]
    summary["first_rows"] = pd.Series([some(rows) for rows, _ in members], dtype=object)
    bicluster, row = np.nonzero(model.rows_)
    rows = {
        "bicluster": bicluster,
        "row": matrix.row_names[row],
        "inverted": model.inverted_[model.rows_],
    }
    row_table = annotated(pd.DataFrame(rows), matrix.row_info, row)
    bicluster, column = np.nonzero(model.columns_)
    columns = pd.DataFrame({"bicluster": bicluster, "column": matrix.column_names[column]})
    column_table = annotated(columns, matrix.column_info, column)
    covered = f"{model.rows_.any(axis=0).sum():,} of {count(matrix.shape[0], 'row')}"
    caption = "The residue is the mean squared departure from a shared pattern; lower is tighter."
    return Result(
        "bicluster",
        f"Found {count(found, 'bicluster')}, with {covered}" if found else "Found no biclusters",
        [given],
        settings_of(model),
        {"n_biclusters": found},
        summary if model.inverted_rows else summary.drop(columns="inverted_rows"),
        [
            Table("biclusters", "Biclusters", summary, caption),
            *(
                Table(name, f"Their {name}", frame, excerpt=first_of_each(frame, "bicluster"))
                for name, frame in (("rows", row_table), ("columns", column_table))
            ),
        ],
        _pictures(model, matrix),
        {"model": model},
    )


def _pictures(model: Any, matrix: LabelledMatrix) -> list[Picture]:
    found = len(model.rows_)
    if not found:
        return [Picture("The matrix", lambda plot, ax: plot.matrix(matrix, ax=ax))]
    title = "The matrix, with " + ("the first ten biclusters" if found > 10 else "its biclusters")
    pictures = [
        Picture(title, lambda plot, ax: plot.before_and_after(model, matrix, ax=ax), (11, 5))
    ]
    for index in range(min(found, MOST_DRAWN)):
        pictures += _close_ups(model, matrix, index)
    if found > 1:
        pictures.append(Picture("Overlap", lambda plot, ax: plot.overlap(model, ax=ax)))
    return pictures


def _close_ups(model: Any, matrix: LabelledMatrix, index: int) -> list[Picture]:
    return [
        Picture(
            f"Bicluster {index}: its rows on its own columns and on others",
            lambda plot, ax: plot.bicluster(model, matrix, index, ax=ax),
        ),
        Picture(
            f"Bicluster {index}: the profile of each row",
            lambda plot, ax: plot.profiles(model, matrix, index, ax=ax),
        ),
    ]
