"""The latent block model of one table."""

from __future__ import annotations

from typing import Any

import pandas as pd
from numpy.typing import NDArray

from gingham._base.input import check_columns
from gingham._base.tables import InputTable, as_table, coded
from gingham._blocks.base import BaseBlockModel
from gingham._blocks.fitted import cells


class LatentBlockModel(BaseBlockModel):
    """Partition the rows and the columns of a table into blocks, each with one distribution.

    Takes dense, sparse, memory-mapped and Dask arrays, frames and `LabelledMatrix`. NaN is a
    missing cell, and takes no part in the fit.

    Parameters
    ----------
    n_row_clusters, n_column_clusters : int, (int, int) or "auto", default="auto"
        A count, or the lowest and highest to choose between. "auto" is (1, 100).
    family : {"auto", "bernoulli", "poisson", "gaussian", "ordinal", "categorical"}, default="auto"
        "auto" is Bernoulli for 0/1, ordinal for ordered categories and categorical for other text.
        For other numbers, the ICL chooses among the plausible families.
    margins : bool, default=True
        Allow effects of rows and columns, so that they cluster by pattern and not by level. Counts
        get them; ratings, mostly-zero 0/1 tables and rows of measurements do if they need them.
    dispersion : float or "auto", default="auto"
        Poisson only: the variance per unit of mean. "auto" is 1 unless the data says otherwise,
        and then one for each row and column.
    scaling : {"auto", "original", "standard", "ranks"}, default="auto"
        Gaussian only: cluster the values as they are, standardised by column, or as their normal
        scores within columns. "auto" chooses by the ICL. Results are in the data's own units.
    absent : {"zero", "missing"}, default="zero"
        What an entry that a sparse matrix does not store means. Use "missing" for ratings.
    algorithm : {"vbayes", "vem", "sem-gibbs", "gibbs"}, default="vbayes"
        The samplers run from the best fit of V-Bayes, and "gibbs" gives `block_intervals_`.
    search : {"auto", "bikm1", "greedy"}, default="auto"
        "auto" splits and merges clusters. The others are the published searches [1]_ [2]_.
    criterion : {"icl", "bic"}, default="icl"
        What chooses the counts.
    proportion_prior : float or "auto", default="auto"
        The Dirichlet parameter of the proportions: 4, or 0.1 for the greedy search.
    block_prior : tuple or "auto", default="auto"
        Bernoulli (a, b); Poisson (shape, rate); categorical and ordinal (concentration,);
        Gaussian (mean, weight, shape, rate) of a normal-inverse-gamma distribution.
    init : {"auto", "random", "gibbs"} or (row_labels, column_labels), default="auto"
        "auto" grows from one block. With both counts given, any other start is only refined.
    checkpoint : path, default=None
        Saves the search there after each round, and resumes from it if it exists.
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
    row_labels_, column_labels_ : ndarray of int
        Clusters are numbered from the largest, and none is empty.
    n_row_clusters_, n_column_clusters_ : int
    row_proportions_, column_proportions_ : ndarray
    block_parameters_ : ndarray of shape (n_row_clusters_, n_column_clusters_, ...)
        Posterior means given the labels: a probability; a Poisson mean, or with margins a ratio
        of observed to expected; (mean, variance); or the probabilities of `categories_`.
    block_means_ : ndarray of shape (n_row_clusters_, n_column_clusters_)
        One number a block, which `block_quantity_` names: its mean, ratio or likeliest level.
    block_intervals_ : ndarray of shape (*block_parameters_.shape, 2) or None
        The Gibbs sampler's central 95% intervals.
    column_probabilities_ : ndarray of shape (n_columns, n_column_clusters_)
    family_, block_prior_, proportion_prior_, dispersion_, categories_
        What "auto" came to.
    notes_ : list of str
        The same in sentences, with how the table was transformed.
    row_effects_, column_effects_ : ndarray or None
        Any margins of counts or 0/1 cells, or additive effects of ratings or measurements.
    icl_, bic_ : float
        Higher is better. `icl_` is log p(x, labels), negative binomial for overdispersed counts,
        and compares fits of one table. Poisson margins and ratings' effects are taken as given.
    search_path_ : DataFrame
        A line per model visited.
    hierarchy_ : DataFrame
        The merges that lead down to one block; see `coarsen`.
    objective_path_ : ndarray
        The variational objective after each of the final sweeps.
    row_names_, column_names_ : Index
    known_groups_ : list of str
        The labels of `known_rows`, which are those of the first row clusters.
    separations_ : ndarray of shape (n_row_clusters_,) or None
        Of an `overview`: for each group, one less the density of rows in the shallowest valley
        around it, relative to the peaks. Near 1 for a clear gap; 0 for a part of a continuum.
    is_chance_ : bool or None
        Of an `overview`: whether it has one group, whose rows passed a test of pure chance.

    References
    ----------
    .. [1] Keribin, Celeux and Robert, The latent block model: a useful model for high
       dimensional data.
    .. [2] Wyse, Friel and Latouche, arXiv:1404.2911, 2014.

    Examples
    --------
    >>> from gingham.datasets import make_blocks
    >>> X = make_blocks((300, 200), (4, 3), random_state=0).X
    >>> LatentBlockModel(random_state=0).fit(X).block_parameters_.shape
    (4, 3)
    """

    def _inputs(self, X: Any, *, reset: bool) -> list[InputTable]:
        table = as_table(X, None if reset else coded(self.categories_))
        check_columns(self, table.matrix, reset=reset)
        return [table]

    def _parameters_by_table(self, n_tables: int) -> dict[str, Any]:
        names = ("n_column_clusters", "family", "block_prior")
        return {name: [getattr(self, name)] for name in names}

    def _attribute(self, by_table: list[Any]) -> Any:
        return by_table[0]

    def _by_table(self, attribute: Any) -> list[Any]:
        return [attribute]

    def coarsen(
        self, n_row_clusters: int | None = None, n_column_clusters: int | None = None, X: Any = None
    ) -> LatentBlockModel:
        """A fitted copy with fewer clusters, cut from `hierarchy_`. None keeps a count.

        Given the fitted data `X`, the cut is refined, so its clusters need not be unions of these.
        """
        return self._coarsened([n_row_clusters, n_column_clusters], X)

    def predict_cells(self, rows: Any, columns: Any) -> NDArray[Any]:
        """The expected value, or the likeliest category, of cells of the fitted table.

        `rows` and `columns` are positions or names, paired as NumPy broadcasts them.
        """
        return self._predict_cells(rows, columns, 0)

    def impute(self, X: Any) -> Any:
        """A copy of `X`, rows old or new, with each missing cell filled by the model."""
        return cells.like(X, *self._impute(X)[0])

    def summary(self) -> pd.DataFrame:
        """A line per block: its family, its size and its parameters."""
        return super().summary().drop(columns="table")
