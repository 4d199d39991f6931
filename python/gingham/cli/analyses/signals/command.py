"""From the command's options to its result."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from gingham import pharmacovigilance as pv
from gingham._report.result import Input, Result
from gingham._report.signals import extras
from gingham._report.signals.description import describe, describe_reports
from gingham._report.words import count, some
from gingham.cli.analyses.report_files import ReportFiles
from gingham.cli.analyses.signals.scope import Scope
from gingham.cli.progress import stage
from gingham.pharmacovigilance._groups import add_groups
from gingham.pharmacovigilance._periods import span_periods
from gingham.pharmacovigilance._reports import locate


def analyse(
    common: dict[str, Any],
    paths: list[Path],
    table: bool,
    interactions: bool,
    profiles: bool | None = None,
    max_time: float | None = None,
    **arguments: Any,
) -> Result:
    files = ReportFiles.take(paths, arguments)
    if table:
        return _from_table(files, arguments)
    scope, since = Scope.take(arguments), arguments.pop("since", None)
    references = files.references(
        arguments.pop("positives", None), arguments.pop("negatives", None)
    )
    if strata := arguments.get("strata"):
        arguments["strata"] = {"none": None, "auto": "auto"}.get(strata, strata.split(","))
    if "groups" in arguments:
        arguments["groups"] = files.pairs(arguments["groups"])
    with stage("Reading reports"):
        reports = files.reports()
    given = describe_reports(reports, files.name)
    reports, notes = scope.narrow(reports)
    grouped = add_groups(reports, arguments.get("groups"))
    given.notes += notes
    if grouped.unmatched:
        terms = count(len(grouped.unmatched), "term")
        given.notes.append(f"no report names {terms} of the groups: {some(grouped.unmatched)}")
    asked = scope.names(grouped.reports)

    with stage("Weighing pairs"):
        pairs = pv.detect_signals(
            reports, since=since, ignore=scope.against, verbose=common["verbose"], **arguments
        )
    for kind, name in asked.items():
        pairs = pairs[pairs[kind] == name]
    comparators = reports.drug_names[locate(reports.drug_names, scope.against)]
    pairs.attrs.update(asked, comparators=comparators.tolist())
    result = describe(grouped.reports, pairs, given)
    result.settings |= files.settings | scope.settings
    if references:
        extras.add_score(result, pairs, references)
    if asked and len(pairs) and span_periods(reports.info):
        with stage("Following the first pair through time"):
            pair = pairs["drug"].iloc[0], pairs["effect"].iloc[0]
            extras.add_trend(result, pv.trend(reports, *pair, ignore=scope.against, **arguments))
    if interactions and not scope.against and reports.drugs.sum(1).max() > 1:
        with stage("Looking for interactions"):
            arguments.pop("min_cases", None)
            extras.add_interactions(result, pv.interactions(reports, **arguments), asked)
    if profiles or (profiles is None and not asked and not since):
        with stage("Grouping reports"):
            extras.add_profiles(result, pv.two_step(reports, max_time=max_time, **common))
    return result


def _from_table(files: ReportFiles, others: dict[str, Any]) -> Result:
    if any(others.values()):
        raise ValueError("--table takes one file, and none of the options about reports")
    counts = files.counts()
    size = f"{count(counts.shape[0], 'drug')} x {count(counts.shape[1], 'effect')}"
    return describe(None, pv.disproportionality(counts), Input(files.name, size))
