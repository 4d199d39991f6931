"""What holds for every bicluster search: constraints, inputs, limits and repeatability."""

import multiprocessing
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import consensus_score
from sklearn.utils.estimator_checks import parametrize_with_checks
from tqdm.auto import tqdm

from gingham import FLOC, ChengChurch, metrics
from gingham.datasets import make_biclusters

X, *TRUTH = make_biclusters((200, 30), 3, size=(30, 10), missing=0.05, inverted=0.2, random_state=0)
SEARCHES = {
    "significant": FLOC(random_state=0),
    "largest": FLOC(4, 0.4, random_state=0),
    "paper": FLOC(4, 0.4, init="random", random_state=0),
    "cheng-church": ChengChurch(4, 0.4, random_state=0),
}


@pytest.fixture(params=SEARCHES)
def model(request):
    return clone(SEARCHES[request.param])


def assert_measures_hold(model, X):
    assert not (model.inverted_ & ~model.rows_).any()
    signs = np.where(model.inverted_, -1, model.rows_)
    signs[model.kinds_ == "lowered"] *= -1
    np.testing.assert_array_equal(np.sign(model.row_weights_), signs)
    assert ((model.stabilities_ >= 0) & (model.stabilities_ <= 1)).all()
    for at, rows in enumerate(model.rows_):
        block = model.get_submatrix(at, X) * np.where(model.inverted_[at, rows, None], -1, 1)
        rise = block - np.nanmean(block, axis=1, keepdims=True)
        residue = np.nanmean((rise - np.nanmean(block, axis=0) + np.nanmean(block)) ** 2)
        assert model.residues_[at] == pytest.approx(residue, rel=1e-12, abs=1e-12)
        assert model.row_variances_[at] == pytest.approx(np.nanmean(rise**2))
        assert model.volumes_[at] == np.isfinite(block).sum()
        assert model.max_residue == "auto" or residue <= model.max_residue


def specified(model):
    return [np.isfinite(model.get_submatrix(at, X)) for at in range(model.n_clusters_)]


def shapes(model):
    return np.array([model.get_shape(at) for at in range(model.n_clusters_)])


@pytest.mark.parametrize("search", ["significant", "largest", "paper"])
@pytest.mark.parametrize("inverted_rows", [False, True])
@pytest.mark.parametrize(
    ("constraints", "holds"),
    [
        ({"max_overlap": 0}, lambda m: metrics.overlap(m) == 0),
        ({"min_row_variance": 0.45}, lambda m: m.row_variances_.min() >= 0.45),
        (
            {"min_occupancy": 0.9},
            lambda m: all(s.mean(a).min() >= 0.9 for s in specified(m) for a in (0, 1)),
        ),
        ({"min_rows": 15, "min_columns": 8}, lambda m: (shapes(m) >= (15, 8)).all()),
        ({"min_volume": 120, "max_volume": 160}, lambda m: (abs(m.volumes_ - 140) <= 20).all()),
        ({"balance": (1, 2)}, lambda m: all(c <= r <= 2 * c for r, c in shapes(m))),
        ({"min_row_coverage": 0.7}, lambda m: m.rows_.any(axis=0).mean() >= 0.7),
        ({"min_column_coverage": 0.9}, lambda m: m.columns_.any(axis=0).mean() >= 0.9),
    ],
    ids=lambda value: "-".join(value) if isinstance(value, dict) else "",
)
def test_every_bicluster_meets_every_constraint(search, inverted_rows, constraints, holds):
    model = clone(SEARCHES[search]).set_params(inverted_rows=inverted_rows, **constraints).fit(X)
    assert model.n_clusters_ >= (1 if search == "significant" else 4)
    assert holds(model)
    assert metrics.overlap(model) <= 0.25
    assert_measures_hold(model, X)


