"""Biclusters of very many columns, such as single cells: found in a sample, then extended to all.

A row's membership rests on its correlations, which a sample of the columns settles. A column's
rests only on its own cells, so the other columns can be placed in one pass.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from gingham._bicluster.activities import (
    Floats,
    Masks,
    Values,
    least_squares,
    remove_batch_means,
    row_means,
)

#: On 100,000 simulated cells, a sample of this size finds the types as well as all of them do.
SAMPLED_COLUMNS = 20_000
#: With fewer rows, a sample is within the core's MAX_PATTERN_CELLS. The search would then seek
#: coherent patterns too, whose columns no activity tells.
_FEWEST_ROWS = 25_000_000 // SAMPLED_COLUMNS + 1


def sampled_columns(shape: tuple[int, int], seed: int) -> NDArray[np.intp] | None:
    """The columns to search, or None if a sample would save less than half of the work."""
    n_rows, n_columns = shape
    if n_columns < 2 * SAMPLED_COLUMNS or n_rows < _FEWEST_ROWS:
        return None
    return np.sort(np.random.default_rng(seed).choice(n_columns, SAMPLED_COLUMNS, replace=False))


def extend_to_all_columns(
    values: Values,
    fitted: dict[str, Any],
    sample: NDArray[np.intp],
    batches: NDArray[np.intp] | None,
) -> None:
    """Adds to each bicluster the columns outside the sample that are like its own.

    A column is described by all the biclusters' activities, since a few rows alone seldom tell
    which columns are theirs. Membership in the sample is regressed on those.
    """
    rows = np.arange(values.shape[0])
    activities = least_squares(values, rows, fitted["row_weights_"], row_means(values))
    np.nan_to_num(activities, copy=False)
    if batches is None:
        activities -= activities.mean(axis=1, keepdims=True)
    else:
        remove_batch_means(activities, batches)
    known, members = activities[:, sample], fitted["columns_"]
    slopes = np.linalg.lstsq(known @ known.T, known @ members.T, rcond=None)[0].T
    columns = np.empty(activities.shape, bool)
    for at, extended in enumerate(columns):
        # A coherent bicluster's columns may lie on both sides of the others.
        distance = np.abs(activities[at] - np.median(known[at]))
        scores = slopes[at] @ activities, activities[at], distance
        cuts = [(*_best_cut(score[sample], members[at]), score) for score in scores]
        _, threshold, score = max(cuts, key=lambda cut: cut[0])
        extended[:] = score >= threshold
        extended[sample] = members[at]
    fitted["columns_"] = columns


def _best_cut(scores: Floats, members: Masks) -> tuple[float, float]:
    """The highest F1 of `scores >= threshold` as a rule for membership, and that threshold."""
    order = np.argsort(-scores)
    f1 = 2 * members[order].cumsum() / (np.arange(1, len(order) + 1) + members.sum())
    return f1.max(), scores[order[f1.argmax()]]


def sparse_measures(values: sp.csr_array, signs: Floats, columns: Masks) -> list[float]:
    """The volume, residue and row variance of a bicluster of a sparse matrix without gaps.

    With row sums r, column sums c and total t of its n x m signed cells x, the squared residues add
    up to sum(x^2) - sum(r^2) / m - sum(c^2) / n + t^2 / nm. No zero need be visited.
    """
    rows = np.flatnonzero(signs)
    cells, inside, (n, m) = values[rows].astype(float), columns * 1.0, (len(rows), columns.sum())
    by_row, by_column = cells @ inside, (signs[rows] @ cells)[columns]
    np.square(cells.data, out=cells.data)
    scatter = (cells @ inside).sum() - by_row @ by_row / m
    misfit = scatter - np.sum((by_column - by_column.mean()) ** 2) / n
    return [n * m, max(misfit, 0) / (n * m), max(scatter, 0) / (n * m)]


def without_overlaps(fitted: dict[str, Any], max_overlap: float) -> dict[str, Any]:
    """The fitted attributes without any bicluster that now overlaps an earlier one too much."""
    rows, columns, kept = fitted["rows_"], fitted["columns_"], list[int]()
    areas = rows.sum(axis=1) * columns.sum(axis=1)
    shared_rows = rows.astype(float) @ rows.T
    for at in range(len(rows)):
        shared = {
            other: shared_rows[at, other] * np.count_nonzero(columns[at] & columns[other])
            for other in kept
            if shared_rows[at, other]
        }
        if all(n <= max_overlap * (areas[at] + areas[other] - n) for other, n in shared.items()):
            kept.append(at)
    return {name: np.asarray(value)[kept] for name, value in fitted.items()}
