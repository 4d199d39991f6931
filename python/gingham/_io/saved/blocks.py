"""The saved fields of the block models."""

from __future__ import annotations

from gingham._io.saved.schema import Schema, public_fields

BLOCK_MODEL = Schema(
    public_fields(
        *[
            "row_effects",
            "row_names",
            "column_names",
            "family",
            "block_prior",
            "dispersion",
            "column_effects",
            "categories",
            "row_labels",
            "column_labels",
            "n_row_clusters",
            "n_column_clusters",
            "row_proportions",
            "column_proportions",
            "column_probabilities",
            "proportion_prior",
            "block_parameters",
            "block_intervals",
            "icl",
            "bic",
            "objective_path",
            "search_path",
        ]
    )
    | {name: f"_{name}" for name in ("scales", "models", "statistics", "constant")}
)
