"""From the best state of a search to a solution, with exact sums in the data's own units."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gingham import _core
from gingham._base.words import count
from gingham._blocks.fitted.solution import FittedTable, Solution
from gingham._blocks.search.phases import Finish
from gingham._blocks.search.sampling import DRAWS
from gingham._blocks.search.state import Search, Visit
from gingham._blocks.table import Table
from gingham._blocks.table_model import Clustering, Floats, by_block, unsized

INTERVAL = (0.025, 0.975)


class Outcome(NamedTuple):
    solution: Solution
    path: list[Visit]
    objective_path: list[float]


def conclude(search: Search, finish: Finish) -> Outcome:
    labels, known = search.labels(), search.settings.known
    probabilities = search.engine.column_probabilities(search.best)
    tables, constant = [], 0.0
    for at, (table, clustering) in enumerate(
        zip(search.tables, Clustering.by_table(labels), strict=True)
    ):
        statistics, log_marginal = table.log_marginal(clustering)
        constant += log_marginal - table.model.log_marginal(statistics)
        fitted = _fitted(table, clustering, statistics, probabilities[at])
        if finish.draws:
            drawn = _plain_draws(fitted, search.seed) if table.is_transformed else finish.draws[at]
            intervals = np.moveaxis(np.quantile(drawn, INTERVAL, axis=0), 0, -1)
            fitted = replace(fitted, intervals=intervals)
        tables.append(fitted)
    # The search counts known rows more than once, so its bound is not that of the result.
    bound = None if known else search.engine.bound(search.best)
    prior, weights = search.settings.proportion_prior, search.rows.weights
    solution = Solution(labels[0], tables, prior, constant, bound, known, weights)
    return Outcome(solution, search.progress.path, finish.objective_path)


def _fitted(
    table: Table, clustering: Clustering, statistics: Floats, probabilities: Floats
) -> FittedTable:
    plain_statistics = statistics
    if table.is_transformed:
        (audit,) = table.contents.rows.audit([table.plain], clustering.rule)
        plain_statistics = by_block(audit.totals, clustering.columns)
    return FittedTable(
        corrections=list(table.corrections),
        plain=table.plain,
        plain_statistics=plain_statistics,
        transform=table.transform.for_cells(table, probabilities),
        model=table.model,
        statistics=statistics,
        column_labels=clustering.columns,
        column_probabilities=probabilities,
        notes=_notes(table),
        row_effects=None if table.plain.column_effects is None else table.row_effects,
    )


def _notes(table: Table) -> list[str]:
    """What was chosen for a table, in sentences."""
    family, strays = table.plain.family, table.contents.set_aside
    notes = [
        f"The cells follow the {family.name} family.",
        f"Took {count(strays, 'stray cell')} as missing." if strays else None,
        table.transform.note() or family.note(),
    ]
    return [note for note in notes if note]


def _plain_draws(table: FittedTable, seed: int) -> Floats:
    """The chain drew the transformed cells' parameters, so these are drawn given the labels."""
    model, blocks = _core.Model([table.plain]), unsized(table.plain_statistics)
    return np.array([model.draw(blocks, seed + draw)[0] for draw in range(DRAWS)])
