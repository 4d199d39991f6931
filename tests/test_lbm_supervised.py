"""Known labels, and batches."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.metrics import adjusted_rand_score
from sklearn.naive_bayes import MultinomialNB

import gingham
from gingham import LatentBlockModel, MultipleLatentBlockModel
from gingham.datasets import make_blocks, make_shared_blocks
from gingham.metrics import icl


def model(*counts, **parameters):
    return LatentBlockModel(*counts, random_state=0, **parameters)


@pytest.mark.parametrize(
    "parameters",
    [{}, {"search": "bikm1"}, {"search": "greedy"}, {"algorithm": "gibbs"}, {"init": "random"}],
)
def test_known_lines_keep_their_clusters_against_the_data(parameters):
    X = make_blocks((120, 60), contrast=1.5, random_state=0).X
    rng = np.random.default_rng(0)
    rows, columns = (np.where(rng.random(n) < 0.2, rng.integers(5, size=n), -1) for n in X.shape)
    fitted = model(**parameters).fit(X, known_rows=rows, known_columns=columns)
    for found in fitted, fitted.overview(X):
        np.testing.assert_array_equal(found.row_labels_[rows >= 0], rows[rows >= 0])
        np.testing.assert_array_equal(found.column_labels_[columns >= 0], columns[columns >= 0])
    labels, prior = (fitted.row_labels_, fitted.column_labels_), fitted.proportion_prior_
    assert fitted.icl_ == pytest.approx(icl(X, *labels, proportion_prior=prior))


def test_the_other_rows_may_form_new_clusters():
    X, rows, _ = make_blocks(contrast=1.5, random_state=1)
    names = pd.Index([f"r{i}" for i in range(len(rows))])
    known = pd.Series(rows, names).map({0: "beta", 1: "alpha"}).where(np.arange(len(rows)) % 5 == 0)
    fitted = model().fit(pd.DataFrame(X, names), known_rows=known.sample(frac=1, random_state=0))
    assert adjusted_rand_score(rows, fitted.row_labels_) > 0.97
    assert set(fitted.row_labels_[known == "alpha"]) == {0}
    assert set(fitted.row_labels_[known == "beta"]) == {1}


def test_known_columns_are_given_by_table():
    tables, _, columns = make_shared_blocks(300, random_state=2)
    fitted = MultipleLatentBlockModel(random_state=0).fit(tables, known_columns=[None, columns[1]])
    np.testing.assert_array_equal(fitted.column_labels_[1], columns[1])


def test_a_tenth_of_real_labels_beats_naive_bayes_and_no_labels(data, real):
    X, classes = real.table(data / "labelled/cora_words"), real.labels(data / "labelled/cora_words")
    known = np.random.default_rng(5).random(len(classes)) < 0.1
    found = model(7).fit(X, known_rows=np.where(known, classes, -1)).row_labels_
    accuracy = np.mean(found[~known] == classes[~known])
    assert accuracy > MultinomialNB().fit(X[known], classes[known]).score(
        X[~known], classes[~known]
    )
    assert accuracy > pd.crosstab(model(7).fit(X).row_labels_, classes).max(axis=1).sum() / len(
        found
    )


def with_batches(family, seed, leaning=0.0):
    """A table without batch effects, one with, its rows' clusters and their batches."""
    rng = np.random.default_rng(seed)
    rows, columns = rng.integers(3, size=500), np.arange(120) % 4
    batches = np.where(rng.random(500) < leaning, rows, rng.integers(3, size=500))
    signal = 0.4 * np.array([[1, -1, 0, 1], [-1, 1, 1, 0], [0, 0, -1, -1]])[rows][:, columns]
    effects = rng.normal(0, 0.8, (3, 120))[batches]
    draw = rng.normal if family == "gaussian" else lambda level: rng.poisson(3 * np.exp(level))
    return draw(signal), draw(signal + effects), rows, np.array(["a", "b", "c"])[batches]


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
@pytest.mark.parametrize("leaning", [0, 0.4])
def test_clusters_follow_what_batches_share(family, leaning, tmp_path):
    clean, X, rows, batches = with_batches(family, 3, leaning)
    assert adjusted_rand_score(rows, model().fit(X).row_labels_) < 0.6
    fitted = model().fit(X, batch=batches)
    ceiling = adjusted_rand_score(rows, model().fit(clean).row_labels_)
    assert adjusted_rand_score(rows, fitted.row_labels_) > ceiling - 0.05
    gingham.save(fitted, tmp_path / "model.gingham")
    fitted = gingham.load(tmp_path / "model.gingham")
    assert np.mean(fitted.predict(X[::-1]) == fitted.row_labels_[::-1]) > 0.99
    assert adjusted_rand_score(fitted.row_labels_, fitted.overview(X).row_labels_) > 0.99
    expected = pd.DataFrame(fitted.predict_cells(*np.indices(X.shape))).groupby(batches).mean()
    observed = pd.DataFrame(X).groupby(batches).mean()
    assert np.corrcoef(expected.stack(), observed.stack())[0, 1] > 0.99


def test_sparse_counts_take_batches_too():
    _, X, _, batches = with_batches("poisson", 4)
    dense, sparse = (model().fit(form, batch=batches) for form in (X, sp.csr_array(X)))
    assert adjusted_rand_score(dense.row_labels_, sparse.row_labels_) > 0.99


@pytest.mark.parametrize(
    ("X", "labels", "message"),
    [
        (np.eye(4), {"known_rows": [0, 1]}, "each of the 4 rows, but has 2"),
        (np.eye(4), {"known_rows": [0, 1, 2, 3]}, "4 labels, but 3 clusters"),
        (np.eye(4), {"known_columns": 1}, "must be a sequence"),
        (np.eye(4), {"batch": ["a", None, "b", "b"]}, "no label for row 1"),
        (np.eye(4), {"batch": range(4)}, "a batch of its own"),
        ([["x"], ["y"]] * 2, {"batch": [0, 0, 1, 1]}, "counts or measurements"),
        (sp.csr_array(np.eye(4) - 0.3 * np.eye(4, k=1)), {"batch": [0, 0, 1, 1]}, "make it dense"),
    ],
)
def test_labels_that_cannot_be_used_are_refused(X, labels, message):
    with pytest.raises(ValueError, match=message):
        model((1, 3)).fit(X, **labels)
