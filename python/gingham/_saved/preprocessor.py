"""The saved fields of `Preprocessor`."""

from __future__ import annotations

from gingham._saved.schema import Record, Schema, public_fields


def _without_size_factors(record: Record) -> Record:
    return record | {"reference": None}


PREPROCESSOR = Schema(
    public_fields("kept_rows", "pseudocount", "reference", "row_scales", "steps"),
    from_format_1=_without_size_factors,
    from_format_2=_without_size_factors,
)
