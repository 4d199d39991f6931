"""How a column differs inside a row cluster from outside it.

Arrays are by column, level and row cluster. Only categories have more than one level.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.special import kl_div

from gingham import _core
from gingham._blocks.rows.base import Rows
from gingham._blocks.table import Table
from gingham._blocks.table_model import Floats, Moments, ratio


class Contrasts(NamedTuple):
    #: Means in the user's units, or the shares of a level.
    inside: Floats
    outside: Floats
    #: The difference in standard errors, judged where tails and margins do not mislead.
    strength: Floats


def moments(table: Table, rows: Rows, rule: _core.Rule) -> Floats:
    """Counts, sums and sums of squares, in units of the table's largest value."""
    model = table.contents.model(Moments(scale=table.contents.profile.largest or 1.0))
    return rows.audit([model], rule)[0].totals


def means_in_units(table: Table, rule: _core.Rule) -> tuple[Floats, Floats]:
    totals = moments(table, table.contents.rows, rule)
    inside, outside = means((table.contents.profile.largest or 1.0) * totals[:, 1:2], totals[:, :1])
    columns = np.arange(table.contents.width)[:, None, None]
    for correction in reversed(table.corrections):
        inside, outside = correction.undone(inside, columns), correction.undone(outside, columns)
    return inside, outside


def _others(values: Floats) -> Floats:
    return values.sum(axis=-1, keepdims=True) - values


def means(sums: Floats, cells: Floats) -> tuple[Floats, Floats]:
    return ratio(sums, cells), ratio(_others(sums), _others(cells))


def excess(counts: Floats, exposure: Floats) -> Floats:
    """The signed root of the deviance from counts in proportion to the exposure."""
    counts, exposure = np.maximum(counts, 0), np.maximum(exposure, 0)
    rate = ratio(counts.sum(axis=-1, keepdims=True), exposure.sum(axis=-1, keepdims=True))
    expected, elsewhere = (np.maximum(rate * e, 1e-300) for e in (exposure, _others(exposure)))
    deviance = kl_div(counts, expected) + kl_div(np.maximum(_others(counts), 0), elsewhere)
    return np.sign(counts - expected) * np.sqrt(2 * np.maximum(deviance, 0))


def standard_errors(totals: Floats) -> Floats:
    """The difference of the means inside and outside, over its error if there were none."""
    cells, sums, squares = totals[:, :1], totals[:, 1:2], totals[:, 2:]
    n, total, total_squares = (part.sum(axis=-1, keepdims=True) for part in (cells, sums, squares))
    variance = ratio(total_squares, n) - ratio(total, n) ** 2
    variance = np.where(variance > 1e-12 * ratio(total_squares, n), variance, 0)
    inside, outside = means(sums, cells)
    return (inside - outside) * np.sqrt(np.maximum(ratio(cells * _others(cells), n * variance), 0))


def of_numbers(table: Table, rule: _core.Rule, transformed: Floats) -> Contrasts:
    """Judged on the `transformed` cells' counts, sums and sums of squares."""
    strength, is_scattered = standard_errors(transformed), table.contents.profile.scattered
    return Contrasts(*means_in_units(table, rule), strength if is_scattered else np.abs(strength))
