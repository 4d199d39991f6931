"""Matrices in NumPy's and SciPy's files."""

from __future__ import annotations

import io
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from gingham._base.labelled import LabelledMatrix
from gingham._io.files import COMPRESSED_SUFFIXES, check_zip, choose_part, read_bytes
from gingham._io.options import Options, check_shape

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


def unpacked(path: Path) -> Any:
    return io.BytesIO(read_bytes(path)) if path.suffix.lower() in COMPRESSED_SUFFIXES else path


def labelled(path: object, values: Any, *names: Any) -> LabelledMatrix:
    check_shape(path, values.shape)
    if sp.issparse(values):
        if hasattr(values, "check_format"):
            values.check_format(full_check=True)
        values = sp.csr_array(values)
    return LabelledMatrix(values, *names)
