"""The estimator's contract: its attributes, its methods, and odd or bad input."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from scipy import stats
from scipy.special import logsumexp, softmax
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from gingham import LabelledMatrix, LatentBlockModel, MultipleLatentBlockModel
from gingham.datasets import make_blocks
from gingham.metrics import coclustering_ari

FAMILIES = ["bernoulli", "poisson", "gaussian", "categorical"]


def fit(X, *counts, **parameters):
    return LatentBlockModel(*counts, random_state=0, **parameters).fit(X)


def expected_failures(estimator):
    reason = "the check takes any estimator with predict_proba for a classifier"
    weighted = "as for KMeans, the random starts differ when rows are repeated or shuffled"
    return {
        "check_estimator_sparse_array": reason,
        "check_estimator_sparse_matrix": reason,
        "check_sample_weight_equivalence_on_dense_data": weighted,
        "check_sample_weight_equivalence_on_sparse_data": weighted,
    }


@parametrize_with_checks(
    [LatentBlockModel(), MultipleLatentBlockModel()], expected_failed_checks=expected_failures
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def cell_laws(model, X):
    """Each cell's log-density in each row cluster."""
    parameters = model.block_parameters_[:, None, model.column_labels_]
    if model.family_ == "bernoulli":
        return stats.bernoulli.logpmf(X, parameters)
    if model.family_ == "gaussian":
        return stats.norm.logpdf(X, parameters[..., 0], np.sqrt(parameters[..., 1]))
    if model.family_ == "categorical":
        return np.log(((X[..., None] == model.categories_) * parameters).sum(-1) + np.isnan(X))
    rows = np.nansum(X, axis=1) / (~np.isnan(X) @ model.column_effects_)
    return stats.poisson.logpmf(X, parameters * np.outer(rows, model.column_effects_))


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("missing", [0, 0.2])
def test_new_rows_get_the_probabilities_and_score_of_the_fitted_mixture(family, missing):
    options = {"family": family, "contrast": 0.4, "missing": missing, "random_state": 0}
    X = make_blocks((260, 45), (3, 2), **options).X
    model, new = fit(X[:200], 3, 2, family=family, dispersion=1), X[200:]
    prior = (np.bincount(model.row_labels_) + 4) / (200 + 12)
    joint = np.nansum(cell_laws(model, new), axis=2).T + np.log(prior)
    np.testing.assert_allclose(model.predict_proba(new), softmax(joint, axis=1), atol=1e-4)
    np.testing.assert_array_equal(model.predict(new), joint.argmax(axis=1))
    assert model.score(new) == pytest.approx(logsumexp(joint, axis=1).mean(), rel=1e-5)


@pytest.mark.parametrize("algorithm", ["vbayes", "vem", "sem-gibbs", "gibbs"])
def test_labels_parameters_and_criteria_come_from_one_state(algorithm):
    X = make_blocks((150, 60), contrast=0.7, random_state=1).X
    model = fit(X, 4, 3, algorithm=algorithm)
    rows, columns = np.eye(4)[model.row_labels_], np.eye(3)[model.column_labels_]
    ones, cells = rows.T @ X @ columns, np.outer(rows.sum(0), columns.sum(0))
    np.testing.assert_allclose(model.block_parameters_, (ones + 1) / (cells + 2))
    np.testing.assert_allclose(model.row_proportions_, rows.mean(0))
    np.testing.assert_allclose(model.column_probabilities_.sum(1), 1, rtol=1e-6)
    assert np.all(np.diff(model.row_proportions_) <= 0)
    assert np.all(np.diff(model.column_proportions_) <= 0)
    np.testing.assert_allclose(model.summary()["probability"], model.block_parameters_.ravel())


def test_bic_is_the_likelihood_less_its_penalty_when_labels_are_certain():
    X = make_blocks((200, 150), (3, 2), family="gaussian", contrast=2, random_state=2).X
    model = fit(X, 3, 2)
    likelihood = sum(
        np.log(shares[labels]).sum()
        for shares, labels in [
            (model.row_proportions_, model.row_labels_),
            (model.column_proportions_, model.column_labels_),
        ]
    )
    for k, h in np.ndindex(3, 2):
        block = X[np.ix_(model.row_labels_ == k, model.column_labels_ == h)]
        likelihood += stats.norm.logpdf(block, block.mean(), block.std()).sum()
    penalty = np.log(200) + np.log(150) / 2 + 6 * np.log(X.size)
    assert model.bic_ == pytest.approx(likelihood - penalty, abs=0.1)


