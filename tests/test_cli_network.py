"""`gingham network`, from files as people save them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse as sp

import gingham
from commands import run, write

NODES = np.arange(36)
# Three cliques, and one link between the first two.
UPPER = np.triu(NODES[:, None] // 12 == NODES // 12, 1) | (np.outer(NODES == 0, NODES == 12))
EDGES = np.argwhere(UPPER).tolist()


def save(edges, line="n{},n{}", head="source,target\n"):
    Path("x.txt").write_text(head + "".join(line.format(*edge) + "\n" for edge in edges))


def notes(found):
    return " ".join(found["inputs"][0]["notes"])


@pytest.mark.parametrize(
    ("line", "head"),
    [
        ("n{},n{}", "source,target\n"),
        ("n{} n{}", ""),
        ("{} {}", ""),
        ("{}\t{}", "# Undirected graph\n# FromNodeId\tToNodeId\n"),
        ("{},{},0.5", "from,to,weight\n"),
        ("{} {} 3", ""),
        ("n{};n{};Undirected;1", "Source;Target;Type;Weight\n"),
    ],
)
@pytest.mark.parametrize("both_ways", [False, True])
def test_edge_lists_read_alike(line, head, both_ways):
    save(EDGES + [edge[::-1] for edge in EDGES] * both_ways, line, head)
    found = run("network x.txt --json")
    assert [found[key] for key in ("n_nodes", "n_links", "n_clusters")] == [36, len(EDGES), 3]
    assert not found["directed"]


def test_direction_loops_and_repeats_are_told():
    save([*EDGES, [1, 0], [5, 5], [2, 3], [2, 3]])
    found = run("network x.txt --json")
    assert found["directed"]
    assert all(told in notes(found) for told in ("is directed", "1 loop", "2 repeats"))
    found = run("network x.txt --undirected --unweighted --json")
    assert (found["directed"], found["n_links"]) == (False, len(EDGES))
    assert "variance" not in notes(found)
    assert "of the weights" not in notes(found)
    save(EDGES)
    assert "no pair listed both ways" in notes(run("network x.txt --json"))
    assert run("network x.txt --directed --json")["directed"]


def test_results_keep_names_and_annotations():
    save(EDGES)
    pd.DataFrame({"id": [f"n{n}" for n in NODES], "team": NODES // 12}).to_csv("t.csv", index=False)
    assert "12 of 12 are" in run("network x.txt --nodes t.csv -o out")
    nodes = pd.read_csv("out/nodes.csv", index_col="node")
    assert nodes.groupby("team")["cluster"].nunique().tolist() == [1, 1, 1]
    assert nodes.loc["n0", "degree"] == 12
    inside, across = gingham.load("out/model.gingham").predict_cells("n1", ["n2", "n30"])
    assert inside > 0.9 > 0.1 > across


def test_weights_are_described():
    pairs = np.argwhere(np.tri(36, k=-1))
    save(
        [(a, b, 1 if a // 18 == b // 18 else -1) for a, b in pairs],
        "n{},n{},{}",
        "from,to,weight\n",
    )
    assert run("network x.txt").count("1 inside, -1 to other groups") == 2


def test_matrices_must_be_square():
    names = [f"n{node}" for node in NODES]
    pd.DataFrame(1 * (UPPER | UPPER.T), names, names).to_csv("x.csv")
    scipy.io.mmwrite("x.mtx", sp.coo_array(1 * UPPER))
    for name in "x.csv", "x.mtx":
        assert run(f"network {name} --json")["n_clusters"] == 3
    for width in 3, 10:
        write(np.random.default_rng(0).normal(size=(30, width)), "wide.csv")
        assert "gingham cocluster" in run("network wide.csv", 1)


@pytest.mark.parametrize("line", ["n{},n{}", "{},{}"])
def test_a_short_chain_is_an_edge_list(line):
    save([[0, 1], [1, 2], [2, 3], [3, 4]], line, "")
    assert run("network x.txt --json")["n_links"] == 4
