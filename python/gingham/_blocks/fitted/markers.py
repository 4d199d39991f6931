"""The columns that set each row cluster apart from all other rows."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import kl_div

from gingham import _core
from gingham._blocks.families import Categorical, Gaussian
from gingham._blocks.table import Table
from gingham._blocks.table_model import Floats, Labels, ratio


def markers(
    tables: list[Table],
    labels: Labels,
    names: list[pd.Index],
    categories: list[NDArray[Any] | None],
    top: int,
) -> pd.DataFrame:
    """For each cluster, the `top` columns whose difference is the most standard errors."""
    lines = []
    for at, table in enumerate(tables):
        inside, outside, strength = _contrasts(table, _core.Rule.given(labels))
        levels = categories[at] if table.plain.family.nominal else None
        for cluster, column, level in _strongest(strength, top):
            lines.append(
                {
                    "cluster": cluster,
                    "name": names[at][column],
                    "effect": inside[column, level, cluster] - outside[column, level, cluster],
                    "inside": inside[column, level, cluster],
                    "outside": outside[column, level, cluster],
                    "level": levels[level] if levels is not None else None,
                    "table": at,
                    "column": column,
                    "strength": strength[column, level, cluster],
                }
            )
    headings = ["cluster", "name", "effect", "inside", "outside", "level", "table", "column"]
    frame = pd.DataFrame(lines, columns=[*headings, "strength"])
    frame = frame.sort_values(["cluster", "strength"], ascending=[True, False], kind="stable")
    return frame.groupby("cluster").head(top).reset_index(drop=True)


def _strongest(strength: Floats, top: int) -> Iterator[tuple[int, int, int]]:
    """Each cluster's strongest columns, each with its strongest level."""
    levels, best = strength.argmax(axis=1), strength.max(axis=1)
    for cluster, strengths in enumerate(best.T):
        for column in np.argsort(-strengths, kind="stable")[:top]:
            if strengths[column] > 0:
                yield cluster, int(column), int(levels[column, cluster])


def _contrasts(table: Table, rule: _core.Rule) -> tuple[Floats, Floats, Floats]:
    """By column, level and cluster: the mean inside, the mean outside, and the strength."""
    contents, family = table.contents, table.plain.family
    if isinstance(family, Categorical) and family.nominal:
        totals = contents.rows.audit([table.plain], rule)[0].totals
        reference = family.levels.index(0) if 0 in family.levels else 0
        cells, counts = totals[:, :1], totals[:, 1:]
        counts = np.insert(counts, reference, cells[:, 0] - counts.sum(axis=1), axis=1)
        # A share is as telling for the cells that lack the level as for those that have it.
        having, lacking = _excess(counts, cells), _excess(cells - counts, cells)
        return *_means(counts, cells), np.sign(having) * np.hypot(having, lacking)
    largest = contents.profile.largest or 1.0
    totals = contents.rows.audit([contents.model(Gaussian(scale=largest))], rule)[0].totals
    inside, outside = _means(largest * totals[:, 1:2], totals[:, :1])
    if table.cleaning:
        columns = np.arange(contents.width)[:, None, None]
        inside, outside = (table.cleaning.undone(means, columns) for means in (inside, outside))
    # Strength is judged in the view, where tails and margins do not mislead.
    if table.view.model.column_effects is not None:
        totals = (
            table.rows.totals(table.view.model, rule)
            / table.view.model.family.settings["dispersion"]
        )
        return inside, outside, _excess(totals[:, 1:], totals[:, :1])
    if isinstance(family, Gaussian):
        totals = table.rows.audit([table.view.model], rule)[0].totals
    elif table.view.adjustment:
        totals = table.rows.audit([contents.model(Gaussian(scale=largest))], rule)[0].totals
    strength = _standard_errors(totals)
    # In a table of mostly zeros, a cluster is known by what it has.
    mostly_zero = 4 * contents.profile.non_zero < contents.profile.observed
    return inside, outside, strength if mostly_zero else np.abs(strength)


def _others(values: Floats) -> Floats:
    return values.sum(axis=-1, keepdims=True) - values


def _means(sums: Floats, cells: Floats) -> tuple[Floats, Floats]:
    return ratio(sums, cells), ratio(_others(sums), _others(cells))


def _excess(counts: Floats, exposure: Floats) -> Floats:
    """The signed root of the deviance from counts in proportion to the exposure."""
    counts, exposure = np.maximum(counts, 0), np.maximum(exposure, 0)
    rate = ratio(counts.sum(axis=-1, keepdims=True), exposure.sum(axis=-1, keepdims=True))
    expected, elsewhere = (np.maximum(rate * e, 1e-300) for e in (exposure, _others(exposure)))
    deviance = kl_div(counts, expected) + kl_div(np.maximum(_others(counts), 0), elsewhere)
    return np.sign(counts - expected) * np.sqrt(2 * np.maximum(deviance, 0))


def _standard_errors(totals: Floats) -> Floats:
    """The difference of the means inside and outside, over its error if there were none."""
    cells, sums, squares = totals[:, :1], totals[:, 1:2], totals[:, 2:]
    n, total, total_squares = (part.sum(axis=-1, keepdims=True) for part in (cells, sums, squares))
    variance = ratio(total_squares, n) - ratio(total, n) ** 2
    variance = np.where(variance > 1e-12 * ratio(total_squares, n), variance, 0)
    inside, outside = _means(sums, cells)
    return (inside - outside) * np.sqrt(np.maximum(ratio(cells * _others(cells), n * variance), 0))
