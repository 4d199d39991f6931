"""Matrices in text: plain tables, PCL and CDT, GEO series matrices, GCT, libsvm and DIMACS."""

from __future__ import annotations

import io
import re
from collections import Counter
from dataclasses import replace

import scipy.sparse as sp

from gingham._base.labelled import LabelledMatrix
from gingham._io.files import FileError, listed, reading
from gingham._io.matrices import delimited
from gingham._io.matrices.header import Headed, find_header
from gingham._io.matrices.layouts import to_matrix
from gingham._io.matrices.options import Options, check_shape
from gingham._io.text import Delimited

_GEO_BEGIN, _GEO_END = b"!series_matrix_table_begin", b"!series_matrix_table_end"
_GEO_SAMPLE = re.compile(r"!Sample_(title|source|characteristics)\w*?(?:_ch(\d))?\t(.*)")
_MOST_ANNOTATIONS = 10_000
_DIMACS = re.compile(rb"(c([ \t\r].*)?\n|\r?\n){0,10000}p [a-z]+ +\d+ +\d+\s*\n")
_LIBSVM = re.compile(rb"([-+\d.]+([ \t]+\d+:[-+\d.eE]+)+\s*\n){2}")
_VCF_FIXED = "#CHROM", "POS", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT"
_GCT = re.compile(rb"#1\.[23][\s,;]+(\d+)[\s,;](\d+)(?:[\t,;](\d+)[\t,;](\d+))?[^\n]*\n")


def read_text_matrix(source: object, data: bytes, options: Options) -> LabelledMatrix:
    if data.lstrip()[:9].lstrip(b'"').startswith(b"!Series_"):
        return _read_geo(source, data, options)
    if sizes := _GCT.match(data):
        return _read_gct(source, data, sizes, options)
    if _LIBSVM.match(data):
        return _read_libsvm(source, data)
    if _DIMACS.match(data):
        # An edge's line starts with "e" or "a". Others are blanked, so lines keep their numbers.
        data = re.sub(rb"(?m)^[ea] |^[a-z].*", b"", data)
        options = replace(options, long=True, header=False, absent=options.absent or "zero")
    table = delimited.without_inner_comments(delimited.parse(source, data, options))
    table, footnotes = delimited.without_footnotes(table)
    headed = find_header(table, options)
    if "GWEIGHT" in headed.table.header[:5] or "EWEIGHT" in headed.further_rows:
        # PCL and CDT files start with their identifiers.
        options = replace(options, long=False, row_names=options.row_names is not False)
    if data.startswith(b"##fileformat=VCF"):
        fixed = [heading for heading in _VCF_FIXED if heading in headed.table.header]
        options = replace(options, long=False, annotations=[*options.annotations, *fixed])
    sheet = delimited.read_sheet(headed, options)
    sheet.notes += [f"skipped below the table: {listed(footnotes, 3)}"] if footnotes else []
    return to_matrix(sheet, options)


def _as_declared(options: Options) -> Options:
    """For formats that say what is what: names come first, and every sample is data."""
    columns = options.columns or ["*"]
    return replace(options, long=False, row_names=True, columns=columns, text="annotations")


def _read_libsvm(source: object, data: bytes) -> LabelledMatrix:
    from sklearn.datasets import load_svmlight_file

    with reading(source, "a readable libsvm file"):
        values, labels = load_svmlight_file(io.BytesIO(data))
    check_shape(source, values.shape)
    matrix = LabelledMatrix(
        sp.csr_array(values), notes=["kept as an annotation, not data: 'label'"]
    )
    matrix.row_info["label"] = labels
    return matrix


def _read_geo(source: object, data: bytes, options: Options) -> LabelledMatrix:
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
    options = _as_declared(options)
    samples = _geo_samples(data[:begin].decode(), table.width)
    sheet = delimited.read_sheet(Headed(table, samples), options)
    return to_matrix(sheet, options)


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


def _read_gct(
    source: object, data: bytes, sizes: re.Match[bytes], options: Options
) -> LabelledMatrix:
    """Version 1.2 has a description a row; 1.3 says how many annotations each axis has."""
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
    options = _as_declared(options)
    sheet = delimited.read_sheet(Headed(table, samples), options, as_text=range(1 + n_row_fields))
    if len(sheet.lines) != n_rows:
        raise sheet.fault(
            f"line 2 promises {n_rows:,} rows, but there are {len(sheet.lines):,}", -1
        )
    if len(sheet.numeric) != n_columns and not options.annotations:
        raise sheet.fault(
            f"line 2 promises {n_columns:,} samples, but {len(sheet.numeric):,} hold numbers"
        )
    return to_matrix(sheet, options)
