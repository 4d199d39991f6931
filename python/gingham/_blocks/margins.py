"""The effects of rows and columns in a table of counts."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from gingham import _core
from gingham._blocks.data.rows import Rows
from gingham._blocks.table_model import Floats, TableModel, ratio


def with_margins(rows: Rows, model: TableModel) -> TableModel:
    """Fit the column effects to the observed cells, by proportional fitting."""
    effects = np.full(model.width, 1 / model.width)
    model = model.with_settings(margins=True)
    for _ in range(200):
        totals = rows.totals(replace(model, column_effects=effects), _core.Rule())
        expected, observed = totals[:, :, 0].T
        effects = effects * ratio(observed, expected)
        effects /= effects.sum() or 1
        complete = not (model.has_gaps or model.absent_missing)
        if complete or np.abs(observed - expected).sum() <= 1e-6 * observed.sum():
            break
    return replace(model, column_effects=effects)


def row_effects(rows: Rows, model: TableModel) -> Floats:
    """Each row's total over the sum of its observed columns' effects."""
    weights = np.zeros((model.width, 2, 2))
    weights[:, 0, 0], weights[:, 1, 1] = model.column_effects, 1
    sums = rows.scores([replace(model, column_effects=None)], ([weights], np.zeros(2)))
    seen, total = sums.astype(float).T
    return ratio(total, seen)
