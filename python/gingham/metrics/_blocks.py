"""Scores for co-clusterings."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.metrics.cluster import contingency_matrix

from gingham._base.input import is_list_of_tables
from gingham._blocks.labelled_icl import icl_of


def icl(X: Any, row_labels: Any, column_labels: Any, **parameters: Any) -> float:
    """The ICL, log p(x, labels), of given labels. Higher is better.

    For a list of tables, `column_labels` has labels for each. `parameters` are those of
    `LatentBlockModel`: `family`, `margins`, `absent`, `proportion_prior`, `block_prior`,
    `dispersion` and `scaling`, which here is "original" unless given.
    Zeros and ones are scored without margins, as the paper has them.
    """
    if not is_list_of_tables(X):
        X, column_labels = [X], [column_labels]
    return icl_of(X, row_labels, column_labels, {"scaling": "original"} | parameters)


def coclustering_ari(
    true_rows: Any, true_columns: Any, found_rows: Any, found_columns: Any
) -> float:
    """The adjusted Rand index between two partitions of a table's cells into blocks.

    It is 1 for the same blocks and near 0 for unrelated ones. The blocks' contingency table is the
    Kronecker product of the rows' and the columns', so no cell is visited.
    """
    pairs = ((true_rows, found_rows), (true_columns, found_columns))
    if any(np.ndim(true) != 1 or np.shape(true) != np.shape(found) for true, found in pairs):
        raise ValueError("both labellings must give one label to each row, and to each column")
    tables = [contingency_matrix(*pair, sparse=True) for pair in pairs]
    cells = int(tables[0].sum()) * int(tables[1].sum())

    def pairs_within(counts: Any) -> int:
        rows, columns = (sum(int(n) ** 2 for n in np.ravel(counts(table))) for table in tables)
        return rows * columns - cells

    both = pairs_within(lambda table: table.data)
    true = pairs_within(lambda table: table.sum(axis=1))
    found = pairs_within(lambda table: table.sum(axis=0))
    every = cells * (cells - 1)
    if both == true == found:
        return 1.0
    return 2 * (both * every - true * found) / ((true + found) * every - 2 * true * found)
