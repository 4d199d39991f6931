"""Finding blocks of counts that are so strong that, unfound, they pass for dispersion."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from gingham._blocks.adjustments import dispersion
from gingham._blocks.search import split_merge
from gingham._blocks.search.problem import Problem
from gingham._blocks.search.state import Phase
from gingham._blocks.table import Table
from gingham._blocks.table_model import Clustering, by_block
from gingham._core import Model

#: The look supposes that blocks explain all but this share of the dispersion.
UNEXPLAINED = 1 / 8
MOST_CLUSTERS = 40


def look_closer(problem: Problem, seed: int) -> list[Clustering] | None:
    """Blocks that beat a single one, once each is given the dispersion that is found around it."""
    tables, settings = problem.tables, problem.settings
    if not any(map(dispersion.is_overdispersed, tables)):
        return None
    bounds = [(low, max(low, min(high, MOST_CLUSTERS))) for low, high in settings.bounds]
    hopeful = Problem(list(map(_hopeful, tables)), replace(settings, bounds=bounds))
    search = hopeful.search(seed)
    for _ in split_merge.split_and_merge(search):
        if search.progress.phase != Phase.QUICK or search.runtime.out_of_time():
            break
    found, one_block = hopeful.clusterings(search.best), hopeful.clusterings(search.one_block)
    return found if _evidence(problem, found) > _evidence(problem, one_block) else None


def _hopeful(table: Table) -> Table:
    if not dispersion.is_overdispersed(table):
        return table
    model = table.view.model
    model = model.with_settings(dispersion=UNEXPLAINED * model.family.settings["dispersion"])
    return replace(table, view=table.view._replace(model=model))


def _evidence(problem: Problem, clusterings: list[Clustering]) -> float:
    """The ICL at the dispersions around these blocks, with the Jacobian of dividing by them."""
    models, statistics, evidence = [], [], 0.0
    for table, clustering in zip(problem.tables, clusterings, strict=True):
        model = table.view.model
        if dispersion.is_overdispersed(table):
            means = dispersion.fitted_means(table.rows, model, clustering)
            by_row = table.rows.residuals(means, model.absent_missing)[0]
            least = 1e-3 * model.family.settings["dispersion"]
            level = max(dispersion.level(by_row, means), least)
            model = model.with_settings(dispersion=level)
            evidence -= table.contents.profile.non_zero * np.log(level)
        (audit,) = table.rows.audit([model], clustering.rule)
        models.append(model)
        statistics.append(by_block(audit.totals, clustering.columns))
        evidence += audit.constant
    labels = [clusterings[0].rows, *(clustering.columns for clustering in clusterings)]
    sizes = [np.bincount(axis).astype(float) for axis in labels]
    return evidence + Model(models, problem.settings.proportion_prior).icl((sizes, statistics))
