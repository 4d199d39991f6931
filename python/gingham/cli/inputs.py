"""From a command's file and reading options to a matrix or a survey."""

from __future__ import annotations

from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from gingham._base.labelled import LabelledMatrix
from gingham._io.files import format_of
from gingham._io.matrices import finish, read_stored
from gingham._io.matrices.options import Options
from gingham._io.matrices.surveys import answer_columns, as_survey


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
        options = replace(options, transpose=format_of(file) == ".h5ad")
    return finish(file, read_stored(file, options), options)


def read_table(file: Path, options: Options) -> LabelledMatrix:
    """Numbers, or a survey, whose values are a frame. Ratings stay sparse."""
    stored = read_stored(file, options)
    if answers := answer_columns(stored, options):
        return as_survey(file, stored, answers, options)
    return finish(file, stored, options)
