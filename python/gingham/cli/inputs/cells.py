"""Very many single cells, read from an .h5ad file a band at a time.

Both models use only the most variable genes, and each cell's depth. So the genes are chosen on a
sample of the cells, and the counts of all the others are added up as the file is read.
"""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from gingham._base.labelled import LabelledMatrix, PooledCells
from gingham._base.runtime import count_threads
from gingham._base.words import count
from gingham._blocks.genes import CELLS, variable_genes, with_others_pooled
from gingham._blocks.rows.contents import spread
from gingham._blocks.selection import are_counts
from gingham._expression import Scale, row_ranges, scale_of
from gingham._io.formats.single_cell import cells_on_disk
from gingham._io.options import Options
from gingham._report.common import size_in_words
from gingham._report.result import Input
from gingham.cli.inputs.expression import why_normalised
from gingham.cli.inputs.matrices import Source
from gingham.preprocessing import Preprocessor, repeated_steps


def for_block_model(file: Path, reading: Options) -> Source | None:
    """The file as `PooledCells`, or None if it is better read whole."""
    with cells_on_disk(file, reading, fewest=2 * CELLS) as cells:
        if cells is None:
            return None
        sample = cells.values[spread(cells.shape[0], CELLS)]
        if not are_counts(LabelledMatrix(sample), "auto"):
            return None
        variable, means = variable_genes(sample)
        if (pooled := _pooled(cells.values, variable)) is None:
            return None
    places = np.r_[variable, np.setdiff1d(np.arange(len(means)), variable)[-1]].astype(np.int32)
    values = sp.csr_array((pooled.data, places[pooled.indices], pooled.indptr), cells.shape)
    values.sort_indices()
    matrix = PooledCells(**vars(replace(cells, values=values)), variable=variable, means=means)
    return Source(file, matrix, _as_input(file, cells.shape, cells.values.nnz, matrix), None)


def for_biclustering(file: Path, reading: Options) -> Source | None:
    """The prepared genes by cells, or None if the file is better read whole."""
    with cells_on_disk(file, reading, fewest=2 * CELLS) as cells:
        if cells is None:
            return None
        sample = cells.values[spread(cells.shape[0], CELLS)]
        if scale_of(sample) is not Scale.COUNTS:
            return None
        genes = LabelledMatrix(sample.T.tocsr(), cells.column_names)
        preparation = Preprocessor.for_counts(genes).fit(genes)
        kept = preparation.kept_rows_
        if (pooled := _pooled(cells.values, kept)) is None:
            return None
    values = Preprocessor(**repeated_steps(preparation)).fit_transform(pooled.T.tocsr())[:-1]
    notes = [
        *cells.notes,
        "transposed",
        why_normalised(Scale.COUNTS),
        *preparation.steps_,
        f"judged the genes and the usual depth by {count(sample.shape[0], 'cell')}",
    ]
    info = cells.column_info.iloc[kept]
    matrix = LabelledMatrix(
        values, info.index, cells.row_names, info, cells.row_info, notes, genes="rows"
    )
    given = _as_input(file, cells.shape[::-1], cells.values.nnz, matrix)
    return Source(file, matrix, given, preparation)


def _pooled(counts: Any, kept: NDArray[np.intp]) -> sp.csr_array | None:
    """The kept genes and then the sum of the others. None if any count is negative or missing."""

    def pool(rows: slice) -> sp.csr_array | None:
        band = counts[rows]
        if not band.data.min(initial=0) >= 0:
            return None
        pooled = with_others_pooled(band, kept)
        parts = pooled.data, pooled.indices.astype(np.int32), pooled.indptr.astype(np.int32)
        return sp.csr_array(parts, pooled.shape)

    with ThreadPoolExecutor(count_threads(None)) as threads:
        bands = list(threads.map(pool, row_ranges(counts.shape[0], counts.nnz)))
    return None if any(band is None for band in bands) else sp.vstack(bands, "csr")


def _as_input(file: Path, shape: tuple[int, int], nnz: int, matrix: LabelledMatrix) -> Input:
    return Input(file.absolute().name, size_in_words(shape, nnz), matrix.notes)
