"""The options and notes that hold for a matrix of any format."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import NDArray

from gingham._base.advice import option
from gingham._base.labelled import LabelledMatrix
from gingham._io.files import FileError, listed, reading
from gingham._io.options import Options, check_shape
from gingham._io.tables.exports import is_intensity
from gingham._io.tables.odd import SCALE_POINTS
from gingham._io.text import NUMBER

# A mass spectrometer's intensities pass this, so a zero among them is no small value.
_LEAST_INTENSITY = 1000


def finish(source: object, matrix: LabelledMatrix, options: Options) -> LabelledMatrix:
    is_survey = isinstance(matrix.values, pd.DataFrame)
    if not is_survey and (matrix.shape[1] == 0 or matrix.values.dtype.kind not in "biuf"):
        others = matrix.row_info.columns
        seen = f", only {listed(others)}" if len(others) else ""
        raise FileError.at(source, None, f"holds no columns of real numbers{seen}")
    check_shape(source, matrix.shape)
    if isinstance(matrix.values, np.ndarray):
        _note_identical_columns(matrix)
        matrix = _without_undetected(matrix) if options.absent != "zero" else matrix
    if sp.issparse(matrix.values) and options.absent == "missing":
        matrix.absent = "missing"
        matrix.notes.append("read absent pairs as missing")
    matrix = _with_coded_gaps(source, matrix, options)
    if options.transpose:
        matrix = matrix.transposed()
        matrix.notes.append("transposed")
    if options.name_by not in (None, matrix.row_names.name):
        matrix = _renamed(source, matrix, str(options.name_by))
    if is_survey:
        matrix.values = matrix.values.set_axis(matrix.row_names).set_axis(
            matrix.column_names, axis=1
        )
    return matrix


def with_dense_gaps(source: object, matrix: LabelledMatrix) -> LabelledMatrix:
    if sp.issparse(matrix.values):
        check_shape(source, matrix.shape, dense=True)
    with reading(source):
        return matrix.with_explicit_gaps()


def _note_identical_columns(matrix: LabelledMatrix) -> None:
    names = matrix.column_names
    if pairs := _identical_columns(matrix.values):
        shown = "; ".join(f"{str(names[a])!r} and {str(names[b])!r}" for a, b in pairs[:3])
        matrix.notes.append(f"identical in every row: {shown}{'; and more' * (len(pairs) > 3)}")


def _identical_columns(values: NDArray[Any]) -> list[tuple[int, int]]:
    """Pairs of columns that are the same in every row, and too varied to be so by chance."""
    sample = np.nan_to_num(np.asarray(values[:: 1 + len(values) // 64], float), posinf=0, neginf=0)
    sums = pd.Series(np.einsum("i,ij->j", np.sin(np.arange(len(sample)) + 1.0) / 100, sample))
    pairs = []
    for later in np.flatnonzero(sums.duplicated() & (sums != 0))[:100].tolist():
        earlier = int(np.argmax(sums == sums[later]))
        if len(np.unique(sample[:, later])) > SCALE_POINTS and np.array_equal(
            values[:, earlier], values[:, later], equal_nan=True
        ):
            pairs.append((earlier, later))
    return pairs


def _without_undetected(matrix: LabelledMatrix) -> LabelledMatrix:
    """MaxQuant and its like write 0 for what they did not quantify."""
    if not all(is_intensity(str(name)) for name in matrix.column_names):
        return matrix
    zeros = matrix.values == 0
    if (
        not zeros.any()
        or np.mean(matrix.values > _LEAST_INTENSITY) <= np.mean(matrix.values > 0) / 2
    ):
        return matrix
    advice = option(absent="zero") + " keeps them"
    note = f"read {zeros.sum():,} intensities of 0 as missing (" + advice + ")"
    return replace(
        matrix, values=np.where(zeros, np.nan, matrix.values), notes=[*matrix.notes, note]
    )


def _with_coded_gaps(source: object, matrix: LabelledMatrix, options: Options) -> LabelledMatrix:
    """NaN for the numeric codes of a missing value. If 0 is one, absent pairs are missing too."""
    texts = [str(code).replace(",", ".") for code in options.missing]
    codes = [float(text) for text in texts if NUMBER.fullmatch(text) or text.endswith("inf")]
    if not codes:
        return matrix
    values: Any = matrix.values
    if isinstance(values, pd.DataFrame):
        coded = values.isin(codes).to_numpy()
        values = values.mask(coded)
    else:
        stored = values.data if sp.issparse(values) else values
        coded = np.isin(stored, np.array(codes, np.result_type(stored, np.float32)))
        stored = np.where(coded, np.nan, stored)
        is_sparse = sp.issparse(values)
        values = (
            sp.csr_array((stored, values.indices, values.indptr), values.shape)
            if is_sparse
            else stored
        )
    note = f"read {coded.sum():,} cells of {' or '.join(f'{code:g}' for code in codes)} as missing"
    matrix = replace(matrix, values=values, notes=[*matrix.notes, note])
    if 0 in codes and sp.issparse(values):
        return with_dense_gaps(source, replace(matrix, absent="missing"))
    return matrix


def _renamed(source: object, matrix: LabelledMatrix, heading: str) -> LabelledMatrix:
    info, old = matrix.row_info, matrix.row_names
    if heading not in info.columns:
        choices = f"it has {listed(info.columns)}" if len(info.columns) else "it has none"
        raise FileError.at(source, None, f"has no annotation {heading!r}; {choices}")
    new = info[heading].astype("string").fillna("").to_numpy(object)
    names = pd.Index(np.where(np.isin(new, ["", "---"]), old.astype(str), new), name=heading)
    info = info.drop(columns=heading).assign(**{str(old.name or "id"): old}).set_axis(names)
    notes = [*matrix.notes, f"named rows by {heading!r}"]
    return replace(matrix, row_names=names, row_info=info, notes=notes)
