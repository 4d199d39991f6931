"""Formats that are known but not read: each is named, with how to convert it."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from gingham._io.files import FileError


class Unsupported(NamedTuple):
    name: str
    suffixes: str
    #: The bytes that such a file starts with.
    starts: tuple[bytes, ...]
    remedy: str


def _by(call: str) -> str:
    return f"read it with {call} and save it as CSV or Parquet"


_COUNT_FIRST = "count the reads of each gene first, as featureCounts or salmon does"
_KNOWN = (
    Unsupported(
        "a MATLAB file",
        ".mat",
        (b"MATLAB 5.0 MAT", b"MATLAB 7.3 MAT"),
        "save the matrix with writematrix as CSV",
    ),
    Unsupported("a loom file", ".loom", (), "save it as .h5ad with anndata.io.read_loom"),
    Unsupported("a Seurat object", ".h5seurat", (), "save it as .h5ad with SeuratDisk::Convert"),
    Unsupported("a MuData file", ".h5mu", (), "save one modality as .h5ad with mudata"),
    Unsupported("a GCTX file", ".gctx", (), "save it as GCT with cmapPy's gctx2gct"),
    Unsupported("a BIOM table", ".biom", (), "run: biom convert --to-tsv"),
    Unsupported("a QIIME 2 artifact", ".qza", (), "run: qiime tools export, then biom convert"),
    Unsupported("JSON", ".json .jsonl .ndjson", (b'{"', b'[{"', b"{\n", b"[\n"), _by("pandas")),
    Unsupported("Weka's ARFF", ".arff", (b"@relation", b"@RELATION"), _by("scipy.io.arff")),
    Unsupported("a pickle, which can run code", ".pkl .pickle .joblib", (), _by("Python")),
    Unsupported("an SQLite database", ".sqlite", (b"SQLite format",), _by("pandas.read_sql")),
    Unsupported("SAS's data", ".sas7bdat .xpt", (), _by("pandas.read_sas")),
    Unsupported("an Access database", ".mdb .accdb", (), "export the table as CSV"),
    Unsupported("a Numbers workbook", ".numbers", (), "export it as Excel or CSV"),
    Unsupported("a document", ".pdf .doc .docx .odt .rtf", (b"%PDF-",), "save its table as CSV"),
    Unsupported(
        "a web page",
        ".html .htm",
        (b"<!DOCTYPE html", b"<!doctype html", b"<html"),
        _by("pandas.read_html"),
    ),
    Unsupported(
        "a picture", ".png .jpg .jpeg .tif .tiff", (b"\x89PNG",), "give a table of numbers"
    ),
    Unsupported("NetCDF", ".nc", (b"CDF\x01", b"CDF\x02"), _by("xarray")),
    Unsupported("a Graphviz graph", ".dot .gv", (), "save it as GraphML or as a list of edges"),
    Unsupported("a file of sequences", ".fastq .fq .fasta .fa .bam .sam .cram", (), _COUNT_FIRST),
    Unsupported("binary VCF", ".bcf", (b"BCF\x02",), "save it as VCF with bcftools view"),
    Unsupported("PLINK's genotypes", ".pgen", (b"\x6c\x1b\x01",), "run: plink --recode vcf"),
    Unsupported(
        "a raw array scan", ".cel .idat", (), "summarise the scans first, as oligo or limma does"
    ),
    Unsupported("a file of spectra", ".mzml .mzxml", (), "quantify it first, as MaxQuant does"),
    Unsupported("a cytometer's file", ".fcs", (), _by("FlowIO or flowCore")),
    Unsupported("a saved model", ".gingham", (), "give it to gingham apply or gingham.load"),
    Unsupported("an archive", ".tar .tgz .7z .rar", (b"7z\xbc\xaf", b"Rar!\x1a"), "unpack it"),
    Unsupported("compressed by Zstandard", ".zst", (b"\x28\xb5\x2f\xfd",), "unpack it with unzstd"),
    # These are read, but only under their own suffixes.
    Unsupported("Parquet", "", (b"PAR1\x15",), "give it the suffix .parquet"),
    Unsupported("Arrow", "", (b"ARROW1\0",), "give it the suffix .feather"),
    Unsupported("a NumPy array", "", (b"\x93NUMPY",), "give it the suffix .npy"),
    Unsupported(
        "R's data", "", (b"RDX2\n", b"RDX3\n", b"X\n\0"), "give it the suffix .rda or .rds"
    ),
    Unsupported("SPSS's data", "", (b"$FL2", b"$FL3"), "give it the suffix .sav"),
    Unsupported("an old workbook", "", (b"\xd0\xcf\x11\xe0",), "give it the suffix .xls"),
    Unsupported("a zip file", "", (b"PK\3\4",), "give it the suffix .xlsx, .npz or .zip that fits"),
    Unsupported("HDF5", "", (b"\x89HDF",), "name it .h5ad if AnnData, or .h5 if from 10x"),
)


def refuse_by_suffix(path: Path, suffix: str) -> None:
    for kind in _KNOWN:
        if suffix in kind.suffixes.split():
            raise _refusal(path, kind)


def refuse_by_content(path: Path, data: bytes) -> None:
    for kind in _KNOWN:
        if data.startswith(kind.starts):
            raise _refusal(path, kind)


def _refusal(path: Path, kind: Unsupported) -> FileError:
    state = ", which is not supported" if kind.suffixes else " under another name"
    return FileError.at(path, None, f"is {kind.name}{state}; {kind.remedy}")
