"""Biclusters of very many columns, such as single cells: found in a sample, then extended to all.

A row's membership rests on its correlations, which a sample of the columns settles. A column's
rests on its own activity alone, so the other columns can be placed in one pass.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gingham._bicluster.activities import Floats, Masks, Values, least_squares, row_means

#: On simulated cells, samples of 20,000 and 40,000 left types of 2 to 4% mixed with others.
SAMPLED_COLUMNS = 100_000


def sampled_columns(n_columns: int, seed: int) -> NDArray[np.intp] | None:
    """The columns to search, or None if a sample would save less than a third of the work."""
    if 2 * n_columns < 3 * SAMPLED_COLUMNS:
        return None
    return np.sort(np.random.default_rng(seed).choice(n_columns, SAMPLED_COLUMNS, replace=False))


def extend_to_all_columns(
    values: Values,
    fitted: dict[str, Any],
    sample: NDArray[np.intp],
    batches: NDArray[np.intp] | None,
) -> None:
    """Adds to each bicluster the columns outside the sample whose activity is like its own."""
    rows = np.arange(values.shape[0])
    activities = least_squares(values, rows, fitted["row_weights_"], row_means(values))
    columns = np.empty(activities.shape, bool)
    for activity, members, extended in zip(activities, fitted["columns_"], columns, strict=True):
        if batches is not None:
            activity -= pd.Series(activity).groupby(batches).transform("mean").to_numpy()
        # A coherent bicluster's columns may lie on both sides of the others.
        distance = np.abs(activity - np.nanmedian(activity[sample]))
        cuts = [(*_best_cut(score[sample], members), score) for score in (activity, distance)]
        _, threshold, score = max(cuts, key=lambda cut: cut[0])
        extended[:] = score >= threshold
        extended[sample] = members
    fitted["columns_"] = columns


def _best_cut(scores: Floats, members: Masks) -> tuple[float, float]:
    """The highest F1 of `scores >= threshold` as a rule for membership, and that threshold."""
    order = np.argsort(-scores)
    f1 = 2 * members[order].cumsum() / (np.arange(1, len(order) + 1) + members.sum())
    return f1.max(), scores[order[f1.argmax()]]


def without_overlaps(fitted: dict[str, Any], max_overlap: float) -> dict[str, Any]:
    """Less any bicluster that the new columns have made too like an earlier one."""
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
