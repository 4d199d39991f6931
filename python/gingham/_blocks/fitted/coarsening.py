"""Coarser levels of a solution, refined on the data, and the level that is best read first."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from gingham import _core
from gingham._blocks.fitted import hierarchy
from gingham._blocks.fitted.conclusion import Outcome, conclude
from gingham._blocks.fitted.prediction import Predictor
from gingham._blocks.fitted.solution import Solution
from gingham._blocks.search import phases
from gingham._blocks.search.state import Search
from gingham._blocks.settings import Bounds, Settings
from gingham._blocks.table_model import Floats, count_known

MOST_READABLE = 20
#: An overview keeps this share of what all the row clusters gain, and any split that gains so much.
KEPT_GAIN, LARGE_SPLIT = 0.85, 0.075
#: Clusters stand clearly apart if their last split gains so many times what one more would.
CLIFF = 4


def readable_bounds(solution: Solution, runtime: _core.Runtime) -> Bounds:
    """The count of row clusters for an overview, and the most column clusters of each table."""
    count = readable_count(_gains_of_splits(solution, 0, runtime), int(solution.sizes[0].sum()))
    known = [count_known(labels) for labels in solution.known or []] or [0] * len(
        solution.n_clusters
    )
    count = max(count, known[0])
    bounds = [(count, count)]
    for axis, labels in enumerate(solution.labels[1:], start=1):
        most = min(solution.n_clusters[axis], MOST_READABLE)
        if count > MOST_READABLE:
            most = max(most, _clearly_apart(_gains_of_splits(solution, axis, runtime), len(labels)))
        bounds.append((1, max(most, known[axis])))
    return bounds


def readable_count(gains: Floats, items: int) -> int:
    """How many clusters of `items` to show, given the ICL that each further one gains."""
    enough = np.searchsorted(np.cumsum(gains), KEPT_GAIN * gains.sum()) + 2
    large = np.flatnonzero(gains >= LARGE_SPLIT * gains.sum()).max(initial=-1) + 2
    readable = min(max(enough, large), MOST_READABLE, len(gains) + 1)
    return int(max(readable, _clearly_apart(gains, items)))


def _gains_of_splits(solution: Solution, axis: int, runtime: _core.Runtime) -> Floats:
    """The ICL gained by an axis's second cluster, by its third, and so on."""
    counts = [1 if at == axis else count for at, count in enumerate(solution.n_clusters)]
    merges = hierarchy.merges_to(solution, counts, runtime)
    return np.array([max(-merge.gain, 0) for merge in reversed(merges)], float)


def _clearly_apart(gains: Floats, items: int) -> int:
    """The largest count after which the gains fall off a cliff, from a height that matters."""
    counts = np.arange(len(gains)) + 2
    # Chance alone lets a split gain about a quarter of a nat for each item of a cluster.
    following = np.maximum(np.append(gains[1:], 0), 0.25 * items / counts)
    cliffs = (gains >= CLIFF * following) & (gains >= 0.2 * gains.sum() / counts)
    return int(counts[cliffs].max(initial=1))


def refined(predictor: Predictor, bounds: Bounds) -> Outcome:
    """The fitted clusters, merged to within `bounds` and refined."""
    solution = predictor.solution
    settings = Settings(bounds, [], solution.proportion_prior, init="given")
    # Known clusters stay apart if the bounds leave room for them.
    least = [count_known(labels) for labels in solution.known or []]
    if (
        least
        and predictor.same_rows
        and all(n <= high for n, (_, high) in zip(least, bounds, strict=True))
    ):
        bounds = [(max(n, low), high) for n, (low, high) in zip(least, bounds, strict=True)]
        settings = replace(settings, bounds=bounds, known=solution.known)
    search = Search(predictor.tables, settings, seed=0)
    fine = search.state_of([predictor.fitted_labels(), *predictor.columns])
    # The rows are cut first, while the fine columns still tell them apart.
    rows_only = [bounds[0], *((count, count) for count in fine.n_clusters[1:])]
    state = search.refine(search.engine.contract(fine, rows_only), (5, 3))[0]
    search.start_from("cut", search.refine(search.engine.contract(state, bounds), (5, 3))[0])
    outcome = conclude(search, phases.finish(search))
    pairs = zip(outcome.solution.tables, solution.tables, strict=True)
    tables = [replace(new, notes=old.notes, columns=old.columns) for new, old in pairs]
    kept = solution.rows if predictor.same_rows else outcome.solution.rows
    return outcome._replace(solution=replace(outcome.solution, tables=tables, rows=kept))
