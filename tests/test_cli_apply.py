"""`gingham apply`: a saved model on new files."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import gingham
from commands import module_counts, run


def activities(frame, options=""):
    frame.to_csv("new.csv")
    found = run(f"apply fit/model.gingham new.csv --json -o out --overwrite {options}")
    return pd.read_csv("out/activities.csv")["bicluster_0"].to_numpy(), found


@pytest.fixture
def counts():
    module_counts().to_csv("x.csv")
    run("bicluster x.csv --most-variable 200 -o fit")
    return module_counts()


def test_new_samples_are_prepared_as_the_old_and_matched_by_name(counts):
    fitted = pd.read_csv("fit/activities.csv")["bicluster_0"].to_numpy()
    assert activities(counts[::-1].T)[0] == pytest.approx(fitted, abs=1e-3)
    assert activities(3 * counts.iloc[:, :1])[0] == pytest.approx(fitted[:1], abs=1e-3)
    new, found = activities(module_counts(1)[10:])
    assert new[:8].min() > new[8:].max()
    assert (found["n_matched"], found["n_expected"]) == (190, 200)
    assert "matched 190 of the model's 200 rows by name" in found["inputs"][0]["notes"]


@pytest.mark.parametrize("option", ["--standardize", "--as-is", "--log"])
def test_one_new_sample_scores_as_it_did_in_the_fit(option):
    counts = module_counts() // 50
    counts.to_csv("x.csv")
    run(f"bicluster x.csv {option} -o fit")
    fitted = pd.read_csv("fit/activities.csv")["bicluster_0"]
    assert activities(counts.iloc[:, :1])[0] == pytest.approx([fitted[0]], abs=1e-3)


def test_a_bicluster_with_no_matched_genes_is_strongest_nowhere(counts):
    model = gingham.load("fit/model.gingham")
    counts.drop(model.get_names(0)[0]).to_csv("new.csv")
    line = next(x for x in run("apply fit/model.gingham new.csv").splitlines() if "  0  " in x)
    assert model.get_names(0)[0][0] in line
    assert not any(sample in line for sample in counts.columns)


def test_data_of_another_kind_is_refused(counts):
    counts.add_prefix("other", axis=0).to_csv("other.csv")
    assert "matched 0 of the model's 200" in run("apply fit/model.gingham other.csv", 1)
    np.log2(counts + 1).to_csv("logs.csv")
    assert "were counts, and these are not" in run("apply fit/model.gingham logs.csv", 1)
    assert "Scored 24 samples" in run("apply fit/model.gingham logs.csv --as-is")


def test_new_rows_get_clusters_and_their_gaps_are_filled(blocks):
    run("cocluster x.csv -o fit")
    whole = pd.read_csv("x.csv", index_col=0)
    holed = whole.mask(np.eye(120, 60, dtype=bool))
    holed.iloc[:, :4:-1].assign(extra=1.5).to_csv("new.csv")
    assert run("apply fit/model.gingham new.csv --fill --json -o out")["n_matched"] == 55
    assert pd.read_csv("out/rows.csv")["cluster"].equals(pd.read_csv("fit/rows.csv")["cluster"])
    holed.iloc[:, :5] = np.nan
    expected = gingham.load("fit/model.gingham").impute(holed).iloc[:, 5:]
    filled = pd.read_csv("out/filled.csv", index_col=0)
    pd.testing.assert_frame_equal(filled, expected, check_names=False)


def test_two_new_answers_to_a_survey(blocks):
    answers = pd.DataFrame(np.where(blocks.X[:, :12] > 0, "yes", "no")).add_prefix("q")
    answers = answers.assign(height=blocks.X[:, 20])
    answers.to_csv("x.csv", index=False)
    run("cocluster x.csv -o fit")
    answers[:2].to_csv("new.csv", index=False)
    assert run("apply fit/model.gingham new.csv --json -o out")["n_matched"] == 13
    assert pd.read_csv("out/rows.csv")["cluster"].equals(pd.read_csv("fit/rows.csv")["cluster"][:2])


def test_a_model_without_names_takes_columns_in_order():
    X = sp.csr_array(gingham.datasets.make_blocks((90, 40), (3, 2), random_state=0).X)
    for name, values in ("x", X), ("narrow", X[:, :30]):
        sp.save_npz(name, values)
    run("cocluster x.npz -o fit")
    run("apply fit/model.gingham x.npz -o out")
    assert pd.read_csv("out/rows.csv")["cluster"].equals(pd.read_csv("fit/rows.csv")["cluster"])
    assert "has 30 columns, but the model has 40" in run("apply fit/model.gingham narrow.npz", 1)


def test_activities_tell_held_out_tumours_apart(data):
    folder = data / "expression/souto_khan-2001"
    X = pd.read_csv(folder / "matrix.tsv.gz", sep="\t", index_col=0)
    X.iloc[:, ::2].to_csv("x.csv")
    run("bicluster x.csv -o fit")
    activities(X.iloc[:, 1::2])
    scores = pd.read_csv("out/activities.csv", index_col=0)
    classes = pd.read_csv(folder / "samples.tsv", sep="\t", index_col=0)["class"][scores.index]
    best = [scores.corrwith(classes == name).abs().max() for name in classes.unique()]
    assert np.mean(best) >= 0.8
