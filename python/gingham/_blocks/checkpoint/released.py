"""The labels in the checkpoints of releases 0.1.0 (format 1) and 0.2.0 (format 2).

Such a file holds a rule for the rows, which makes sense only for the tables as that release saw
them. Its hash of the data depends on the version of Python, so it is not used: the file is of
this data if its rule gives the ICL that it recorded.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gingham import _core
from gingham._base.tables import InputTable, as_table, holds_levels
from gingham._blocks import surveys
from gingham._blocks.checkpoint.file import Checkpoint
from gingham._blocks.families import family_named
from gingham._blocks.rows.base import Rows
from gingham._blocks.rows.contents import Contents, open_tables
from gingham._blocks.settings import Settings
from gingham._blocks.table import TableSettings
from gingham._blocks.table_model import Labels, Positions, TableModel
from gingham._blocks.transforms.batches import Design, batch_effects
from gingham._blocks.transforms.curves import Curves

Saved = dict[str, Any]


class Data(NamedTuple):
    """What `fit` was given."""

    #: The data, if it is a frame that is split by type.
    frame: pd.DataFrame | None
    inputs: list[InputTable]
    settings_for: Callable[[list[InputTable]], Settings]
    known: list[Labels] | None
    batches: Labels | None
    absent: str
    runtime: _core.Runtime


def labels(checkpoint: Checkpoint, data: Data) -> list[Labels]:
    """For the rows and for each table's columns, as the tables are split today."""
    assert checkpoint.earlier
    version, saved = checkpoint.earlier
    try:
        inputs = _tables_then(version, saved, data)
        settings = data.settings_for(inputs)
        parts = zip(open_tables(inputs, data.absent, data.runtime), settings.tables, strict=True)
        if version == 1:
            tables = [
                _in_format_1(*part, saved["dispersions"][at]) for at, part in enumerate(parts)
            ]
        else:
            tables = [
                _in_format_2(*part, saved["views"][at], data.batches)
                for at, part in enumerate(parts)
            ]
        rows, models = Rows.joined([rows for rows, _ in tables]), [model for _, model in tables]
        model = _core.Model(models, settings.proportion_prior, data.known)
        engine = _core.Engine(model, rows.source(models), data.runtime)
        best = engine.state(_core.Rule(saved["rule"]), saved["columns"])
        path = saved["progress"]["path"] if version == 1 else saved["path"]
        recorded = [icl for _, _, icl, accepted in path if accepted][-1]
    except (LookupError, ValueError):
        raise checkpoint.mismatch() from None
    if not math.isclose(best.icl, recorded, rel_tol=1e-6, abs_tol=1e-3):
        raise checkpoint.mismatch()
    if data.frame is None or len(inputs) == len(data.inputs) == 1:
        return [rows.labels(models, best.rule), *best.columns]
    clusters = {
        name: (at, label)
        for at, table in enumerate(inputs)
        for name, label in zip(table.matrix.column_names, best.columns[at], strict=True)
    }
    keys = (
        pd.Series([clusters[name] for name in table.matrix.column_names]) for table in data.inputs
    )
    return [
        rows.labels(models, best.rule),
        *(pd.factorize(each)[0].astype(np.uint32) for each in keys),
    ]


def _tables_then(version: int, saved: Saved, data: Data) -> list[InputTable]:
    if data.frame is None:
        # Format 1 knew no order among levels.
        return [replace(table, ordered=table.ordered and version > 1) for table in data.inputs]
    if version == 1:
        return _split_as_format_1(data.frame)
    return [as_table(data.frame)] if len(saved["columns"]) == 1 else surveys.by_kind(data.frame)


def _in_format_2(
    contents: Contents, asked: TableSettings, view: Saved, batches: Labels | None
) -> tuple[Rows, TableModel]:
    """The cells that the search saw, and its model of them."""
    settings = {name: value for name, value in view["model"]["family"].items() if name != "part"}
    family = family_named(settings.pop("name"))
    table = family.plain_table(contents, asked)
    contents = table.contents
    if batches is not None:
        design = Design(batches, np.zeros_like(batches))
        contents = batch_effects(table, design, passes=30).corrected(contents)
    fields = "width", "has_gaps", "absent_missing", "column_effects", "column_maps"
    model = TableModel(family(**settings), *(view["model"][field] for field in fields))
    adjustment = view["adjustment"]
    return contents.rows.changed(
        partial(_steps, adjustment)
    ) if adjustment else contents.rows, model


def _steps(adjustment: Saved, rows: slice | Positions) -> list[_core.Step]:
    match adjustment:
        case {"part": "dispersion", "bursts": bursts, "weights": weights}:
            return [
                _core.Step.damp(bursts["rows"][rows], bursts["columns"], bursts["size"]),
                _core.Step.scale(weights["rows"][rows], weights["columns"]),
            ]
        case {"part": "rating effects", "rows": by_row, "columns": by_column}:
            return [_core.Step.shift(-by_row[rows], -by_column)]
    curves = Curves(
        *(adjustment["curves"][field] for field in ("places", "heights", "log_slopes_at"))
    )
    return [(curves.through_origin() if adjustment["through_origin"] else curves).step()]


def _in_format_1(
    contents: Contents, asked: TableSettings, dispersion: float
) -> tuple[Rows, TableModel]:
    name = _family_in_format_1(contents) if asked.family == "auto" else asked.family
    asked = replace(asked, family=name, dispersion=dispersion)
    table = family_named(name).plain_table(contents, asked)
    return table.rows, table.plain


def _family_in_format_1(table: Contents) -> str:
    profile = table.profile
    if profile.binary:
        return "bernoulli"
    if not profile.fractional and profile.largest <= 10 and profile.non_zero == profile.observed:
        return "categorical"
    counts = not profile.negative and (profile.mostly_zero or not profile.fractional)
    return "poisson" if counts else "gaussian"


def _split_as_format_1(frame: pd.DataFrame) -> list[InputTable]:
    groups = defaultdict(list)
    for position, (_, column) in enumerate(frame.items()):
        groups[_kind_in_format_1(column)].append(position)
    tables = []
    for (family, _), positions in groups.items():
        table = as_table(frame.iloc[:, positions])
        if family == "gaussian":
            values = pd.DataFrame(table.matrix.values, dtype=float)
            deviations = values.std(ddof=0)
            values = (values - values.mean().fillna(0)) / deviations.where(deviations > 0, 1)
            table = replace(table, matrix=replace(table.matrix, values=values.to_numpy()))
        tables.append(replace(table, family=family, ordered=False))
    return tables


def _kind_in_format_1(column: pd.Series) -> tuple[str, frozenset[Any]]:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return "categorical", frozenset(column.dtype.categories)
    if holds_levels(column):
        return "categorical", frozenset(column.dropna().unique())
    table = as_table(column.to_frame())
    values = table.matrix.values[~np.isnan(table.matrix.values)].astype(float)
    family = _family_in_format_1(open_tables([table], "zero", _core.Runtime(1))[0])
    if family == "poisson" and (np.any(values % 1) or values.mean() > 20):
        family = "gaussian"
    return family, frozenset(np.unique(values).astype(str) if family == "categorical" else ())
