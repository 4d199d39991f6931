"""A frame of mixed types, such as a survey, as a table for each kind of column."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gingham import _core
from gingham._base.input import as_matrix
from gingham._blocks.data.contents import open_tables
from gingham._blocks.data.inputs import InputTable, as_table, check_levels, holds_levels
from gingham._blocks.families import Bernoulli, Categorical, Family, Gaussian, Ordinal, Poisson
from gingham._blocks.families import choice as evidence
from gingham._blocks.table_model import Floats

# In a mixed frame, whole numbers with a larger mean are measurements, such as age, not counts.
LARGEST_MEAN_COUNT = 20


class Kind(NamedTuple):
    family: type[Family]
    #: What columns of this family must also share: their levels, or their scale's ends.
    levels: Any = None


def split_by_type(frame: pd.DataFrame) -> list[InputTable]:
    """The frame's tables: one if its columns are all of a kind."""
    if _is_numeric(frame):
        whole = as_table(frame)
        if _family_of(whole) in (Bernoulli, Poisson):
            return [whole]
    groups = _columns_by_kind(frame)
    if len(groups) == 1:
        return [as_table(frame)]
    if not frame.columns.is_unique:
        raise ValueError("a frame of mixed types needs a different name for each column")
    tables = []
    for kind, positions in groups.items():
        table = as_table(frame.iloc[:, positions])
        tables.append(replace(table, family=kind.family.name))
    return tables


def is_mixed(frame: pd.DataFrame) -> bool:
    """Whether a frame of numbers is mostly answers, and holds more than one kind of column."""
    if _family_of(as_table(frame)) in (Bernoulli, Poisson):
        return False
    groups = _columns_by_kind(frame)
    answers = sum(len(at) for kind, at in groups.items() if kind.family in (Bernoulli, Ordinal))
    return len({kind.family for kind in groups}) > 1 and 2 * answers >= frame.shape[1]


def _is_numeric(frame: pd.DataFrame) -> bool:
    return all(dtype.kind in "biuf" for dtype in set(frame.dtypes))


def _family_of(table: InputTable) -> type[Family] | None:
    contents = open_tables([table], "zero", _core.Runtime(1))[0]
    return evidence.choose_family(contents).family if contents.profile.observed else None


def _columns_by_kind(frame: pd.DataFrame) -> dict[Kind, list[int]]:
    groups: dict[Kind, list[int]] = defaultdict(list)
    for position, (_, column) in enumerate(frame.items()):
        # An empty column tells nothing, and joins the first table of the others.
        if column.count():
            groups[_kind(column)].append(position)
    if not groups:
        raise ValueError("every cell of the table is missing")
    # Columns on one scale from 0 show together whether it ends abruptly, or tails off as counts do.
    for kind in [kind for kind in groups if kind.family is Ordinal and kind.levels[0] == 0]:
        if _is_numeric(columns := frame.iloc[:, groups[kind]]) and _are_counts(_numbers(columns)):
            groups[Kind(Poisson)] += groups.pop(kind)
    kinds = sorted(groups, key=lambda kind: min(groups[kind]))
    groups[kinds[0]] += np.flatnonzero(frame.count().to_numpy() == 0).tolist()
    return {kind: sorted(groups[kind]) for kind in kinds}


def _numbers(columns: pd.DataFrame) -> Floats:
    values = as_matrix(columns).values.astype(float).ravel()
    return values[~np.isnan(values)]


def _kind(column: pd.Series) -> Kind:
    if isinstance(column.dtype, pd.CategoricalDtype):
        if column.dtype.ordered:
            return Kind(Ordinal, tuple(column.dtype.categories))
        return Kind(Categorical, frozenset(column.dtype.categories))
    if holds_levels(column):
        levels = frozenset(column.dropna().unique())
        check_levels(len(levels), f"column {column.name!r}")
        return Kind(Categorical, levels)
    values = _numbers(column.to_frame())
    if np.isinf(values).any():
        raise ValueError(f"column {column.name!r} contains infinity; mark missing cells with NaN")
    if np.all((values == 0) | (values == 1)):
        return Kind(Bernoulli)
    if (scale := evidence.rating_scale(values)) == (values.min(), values.max()):
        return Kind(Ordinal, scale)
    return Kind(Poisson if _are_counts(values) else Gaussian)


def _are_counts(values: Floats) -> bool:
    if values.min() < 0 or np.any(values % 1) or values.mean() > LARGEST_MEAN_COUNT:
        return False
    frequencies = evidence.value_frequencies(values[:, None])[0]
    return bool(2 * values.var() > values.mean() and evidence.cliff(frequencies) < evidence.STRONG)
