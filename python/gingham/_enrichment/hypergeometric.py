"""Gene sets or annotations against clusters, by the hypergeometric test."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import NDArray
from scipy.special import gammaln

from gingham._base.discoveries import false_discovery_rates
from gingham._base.names import match_names
from gingham._io.gene_sets import as_pairs, identify, normalise, read_gmt

# Fewer matches than this share of the rows, and of the names in the sets, mean other identifiers.
MIN_MATCHED = 0.05


def enrichment(
    clusters: Any,
    gene_sets: Any,
    *,
    names: Any = None,
    id_map: Mapping[Any, Any] | pd.Series | None = None,
    axis: str = "rows",
    universe: Literal["all", "annotated"] = "all",
    max_fdr: float = 1.0,
    encoding: str = "utf-8",
) -> pd.DataFrame:
    """Test every cluster for over-representation of every gene set.

    Rows with one identifier, such as the probes of a gene, count once. Names match whatever their
    case, surrounding spaces and Ensembl or RefSeq version.
    A compound name such as ``TP53|7157`` stands for those of its parts that the sets know.

    Parameters
    ----------
    clusters : fitted estimator, labels or boolean masks
        A fitted `FLOC`, `ChengChurch` or block model; a label for each row, of which a missing one
        is no cluster; or masks of shape (n_clusters, n_rows).
    gene_sets : path, mapping, Series or DataFrame
        A GMT file; a mapping from each set's name to its members; or annotations indexed by name,
        in which each value, or each value of each column, is a set.
    names : sequence, optional
        The rows' names. By default those that the estimator saw, or the index of the labels.
    id_map : mapping or Series, optional
        From row names to the identifiers that the sets use: one, or a list. Rows that it leaves
        out keep their names.
    axis : {"rows", "columns"}, default="rows"
        Which side of a fitted estimator to test.
    universe : {"all", "annotated"}, default="all"
        What a cluster is drawn from: all the matrix's rows, or only those that are in some set, as
        in clusterProfiler. The second is stricter if clusters favour well-studied genes.
    max_fdr : float, default=1.0
        Leave out lines with a higher false discovery rate.
    encoding : str, default="utf-8"
        Of a GMT file.

    Returns
    -------
    DataFrame
        A line for each cluster and set that share a member, most significant first: `cluster`,
        `term`, `description`, `overlap`, `cluster_size`, `term_size`, `expected`, `fold`, `p_value`
        and `fdr` (Benjamini-Hochberg, over all clusters and all sets with a member in the matrix).
        ``attrs["matched"]`` of the ``attrs["universe"]`` names are in some set. The two are equal
        if the universe is the annotated rows.

    Raises
    ------
    ValueError
        If next to no name is in any set.

    Examples
    --------
    >>> labels = pd.Series([0, 0, 0, 1, 1, 1], index=list("abcdef"))
    >>> enrichment(labels, {"first": ["a", "b", "c"]}).p_value.round(3).tolist()
    [0.05]
    """
    if universe not in ("all", "annotated"):
        raise ValueError(f"universe must be 'all' or 'annotated', got {universe!r}")
    labels, membership, names = _memberships(clusters, names, axis)
    is_file = isinstance(gene_sets, str | os.PathLike)
    pairs = read_gmt(gene_sets, encoding) if is_file else as_pairs(gene_sets)
    genes, identities = _identify(names, id_map, set(normalise(pairs["member"].unique())))
    terms, sets = _match(pairs, genes)
    annotated = np.flatnonzero(sets.sum(axis=0))
    if universe == "annotated":
        genes, identities, sets = genes[annotated], identities[:, annotated], sets[:, annotated]
    members = ((membership @ identities) > 0).astype(np.int64)

    shared = (members @ sets.T).tocoo()
    sizes, term_sizes = members.sum(axis=1)[shared.row], sets.sum(axis=1)[shared.col]
    expected = sizes * term_sizes / len(genes)
    p_values = upper_tail(shared.data, sizes, term_sizes, len(genes))
    table = pd.DataFrame(
        {
            "cluster": labels[shared.row],
            "term": terms.index[shared.col],
            "description": terms.to_numpy()[shared.col],
            "overlap": shared.data,
            "cluster_size": sizes,
            "term_size": term_sizes,
            "expected": expected,
            "fold": shared.data / expected,
            "p_value": p_values,
        }
    ).iloc[np.lexsort((shared.col, shared.row, p_values))]
    table["fdr"] = false_discovery_rates(np.sort(p_values), len(labels) * len(terms))
    table = table[table["fdr"] <= max_fdr].reset_index(drop=True)
    table.attrs = {"matched": len(annotated), "universe": len(genes)}
    return table


def _memberships(clusters: Any, names: Any, axis: str) -> tuple[pd.Index, sp.csr_array, pd.Index]:
    """The clusters' labels, their members as a 0/1 matrix, and the members' names."""
    if axis not in ("rows", "columns"):
        raise ValueError(f"axis must be 'rows' or 'columns', got {axis!r}")
    if hasattr(clusters, "fit"):
        clusters, seen = _fitted(clusters, axis.removesuffix("s"))
    elif isinstance(clusters, pd.Series | pd.DataFrame):
        seen = clusters.axes[-1]
    else:
        seen = None
    if np.ndim(clusters) == 1:
        codes, labels = pd.factorize(pd.Series(clusters), sort=True)
        membership = _indicator(codes, np.arange(len(codes)), (len(labels), len(codes)))
    elif np.ndim(clusters) == 2 and np.isin(clusters, (0, 1)).all():
        membership = sp.csr_array(np.asarray(clusters, dtype=np.int64))
        labels = (
            clusters.index if isinstance(clusters, pd.DataFrame) else pd.RangeIndex(len(clusters))
        )
    else:
        raise ValueError("clusters must be a fitted estimator, labels or boolean masks")
    length = membership.shape[1]
    names = pd.Index(names if names is not None else range(length) if seen is None else seen)
    if len(names) != length:
        raise ValueError(f"{len(names):,} names were given for {length:,} {axis}")
    return pd.Index(labels), membership, names


def _fitted(model: Any, side: str) -> tuple[Any, Any]:
    clusters = getattr(model, f"{side}_labels_", getattr(model, f"{side}s_", None))
    if clusters is None:
        raise ValueError(f"this {type(model).__name__} has no {side} clusters; fit it first")
    if isinstance(clusters, list):
        raise ValueError("the model has several tables; pass the labels and names of one")
    return clusters, getattr(model, f"{side}_names_", None)


def _indicator(rows: NDArray[Any], columns: NDArray[Any], shape: tuple[int, int]) -> sp.csr_array:
    """1 at each pair, however often it is listed; negative positions are left out."""
    known = (rows >= 0) & (columns >= 0)
    pairs = sp.csr_array((np.ones(known.sum(), bool), (rows[known], columns[known])), shape=shape)
    return pairs.astype(np.int64)


def _identify(names: pd.Index, id_map: Any, members: set[str]) -> tuple[pd.Index, sp.csr_array]:
    """The distinct identifiers, and which of them each row has."""
    rows = pd.DataFrame({"row": np.arange(len(names)), "name": normalise(names)})
    # Rows without a name are not all one gene.
    rows["name"] = rows["name"].where(rows["name"] != "", "unnamed row " + rows["row"].astype(str))
    if id_map is not None:
        targets = pd.Series(id_map, dtype=object).explode()
        known = pd.DataFrame({"name": normalise(targets.index), "target": normalise(targets)})
        rows = rows.merge(known[known["target"] != ""], how="left", on="name")
        rows["name"] = rows["target"].where(rows["target"].notna(), rows["name"])
    parts = pd.Series([identify(name, members) for name in rows["name"]], rows.index, object)
    rows = rows.assign(name=parts).explode("name")
    codes, universe = pd.factorize(rows["name"])
    return universe, _indicator(rows["row"].to_numpy(), codes, (len(names), len(universe)))


def _match(pairs: pd.DataFrame, universe: pd.Index) -> tuple[pd.Series, sp.csr_array]:
    """The description of each set that has a member in the universe, and those members."""
    codes, distinct = pd.factorize(pairs["member"], use_na_sentinel=False)
    places = match_names(pd.Index(normalise(distinct)), universe, "the matrix", at_least=0)
    matched = len(np.unique(places[places >= 0]))
    if not matched or matched < MIN_MATCHED * min(len(universe), len(distinct)):
        raise ValueError(
            f"only {matched:,} of {len(universe):,} names are in any set: the matrix has "
            f"{universe[:3].tolist()} and the sets have {distinct[:3].tolist()}; "
            "translate the names with id_map"
        )
    positions = places[codes]
    pairs = pairs[positions >= 0]
    terms = pairs.drop_duplicates("term").set_index("term")["description"]
    shape = len(terms), len(universe)
    return terms, _indicator(
        terms.index.get_indexer(pd.Index(pairs["term"])), positions[positions >= 0], shape
    )


def upper_tail(
    overlap: NDArray[Any], size: NDArray[Any], term_size: NDArray[Any], universe: int
) -> NDArray[np.float64]:
    """P(X >= overlap) for hypergeometric X; far faster than SciPy's on many tests.

    Sums away from the mode, where each term is a falling multiple of the one before.
    """
    log_factorial = gammaln(np.arange(universe + 1) + 1)
    upper = overlap * universe > size * term_size
    k = np.where(upper, overlap, overlap - 1)
    # The 2 x 2 table: a step adds one to the `rising` cells and takes one from the `falling`.
    cells = np.array([k, universe - size - term_size + k, size - k, term_size - k])
    margins = np.array([size, universe - size, term_size, universe - term_size])
    log_term = log_factorial[margins].sum(axis=0) - log_factorial[cells.clip(0)].sum(axis=0)
    first = np.where(
        cells.min(axis=0) < 0, 0, np.exp((log_term - log_factorial[universe]).clip(max=0))
    )
    rising, falling = np.where(upper, cells, cells[::-1]).astype(float).reshape(2, 2, -1)
    total, term, live, step = np.ones(len(k)), np.ones(len(k)), np.flatnonzero(first), 0
    while len(live):
        term[live] *= (falling[:, live] - step).prod(axis=0) / (rising[:, live] + step + 1).prod(
            axis=0
        )
        total[live] += term[live]
        live, step = live[term[live] > 1e-16 * total[live]], step + 1
    return np.where(upper, first * total, 1 - first * total).clip(0, 1)
