"""`gingham bicluster`."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from gingham import FLOC, ChengChurch
from gingham._base.labelled import LabelledMatrix
from gingham.cli.analyses import enrichment
from gingham.cli.analyses.matrices import annotated, prepared, settings_of, take_steps
from gingham.cli.inputs import read_genes, take_reading
from gingham.cli.report.page import first_of_each
from gingham.cli.report.result import Input, Picture, Result, Table, count, some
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
    options, steps = take_reading(arguments), take_steps(arguments)
    model = FLOC() if method == "floc" else ChengChurch()
    if unknown := arguments.keys() - model.get_params():
        raise ValueError(f"--{min(unknown).replace('_', '-')} is not an option of {method}")
    matrix = read_genes(file, options).with_explicit_gaps()
    if not as_is and not steps.keys() & {"floor", "log", "counts_per"}:
        steps = _usual_steps(matrix) | steps
    matrix, given = prepared(file, matrix, steps)
    sets = gene_sets and enrichment.match(gene_sets, matrix)
    result = describe(model.set_params(**common, **arguments).fit(matrix), matrix, given)
    if sets:
        enrichment.add(result, sets, model, "bicluster")
    return result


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
    found, summary = len(model.rows_), model.summary().reset_index()
    summary["first_rows"] = pd.Series(
        [some(model.row_names_[own]) for own in model.rows_], dtype=object
    )
    caption = "The residue is the mean squared departure from a shared pattern; lower is tighter."
    covered = f"{model.rows_.any(axis=0).sum():,} of {count(matrix.shape[0], 'row')}"
    headline = f"Found {count(found, 'bicluster')}, with {covered}"
    return Result(
        command="bicluster",
        headline=headline if found else "Found no biclusters",
        inputs=[given],
        settings=settings_of(model),
        findings={"n_biclusters": found},
        overview=summary if model.inverted_rows else summary.drop(columns="inverted_rows"),
        tables=[
            Table("biclusters", "Biclusters", summary, caption),
            _members("row", model.rows_, matrix.row_info, inverted=model.inverted_[model.rows_]),
            _members("column", model.columns_, matrix.column_info),
        ],
        pictures=list(_pictures(model, matrix)),
        models={"model": model},
    )


def _members(axis: str, masks: Any, info: pd.DataFrame, **marks: Any) -> Table:
    bicluster, member = np.nonzero(masks)
    frame = pd.DataFrame({"bicluster": bicluster, axis: info.index[member], **marks})
    frame = annotated(frame, info, member)
    return Table(f"{axis}s", f"Their {axis}s", frame, excerpt=first_of_each(frame, "bicluster"))


def _pictures(model: Any, matrix: LabelledMatrix) -> Iterator[Picture]:
    found = len(model.rows_)
    if not found:
        yield Picture("The matrix", "matrix", matrix)
        return
    which = "the first ten" if found > 10 else "its"
    yield Picture(f"The matrix, with {which} biclusters", "before_and_after", model, matrix)
    for index in range(min(found, MOST_DRAWN)):
        title = f"Bicluster {index}"
        yield Picture(
            f"{title}, on its own columns and on others", "bicluster", model, matrix, index
        )
        yield Picture(f"{title}: the profile of each row", "profiles", model, matrix, index)
    if found > 1:
        yield Picture("Overlap", "overlap", model)
