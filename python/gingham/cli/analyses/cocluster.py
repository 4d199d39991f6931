"""`gingham cocluster`."""

from __future__ import annotations

import time
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gingham import LatentBlockModel, MultipleLatentBlockModel
from gingham._base.labelled import LabelledMatrix
from gingham._blocks.data.mixed import is_mixed
from gingham._io.files import FileError
from gingham._io.matrices import read_file
from gingham._report.blocks.description import describe
from gingham._report.blocks.groups import Groups, Recurrence
from gingham._report.blocks.tables import for_model
from gingham._report.gene_sets import GeneSets
from gingham._report.result import Result
from gingham.cli.analyses.matrices import Source, take_steps
from gingham.cli.analyses.samples import SampleSheet, annotation, batch_labels
from gingham.cli.inputs import take_reading
from gingham.cli.progress import stage

_MOST_QUESTIONS = 500


def analyse(
    common: dict[str, Any],
    files: list[Path],
    stability: bool,
    gene_sets: Path | None = None,
    samples: Path | None = None,
    batch: str | None = None,
    known: str | None = None,
    **arguments: Any,
) -> Result:
    options, steps = take_reading(arguments), take_steps(arguments)
    sources = []
    for file in files:
        with stage(f"Reading {file.name}"):
            sources.append(Source.prepared(file, read_file(file, options), steps))
    first, inputs = sources[0], [source.given for source in sources]
    if samples:
        sheet = SampleSheet.read(samples, options.encoding)
        first.matrix, given = sheet.annotate(first.matrix, ["row", "column"])
        inputs.append(given)
    genes = first.matrix.row_info
    sets = GeneSets.match(gene_sets, genes, options.encoding) if gene_sets else None
    if len(sources) == 1 and "family" not in arguments:
        first.matrix = _as_survey_if_mixed(first.matrix)
    model, tables = _model_for(sources, common | arguments), [source.matrix for source in sources]
    labels = _labels_for(tables, batch, known)
    started = time.monotonic()
    with stage("Finding clusters"):
        X = list(map(for_model, tables)) if tables[1:] else for_model(first.matrix)
        model.fit(X, **labels)
    seconds = time.monotonic() - started
    with stage("Finding the overview"):
        groups = Groups(model, tables if tables[1:] else first.matrix, fit_params=labels)
    recurrence = _recurrence(groups, seconds) if stability else None
    with stage("Describing the groups"):
        result = describe(groups, inputs, sets, recurrence)
    result.settings |= {name: v for name, v in (("batch", batch), ("known", known)) if v}
    if batch is not None:
        result.remarks.append(f"The effects of {batch!r} were left out.")
    first.add_files(result, {"gingham": groups.coarse, "gingham_fine": model})
    return result


def _labels_for(
    tables: list[LabelledMatrix], batch: str | None, known: str | None
) -> dict[str, Any]:
    """What `fit` takes beside the data, from the first file's annotations."""
    rows, columns, labels = tables[0].row_info, tables[0].column_info, {}
    if batch is not None:
        if batch in columns and batch not in rows:
            raise ValueError(f"--batch: {batch!r} is about the columns; add `transpose=True`")
        labels["batch"] = batch_labels(rows, batch)
    if known is not None and known in columns and known not in rows:
        if _is_several_tables(tables[0].values):
            raise ValueError("--known: the columns of a survey of mixed answers take no labels")
        first = annotation(columns, known, "--known").to_numpy()
        labels["known_columns"] = [first, *[None] * len(tables[1:])] if tables[1:] else first
    elif known is not None:
        labels["known_rows"] = annotation(rows, known, "--known").to_numpy()
    return labels


def _as_survey_if_mixed(matrix: LabelledMatrix) -> LabelledMatrix:
    """Numbers that are answers of several kinds go to the model as a frame, for it to split."""
    if not isinstance(matrix.values, np.ndarray) or matrix.shape[1] > _MOST_QUESTIONS:
        return matrix
    frame = matrix.to_frame()
    return replace(matrix, values=frame) if frame.columns.is_unique and is_mixed(frame) else matrix


def _model_for(sources: list[Source], parameters: dict[str, Any]) -> Any:
    if family := parameters.pop("family", None):
        parameters["family"] = family[0] if len(family) == 1 else list(family)
    if any(source.matrix.absent == "missing" for source in sources):
        # So that `gingham apply` reads new files the same way.
        parameters["absent"] = "missing"
    mixed = [source.path for source in sources if _is_several_tables(source.matrix.values)]
    if mixed and len(sources) > 1:
        cause = "mixes kinds of answer, so cannot be one of several files; join them into one"
        raise FileError.at(mixed[0], None, f"{cause}, or give `text=annotations`")
    several = bool(mixed) or len(sources) > 1
    for name in "n_row_clusters", "n_column_clusters", "family":
        if isinstance(parameters.get(name), list) and (name == "n_row_clusters" or not several):
            raise ValueError(f"--{name.removeprefix('n_').replace('_', '-')} takes one value here")
    return (MultipleLatentBlockModel if several else LatentBlockModel)(**parameters)


def _is_several_tables(table: Any) -> bool:
    """A survey is one table if a column has every answer that any has, as with genotypes."""
    if not isinstance(table, pd.DataFrame):
        return False
    if any(dtype.kind in "biuf" for dtype in table.dtypes):
        return True
    levels = [set(column.dropna().unique()) for _, column in table.items()]
    return len(set().union(*levels)) > max(map(len, levels))


def _recurrence(groups: Groups, seconds: float) -> Recurrence | None:
    """Only if --max-time leaves room for a second fit that takes `seconds` too."""
    if groups.model.max_time is not None and 2 * seconds > groups.model.max_time:
        return None
    with stage("Fitting again from another seed"), warnings.catch_warnings():
        # They would be about a fit that the user never sees.
        warnings.simplefilter("ignore")
        return groups.recurrence()
