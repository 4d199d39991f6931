"""The preprocessing steps, held to their definitions in pandas."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import clone, config_context
from sklearn.datasets import make_biclusters
from sklearn.utils.estimator_checks import check_estimator

from gingham import LabelledMatrix
from gingham.preprocessing import Preprocessor, is_raw_counts


@pytest.fixture
def counts():
    rng = np.random.default_rng(0)
    return rng.poisson(rng.lognormal(0, 2, (300, 1)) * rng.uniform(0.5, 2, 12)).astype(float)


@pytest.mark.parametrize("layout", [np.array, np.asfortranarray, sp.csc_array, pd.DataFrame])
@pytest.mark.parametrize("standardize", [False, True])
def test_steps_match_their_definitions(counts, layout, standardize, monkeypatch):
    monkeypatch.setattr("gingham._expression._BAND_CELLS", 500)
    counts[::7, 3] = np.nan
    frame = pd.DataFrame(counts)
    expected = np.log2(1e6 * frame / frame.sum() + 1)[(frame > 0).sum(axis=1) >= 3]
    expected = expected.loc[expected.var(axis=1, ddof=0).nlargest(50).index].sort_index()
    if standardize:
        expected = ((expected.T - expected.T.mean()) / expected.T.std(ddof=0)).T
    step = Preprocessor(
        counts_per=1e6, log=True, min_detected=3, most_variable=50, standardize=standardize
    )
    X = layout(counts)
    result = step.fit_transform(X)
    assert sp.issparse(result) == (sp.issparse(X) and not standardize)
    assert_allclose(result.toarray() if sp.issparse(result) else result, expected, atol=1e-10)
    assert_array_equal(step.kept_rows_, expected.index)
    assert_array_equal(X.toarray() if sp.issparse(X) else X, counts)


def test_faint_markers_stand_above_the_trend():
    rng = np.random.default_rng(0)
    means = np.repeat(rng.lognormal(-1.5, 1.5, (1000, 1)), 2000, axis=1)
    means[:20] = np.where(np.arange(2000) < 100, 2, 0.1)
    X = sp.csr_array(rng.poisson(means))
    steps = Preprocessor(counts_per=700, log=True, most_variable=100)
    assert (steps.fit(X).kept_rows_ < 20).sum() == 0
    assert (steps.set_params(above_trend=True).fit(X).kept_rows_ < 20).sum() == 20


def test_log_makes_no_gaps_unasked():
    X = np.array([[-5.0, 0, 4], [16, 32, np.nan]])
    with pytest.raises(ValueError, match=r"2 values \(33%\) are not positive"):
        Preprocessor(log=True).fit_transform(X)
    floored = Preprocessor(floor=2, log=True).fit_transform(X)
    assert_array_equal(floored, [[1, 1, 2], [4, 5, np.nan]])
    asked = Preprocessor(log=True, nonpositive="missing").fit_transform(X)
    assert_array_equal(asked, [[np.nan, np.nan, 2], [4, 5, np.nan]])
    assert_array_equal(Preprocessor(log=True).fit_transform([[0, 3]]), [[0, 2]])


def test_degenerate_rows_and_columns_stay_finite():
    X = np.array([[0.1, 0.1, 0.1], [0, 0, 0], [np.nan] * 3])
    assert_array_equal(Preprocessor(standardize=True).fit_transform(X), X * 0)
    assert_array_equal(Preprocessor(counts_per=10).fit_transform([[0, 2]]), [[0, 10]])


def test_names_annotations_and_notes_carry_through():
    info = pd.DataFrame({"symbol": ["A", "B"]}, ["a", "b"])
    matrix = LabelledMatrix(
        np.array([[1, 1], [1, 9]]), info.index, ["x", "y"], info, notes=["read"]
    )
    result = Preprocessor(most_variable=1).fit_transform(matrix)
    assert result.row_info.to_dict() == {"symbol": {"b": "B"}}
    assert result.notes == ["read", "kept the 1 most variable of 2 rows"]
    assert matrix.notes == ["read"]


def test_raw_counts_are_told_from_other_whole_numbers(counts):
    rng = np.random.default_rng(1)
    assert is_raw_counts(counts)
    assert is_raw_counts(sp.csr_array(counts))
    assert not is_raw_counts(np.log1p(counts))
    assert not is_raw_counts(rng.normal(300, 60, (200, 10)).round())
    assert not is_raw_counts(rng.integers(1, 6, (200, 10)))
    assert not is_raw_counts(rng.random((200, 10)) < 0.02)


def test_each_kind_of_expression_gets_its_steps(counts):
    rng = np.random.default_rng(1)
    levels = rng.lognormal(6, 1.5, (300, 1)) * rng.lognormal(0, 0.3, (300, 12))

    def steps(X):
        parameters = Preprocessor.for_expression(X).get_params()
        return [name for name in ("floor", "counts_per", "log") if parameters[name]]

    assert steps(counts) == steps(counts * 1.37) == ["counts_per", "log"]
    assert steps(levels) == ["log"]
    assert steps(levels + rng.normal(0, 100, levels.shape)) == ["floor", "log"]
    with_a_code = np.where(rng.random(levels.shape) < 0.005, 9999, np.log2(levels))
    blocks = make_biclusters((200, 200), 5, noise=5, random_state=0)[0]
    for X in (
        np.log2(levels),
        np.log1p(counts),
        with_a_code,
        blocks,
        50 * rng.standard_t(2, (99, 9)),
    ):
        assert steps(X) == []


@pytest.mark.parametrize("layout", [np.array, pd.DataFrame, LabelledMatrix])
def test_set_output_keeps_the_names_of_the_rows_kept(counts, layout):
    step = Preprocessor(log=True, most_variable=5).set_output(transform="pandas")
    result = step.fit_transform(layout(counts))
    assert clone(step).fit_transform(layout(counts)).equals(result)
    with config_context(transform_output="pandas"):
        assert Preprocessor(**step.get_params()).fit_transform(layout(counts)).equals(result)
    assert list(result.index) == list(step.kept_rows_)
    assert list(result) == list(step.get_feature_names_out()) == [f"x{j}" for j in range(12)]
    assert_allclose(result, np.log2(counts[step.kept_rows_] + 1))


@pytest.mark.filterwarnings("ignore")
def test_scikit_learn_conventions():
    check_estimator(Preprocessor(standardize=True))


def test_size_factors_level_the_usual_row_and_carry_over_to_new_columns():
    counts = np.outer(np.arange(1.0, 201), [1, 2, 3])
    counts[0, 0] = 1e5
    steps = Preprocessor(counts_per=1e6, size_factors=True)
    scaled = steps.fit_transform(counts)
    np.testing.assert_allclose(scaled[1:] / scaled[1:, :1], 1)
    again = Preprocessor(counts_per=1e6, size_factors=steps.reference_).fit_transform(counts[:, :1])
    np.testing.assert_allclose(again, scaled[:, :1])
    np.testing.assert_allclose(steps.fit_transform(counts[:50]).sum(axis=0), 1e6)
