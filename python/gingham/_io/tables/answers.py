"""Columns of text: the answers of a survey, or annotations of a table of numbers."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from gingham._base.advice import option
from gingham._io.options import Options
from gingham._io.tables import headings
from gingham._io.tables.fields import is_blank
from gingham._io.tables.grid import Grid
from gingham._io.tables.layout import TOLD, Layout, Role

# Names and answers are usually shorter than this many words, and documents longer.
_PROSE = 8


def decide_text(layout: Layout, options: Options, is_one_measurement: bool) -> None:
    grid = layout.grid
    texts = [j for j in layout.undecided() if j in grid.text]
    numeric = [*layout.undecided_numbers(), *layout.having(Role.DATA)]
    if options.text == "data":
        layout.overrule([j for j in texts if not _describes(grid, j, True)], Role.DATA)
    elif options.text is None:
        answers = [j for j in texts if _holds_answers(grid, j)]
        if _is_survey(grid, answers, numeric, is_one_measurement):
            layout.decide(answers, Role.DATA, "it holds a few answers that recur, as in a survey")
    # Numbers that did not parse, such as 12%, must not pass for an annotation.
    grid.check_numbers(j for j in texts if not _is_description(grid.heading(j)))
    told = options.text == "annotations" and not options.columns_are_samples
    layout.decide(texts, Role.ANNOTATION, TOLD if told else "it is text, and no survey's answers")
    if len({*numeric, *layout.having(Role.DATA)}) < 2 and not options.columns:
        _ask_about_documents(grid)


def _describes(grid: Grid, position: int, may_be_class: bool) -> bool:
    heading = grid.heading(position)
    is_class = headings.is_label(heading) and not may_be_class
    return is_class or _is_description(heading) or grid.is_distinct(position)


def _is_description(heading: str) -> bool:
    return headings.is_description(heading) or headings.is_id(heading)


def _holds_answers(grid: Grid, position: int) -> bool:
    column = grid.text[position]
    # Comments are few too, but no two are alike.
    uses = np.bincount(column.codes)[column.distinct != ""]
    are_comments = len(uses) > 2 and uses.max() == 1
    return grid.is_categorical(position) and not (are_comments or _describes(grid, position, False))


def _is_survey(grid: Grid, answers: list[int], numeric: list[int], is_measured: bool) -> bool:
    """Whether the answers are a quarter of the columns, or half beside one kind of measurement."""
    if not numeric or not answers:
        return True
    # Questions are numbered in one series, whatever their answers are.
    series = {headings.stem(heading) for heading in grid.headings(numeric)}
    if grid.header is not None and series & set(map(headings.stem, grid.headings(answers))):
        return True
    are_many = len(answers) > len(numeric) if is_measured else 3 * len(answers) >= len(numeric)
    return len(answers) > 1 and are_many


def holds_documents(grid: Grid, position: int) -> bool:
    """Whether a column is long texts that seldom recur."""
    if position not in grid.text or 2 * grid.count_distinct(position) <= len(grid.lines):
        return False
    some = grid.text[position].distinct[:100]
    return bool(np.median([len(str(text).split()) for text in some]) >= _PROSE)


def _ask_about_documents(grid: Grid) -> None:
    if documents := [j for j in headings.outer(list(grid.text)) if holds_documents(grid, j)]:
        answers = [
            (option(words=grid.handle(j)), f"to count the words of {grid.heading(j)!r}")
            for j in documents[:3]
        ]
        raise grid.question("holds text, which must be turned into counts", answers)


def as_frame(grid: Grid, columns: list[int], options: Options) -> pd.DataFrame:
    """Answers and numbers, with NaN for gaps."""
    return pd.DataFrame(
        {j: _answers(grid, j, options) if j in grid.text else grid.values(j) for j in columns}
    )


def _answers(grid: Grid, position: int, options: Options) -> Any:
    column = grid.text[position]
    # In a survey, "None" is an answer.
    words = [
        np.nan if is_blank(str(word), options) and word not in ("None", "none") else word
        for word in column.distinct
    ]
    answers = np.array(words, object)[column.codes]
    if position not in grid.ordered:
        return answers
    levels = [level for level in grid.ordered[position] if level in words]
    return pd.Categorical(answers, levels, ordered=True)
