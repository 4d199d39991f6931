"""From a command's file and reading options to a matrix or a survey."""

from __future__ import annotations

from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from gingham._base.labelled import LabelledMatrix
from gingham._io.matrices import read_file
from gingham._io.matrices.options import Options
from gingham._io.matrices.single_cell import is_anndata


def take_reading(arguments: dict[str, Any]) -> Options:
    """Removes the options about files from a command's `arguments`."""
    if columns := arguments.pop("long_columns", None):
        arguments["long"] = columns.split(",")
    if arguments.get("delimiter") in ("\\t", "tab"):
        arguments["delimiter"] = "\t"
    names = [field.name for field in fields(Options)]
    return Options(**{name: arguments.pop(name) for name in names if name in arguments})


def read_genes(file: Path, options: Options) -> LabelledMatrix:
    """Numbers. AnnData keeps its genes in columns, so is turned unless the user has spoken."""
    if options.transpose is None:
        options = replace(options, transpose=is_anndata(file))
    return read_file(file, replace(options, text="annotations"))