@pytest.mark.parametrize(
    ("parameters", "named"),
    [
        ({"max_residue": 1e-9}, "max_residue"),
        ({"max_residue": 0.4, "min_row_variance": 100}, "min_row_variance"),
        ({"n_clusters": 5, "max_residue": 5, "max_overlap": 0, "min_volume": 4000}, "max_overlap"),
        ({"n_clusters": 1, "max_residue": 0.05, "min_row_coverage": 1}, "min_row_coverage"),
        ({"min_rows": 201}, "min_rows"),
        ({"min_volume": 50, "max_volume": 40}, "max_volume"),
        ({"balance": (2, 1)}, "balance"),
        ({"n_clusters": 10**9}, "n_clusters"),
        ({"init": (np.ones((1, 3)), np.ones((1, 30)))}, "init"),
    ],
)
def test_what_cannot_be_met_is_named(parameters, named):
    with pytest.raises(ValueError, match=named):
        FLOC(**parameters, random_state=0).fit(X)


@pytest.mark.parametrize("order", ["fixed", "random", "weighted"])
def test_the_default_search_beats_the_papers(order):
    paper = clone(SEARCHES["paper"]).set_params(action_order=order).fit(X)
    assert clone(SEARCHES["largest"]).fit(X).volumes_.sum() > paper.volumes_.sum()


def test_a_tight_threshold_finds_what_was_planted():
    X, *truth = make_biclusters(random_state=0)
    assert metrics.consensus(FLOC(5, 0.065, random_state=0).fit(X), truth) > 0.85


def test_volume_on_yeast(data):
    yeast = pd.read_csv(data / "yeast/yeast.tsv", sep="\t", index_col=0)
    model = FLOC(100, 187.5, min_columns=12, random_state=0).fit(yeast)
    assert model.volumes_.mean() >= 3800
    assert metrics.overlap(model) <= 0.25
    assert_measures_hold(model, yeast)


def test_cheng_church_finds_an_exact_block_with_its_mirrored_rows():
    rng = np.random.default_rng(0)
    X = rng.uniform(-50, 50, (150, 12))
    X[:90, :10] = rng.normal(size=(90, 1)) + rng.normal(0, 5, 10)
    X[:5] *= -1
    model = ChengChurch(2, 1e-6, inverted_rows=True, random_state=0)
    with pytest.warns(ConvergenceWarning, match="found only"):
        model.set_params(n_clusters=50).fit(X)
    assert model.get_shape(0) == (90, 10)
    assert np.flatnonzero(model.inverted_[0]).tolist() == [0, 1, 2, 3, 4]
    assert_measures_hold(model, X)


def test_same_result_for_any_layout_and_any_threads(model):
    single = X.astype(np.float32)
    frame = pd.DataFrame(single).add_prefix("c")
    expected = clone(model).set_params(n_jobs=1).fit(single.astype(float))
    assert_measures_hold(expected, single.astype(float))
    for form in (
        np.asfortranarray(single),
        sp.csc_array(single),
        np.ma.masked_invalid(single),
        frame,
    ):
        pd.testing.assert_frame_equal(
            model.set_params(n_jobs=3).fit(form).summary(), expected.summary()
        )
    assert model.get_names(0)[1].tolist() == frame.columns[model.columns_[0]].tolist()


def volumes(search):
    return clone(SEARCHES[search]).fit(X).volumes_.tolist()


def test_same_result_without_wide_vectors():
    code = "from test_biclustering import *; print([volumes(s) for s in SEARCHES])"
    path = os.pathsep.join([os.path.dirname(__file__), *sys.path])
    environment = os.environ | {"GINGHAM_SIMD": "baseline", "PYTHONPATH": path}
    output = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert output.strip() == str([volumes(search) for search in SEARCHES])


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_fits_run_in_threads_and_after_fork():
    expected = [volumes(search) for search in SEARCHES]
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(volumes, SEARCHES)) == expected
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.map_async(volumes, SEARCHES).get(60) == expected


def test_max_time_returns_valid_biclusters(model):
    with pytest.warns(ConvergenceWarning, match="max_time"):
        model.set_params(max_time=0).fit(X)
    assert_measures_hold(model, X)


