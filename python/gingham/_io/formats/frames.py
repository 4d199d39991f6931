"""Tables whose format gives each column a type: Parquet, Arrow, R, SPSS and Stata."""

from __future__ import annotations

import io
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp

from gingham._base.labelled import LabelledMatrix
from gingham._base.runtime import count_threads
from gingham._io.files import (
    FileError,
    check_size,
    choose_part,
    format_of,
    import_extra,
    read_bytes,
)
from gingham._io.formats.arrays import labelled, unpacked
from gingham._io.options import Options, check_shape
from gingham._io.tables import headings
from gingham._io.tables.delimited import find_dressed_numbers
from gingham._io.tables.fields import is_number
from gingham._io.tables.grid import Grid
from gingham._io.tables.layout import Layout
from gingham._io.text import Texts

# R holds dates and times as numbers, which would pass for measurements.
_R_TIMES = {
    "Date": lambda days, _: pd.to_datetime(days, unit="D"),
    "POSIXct": lambda seconds, _: pd.to_datetime(seconds, unit="s"),
}


class Kind(NamedTuple):
    name: str
    suffixes: tuple[str, ...]
    #: Gives the table, or the part of this name. R's files may hold a matrix instead.
    load: Callable[[Path, str | None], pd.DataFrame | LabelledMatrix]

    def read(self, path: Path, options: Options) -> Layout | LabelledMatrix:
        content = self.load(path, options.part)
        return content if isinstance(content, LabelledMatrix) else _layout(path, content, options)

    def as_text(self, path: Path) -> bytes:
        content = self.load(path, None)
        frame = content.to_frame() if isinstance(content, LabelledMatrix) else content
        return frame.to_csv(sep="\t", index=_has_names(frame.index)).encode()


def _has_names(index: pd.Index[Any]) -> bool:
    """Row numbers are no names, even if a filter has left gaps in them."""
    return any(index.names) or index.dtype.kind not in "iu"


def _layout(path: Path, frame: pd.DataFrame, options: Options) -> Layout:
    """An index that was stored names the rows."""
    check_shape(path, frame.shape)
    index, has_names = frame.index, _has_names(frame.index)
    is_long = bool(options.long) or (index.nlevels, frame.shape[1]) == (2, 1)
    if has_names and (is_long or options.row_names is False):
        names = [name or "" for name in index.names]
        frame, has_names = frame.reset_index(names=names, allow_duplicates=True), False

    def as_text(positions: Sequence[int]) -> list[Texts]:
        columns = (frame.iloc[:, j].astype(object) for j in positions)
        return [Texts.of(np.where(column.isna(), "", column)) for column in columns]

    header, types = list(frame), list(frame.dtypes)
    outer = () if options.columns else headings.outer(range(len(header)))
    identifiers = {j for j in outer if headings.ends_in_id(str(header[j]))}
    texts = [j for j, dtype in enumerate(types) if dtype.kind not in "biuf" or j in identifiers]
    numeric = sorted(set(range(len(header))) - set(texts))
    numbers = frame.iloc[:, numeric].to_numpy(float, na_value=np.nan)
    text = dict(zip(texts, as_text(texts), strict=True))
    grid = Grid(path, header, np.arange(len(frame)) + 1, numeric, numbers, text, as_text)
    grid.ordered = {j: list(types[j].categories) for j in texts if getattr(types[j], "ordered", 0)}
    grid.header_rows = frame.attrs.get("header_rows", {})
    # A stray word turns a column of numbers into text when it is saved.
    strings = (j for j in texts if (j or has_names) and pd.api.types.is_string_dtype(types[j]))
    mixed = [j for j in strings if not all(is_number(str(t)) for t in text[j].distinct[:200] if t)]
    find_dressed_numbers(grid, mixed, options)
    if has_names:
        grid.row_names = index
    elif len(index) == len(frame):
        grid.row_numbers = index
    return Layout(grid, is_wide=has_names)


def is_parquet_folder(folder: Path) -> bool:
    """Its parts may lie in a subfolder for each value of a column, such as year=2024."""
    return any(folder.glob("*.parquet")) or any(folder.glob("*=*/**/*.parquet"))


def _load_parquet(path: Path, part: str | None) -> pd.DataFrame:
    parquet = import_extra(path, "pyarrow.parquet", "parquet")
    if path.is_dir():
        source = parquet.ParquetDataset(path)
        shape = sum(piece.count_rows() for piece in source.fragments), len(source.schema)
        stored = sum(Path(file).stat().st_size for file in source.files)
    else:
        source = parquet.ParquetFile(unpacked(path))
        shape, stored = (source.metadata.num_rows, source.metadata.num_columns), path.stat().st_size
    check_shape(path, shape, dense=True)
    check_size(path, shape[0] * shape[1], stored)
    return _from_arrow(path, source.read)


