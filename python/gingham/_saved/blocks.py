"""The saved fields of the block models, and their migrations from formats 1 and 2."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from gingham._blocks.families import Bernoulli, Categorical, Family, Gaussian, Poisson
from gingham._blocks.fitted.solution import FittedTable, Solution
from gingham._blocks.table import Transform
from gingham._blocks.table_model import TableModel
from gingham._blocks.transforms.corrections import Standardised
from gingham._saved import network, parts
from gingham._saved.schema import Record, Schema, public_fields

_FIELDS = public_fields(
    "row_names", "column_names", "categories", "known_groups", "search_path", "objective_path"
)


class _BlockSchema(Schema):
    """Every other attribute follows from the solution."""

    def record(self, model: Any) -> Record:
        record = super().record(model)
        return record | {"solution": parts.record(record["solution"])} if record else record

    def restore(self, model: Any, record: Record) -> None:
        # Earlier files kept the known rows, but not their labels' names.
        absent: Record = {"known_groups": []} if record and "known_groups" in self.fields else {}
        super().restore(model, absent | record)
        if record:
            model._keep_solution(parts.restored(network.in_parts(record["solution"])))


def _family_of_format_1(name: str, prior: list[float], settings: list[float]) -> Family:
    """Format 1 listed a family's settings without names."""
    match name, settings:
        case "bernoulli", []:
            return Bernoulli(tuple(prior))
        case "poisson", [margins, dispersion]:
            return Poisson(tuple(prior), bool(margins), dispersion)
        case "gaussian", [centre, blur, scale]:
            return Gaussian(tuple(prior), centre, scale, blur)
        case "categorical", levels:
            return Categorical(tuple(prior), tuple(levels))
    raise ValueError(f"it has a malformed {name!r} table")


def _table_of_format_1(record: Record, at: int) -> FittedTable:
    def of_table(field: str) -> Any:
        return record[field][at] if isinstance(record[field], list) else record[field]

    old, statistics, scales = record["models"][at], record["statistics"][at], record["scales"][at]
    family = _family_of_format_1(old["family"], old["prior"], old["settings"])
    coverage = old["coverage"] != "complete", old["coverage"] == "stored"
    model = TableModel(family, old["width"], *coverage, old["column_effects"])
    intervals = of_table("block_intervals")
    if intervals is not None:
        intervals = np.reshape(intervals, (*statistics.shape[:2], -1, 2))
    return FittedTable(
        [] if scales is None else [Standardised(*scales)],
        model,
        statistics,
        Transform(),
        model,
        statistics,
        of_table("column_labels"),
        of_table("column_probabilities"),
        [f"The cells follow the {family.name} family."],
        row_effects=of_table("row_effects"),
        intervals=intervals,
    )


def _from_format_1(record: Record) -> Record:
    tables = [_table_of_format_1(record, at) for at in range(len(record["models"]))]
    solution = Solution(
        record["row_labels"], tables, record["proportion_prior"], record["constant"]
    )
    solution = replace(solution, bound=record["bic"] - solution.constant + solution.bic_penalty)
    kept = {field: record[field] for field in _FIELDS if field in record}
    return kept | {"solution": parts.record(solution)}


def _table_of_format_2(saved: Record) -> Record:
    """Format 2 chained its corrections, paired transform with model, and kept tastes apart."""
    table = dict(saved)
    cleaning, view, tastes = (table.pop(field) for field in ("cleaning", "view", "tastes"))
    corrections: list[Record] = []
    while cleaning:
        corrections.insert(0, {field: cleaning[field] for field in cleaning if field != "earlier"})
        cleaning = cleaning.get("earlier")
    transform = (view["adjustment"] or {"part": "no transform"}) | (
        {"tastes": tastes} if tastes else {}
    )
    return table | {"corrections": corrections, "transform": transform, "model": view["model"]}


def _from_format_2(record: Record) -> Record:
    tables = list(map(_table_of_format_2, record["solution"]["tables"]))
    return record | {"solution": record["solution"] | {"tables": tables}}


BLOCK_MODEL = _BlockSchema(_FIELDS | {"solution": "_solution"}, _from_format_1, _from_format_2)
NETWORK = _BlockSchema(
    public_fields("node_names", "notes", "search_path") | {"solution": "_solution"}
)
