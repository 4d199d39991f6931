"""The phases of a search, in order: a start, rounds of improvement, and the finish."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gingham import _core
from gingham._blocks.search import overlaps, published, samples, sampling, split_merge
from gingham._blocks.search.state import Phase, Search
from gingham._blocks.table_model import Floats, Labels, Positions, by_block, count_known


class Finish(NamedTuple):
    #: The variational objective after each of the last sweeps.
    objective_path: list[float]
    #: For each table, the Gibbs sampler's draws of the block parameters.
    draws: list[Floats] | None = None


def start(search: Search) -> None:
    """From one block, from given or known labels, or from a search of a sample of the rows."""
    settings, stride = search.settings, samples.row_stride(search.tables, search.settings)
    search.start_from("one block", search.one_block)
    if not isinstance(settings.init, str):
        start_from_labels(search, "given start", settings.init)
    elif settings.known and count_known(settings.known[0]) > 1:
        _start_from_known_rows(search, settings.known[0])
    elif settings.search == settings.init == "auto" and stride > 1:
        sample = Search(search.tables, settings, search.seed + 1, stride=stride)
        while sample.progress.phase != Phase.DONE and not search.runtime.out_of_time():
            next_round(sample)
        state = search.engine.state(sample.best.rule, sample.best.columns)
        _start_from_sample(search, search.refine(state, (3, 3))[0])


def start_from_labels(search: Search, move: str, labels: list[Labels]) -> None:
    ceilings = [(highest, highest) for _, highest in search.bounds]
    search.start_from(move, search.engine.contract(search.state_of(labels), ceilings))


def start_from_earlier(search: Search, labels: list[Labels]) -> None:
    """From labels that were found under other transforms, so that no new start is made."""
    search.progress.refits = 1
    start_from_labels(search, "earlier labels", labels)


def start_from_columns(search: Search, chosen: list[Positions], labels: list[Labels]) -> None:
    """From the `labels` of a few columns. Each of the others joins the likeliest cluster."""
    search.start_from("one block", search.one_block)
    # Until then they wait in a last cluster.
    pairs = zip(search.sizes[1:], labels[1:], strict=True)
    columns = [np.full(width, found.max() + 1, np.uint32) for width, found in pairs]
    for waiting, sample, found in zip(columns, chosen, labels[1:], strict=True):
        waiting[sample] = found
    shares = search.engine.column_probabilities(search.state_of([labels[0], *columns]))
    for waiting, found, share in zip(columns, labels[1:], shares, strict=True):
        waiting[:] = share[:, : found.max() + 1].argmax(axis=1)
    _start_from_sample(search, search.state_of([labels[0], *columns]))


def _start_from_sample(search: Search, state: _core.State) -> None:
    search.offer("search of a sample", state)
    search.progress.phase = Phase.THOROUGH


def _start_from_known_rows(search: Search, known: Labels) -> None:
    """Cluster the columns on the known rows alone, and give each other row its likeliest label."""
    count = count_known(known)
    sizes, _, totals = search.rows.sweep(search.models, _core.Rule.given(np.minimum(known, count)))
    sizes, totals = sizes[:count], [table[:, :, :count] for table in totals]
    most = min(highest for _, highest in search.bounds[1:])
    start = search.one_block.columns
    columns = search.model.cluster_columns(search.runtime, (sizes, 0.0, totals), start, most)[1]
    all_sizes = [sizes, *(np.bincount(labels).astype(float) for labels in columns)]
    blocks = all_sizes, list(map(by_block, totals, columns))
    scores = search.model.row_scores(blocks, columns, True)
    search.start_from("known rows", search.engine.state(_core.Rule.best(scores), columns))


def next_round(search: Search) -> None:
    """One round of the search that the settings ask for, from wherever it stands."""
    settings, progress, init = search.settings, search.progress, search.settings.init
    if settings.search == "bikm1" and init == "auto":
        init = "gibbs"
    # A search that carries on under new transforms makes no new starts.
    from_labels = progress.refits > 0 or not isinstance(init, str)
    if settings.search == "greedy":
        phase = published.greedy(search, from_labels)
    elif init in ("random", "gibbs") and not from_labels and progress.rounds < published.STARTS:
        phase = published.restart(search, after_gibbs=init == "gibbs")
    elif search.numbers_given and init != "auto":
        search.offer("refine", search.refine(search.best, (10, 5))[0])
        phase = Phase.DONE
    else:
        strategy = published.bikm1 if settings.search == "bikm1" else split_merge.next_round
        phase = strategy(search)
        if phase == Phase.DONE and init != "auto" and not search.shortfall(search.one_block):
            search.offer("one block", search.one_block, by_criterion=True)
    search.end_round(phase)


def merge_unsupported(search: Search) -> None:
    """Merge row clusters for as long as the ICL of the user's own cells gains by it.

    A transform with no Jacobian can make patterns of its own, which the search takes for clusters.
    """
    if search.is_large or not any(table.transform.needs_checking(table) for table in search.tables):
        return
    best, lowest, step, score = search.best, search.bounds[0][0], 1, None
    while best.n_clusters[0] - step >= lowest and not search.runtime.out_of_time():
        score, count = score or search.icl_of_cells(), best.n_clusters[0] - step
        merged = search.engine.contract(best, [(count, count), *search.bounds[1:]])
        search.best = search.refine(merged, (0, 2))[0]
        if (new := search.icl_of_cells()) > score:
            # Steps grow while they succeed, since each takes several passes over the cells.
            best, score, step = search.best, new, min(2 * step, max(1, (count - lowest) // 2))
            search.start_from("merge", best)
        elif step == 1:
            break
        else:
            step = 1
    search.best = best


def finish(search: Search) -> Finish:
    """Fill the numbers that were asked for, and run the chosen algorithm to its end."""
    settings = search.settings
    split_merge.fill(search)
    if settings.algorithm in ("gibbs", "sem-gibbs"):
        draws = sampling.sample(search, settings.algorithm == "gibbs")
        return Finish([], draws if settings.algorithm == "gibbs" else None)
    if settings.search == "greedy":
        return Finish([])
    by_default = search.numbers_given and settings.search == settings.init == "auto"
    path = overlaps.place_overlapping(search) if by_default else None
    if path is None:
        least = search.best.n_clusters if search.by_bic else None
        share = 1e-3 if search.is_large else 4e-4
        state, path = search.refine(search.best, (100, 30), share, least)
        search.start_from("final sweeps", state)
    return Finish(path)
