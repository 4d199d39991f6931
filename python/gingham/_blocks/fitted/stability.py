"""How well an overview's groups come back when its rows are resampled (Hennig 2007)."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from gingham._blocks.fitted.prediction import Predictor
from gingham._blocks.groups.coordinates import balanced, stored
from gingham._blocks.groups.overview import find_groups, jaccard_indices
from gingham._blocks.groups.parts import MOST_READABLE
from gingham._blocks.search import phases, split_merge
from gingham._blocks.search.state import Phase, Search
from gingham._blocks.settings import Settings
from gingham._blocks.table import Table
from gingham._blocks.table_model import FREE, Floats, Labels, Positions, count_known

#: There are so many resamples, each of this share of the rows, drawn without replacement.
RESAMPLES, SHARE = 4, 0.8
#: One has at most so many rows, with about so many stored cells, but may always have so many.
MOST_ROWS, MOST_CELLS, FEWEST_ROWS = 2_000, 1_000_000, 500
#: Of a small group, so many rows are taken if it has them. That is enough to show a valley.
ROWS_PER_GROUP = 30


def stabilities(predictor: Predictor, were_asked_for: bool) -> Floats:
    """For each group, its highest Jaccard index with a resample's groups, on average."""
    groups = predictor.fitted_labels().astype(np.intp)
    found = np.zeros((RESAMPLES, predictor.solution.n_clusters[0]))
    for seed, indices in enumerate(found):
        rows = _resample(predictor.tables, groups, np.random.default_rng(seed))
        again = _groups_of(predictor, rows, were_asked_for, seed)
        indices[np.unique(groups[rows])] = jaccard_indices(groups[rows], again).max(axis=1)
    return found.mean(axis=0)


def _resample(tables: list[Table], groups: Positions, generator: np.random.Generator) -> Positions:
    n_rows, weights = len(groups), tables[0].rows.weights
    room = np.clip(MOST_CELLS * n_rows // max(stored(tables), 1), FEWEST_ROWS, MOST_ROWS)
    drawn = generator.permutation(n_rows if weights is None else np.flatnonzero(weights))
    drawn = drawn[: int(np.ceil(SHARE * len(drawn)))]
    turns = balanced(groups[drawn], ROWS_PER_GROUP * (groups.max() + 1))
    return np.union1d(drawn[:room], drawn[turns])


def _groups_of(predictor: Predictor, rows: Positions, were_asked_for: bool, seed: int) -> Labels:
    """The groups of these rows, from a quick, fresh search under the same transforms."""
    solution, tables = predictor.solution, [_part(table, rows) for table in predictor.tables]
    known = solution.known if predictor.same_rows else None
    if known and len(known[0]):
        labels = known[0][rows]
        labels[labels != FREE] = np.unique(labels[labels != FREE], return_inverse=True)[1]
        known = [labels, *known[1:]]
    sizes = [len(rows), *(table.model.width for table in tables)]
    fewest = [max(count_known(labels), 1) for labels in known] if known else [1] * len(sizes)
    # Twice the clusters that the overview has leave it a choice, and cost little.
    bounds = [
        (lowest, min(2 * max(count, MOST_READABLE), size))
        for lowest, count, size in zip(fewest, solution.n_clusters, sizes, strict=True)
    ]
    if were_asked_for:
        bounds[0] = (min(solution.n_clusters[0], len(rows)),) * 2
    search = Search(tables, Settings(bounds, [], solution.proportion_prior, known=known), seed)
    phases.start(search)
    while search.progress.phase < Phase.SMALL_STEPS:
        phases.next_round(search)
    split_merge.fill(search)
    fine = search.labels()
    if were_asked_for:
        return fine[0]
    search = Search(tables, replace(search.settings, init="given"), seed)
    find_groups(search, fine, predictor.batches()[rows], keeps_rows=False)
    return search.labels()[0]


def _part(table: Table, rows: Positions) -> Table:
    """Some rows of the transformed cells, as a table that needs no transform."""
    contents = replace(table.contents, rows=table.rows).part(rows, np.arange(table.model.width))
    return Table.of(contents, (), table.settings, table.model)
