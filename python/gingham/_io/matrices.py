"""From a user's file to a `LabelledMatrix`."""

from __future__ import annotations

import os
from collections.abc import Sequence
from numbers import Real
from pathlib import Path
from typing import Any

from gingham._base.labelled import LabelledMatrix
from gingham._io.files import FileError
from gingham._io.finishing import finish, with_dense_gaps
from gingham._io.formats import Content, open_file
from gingham._io.options import Absent, Options, Repeats
from gingham._io.tables.layout import Layout
from gingham._io.tables.reading import complete, to_matrix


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
    words: str | None = None,
    baskets: bool = False,
    part: str | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8",
) -> LabelledMatrix:
    """Read a matrix of numbers with its names and annotations.

    Takes delimited text (wide, long or an edge list), Excel, Parquet, the files of R, SPSS and
    Stata, GCT, PCL, GEO series matrices, VCF, Matrix Market, libsvm, GraphML, GML, Pajek, DIMACS,
    10x folders and ``.h5``, AnnData, ``.npy`` and ``.npz``, compressed or not. Every column of
    numbers is data, unless it is an identifier, a class label, a total of others or an annotation
    of a known format. ``gingham inspect FILE`` shows the reading, with the reasons.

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
        Columns that are not data, beside text, identifiers and the like.
    long : bool or list of str, optional
        Whether each line is a row, a column and a value; or those columns' headings or numbers.
    repeats : {"sum", "mean", "last"}, optional
        The value of a pair that a long table lists several times.
    words : str, optional
        The heading of a column of text. Each line is then a document, whose words are counted.
    baskets : bool, default=False
        Each line is a list of items, and becomes a row of 0 and 1.
    part : str, optional
        The Excel sheet, R object, ``.npz`` array, AnnData layer (or ``"raw"``) or 10x feature
        type to read; or the attribute that weights a graph's edges.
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
        words=words,
        baskets=baskets,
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
    return build_matrix(path, open_file(path, options)[1], options)


def build_matrix(path: Path, content: Content, options: Options) -> LabelledMatrix:
    """Completes the layout of a table, and builds the matrix that it describes."""
    if isinstance(content, Layout):
        complete(content, options)
        content = to_matrix(content, options)
    elif options.words is not None:
        raise FileError.at(path, None, "its format has no column of text to count the words of")
    return finish(path, content, options)
