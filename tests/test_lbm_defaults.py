"""With no settings, tails, units and dispersion make no clusters, and hide none."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from scipy import stats
from scipy.integrate import trapezoid
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

from gingham import LatentBlockModel, MultipleLatentBlockModel
from gingham._blocks.surveys import is_mixed
from gingham.datasets import make_blocks
from gingham.pharmacovigilance import read_paths


def fit(X, *counts, **parameters):
    return LatentBlockModel(*counts, random_state=0, **parameters).fit(X)


def counts(model):
    return model.n_row_clusters_, model.n_column_clusters_


def reads(rng, shape, ratios=1.0):
    """Each gene has its own mean and dispersion, and each sample its depth."""
    means = rng.lognormal(3, 2, (shape[0], 1)) * rng.uniform(0.5, 2, shape[1]) * ratios
    shapes = rng.lognormal(2, 1, (shape[0], 1))
    return rng.poisson(means * rng.gamma(shapes, 1 / shapes, shape)).astype(float)


NOISE = {
    "skewed": lambda rng, shape: rng.lognormal(0, 1.5, shape),
    "heavy tails": lambda rng, shape: rng.standard_cauchy(shape),
    "two humps": lambda rng, shape: rng.normal(8 * (rng.random(shape) < 0.3)),
    "a spike at zero": lambda rng, shape: rng.gamma(2, 1, shape) * (rng.random(shape) < 0.5),
    "units": lambda rng, shape: rng.normal(5, 1, shape) * 10.0 ** rng.integers(-4, 5, shape[1]),
    "one skewed column": lambda rng, shape: np.c_[
        rng.normal(size=shape), rng.lognormal(size=shape[0])
    ],
    "reads": reads,
    "reads by sample": lambda rng, shape: reads(rng, shape[::-1]).T,
    "very skewed counts": lambda rng, shape: 1.0 * rng.negative_binomial(0.1, 0.005, shape),
    "bursts": lambda rng, shape: rng.geometric(0.1, shape) * (rng.random(shape) < 0.1) * 1.0,
}


@pytest.mark.parametrize("kind", NOISE)
@pytest.mark.parametrize("form", ["dense", "gaps", "sparse"])
def test_noise_is_one_row_cluster(kind, form):
    rng = np.random.default_rng(0)
    X = NOISE[kind](rng, (400, 30))
    if form == "gaps":
        X[rng.random(X.shape) < 0.25] = np.nan
    assert fit(sp.csr_array(X) if form == "sparse" else X).n_row_clusters_ == 1


def planted_reads(seed=0, shape=(900, 40)):
    rng = np.random.default_rng(seed)
    rows, columns = rng.integers(3, size=shape[0]), np.arange(shape[1]) % 4
    ratios = np.array([[1, 2, 1, 2], [2, 2, 1, 1], [1, 1, 1, 2.5]])
    return reads(rng, shape, ratios[rows][:, columns]), rows, columns


def test_blocks_of_overdispersed_reads_are_found_and_given_as_ratios_of_the_counts():
    X, rows, columns = planted_reads()
    model = fit(X)
    assert counts(model) == (3, 4)
    assert adjusted_rand_score(rows, model.row_labels_) > 0.75
    assert adjusted_rand_score(columns, model.column_labels_) == 1
    assert np.mean(model.predict(X) == model.row_labels_) > 0.98
    z, w = np.eye(3)[model.row_labels_], np.eye(4)[model.column_labels_]
    expected = np.outer(X.sum(axis=1) @ z, X.sum(axis=0) @ w) / X.sum()
    np.testing.assert_allclose(model.block_parameters_, z.T @ X @ w / expected, rtol=0.02)
    assert "dispersion for each row and column" in model.notes_[-1]


@pytest.mark.parametrize(
    ("shape", "count"), [((4, 4), 2), ((4, 4), 4), ((21, 9), 3), ((400, 10), 10)]
)
def test_a_clean_diagonal_is_not_taken_for_dispersion(shape, count):
    rows, columns = (np.arange(size) % count for size in shape)
    model = fit(np.random.default_rng(1).poisson(np.where(rows[:, None] == columns, 100, 2)))
    assert (*counts(model), model.family_, model.dispersion_) == (count, count, "poisson", 1)


@pytest.mark.parametrize(("count", "height", "width"), [(20, 5, 2), (30, 4, 8)])
def test_many_small_blocks_are_not_taken_for_dispersion(count, height, width):
    rng = np.random.default_rng(0)
    rows, columns = (np.repeat(np.arange(count), size) for size in (height, width))
    means = np.outer(*(rng.lognormal(0.8, 0.5, len(labels)) for labels in (rows, columns)))
    assert (
        counts(fit(rng.poisson(means * np.where(rows[:, None] == columns, 20, 1)))) == (count,) * 2
    )


def test_fifty_clusters_of_three_lines_are_mostly_found():
    X, rows, _ = make_blocks((150, 150), (50, 50), family="poisson", contrast=1, random_state=0)
    assert adjusted_rand_score(rows, fit(X).row_labels_) > 0.75


def test_sixty_clusters_of_five_lines_are_not_taken_for_dispersion():
    X, rows, _ = make_blocks((300, 300), (60, 60), family="poisson", contrast=1, random_state=1)
    model = fit(X)
    assert model.dispersion_ == 1
    assert adjusted_rand_score(rows, model.row_labels_) > 0.98


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_a_few_huge_codes_do_not_hide_overdispersed_blocks(form):
    X = planted_reads()[0].astype(float)
    coded, blank = X.copy(), X.copy()
    coded[[3, 50, 700], [4, 9, 4]], blank[[3, 50, 700], [4, 9, 4]] = 1e12, np.nan
    model = fit(form(coded))
    assert "Took 3 stray cells as missing." in model.notes_
    assert adjusted_rand_score(fit(form(blank)).row_labels_, model.row_labels_) > 0.99


def test_scattered_spikes_make_no_clusters():
    rng = np.random.default_rng(0)
    assert fit(rng.poisson(np.where(rng.random((500, 40)) < 0.02, 30, 3))).n_row_clusters_ == 1


def with_cell(X, value):
    X = X.astype(float)
    X[3, 5] = value
    return X


DISTORTIONS = {
    "exponentiated": np.exp,
    "rescaled": lambda X: X * np.geomspace(1e-3, 1e3, X.shape[1]),
    "one wild cell": lambda X: with_cell(X, 1e9),
    "censored": lambda X: np.maximum(X, np.quantile(X, 0.3)),
}


@pytest.mark.parametrize("distortion", DISTORTIONS)
@pytest.mark.parametrize("shape", [(300, 60), (1200, 200)])
def test_measurements_cluster_alike_on_any_scale(distortion, shape):
    X, rows, _ = make_blocks(shape, family="gaussian", contrast=0.6, random_state=2)
    plain, distorted = fit(X), fit(DISTORTIONS[distortion](X))
    assert len(plain.notes_) == 1
    found = (adjusted_rand_score(rows, model.row_labels_) for model in (distorted, plain))
    assert next(found) > next(found) - 0.03


@pytest.mark.parametrize("distortion", ["exponentiated", "rescaled"])
def test_results_are_in_the_datas_own_units(distortion):
    X = DISTORTIONS[distortion](make_blocks(family="gaussian", contrast=0.5, random_state=3).X + 3)
    model = fit(X)
    by_row = pd.DataFrame(X.T).groupby(model.column_labels_).mean().T
    np.testing.assert_allclose(model.transform(X), by_row, rtol=1e-4)
    np.testing.assert_allclose(
        model.block_means_, by_row.groupby(model.row_labels_).mean(), rtol=1e-3
    )
    expected = model.predict_cells(*np.indices(X.shape))
    np.testing.assert_allclose(expected.mean(axis=0), X.mean(axis=0), rtol=0.35)
    assert np.mean(expected / X.mean(axis=0)) == pytest.approx(1, abs=0.05)
    marker = model.markers(X).iloc[0]
    inside = model.row_labels_ == marker["cluster"]
    column = X[:, marker["column"]]
    assert marker["effect"] == pytest.approx(column[inside].mean() - column[~inside].mean())


def test_the_likelihood_of_ranks_is_a_density_in_the_datas_units():
    X = np.random.default_rng(4).lognormal(size=(500, 1))
    model, grid = fit(X), np.geomspace(1e-2, 100, 400)
    assert "ranks" in model.notes_[-1]
    density = np.exp([model.score([[x]]) for x in grid])
    assert trapezoid(density, grid) == pytest.approx(1, abs=0.03)
    assert model.score(X) == pytest.approx(stats.lognorm(1).logpdf(X).mean(), abs=0.05)


def test_a_wild_value_outside_the_judged_sample_hides_no_blocks():
    X, rows, _ = make_blocks((3000, 100), (4, 3), family="gaussian", contrast=1, random_state=2)
    X[1, 1] = 1e9
    assert adjusted_rand_score(rows, fit(X).row_labels_) > 0.98


def two_groups(make):
    groups = np.arange(200) % 2
    return make(np.random.default_rng(5), groups[:, None] + np.zeros(20)), groups


@pytest.mark.parametrize(
    ("make", "family"),
    [
        (lambda rng, high: np.round(rng.normal(170 + 4 * high, 2)), "gaussian"),
        (lambda rng, high: np.round(rng.normal(40 + 40 * high, 9)).clip(0, 100), "gaussian"),
        (lambda rng, high: rng.binomial(100, 0.4 + 0.4 * high), "gaussian"),
        (lambda rng, high: rng.beta(2 + 3 * high, 5 - 3 * high), "gaussian"),
        (lambda rng, high: rng.binomial(4, 0.3 + 0.4 * high), "ordinal"),
        (lambda rng, high: with_cell(1 + rng.binomial(4, 0.3 + 0.4 * high), 99), "ordinal"),
        (lambda rng, high: with_cell(rng.random(high.shape) < 0.1 + 0.8 * high, 2), "ordinal"),
    ],
)
def test_groups_that_differ_in_level_alone_are_found(make, family):
    X, groups = two_groups(make)
    model = fit(X)
    assert model.family_ == family
    assert adjusted_rand_score(groups, model.row_labels_) > 0.97


@pytest.mark.parametrize("stray", [0.5, -1, 999_999_999])
def test_one_cell_does_not_change_the_family_of_counts(stray):
    X = make_blocks(family="poisson", random_state=6).X
    model = fit(with_cell(X, stray))
    assert (model.family_, model.dispersion_) == ("poisson", 1)
    assert adjusted_rand_score(fit(X).row_labels_, model.row_labels_) == 1
    assert ("Took 1 stray cell as missing." in model.notes_) == (stray != 0.5)


def test_binary_columns_beside_one_count():
    X, rows, _ = make_blocks((200, 24), (3, 4), contrast=2, random_state=7)
    frame = pd.DataFrame(X).assign(visits=np.random.default_rng(0).poisson(3 + 4 * rows))
    frame.columns = frame.columns.astype(str)
    assert is_mixed(frame)
    several = MultipleLatentBlockModel(random_state=0).fit(frame)
    assert several.family_ == ["bernoulli", "poisson"]
    for model in several, fit(frame):
        assert adjusted_rand_score(rows, model.row_labels_) > 0.9


def test_ordered_categories_are_ordinal():
    X = make_blocks(family="ordinal", random_state=8).X
    words = pd.CategoricalDtype(["never", "seldom", "sometimes", "often", "always"], ordered=True)
    frame = pd.DataFrame(X).map(lambda x: words.categories[int(x) - 1]).astype(words)
    model = fit(frame)
    assert (model.family_, model.icl_) == ("ordinal", pytest.approx(fit(X).icl_))
    assert set(model.predict_cells(np.arange(400), 0)) <= set(words.categories)


def planted_ratings():
    rng = np.random.default_rng(9)
    users, items = np.arange(500) % 2, np.arange(120) % 2
    means = 3 + rng.normal(0, 0.6, (500, 1)) + rng.normal(0, 0.4, 120)
    means += np.where(users[:, None] == items, 0.5, -0.5)
    ratings = np.round(rng.normal(means, 0.6)).clip(1, 5) * (rng.random(means.shape) < 0.3)
    ratings[0], ratings[:, 0] = 0, 0
    return sp.csr_array(ratings), users, means.clip(1, 5)


def test_ratings_cluster_by_taste_and_are_predicted_with_their_effects():
    X, users, means = planted_ratings()
    model = fit(X, absent="missing")
    assert model.family_ == "ordinal"
    assert pd.crosstab(model.row_labels_, users).max(axis=1).sum() > 0.98 * len(users)
    expected = model.predict_cells(*np.indices(X.shape))
    assert np.sqrt(np.mean((expected - means)[1:, 1:] ** 2)) < 0.25
    # A user or an item with no ratings gets the other's effect.
    assert np.corrcoef(expected[0], means.mean(axis=0))[0, 1] > 0.8
    assert np.corrcoef(expected[:, 0], means.mean(axis=1))[0, 1] > 0.8
    unrated = X.toarray() == 0
    np.testing.assert_allclose(model.impute(X)[unrated], expected[unrated], atol=1e-3)


ADJUSTED = {
    "reads": lambda: planted_reads(shape=(1300, 24))[0],
    "ranks": lambda: np.exp(make_blocks((1300, 24), family="gaussian", random_state=10).X),
    "units": lambda: DISTORTIONS["rescaled"](
        make_blocks((1300, 24), family="gaussian", random_state=10).X
    ),
    "spike": lambda: np.maximum(make_blocks((1300, 24), family="gaussian", random_state=10).X, 0),
    "ratings": lambda: np.where(
        planted_ratings()[0].toarray(), planted_ratings()[0].toarray(), np.nan
    ),
}


@pytest.mark.parametrize("kind", ADJUSTED)
def test_adjusted_tables_fit_alike_wherever_their_rows_are(kind, tmp_path):
    X = ADJUSTED[kind]()
    model = fit(X)
    assert len(model.notes_) == 2
    np.save(tmp_path / "X.npy", X)
    mapped = fit(np.load(tmp_path / "X.npy", mmap_mode="r"))
    np.testing.assert_array_equal(mapped.row_labels_, model.row_labels_)
    assert mapped.icl_ == pytest.approx(model.icl_, rel=1e-9)
    assert fit(da.from_array(X, chunks=(200, -1))).icl_ == model.icl_
    np.testing.assert_allclose(
        model.predict_proba(sp.csr_array(X)), model.predict_proba(X), atol=2e-3
    )
    assert adjusted_rand_score(fit(sp.csr_array(X)).row_labels_, model.row_labels_) > 0.9


def test_a_refined_cut_is_a_better_model_than_the_plain_one():
    X = make_blocks((600, 200), (8, 6), family="poisson", contrast=0.4, random_state=11).X
    model = fit(X)
    refined = model.coarsen(3, 3, X)
    assert counts(refined) == (3, 3)
    assert refined.icl_ > model.coarsen(3, 3).icl_
    np.testing.assert_array_equal(refined.predict(X), refined.row_labels_)


def test_an_overview_shows_the_large_groups_or_all_that_stand_apart():
    rng = np.random.default_rng(12)
    groups, columns = np.arange(1500) % 3, np.arange(120) % 30
    # Each group spreads along many faint directions, as real ones do.
    spread = rng.normal(size=(1500, 6)) @ rng.normal(0, 0.2, (6, 30))
    X = rng.normal((rng.normal(0, 2, (3, 30))[groups] + spread)[:, columns])
    model = fit(X)
    assert model.n_row_clusters_ > 10
    assert adjusted_rand_score(groups, model.overview(X).row_labels_) == 1
    apart = make_blocks((1200, 200), (24, 10), family="gaussian", random_state=13).X
    assert counts(fit(apart).overview(apart)) == (24, 10)


@pytest.mark.parametrize(
    ("name", "least"),
    [("wine27", 0.81), ("zoo", 0.76), ("iris", 0.8), ("soybean", 0.67), ("cstr", 0.67)],
)
def test_real_classes_are_found_and_permuted_tables_have_none(data, real, name, least):
    X, classes = real.table(data / "labelled" / name), real.labels(data / "labelled" / name)
    found = fit(X, classes.max() + 1).row_labels_
    assert normalized_mutual_info_score(classes, found) > least
    values = X.toarray() if sp.issparse(X) else X.to_numpy(float)
    assert fit(np.random.default_rng(0).permuted(values, axis=0)).n_row_clusters_ == 1


def test_real_cell_lines_stay_apart_in_a_coarse_cut(data, real):
    folder = data / "labelled/cell_lines5"
    X = real.table(folder)
    assert adjusted_rand_score(real.labels(folder), fit(X).coarsen(5, X=X).row_labels_) > 0.99


def test_real_ratings_are_predicted(data, real):
    seen, cells, ratings = real.ratings(data / "labelled/filmtrust", 0)
    errors = fit(seen, absent="missing").predict_cells(*cells) - ratings
    assert np.sqrt(np.mean(errors**2)) < 0.8


def test_every_kind_of_the_yardsticks_noise_is_one_row_cluster(workloads):
    assert {fit(X).n_row_clusters_ for X in workloads.noise(0).values()} == {1}


def test_a_real_table_of_vaccines_by_events_has_blocks(data):
    reports = read_paths(data / "reports/vaers_1990_2006")
    assert min(counts(fit(reports.drugs.T.astype(float) @ reports.effects))) >= 5
