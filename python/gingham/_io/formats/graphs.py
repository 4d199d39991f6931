"""Files that declare a graph: DIMACS, and the formats that networkx reads."""

from __future__ import annotations

import io
import re
from collections.abc import Callable
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp

from gingham._base.advice import option
from gingham._io.edges import EdgeList
from gingham._io.files import FileError, choose_part, import_extra, reading
from gingham._io.options import Options, check_shape
from gingham._io.text import Delimited

DIMACS = re.compile(rb"(?:c(?:[ \t\r].*)?\n|\r?\n){0,10000}p [a-z]+ +(\d{1,18}) +(\d{1,18})\s*\n")


def read_dimacs(path: Path, data: bytes, options: Options) -> EdgeList:
    """The nodes are 1 to the declared number, whether or not they have edges."""
    sizes = DIMACS.match(data)
    assert sizes is not None
    n_nodes, n_edges = int(sizes[1]), int(sizes[2])
    check_shape(path, (n_nodes, n_nodes))
    # An edge's line starts with "e" or "a". Others are blanked, so lines keep their numbers.
    edges = re.sub(rb"(?m)^[ea][ \t]+|^[a-z].*", b"", data)
    edges = re.sub(rb"(?m) $", b"", re.sub(rb"[ \t\r]{2,}|[\t\r]", b" ", edges))
    table = Delimited.parse(path, edges, " ", skip=0)
    body = table.read(numbers=range(min(3, max(2, table.width))))
    ends = body.numbers[:, :2]
    if (stray := ~np.all((ends >= 1) & (ends <= n_nodes) & (ends % 1 == 0), axis=1)).any():
        raise FileError.at(path, body.lines[stray.argmax()], f"a node is not one of 1 to {n_nodes}")
    # Some files count each edge in both of its directions, and list it in one.
    if len(ends) < n_edges != 2 * len(ends):
        cause = f"cut short: it promises {n_edges:,} edges, and lists {len(ends):,}"
        raise FileError.at(path, None, cause)
    weights = body.numbers[:, 2] if table.width > 2 else np.ones(len(ends))
    values = sp.csr_array((weights, ends.T.astype(np.int64) - 1), (n_nodes, n_nodes))
    names = pd.RangeIndex(1, n_nodes + 1).astype(str)
    return EdgeList(values, names, names)


class Kind(NamedTuple):
    name: str
    signature: re.Pattern[bytes]
    #: Gives the graph, from the module networkx and the text.
    parse: Callable[[Any, bytes], Any]

    def read(self, path: Path, data: bytes, options: Options) -> EdgeList:
        networkx = import_extra(path, "networkx", "graphs")
        with reading(path, f"readable {self.name}"):
            graph = self.parse(networkx, data)
            check_shape(path, (len(graph), len(graph)))
            weight, notes = _choose_weight(path, graph, options)
            values = networkx.to_scipy_sparse_array(graph, weight=weight, dtype=float)
        info = pd.DataFrame([attributes for _, attributes in graph.nodes(data=True)])
        names = pd.Index(list(map(str, graph)))
        if "label" in info and info["label"].is_unique and info["label"].notna().all():
            names = pd.Index(info.pop("label").astype(str)).rename(None)
        # Positions and shapes say how the graph was drawn.
        drawn = ["id", "x", "y", "z", "shape", "viz", "graphics", "label"]
        info = info.drop(columns=drawn, errors="ignore").set_axis(names)
        info = info.loc[:, info.map(pd.api.types.is_scalar).all()]
        # A file's undirected edges are in the matrix both ways already.
        return EdgeList(values, names, names, info, notes=notes, directed=graph.is_directed())


def _choose_weight(path: Path, graph: Any, options: Options) -> tuple[str | None, list[str]]:
    """The edges' attribute that is called weight or value, or the one that the user names."""
    attributes = (pair for *_, each in graph.edges(data=True) for pair in each.items())
    numeric = sorted({name for name, value in attributes if isinstance(value, Real)} - {"id"})
    if options.part:
        return choose_part(path, "edge attribute", numeric, options.part), []
    if weight := next((name for name in numeric if name.lower() in ("weight", "value")), None):
        return weight, [f"weighted the links by {weight!r}"]
    return None, [
        f"left out the edges' {name!r} (" + option(part=name) + " weights by it)"
        for name in numeric[:3]
    ]


def _parse_gml(networkx: Any, data: bytes) -> Any:
    # Many published files repeat an edge without declaring that they may.
    text = re.sub(r"\bgraph\s*\[", "graph [ multigraph 1", data.decode(), count=1)
    return networkx.parse_gml(re.sub(r"(?m)^\s*multigraph 1\s*$", "", text), label=None)


def _parse_pajek(networkx: Any, data: bytes) -> Any:
    lines = [line for line in data.decode().splitlines() if line.strip() and line[0] != "%"]
    # networkx takes a second list's heading for an edge, and so would lose some or all of them.
    headings = [at for at, line in enumerate(lines) if re.match(r"(?i)\*(arcs|edges|matrix)", line)]
    ends = [*headings[1:], len(lines)]
    lists = [lines[at:end] for at, end in zip(headings, ends, strict=False) if end > at + 1]
    if len(lists) > 1 or any("list" in section[0].lower() for section in lists):
        raise ValueError(
            "it has several lists of links, or lists of neighbours; save it as GraphML"
        )
    nodes = lines[: min(headings, default=len(lines))]
    if re.fullmatch(r"(?i)\*vertices\s+\d{1,7}\s*", nodes[-1]):
        nodes += [f"{node} {node}" for node in range(1, int(nodes[-1].split()[1]) + 1)]
    return networkx.parse_pajek([*nodes, *(lists[0] if lists else [])])


def _xml(root: str) -> re.Pattern[bytes]:
    return re.compile(rb"\s*(<[?!][^<]{0,4000}){0,20}<%s[\s>]" % root.encode())


KINDS = (
    Kind("GraphML", _xml("graphml"), lambda nx, data: nx.read_graphml(io.BytesIO(data))),
    Kind("GEXF", _xml("gexf"), lambda nx, data: nx.read_gexf(io.BytesIO(data))),
    Kind("GML", re.compile(rb"(\s*(#|Creator|Version).*\n){0,100}\s*graph\s*\["), _parse_gml),
    Kind("Pajek", re.compile(rb"(?i)(\s*%.*\n){0,100}\s*\*(network|vertices)\s"), _parse_pajek),
)
