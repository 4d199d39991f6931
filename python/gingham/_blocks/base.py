"""What the estimators for one table and for several have in common."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from gingham._base.labelled import LabelledMatrix
from gingham._base.parameters import Constraints, check_parameters
from gingham._base.runtime import draw_seed, running
from gingham._base.tables import InputTable, coded
from gingham._blocks import given as checks
from gingham._blocks.batches import fit_with_batches
from gingham._blocks.checkpoint import released
from gingham._blocks.checkpoint.file import Checkpoint
from gingham._blocks.families import FAMILIES
from gingham._blocks.fit import fit
from gingham._blocks.fitted import cells, coarsening
from gingham._blocks.fitted.conclusion import Outcome
from gingham._blocks.fitted.markers import markers
from gingham._blocks.fitted.model import FittedBlockModel
from gingham._blocks.fitted.prediction import Predictor
from gingham._blocks.fitted.solution import Solution
from gingham._blocks.fitted.stability import stabilities
from gingham._blocks.fitted.summary import summarise
from gingham._blocks.groups.grouping import Grouping
from gingham._blocks.rows.contents import Contents, open_tables
from gingham._blocks.selection import Selection, selected, selections_for
from gingham._blocks.settings import CONSTRAINTS, Settings, settings_for, warn_of_counts
from gingham._blocks.table import Cells

Self = TypeVar("Self", bound="BaseBlockModel")


class BaseBlockModel(ClassNamePrefixFeaturesOutMixin, TransformerMixin, FittedBlockModel[Solution]):
    """Works on a list of tables. Subclasses say how that list is given and shown."""

    _constraints: ClassVar[Constraints] = CONSTRAINTS

    def __init__(
        self,
        n_row_clusters: Any = "auto",
        n_column_clusters: Any = "auto",
        *,
        family: Any = "auto",
        margins: bool = True,
        dispersion: float | str = "auto",
        scaling: str = "auto",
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
        self.scaling = scaling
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

    def _inputs(self, X: Any, *, reset: bool) -> list[InputTable]:
        raise NotImplementedError

    def _parameters_by_table(self, n_tables: int) -> dict[str, Any]:
        raise NotImplementedError

    def _attribute(self, by_table: list[Any]) -> Any:
        """A fitted attribute, from its value for each table."""
        raise NotImplementedError

    def _by_table(self, attribute: Any) -> list[Any]:
        raise NotImplementedError

    def _frame_to_split(self, X: Any) -> pd.DataFrame | None:
        """`X`, if its columns are divided among tables by their types."""
        return None

    def _settings(self, inputs: list[InputTable]) -> Settings:
        return settings_for(self.get_params() | self._parameters_by_table(len(inputs)), inputs)

    def _checked(self, X: Any) -> tuple[list[InputTable], Settings]:
        check_parameters(self.get_params(deep=False), self._constraints)
        inputs = self._inputs(X, reset=True)
        return inputs, self._settings(inputs)

    def fit(
        self: Self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        known_rows: Any = None,
        known_columns: Any = None,
        batch: Any = None,
    ) -> Self:
        """Cluster the rows and columns of `X`; `y` is ignored.

        Parameters
        ----------
        sample_weight : sequence, default=None
            How many rows each row stands for, such as the respondents who gave its answers.
        known_rows, known_columns : sequence, default=None
            A label for each row or column, or -1 where it is not known. Those with one label stay
            together and apart from other labels, as the first clusters, in sorted order.
        batch : sequence, str or False, default=None
            A label for each row, or the name of an annotation such as a column of `obs`. Each batch
            gets its own column effects. Single cells take any annotation that is named "batch",
            unless this is False.
        """
        inputs, settings = self._checked(X)
        names = [inputs[0].matrix.row_names, *(table.matrix.column_names for table in inputs)]
        columns = [None] * len(inputs) if known_columns is None else self._by_table(known_columns)
        settings = checks.knowing(settings, [known_rows, *columns], names)
        weights = checks.weights(sample_weight, names[0])
        own_batch = checks.own_batch(inputs[0].matrix) if batch is None else None
        batches = checks.batches(own_batch or batch, inputs[0].matrix)
        selections, seed = selections_for(inputs, settings), draw_seed(self.random_state)
        rows, kept = selections[0], selected(inputs, selections)
        settings = settings.within([kept[0].matrix.shape[0], *(t.matrix.shape[1] for t in kept)])
        with running(self.n_jobs, self.max_time, self.verbose, unit="sweeps") as runtime:
            contents = open_tables(kept, self.absent, runtime, rows.of(weights))
            checkpoint, labels = (
                self._checkpoint(contents, seed, [settings.known, batches, weights]),
                None,
            )
            if checkpoint and checkpoint.is_of_a_release:
                earlier = released.Data(
                    self._frame_to_split(X),
                    inputs,
                    self._settings,
                    settings.known,
                    batches,
                    self.absent,
                    runtime,
                )
                labels = list(map(Selection.of, selections, released.labels(checkpoint, earlier)))
            if batches is None:
                outcome = fit(contents, settings, seed, checkpoint, labels)
            else:
                outcome = fit_with_batches(
                    contents, settings, seed, rows.of(batches), checkpoint, labels, own_batch
                )
        solution = outcome.solution.largest_first().standing_for(selections, inputs)
        warn_of_counts(solution.n_clusters, list(map(len, solution.labels)), settings)
        self.row_names_, self.column_names_ = names[0], self._attribute(names[1:])
        self.categories_ = self._attribute(
            [
                table.plain.family.categories if given.categories is None else given.categories
                for given, table in zip(inputs, solution.tables, strict=True)
            ]
        )
        self.known_groups_ = checks.names_of_known(known_rows, names[0])
        self._keep_outcome(outcome)
        self._keep_solution(solution)
        return self

    def _checkpoint(self, contents: list[Contents], seed: int, given: object) -> Checkpoint | None:
        if self.checkpoint is None:
            return None
        # With no `random_state`, any seed will do, so the saved one is taken.
        asked = self.get_params() | {"random_state": None if self.random_state is None else seed}
        return Checkpoint.of(contents, asked, given)

    def _keep_outcome(self, outcome: Outcome) -> None:
        self.objective_path_ = np.array(outcome.objective_path) + outcome.solution.constant
        self._keep_path(outcome.path, outcome.solution.constant)

    def _counts(self, n_clusters: list[int]) -> dict[str, Any]:
        rows, *columns = n_clusters
        return {"n_row_clusters": rows, "n_column_clusters": self._attribute(columns)}

    def _keep_solution(self, solution: Solution) -> None:
        super()._keep_solution(solution)
        self.row_labels_ = solution.rows.for_all(solution.row_labels)
        self.n_row_clusters_ = solution.n_clusters[0]
        self.row_proportions_ = solution.sizes[0] / solution.sizes[0].sum()
        self.proportion_prior_ = solution.proportion_prior
        self.bic_ = solution.bic
        by_table = [table.attributes(solution.rows) for table in solution.tables]
        for name in by_table[0]:
            setattr(self, name, self._attribute([attributes[name] for attributes in by_table]))
        if solution.tables[0].intervals is None:
            self.block_intervals_ = None
        self.is_chance_ = solution.grouping.is_chance if solution.grouping else None

    def _refined(self: Self, counts: list[int], X: Any) -> Self:
        return self._refitted(partial(coarsening.refined, bounds=[(n, n) for n in counts]), X)

    def overview(self: Self, X: Any) -> Self:
        """A fitted copy whose row clusters are the groups to read first. `X` is the fitted data.

        Every set of rows that a gap parts from the others is a group, however small. Classes that
        overlap are divided into a readable number, and a continuum stays whole. The copy's
        `separations_` say which is which. If up to 20 row clusters were asked for, they are kept.
        """
        if self._fitted().grouping:
            return copy.copy(self)
        return self._refitted(partial(coarsening.overview, keeps_rows=self._few_were_asked_for), X)

    def _grouping(self, method: str) -> Grouping:
        if (grouping := self._fitted().grouping) is None:
            raise ValueError(f"{method} belongs to an overview: call model.overview(X).{method}(X)")
        return grouping

    def coordinates(self, X: Any) -> NDArray[np.float64]:
        """Of an overview: each row's place in the principal components that gave the groups."""
        projection = self._grouping("coordinates").projection
        with self._predicting(self._new_inputs(X)) as predictor:
            return projection.coordinates(predictor.tables)

    def stability(self, X: Any) -> NDArray[np.float64]:
        """Of an overview: from 0 to 1, how well each group comes back in resamples of the rows.

        `X` is the fitted data, whose batches, known labels and weights are used again.
        """
        were_asked_for = self._grouping("stability").were_asked_for
        with self._predicting(self._new_inputs(X), fitted_data=True) as predictor:
            return stabilities(predictor, were_asked_for)

    def _refitted(self: Self, refit: Callable[[Predictor], Outcome], X: Any) -> Self:
        inputs = self._new_inputs(X)
        with self._predicting(inputs, fitted_data=True) as predictor:
            outcome = refit(predictor)
        coarse = self._holding(outcome.solution)
        coarse.row_names_ = inputs[0].matrix.row_names
        coarse._keep_outcome(outcome)
        return coarse

    def _holding(self: Self, solution: Solution) -> Self:
        model = super()._holding(solution)
        model.known_groups_ = self.known_groups_ if solution.known else []
        model.objective_path_ = np.empty(0)
        return model

    @contextmanager
    def _predicting(
        self, inputs: list[InputTable], fitted_data: bool = False
    ) -> Iterator[Predictor]:
        """Where the `fitted_data` is expected, rows with its names are taken to be its rows."""
        solution = self._fitted()
        same_rows = fitted_data and inputs[0].matrix.row_names.equals(self.row_names_)
        rows, weights = (solution.rows, solution.weights) if same_rows else (Selection(), None)
        kept = selected(inputs, [rows, *(table.columns for table in solution.tables)])
        with running(self.n_jobs) as runtime:
            contents = open_tables(kept, self.absent, runtime, weights)
            yield Predictor(solution, contents, same_rows, inputs[0].matrix.genes == "columns")

    def _new_inputs(self, X: Any) -> list[InputTable]:
        self._fitted()
        return self._inputs(X, reset=False)

    def as_tables(self, X: Any) -> list[LabelledMatrix]:
        """`X` as the fitted tables, with text and categories as positions in `categories_`."""
        return [
            replace(table.matrix, absent="missing") if fitted.plain.absent_missing else table.matrix
            for table, fitted in zip(self._new_inputs(X), self._solution.tables, strict=True)
        ]

    def fit_predict(self, X: Any, y: Any = None, **labels: Any) -> NDArray[np.int64]:
        """Fit, and return `row_labels_`."""
        return self.fit(X, **labels).row_labels_

    def predict(self, X: Any) -> NDArray[np.int64]:
        """The most probable cluster of each row of `X`, which has the fitted columns."""
        with self._predicting(self._new_inputs(X)) as predictor:
            return predictor.labels()

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Each row's probability of each row cluster."""
        with self._predicting(self._new_inputs(X)) as predictor:
            return predictor.probabilities()

    def transform(self, X: Any) -> NDArray[np.float64]:
        """Each row's mean in each column cluster.

        With margins that is its ratio of observed to expected, and for categories the share of
        each level. A row with no observed cell in a cluster gets what the model expects.
        """
        with self._predicting(self._new_inputs(X)) as predictor:
            return predictor.profiles()

    def score(self, X: Any, y: Any = None) -> float:
        """The mean log-likelihood of the rows of `X`, given the fitted columns' labels."""
        with self._predicting(self._new_inputs(X)) as predictor:
            return predictor.mean_log_likelihood()

    def markers(self, X: Any, top: int = 10) -> pd.DataFrame:
        """For each row cluster, the `top` columns that set it apart, strongest first.

        `X` is the fitted data.

        Returns
        -------
        DataFrame
            `cluster`; the column's `name`; its mean `inside` the cluster and `outside` it, in the
            data's own units, and their difference, `effect`. For categories these are the shares
            of one `level`. `table` and `column` are positions, and `strength` is the difference
            in standard errors.
        """
        if top < 1:
            raise ValueError(f"top must be 1 or more, got {top!r}")
        inputs = self._new_inputs(X)
        with self._predicting(inputs, fitted_data=True) as predictor:
            names, categories = map(self._by_table, (self.column_names_, self.categories_))
            return markers(predictor, names, categories, top)

    def _predict_cells(self, rows: Any, columns: Any, table: int) -> NDArray[Any]:
        solution = self._fitted()
        rows, columns = np.broadcast_arrays(
            solution.rows.among_kept(cells.positions(rows, self.row_names_, "row")),
            cells.positions(columns, self._by_table(self.column_names_)[table], "column"),
        )
        codes = coded(self._by_table(self.categories_)[table])
        return cells.expected(
            solution.tables[table], Cells(rows, columns, solution.row_labels), codes
        )

    def _impute(self, X: Any) -> list[tuple[InputTable, Any]]:
        inputs, filled = self._new_inputs(X), []
        with self._predicting(inputs) as predictor:
            shares = predictor.probabilities()
            for given, fitted in zip(inputs, predictor.for_cells(), strict=True):
                absent = self.absent, given.matrix.absent
                absent_missing = fitted.plain.absent_missing or "missing" in absent
                filled.append((given, cells.filled(fitted, given, shares, absent_missing)))
        return filled

    def summary(self) -> pd.DataFrame:
        """A line per block: its family, its size and its parameters."""
        return summarise(self._fitted(), self._by_table(self.categories_))

    @property
    def _n_features_out(self) -> int:
        return sum(
            table.statistics.shape[1]
            * (table.statistics.shape[2] if table.plain.family.nominal else 1)
            for table in self._solution.tables
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        family = FAMILIES.get(self.family) if isinstance(self.family, str) else None
        tags.input_tags.positive_only = bool(family and family.counts_events)
        return tags
