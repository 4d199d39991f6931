"""`--samples`, `--batch`, `--known` and `--weights`: annotations, and those that a fit is given."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from gingham._base.labelled import LabelledMatrix
from gingham._base.words import count
from gingham._io.files import listed
from gingham._io.samples import UNKNOWN, SampleSheet
from gingham._report.annotations import usable
from gingham._report.result import Input
from gingham.cli.inputs.surveys import is_several_tables


def with_sheet(
    matrix: LabelledMatrix, sheet: SampleSheet, axes: list[str]
) -> tuple[LabelledMatrix, Input]:
    """The matrix with the sheet's annotations, on whichever of `axes` the sheet is about."""
    infos = {axis: getattr(matrix, f"{axis}_info") for axis in axes}
    axis, added, note = sheet.lines_for(infos)
    notes = [note]
    if len(untested := added.columns.difference(usable(added).columns, sort=False)):
        notes.append(f"not tested, as neither numbers nor a few groups: {listed(untested)}")
    info = pd.concat([added, infos[axis].drop(columns=list(added), errors="ignore")], axis=1)
    size = f"{count(added.shape[1], 'annotation')}: {listed(added.columns)}"
    annotated = (
        replace(matrix, row_info=info) if axis == "row" else replace(matrix, column_info=info)
    )
    return annotated, Input(sheet.path.name, size, notes)


def annotation(info: pd.DataFrame, name: str, flag: str) -> pd.Series[Any]:
    if name not in info.columns:
        known = f"there are {listed(info.columns)}" if len(info.columns) else "add --samples FILE"
        raise ValueError(f"{flag}: the samples have no annotation {name!r}; {known}")
    return info[name].astype(object).mask(info[name].isin(UNKNOWN))


def batch_labels(info: pd.DataFrame, name: str) -> Any:
    """The annotation `name`, in which samples with no label form a batch of their own."""
    labels = pd.factorize(annotation(info, name, "--batch"), use_na_sentinel=False)[0]
    if len(np.unique(labels)) == len(labels):
        raise ValueError(f"--batch: {name!r} differs for every sample, so would leave nothing")
    return labels


def without_weights(matrix: LabelledMatrix, name: str | None) -> LabelledMatrix:
    """The matrix with the column of weights among its annotations, if it was read as data."""
    if name is None or name not in matrix.column_names:
        return matrix
    values, at = matrix.values, matrix.column_names.tolist().index(name)
    others = np.delete(np.arange(matrix.shape[1]), at)
    take: Any = values.iloc if isinstance(values, pd.DataFrame) else values
    weights = take[:, [at]]
    weights = weights.toarray() if sp.issparse(weights) else np.asarray(weights)
    row_info = matrix.row_info.assign(**{name: weights[:, 0]})
    names, info = matrix.column_names[others], matrix.column_info.iloc[others]
    return replace(
        matrix, values=take[:, others], row_info=row_info, column_names=names, column_info=info
    )


def labels_for(
    tables: list[LabelledMatrix], batch: str | None, known: str | None, weights: str | None
) -> dict[str, Any]:
    """What `fit` takes beside the data, from the first file's annotations."""
    rows, columns = tables[0].row_info, tables[0].column_info
    labels: dict[str, Any] = {}
    if weights is not None:
        labels["sample_weight"] = annotation(rows, weights, "--weights").to_numpy()
    if batch is not None:
        if batch in columns and batch not in rows:
            raise ValueError(f"--batch: {batch!r} is about the columns; add --transpose")
        labels["batch"] = batch_labels(rows, batch)
    if known is not None and known in columns and known not in rows:
        if is_several_tables(tables[0].values):
            raise ValueError("--known: the columns of a survey of mixed answers take no labels")
        first = annotation(columns, known, "--known").to_numpy()
        labels["known_columns"] = [first, *[None] * len(tables[1:])] if tables[1:] else first
    elif known is not None:
        labels["known_rows"] = annotation(rows, known, "--known").to_numpy()
    return labels
