"""Tables in fixed views, set up for searching."""

from __future__ import annotations

import math
from functools import partial

import numpy as np

from gingham import _core
from gingham._blocks.data.rows import Rows
from gingham._blocks.search.state import Progress, Search
from gingham._blocks.search.wide import is_wide
from gingham._blocks.settings import Settings
from gingham._blocks.table import Table
from gingham._blocks.table_model import Clustering, TableModel


def bic_penalty(models: list[TableModel], n_rows: int, counts: list[int]) -> float:
    sizes = [n_rows, *(model.width for model in models)]
    proportions = sum((k - 1) * math.log(n) for k, n in zip(counts, sizes, strict=True))
    blocks = sum(
        counts[0] * count * model.family.n_free_parameters * math.log(n_rows * model.width)
        for model, count in zip(models, counts[1:], strict=True)
    )
    return (proportions + blocks) / 2


class Problem:
    def __init__(self, tables: list[Table], settings: Settings) -> None:
        self.tables, self.settings = tables, settings
        self.models = [table.view.model for table in tables]
        self.model = _core.Model(self.models, settings.proportion_prior, settings.known)
        self.rows = Rows.joined([table.rows for table in tables])
        if settings.ignores_row_numbers and self.rows.n_rows > 10_000:
            self.rows = self.rows.without_repeats()
        self.rows = self.rows.filled(self.models)

    @property
    def sample_stride(self) -> int:
        """The factor by which the rows are more than a first search needs."""
        contents, n_rows = [table.contents for table in self.tables], self.rows.n_rows
        cells = sum(c.profile.non_zero if c.sparse else c.profile.observed for c in contents)
        stride = max(n_rows // 150_000, min(n_rows // 20_000, cells // 2_000_000))
        # A sample could miss all the members of a known cluster.
        return stride if stride >= 3 and self.settings.known is None else 1

    def search(self, seed: int, progress: Progress | None = None, stride: int = 1) -> Search:
        """A search of one row in `stride`, with one block as its best state."""
        runtime, settings = self.rows.runtime, self.settings
        engine = _core.Engine(self.model, self.rows.source(self.models, stride), runtime)
        columns = [np.zeros(model.width, np.uint32) for model in self.models]
        one_block = engine.state(_core.Rule(), columns)
        by_bic = settings.criterion == "bic" and stride == 1
        return Search(
            engine,
            runtime,
            best=one_block,
            one_block=one_block,
            sizes=[self.rows.n_rows, *map(len, columns)],
            bounds=settings.bounds,
            seed=seed,
            bayesian=settings.algorithm != "vem",
            criterion=partial(self._bic, engine) if by_bic else None,
            progress=progress or Progress(),
            frugal=self.sample_stride > stride or is_wide(self.tables, settings),
        )

    def _bic(self, engine: _core.Engine, state: _core.State) -> float:
        return engine.bound(state) - bic_penalty(self.models, self.rows.n_rows, state.counts)

    def clusterings(self, state: _core.State) -> list[Clustering]:
        """The state's labels, for each table."""
        rows = self.rows.labels(self.models, state.rule)
        return [Clustering(rows, columns) for columns in state.columns]

    def log_jacobian(self) -> float:
        """What makes the ICL that of the data's own units, for the views that have such a term."""
        return sum(table.log_jacobian() or 0.0 for table in self.tables)
