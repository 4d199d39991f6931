"""What the estimators for one table and for several have in common."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any, ClassVar, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from gingham import _core
from gingham._base.runtime import draw_seed, running
from gingham._blocks import cells, solution
from gingham._blocks.describe import open_rows
from gingham._blocks.families import FAMILIES, TableModel
from gingham._blocks.fitting import Fit
from gingham._blocks.prediction import Predictor, row_effects
from gingham._blocks.settings import CONSTRAINTS, settings_for
from gingham._blocks.solution import Solution, bic_penalty
from gingham._blocks.summary import summarise
from gingham._blocks.tables import Table

Self = TypeVar("Self", bound="BaseBlockModel")


class BaseBlockModel(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Works on a list of tables. Subclasses say how that list is given and shown."""

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = CONSTRAINTS

    def __init__(
        self,
        n_row_clusters: Any = "auto",
        n_column_clusters: Any = "auto",
        *,
        family: Any = "auto",
        margins: bool = True,
        dispersion: float | str = "auto",
        absent: str = "zero",
        algorithm: str = "vbayes",
        search: str = "auto",
        criterion: str = "icl",
        proportion_prior: float | str = "auto",
        block_prior: Any = "auto",
        init: Any = "auto",
        checkpoint: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        max_time: float | None = None,
        verbose: int = 0,
    ) -> None:
        self.n_row_clusters = n_row_clusters
        self.n_column_clusters = n_column_clusters
        self.family = family
        self.margins = margins
        self.dispersion = dispersion
        self.absent = absent
        self.algorithm = algorithm
        self.search = search
        self.criterion = criterion
        self.proportion_prior = proportion_prior
        self.block_prior = block_prior
        self.init = init
        self.checkpoint = checkpoint
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.max_time = max_time
        self.verbose = verbose

    def _tables(self, X: Any, *, reset: bool) -> list[Table]:
        raise NotImplementedError

    def _parameters_by_table(self, n_tables: int) -> dict[str, Any]:
        raise NotImplementedError

    def _shown(self, by_table: list[Any]) -> Any:
        """A fitted attribute, from its value for each table."""
        raise NotImplementedError

    def _by_table(self, shown: Any) -> list[Any]:
        raise NotImplementedError

    @contextmanager
    def _fitting(self, X: Any) -> Iterator[tuple[Fit, list[Table]]]:
        self._validate_params()
        tables = self._tables(X, reset=True)
        settings = settings_for(self.get_params() | self._parameters_by_table(len(tables)), tables)
        with running(self.n_jobs, self.max_time, self.verbose, unit="sweeps") as runtime:
            rows = open_rows([table.matrix.values for table in tables], runtime)
            yield Fit(rows, settings, draw_seed(self.random_state), self.checkpoint), tables

    def _icl_of_start(self, X: Any) -> float:
        with self._fitting(X) as (fit, _):
            return fit.icl_of_start()

    def fit(self: Self, X: Any, y: Any = None) -> Self:
        """Cluster the rows and columns of `X`; `y` is ignored."""
        with self._fitting(X) as (fit, tables):
            found = fit.run()
            self.row_effects_ = self._shown(row_effects(fit.rows, found.tables))
            self._keep_inputs(tables, found.tables)
            self._keep_solution(found)
        self.objective_path_ = np.array(fit.objective_path) + found.constant
        moves, counts, icls, accepted = zip(*fit.search.progress.path, strict=True)
        self.search_path_ = pd.DataFrame(
            {"step": np.arange(len(moves)), "move": moves}
            | self._count_columns(counts)
            | {"icl": np.add(icls, found.constant), "accepted": accepted}
        )
        return self

    def _count_columns(self, counts: Any) -> dict[str, Any]:
        columns = [self._shown(list(own[1:])) for own in counts]
        return {"n_row_clusters": [own[0] for own in counts], "n_column_clusters": columns}

    def _keep_inputs(self, tables: list[Table], models: list[TableModel]) -> None:
        self.row_names_ = tables[0].matrix.row_names
        self.column_names_ = self._shown([table.matrix.column_names for table in tables])
        self.family_ = self._shown([own.family for own in models])
        self.block_prior_ = self._shown([tuple(own.prior) for own in models])
        self.dispersion_ = self._shown([own.dispersion for own in models])
        self.column_effects_ = self._shown([own.column_effects for own in models])
        self.categories_ = self._shown(list(map(cells.categories, tables, models)))
        self._scales = [table.scales for table in tables]
        self._models = list(map(asdict, models))

    def _keep_solution(self, found: Solution) -> None:
        found = solution.largest_first(found)
        model, blocks = _core.Model(found.tables, found.proportion_prior), solution.blocks_of(found)
        counts, sizes = [len(own) for own in blocks[0]], [len(own) for own in found.labels]
        proportions = [own / own.sum() for own in blocks[0]]
        self.row_labels_, self.column_labels_ = found.labels[0], self._shown(found.labels[1:])
        self.n_row_clusters_, self.n_column_clusters_ = counts[0], self._shown(counts[1:])
        self.row_proportions_ = proportions[0]
        self.column_proportions_ = self._shown(proportions[1:])
        self.column_probabilities_ = self._shown(found.column_probabilities)
        self.proportion_prior_ = found.proportion_prior
        self.block_parameters_ = self._by_block(model.posterior_means(blocks), found)
        self.block_intervals_ = found.intervals and self._by_block(found.intervals, found)
        self.icl_ = model.icl(blocks) + found.constant
        bound = max(model.log_likelihood(blocks), -np.inf if found.bound is None else found.bound)
        self.bic_ = bound + found.constant - bic_penalty(found.tables, sizes, counts)
        self._statistics, self._constant = found.statistics, found.constant

    def _by_block(self, values: list[NDArray[np.float64]], found: Solution) -> Any:
        """Without the axis of parameters for families that have only one."""
        single = (len(FAMILIES[table.family].parameters) == 1 for table in found.tables)
        pairs = zip(values, single, strict=True)
        return self._shown([own[:, :, 0] if one else own for own, one in pairs])

    def _merges(self) -> list[solution.Merge]:
        with running(self.n_jobs) as runtime:
            return solution.hierarchy(self._solution(), runtime)

    @property
    def hierarchy_(self) -> pd.DataFrame:
        """The merges that lead down to one block, each the best by ICL. Worked out on request."""
        merges = self._merges()
        counts = [self.n_row_clusters_, *self._by_table(self.n_column_clusters_)]
        axes, first, second = np.array([own[:3] for own in merges], int).reshape(-1, 3).T
        left = counts - np.cumsum(axes[:, None] == np.arange(len(counts)), axis=0)
        return pd.DataFrame(
            {"axis": axes, "first": first, "second": second}
            | self._count_columns(left.tolist())
            | {"icl": self.icl_ + np.cumsum([own[3] for own in merges])}
        )

    def _solution(self) -> Solution:
        check_is_fitted(self, "icl_")
        return Solution(
            [TableModel(**own) for own in self._models],
            self.proportion_prior_,
            [self.row_labels_, *self._by_table(self.column_labels_)],
            self._statistics,
            self._by_table(self.column_probabilities_),
            self._constant,
        )

    def _coarsened(self: Self, counts: list[int | None]) -> Self:
        found, hierarchy, merges = self._solution(), self._merges(), []
        for axis, (count, labels) in enumerate(zip(counts, found.labels, strict=True)):
            most = labels.max() + 1
            if count is not None and count not in range(1, most + 1):
                raise ValueError(f"expected a count from 1 to the {most} fitted, got {count!r}")
            merges += [own for own in hierarchy if own[0] == axis][: most - (count or most)]
        coarse = copy.deepcopy(self)
        coarse._keep_solution(solution.merged(found, merges))
        coarse.n_row_clusters = coarse.n_row_clusters_
        coarse.n_column_clusters = copy.copy(coarse.n_column_clusters_)
        return coarse

    @contextmanager
    def _predicting(self, X: Any) -> Iterator[tuple[Predictor, list[Table]]]:
        found, tables = self._solution(), self._tables(X, reset=False)
        with running(self.n_jobs) as runtime:
            rows = open_rows([table.matrix.values for table in tables], runtime)
            yield Predictor(found, rows, self.absent), tables

    def fit_predict(self, X: Any, y: Any = None) -> NDArray[np.int64]:
        """Fit, and return `row_labels_`."""
        return self.fit(X).row_labels_

    def predict(self, X: Any) -> NDArray[np.int64]:
        """The most probable cluster of each row of `X`, which has the fitted columns."""
        with self._predicting(X) as (predictor, _):
            return predictor.labels()

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Each row's probability of each row cluster."""
        with self._predicting(X) as (predictor, _):
            return predictor.probabilities()

    def transform(self, X: Any) -> NDArray[np.float64]:
        """Each row's mean in each column cluster.

        With margins that is its ratio of observed to expected, and for categories the share of
        each level. A row with no observed cell in a cluster gets what the model expects.
        """
        with self._predicting(X) as (predictor, _):
            return predictor.profiles()

    def score(self, X: Any, y: Any = None) -> float:
        """The mean log-likelihood of the rows of `X`, given the fitted columns' labels."""
        with self._predicting(X) as (predictor, _):
            return predictor.mean_log_likelihood()

    def _cells(self) -> list[cells.Cells]:
        found = self._solution()
        shown = (self.block_parameters_, self.categories_)
        parts: tuple[Any, ...] = (
            found.tables,
            found.labels[1:],
            *map(self._by_table, shown),
            self._scales,
        )
        return list(map(cells.Cells, *parts))

    def _predict_cells(self, rows: Any, columns: Any, table: int) -> NDArray[Any]:
        own = self._cells()[table]
        rows, columns = np.broadcast_arrays(
            cells.positions(rows, self.row_names_, "row"),
            cells.positions(columns, self._by_table(self.column_names_)[table], "column"),
        )
        effects = self._by_table(self.row_effects_)[table]
        return own.in_clusters(self.row_labels_[rows], columns, effects, rows)

    def _impute(self, X: Any) -> list[tuple[Table, Any]]:
        with self._predicting(X) as (predictor, tables):
            shares, effects = (
                predictor.probabilities(),
                row_effects(predictor.rows, predictor.tables),
            )
        parts = zip(self._cells(), tables, effects, strict=True)
        return [(t, own.filled(t, shares, effect, self.absent)) for own, t, effect in parts]

    def summary(self) -> pd.DataFrame:
        """A line per block: its family, its size and its parameters."""
        intervals = self.block_intervals_ if hasattr(self, "icl_") else None
        return summarise(
            self._solution(), self._cells(), intervals is not None and self._by_table(intervals)
        )

    @property
    def _n_features_out(self) -> int:
        levels = (1 if own is None else len(own) for own in self._by_table(self.categories_))
        return sum(own.shape[1] * n for own, n in zip(self._statistics, levels, strict=True))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.input_tags.positive_only = self.family == "poisson"
        return tags
