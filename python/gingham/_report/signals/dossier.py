"""A drug's dossier: the tables that the READUS-PV checklist asks of a study of reports."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from gingham import pharmacovigilance as pv
from gingham._base.words import count, some
from gingham._report import charts
from gingham._report.result import Picture, Result, Section, Table
from gingham._report.signals.extras import remark
from gingham._report.signals.methods import methods
from gingham._report.signals.tables import CRUDE, RATIO, filled, reviewed
from gingham.pharmacovigilance._describe import are_cases
from gingham.pharmacovigilance._lookup import Positions
from gingham.pharmacovigilance._names import fold
from gingham.pharmacovigilance._profile import Subject
from gingham.pharmacovigilance._study import Study

# The effects that are followed into subgroups and into the members of a class.
_MOST_FOLLOWED = 30
_EARLY_DAYS = 30


def notes_on(study: Study, n_read: int, steps: dict[str, int]) -> Iterator[str]:
    """How the reports were narrowed, and what each name was taken for."""
    for before, (condition, n) in zip([n_read, *steps.values()], steps.items(), strict=False):
        yield f"kept {n:,} of {count(before, 'report')}: {condition}"
    if terms := study.unmatched_terms:
        yield f"no report names {count(len(terms), 'term')} of the groups: {some(terms)}"
    for name, drugs in study.subject.members.items() if study.subject else ():
        yield from _matches(study.given, name, study.given.drug_names[drugs])


def add_members(result: Result, pairs: pd.DataFrame, members: list[pd.DataFrame]) -> None:
    columns = ["drug", "effect", "observed", *RATIO, *CRUDE, "q_value", "verdict"]
    parts = [pairs, *(member for member in members if len(member))]
    lines = pd.concat([part[columns] for part in parts], ignore_index=True)
    lines["drug"] = pd.Categorical(lines["drug"], lines["drug"].unique())
    caption = "The adjusted ratios of the class and of each member, with 95% intervals and cases."
    excerpt = _side_by_side(lines[lines["effect"].isin(_followed(pairs))], "drug")
    result.tables.insert(1, Table("members", "Members of the class", lines, caption, excerpt))
    found = [f"{member.attrs['drug']} ({member['signal'].sum():,})" for member in members]
    remark(result, f"Signals of each member on its own: {', '.join(found)}.")


def add_dossier(
    result: Result,
    study: Study,
    pairs: pd.DataFrame,
    read: pv.Reports,
    steps: dict[str, int],
    organs: pd.DataFrame | None,
) -> None:
    """`read` are the reports before the `steps` that narrowed them."""
    reports, drug, effects = study.reports, pairs.attrs["drug"], study.effects or None
    table = pv.describe(reports, drug, effects)
    caption = "The cases against all other reports, with probable duplicates."
    tables = [
        _flow(study, read, steps),
        Table("characteristics", "Characteristics", table, caption),
    ]
    if organs is not None:
        tables.append(_organ_classes(study.by_organ_class(organs), pairs))
    if reports.uses.columns.isin(["onset_days", "dechallenge"]).any() and len(pairs):
        tables.append(_courses(study, pairs))
    if "onset_days" in reports.uses and len(days := pv.onset(reports, drug, effects)):
        title = f"Time to onset, in {count(len(days), 'case')}"
        result.pictures.append(Picture(title, partial(charts.onset, days)))
    if (
        len(pairs)
        and (lines := study.by_subgroup(drug, _followed(pairs)))["subgroup"].nunique() > 1
    ):
        caption = "Adjusted ratios within each subgroup, with 95% intervals and cases."
        excerpt = _side_by_side(lines, "subgroup")
        tables.append(Table("subgroups", "Subgroups", lines, caption, excerpt))
    if study.subject and len(names := _products(study.given, study.subject.drugs)):
        caption = "The products and ingredients that were counted, as the files write them."
        tables.append(Table("names", "Names matched", names, caption, folded=True))
    result.tables[1:1] = tables
    text = methods(study, pairs, read, steps, {table.name for table in tables})
    result.sections.append(Section("methods", "Methods", text))
    result.files["methods.txt"] = lambda path: path.write_text(text + "\n", "utf-8")


def _matches(reports: pv.Reports, name: str, drugs: pd.Index[Any]) -> Iterator[str]:
    n_reports = count(int(Subject.of(reports, name).exposed().sum()), "report")
    note = f"{name!r} matches {' with '.join(map(str, drugs))}, in {n_reports}"
    products = reports.products[reports.products["drug"].isin(drugs)]
    spellings = (
        products.groupby("written")["lines"].sum().sort_values(ascending=False, kind="stable")
    )
    is_plain = len(drugs) > 1 or all(fold(text) == fold(drugs[0]) for text in spellings.index)
    yield note if is_plain else f"{note}, written as {some(spellings.index, 5)}"
    keys, uses = [fold(drug) for drug in drugs], pd.Series(reports.drugs.sum(0), reports.drug_names)
    whole_words = re.compile(rf"\b({'|'.join(map(re.escape, keys))})\b")
    is_like = np.array([bool(whole_words.search(fold(other))) for other in uses.index])
    if len(like := uses[is_like & (uses > 0)].drop(drugs, errors="ignore").nlargest(len(uses))):
        yield f"not counted with it, unless --synonyms says so: {some(like.index, 5)}"


def _products(reports: pv.Reports, drugs: Positions) -> pd.DataFrame:
    return reports.products[reports.products["drug"].isin(reports.drug_names[drugs])]


def _followed(pairs: pd.DataFrame) -> list[Any]:
    """The signals and the possible ones, or failing those the first few pairs."""
    lines = reviewed(pairs)
    return (lines if len(lines) else pairs.head(5))["effect"].head(_MOST_FOLLOWED).tolist()


def _flow(study: Study, read: pv.Reports, steps: dict[str, int]) -> Table:
    """Each step, with the reports that it set aside and those that were left."""
    left = {"in the files": len(read) + sum(read.dropped.values())}
    for reason, n in read.dropped.items():
        left[reason] = min(left.values()) - n
    left |= {f"not {condition}": n for condition, n in steps.items()}
    reports, drug = study.reports, study.subject and study.subject.name
    is_case = are_cases(reports, drug)
    left[f"without {drug}, and so the comparison"] = int(is_case.sum())
    if study.effects:
        is_case = are_cases(reports, drug, study.effects)
        left[f"without {some(study.effects)}"] = int(is_case.sum())
    if not study.options.get("count_duplicates"):
        step = "probable duplicates, which only the adjusted ratios leave out"
        left[step] = int((is_case & ~reports.duplicates()).sum())
    counts = pd.Series(left, dtype="Int64")
    frame = pd.DataFrame({"set_aside": -counts.diff(), "reports": counts}).rename_axis("step")
    return Table("flow", "Flow of reports", frame.reset_index(), "From the files to the cases.")


def _organ_classes(lines: pd.DataFrame, pairs: pd.DataFrame) -> Table:
    lines = lines.assign(organ_class=lines["effect"].str.removesuffix(" (group)"))
    n_signals = pairs.loc[pairs["signal"], "organ_class"].value_counts()
    lines["signals"] = n_signals.reindex(lines["organ_class"], fill_value=0).to_numpy()
    columns = ["organ_class", "observed", *RATIO, *CRUDE, "verdict", "signals"]
    caption = "Reports with any term of a primary organ class, and the signals among its terms."
    return Table("organ_classes", "Organ classes", lines[columns], caption)


def _courses(study: Study, pairs: pd.DataFrame) -> Table:
    """Onset and dechallenge in all of the drug's reports, and in the cases of each signal."""
    reports, drug = study.reports, pairs.attrs["drug"]
    uses = reports.uses[reports.drugs.indices == reports.drug_names.get_loc(drug)]
    effects = reports.effects[
        reports.drugs[:, [reports.drug_names.get_loc(drug)]].sum(1) > 0
    ].tocsc()
    lines = [{"effect": "any effect", **_course(uses)}]
    for effect in reviewed(pairs)["effect"]:
        rows = effects[:, [reports.effect_names.get_loc(effect)]].indices
        lines.append({"effect": effect, **_course(uses.iloc[rows])})
    frame = pd.DataFrame(lines)
    caption = (
        "Days from the first dose to the event, in the cases that give both dates, and whether the "
        "reaction abated once the drug was stopped."
    )
    return Table("onset", "Onset and dechallenge", frame, caption, filled(frame))


def _course(uses: pd.DataFrame) -> dict[str, Any]:
    line: dict[str, Any] = {"cases": len(uses)}
    if "onset_days" in uses:
        days = uses["onset_days"].dropna().astype(float)
        line |= {"timed": len(days), "median_days": days.quantile(0.5)}
        line |= {"lower_quartile": days.quantile(0.25), "upper_quartile": days.quantile(0.75)}
        line[f"within_{_EARLY_DAYS}_days"] = int((days <= _EARLY_DAYS).sum())
    if "dechallenge" in uses:
        for result in "positive", "negative":
            line[f"dechallenge_{result}"] = int((uses["dechallenge"] == result).sum())
    return line


def _side_by_side(lines: pd.DataFrame, by: str) -> pd.DataFrame:
    """A line for each effect, with a column of ratios for each category of `by`."""
    figures = lines[[*RATIO, "observed"]].itertuples(index=False)
    texts = [f"{ratio:.1f} ({low:.1f} to {high:.1f}), {n:,}" for ratio, low, high, n in figures]
    wide = lines.assign(text=texts).pivot(index="effect", columns=by, values="text")
    wide.columns = wide.columns.astype(object)
    return wide.loc[lines["effect"].unique()].reset_index()
