"""A network as discs and lines, in a square of side 100: its groups, or its nodes."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import NDArray

from gingham._base.words import amount, count, short
from gingham._report.diagrams import Diagram, Disc, Line
from gingham._report.maps import INK, LEVELS, ORANGE
from gingham._report.network.nodes import LEAST_SHARE, Nodes

#: The most nodes and links that the eye can follow, and the most names.
MOST_NODES, _MOST_LINKS, _MOST_NAMED = 300, 1500, 40
#: However few links leave a group, it shows so many partners: enough to make a chain or a ring.
_LEAST_LINES = 2
#: The room that a letter of a name takes.
_LETTER_WIDTH, _LETTER_HEIGHT = 1.15, 2.1
_CENTRE, _RING = 50 + 50j, 37
_LAYOUT_STEPS = 150


def of_groups(nodes: Nodes) -> Diagram:
    """The groups round a ring, with alike ones side by side."""
    sizes, flows, directed = np.bincount(nodes.labels), nodes.weight_flows, nodes.model.directed_
    # Each disc has an arc of the ring in proportion to its width, with room for its number.
    widths = np.sqrt(sizes / sizes.max()).clip(0.3)
    arcs = 2 * np.pi * widths[nodes.group_order] / widths.sum()
    angles = (arcs.cumsum() - arcs / 2 - arcs[0] / 2)[np.argsort(nodes.group_order)]
    radii = widths * min(8, 0.75 * np.pi * _RING / widths.sum())
    places = _CENTRE - (_RING + 4 - radii.max()) * np.exp(1j * angles)
    discs = [
        Disc(places[k], radii[k], _colour(k), str(k), f"Group {k}: {count(size, 'node')}", k)
        for k, size in enumerate(sizes)
    ]
    # An undirected link inside a group is there twice.
    once = 1 if directed else np.triu(np.ones(flows.shape)) - np.eye(len(flows)) / 2
    totals, links = flows * once, nodes.flows * once
    thickness = radii.max() / 3 * np.sqrt(abs(totals) / (abs(totals).max() or 1))
    lines = []
    for a, b in np.argwhere(_is_drawn(abs(flows)) & (totals != 0)):
        title = (
            f"Group {a} {'to' if directed else 'and'} group {b}: {count(int(links[a, b]), 'link')}"
        )
        title += f" that weigh {amount(totals[a, b])}" * nodes.is_weighted
        lines.append(_line(discs[a], discs[b], totals[a, b], thickness[a, b], directed, title))
    what = "weight" if nodes.is_weighted else "links"
    caption = (
        f"Larger groups have more nodes, and wider lines more {what}; a loop is what stays inside. "
        f"Each group has its {_LEAST_LINES} widest lines, and any other with {LEAST_SHARE:.0%} of "
        f"its {what}."
    )
    return Diagram(discs, lines, caption + _negatives(totals), numbered=True)


def _is_drawn(flows: NDArray[np.float64]) -> NDArray[np.bool_]:
    between = flows - np.diag(flows.diagonal())
    is_drawn = flows > LEAST_SHARE * np.minimum.outer(flows.sum(axis=1), flows.sum(axis=0))
    for group, partners in enumerate(np.argsort(-np.maximum(between, between.T), kind="stable")):
        for other in partners[:_LEAST_LINES]:
            is_drawn[group, other] |= flows[group, other] >= flows[other, group]
            is_drawn[other, group] |= flows[other, group] >= flows[group, other]
    return is_drawn


def of_nodes(nodes: Nodes) -> Diagram:
    """Each node in the colour of its group, near its partners."""
    names, directed = nodes.model.node_names_, nodes.model.directed_
    pairs = sp.coo_array(nodes.weights if directed else sp.triu(nodes.weights))
    pairs.eliminate_zeros()
    kept = _strongest(pairs)
    sources, targets, weights = pairs.row[kept], pairs.col[kept], pairs.data[kept]
    places = _layout(sources[weights > 0], targets[weights > 0], nodes)
    degrees = nodes.out_degrees + nodes.in_degrees
    radii = min(2, 16 / np.sqrt(len(names))) * (
        0.5 + 0.5 * np.sqrt(degrees / max(degrees.max(), 1))
    )
    labels = _with_room([short(name, 14) for name in names], places - 1j * radii, degrees)
    discs = [
        Disc(places[i], radii[i], _colour(k), labels[i], f"{short(names[i], 80)}: group {k}", k)
        for i, k in enumerate(nodes.labels)
    ]
    widths = (3.5 * np.sqrt(abs(weights) / abs(weights).sum())).clip(max=0.35)
    lines = [
        _line(discs[a], discs[b], weight, width, directed, bend=0)
        for a, b, weight, width in zip(sources, targets, weights, widths, strict=True)
    ]
    caption = "Colours are groups. Point at a node for its name and its group."
    if pairs.nnz > _MOST_LINKS:
        which = "each node's strongest" if nodes.is_weighted else "some of each node's"
        caption += f" Only {_MOST_LINKS:,} links are drawn: {which}."
    return Diagram(discs, lines, caption + _negatives(weights), numbered=False)


def _strongest(pairs: sp.coo_array) -> NDArray[np.intp]:
    """The links to draw: every node's strongest, then every node's next, while there is room."""
    # Shuffled first, so that among equal weights no nodes are favoured.
    order = np.random.default_rng(0).permutation(pairs.nnz)
    order = order[np.argsort(-abs(pairs.data[order]), kind="stable")]
    ends = pd.Series(np.c_[pairs.row, pairs.col][order].ravel())
    places = ends.groupby(ends).cumcount().to_numpy().reshape(-1, 2).min(axis=1)
    return order[np.argsort(places, kind="stable")[:_MOST_LINKS]]


def _with_room(names: list[str], places: NDArray[Any], degrees: NDArray[Any]) -> list[str]:
    """The names of the most linked nodes, and an empty one wherever two would overlap."""
    halves = np.array(list(map(len, names))) * _LETTER_WIDTH / 2
    written = np.zeros(len(names), bool)
    for node in np.argsort(-degrees, kind="stable"):
        apart = places - places[node]
        overlaps = (abs(apart.real) < halves + halves[node]) & (abs(apart.imag) < _LETTER_HEIGHT)
        written[node] = written.sum() < _MOST_NAMED and not (overlaps & written).any()
    return [name if is_written else "" for name, is_written in zip(names, written, strict=True)]


def _layout(sources: NDArray[Any], targets: NDArray[Any], nodes: Nodes) -> NDArray[np.complex128]:
    """Links pull and all nodes push (Fruchterman and Reingold 1991), from a ring of the groups.

    Each group pulls its members together too, and the centre holds nodes that have no link.
    """
    labels, n_nodes = nodes.labels, len(nodes.labels)
    pulls = np.zeros((n_nodes, n_nodes))
    pulls[sources, targets] = pulls[targets, sources] = n_nodes / max(len(sources), n_nodes)
    pulls += (labels[:, None] == labels) / np.bincount(labels)[labels] + 0.1 / n_nodes
    scatter = [1, 1j] @ np.random.default_rng(0).normal(0, 0.3, (2, n_nodes))
    ring = np.exp(2j * np.pi * np.argsort(nodes.group_order)[labels] / len(nodes))
    places = np.sqrt(n_nodes) * (ring + scatter)
    for longest in np.sqrt(n_nodes) * np.linspace(0.1, 0.001, _LAYOUT_STEPS):
        apart = places[:, None] - places
        distances = abs(apart) + 1e-3
        forces = (apart * (distances**-2 - pulls * distances)).sum(axis=1)
        places += forces * longest / np.maximum(abs(forces), longest)
    x, y = (8 + 84 * (axis - axis.min()) / np.ptp(axis) for axis in (places.real, places.imag))
    return x + 1j * y


def _line(
    source: Disc,
    target: Disc,
    weight: float,
    width: float,
    directed: bool,
    title: str = "",
    bend: float = 0.15,
) -> Line:
    """From rim to rim. Arrows bend clear of the way back, and lines clear of the ring."""
    colour, middle = INK if weight > 0 else ORANGE, (source.place + target.place) / 2
    if source is target:
        out, turn, reach = _unit(middle - _CENTRE), np.exp(0.55j), 1.6 * source.radius + 4
        steps = source.radius / turn, reach / turn, reach * turn, source.radius * turn
        return Line([middle + out * step for step in steps], width, colour, title, [])
    via = middle + bend * (
        1j * (target.place - source.place) if directed else 4 * (_CENTRE - middle)
    )
    start, tip = (disc.place + disc.radius * _unit(via - disc.place) for disc in (source, target))
    shaft = _unit(tip - via) * (0.8 + 2 * width) * directed
    end = tip - shaft
    head = [end + 0.5j * shaft, tip, end - 0.5j * shaft] if directed else []
    return Line(
        [start, (start + 2 * via) / 3, (end + 2 * via) / 3, end], width, colour, title, head
    )


def _unit(direction: complex) -> complex:
    return direction / (abs(direction) or 1)


def _colour(group: int) -> str:
    return LEVELS[group % len(LEVELS)]


def _negatives(weights: NDArray[np.float64]) -> str:
    return " Negative weights are orange." * bool((weights < 0).any())
