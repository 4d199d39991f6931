"""A sample of rows as points, and the principal components in which groups are sought."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from gingham._blocks.groups.features import Encoding, blurs, missing_cells, raw_features
from gingham._blocks.rows.chunk import dense
from gingham._blocks.table import Table
from gingham._blocks.table_model import Floats, Positions, compact, crossed

#: Principal axes are estimated from so many rows, in so many power iterations.
ROWS_FOR_AXES, ITERATIONS = 6_000, 4
#: A covariance can be estimated from about so many rows for each coordinate.
ROWS_PER_AXIS = 5
#: Rows are projected in bands of about so many stored cells.
BAND_CELLS = 5_000_000


class Points(NamedTuple):
    """Rows in a few coordinates."""

    coordinates: Floats
    #: For each row, a number for its batch and its pattern of missing cells. A gap that only
    #: parts one stratum from another shows no group.
    strata: Positions
    #: The block model's own clusters.
    clusters: Positions

    def take(self, rows: Positions) -> Points:
        strata, clusters = compact(self.strata[rows]), compact(self.clusters[rows])
        return Points(self.coordinates[rows], strata, clusters)

    def within_strata(self) -> Floats:
        """The coordinates, centred, and less what the rows' strata explain."""
        centred = self.coordinates - self.coordinates.mean(axis=0)
        if not self.strata.any():
            return centred
        # As if each stratum also had a few average rows, or a row alone in one would vanish.
        sizes = np.bincount(self.strata)
        return centred - (sums_by(self.strata, centred) / (sizes[:, None] + 2))[self.strata]