def _load_feather(path: Path, part: str | None) -> pd.DataFrame:
    feather = import_extra(path, "pyarrow.feather", "parquet")
    return _from_arrow(path, lambda: feather.read_table(io.BytesIO(read_bytes(path))))


def _from_arrow(path: Path, read: Callable[[], Any]) -> pd.DataFrame:
    arrow = import_extra(path, "pyarrow", "parquet")
    # Arrow has one pool of threads for the whole process.
    usual_threads = arrow.cpu_count()
    arrow.set_cpu_count(count_threads(None))
    try:
        table = read()
        for j, column in enumerate(table.schema):
            if arrow.types.is_nested(column.type) and not column.name.startswith("__"):
                cause = f"the column {column.name!r} holds lists or records; spread it over columns"
                raise FileError.at(path, None, cause)
            # pandas would make objects of decimals, and of booleans with gaps.
            has_gaps = arrow.types.is_boolean(column.type) and table[j].null_count
            if arrow.types.is_decimal(column.type) or has_gaps:
                table = table.set_column(j, column.name, table[j].cast("float64"))
        return table.to_pandas()
    finally:
        arrow.set_cpu_count(usual_threads)


def _load_r(path: Path, part: str | None) -> pd.DataFrame | LabelledMatrix:
    rdata = import_extra(path, "rdata", "r")
    extension = ".rds" if format_of(path) == ".rds" else ".rda"
    with warnings.catch_warnings():
        # They name the classes that are read as their base types, such as tibbles.
        warnings.simplefilter("ignore")
        parsed = rdata.parser.parse_data(read_bytes(path), extension=extension)
        content = rdata.conversion.convert(
            parsed, {**rdata.conversion.DEFAULT_CLASS_MAP, **_R_TIMES}
        )
    objects = content if isinstance(content, dict) else {"": content}
    tables = {str(name): each for name, each in objects.items() if _is_r_table(each)}
    if not tables:
        cause = "holds no data frame or matrix; in R, save the matrix itself, such as assay(x)"
        raise FileError.at(path, None, cause)
    return _from_r(path, tables[choose_part(path, "object", list(tables), part)])


def _is_r_table(content: Any) -> bool:
    is_matrix = getattr(content, "ndim", 0) == 2
    return is_matrix or "dgCMatrix" in list(getattr(content, "class", ()))


def _from_r(path: Path, table: Any) -> pd.DataFrame | LabelledMatrix:
    """R's NA is a NaN on which NumPy warns, so each is replaced by the usual one."""
    if isinstance(table, pd.DataFrame):
        frame = table.mask(table.isna()).rename(columns=str)
        return frame if _has_names(frame.index) else frame.reset_index(drop=True)
    if not hasattr(table, "ndim"):
        values = sp.csc_array((table.x, table.i, table.p), tuple(table.Dim))
        return labelled(path, values, *table.Dimnames)
    # A matrix with names comes as an array of xarray's.
    names = [table.indexes.get(axis) for axis in getattr(table, "dims", ())]
    cells = np.ma.filled((table.to_masked_array() if names else table).astype(float), np.nan)
    return labelled(path, np.where(np.isnan(cells), np.nan, cells), *names)


def _load_stata(path: Path, part: str | None) -> pd.DataFrame:
    """Answers keep their codes."""
    file: Any = pd.read_stata(unpacked(path), convert_categoricals=False, iterator=True)
    with file:
        return _with_labels(file.read(), file.variable_labels())


def _load_spss(path: Path, part: str | None) -> pd.DataFrame:
    """Answers keep their codes, and those that the file declares missing are gaps."""
    frame, about = import_extra(path, "pyreadstat", "spss").read_sav(io.BytesIO(read_bytes(path)))
    return _with_labels(frame, about.column_names_to_labels)


def _with_labels(frame: pd.DataFrame, labels: dict[Any, str | None]) -> pd.DataFrame:
    if any(labels.values()):
        frame.attrs["header_rows"] = {"label": [labels.get(name) or "" for name in frame]}
    return frame


KINDS = (
    Kind("Parquet", (".parquet", ".pq"), _load_parquet),
    Kind("Arrow", (".feather", ".arrow"), _load_feather),
    Kind("R's data", (".rds", ".rda", ".rdata"), _load_r),
    Kind("SPSS's data", (".sav", ".zsav"), _load_spss),
    Kind("Stata's data", (".dta",), _load_stata),
)
