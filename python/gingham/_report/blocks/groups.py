"""A fitted block model beside its data: the groups of its overview, and the clusters in them."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gingham._base.words import cut, fitting
from gingham._io.names import best_positions
from gingham._report import charts, maps, names
from gingham._report.annotations import Associations, usable
from gingham._report.blocks.neighbours import NEIGHBOURS, flat_map
from gingham._report.blocks.tables import Tables, by_table, leading_columns
from gingham._report.maps import Map, Positions, Run, leaf_order, ranks_in

MARKERS = 12
_MOST_POINTS = 2_000
_MOST_MARKERS_MAPPED, _MOST_COLUMNS_NAMED, _MOST_LINES = 36, 60, 120
_ROWS_AT_ONCE, _MOST_ROWS_MAPPED, _MOST_CELLS_MAPPED = 100_000, 20_000, 20_000_000


class Line(NamedTuple):
    """Of a map: each row's mean in these columns of one table, or its share of a level."""

    name: str
    table: int
    columns: Positions
    level: Any


class Groups:
    """A group is a cluster of the overview; a cluster is one of the model's own."""

    def __init__(self, model: Any, X: Any, samples: pd.DataFrame | None = None) -> None:
        self.model, self.tables = model, Tables(model, X)
        self.X = self.tables.rows(slice(None))
        self.coarse = model.overview(self.X)
        self.labels: NDArray[np.int64] = self.coarse.row_labels_
        self.row_info = self.tables.row_info
        self.column_infos = [cells.matrix.column_info for cells in self.tables.cells]
        if samples is not None:
            self._add_samples(pd.DataFrame(samples))

    def __len__(self) -> int:
        return self.coarse.n_row_clusters_

    def _add_samples(self, samples: pd.DataFrame) -> None:
        rows, columns = (
            (best_positions(samples, info.index) >= 0).sum()
            for info in (self.row_info, self.column_infos[0])
        )
        if columns > rows:
            self.column_infos[0] = names.with_samples(self.column_infos[0], samples)
        else:
            self.row_info = names.with_samples(self.row_info, samples)

    @cached_property
    def column_names(self) -> list[NDArray[Any]]:
        """Legible ones, for each table."""
        return list(map(names.legible, self.column_infos))

    @cached_property
    def markers(self) -> pd.DataFrame:
        return self.markers_of(self.coarse, MARKERS)

    def markers_of(self, model: Any, top: int) -> pd.DataFrame:
        """With a `label` such as "odor = none", and whether each mean `is_share`."""
        markers = model.markers(self.X, top)
        labels = [
            _label(self.column_names[table][column], level)
            for table, column, level in markers[["table", "column", "level"]].itertuples(False)
        ]
        is_binary = np.array(by_table(model, "block_quantity_")) == "probability"
        is_share = markers["level"].notna() | is_binary[markers["table"].to_numpy(int)]
        return markers.assign(label=pd.Series(labels, markers.index, object), is_share=is_share)

    @cached_property
    def associations(self) -> Associations:
        return Associations(np.arange(len(self))[:, None] == self.labels, usable(self.row_info))

    @cached_property
    def column_associations(self) -> list[Associations]:
        pairs = zip(by_table(self.coarse, "column_labels_"), self.column_infos, strict=True)
        return [
            Associations(np.arange(labels.max() + 1)[:, None] == labels, usable(info))
            for labels, info in pairs
        ]

    @cached_property
    def parents(self) -> Positions:
        """For each cluster, the group that holds most of its rows."""
        return _crossed(self.model.row_labels_, self.labels).argmax(axis=1)

    @property
    def has_finer_clusters(self) -> bool:
        return bool(
            self.model.n_row_clusters_ != len(self)
            or self.model.n_column_clusters_ != self.coarse.n_column_clusters_
        )

    def known_as(self, model: Any) -> NDArray[Any]:
        """For each row cluster of `model`, the label that its known rows were given, or ""."""
        names = model.known_groups_
        return np.array(names + [""] * (model.n_row_clusters_ - len(names)), object)

    def probabilities(self, model: Any) -> NDArray[np.float64]:
        """Of each row's label under `model`, which is the fitted one or its overview."""
        parts = (
            np.take_along_axis(
                model.predict_proba(self.tables.rows(band)), model.row_labels_[band, None], 1
            )
            for band in self._bands()
        )
        return np.concatenate(list(parts)).ravel()

    def typical_rows(self) -> list[Positions]:
        """Each group's rows, from the nearest to its mean profile. A large group is sampled."""
        rows = np.sort(np.concatenate([run.samples for run in self._runs(by_cluster=False)]))
        profiles = np.asarray(self.coarse.transform(self.tables.rows(rows)))
        profiles = maps.standardised(profiles.T).T
        nearest = []
        for group in range(len(self)):
            members = self.labels[rows] == group
            distances = ((profiles[members] - profiles[members].mean(axis=0)) ** 2).sum(axis=1)
            nearest.append(rows[members][np.argsort(distances, kind="stable")])
        return nearest

    def leading_columns(self, model: Any, table: int) -> list[Positions]:
        return leading_columns(model, table, self.markers)

    def stability(self) -> NDArray[np.float64] | None:
        """Of each group, if there are several."""
        return self.coarse.stability(self.X) if len(self) > 1 else None

    def scatter(self) -> charts.Chart:
        """The rows near their neighbours, by group. Of many, a sample in which each group shows."""
        members = (np.flatnonzero(self.labels == group) for group in range(len(self)))
        share = _MOST_POINTS / len(self.labels)
        shown = [maps.spread(rows, max(2 * NEIGHBOURS, int(share * len(rows)))) for rows in members]
        rows = np.sort(np.concatenate(shown))
        places = flat_map(self.coarse.coordinates(self.tables.rows(rows)))
        return charts.scatter(places, self.labels[rows])

    def overview(self) -> Map:
        """Each group's first markers, across the rows."""
        each = max(2, _MOST_MARKERS_MAPPED // len(self))
        first = self.markers.groupby("cluster").head(each)
        in_order = np.argsort(ranks_in(self._group_order)[first["cluster"]], kind="stable")
        first = first.iloc[in_order].drop_duplicates("label")
        lines = [
            Line(label, table, np.array([column]), None if pd.isna(level) else level)
            for label, table, column, level in first[
                ["label", "table", "column", "level"]
            ].itertuples(False)
        ]
        return self._map(lines, self._runs(by_cluster=False)) if lines else self.whole()

    def whole(self) -> Map:
        """Every column, or else every column cluster, across the rows in their clusters."""
        runs = self._runs(by_cluster=True)
        some_rows = maps.spread(np.arange(len(self.labels)), 1000)
        few = sum(map(len, self.column_names)) <= _MOST_COLUMNS_NAMED
        lines = []
        for table, cells in enumerate(self.tables.cells):
            clusters = self.leading_columns(self.model, table)
            for cluster in leaf_order(self._merges, 1 + table, len(clusters)):
                for columns in clusters[cluster][:, None] if few else [clusters[cluster]]:
                    level = cells.commonest_level(some_rows, columns)
                    name = _label(_named(self.column_names[table], columns), level)
                    lines.append(Line(name, table, columns, level))
        return self._map(lines[:_MOST_LINES], runs)

    @cached_property
    def _merges(self) -> pd.DataFrame:
        return self.model.hierarchy_

    @cached_property
    def _group_order(self) -> Positions:
        return leaf_order(self.coarse.hierarchy_, 0, len(self))

    def _bands(self) -> Iterator[slice]:
        return (slice(at, at + _ROWS_AT_ONCE) for at in range(0, len(self.labels), _ROWS_AT_ONCE))

    def _runs(self, *, by_cluster: bool) -> list[Run]:
        """The rows of each group or cluster, in the order of the hierarchy; of many, a sample."""
        fine = self.model.row_labels_
        leaves = leaf_order(self._merges, 0, self.model.n_row_clusters_)
        stored = sum(cells.matrix.values.size for cells in self.tables.cells)
        room = np.clip(_MOST_CELLS_MAPPED * len(fine) // max(1, stored), 400, _MOST_ROWS_MAPPED)
        order = np.argsort(ranks_in(leaves)[fine], kind="stable")
        labels, shown = self.labels[order], self._group_order
        if by_cluster:
            places = ranks_in(self._group_order)[self.parents[leaves]]
            labels, shown = fine[order], leaves[np.argsort(places, kind="stable")]
        members = (order[labels == label] for label in shown)
        return [
            Run(str(label), maps.spread(rows, max(50, len(rows) * room // len(fine))))
            for label, rows in zip(shown, members, strict=True)
        ]

    def _map(self, lines: list[Line], runs: list[Run]) -> Map:
        rows = np.sort(np.concatenate([run.samples for run in runs]))
        values = np.empty((len(lines), len(rows)))
        for table, cells in enumerate(self.tables.cells):
            places = [place for place, line in enumerate(lines) if line.table == table]
            means = cells.means(rows, [(lines[at].columns, lines[at].level) for at in places])
            # Values are shown apart from each row's total or level, as the model takes them.
            effects = by_table(self.model, "row_effects_")[table]
            if effects is not None and by_table(self.model, "block_quantity_")[table] == "mean":
                means -= effects[rows]
            elif effects is not None:
                means /= np.where(effects[rows] > 0, effects[rows], np.nan)
            values[places] = means
        return maps.build_map(
            [line.name for line in lines],
            maps.standardised(values),
            "standard deviations from the line's mean",
            [Run(run.label, np.searchsorted(rows, run.samples)) for run in runs],
            self.associations.strips().iloc[rows],
        )


def _label(name: str, level: Any) -> str:
    if pd.isna(level):
        return name
    return f"{name} = {level:g}" if isinstance(level, float) else f"{name} = {level}"


def _named(column_names: NDArray[Any], columns: Positions) -> str:
    """As many of the first names as fit a label, and the number of the others."""
    shown = fitting(column_names[columns[:4]], 30)
    others = f" +{len(columns) - shown:,}" if len(columns) > shown else ""
    return cut(", ".join(column_names[columns[:shown]]), 40) + others


def _crossed(first: NDArray[np.int64], second: NDArray[np.int64]) -> NDArray[np.int64]:
    """The number of rows that have each pair of labels."""
    height, width = first.max() + 1, second.max() + 1
    return np.bincount(first * width + second, minlength=height * width).reshape(height, width)
