"""`gingham bicluster`, from files to a folder of results."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gingham
from commands import run, write

pytestmark = pytest.mark.usefixtures("workplace")


def test_bicluster_writes_tidy_files_and_the_model(planted):
    assert "Found 2 biclusters" in run("bicluster x.csv -o out/deep")
    rows, model = pd.read_csv("out/deep/rows.csv"), gingham.load("out/deep/model.gingham")
    members = {frozenset(own) for _, own in rows.groupby("bicluster")["row"]}
    assert members == {frozenset(f"r{i}" for i in np.flatnonzero(own)) for own in planted}
    assert members == {frozenset(model.get_names(i)[0]) for i in range(2)}


def test_gene_sets_are_matched_by_the_annotation_they_know(planted):
    symbols = pd.Index([f"SYM{i}" for i in range(200)])
    pd.read_csv("x.csv", index_col=0).assign(symbol=symbols).to_csv("x.csv")
    sets = {"planted": symbols[planted[0]], "chance": symbols[::7]}
    Path("sets.gmt").write_text("".join("\t".join([k, "", *v]) + "\n" for k, v in sets.items()))
    found = run("bicluster x.csv --gene-sets sets.gmt -o out --json")
    assert found["n_enriched"] == 1
    assert found["inputs"][1]["notes"][0].endswith("by 'symbol'")
    assert list(pd.read_csv("out/enrichment.csv").loc[0, ["term", "overlap"]]) == ["planted", 30]
    assert "n_enriched" in run("cocluster x.csv --gene-sets sets.gmt --json")
    assert run("bicluster x.csv --gene-sets sets.gmt --min-rows 90 --json")["n_enriched"] == 0
    Path("sets.gmt").write_text("other\t\tA\tB\n")
    assert "sets.gmt: only 0 of 200 names" in run("bicluster x.csv --gene-sets sets.gmt", 1)


def test_nothing_found_is_no_failure():
    write(np.random.default_rng(0).normal(size=(60, 10)), "x.csv")
    assert "Found no biclusters" in run("bicluster x.csv -o out")
    assert pd.read_csv("out/rows.csv").empty


def test_raw_counts_are_normalised_unless_refused():
    rng = np.random.default_rng(0)
    write(rng.poisson(rng.lognormal(9, 1.5, (200, 1)), (200, 8)), "x.csv")
    assert "counts per million\n  - took log2(x + 1)" in run("bicluster x.csv")
    assert "log2" in run("bicluster x.csv --most-variable 50")
    assert "log2" not in run("bicluster x.csv --as-is")
