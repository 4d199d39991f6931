"""Coarser levels of a solution, refined on the data: its overview, or a cut of its hierarchy."""

from __future__ import annotations

from dataclasses import replace

from gingham._blocks.fitted.conclusion import Outcome, conclude
from gingham._blocks.fitted.prediction import Predictor
from gingham._blocks.groups.overview import find_groups
from gingham._blocks.search import phases
from gingham._blocks.search.state import Search
from gingham._blocks.settings import Bounds, Settings
from gingham._blocks.table_model import count_known


def overview(predictor: Predictor, keeps_rows: bool) -> Outcome:
    """The groups of rows; or with `keeps_rows`, the fitted row clusters as groups."""
    solution = predictor.solution
    known = solution.known if predictor.same_rows else None
    bounds = [(1, count) for count in solution.n_clusters]
    settings = Settings(bounds, [], solution.proportion_prior, init="given", known=known)
    search = Search(predictor.tables, settings, seed=0)
    fine = [predictor.fitted_labels(), *predictor.columns]
    grouping = find_groups(search, fine, predictor.batches(), keeps_rows)
    outcome = _in_place_of(predictor, conclude(search, phases.Finish([])))
    return outcome._replace(solution=replace(outcome.solution, grouping=grouping))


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
    return _in_place_of(predictor, conclude(search, phases.finish(search)))


def _in_place_of(predictor: Predictor, outcome: Outcome) -> Outcome:
    """The outcome, with the fitted solution's notes and its choice of rows and columns."""
    solution = predictor.solution
    pairs = zip(outcome.solution.tables, solution.tables, strict=True)
    tables = [replace(new, notes=old.notes, columns=old.columns) for new, old in pairs]
    kept = solution.rows if predictor.same_rows else outcome.solution.rows
    return outcome._replace(solution=replace(outcome.solution, tables=tables, rows=kept))
