"""Matrices in numpy, AnnData, Parquet and Excel files."""

from __future__ import annotations

import io
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from gingham._base.labelled import LabelledMatrix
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
from gingham._io.matrices.delimited import check_text
from gingham._io.matrices.layouts import to_matrix
from gingham._io.matrices.options import Options, check_shape
from gingham._io.matrices.sheet import Sheet
from gingham._io.matrices.text import read_text_matrix

_MAPPED_BYTES = 1 << 30


def read_npy(path: Path, options: Options) -> LabelledMatrix:
    """A large file is mapped and not loaded, so it may exceed memory."""
    file = _unpacked(path)
    mapped = file is path and path.stat().st_size > _MAPPED_BYTES
    if mapped:
        return _labelled(path, np.lib.format.open_memmap(path, "r"))
    with path.open("rb") if file is path else file as stream:
        return _labelled(path, np.lib.format.read_array(stream, allow_pickle=False))


def read_npz(path: Path, options: Options) -> LabelledMatrix:
    """A scipy sparse matrix, or an array with optional `row_names` and `column_names`."""
    file = _unpacked(path)
    check_zip(path, file)
    with np.lib.npyio.NpzFile(file) as arrays:
        if {"format", "shape", "data"} <= set(arrays):
            check_shape(path, arrays["shape"].tolist())
            return _labelled(path, sp.load_npz(_unpacked(path)))
        tables = {name: array for name, array in arrays.items() if np.ndim(array) == 2}
        values = tables[choose_part(path, "array", list(tables), options.part)]
        return _labelled(path, values, arrays.get("row_names"), arrays.get("column_names"))


def read_h5ad(path: Path, options: Options) -> LabelledMatrix:
    """Observations by variables, as stored."""
    h5py, anndata = import_extra(path, "h5py", "h5ad"), import_extra(path, "anndata", "h5ad")
    with h5py.File(_unpacked(path), "r") as file:
        parts = {"X": "X", **{name: f"layers/{name}" for name in file.get("layers", ())}}
        part = parts[choose_part(path, "layer", list(parts), options.part or "X")]
        groups = [file[name] for name in (part, "obs", "var")]
        check_size(path, sum(map(_stored_bytes, groups)), path.stat().st_size)
        values, obs, var = map(anndata.io.read_elem, groups)
    return _labelled(path, values, obs.index, var.index, obs, var)


def read_parquet(path: Path, options: Options) -> LabelledMatrix:
    file = import_extra(path, "pyarrow.parquet", "parquet").ParquetFile(_unpacked(path))
    shape = file.metadata.num_rows, file.metadata.num_columns
    check_shape(path, shape, dense=True)
    check_size(path, shape[0] * shape[1], path.stat().st_size)
    frame = file.read().to_pandas()
    if not isinstance(frame.index, pd.RangeIndex):
        frame = frame.reset_index(
            names=[name or "" for name in frame.index.names], allow_duplicates=True
        )

    def as_typed(position: int) -> pd.Categorical[Any]:
        codes, names = pd.factorize(frame.iloc[:, position].astype(object).fillna(""))
        return pd.Categorical.from_codes(codes, names)

    data = [j for j, name in enumerate(frame) if not headings.is_annotation(str(name), options)]
    kinds = [dtype.kind for dtype in frame.dtypes]
    numeric = [j for j in data if kinds[j] in "biuf"]
    text = {j: as_typed(j) for j in sorted(set(range(len(kinds))) - set(numeric))}
    numbers = frame.iloc[:, numeric].to_numpy(float, na_value=np.nan)
    sheet = Sheet(path, list(frame), np.arange(len(frame)) + 1, numeric, numbers, text, as_typed)
    check_text(sheet, [j for j in data if j and j in text], options)
    return to_matrix(sheet, options)


def read_excel(path: Path, options: Options) -> LabelledMatrix:
    source, data = excel.sheet_as_text(path, options.part)
    options = replace(options, delimiter="\t", decimal=options.decimal or ".")
    return read_text_matrix(source, data, options)


READERS: dict[str, Callable[[Path, Options], LabelledMatrix]] = {
    ".npy": read_npy,
    ".npz": read_npz,
    ".h5ad": read_h5ad,
    **dict.fromkeys((".parquet", ".pq"), read_parquet),
    **dict.fromkeys(excel.SUFFIXES, read_excel),
}


def _unpacked(path: Path) -> Any:
    return io.BytesIO(read_bytes(path)) if path.suffix.lower() in COMPRESSED_SUFFIXES else path


def _labelled(path: Path, values: Any, *names: Any) -> LabelledMatrix:
    check_shape(path, values.shape)
    if sp.issparse(values):
        if hasattr(values, "check_format"):
            values.check_format(full_check=True)
        values = sp.csr_array(values)
    return LabelledMatrix(values, *names)


def _stored_bytes(node: Any) -> int:
    return sum(map(_stored_bytes, node.values())) if hasattr(node, "values") else node.nbytes
