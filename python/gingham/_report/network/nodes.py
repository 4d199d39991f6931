"""A fitted model beside its network: the groups of its overview, and their links."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components

from gingham._base.labelled import LabelledMatrix
from gingham._report import names
from gingham._report.annotations import Associations, usable
from gingham._report.maps import Map, Positions, leaf_order

_PIXELS = 200
#: Another group counts as a partner if it takes this share of the links.
LEAST_SHARE = 0.05


def is_network(model: Any) -> bool:
    return hasattr(model, "degree_corrected")


class Nodes:
    """A group is a cluster of the overview; a cluster is one of the model's own."""

    def __init__(self, model: Any, X: Any, samples: pd.DataFrame | None = None) -> None:
        self.model, self.X, self.coarse = model, X, model.overview(X)
        self.labels: NDArray[np.int64] = self.coarse.labels_
        info = (
            X.row_info if isinstance(X, LabelledMatrix) else pd.DataFrame(index=model.node_names_)
        )
        info = info.iloc[names.fitted_order(model.node_names_, info.index, "nodes")]
        self.info = names.with_samples(info.set_axis(model.node_names_), samples)
        self.weights = model.as_tables(X)[0].values
        self.weights.data = np.nan_to_num(self.weights.data)
        self.links = (self.weights != 0).astype(np.int32)
        self.out_degrees, self.in_degrees = self.links.sum(axis=1), self.links.sum(axis=0)

    def __len__(self) -> int:
        return self.coarse.n_clusters_

    @property
    def n_links(self) -> int:
        return int(self.out_degrees.sum()) // (1 if self.model.directed_ else 2)

    @cached_property
    def flows(self) -> NDArray[np.int64]:
        """The links from group to group. An undirected one counts at both of its ends."""
        return self._by_group(self.links)

    @cached_property
    def weight_flows(self) -> NDArray[np.float64]:
        """The total weights of `flows`."""
        return self._by_group(self.weights)

    @cached_property
    def is_weighted(self) -> bool:
        return not np.array_equal(self.flows, self.weight_flows)

    @cached_property
    def n_parts(self) -> NDArray[np.intp]:
        """For each group, how many of the network's connected parts it has nodes in."""
        count, parts = connected_components(self.links, directed=False)
        return np.bincount(np.unique(self.labels.astype(np.int64) * count + parts) // count)

    @property
    def is_leftover(self) -> NDArray[np.bool_]:
        """For each group, whether it only gathers small parts that no link joins to the rest."""
        links = self.flows + self.flows.T
        is_cut_off = links.sum(axis=1) == links.diagonal()
        return is_cut_off & (self.n_parts > 1) & ~(self.coarse.separations_ > 0)

    def _by_group(self, values: sp.csr_array) -> NDArray[Any]:
        nodes = np.arange(len(self.labels))
        members = sp.csr_array((np.ones(len(nodes), np.int64), (nodes, self.labels)))
        return (members.T @ values @ members).toarray()

    def members(self) -> list[Positions]:
        """Of each group, the most linked first."""
        order = np.lexsort((-self.out_degrees - self.in_degrees, self.labels))
        return np.split(order, np.bincount(self.labels).cumsum()[:-1])

    def link_map(self) -> Map:
        """The weights between the nodes, in the order of their groups and degrees."""
        members = self.members()
        order = np.concatenate([members[group] for group in self.group_order])
        side = min(len(order), _PIXELS)
        pixel_of = np.argsort(order) * side // len(order)
        by_pixel = sp.csr_array(
            (1 / np.bincount(pixel_of)[pixel_of], (np.arange(len(order)), pixel_of))
        )
        runs = [(str(group), len(members[group])) for group in self.group_order]
        return Map(
            [], (by_pixel.T @ self.weights @ by_pixel).toarray(), "mean weight", runs, [], []
        )

    def block_map(self) -> Map:
        order, unit = self.group_order, self.coarse.block_quantity_
        values = self.coarse.block_means_[np.ix_(order, order)]
        if unit == "observed / expected":
            values, unit = np.log2(values), f"log2 of {unit}"
        runs = [(str(group), 1) for group in order]
        return Map([f"group {group}" for group in order], values, unit, runs, [], [])

    @cached_property
    def group_order(self) -> Positions:
        """Those that would merge first are side by side."""
        return leaf_order(self.coarse.hierarchy_, 0, len(self))

    @cached_property
    def associations(self) -> Associations:
        return Associations(np.arange(len(self))[:, None] == self.labels, usable(self.info))
