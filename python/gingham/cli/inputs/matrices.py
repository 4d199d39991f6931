"""From a command's options about a file to the prepared matrix."""

from __future__ import annotations

from dataclasses import dataclass, fields, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from gingham._base.labelled import LabelledMatrix
from gingham._base.names import has_names
from gingham._base.tables import on_rows, union_of_rows
from gingham._base.words import count, some
from gingham._io.formats.single_cell import annotated_copy, is_anndata
from gingham._io.matrices import read_file
from gingham._io.options import Options
from gingham._report.common import size_of
from gingham._report.result import Input, Result
from gingham._report.scanpy import annotate
from gingham.preprocessing import Preprocessor


def take_steps(arguments: dict[str, Any]) -> dict[str, Any]:
    """Removes the options about preprocessing, and gives those that were set as parameters."""
    names = "floor", "log", "nonpositive", "most_variable", "standardize"
    steps = {name: arguments.pop(name) for name in names if name in arguments}
    steps |= {"counts_per": 1e6} if arguments.pop("cpm", False) else {}
    return {name: value for name, value in steps.items() if value is not False}


@dataclass
class Source:
    """One input file, as the model will see it."""

    path: Path
    #: Its values are a frame if the file is a survey.
    matrix: LabelledMatrix
    given: Input
    preparation: Preprocessor | None

    @classmethod
    def prepared(cls, path: Path, matrix: LabelledMatrix, steps: dict[str, Any]) -> Source:
        size, preparation = size_of(matrix.values), None
        if steps:
            if isinstance(matrix.values, pd.DataFrame):
                raise ValueError(f"{path}: holds text, which cannot be preprocessed")
            preparation = Preprocessor(**steps)
            matrix = preparation.fit_transform(matrix)
        # A report gets shared, and the folders above a file are nobody else's business.
        return cls(path, matrix, Input(path.absolute().name, size, matrix.notes), preparation)

    def add_files(self, result: Result, by_key: dict[str, Any]) -> None:
        """A copy of an AnnData with these models' results, and the preparation for `apply`."""
        result.preparation = self.preparation
        if is_anndata(self.path):
            result.optional_files["annotated.h5ad"] = partial(_write_annotated, self.path, by_key)


def join_rows(sources: list[Source]) -> None:
    """Give files with row names the rows of them all."""
    indexes = [source.matrix.row_names for source in sources]
    if all(map(has_names, indexes)):
        names = union_of_rows(indexes, [source.path.name for source in sources])
        for source in sources:
            if lacking := names[~names.isin(source.matrix.row_names)].tolist():
                rows = count(len(lacking), "row")
                source.given.notes.append(
                    f"lacks {rows} of other files, taken as missing: {some(lacking, 3)}"
                )
            source.matrix = on_rows(source.matrix, names, source.path.name)


def _write_annotated(source: Path, by_key: dict[str, Any], path: Path) -> None:
    import anndata

    # The source has such strings if the copy does, so whatever reads one reads the other.
    with (
        anndata.settings.override(allow_write_nullable_strings=True),
        annotated_copy(source, path) as adata,
    ):
        for key, model in by_key.items():
            annotate(adata, model, key=key)


def take_reading(arguments: dict[str, Any]) -> Options:
    """Removes the options about files from a command's `arguments`."""
    if columns := arguments.pop("long_columns", None):
        arguments["long"] = columns.split(",")
    if arguments.get("delimiter") in ("\\t", "tab"):
        arguments["delimiter"] = "\t"
    names = [field.name for field in fields(Options)]
    return Options(**{name: arguments.pop(name) for name in names if name in arguments})


def gene_options(file: Path, options: Options) -> Options:
    """For genes by samples. AnnData keeps its genes in columns, so is turned unless told not to."""
    transpose = is_anndata(file) if options.transpose is None else options.transpose
    return replace(options, transpose=transpose, text="annotations", columns_are_samples=True)


def read_genes(file: Path, options: Options) -> LabelledMatrix:
    return read_file(file, gene_options(file, options))
