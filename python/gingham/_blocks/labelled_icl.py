"""The exact ICL of labels that were not searched for."""

from __future__ import annotations

from typing import Any

import numpy as np

from gingham._blocks import adjustments
from gingham._blocks.describing import describe
from gingham._blocks.multiple import MultipleLatentBlockModel
from gingham._blocks.search.problem import Problem
from gingham._blocks.table_model import Clustering, by_block


def icl_of(tables: Any, row_labels: Any, column_labels: Any, parameters: dict[str, Any]) -> float:
    """Each table is taken in the view that a fit would settle on around these blocks."""
    estimator = MultipleLatentBlockModel(init=(row_labels, column_labels), **parameters)
    with estimator._opening(tables) as (_, contents, settings):
        plain = map(describe, contents, settings.tables)
        labels: Any = settings.init
        clusterings = [Clustering(labels[0], columns) for columns in labels[1:]]
        first = [adjustments.revised(table, None) for table in plain]
        problem = Problem(list(map(adjustments.revised, first, clusterings)), settings)
        audits = problem.rows.audit(problem.models, clusterings[0].rule)
        sizes = [np.bincount(axis).astype(float) for axis in labels]
        statistics = list(map(by_block, (audit.totals for audit in audits), labels[1:]))
        constant = sum(audit.constant for audit in audits) + problem.log_jacobian()
        return problem.model.icl((sizes, statistics)) + constant
