"""Rows that are detected on one side of a bicluster only.

In proteomics a gap often means "below the detection limit". A row with a value in every column of
a bicluster and in no other has then risen there, and one with the opposite gaps has fallen.
"""

from __future__ import annotations

import numpy as np
import scipy.sparse as sp

from gingham._bicluster.activities import Floats, Masks, Values, bands
from gingham._expression import some_cells

#: The detection limit is taken to lie at this quantile of all values.
_LIMIT_QUANTILE = 0.01


def switched_rows(values: Values, inside: Masks, outside: Masks) -> Floats:
    """For each pair of sets of columns and each row, its change if it is seen in one set only.

    That is its distance from the detection limit, so the true change is at least as large. It is 0
    for all other rows. One column is too few to make a side.
    """
    changes = np.zeros((len(inside), values.shape[0]))
    if not np.isnan(values.data if sp.issparse(values) else values).any():
        return changes
    cells = some_cells(values)
    limit, least = np.quantile(cells, _LIMIT_QUANTILE), 1e-3 * cells.std()
    has_sides = (inside.sum(axis=1) > 1) & (outside.sum(axis=1) > 1)
    for part, band in bands(values, np.arange(values.shape[0])):
        specified, heights = (~np.isnan(band)).astype(float), np.nan_to_num(band - limit)
        for sign, seen, unseen in (1, inside, outside), (-1, outside, inside):
            sizes = seen.sum(axis=1, keepdims=True)
            switched = (seen @ specified.T == sizes) & (unseen @ specified.T == 0)
            switched &= has_sides[:, None]
            changes[:, part] += sign * switched * (seen @ heights.T / sizes.clip(1)).clip(least)
    return changes
