"""Each family's fit and ICL against direct definitions, on every kind of input."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from scipy import stats
from scipy.special import betaln, gammaln, xlogy
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import adjusted_rand_score

from gingham import LatentBlockModel
from gingham.datasets import make_blocks
from gingham.metrics import coclustering_ari, icl

FAMILIES = ["bernoulli", "poisson", "gaussian", "categorical"]


def fit(X, *counts, **parameters):
    return LatentBlockModel(*counts, random_state=0, **parameters).fit(X)


def agreement(model, rows, columns):
    return coclustering_ari(rows, columns, model.row_labels_, model.column_labels_)


def log_partition(labels, a):
    sizes = np.bincount(labels)
    k = len(sizes)
    return gammaln(k * a) - gammaln(len(labels) + k * a) + np.sum(gammaln(sizes + a) - gammaln(a))


def log_block(model, x, exposure):
    """One block's marginal likelihood, from its observed values."""
    prior = model.block_prior_
    if model.family_ == "bernoulli":
        return betaln(prior[0] + x.sum(), prior[1] + (1 - x).sum()) - betaln(*prior)
    if model.family_ == "categorical":
        counts = (x[:, None] == model.categories_).sum(axis=0)
        total = prior[0] * len(counts)
        levels = np.sum(gammaln(counts + prior[0]) - gammaln(prior[0]))
        return levels + gammaln(total) - gammaln(total + len(x))
    if model.family_ == "poisson":
        shape, rate = prior[0] + x.sum(), prior[1] + exposure.sum()
        constant = np.sum(xlogy(x, exposure) - gammaln(x + 1))
        normaliser = prior[0] * np.log(prior[1]) - gammaln(prior[0])
        return gammaln(shape) - shape * np.log(rate) + normaliser + constant
    mean, weight, shape, rate = prior
    spread = rate / shape * (np.eye(len(x)) + 1 / weight)
    return stats.multivariate_t(np.full(len(x), mean), spread, df=2 * shape).logpdf(x)


def direct_icl(model, X):
    exposure = np.ones_like(X)
    if model.column_effects_ is not None:
        seen, columns = ~np.isnan(X), np.ones(X.shape[1])
        for _ in range(200):
            rows = np.nansum(X, axis=1) / (seen @ columns)
            columns = np.nansum(X, axis=0) / (rows @ seen)
        exposure = np.outer(rows, columns) / model.dispersion_
    total = sum(log_partition(own, 4) for own in (model.row_labels_, model.column_labels_))
    for k, h in np.ndindex(model.n_row_clusters_, model.n_column_clusters_):
        block = np.outer(model.row_labels_ == k, model.column_labels_ == h) & ~np.isnan(X)
        total += log_block(model, X[block] / model.dispersion_, exposure[block])
    return total


def stored(X):
    """A sparse matrix of the observed cells, zeros included."""
    rows, columns = np.nonzero(~np.isnan(X))
    return sp.csr_array((X[rows, columns], (rows, columns)), shape=X.shape)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("missing", [0, 0.2])
@pytest.mark.parametrize("width", [11, 37])
def test_icl_matches_its_definition(family, missing, width):
    X = make_blocks((53, width), (3, 2), family=family, missing=missing, random_state=1).X
    for given, absent in (X, "zero"), (sp.csr_array(X), "zero"), (stored(X), "missing"):
        model = fit(given, 3, 2, family=family, absent=absent)
        assert model.icl_ == pytest.approx(direct_icl(model, X), rel=1e-9)


@pytest.mark.parametrize("margins", [True, False])
@pytest.mark.parametrize("dispersion", [1, 2.5])
def test_poisson_icl_is_that_of_the_counts_over_their_dispersion(margins, dispersion):
    X = make_blocks((60, 40), (3, 2), family="poisson", random_state=2).X
    model = fit(X, 3, 2, margins=margins, dispersion=dispersion)
    assert model.icl_ == pytest.approx(direct_icl(model, X), rel=1e-10)
    labels = model.row_labels_, model.column_labels_
    assert icl(X, *labels, margins=margins, dispersion=dispersion) == pytest.approx(model.icl_)


def test_icl_agrees_with_the_independent_scorer(judge):
    X, rows, columns = make_blocks((300, 200), family="poisson", density=0.1, random_state=0)
    assert icl(X, rows, columns, dispersion=1) == pytest.approx(
        judge.poisson_icl(X, rows, columns), rel=1e-12
    )
    assert icl(X > 0, rows, columns, block_prior=(2, 100)) == pytest.approx(
        judge.bernoulli_icl([X > 0], rows, [columns], beta=(2, 100)), rel=1e-12
    )


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("algorithm", ["vbayes", "vem", "sem-gibbs", "gibbs"])
def test_every_algorithm_recovers_the_blocks(family, algorithm):
    X, rows, columns = make_blocks((240, 150), family=family, missing=0.1, random_state=3)
    assert agreement(fit(X, 4, 3, algorithm=algorithm), rows, columns) > 0.95


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("missing", [0, 0.3])
def test_dense_and_sparse_input_agree(family, missing):
    X = make_blocks((200, 90), family=family, missing=missing, random_state=4).X
    dense = fit(X, 4, 3)
    for other in (fit(sp.coo_matrix(X), 4, 3), fit(stored(X), 4, 3, absent="missing")):
        np.testing.assert_array_equal(other.row_labels_, dense.row_labels_)
        np.testing.assert_allclose(other.block_parameters_, dense.block_parameters_, rtol=1e-5)
    np.testing.assert_allclose(
        dense.predict_proba(sp.csr_array(X)), dense.predict_proba(X), atol=1e-2
    )


