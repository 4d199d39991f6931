"""The parts of a fitted model as plain values, under names that belong to the file format.

Each `Part` pairs a file's field names with a class's attributes. Renaming an attribute changes
only the right-hand side of such a pair, so it cannot break a user's files.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from gingham._blocks import families
from gingham._blocks.fitted.solution import FittedTable, Solution
from gingham._blocks.groups.coordinates import Projection
from gingham._blocks.groups.features import Encoding
from gingham._blocks.groups.grouping import Grouping
from gingham._blocks.network.model import NetworkModel
from gingham._blocks.network.partition import Partition
from gingham._blocks.network.solution import NetworkSolution
from gingham._blocks.network.weights import Repeats, Scores
from gingham._blocks.selection import Selection
from gingham._blocks.table import Transform
from gingham._blocks.table_model import TableModel
from gingham._blocks.transforms.batches import BatchEffects
from gingham._blocks.transforms.corrections import Standardised, Within
from gingham._blocks.transforms.curves import Curves
from gingham._blocks.transforms.dispersion import Bursts, CommonDispersion, Dispersion
from gingham._blocks.transforms.levels import OwnLevels
from gingham._blocks.transforms.margins import Presence
from gingham._blocks.transforms.negative_binomial import Weights
from gingham._blocks.transforms.ratings import RatingEffects
from gingham._blocks.transforms.row_effects import RowEffects
from gingham._blocks.transforms.scales import Scaling
from gingham._blocks.transforms.tastes import Tastes
from gingham._saved.schema import Record


class Part(NamedTuple):
    build: Callable[..., object]
    #: The attribute that each of the file's fields stands for.
    fields: Mapping[str, str]

    def record(self, value: object) -> Record:
        return {field: record(getattr(value, name)) for field, name in self.fields.items()}

    def restored(self, saved: Record) -> Any:
        return self.build(**{self.fields[field]: restored(saved[field]) for field in saved})


def part(build: Callable[..., object], alike: str, **renamed: str) -> Part:
    """The fields in `alike` have the names of their attributes, and the others `field=name`."""
    return Part(build, {field: field for field in alike.split()} | renamed)


#: By the name that the file gives under "part".
_PARTS = {
    "solution": part(
        Solution, "row_labels tables proportion_prior constant bound known weights rows grouping"
    ),
    "table": part(
        FittedTable,
        "corrections plain plain_statistics transform model statistics column_labels "
        "column_probabilities notes row_effects intervals columns",
    ),
    "grouping": part(
        Grouping,
        "projection slopes offsets of_pieces of_groups separations is_chance were_asked_for",
    ),
    "network solution": part(NetworkSolution, "seen plain constant separations"),
    "partition": part(Partition, "model labels statistics"),
    "network model": part(
        NetworkModel, "between within directed effects censored weights scores pooled reciprocity"
    ),
    "scores": part(Scores, "scale strengths repeats"),
    "repeats": part(Repeats, "labels rates slope"),
    "projection": part(Projection, "encodings axes"),
    "encoding": part(Encoding, "kept means scales"),
    "selection": part(Selection, "kept places slopes offsets pools"),
    "model": part(TableModel, "family width has_gaps absent_missing column_effects column_maps"),
    "no transform": part(Transform, ""),
    "within": part(Within, "lowest highest"),
    "standardised": part(Standardised, "means deviations"),
    "batches": part(
        BatchEffects, "batches multiplicative family weights", effects="effects_by_batch"
    ),
    "presence": part(Presence, "rows columns"),
    "own levels": part(OwnLevels, "levels numbers"),
    "common dispersion": part(CommonDispersion, ""),
    "dispersion": part(Dispersion, "bursts weights trend"),
    "bursts": part(Bursts, "rows columns size times"),
    "weights": part(Weights, "rows columns"),
    "rating effects": part(RatingEffects, "mean rows columns row_shrinkage lowest highest tastes"),
    "row effects": part(RowEffects, "scaling variance_ratio columns rows log_shrinkage"),
    "scaling": part(Scaling, "curves ranked centres spreads blurs through_origin cost"),
    "curves": part(Curves, "places heights log_slopes_at"),
    "tastes": part(Tastes, "shares covariance noise values"),
}
#: By the name that the file gives under "name", in a part called "family".
_FAMILIES = {
    "bernoulli": part(families.Bernoulli, "prior"),
    "poisson": part(families.Poisson, "prior margins dispersion"),
    "gaussian": part(families.Gaussian, "prior centre scale blur"),
    "categorical": part(families.Categorical, "prior levels"),
    "ordinal": part(families.Ordinal, "prior levels"),
}
_BY_CLASS = {part.build: ({"part": kind}, part) for kind, part in _PARTS.items()} | {
    part.build: ({"part": "family", "name": name}, part) for name, part in _FAMILIES.items()
}


def record(value: object) -> Any:
    """`value`, with each part in it as a dict that says which part it is."""
    if isinstance(value, list):
        return list(map(record, value))
    if type(value) not in _BY_CLASS:
        return value
    tags, part = _BY_CLASS[type(value)]
    return tags | part.record(value)


def restored(value: object) -> Any:
    """What `record` was given."""
    if isinstance(value, list):
        return list(map(restored, value))
    if not isinstance(value, dict):
        return value
    fields = dict(value)
    kind = fields.pop("part")
    return (_FAMILIES[fields.pop("name")] if kind == "family" else _PARTS[kind]).restored(fields)
