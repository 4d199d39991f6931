"""Cheng and Church's biclustering, the baseline of FLOC's paper."""

from __future__ import annotations

import warnings
from typing import Any, ClassVar

from sklearn.exceptions import ConvergenceWarning

from gingham import _core
from gingham._base.input import as_matrix
from gingham._base.parameters import BOOLEAN, Constraints, check_parameters, integer, number
from gingham._base.runtime import COMMON_CONSTRAINTS, draw_seed, running
from gingham._bicluster.base import MAX_CLUSTERS, Biclustering


class ChengChurch(Biclustering):
    """Find biclusters of low residue one at a time, masking each with random values.

    It finds biclusters in any matrix, noise included. Use it to compare with published work, and
    `FLOC` to learn what a matrix holds.

    Parameters
    ----------
    n_clusters : int, default=10
        How many biclusters to find.
    max_residue : float or "auto", default="auto"
        The largest mean squared residue. "auto" is a quarter of the whole matrix's.
    inverted_rows : bool, default=False
        Whether to add rows that mirror a bicluster's pattern.
    random_state, n_jobs, max_time, verbose
        As for `FLOC`.

    Attributes
    ----------
    max_residue_ : float
        The threshold used.
    n_clusters_, rows_, columns_, inverted_, residues_, row_variances_, volumes_
        As for `FLOC`, in the order found, and measured on the values before masking.
    kinds_, row_weights_, row_levels_, column_activities_, stabilities_
        As for `FLOC`.
    row_names_, column_names_ : pandas.Index
        The names of the matrix's rows and columns, or their positions.

    References
    ----------
    .. [1] Cheng and Church, "Biclustering of expression data", ISMB 2000.

    Examples
    --------
    >>> from gingham import ChengChurch, datasets
    >>> X, rows, columns = datasets.make_biclusters(random_state=0)
    >>> ChengChurch(3, random_state=0).fit(X).rows_.shape
    (3, 1000)
    """

    max_residue_: float

    _constraints: ClassVar[Constraints] = {
        "n_clusters": [integer(at_least=1, at_most=MAX_CLUSTERS)],
        "max_residue": ["auto", number(above=0)],
        "inverted_rows": [BOOLEAN],
        **COMMON_CONSTRAINTS,
    }

    def __init__(
        self,
        n_clusters: int = 10,
        max_residue: float | str = "auto",
        *,
        inverted_rows: bool = False,
        random_state: Any = None,
        n_jobs: int | None = None,
        max_time: float | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.max_residue = max_residue
        self.inverted_rows = inverted_rows
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.max_time = max_time
        self.verbose = verbose

    def fit(self, X: Any, y: None = None) -> ChengChurch:
        """Find the biclusters of `X`, which is as for `FLOC.fit`; `y` is ignored."""
        check_parameters(self.get_params(deep=False), self._constraints)
        matrix = as_matrix(X, genes="rows")
        count, seed = self.n_clusters, draw_seed(self.random_state)
        threshold = None if self.max_residue == "auto" else float(self.max_residue)
        progress = running(self.n_jobs, self.max_time, self.verbose, unit="biclusters", total=count)
        with progress as runtime:
            fitted = _core.cheng_church(
                runtime, matrix.values, count, threshold, self.inverted_rows, seed
            )
        if (found := len(fitted["rows_"])) < count and not runtime.timed_out:
            message = f"found only {found} of {count} biclusters; raise max_residue for more"
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        self._store(matrix, fitted)
        return self