@pytest.mark.parametrize("family", FAMILIES)
def test_rows_do_not_cluster_by_their_gaps(family):
    X = make_blocks((300, 200), (1, 1), family=family, random_state=5).X
    rng = np.random.default_rng(0)
    X[:150, :100][rng.random((150, 100)) < 0.8] = np.nan
    assert fit(X).block_parameters_.shape[:2] == (1, 1)


@pytest.mark.parametrize(
    ("values", "family"),
    [
        ([0, 1], "bernoulli"),
        ([True, False], "bernoulli"),
        ([1, 2, 5], "ordinal"),
        (["no", "yes"], "categorical"),
        ([0, 1, 2], "ordinal"),
        ([3, 40], "gaussian"),
        ([0, 0, 0, 0.3], "poisson"),
        ([0.1, 2.5], "gaussian"),
        ([-1, 0, 1], "ordinal"),
    ],
)
def test_the_family_follows_the_values(values, family):
    model = fit(np.random.default_rng(0).choice(values, (30, 20)))
    assert model.family_ == family
    assert set(model.summary()["family"]) == {family}


@pytest.mark.parametrize(("scale", "offset"), [(1e-9, 0), (1e12, 0), (-3, 1e9)])
def test_gaussian_results_do_not_depend_on_units(scale, offset):
    X = make_blocks((150, 80), family="gaussian", random_state=6).X
    plain, moved = fit(X), fit(X * scale + offset)
    np.testing.assert_array_equal(moved.row_labels_, plain.row_labels_)
    means, variances = np.moveaxis(moved.block_parameters_, -1, 0)
    np.testing.assert_allclose((means - offset) / scale, plain.block_parameters_[..., 0], atol=1e-5)
    np.testing.assert_allclose(variances / scale**2, plain.block_parameters_[..., 1], rtol=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_repeated_values_do_not_make_a_block_of_zero_variance(seed):
    rng = np.random.default_rng(seed)
    rounded = np.round(rng.normal(0, 0.7, (200, 12)))
    assert fit(rounded, family="gaussian").block_parameters_.shape == (1, 1, 2)


def test_an_outlier_does_not_hide_gaussian_blocks():
    X, rows, _ = make_blocks((200, 100), family="gaussian", random_state=6)
    X[3, 5] = 1e5
    assert adjusted_rand_score(rows, fit(X).row_labels_) > 0.95


@pytest.mark.parametrize("contrast", [0.1, 1.5])
@pytest.mark.parametrize("density", [None, 0.05])
def test_dispersion_stays_one_on_poisson_counts(contrast, density):
    options = {"family": "poisson", "contrast": contrast, "density": density}
    assert fit(make_blocks((500, 400), random_state=7, **options).X).dispersion_ == 1


@pytest.mark.parametrize("shape", [0.5, 2, 10])
def test_overdispersion_is_not_taken_for_structure(shape):
    rng = np.random.default_rng(8)
    means = 3 * np.outer(rng.gamma(4, 1 / 4, 400), rng.gamma(4, 1 / 4, 300))
    model = fit(rng.poisson(means * rng.gamma(shape, 1 / shape, means.shape)))
    assert model.dispersion_ == pytest.approx(1 + 3 / shape, rel=0.15)
    assert model.block_parameters_.shape == (1, 1)


def test_overdispersion_with_unequal_margins_is_not_taken_for_structure():
    rng = np.random.default_rng(0)
    means = 20 * np.outer(rng.gamma(2, 1 / 2, 600), rng.gamma(2, 1 / 2, 300))
    assert fit(rng.poisson(means * rng.gamma(3, 1 / 3, means.shape))).block_parameters_.size == 1


def test_weights_cluster_alike_at_any_scale():
    counts, rows, _ = make_blocks((600, 500), family="poisson", density=0.1, random_state=9)
    weights = TfidfTransformer().fit_transform(counts)
    small, large = fit(weights * 1e-6), fit(weights * 1e6)
    assert adjusted_rand_score(rows, small.row_labels_) > 0.9
    np.testing.assert_array_equal(small.row_labels_, large.row_labels_)


def test_strings_and_categories_fit_like_their_codes():
    X = make_blocks((120, 40), family="categorical", missing=0.1, random_state=10).X
    words = ["poor", "fair", "good", "best"]
    frame = pd.DataFrame(X).map(lambda x: None if np.isnan(x) else words[int(x) - 1])
    coded, ordered = fit(X, family="categorical"), fit(frame.astype(pd.CategoricalDtype(words)))
    assert list(ordered.categories_) == words
    np.testing.assert_allclose(ordered.block_parameters_, coded.block_parameters_)
    assert fit(frame).icl_ == pytest.approx(coded.icl_)


@pytest.mark.parametrize(
    "as_input", [np.asarray, sp.csr_array, lambda X: X.astype(int).astype(str)]
)
def test_an_unseen_category_counts_as_missing(as_input):
    X = make_blocks((120, 40), family="categorical", contrast=0.4, random_state=11).X
    model = fit(as_input(X), 4, 3, family="categorical")
    narrow = fit(X, 4, 3, family="categorical")
    unseen, gaps = X.copy(), X.copy()
    unseen[:, ::2], gaps[:, ::2] = 9, np.nan
    expected = narrow.predict_proba(gaps)
    np.testing.assert_allclose(model.predict_proba(as_input(unseen)), expected, atol=1e-4)
