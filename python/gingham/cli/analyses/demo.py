"""`gingham demo`: each analysis on simulated data, scored against what was planted."""

from __future__ import annotations

from typing import Any

from sklearn.metrics import adjusted_rand_score, consensus_score

from gingham import FLOC, LabelledMatrix, LatentBlockModel, datasets
from gingham import pharmacovigilance as pv
from gingham._report.biclusters import description as biclusters
from gingham._report.biclusters.modules import Modules
from gingham._report.blocks import description as blocks
from gingham._report.blocks.groups import Groups
from gingham._report.common import size_of
from gingham._report.result import Input, Result
from gingham._report.signals import description as signals


def analyse(common: dict[str, Any]) -> dict[str, Result]:
    return {
        "bicluster": _biclusters(common),
        "cocluster": _blocks(common),
        "signals": _reports(common),
    }


def _biclusters(common: dict[str, Any]) -> Result:
    X, *planted = datasets.make_biclusters(
        (600, 40), 4, size=(50, 10), missing=0.02, random_state=common["random_state"]
    )
    matrix = _named(X, "gene", "sample")
    model = FLOC(**common).fit(matrix)
    result = biclusters.describe(
        Modules(model, matrix), [Input("Simulated expression", size_of(X))]
    )
    score = consensus_score(model.biclusters_, tuple(planted)) if len(model.rows_) else 0
    result.remarks.append(f"4 were planted. Agreement with them: {score:.2f} (1 is perfect).")
    return result


def _blocks(common: dict[str, Any]) -> Result:
    X, rows, columns = datasets.make_blocks(
        (600, 400), (4, 3), family="poisson", random_state=common["random_state"]
    )[:3]
    matrix = _named(X, "document", "term")
    model = LatentBlockModel(**common).fit(matrix)
    result = blocks.describe(Groups(model, matrix), [Input("Simulated word counts", size_of(X))])
    score = min(
        map(adjusted_rand_score, (rows, columns), (model.row_labels_, model.column_labels_))
    )
    result.remarks.append(f"4 and 3 were planted. Agreement with them: {score:.2f} (1 is perfect).")
    return result


def _reports(common: dict[str, Any]) -> Result:
    reports, causes = datasets.make_reports(
        20_000, 60, 120, 30, strata=True, random_state=common["random_state"]
    )
    pairs = pv.detect_signals(reports, n_jobs=common["n_jobs"])
    result = signals.describe(reports, pairs, "Simulated reports")
    true = [bool(causes.at[pair]) for pair in zip(pairs["drug"], pairs["effect"], strict=True)]
    found, unadjusted = pairs["signal"], pairs["ic025"] > 0
    result.remarks.append(
        f"30 were planted, and {found[true].sum()} of them found. Unadjusted, the usual rule "
        f"(IC025 > 0) flags {unadjusted.sum()} pairs."
    )
    return result


def _named(X: Any, row: str, column: str) -> LabelledMatrix:
    rows, columns = (
        [f"{n}{i + 1}" for i in range(k)] for n, k in zip((row, column), X.shape, strict=True)
    )
    return LabelledMatrix(X, rows, columns)
