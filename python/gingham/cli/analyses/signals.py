"""`gingham signals`."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gingham import pharmacovigilance as pv
from gingham.cli.analyses.report_files import ReportFiles, describe_reports
from gingham.cli.report.page import first_of_each
from gingham.cli.report.result import Input, Picture, Result, Table, count

_PAIR = ["drug", "effect", "observed", "expected"]
_UNADJUSTED = [*_PAIR, "prr", "ror", "ic025", "eb05"]
_SIGNAL = [*_PAIR, "adjusted_ratio", "score", "q_value", "inseparable_from", "duplicates"]
_EXPLAINED = [*_PAIR, "prr", "ic025", "adjusted_ratio", "verdict", "explained_by"]


def analyse(
    common: dict[str, Any],
    paths: list[Path],
    table: bool,
    profiles: bool,
    max_time: float | None = None,
    **arguments: Any,
) -> Result:
    files = ReportFiles.take(paths, arguments)
    if table:
        return _from_table(files, **arguments)
    if "strata" in arguments:
        strata = arguments["strata"]
        arguments["strata"] = {"none": None, "auto": "auto"}.get(strata, strata.split(","))
    references = files.references(
        arguments.pop("positives", None), arguments.pop("negatives", None)
    )
    reports = files.reports()
    pairs = pv.detect_signals(
        reports, n_jobs=common["n_jobs"], verbose=common["verbose"], **arguments
    )
    result = describe(reports, pairs, files.name)
    result.settings |= files.settings
    if references:
        _add_score(result, pairs, references)
    if profiles:
        _add_profiles(result, reports, pv.two_step(reports, max_time=max_time, **common))
    return result


def _add_profiles(result: Result, reports: pv.Reports, found: Any) -> None:
    model, profiles = found.report_model, found.profiles()
    for names in "drugs", "effects":
        profiles[names] = ["; ".join(map(str, own)) for own in profiles[names]]
    brief = profiles[
        ["group", "n_reports", "drugs", "drug_lift", "effects", "effect_lift", "score"]
    ]
    caption = "Groups of reports that share drugs and effects, most striking first."
    result.tables.insert(2, Table("profiles", "Profiles", profiles, caption, brief))
    title, tables = "The reports by group", [reports.drugs, reports.effects]
    result.pictures.append(Picture(title, "tables", model, tables, names=["Drugs", "Effects"]))
    result.models |= {"contingency_model": found.contingency_model, "report_model": model}
    result.remarks.insert(1, f"The reports fall into {count(len(profiles), 'group')}.")


def _add_score(result: Result, pairs: pd.DataFrame, references: list[pd.DataFrame]) -> None:
    score = pv.score_ranking(pairs, *references)
    result.findings["reference"] = json.loads(score.to_json())
    result.remarks.append(
        f"Against {score['positives']:,.0f} known pairs: AUC {score['auc']:.3f}, "
        f"average precision {score['average_precision']:.3f}."
    )


def describe(reports: pv.Reports, pairs: pd.DataFrame, name: str) -> Result:
    about, tables = pairs.attrs, list(_tables(reports, pairs))
    n_signals, n_cleared = (len(table.frame) for table in tables[:2])
    found = f"Found {count(n_signals, 'signal')} among {count(len(pairs), 'pair')}"
    adjusted = f"Adjusted for {', '.join(about['adjusted_for'])}"
    return Result(
        command="signals",
        headline=f"{found}, at a false discovery rate of {100 * about['fdr']:g}%",
        inputs=[describe_reports(reports, name)],
        settings={key: about[key] for key in ("fdr", "min_ratio", "min_cases", "adjusted_for")},
        findings={"n_reports": len(reports), "n_pairs": len(pairs), "n_signals": n_signals},
        overview=tables[0].frame[_SIGNAL].drop(columns="q_value").dropna(axis=1, how="all"),
        tables=tables,
        pictures=[Picture("Before and after adjusting", "signals", pairs)],
        remarks=[f"{adjusted}, which explained away {count(n_cleared, 'pair')}.", about["caveat"]],
    )


def _tables(reports: pv.Reports, pairs: pd.DataFrame) -> Iterator[Table]:
    found = pairs[pairs["signal"]]
    yield Table("signals", "Signals", found, "Strongest first.", found[_SIGNAL])

    cleared = pairs.loc[pairs["verdict"].isin(["bystander", "strata"]), _EXPLAINED]
    cleared = cleared.sort_values("ic025", ascending=False)
    yield Table("explained", "Explained away", cleared, "Pairs that look strong until adjusted.")

    cases = _cases(reports, found)
    first_cases = first_of_each(cases, ["drug", "effect"])
    yield Table("cases", "Cases", cases, "The reports behind each signal.", first_cases)

    strongest = pairs.head(200)[[*_UNADJUSTED, "score", "verdict"]]
    yield Table("pairs", "All pairs", pairs, "Every reported pair.", strongest)

    if len(reports.unmapped):
        caption = "Drug names with no known active ingredient."
        yield Table("unmapped", "Unmapped names", reports.unmapped.reset_index(), caption)


def _cases(reports: pv.Reports, signals: pd.DataFrame) -> pd.DataFrame:
    """A line per signal and report. `Reports.cases` would visit all reports for each signal."""
    drugs = reports.drug_names.get_indexer(pd.Index(signals["drug"]))
    effects = reports.effect_names.get_indexer(pd.Index(signals["effect"]))
    exposed, found = reports.drugs.tocsc(), [np.empty((2, 0), int)]
    for drug in np.unique(drugs):
        own = np.flatnonzero(drugs == drug)
        rows = exposed.indices[exposed.indptr[drug] : exposed.indptr[drug + 1]]
        affected = reports.effects[rows][:, effects[own]].tocoo()
        found.append(np.array([own[affected.col], rows[affected.row]]))
    signal, report = np.hstack(found)
    order = np.lexsort((report, signal))
    lines = signals[["drug", "effect"]].iloc[signal[order]], reports.info.iloc[report[order]]
    cases = pd.concat([part.reset_index(drop=True) for part in lines], axis=1)
    return cases.assign(duplicate=reports.duplicates()[report[order]])


def _from_table(files: ReportFiles, **others: Any) -> Result:
    if others:
        raise ValueError("--table takes one file, and none of the options about reports")
    counts = files.counts()
    pairs = pv.disproportionality(counts)
    pairs = pairs.sort_values("ic025", ascending=False, kind="stable")
    brief = pairs.loc[pairs["ic025"] > 0, _UNADJUSTED]
    size = f"{count(counts.shape[0], 'drug')} x {count(counts.shape[1], 'effect')}"
    strongest = tuple(pairs[kind].unique()[:40] for kind in ("effect", "drug"))
    ratios = pairs.pivot(index="effect", columns="drug", values="ic").loc[strongest]
    unadjusted = "A table has no reports, so nothing is adjusted for co-prescription."
    return Result(
        command="signals",
        headline=f"Found {len(brief):,} of {count(len(pairs), 'pair')} with IC025 above 0",
        inputs=[Input(files.name, size)],
        settings={"margins": pairs.attrs["margins"]},
        findings={"n_pairs": len(pairs)},
        overview=brief,
        tables=[Table("pairs", "Pairs", pairs, "By falling IC025.", brief)],
        pictures=[
            Picture("The IC of the strongest effects; grey is never reported", "matrix", ratios)
        ],
        remarks=[unadjusted, pairs.attrs["caveat"]],
    )
