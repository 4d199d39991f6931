"""Checking an estimator's parameters against the tables that it is given."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning

from gingham._base.parameters import (
    ARRAY,
    BOOLEAN,
    PATH,
    SEQUENCE,
    Constraints,
    Kind,
    instance,
    integer,
    number,
)
from gingham._base.runtime import COMMON_CONSTRAINTS
from gingham._base.tables import InputTable
from gingham._blocks import BoundWarning
from gingham._blocks.families import FAMILIES, Categorical, Ordinal, family_named
from gingham._blocks.table import TableSettings

#: The lowest and highest number of clusters on each axis.
Bounds = list[tuple[int, int]]

DEFAULT_BOUND = 100
#: Keribin and others found that Dirichlet(4) keeps clusters from emptying.
PROPORTION_PRIOR = 4.0
MOST_CLUSTERS = 1_000
MOST_ITEMS = 2**31 - 1

_COUNT: list[Kind | str] = ["auto", integer(at_least=1), SEQUENCE]
CONSTRAINTS: Constraints = {
    "n_row_clusters": _COUNT,
    "n_column_clusters": _COUNT,
    "family": ["auto", *FAMILIES],
    "margins": [BOOLEAN],
    "dispersion": ["auto", number(at_least=1e-30, at_most=1e30)],
    "scaling": ["auto", "original", "standard", "ranks"],
    "absent": ["zero", "missing"],
    "algorithm": ["vbayes", "vem", "sem-gibbs", "gibbs"],
    "search": ["auto", "bikm1", "greedy"],
    "criterion": ["icl", "bic"],
    "proportion_prior": ["auto", number(at_least=1e-6, at_most=1e6)],
    "block_prior": ["auto", instance("a number", Real), ARRAY],
    "init": ["auto", "random", "gibbs", SEQUENCE],
    "checkpoint": [None, PATH],
    **COMMON_CONSTRAINTS,
}


@dataclass
class Settings:
    """An estimator's parameters, checked and spelled out for each axis or table."""

    bounds: Bounds
    tables: list[TableSettings]
    proportion_prior: float
    algorithm: str = "vbayes"
    search: str = "auto"
    criterion: str = "icl"
    #: A name, or labels for each axis.
    init: str | list[NDArray[np.uint32]] = "auto"
    #: For each axis, a known label or `FREE` for each line, or else none at all.
    known: list[NDArray[np.uint32]] | None = None

    @property
    def ignores_row_numbers(self) -> bool:
        """Whether no step of the search tells identical rows apart."""
        plain = self.search == self.init == "auto" and self.algorithm in ("vbayes", "vem")
        return plain and self.known is None

    def within(self, sizes: list[int]) -> Settings:
        """The settings for axes with so many items."""
        pairs = zip(self.bounds, sizes, strict=True)
        return replace(self, bounds=[(low, min(high, size)) for (low, high), size in pairs])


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
    if axis:
        return count_bounds(count, size, "n_column_clusters", "columns")
    return count_bounds(count, size, "n_row_clusters", "rows")


def count_bounds(count: Any, size: int, name: str, what: str) -> tuple[int, int]:
    """The lowest and highest count that the parameter `name` allows for `size` of `what`."""
    items = "n_features" if what == "columns" else "n_samples"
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
        raise ValueError(f"{name}={count} asks for more clusters than {what} ({items}={size})")
    if min(pair[1], size) > MOST_CLUSTERS:
        raise ValueError(f"{name}={count} is past the limit of {MOST_CLUSTERS:,} clusters an axis")
    return int(pair[0]), int(min(pair[1], size))


def _family(asked: Any, table: InputTable) -> str:
    if asked == "auto":
        if table.categories is not None:
            return Ordinal.name if table.ordered else Categorical.name
        return table.family or "auto"
    if not family_named(asked).takes_codes and table.categories is not None:
        raise ValueError(
            f"the {asked} family needs numbers, but the table holds text or categories"
        )
    return asked


