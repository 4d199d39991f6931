"""Tables whose columns of text are data: surveys, genotypes and the like."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from gingham._io.matrices import headings
from gingham._io.matrices.columns import Choice
from gingham._io.matrices.fields import is_blank
from gingham._io.matrices.options import Options
from gingham._io.matrices.sheet import Sheet
from gingham._io.text import Texts


def answer_columns(sheet: Sheet, choice: Choice, options: Options) -> list[int]:
    """The columns of text to take as data: none if they are a few notes beside a matrix."""
    if options.text == "annotations":
        return []
    texts = [j for j in choice.columns if j in sheet.text]
    if options.text == "data":
        return [j for j in texts if not sheet.is_distinct(j)]
    answers = [j for j in texts if sheet.is_categorical(j) and not _is_free_text(sheet.text[j])]
    numeric = [j for j in choice.columns if j not in sheet.text]
    if not numeric or not answers:
        return answers
    # Questions are numbered in one series, whatever their answers are.
    series = {headings.stem(heading) for heading in sheet.headings(numeric)}
    if sheet.header is not None and series & set(map(headings.stem, sheet.headings(answers))):
        return answers
    are_many = len(answers) > len(numeric) if choice.is_matrix else 3 * len(answers) >= len(numeric)
    is_survey = len(answers) > 1 and are_many
    return answers if is_survey else []


def _is_free_text(column: Texts) -> bool:
    """Comments, which few people leave and no two alike."""
    uses = np.bincount(column.codes)[column.distinct != ""]
    return len(uses) > 2 and uses.max() == 1


def as_frame(sheet: Sheet, columns: list[int], options: Options) -> pd.DataFrame:
    """Answers and numbers, with NaN for gaps."""
    return pd.DataFrame(
        {
            j: _answers(sheet.text[j], options) if j in sheet.text else sheet.values(j)
            for j in columns
        }
    )


def _answers(column: Texts, options: Options) -> Any:
    # In a survey, "None" is an answer.
    words = [
        np.nan if is_blank(str(word), options) and word not in ("None", "none") else word
        for word in column.distinct
    ]
    return np.array(words, object)[column.codes]
