"""Rows that are detected on one side of a bicluster only.

In proteomics a gap often means "below the detection limit". A row with a value in every column of
a bicluster and in no other has then risen there, and one with the opposite gaps has fallen.
Gaps have other causes too, such as a gene that one kind of array lacks. Those show no change, and
are told by falling on high and low rows alike.
"""

from __future__ import annotations

import numpy as np
import scipy.sparse as sp

from gingham._bicluster.activities import Floats, Masks, Values, bands, row_means
from gingham._expression import some_cells

#: The detection limit is taken to lie at this quantile of all values, as in the MinDet imputation
#: of Lazar et al. (2016).
_LIMIT_QUANTILE = 0.01
#: A switched row itself suggests a limit, so chance must win by as many nats as a bicluster does.
_SIGNIFICANT = 3


def switched_rows(values: Values, inside: Masks, outside: Masks) -> Floats:
    """For each pair of sets of columns and each row, its change if it is seen in one set only.

    That is its distance from the detection limit, so the true change is at least as large. It is 0
    for all other rows. One column is too few to make a side. All are 0 if chance explains the
    other rows' gaps better than a detection limit does.
    """
    changes = np.zeros((len(inside), values.shape[0]))
    if not len(inside) or not np.isnan(values.data if sp.issparse(values) else values).any():
        return changes
    has_sides = (inside.sum(axis=1) > 1) & (outside.sum(axis=1) > 1)
    counts = np.zeros(values.shape[0])
    for part, band in bands(values, np.arange(values.shape[0])):
        specified = (~np.isnan(band)).astype(float)
        counts[part] = specified.sum(axis=1)
        within, without = inside @ specified.T, outside @ specified.T
        risen = (within == inside.sum(axis=1, keepdims=True)) & (without == 0)
        fallen = (without == outside.sum(axis=1, keepdims=True)) & (within == 0)
        changes[has_sides, part] = (risen.astype(np.int8) - fallen)[has_sides]
    if not changes.any():
        return changes
    # A switched row is seen only where it is high, so its level says nothing about its gaps.
    telling, gaps = (counts > 0) & ~changes.any(axis=0), values.shape[1] - counts
    evidence = _evidence_for_limits(row_means(values)[telling], counts[telling], gaps[telling])
    if evidence < -_SIGNIFICANT:
        return np.zeros_like(changes)
    cells = some_cells(values)
    limit, least = np.quantile(cells, _LIMIT_QUANTILE), 1e-3 * cells.std()
    sets, rows = np.nonzero(changes)
    for part, band in bands(values, rows):
        at = sets[part], rows[part]
        seen = np.where(changes[at][:, None] > 0, inside[sets[part]], outside[sets[part]])
        changes[at] *= (band.mean(axis=1, where=seen) - limit).clip(least)
    return changes


def _evidence_for_limits(levels: Floats, counts: Floats, gaps: Floats) -> float:
    """The log-likelihood ratio of detection limits against chance, as the cause of rows' gaps.

    Let `u` be the share of the specified cells that lie in rows of a lower level than a gap's row.
    By chance, `u` is uniform. If a gap lies anywhere below a limit, and limits lie anywhere, its
    density is the integral of `dt / t` from `u` to 1, which is `-ln u`. The gaps of a row share its
    level, so they are weighted to count as one in the average row that has any.
    """
    ranks = np.unique(levels, return_inverse=True)[1]
    cells = np.bincount(ranks, counts)
    below = (cells.cumsum() - cells / 2) / cells.sum()
    weights = gaps * np.count_nonzero(gaps) / max(gaps.sum(), 1)
    return float(weights @ np.log(-np.log(below[ranks])))
