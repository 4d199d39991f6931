"""Expression matrices that declare their samples: GEO series matrices and GCT files."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import replace

from gingham._io.files import FileError
from gingham._io.options import Options
from gingham._io.tables.delimited import read_grid
from gingham._io.tables.grid import Grid
from gingham._io.tables.header import Headed
from gingham._io.tables.layout import Layout, Role
from gingham._io.text import Delimited

_GEO_BEGIN, _GEO_END = b"!series_matrix_table_begin", b"!series_matrix_table_end"
_GEO_SAMPLE = re.compile(r"!Sample_(title|source|characteristics)\w*?(?:_ch(\d))?\t(.*)")
_MOST_ANNOTATIONS = 10_000
GCT = re.compile(rb"#1\.[23][\s,;]+(\d+)[\s,;](\d+)(?:[\t,;](\d+)[\t,;](\d+))?[^\n]*\n")


def _as_declared(grid: Grid) -> Layout:
    """Names come first, and every column of numbers is a sample."""
    layout = Layout(grid, is_wide=True)
    layout.decide([0], Role.NAMES, "the format puts the names first")
    layout.decide(grid.text, Role.ANNOTATION, "the format declares it an annotation")
    layout.decide(grid.numeric, Role.DATA, "the format declares it a sample")
    return layout


def is_geo(data: bytes) -> bool:
    return data[:1000].lstrip().lstrip(b'"').startswith(b"!Series_")


def read_geo(source: object, data: bytes, options: Options) -> Layout:
    begin, end = data.find(_GEO_BEGIN), data.rfind(_GEO_END)
    if not 0 < begin < end:
        raise FileError.at(source, None, "the series matrix is cut short: its table has no end")
    table = Delimited.parse(
        source, data[: data.rfind(b"\n", 0, end) + 1], start=begin
    ).with_header()
    if not table.head:
        cause = (
            "this series matrix has no table of values; GEO ships sequencing series without one, "
            "so use the counts among the series' supplementary files"
        )
        raise FileError.at(source, table.header_line, cause)
    options = replace(options, row_names=True, text="annotations")
    samples = _geo_samples(data[:begin].decode(), table.width)
    grid = read_grid(Headed(table, samples), options)
    return _as_declared(grid)


def _geo_samples(preamble: str, width: int) -> dict[str, list[str]]:
    """Each sample's title, source and characteristics, which read ``"age: 58"``.

    Those of a second channel end in " ch2", and a name that a sample has twice gets a number.
    """
    info: dict[str, list[str]] = {}
    uses = Counter[tuple[str, int]]()
    for kind, channel, line in _GEO_SAMPLE.findall(preamble):
        for position, field in enumerate(line.rstrip("\r").split("\t")[: width - 1], 1):
            key, colon, value = field.strip('"').partition(": ")
            if kind != "characteristics" or not colon:
                key, value = kind, field.strip('"')
            if not value:
                continue
            key += "" if channel in ("", "1") else f" ch{channel}"
            uses[key, position] += 1
            key += "" if uses[key, position] == 1 else f" {uses[key, position]}"
            if key in info or len(info) < _MOST_ANNOTATIONS:
                info.setdefault(key, [""] * width)[position] = value
    return info


def read_gct(source: object, data: bytes, options: Options) -> Layout:
    """Version 1.2 has a description a row; 1.3 says how many annotations each axis has."""
    sizes = GCT.match(data)
    assert sizes is not None
    n_rows, n_columns, n_row_fields, n_column_fields = (int(n[:18]) for n in sizes.groups(b"0"))
    n_row_fields = 1 if sizes[3] is None else n_row_fields
    table = Delimited.parse(source, data, start=sizes.end()).with_header()
    if table.width != 1 + n_row_fields + n_columns:
        cause = f"line 2 promises {n_columns:,} samples, but the header has {table.width} fields"
        raise FileError.at(source, table.header_line, cause)
    samples: dict[str, list[str]] = {}
    for _ in range(min(n_column_fields, _MOST_ANNOTATIONS)):
        if not table.head:
            break
        samples[table.head[0].fields[0]] = table.head[0].fields + [""] * table.width
        table = table.after_first_row()
    options = replace(options, row_names=True, text="annotations")
    grid = read_grid(Headed(table, samples), options, as_text=range(1 + n_row_fields))
    if len(grid.lines) != n_rows:
        raise grid.fault(f"line 2 promises {n_rows:,} rows, but there are {len(grid.lines):,}", -1)
    if len(grid.numeric) != n_columns and not options.annotations:
        raise grid.fault(
            f"line 2 promises {n_columns:,} samples, but {len(grid.numeric):,} hold numbers"
        )
    return _as_declared(grid)
