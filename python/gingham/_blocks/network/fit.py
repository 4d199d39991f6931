"""The whole fit of a stochastic block model.

1. Weights may be counts, or measurements on the links. Each plausible reading is a candidate.
2. Every candidate is searched, from the groups of the one before. Throughout, blocks between
   groups with rates of their own compete with one rate for them all.
3. After a search the noise is estimated again around the groups, until it is unchanged.
4. The candidate with the highest ICL of the user's own weights wins.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gingham import _core
from gingham._blocks.fit import MOST_REFITS
from gingham._blocks.network.candidates import ALIKE, Candidate, Counts, candidates, plain_model
from gingham._blocks.network.links import Links
from gingham._blocks.network.model import NetworkModel
from gingham._blocks.network.partition import Partition
from gingham._blocks.network.reciprocity import reciprocity_around
from gingham._blocks.network.search import Search
from gingham._blocks.network.solution import NetworkSolution
from gingham._blocks.search.state import Visit


def fit(
    links: Links,
    family: str,
    corrected: bool,
    bounds: tuple[int, int],
    seed: int,
    runtime: _core.Runtime,
) -> tuple[NetworkSolution, list[Visit]]:
    plain = plain_model(links, family, corrected, runtime)
    labels, searches = np.zeros(links.n_nodes, np.uint32), {}
    for candidate in candidates(links, plain, family, corrected, runtime):
        searches[candidate] = _converged(candidate, labels, bounds, seed, runtime)
        labels = searches[candidate].best.labels
    winner, *rivals = searches
    if rivals:
        winner = max(searches, key=lambda one: one.icl_of_weights(searches[one].best))
    search = searches[winner]
    plain = search.best.model if isinstance(winner, Counts) else plain
    as_given = Partition.of(links, plain, search.best.labels, runtime).under(pooled=False)
    return NetworkSolution(search.best, as_given, search.constant), search.path


def _converged(
    candidate: Candidate,
    labels: NDArray[Any],
    bounds: tuple[int, int],
    seed: int,
    runtime: _core.Runtime,
) -> Search:
    """Search from these labels, and again whenever the groups that it finds change the noise."""
    model = _estimated(candidate, labels, runtime)
    search = Search(candidate.links, model, labels, bounds, seed, runtime)
    for _ in range(MOST_REFITS):
        search.climb()
        labels, path, before = search.best.labels, search.path, model
        model = _estimated(candidate, labels, runtime)
        if model is before:
            break
        search = Search(candidate.links, model, labels, bounds, seed, runtime)
        search.path = [*path, search.path[-1]._replace(move="refit")]
        if 1 / ALIKE < candidate.noise(model) / candidate.noise(before) < ALIKE:
            break
    return search


def _estimated(candidate: Candidate, labels: NDArray[Any], runtime: _core.Runtime) -> NetworkModel:
    model = candidate.around(labels, runtime)
    reciprocity = reciprocity_around(candidate.links, model, labels, runtime)
    return replace(model, reciprocity=reciprocity) if reciprocity else model
