"""The saved fields of FLOC and Cheng-Church."""

from __future__ import annotations

import numpy as np
import pandas as pd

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


def _signed(record: Record) -> Record:
    """In format 2, a lowered bicluster had positive weights and a negative activity."""
    signs = np.where(record["kinds"] == "lowered", -1.0, 1.0)[:, None]
    flipped = "row_weights", "column_activities", "baselines"
    # Adding zero turns the -0.0 of the other rows back into 0.0.
    return record | {name: signs * record[name] + 0.0 for name in flipped}


def _without_known_groups(record: Record) -> Record:
    """Formats 1 and 2 had no known groups, and took every matrix as it was."""
    q_values = np.full(record["rows"].shape, np.nan)
    return record | {"row_q_values": q_values, "known_groups": pd.Index([]), "steps": None}


FLOC = Schema(
    public_fields(*_SHARED, "scores", "why_none", "row_q_values", "known_groups")
    | _BASELINES
    | {"steps": "_steps"},
    from_format_1=lambda record: _without_known_groups(_described(record)) | {"why_none": None},
    from_format_2=lambda record: _without_known_groups(_signed(record)),
)
CHENG_CHURCH = Schema(public_fields(*_SHARED, "max_residue") | _BASELINES, _described, _signed)
