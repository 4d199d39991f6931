"""The overview: groups that stand apart, continua that stay whole, and what is said of each."""

import pickle

import anndata
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.metrics import adjusted_rand_score, jaccard_score

import gingham
from commands import run, write
from gingham import LatentBlockModel, MultipleLatentBlockModel, plot
from gingham._blocks.groups.coordinates import Points, Sample, principal_axes
from gingham._blocks.groups.discriminants import discriminant_scores
from gingham._blocks.groups.remote import remote_groups
from gingham._blocks.groups.valleys import CLEAR, valley_between
from gingham._report.blocks.neighbours import flat_map


def overview(X, **labels):
    return LatentBlockModel(random_state=0).fit(X, **labels).overview(X)


def correlated(seed, sizes=(300, 200, 100), width=20):
    """Groups far apart, within which the columns share two factors."""
    rng, groups = np.random.default_rng(seed), np.repeat(np.arange(len(sizes)), sizes)
    factors = rng.normal(size=(len(groups), 2)) @ rng.normal(size=(2, width))
    return rng.normal(rng.normal(0, 2.5, (len(sizes), width))[groups] + factors), groups


def cells(seed, sizes=(300, 200, 100), genes=2500):
    """Counts of cells that vary in depth, and drift within each type."""
    rng, types = np.random.default_rng(seed), np.repeat(np.arange(len(sizes)), sizes)
    programmes = (rng.random((len(sizes), genes)) < 0.08) * rng.normal(0, 1.5, (len(sizes), genes))
    drift = np.outer(rng.normal(size=len(types)), (rng.random(genes) < 0.05) * 0.5)
    rates = np.exp(rng.normal(0, 1.5, genes) + programmes[types] + drift)
    rates *= rng.lognormal(7, 0.3, (len(types), 1)) / rates.sum(axis=1, keepdims=True)
    return rates, types


def counted(rates, **obs):
    adata = anndata.AnnData(sp.csr_matrix(np.random.default_rng(0).poisson(rates), dtype="f4"))
    adata.obs = adata.obs.assign(**obs)
    return adata


def test_each_row_is_scored_by_the_discriminant_of_the_others():
    rng = np.random.default_rng(0)
    first, second = rng.normal(size=(9, 4)), rng.normal(1, 1, (14, 4))
    expected = []
    for row, point in enumerate(np.r_[first, second]):
        sets = first[np.arange(9) != row], second[np.arange(14) != row - 9]
        residuals = np.vstack([each - each.mean(axis=0) for each in sets])
        start, end = (each.mean(axis=0) for each in sets)
        slopes = np.linalg.solve(residuals.T @ residuals + 6 * np.eye(4), end - start)
        expected.append((point - start) @ slopes / ((end - start) @ slopes))
    assert discriminant_scores(first, second) == pytest.approx(expected)


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_principal_axes_span_the_leading_singular_vectors(form):
    X = correlated(0)[0]
    exact = np.linalg.svd(X - X.mean(axis=0))[2][:4]
    assert np.abs(exact @ principal_axes(form(X), 4)) == pytest.approx(np.eye(4), abs=1e-3)


@pytest.mark.parametrize("draw", ["normal", "random", "exponential", "logistic"])
def test_halves_of_one_peak_seldom_have_a_valley(draw):
    rng, found = np.random.default_rng(0), 0
    for size in [30, 100, 1000] * 30:
        X, none = getattr(rng, draw)(size=(size, 5)), np.zeros(size, int)
        halves = np.array_split(X[:, 0].argsort(), 2)
        found += valley_between(Points(X / X.std(), none, none), *halves, CLEAR).separation > 0
    assert found <= 2


@pytest.mark.parametrize("seed", range(4))
def test_a_gap_makes_a_group_however_small(seed):
    X, groups = correlated(seed, (600, 400, 12))
    found = overview(X)
    assert adjusted_rand_score(groups, found.row_labels_) == 1
    assert found.separations_.min() > 0.8


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("spread", ["normal", "uniform"])
def test_a_continuum_stays_whole(seed, spread):
    rng = np.random.default_rng(seed)
    X = rng.normal(np.outer(3 * getattr(rng, spread)(size=800), rng.normal(size=25)))
    model = LatentBlockModel(random_state=0).fit(X)
    found = model.overview(X)
    assert (model.n_row_clusters_ > 3, found.n_row_clusters_, found.is_chance_) == (True, 1, False)
    assert "one continuum" in str(gingham.report(model, X))


