"""A frame of mixed types, such as a survey, as a table for each kind of column."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import xlogy

from gingham import _core
from gingham._base.input import as_matrix
from gingham._base.tables import InputTable, as_table, check_levels, holds_levels
from gingham._blocks.fit import likeliest_family
from gingham._blocks.rows.contents import LONGEST_SCALE, open_tables
from gingham._blocks.table_model import Floats, ratio

#: One column is too little to search, so its family goes by rule. Whole numbers with a larger
#: mean than this are measurements, such as ages, and not counts.
LARGEST_MEAN_COUNT = 20
#: Evidence, in nats, that chance gives in under 1% of columns.
STRONG = 5.0


class Kind(NamedTuple):
    family: str
    #: What columns of this family must also share: their levels, or their scale's ends.
    levels: Any = None


def split_by_type(frame: pd.DataFrame) -> list[InputTable]:
    """The frame's tables: one if its columns are all of a kind."""
    return [as_table(frame)] if _is_one_measurement(frame) else by_kind(frame)


def by_kind(frame: pd.DataFrame) -> list[InputTable]:
    groups = _columns_by_kind(frame)
    if len(groups) == 1:
        return [as_table(frame)]
    if not frame.columns.is_unique:
        raise ValueError("a frame of mixed types needs a different name for each column")
    return [replace(as_table(frame.iloc[:, at]), family=kind.family) for kind, at in groups.items()]


def is_mixed(frame: pd.DataFrame) -> bool:
    """Whether a frame of numbers is mostly answers, and holds more than one kind of column."""
    groups = _columns_by_kind(frame)
    answers = sum(len(at) for kind, at in groups.items() if kind.family in ("bernoulli", "ordinal"))
    several = len({kind.family for kind in groups}) > 1
    return several and 2 * answers >= frame.shape[1] and not _is_one_measurement(frame)


def _is_one_measurement(frame: pd.DataFrame) -> bool:
    """Whether all are counts or amounts, whose rare columns only happen to look like answers."""
    if not _is_numeric(frame):
        return False
    table = as_table(frame)
    values = table.matrix.values
    ones, others = (values == 1).sum(axis=0), ((values != 0) & (values != 1)).sum(axis=0)
    # Counts with so many ones would be expected to have ones^2 / 2n larger values too.
    yes_or_no = (others == np.isnan(values).sum(axis=0)) & (
        ones.astype(float) ** 2 / (2 * len(frame)) > STRONG
    )
    if 2 * yes_or_no.sum() >= len(ones):
        return False
    (contents,) = open_tables([table], "zero", _core.Runtime(1))
    return likeliest_family(contents).counts_events


def _is_numeric(frame: pd.DataFrame) -> bool:
    return all(dtype.kind in "biuf" for dtype in set(frame.dtypes))


def _columns_by_kind(frame: pd.DataFrame) -> dict[Kind, list[int]]:
    groups: dict[Kind, list[int]] = defaultdict(list)
    for position, (_, column) in enumerate(frame.items()):
        # An empty column tells nothing, and joins the first table of the others.
        if column.count():
            groups[_kind(column)].append(position)
    if not groups:
        raise ValueError("every cell of the table is missing")
    # Columns on one scale from 0 show together whether it ends abruptly, or tails off as counts do.
    for kind in [kind for kind in groups if kind.family == "ordinal" and kind.levels[0] == 0]:
        if _is_numeric(columns := frame.iloc[:, groups[kind]]) and _are_counts(_numbers(columns)):
            groups[Kind("poisson")] += groups.pop(kind)
    kinds = sorted(groups, key=lambda kind: min(groups[kind]))
    groups[kinds[0]] += np.flatnonzero(frame.count().to_numpy() == 0).tolist()
    return {kind: sorted(groups[kind]) for kind in kinds}


def _numbers(columns: pd.DataFrame) -> Floats:
    values = as_matrix(columns).values.astype(float).ravel()
    return values[~np.isnan(values)]


def _kind(column: pd.Series) -> Kind:
    if isinstance(column.dtype, pd.CategoricalDtype):
        if column.dtype.ordered:
            return Kind("ordinal", tuple(column.dtype.categories))
        return Kind("categorical", frozenset(column.dtype.categories))
    if holds_levels(column):
        levels = frozenset(column.dropna().unique())
        check_levels(len(levels), f"column {column.name!r}")
        return Kind("categorical", levels)
    values = _numbers(column.to_frame())
    if np.isinf(values).any():
        raise ValueError(f"column {column.name!r} contains infinity; mark missing cells with NaN")
    if np.all((values == 0) | (values == 1)):
        return Kind("bernoulli")
    if np.all((np.abs(values) <= LONGEST_SCALE) & (values % 0.5 == 0)):
        return Kind("ordinal", (values.min(), values.max()))
    return Kind("poisson" if _are_counts(values) else "gaussian")


def _are_counts(values: Floats) -> bool:
    if values.min() < 0 or np.any(values % 1) or values.mean() > LARGEST_MEAN_COUNT:
        return False
    # A scale that ends abruptly does so by 100, as marks do.
    frequencies = np.bincount(
        values[values < 102].astype(int), minlength=int(np.clip(values.max(), 1, 100)) + 2
    )
    return bool(2 * values.var() > values.mean() and _cliff(frequencies.astype(float)) < STRONG)


def _cliff(frequencies: Floats) -> float:
    """The evidence, in nats, that values end more abruptly than counts can.

    In any mixture of Poisson distributions x! p(x) is log-convex (Robbins 1956). So each run of
    three values that is not is held against the one Poisson distribution with its total and mean.
    """
    below, at, above = frequencies[:-2], frequencies[1:-1], frequencies[2:]
    x = np.arange(1, len(at) + 1)
    concave = at**2 * x > below * above * (x + 1)
    total = below + at + above
    # That distribution's weights are (1 / t, 1, c t), and their mean offset is `lean`: solve for t.
    c, lean = x / (x + 1), ratio(above - below, total)
    t = ratio(lean + np.sqrt(lean**2 + 4 * c * (1 - lean**2)), 2 * c * (1 - lean))
    t = np.where(concave, t, 1)
    expected = total / (1 / t + 1 + c * t) * np.array([1 / t, np.ones_like(t), c * t])
    found = np.array([below, at, above])
    return float(np.where(concave, xlogy(found, ratio(found, expected)).sum(axis=0), 0).max())
