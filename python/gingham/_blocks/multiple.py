"""The latent block model of several tables that share their rows."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, ClassVar

import pandas as pd
from numpy.typing import NDArray

from gingham._base.input import as_frame, check_columns, is_list_of_tables
from gingham._base.labelled import LabelledMatrix
from gingham._base.names import has_names, match_names
from gingham._base.parameters import SEQUENCE, Constraints, instance
from gingham._base.tables import InputTable, as_table, coded, sharing_rows
from gingham._blocks.base import BaseBlockModel
from gingham._blocks.fitted import cells
from gingham._blocks.settings import CONSTRAINTS, per_table
from gingham._blocks.surveys import split_by_type


class MultipleLatentBlockModel(BaseBlockModel):
    """Co-cluster several tables with one partition of their shared rows.

    `X` is a list of tables, each with its own family and column clusters. Tables with row names
    join on the union of their rows. One frame of mixed types, such as a survey, is split into a
    table for each type and set of levels, with counts taken without margins.

    The parameters and attributes are those of `LatentBlockModel`, but for the following.

    Parameters
    ----------
    n_column_clusters, family : one value for all tables, or a list with one for each
        Bounds on a count are a tuple, `(lowest, highest)`.
    block_prior : one value for all tables, or a mapping by table position
    init : {"auto", "random", "gibbs"} or (row_labels, [column_labels of each table])

    Attributes
    ----------
    column_labels_, column_names_, block_parameters_, family_, ... : list
        Whatever concerns columns has an entry for each table.

    Examples
    --------
    >>> from gingham.datasets import make_shared_blocks
    >>> tables = make_shared_blocks(1000, (80, 60), (4, 3, 2), random_state=0).X
    >>> MultipleLatentBlockModel(random_state=0).fit(tables).n_column_clusters_
    [3, 2]
    """

    _constraints: ClassVar[Constraints] = CONSTRAINTS | {
        "family": [*CONSTRAINTS["family"], SEQUENCE],
        "block_prior": [*CONSTRAINTS["block_prior"], instance("a mapping", Mapping)],
    }

    def _frame_to_split(self, X: Any) -> pd.DataFrame | None:
        frame = as_frame(X)
        return frame if frame is not None and frame.size else None

    def _inputs(self, X: Any, *, reset: bool) -> list[InputTable]:
        frame = self._frame_to_split(X)
        if frame is not None:
            whole = LabelledMatrix(frame, frame.index, frame.columns)
            check_columns(self, whole, reset=reset)
            return split_by_type(frame) if reset else self._split_as_fitted(frame)
        inputs = list(X) if is_list_of_tables(X) else [X]
        tables = (
            sharing_rows(list(map(as_table, inputs)), inputs) if reset else self._as_fitted(inputs)
        )
        if len(tables) == 1:
            check_columns(self, tables[0].matrix, reset=reset)
        if not reset:
            self._check_tables(tables)
        return tables

    def _split_as_fitted(self, frame: pd.DataFrame) -> list[InputTable]:
        if len(self.column_names_) == 1:
            return self._as_fitted([frame])
        found = (
            match_names(names, frame.columns, "the frame", f"columns of table {at}")
            for at, names in enumerate(self.column_names_)
        )
        return self._as_fitted([frame.iloc[:, columns] for columns in found])

    def _as_fitted(self, inputs: list[Any]) -> list[InputTable]:
        if len(inputs) != len(self.family_):
            raise ValueError(
                f"the model was fitted on {len(self.family_)} tables, got {len(inputs)}"
            )
        tables = map(as_table, inputs, map(coded, self.categories_))
        return sharing_rows(list(tables), inputs)

    def _check_tables(self, tables: list[InputTable]) -> None:
        for at, (table, fitted) in enumerate(zip(tables, self.column_names_, strict=True)):
            names = table.matrix.column_names
            named = has_names(names) and has_names(fitted)
            if named:
                match_names(fitted, names, f"table {at}", "columns that it was fitted with")
            if len(names) != len(fitted) or (named and not names.equals(fitted)):
                raise ValueError(f"table {at} does not have the columns that it was fitted with")

    def _parameters_by_table(self, n_tables: int) -> dict[str, Any]:
        family = list(self.family) if isinstance(self.family, tuple) else self.family
        prior = tuple(self.block_prior) if isinstance(self.block_prior, list) else self.block_prior
        init = self.init
        if not isinstance(init, str):
            if len(init) != 2:
                raise ValueError("init must be (row_labels, [column_labels of each table])")
            init = [init[0], *init[1]]
        return {
            "n_column_clusters": per_table("n_column_clusters", self.n_column_clusters, n_tables),
            "family": per_table("family", family, n_tables),
            "block_prior": per_table("block_prior", prior, n_tables),
            "init": init,
        }

    def _attribute(self, by_table: list[Any]) -> Any:
        return by_table

    def _by_table(self, attribute: Any) -> list[Any]:
        return attribute

    def coarsen(
        self, n_row_clusters: int | None = None, n_column_clusters: Any = None, X: Any = None
    ) -> MultipleLatentBlockModel:
        """A fitted copy with fewer clusters, cut from `hierarchy_`. None keeps a count.

        Given the fitted data `X`, the cut is refined, so its clusters need not be unions of these.
        """
        columns = per_table("n_column_clusters", n_column_clusters, len(self._fitted().tables))
        return self._coarsened([n_row_clusters, *columns], X)

    def predict_cells(self, rows: Any, columns: Any, table: int = 0) -> NDArray[Any]:
        """The expected value, or the likeliest category, of cells of one fitted table."""
        if table not in range(len(self._fitted().tables)):
            raise ValueError(f"there is no table {table!r}")
        return self._predict_cells(rows, columns, table)

    def impute(self, X: Any) -> Any:
        """A copy of the tables, or of the one frame, with each missing cell filled."""
        filled = self._impute(X)
        if is_list_of_tables(X):
            return [cells.like(given, *pair) for given, pair in zip(X, filled, strict=True)]
        parts = [cells.like(X, *pair) for pair in filled]
        return parts[0] if len(parts) == 1 else pd.concat(parts, axis=1)[list(X.columns)]
