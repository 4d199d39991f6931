"""An analyst's routine: profiles, seriousness, time, marks, groups and interactions."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from gingham import pharmacovigilance as pv
from gingham import plot
from gingham.datasets import make_reports

N = 20_000


def with_effects(chances, *, info=None, indications=None):
    """Null reports with further effects. `chances` maps their names to functions of the drugs."""
    base, rng = make_reports(N, 30, 40, 0, random_state=0).reports, np.random.default_rng(1)
    drugs = pd.DataFrame(base.drugs.toarray(), columns=base.drug_names)
    effects = pd.DataFrame(base.effects.toarray(), columns=base.effect_names)
    for name, chance in chances.items():
        effects[name] = (rng.random(N) < chance(drugs)).astype(int)
    return pv.Reports(drugs, effects, info=info, indications=indications and indications(drugs))


def signals(found):
    return list(zip(*found.loc[found["signal"], ["drug", "effect"]].to_numpy().T, strict=True))


@pytest.fixture(scope="module")
def dated():
    """Drug 1 always caused a rash, and drug 2 has caused a fever since 2022."""
    rng = np.random.default_rng(2)
    info = pd.DataFrame({"year": rng.integers(2020, 2024, N), "quarter": rng.integers(1, 5, N)})
    info["serious"] = rng.random(N) < 0.3
    chances = {
        "Rash": lambda drugs: 0.01 + 0.2 * drugs["drug 01"],
        "Fever": lambda drugs: 0.01 + 0.2 * drugs["drug 02"] * (info["year"] >= 2022),
    }
    return with_effects(chances, info=info)


def test_a_trend_is_what_each_period_would_have_shown(dated):
    trend = pv.trend(dated, "DRUG 02", "fever")
    assert trend["period"].tolist()[7:9] == ["2021Q4", "2022Q1"]
    assert (
        trend["cases"].sum() == trend["observed"].iloc[-1] == len(dated.cases("drug 02", "Fever"))
    )
    assert not trend["signal"][:8].any()
    for position in 7, 8, 9, 15:
        so_far = dated.subset(dated.info.eval("4 * (year - 2020) + quarter - 1") <= position)
        pair = pv.detect_signals(so_far).set_index(["drug", "effect"]).loc["drug 02", "Fever"]
        line = trend.iloc[position]
        assert line["signal"] == pair["signal"]
        assert line["adjusted_lower"] == pytest.approx(pair["adjusted_lower"], rel=0.05)
    assert line["signal"]
    assert pv.trend(dated, "drug 02", "Fever", by="year")["period"].iloc[0] == "2020"


@pytest.mark.parametrize("since", [2022, "2022q1"])
def test_new_signals_are_those_that_earlier_reports_did_not_give(dated, since):
    found = pv.detect_signals(dated, since=since)
    assert len(signals(found)) == 2
    assert signals(found[found["new"]]) == [("drug 02", "Fever")]


@pytest.mark.parametrize(
    ("since", "message"),
    [("last week", "a year or a quarter"), (2020, "from 2020 to 2023"), ("2024Q1", "to 2023Q4")],
)
def test_a_period_must_divide_the_reports(dated, since, message):
    with pytest.raises(ValueError, match=message):
        pv.detect_signals(dated, since=since)


def test_time_needs_years():
    with pytest.raises(ValueError, match="no year"):
        pv.trend(pv.Reports(np.eye(2), np.eye(2)), 0, 0)


def test_plots_show_the_figures_of_the_frames(dated):
    profile = pv.drug_profile(dated, "drug 02")
    ax = plot.forest(profile, top=5, ax=Figure().add_subplot())
    assert (ax.get_title("left"), ax.get_yticklabels()[0].get_text()) == ("drug 02", "Fever")
    interval = ax.collections[0].get_segments()[0][:, 0]
    assert interval.tolist() == profile.loc[0, ["adjusted_lower", "adjusted_upper"]].tolist()
    trend = pv.trend(dated, "drug 02", "Fever", by="year")
    _, ratios, flagged = plot.trend(trend, ax=Figure().add_subplot()).lines
    assert ratios.get_ydata().tolist() == trend["adjusted_ratio"].tolist()
    assert flagged.get_xdata().tolist() == [2, 3]


def test_serious_cases_are_counted(dated):
    for pair in pv.detect_signals(dated).head(3).itertuples():
        assert pair.serious == dated.cases(pair.drug, pair.effect)["serious"].sum()


def test_a_profile_may_be_against_chosen_drugs():
    rng = np.random.default_rng(0)
    drug = rng.integers(6, size=N)
    chances = np.array([[0.1, 0.1], [0.1, 0.3], *[[0.01, 0.01]] * 4])[drug]
    reports = pv.Reports(np.eye(6)[drug], rng.random((N, 2)) < chances, [*"ABCDEF"], ["x", "y"])
    assert sorted(signals(pv.drug_profile(reports, "a"))) == [("A", "x"), ("A", "y")]
    within_class = pv.drug_profile(reports, "A", comparators=["b"]).set_index("effect")
    assert not within_class["signal"].any()
    assert within_class.loc[["x", "y"], "adjusted_ratio"].tolist() == pytest.approx(
        [1, 1 / 3], rel=0.15
    )
    with pytest.raises(ValueError, match="without a comparator"):
        pv.drug_profile(reports, "A", comparators="A")


def test_an_unknown_name_gets_the_closest(dated):
    with pytest.raises(ValueError, match="no effect named 'Fevre'; there is 'Fever'"):
        pv.trend(dated, "drug 01", "Fevre")


def test_indications_and_non_events_follow_the_reactions():
    def indications(drugs):
        treated = np.flatnonzero(drugs["drug 01"])
        return pd.DataFrame({"report": treated, "drug": "drug 01", "indication": "PSORIASIS"})

    risks = {"Psoriasis": 0.4, "Drug ineffective": 0.3, "Rash": 0.1}
    chances = {name: lambda d, r=risk: 0.01 + r * d["drug 01"] for name, risk in risks.items()}
    found = pv.detect_signals(with_effects(chances, indications=indications))
    assert [effect for _, effect in signals(found)] == ["Rash", "Psoriasis", "Drug ineffective"]
    assert found["mark"][1:3].tolist() == ["indication", "no reaction"]
    assert (found["mark"] == "indication").sum() == 1


def test_non_events_are_known_by_their_wording():
    non_events = """Blood glucose normal; Influenza virus test negative; Chest X-ray; Biopsy skin;
        Wrong drug administered; Product storage error; Off label use; No adverse event;
        Drug administered to patient of inappropriate age; VACCINATION FAILURE;
        Exposure during pregnancy; Therapeutic response decreased; Electrocardiogram;
        Echocardiogram normal"""
    reactions = """Chest X-ray abnormal; Liver function test increased; Renal failure;
        Inappropriate antidiuretic hormone secretion; Administration site pain; Productive cough;
        Drug hypersensitivity; Platelet count decreased; Biopsy liver abnormal;
        Normal pressure hydrocephalus; Electrocardiogram QT prolonged; Sepsis gram negative"""
    names = [*non_events.split(";"), *reactions.split(";")]
    found = pv.detect_signals(pv.Reports(np.eye(2), np.ones((2, len(names))), None, names))
    assert set(found.loc[found["mark"].notna(), "effect"]) == set(non_events.split(";"))


@pytest.fixture(scope="module")
def scattered():
    """Drug 1 harms the liver, under so many terms that none stands out."""
    return with_effects({f"liver {k}": lambda d: 0.002 + 0.003 * d["drug 01"] for k in range(12)})


def test_a_group_gathers_what_its_terms_scatter(scattered, tmp_path):
    groups = {"Liver": [f"LIVER {k}" for k in range(13)], "liver 0": ["liver 0", "effect 01"]}
    found = pv.detect_signals(scattered, groups=groups)
    assert signals(found) == [("drug 01", "Liver")]
    assert set(found.loc[found["group"], "effect"]) == {"Liver", "liver 0 (group)"}
    assert found.attrs["unmatched_terms"] == 1
    with_drug = scattered.subset(scattered.drugs[:, [1]].sum(1) > 0)
    assert found["observed"][0] == (with_drug.effects[:, 40:].sum(1) > 0).sum()

    lines = pd.Series(groups).explode().rename_axis("query").rename("term").reset_index()
    lines.to_csv(tmp_path / "headed.csv", index=False)
    lines[["term", "query"]].to_csv(tmp_path / "turned.csv", index=False, header=False)
    for given in lines, tmp_path / "headed.csv", tmp_path / "turned.csv":
        again = pv.detect_signals(scattered, groups=given)
        pd.testing.assert_frame_equal(again, found)
        assert again.attrs["unmatched_terms"] == 1


@pytest.mark.parametrize(
    ("groups", "message"), [({"Heart": ["Angina"]}, "such as 'Angina'"), (["Rash"], "two columns")]
)
def test_groups_that_cannot_be_used_are_refused(scattered, groups, message):
    with pytest.raises(ValueError, match=message):
        pv.detect_signals(scattered, groups=groups)


def test_only_a_joint_effect_beyond_each_drugs_is_an_interaction():
    usage = make_reports(N, 30, 40, 0, random_state=0).reports
    a, b = usage.drug_names[np.argsort(usage.drugs.sum(0))[[-1, -5]]]
    chances = {
        "joint": lambda d: 0.02 * 5 ** (d[a] * d[b]),
        "joint and alone": lambda d: 0.02 * 2 ** d[a] * 5 ** (d[a] * d[b]),
        "added": lambda d: 0.01 + 0.2 * d[a] + 0.2 * d[b],
        "multiplied": lambda d: 0.02 * 3 ** (d[a] + d[b]),
        "alone": lambda d: 0.01 + 0.3 * d[a],
    }
    found = pv.interactions(with_effects(chances))
    flagged = found[found["signal"]]
    assert sorted(flagged["effect"]) == ["joint", "joint and alone"]
    assert {*flagged["drug"], *flagged["other_drug"]} == {a, b}
    lone = pv.interactions(with_effects({"joint": chances["joint"]})).iloc[0]
    assert lone["adjusted_lower"] < 5 < lone["adjusted_upper"]


def test_causes_that_add_up_are_no_interaction():
    assert pv.interactions(make_reports(strata=True, random_state=0).reports)["signal"].sum() <= 1
