"""The saved fields of `Preprocessor`."""

from __future__ import annotations

from gingham._saved.schema import Schema, public_fields

PREPROCESSOR = Schema(public_fields("kept_rows", "pseudocount", "row_scales", "steps"))
