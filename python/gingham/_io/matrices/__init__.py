"""From a user's file to a `LabelledMatrix`."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from numbers import Real
from pathlib import Path
from typing import Any

from gingham._base.labelled import LabelledMatrix
from gingham._io import excel
from gingham._io.files import FileError, format_of, read_bytes, reading
from gingham._io.matrices import binary, single_cell
from gingham._io.matrices.finishing import finish, with_dense_gaps
from gingham._io.matrices.market import find_10x_matrix, read_market, with_banner
from gingham._io.matrices.options import Absent, Options, Repeats
from gingham._io.matrices.text import read_text_matrix
from gingham._io.text import as_text

_READERS: dict[str, Callable[[Path, Options], LabelledMatrix]] = {
    ".npy": binary.read_npy,
    ".npz": binary.read_npz,
    ".h5": single_cell.read_10x_h5,
    **dict.fromkeys((".h5ad", ".zarr"), single_cell.read_anndata),
    **dict.fromkeys((".parquet", ".pq"), binary.read_parquet),
    **dict.fromkeys(excel.SUFFIXES, binary.read_excel),
}
_UNSUPPORTED = (
    *(".rds", ".rda", ".rdata", ".mat", ".sav", ".dta", ".loom", ".biom", ".qza", ".feather"),
    *(".json", ".arff", ".gml", ".graphml", ".gexf", ".pkl"),
)


def read_matrix(
    path: str | os.PathLike[str],
    *,
    transpose: bool = False,
    missing: str | float | Sequence[str | float] = (),
    absent: Absent | None = None,
    name_by: str | None = None,
    skip: int | None = None,
    header: bool | None = None,
    header_rows: int | None = None,
    row_names: bool | None = None,
    columns: str | Sequence[str] | None = None,
    annotations: str | Sequence[str] | None = None,
    long: bool | Sequence[str] | None = None,
    repeats: Repeats | None = None,
    part: str | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8",
) -> LabelledMatrix:
    """Read a matrix of numbers with its names and annotations.

    Takes delimited text (wide, long or an edge list), GCT, PCL, GEO series matrices, Matrix Market,
    libsvm, DIMACS, 10x folders and ``.h5``, AnnData, ``.npy``, ``.npz``, Excel and Parquet,
    compressed or not. The content decides whatever an option leaves open.

    Parameters
    ----------
    path : path
    transpose : bool, default=False
        Swap rows and columns after reading.
    missing : str, number or list of them
        Codes for a missing value, such as ``-1``, beside empty fields, ``NA`` and the like.
    absent : {"zero", "missing"}, optional
        What a pair means that a long table or sparse file leaves out. By default unrated or
        unmeasured pairs are missing, which the result's ``absent`` records while it stays sparse.
        Giving "missing" makes it dense.
    name_by : str, optional
        An annotation, such as a gene symbol, to name rows by wherever it is not empty.
    skip : int, optional
        The number of lines above the table.
    header, row_names : bool, optional
        Whether the first line and the first column hold names.
    header_rows : int, optional
        The number of rows of headings. Those that do not name the columns annotate them.
    columns : str or list of str, optional
        The columns that are data: headings, with wildcards as in ``"LFQ *"``, or regular
        expressions. The others are annotations.
    annotations : str or list of str, optional
        Columns that are not data, beside text, statistics, ``Length`` and the like.
    long : bool or list of str, optional
        Whether each line is a row, a column and a value; or those columns' headings or numbers.
    repeats : {"sum", "mean", "last"}, optional
        The value of a pair that a long table lists several times.
    part : str, optional
        The Excel sheet, ``.npz`` array, AnnData layer (or ``"raw"``) or 10x feature type to read.
    delimiter, decimal : str, optional
    encoding : str, default="utf-8"
        Any codec that Python knows. A byte-order mark overrules it.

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
        missing=_as_list(missing),
        absent=absent,
        name_by=name_by,
        skip=skip,
        header=header,
        header_rows=header_rows,
        row_names=row_names,
        columns=_as_list(columns),
        annotations=_as_list(annotations),
        long=long if long is None or isinstance(long, bool) else _as_list(long),
        repeats=repeats,
        part=part,
        delimiter=delimiter,
        decimal=decimal,
        encoding=encoding,
        text="annotations",
    )
    matrix = read_file(Path(path), options)
    return with_dense_gaps(path, matrix) if absent == "missing" else matrix


def _as_list(given: Any) -> list[Any]:
    if given is None:
        return []
    return [given] if isinstance(given, str | Real) else list(given)


def read_file(path: Path, options: Options) -> LabelledMatrix:
    """Numbers; or a survey, whose values are a frame, if `options.text` allows one."""
    with reading(path):
        path.stat()
        suffix = format_of(path)
        if path.is_dir() and suffix not in _READERS:
            suffix = ".parquet" if any(path.glob("*.parquet")) else ".mtx"
            path = find_10x_matrix(path) if suffix == ".mtx" else path
    if suffix in _UNSUPPORTED:
        cause = f"{suffix} files are not supported; save it as CSV, Matrix Market or .h5ad"
        raise FileError.at(path, None, cause)
    if reader := _READERS.get(suffix):
        with reading(path, f"a readable {suffix} file"):
            matrix = reader(path, options)
    else:
        data = as_text(path, read_bytes(path), options.encoding)
        if (market := with_banner(data)) or suffix == ".mtx":
            matrix = read_market(path, market or data, options)
            matrix.notes += [] if market is data else ["read as Matrix Market without its banner"]
        else:
            matrix = read_text_matrix(path, data, options)
    return finish(path, matrix, options)
