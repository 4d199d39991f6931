"""The saved fields of the stochastic block model."""

from __future__ import annotations

from typing import Any

from gingham._blocks.network.fit import Solution
from gingham._blocks.network.model import NetworkModel as Law
from gingham._blocks.network.partition import Partition
from gingham._saved import parts
from gingham._saved.schema import Record, Schema, public_fields

_LAW = parts.part(Law, "between within directed effects censored weights")
# _FORMS = {"as_given": Form.AS_GIVEN, "graded": Form.GRADED, "scored": Form.SCORED}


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
    form = next(name for name, form in _FORMS.items() if form is solution.form)
    record: Record = {"labels": solution.seen.labels, "constant": solution.constant, "form": form}
    for field, partition in ("seen", solution.seen), ("plain", solution.plain):
        record[field] = {"law": _LAW.record(partition.law), "statistics": partition.statistics}
    return record


def _restored(record: Record) -> Solution:
    seen, plain = (
        Partition(_LAW.restored(saved["law"]), record["labels"], saved["statistics"])
        for saved in (record["seen"], record["plain"])
    )
    return Solution(seen, plain, _FORMS[record["form"]], record["constant"])


NETWORK = _NetworkSchema(
    public_fields("node_names", "notes", "search_path") | {"solution": "_solution"}
)
