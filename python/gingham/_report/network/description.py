"""A fitted stochastic block model as a result."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from gingham._base.words import amount, count, share, some
from gingham._report import associations
from gingham._report.blocks.description import search_pictures
from gingham._report.common import annotated, first_of_each, settings_of
from gingham._report.network import diagram
from gingham._report.network.nodes import LEAST_SHARE, Nodes
from gingham._report.result import Card, Fact, Input, Picture, Result, Section, Table

_MOST_PRINTED, _MOST_NAMED, _MOST_PARTNERS, _NAMES_IN_VIEW = 10, 12, 3, 8


def describe(nodes: Nodes, name: str, notes: list[str]) -> Result:
    model, coarse = nodes.model, nodes.coarse
    size = f"{count(len(nodes.labels), 'node')}, {count(nodes.n_links, 'link')}"
    cards, tables = list(_cards(nodes)), _tables(nodes)
    digest = cards[:_MOST_PRINTED]
    if more := len(cards) - len(digest):
        digest.append(Card("", f"And {count(more, 'smaller group')}"))
    findings = {
        key: getattr(model, f"{key}_") for key in ("n_clusters", "directed", "family", "icl")
    }
    findings |= {
        "n_overview_groups": len(nodes),
        "n_nodes": len(nodes.labels),
        "n_links": nodes.n_links,
        "separations": [None if np.isnan(each) else each for each in coarse.separations_.tolist()],
    }
    return Result(
        command="network",
        headline=f"Found {count(len(nodes), 'group')} of nodes",
        inputs=[Input(name, size, [*notes, *model.notes_])],
        settings=settings_of(model),
        findings=findings,
        overview=tables[0].frame,
        tables=tables,
        digest=digest,
        sections=[
            Section(
                "groups",
                "Groups of nodes",
                cards=cards,
                tiled=True,
                pictures=list(_diagrams(nodes)),
            )
        ],
        pictures=[
            Picture("The network, by group", nodes.link_map),
            Picture("From group to group", nodes.block_map),
            *search_pictures(model),
        ],
        models={"model": model, "overview": coarse},
        remarks=list(_remarks(nodes)),
    )


def _diagrams(nodes: Nodes) -> Iterator[Picture]:
    if len(nodes) > 1:
        yield Picture("Who links to whom", partial(diagram.of_groups, nodes))
    if len(nodes.labels) <= diagram.MOST_NODES:
        yield Picture("The nodes", partial(diagram.of_nodes, nodes))


def _remarks(nodes: Nodes) -> Iterator[str]:
    model = nodes.model
    if model.n_clusters_ == 1 and model.n_clusters != 1:
        yield "The nodes do not fall into groups that differ by more than chance."
        if model.node_effects_ is not None:
            yield "To find a core that only has more links, turn off degree correction."
    if len(nodes) > 1:
        yield from _standing(nodes)
    if model.n_clusters_ > len(nodes):
        yield f"In finer detail there are {count(model.n_clusters_, 'cluster')}."


def _standing(nodes: Nodes) -> Iterator[str]:
    """Which groups are distinct communities."""
    separations = nodes.coarse.separations_
    is_joined = ~nodes.is_leftover
    kinds = {
        "Distinct communities": separations > 0,
        "Communities that may shade into a neighbour": (separations == 0) & is_joined,
        "Groups that favour another group over their own": np.isnan(separations) & is_joined,
        "Left over, as no link joins them to the other groups": nodes.is_leftover,
    }
    for kind, is_one in kinds.items():
        if is_one.all():
            yield f"{kind}: all the groups."
        elif is_one.any():
            noun = "group" if is_one.sum() == 1 else "groups"
            yield f"{kind}: {noun} {some(np.flatnonzero(is_one), _MOST_NAMED)}.".replace("….", "…")


def _cards(nodes: Nodes) -> Iterator[Card]:
    model, flows = nodes.model, nodes.flows
    n_nodes = len(nodes.labels)
    is_full = flows.sum() == n_nodes * (n_nodes - 1)
    for group, members in enumerate(nodes.members()):
        title = f"Group {group}: {count(len(members), 'node')} ({share(len(members) / n_nodes)})"
        title += ", distinct" if nodes.coarse.separations_[group] > 0 else ""
        facts = [] if is_full else list(_links(nodes, group, len(members)))
        if nodes.is_weighted:
            facts.append(("mean weight", _weights(nodes, group)))
        if (parts := nodes.n_parts[group]) > 1:
            facts.append(("scattered", f"over {parts:,} parts of the network that no link joins"))
        facts += nodes.associations.in_words(group)
        first = some(model.node_names_[members[: _NAMES_IN_VIEW + 1]], _NAMES_IN_VIEW)
        facts.append(("members" if is_full else "most linked", first))
        yield Card(f"group-{group}", title, facts)


def _links(nodes: Nodes, group: int, size: int) -> Iterator[Fact]:
    flows, directed = nodes.flows, nodes.model.directed_
    ways = [("links out", "to", flows), ("links in", "from", flows.T)]
    for label, towards, counts in ways if directed else [("links", "with", flows)]:
        total, text = counts[group].sum(), f"{amount(counts[group].sum() / size)} a node"
        if total and len(nodes) > 1:
            shares, by_chance = counts[group] / total, counts[:, group].sum() / counts.sum()
            text += f", {share(shares[group])} inside ({share(by_chance)} by chance)"
            others = [k for k in np.argsort(-shares) if k != group and shares[k] >= LEAST_SHARE]
            text += "".join(
                f", {share(shares[k])} {towards} group {k}" for k in others[:_MOST_PARTNERS]
            )
        yield label, text


def _weights(nodes: Nodes, group: int) -> str:
    """Of the links inside the group, and of those that leave it."""
    counts, totals = nodes.flows[group], nodes.weight_flows[group]
    inside = np.arange(len(nodes)) == group
    return ", ".join(
        f"{amount(totals[targets].sum() / counts[targets].sum())} {where}"
        for where, targets in (("inside", inside), ("to other groups", ~inside))
        if counts[targets].any()
    )


def _tables(nodes: Nodes) -> list[Table]:
    model = nodes.model
    lines = pd.DataFrame({"node": model.node_names_, "cluster": model.labels_})
    lines["overview_group"] = nodes.labels
    if model.directed_:
        lines = lines.assign(out_degree=nodes.out_degrees, in_degree=nodes.in_degrees)
    else:
        lines["degree"] = nodes.out_degrees
    by_degree = lines.iloc[np.concatenate(nodes.members())].groupby("cluster")
    clusters = by_degree.agg(
        size=("node", "size"),
        overview_group=("overview_group", lambda groups: np.bincount(groups).argmax()),
        first_members=("node", lambda names: some(names.array, _NAMES_IN_VIEW)),
    )
    lines = annotated(lines, nodes.info, slice(None))
    tables = [
        Table("clusters", "Clusters", clusters.reset_index()),
        Table("nodes", "Nodes", lines, excerpt=first_of_each(lines, "cluster")),
        Table("blocks", "Blocks", model.summary(), "A line for each pair of clusters."),
        Table(
            "search", "Search", model.search_path_, "The models visited; a higher ICL is better."
        ),
    ]
    if nodes.associations.annotations.size:
        found = nodes.associations.found.rename(columns={"cluster": "overview_group"})
        tables.insert(2, associations.table(found))
    for table in tables:
        table.folded = True
    return tables
