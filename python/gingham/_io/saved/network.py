"""The saved fields of the stochastic block model."""

from __future__ import annotations

from typing import Any

from gingham._blocks.network.choice import Form
from gingham._blocks.network.fitting import Solution
from gingham._blocks.network.law import Law
from gingham._blocks.network.partition import Partition
from gingham._io.saved import block_parts
from gingham._io.saved.schema import Record, Schema, public_fields

_LAW = "between", "within", "directed", "effects", "censored", "weights"
_PARTITIONS = "seen", "plain"


class _NetworkSchema(Schema):
    """Every other attribute follows from the solution."""

    def record(self, model: Any) -> Record:
        record = super().record(model)
        return record | {"solution": _record(record["solution"])} if record else record

    def restore(self, model: Any, record: Record) -> None:
        super().restore(model, record)
        if record:
            model._keep_solution(_restored(record["solution"]))


def _record(solution: Solution) -> Record:
    record: Record = {"labels": solution.seen.labels, "constant": solution.constant}
    for name in _PARTITIONS:
        partition = getattr(solution, name)
        law = {field: block_parts.record(getattr(partition.law, field)) for field in _LAW}
        record[name] = {"law": law, "statistics": partition.statistics}
    return record | {"form": solution.form.name.lower()}


def _restored(record: Record) -> Solution:
    def partition(name: str) -> Partition:
        law = {field: block_parts.restored(value) for field, value in record[name]["law"].items()}
        return Partition(Law(**law), record["labels"], record[name]["statistics"])

    seen, plain = map(partition, _PARTITIONS)
    return Solution(seen, plain, Form[record["form"].upper()], record["constant"])


NETWORK = _NetworkSchema(
    public_fields("node_names", "notes", "search_path") | {"solution": "_solution"}
)
