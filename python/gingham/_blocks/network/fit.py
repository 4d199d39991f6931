"""The whole fit of a stochastic block model.

1. The groups are sought in which pairs are linked, whatever their weights.
2. Weights may be counts, or measurements on the links. Each plausible reading is a candidate, and
   is searched from those groups.
3. After a search the noise is estimated again around the groups, until it is unchanged.
4. The candidate with the highest ICL of the user's own weights wins.

In every search, a rate for each pair of groups competes with one rate between all groups.
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gingham import _core
from gingham._blocks.fit import MOST_REFITS
from gingham._blocks.network import candidates
from gingham._blocks.network.candidates import ALIKE, Candidate
from gingham._blocks.network.links import Links
from gingham._blocks.network.model import NetworkModel
from gingham._blocks.network.partition import Partition
from gingham._blocks.network.reciprocity import reciprocity_around
from gingham._blocks.network.search import LEAST_GAIN, Search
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
    plain = candidates.plain_model(links, family, corrected, runtime)
    searched = partial(_converged, bounds=bounds, seed=seed, runtime=runtime)
    start = np.zeros(links.n_nodes, np.uint32)
    if family != "auto":
        search = searched(candidates.of_named_family(links, plain), start)
    elif links.binary:
        search = searched(candidates.of_presence(links, corrected, runtime), start)
    else:
        model = plain
        if not links.complete:
            presence = candidates.of_presence(links, corrected, runtime)
            model, start = presence.model, searched(presence, start).best.labels
        rivals = candidates.of_weights(links, model, corrected)
        search = _winner({rival: searched(rival, start) for rival in rivals}, runtime)
    best = search.best
    if not (best.model.scores or best.model.censored):
        plain = best.model
    as_given = Partition.of(links, plain, best.labels, runtime).under(pooled=False)
    return NetworkSolution(best, as_given, search.constant), search.path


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
        if not search.has_gained:
            break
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


def _winner(searches: dict[Candidate, Search], runtime: _core.Runtime) -> Search:
    """The search whose groups have the highest ICL under the best of the candidates.

    That is not always the candidate's own. Dispersed counts are searched as if they were Poisson,
    which makes too much of one heavy link.
    """
    if len(searches) == 1:
        return next(iter(searches.values()))
    icls = {rival: rival.icl_of_weights(search.best) for rival, search in searches.items()}
    winner, other = sorted(icls, key=icls.__getitem__, reverse=True)
    model = searches[winner].best.model
    if model.dispersion == 1:
        return searches[winner]
    borrowed = Partition.of(winner.links, model, searches[other].best.labels, runtime)
    gain = winner.icl_of_weights(borrowed.under(model.pooled)) - icls[winner]
    return searches[other if gain > LEAST_GAIN else winner]
