"""Labels that the user gives beforehand: known clusters, and batches."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from gingham._base.names import positions_by_name
from gingham._blocks.settings import MOST_CLUSTERS, Settings
from gingham._blocks.table_model import FREE, Labels, count_known


def _by_line(labels: Any, names: pd.Index, parameter: str) -> pd.Series:
    """A series is matched to named lines by its index, and anything else by position."""
    if np.ndim(labels) != 1:
        raise ValueError(f"{parameter} must be a sequence with a label for each of {len(names):,}")
    named = isinstance(labels, pd.Series) and not isinstance(labels.index, pd.RangeIndex)
    if named and not isinstance(names, pd.RangeIndex):
        at = positions_by_name(names, labels.index, f"the data and {parameter}", allow_extra=True)
        return labels.iloc[at]
    if len(labels) != len(names):
        raise ValueError(f"{parameter} has {len(labels):,} labels, where {len(names):,} are needed")
    return pd.Series(labels if isinstance(labels, pd.Series | np.ndarray) else list(labels))


def _codes(labels: pd.Series, parameter: str) -> Labels:
    codes, distinct = pd.factorize(labels, sort=True)
    if len(distinct) > MOST_CLUSTERS:
        raise ValueError(f"{parameter} has over {MOST_CLUSTERS:,} distinct labels")
    return np.where(codes < 0, FREE, codes).astype(np.uint32)


def batch_codes(batch: Any, names: pd.Index) -> Labels:
    codes = _codes(_by_line(batch, names, "batch"), "batch")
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
            labels = _by_line(labels, names[axis], parameter)
            codes = _codes(labels.mask(labels.isin([-1, "-1"])), parameter)
        count = count_known(codes)
        if count > highest:
            raise ValueError(f"{parameter} has {count} labels, but {highest} clusters are allowed")
        known.append(codes)
        bounds.append((max(lowest, count), highest))
    tables = [replace(table, knows_rows=count_known(known[0]) > 0) for table in settings.tables]
    return replace(settings, known=known, bounds=bounds, tables=tables)
