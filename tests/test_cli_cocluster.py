"""`gingham cocluster`, from files to a folder of results."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import gingham
from commands import run, write


def test_cocluster_finds_the_blocks(blocks):
    found = run("cocluster x.csv --json -o out")
    assert (found["n_row_clusters"], found["n_column_clusters"]) == (3, 2)
    assert adjusted_rand_score(pd.read_csv("out/rows.csv")["cluster"], blocks.row_labels) == 1
    assert run("cocluster x.csv --json --transpose --row-clusters 1-2")["n_column_clusters"] == 3


def test_several_files_are_aligned_by_name(blocks):
    write(blocks.X > 0, "y.csv").iloc[::-1].to_csv("y.csv")
    found = run("cocluster x.csv y.csv --column-clusters 2,auto --json -o out")
    assert (found["family"], found["n_row_clusters"]) == (["gaussian", "bernoulli"], 3)
    assert list(pd.read_csv("out/columns.csv")["table"].unique()) == [0, 1]


def test_several_files_join_on_the_union_of_their_rows(blocks):
    write(blocks.X > 0, "y.csv").iloc[10:].to_csv("y.csv")
    run("cocluster y.csv x.csv -o out")
    assert len(pd.read_csv("out/rows.csv")) == 120


def test_a_column_of_weights_is_not_data(blocks):
    weights = 1 + np.arange(120) % 3
    write(blocks.X, "x.csv").assign(n=weights).to_csv("x.csv")
    run("cocluster x.csv --weights n -o out")
    assert len(pd.read_csv("out/columns.csv")) == 60
    model = gingham.load("out/model.gingham")
    shares = np.bincount(model.row_labels_, weights) / weights.sum()
    np.testing.assert_allclose(model.row_proportions_, shares, atol=0.02)


def test_surveys(blocks):
    answers = pd.DataFrame(np.where(blocks.X[:, :12] > 0, "yes", "no")).add_prefix("q")
    answers.iloc[0, 0] = ""
    answers.to_csv("text.csv", index=False)
    assert run("cocluster text.csv --json")["family"] == "categorical"
    answers.assign(height=blocks.X[:, 20], comment="x" + answers.index.astype(str)).to_csv(
        "mixed.csv"
    )
    found = run("cocluster mixed.csv --json")
    assert found["family"] == ["categorical", "gaussian"]
    assert found["inputs"][0]["size"] == "120 rows x 13 columns, 1 missing"


def test_genotypes_without_a_header(blocks):
    pd.DataFrame(np.where(blocks.X > 0, "AA", "AB")).to_csv("x.csv", index=False, header=False)
    assert run("cocluster x.csv --json")["inputs"][0]["size"] == "120 rows x 60 columns"


def test_one_label_beside_a_matrix_is_an_annotation(blocks):
    write(blocks.X, "x.csv").assign(tissue=["liver", "lung"] * 60).to_csv("x.csv")
    assert run("cocluster x.csv --json -o out")["family"] == "gaussian"
    assert list(pd.read_csv("out/rows.csv")["tissue"]) == ["liver", "lung"] * 60
    assert run("cocluster x.csv --json --text data")["family"] == ["categorical", "gaussian"]


def test_ratings_with_absent_pairs(blocks):
    cells = write((blocks.X > 0) * 4 + 1, "x.csv").rename_axis("user").reset_index().melt("user")
    cells.sample(frac=0.5, random_state=0).to_csv("x.csv", index=False)
    assert run("cocluster x.csv --absent missing --json")["family"] == "ordinal"


def test_rows_have_both_levels_and_their_probabilities(blocks):
    found = run("cocluster x.csv --row-clusters 30 --json -o out")
    rows, X = pd.read_csv("out/rows.csv"), gingham.read_matrix("x.csv")
    assert found["n_overview_groups"] <= 20 < found["n_row_clusters"]
    for name, label, probability in (
        ("model", "cluster", "probability"),
        ("overview", "overview_group", "overview_probability"),
    ):
        model = gingham.load(f"out/{name}.gingham")
        assert list(rows[label]) == list(model.row_labels_)
        expected = model.predict_proba(X)[np.arange(120), rows[label]]
        assert rows[probability].to_numpy() == pytest.approx(expected)


def test_stability_is_the_overviews_own(blocks):
    line = "cocluster x.csv --row-clusters 8 --json"
    found = run(f"{line} -o a")["stabilities"]
    assert "stabilities" not in run(f"{line} --no-stability")
    X = pd.read_csv("x.csv", index_col=0)
    assert found == pytest.approx(gingham.load("a/overview.gingham").stability(X))
    assert min(found) < 0.9


def test_groups_are_described_in_the_datas_units():
    rng, heavy = np.random.default_rng(0), np.arange(150) < 60
    frame = pd.DataFrame(
        {
            "mass_g": rng.normal(np.where(heavy, 5000, 3500), 150).round(1),
            "wing_mm": rng.normal(np.where(heavy, 220, 190), 3).round(1),
            "island": np.where(heavy, "north", "south"),
            "diet": np.where(heavy, "fish", "krill"),
        }
    )
    frame.to_csv("x.csv", index=False)
    text = run("cocluster x.csv --row-clusters 2")
    inside, outside = frame["mass_g"][heavy].mean(), frame["mass_g"][~heavy].mean()
    assert "Group 1: 60 rows (40%)" in text
    assert re.search(rf"mass_g +mean {inside:,.0f} \(others {outside:,.0f}\)", text)
    assert re.search(r"island = \w+ +100% \(others 0%\)", text)


def test_annotations_go_to_the_axis_that_they_name(blocks):
    sizes = np.bincount(blocks.row_labels), np.bincount(blocks.column_labels)
    pd.Series(blocks.row_labels, name="plate").add_prefix("r").to_csv("rows.csv")
    pd.Series(np.array(["AML", "ALL"])[blocks.column_labels]).add_prefix("c").to_csv("columns.csv")
    found = run("cocluster x.csv --samples rows.csv --row-clusters 3 --json -o out")
    assert "rows mostly follow 'plate'" in found["warnings"][0]
    assert sorted(pd.read_csv("out/associations.csv")["overlap"]) == sorted(sizes[0])
    assert f"{sizes[1][0]} of {sizes[1][0]} are AML" in run("cocluster x.csv --samples columns.csv")


def test_numbers_in_a_sheet_are_names_only_if_they_name_the_rows(blocks):
    kinds = pd.Series(blocks.row_labels, name="kind")
    np.save("x.npy", blocks.X)
    pd.DataFrame(blocks.X).rename_axis("id").add_prefix("c").to_csv("x.csv")
    kinds.rename_axis("row")[::-1].to_csv("positions.csv")
    kinds.to_csv("labels.txt", index=False)
    for files in "x.npy --samples positions.csv", "x.csv --samples labels.txt":
        run(f"cocluster {files} --no-stability -o out --overwrite")
        assert list(pd.read_csv("out/rows.csv")["kind"]) == list(kinds)


def test_known_labels_name_their_groups_and_reach_the_other_rows(blocks):
    kinds = pd.Series(np.array(["owl", "cat", "eel"])[blocks.row_labels]).add_prefix("r")
    kinds.where(np.arange(120) % 6 == 0).to_csv("rows.csv", header=["kind"])
    assert "Group 0, cat: " in run("cocluster x.csv --samples rows.csv --known kind -o out")
    assert list(pd.read_csv("out/rows.csv")["known_as"]) == list(kinds)
    pd.Series({"c0": "b", "c1": "a", "c2": "c"}, name="kind").to_csv("columns.csv")
    run("cocluster x.csv --samples columns.csv --known kind -o columns")
    assert list(pd.read_csv("columns/columns.csv")["cluster"][:3]) == [1, 0, 2]


def test_a_batch_is_pointed_out_and_can_be_left_out(blocks):
    plates = pd.Series(np.arange(120) % 2, name="plate").add_prefix("r")
    plates.to_csv("rows.csv")
    effects = np.outer(plates, np.random.default_rng(0).normal(0, 30, 60))
    write(blocks.X + effects, "x.csv")
    line = "cocluster x.csv --samples rows.csv --json"
    assert "--batch 'plate'" in run(f"{line} --row-clusters 2")["warnings"][0]
    assert run(f"{line} --batch plate -o out")["stabilities"] == [1, 1, 1]
    assert adjusted_rand_score(pd.read_csv("out/rows.csv")["cluster"], blocks.row_labels) == 1


def test_classic3_is_three_subjects(data):
    run(["cocluster", str(data / "text/classic3.mtx.gz"), "--no-stability", "-o", "out"])
    groups, markers = pd.read_csv("out/rows.csv")["overview_group"], pd.read_csv("out/markers.csv")
    shared = pd.crosstab(groups, np.loadtxt(data / "text/classic3_labels.txt"))
    assert len(shared) <= 8
    assert shared.max(axis=1).sum() >= 0.98 * len(groups)
    assert {"library", "patients", "boundary"} <= set(markers["name"])


def test_only_the_genotypes_of_a_vcf_are_data():
    calls = np.random.default_rng(0).choice(["0|0", "0|1", "1|1"], (40, 6))
    lines = ["##fileformat=VCFv4.2", "#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT a b c d e f"]
    lines += [f"1 {i}7 rs{i} {'AC'[i % 2]} G {i} PASS . GT {' '.join(calls[i])}" for i in range(40)]
    Path("x.vcf").write_text("\n".join(lines).replace(" ", "\t"))
    run("cocluster x.vcf -o out")
    assert pd.read_csv("out/columns.csv")["column"].tolist() == list("abcdef")
    assert pd.read_csv("out/rows.csv")["row"][0] == "rs0"


@pytest.mark.parametrize(
    "header", [",Clinical,\nid,group,age", "id,Clinical,\n,group,age", "id,x,x\nid,group,age"]
)
@pytest.mark.usefixtures("blocks")
def test_a_sample_sheet_keeps_its_headings_under_a_row_that_groups_them(header):
    lines = [f"r{i},{'ab'[i % 2]},{20 + i}" for i in range(120)]
    Path("s.csv").write_text("\n".join([header, *lines]))
    found = run("cocluster x.csv --samples s.csv --no-stability --json")
    assert found["inputs"][1]["size"] == "2 annotations: 'group', 'age'"


@pytest.mark.usefixtures("blocks")
def test_a_first_sample_unlike_the_others_is_no_header():
    lines = ["id,drug,dose,route", "r0,none,nil,-", *(f"r{i},a,low,oral" for i in range(1, 120))]
    Path("s.csv").write_text("\n".join(lines))
    sheet = run("cocluster x.csv --samples s.csv --no-stability --json")["inputs"][1]
    assert sheet["notes"][0] == "matched 120 of 120 rows by name"
