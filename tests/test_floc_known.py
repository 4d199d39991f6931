"""Known groups of columns: their rows, changes and q-values."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from scipy import stats

import gingham
from gingham import FLOC
from gingham._bicluster.contrasts import _moderated, _regress
from gingham.preprocessing import Preprocessor


def fit(X, labels, **others):
    return FLOC(random_state=0).fit(X, known_columns=labels, **others)


def experiment(groups, seed=0):
    """Log values in which rows 0 to 39 rise by 2 in group 1, and rows 40 to 59 fall by 2."""
    rng = np.random.default_rng(seed)
    X = rng.normal(rng.normal(8, 2, (1000, 1)), 0.25, (1000, len(groups)))
    changes = np.r_[np.full(40, 2), np.full(20, -2), np.zeros(940)]
    return pd.DataFrame(X + np.outer(changes, np.equal(groups, 1))).add_prefix("s"), changes


def test_two_groups_give_one_bicluster_with_changes_and_q_values(tmp_path):
    X, changes = experiment([0, 0, 1, 1])
    model = fit(X, pd.Series(["wild", "wild", "mutant", "mutant"], X.columns)[::-1])
    assert (list(model.known_groups_), model.kinds_.tolist()) == (["mutant"], ["raised"])
    assert model.columns_.tolist() == [[False, False, True, True]]
    np.testing.assert_array_equal(model.rows_, model.row_q_values_ <= 0.05)
    assert model.rows_[0, :60].all()
    assert model.rows_[0, 60:].sum() <= 6
    difference = X.iloc[:60, 2:].mean(axis=1) - X.iloc[:60, :2].mean(axis=1)
    np.testing.assert_allclose(model.row_weights_[0, :60], difference)
    np.testing.assert_array_equal(model.inverted_[0, :60], changes[:60] < 0)
    np.testing.assert_allclose(model.column_activities_, model.columns_, atol=0.1)
    gingham.save(model, tmp_path / "model.gingham")
    loaded = gingham.load(tmp_path / "model.gingham")
    np.testing.assert_array_equal(loaded.row_q_values_, model.row_q_values_)
    assert list(loaded.known_groups_) == ["mutant"]
    sparse = fit(sp.csr_array(X), [0, 0, 1, 1])
    np.testing.assert_allclose(sparse.row_q_values_, model.row_q_values_)


def test_the_search_goes_on_within_the_groups():
    pinned = np.where(np.arange(40) < 6, 1, -1)
    X, _ = experiment(pinned)
    X.iloc[100:150, 20:30] += 2
    model = fit(X, pinned)
    assert [list(np.flatnonzero(c)) for c in model.columns_] == [[*range(6)], [*range(20, 30)]]
    assert np.isnan(model.row_q_values_).all(axis=1).tolist() == [False, True]
    assert np.isnan(model.scores_).tolist() == [True, False]


def test_each_of_several_groups_is_compared_with_the_labelled_others():
    groups = np.repeat([0, 1, 2, -1], 3)
    X, changes = experiment(groups)
    X.iloc[:, 9:] += np.random.default_rng(1).normal(0, 5, (1000, 3))
    model = fit(X, groups)
    assert list(model.known_groups_) == [0, 1, 2]
    np.testing.assert_allclose(model.row_weights_[1, :60], changes[:60], atol=0.6)


def test_a_batch_is_allowed_for():
    groups, batch = [0, 0, 0, 1, 0, 1, 1, 1], [0, 0, 0, 0, 1, 1, 1, 1]
    X, changes = experiment(groups)
    X += np.outer(np.random.default_rng(1).normal(0, 3, 1000), batch)
    model = fit(X, groups, batch=batch)
    np.testing.assert_allclose(model.row_weights_[0, :60], changes[:60], atol=0.8)
    assert model.rows_[0, 60:].sum() <= 6


def test_rows_seen_in_one_group_only_belong_without_a_q_value():
    X, _ = experiment([0, 0, 0, 1, 1, 1])
    X.iloc[100, :3] = X.iloc[101, 3:] = X.iloc[0, 0] = np.nan
    model = fit(X, [0, 0, 0, 1, 1, 1])
    assert np.sign(model.row_weights_[0, [100, 101, 0]]).tolist() == [1, -1, 1]
    assert np.isnan(model.row_q_values_[0, [100, 101, 0]]).tolist() == [True, True, False]


def test_groups_that_do_not_differ_give_nothing():
    X, _ = experiment([0] * 6)
    assert "No row sets a known group apart" in fit(X, [0, 0, 0, 1, 1, 1]).why_none_
    assert fit(np.ones((20, 6)), [0, 0, 0, 1, 1, 1]).n_clusters_ == 0


@pytest.mark.parametrize(
    ("labels", "others", "cause"),
    [
        ([0, 1, 2, 3], {}, "no replicates"),
        ([0, 0, 0, 0], {}, "one group"),
        ([0, 0, 1], {}, "each of the 4 columns"),
        ([0, 0, 1, 1], {"batch": [5, 5, 6, 6]}, "told from the batches"),
    ],
)
def test_designs_that_allow_no_test_are_refused(labels, others, cause):
    with pytest.raises(ValueError, match=cause):
        fit(experiment([0, 0, 1, 1])[0], labels, **others)


def test_least_squares_with_gaps_give_students_t():
    rng = np.random.default_rng(0)
    X, groups = rng.normal(size=(30, 10)), np.arange(10) % 2
    X[np.arange(20), rng.integers(10, size=20)] = np.nan
    design = np.c_[groups == 0, groups == 1, np.ones(10)]
    changes, errors, (_, squares, freedom) = _regress(X, design, np.array([[-1.0, 1, 0]]))
    expected = stats.ttest_ind(X[:, 1::2], X[:, ::2], axis=1, nan_policy="omit").statistic
    np.testing.assert_allclose(changes[0] / np.sqrt(errors[0] * squares / freedom), expected)


def test_the_prior_of_the_variances_is_recovered():
    rng = np.random.default_rng(0)
    levels, freedom = rng.random(50_000), np.full(50_000, 4.0)
    usual = np.exp(-2 * levels)
    squares = usual * 6 / rng.chisquare(6, 50_000) * rng.chisquare(freedom)
    variances, total = _moderated(levels, squares, freedom)
    np.testing.assert_allclose(total, 10, rtol=0.05)
    np.testing.assert_allclose(variances, (squares + 6 * usual) / 10, rtol=0.1)


@pytest.mark.parametrize("replicates", [2, 3])
def test_q_values_hold_on_counts(replicates):
    groups, false, recall = np.repeat([0, 1], replicates), [], []
    for seed in range(5):
        rng = np.random.default_rng(seed)
        changed = rng.random(3000) < 0.1
        folds = changed * rng.choice([-1, 1], 3000) * rng.uniform(1, 3, 3000)
        means = rng.lognormal(5, 1.5, (3000, 1)) * rng.lognormal(0, 0.3, len(groups))
        shapes = 25 * rng.lognormal(0, 0.5, (3000, 1))
        counts = rng.poisson(rng.gamma(shapes, means * 2 ** np.outer(folds, groups) / shapes))
        found = fit(counts, groups).rows_[0]
        false.append(1 - changed[found].mean())
        recall.append(found[changed].mean())
    assert np.mean(false) < 0.06
    assert np.mean(recall) > 0.65


def test_three_against_three_in_fission_yeast(data):
    folder = data / "expression/rnaseq_fission"
    counts = pd.read_csv(folder / "matrix.tsv.gz", sep="\t", index_col=0)

    def genes(first, second):
        part = counts[[f"{name}_r{i}" for name in (first, second) for i in (1, 2, 3)]]
        X = Preprocessor.for_expression(part).fit_transform(part)
        return [X.index[rows] for rows in fit(X, [0, 0, 0, 1, 1, 1]).rows_]

    changed = pd.read_csv(folder / "changed.csv").groupby("time")["gene"]
    assert np.mean([known.isin(genes("wt_0", f"wt_{t}")[0]).mean() for t, known in changed]) > 0.65
    assert all(len(genes(f"wt_{t}", f"mut_{t}")) <= 1 for t in (0, 15, 30, 60, 120, 180))
