"""Checkpoints whose tables were described by earlier rules.

A file of format 1 holds a rule for the rows, which makes sense only with the tables split and
described as format 1 had them. Its own record of the ICL then shows whether it is of this data.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from gingham import _core
from gingham._base.input import as_matrix
from gingham._blocks.batches import Design
from gingham._blocks.data.contents import Contents, open_tables
from gingham._blocks.data.inputs import InputTable, as_table, holds_levels
from gingham._blocks.describing import describe
from gingham._blocks.families import Poisson
from gingham._blocks.search.problem import Problem
from gingham._blocks.settings import Settings
from gingham._blocks.table import Table
from gingham._blocks.table_model import Labels


def labels(
    state: dict[str, Any],
    frame: pd.DataFrame | None,
    inputs: list[InputTable],
    settings_for: Callable[[list[InputTable]], Settings],
    absent: str,
    runtime: _core.Runtime,
) -> list[Labels] | None:
    """Labels for the rows and each of `inputs`, or None if the checkpoint is of something else.

    `frame` is the data, if it is a frame that is split by type.
    """
    then = inputs if frame is None else _split(frame)
    widths = [table.matrix.shape[1] for table in then]
    if "progress" not in state or widths != list(map(len, state["columns"])):
        return None
    settings, tables = settings_for([replace(table, ordered=False) for table in then]), []
    parts = zip(
        open_tables(then, absent, runtime), settings.tables, state["dispersions"], strict=True
    )
    for contents, asked, dispersion in parts:
        family = _family(contents) if asked.family == "auto" else asked.family
        asked = replace(asked, family=family, dispersion=dispersion)
        tables.append(describe(contents, asked))
    problem = Problem(tables, settings)
    try:
        best = problem.search(0).engine.state(_core.Rule(state["rule"]), state["columns"])
    except ValueError:
        return None
    recorded = [icl for _, _, icl, accepted in state["progress"]["path"] if accepted][-1]
    if not math.isclose(best.icl, recorded, rel_tol=1e-6, abs_tol=1e-3):
        return None
    rows = problem.clusterings(best)[0].rows
    if frame is None:
        return [rows, *best.columns]
    clusters = {
        name: (at, label)
        for at, table in enumerate(then)
        for name, label in zip(table.matrix.column_names, best.columns[at], strict=True)
    }
    named = (pd.Series([clusters[name] for name in table.matrix.column_names]) for table in inputs)
    return [rows, *(pd.factorize(keys)[0].astype(np.uint32) for keys in named)]


def with_huge_counts(
    tables: list[Table], inputs: list[InputTable], absent: str, design: Design | None
) -> list[Table]:
    """The tables with no count set aside for its size, as a file of format 2 may have them."""
    whole = open_tables(inputs, absent, tables[0].rows.runtime)
    return [
        describe(contents, replace(table.settings, family="poisson"), design)
        if isinstance(table.plain.family, Poisson)
        and table.contents.set_aside
        and contents.stored.lowest >= 0
        else table
        for table, contents in zip(tables, whole, strict=True)
    ]


def _family(table: Contents) -> str:
    profile = table.profile
    if profile.binary:
        return "bernoulli"
    if not profile.fractional and profile.largest <= 10 and profile.non_zero == profile.observed:
        return "categorical"
    mostly_zero = 2 * profile.non_zero < profile.observed
    counts = not profile.negative and (mostly_zero or not profile.fractional)
    return "poisson" if counts else "gaussian"


def _split(frame: pd.DataFrame) -> list[InputTable]:
    groups = defaultdict(list)
    for position, (_, column) in enumerate(frame.items()):
        groups[_kind(column)].append(position)
    tables = []
    for (family, _), positions in groups.items():
        table = as_table(frame.iloc[:, positions])
        if family == "gaussian":
            values = pd.DataFrame(table.matrix.values, dtype=float)
            deviations = values.std(ddof=0)
            values = (values - values.mean().fillna(0)) / deviations.where(deviations > 0, 1)
            table = replace(table, matrix=replace(table.matrix, values=values.to_numpy()))
        tables.append(replace(table, family=family))
    return tables


def _kind(column: pd.Series) -> tuple[str, frozenset[Any]]:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return "categorical", frozenset(column.dtype.categories)
    if holds_levels(column):
        return "categorical", frozenset(column.dropna().unique())
    table = InputTable(as_matrix(column.to_frame()))
    values = table.matrix.values[~np.isnan(table.matrix.values)].astype(float)
    family = _family(open_tables([table], "zero", _core.Runtime(1))[0])
    if family == "poisson" and (np.any(values % 1) or values.mean() > 20):
        family = "gaussian"
    return family, frozenset(np.unique(values).astype(str) if family == "categorical" else ())
