"""The ICL of labels that were not searched for."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from gingham import _core
from gingham._base.runtime import running
from gingham._blocks.fit import candidates
from gingham._blocks.multiple import MultipleLatentBlockModel
from gingham._blocks.rows.contents import Contents, open_tables
from gingham._blocks.table import TableSettings
from gingham._blocks.table_model import Clustering, Moments, TableModel


def icl_of(tables: Any, row_labels: Any, column_labels: Any, parameters: dict[str, Any]) -> float:
    estimator = MultipleLatentBlockModel(init=(row_labels, column_labels), **parameters)
    inputs, settings = estimator._checked(tables)
    labels: Any = settings.init
    with running(estimator.n_jobs) as runtime:
        contents = open_tables(inputs, estimator.absent, runtime)
        cells = sum(map(_log_marginal, contents, settings.tables, Clustering.by_table(labels)))
    # Blocks with no cells leave only the labels' part of the ICL.
    sizes = [np.bincount(axis).astype(float) for axis in labels]
    models = [TableModel(Moments(), len(columns), False, False) for columns in labels[1:]]
    empty = [np.zeros((len(sizes[0]), len(columns), 3)) for columns in sizes[1:]]
    return cells + _core.Model(models, settings.proportion_prior).icl((sizes, empty))


def _log_marginal(contents: Contents, settings: TableSettings, blocks: Clustering) -> float:
    """Under whichever transform suits these blocks best. Zeros and ones get no margins."""
    if settings.family == "auto" and contents.profile.binary:
        settings = replace(settings, family="bernoulli")
    starts = (candidate.table(contents, settings) for candidate in candidates(contents, settings))
    tables = (table.estimated(table.candidate, blocks) for table in starts)
    return max(table.log_marginal(blocks)[1] for table in tables)
