"""The labels in the checkpoints of releases 0.1.0 (format 1) and 0.2.0 (format 2).

Such a file holds a rule for the rows, which makes sense only for the tables as that release saw
them. Its hash of the data depends on the version of Python, so it is not used: the file is of
this data if its rule gives the ICL that it recorded.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from gingham import _core
from gingham._base.input import as_matrix
from gingham._blocks.adjustments.curves import Curves
from gingham._blocks.data.contents import Contents, open_tables
from gingham._blocks.data.inputs import InputTable, as_table, holds_levels
from gingham._blocks.data.rows import Rows
from gingham._blocks.describing import describe
from gingham._blocks.settings import Settings
from gingham._blocks.table import Table
from gingham._blocks.table_model import Labels, TableModel


def format_1(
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
    rows, models = Rows.joined([table.rows for table in tables]), [t.plain for t in tables]
    try:
        labels = _verified(rows, models, settings, state, state["progress"]["path"])
    except ValueError:
        return None
    if labels is None or frame is None:
        return labels
    clusters = {
        name: (at, label)
        for at, table in enumerate(then)
        for name, label in zip(table.matrix.column_names, labels[1 + at], strict=True)
    }
    named = (pd.Series([clusters[name] for name in table.matrix.column_names]) for table in inputs)
    return [labels[0], *(pd.factorize(keys)[0].astype(np.uint32) for keys in named)]


def format_2(state: dict[str, Any], tables: list[Table], settings: Settings) -> list[Labels] | None:
    """Labels for the rows and each table's columns, or None if the file is of something else."""
    try:
        views = zip(tables, state["views"], strict=True)
        seen = [table.rows.changed(_Steps(view["adjustment"])) for table, view in views]
        models = [_model(view["model"]) for view in state["views"]]
        return _verified(Rows.joined(seen), models, settings, state, state["path"])
    except (KeyError, ValueError):
        return None


def _verified(
    rows: Rows, models: list[TableModel], settings: Settings, state: dict[str, Any], path: list[Any]
) -> list[Labels] | None:
    model = _core.Model(models, settings.proportion_prior, settings.known)
    engine = _core.Engine(model, rows.source(models), rows.runtime)
    best = engine.state(_core.Rule(state["rule"]), state["columns"])
    recorded = [icl for _, _, icl, accepted in path if accepted][-1]
    if not math.isclose(best.icl, recorded, rel_tol=1e-6, abs_tol=1e-3):
        return None
    return [rows.labels(models, best.rule), *best.columns]


def _model(saved: dict[str, Any]) -> TableModel:
    settings = {name: value for name, value in saved["family"].items() if name != "part"}
    # The core reads a family's name and settings, which the file has as they are.
    family: Any = SimpleNamespace(name=settings.pop("name"), settings=settings)
    fields = "width", "has_gaps", "absent_missing", "column_effects", "column_maps"
    return TableModel(family, *(saved[field] for field in fields))


@dataclass
class _Steps:
    """What format 2 did to a table's cells."""

    saved: dict[str, Any] | None

    def steps(self, rows: slice) -> list[_core.Step]:
        match self.saved:
            case {"part": "dispersion", "bursts": bursts, "weights": weights}:
                return [
                    _core.Step.damp(bursts["rows"][rows], bursts["columns"], bursts["size"]),
                    _core.Step.scale(weights["rows"][rows], weights["columns"]),
                ]
            case {"part": "rating effects", "rows": by_row, "columns": by_column}:
                return [_core.Step.shift(-by_row[rows], -by_column)]
            case {"part": "scaling", "curves": saved, "through_origin": through_origin}:
                curves = Curves(saved["places"], saved["heights"], saved["log_slopes_at"])
                return [(curves.through_origin() if through_origin else curves).step()]
        return []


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