def as_labels(labels: list[Any], sizes: list[int]) -> list[NDArray[np.uint32]]:
    """Labels of any kind for each axis, numbered from 0."""
    if list(map(np.shape, labels)) != [(size,) for size in sizes]:
        raise ValueError(
            f"expected row and column labels of lengths {sizes}, "
            f"got shapes {list(map(np.shape, labels))}"
        )
    codes = [pd.factorize(np.asarray(axis), sort=True)[0] for axis in labels]
    if min(map(np.min, codes)) < 0 or max(map(np.max, codes)) >= MOST_CLUSTERS:
        raise ValueError(f"labels cannot be missing, or name over {MOST_CLUSTERS:,} clusters")
    return [axis.astype(np.uint32) for axis in codes]


def settings_for(parameters: dict[str, Any], tables: list[InputTable]) -> Settings:
    """`parameters` has a list by table for the column counts, families, priors and start."""
    sizes = [tables[0].matrix.shape[0], *(table.matrix.shape[1] for table in tables)]
    counts = [parameters["n_row_clusters"], *parameters["n_column_clusters"]]
    bounds = [_bounds(counts[axis], size, axis) for axis, size in enumerate(sizes)]
    prior, init = parameters["proportion_prior"], parameters["init"]
    if prior == "auto":
        prior = 0.1 if parameters["search"] == "greedy" else PROPORTION_PRIOR
    return Settings(
        bounds=bounds,
        tables=[_for_table(parameters, at, table, bounds) for at, table in enumerate(tables)],
        proportion_prior=float(prior),
        algorithm=parameters["algorithm"],
        search=parameters["search"],
        criterion=parameters["criterion"],
        init=init if isinstance(init, str) else as_labels(init, sizes),
    )


def _for_table(
    parameters: dict[str, Any], at: int, table: InputTable, bounds: Bounds
) -> TableSettings:
    prior, scaling = parameters["block_prior"][at], parameters["scaling"]
    if isinstance(prior, str) and prior != "auto":
        raise ValueError(f"block_prior must be 'auto' or numbers, got {prior!r}")
    if not isinstance(prior, str) and scaling == "auto":
        # A given prior is in the table's own units.
        scaling = "original"
    # A survey's columns have no common total that margins could stand for.
    margins = bool(parameters["margins"]) and (table.family is None or len(bounds) == 2)
    family = _family(parameters["family"][at], table)
    return TableSettings(
        family,
        prior if isinstance(prior, str) else _numbers(prior),
        margins,
        parameters["dispersion"],
        scaling,
        are_cells=table.matrix.genes == "columns",
    )


def _numbers(prior: Any) -> tuple[float, ...]:
    try:
        return tuple(np.asarray(prior, dtype=float).ravel().tolist())
    except (TypeError, ValueError):
        raise ValueError(f"block_prior must be 'auto' or numbers, got {prior!r}") from None


def warn_of_counts(counts: list[int], sizes: list[int], settings: Settings) -> None:
    """Warn where a fit has fewer clusters than were asked for, or as many as were allowed.

    The genes of single cells nearly always fill their bound, so that is no news.
    """
    are_genes = [False, *(table.are_cells for table in settings.tables)]
    for axis, (count, (lowest, highest)) in enumerate(zip(counts, settings.bounds, strict=True)):
        clusters = "column clusters" if axis else "row clusters"
        if axis and len(counts) > 2:
            clusters += f" in table {axis - 1}"
        if count < lowest:
            message = f"the data can fill only {count} of the {lowest} {clusters} asked for"
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        elif lowest < count == highest < sizes[axis] and not are_genes[axis]:
            message = (
                f"the search stopped at its bound of {highest} {clusters}, and more may fit "
                "better: give the count as (lowest, highest) to move the bound"
            )
            warnings.warn(message, BoundWarning, stacklevel=3)
