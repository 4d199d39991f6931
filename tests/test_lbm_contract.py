"""Every family works through every interface, and odd input gives a result or a ValueError."""

import traceback
import warnings
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.exceptions import ConvergenceWarning

import gingham
from commands import run, write
from gingham import LatentBlockModel, MultipleLatentBlockModel, plot
from gingham._blocks.families import FAMILIES
from gingham.datasets import make_blocks
from gingham.metrics import coclustering_ari, icl


@pytest.mark.usefixtures("workplace")
@pytest.mark.parametrize("family", FAMILIES)
def test_a_family_works_everywhere(family):
    truth, rows, columns = make_blocks(
        (90, 40), (3, 2), family=family, contrast=1.5, random_state=0
    )
    gaps = np.random.default_rng(0).random(truth.shape) < 0.1
    X = np.where(gaps, np.nan, truth)
    model = LatentBlockModel(family=family, algorithm="gibbs", random_state=0).fit(X)
    assert coclustering_ari(rows, columns, model.row_labels_, model.column_labels_) > 0.9
    assert (model.family_, model.block_means_.shape) == (family, (3, 2))
    assert model.block_intervals_.shape == (*model.block_parameters_.shape, 2)
    assert len(model.summary()) == 6
    assert model.icl_ == pytest.approx(
        icl(X, model.row_labels_, model.column_labels_, family=family)
    )

    np.testing.assert_array_equal(model.predict(X), model.row_labels_)
    assert model.score(X) > model.coarsen(1, 1).score(X)
    assert model.transform(X).shape == (90, len(model.get_feature_names_out()))
    filled = model.impute(X)
    assert np.abs(filled - truth).mean() < np.abs(model.coarsen(1, 1).impute(X) - truth).mean()
    sure = gaps & (model.predict_proba(X).max(axis=1) > 1 - 1e-6)[:, None]
    np.testing.assert_allclose(filled[sure], model.predict_cells(*np.nonzero(sure)), rtol=1e-3)
    assert set(model.markers(X, top=2)["cluster"]) == {0, 1, 2}
    assert model.overview(X).n_row_clusters_ > 1

    gingham.save(model, "model.gingham")
    np.testing.assert_array_equal(gingham.load("model.gingham").impute(X), filled)
    plt.switch_backend("agg")
    assert plot.blocks(model).images[0].get_array().shape == (3, 2)
    assert plot.reordered(model, X).images
    plt.close("all")
    write(X, "x.csv")
    found = run(f"cocluster x.csv --family {family} -o out --json")
    assert (found["family"], found["n_row_clusters"]) == (family, 3)


def odd_columns(rng, n):
    """Ways to make a column."""
    normal = rng.normal(size=n)
    return [
        lambda: normal,
        lambda: np.exp(8 * normal),
        lambda: normal * 10.0 ** rng.integers(-200, 200),
        lambda: 1e15 + np.round(normal),
        lambda: np.where(np.arange(n) == 0, rng.choice([1e9, -1e30, 1e300, np.inf]), normal),
        lambda: np.full(n, rng.choice([0, 1, 7.5, np.nan])),
        lambda: 1.0 * (normal > 1),
        lambda: rng.integers(1, 6, n).astype(float),
        lambda: rng.poisson(rng.choice([0.05, 3, 1e6]), n).astype(float),
        lambda: np.floor(rng.exponential(size=n) ** 6),
        lambda: np.maximum(normal - 1, 0),
    ]


def odd_table(rng):
    n, width = rng.choice([1, 2, 5, 12, 60]), rng.choice([1, 2, 3, 7, 20])
    kinds = rng.choice(11, rng.choice([1, 1, 2, 5]))
    X = np.stack([odd_columns(rng, n)[rng.choice(kinds)]() for _ in range(width)], axis=1)
    X[rng.random(X.shape) < rng.choice([0, 0, 0.2, 0.8])] = np.nan
    if rng.random() < 0.2:
        X[0] = rng.choice([0, np.nan])
    return X


def odd_fit(seed):
    rng = np.random.default_rng(seed)
    X, estimator = odd_table(rng), LatentBlockModel
    if rng.random() < 0.35:
        X, estimator = pd.DataFrame(X).add_prefix("c"), MultipleLatentBlockModel
        for name in range(rng.integers(3)):
            X[f"text {name}"] = rng.choice(
                ["yes", None, "no", "maybe"][: rng.integers(1, 5)], len(X)
            )
    elif rng.random() < 0.3:
        X = sp.csr_array(X)
    choices = {
        "n_row_clusters": [1, 2, 20, (2, 30)],
        "n_column_clusters": [1, 2],
        "family": list(FAMILIES),
        "margins": [False],
        "dispersion": [1e-30, 1, 1e30],
        "scaling": ["original", "standard", "ranks"],
        "absent": ["missing"],
        "algorithm": ["vem", "sem-gibbs", "gibbs"],
        "search": ["bikm1", "greedy"],
        "criterion": ["bic"],
    }
    chosen = {name: values[rng.integers(len(values))] for name, values in choices.items()}
    chosen = {name: value for name, value in chosen.items() if rng.random() < 0.2}
    labels = {name: rng.integers(-1, 2, X.shape[0]) for name in ("known_rows", "batch")}
    labels = {name: value for name, value in labels.items() if rng.random() < 0.15}
    return estimator(random_state=seed, **chosen), X, labels


def raiser(error):
    return Path(traceback.extract_tb(error.__traceback__)[-1].filename)


def check_odd_fit(seed):
    model, X, labels = odd_fit(seed)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        try:
            model.fit(X, **labels)
            results = [model.icl_, model.bic_, model.predict_proba(X), model.transform(X)]
            results += [model.score(X), model.overview(X).icl_, model.markers(X)["effect"]]
            model.impute(X)
        except ValueError as error:
            # One from numpy or SciPy would name no cause that a user could act on.
            assert raiser(error).is_relative_to(Path(gingham.__file__).parent), seed  # noqa: PT017
            return error
    assert all(np.isfinite(np.asarray(result, float)).all() for result in results), seed
    return None


@pytest.mark.parametrize("batch", range(4))
def test_odd_tables_give_a_result_or_a_value_error(batch):
    errors = [check_odd_fit(seed) for seed in range(50 * batch, 50 * (batch + 1))]
    assert errors.count(None) > 20


def test_a_text_column_with_one_answer_changes_nothing():
    X = make_blocks((300, 12), (20, 3), family="categorical", contrast=3, random_state=0).X
    survey = pd.DataFrame(X.astype(int).astype(str)).add_prefix("q")
    model = MultipleLatentBlockModel(20, random_state=0).fit(survey.assign(consent="yes"))
    # A row that alone keeps one of the twenty clusters from emptying may be likelier elsewhere.
    free = np.bincount(model.row_labels_)[model.row_labels_] > 1
    predicted = model.predict(survey.assign(consent="yes"))
    np.testing.assert_array_equal(predicted[free], model.row_labels_[free])
    labels = model.row_labels_, model.column_labels_[0]
    assert model.icl_ == pytest.approx(icl(survey, *labels))


def test_scores_beyond_single_precision_are_refused():
    counts = make_blocks(family="poisson", random_state=0).X
    with pytest.raises(ValueError, match="beyond single precision"):
        LatentBlockModel(dispersion=1e-30).fit(counts * 1e10)
