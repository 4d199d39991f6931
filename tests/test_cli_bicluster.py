"""`gingham bicluster`, from files to a folder of results."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import gingham
from commands import module_counts, run, write


@pytest.fixture
def counts():
    return module_counts()


def test_bicluster_writes_tidy_files_and_the_model(planted):
    assert "Found 2 biclusters" in run("bicluster x.csv -o out/deep")
    rows, model = pd.read_csv("out/deep/rows.csv"), gingham.load("out/deep/model.gingham")
    members = {frozenset(names) for _, names in rows.groupby("bicluster")["row"]}
    assert members == {frozenset(f"r{i}" for i in np.flatnonzero(mask)) for mask in planted}
    assert members == {frozenset(model.get_names(i)[0]) for i in range(2)}
    assert rows["weight"].abs().groupby(rows["bicluster"]).is_monotonic_decreasing.all()
    exported = gingham.enrichment(model, "out/deep/biclusters.gmt")[:2].sort_values("cluster")
    assert list(exported["term"]) == ["bicluster_0", "bicluster_1"]
    assert list(exported["overlap"]) == [30, 30]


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
    text = run("bicluster x.csv -o out")
    assert "Found no biclusters" in text
    assert gingham.load("out/model.gingham").why_none_ in text
    assert "Try gingham cocluster" in text
    assert pd.read_csv("out/rows.csv").empty


def test_raw_counts_are_normalised_unless_refused():
    rng = np.random.default_rng(0)
    write(rng.poisson(rng.lognormal(9, 1.5, (200, 1)), (200, 8)), "x.csv")
    assert (
        "counts per million\n  - levelled the columns by their median ratios\n  - took log2"
        in run("bicluster x.csv")
    )
    assert "log2" in run("bicluster x.csv --most-variable 50")
    assert "log2" not in run("bicluster x.csv --as-is")


@pytest.mark.parametrize(
    ("brought", "note"),
    [
        (lambda X: X, "raw counts"),
        (lambda X: X + 0.5 * (X % 50 == 0), "raw counts"),
        (lambda X: (X / np.linspace(0.7, 1.3, 24)).where(X > 3, 0), "estimated counts or TPM"),
        (lambda X: (1e6 * X / X.sum()).where(X > 3, 0), "estimated counts or TPM"),
        (lambda X: X * 1.01 - 20, "intensities"),
        (lambda X: (X + 1) * 10_000, "intensities"),
        (lambda X: X.T, "transposed"),
        (lambda X: np.log2(X + 1).T.rename_axis("sample"), "transposed"),
    ],
)
def test_whatever_is_brought_gives_the_planted_module(counts, brought, note):
    brought(counts).to_csv("x.csv")
    notes = run("bicluster x.csv --json -o out")["inputs"][0]["notes"]
    assert note in " ".join(notes)
    genes, samples = gingham.load("out/model.gingham").get_names(0)
    assert set(samples) == set(counts.columns[:8])
    assert len(set(genes) ^ set(counts.index[:40])) <= 6


def test_genes_by_samples_with_a_corner_that_says_sample(counts):
    np.log2(counts + 1).rename_axis("sample").to_csv("x.csv")
    assert "transposed" not in run("bicluster x.csv")


def test_three_samples_are_analysed(counts):
    counts.iloc[:, 7:10].to_csv("x.csv")
    assert "log2" in run("bicluster x.csv")


SHEETS = {
    "header": lambda sheet: sheet.to_csv(),
    "no header": lambda sheet: sheet.to_csv(header=False),
    "names last, in another order": lambda sheet: sheet.assign(id=sheet.index)[::-1].to_csv(
        index=False, sep="\t"
    ),
    "R's header": lambda sheet: sheet.to_csv(index_label=False),
    "R's names": lambda sheet: sheet.rename(lambda name: name.replace("-", ".")).to_csv(),
    "repeated lines": lambda sheet: pd.concat([sheet, sheet]).to_csv(),
    "labels alone": lambda sheet: "\n".join(sheet["type"]),
}


@pytest.mark.parametrize("layout", SHEETS)
def test_samples_are_described_in_words(counts, layout):
    counts.to_csv("x.csv")
    sheet = pd.DataFrame({"type": ["Basal"] * 9 + ["LumA"] * 15}, counts.columns)
    Path("samples.txt").write_text(SHEETS[layout](sheet))
    assert "8 of 8 are Basal (9 in all)" in run("bicluster x.csv --samples samples.txt")


def test_a_sheet_about_other_samples_is_refused(counts):
    counts.to_csv("x.csv")
    sheet = pd.DataFrame({"type": ["a", "b"] * 12}, counts.columns)
    sheet.add_prefix("other", axis=0).to_csv("samples.csv")
    assert "names none of the 24 columns" in run("bicluster x.csv --samples samples.csv", 1)
    pd.concat([sheet, sheet[:1].assign(type="c")]).to_csv("samples.csv")
    assert "different lines for 's-0'" in run("bicluster x.csv --samples samples.csv", 1)


def test_a_batch_is_pointed_out_and_can_be_left_out(counts):
    counts.to_csv("x.csv")
    pd.Series([1] * 8 + [2] * 16, counts.columns, name="plate").to_csv("samples.csv")
    line = "bicluster x.csv --samples samples.csv --json"
    assert "--batch 'plate'" in run(line)["warnings"][0]
    assert run(f"{line} --batch plate -o out")["warnings"] == []
    assert pd.read_csv("out/associations.csv").empty


def test_an_anndata_gets_an_annotated_copy(counts):
    anndata = pytest.importorskip("anndata")
    obs = pd.DataFrame({"type": ["B cell"] * 8 + ["T cell"] * 16}, counts.columns)
    cells = anndata.AnnData(sp.csr_matrix(counts.T), obs, counts[[]])
    cells.write_h5ad("x.h5ad")
    before = Path("x.h5ad").read_bytes()
    assert "8 of 8 are B cell" in run("bicluster x.h5ad --most-variable 300 -o out")
    assert Path("x.h5ad").read_bytes() == before
    copy, model = anndata.read_h5ad("out/annotated.h5ad"), gingham.load("out/model.gingham")
    assert (copy.X != cells.X).nnz == 0
    assert list(copy.obs["gingham"][:8]) == ["0"] * 8
    assert (copy.obsm["X_gingham"] == model.column_activities_.T).all()
    weighted = copy.var_names[copy.varm["gingham_weights"][:, 0] != 0]
    assert set(weighted) == set(model.get_names(0)[0])
    run("cocluster x.h5ad -o blocks")
    labels = anndata.read_h5ad("blocks/annotated.h5ad").obs["gingham"].astype(int)
    assert list(labels) == list(pd.read_csv("blocks/rows.csv")["overview_group"])


@pytest.mark.parametrize(
    ("name", "levels"),
    [("tcga_brca", ["Basal"]), ("sc_mixology", ["A549", "H838", "H1975", "H2228", "HCC827"])],
)
def test_real_classes_are_named_on_the_terminal(data, name, levels):
    folder = data / "expression" / name
    text = run(["bicluster", f"{folder}/matrix.tsv.gz", "--samples", f"{folder}/samples.tsv"])
    for level in levels:
        found = re.findall(rf"(\d+) of (\d+) are {level} \((\d+) in all", text)
        both, size, total = np.array(found, int).T
        assert max(both / (size + total - both)) > 0.8


def test_known_groups_come_first_with_their_q_values(counts):
    counts.to_csv("x.csv")
    sheet = pd.DataFrame({"group": ["treated"] * 8 + ["control"] * 16}, counts.columns)
    sheet.to_csv("samples.csv")
    text = run("bicluster x.csv --samples samples.csv --known group -o out")
    assert "Bicluster 0 compares control with treated" in text
    rows = pd.read_csv("out/rows.csv").query("bicluster == 0").set_index("row")
    assert rows["q_value"].max() <= 0.05
    assert rows.loc[counts.index[:40], "weight"].between(-3.5, -2.5).all()
    assert pd.read_csv("out/biclusters.csv")["group"][0] == "control"
    assert "no annotation 'sex'" in run("bicluster x.csv --samples samples.csv --known sex", 1)
    assert "default search only" in run("bicluster x.csv --known group --max-residue 1", 1)


@pytest.mark.parametrize("unit", [1, 1e-3])
def test_several_tables_share_their_samples(counts, unit):
    counts.to_csv("rna.csv")
    proteins = np.random.default_rng(0).normal(0, 0.3, (80, 24))
    proteins[:15, :8] -= 2
    names = [f"g{i}" for i in range(80)]
    pd.DataFrame(unit * proteins, names, counts.columns).iloc[:, :0:-1].to_csv("protein.csv")
    assert "left out 1 sample" in run("bicluster rna.csv protein.csv -o out")
    rows = pd.read_csv("out/rows.csv").query("bicluster == 0").set_index("row")
    assert (rows.loc[[f"rna: g{i}" for i in range(40)], "weight"] > 0).all()
    assert (rows.loc[[f"protein: g{i}" for i in range(15)], "weight"] < 0).all()
    assert set(rows["table"]) == {"rna", "protein"}
    assert "several files" in run("apply out/model.gingham rna.csv", 1)
    counts.add_prefix("other").to_csv("other.csv")
    assert "other.csv lacks 24 of the 24 samples" in run("bicluster rna.csv other.csv", 1)


def test_the_universe_is_stated(planted):
    genes = [f"r{i}" for i in np.flatnonzero(planted[0] | (np.arange(200) < 50))]
    Path("sets.gmt").write_text("\t".join(["set", "", *genes]) + "\n")
    assert "among all 200 genes" in run("bicluster x.csv --gene-sets sets.gmt")
    text = " ".join(run("bicluster x.csv --gene-sets sets.gmt --universe annotated").split())
    assert f"among the {len(genes)} annotated genes" in text
