"""Rows that are detected on one side of a bicluster only.

In proteomics a gap often means "below the detection limit". A row with a value in every column of
a bicluster and in no other has then risen there, and one with the opposite gaps has fallen.
Gaps have other causes too, such as a gene that one kind of array lacks. Those show no change, and
are told by falling on high and low rows alike.
"""

from __future__ import annotations

import numpy as np
import scipy.sparse as sp

from gingham._bicluster.activities import Floats, Masks, Values, bands
from gingham._expression import some_cells

#: The detection limit is taken to lie at this quantile of all values.
_LIMIT_QUANTILE = 0.01
#: A row with gaps lies below one without half of the time if gaps ignore the level, and nearly
#: always under a detection limit. The two are parted midway.
_LOWER_SHARE = 0.75
#: A normal estimate rarely errs by more than this many standard errors.
_PLAUSIBLE = 3


def switched_rows(values: Values, inside: Masks, outside: Masks) -> Floats:
    """For each pair of sets of columns and each row, its change if it is seen in one set only.

    That is its distance from the detection limit, so the true change is at least as large. It is 0
    for all other rows. One column is too few to make a side. All are 0 if the other rows' gaps
    rule out a detection limit.
    """
    changes = np.zeros((len(inside), values.shape[0]))
    if not np.isnan(values.data if sp.issparse(values) else values).any():
        return changes
    cells = some_cells(values)
    limit, least = np.quantile(cells, _LIMIT_QUANTILE), 1e-3 * cells.std()
    has_sides = (inside.sum(axis=1) > 1) & (outside.sum(axis=1) > 1)
    levels, counts = np.zeros((2, values.shape[0]))
    for part, band in bands(values, np.arange(values.shape[0])):
        specified, heights = (~np.isnan(band)).astype(float), np.nan_to_num(band - limit)
        counts[part] = specified.sum(axis=1)
        levels[part] = heights.sum(axis=1) / counts[part].clip(1)
        for sign, seen, unseen in (1, inside, outside), (-1, outside, inside):
            sizes = seen.sum(axis=1, keepdims=True)
            switched = (seen @ specified.T == sizes) & (unseen @ specified.T == 0)
            switched &= has_sides[:, None]
            changes[:, part] += sign * switched * (seen @ heights.T / sizes.clip(1)).clip(least)
    # A switched row is seen only where it is high, so its level says nothing about its gaps.
    telling = (counts > 0) & ~changes.any(axis=0)
    if _gaps_ignore_level(levels[telling], counts[telling] < values.shape[1]):
        changes[:] = 0
    return changes


def _gaps_ignore_level(levels: Floats, has_gaps: Masks) -> bool:
    """Whether rows with gaps lie below the others clearly too seldom for a detection limit.

    The share of such pairs is Mann and Whitney's `U / (m n)`. By chance, its variance is
    `(m + n + 1) / (12 m n)`.
    """
    gapped, whole = np.sort(levels[has_gaps]), levels[~has_gaps]
    pairs = len(gapped) * len(whole)
    if not pairs:
        return False
    share = np.searchsorted(gapped, whole).sum() / pairs
    return bool(share + _PLAUSIBLE * np.sqrt((len(levels) + 1) / (12 * pairs)) < _LOWER_SHARE)
