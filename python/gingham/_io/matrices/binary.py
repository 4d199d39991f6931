"""Matrices in numpy, AnnData, Parquet and Excel files."""

from __future__ import annotations

import csv
import importlib
import io
import re
import zipfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from gingham._base.labelled import LabelledMatrix
from gingham._io.files import COMPRESSED_SUFFIXES, FileError, check_size, read_bytes
from gingham._io.matrices import headings
from gingham._io.matrices.delimited import check_text
from gingham._io.matrices.layouts import to_matrix
from gingham._io.matrices.options import Options, check_shape, choose_part
from gingham._io.matrices.sheet import Sheet
from gingham._io.matrices.text import read_text_matrix

_MAPPED_BYTES = 1 << 30
_MAX_SHEET_CELLS = 100_000_000


class MissingExtraError(ImportError, ValueError):
    """A file needs a library that is not installed."""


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
    _check_zip(path, file)
    with np.lib.npyio.NpzFile(file) as arrays:
        if {"format", "shape", "data"} <= set(arrays):
            check_shape(path, arrays["shape"].tolist())
            return _labelled(path, sp.load_npz(_unpacked(path)))
        tables = {name: array for name, array in arrays.items() if np.ndim(array) == 2}
        values = tables[choose_part(path, "array", list(tables), options)]
        return _labelled(path, values, arrays.get("row_names"), arrays.get("column_names"))


def read_h5ad(path: Path, options: Options) -> LabelledMatrix:
    """Observations by variables, as stored."""
    h5py, anndata = _extra(path, "h5py", "h5ad"), _extra(path, "anndata", "h5ad")
    with h5py.File(_unpacked(path), "r") as file:
        parts = {"X": "X", **{name: f"layers/{name}" for name in file.get("layers", ())}}
        part = parts[
            choose_part(path, "layer", list(parts), replace(options, part=options.part or "X"))
        ]
        groups = [file[name] for name in (part, "obs", "var")]
        check_size(path, sum(map(_stored_bytes, groups)), path.stat().st_size)
        values, obs, var = map(anndata.io.read_elem, groups)
    return _labelled(path, values, obs.index, var.index, obs, var)


def read_parquet(path: Path, options: Options) -> LabelledMatrix:
    file = _extra(path, "pyarrow.parquet", "parquet").ParquetFile(_unpacked(path))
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
    """A sheet goes through the text reader, so that the same rules and messages hold."""
    calamine, file = _extra(path, "python_calamine", "excel"), io.BytesIO(read_bytes(path))
    if zipfile.is_zipfile(file):
        _check_zip(path, file)
        _check_sheet_sizes(path, file)
    file.seek(0)
    book = calamine.load_workbook(file)
    sheets = {name: book.get_sheet_by_name(name) for name in book.sheet_names}
    tables = [name for name, sheet in sheets.items() if min(sheet.height, sheet.width) > 1]
    name = choose_part(path, "sheet", tables, options)
    text = io.StringIO()
    text.write("\n" * sheets[name].start[0])
    csv.writer(text, delimiter="\t").writerows(map(_cell_texts, sheets[name].to_python()))
    options = replace(options, delimiter="\t", decimal=options.decimal or ".")
    return read_text_matrix(f"{path}, sheet {name!r}", text.getvalue().encode(), options)


READERS: dict[str, Callable[[Path, Options], LabelledMatrix]] = {
    ".npy": read_npy,
    ".npz": read_npz,
    ".h5ad": read_h5ad,
    **dict.fromkeys((".parquet", ".pq"), read_parquet),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), read_excel),
}


def _extra(path: Path, module: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError:
        package = module.partition(".")[0].replace("_", "-")
        packages = "anndata" if extra == "h5ad" else package
        remedy = f"pip install {packages}  (it is the extra gingham[{extra}])"
        raise MissingExtraError(f"{path}: reading this needs {packages}; run: {remedy}") from None


def _unpacked(path: Path) -> Any:
    return io.BytesIO(read_bytes(path)) if path.suffix.lower() in COMPRESSED_SUFFIXES else path


def _labelled(path: Path, values: Any, *names: Any) -> LabelledMatrix:
    check_shape(path, values.shape)
    if sp.issparse(values):
        if hasattr(values, "check_format"):
            values.check_format(full_check=True)
        values = sp.csr_array(values)
    return LabelledMatrix(values, *names)


def _check_zip(path: Path, file: Any) -> None:
    with zipfile.ZipFile(file) as archive:
        size = sum(member.file_size for member in archive.infolist())
    check_size(path, size, path.stat().st_size)


def _stored_bytes(node: Any) -> int:
    return sum(map(_stored_bytes, node.values())) if hasattr(node, "values") else node.nbytes


def _check_sheet_sizes(path: Path, file: Any) -> None:
    """One stray cell far from the table would make the reader fill everything between."""
    with zipfile.ZipFile(file) as archive:
        for name in filter(re.compile(r"xl/worksheets/[^/]+\.xml").fullmatch, archive.namelist()):
            with archive.open(name) as member:
                found = re.search(rb'dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"', member.read(4096))
            if found:
                width = sum((letter - 64) * 26**k for k, letter in enumerate(found[1][::-1]))
                if width * int(found[2]) > _MAX_SHEET_CELLS:
                    corner = (found[1] + found[2]).decode()
                    cause = f"a sheet reaches cell {corner}, past {_MAX_SHEET_CELLS:,} cells"
                    raise FileError.at(path, None, cause)


def _cell_texts(row: list[Any]) -> list[Any]:
    """Excel holds the identifier 7 as 7.0."""
    return [int(cell) if type(cell) is float and cell.is_integer() else cell for cell in row]
