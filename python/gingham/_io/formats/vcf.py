"""VCF files, as variants by samples: how many alleles of each call are not the reference."""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np
import pandas as pd

from gingham._base.labelled import LabelledMatrix
from gingham._io.files import FileError
from gingham._io.options import Options, check_shape
from gingham._io.text import Delimited

SIGNATURE = re.compile(rb"##fileformat=VCF|#CHROM\tPOS\tID\tREF")
_FIXED = "CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT"
_CALL = re.compile(r"(\d+|\.)([/|](\d+|\.))*|")
# What follows the genotype in a sample's field, such as its depth.
_FURTHER_FIELDS = re.compile(rb":[^\t\r\n]*")


def read_vcf(path: Path, data: bytes, options: Options) -> LabelledMatrix:
    if (start := data.find(b"#CHROM\t")) < 0:
        raise FileError.at(path, None, "the VCF has no line of headings, which starts with #CHROM")
    lines = data[start + 1 :].split(b"\n")
    rows = b"\n".join([lines[0], *map(_genotypes_alone, lines[1:])])
    table = Delimited.parse(path, b"\n" * data.count(b"\n", 0, start) + rows, "\t", False, skip=0)
    table = table.with_header()
    samples = table.header[len(_FIXED) :]
    if not samples or not table.head:
        raise FileError.at(path, table.header_line, "the VCF holds no samples' genotypes")
    body = table.read(names=range(table.width))
    info = pd.DataFrame({name: body.texts[j].spelt_out() for j, name in enumerate(_FIXED)})
    if (lacking := info["FORMAT"].str[:3].str.rstrip(":") != "GT").any():
        raise FileError.at(path, body.lines[lacking.argmax()], "its FORMAT has no genotype, GT")

    check_shape(path, (len(info), len(samples)), dense=True)
    values = np.empty((len(samples), len(info)))
    for dosages, calls in zip(values, body.texts[len(_FIXED) :], strict=True):
        for code, call in enumerate(calls.distinct):
            if not _CALL.fullmatch(call):
                line = body.lines[np.argmax(calls.codes == code)]
                raise FileError.at(path, line, f"{call[:40]!r} is no genotype")
        dosages[:] = np.array([_dosage(call) for call in calls.distinct])[calls.codes]
    places = info["CHROM"] + ":" + info["POS"] + ":" + info["REF"] + ">" + info["ALT"]
    names = pd.Index(info["ID"].where(~info["ID"].isin([".", ""]), places), name="ID")
    info = info.drop(columns=["ID", "FORMAT"]).set_axis(names)
    notes = ["read each genotype as its number of alternative alleles, and ./. as missing"]
    return LabelledMatrix(np.ascontiguousarray(values.T), names, list(samples), info, notes=notes)


def _genotypes_alone(line: bytes) -> bytes:
    *fixed, calls = line.split(b"\t", len(_FIXED))
    return b"\t".join([*fixed, _FURTHER_FIELDS.sub(b"", calls)]) if b":" in calls else line


def _dosage(call: str) -> float:
    alleles = re.split(r"[/|]", call)
    return np.nan if {".", ""} & {*alleles} else sum(allele != "0" for allele in alleles)
