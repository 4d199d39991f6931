"""What `fit` takes beside the tables: known clusters, batches and weights."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from gingham._base.labelled import LabelledMatrix
from gingham._base.names import align_labels
from gingham._blocks.settings import MOST_CLUSTERS, Settings
from gingham._blocks.table_model import FREE, Floats, Labels, count_known


def _codes(labels: pd.Series, parameter: str) -> Labels:
    codes, distinct = pd.factorize(labels, sort=True)
    if len(distinct) > MOST_CLUSTERS:
        raise ValueError(f"{parameter} has over {MOST_CLUSTERS:,} distinct labels")
    return np.where(codes < 0, FREE, codes).astype(np.uint32)


def weights(sample_weight: Any, names: pd.Index) -> Floats | None:
    if sample_weight is None:
        return None
    given = align_labels(sample_weight, names, "sample_weight", "rows")
    numbers = pd.to_numeric(given, errors="coerce").to_numpy(float, na_value=np.nan)
    # Single precision holds the sums of weights up to this size.
    if (unusable := ~((numbers >= 0) & (numbers <= 1e15))).any():
        at = int(unusable.argmax())
        raise ValueError(
            f"a weight must be a number from 0 to 1e15, "
            f"but row {names.tolist()[at]!r} has {given.tolist()[at]!r}"
        )
    if not numbers.any():
        raise ValueError("every weight is zero, which leaves nothing to cluster")
    return numbers.astype(np.float32).astype(float)


def own_batch(matrix: LabelledMatrix) -> str | None:
    """The annotation in which single cells carry their batches, by scanpy's convention."""
    names = [name for name in matrix.row_info.columns if str(name).lower() == "batch"]
    # Added effects would fill a sparse table of measurements.
    if (
        matrix.genes != "columns"
        or not names
        or (sp.issparse(matrix.values) and matrix.values.min() < 0)
    ):
        return None
    labels = matrix.row_info[names[0]]
    return names[0] if labels.notna().all() and 1 < labels.nunique() <= len(labels) / 2 else None


def batches(batch: Any, matrix: LabelledMatrix) -> Labels | None:
    if batch is None or batch is False:
        return None
    names = matrix.row_names
    if isinstance(batch, str):
        if batch not in matrix.row_info:
            raise ValueError(f"batch: the rows have no annotation {batch!r}")
        batch = matrix.row_info[batch].to_numpy()
    codes = _codes(align_labels(batch, names, "batch", "rows"), "batch")
    if FREE in codes:
        raise ValueError(f"batch has no label for row {names[int(np.argmax(codes == FREE))]!r}")
    if codes.max() + 1 == len(codes) > 1:
        raise ValueError("every row is a batch of its own, which leaves nothing to cluster")
    return codes


def _known(labels: Any, names: pd.Index, parameter: str) -> pd.Series:
    aligned = align_labels(labels, names, parameter, parameter.removeprefix("known_"))
    return aligned.mask(aligned.isin([-1, "-1"]))


def names_of_known(known_rows: Any, names: pd.Index) -> list[str]:
    """The label that was given to the known rows of each of the first clusters."""
    if known_rows is None:
        return []
    labels = _known(known_rows, names, "known_rows").convert_dtypes()
    return list(map(str, pd.factorize(labels, sort=True)[1]))


def knowing(settings: Settings, given: list[Any], names: list[pd.Index]) -> Settings:
    """The settings with known labels for some axes, whose counts then allow for them."""
    if len(given) != len(names):
        raise ValueError(
            f"known_columns needs labels, or None, for each of {len(names) - 1} tables"
        )
    if all(labels is None for labels in given):
        return settings
    known, bounds = [], []
    for axis, (labels, (lowest, highest)) in enumerate(zip(given, settings.bounds, strict=True)):
        parameter, codes = "known_columns" if axis else "known_rows", np.empty(0, np.uint32)
        if labels is not None:
            codes = _codes(_known(labels, names[axis], parameter), parameter)
        count = count_known(codes)
        if count > highest:
            raise ValueError(f"{parameter} has {count} labels, but {highest} clusters are allowed")
        known.append(codes)
        bounds.append((max(lowest, count), highest))
    return replace(settings, known=known, bounds=bounds)
