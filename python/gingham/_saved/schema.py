"""What a saved file holds of an estimator, apart from how the estimator holds it in memory."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

#: A fitted estimator's saved values, by the names that they have in the file.
Record = dict[str, Any]

#: What scikit-learn notes about the input's columns.
INPUT_FIELDS = {"n_features": "n_features_in_", "feature_names": "feature_names_in_"}


@dataclass(frozen=True)
class Schema:
    #: The attribute that each of the file's fields stands for. One that is not set is left out.
    fields: Mapping[str, str]
    #: Brings a record of format 1, already under the fields' names, up to date.
    from_format_1: Callable[[Record], Record] = dict
    #: The same for format 2.
    from_format_2: Callable[[Record], Record] = dict

    def record(self, model: Any) -> Record:
        attributes = vars(model)
        return {
            field: attributes[name] for field, name in self.fields.items() if name in attributes
        }

    def restore(self, model: Any, record: Record) -> None:
        for field, value in record.items():
            setattr(model, self.fields[field], value)

    def migrated(self, saved: Record, version: int) -> Record:
        """The record of a file of any format. That of an unfitted estimator is empty."""
        if version > 1:
            return self.from_format_2(saved) if saved and version == 2 else saved
        # Format 1 held the attributes under their names of then.
        fields = {name: field for field, name in INPUT_FIELDS.items()}
        record = {fields.get(name, name.strip("_")): value for name, value in saved.items()}
        return self.from_format_1(record) if record else record


def public_fields(*names: str) -> dict[str, str]:
    """Fields that are the public attributes of the same names, with those about the input."""
    return INPUT_FIELDS | {name: f"{name}_" for name in names}
