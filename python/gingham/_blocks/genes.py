"""The genes of single cells that tell cells apart: those most dispersed for their mean."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from gingham._blocks.rows.contents import spread
from gingham._blocks.table_model import Floats, Positions, ratio

#: As many as Seurat's and scanpy's tutorials keep.
VARIABLE_GENES = 2_000
#: They are chosen on so many cells, each among the genes of one of so many bands of means.
CELLS, BANDS = 20_000, 20


def variable_genes(counts: Any) -> tuple[Positions, Floats]:
    """Their positions in rising order, and every gene's mean in a cell of the usual depth."""
    cells = sp.csr_array(counts[spread(counts.shape[0], CELLS)])
    depths, width = cells.sum(axis=1, dtype=float), cells.shape[1]
    scaled = cells.data * np.repeat(ratio(np.median(depths), depths), np.diff(cells.indptr))
    means, squares = (
        np.bincount(cells.indices, v, width) / len(depths) for v in (scaled, scaled**2)
    )
    # One or two cells can make a gene look dispersed, but make no group.
    seen = np.flatnonzero(np.bincount(cells.indices[scaled > 0], minlength=width) > 2)
    dispersions = pd.Series(np.log(np.maximum(squares[seen] / means[seen] - means[seen], 1e-12)))
    bands = means[seen].argsort(kind="stable").argsort() * BANDS // max(len(seen), 1)
    excesses = (dispersions - dispersions.groupby(bands).transform("median")).to_numpy()
    return np.sort(seen[np.argsort(-excesses, kind="stable")[:VARIABLE_GENES]]), means


def with_others_pooled(counts: Any, genes: Positions) -> Any:
    """The columns of these genes, and a last column that is the sum of all the others."""
    others = np.ones(counts.shape[1], np.result_type(counts.dtype, np.float32))
    others[genes] = 0
    kept, sums = counts[:, genes], (counts @ others)[:, None]
    return sp.hstack([kept, sp.csr_array(sums)], "csr") if sp.issparse(kept) else np.c_[kept, sums]
