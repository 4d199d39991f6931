"""Coarser levels of a solution, refined on the data, and the level that is best read first."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from gingham import _core
from gingham._blocks.fitted.conclusion import conclude
from gingham._blocks.fitted.prediction import Predictor
from gingham._blocks.fitted.solution import Solution
from gingham._blocks.fitting import Outcome
from gingham._blocks.search import phases, split_merge
from gingham._blocks.search.problem import Problem
from gingham._blocks.search.state import Bounds
from gingham._blocks.settings import Settings

MOST_READABLE = 20


def readable_bounds(solution: Solution, runtime: _core.Runtime) -> Bounds:
    counts = [min(count, MOST_READABLE) for count in solution.counts]
    return [(count, count) for count in counts]


def refined(predictor: Predictor, bounds: Bounds, same_rows: bool) -> Outcome:
    """The best model within `bounds` that a search finds, from merging the fitted clusters."""
    solution = predictor.solution
    settings = Settings(bounds, [], solution.proportion_prior, "vbayes", "auto", "icl", "given")
    problem = Problem(predictor.tables, settings)
    search = problem.search(seed=0)
    rows = solution.row_labels if same_rows else predictor.labels()
    fine = phases.given_state(search, [rows.astype(np.uint32), *predictor.columns])
    search.start_from("cut", search.refine(search.engine.contract(fine, bounds), (10, 5))[0])
    for _ in split_merge.split_and_merge(search):
        pass
    finish = phases.finish(problem, search)
    coarse = conclude(problem, search, None)
    pairs = zip(coarse.tables, solution.tables, strict=True)
    coarse = replace(coarse, tables=[replace(new, notes=old.notes) for new, old in pairs])
    return Outcome(coarse, search.progress.path, finish.objective_path)