def test_gibbs_intervals_are_those_of_the_conjugate_posterior():
    X = make_blocks((300, 200), (3, 2), contrast=1.5, random_state=3).X
    model = fit(X, 3, 2, algorithm="gibbs")
    blocks = model.summary()
    cells = blocks["n_rows"] * blocks["n_columns"] + 2
    posterior = stats.beta(blocks["probability"] * cells, (1 - blocks["probability"]) * cells)
    for side, level in [("lower", 0.025), ("upper", 0.975)]:
        error = (blocks[f"probability_{side}"] - posterior.ppf(level)) / posterior.std()
        assert error.abs().max() < 0.7
    assert model.block_intervals_.shape == (3, 2, 2)


@pytest.mark.parametrize("algorithm", ["vbayes", "gibbs"])
@pytest.mark.parametrize("density", [None, 0.05])
def test_any_thread_count_gives_the_same_result(algorithm, density):
    options = {"family": "poisson", "contrast": 0.3, "density": density}
    X = make_blocks((800 if density is None else 12_000, 500), random_state=4, **options).X
    one, many = (fit(X, 4, 3, algorithm=algorithm, n_jobs=jobs) for jobs in (1, 5))
    np.testing.assert_array_equal(one.row_labels_, many.row_labels_)
    assert (one.icl_, one.bic_) == (many.icl_, many.bic_)


@pytest.mark.parametrize(
    "convert",
    [
        np.asfortranarray,
        lambda X: np.repeat(X, 2, axis=1)[:, ::2],
        lambda X: X[::-1].copy()[::-1],
        lambda X: X.astype(">i2"),
        lambda X: X.astype(np.float16),
        lambda X: X.astype(np.uint64),
        lambda X: X.astype(object),
        lambda X: X.tolist(),
        np.ma.masked_invalid,
        pd.DataFrame,
        lambda X: pd.DataFrame(X).astype("Int64"),
        pl.DataFrame,
        LabelledMatrix,
        sp.csc_matrix,
        sp.lil_array,
    ],
)
def test_every_form_of_input_gives_the_same_fit(convert):
    X = make_blocks((90, 40), (3, 2), family="poisson", random_state=5).X
    assert fit(convert(X), 3, 2).icl_ == pytest.approx(fit(X, 3, 2).icl_, rel=1e-12)


def test_unsorted_and_repeated_sparse_entries_add_up_and_stay_as_they_were():
    X = sp.csr_array(([1, 2, 1, 0, 4], [2, 0, 2, 1, 0], [0, 3, 4, 5]), shape=(3, 3))
    assert fit(X).icl_ == pytest.approx(fit(X.toarray()).icl_)
    assert X.indices.tolist() == [2, 0, 2, 1, 0]


def test_transform_gives_each_rows_mean_in_each_column_cluster():
    X = make_blocks((100, 60), family="gaussian", missing=0.1, random_state=6).X + 5
    model = fit(X, 4, 3)
    means = pd.DataFrame(X.T).groupby(model.column_labels_).mean().T
    np.testing.assert_allclose(model.transform(X), means, rtol=1e-5)
    overall = model.predict_proba(np.full((1, 60), np.nan)) @ model.block_parameters_[..., 0]
    np.testing.assert_allclose(model.transform(np.full((1, 60), np.nan)), overall, rtol=1e-3)


@pytest.mark.parametrize("family", FAMILIES)
def test_imputed_cells_beat_the_column_means(family):
    truth = make_blocks((200, 100), family=family, contrast=1.5, random_state=7).X
    gaps = np.random.default_rng(0).random(truth.shape) < 0.2
    names = {"index": [f"r{i}" for i in range(200)], "columns": [f"c{j}" for j in range(100)]}
    X = pd.DataFrame(np.where(gaps, np.nan, truth), **names)
    model = fit(X)
    filled = model.impute(X)
    assert filled.index.equals(X.index)
    np.testing.assert_array_equal(filled.to_numpy()[~gaps], truth[~gaps])
    error, baseline = (np.abs(own - truth).to_numpy()[gaps] for own in (filled, X.fillna(X.mean())))
    assert error.mean() < 0.9 * baseline.mean()
    rows, columns = np.nonzero(gaps)
    by_name = model.predict_cells(X.index[rows], X.columns[columns])
    np.testing.assert_array_equal(by_name, model.predict_cells(rows, columns))
    assert np.isclose(by_name, filled.to_numpy()[gaps], rtol=1e-3).mean() > 0.9


def test_absent_ratings_are_imputed_and_absent_zeros_are_not():
    X = make_blocks((80, 50), family="categorical", missing=0.5, random_state=8).X
    ratings = sp.csr_array(np.nan_to_num(X))
    filled = fit(ratings, absent="missing").impute(ratings)
    np.testing.assert_allclose(filled, fit(X).impute(X), rtol=1e-5)
    assert (fit(ratings).impute(ratings) != ratings).nnz == 0


