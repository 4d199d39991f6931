"""From a user's file to a `LabelledMatrix`."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
import scipy.sparse as sp

from gingham._base.labelled import LabelledMatrix
from gingham._io.files import FileError, format_of, listed, read_bytes, reading
from gingham._io.matrices.binary import READERS
from gingham._io.matrices.options import Options, check_shape
from gingham._io.matrices.sparse import MARKET_BANNER, find_10x_matrix, read_market
from gingham._io.matrices.text import read_text_matrix
from gingham._io.text import NUMBER, as_text


def read_matrix(
    path: str | os.PathLike[str],
    *,
    transpose: bool = False,
    missing: str | float | Sequence[str | float] = (),
    absent: Literal["zero", "missing"] = "zero",
    name_by: str | None = None,
    header: bool | None = None,
    row_names: bool | None = None,
    annotations: str | Sequence[str] | None = None,
    long: bool | Sequence[str] | None = None,
    part: str | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8",
) -> LabelledMatrix:
    """Read a matrix of numbers with its names and annotations.

    Takes delimited text (wide or long, PCL, featureCounts), GCT, GEO series matrices, Matrix
    Market, 10x folders, ``.npy``, ``.npz``, Excel, Parquet and ``.h5ad``, compressed or not.

    Parameters
    ----------
    path : path
    transpose : bool, default=False
        Swap rows and columns after reading.
    missing : str, number or list of them
        Codes for a missing value, such as ``-1``, beside empty fields, ``NA`` and the like.
    absent : {"zero", "missing"}, default="zero"
        What a pair means that a long table or sparse file leaves out. "missing" makes the
        result dense; to keep large ratings sparse, give ``absent`` to the block model instead.
    name_by : str, optional
        An annotation, such as a gene symbol, to name rows by wherever it is not empty.
    header, row_names : bool, optional
        Whether the first line and the first column hold names. By default the content decides.
    annotations : str or list of str, optional
        The columns that are not data although they hold numbers. By default ``Length``,
        ``GWEIGHT``, ``Start`` and the like. Columns of text are always annotations.
    long : bool or list of str, optional
        Whether each line is a row, a column and a value, or the headings of those columns.
    part : str, optional
        The Excel sheet, ``.npz`` array or ``.h5ad`` layer to read.
    delimiter, decimal : str, optional
        By default the content decides.
    encoding : str, default="utf-8"
        A byte-order mark overrules it.

    Returns
    -------
    LabelledMatrix
        Its ``notes`` say what was read and done.

    Raises
    ------
    ValueError
        If the file is ambiguous, malformed or too large, with its name, the line and the cause.
    """
    options = Options(
        transpose=transpose,
        missing=[missing] if isinstance(missing, str | Real) else list(missing),  # type: ignore[arg-type]
        absent=absent,
        name_by=name_by,
        header=header,
        row_names=row_names,
        annotations=[annotations] if isinstance(annotations, str) else annotations,
        long=long,
        part=part,
        delimiter=delimiter,
        decimal=decimal,
        encoding=encoding,
    )
    matrix = finish(path, read_stored(Path(path), options), options)
    if absent != "missing":
        return matrix
    check_shape(path, matrix.shape, dense=True)
    with reading(path):
        return matrix.with_explicit_gaps()


def read_stored(path: Path, options: Options) -> LabelledMatrix:
    """The matrix as the file lays it out. It has no columns if all the file's are text."""
    with reading(path):
        path.stat()
        if path.is_dir():
            path = find_10x_matrix(path)
    if reader := READERS.get(format_of(path)):
        with reading(path, f"a readable {format_of(path)} file"):
            return reader(path, options)
    data = as_text(path, read_bytes(path), options.encoding)
    if data.startswith(MARKET_BANNER) or format_of(path) == ".mtx":
        return read_market(path, data)
    return read_text_matrix(path, data, options)


def finish(source: object, matrix: LabelledMatrix, options: Options) -> LabelledMatrix:
    """Apply the options that hold for every format."""
    if matrix.shape[1] == 0 or matrix.values.dtype.kind not in "biuf":
        raise FileError.at(source, None, "holds no columns of real numbers")
    check_shape(source, matrix.shape)
    if len(matrix.row_info.columns):
        matrix.notes.append(f"kept as annotations, not data: {listed(matrix.row_info.columns)}")
    matrix = with_gaps(source, matrix, options)
    if options.transpose:
        values = matrix.values.T.tocsr() if sp.issparse(matrix.values) else matrix.values.T
        names = matrix.column_names, matrix.row_names, matrix.column_info, matrix.row_info
        matrix = LabelledMatrix(values, *names, [*matrix.notes, "transposed"], matrix.absent)
    return matrix if options.name_by is None else renamed(source, matrix, options.name_by)


def with_gaps(source: object, matrix: LabelledMatrix, options: Options) -> LabelledMatrix:
    """NaN for the numeric codes of a missing value, and for absent pairs if they are missing."""
    texts = [str(code).replace(",", ".") for code in options.missing]
    codes = [float(text) for text in texts if NUMBER.fullmatch(text) or text.endswith("inf")]
    values, notes = matrix.values, list(matrix.notes)
    if sp.issparse(values) and options.absent == "missing":
        matrix = replace(matrix, absent="missing")
        notes.append("read absent pairs as missing")
    elif sp.issparse(values) and 0 in codes:
        check_shape(source, values.shape, dense=True)
        cells = values.tocoo()
        with reading(source):
            values = np.full(values.shape, np.nan)
        values[cells.row, cells.col] = cells.data
        notes.append("read absent pairs as missing")
    if codes:
        stored: Any = values.data if sp.issparse(values) else values
        coded = np.isin(stored, np.array(codes, np.result_type(stored, np.float32)))
        stored = np.where(coded, np.nan, stored)
        sparse = sp.issparse(values)
        values = (
            sp.csr_array((stored, values.indices, values.indptr), values.shape)
            if sparse
            else stored
        )
        notes.append(
            f"read {coded.sum():,} cells of {' or '.join(f'{c:g}' for c in codes)} as missing"
        )
    return replace(matrix, values=values, notes=notes)


def renamed(source: object, matrix: LabelledMatrix, heading: str) -> LabelledMatrix:
    info, old = matrix.row_info, matrix.row_names
    if heading not in info.columns:
        choices = f"it has {listed(info.columns)}" if len(info.columns) else "it has none"
        raise FileError.at(source, None, f"has no annotation {heading!r}; {choices}")
    new = info[heading].astype("string").fillna("").to_numpy(object)
    names = pd.Index(np.where(np.isin(new, ["", "---"]), old.astype(str), new), name=heading)
    info = info.drop(columns=heading).assign(**{str(old.name or "id"): old}).set_axis(names)
    notes = [*matrix.notes, f"named rows by {heading!r}"]
    return replace(matrix, row_names=names, row_info=info, notes=notes)
