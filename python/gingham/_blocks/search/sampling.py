"""A sampler's draws, brought to one numbering of the clusters and averaged."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from gingham._blocks.search.state import Search
from gingham._blocks.table_model import ratio
from gingham._core import Rule, State

BURN_IN = 50
DRAWS = 200


class Draw(NamedTuple):
    sizes: list[NDArray[np.float64]]
    statistics: list[NDArray[np.float64]]
    columns: list[NDArray[Any]]
    parameters: list[NDArray[np.float64]]


def sample(search: Search, gibbs: bool) -> list[NDArray[np.float64]]:
    """Run a chain from the best state, and label by its averages.

    Returns each table's draws of block parameters, numbered as the search's new best state.
    """
    start, engine = search.best, search.engine
    chain = engine.sample(start, gibbs, BURN_IN + DRAWS, DRAWS, search.draw_seed())[1]
    draws = unswitched([Draw(*blocks, labels, values) for blocks, labels, values in chain], start)
    sizes, statistics, columns, parameters = map(_stacked, zip(*draws, strict=True))
    blocks = [axis.mean(axis=0) for axis in sizes], [table.mean(axis=0) for table in statistics]
    labels = list(map(_commonest, columns, start.n_clusters[1:]))
    rule = Rule.best(search.model.row_scores(blocks, labels, True))
    state = engine.state(rule, labels)
    # A chain may empty a cluster that was asked for; the labels that it began from then stand.
    if state.n_clusters == start.n_clusters:
        search.start_from("sampling", state)
    return parameters


def _stacked(by_draw: Any) -> list[NDArray[Any]]:
    """From a list of arrays for each draw, an array of draws for each place in the list."""
    return [np.stack(draws) for draws in zip(*by_draw, strict=True)]


def _commonest(labels: Any, count: int) -> NDArray[np.uint32]:
    votes = np.zeros((len(labels[0]), count), int)
    for drawn in labels:
        votes[np.arange(len(drawn)), drawn] += 1
    return votes.argmax(axis=1).astype(np.uint32)


def unswitched(draws: list[Draw], reference: State) -> list[Draw]:
    """Undo label switching: match columns by their members, then rows by their blocks."""
    counts, columns, target = (
        reference.n_clusters,
        reference.columns,
        _profiles(reference.blocks[1]),
    )
    result = []
    for draw in draws:
        orders = []
        for labels, wanted, count in zip(draw.columns, columns, counts[1:], strict=True):
            shared = np.bincount(wanted * count + labels, minlength=count**2).reshape(count, count)
            orders.append(linear_sum_assignment(shared, maximize=True)[1])
        statistics = [
            blocks[:, order] for blocks, order in zip(draw.statistics, orders, strict=True)
        ]
        rows = linear_sum_assignment(cdist(target, _profiles(statistics), "sqeuclidean"))[1]
        result.append(
            Draw(
                [sizes[order] for sizes, order in zip(draw.sizes, [rows, *orders], strict=True)],
                [blocks[rows] for blocks in statistics],
                [np.argsort(order)[old] for old, order in zip(draw.columns, orders, strict=True)],
                [
                    drawn[rows][:, order]
                    for drawn, order in zip(draw.parameters, orders, strict=True)
                ],
            )
        )
    return result


def _profiles(statistics: list[NDArray[np.float64]]) -> NDArray[np.float64]:
    """Each row cluster's mean features, side by side."""
    means = (ratio(blocks, blocks[..., :1]) for blocks in statistics)
    return np.hstack([blocks.reshape(len(blocks), -1) for blocks in means])
