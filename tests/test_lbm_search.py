"""Choosing the numbers of clusters, and the hierarchy below the chosen model."""

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import adjusted_rand_score

from gingham import LatentBlockModel, read_matrix
from gingham._blocks.search.sampling import Draw, unswitched
from gingham.datasets import make_blocks
from gingham.metrics import coclustering_ari, icl

FAMILIES = ["bernoulli", "poisson", "gaussian", "categorical"]


def fit(X, *counts, random_state=0, **parameters):
    return LatentBlockModel(*counts, random_state=random_state, **parameters).fit(X)


def counts(model):
    return model.n_row_clusters_, model.n_column_clusters_


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("search", ["auto", "bikm1", "greedy"])
@pytest.mark.parametrize("criterion", ["icl", "bic"])
def test_every_search_finds_the_counts(family, search, criterion):
    X, rows, columns = make_blocks((120, 90), (4, 3), family=family, contrast=1.5, random_state=0)
    model = fit(X, search=search, criterion=criterion)
    assert counts(model) == (4, 3)
    assert coclustering_ari(rows, columns, model.row_labels_, model.column_labels_) > 0.95


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("search", ["auto", "bikm1", "greedy"])
def test_no_structure_gives_one_block(family, search):
    X = make_blocks((90, 70), (1, 1), family=family, random_state=1).X
    assert counts(fit(X, search=search)) == (1, 1)


@pytest.mark.parametrize("seed", range(6))
def test_sparse_tables_reach_the_icl_of_their_true_labels(seed):
    X, rows, columns = make_blocks((3000, 1500), (7, 5), density=0.03, random_state=seed)
    model = fit(X, random_state=seed)
    assert counts(model) == (7, 5)
    assert model.icl_ >= icl(X, rows, columns) - 1e-6


@pytest.mark.parametrize("seed", range(6))
def test_auto_is_no_worse_than_the_published_searches(seed):
    X = make_blocks((60, 60), family="poisson", contrast=0.4, random_state=seed).X
    auto, *others = (
        fit(X, search=search, proportion_prior=4, dispersion=1).icl_
        for search in ("auto", "bikm1", "greedy")
    )
    assert auto >= max(others) - 1e-6


@pytest.mark.parametrize("search", ["auto", "bikm1", "greedy"])
def test_either_count_can_be_fixed_or_bounded(search):
    X = make_blocks((150, 90), (5, 3), contrast=1.5, random_state=2).X
    assert counts(fit(X, 7, search=search)) == (7, 3)
    assert counts(fit(X, (2, 9), (4, 6), search=search)) == (5, 4)
    with pytest.warns(ConvergenceWarning, match="bound of 3 row clusters"):
        assert fit(X, (1, 3), search=search).n_row_clusters_ == 3


@pytest.mark.parametrize("init", ["random", "gibbs", "labels"])
@pytest.mark.parametrize("given", [(), (3, 2)])
def test_other_starts_reach_the_blocks(init, given):
    X, rows, columns = make_blocks((150, 90), (3, 2), contrast=1.5, random_state=3)
    if init == "labels":
        init = np.where(np.arange(150) % 3, rows, 0), np.array(["a", "b"])[columns]
    assert adjusted_rand_score(rows, fit(X, *given, init=init).row_labels_) > 0.95


def test_the_path_ends_at_the_returned_model():
    model = fit(make_blocks((700, 600), random_state=4).X)
    path = model.search_path_
    assert path.loc[0, ["n_row_clusters", "n_column_clusters"]].tolist() == [1, 1]
    assert path["icl"].max() == pytest.approx(model.icl_, rel=1e-12)
    assert path.loc[path["accepted"], "icl"].is_monotonic_increasing


