"""Clusters of like reports: those that tell one story of a drug, in several signals at once.

A lawsuit, a scare or a syndrome makes many signals out of the same reports. The paper's second step
shows such clusters, but its partition changes with the seed. These are grown from the signals
instead, and nothing is drawn at random:

1. Each signal joins the larger signal of its drug that shares most of its cases. That makes trees.
2. A tree's reports are those with two or more of its effects. A signal that has only half its cases
   among them, or fewer, leaves the tree, until none does.
3. A tree stands if its reports are alike, and if either they are most of the drug's, or its effects
   come together far more often than independent reactions would.
4. Trees of different drugs that hold mostly the same reports are one cluster.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components
from scipy.special import gammainc

from gingham.pharmacovigilance._cases import find_cases
from gingham.pharmacovigilance._columns import Columns, compact
from gingham.pharmacovigilance._model import Design, are_possible, only_columns, pair_keys
from gingham.pharmacovigilance._reports import Reports, count_pairs
from gingham.pharmacovigilance._strata import by_stratum

Codes = NDArray[np.intp]
Mask = NDArray[np.bool_]

# From this ratio on, most of a signal's cases are in excess. Weaker signals start no cluster.
_STRONG_RATIO = 2
# The share of its cases that ties a signal to another. "Most" is a half. A scare's many complaints
# each fill only a third or so of its reports, so looser trees are tried first.
_TIES = 1 / 4, 1 / 2
# Two reports more often than not share an effect, if they share this many on average.
_ALIKE = np.log(2)
# Effects that fill a share s of a drug's reports meet 1 / s times as often as by chance. This much
# is asked of them, so that the two ways to stand overlap: up to two thirds, and from a half.
_TOGETHER = 1.5
# About one tree in a thousand of independent reactions may pass.
_SIGNIFICANCE = 0.001


class Cases(NamedTuple):
    """Each case of some signals. A `use` is a report with one of its drugs, numbered from zero."""

    signal: Codes
    use: Codes
    report: Codes

    def where(self, mask: Mask) -> Cases:
        return Cases(self.signal[mask], self.use[mask], self.report[mask])


def find_clusters(reports: Reports, counted: Mask, signals: Columns) -> sp.csr_array:
    """A row per cluster, largest first, with a one for each of its reports among the `counted`.

    `signals` has the positions of each ``drug`` and ``effect``, and the ``adjusted_ratio``.
    """
    strong = np.flatnonzero(signals["adjusted_ratio"] >= _STRONG_RATIO)
    strong = strong[np.argsort(pair_keys(signals, strong))]
    strong = strong[pd.Series(signals["drug"][strong]).duplicated(keep=False)]
    drug, effect = signals["drug"][strong].astype(np.intp), signals["effect"][strong]
    if not len(strong):
        return sp.csr_array((0, len(reports)), dtype=np.int32)
    signal, report = find_cases(reports.drugs, reports.effects, drug, effect)
    use = pd.factorize(drug[signal] * len(reports) + report)[0]
    is_counted = counted[report]
    n_cases = np.bincount(signal[is_counted], minlength=len(strong))
    n_exposed = (counted @ reports.drugs)[drug]
    cases = Cases(signal, use, report).where(is_counted & (np.bincount(use)[use] > 1))

    members = []
    for tie in _TIES:
        tree = _trees(_table(cases.signal, cases.use, (len(strong), len(use))), n_cases, tie)
        told = _pruned(cases, tree, n_cases)
        told = told.where(_stand(told, tree, n_cases, n_exposed)[tree[told.signal]])
        members.append(_table(tree[told.signal], told.report, (len(strong), len(reports))))
        cases = cases.where(~np.isin(cases.signal, told.signal))
    clusters = sp.vstack(members, format="csr")
    merged = _trees(clusters, np.diff(clusters.indptr), 1 / 2)
    cells = clusters.tocoo()
    clusters = _table(merged[cells.row], cells.col, clusters.shape)
    sizes = np.diff(clusters.indptr)
    return clusters[np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]]


def episode_columns(
    reports: Reports, design: Design, clusters: sp.csr_array, found: Columns, n_jobs: int | None
) -> Columns:
    """Links each signal, or possible one, to the cluster that holds most of its cases, or to -1.

    Also gives its cases there, and its adjusted ratio once all clusters' reports are left out.
    """
    episode, inside = np.full((2, len(found["drug"])), [[-1], [0]], np.int32)
    ratio = found["adjusted_ratio"].copy()
    lines = np.flatnonzero(found["signal"] | are_possible(found, design.min_cases))
    if clusters.nnz:
        cluster, rows = clusters.tocoo().coords
        drugs, cluster_of, drug_of = by_stratum(reports.drugs[rows], cluster)
        counts = count_pairs(drugs, reports.effects[rows]).tocoo()
        wanted = pair_keys({"drug": drug_of[counts.row], "effect": counts.col})
        at = pd.Index(pair_keys(found, lines)).get_indexer(pd.Index(wanted))
        held = np.flatnonzero((at >= 0) & (counts.data > found["cases"][lines[at]] / 2))
        # Clusters may overlap. Of those that hold the most cases, the first is written last.
        held = held[np.lexsort((-cluster_of[counts.row[held]], counts.data[held]))]
        lines = lines[at[held]]
        episode[lines], inside[lines] = cluster_of[counts.row[held]], counts.data[held]

        outside = design._replace(weights=design.weights * (clusters.sum(0) == 0))
        again = outside.weigh(only_columns(reports.effects, found["effect"][lines]), n_jobs)
        at = np.searchsorted(pair_keys(again), pair_keys(found, lines))
        ratio[lines] = (again["compared"][at] + 0.5) / (np.nan_to_num(again["expected"][at]) + 0.5)
    return {"episode": episode, "episode_cases": compact(inside), "ratio_without_episode": ratio}


def as_episodes(codes: NDArray[Any], n_episodes: int) -> pd.Categorical[int]:
    """Numbered from one. They are labels, so that no column of figures has a gap."""
    return pd.Categorical.from_codes(codes, pd.Index(range(1, n_episodes + 1), dtype=int))


def _table(rows: NDArray[Any], columns: NDArray[Any], shape: tuple[int, int]) -> sp.csr_array:
    return sp.csr_array((np.ones(len(rows), bool), (rows, columns)), shape).astype(np.int32)


def _trees(sets: sp.csr_array, sizes: NDArray[Any], tie: float) -> Codes:
    """The tree of each row, which joins the larger row that holds most of it, if over `tie`."""
    shared = (sets @ sets.T).tocoo()
    rank = np.argsort(np.argsort(-sizes, kind="stable"))
    is_tied = (rank[shared.col] < rank[shared.row]) & (shared.data > tie * sizes[shared.row])
    child, parent, n_shared = shared.row[is_tied], shared.col[is_tied], shared.data[is_tied]
    order = np.lexsort((rank[parent], -n_shared))
    best = order[np.unique(child[order], return_index=True)[1]]
    return connected_components(_table(child[best], parent[best], shared.shape), directed=False)[1]


def _pruned(cases: Cases, tree: Codes, n_cases: Codes) -> Cases:
    """The cases in reports with two effects of a tree, of the signals that have most there."""
    cases = cases._replace(use=pd.factorize(cases.use * len(tree) + tree[cases.signal])[0])
    while True:
        is_held = np.bincount(cases.signal, minlength=len(tree)) > n_cases / 2
        stays = (np.bincount(cases.use)[cases.use] > 1) & is_held[cases.signal]
        if stays.all():
            return cases
        cases = cases.where(stays)


def _stand(told: Cases, tree: Codes, n_cases: Codes, n_exposed: NDArray[Any]) -> Mask:
    """Which trees' reports are alike, and either most of their drug's or alike beyond chance."""

    def by_tree(values: NDArray[Any]) -> NDArray[Any]:
        return np.bincount(tree, values * (n_held > 0), len(tree))

    n_held = np.bincount(told.signal, minlength=len(tree))
    _, firsts, lengths = np.unique(told.use, return_index=True, return_counts=True)
    tree_of_report = tree[told.signal[firsts]]
    size, exposed = np.bincount(tree_of_report, minlength=len(tree)), np.ones_like(tree)
    exposed[tree] = n_exposed
    are_alike = by_tree(n_held * (n_held - 1.0)) > _ALIKE * size * (size - 1.0)
    # Independent effects with m and n cases would share m * n / exposed reports.
    by_chance = (by_tree(n_cases) ** 2 - by_tree(n_cases**2.0)) / 2 / exposed.clip(1)
    together = np.bincount(tree_of_report, lengths * (lengths - 1) / 2, len(tree))
    is_surprising = gammainc(together.clip(1), by_chance) < _SIGNIFICANCE
    is_surprising &= together >= _TOGETHER * by_chance
    return are_alike & (is_surprising | (size > exposed / 2))
