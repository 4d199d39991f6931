"""Matrices in text: plain tables, GEO series matrices and GCT."""

from __future__ import annotations

import re
from dataclasses import replace

import pandas as pd

from gingham._base.labelled import LabelledMatrix
from gingham._io.files import FileError
from gingham._io.matrices import delimited
from gingham._io.matrices.layouts import to_matrix
from gingham._io.matrices.options import Options
from gingham._io.text import Table

_GEO_BEGIN, _GEO_END = b"!series_matrix_table_begin", b"!series_matrix_table_end"
_MOST_GCT_ANNOTATIONS = 10_000
_GCT = re.compile(rb"#1\.[23][\s,;]+(\d+)[\s,;](\d+)(?:[\t,;](\d+)[\t,;](\d+))?[^\n]*\n")


def read_text_matrix(source: object, data: bytes, options: Options) -> LabelledMatrix:
    """PCL and featureCounts files need no reader of their own: their headings say enough."""
    if data.lstrip()[:9].lstrip(b'"').startswith(b"!Series_"):
        return _read_geo(source, data, options)
    if sizes := _GCT.match(data):
        return _read_gct(source, data, sizes, options)
    table = delimited.find_header(delimited.parse(source, data, options), options)
    return to_matrix(delimited.read_sheet(table, options), options)


def _read_geo(source: object, data: bytes, options: Options) -> LabelledMatrix:
    begin, end = data.find(_GEO_BEGIN), data.rfind(_GEO_END)
    if not 0 < begin < end:
        raise FileError.at(source, None, "the series matrix is cut short: its table has no end")
    table = Table.parse(source, data[: data.rfind(b"\n", 0, end) + 1], start=begin).with_header()
    if not table.head:
        cause = (
            "this series matrix has no table of values; GEO ships sequencing series without one, "
            "so use the counts among the series' supplementary files"
        )
        raise FileError.at(source, table.header_line, cause)
    options = replace(options, long=False, row_names=True)
    matrix = to_matrix(delimited.read_sheet(table, options), options)
    info = _geo_samples(data[:begin].decode(), matrix.shape[1])
    return replace(matrix, column_info=pd.DataFrame(info, index=matrix.column_names))


def _geo_samples(preamble: str, n_samples: int) -> dict[str, list[str]]:
    """Each sample's title, source and characteristics, which read ``"age: 58"``."""
    info: dict[str, list[str]] = {}
    for kind, line in re.findall(r"!Sample_(title|source|characteristics)\w*\t(.*)", preamble):
        for sample, field in enumerate(line.rstrip("\r").split("\t")[:n_samples]):
            key, colon, value = field.strip('"').partition(": ")
            if kind != "characteristics" or not colon:
                key, value = kind, field.strip('"')
            if value and (key in info or len(info) < 100):
                info.setdefault(key, [""] * n_samples)[sample] = value
    return info


def _read_gct(
    source: object, data: bytes, sizes: re.Match[bytes], options: Options
) -> LabelledMatrix:
    """Version 1.2 has a description a row; 1.3 says how many annotations each axis has."""
    n_rows, n_columns, n_row_fields, n_column_fields = (int(n[:18]) for n in sizes.groups(b"0"))
    n_row_fields = 1 if sizes[3] is None else n_row_fields
    table = Table.parse(source, data, start=sizes.end()).with_header()
    if table.width != 1 + n_row_fields + n_columns:
        cause = f"line 2 promises {n_columns:,} samples, but the header has {table.width} fields"
        raise FileError.at(source, table.header_line, cause)
    column_info: dict[str, list[str]] = {}
    for _ in range(min(n_column_fields, _MOST_GCT_ANNOTATIONS)):
        if not table.head:
            break
        fields = table.head[0].fields + [""] * table.width
        column_info[fields[0]] = fields[1 + n_row_fields : table.width]
        table = table.after_first_row()
    options = replace(options, long=False, row_names=True)
    sheet = delimited.read_sheet(table, options, as_text=range(1 + n_row_fields))
    if len(sheet.lines) != n_rows:
        raise sheet.fault(
            f"line 2 promises {n_rows:,} rows, but there are {len(sheet.lines):,}", -1
        )
    if len(sheet.numeric) != n_columns and options.annotations is None:
        raise sheet.fault(
            f"line 2 promises {n_columns:,} samples, but {len(sheet.numeric):,} hold numbers"
        )
    matrix = to_matrix(sheet, options)
    if matrix.shape[1] != n_columns:
        return matrix
    return replace(matrix, column_info=pd.DataFrame(column_info, index=matrix.column_names))
