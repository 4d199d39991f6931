"""The saved fields of FLOC and Cheng-Church."""

from __future__ import annotations

import numpy as np

from gingham._saved.schema import Record, Schema, public_fields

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
    "kinds",
    "row_weights",
    "row_levels",
    "column_activities",
    "stabilities",
)

_BASELINES = {"baselines": "_baselines"}


def _described(record: Record) -> Record:
    """Format 1 held only the members, so each counts alike, and the rows' levels are unknown."""
    count, height = record["rows"].shape
    return record | {
        "kinds": np.full(count, "coherent"),
        "row_weights": np.where(record["inverted"], -1.0, record["rows"]),
        "row_levels": np.full(height, np.nan),
        "column_activities": record["columns"].astype(float),
        "stabilities": np.full(count, np.nan),
        "baselines": np.zeros((count, 1)),
    }


FLOC = Schema(
    public_fields(*_SHARED, "scores", "why_none") | _BASELINES,
    lambda record: _described(record) | {"why_none": None},
)
CHENG_CHURCH = Schema(public_fields(*_SHARED, "max_residue") | _BASELINES, _described)
