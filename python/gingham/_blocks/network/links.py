"""Any accepted input as the links of a network: no diagonal, and symmetric unless directed."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from gingham._base.input import as_matrix
from gingham._base.labelled import LabelledMatrix
from gingham._base.names import has_names, match_names
from gingham._blocks.table_model import Floats, Positions


@dataclass(frozen=True)
class Links:
    #: The observed pairs whose value is not zero.
    values: sp.csr_array
    #: Ones at the missing pairs or, if `lists_observed`, at the observed ones.
    listed: sp.csr_array
    lists_observed: bool
    directed: bool
    names: pd.Index
    notes: list[str]

    @property
    def n_nodes(self) -> int:
        return len(self.names)

    @property
    def n_observed(self) -> int:
        """Of ordered pairs."""
        pairs = self.n_nodes * (self.n_nodes - 1)
        return self.listed.nnz if self.lists_observed else pairs - self.listed.nnz

    @property
    def sparse(self) -> bool:
        return 2 * self.values.nnz < self.n_observed

    @property
    def complete(self) -> bool:
        return self.values.nnz == self.n_observed

    @cached_property
    def totals(self) -> Floats:
        """Each node's total weight as a source and as a target."""
        return np.array([way.values @ np.ones(self.n_nodes) for way in (self, self.reversed)])

    @cached_property
    def binary(self) -> bool:
        return bool(np.all(self.values.data == 1))

    @cached_property
    def step(self) -> float:
        """The least difference between two values, zero among them, in a sample of the weights."""
        weights = self.values.data
        step = np.diff(np.unique(np.r_[0, weights[:: 1 + len(weights) // 100_000]])).min()
        # Files and single precision keep about six digits, so less is only rounding.
        return float(max(step, 1e-6 * weights.mean()))

    @property
    def holds_counts(self) -> bool:
        """Whether every weight is a whole number of steps."""
        counts = self.values.data / self.step
        return bool(counts.min() > 0.5 and np.allclose(counts, counts.round(), rtol=0, atol=1e-3))

    @cached_property
    def present(self) -> Links:
        """Every link with the weight 1."""
        pairs = self.values
        return self if self.binary else replace(self, values=holding(pairs, np.ones(pairs.nnz)))

    @cached_property
    def ranked(self) -> sp.csr_array:
        """The links with the quantiles of their weights, so that no few links outweigh the rest."""
        return self.values if self.binary else holding(self.values, quantiles(self.values.data))

    @cached_property
    def ends(self) -> tuple[Positions, Positions]:
        """The source and the target of each link."""
        return row_numbers(self.values).astype(np.intp), self.values.indices.astype(np.intp)

    def blocks(self, labels: Any) -> Positions:
        """The block of each link, numbered by its source's group and then its target's."""
        (sources, targets), labels = self.ends, labels.astype(np.intp)
        return (labels * (labels.max() + 1))[sources] + labels[targets]

    @cached_property
    def reversed(self) -> Links:
        if not self.directed:
            return self
        return replace(self, values=self.values.T.tocsr(), listed=self.listed.T.tocsr())

    def as_table(self) -> LabelledMatrix:
        """A sparse table in which the diagonal is missing."""
        if self.lists_observed:
            cells = _stored_together(self.values, self.listed, 0.0)
            return LabelledMatrix(cells, self.names, self.names, absent="missing")
        gaps = self.listed + sp.csr_array(sp.identity(self.n_nodes))
        return LabelledMatrix(_stored_together(self.values, gaps, np.nan), self.names, self.names)

    def with_stored_zeros(self) -> sp.csr_array:
        """`values` with an entry for every observed pair."""
        observed = self.listed
        if not self.lists_observed:
            observed = sp.csr_array(
                ~(observed.astype(bool).toarray() | np.eye(self.n_nodes, dtype=bool))
            )
        return _stored_together(self.values, observed, 0.0)


def _stored_together(values: sp.csr_array, more: sp.csr_array, value: float) -> sp.csr_array:
    """`values` plus `value` at the entries of `more`. Adding matrices would drop zeros."""
    a, b = values.tocoo(), more.tocoo()
    data = np.r_[a.data, np.full(b.nnz, value)]
    return sp.csr_array((data, (np.r_[a.row, b.row], np.r_[a.col, b.col])), values.shape)


def quantiles(weights: Floats) -> Floats:
    """The share of weights below each, with ties counting half."""
    _, inverse, counts = np.unique(weights, return_inverse=True, return_counts=True)
    return ((counts.cumsum() - counts / 2) / len(weights))[inverse]


def row_numbers(matrix: sp.csr_array) -> Any:
    """The row of each stored entry."""
    return np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))


def holding(pairs: sp.csr_array, values: Any) -> sp.csr_array:
    """A matrix that takes over these values for the stored entries, and drops the zeros."""
    index = np.int32 if pairs.nnz < 2**31 else np.int64
    parts = np.asarray(values, float), pairs.indices.astype(index), pairs.indptr.astype(index)
    matrix = sp.csr_array(parts, pairs.shape)
    matrix.eliminate_zeros()
    return matrix


def as_links(X: Any, directed: bool | None, absent: str) -> Links:
    """With `directed` None, the input decides."""
    if hasattr(X, "is_directed") and hasattr(X, "adjacency"):
        directed = X.is_directed() if directed is None else directed
        X = _from_networkx(X)
    matrix = _square(as_matrix(X, sparse_gaps=True))
    cells = sp.csr_array(matrix.values)
    if np.isinf(cells.data).any():
        raise ValueError("the network contains infinity; mark missing pairs with NaN")
    is_pair, is_gap = row_numbers(cells) != cells.indices, np.isnan(cells.data)
    is_link = (cells.data != 0) & ~is_gap
    lists_observed = sp.issparse(matrix.values) and "missing" in (absent, matrix.absent)
    listed = holding(cells, is_pair & (is_gap != lists_observed))
    values = holding(cells, np.where(is_pair & is_link, cells.data, 0))
    loops = np.count_nonzero(is_link & ~is_pair)
    notes = [f"Left out {loops:,} {'loop' if loops == 1 else 'loops'}."] if loops else []
    links = Links(values, listed, lists_observed, True, matrix.row_names, notes)
    if not links.n_observed:
        raise ValueError("a network needs two nodes whose pair is not missing")
    return links if directed else _undirected(links, insist=directed is False)


def _from_networkx(graph: Any) -> LabelledMatrix:
    """Parallel edges add up."""
    import networkx as nx

    if not len(graph):
        raise ValueError("the graph has no nodes")
    names = pd.Index(list(graph), tupleize_cols=False)
    return LabelledMatrix(nx.to_scipy_sparse_array(graph, dtype=float), names, names)


def _square(matrix: LabelledMatrix) -> LabelledMatrix:
    """The matrix with its columns in the order of its rows, if their names tell it."""
    rows, columns = matrix.row_names, matrix.column_names
    if len(rows) != len(columns):
        raise ValueError(
            f"a network needs a square table, but this one is {len(rows):,} x {len(columns):,}; "
            "to group rows and columns apart, use `gingham cocluster` or LatentBlockModel"
        )
    if rows.equals(columns):
        return matrix
    if not has_names(rows) and set(columns) != set(rows):
        return replace(matrix, row_names=columns)
    rows, columns = rows.astype(str), columns.astype(str)
    if not has_names(matrix.column_names) and set(columns) != set(rows):
        return matrix
    if not rows.isin(columns).any() and (_only_counts(rows) or _only_counts(columns)):
        return matrix
    try:
        order = match_names(rows, columns, "the header", "rows' names")
        match_names(columns, rows, "the column of names", "headings")
    except ValueError as error:
        raise ValueError(f"a network has the same nodes on both axes, but {error}") from None
    return replace(matrix, values=matrix.values[:, order])


def _only_counts(names: pd.Index) -> bool:
    """Whether these are what a program writes for want of names, such as R's V1, V2, V3."""
    prefix = names[0][:-1]
    counts = (pd.RangeIndex(first, first + len(names)).astype(str) for first in (0, 1))
    return any(names.equals(prefix + count) for count in counts)


def _undirected(links: Links, insist: bool) -> Links:
    """Symmetric links, unless the two directions disagree and the caller does not `insist`.

    A pair that is given one way only has that value, and otherwise the mean of its two.
    """
    back, notes = links.reversed, links.notes
    both, either = links.listed.multiply(back.listed), links.listed.maximum(back.listed)
    values, differences = links.values, abs(links.values - back.values)
    if differences.nnz:
        if links.lists_observed:
            differences = differences.multiply(both)
        else:
            differences = differences - differences.multiply(either)
        # Correlations are symmetric only up to rounding.
        differences = differences > 1e-6 * abs(values.data).max()
        triangular = not (sp.triu(values).nnz and sp.tril(values).nnz)
        if differences.nnz and not (insist or triangular):
            return links
        mutual = values.astype(bool).multiply(back.values.astype(bool))
        if differences.multiply(mutual).nnz:
            notes = [*notes, "Took the mean of a pair's two weights."]
        values = values + back.values
        values = sp.csr_array(values - values.multiply(mutual) / 2)
    listed = sp.csr_array(either if links.lists_observed else both)
    return Links(values, listed, links.lists_observed, False, links.names, notes)
