"""From the best state of a search to a solution, with exact sums in the data's own units."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from gingham import _core
from gingham._blocks.describing import notes
from gingham._blocks.fitted.solution import FittedTable, Solution
from gingham._blocks.fitted.tastes import fitted_tastes
from gingham._blocks.search.problem import Problem
from gingham._blocks.search.sampling import DRAWS
from gingham._blocks.search.state import Search
from gingham._blocks.table import Table
from gingham._blocks.table_model import Clustering, Floats, by_block

INTERVAL = (0.025, 0.975)


def conclude(problem: Problem, search: Search, draws: list[Floats] | None) -> Solution:
    best, tables = search.best, []
    clusterings = problem.clusterings(best)
    known = problem.settings.known
    # The search counts known rows more than once, and the result does not.
    audits = problem.rows.audit(problem.models, clusterings[0].rule if known else best.rule)
    probabilities = search.engine.column_probabilities(best)
    for at, (table, clustering) in enumerate(zip(problem.tables, clusterings, strict=True)):
        fitted = _fitted(table, clustering, audits[at].totals, probabilities[at])
        if draws:
            drawn = _plain_draws(fitted, search.seed) if table.view.adjustment else draws[at]
            fitted = replace(
                fitted, intervals=np.moveaxis(np.quantile(drawn, INTERVAL, axis=0), 0, -1)
            )
        tables.append(fitted)
    constant = sum(audit.constant for audit in audits) + problem.log_jacobian()
    prior = problem.settings.proportion_prior
    return Solution(
        clusterings[0].rows,
        tables,
        prior,
        constant,
        None if known else search.engine.bound(best),
        known,
    )


def _fitted(
    table: Table, clustering: Clustering, totals: Floats, probabilities: Floats
) -> FittedTable:
    statistics = plain_statistics = by_block(totals, clustering.columns)
    if table.view.adjustment:
        (audit,) = table.contents.rows.audit([table.plain], clustering.rule)
        plain_statistics = by_block(audit.totals, clustering.columns)
    return FittedTable(
        table.cleaning,
        table.plain,
        plain_statistics,
        table.view,
        statistics,
        clustering.columns,
        probabilities,
        notes(table),
        table.row_effects,
        fitted_tastes(table, probabilities),
    )


def _plain_draws(table: FittedTable, seed: int) -> Floats:
    """The chain drew the view's parameters, so the plain model's are drawn given the labels."""
    model, statistics = _core.Model([table.plain]), table.plain_statistics
    blocks = [np.ones(count) for count in statistics.shape[:2]], [statistics]
    return np.array([model.draw(blocks, seed + draw)[0] for draw in range(DRAWS)])
