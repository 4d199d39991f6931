"""What FLOC's background must not hide, invent or turn round."""

import numpy as np
import pandas as pd
import pytest

import gingham
from gingham import FLOC, metrics
from gingham.preprocessing import Preprocessor


def fit(X, **parameters):
    return FLOC(random_state=0, **parameters).fit(X)


def prepared(counts, **steps):
    return Preprocessor.for_expression(counts).set_params(**steps).fit_transform(counts)


def corner(shape, size):
    return [np.arange(length)[None] < part for length, part in zip(shape, size, strict=True)]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", ["constant", "equal rows", "flat rows"])
def test_finds_a_bicluster_of_residue_zero(kind, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(400, 60))
    shape = {"constant": (1, 1), "equal rows": (1, 14), "flat rows": (30, 1)}[kind]
    X[:30, :14] = rng.uniform(-1.5, 1.5, shape)
    assert metrics.consensus(fit(X), corner(X.shape, (30, 14))) > 0.95


@pytest.mark.parametrize("seed", range(3))
def test_a_block_shows_in_columns_that_are_higher_in_every_row(seed):
    X = np.random.default_rng(seed).normal(size=(400, 30))
    X[:, :8] += 3
    X[:120, :8] += 4
    assert metrics.consensus(fit(X), corner(X.shape, (120, 8))) > 0.95


@pytest.mark.parametrize("seed", range(3))
def test_rows_outside_several_broad_blocks_are_no_bicluster(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(1000, 100))
    for block in range(4):
        X[150 * block :][:150, 20 * block :][:, :20] += rng.uniform(6, 10, 20)
    model = fit(X)
    assert model.n_clusters_ == 4
    assert not model.rows_[:, 600:].any()


def test_imputed_cells_are_no_constant_bicluster():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 40))
    assert fit(np.where(rng.random(X.shape) < 0.2, 0, X)).n_clusters_ == 0


@pytest.mark.parametrize("column_levels", [0, 0.3])
def test_a_block_on_two_fifths_of_the_rows_is_one_bicluster(column_levels):
    rng = np.random.default_rng(0)
    X = rng.normal(rng.normal(0, column_levels, 80), 1, (1000, 80))
    X[:400, :16] += 4
    assert metrics.consensus(fit(X), corner(X.shape, (400, 16))) > 0.98


