"""`gingham cocluster`, from files to a folder of results."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from commands import run, write

pytestmark = pytest.mark.usefixtures("workplace")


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
    assert list(pd.read_csv("out/rows.csv")) == ["row", "cluster", "tissue"]
    assert run("cocluster x.csv --json --text data")["family"] == ["categorical", "gaussian"]


def test_ratings_with_absent_pairs(blocks):
    cells = write((blocks.X > 0) * 4 + 1, "x.csv").rename_axis("user").reset_index().melt("user")
    cells.sample(frac=0.5, random_state=0).to_csv("x.csv", index=False)
    assert run("cocluster x.csv --absent missing --json")["family"] == "categorical"
