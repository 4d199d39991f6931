"""Estimators on disk, as their class's name and their attributes."""

from __future__ import annotations

import os
from operator import attrgetter
from typing import Any

from sklearn.base import BaseEstimator

import gingham
from gingham._io.files import FileError, reading
from gingham._io.saved.archive import read_archive, write_archive

# A file can name only these.
_ESTIMATORS = (
    "FLOC",
    "ChengChurch",
    "LatentBlockModel",
    "MultipleLatentBlockModel",
    "preprocessing.Preprocessor",
)


def save(model: BaseEstimator, path: str | os.PathLike[str]) -> None:
    """Save an estimator, fitted or not, with its names.

    The file is a zip of JSON and arrays, never a pickle. It replaces any file at `path` in one
    step. ``.gingham`` is the usual suffix.
    """
    name = next((name for name in _ESTIMATORS if name.endswith(type(model).__name__)), None)
    if name is None or type(model) is not attrgetter(name)(gingham):
        raise ValueError(f"only gingham's estimators can be saved, not {type(model).__name__}")
    parameters = model.get_params(deep=False)
    fitted = {key: value for key, value in vars(model).items() if key not in parameters}
    write_archive(path, {"estimator": name, "parameters": parameters, "fitted": fitted})


def load(path: str | os.PathLike[str]) -> Any:
    """The estimator that `save` wrote. No code in the file can run.

    Raises
    ------
    ValueError
        If the file is damaged or comes from a newer gingham.
    """
    state = read_archive(path)
    with reading(path, "a saved gingham model"):
        if state["estimator"] not in _ESTIMATORS:
            raise _too_new(path, state["estimator"])
        model = attrgetter(state["estimator"])(gingham)()
        if unknown := state["parameters"].keys() - model.get_params(deep=False):
            raise _too_new(path, min(unknown))
        if taken := [key for key in state["fitted"] if hasattr(type(model), key)]:
            raise ValueError(f"it would replace the method {taken[0]!r}")
        vars(model).update(state["fitted"], **state["parameters"])
    return model


def _too_new(path: object, name: object) -> FileError:
    return FileError.at(path, None, f"{name!r} is unknown to this gingham; a newer one saved it")