@pytest.mark.parametrize("search", ["auto", "bikm1", "greedy"])
@pytest.mark.parametrize("algorithm", ["vbayes", "gibbs"])
def test_no_time_at_all_still_gives_a_valid_model(search, algorithm):
    X = make_blocks(random_state=5).X
    with pytest.warns(ConvergenceWarning, match="max_time"):
        model = fit(X, 4, 3, search=search, algorithm=algorithm, proportion_prior=4, max_time=0)
    assert counts(model) == (4, 3)
    assert model.icl_ == pytest.approx(icl(X, model.row_labels_, model.column_labels_))


def test_progress_is_shown_only_on_request(capsys):
    X = make_blocks(random_state=5).X
    fit(X)
    assert not capsys.readouterr().err
    fit(X, verbose=1)
    assert "sweeps" in capsys.readouterr().err


@pytest.mark.parametrize("family", FAMILIES)
def test_each_cut_of_the_hierarchy_is_a_nested_model_with_its_exact_icl(family):
    X = make_blocks((200, 120), (5, 4), family=family, contrast=1.5, random_state=6).X
    model = fit(X, 5, 4, dispersion=1)
    assert len(model.hierarchy_) == 7
    for merge in model.hierarchy_.itertuples():
        coarse = model.coarsen(merge.n_row_clusters, merge.n_column_clusters)
        labels = coarse.row_labels_, coarse.column_labels_
        assert coarse.icl_ == pytest.approx(merge.icl, rel=1e-10)
        assert coarse.icl_ == pytest.approx(icl(X, *labels, dispersion=1), rel=1e-10)
        assert (pd.crosstab(model.row_labels_, labels[0]).gt(0).sum(axis=1) == 1).all()
        assert coarse.predict_proba(X).shape == (200, merge.n_row_clusters)
    assert counts(model) == (5, 4)
    with pytest.raises(ValueError, match="1 to the 5 fitted"):
        model.coarsen(6)


def test_switched_labels_are_switched_back():
    class Reference:
        n_clusters = (3, 3)
        columns = (np.array([0, 1, 2, 2], np.uint32),)
        blocks = None, [np.dstack([np.ones((3, 3)), np.arange(9.0).reshape(3, 3) ** 2])]

    statistics, order = Reference.blocks[1][0], np.array([1, 2, 0])
    switched = statistics[order[::-1]][:, order]
    sizes = [np.arange(3.0)[order[::-1]], np.arange(3.0)[order]]
    draw = Draw(sizes, [switched], [np.argsort(order)[Reference.columns[0]]], [switched])
    (restored,) = unswitched([draw], Reference)
    np.testing.assert_array_equal(restored.parameters[0], statistics)
    np.testing.assert_array_equal(restored.columns[0], Reference.columns[0])
    np.testing.assert_array_equal(restored.sizes, [np.arange(3)] * 2)


def test_classic3_is_divided_into_its_collections(data):
    X = read_matrix(data / "text/classic3.mtx.gz").values
    truth = np.array((data / "text/classic3_labels.txt").read_text().split())

    def purity(model):
        return pd.crosstab(model.row_labels_, truth).max(axis=1).sum() / len(truth)

    assert min(purity(fit(X, 3, 3, random_state=seed)) for seed in range(5)) >= 0.985
    assert purity(fit(X, 3)) >= 0.992
    assert purity(fit(TfidfTransformer().fit_transform(X))) >= 0.98


@pytest.mark.parametrize("seed", range(4))
def test_given_counts_separate_overlapping_clusters_rather_than_outliers(seed):
    rng = np.random.default_rng(seed)
    rows, columns = rng.integers(4, size=1600), rng.integers(2, size=100)
    means = np.array([[0, 0], [0.18, -0.18], [2, 1], [-1, 2]])
    X = rng.normal(means[rows][:, columns])
    oracle = np.square(X[:, None] - means[:, columns]).sum(axis=2).argmin(axis=1)
    found = fit(X, 4, 2, random_state=seed).row_labels_
    assert adjusted_rand_score(rows, found) > adjusted_rand_score(rows, oracle) - 0.03
