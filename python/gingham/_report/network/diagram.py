"""A network as discs and lines, in a square of side 100: its groups, or its nodes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from gingham._base.words import amount, count, short
from gingham._report.maps import INK, LEVELS, ORANGE
from gingham._report.network.nodes import LEAST_SHARE, Nodes

#: The most nodes and links that the eye can follow, and the most names that have room.
MOST_NODES, _MOST_LINKS, _MOST_NAMED = 300, 1500, 80
_CENTRE, _RING = 50 + 50j, 37
_LAYOUT_STEPS = 150


class Disc(NamedTuple):
    #: x + iy.
    place: complex
    radius: float
    colour: str
    label: str
    #: Shown on pointing at it.
    title: str
    group: int


class Line(NamedTuple):
    #: Of a cubic Bézier curve, as x + iy.
    points: tuple[complex, complex, complex, complex]
    width: float
    colour: str
    title: str = ""

    @property
    def head(self) -> tuple[complex, ...]:
        """The corners of an arrowhead that begins where the line ends."""
        before, end = self.points[2:]
        forward = _unit(end - before) * _head_length(self.width)
        return end + 0.5j * forward, end + forward, end - 0.5j * forward


@dataclass
class Diagram:
    discs: list[Disc]
    lines: list[Line]
    directed: bool
    caption: str
    #: Whether the labels are numbers that fit on the discs, or names to write above them.
    numbered: bool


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
    lesser = np.minimum.outer(abs(flows).sum(axis=1), abs(flows).sum(axis=0))
    thickness = radii.max() / 3 * np.sqrt(abs(totals) / (abs(totals).max() or 1))
    lines = []
    for a, b in np.argwhere(abs(totals) > LEAST_SHARE * lesser):
        title = f"Group {a} {'to' if directed else 'and'} group {b}: {count(int(links[a, b]), 'link')}"
        title += f" that weigh {amount(totals[a, b])}" * nodes.is_weighted
        room = _head_length(thickness[a, b]) * directed
        points = _loop(discs[a], room) if a == b else _curve(discs[a], discs[b], room)
        lines.append(Line(points, thickness[a, b], _ink(totals[a, b]), title))
    what = "weight" if nodes.is_weighted else "links"
    caption = (
        f"Larger groups have more nodes, and wider lines more {what}; a loop is what stays inside. "
        f"Lines with under {LEAST_SHARE:.0%} of either group's {what} are left out."
    )
    return Diagram(discs, lines, directed, caption + _negatives(totals), numbered=True)


def of_nodes(nodes: Nodes) -> Diagram:
    """Each node in the colour of its group, near its partners."""
    names, directed = nodes.model.node_names_, nodes.model.directed_
    pairs = sp.coo_array(nodes.weights if directed else sp.triu(nodes.weights))
    pairs.eliminate_zeros()
    # Shuffled first, so that among equal weights no nodes are favoured.
    order = np.random.default_rng(0).permutation(pairs.nnz)
    kept = order[np.argsort(-abs(pairs.data[order]), kind="stable")[:_MOST_LINKS]]
    sources, targets, weights = pairs.row[kept], pairs.col[kept], pairs.data[kept]
    places = _layout(sources[weights > 0], targets[weights > 0], nodes)
    degrees = nodes.out_degrees + nodes.in_degrees
    radii = min(2, 16 / np.sqrt(len(names))) * (0.5 + 0.5 * np.sqrt(degrees / max(degrees.max(), 1)))
    discs = [
        Disc(
            place,
            radius,
            _colour(group),
            short(name, 14) * (len(names) <= _MOST_NAMED),
            f"{short(name, 80)}: group {group}",
            group,
        )
        for place, radius, name, group in zip(places, radii, names, nodes.labels, strict=True)
    ]
    widths = np.sqrt(abs(weights) / abs(weights).mean() / len(weights)).clip(max=0.1) * 3.5 if len(weights) else []
    lines = [
        Line(_curve(discs[a], discs[b], _head_length(width) * directed, bend=0), width, _ink(weight))
        for a, b, weight, width in zip(sources, targets, weights, widths, strict=True)
    ]
    caption = "Colours are groups. Point at a node for its name and its group."
    if pairs.nnz > _MOST_LINKS:
        which = "The strongest" if nodes.is_weighted else "A random"
        caption += f" {which} {_MOST_LINKS:,} of the links are drawn."
    return Diagram(discs, lines, directed, caption + _negatives(weights), numbered=False)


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


def _curve(
    source: Disc, target: Disc, room: float, bend: float = 0.15
) -> tuple[complex, complex, complex, complex]:
    """From rim to rim, less `room` for an arrowhead. A bend parts the two directions."""
    span = target.place - source.place
    # With one line for both directions, it bends towards the centre, clear of the ring.
    side = 1j * span if room else _CENTRE - (source.place + target.place) / 2
    via = source.place + span / 2 + bend * side * (1 if room else 4)
    start = source.place + source.radius * _unit(via - source.place)
    end = target.place + (target.radius + room) * _unit(via - target.place)
    return start, (start + 2 * via) / 3, (end + 2 * via) / 3, end


def _loop(disc: Disc, room: float) -> tuple[complex, complex, complex, complex]:
    out, turn, reach = _unit(disc.place - _CENTRE), np.exp(0.55j), 1.6 * disc.radius + 4
    steps = disc.radius / turn, reach / turn, reach * turn, (disc.radius + room) * turn
    first, second, third, last = (disc.place + out * step for step in steps)
    return first, second, third, last


def _unit(direction: complex) -> complex:
    return direction / (abs(direction) or 1)


def _head_length(width: float) -> float:
    return 0.8 + 1.3 * width


def _colour(group: int) -> str:
    return LEVELS[group % len(LEVELS)]


def _ink(weight: float) -> str:
    return INK if weight > 0 else ORANGE


def _negatives(weights: NDArray[np.float64]) -> str:
    return " Negative weights are orange." * bool((weights < 0).any())
