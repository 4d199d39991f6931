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
    return end if end.counts == start.counts else start


def restarts(search: Search, init: str) -> Iterator[None]:
    """The best fit from several starts, "random" or "gibbs", at the smallest useful counts."""
    while search.progress.rounds < STARTS:
        # Two clusters at least: with margins, a single one on one axis hides the other axis.
        state = random_state(search, 2)
        if init == "gibbs":
            state = _after_gibbs(search, state, GIBBS_SWEEPS)
        # A random start is near a saddle point, and gains little until it has left it.
        state = search.refine(state, (100, 20), 1e-5)[0]
        if search.progress.rounds:
            search.offer(f"{init} start", state)
        else:
            search.start_from(f"{init} start", state)
        search.end_round()
        yield


def bikm1(search: Search) -> Iterator[None]:
    """The forward search. It ends when a few steps in a row find nothing better."""
    while search.progress.phase != Phase.DONE:
        before = state = search.best
        for _ in range(FORWARD_STEPS):
            state = max(_splits(search, state), key=search.score, default=state)
            if search.best.counts != before.counts:
                break
        search.end_round(Phase.DONE if search.best.counts == before.counts else Phase.QUICK)
        yield


def _splits(search: Search, start: State) -> Iterator[State]:
    """Refit after a random split of each cluster of each axis."""
    for axis, (count, (_, highest)) in enumerate(zip(start.counts, search.bounds, strict=True)):
        for cluster in range(count if count < highest else 0):
            if search.runtime.out_of_time():
                return
            state = search.engine.split_at_random(start, axis, cluster, search.draw_seed())
            state = _after_gibbs(search, state, GIBBS_SWEEPS // 2)
            state = search.refine(state, (50, 20), 1e-4, least=state.counts)[0]
            search.offer("split", state, criterion=True)
            yield state


def greedy(search: Search, start: State | None) -> Iterator[None]:
    """Wyse, Friel and Latouche's search, from `start` or else from many random clusters."""
    while search.progress.rounds < (1 if start else STARTS):
        state = search.polished(start or random_state(search, GREEDY_CLUSTERS))
        search.offer("greedy", state, criterion=True)
        search.end_round()
        yield