@pytest.mark.parametrize(("up", "width"), [(100, 40), (120, 20), (160, 12)])
def test_a_list_of_differential_genes_gives_its_two_sides(up, width):
    rng = np.random.default_rng(0)
    X = rng.normal(rng.normal(8, 2, (200, 1)), 0.4, (200, width))
    rows, columns = (mask[0] for mask in corner(X.shape, (up, width // 2)))
    X += np.outer(np.where(rows, 1, -1) * rng.uniform(1.5, 3, 200), columns)
    assert metrics.consensus(fit(X), ([rows, ~rows], [columns, ~columns])) == 1


@pytest.mark.parametrize("width", range(4, 11))
def test_a_few_libraries_of_noise_hold_nothing(width):
    rng = np.random.default_rng(width)
    means = rng.lognormal(5, 1.5, (4000, 1))
    means[:2] = means.sum() / 2
    assert fit(prepared(rng.poisson(means * rng.gamma(20, 0.05, (4000, width))))).n_clusters_ == 0


@pytest.mark.parametrize(("width", "copies"), [(60, 10), (36, 3), (24, 4), (120, 4)])
def test_replicates_among_a_sixth_of_the_columns_are_no_bicluster(width, copies):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, width))
    shared = rng.normal(size=(1500, width // 6 // copies)).repeat(copies, axis=1)
    X[:, : width // 6] = 0.9 * shared + 0.44 * X[:, : width // 6]
    assert fit(X).n_clusters_ == 0


def assert_directions_hold(model, X):
    for index in np.flatnonzero(model.kinds_ != "coherent"):
        rows, columns = model.rows_[index], model.columns_[index]
        changes = np.nanmean(X[rows][:, columns], axis=1) - np.nanmean(X[rows][:, ~columns], axis=1)
        np.testing.assert_array_equal(np.sign(model.row_weights_[index, rows]), np.sign(changes))
        upright = changes[~model.inverted_[index, rows]]
        assert ((upright > 0) == (model.kinds_[index] == "raised")).all()


@pytest.mark.parametrize("standardize", [False, True])
def test_depth_splits_no_cell_type(standardize):
    rng = np.random.default_rng(1)
    deep = np.arange(450) >= 300
    rates = rng.lognormal(-1, 1, (600, 1)).repeat(450, axis=1)
    rates[:5], rates[5:45] = np.where(deep, 45, 60), rates[5:45] * np.where(deep, 15, 1)
    depths = np.where(deep, 3000, 700) * rng.lognormal(0, 0.3, 450)
    X = prepared(rng.poisson(rates / rates.sum(axis=0) * depths), standardize=standardize)
    model = fit(X)
    assert model.n_clusters_ == 1
    assert (model.columns_[0] != deep).sum() <= 2
    assert_directions_hold(model, X)


@pytest.mark.parametrize("name", ["sc_kang_ifnb", "sc_pbmc68k", "souto_khan-2001"])
def test_every_direction_agrees_with_real_data(data, real, name):
    X = real.expression(data / "expression" / name).to_numpy()
    model = fit(X)
    assert (model.kinds_ == "lowered").any()
    assert_directions_hold(model, X)


def test_rows_that_fall_in_a_few_columns_are_lowered_there():
    rng = np.random.default_rng(0)
    X = rng.normal(0, 0.2, (500, 36))
    X[:60, :7] -= rng.uniform(1, 4, (60, 1)) * rng.uniform(0.7, 1.3, (60, 7))
    model = fit(X)
    assert model.kinds_.tolist() == ["lowered"]
    assert metrics.consensus(model, corner(X.shape, (60, 7))) > 0.95
    assert model.column_activities_[0, :7].min() > 0 > model.row_weights_[0, :60].mean()


def test_unlogged_intensities_are_searched_as_logarithms(tmp_path):
    rng = np.random.default_rng(0)
    logs = rng.normal(rng.normal(9, 2, (1000, 1)) + rng.normal(0, 0.2, 30), 0.4)
    assert fit(2**logs).n_clusters_ == 0
    logs[:60, :8] += 2
    model, expected = fit(2**logs), fit(logs)
    assert (model.n_clusters_, model.preparation_.log, expected.preparation_) == (1, True, None)
    np.testing.assert_allclose(model.row_weights_, expected.row_weights_, atol=1e-4)
    gingham.save(model, tmp_path / "model.gingham")
    again = gingham.load(tmp_path / "model.gingham").activities(2 ** logs[:, :3])
    np.testing.assert_allclose(again, expected.column_activities_[:, :3], atol=1e-4)
    assert fit(2**logs, prepare=False).preparation_ is None


@pytest.mark.parametrize("n_baits", [6, 8])
def test_a_protein_that_is_seen_on_one_side_only_belongs(n_baits):
    rng = np.random.default_rng(0)
    X = rng.normal(rng.normal(26, 1, (1000, 1)), 0.3, (1000, 12))
    X[:30] = rng.normal(20, 0.3, (30, 12))
    X[:90, :n_baits] += 4
    X[X < 22] = np.nan
    model = fit(X)
    assert np.flatnonzero(model.rows_[0]).tolist() == list(range(90))
    direction = 1 if model.columns_[0, 0] else -1
    assert (direction * model.row_weights_[0, :90] > 0).all()
    assert model.volumes_[0] == np.isfinite(model.get_submatrix(0, X)).sum()
    np.testing.assert_allclose(model.column_activities_, model.columns_, atol=0.15)
    np.testing.assert_allclose(model.activities(X), model.column_activities_, atol=1e-9)


def test_gaps_that_ignore_the_level_show_no_change():
    rng = np.random.default_rng(0)
    X = rng.normal(rng.normal(26, 1, (1000, 1)), 0.3, (1000, 12))
    X[:60, :5] += 4
    X[100:150, 5:] = np.nan
    X[np.arange(700, 1000), rng.integers(12, size=300)] = np.nan
    assert np.flatnonzero(fit(X).rows_[0]).tolist() == list(range(60))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("width", [6, 8])
def test_a_response_in_half_the_columns_is_one_whole_bicluster(width, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(rng.normal(8, 2, (3000, 1)), 0.2, (3000, width))
    X[:300, : width // 2] += rng.uniform(1, 3, (300, 1))
    model = fit(X)
    assert model.n_clusters_ == 1
    assert model.rows_[0, :300].sum() > 280


def test_a_detection_limit_shows_beside_gaps_that_ignore_the_level():
    rng = np.random.default_rng(0)
    X = rng.normal(rng.normal(25, 2, (2000, 1)), 0.3, (2000, 12))
    X[:30] = rng.normal(20, 0.3, (30, 12))
    X[:90, :5] += 4
    X[X < 22.5] = np.nan
    X[np.arange(1700, 2000), rng.integers(12, size=300)] = np.nan
    assert fit(X).rows_[0, :30].all()


@pytest.mark.parametrize("width", [4, 5])
def test_rows_that_run_against_a_response_by_chance_are_no_bicluster(width):
    rng = np.random.default_rng(1)
    X = rng.normal(rng.normal(8, 2, (3000, 1)), 0.2, (3000, width))
    X[:300, :2] += rng.uniform(1, 3, (300, 1))
    assert fit(X).n_clusters_ == 1


def test_a_small_subtype_comes_before_a_second_view_of_a_broad_one():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 80))
    X[:150, :25] += 4
    X[150:270, :25] += 4 + rng.normal(0, 1.5, 25)
    X[300:330, 60:70] += 5
    model = fit(X)
    assert model.rows_[1, 300:330].all()
    assert model.scores_[1] < model.scores_[2]
    np.testing.assert_array_equal(fit(X, n_clusters=2).rows_, model.rows_[:2])


def test_the_first_ten_hold_the_known_classes_of_a_cohort(data, real):
    folders = [*data.glob("expression/souto_*"), data / "expression/all_chiaretti"]
    tables = map(real.expression, folders)
    scores = [
        real.score_classes(folder, X, fit(X, n_clusters=10).columns_)["excess"]
        for folder, X in zip(folders, tables, strict=True)
    ]
    assert np.mean(scores) > 0.3


def test_stable_lists_recur_in_the_other_samples(data, real):
    outcomes = []
    for name in "tcga_brca", "all_chiaretti", "souto_chen-2002":
        X = real.expression(data / "expression" / name)
        half, other = fit(X.iloc[:, ::2]), fit(X.iloc[:, 1::2])
        shared = half.rows_.astype(float) @ other.rows_.T
        jaccard = shared / (half.rows_.sum(axis=1)[:, None] + other.rows_.sum(axis=1) - shared)
        outcomes += zip(half.stabilities_ >= 0.5, jaccard.max(axis=1) >= 0.3, strict=True)
    recurring = pd.DataFrame(outcomes).groupby(0)[1].mean()
    assert recurring[True] > 0.75 > 0.4 > recurring[False]