def test_cross_validation_prefers_the_true_counts_to_fewer():
    X, rows, _ = make_blocks((240, 80), family="poisson", contrast=0.6, random_state=9)
    grid = {"n_row_clusters": [1, 2, 4]}
    search = GridSearchCV(LatentBlockModel(n_column_clusters=3, random_state=0), grid, cv=3).fit(X)
    assert search.best_params_ == {"n_row_clusters": 4}
    pipeline = make_pipeline(LatentBlockModel(random_state=0), LogisticRegression())
    assert pipeline.fit(X, rows).score(X, rows) > 0.9


def test_a_pickled_model_predicts_alike():
    X = make_blocks(family="poisson", random_state=10).X
    model = fit(X)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.row_labels_)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("algorithm", ["vbayes", "vem", "sem-gibbs", "gibbs"])
@pytest.mark.parametrize("search", ["auto", "bikm1", "greedy"])
def test_degenerate_tables_fit_with_finite_results(family, algorithm, search):
    patchy = make_blocks((12, 30), (2, 2), family=family, random_state=11).X
    patchy[0], patchy[:, 0], patchy[1], patchy[:, 1] = 0, 0, np.nan, np.nan
    blocks = np.kron(np.eye(2), np.ones((3, 2)))
    tables = [
        patchy,
        blocks,
        np.zeros((3, 30)),
        np.ones((1, 1)),
        np.eye(1, 4),
        sp.csr_array((3, 2)),
    ]
    for X in tables:
        model = fit(X, family=family, algorithm=algorithm, search=search)
        results = [model.icl_, model.bic_, model.score(X), model.block_parameters_]
        results += [model.predict_proba(X), model.transform(X), model.column_probabilities_]
        assert all(np.isfinite(own).all() for own in results)
        assert np.bincount(model.row_labels_).min() > 0


@pytest.mark.parametrize("family", FAMILIES)
def test_counts_asked_for_are_filled_even_without_structure(family):
    X = make_blocks((40, 30), (1, 1), family=family, random_state=12).X
    assert fit(X, 7, 5).block_parameters_.shape[:2] == (7, 5)


def test_counts_that_the_data_cannot_fill_are_reported():
    X = np.kron(np.eye(2), np.ones((10, 8)))
    with pytest.warns(ConvergenceWarning, match="only 2 of the 3 row clusters"):
        assert fit(X, 3, 2).n_row_clusters_ == 2


@pytest.mark.parametrize(
    ("X", "parameters", "message"),
    [
        ([[0.5, np.inf]], {}, "infinity"),
        ([[1, -2]], {"family": "poisson"}, "Negative"),
        ([[0, 2]], {"family": "bernoulli"}, "0 or 1"),
        ([[1e200, 0.5]], {}, "change the units"),
        ([[np.nan]], {}, "every cell"),
        (np.eye(3), {"n_row_clusters": 4}, "more clusters than rows"),
        (np.eye(9, 3), {"n_column_clusters": 4}, "more clusters than columns"),
        (np.eye(3), {"n_row_clusters": (3, 2)}, "lowest, highest"),
        (np.eye(3), {"n_row_clusters": 0}, "n_row_clusters"),
        (sp.eye(5000), {"n_row_clusters": 4000}, "limit of 1,000"),
        (np.eye(3), {"block_prior": (1, 0)}, "positive"),
        (np.eye(3), {"init": ([0, 1], [0, 1, 2])}, "lengths"),
        (np.empty((0, 3)), {}, "0 sample"),
        ([["a", "b"]], {"family": "gaussian"}, "needs numbers"),
        (np.arange(900).reshape(30, 30), {"family": "categorical"}, "distinct values"),
        (pd.DataFrame({"a": ["x"], "b": [1.5]}), {}, "MultipleLatentBlockModel"),
        (sp.csr_array(([1], [7], [0, 1]), shape=(1, 3)), {}, "malformed"),
    ],
)
def test_bad_input_is_refused_with_its_cause(X, parameters, message):
    with pytest.raises(ValueError, match=message):
        fit(X, **parameters)


@pytest.mark.parametrize("method", ["summary", "coarsen"])
def test_an_unfitted_model_says_so(method):
    with pytest.raises(NotFittedError):
        getattr(LatentBlockModel(), method)()


def test_coclustering_ari_is_the_rand_index_of_the_cells():
    rng = np.random.default_rng(13)
    rows, columns = rng.integers(3, size=30), rng.integers(4, size=20)
    found = np.where(rng.random(30) < 0.3, 3, rows), np.where(rng.random(20) < 0.3, 0, columns)
    cells = (np.add.outer(10 * z, w).ravel() for z, w in [(rows, columns), found])
    assert coclustering_ari(rows, columns, *found) == pytest.approx(adjusted_rand_score(*cells))
