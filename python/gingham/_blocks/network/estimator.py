"""The stochastic block model."""

from __future__ import annotations

import copy
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import ClusterMixin

from gingham import _core
from gingham._base.labelled import LabelledMatrix
from gingham._base.parameters import BOOLEAN, Constraints, check_parameters
from gingham._base.runtime import COMMON_CONSTRAINTS, draw_seed, running
from gingham._blocks import BoundWarning
from gingham._blocks.fitted.cells import positions
from gingham._blocks.fitted.model import FittedBlockModel
from gingham._blocks.network.fit import fit
from gingham._blocks.network.links import Links, as_links
from gingham._blocks.network.overview import cut, overview
from gingham._blocks.network.partition import Partition
from gingham._blocks.network.search import Search
from gingham._blocks.network.separations import separations
from gingham._blocks.network.solution import NetworkSolution
from gingham._blocks.settings import CONSTRAINTS, PROPORTION_PRIOR, count_bounds


class StochasticBlockModel(ClusterMixin, FittedBlockModel[NetworkSolution]):
    """Partition the nodes of a network into groups whose members link alike.

    Groups may be communities, the sides of a bipartite network, a core and its periphery, or any
    mixture. Takes a square array, sparse matrix, frame or `LabelledMatrix`, or a networkx graph.
    NaN is a missing pair. The diagonal takes no part.

    Parameters
    ----------
    n_clusters : int, (int, int) or "auto", default="auto"
        A count, or the lowest and highest to choose between. "auto" is (1, 100).
    degree_corrected : bool, default=True
        Give each node an effect, so that nodes group by whom they link to and not by how much.
        Turn it off to find a core that differs from its periphery by degree alone. Of the named
        families, only Poisson has effects.
    directed : bool or "auto", default="auto"
        "auto" follows a graph's class, and takes a symmetric or triangular matrix as undirected.
    family : {"auto", "poisson", "bernoulli", "gaussian", "categorical"}, default="auto"
        With "auto", the models that could have given the weights compete. The blocks are then
        described as Poisson for links, counts and sparse weights; Bernoulli for links without
        degree correction; categorical for a few levels; Gaussian for the rest.
    absent : {"zero", "missing"}, default="zero"
        What a pair means that a sparse matrix does not store.
    random_state : int, generator or None, default=None
        The same seed gives the same result at any `n_jobs`.
    n_jobs : int, default=None
        Threads; all cores by default.
    max_time : float, default=None
        Seconds after which the best result so far is returned, with a warning.
    verbose : bool, default=False
        Shows a progress bar.

    Attributes
    ----------
    labels_ : ndarray of int
        Groups are numbered from the largest, and none is empty.
    n_clusters_ : int
    block_parameters_ : ndarray of shape (n_clusters_, n_clusters_, ...)
        Posterior means, from the source's group to the target's: with degree correction a ratio
        of observed to expected, and otherwise as for `LatentBlockModel`.
    block_means_, block_quantity_
        One number for each block, and what it is.
    node_effects_ : ndarray of shape (2, n_nodes) or None
        With degree correction, each node's effect as a source and as a target.
    icl_ : float
        log p(x, labels) with every constant, for `x` as the search saw it. Higher is better.
    directed_, family_, dispersion_, categories_, block_prior_, proportion_prior_
        What was chosen. `block_prior_` has the prior between groups, and that within one.
    notes_ : list of str
        The same, in sentences.
    search_path_ : DataFrame
        A line per model visited.
    hierarchy_ : DataFrame
        The merges that lead down to one group; see `coarsen`.
    separations_ : ndarray of shape (n_clusters_,) or None
        On an overview: near 1 for a distinct community, 0 for one that may shade into a neighbour,
        and NaN for a group that does not link mainly inwards.
    node_names_ : Index

    References
    ----------
    .. [1] Karrer and Newman, Physical Review E 83, 016107, 2011.
    .. [2] Côme and Latouche, Statistical Modelling 15, 564-589, 2015.

    Examples
    --------
    >>> cliques = np.kron(np.eye(3), np.ones((10, 10)))
    >>> StochasticBlockModel(random_state=0).fit(cliques).n_clusters_
    3
    """

    _constraints: ClassVar[Constraints] = {
        "n_clusters": CONSTRAINTS["n_row_clusters"],
        "degree_corrected": [BOOLEAN],
        "directed": [BOOLEAN, "auto"],
        "family": ["auto", "poisson", "bernoulli", "gaussian", "categorical"],
        "absent": CONSTRAINTS["absent"],
        **COMMON_CONSTRAINTS,
    }

    def __init__(
        self,
        n_clusters: Any = "auto",
        degree_corrected: bool = True,
        *,
        directed: bool | str = "auto",
        family: str = "auto",
        absent: str = "zero",
        random_state: Any = None,
        n_jobs: int | None = None,
        max_time: float | None = None,
        verbose: int = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.degree_corrected = degree_corrected
        self.directed = directed
        self.family = family
        self.absent = absent
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.max_time = max_time
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None) -> StochasticBlockModel:
        """Group the nodes of `X`; `y` is ignored."""
        check_parameters(self.get_params(deep=False), self._constraints)
        links = as_links(X, None if self.directed == "auto" else bool(self.directed), self.absent)
        lowest, highest = bounds = count_bounds(
            self.n_clusters, links.n_nodes, "n_clusters", "nodes"
        )
        with running(self.n_jobs, self.max_time, self.verbose, unit="passes") as runtime:
            seed, corrected = draw_seed(self.random_state), bool(self.degree_corrected)
            solution, path = fit(links, self.family, corrected, bounds, seed, runtime)
        if lowest < solution.seen.count == highest < links.n_nodes:
            message = (
                f"the search stopped at its bound of {highest} groups, and more may fit better: "
                "give the count as (lowest, highest) to move the bound"
            )
            warnings.warn(message, BoundWarning, stacklevel=2)
        self.node_names_, self.n_features_in_ = links.names, links.n_nodes
        self.notes_ = [*links.notes, *solution.seen.model.notes()]
        self._keep_path(path)
        self._keep_solution(solution.largest_first())
        return self

    def _counts(self, n_clusters: list[int]) -> dict[str, Any]:
        return {"n_clusters": n_clusters[0]}

    def _keep_solution(self, solution: NetworkSolution) -> None:
        super()._keep_solution(solution)
        model, plain = solution.seen.model, solution.plain
        self.labels_, self.n_clusters_ = plain.labels, plain.count
        self.directed_, self.dispersion_ = model.directed, model.dispersion
        self.block_prior_ = model.between.prior, model.within.prior
        self.proportion_prior_, self.node_effects_ = PROPORTION_PRIOR, plain.model.effects
        family, parameters = plain.model.between, plain.parameters
        self.family_, self.categories_ = family.name, family.categories
        self.block_parameters_ = parameters[..., 0] if len(family.parameters) == 1 else parameters
        self.block_means_, self.block_quantity_ = family.means(parameters), family.quantity
        # The nodes are the rows and the columns of a table, for whatever reads a block model.
        self.row_labels_ = self.column_labels_ = self.labels_
        self.row_names_ = self.column_names_ = self.node_names_

    def coarsen(self, n_clusters: int, X: Any = None) -> StochasticBlockModel:
        """A fitted copy with fewer groups, cut from `hierarchy_`.

        Given the fitted network `X`, the cut is refined, so its groups need not be unions of these.
        """
        return self._coarsened([n_clusters], X)

    def overview(self, X: Any) -> StochasticBlockModel:
        """A fitted copy with the groups to read first. `X` is the fitted network.

        It has all the groups if no split is much fainter than the first, or if up to 20 were asked
        for. Otherwise, where groups link mainly inwards, it has the communities, however small.
        Of any other network it has at most 20 groups, or as many as stand clearly apart. The copy's
        `separations_` say which communities are distinct.
        """
        links, coarse = self._links(X), copy.copy(self)
        if self.separations_ is not None:
            return coarse
        if not self._few_were_asked_for:
            lowest, highest = count_bounds(self.n_clusters, links.n_nodes, "n_clusters", "nodes")
            at_bound = lowest < self.n_clusters_ == highest
            coarse = self._searched(partial(overview, at_bound=at_bound), links)
        with running(self.n_jobs) as runtime:
            found = separations(coarse._solution.seen, links, runtime)
        coarse._keep_solution(replace(coarse._solution, separations=found))
        return coarse

    def _refined(self, counts: list[int], X: Any) -> StochasticBlockModel:
        return self._searched(partial(cut, count=counts[0]), self._links(X))

    def _searched(
        self, search_from: Callable[[Partition, Links, _core.Runtime], Search], links: Links
    ) -> StochasticBlockModel:
        solution = self._fitted()
        with running(self.n_jobs) as runtime:
            search = search_from(solution.seen, links, runtime)
            plain = Partition.of(links, solution.plain.model, search.best.labels, runtime)
        coarse = self._holding(replace(solution, seen=search.best, plain=plain))
        coarse.notes_ = [*links.notes, *search.best.model.notes()]
        coarse._keep_path(search.path)
        return coarse

    def _links(self, X: Any) -> Links:
        links = as_links(X, self._fitted().seen.model.directed, self.absent)
        if not links.names.equals(self.node_names_):
            raise ValueError(f"expected the {len(self.labels_):,} fitted nodes, in their order")
        return links

    def as_tables(self, X: Any) -> list[LabelledMatrix]:
        """The fitted network `X` as the one table that was modelled, with no loops."""
        return [self._links(X).as_table()]

    def predict_cells(self, rows: Any, columns: Any) -> NDArray[Any]:
        """The chance of a link, the expected weight or the likeliest level, from node to node.

        `rows` and `columns` are names or, unless nodes are named by whole numbers, positions.
        They are paired as NumPy broadcasts them.
        """
        solution = self._fitted()
        return solution.expected(*np.broadcast_arrays(*map(self._positions, (rows, columns))))

    def _positions(self, nodes: Any) -> NDArray[np.intp]:
        names, nodes = self.node_names_, np.asarray(nodes)
        if names.dtype.kind in "iu" and not names.equals(pd.RangeIndex(len(names))):
            names, nodes = names.astype(str), nodes.astype(str)
        return positions(nodes, names, "node")

    def summary(self) -> pd.DataFrame:
        """A line per block: its groups, their sizes and its parameters."""
        partition = self._fitted().plain
        every = np.ones((partition.count,) * 2)
        sources, targets = np.nonzero(every if self.directed_ else np.triu(every))
        sizes, family = np.bincount(self.labels_), partition.model.between
        frame = pd.DataFrame({"source": sources, "target": targets})
        frame = frame.assign(source_nodes=sizes[sources], target_nodes=sizes[targets])
        levels = () if family.categories is None else family.categories
        names = [*family.parameter_names, *(f"p({level:g})" for level in levels)]
        frame[names] = self.block_parameters_[sources, targets].reshape(len(frame), -1)
        return frame

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = True
        return tags
