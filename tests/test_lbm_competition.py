"""Plain tables on which the choice of family and transform decides the result."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from scipy.stats import nbinom
from sklearn.metrics import adjusted_rand_score

from gingham import LatentBlockModel, _core
from gingham.datasets import make_blocks


def fit(X, *counts, **parameters):
    return LatentBlockModel(*counts, random_state=0, **parameters).fit(X)


def agreement(truth, model):
    return adjusted_rand_score(truth, model.row_labels_)


def test_the_negative_binomial_kernel_agrees_with_scipy():
    rng = np.random.default_rng(0)
    means, excesses = rng.lognormal(1, 3, 2000), rng.lognormal(0, 2, 2000)
    counts = rng.negative_binomial(means / excesses, 1 / (1 + excesses))
    direct = nbinom.logpmf(counts, means / excesses, 1 / (1 + excesses))
    found = _core.negative_binomial(np.array([counts, means, excesses]))
    np.testing.assert_allclose(found, direct, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("gap", [6, 12, 30])
@pytest.mark.parametrize("groups", [2, 3, 4])
def test_ranks_do_not_erase_groups_that_lie_far_apart(groups, gap):
    truth = np.arange(100 * groups) % groups
    X = np.random.default_rng(gap).normal(gap * np.eye(groups)[truth])
    assert agreement(truth, fit(X)) > 0.97


def purchases(seed):
    rng = np.random.default_rng(seed)
    truth, aisles = np.arange(600) % 4, np.arange(200) % 4
    rates = np.where(truth[:, None] == aisles, 0.25, 0.02) * rng.lognormal(0, 0.6, (600, 1))
    return rng, truth, rng.poisson(rates * rng.lognormal(0, 0.5, 200))


KINDS = {
    "bought": lambda rng, counts: counts > 0,
    "counts": lambda rng, counts: counts,
    "pack sizes": lambda rng, counts: counts * rng.choice([1, 2, 6, 12], counts.shape[1]),
    "cover": lambda rng, counts: (counts > 0) * rng.lognormal(1, 1, counts.shape),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_mostly_zero_tables_cluster_by_pattern_not_by_activity(kind, form):
    rng, truth, counts = purchases(1)
    assert agreement(truth, fit(form(KINDS[kind](rng, counts).astype(float)))) > 0.85


def test_questions_may_have_their_own_answers():
    rng, truth = np.random.default_rng(0), np.arange(400) % 3
    favourites = rng.permuted(np.tile(np.arange(4), (12, 1)), axis=1)[:, truth].T
    answers = np.where(rng.random((400, 12)) < 0.7, favourites, rng.integers(4, size=(400, 12)))
    survey = pd.DataFrame(
        {f"q{j}": [f"{'abcd'[a]} of q{j}" for a in answers[:, j]] for j in range(12)}
    )
    assert agreement(truth, fit(survey)) > 0.95


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_ordered_answers_stay_ordered(library):
    X = make_blocks((200, 12), (3, 2), family="ordinal", random_state=0).X
    codes = np.unique(X, return_inverse=True)[1].reshape(X.shape)
    words = np.array(["never", "seldom", "at times", "often", "always"])[: codes.max() + 1]
    if library == "polars":
        pl = pytest.importorskip("polars")
        survey = pl.DataFrame({f"q{j}": words[codes[:, j]] for j in range(12)}).cast(pl.Enum(words))
    else:
        survey = pd.DataFrame(codes).map(lambda code: f"{code + 1} {words[code]}")
    assert fit(survey).family_ == "ordinal"


def test_measurements_cluster_by_pattern_not_by_abundance():
    X, truth, _ = make_blocks((500, 40), (4, 3), family="gaussian", contrast=1.5, random_state=0)
    levels = np.random.default_rng(0).normal(8, 4, (500, 1))
    model = fit(X + levels)
    assert agreement(truth, model) > 0.9
    assert np.corrcoef(model.row_effects_, levels[:, 0])[0, 1] > 0.9


def test_a_repeated_column_counts_once():
    X = make_blocks((300, 10), (3, 2), family="gaussian", random_state=0).X
    model, once = fit(np.c_[X, X[:, 0], 32 + 1.8 * X[:, 0]]), fit(X)
    np.testing.assert_array_equal(model.row_labels_, once.row_labels_)
    assert len(set(model.column_labels_[[0, 10, 11]])) == 1


def test_empty_columns_change_nothing():
    counts = sp.csr_array(purchases(2)[2])
    hashed = sp.csr_array((counts.data, counts.indices * 500, counts.indptr), (600, 100_000))
    model = fit(hashed)
    assert len(model.column_labels_) == 100_000
    assert agreement(fit(counts).row_labels_, model) > 0.97


def overdispersed(seed):
    rng, truth = np.random.default_rng(seed), np.arange(400) % 4
    means = (
        20 * np.where(truth[:, None] == np.arange(80) % 4, 3, 1) * rng.lognormal(0, 0.3, (400, 1))
    )
    return rng.poisson(means * rng.gamma(3, 1 / 3, means.shape))


def test_the_icl_of_overdispersed_counts_is_highest_at_the_planted_number():
    X = overdispersed(0)
    assert max([1, 2, 4, 8], key=lambda count: fit(X, count, count).icl_) == 4


@pytest.mark.parametrize("family", ["bernoulli", "poisson"])
def test_a_weight_counts_like_so_many_copies_of_a_row(family):
    X, rows, columns = make_blocks((150, 40), (3, 2), family=family, contrast=2, random_state=0)
    weights = np.random.default_rng(0).integers(1, 4, 150)
    settings = {"family": family, "dispersion": 1 if family == "poisson" else "auto"}
    weighted = LatentBlockModel(3, 2, init=(rows, columns), **settings).fit(
        X, sample_weight=weights
    )
    copies = fit(X.repeat(weights, 0), 3, 2, init=(rows.repeat(weights), columns), **settings)
    assert weighted.icl_ == pytest.approx(copies.icl_, rel=1e-6)
    assert agreement(weighted.row_labels_.repeat(weights), copies) == 1


def in_batches(overlap):
    rng, truth = np.random.default_rng(0), np.arange(600) % 2
    batch = np.where(rng.random(600) < overlap, truth, 1 - truth)
    signs = np.where(np.arange(60) % 2, 1, -1)
    return rng.normal(1.5 * truth[:, None] * signs + rng.normal(size=(2, 60))[batch]), truth, batch


def test_groups_that_overlap_batches_are_kept():
    X, truth, batch = in_batches(0.8)
    assert agreement(truth, LatentBlockModel(random_state=0).fit(X, batch=batch)) > 0.95


def test_groups_that_are_the_batches_get_a_warning():
    X, _, batch = in_batches(1)
    with pytest.warns(UserWarning, match="batch"):
        LatentBlockModel(random_state=0).fit(X, batch=batch)
