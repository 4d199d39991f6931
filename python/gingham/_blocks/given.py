"""What `fit` takes beside the tables: known clusters, batches and weights."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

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


def batches(batch: Any, names: pd.Index) -> Labels | None:
    if batch is None:
        return None
    codes = _codes(align_labels(batch, names, "batch", "rows"), "batch")
    if FREE in codes:
        raise ValueError(f"batch has no label for row {names[int(np.argmax(codes == FREE))]!r}")
    if codes.max() + 1 == len(codes) > 1:
        raise ValueError("every row is a batch of its own, which leaves nothing to cluster")
    return codes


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
            labels = align_labels(labels, names[axis], parameter, "columns" if axis else "rows")
            codes = _codes(labels.mask(labels.isin([-1, "-1"])), parameter)
        count = count_known(codes)
        if count > highest:
            raise ValueError(f"{parameter} has {count} labels, but {highest} clusters are allowed")
        known.append(codes)
        bounds.append((max(lowest, count), highest))
    return replace(settings, known=known, bounds=bounds)
