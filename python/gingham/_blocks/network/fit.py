"""The whole fit of a stochastic block model.

1. Weights may be counts, or measurements on the links. Each plausible reading is a candidate.
2. Every candidate is searched, from the groups of the one before. Throughout, blocks between
   groups with rates of their own compete with one rate for them all.
3. After a search the noise is estimated again around the groups, until it is unchanged.
4. The candidate with the highest ICL of the user's own weights wins.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gingham import _core
from gingham._blocks.network.candidates import ALIKE, Candidate, Counts, candidates, plain_model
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
    labels, searches = np.zeros(links.n_nodes, np.uint32), {}
    for candidate in candidates(links, plain, family, corrected, runtime):
        searches[candidate] = _converged(candidate, labels, bounds, seed, runtime)
        labels = searches[candidate].best.labels
    winner, *rivals = searches
    if rivals:
        winner = max(searches, key=lambda one: one.icl_of_weights(searches[one].best))
    best = searches[winner].best
    plain = best.model if isinstance(winner, Counts) else plain
    as_given = Partition.of(links, plain, best.labels, runtime).under(pooled=False)
    return Solution(best, as_given, best.model.constant(links)), searches[winner].path


def _converged(
    candidate: Candidate,
    labels: NDArray[Any],
    bounds: tuple[int, int],
    seed: int,
    runtime: _core.Runtime,
) -> Search:
    """Search from these labels, and again whenever the groups that it finds change the noise."""
    model = _estimated(candidate, labels, runtime)
    for _ in range(MOST_REFITS):
        search = Search(candidate.links, model, labels, bounds, seed, runtime)
        search.climb()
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
