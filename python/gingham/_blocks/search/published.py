"""The starts and searches of the papers: random and Gibbs starts, Bi-KM1, and the greedy search."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from gingham._blocks.search.state import Phase, Search
from gingham._core import Rule, State

STARTS = 10
GIBBS_SWEEPS = 50
FORWARD_STEPS = 3
GREEDY_CLUSTERS = 20


def random_state(search: Search, count: int) -> State:
    """Random labels, with as near `count` clusters on each axis as its bounds allow."""
    counts = [min(max(lowest, count), highest) for lowest, highest in search.bounds]
    # Ten tosses keyed by row number choose among 1,024 labels, which are dealt to the clusters.
    rule = Rule()
    for _ in range(10):
        rule = rule.tossed(search.draw_seed())
    rule = rule.relabelled(np.arange(2**10, dtype=np.uint32) % counts[0])
    columns = [
        (search.generator.permutation(size) % wanted).astype(np.uint32)
        for size, wanted in zip(search.sizes[1:], counts[1:], strict=True)
    ]
    return search.engine.state(rule, columns)


def _after_gibbs(search: Search, start: State, sweeps: int) -> State:
    """Where a Gibbs chain ends, unless it has lost a cluster."""
    end = search.engine.sample(start, True, sweeps, 0, search.draw_seed())[0]
    return end if end.n_clusters == start.n_clusters else start


def restart(search: Search, after_gibbs: bool) -> Phase:
    """One of several starts, at the smallest useful numbers of clusters."""
    # Two clusters at least: with margins, a single one on one axis hides the other axis.
    state, move = random_state(search, 2), "gibbs start" if after_gibbs else "random start"
    if after_gibbs:
        state = _after_gibbs(search, state, GIBBS_SWEEPS)
    # A random start is near a saddle point, and gains little until it has left it.
    state = search.refine(state, (100, 20), 1e-5)[0]
    if search.progress.rounds:
        search.offer(move, state)
    else:
        search.start_from(move, state)
    return Phase.QUICK


def bikm1(search: Search) -> Phase:
    """A round of the forward search, which ends when a few steps in a row find nothing better."""
    before = state = search.best
    for _ in range(FORWARD_STEPS):
        state = max(_splits(search, state), key=search.criterion, default=state)
        if search.best.n_clusters != before.n_clusters:
            return Phase.QUICK
    return Phase.DONE


def _splits(search: Search, start: State) -> Iterator[State]:
    """Refit after a random split of each cluster of each axis."""
    for axis, (count, (_, highest)) in enumerate(zip(start.n_clusters, search.bounds, strict=True)):
        for cluster in range(count if count < highest else 0):
            if search.runtime.out_of_time():
                return
            state = search.engine.split_at_random(start, axis, cluster, search.draw_seed())
            state = _after_gibbs(search, state, GIBBS_SWEEPS // 2)
            state = search.refine(state, (50, 20), 1e-4, least=state.n_clusters)[0]
            search.offer("split", state, by_criterion=True)
            yield state


def greedy(search: Search, from_labels: bool) -> Phase:
    """Wyse, Friel and Latouche's search: once from the best labels, or from many random ones."""
    start = search.best if from_labels else random_state(search, GREEDY_CLUSTERS)
    search.offer("greedy", search.polished(start), by_criterion=True)
    return Phase.DONE if from_labels or search.progress.rounds + 1 >= STARTS else Phase.QUICK