@pytest.mark.parametrize("far", [40, 200])
def test_overlapping_classes_are_kept_but_not_called_distinct(far):
    rng, groups = np.random.default_rng(0), np.arange(1500) % 3
    X = rng.normal(0.5 * (groups[:, None] == np.arange(60) % 3))
    X[:far] += 3 * (np.arange(60) % 2)
    found = overview(X)
    assert list(found.separations_ > 0) == [False, False, False, True]
    assert list(found.row_labels_ == 3) == [True] * far + [False] * (1500 - far)
    assert "a gap parts from all the others: 3." in str(gingham.report(found, X))


def test_chance_is_claimed_only_after_its_test():
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(400, 30))
    assert "more than chance" in str(gingham.report(overview(noise), noise))
    write(noise + rng.normal(0, 2, (400, 1)), "levels.csv")
    printed = run("cocluster levels.csv")
    assert "differ only in level" in printed
    assert "chance" not in printed


@pytest.mark.parametrize("unit", [1e-100, 1e100])
def test_units_and_a_far_origin_change_no_group(unit):
    X, groups = correlated(0)
    assert adjusted_rand_score(groups, overview((X + 1e9) * unit).row_labels_) == 1


@pytest.mark.parametrize("seed", range(12))
def test_groups_of_identical_rows_are_whole(seed):
    rng, groups = np.random.default_rng(seed), np.arange(200) % 3
    assert adjusted_rand_score(groups, overview(rng.normal(size=(3, 3))[groups]).row_labels_) == 1


def test_one_answer_makes_no_group():
    X, groups = correlated(1)
    table = pd.DataFrame(X).add_prefix("x").assign(smokes=np.arange(600) % 2 == 0)
    found = MultipleLatentBlockModel(random_state=0).fit(table).overview(table)
    assert adjusted_rand_score(groups, found.row_labels_) == 1


def test_a_pattern_of_missing_cells_makes_no_group():
    X, groups = correlated(2)
    X[::3, :8] = np.nan
    assert adjusted_rand_score(groups, overview(X).row_labels_) > 0.98


def test_an_overview_predicts_and_saves():
    X, groups = correlated(3)
    found = overview(X[::2])
    gingham.save(found, "overview.gingham")
    for again in gingham.load("overview.gingham"), pickle.loads(pickle.dumps(found)):
        assert list(again.predict(X[::2])) == list(found.row_labels_)
        assert adjusted_rand_score(groups, again.predict(X)) == 1
        assert again.predict_proba(X) == pytest.approx(found.predict_proba(X))
        assert again.coordinates(X[:1]) == pytest.approx(found.coordinates(X)[:1], abs=1e-4)
        assert list(again.separations_) == list(found.separations_)
    assert found.coarsen(2, 1, X[::2]).separations_ is None


def test_groups_are_stable_and_slices_of_a_cloud_are_not():
    X = correlated(4)[0]
    assert overview(X).stability(X).min() > 0.98
    rng = np.random.default_rng(0)
    cloud = rng.normal(rng.normal(size=(600, 3)) @ rng.normal(size=(3, 20)))
    model = LatentBlockModel(9, random_state=0).fit(cloud)
    assert model.overview(cloud).stability(cloud).mean() < 0.85
    with pytest.raises(ValueError, match="belongs to an overview"):
        model.stability(cloud)


def test_stability_uses_the_fits_batches_and_weights():
    (X, groups), rng = correlated(5), np.random.default_rng(0)
    batch, weights = np.arange(600) % 3, rng.integers(3, size=600)
    X += rng.normal(0, 5, (3, 20))[batch]
    found = overview(X, batch=batch, sample_weight=weights)
    assert adjusted_rand_score(groups, found.row_labels_) == 1
    assert found.stability(X).min() > 0.98


def test_rows_of_no_weight_make_no_group():
    X, groups = correlated(6)
    assert overview(X, sample_weight=groups < 2).n_row_clusters_ == 2


def test_cells_are_clustered_on_their_variable_genes():
    rates, types = cells(0, (400, 300, 12))
    adata = counted(rates)
    model = LatentBlockModel(random_state=0).fit(adata)
    assert "2,000 most variable genes" in " ".join(model.notes_)
    assert model.column_effects_.sum() == pytest.approx(1)
    gingham.save(model.overview(adata), "cells.gingham")
    found = gingham.load("cells.gingham")
    assert adjusted_rand_score(types, found.predict(adata)) == 1
    gingham.annotate(adata, found)
    assert adata.var["gingham"].notna().all()
    expected = found.predict_cells(*np.indices(adata.shape)).sum(axis=1)
    assert expected == pytest.approx(adata.X.toarray().sum(axis=1), rel=0.02)


def remote_among(features):
    n_rows, width = features.shape
    none = np.zeros(n_rows, int)
    return remote_groups(
        Sample([], features.astype("f4"), np.zeros(width), none, none), np.eye(width)
    )


