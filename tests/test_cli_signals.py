"""`gingham signals`, from files to a folder of results."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gingham
from commands import run
from gingham import datasets
from gingham import pharmacovigilance as pv


def write_reports(reports):
    for kind in "drug", "effect":
        rows, columns = getattr(reports, f"{kind}s").nonzero()
        names = getattr(reports, f"{kind}_names")[columns]
        pd.DataFrame({"report": rows, kind: names}).to_csv(f"{kind}.csv", index=False)


@pytest.fixture
def weekly():
    """Files in which A causes a rash in women, and B a fever from 2022 on, always a serious one."""
    rng, n = np.random.default_rng(0), 6000
    drugs = pd.DataFrame(rng.random((n, 6)) < 0.15, columns=[*"ABCDEF"]).assign(G=True)
    drugs["G"] = ~drugs[[*"ABCDEF"]].any(axis=1)
    info = pd.DataFrame({"sex": rng.choice(["F", "M"], n), "year": rng.integers(2020, 2024, n)})
    chances = {
        "Rash": 0.02 + 0.4 * (drugs["A"] & (info["sex"] == "F")),
        "Fever": 0.02 + 0.3 * (drugs["B"] & (info["year"] >= 2022)),
        "Gout": 0.02 + 0.3 * (drugs["C"] & drugs["D"]),
        "Pain": 1,
    }
    effects = pd.DataFrame({name: rng.random(n) < chance for name, chance in chances.items()})
    write_reports(pv.Reports(drugs, effects))
    info["serious"] = np.where(effects["Fever"] | (rng.random(n) < 0.2), "Y", "N")
    info.to_csv("info.csv", index_label="report")


def listed(options):
    summary = run(f"signals . --no-profiles --json {options}")
    return [(line["drug"], line["effect"]) for line in summary["overview"] if "verdict" not in line]


def test_signals_lead_to_their_cases():
    reports = datasets.make_reports(3000, 15, 30, 8, random_state=0).reports
    write_reports(reports)
    assert "not proof" in run("signals drug.csv effect.csv -o out")
    signals, cases = pd.read_csv("out/signals.csv"), pd.read_csv("out/cases.csv")
    assert len(signals) >= 5
    profiles = pd.read_csv("out/profiles.csv")
    assert profiles["n_reports"].sum() == 3000
    assert profiles["name"].is_unique
    assert len(gingham.load("out/report_model.gingham").row_labels_) == 3000
    signals[:3].to_csv("known.csv")
    scored = run("signals . --no-profiles --positives known.csv --json")["reference"]
    assert (scored["positives"], scored["auc"]) == (3, 1)
    for line in signals.itertuples():
        of_line = cases.query("drug == @line.drug and effect == @line.effect")
        assert sorted(of_line["id"]) == list(reports.cases(line.drug, line.effect).index)


@pytest.mark.usefixtures("weekly")
def test_one_drugs_profile():
    said = run("signals . --drug b -o out")
    assert "Found 1 signal for B" in said
    assert "B with Fever first became a signal in 2022" in said
    assert set(pd.read_csv("out/pairs.csv")["drug"]) == {"B"}
    assert pd.read_csv("out/trend.csv")["signal"].tolist() == [False, False, True, True]
    assert pd.read_csv("out/signals.csv").eval("serious == observed").all()
    cases = pd.read_csv("out/cases.csv")
    assert (cases["outcome"] == "serious").all()
    assert cases["other_effects"].str.contains("Pain").all()
    assert Path("out/report.html").read_text().count("<svg") == 3
    assert "E with Rash is no signal (weak)" in run("signals . --drug E --effect rash")


@pytest.mark.usefixtures("weekly")
def test_the_reports_and_the_list_can_be_narrowed():
    assert set(listed("--since 2022")) & {("A", "Rash"), ("B", "Fever")} == {("B", "Fever")}
    assert listed("--drug A --where sex=f --where 'year>=2021'") == [("A", "Rash")]
    assert listed("--drug A --where sex!=F") == []
    assert listed("--drug A --against E --against F") == [("A", "Rash")]
    summary = run("signals . --serious --no-profiles --json")
    assert summary["n_reports"] == (pd.read_csv("info.csv")["serious"] == "Y").sum()


@pytest.mark.usefixtures("weekly")
def test_groups_and_interactions_get_their_lines():
    Path("g.csv").write_text("query,term\nSkin,Rash\nSkin,Hives\nAny,Rash\nAny,Fever\n")
    assert "1 term of the groups: Hives" in run("signals . --groups g.csv --no-profiles -o out")
    signals = pd.read_csv("out/signals.csv").query("drug == 'A'")
    assert set(signals["effect"]) == {"Rash", "Skin", "Any"}
    assert "Skin" in set(pd.read_csv("out/cases.csv")["effect"])
    (joint,) = pd.read_csv("out/interactions.csv").itertuples()
    assert {joint.drug, joint.other_drug, joint.effect} == {"C", "D", "Gout"}


@pytest.mark.usefixtures("weekly")
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--drug Z", "no drug named 'Z'"),
        ("--against A", "needs --drug"),
        ("--where sex", "a condition such as"),
        ("--where weight>3", "no column 'weight'"),
        ("--where sex=X", "the values include"),
        ("--where year>then", "needs a number"),
        ("--since 2020", "from 2020 to 2023"),
        ("--table --drug A", "none of the options about reports"),
    ],
)
def test_a_question_that_cannot_be_answered_says_why(options, message):
    assert message in run(f"signals . {options}", status=1)


def test_one_drugs_reports_have_nothing_to_be_compared_with():
    write_reports(pv.Reports(np.ones((40, 1)), np.eye(4)[np.arange(40) % 4], ["Betanib"]))
    assert "Betanib, so there is nothing to compare it with" in run(
        "signals . --no-profiles -o out"
    )
    assert "--serious needs outcomes" in run("signals . --serious", status=1)


def test_signals_from_a_published_table():
    Path("t.csv").write_text("effect,A,B,Other\nrash,90,2,100\nfever,5,50,9000\n")
    top = run("signals t.csv --table --json -o out")["overview"][0]
    assert (top["drug"], top["effect"]) == ("A", "rash")
