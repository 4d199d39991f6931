"""Matrices in numpy, Parquet and Excel files."""

from __future__ import annotations

import io
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from gingham._base.labelled import LabelledMatrix
from gingham._base.runtime import count_threads
from gingham._io import excel
from gingham._io.files import (
    COMPRESSED_SUFFIXES,
    check_size,
    check_zip,
    choose_part,
    import_extra,
    read_bytes,
)
from gingham._io.matrices import headings
from gingham._io.matrices.delimited import find_dressed_numbers
from gingham._io.matrices.layouts import to_matrix
from gingham._io.matrices.options import Options, check_shape
from gingham._io.matrices.sheet import Sheet
from gingham._io.matrices.text import read_text_matrix
from gingham._io.text import Texts

_MAPPED_BYTES = 1 << 30


def read_npy(path: Path, options: Options) -> LabelledMatrix:
    """A large file is mapped and not loaded, so it may exceed memory."""
    file = unpacked(path)
    mapped = file is path and path.stat().st_size > _MAPPED_BYTES
    if mapped:
        return labelled(path, np.lib.format.open_memmap(path, "r"))
    with path.open("rb") if file is path else file as stream:
        return labelled(path, np.lib.format.read_array(stream, allow_pickle=False))


def read_npz(path: Path, options: Options) -> LabelledMatrix:
    """A scipy sparse matrix, or an array with optional `row_names` and `column_names`."""
    file = unpacked(path)
    check_zip(path, file)
    with np.lib.npyio.NpzFile(file) as arrays:
        if {"format", "shape", "data"} <= set(arrays):
            check_shape(path, arrays["shape"].tolist())
            return labelled(path, sp.load_npz(unpacked(path)))
        tables = {name: array for name, array in arrays.items() if np.ndim(array) == 2}
        values = tables[choose_part(path, "array", list(tables), options.part)]
        return labelled(path, values, arrays.get("row_names"), arrays.get("column_names"))


def read_parquet(path: Path, options: Options) -> LabelledMatrix:
    """A file or a folder of them. An index that pandas stored names the rows."""
    frame = _parquet_frame(path)
    index = frame.index
    # Row numbers are no names, even if a filter has left gaps in them.
    is_declared = any(index.names) or index.dtype.kind not in "iu"
    is_long = bool(options.long) or (index.nlevels, frame.shape[1]) == (2, 1)
    if is_declared and (is_long or options.row_names is False):
        names = [name or "" for name in index.names]
        frame, is_declared = frame.reset_index(names=names, allow_duplicates=True), False

    def as_text(positions: Any) -> list[Texts]:
        return [Texts.of(frame.iloc[:, j].astype(object).fillna("").to_numpy()) for j in positions]

    header = list(frame)
    outer = () if options.columns else headings.outer(range(len(header)))
    identifiers = {j for j in outer if headings.ends_in_id(str(header[j]))}
    texts = [
        j for j, dtype in enumerate(frame.dtypes) if dtype.kind not in "biuf" or j in identifiers
    ]
    numeric = sorted(set(range(len(header))) - set(texts))
    numbers = frame.iloc[:, numeric].to_numpy(float, na_value=np.nan)
    text = dict(zip(texts, as_text(texts), strict=True))
    sheet = Sheet(path, header, np.arange(len(frame)) + 1, numeric, numbers, text, as_text)
    words = [j for j in texts if (j or is_declared) and frame.dtypes.iloc[j].kind == "O"]
    find_dressed_numbers(sheet, words, options)
    if is_declared:
        sheet.row_names, options = index, replace(options, long=False)
    matrix = to_matrix(sheet, options)
    if isinstance(matrix.row_names, pd.RangeIndex) and len(index) == matrix.shape[0]:
        return replace(matrix, row_names=index, row_info=matrix.row_info.set_axis(index))
    return matrix


def _parquet_frame(path: Path) -> pd.DataFrame:
    parquet = import_extra(path, "pyarrow.parquet", "parquet")
    arrow = import_extra(path, "pyarrow", "parquet")
    if path.is_dir():
        source = parquet.ParquetDataset(path)
        shape = sum(part.count_rows() for part in source.fragments), len(source.schema)
        stored = sum(Path(file).stat().st_size for file in source.files)
    else:
        source = parquet.ParquetFile(unpacked(path))
        shape, stored = (source.metadata.num_rows, source.metadata.num_columns), path.stat().st_size
    check_shape(path, shape, dense=True)
    check_size(path, shape[0] * shape[1], stored)
    # Arrow has one pool of threads for the whole process.
    usual_threads = arrow.cpu_count()
    arrow.set_cpu_count(count_threads(None))
    try:
        table = source.read()
        for j, column in enumerate(table.schema):
            if arrow.types.is_decimal(column.type):
                table = table.set_column(j, column.name, table[j].cast("float64"))
        return table.to_pandas()
    finally:
        arrow.set_cpu_count(usual_threads)


def read_excel(path: Path, options: Options) -> LabelledMatrix:
    source, data = excel.sheet_as_text(path, options.part)
    options = replace(options, delimiter="\t", decimal=options.decimal or ".")
    return read_text_matrix(source, data, options)


def unpacked(path: Path) -> Any:
    return io.BytesIO(read_bytes(path)) if path.suffix.lower() in COMPRESSED_SUFFIXES else path


def labelled(path: Path, values: Any, *names: Any) -> LabelledMatrix:
    check_shape(path, values.shape)
    if sp.issparse(values):
        if hasattr(values, "check_format"):
            values.check_format(full_check=True)
        values = sp.csr_array(values)
    return LabelledMatrix(values, *names)
