"""`gingham signals`, from files to a folder of results."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gingham
from commands import run
from gingham import datasets
from gingham import pharmacovigilance as pv
from gingham._report.signals import tables
from report_files import MEDDRA, write, write_quarter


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


def quarter(number, **options):
    """Alpha, in two salts, causes a rash within ten days. Lawyers say that beta causes much."""
    rng, cases = np.random.default_rng(number), []
    for at in range(1500):
        drug = rng.choice(["ALPHA", "ALPHA SODIUM", "BETA", *"CDEFGHIJKLMNOPQ"])
        case = {"case": 10_000 * number + at, "drugs": [(f"{drug[:4]}EX", drug, "PS")]}
        case |= {"effects": [f"E{rng.integers(30)}", "Pain"], "fda_dt": f"20240{3 * number}15"}
        case |= {"age": rng.integers(90), "sex": rng.choice(["F", "M"]), "dechal": "Y"}
        case |= {"occp_cod": rng.choice(["MD", "CN", "LW"]), "indication": "Gout"}
        if rng.random() < (0.3 if "ALPHA" in drug else 0.01):
            case |= {"effects": ["Rash"], "starts": [20240101], "event_dt": 20240111}
        if drug == "BETA" and case["occp_cod"] == "LW":
            case["effects"] = ["Anxiety", "Injury", "Deformity"]
        cases.append(case)
    return write_quarter(Path(f"q{number}"), f"24Q{number}", cases, **options)


def test_an_episode_is_one_entry_and_known_reactions_are_set_aside():
    quarter(1)
    summary = run("signals q1 --no-profiles --json -o out")
    entries = {line["drug"]: line["its_signals"] for line in summary["overview"]}
    assert (entries, summary["n_signals"]) == ({"BETA": 3, "ALPHA": None}, 4)
    (episode,) = pd.read_csv("out/episodes.csv").itertuples()
    assert (episode.drugs, episode.period) == ("BETA", "2024Q1")
    assert pd.read_csv("out/cases.csv").query("episode == 1")["id"].nunique() == episode.n_reports
    assert "Without it the adjusted ratio is" in run("signals q1 --drug beta --effect injury")
    for text in "term\nRash\n", "drug,effect\nalphex,rash\n":
        Path("known.csv").write_text(text)
        entries = run("signals q1 --no-profiles --json --known known.csv")["overview"]
        assert [line["drug"] for line in entries] == ["BETA"]


def test_a_dossier_has_what_a_paper_needs():
    quarter(1, deleted=[10_000])
    write(Path("meddra"), MEDDRA)
    said = run("signals q1 --drug alphex --roles PS --where occp_cod!=LW --meddra meddra -o out")
    assert "'alphex' matches ALPHA" in said
    assert "ALPHA SODIUM" in said
    found = {path.stem: pd.read_csv(path) for path in Path("out").glob("*.csv")}
    flow, (signal,) = found["flow"], found["signals"].itertuples()
    assert flow["reports"][:2].tolist() == [1500, 1499]
    assert (-flow["reports"].diff())[1:].tolist() == flow["set_aside"][1:].tolist()
    assert flow["reports"].iloc[-1] == found["characteristics"]["cases"][0]
    assert (signal.effect, signal.organ_class) == ("Rash", "Skin")
    assert found["organ_classes"].loc[0, ["organ_class", "observed", "signals"]].tolist() == [
        "Skin",
        signal.observed,
        1,
    ]
    course = found["onset"].set_index("effect").loc["Rash"]
    assert (course["median_days"], course["dechallenge_positive"]) == (10, signal.observed)
    by_sex = found["subgroups"].query("effect == 'Rash' and subgroup in ['female', 'male']")
    assert by_sex["observed"].sum() == signal.observed
    assert found["cases"].loc[0, ["role", "indication"]].tolist() == ["PS", "Gout"]
    assert "named ALPHA in the role PS" in Path("out/methods.txt").read_text()
    assert "Allergy" in run("signals q1 --drug alpha --meddra meddra --level smq-narrow")
    assert "--meddra meddra/MedAscii and --level" in run(
        "signals q1 --groups meddra/MedAscii/mdhier.asc", status=1
    )


def test_a_second_drug_makes_a_class():
    quarter(1)
    assert "for ALPHA or C" in run("signals q1 --drug alpha --drug c -o out")
    rash = pd.read_csv("out/members.csv").query("effect == 'Rash'").set_index("drug")["observed"]
    assert rash["ALPHA or C"] == rash["ALPHA"] + rash.get("C", 0)


def test_the_next_run_takes_the_saved_reports_and_a_new_quarter():
    quarter(1), quarter(2, deleted=[10_001])
    run("signals q1 --no-profiles -o first")
    run("signals first/reports.gingham q2 --no-profiles -o second")
    run("signals q1 q2 --no-profiles -o afresh")
    for name in "pairs.csv", "cases.csv":
        assert Path("second", name).read_bytes() == Path("afresh", name).read_bytes()
    run("signals second/reports.gingham --drug alpha -o dossier")
    assert not Path("dossier/reports.gingham").exists()
    assert "holds no fitted" in run("apply second/reports.gingham q1/REAC24Q1.txt", status=1)


def test_no_table_is_too_long_for_a_spreadsheet(monkeypatch):
    quarter(1)
    monkeypatch.setattr(tables, "SPREADSHEET_LINES", 50)
    run("signals q1 --no-profiles -o short")
    assert max(len(pd.read_csv(path)) for path in Path("short").glob("*.csv")) == 50
    assert pd.read_csv("short/cases.csv").groupby(["drug", "effect"]).size().tolist() == [12] * 4
    summary = run("signals q1 --no-profiles --all-lines --json -o whole")
    assert len(pd.read_csv("whole/pairs.csv")) == summary["n_pairs"]


def test_a_class_does_not_interact_with_the_companion_of_its_strongest_member():
    rng = np.random.default_rng(0)
    drugs = rng.random((20_000, 30)) < np.r_[0.02, 0.1, [0.05] * 28]
    drugs[:, 2] |= drugs[:, 0] & (rng.random(20_000) < 0.5)
    effects = rng.random((20_000, 10)) < np.r_[0.005, [0.3] * 9]
    effects[:, 0] |= drugs[:, 0] & (rng.random(20_000) < 0.4)
    write_reports(pv.Reports(drugs, effects, [f"d{at}" for at in range(30)]))
    assert run("signals . --drug d0 --drug d1 --json")["n_interactions"] == 0
