"""Several tables that share their rows."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from gingham import LatentBlockModel, MultipleLatentBlockModel
from gingham.datasets import make_blocks, make_shared_blocks
from gingham.metrics import icl

FAMILIES = ["bernoulli", "poisson", "gaussian", "categorical"]


def fit(X, *counts, **parameters):
    return MultipleLatentBlockModel(*counts, random_state=0, **parameters).fit(X)


@pytest.mark.parametrize(
    "parameters",
    [{}, {"search": "bikm1"}, {"search": "greedy"}]
    + [{"algorithm": own} for own in ("vem", "sem-gibbs", "gibbs")],
)
def test_tables_of_every_family_are_searched_together(parameters):
    tables, rows, columns = make_shared_blocks(
        150, (30, 40, 20, 25), (4, 2, 3, 2, 3), family=FAMILIES, missing=0.1, random_state=0
    )
    model = fit(tables, **parameters)
    assert model.family_ == ["bernoulli", "poisson", "gaussian", "ordinal"]
    assert (model.n_row_clusters_, model.n_column_clusters_) == (4, [2, 3, 2, 3])
    assert adjusted_rand_score(rows, model.row_labels_) > 0.95
    assert min(map(adjusted_rand_score, columns, model.column_labels_)) > 0.9
    np.testing.assert_array_equal(model.predict(tables), model.row_labels_)
    assert len(model.summary()) == 4 * 10
    assert model.transform(tables).shape == (150, len(model.get_feature_names_out()))


def test_one_table_is_the_plain_model():
    X = make_blocks(family="poisson", random_state=1).X
    assert fit([X]).icl_ == fit(X).icl_ == LatentBlockModel(random_state=0).fit(X).icl_


def test_icl_agrees_with_the_independent_scorer(judge):
    tables = make_shared_blocks(density=0.1, random_state=2).X
    model = fit(tables, block_prior=(2, 100))
    expected = judge.bernoulli_icl(tables, model.row_labels_, model.column_labels_, beta=(2, 100))
    assert model.icl_ == pytest.approx(expected, rel=1e-12)


def test_settings_can_differ_by_table():
    tables, rows, columns = make_shared_blocks(contrast=1.5, random_state=3)
    model = fit(tables, 4, [5, (1, 4)], family=["auto", "poisson"], block_prior={0: (2, 3)})
    assert model.n_column_clusters_[0] == 5
    assert model.family_ == ["bernoulli", "poisson"]
    assert model.block_prior_ == [(2, 3), (1, 0.01)]
    assert model.coarsen(2, [3, None]).block_parameters_[0].shape == (2, 3)
    assert fit(tables, init=(rows, columns)).icl_ >= icl(tables, rows, columns)


def test_frames_are_aligned_by_row_name():
    names = [f"case {i}" for i in range(200)]
    first, second = (pd.DataFrame(X, names) for X in make_shared_blocks(200, random_state=4).X)
    model = fit([first, second.sample(frac=1, random_state=0)])
    assert model.icl_ == fit([first, second]).icl_
    assert list(model.row_names_) == names


def test_frames_join_on_the_union_of_their_rows():
    names = [f"case {i}" for i in range(200)]
    first, second = (pd.DataFrame(X, names) for X in make_shared_blocks(200, random_state=4).X)
    model = fit([first.iloc[:-5], second.iloc[5:]])
    assert list(model.row_names_) == names
    filled = fit([first.iloc[:-5].reindex(names), second.iloc[5:].reindex(names)])
    assert model.icl_ == pytest.approx(filled.icl_)


@pytest.mark.parametrize(
    ("tables", "parameters", "message"),
    [
        ([np.eye(3), np.eye(4)], {}, "share their rows"),
        ([np.eye(3)] * 2, {"n_column_clusters": [2]}, "1 entries for 2 tables"),
        ([np.eye(3)] * 2, {"family": ["auto", "normal"]}, "family must be"),
        ([np.eye(3)] * 2, {"block_prior": {2: (1, 1)}}, "names table 2"),
        ([], {}, "2D array"),
    ],
)
def test_bad_input_is_refused_with_its_cause(tables, parameters, message):
    with pytest.raises(ValueError, match=message):
        fit(tables, **parameters)


def survey(size=400):
    rng = np.random.default_rng(5)
    group = rng.integers(2, size=size)

    def answers(levels):
        leaning = np.where(group, levels[0], levels[-1])
        return np.where(rng.random(size) < 0.6, leaning, rng.choice(levels, size))

    columns = {
        "income": rng.normal(30_000 + 20_000 * group, 8_000),
        "trust": answers([1, 2, 3, 4, 5]),
        "region": answers(["north", "east", "south"]),
        "age": rng.normal(60 - 20 * group, 8).astype(int),
        "owner": answers([True, False]),
        "hope": answers([1, 2, 3, 4, 5]),
        "visits": rng.poisson(1 + 4 * group),
        "vote": pd.Categorical(answers(["yes", "no"])),
    }
    return pd.DataFrame(columns), group


def test_a_mixed_frame_is_split_by_type_and_levels():
    frame, group = survey()
    model = fit(frame)
    assert dict(zip(map(tuple, model.column_names_), model.family_, strict=True)) == {
        ("income", "age"): "gaussian",
        ("trust", "hope"): "ordinal",
        ("region",): "categorical",
        ("owner",): "bernoulli",
        ("visits",): "poisson",
        ("vote",): "categorical",
    }
    assert adjusted_rand_score(group, model.row_labels_) > 0.9
    np.testing.assert_array_equal(model.predict(frame.iloc[:5]), model.row_labels_[:5])
    rescaled = fit(frame.assign(income=frame["income"] / 1000 + 7))
    np.testing.assert_array_equal(rescaled.row_labels_, model.row_labels_)


def test_a_mixed_frame_is_imputed_in_its_own_terms():
    frame, group = survey()
    model, row = fit(frame), int(np.argmax(group))
    gappy = frame.copy()
    gappy.loc[row, ["income", "region"]] = np.nan
    filled = model.impute(gappy)
    assert list(filled.columns) == list(frame.columns)
    assert filled.loc[row, "region"] == "north"
    by_cluster = frame["income"].groupby(model.row_labels_).mean()
    expected = model.predict_proba(gappy)[row] @ by_cluster
    assert filled.loc[row, "income"] == pytest.approx(expected, rel=1e-3)
    np.testing.assert_allclose(filled["age"], frame["age"])
