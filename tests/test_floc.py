"""FLOC without a threshold: it finds what was planted, and nothing in noise."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.datasets import make_biclusters as make_diagonal

import gingham
from gingham import FLOC, ChengChurch, metrics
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
        model = FLOC(random_state=seed).fit(X)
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
    "replicates": lambda g, n, m: g.normal(g.normal(size=(n, m))[:, np.arange(m) // 4]),
    "close pairs": lambda g, n, m: g.normal(3 * g.normal(size=(n, m))[:, np.arange(m) // 2]),
    "every column twice": lambda g, n, m: g.normal(size=(n, m // 2)).repeat(2, axis=1),
}


@pytest.mark.parametrize("kind", NULLS)
def test_finds_nothing_in_noise(kind):
    shapes = [(12, 8)] * 10 + [(100, 50)] * 6 + [(400, 30)] * 3 + [(1500, 12)]
    noise = (NULLS[kind](np.random.default_rng(s), *shape) for s, shape in enumerate(shapes))
    assert sum(FLOC(random_state=0).fit(X).n_clusters_ > 0 for X in noise) <= 1


@pytest.mark.parametrize("seed", range(5))
def test_a_module_alone_stands_out_from_uneven_replicates(seed):
    rng = np.random.default_rng(seed)
    conditions = np.repeat(np.arange(24), rng.integers(2, 5, 24))
    X = rng.normal(rng.normal(size=(1000, 24))[:, conditions], 0.5)
    rows, columns = np.arange(1000) < 40, conditions < 6
    model = FLOC(random_state=0).fit(X + 4 * np.outer(rows, columns))
    assert model.columns_.tolist() == [columns.tolist()]
    # With 24 conditions, a few other rows follow the module by chance.
    assert model.rows_[0, rows].all()
    assert model.rows_[0, ~rows].mean() < 0.02


@pytest.mark.parametrize("noise", [0, 1])
@pytest.mark.parametrize(("count", "size"), [(5, (12, 6)), (4, (100, 4))])
def test_the_columns_of_narrow_blocks_are_not_taken_for_replicates(count, size, noise):
    X = np.random.default_rng(0).normal(np.kron(5 * np.eye(count), np.ones(size)), noise)
    rows = np.eye(count, dtype=bool).repeat(size[0], axis=1)
    assert sorted(FLOC(random_state=0).fit(X).rows_.tolist()) == sorted(rows.tolist())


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


def test_n_clusters_keeps_the_first_and_init_starts_the_search():
    X, rows, columns = make_biclusters((400, 50), 3, random_state=0)
    every, best = FLOC(random_state=0).fit(X), FLOC(2, random_state=0).fit(X)
    np.testing.assert_array_equal(best.rows_, every.rows_[:2])
    half = rows[:1] & (np.arange(400) % 2 == 0), columns[:1]
    assert metrics.consensus(FLOC(init=half).fit(X), (rows[:1], columns[:1])) > 0.95


def modules(shape=(400, 80), seed=0):
    """Rows 0 to 39 rise on 15 columns, the last ten of them mirrored; rows 40 to 69 fall on 20."""
    rng = np.random.default_rng(seed)
    weights, activities = np.zeros((2, shape[0])), np.zeros((2, shape[1]))
    weights[0, :40] = np.linspace(3, 7, 40) * np.where(np.arange(40) < 30, 1, -1)
    weights[1, 40:70] = -4
    activities[0, :15] = activities[1, 30:50] = 1
    X = rng.normal(rng.normal(8, 2, (shape[0], 1)), 1, shape) + weights.T @ activities
    return pd.DataFrame(X).add_prefix("g", axis=0).add_prefix("s"), weights, activities


def test_kinds_weights_and_activities_are_those_planted():
    X, weights, activities = modules()
    model = FLOC(random_state=0).fit(X)
    order = np.argsort(model.rows_.argmax(axis=1))
    assert model.kinds_[order].tolist() == ["raised", "lowered"]
    np.testing.assert_array_equal(model.columns_[order], activities != 0)
    np.testing.assert_array_equal(np.sign(model.row_weights_[order]), np.sign(weights))
    np.testing.assert_allclose(model.row_weights_[order], weights, atol=1)
    np.testing.assert_allclose(model.column_activities_[order], activities, atol=0.25)
    assert model.stabilities_.min() > 0.9
    assert model.why_none_ is None
    names = model.get_names(order[0])[0]
    assert pd.Series(abs(model.row_weights_[order[0]]), X.index)[names].is_monotonic_decreasing


def test_a_pattern_at_the_usual_level_is_coherent_and_noise_is_unstable():
    X, *_ = make_biclusters((300, 40), 2, random_state=0)
    model = FLOC(random_state=0).fit(X)
    assert model.kinds_.tolist() == ["coherent"] * 2
    noise = np.random.default_rng(0).normal(size=X.shape)
    forced = ChengChurch(3, 0.5, random_state=0).fit(noise)
    assert forced.stabilities_.max() < 0.5 < model.stabilities_.min()


def test_an_activity_that_goes_both_ways_keeps_both_its_tails():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 100))
    X[:40, :24] += rng.uniform(1.5, 2.5, (40, 1)) * np.tile([-1, 1], 12)
    model = FLOC(random_state=0).fit(X)
    assert model.kinds_.tolist() == ["coherent"]
    assert [list(lines) for lines in model.get_indices(0)] == [list(range(40)), list(range(24))]


def test_activities_of_new_columns_match_rows_by_name():
    (X, *_), (other, _, planted) = modules(), modules(seed=1)
    model = FLOC(random_state=0).fit(X)
    np.testing.assert_allclose(model.activities(X), model.column_activities_, atol=1e-9)
    np.testing.assert_allclose(model.activities(sp.csr_array(X)), model.activities(X))
    new = other.sub(other.iloc[:, 50:].mean(axis=1) - X.iloc[:, 50:].mean(axis=1), axis=0) + 3
    some = new.sample(frac=0.7, random_state=0).mask(lambda frame: frame > 17)
    order = np.argsort(model.rows_.argmax(axis=1))
    np.testing.assert_allclose(model.activities(some)[order], planted, atol=0.35)
    np.testing.assert_allclose(model.activities(some[["s3"]]), model.activities(some)[:, [3]])
    assert np.isnan(model.activities(X[:40])[order[1]]).all()
    for wrong, cause in [
        (X.add_prefix("x", axis=0), "lacks (\\d+) of the \\1 rows of the model"),
        (X.to_numpy()[:9], "9 unnamed rows"),
        (X.iloc[[0, 0, 1]], "repeat"),
    ]:
        with pytest.raises(ValueError, match=cause):
            model.activities(wrong)


def test_a_batch_is_not_reported_and_the_rest_still_is():
    X, weights, _ = modules()
    batch = pd.Series(np.where(np.arange(80) % 3, "a", "b"), X.columns)
    X.iloc[100:160] += 4 * (batch == "b").to_numpy()
    assert FLOC(random_state=0).fit(X).n_clusters_ == 3
    model = FLOC(random_state=0).fit(X, batch=batch[::-1])
    assert sorted(model.rows_.tolist()) == sorted((weights != 0).tolist())
    for parameters, labels, cause in [
        ({}, batch.to_numpy()[1:], "each of the 80 columns"),
        ({}, batch.where(batch == "b"), "no label for column 's1'"),
        ({"max_residue": 1}, batch, "max_residue='auto'"),
    ]:
        with pytest.raises(ValueError, match=cause):
            FLOC(**parameters).fit(X, batch=labels)


def test_says_why_nothing_was_found():
    X, *_ = modules()
    assert "shuffled" in FLOC().fit(X[100:]).why_none_
    assert "only 3 columns" in FLOC().fit(X.iloc[:, 60:63]).why_none_
    assert "limits on size" in FLOC(min_row_variance=50).fit(X).why_none_
    assert "batches" in FLOC().fit(X, batch=np.arange(80)).why_none_


@pytest.mark.parametrize("width", [4, 6])
def test_a_few_samples_show_a_strong_response(width):
    rng = np.random.default_rng(0)
    X = rng.normal(rng.normal(8, 2, (3000, 1)), 0.2, (3000, width))
    X[:300, : width // 2] += rng.uniform(1, 3, (300, 1))
    model = FLOC(random_state=0).fit(X)
    assert model.rows_[0, :300].sum() >= 0.95 * model.rows_[0].sum() > 100
    assert model.get_indices(0)[1].tolist() == list(range(width // 2))


def test_plain_blocks():
    X, *truth = make_diagonal((200, 150), 4, noise=5, random_state=0)
    assert metrics.consensus(FLOC().fit(X), truth) > 0.95
    rows, columns = np.arange(60) < 15, np.arange(40) < 8
    assert metrics.consensus(FLOC().fit(np.outer(rows, columns)), (rows, columns)) == 1


def test_simulated_modules(workloads):
    for shift in 1.5, 5:
        X, *truth = workloads.raised_blocks(1, shift)
        assert metrics.consensus(FLOC(random_state=0).fit(X), truth) > 0.9
    counts, *truth = workloads.marker_counts(1)
    X = np.log1p(counts / counts.sum(axis=0) * np.median(counts.sum(axis=0)))
    assert metrics.consensus(FLOC(random_state=0).fit(X), truth) > 0.9
    X, *truth = workloads.factors(1)
    assert metrics.consensus(FLOC(random_state=0).fit(X), truth) > 0.7
    nulls = [*workloads.noise(1).values(), workloads.switched_genes(1)]
    assert not any(FLOC(random_state=0).fit(X).n_clusters_ for X in nulls)


@pytest.mark.parametrize(
    "name",
    [
        "narrow_100_10",
        "overlap_9_9",
        "square_15_15_typeV",
        "square_25_25_typeV",
        *(f"square_20_20_type{kind}" for kind in ("I", "IV", "V", "VI")),
    ],
)
def test_published_planted_matrices(data, real, name):
    X, *truth = real.planted(data / f"planted/{name}_data1.txt.gz", 0)
    least = 0.99 if name.endswith("typeV") else 0.9
    assert metrics.consensus(FLOC(random_state=0).fit(X), truth) >= least


def test_regulons_are_found_in_any_order_and_vanish_when_shuffled(data, real):
    folder = data / "expression/saureus_precise"
    X = real.expression(folder)
    model = FLOC(random_state=0).fit(X)
    assert real.score_modules(folder, X, model.rows_)["f1"] > 0.27
    backwards = FLOC(20, random_state=1).fit(X.iloc[::-1, ::-1])
    restored = [mask[:, ::-1] for mask in backwards.biclusters_]
    assert metrics.consensus([mask[:20] for mask in model.biclusters_], restored) > 0.9
    assert FLOC(random_state=0).fit(real.permuted(X, 0)).n_clusters_ == 0


def test_tumour_classes_are_found_and_carry_over_to_new_samples(data, real):
    folder = data / "expression/souto_khan-2001"
    X = real.expression(folder)
    assert real.score_classes(folder, X, FLOC(random_state=0).fit(X).columns_)["jaccard"] > 0.8
    classes = pd.get_dummies(pd.read_csv(folder / "samples.tsv", sep="\t")["class"][1::2]).T
    activities = FLOC(random_state=0).fit(X.iloc[:, ::2]).activities(X.iloc[:, 1::2])
    assert np.corrcoef(classes, activities)[:4, 4:].max(axis=1).mean() > 0.8


@pytest.mark.parametrize(
    "name",
    ["yeast/yeast.tsv", "expression_files/all_aml_train.gct", "expression_files/Dunham2002.pcl"],
)
def test_real_files_give_what_they_claim_and_their_shuffles_nothing(data, name):
    raw = gingham.read_matrix(data / name).values
    X = np.log2(raw.clip(100)) if name.endswith(".gct") else raw
    model = FLOC(10, random_state=0).fit(X)
    assert model.n_clusters_ == 10
    standard = pd.DataFrame(X.T).pipe(lambda rows: (rows - rows.mean()) / rows.std()).T
    for weights, columns, kind in zip(
        model.row_weights_, model.columns_, model.kinds_, strict=True
    ):
        level = standard.mul(np.sign(weights), axis=0)[weights != 0].mean()
        shift = level[columns].mean() - level[~columns].mean()
        if kind == "coherent":
            assert level[columns].std() > 1.5 * level[~columns].std()
        else:
            assert shift > 0.7
    assert FLOC(random_state=0).fit(np.random.default_rng(0).permuted(X, axis=1)).n_clusters_ == 0
