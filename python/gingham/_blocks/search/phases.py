"""The phases of a search, in order: a start, rounds of improvement, and the finish."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gingham import _core
from gingham._blocks.search import published, sampling, split_merge
from gingham._blocks.search.problem import Problem
from gingham._blocks.search.state import Search
from gingham._blocks.table_model import Floats, Labels, by_block, count_known


class Finish(NamedTuple):
    #: The variational objective after each of the last sweeps.
    objective_path: list[float]
    #: For each table, the Gibbs sampler's draws of the block parameters.
    draws: list[Floats] | None = None


def given_state(search: Search, labels: list[Labels]) -> _core.State:
    return search.engine.state(_core.Rule.given(labels[0]), labels[1:])


def start(problem: Problem, search: Search) -> None:
    """From one block, from given or known labels, or from a search of a sample of the rows."""
    settings = problem.settings
    search.start_from("one block", search.one_block)
    if not isinstance(settings.init, str):
        start_from_labels(search, "given start", settings.init)
    elif settings.known and count_known(settings.known[0]) > 1:
        _start_from_known_rows(problem, search, settings.known[0])
    elif settings.search == settings.init == "auto" and problem.sample_stride > 1:
        sample = problem.search(search.seed + 1, stride=problem.sample_stride)
        for _ in split_merge.split_and_merge(sample):
            if search.runtime.out_of_time():
                break
        state = search.engine.state(sample.best.rule, sample.best.columns)
        search.offer("search of a sample", search.refine(state, (3, 3))[0])
        search.progress.phase = search.phase_to_confirm


def _start_from_known_rows(problem: Problem, search: Search, known: Labels) -> None:
    """Cluster the columns on the known rows alone, and give each other row its likeliest label."""
    count = count_known(known)
    sizes, _, totals = problem.rows.sweep(
        problem.models, _core.Rule.given(np.minimum(known, count))
    )
    sizes, totals = sizes[:count], [table[:, :, :count] for table in totals]
    most = min(highest for _, highest in search.bounds[1:])
    start = search.one_block.columns
    columns = problem.model.cluster_columns(search.runtime, (sizes, 0.0, totals), start, most)[1]
    all_sizes = [sizes, *(np.bincount(labels).astype(float) for labels in columns)]
    scores = problem.model.row_scores(
        (all_sizes, list(map(by_block, totals, columns))), columns, True
    )
    search.start_from("known rows", search.engine.state(_core.Rule.best(scores), columns))


def start_from_labels(search: Search, move: str, labels: list[Labels]) -> None:
    ceilings = [(highest, highest) for _, highest in search.bounds]
    search.start_from(move, search.engine.contract(given_state(search, labels), ceilings))


def rounds(problem: Problem, search: Search, carried_on: bool) -> Iterator[None]:
    """The search that the settings ask for, from wherever it stands.

    One that is `carried_on` from labels found in another view makes no new starts.
    """
    settings, init = problem.settings, problem.settings.init
    if settings.search == "greedy":
        from_labels = carried_on or not isinstance(init, str)
        yield from published.greedy(search, search.best if from_labels else None)
        return
    if settings.search == "bikm1" and init == "auto":
        init = "gibbs"
    if init in ("random", "gibbs") and not carried_on:
        yield from published.restarts(search, init)
    if search.counts_given and init != "auto":
        return
    strategy = published.bikm1 if settings.search == "bikm1" else split_merge.split_and_merge
    yield from strategy(search)
    if init != "auto" and not search.shortfall(search.one_block):
        search.offer("one block", search.one_block, criterion=True)


def finish(problem: Problem, search: Search) -> Finish:
    """Fill the counts that were asked for, and run the chosen algorithm to its end."""
    settings = problem.settings
    split_merge.fill(search)
    if settings.algorithm in ("gibbs", "sem-gibbs"):
        draws = sampling.sample(search, problem.model, settings.algorithm == "gibbs")
        return Finish([], draws if settings.algorithm == "gibbs" else None)
    if settings.search == "greedy":
        return Finish([])
    by_default = search.counts_given and settings.search == settings.init == "auto"
    path = split_merge.settle_doubts(search) if by_default else None
    if path is None:
        least = search.best.counts if search.criterion else None
        state, path = search.refine(search.best, (100, 30), 1e-3 if search.frugal else 4e-4, least)
        search.start_from("final sweeps", state)
    return Finish(path)
