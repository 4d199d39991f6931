"""A fitted biclustering beside its data: each module's genes and samples, and its relatives."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from gingham._base.input import as_matrix
from gingham._base.labelled import LabelledMatrix
from gingham._base.names import has_names
from gingham._base.words import count, cut, fitting
from gingham._report import maps, names
from gingham._report.annotations import Associations, usable
from gingham._report.maps import Map, Positions, Run

MOST_MAPPED, MOST_GENES = 24, 24
#: The modules that a page leads with.
SHORT_LIST = 10
# Modules whose activities share about half their variance tell one story.
_RELATED_CORRELATION = 0.7
# A heatmap of more samples averages only some: still about 50 for each of its 400 pixels.
_MOST_SAMPLES_MAPPED = 20_000
_MOST_SAMPLES_CLUSTERED, _MOST_CLUSTERED_ON = 1200, 50


def fitted_matrix(model: Any, X: Any) -> LabelledMatrix:
    """`X` in the model's order and on its scale, with its names wherever `X` has none."""
    check_is_fitted(model)
    matrix, fitted = as_matrix(X, genes="rows"), (model.rows_.shape[1], model.columns_.shape[1])
    if matrix.shape != fitted:
        raise ValueError(f"the model was fitted to shape {fitted}, not {matrix.shape}")
    if preparation := getattr(model, "preparation_", None):
        matrix = preparation.fit_transform(matrix)
    at_rows = names.fitted_order(model.row_names_, matrix.row_names, "rows")
    at_columns = names.fitted_order(model.column_names_, matrix.column_names, "columns")
    infos = matrix.row_info.iloc[at_rows], matrix.column_info.iloc[at_columns]
    rows, columns = (
        info if has_names(info.index) else info.set_axis(known)
        for info, known in zip(infos, (model.row_names_, model.column_names_), strict=True)
    )
    values = matrix.values[at_rows][:, at_columns]
    return LabelledMatrix(values, rows.index, columns.index, rows, columns, matrix.notes)


