"""The whole fit of a stochastic block model.

1. Weights may be counts, or measurements on the links. Each plausible reading is a candidate.
2. Every candidate is searched briefly, and the one with the highest ICL of the user's own weights
   wins.
3. The winner is searched in full. Throughout, blocks between groups with rates of their own
   compete with one rate for them all.
4. After each search the noise is estimated again around the groups, until it is unchanged.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gingham import _core
from gingham._blocks.network.candidates import ALIKE, Candidate, candidates, plain_model
from gingham._blocks.network.links import Links
from gingham._blocks.network.model import NetworkModel
from gingham._blocks.network.partition import Partition
from gingham._blocks.network.reciprocity import reciprocity_around
from gingham._blocks.network.search import Search, Visit
from gingham._blocks.fit import MOST_REFITS


@dataclass(frozen=True)
class Solution:
    #: Of the links as the search saw them, and as they are.
    seen: Partition
    plain: Partition
    #: The part of the log-likelihood that no label changes.
    constant: float

    def relabelled(self, new: NDArray[Any]) -> Solution:
        return replace(self, seen=self.seen.relabelled(new), plain=self.plain.relabelled(new))


def fit(
    links: Links,
    family: str,
    corrected: bool,
    bounds: tuple[int, int],
    seed: int,
    runtime: _core.Runtime,
) -> tuple[Solution, list[Visit]]:
    plain = plain_model(links, family, corrected, runtime)
    rivals = candidates(links, plain, family, corrected, runtime)
    winner, labels = rivals[0], np.zeros(links.n_nodes, np.uint32)
    if len(rivals) > 1:
        winner, labels = _winner(rivals, labels, seed, runtime)
    search = _converged(winner, labels, bounds, seed, runtime)
    best = search.best
    if (
        plain.between.counts_events
        and best.model.between.counts_events
        and not (best.model.censored or best.model.scores)
    ):
        plain = replace(best.model, pooled=False)
    as_given = Partition.of(links, plain, best.labels, runtime).under(pooled=False)
    return Solution(best, as_given, best.model.constant(links)), search.path


def _winner(
    rivals: list[Candidate], labels: NDArray[Any], seed: int, runtime: _core.Runtime
) -> tuple[Candidate, NDArray[Any]]:
    """The best candidate, and its groups. Each starts from the groups of the one before."""
    trials = []
    for candidate in rivals:
        best = _converged(candidate, labels, (1, 100), seed, runtime, brief=True).best
        labels = best.labels
        trials.append((candidate.icl_of_weights(best), candidate, labels))
    return max(trials, key=lambda trial: trial[0])[1:]


def _converged(
    candidate: Candidate,
    labels: NDArray[Any],
    bounds: tuple[int, int],
    seed: int,
    runtime: _core.Runtime,
    brief: bool = False,
) -> Search:
    """Search from these labels, and again whenever the groups that it finds change the noise."""
    model = _estimated(candidate, labels, runtime)
    for _ in range(MOST_REFITS):
        search = Search(candidate.links, model, labels, bounds, seed, runtime)
        search.climb(brief)
        labels, before = search.best.labels, model
        model = _estimated(candidate, labels, runtime)
        if model is before:
            return search
        if 1 / ALIKE < candidate.noise(model) / candidate.noise(before) < ALIKE:
            break
    return Search(candidate.links, model, labels, bounds, seed, runtime)


def _estimated(candidate: Candidate, labels: NDArray[Any], runtime: _core.Runtime) -> NetworkModel:
    model = candidate.around(labels, runtime)
    reciprocity = reciprocity_around(candidate.links, model, labels, runtime)
    return replace(model, reciprocity=reciprocity) if reciprocity else model


def refined(solution: Solution, links: Links, count: int, runtime: _core.Runtime) -> Solution:
    """The fitted groups, merged down to `count`, with their nodes moved to suit."""
    best = Search(links, solution.seen.model, solution.seen.labels, (count, count), 0, runtime).best
    plain = Partition.of(links, solution.plain.model, best.labels, runtime)
    return replace(solution, seen=best, plain=plain)
