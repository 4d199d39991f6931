"""Checking an estimator's parameters against the tables that it is given."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils._param_validation import Interval, StrOptions

from gingham._base.runtime import COMMON_CONSTRAINTS
from gingham._blocks.families import FAMILIES
from gingham._blocks.search import Bounds
from gingham._blocks.tables import Table

DEFAULT_BOUND = 100
MOST_CLUSTERS = 1_000
MOST_ITEMS = 2**31 - 1

_AUTO = StrOptions({"auto"})
_COUNT = [_AUTO, Interval(Integral, 1, None, closed="left"), tuple, list]
CONSTRAINTS: dict[str, list[Any]] = {
    "n_row_clusters": _COUNT,
    "n_column_clusters": _COUNT,
    "family": [StrOptions({"auto", *FAMILIES})],
    "margins": ["boolean"],
    "dispersion": [_AUTO, Interval(Real, 1e-30, 1e30, closed="both")],
    "absent": [StrOptions({"zero", "missing"})],
    "algorithm": [StrOptions({"vbayes", "vem", "sem-gibbs", "gibbs"})],
    "search": [StrOptions({"auto", "bikm1", "greedy"})],
    "criterion": [StrOptions({"icl", "bic"})],
    "proportion_prior": [_AUTO, Interval(Real, 1e-6, 1e6, closed="both")],
    "block_prior": [_AUTO, Real, "array-like"],
    "init": [StrOptions({"auto", "random", "gibbs"}), tuple, list],
    "checkpoint": [None, str, os.PathLike],
    **COMMON_CONSTRAINTS,
}


@dataclass
class Settings:
    """An estimator's parameters, checked and spelled out for each axis or table."""

    bounds: Bounds
    families: list[str]
    block_priors: list[Any]
    proportion_prior: float
    margins: bool
    dispersion: float | str
    absent: str
    algorithm: str
    search: str
    criterion: str
    #: A name, or labels for each axis.
    init: str | list[NDArray[np.uint32]]


def per_table(name: str, value: Any, n_tables: int) -> list[Any]:
    """A value for each table, from a list, a mapping by position, or one value for all."""
    if isinstance(value, Mapping):
        if unknown := set(value) - set(range(n_tables)):
            raise ValueError(f"{name} names table {unknown.pop()!r}, of 0 to {n_tables - 1}")
        return [value.get(position, "auto") for position in range(n_tables)]
    if not isinstance(value, list):
        return [value] * n_tables
    if len(value) != n_tables:
        raise ValueError(f"{name} has {len(value)} entries for {n_tables} tables")
    return value


def _bounds(count: Any, size: int, axis: int) -> tuple[int, int]:
    name, items = ("n_column_clusters", "n_features") if axis else ("n_row_clusters", "n_samples")
    if size > MOST_ITEMS:
        raise ValueError(f"a table can have at most 2^31 - 1 rows and columns, got {size:,}")
    pair = (1, DEFAULT_BOUND) if isinstance(count, str) and count == "auto" else count
    pair = tuple(pair) if isinstance(pair, tuple | list) else (pair, pair)
    if (
        len(pair) != 2
        or not all(isinstance(n, Integral) for n in pair)
        or not 1 <= pair[0] <= pair[1]
    ):
        raise ValueError(f"{name} must be 'auto', a count or (lowest, highest), got {count!r}")
    if pair[0] > size:
        what = "columns" if axis else "rows"
        raise ValueError(f"{name}={count} asks for more clusters than {what} ({items}={size})")
    if min(pair[1], size) > MOST_CLUSTERS:
        raise ValueError(f"{name}={count} is past the limit of {MOST_CLUSTERS:,} clusters an axis")
    return int(pair[0]), int(min(pair[1], size))


def _family(asked: Any, table: Table) -> str:
    if asked not in ("auto", *FAMILIES):
        raise ValueError(f"family must be 'auto' or one of {', '.join(FAMILIES)}, got {asked!r}")
    if table.categories is not None and asked not in ("auto", "categorical"):
        raise ValueError(
            f"the {asked} family needs numbers, but the table holds text or categories"
        )
    if table.categories is not None:
        return "categorical"
    return (table.family or asked) if asked == "auto" else asked


def as_labels(labels: list[Any], sizes: list[int]) -> list[NDArray[np.uint32]]:
    """Labels of any kind for each axis, numbered from 0."""
    if [np.shape(own) for own in labels] != [(size,) for size in sizes]:
        raise ValueError(
            f"expected row and column labels of lengths {sizes}, "
            f"got shapes {[np.shape(own) for own in labels]}"
        )
    codes = [pd.factorize(np.asarray(own), sort=True)[0] for own in labels]
    if min(own.min() for own in codes) < 0 or max(own.max() for own in codes) >= MOST_CLUSTERS:
        raise ValueError(f"labels cannot be missing, or name over {MOST_CLUSTERS:,} clusters")
    return [own.astype(np.uint32) for own in codes]


def settings_for(parameters: dict[str, Any], tables: list[Table]) -> Settings:
    """`parameters` has a list by table for the column counts, families, priors and start."""
    sizes = [tables[0].matrix.shape[0], *(table.matrix.shape[1] for table in tables)]
    counts = [parameters["n_row_clusters"], *parameters["n_column_clusters"]]
    prior, init = parameters["proportion_prior"], parameters["init"]
    if prior == "auto":
        prior = 0.1 if parameters["search"] == "greedy" else 4.0
    # A survey's counts have no common total that margins could stand for.
    from_mixed_frame = len(tables) > 1 and tables[0].family is not None
    plain = ("dispersion", "absent", "algorithm", "search", "criterion")
    return Settings(
        bounds=[_bounds(counts[axis], size, axis) for axis, size in enumerate(sizes)],
        families=list(map(_family, parameters["family"], tables)),
        block_priors=parameters["block_prior"],
        proportion_prior=float(prior),
        margins=bool(parameters["margins"]) and not from_mixed_frame,
        init=init if isinstance(init, str) else as_labels(init, sizes),
        **{name: parameters[name] for name in plain},
    )
