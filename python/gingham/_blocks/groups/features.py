"""A table's rows as vectors of numbers, between which distances mean something."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from gingham._blocks.rows.chunk import dense
from gingham._blocks.rows.contents import spread
from gingham._blocks.table import Table
from gingham._blocks.table_model import Floats, Positions, ratio

#: Of each table, those that vary most. Analyses of single cells keep 2,000 to 5,000 genes.
MOST_FEATURES = 3_000
#: A feature's commonest value, and its share, are judged on so many rows.
ROWS_FOR_TIES = 300


def raw_features(table: Table, rows: Positions) -> Any:
    """The family's features of some rows' transformed cells, dense or sparse, with NaN for gaps."""
    cells = table.rows.part(rows, np.arange(table.model.width))
    # Measurements may be in any units, so they need double precision until they are scaled.
    family = table.model.family
    return family.features(cells.astype(float if family.measures else np.float32))


@dataclass(frozen=True)
class Encoding:
    """Which of a table's raw features are used, what fills their gaps, and how they are scaled."""

    kept: Positions
    means: Floats
    scales: Floats

    @classmethod
    def of(cls, table: Table, raw: Any) -> Encoding:
        """Each feature is divided by the root of its variance plus the average variance.

        Dividing by its own alone would let the rarest words and genes count as much as any.
        """
        means, variances = _moments(raw, table.model.absent_missing)
        order = np.argsort(-variances, kind="stable")[:MOST_FEATURES]
        kept = np.sort(order[variances[order] > 0])
        variances = variances[kept]
        scales = (variances + variances.sum() / max(len(kept), 1)) ** -0.5
        # Beside other tables, each column counts once, however many levels it has.
        scales *= np.sqrt(ratio(min(table.model.width, len(kept)), variances @ scales**2))
        return cls(kept, means[kept], scales)

    def features(self, table: Table, raw: Any) -> Any:
        """A missing cell is taken to be the mean. Sparse features stay sparse, so are uncentred."""
        means, scales = self.means.astype(raw.dtype), self.scales.astype(raw.dtype)
        if not sp.issparse(raw):
            values = np.nan_to_num(raw.take(self.kept, axis=1) - means) * scales
            return values.astype(np.float32, copy=False)
        values = raw[:, self.kept]
        values.data = np.nan_to_num(values.data - means[values.indices])
        if not table.model.absent_missing:
            values.data += means[values.indices]
        values.data *= scales[values.indices]
        return values.astype(np.float32, copy=False)

    def origin(self, table: Table, raw: Any) -> Floats:
        """The features of the average row."""
        return self.means * self.scales * (sp.issparse(raw) and not table.model.absent_missing)


def _moments(raw: Any, absent_missing: bool) -> tuple[Floats, Floats]:
    """Each feature's mean over its observed cells, and its variance once that fills the others."""
    n_rows, width = raw.shape
    if not sp.issparse(raw):
        means = ratio(np.nansum(raw, axis=0, dtype=float), (~np.isnan(raw)).sum(axis=0))
        centred = raw - means.astype(raw.dtype)
        return means, np.nansum(centred * centred, axis=0, dtype=float) / n_rows
    stored, gaps = np.bincount(raw.indices, minlength=width), np.isnan(raw.data)
    seen = stored - np.bincount(raw.indices[gaps], minlength=width)
    seen = seen if absent_missing else seen + n_rows - stored
    values = np.where(gaps, 0, raw.data).astype(float)
    sums, squares = (np.bincount(raw.indices, each, width) for each in (values, values**2))
    means = ratio(sums, seen)
    return means, (squares * (1 - 1e-9) - sums * means) / n_rows


def blurs(features: Any) -> Floats:
    """For each feature, the standard deviation of a noise that hides the steps between its values.

    Yes and no have a gap between them, but one answer makes no group. If the commonest value has
    the share p, and the others lie h from it, the blur is sqrt(8) p (1 - p) h. Along the two
    features of an even vote that is half a step, which just joins its peaks. For measurements
    and rare words it is next to nothing.
    """
    sample = features[spread(features.shape[0], ROWS_FOR_TIES)]
    values = np.sort(np.ascontiguousarray(dense(sample, False).T), axis=1)
    places, starts = np.arange(values.shape[1]), np.diff(values, axis=1, prepend=-np.inf) > 0
    runs = places + 1 - np.maximum.accumulate(starts * places, axis=1)
    modes, ties = np.take_along_axis(values, runs.argmax(axis=1)[:, None], 1), runs.max(axis=1)
    distances = np.sort(np.abs(values - modes), axis=1)
    medians = distances[np.arange(len(values)), (ties + len(places) - 1) // 2]
    shares = ties / len(places)
    return np.sqrt(8) * (shares - 1 / len(places)) * (1 - shares) * medians


def missing_cells(table: Table, rows: Positions) -> Any:
    """Ones where some of the table's columns are missing; or in a sparse table, where not."""
    cells = table.rows.part(rows, spread(table.model.width, MOST_FEATURES // 10))
    if not sp.issparse(cells):
        return np.isnan(cells).astype(np.float32)
    marked = np.isnan(cells.data) != table.model.absent_missing
    return sp.csr_array((marked.astype(np.float32), cells.indices, cells.indptr), cells.shape)
