"""A network's file: a list of edges, or a square matrix."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from gingham._base.labelled import LabelledMatrix
from gingham._io.options import Options


def network_options(options: Options, unweighted: bool) -> Options:
    return replace(
        options,
        transpose=False,
        text="annotations",
        absent=options.absent or "zero",
        repeats=options.repeats or "sum",
        is_network=True,
        unweighted=unweighted,
    )


def on_shared_nodes(edges: LabelledMatrix) -> LabelledMatrix:
    """Sources by targets, as a square matrix of all the nodes."""
    sources, targets = edges.row_names.astype(str), edges.column_names.astype(str)
    names = sources.append(targets).unique().rename(None)
    cells = sp.coo_array(edges.values)
    pairs = cells.row, names.get_indexer(targets)[cells.col]
    values = sp.csr_array((cells.data, pairs), (len(names), len(names)))
    info = edges.row_info.set_axis(sources).combine_first(edges.column_info.set_axis(targets))
    if len(names) == len(sources) + len(targets):
        edges.notes.append("no source is a target: `gingham cocluster` suits two kinds of node")
    return LabelledMatrix(
        values, names, names, info.reindex(names), None, edges.notes, edges.absent
    )


def has_mutual_pairs(values: sp.csr_array) -> bool:
    return bool(sp.triu(values, 1).astype(bool).multiply(values.T.astype(bool)).count_nonzero())


def without_weights(matrix: LabelledMatrix) -> LabelledMatrix:
    """Every link with the weight 1."""
    sizes = abs(matrix.values)
    values = sizes.sign() if sp.issparse(sizes) else np.sign(sizes)
    return replace(matrix, values=values, notes=[*matrix.notes, "ignored weights and repeats"])
