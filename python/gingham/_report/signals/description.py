"""A frame of pairs as a result: a short list, the tables behind it, and a plot."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import pandas as pd

from gingham import pharmacovigilance as pv
from gingham._base.words import count, some
from gingham._report import charts
from gingham._report.common import first_of_each
from gingham._report.maps import Map
from gingham._report.result import Input, Picture, Result, Table
from gingham._report.terminal import MOST_LINES

_PAIR = ["drug", "effect", "observed"]
_RATIO = ["adjusted_ratio", "adjusted_lower", "adjusted_upper"]
_UNADJUSTED = [*_PAIR, "expected", "prr", "ror", "ic025", "eb05"]
_SHORT_LIST = [*_PAIR, *_RATIO, "serious", "duplicates", "inseparable_from", "mark"]
_SIGNALS = [*_SHORT_LIST, "new", "q_value"]
_EXPLAINED = [*_PAIR, "expected", "prr", "ic025", *_RATIO, "verdict", "explained_by"]
_SEARCHED = [*_PAIR, "prr", *_RATIO, "verdict"]
_CASES = ["drug", "effect", "id", "age", "sex", "year", "outcome", "other_drugs", "other_effects"]
_SEARCHED_CASES = 3
_MOST_IN_HEATMAP = 40


def describe(reports: pv.Reports | None, pairs: pd.DataFrame, given: str | Input) -> Result:
    """`pairs` is from `detect_signals` or `disproportionality`; `given` names the reports."""
    if isinstance(given, str):
        size = count(len(pairs), "pair")
        given = Input(given, size) if reports is None else describe_reports(reports, given)
    if "verdict" not in pairs:
        return _unadjusted(pairs, given)
    about, signals = pairs.attrs, pairs[pairs["signal"]]
    short_list = signals[signals["new"]] if "new" in pairs else signals
    overview = short_list[_filled(short_list.head(MOST_LINES), _SHORT_LIST).columns]
    if signals.empty and about.keys() & {"drug", "effect"}:
        overview = _filled(pairs, [*_PAIR, *_RATIO, "verdict", "explained_by", "inseparable_from"])
    findings = {"n_pairs": len(pairs), "n_signals": len(signals)}
    if reports is not None:
        findings["n_reports"] = len(reports)
    if "new" in pairs:
        findings["n_new_signals"] = len(short_list)
    settings = "fdr", "min_ratio", "min_cases", "adjusted_for", "since"
    tables = _tables(reports, pairs)
    return Result(
        command="signals",
        headline=_headline(pairs),
        inputs=[given],
        settings={key: about[key] for key in settings if key in about},
        findings=findings,
        overview=overview,
        tables=[next(tables)],
        late_tables=tables,
        pictures=[_picture(pairs)],
        remarks=list(_remarks(pairs)),
    )


def _headline(pairs: pd.DataFrame) -> str:
    about, found = pairs.attrs, count(int(pairs["signal"].sum()), "signal")
    alone = pairs.loc[pairs["verdict"] == "nothing to compare", "drug"]
    if len(alone):
        return f"Every report names {alone.iloc[0]}, so there is nothing to compare it with"
    if len(pairs) == 1 and about.keys() >= {"drug", "effect"}:
        verdict = pairs["verdict"].iloc[0]
        is_signal = "a signal" if pairs["signal"].iloc[0] else f"no signal ({verdict})"
        return f"{about['drug']} with {about['effect']} is {is_signal}"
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
    explained = count(int(verdicts["bystander"] + verdicts["strata"]), "pair")
    adjusted_for = ", ".join(pairs.attrs["adjusted_for"])
    yield f"Adjusted for {adjusted_for}, which explained away {explained}."
    entangled = pairs[pairs["verdict"] == "inseparable from strata"]
    for (drug, variable), lines in entangled.groupby(["drug", "inseparable_from"], observed=True):
        if len(lines) >= len(entangled) / 3:
            yield (
                f"{drug} has nearly all the reports of its {variable}, so the excess of "
                f"{count(len(lines), 'pair')} cannot be told from the {variable}'s. "
                "--strata chooses what to adjust for."
            )
    if marked := int((pairs["signal"] & pairs["mark"].notna()).sum()):
        yield (
            f"The list ends with {count(marked, 'signal')} whose term is the drug's indication or "
            "no reaction, such as a normal test or a dosing error."
        )
    yield pairs.attrs["caveat"]


def _picture(pairs: pd.DataFrame) -> Picture:
    if "drug" in pairs.attrs or "effect" in pairs.attrs:
        return Picture("Adjusted ratios with 95% intervals", partial(charts.forest, pairs))
    return Picture("Before and after adjusting", partial(charts.signals, pairs))


def _tables(reports: pv.Reports | None, pairs: pd.DataFrame) -> Iterator[Table]:
    signals = pairs[pairs["signal"]]
    caption = "By the lower limit of the adjusted ratio; marked ones last."
    yield Table("signals", "Signals", signals, caption, _filled(signals, _SIGNALS))

    searched = pairs.loc[pairs["observed"] >= _SEARCHED_CASES, _SEARCHED]
    caption = f"The file has every reported pair, and the page those with {_SEARCHED_CASES} cases."
    yield Table("pairs", "All pairs", pairs, caption, searched, folded=True, most_bytes=3_000_000)

    explained = pairs.loc[pairs["verdict"].isin(["bystander", "strata"]), _EXPLAINED]
    explained = explained.sort_values("ic025", ascending=False, kind="stable")
    caption = "Pairs that look strong until adjusted."
    yield Table("explained", "Explained away", explained, caption, folded=True, most_bytes=200_000)
    if reports is None:
        return

    # One pair is reviewed whatever its verdict.
    reviewed = pairs if len(pairs) == 1 else signals
    cases = reports.cases_of(reviewed[reviewed["effect"].isin(reports.effect_names)])
    cases = cases.assign(duplicate=cases["duplicate_of"].notna()).reset_index(drop=True)
    excerpt = _filled(first_of_each(cases, ["drug", "effect"]), [*_CASES, "duplicate_of"])
    caption = "The reports behind each signal."
    yield Table("cases", "Cases", cases, caption, excerpt, folded=True, most_bytes=600_000)

    if len(reports.unmapped):
        names, caption = (
            reports.unmapped.reset_index(),
            "Drug names with no known active ingredient.",
        )
        yield Table("unmapped", "Unmapped names", names, caption, folded=True, most_bytes=100_000)


def _filled(frame: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    """Those of the columns that the frame has, with something in them."""
    shown = frame[[name for name in columns if name in frame]]
    return shown.dropna(axis=1, how="all") if len(shown) else shown


def _map_of_strongest(pairs: pd.DataFrame) -> Map:
    effects, drugs = (pairs[kind].unique()[:_MOST_IN_HEATMAP] for kind in ("effect", "drug"))
    strongest = pairs[pairs["effect"].isin(effects) & pairs["drug"].isin(drugs)]
    ratios = strongest.pivot(index="effect", columns="drug", values="ic")
    values = ratios.reindex(effects, columns=drugs).to_numpy()
    return Map(list(map(str, effects)), values, "IC", [("", 1)], [], list(map(str, drugs)))


def _unadjusted(pairs: pd.DataFrame, given: Input) -> Result:
    pairs = pairs.sort_values("ic025", ascending=False, kind="stable")
    brief = pairs.loc[pairs["ic025"] > 0, _UNADJUSTED]
    title = "The strongest effects; grey is never reported"
    picture = Picture(title, partial(_map_of_strongest, pairs))
    remark = "These measures are not adjusted for co-prescription, which needs the reports."
    return Result(
        command="signals",
        headline=f"Found {len(brief):,} of {count(len(pairs), 'pair')} with IC025 above 0",
        inputs=[given],
        settings={"margins": pairs.attrs["margins"]},
        findings={"n_pairs": len(pairs)},
        overview=brief,
        tables=[
            Table(
                "pairs",
                "Pairs",
                pairs,
                "By falling IC025.",
                pairs[_UNADJUSTED],
                most_bytes=3_000_000,
            )
        ],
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
