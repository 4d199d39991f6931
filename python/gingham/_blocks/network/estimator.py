"""The stochastic block model."""

from __future__ import annotations

import copy
import warnings
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted

from gingham._base.labelled import LabelledMatrix
from gingham._base.parameters import BOOLEAN, Constraints, check_parameters
from gingham._base.runtime import COMMON_CONSTRAINTS, draw_seed, running
from gingham._blocks import BoundWarning
from gingham._blocks.fitted.cells import positions
from gingham._blocks.fitted.coarsening import readable_count
from gingham._blocks.network import fit as fitting
from gingham._blocks.network.links import Links, as_links
from gingham._blocks.settings import CONSTRAINTS, PROPORTION_PRIOR, count_bounds

#: A split is detail if, for each node that it parts, it gains under this share of the first's ICL.
FAINT_SPLIT = 0.2


class StochasticBlockModel(ClusterMixin, BaseEstimator):
    """Partition the nodes of a network into groups whose members link alike.

    Groups may be communities, the sides of a bipartite network, a core and its periphery, or any
    mixture. Takes a square array, sparse matrix, frame or `LabelledMatrix`, or a networkx graph.
    NaN is a missing pair. The diagonal takes no part.

    Parameters
    ----------
    n_clusters : int, (int, int) or "auto", default="auto"
        A count, or the lowest and highest to choose between. "auto" is (1, 100).
    degree_corrected : bool, default=True
        Poisson only: give each node an effect, so that nodes group by whom they link to and not
        by how much. Turn it off to find a core that differs from its periphery by degree alone.
    directed : bool or "auto", default="auto"
        "auto" follows a graph's class, and takes a symmetric or triangular matrix as undirected.
    family : {"auto", "poisson", "bernoulli", "gaussian", "categorical"}, default="auto"
        "auto" is Poisson for links, counts and sparse weights; Bernoulli for links without
        degree correction; categorical for -1, 0 and 1; Gaussian for the rest.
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
        log p(x, labels) with every constant. Higher is better.
    directed_, family_, dispersion_, categories_, block_prior_, proportion_prior_
        What was chosen. `block_prior_` has the prior between groups, and that within one.
    notes_ : list of str
        The same, in sentences.
    search_path_ : DataFrame
        A line per model visited.
    hierarchy_ : DataFrame
        The merges that lead down to one group; see `coarsen`.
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
            solution, path = fitting.fit(links, self.family, corrected, bounds, seed, runtime)
        if lowest < solution.seen.count == highest < links.n_nodes:
            message = (
                f"the search stopped at its bound of {highest} groups, and more may fit better: "
                "give the count as (lowest, highest) to move the bound"
            )
            warnings.warn(message, BoundWarning, stacklevel=2)
        self.node_names_, self.n_features_in_ = links.names, links.n_nodes
        self.notes_ = [*links.notes, *solution.seen.model.notes()]
        self.search_path_ = pd.DataFrame(path).rename_axis("step").reset_index()
        self.search_path_["icl"] += solution.constant
        self._keep_solution(solution)
        return self

    def _keep_solution(self, solution: fitting.Solution) -> None:
        """Set every attribute that follows from the solution."""
        self._solution = solution = solution.relabelled(solution.seen.ranks())
        seen, family = solution.seen, solution.plain.model.between
        self.labels_, self.n_clusters_ = seen.labels, seen.count
        self.icl_ = seen.icl + solution.constant
        self.directed_, self.dispersion_ = seen.model.directed, seen.model.dispersion
        self.block_prior_ = seen.model.between.prior, seen.model.within.prior
        self.proportion_prior_ = PROPORTION_PRIOR
        self.family_, self.categories_ = family.name, family.categories
        self.node_effects_ = solution.plain.model.effects
        parameters = solution.plain.model.core.posterior_means(solution.plain.groups)
        self.block_parameters_ = parameters[..., 0] if len(family.parameters) == 1 else parameters
        self.block_means_, self.block_quantity_ = family.means(parameters), family.quantity

    def _fitted(self) -> fitting.Solution:
        check_is_fitted(self, "icl_")
        return self._solution

    @property
    def row_labels_(self) -> NDArray[Any]:
        """`labels_`, under the names that plots and metrics of block models read."""
        return self.labels_

    column_labels_ = row_labels_

    @property
    def hierarchy_(self) -> pd.DataFrame:
        """The merges that lead down to one group, each the best by ICL. Worked out on request."""
        with running(self.n_jobs) as runtime:
            merges = self._fitted().seen.merges(runtime)
        pairs = np.array([merge[:3] for merge in merges], int).reshape(-1, 3)
        return pd.DataFrame(pairs, columns=["axis", "first", "second"]).assign(
            n_clusters=np.arange(len(merges), 0, -1),
            icl=self.icl_ + np.cumsum([merge.gain for merge in merges]),
        )

    def coarsen(self, n_clusters: int, X: Any = None) -> StochasticBlockModel:
        """A fitted copy with fewer groups, cut from `hierarchy_`.

        Given the fitted network `X`, the cut is refined, so its groups need not be unions of these.
        """
        solution = self._fitted()
        if n_clusters not in range(1, self.n_clusters_ + 1):
            raise ValueError(
                f"expected a count from 1 to the {self.n_clusters_} fitted, got {n_clusters!r}"
            )
        model, count = copy.copy(self), int(n_clusters)
        with running(self.n_jobs) as runtime:
            if X is None:
                solution = solution.relabelled(solution.seen.cut((count, count), runtime))
            else:
                solution = fitting.refined(solution, self._links(X), count, runtime)
        model._keep_solution(solution)
        model.n_clusters = count
        return model

    def overview(self, X: Any) -> StochasticBlockModel:
        """A refined copy at the coarse level that is best read first.

        It has all the groups if no split is much fainter than the first. Otherwise it has at most
        20, or as many as stand clearly apart. `X` is the fitted network.
        """
        from dataclasses import replace
        from gingham._blocks.network.overview import overview
        from gingham._blocks.network.partition import Partition

        links, solution, model = self._links(X), self._fitted(), copy.copy(self)
        with running(self.n_jobs) as runtime:
            best = overview(solution.seen, links, runtime).best
            plain = Partition.of(links, solution.plain.model, best.labels, runtime)
        model._keep_solution(replace(solution, seen=best, plain=plain))
        return model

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
        partition = solution.plain if solution.seen.model.scores else solution.seen
        sources, targets = np.broadcast_arrays(self._positions(rows), self._positions(columns))
        law = partition.model
        means = law.between.means(law.core.posterior_means(partition.groups))
        return law.expected(means[self.labels_[sources], self.labels_[targets]], sources, targets)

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
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.pairwise = True
        return tags