@dataclass(frozen=True)
class Projection:
    """From the rows of some tables, old or new, to coordinates."""

    encodings: list[Encoding]
    #: By feature, of all the tables in turn, and coordinate.
    axes: Floats

    def coordinates(self, tables: list[Table]) -> Floats:
        n_rows, parts = tables[0].contents.n_rows, []
        for rows in np.array_split(
            np.arange(n_rows), min(n_rows, 1 + stored(tables) // BAND_CELLS)
        ):
            raw = [raw_features(table, rows) for table in tables]
            features, origin = _encoded(tables, raw, self.encodings)
            parts.append(features @ self.axes.astype(np.float32) - origin @ self.axes)
        return np.concatenate(parts)


@dataclass(frozen=True)
class Sample:
    """Some rows of the tables, as features."""

    encodings: list[Encoding]
    features: Any
    origin: Floats
    #: As in `Points`.
    strata: Positions
    clusters: Positions

    @classmethod
    def of(
        cls, tables: list[Table], rows: Positions, batches: Positions, clusters: Positions
    ) -> Sample:
        """`batches` and `clusters` have a label for each of these `rows`."""
        raw = [raw_features(table, rows) for table in tables]
        encodings = list(map(Encoding.of, tables, raw))
        features, origin = _encoded(tables, raw, encodings)
        strata = crossed(batches, _patterns_of_gaps(tables, rows))
        return cls(encodings, features, origin, strata, compact(clusters))

    def take(self, rows: Positions) -> Sample:
        strata, clusters = compact(self.strata[rows]), compact(self.clusters[rows])
        return replace(self, features=self.features[rows], strata=strata, clusters=clusters)

    def principal_axes(self, count: int, within_strata: bool = False) -> Floats:
        count = min(count, max(2, len(self.clusters) // ROWS_PER_AXIS))
        rows = balanced(self.clusters, ROWS_FOR_AXES)
        return principal_axes(
            self.features[rows], count, compact(self.strata[rows] * within_strata)
        )

    def coordinates(self, axes: Floats) -> Floats:
        return self.features @ axes.astype(np.float32) - self.origin @ axes

    def points(self, axes: Floats) -> Points:
        """The coordinates along these axes, with noise that hides the steps of single features."""
        coordinates = self.coordinates(axes)
        # The steps of a feature with a small part in the axes are hidden by those of the others.
        spreads = self._blurs * np.minimum(2 * np.linalg.norm(axes, axis=1), 1)
        root = np.linalg.qr(spreads[:, None] * axes, mode="r")
        noise = np.random.default_rng(0).normal(size=(len(coordinates), len(root))) @ root
        return Points(coordinates + noise, self.strata, self.clusters)

    @cached_property
    def _blurs(self) -> Floats:
        """Those of these very rows: a gene that is rare in all may be in half of one island."""
        return blurs(self.features)


def stored(tables: list[Table]) -> int:
    return sum(table.contents.stored.cells for table in tables)


def _encoded(tables: list[Table], raw: list[Any], encodings: list[Encoding]) -> tuple[Any, Floats]:
    """The features of all the tables side by side, and those of the average row."""
    origin = np.concatenate(list(map(Encoding.origin, encodings, tables, raw)))
    return _side_by_side(list(map(Encoding.features, encodings, tables, raw))), origin


def _side_by_side(parts: list[Any]) -> Any:
    cells = sum(part.shape[0] * part.shape[1] for part in parts)
    # Dense products are the quicker unless nearly all cells are absent.
    if 4 * sum(part.size for part in parts) >= cells:
        return np.hstack([dense(part, False) for part in parts])
    return parts[0] if len(parts) == 1 else sp.hstack(list(map(sp.csr_array, parts)), "csr")


def _patterns_of_gaps(tables: list[Table], rows: Positions) -> Positions:
    """From 0 to 3: the sides of the two main differences in which cells the rows lack."""
    gappy = [table for table in tables if table.model.has_gaps or table.model.absent_missing]
    if not gappy:
        return np.zeros(len(rows), np.intp)
    marks = _side_by_side([missing_cells(table, rows) for table in gappy])
    scores = marks @ principal_axes(marks[:: 1 + len(rows) // ROWS_FOR_AXES], 2)
    return (scores > scores.mean(axis=0)) @ 2 ** np.arange(scores.shape[1])


def principal_axes(features: Any, count: int, strata: Positions | None = None) -> Floats:
    """Up to so many, by feature and axis, from subspace iteration (Halko and others 2011).

    They are those of the variation within `strata`.
    """
    strata, width = (
        np.zeros(features.shape[0], np.intp) if strata is None else strata,
        features.shape[1],
    )
    axes = (
        np.random.default_rng(0).normal(size=(width, min(count + 6, width))).astype(features.dtype)
    )

    def centred(scores: Floats) -> Floats:
        return (scores - means_by(strata, scores)[strata]).astype(features.dtype)

    for _ in range(ITERATIONS):
        axes = features.T @ centred(np.linalg.qr(centred(features @ axes))[0])
    axes, lengths, _ = np.linalg.svd(axes.astype(float), full_matrices=False)
    # Any shorter are the rounding of single precision.
    return axes[:, lengths > 1e-3 * lengths.max(initial=0)][:, :count]


def balanced(clusters: Positions, count: int) -> Positions:
    """Up to so many rows, taken from the clusters in turn, so that small ones are there whole."""
    if len(clusters) <= count:
        return np.arange(len(clusters))
    order = np.random.default_rng(0).permutation(len(clusters))
    order, sizes = order[np.argsort(clusters[order], kind="stable")], np.bincount(clusters)
    turns = np.arange(len(order)) - np.repeat(sizes.cumsum() - sizes, sizes)
    return np.sort(order[np.argsort(turns, kind="stable")[:count]])


def sums_by(labels: Positions, values: Any) -> Floats:
    """The sum of the rows of `values` that have each label."""
    shape = labels.max() + 1, len(labels)
    members = sp.csc_array((np.ones(len(labels)), labels, np.arange(len(labels) + 1)), shape)
    return dense(members @ values, False)


def means_by(labels: Positions, values: Any) -> Floats:
    return sums_by(labels, values) / np.bincount(labels)[:, None]
