"""The parts of a fitted block model as plain values: a dict each, with its kind under "part"."""

from __future__ import annotations

from typing import Any

from gingham._blocks.adjustments.curves import Curves
from gingham._blocks.adjustments.dispersion import Bursts, Dispersion, Weights
from gingham._blocks.adjustments.ratings import RatingEffects
from gingham._blocks.adjustments.scaling import Scaling
from gingham._blocks.batches import BatchEffects
from gingham._blocks.cleaning import Standardised, Within
from gingham._blocks.families import Family, family_named
from gingham._blocks.fitted.solution import FittedTable, Solution
from gingham._blocks.fitted.tastes import Tastes
from gingham._blocks.table import View
from gingham._blocks.table_model import TableModel

#: Each kind's class and the fields that are saved. A family's are its settings.
_PARTS: dict[str, tuple[type, str]] = {
    "solution": (Solution, "row_labels tables proportion_prior constant bound known"),
    "table": (
        FittedTable,
        "cleaning plain plain_statistics view statistics column_labels column_probabilities "
        "notes row_effects tastes intervals",
    ),
    "model": (TableModel, "family width has_gaps absent_missing column_effects column_maps"),
    "view": (View, "model adjustment"),
    "within": (Within, "lowest highest"),
    "standardised": (Standardised, "means deviations"),
    "batches": (BatchEffects, "batches effects multiplicative family weights earlier"),
    "dispersion": (Dispersion, "bursts weights trend"),
    "bursts": (Bursts, "rows columns size"),
    "weights": (Weights, "rows columns"),
    "rating effects": (RatingEffects, "mean rows columns row_shrinkage lowest highest"),
    "scaling": (Scaling, "curves ranked centres spreads blurs through_origin"),
    "curves": (Curves, "places heights log_slopes_at"),
    "tastes": (Tastes, "shares covariance noise values"),
}
_KINDS = {part: kind for kind, (part, _) in _PARTS.items()}


def record(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(record, value))
    if isinstance(value, Family):
        return {"part": "family", "name": value.name, **value.settings}
    if kind := _KINDS.get(type(value)):
        fields = _PARTS[kind][1].split()
        return {"part": kind} | {field: record(getattr(value, field)) for field in fields}
    return value


def restored(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(restored, value))
    if not isinstance(value, dict):
        return value
    fields = {field: restored(content) for field, content in value.items()}
    kind = fields.pop("part")
    part = family_named(fields.pop("name")) if kind == "family" else _PARTS[kind][0]
    return part(**fields)
