"""Estimators survive saving and pickling, and files from earlier releases still open."""

import json
import pickle
import shutil
from dataclasses import is_dataclass

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, clone
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score

import gingham
import saved_blocks
from gingham._io.archive import VERSION, read_archive, write_archive
from gingham._saved import biclusters
from saved_models import CASES, FOLDER, behaviour


def assert_same(left, right):
    # The format has one kind of double.
    left, right = (float(side) if isinstance(side, float) else side for side in (left, right))
    assert type(left) is type(right)
    if isinstance(left, dict):
        assert left.keys() == right.keys()
        for key in left:
            assert_same(left[key], right[key])
    elif is_dataclass(left):
        assert_same(vars(left), vars(right))
    elif isinstance(left, list | tuple):
        for pair in zip(left, right, strict=True):
            assert_same(*pair)
    elif isinstance(left, pd.DataFrame):
        pd.testing.assert_frame_equal(left, right, check_exact=True)
    else:
        np.testing.assert_array_equal(left, right, strict=True)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.gingham"


def test_every_estimator_is_covered():
    public = {name: getattr(gingham, name) for name in gingham.__all__}
    classes = [own for own in public.values() if isinstance(own, type)]
    assert {own.__name__ for own in classes if issubclass(own, BaseEstimator)} <= CASES.keys()
    assert {file.stem for file in FOLDER.glob(f"format-{VERSION}/*.gingham")} == CASES.keys()


@pytest.mark.parametrize("name", CASES)
def test_round_trips(path, name):
    model, X = CASES[name]()
    for stage in clone(model), model.fit(X):
        gingham.save(stage, path)
        for copy in gingham.load(path), pickle.loads(pickle.dumps(stage)):
            assert type(copy) is type(model)
            assert_same(vars(copy), vars(stage))
    assert behaviour(gingham.load(path), X) == behaviour(model, X)


@pytest.mark.parametrize("family", ["bernoulli", "poisson", "gaussian", "categorical"])
def test_every_family_round_trips(path, family):
    X, rows, columns = gingham.datasets.make_blocks((40, 20), (2, 2), family=family, random_state=0)
    model = gingham.LatentBlockModel(2, 2, family=family, algorithm="gibbs", init=(rows, columns))
    gingham.save(model.fit(X), path)
    assert_same(vars(gingham.load(path)), vars(model))


@pytest.mark.parametrize(
    "file",
    sorted(FOLDER.glob("format-*/*.gingham")),
    ids=lambda file: f"{file.parent.name}/{file.stem}",
)
def test_kept_files_still_behave_as_they_did(file):
    found = behaviour(gingham.load(file), CASES[file.stem]()[1])
    for now, then in zip(found, json.loads(file.with_suffix(".json").read_text()), strict=True):
        then = pd.DataFrame(**then)
        pd.testing.assert_frame_equal(pd.DataFrame(**now)[then.columns], then, atol=1e-4)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"estimator": "save"}, "'save' is unknown"),
        ({"parameters": {"colour": 1}}, "'colour' is unknown to this gingham; a newer one"),
        ({"fitted": {"summary": 1}}, "'summary' is unknown"),
        ({"fitted": None}, "not a saved gingham model"),
    ],
)
def test_files_that_hold_something_else(path, change, message):
    gingham.save(gingham.FLOC(), path)
    write_archive(path, read_archive(path).state | change)
    with pytest.raises(ValueError, match=rf"model\.gingham: .*{message}"):
        gingham.load(path)


def test_pickles_are_neither_written_nor_read(path):
    with pytest.raises(ValueError, match="not KMeans"):
        gingham.save(KMeans(), path)
    path.write_bytes(pickle.dumps(gingham.FLOC()))
    with pytest.raises(ValueError, match=r"model\.gingham: not a whole gingham file"):
        gingham.load(path)


def kept_blocks(suffix):
    files = sorted(FOLDER.glob(f"*/blocks/*.{suffix}"))
    return pytest.mark.parametrize("file", files, ids=lambda file: f"{file.parts[-3]}/{file.stem}")


@kept_blocks("gingham")
def test_kept_block_models_give_the_answers_that_they_gave(file, path):
    gingham.save(gingham.load(file), path)
    X = saved_blocks.CASES[file.stem][1]()
    for model in gingham.load(file), gingham.load(path):
        found = saved_blocks.answers(model, X)
        for name, then in np.load(file.with_suffix(".npz")).items():
            if then.dtype.kind == "f":
                np.testing.assert_allclose(found[name], then, rtol=1e-4, atol=1e-4, err_msg=name)
            else:
                np.testing.assert_array_equal(found[name], then, err_msg=name)


def test_a_checkpoint_knows_the_order_of_its_rows(path):
    X = saved_blocks.CASES["counts"][1]()
    saved_blocks.fitted("counts", X, checkpoint=path)
    with pytest.raises(ValueError, match="not a checkpoint of this data"):
        saved_blocks.fitted("counts", X[::-1], checkpoint=path)


@kept_blocks("checkpoint")
def test_kept_checkpoints_resume_and_know_their_data(file, path):
    X, then = saved_blocks.CASES[file.stem][1](), np.load(file.with_suffix(".npz"))["labels"]
    shutil.copy(file, path)
    other = X.iloc[::-1].assign(age=X["age"].to_numpy()) if file.stem == "survey" else X[:, ::-1]
    with pytest.raises(ValueError, match="not a checkpoint of this data"):
        saved_blocks.fitted(file.stem, other, checkpoint=path)
    # With no time to search, only the checkpoint can supply the labels.
    with pytest.warns(ConvergenceWarning, match="max_time"):
        hurried = saved_blocks.fitted(file.stem, X, checkpoint=path, max_time=0)
    for model in hurried, saved_blocks.fitted(file.stem, X, checkpoint=path):
        assert adjusted_rand_score(then, model.row_labels_) > 0.85


def test_a_lowered_bicluster_of_format_2_gets_negative_weights():
    X = np.random.default_rng(0).normal(0, 0.3, (200, 20))
    X[:20, :5] -= 3
    model = gingham.FLOC(random_state=0).fit(X)
    record = biclusters.FLOC.record(model)
    then = {
        name: record[name] for name in record.keys() - {"row_q_values", "known_groups", "steps"}
    }
    then |= {name: -record[name] for name in ("row_weights", "column_activities", "baselines")}
    assert model.kinds_.tolist() == ["lowered"]
    assert_same(biclusters.FLOC.migrated(then, 2), record)
