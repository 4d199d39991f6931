"""FLOC without a threshold: it finds what was planted, and nothing in noise."""

import numpy as np
import pandas as pd
import pytest

import gingham
from gingham import FLOC, metrics
from gingham.datasets import make_biclusters


@pytest.mark.parametrize(
    ("settings", "least"),
    [
        ({}, 0.97),
        ({"noise": 0.4}, 0.85),
        ({"missing": 0.1}, 0.95),
        ({"inverted": 0.3}, 0.95),
        ({"shape": (100, 1000), "size": (12, 50), "inverted": 0.3}, 0.95),
        ({"overlap": 0.4}, 0.95),
        ({"size": (80, 16), "size_spread": 0.4}, 0.95),
        ({"shape": (400, 60), "n_clusters": 2, "size": (150, 25)}, 0.97),
        ({"shape": (2000, 10), "n_clusters": 2, "size": (150, 6), "noise": 0.15}, 0.9),
    ],
)
def test_finds_planted_biclusters(settings, least):
    scores = []
    for seed in range(2):
        X, *truth = make_biclusters(**settings, random_state=seed)
        model = FLOC(inverted_rows="inverted" in settings, random_state=seed).fit(X)
        assert model.summary().score.is_monotonic_decreasing
        assert (model.scores_ > 3).all()
        scores.append(metrics.consensus(model, truth))
    assert np.mean(scores) >= least


def test_finds_the_mirrored_rows():
    X, rows, _ = make_biclusters((200, 30), 1, random_state=0)
    mirrored = np.flatnonzero(rows[0])[:10]
    X[mirrored] *= -1
    model = FLOC(inverted_rows=True, random_state=0).fit(X)
    assert np.flatnonzero(model.inverted_[0] & rows[0]).tolist() == mirrored.tolist()


def test_finds_raised_blocks_that_are_no_quieter_than_the_rest():
    _, rows, columns = make_biclusters((500, 60), 2, random_state=0)
    X = np.random.default_rng(0).normal(size=(500, 60)) + 3 * (rows.T @ columns)
    assert metrics.consensus(FLOC(random_state=0).fit(X), (rows, columns)) > 0.95


@pytest.mark.parametrize("integers", [False, True])
@pytest.mark.parametrize(("shape", "size"), [((12, 8), (5, 4)), ((12, 6), (7, 5))])
def test_finds_an_exact_block_in_a_dozen_rows(shape, size, integers):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        X = rng.uniform(0, 100, shape).round(0 if integers else 9)
        X[: size[0], : size[1]] = rng.integers(50, size=(size[0], 1)) + rng.integers(
            50, size=size[1]
        )
        model = FLOC(random_state=seed).fit(X)
        assert model.n_clusters_ == 1
        assert [list(lines) for lines in model.get_indices(0)] == [list(range(n)) for n in size]


NULLS = {
    "normal": lambda g, n, m: g.normal(size=(n, m)),
    "heavy tails": lambda g, n, m: g.standard_t(2, (n, m)),
    "skewed": lambda g, n, m: g.lognormal(size=(n, m)),
    "unequal rows": lambda g, n, m: g.normal(
        g.normal(0, 3, (n, 1)), g.lognormal(0, 1, (n, 1)), (n, m)
    ),
    "column effects": lambda g, n, m: g.normal(g.normal(0, 3, m), 1, (n, m)),
    "column units": lambda g, n, m: g.normal(0, g.lognormal(0, 2, m), (n, m)),
    "counts": lambda g, n, m: g.poisson(0.3 * g.lognormal(size=(n, 1)) * g.lognormal(0, 0.5, m)),
    "ratings": lambda g, n, m: g.integers(1, 6, (n, m)),
    "floored": lambda g, n, m: g.normal(g.normal(0, 2, (n, 1)), 1, (n, m)).clip(0),
    "every row twice": lambda g, n, m: g.normal(size=(n // 2, m)).repeat(2, axis=0),
}


@pytest.mark.parametrize("kind", NULLS)
def test_finds_nothing_in_noise(kind):
    shapes = [(12, 8)] * 10 + [(100, 50)] * 6 + [(400, 30)] * 3 + [(1500, 12)]
    noise = (NULLS[kind](np.random.default_rng(s), *shape) for s, shape in enumerate(shapes))
    assert sum(FLOC(random_state=0).fit(X).n_clusters_ > 0 for X in noise) <= 1


@pytest.mark.parametrize(("scale", "offset"), [(1e-30, 0), (1e40, 0), (-3, 1e9)])
@pytest.mark.parametrize("inverted_rows", [False, True])
def test_units_and_offset_change_nothing(scale, offset, inverted_rows):
    X, *_ = make_biclusters(
        (300, 40), 3, missing=0.05, inverted=0.3 * inverted_rows, random_state=0
    )
    plain, moved = (
        FLOC(inverted_rows=inverted_rows, random_state=0).fit(x) for x in (X, X * scale + offset)
    )
    assert plain.n_clusters_ == 3
    np.testing.assert_array_equal(moved.rows_, plain.rows_)
    np.testing.assert_array_equal(moved.columns_, plain.columns_)


def test_flat_and_empty_lines_make_no_bicluster():
    X, rows, columns = make_biclusters((300, 40), 2, random_state=0)
    dead = np.repeat([[0], [7.5], [np.nan]], 40, axis=0) * np.ones(40)
    model = FLOC(random_state=0).fit(np.c_[np.r_[X, dead], np.full(420, np.nan)])
    assert not model.rows_[:, 300:].any()
    assert metrics.consensus((model.rows_[:, :300], model.columns_[:, :40]), (rows, columns)) > 0.95
    assert FLOC().fit(np.ones((30, 10))).summary().empty


def test_n_clusters_keeps_the_strongest_and_init_starts_the_search():
    X, rows, columns = make_biclusters((400, 50), 3, random_state=0)
    every, best = FLOC(random_state=0).fit(X), FLOC(2, random_state=0).fit(X)
    np.testing.assert_array_equal(best.rows_, every.rows_[:2])
    half = rows[:1] & (np.arange(400) % 2 == 0), columns[:1]
    assert metrics.consensus(FLOC(init=half).fit(X), (rows[:1], columns[:1])) > 0.95


@pytest.mark.parametrize("size", [15, 20, 25])
def test_published_planted_matrices(data, size):
    stem = data / f"planted/square_{size}_{size}_typeV_data1"
    X = pd.read_csv(f"{stem}.txt.gz", sep="\t", index_col=0).to_numpy()
    i, j = (np.random.default_rng(0).permutation(length) for length in X.shape)
    blocks = np.arange(size // 5)[:, None]
    model = FLOC(random_state=0).fit(X[np.ix_(i, j)])
    assert metrics.consensus(model, (i // size == blocks, j // size == blocks)) >= 0.99


@pytest.mark.parametrize(
    "name",
    ["yeast/yeast.tsv", "expression_files/all_aml_train.gct", "expression_files/Dunham2002.pcl"],
)
def test_real_data_gives_neither_nothing_nor_everything(data, name):
    matrix = gingham.read_matrix(data / name)
    model = FLOC(random_state=0).fit(matrix)
    assert 0 < (model.rows_.T @ model.columns_).mean() < 0.5
