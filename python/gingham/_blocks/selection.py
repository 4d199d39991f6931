"""Rows and columns that tell nothing new: empty ones, repeated columns, and genes that vary little.

They are left out of the fit. Each then shares the results of one that was kept.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, TypeVar, cast

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from gingham._base.input import is_dask
from gingham._base.labelled import LabelledMatrix, PooledCells
from gingham._base.tables import InputTable
from gingham._base.words import count
from gingham._blocks.families import family_named
from gingham._blocks.genes import CELLS, VARIABLE_GENES, variable_genes, with_others_pooled
from gingham._blocks.rows.chunk import is_mapped
from gingham._blocks.rows.contents import LONGEST_SCALE, spread
from gingham._blocks.settings import Settings
from gingham._blocks.table import TableSettings
from gingham._blocks.table_model import Floats, Positions, ratio

Values = TypeVar("Values", bound=NDArray[Any] | None)

#: In a wider table, a repeated column is too small a part to make clusters.
MOST_COMPARED = 1_000
#: Repeats are sought on so many rows, and then confirmed on all.
COMPARED_ROWS = 100


@dataclass(frozen=True)
class Selection:
    """The rows or columns of the user's table that the model is fitted to. By default, all."""

    kept: Positions | None = None
    #: For each of the user's, the place among the kept of the one that stands for it.
    places: Positions | None = None
    #: For repeated columns, what turns the kept one's values into each one's own.
    slopes: Floats | None = None
    offsets: Floats | None = None
    #: Whether the last kept column holds the sum of all that it stands for. The slopes are then
    #: their shares of that sum.
    pools: bool = False

    @classmethod
    def standing_for(cls, representatives: Positions) -> Selection:
        kept = representatives == np.arange(len(representatives))
        return cls(np.flatnonzero(kept), (np.cumsum(kept) - 1)[representatives])

    def of(self, values: Values) -> Values:
        """Values for the kept, from values for all."""
        return _taken(values, self.kept)

    def for_all(self, values: Values) -> Values:
        """Values for all, from values for the kept."""
        return _taken(values, self.places)

    def notes(self, noun: str) -> list[str]:
        if self.kept is None or self.places is None:
            return []
        if self.pools:
            rest = count(len(self.places) - len(self.kept) + 1, "other")
            return [f"Clustered the {len(self.kept) - 1:,} most variable genes, and {rest} as one."]
        kind = "empty" if self.slopes is None else "repeated"
        return [f"Left out {count(len(self.places) - len(self.kept), f'{kind} {noun}')}."]

    def among_kept(self, positions: Positions) -> Positions:
        return positions if self.places is None else self.places[positions]

    def effects_for_all(self, effects: Floats | None) -> Floats | None:
        """Margins for all the columns, from those of the kept."""
        effects = self.for_all(effects)
        if effects is None or self.slopes is None or not self.pools:
            return effects
        return effects * self.slopes

    def columns_of(self, matrix: Any) -> Any:
        if self.kept is None:
            return matrix
        if not self.pools:
            return matrix[:, self.kept]
        if is_dask(matrix):
            rows, meta = matrix.rechunk({1: -1}), matrix._meta
            chunks = rows.chunks[0], (len(self.kept),)
            return rows.map_blocks(self.columns_of, chunks=chunks, meta=meta)
        # `PooledCells` need only new numbers for their columns. A few rows rule most others out.
        is_pooled = (
            sp.issparse(matrix) and self._renumbered(matrix[:COMPARED_ROWS]).has_canonical_format
        )
        if is_pooled and (renumbered := self._renumbered(matrix)).has_canonical_format:
            return renumbered
        return with_others_pooled(matrix, self.kept[:-1])

    def _renumbered(self, matrix: sp.csr_array) -> sp.csr_array:
        places = np.asarray(self.places, matrix.indices.dtype)
        shape = matrix.shape[0], places.max() + 1
        return sp.csr_array((matrix.data, places[matrix.indices], matrix.indptr), shape)

    def in_own_units(self, values: Floats, columns: Positions) -> Floats:
        if self.slopes is None or self.offsets is None:
            return values
        return self.offsets[columns] + self.slopes[columns] * values


def _taken(values: Values, positions: Positions | None) -> Values:
    return values if values is None or positions is None else cast("Values", values[positions])


def selections_for(tables: list[InputTable], settings: Settings) -> list[Selection]:
    """For each axis. One that the user has given labels for, or needs whole, is kept whole."""
    selections = [_informative_rows(tables), *map(_informative_columns, tables, settings.tables)]
    for axis, (selection, (lowest, _)) in enumerate(zip(selections, settings.bounds, strict=True)):
        labelled = not isinstance(settings.init, str) or (
            settings.known and len(settings.known[axis])
        )
        if labelled or (selection.kept is not None and len(selection.kept) < lowest):
            selections[axis] = Selection()
    return selections


def selected(tables: list[InputTable], selections: list[Selection]) -> list[InputTable]:
    rows, result = selections[0], []
    for table, columns in zip(tables, selections[1:], strict=True):
        values = columns.columns_of(rows.of(table.matrix.values))
        result.append(replace(table, matrix=LabelledMatrix(values, absent=table.matrix.absent)))
    return result


