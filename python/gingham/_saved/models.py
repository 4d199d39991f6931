"""Estimators on disk, as their class's name, their parameters and the fields of their schema."""

from __future__ import annotations

import os
from operator import attrgetter
from typing import Any

from sklearn.base import BaseEstimator

import gingham
from gingham._io.archive import read_archive, write_archive
from gingham._io.files import FileError, reading
from gingham._saved import biclusters, blocks, preprocessor
from gingham.pharmacovigilance._reports import Reports
from gingham.pharmacovigilance.readers.saved import record_reports, restore_reports

# A file can name only these.
_SCHEMAS = {
    "FLOC": biclusters.FLOC,
    "ChengChurch": biclusters.CHENG_CHURCH,
    "LatentBlockModel": blocks.BLOCK_MODEL,
    "MultipleLatentBlockModel": blocks.BLOCK_MODEL,
    "StochasticBlockModel": blocks.NETWORK,
    "preprocessing.Preprocessor": preprocessor.PREPROCESSOR,
}


def save(
    model: BaseEstimator | Reports,
    path: str | os.PathLike[str],
    *,
    preparation: BaseEstimator | None = None,
) -> None:
    """Save an estimator, fitted or not, with its names, or `pharmacovigilance.Reports`.

    The file is a zip of JSON and arrays, never a pickle. It replaces any file at `path` in one
    step. ``.gingham`` is the usual suffix. `preparation` is the fitted `Preprocessor` that the
    model's data went through, for ``gingham apply`` to repeat.
    """
    if isinstance(model, Reports):
        write_archive(path, {"reports": record_reports(model)})
        return
    extra = {} if preparation is None else {"preparation": _state_of(preparation)}
    write_archive(path, _state_of(model) | extra)


def load(path: str | os.PathLike[str]) -> Any:
    """The estimator or the reports that `save` wrote. No code in the file can run.

    Raises
    ------
    ValueError
        If the file is damaged or comes from a newer gingham.
    """
    return load_with_preparation(path)[0]


def load_with_preparation(path: str | os.PathLike[str]) -> tuple[Any, Any]:
    """The estimator, and its `Preprocessor` or None."""
    version, state = read_archive(path)
    with reading(path, "a saved gingham model"):
        if "reports" in state:
            return restore_reports(state["reports"]), None
        model, preparation = _restored(path, version, state), state.get("preparation")
        return model, preparation and _restored(path, version, preparation)


def _state_of(model: BaseEstimator) -> dict[str, Any]:
    name = next((name for name in _SCHEMAS if name.endswith(type(model).__name__)), None)
    if name is None or type(model) is not attrgetter(name)(gingham):
        raise ValueError(f"only gingham's estimators can be saved, not {type(model).__name__}")
    parameters, fitted = model.get_params(deep=False), _SCHEMAS[name].record(model)
    return {"estimator": name, "parameters": parameters, "fitted": fitted}


def _restored(path: object, version: int, state: dict[str, Any]) -> Any:
    if state["estimator"] not in _SCHEMAS:
        raise _too_new(path, state["estimator"])
    model = attrgetter(state["estimator"])(gingham)()
    if unknown := state["parameters"].keys() - model.get_params(deep=False):
        raise _too_new(path, min(unknown))
    schema = _SCHEMAS[state["estimator"]]
    record = schema.migrated(state["fitted"], version)
    if unknown := record.keys() - schema.fields.keys():
        raise _too_new(path, min(unknown))
    schema.restore(model.set_params(**state["parameters"]), record)
    return model


def _too_new(path: object, name: object) -> FileError:
    return FileError.at(path, None, f"{name!r} is unknown to this gingham; a newer one saved it")
