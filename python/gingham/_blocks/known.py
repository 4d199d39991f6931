"""Labels that the user gives beforehand: known clusters, and batches."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from gingham._base.names import align_labels
from gingham._blocks.settings import MOST_CLUSTERS, Settings
from gingham._blocks.table_model import FREE, Labels, count_known


def _codes(labels: pd.Series, parameter: str) -> Labels:
    codes, distinct = pd.factorize(labels, sort=True)
    if len(distinct) > MOST_CLUSTERS:
        raise ValueError(f"{parameter} has over {MOST_CLUSTERS:,} distinct labels")
    return np.where(codes < 0, FREE, codes).astype(np.uint32)


def batch_codes(batch: Any, names: pd.Index) -> Labels:
    codes = _codes(align_labels(batch, names, "batch", "rows"), "batch")
    if FREE in codes:
        raise ValueError(f"batch has no label for row {names[int(np.argmax(codes == FREE))]!r}")
    if codes.max() + 1 == len(codes) > 1:
        raise ValueError("every row is a batch of its own, which leaves nothing to cluster")
    return codes


def knowing(settings: Settings, given: list[Any], names: list[pd.Index]) -> Settings:
    """The settings with known labels for some axes, whose counts then allow for them."""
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
    tables = [replace(table, knows_rows=count_known(known[0]) > 0) for table in settings.tables]
    return replace(settings, known=known, bounds=bounds, tables=tables)