def _informative_rows(tables: list[InputTable]) -> Selection:
    matrices = [table.matrix.values for table in tables]
    if not all(sp.issparse(matrix) and not is_mapped(matrix) for matrix in matrices):
        return Selection()
    return _without_empty(~np.any([np.diff(matrix.indptr) for matrix in matrices], axis=0))


def _informative_columns(table: InputTable, settings: TableSettings) -> Selection:
    matrix = table.matrix.values
    if is_dask(matrix) and table.matrix.genes == "columns":
        sample = LabelledMatrix(sp.csr_array(matrix[spread(matrix.shape[0], CELLS)].compute()))
        if are_counts(sample, settings.family):
            return _with_pooled_genes(*variable_genes(sample.values))
    if is_dask(matrix) or is_mapped(matrix):
        return Selection()
    if isinstance(table.matrix, PooledCells):
        return _with_pooled_genes(table.matrix.variable, table.matrix.means)
    if table.matrix.genes == "columns" and are_counts(table.matrix, settings.family):
        return _with_pooled_genes(*variable_genes(matrix))
    if not sp.issparse(matrix):
        has_units = settings.family == "auto" or family_named(settings.family).measures
        return _without_repeats(matrix) if has_units and table.categories is None else Selection()
    empty = np.ones(matrix.shape[1], bool)
    empty[matrix.indices] = False
    return _without_empty(empty)


def are_counts(genes: LabelledMatrix, family: str) -> bool:
    """Whether there are genes to spare, with values that will be taken as counts or weights."""
    if genes.shape[1] <= VARIABLE_GENES or family not in ("auto", "poisson"):
        return False
    cells = genes.values[spread(genes.shape[0], COMPARED_ROWS)]
    mostly_zero = 0 < 2 * (cells > 0).sum() < np.prod(cells.shape) and genes.absent == "zero"
    # The least value is NaN if any cell is missing.
    return bool(mostly_zero and genes.values.min() >= 0)


def _with_pooled_genes(variable: Positions, means: Floats) -> Selection:
    """A sum of counts is a count, so the other genes become one column, which holds the depth."""
    places = np.full(len(means), len(variable))
    places[variable] = np.arange(len(variable))
    others = places == len(variable)
    shares = np.where(others, ratio(means, means[others].sum()), 1)
    return Selection(np.r_[variable, others.argmax()], places, shares, 0 * shares, pools=True)


def _without_empty(empty: NDArray[np.bool_]) -> Selection:
    """One empty row or column stands for them all, if they are most of the table."""
    if 2 * empty.sum() <= len(empty) or empty.all():
        return Selection()
    return Selection.standing_for(np.where(empty, empty.argmax(), np.arange(len(empty))))


def _without_repeats(matrix: NDArray[Any]) -> Selection:
    """A column counts once, in whatever units it is repeated.

    Columns with few distinct values can agree by chance, or because their blocks are clean.
    """
    if matrix.shape[1] > MOST_COMPARED:
        return Selection()
    sample = matrix[spread(len(matrix), COMPARED_ROWS)].astype(float)
    varied = (np.diff(np.sort(sample, axis=0), axis=0) > 0).sum(axis=0) > LONGEST_SCALE
    columns = np.flatnonzero(varied & ~np.isinf(sample).any(axis=0))
    # Repeats have the same standard scores, up to their sign, and so the same random projection.
    direction = np.random.default_rng(0).normal(size=len(sample))
    keys = np.abs(direction @ np.nan_to_num(_standard_scores(sample[:, columns])))
    order = np.argsort(keys, kind="stable")
    runs = np.split(columns[order], np.flatnonzero(np.diff(keys[order]) > 1e-4) + 1)
    firsts, slopes, offsets = np.arange(len(varied)), np.ones(len(varied)), np.zeros(len(varied))
    for first, *others in (np.sort(run) for run in runs if len(run) > 1):
        for other in others:
            if line := _line_through(*matrix[:, [first, other]].T.astype(float)):
                firsts[other], (slopes[other], offsets[other]) = first, line
    if np.array_equal(firsts, np.arange(len(firsts))):
        return Selection()
    return replace(Selection.standing_for(firsts), slopes=slopes, offsets=offsets)


def _standard_scores(columns: Floats) -> Floats:
    # Scaled first, so that no square overflows.
    columns = columns / np.nanmax(np.abs(columns), axis=0, initial=0)
    return (columns - np.nanmean(columns, axis=0)) / np.nanstd(columns, axis=0)


def _line_through(x: Floats, y: Floats) -> tuple[float, float] | None:
    """The slope and offset that give y from x, to within single precision, if any do."""
    seen = ~np.isnan(x)
    if not np.array_equal(np.isfinite(x), seen) or not np.array_equal(np.isfinite(y), seen):
        return None
    x, y = x[seen], y[seen]
    slope = (y[x.argmax()] - y[x.argmin()]) / np.ptp(x)
    offset = y[x.argmin()] - slope * x.min()
    usual = np.median(np.abs(y - np.median(y)))
    return (slope, offset) if np.abs(offset + slope * x - y).max() <= 1e-5 * usual else None
