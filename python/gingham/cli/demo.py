"""`gingham demo`: each analysis on simulated data, scored against what was planted."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from gingham.cli import options
from gingham.cli.loading import loading

if TYPE_CHECKING:
    from gingham._report.result import Result


@click.command()
@options.running
def demo(**arguments: Any) -> None:
    """Try all three analyses on simulated data.

    \b
    Examples:
      gingham demo
      gingham demo -o demo     # and a report for each
    """
    with loading():
        from gingham.cli.run import running

    with running(arguments) as run:
        run.results["bicluster"] = _biclusters(run.common)
        run.results["cocluster"] = _blocks(run.common)
        run.results["signals"] = _reports(run.common)


def _biclusters(common: dict[str, Any]) -> Result:
    with loading():
        from sklearn.metrics import consensus_score

        from gingham import FLOC, LabelledMatrix, datasets
        from gingham._report.biclusters.description import describe
        from gingham._report.biclusters.modules import Modules
        from gingham._report.common import size_of
        from gingham._report.result import Input

    X, *planted = datasets.make_biclusters(
        (600, 40), 4, size=(50, 10), missing=0.02, random_state=common["random_state"]
    )
    matrix = LabelledMatrix(X, _names("gene", 600), _names("sample", 40))
    model = FLOC(**common).fit(matrix)
    result = describe(Modules(model, matrix), [Input("Simulated expression", size_of(X))])
    score = consensus_score(model.biclusters_, tuple(planted)) if len(model.rows_) else 0
    result.remarks.append(f"4 were planted. Agreement with them: {score:.2f} (1 is perfect).")
    return result


def _blocks(common: dict[str, Any]) -> Result:
    with loading():
        from sklearn.metrics import adjusted_rand_score

        from gingham import LabelledMatrix, LatentBlockModel, datasets
        from gingham._report.blocks.description import describe
        from gingham._report.blocks.groups import Groups
        from gingham._report.common import size_of
        from gingham._report.result import Input

    X, rows, columns = datasets.make_blocks(
        (600, 400), (4, 3), family="poisson", random_state=common["random_state"]
    )[:3]
    matrix = LabelledMatrix(X, _names("document", 600), _names("term", 400))
    model = LatentBlockModel(**common).fit(matrix)
    result = describe(Groups(model, matrix), [Input("Simulated word counts", size_of(X))])
    score = min(
        map(adjusted_rand_score, (rows, columns), (model.row_labels_, model.column_labels_))
    )
    result.remarks.append(f"4 and 3 were planted. Agreement with them: {score:.2f} (1 is perfect).")
    return result


def _reports(common: dict[str, Any]) -> Result:
    with loading():
        from gingham import datasets
        from gingham import pharmacovigilance as pv
        from gingham._report.signals.description import describe

    reports, causes = datasets.make_reports(
        20_000, 60, 120, 30, strata=True, random_state=common["random_state"]
    )
    pairs = pv.detect_signals(reports, n_jobs=common["n_jobs"])
    result = describe(reports, pairs, "Simulated reports")
    true = [bool(causes.at[pair]) for pair in zip(pairs["drug"], pairs["effect"], strict=True)]
    found, unadjusted = pairs["signal"], pairs["ic025"] > 0
    result.remarks.append(
        f"30 were planted, and {found[true].sum()} of them found. Unadjusted, the usual rule "
        f"(IC025 > 0) flags {unadjusted.sum()} pairs."
    )
    return result


def _names(noun: str, number: int) -> list[str]:
    return [f"{noun}{i + 1}" for i in range(number)]
