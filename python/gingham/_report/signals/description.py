"""A frame of pairs as a result: a short list, the tables behind it, and a plot."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import pandas as pd

from gingham import pharmacovigilance as pv
from gingham._base.words import count, some
from gingham._report import charts
from gingham._report.maps import Map
from gingham._report.result import Input, Picture, Result, Table
from gingham._report.signals import tables
from gingham._report.signals.episodes import episode_section, episode_table
from gingham._report.signals.tables import PAIR, RATIO, filled, shortened
from gingham._report.terminal import MOST_LINES

_UNADJUSTED = [*PAIR, "expected", "prr", "ror", "ic025", "eb05"]
# The table of signals has these, for which the terminal has no room.
_LONG_FORM = ["ror_lower", "ror_upper", "ic", "ratio_without_episode"]
_MOST_IN_HEATMAP = 40
_ANSWERS = {
    "possible": "a possible signal",
    "duplicates": "a signal only if its probable duplicates count",
    "bystander": "no signal of its own: another drug could account for its excess",
}


def describe(
    reports: pv.Reports | None,
    pairs: pd.DataFrame,
    given: str | Input,
    episodes: pd.DataFrame | None = None,
    *,
    all_lines: bool = False,
) -> Result:
    """`pairs` is from `detect_signals` or `disproportionality`; `given` names the reports."""
    most = None if all_lines else tables.SPREADSHEET_LINES
    if isinstance(given, str):
        size = count(len(pairs), "pair")
        given = Input(given, size) if reports is None else describe_reports(reports, given)
    if "verdict" not in pairs:
        return _unadjusted(pairs, given, most)
    findings = {"n_pairs": len(pairs), "n_signals": int(pairs["signal"].sum())}
    findings["n_possible"] = int((pairs["verdict"] == "possible").sum())
    if reports is not None:
        findings["n_reports"] = len(reports)
    if "new" in pairs:
        findings["n_new_signals"] = int(pairs["new"].sum())
    settings = "fdr", "min_ratio", "min_cases", "n_tests", "adjusted_for", "since"
    further = tables.further_tables(reports, pairs, episodes, most)
    result = Result(
        command="signals",
        headline=_headline(pairs),
        inputs=[given],
        settings={key: pairs.attrs[key] for key in settings if key in pairs.attrs},
        findings=findings,
        overview=_overview(pairs),
        tables=[shortened(tables.signal_table(pairs), most)],
        late_tables=(shortened(table, most) for table in further),
        pictures=[_picture(pairs)],
        remarks=list(_remarks(pairs)),
    )
    if episodes is not None and len(episodes):
        result.findings["n_episodes"] = len(episodes)
        result.sections.append(episode_section(pairs, episodes))
        result.tables.append(episode_table(episodes))
    return result


def _overview(pairs: pd.DataFrame) -> pd.DataFrame:
    """The signals that are neither old nor known. Failing any, what was asked about."""
    asked = pairs.attrs.keys() & {"drug", "effect"}
    if asked and not pairs["signal"].any():
        return filled(
            pairs, [*PAIR, *RATIO, "ror", "ic025", "verdict", "explained_by", "inseparable_from"]
        )
    is_news = pairs.get("new", pairs["signal"]) & ((pairs["mark"] != "known") | (len(asked) == 2))
    entries = tables.entries(pairs[is_news]).drop(columns=_LONG_FORM, errors="ignore")
    return entries[filled(entries.head(MOST_LINES)).columns]


def _headline(pairs: pd.DataFrame) -> str:
    about, found = pairs.attrs, count(int(pairs["signal"].sum()), "signal")
    alone = pairs.loc[pairs["verdict"] == "nothing to compare", "drug"]
    if len(alone):
        return f"Every report names {alone.iloc[0]}, so there is nothing to compare it with"
    if len(pairs) == 1 and about.keys() >= {"drug", "effect"}:
        verdict = pairs["verdict"].iloc[0]
        is_signal = (
            "a signal"
            if pairs["signal"].iloc[0]
            else _ANSWERS.get(verdict, f"no signal ({verdict})")
        )
        return f"{about['drug']} with {pairs['effect'].iloc[0]} is {is_signal}"
    if pairs.empty and about.keys() >= {"drug", "effect"}:
        return f"No report names {about['drug']} with {about['effect']}"
    if "new" in pairs:
        found += f" ({pairs['new'].sum():,} new since {about['since']})"
    if subjects := [str(about[kind]) for kind in ("drug", "effect") if kind in about]:
        found += f" for {' with '.join(subjects)}"
    if about.get("comparators"):
        found += f" against {some(about['comparators'])},"
    rate = f"at a false discovery rate of {100 * about['fdr']:g}%"
    return f"Found {found} among {count(len(pairs), 'pair')}, {rate}"


def _remarks(pairs: pd.DataFrame) -> Iterator[str]:
    verdicts = pairs["verdict"].value_counts()
    if verdicts["nothing to compare"] == len(pairs) > 0:
        yield "A signal is an excess over other drugs' reports, so give those too."
        return
    if tables.is_narrowed(pairs):
        n_tests = pairs.attrs["n_tests"]
        tests = f"Corrected for the {n_tests:,} pairs that you asked about, reported or not"
        tests = "Judged as a single test" if n_tests == 1 else tests
        yield f"{tests}. That is valid if you asked before seeing the reports."
    adjusted = f"Adjusted for {', '.join(pairs.attrs['adjusted_for'])}."
    if explained := int(verdicts["bystander"] + verdicts["strata"]):
        adjusted += (
            f" Those could account for the excess of {count(explained, 'pair')}, which does not "
            "clear the drugs."
        )
    yield adjusted
    if len(pairs) > 1 and verdicts["possible"]:
        possible = count(int(verdicts["possible"]), "possible signal")
        yield f"Not flagged, but with an interval above 1: {possible}. Chance gives many such."
    if copied := int(pairs["signal_with_duplicates"].sum()):
        yield f"Counting probable duplicates as patients would add {count(copied, 'signal')}."
    yield from _on_episodes(pairs)
    entangled = pairs[pairs["verdict"] == "inseparable from strata"]
    for (drug, variable), lines in entangled.groupby(["drug", "inseparable_from"], observed=True):
        if len(lines) >= len(entangled) / 3:
            yield (
                f"{drug} has nearly all the reports of its {variable}, so the excess of "
                f"{count(len(lines), 'pair')} cannot be told from the {variable}'s. "
                "--strata chooses what to adjust for."
            )
    marks = pairs.loc[pairs["signal"], "mark"].value_counts()
    if marks.any():
        kinds = ", ".join(f"{mark} ({n:,})" for mark, n in marks[marks > 0].items())
        yield f"Marked, and so put last: {kinds}."
    yield pairs.attrs["caveat"]


def _on_episodes(pairs: pd.DataFrame) -> Iterator[str]:
    lines = pairs[(pairs["signal"] | (len(pairs) == 1)) & pairs["episode"].notna()]
    if len(pairs) == len(lines) == 1:
        line = lines.iloc[0]
        yield (
            f"An episode, or cluster of like reports, holds {count(line['episode_cases'], 'case')}."
            f" Without it the adjusted ratio is {line['ratio_without_episode']:.2g}."
        )
    elif len(lines):
        yield (
            f"Found {count(lines['episode'].nunique(), 'episode')} behind "
            f"{count(len(lines), 'signal')}. An episode is a cluster of like reports, as from a "
            "lawsuit, a scare or a syndrome."
        ) + ("" if tables.is_narrowed(pairs) else " Its first signal stands for it in the list.")


def _picture(pairs: pd.DataFrame) -> Picture:
    if tables.is_narrowed(pairs):
        return Picture("Adjusted ratios with 95% intervals", partial(charts.forest, pairs))
    return Picture("Before and after adjusting", partial(_before_and_after, pairs))


def _before_and_after(pairs: pd.DataFrame) -> charts.Chart:
    is_entry = tables.are_entries(pairs)
    return charts.signals(
        pairs[
            (pairs["signal"] & is_entry)
            | pairs["explained_by"].notna()
            | (pairs["verdict"] == "strata")
        ]
    )


def _map_of_strongest(pairs: pd.DataFrame) -> Map:
    effects, drugs = (pairs[kind].unique()[:_MOST_IN_HEATMAP] for kind in ("effect", "drug"))
    strongest = pairs[pairs["effect"].isin(effects) & pairs["drug"].isin(drugs)]
    ratios = strongest.pivot_table("ic", "effect", "drug", aggfunc="max")
    values = ratios.reindex(effects, columns=drugs).to_numpy()
    return Map(list(map(str, effects)), values, "IC", [("", 1)], [], list(map(str, drugs)))


def _unadjusted(pairs: pd.DataFrame, given: Input, most: int | None) -> Result:
    pairs = pairs.sort_values("ic025", ascending=False, kind="stable")
    brief = pairs.loc[pairs["ic025"] > 0, _UNADJUSTED]
    title = "The strongest effects; grey is never reported"
    picture = Picture(title, partial(_map_of_strongest, pairs))
    table = Table(
        "pairs", "Pairs", pairs, "By falling IC025.", pairs[_UNADJUSTED], False, 3_000_000
    )
    remark = "These measures are not adjusted for co-prescription, which needs the reports."
    return Result(
        command="signals",
        headline=f"Found {len(brief):,} of {count(len(pairs), 'pair')} with IC025 above 0",
        inputs=[given],
        settings={"margins": pairs.attrs["margins"]},
        findings={"n_pairs": len(pairs)},
        overview=brief,
        tables=[shortened(table, most)],
        pictures=[picture] if len(pairs) else [],
        remarks=[remark, pairs.attrs["caveat"]],
    )


def describe_reports(reports: pv.Reports, name: str) -> Input:
    """What was read, and what was dropped or repaired on the way."""
    sizes = (
        (len(reports), "report"),
        (len(reports.drug_names), "drug"),
        (len(reports.effect_names), "effect"),
    )
    notes = [f"dropped {count(n, 'report')}: {reason}" for reason, n in reports.dropped.items()]
    if len(reports.unmapped):
        notes.append(f"{count(len(reports.unmapped), 'drug name')} with no known active ingredient")
    notes += reports.notes
    return Input(name, ", ".join(count(*size) for size in sizes), notes)
