"""Tables whose columns of text are data: surveys, genotypes and the like."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import pandas as pd
import scipy.sparse as sp

from gingham._base.labelled import LabelledMatrix
from gingham._io.files import listed
from gingham._io.matrices import headings, renamed, with_gaps
from gingham._io.matrices.delimited import is_blank
from gingham._io.matrices.layouts import is_categorical
from gingham._io.matrices.options import Options


def answer_columns(matrix: LabelledMatrix, options: Options) -> list[Any]:
    """The columns of text to take as data: none if they are a few notes beside a matrix."""
    if sp.issparse(matrix.values) or options.text == "annotations":
        return []
    answers = [
        name
        for name, column in matrix.row_info.items()
        if column.dtype.kind == "O"
        and not headings.is_annotation(str(name), options)
        and (is_categorical(column) or (options.categories and not column.is_unique))
    ]
    is_survey = 3 * len(answers) >= matrix.shape[1] and (len(answers) > 1 or not matrix.shape[1])
    return answers if options.categories or is_survey else []


def as_survey(
    source: object, matrix: LabelledMatrix, answers: list[Any], options: Options
) -> LabelledMatrix:
    """A matrix whose values are a frame of `answers` and numbers, with NaN for gaps."""
    text = matrix.row_info[answers]
    # In a survey these are answers.
    blanks = [w for w in pd.unique(text.to_numpy().ravel()) if is_blank(str(w), options)]
    text = text.mask(text.isin([word for word in blanks if word not in ("None", "none")]))
    matrix = with_gaps(
        source, replace(matrix, row_info=matrix.row_info.drop(columns=answers)), options
    )
    matrix.notes.append(f"read as categories: {listed(answers)}")
    if len(matrix.row_info.columns):
        matrix.notes.append(f"kept as annotations, not data: {listed(matrix.row_info.columns)}")
    if options.name_by is not None:
        matrix = renamed(source, matrix, options.name_by)
    frame = text.set_axis(matrix.row_names)
    frame = pd.concat([frame, matrix.to_frame()], axis=1) if matrix.shape[1] else frame
    if options.transpose:
        return LabelledMatrix(
            frame.T, frame.columns, frame.index, notes=[*matrix.notes, "transposed"]
        )
    return LabelledMatrix(frame, frame.index, frame.columns, matrix.row_info, notes=matrix.notes)