@pytest.mark.parametrize("seed", range(4))
def test_a_few_like_rows_far_out_are_remote(seed):
    features = np.random.default_rng(seed).normal(size=(800, 30)) * np.repeat([3, 1], [4, 26])
    features[:10, 10:26] += 1.7
    assert jaccard_score(np.arange(800) < 10, remote_among(features) == 1) >= 0.8


@pytest.mark.parametrize("seed", range(4))
def test_wild_columns_noisy_rows_and_skewed_continua_are_not_remote(seed):
    rng, shape = np.random.default_rng(seed), (800, 20)
    assert not remote_among(rng.standard_t(3, shape)).any()
    assert not remote_among(rng.normal(size=shape) / np.sqrt(rng.chisquare(4, (800, 1)))).any()
    assert not remote_among(
        rng.normal(rng.lognormal(size=(800, 2)) @ rng.normal(size=(2, 20)))
    ).any()


def test_eight_real_b_cells_are_a_group(data):
    folder = data / "expression" / "sc_kang_ifnb"
    counts = pd.read_csv(folder / "matrix.tsv.gz", sep="\t", index_col=0).T
    obs = pd.read_csv(folder / "samples.tsv", sep="\t", index_col=0).loc[counts.index]
    adata = anndata.AnnData(sp.csr_matrix(counts, dtype="f4"), obs)
    is_b = (obs["class"] == "B cells").to_numpy()
    rows = np.r_[np.flatnonzero(is_b)[:8], np.flatnonzero(~is_b)]
    labels = overview(adata[rows].copy()).row_labels_
    assert jaccard_score(is_b[rows], labels == np.bincount(labels[:8]).argmax()) > 0.5


def test_cells_bring_their_own_batches():
    (rates, types), batch = cells(1), np.arange(600) % 2
    effects = np.random.default_rng(0).lognormal(0, 0.6, (2, 2500))
    adata = counted(rates * effects[batch], batch=batch.astype(str))
    assert adjusted_rand_score(types, overview(adata).row_labels_) == 1
    assert overview(adata, batch=False).n_row_clusters_ == 6
    adata.write_h5ad("cells.h5ad")
    assert "--no-batch" in run("cocluster cells.h5ad --no-stability")
    assert run("cocluster cells.h5ad --no-batch --no-stability --json")["n_overview_groups"] == 6


def test_a_batch_that_would_leave_no_groups_is_not_taken_out():
    rates, types = cells(2, (1, 1, 1))[0], np.arange(600) % 3
    rates = rates[types]
    found = overview(counted(rates, batch=types.astype(str)))
    assert adjusted_rand_score(types, found.row_labels_) == 1


def test_an_annotated_copy_that_fails_costs_no_other_file(monkeypatch, tmp_path):
    adata = counted(cells(3, (40, 40), 200)[0], donor=pd.array(["a", None] * 40, "string"))
    with anndata.settings.override(allow_write_nullable_strings=True):
        adata.write_h5ad("cells.h5ad", convert_strings_to_categoricals=False)
    run("cocluster cells.h5ad -o whole")
    assert anndata.read_h5ad("whole/annotated.h5ad").obs["gingham"].nunique() == 2
    monkeypatch.setattr(anndata.io, "write_elem", lambda *_: 1 / 0)
    assert "annotated.h5ad was not" in run("cocluster cells.h5ad --json -o rest")["warnings"][-1]
    whole, rest = ({path.name for path in (tmp_path / at).iterdir()} for at in ("whole", "rest"))
    assert whole - rest == {"annotated.h5ad"}


def test_cells_that_share_names_with_others_are_not_guessed_at():
    adata = counted(cells(4, (40, 40), 200)[0])
    adata.obs_names = [f"cell{at % 40}" for at in range(80)]
    with pytest.raises(ValueError, match="obs_names_make_unique"):
        gingham.annotate(adata, LatentBlockModel(random_state=0).fit(adata[40:].copy()))


def test_ratings_have_effects_and_no_shares():
    rng = np.random.default_rng(0)
    X = np.clip(np.round(rng.normal(rng.normal(3, 1, 40), 0.7, (200, 40))), 1, 5)
    X = sp.csr_array(X * (rng.random(X.shape) < 0.4))
    model = LatentBlockModel(absent="missing", random_state=0).fit(X)
    columns = gingham.report(model, X).tables["columns"]
    assert list(columns["effect"]) == list(model.column_effects_)
    assert "share" not in columns


def test_the_map_keeps_each_row_among_its_group():
    X, groups = correlated(7)
    places = flat_map(X)
    distances = np.linalg.norm(places[:, None] - places, axis=2) + np.diag([np.inf] * 600)
    assert list(groups[distances.argmin(axis=1)]) == list(groups)
    drawn = plot.scatter(overview(X), X)
    assert [len(line.get_xdata()) for line in drawn.lines] == [300, 200, 100]
