"""What each pair would hold if there were no groups: the product of its nodes' effects.

A link that is only present or absent is *censored*: the first of a Poisson number of events in a
unit of time. Its pair is exposed only until then. Were it exposed throughout, two hubs, which can
be linked only once, would seem to shun each other, and dense blocks would lose most of their
evidence.
"""

from __future__ import annotations

from collections.abc import Callable
from itertools import pairwise

import numpy as np
import scipy.sparse as sp

from gingham._blocks.network.links import Links, holding
from gingham._blocks.rows.chunk import BAND
from gingham._blocks.table_model import Floats, ratio


def products(
    pairs: sp.csr_array, effects: Floats, then: Callable[[Floats], Floats] = np.asarray
) -> Floats:
    """For each stored pair, the product of its nodes' effects, or what `then` makes of it.

    The pairs are taken in bands, so that the steps of `then` stay in cache.
    """
    results, starts = np.empty(pairs.nnz), pairs.indptr
    firsts = np.unique(np.searchsorted(starts, np.arange(0, pairs.nnz, BAND)))
    for first, last in pairwise([*firsts, pairs.shape[0]]):
        band = slice(starts[first], starts[last])
        sources = np.repeat(effects[0][first:last], np.diff(starts[first : last + 1]))
        results[band] = then(sources * effects[1].take(pairs.indices[band]))
    return results


def until_linked(rates: Floats) -> Floats:
    """A linked pair's exposure: its rate times the expected time of its first event."""
    rates = rates.clip(1e-300, 700)
    return 1 - rates / np.expm1(rates)


def corrections(links: Links, effects: Floats, censored: bool) -> sp.csr_array:
    """What pairs' exposures differ by from their products or, if only the observed pairs are
    listed, from zero.
    """
    listed = products(links.listed, effects)
    corrected = holding(links.listed, listed if links.lists_observed else -listed)
    if not censored:
        return corrected
    spared = holding(links.values, products(links.values, effects, lambda r: until_linked(r) - r))
    return corrected + spared if corrected.nnz else spared


def fitted_effects(links: Links, censored: bool) -> Floats:
    """Each node's effects as a source and as a target, whose exposures add up to its totals."""
    totals, ones = links.totals, np.ones(links.n_nodes)
    effects = ratio(totals, np.sqrt(totals[0].sum()))
    for _ in range(30):
        corrected = corrections(links, effects, censored)
        exposures = np.array([corrected @ ones, corrected.T @ ones])
        if not links.lists_observed:
            exposures += effects * (effects.sum(axis=1, keepdims=True) - effects)[::-1]
        if np.allclose(exposures, totals, rtol=5e-3, atol=0):
            break
        # Half a step, since a node and its partners all move at once.
        effects = effects * np.sqrt(ratio(totals, exposures))
        effects = effects if links.directed else effects[[0, 0]]
    return effects
