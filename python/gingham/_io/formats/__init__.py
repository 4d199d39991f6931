"""Recognising a file's format, once for every command, and opening it."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from gingham._base.labelled import LabelledMatrix
from gingham._io import excel
from gingham._io.files import FileError, format_of, read_bytes, reading
from gingham._io.formats import arrays, expression, frames, graphs, libsvm, market, single_cell, vcf
from gingham._io.formats.unsupported import refuse_by_content, refuse_by_suffix
from gingham._io.options import Options
from gingham._io.tables.delimited import read_table
from gingham._io.tables.layout import Layout
from gingham._io.text import Delimited, as_text
from gingham._io.words import read_baskets

#: A table whose columns still need their roles, or a matrix if the format leaves nothing open.
Content = Layout | LabelledMatrix


class BinaryFormat(NamedTuple):
    name: str
    suffixes: tuple[str, ...]
    read: Callable[[Path, Options], Content]


class TextFormat(NamedTuple):
    name: str
    #: Whether a text is in this format. One of the suffixes says so too.
    matches: Callable[[bytes], object]
    suffixes: tuple[str, ...]
    read: Callable[[Path, bytes, Options], Content]


def _read_workbook(path: Path, options: Options) -> Content:
    source, data = excel.sheet_as_text(path, options.part)
    if options.baskets:
        return read_baskets(source, data, replace(options, delimiter="\t"))
    grid = read_table(
        source, data, replace(options, delimiter="\t", decimal=options.decimal or ".")
    )
    grid.dialect = grid.dialect.partition(", ")[2]
    return Layout(grid)


_BINARY = (
    BinaryFormat("a NumPy array", (".npy",), arrays.read_npy),
    BinaryFormat("NumPy or SciPy arrays", (".npz",), arrays.read_npz),
    BinaryFormat("10x Genomics' HDF5", (".h5",), single_cell.read_10x_h5),
    BinaryFormat("AnnData", (".h5ad", ".zarr"), single_cell.read_anndata),
    BinaryFormat("a workbook", excel.SUFFIXES, _read_workbook),
    *(BinaryFormat(kind.name, kind.suffixes, kind.read) for kind in frames.KINDS),
)
_TEXT = (
    TextFormat("Matrix Market", market.with_banner, (".mtx",), market.read_market),
    TextFormat("a GEO series matrix", expression.is_geo, (), expression.read_geo),
    TextFormat("GCT", expression.GCT.match, (), expression.read_gct),
    TextFormat("VCF", vcf.SIGNATURE.match, (), vcf.read_vcf),
    TextFormat("a DIMACS graph", graphs.DIMACS.match, (), graphs.read_dimacs),
    *(TextFormat(kind.name, kind.signature.match, (), kind.read) for kind in graphs.KINDS),
    TextFormat("libsvm", libsvm.is_libsvm, (".svm", ".svmlight"), libsvm.read_libsvm),
)


class Recognised(NamedTuple):
    path: Path
    #: None for plain delimited text.
    format: BinaryFormat | TextFormat | None
    #: The text in UTF-8, unless the format is binary.
    data: bytes = b""


def recognise(path: Path, encoding: str) -> Recognised:
    """Binary formats are known by their suffixes, and text by how it starts."""
    with reading(path):
        path.stat()
        suffix = format_of(path)
        if path.is_dir() and suffix not in (".zarr", ".parquet", ".pq"):
            suffix = ".parquet" if frames.is_parquet_folder(path) else ".mtx"
            path = market.find_10x_matrix(path) if suffix == ".mtx" else path
    for binary in _BINARY:
        if suffix in binary.suffixes:
            return Recognised(path, binary)
    refuse_by_suffix(path, suffix)
    data = read_bytes(path)
    refuse_by_content(path, data)
    data = as_text(path, data, encoding)
    found = (text for text in _TEXT if suffix in text.suffixes or text.matches(data))
    return Recognised(path, next(found, None), data)


def open_file(path: Path, options: Options) -> tuple[str, Content]:
    """The name of the file's format, and its content."""
    path, kind, data = recognise(path, options.encoding)
    if isinstance(kind, BinaryFormat):
        with reading(path, f"a readable {format_of(path) or 'Parquet'} file"):
            return kind.name, kind.read(path, options)
    if options.baskets:
        return "baskets, one a line", read_baskets(path, data, options)
    if kind is not None:
        return kind.name, kind.read(path, data, options)
    return "delimited text", Layout(read_table(path, data, options))


def open_tables(file: str | os.PathLike[str], encoding: str | None) -> list[Delimited]:
    """A file's tables as text, for sample sheets and listings: one, or each sheet of a workbook."""
    path, kind, data = recognise(Path(file), encoding or "utf-8")
    if kind is None:
        return [Delimited.parse(path, data)]
    if excel.is_excel(path):
        return [Delimited.parse(name, text, "\t") for name, text in excel.sheets_as_text(path)]
    for frame_kind in frames.KINDS:
        if frame_kind.name == kind.name:
            with reading(path, f"a readable {format_of(path) or 'Parquet'} file"):
                return [Delimited.parse(path, frame_kind.as_text(path), "\t")]
    raise NoTableError.at(path, None, f"is {kind.name}, where a table is needed; save it as CSV")


class NoTableError(FileError):
    """A file's format holds a matrix or a network, and no lines of text."""