def test_ctrl_c_stops_a_fit(model, monkeypatch):
    monkeypatch.setattr(tqdm, "update", lambda *_: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        model.set_params(verbose=True).fit(X)
    assert not hasattr(model, "rows_")


SHORT_OF_MEMORY = """
import resource, numpy as np, gingham
X = np.random.default_rng(0).normal(size=(20_000, 400))
models = [gingham.FLOC(), gingham.FLOC(2, 0.5), gingham.ChengChurch(1, 0.9)]
pages = int(open("/proc/self/statm").read().split()[0])
for spare in range(40, 130, 40):
    limit = pages * resource.getpagesize() + (spare << 20)
    resource.setrlimit(resource.RLIMIT_AS, (limit, resource.RLIM_INFINITY))
    for model in models:
        try:
            model.set_params(n_jobs=2).fit(X)
        except MemoryError as error:
            print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="limits the address space")
def test_running_out_of_memory_is_a_memory_error():
    output = subprocess.check_output([sys.executable, "-c", SHORT_OF_MEMORY], text=True)
    assert output.count("not enough memory") == 9


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (np.where(np.eye(9), np.inf, 1), "infinity"),
        (np.full((9, 9), np.nan), "missing"),
        (np.eye(9) * 1e300, "rescale"),
        (np.eye(9) * 1e-300, "rescale"),
        (np.ones((1, 9)), "n_samples=1"),
        (sp.coo_array((10**6, 10**6)), "at most"),
    ],
)
def test_bad_matrices_are_refused(model, bad, cause):
    with pytest.raises(ValueError, match=cause):
        model.fit(bad)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_odd_matrices_give_valid_biclusters_or_a_value_error(model):
    rng, refusals, found = np.random.default_rng(0), [], 0
    for _ in range(60):
        shape = rng.integers(2, 24, 2)
        odd = [
            rng.normal(size=shape),
            rng.integers(2, size=shape),
            np.ones(shape),
            rng.lognormal(0, 9, shape),
        ][rng.integers(4)]
        odd = np.where(rng.random(shape) < rng.choice([0, 0.1, 0.8]), np.nan, odd)
        try:
            model.set_params(inverted_rows=bool(rng.integers(2))).fit(odd)
        except ValueError as error:
            refusals.append(str(error))
            continue
        found += model.n_clusters_
        assert np.isfinite(model.summary().select_dtypes("number").to_numpy()).all()
        assert_measures_hold(model, odd)
    assert all("be met" in refusal or "is missing" in refusal for refusal in refusals)
    # Noise holds no significant bicluster, but most of these hold some within a threshold.
    assert (found <= 2 and len(refusals) <= 3) if model.max_residue == "auto" else found >= 40


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks([FLOC(min_rows=2, min_columns=2), ChengChurch(2)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_metrics():
    found = clone(SEARCHES["largest"]).set_params(inverted_rows=True).fit(X)
    assert metrics.consensus(found, TRUTH) == pytest.approx(
        consensus_score(found.biclusters_, tuple(TRUTH))
    )
    measured = metrics.residue(X, found.rows_[0], found.columns_[0], found.inverted_[0])
    assert measured == pytest.approx(found.residues_[0])
    one, none = ([mask[:count] for mask in TRUTH] for count in (1, 0))
    assert (metrics.recovery(one, TRUTH), metrics.relevance(one, TRUTH)) == (1 / 3, 1)
    assert (metrics.consensus(none, TRUTH), metrics.consensus(none, none)) == (0, 1)


def test_simulated_biclusters_are_additive_where_they_overlap():
    X, rows, columns = make_biclusters(noise=0, overlap=0.5, size_spread=0.2, random_state=0)
    assert rows.sum(axis=1).tolist() == [60, 55, 50, 45, 40]
    assert metrics.overlap((rows, columns)) > 0.1
    assert max(metrics.residue(X, i, j) for i, j in zip(rows, columns, strict=True)) < 1e-20
    with pytest.raises(ValueError, match="do not fit"):
        make_biclusters((100, 10), size=(50, 5))
