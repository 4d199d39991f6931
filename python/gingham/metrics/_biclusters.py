"""The quality of a bicluster, and the agreement between two sets of them."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from gingham._base.input import as_matrix


def residue(X: Any, rows: Any = None, columns: Any = None, inverted: Any = None) -> float:
    """The mean squared residue of a bicluster, over its specified cells.

    A cell's residue is its value, less the means of its row and column, plus the overall mean.

    Parameters
    ----------
    X : array, data frame, sparse matrix or LabelledMatrix
    rows, columns : boolean masks or positions, optional
        The bicluster; by default the whole of `X`.
    inverted : boolean mask or positions, optional
        The rows of `X` to negate first.

    Examples
    --------
    >>> residue([[3, 4], [1, 3]])
    0.0625
    """
    values = as_matrix(X).values
    height, width = values.shape
    i, j = _positions(rows, height, "rows"), _positions(columns, width, "columns")
    block = values if rows is None and columns is None else values[np.ix_(i, j)]
    block = np.array(block.toarray() if sp.issparse(block) else block, dtype=float)
    if inverted is not None:
        block[np.isin(i, _positions(inverted, height, "inverted"))] *= -1
    specified = ~np.isnan(block)
    if not specified.any() or np.isinf(block).any():
        raise ValueError("the bicluster must have specified cells, all of them finite")
    block[~specified] = 0
    volume = np.count_nonzero(specified)
    totals = block.sum(axis=1, keepdims=True)
    block -= block.sum(axis=0) / specified.sum(axis=0).clip(1) - totals.sum() / volume
    block -= totals / specified.sum(axis=1, keepdims=True).clip(1)
    block *= specified
    return float(np.einsum("ij,ij->", block, block) / volume)


def recovery(found: Any, truth: Any) -> float:
    """How much of the truth was found: the mean, over true biclusters, of the best match.

    Parameters
    ----------
    found, truth : fitted estimator, or (rows, columns) boolean masks with a bicluster a row
        Two biclusters match by the Jaccard index of their cells.

    Returns
    -------
    float
        From 0 to 1. Two empty sets score 1, and an empty set against any other 0.
    """
    return relevance(truth, found)


def relevance(found: Any, truth: Any) -> float:
    """How much of what was found is true: the mean, over found biclusters, of the best match.

    Arguments and range are those of `recovery`.
    """
    matches = jaccard(found, truth)
    return float(matches.max(axis=1).mean() if matches.size else not any(matches.shape))


def consensus(found: Any, truth: Any) -> float:
    """The total of the best one-to-one matching, divided by the size of the larger set.

    It falls with both missed and extra biclusters, and equals scikit-learn's `consensus_score`
    where that is defined. Arguments and range are those of `recovery`.
    """
    matches = jaccard(found, truth)
    if not matches.size:
        return float(not any(matches.shape))
    return float(matches[linear_sum_assignment(matches, maximize=True)].sum() / max(matches.shape))


def overlap(biclusters: Any) -> float:
    """The largest Jaccard index between the cells of two of the biclusters; 0 if there is no pair.

    `biclusters` is a fitted estimator or (rows, columns) boolean masks.
    """
    return float(np.triu(jaccard(biclusters, biclusters), 1).max(initial=0))


def _positions(selection: Any, length: int, name: str) -> NDArray[np.intp]:
    lines = np.arange(length)
    try:
        return lines if selection is None else lines[np.asarray(selection).tolist()].ravel()
    except IndexError as error:
        raise ValueError(f"{name} must be a boolean mask or positions: {error}") from None


def _masks(biclusters: Any) -> list[NDArray[np.float64]]:
    masks = [np.atleast_2d(mask) for mask in getattr(biclusters, "biclusters_", biclusters)]
    paired = len(masks) == 2 and len(masks[0]) == len(masks[1])
    if not paired or not all(m.ndim == 2 and (m == m.astype(bool)).all() for m in masks):
        raise ValueError("expected a fitted estimator, or (rows, columns) boolean masks")
    return [mask.astype(float) for mask in masks]


def jaccard(first: Any, second: Any) -> NDArray[np.float64]:
    """The Jaccard index between the cells of each bicluster of `first` and each of `second`."""
    (rows, columns), (other_rows, other_columns) = _masks(first), _masks(second)
    if (rows.shape[1], columns.shape[1]) != (other_rows.shape[1], other_columns.shape[1]):
        raise ValueError("the two sets of biclusters come from matrices of different shapes")
    shared = (rows @ other_rows.T) * (columns @ other_columns.T)
    areas = np.add.outer(rows.sum(1) * columns.sum(1), other_rows.sum(1) * other_columns.sum(1))
    return shared / (areas - shared).clip(1)
