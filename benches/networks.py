"""The stochastic block model, beside Leiden (igraph) and graph-tool where they are installed."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.metrics import normalized_mutual_info_score

from benches._timing import timed
from gingham import StochasticBlockModel

#: Nodes and groups.
PLANTED = [(10_000, 10), (100_000, 20), (1_000_000, 30)]
MOST_NODES_FOR_LEIDEN = 100_000


def symmetric(edges: np.ndarray, nodes: int) -> sp.csr_array:
    X = sp.csr_array((np.ones(len(edges), bool), tuple(edges.T.astype(np.int32))), (nodes, nodes))
    return X + X.T


def planted(nodes: int, count: int) -> tuple[sp.csr_array, np.ndarray]:
    """Ten edges a node, with Pareto degrees. Half of the edges stay in their group by design."""
    rng = np.random.default_rng(0)
    groups = np.sort(rng.integers(count, size=nodes))
    ends = np.r_[0, np.cumsum(1 + rng.pareto(2.5, nodes).clip(max=49))]
    sources = np.searchsorted(ends, np.sort(rng.uniform(0, ends[-1], 10 * nodes))) - 1
    borders = ends[np.searchsorted(groups, np.arange(count + 1))]
    stays, home = rng.random(len(sources)) < 0.5, groups[sources]
    places = rng.uniform(stays * borders[home], np.where(stays, borders[home + 1], ends[-1]))
    shuffled = rng.permutation(nodes)
    edges = shuffled[np.c_[sources, np.searchsorted(ends, places) - 1]]
    return symmetric(edges, nodes), groups[np.argsort(shuffled)]


def overview(X: sp.csr_array) -> np.ndarray:
    return StochasticBlockModel(random_state=0).fit(X).overview(X).labels_


def fitted(X: sp.csr_array, count: int | str = "auto") -> np.ndarray:
    return StochasticBlockModel(count, random_state=0).fit_predict(X)


def leiden(X: sp.csr_array) -> np.ndarray:
    import igraph

    random.seed(0)
    graph = igraph.Graph(X.shape[0], np.transpose(sp.triu(X, 1).nonzero()))
    return np.array(graph.community_leiden("modularity").membership)


def graph_tool(X: sp.csr_array) -> np.ndarray:
    import graph_tool.all as gt

    gt.seed_rng(1)
    graph = gt.Graph(X.shape[0], directed=False)
    graph.add_edge_list(np.transpose(sp.triu(X, 1).nonzero()))
    return np.array(gt.minimize_blockmodel_dl(graph).get_blocks().a)


def scored(method: Callable[..., np.ndarray], X: sp.csr_array, truth: np.ndarray) -> str:
    seconds, labels = timed(partial(method, X))
    nmi = normalized_mutual_info_score(truth, labels)
    return f"{nmi:.2f}, {len(set(labels))} groups, {seconds:.2g} s"


def run(data: Path | None) -> Iterator[tuple[str, pd.DataFrame]]:
    peers = {"Leiden": leiden} if find_spec("igraph") else {}
    lines = []
    for nodes, count in PLANTED:
        X, truth = planted(nodes, count)
        methods = {"gingham": fitted} | (peers if nodes <= MOST_NODES_FOR_LEIDEN else {})
        scores = {name: scored(method, X, truth) for name, method in methods.items()}
        lines.append({"Nodes": nodes, "Groups": count} | scores)
    yield "Planted networks", pd.DataFrame(lines).fillna("")
    if data:
        peers |= {"graph-tool": graph_tool} if find_spec("graph_tool") else {}
        folders = sorted(data.glob("*networks/*/"), key=lambda folder: folder.name)
        yield "Real networks", pd.DataFrame(real(folder, peers) for folder in folders)


def real(folder: Path, peers: dict[str, Callable[..., np.ndarray]]) -> dict[str, str]:
    truth = np.array((folder / "labels.txt").read_text().splitlines())
    X = symmetric(pd.read_csv(folder / "edges.tsv.gz", sep="\t").to_numpy(), len(truth))
    given = partial(fitted, count=len(set(truth)))
    methods = {"Count given": given, "Overview": overview} | peers
    return {"Network": folder.name} | {name: scored(how, X, truth) for name, how in methods.items()}
