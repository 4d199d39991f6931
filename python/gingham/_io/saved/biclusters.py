"""The saved fields of FLOC and Cheng-Church."""

from __future__ import annotations

from gingham._io.saved.schema import Schema, public_fields

_SHARED = (
    "rows",
    "columns",
    "inverted",
    "volumes",
    "residues",
    "row_variances",
    "n_clusters",
    "row_names",
    "column_names",
)

FLOC = Schema(public_fields(*_SHARED, "scores"))
CHENG_CHURCH = Schema(public_fields(*_SHARED, "max_residue"))