class Modules:
    def __init__(self, model: Any, X: Any, samples: pd.DataFrame | None = None) -> None:
        matrix = fitted_matrix(model, X)
        self.model = model
        self.matrix = replace(matrix, column_info=names.with_samples(matrix.column_info, samples))
        self.gene_names = names.legible(matrix.row_info)
        self.activities = np.nan_to_num(model.column_activities_)
        #: The labels of the known groups that the first modules stand for.
        self.known_groups = list(getattr(model, "known_groups_", []))
        self._orders: dict[int, NDArray[np.int32]] = {}

    def __len__(self) -> int:
        return len(self.activities)

    def is_coherent(self, index: int) -> bool:
        return bool(self.model.kinds_[index] == "coherent")

    def genes(self, index: int, most: int | None = None) -> tuple[Positions, Positions]:
        """Of the `most` strongest genes, those that go up in the module's samples, and down."""
        members = np.flatnonzero(self.model.rows_[index])
        effects = self.model.row_weights_[index, members]
        strongest = np.argsort(-np.abs(effects), kind="stable")[:most]
        rising = effects[strongest] >= 0
        return members[strongest[rising]], members[strongest[~rising]]

    def samples(self, index: int) -> tuple[Positions, Positions]:
        """The module's samples and the others, each from the one that shows it most."""
        if index not in self._orders:
            order = np.argsort(-self.activities[index], kind="stable")
            self._orders[index] = order.astype(np.int32)
        order = self._orders[index].astype(np.intp)
        inside = self.model.columns_[index, order]
        return order[inside], order[~inside]

    def cells(self, index: int, rows: Positions, columns: Any = slice(None)) -> NDArray[np.float64]:
        """Rows less their usual level, which for a coherent module is that in its own samples."""
        cells = self.matrix.values[rows][:, columns]
        cells = cells.toarray() if sp.issparse(cells) else cells
        if self.is_coherent(index):
            return (
                cells - maps.observed_mean(cells[:, self.model.columns_[index, columns]])[:, None]
            )
        return cells - self.model.row_levels_[rows, None]

    @cached_property
    def associations(self) -> Associations:
        """Set i is the samples of module i, and set i + len(self) the other samples."""
        members = np.vstack([self.model.columns_, ~self.model.columns_])
        return Associations(members, usable(self.matrix.column_info))

    @cached_property
    def families(self) -> dict[int, list[int]]:
        return families(self.activities, len(self.known_groups))

    @cached_property
    def short_list(self) -> dict[int, list[int]]:
        """The first leaders, each with all the other modules that are most like it."""
        leads = list(self.families)[: max(SHORT_LIST, len(self.known_groups))]
        found: dict[int, list[int]] = {lead: [] for lead in leads}
        for index, likeness in enumerate(_likeness(self.activities)[:, leads]):
            if index not in found:
                found[leads[likeness.argmax()]].append(index)
        return found

    def overview(self) -> Map:
        strips, shown = self.associations.strips(), leaders_first(self.families, MOST_MAPPED)
        found = activity_map(self.model, self.activities, shown, self.gene_names, strips)
        return replace(found, anchors=[f"bicluster-{index}" for index in shown])

    def heatmap(self, index: int, most: int = MOST_GENES) -> Map:
        """One module's strongest genes, on its own samples and then on the others."""
        rows = np.concatenate(self.genes(index, most))
        inside, outside = self.samples(index)
        step = 1 + (len(inside) + len(outside)) // _MOST_SAMPLES_MAPPED
        shown = [maps.spread(run, max(maps.PIXELS, len(run) // step)) for run in (inside, outside)]
        columns = np.sort(np.concatenate(shown))
        cells = self.cells(index, rows, columns)
        spreads = np.sqrt(maps.observed_mean(cells**2))[:, None]
        runs = [
            Run(count(len(inside), "sample"), np.searchsorted(columns, shown[0])),
            Run(count(len(outside), "other"), np.searchsorted(columns, shown[1])),
        ]
        return maps.build_map(
            self.gene_names[rows].tolist(),
            cells / np.where(spreads > 0, spreads, 1),
            "standard deviations from the gene's mean",
            runs,
            self.associations.strips(index).iloc[columns],
        )


def _likeness(activities: NDArray[np.float64]) -> NDArray[np.float64]:
    """The size of the correlation between each two activities."""
    scores = maps.standardised(activities)
    return np.abs(scores @ scores.T) / scores.shape[1]


def families(activities: NDArray[np.float64], n_known: int = 0) -> dict[int, list[int]]:
    """Each leading module, with the later ones whose activities follow or mirror its own.

    The first `n_known` are known groups, which always lead.
    """
    likeness = _likeness(activities)
    found: dict[int, list[int]] = {index: [] for index in range(n_known)}
    for index in range(n_known, len(activities)):
        leads = list(found)
        if leads and likeness[index, leads].max() >= _RELATED_CORRELATION:
            found[leads[likeness[index, leads].argmax()]].append(index)
        else:
            found[index] = []
    return found


def leaders_first(families: dict[int, list[int]], most: int) -> list[int]:
    """The first leaders and, if there is room, relatives, each after its own leader."""
    relatives = sorted(index for family in families.values() for index in family)
    chosen = set([*families, *relatives][:most])
    return [index for lead in families for index in [lead, *families[lead]] if index in chosen]


def activity_map(
    model: Any, activities: NDArray[Any], shown: list[int], genes: Any, strips: pd.DataFrame
) -> Map:
    """The biclusters `shown`, named by their leading `genes`, with like samples side by side."""
    scores = maps.standardised(np.nan_to_num(activities))
    samples = maps.spread(np.arange(scores.shape[1]), _MOST_SAMPLES_CLUSTERED)
    order = samples[_alike_together(scores[:_MOST_CLUSTERED_ON, samples].T)]
    labels = [f"{index}: {_leading_genes(model, index, genes)}" for index in shown]
    unit = "standard deviations from the mean activity"
    return maps.build_map(labels, scores[shown], unit, [Run("", order)], strips)


def _leading_genes(model: Any, index: int, genes: Any) -> str:
    """The strongest of those that go the module's main way, as many as fit a label."""
    upright = np.flatnonzero(model.rows_[index] & ~model.inverted_[index])
    strongest = np.argsort(-np.abs(model.row_weights_[index, upright]), kind="stable")[:3]
    leading = genes[upright[strongest]]
    way = "low " if model.kinds_[index] == "lowered" else ""
    return way + cut(", ".join(leading[: fitting(leading, 24 - len(way))]), 24 - len(way))


def _alike_together(points: NDArray[np.float64]) -> Positions:
    """The order of the leaves of Ward's tree."""
    from scipy.cluster.hierarchy import leaves_list, linkage

    return leaves_list(linkage(points, "ward")) if len(points) > 1 else np.zeros(1, np.intp)
