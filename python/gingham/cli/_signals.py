"""`gingham signals`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gingham import pharmacovigilance as pv
from gingham._report.page import first_of_each
from gingham._report.result import Input, Picture, Result, Table, count

_READING = ("roles", "by", "synonyms", "stop", "encoding")
_PAIR = ["drug", "effect", "observed", "expected"]


def analyse(
    common: dict[str, Any],
    paths: list[Path],
    table: bool,
    profiles: bool,
    max_time: float | None = None,
    **arguments: Any,
) -> Result:
    if table:
        return _from_table(paths, **arguments)
    reading = {name: arguments.pop(name) for name in _READING if name in arguments}
    settings = {name: getattr(value, "name", value) for name, value in reading.items()}
    if "roles" in reading:
        reading["roles"] = reading["roles"].split(",")
    if "strata" in arguments:
        strata = arguments["strata"]
        arguments["strata"] = {"none": None, "auto": "auto"}.get(strata, strata.split(","))
    reports = pv.read_paths(*paths, **reading)
    pairs = pv.detect_signals(
        reports, n_jobs=common["n_jobs"], verbose=common["verbose"], **arguments
    )
    result = describe(reports, pairs, ", ".join(path.absolute().name for path in paths))
    result.settings |= settings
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
    tables, titles = [reports.drugs, reports.effects], ["Drugs", "Effects"]
    result.pictures.append(
        Picture(
            "The reports by group, with their drugs and effects",
            lambda plot, ax: plot.tables(model, tables, names=titles, ax=ax),
            (11, 5.5),
        )
    )
    result.models |= {"contingency_model": found.contingency_model, "report_model": model}
    result.remarks.insert(1, f"The reports fall into {count(len(profiles), 'group')}.")


def describe(reports: pv.Reports, pairs: pd.DataFrame, name: str) -> Result:
    about, pairs = dict(pairs.attrs), pd.DataFrame(pairs)
    found = pairs[pairs["signal"]]
    cleared = pairs[pairs["verdict"].isin(["bystander", "strata"])]
    cleared = cleared.sort_values("ic025", ascending=False)[
        [*_PAIR, "prr", "ic025", "adjusted_ratio", "verdict", "explained_by"]
    ]
    brief = found[[*_PAIR, "adjusted_ratio", "score", "q_value", "inseparable_from", "duplicates"]]
    tables = [
        Table("signals", "Signals", found, "Strongest first.", brief),
        Table(
            "explained", "Explained away", cleared, "Pairs that look strong only until adjusted."
        ),
        Table(
            "cases",
            "Cases",
            cases := _cases(reports, found),
            "The reports behind each signal.",
            first_of_each(cases, ["drug", "effect"]),
        ),
        Table(
            "pairs",
            "All pairs",
            pairs,
            "Every reported pair.",
            pairs.head(200)[[*_PAIR, "prr", "ror", "ic025", "eb05", "score", "verdict"]],
        ),
    ]
    if len(reports.unmapped):
        caption = "Drug names with no known active ingredient."
        tables.append(Table("unmapped", "Unmapped names", reports.unmapped.reset_index(), caption))
    return Result(
        "signals",
        f"Found {count(len(found), 'signal')} among {count(len(pairs), 'pair')}, "
        f"at a false discovery rate of {100 * about['fdr']:g}%",
        [_given(reports, name)],
        {key: about[key] for key in ("fdr", "min_ratio", "min_cases", "adjusted_for")},
        {"n_reports": len(reports), "n_pairs": len(pairs), "n_signals": len(found)},
        brief.drop(columns="q_value").dropna(axis=1, how="all"),
        tables,
        [
            Picture(
                "Before and after adjusting", lambda plot, ax: plot.signals(pairs, ax=ax), (10, 6.5)
            )
        ],
        {},
        [
            f"Adjusted for {', '.join(about['adjusted_for'])}, which explained away "
            f"{count(len(cleared), 'pair')}.",
            about["caveat"],
        ],
    )


def _given(reports: pv.Reports, name: str) -> Input:
    sizes = (
        (len(reports), "report"),
        (len(reports.drug_names), "drug"),
        (len(reports.effect_names), "effect"),
    )
    notes = [f"dropped {count(n, 'report')}: {reason}" for reason, n in reports.dropped.items()]
    if len(reports.unmapped):
        notes.append(f"{count(len(reports.unmapped), 'drug name')} with no known active ingredient")
    return Input(name, ", ".join(count(*size) for size in sizes), notes)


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


def _from_table(paths: list[Path], encoding: str = "utf-8", **others: Any) -> Result:
    if len(paths) > 1 or others:
        raise ValueError("--table takes one file, and none of the options about reports")
    counts = pv.read_contingency(paths[0], encoding=encoding)
    pairs = pv.disproportionality(counts)
    about, pairs = dict(pairs.attrs), pairs.sort_values("ic025", ascending=False, kind="stable")
    brief = pairs[pairs["ic025"] > 0][[*_PAIR, "prr", "ror", "ic025", "eb05"]]
    size = f"{count(counts.shape[0], 'drug')} x {count(counts.shape[1], 'effect')}"
    ratios = pairs.pivot(index="effect", columns="drug", values="ic").loc[
        pairs["effect"].unique()[:40], pairs["drug"].unique()[:40]
    ]
    return Result(
        "signals",
        f"Found {len(brief):,} of {count(len(pairs), 'pair')} with IC025 above 0",
        [Input(paths[0].name, size)],
        {"margins": about["margins"]},
        {"n_pairs": len(pairs)},
        brief,
        [Table("pairs", "Pairs", pairs, "By falling IC025.", brief)],
        [
            Picture(
                "The IC of the strongest effects",
                lambda plot, ax: plot.matrix(ratios, ax=ax),
                (8, 7),
            )
        ],
        {},
        ["A table has no reports, so nothing is adjusted for co-prescription.", about["caveat"]],
    )
