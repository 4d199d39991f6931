"""A sampler's draws, brought to one numbering of the clusters and averaged."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from gingham._blocks.search import Search
from gingham._core import Model, State

BURN_IN = 50
DRAWS = 200


class Draw(NamedTuple):
    sizes: list[NDArray[np.float64]]
    statistics: list[NDArray[np.float64]]
    columns: list[NDArray[Any]]
    parameters: list[NDArray[np.float64]]


def sample(search: Search, model: Model, gibbs: bool) -> list[NDArray[np.float64]]:
    """Run a chain from the best state, and label by its averages.

    Returns each table's draws of block parameters, numbered as the search's new best state.
    """
    start, engine = search.best, search.engine
    chain = engine.sample(start, gibbs, BURN_IN + DRAWS, DRAWS, search.draw_seed())[1]
    draws = aligned([Draw(*blocks, labels, values) for blocks, labels, values in chain], start)
    sizes, statistics, columns, _ = (
        list(zip(*own, strict=True)) for own in zip(*draws, strict=True)
    )
    blocks = [np.mean(own, axis=0) for own in sizes], [np.mean(own, axis=0) for own in statistics]
    labels = [_commonest(own, count) for own, count in zip(columns, start.counts[1:], strict=True)]
    rule = [("best", model.row_scores(blocks, labels, True), None, None)]
    state = engine.state(rule, labels)
    # A chain may empty a cluster that was asked for; the labels that it began from then stand.
    if state.counts == start.counts:
        search.start_from("sampling", state)
    return [np.stack(own) for own in zip(*(draw.parameters for draw in draws), strict=True)]


def _commonest(labels: Any, count: int) -> NDArray[np.uint32]:
    votes = np.zeros((len(labels[0]), count), int)
    for own in labels:
        votes[np.arange(len(own)), own] += 1
    return votes.argmax(axis=1).astype(np.uint32)


def aligned(draws: list[Draw], reference: State) -> list[Draw]:
    """Undo label switching: match columns by their members, then rows by their blocks."""
    counts, columns, target = reference.counts, reference.columns, _profiles(reference.blocks[1])
    result = []
    for draw in draws:
        orders = []
        for own, wanted, count in zip(draw.columns, columns, counts[1:], strict=True):
            shared = np.bincount(wanted * count + own, minlength=count**2).reshape(count, count)
            orders.append(linear_sum_assignment(shared, maximize=True)[1])
        statistics = [own[:, order] for own, order in zip(draw.statistics, orders, strict=True)]
        rows = linear_sum_assignment(cdist(target, _profiles(statistics), "sqeuclidean"))[1]
        result.append(
            Draw(
                [own[order] for own, order in zip(draw.sizes, [rows, *orders], strict=True)],
                [own[rows] for own in statistics],
                [np.argsort(order)[own] for own, order in zip(draw.columns, orders, strict=True)],
                [own[rows][:, order] for own, order in zip(draw.parameters, orders, strict=True)],
            )
        )
    return result


def _profiles(statistics: list[NDArray[np.float64]]) -> NDArray[np.float64]:
    """Each row cluster's mean features, side by side."""
    means = (own / np.maximum(own[..., :1], 1e-300) * (own[..., :1] > 0) for own in statistics)
    return np.hstack([own.reshape(len(own), -1) for own in means])
