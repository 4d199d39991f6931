"""What the command adds to its list of signals: a trend, interactions, profiles and a score."""

from __future__ import annotations

import json
from functools import partial

import pandas as pd

from gingham import pharmacovigilance as pv
from gingham._base.words import count
from gingham._report import charts
from gingham._report.result import Picture, Result, Table

_FIGURES = ["drug_alone", "other_drug_alone", "together", "omega", "omega025", "q_value"]


def add_trend(result: Result, trend: pd.DataFrame) -> None:
    pair = f"{trend.attrs['drug']} with {trend.attrs['effect']}"
    caption = f"{pair}. Ratios are of all reports up to the end of each period."
    result.tables.insert(1, Table("trend", "Trend", trend, caption, folded=True))
    result.pictures.append(Picture(f"{pair}, over time", partial(charts.trend, trend)))
    if trend["observed"].any():
        result.pictures.append(Picture("Its cases", partial(charts.cases_by_period, trend)))
    if trend["signal"].any():
        first = trend.loc[trend["signal"], "period"].iloc[0]
        remark(result, f"{pair} first became a signal in {first}.")


def add_interactions(result: Result, found: pd.DataFrame) -> None:
    found = found[found["signal"]].drop(columns="signal")
    caption = "Two drugs with more cases together than their ratios alone predict."
    excerpt = found[["drug", "other_drug", "effect", "observed", "expected", *_FIGURES]]
    result.tables.insert(1, Table("interactions", "Interactions", found, caption, excerpt, True))
    result.findings["n_interactions"] = len(found)
    if len(found):
        remark(result, f"Found {count(len(found), 'interaction')} between two drugs.")


def add_profiles(result: Result, found: pv.TwoStep) -> None:
    model, groups = found.report_model, found.profiles()
    for names in "drugs", "effects":
        groups[names] = ["; ".join(map(str, listed)) for listed in groups[names]]
    alike = groups.groupby("same_as", sort=False)
    profiles = alike.first().assign(
        n_reports=alike["n_reports"].sum(),
        groups=alike["group"].agg(lambda numbers: "; ".join(map(str, numbers))),
    )
    profiles = profiles.reset_index(drop=True)
    excerpt = profiles[["name", "n_reports", "drugs", "drug_lift", "effects", "effect_lift"]]
    caption = "Groups of reports that share drugs and effects, most striking first."
    result.tables.insert(1, Table("profiles", "Profiles", profiles, caption, excerpt, folded=True))
    result.models |= {"contingency_model": found.contingency_model, "report_model": model}
    remark(result, f"The reports fall into {count(len(profiles), 'profile')}.")


def remark(result: Result, text: str) -> None:
    """The caveat stays last."""
    result.remarks.insert(len(result.remarks) - 1, text)


def add_score(result: Result, pairs: pd.DataFrame, references: list[pd.DataFrame]) -> None:
    score = pv.score_ranking(pairs, *references)
    result.findings["reference"] = json.loads(score.to_json())
    positives, negatives, left_out = map(int, score[["positives", "negatives", "left_out"]])
    remark = (
        f"Against {count(positives, 'known pair')} and {count(negatives, 'negative')}: "
        f"AUC {score['auc']:.3f}, average precision {score['average_precision']:.3f}."
    )
    if left_out:
        remark += f" Left out {count(left_out, 'pair')} whose drug or effect no report names."
    result.remarks.append(remark)
