"""`detect_signals` and `two_step` on simulated and real reports."""

import _thread

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from scipy import stats

from gingham import _core
from gingham import pharmacovigilance as pv
from gingham.datasets import make_reports
from gingham.pharmacovigilance._model import Design


def by_pair(frame):
    return frame.set_index(["drug", "effect"])


def are_causes(frame, causes):
    return causes.stack()[by_pair(frame).index].to_numpy()


def extended(rng, drugs, chances, info=None):
    """Null reports with these further drugs, and effects that have these chances."""
    base = make_reports(len(drugs[0]), 30, 60, 0, random_state=rng).reports
    effects = [rng.random(len(base)) < chance for chance in chances]
    tables = (
        np.column_stack([*added, rest.toarray()])
        for added, rest in ((drugs, base.drugs), (effects, base.effects))
    )
    return pv.Reports(*tables, info=info)


@pytest.mark.parametrize("strata", [False, True])
def test_causes_are_flagged_and_bystanders_are_not(strata):
    reports, causes = make_reports(strata=strata, random_state=1)
    found = pv.detect_signals(reports)
    true = are_causes(found, causes)
    assert (true & found["signal"]).sum() >= 0.93 * 300
    assert true[found["signal"]].mean() >= 0.95
    assert true[found["ic025"] > 0].mean() < 0.5
    assert found["score"].is_monotonic_decreasing
    bystanders = found[found["verdict"] == "bystander"]
    assert len(bystanders) > 300
    assert are_causes(bystanders.assign(drug=bystanders["explained_by"]), causes).mean() > 0.97
    assert found["explained_by"].count() == len(bystanders)


@pytest.mark.parametrize("min_ratio", [1, 1.5])
def test_reports_without_causes_give_no_signal(min_ratio):
    nulls = (make_reports(8000, 60, 100, 0, strata=s % 2 == 0, random_state=s) for s in range(20))
    alarms = [
        pv.detect_signals(null.reports, min_ratio=min_ratio)["signal"].any() for null in nulls
    ]
    assert sum(alarms) <= 2


def test_a_lone_cause_has_the_q_value_of_its_two_by_two_table():
    rng = np.random.default_rng(0)
    drug = rng.integers(10, size=5000)
    effects = rng.random((5000, 3)) < 0.05 + np.outer(drug == 0, [0.1, 0, 0])
    reports = pv.Reports(np.eye(10)[drug], effects)
    found = pv.detect_signals(reports, fdr=0.2, count_duplicates=True)
    cases, others = effects[drug == 0, 0].sum(), effects[drug > 0, 0].sum() + 0.5
    odds = 1.25 * (drug == 0).sum() / (drug > 0).sum()
    expected = np.array([odds, 1]) / (odds + 1) * (cases + others)
    p = stats.power_divergence([cases, others], expected, lambda_=0).pvalue / 2
    assert np.log(found["q_value"][0]) == pytest.approx(np.log(p * 10 * 3), rel=0.01)
    assert found["signal"].equals(found["q_value"] <= 0.2)


def test_every_verdict_agrees_with_its_figures():
    found = pv.detect_signals(make_reports(strata=True, random_state=3).reports)
    assert (found["adjusted_lower"] < found["adjusted_ratio"]).all()
    assert (found["adjusted_ratio"] < found["adjusted_upper"]).all()
    assert found["score"].value_counts().max() < 0.01 * len(found)
    assert found["signal"].equals(found["verdict"].isin(["signal", "inseparable"]))
    assert (found.loc[found["signal"], "adjusted_lower"] > 1).all()
    explained = found[found["verdict"].isin(["bystander", "strata"])]
    assert (explained["adjusted_lower"] <= 1).all()
    assert (explained["adjusted_ratio"] <= np.minimum(1.5, 2 ** explained["ic"])).all()
    assert found.query("observed >= 10 and not signal").eval(
        "adjusted_lower < 1 < adjusted_upper"
    ).mean() == pytest.approx(0.95, abs=0.04)


def test_causes_that_multiply_an_uneven_background_are_found():
    rng, n = np.random.default_rng(0), 30_000
    age = rng.choice([0.3, 1.1, 12, 40, 75], n)
    background = np.select([age == 1.1, age == 12], [0.004, 0.06], 0.0002)
    vaccine = rng.random(n) < np.select([age == 1.1, age == 12], [0.7, 0.2], 0.02)
    reports = extended(rng, [vaccine], [background * 3**vaccine], {"age": age})
    found = by_pair(pv.detect_signals(reports))
    assert found.index[found["signal"]].tolist() == [(0, 0)]
    assert found["adjusted_lower"].iloc[0] < 3 < found["adjusted_upper"].iloc[0]


def filed_five_times(reports, rng):
    copied = np.repeat(rng.choice(len(reports), len(reports) // 100, replace=False), 4)
    return reports.subset(np.r_[: len(reports), copied])


def with_long_reports(reports, rng):
    """The reports of the five commonest drugs list three times as many effects."""
    long = reports.drugs[:, np.argsort(reports.drugs.sum(0))[-5:]].sum(1) > 0
    more = (reports.effects[rng.permutation(len(reports))] for _ in range(2))
    return pv.Reports(reports.drugs, reports.effects + sp.diags_array(1.0 * long) @ sum(more) > 0)


@pytest.mark.parametrize("distort", [filed_five_times, with_long_reports])
def test_habits_of_reporting_are_no_signal(distort):
    rng, alarms = np.random.default_rng(0), []
    for seed in range(5):
        null = distort(make_reports(n_signals=0, random_state=seed).reports, rng)
        alarms += [find(null)["signal"].any() for find in (pv.detect_signals, pv.interactions)]
    assert sum(alarms) <= 1


def test_duplicates_are_counted_in_the_cases_but_not_in_the_evidence():
    reports = make_reports(random_state=0, n_signals=0).reports
    reports = filed_five_times(reports, np.random.default_rng(0))
    once, each = (by_pair(pv.detect_signals(reports, count_duplicates=c)) for c in (False, True))
    assert each["signal"].sum() > 20
    assert once["duplicates"].equals(each["duplicates"][once.index])
    assert once["observed"].sum() == reports.contingency().to_numpy().sum()


def test_one_drug_has_nothing_to_be_compared_with():
    reports = pv.Reports(np.ones((50, 1)), np.eye(5)[np.arange(50) % 5], ["Betanib"])
    with pytest.warns(UserWarning, match="every report names Betanib, so there is nothing to comp"):
        found = pv.detect_signals(reports)
    assert (found["verdict"] == "nothing to compare").all()


def test_the_unadjusted_columns_are_those_of_disproportionality():
    reports = make_reports(3000, 20, 30, 10, strata=True, random_state=0).reports
    plain = by_pair(pv.disproportionality(reports)).sort_index()
    found = by_pair(pv.detect_signals(reports)).sort_index()
    pd.testing.assert_frame_equal(found[plain.columns], plain, rtol=1e-3)


def test_infant_vaccines_are_not_blamed_for_infant_diseases():
    rng, n = np.random.default_rng(0), 20_000
    infant, sex = rng.random(n) < 0.15, rng.choice(["F", "M"], n)
    age = np.where(infant, rng.random(n), rng.uniform(1, 90, n))
    info = pd.DataFrame({"age": age, "sex": sex, "year": rng.integers(2000, 2020, n)})
    mother = (sex == "F") & (age >= 18) & (age < 45)
    vaccine, vitamin = (rng.random(n) < np.where(group, 0.6, 0.005) for group in (infant, mother))
    colic, miscarriage = (np.where(group, 0.08, 0.001) for group in (infant, mother))
    reports = extended(rng, [vaccine, vitamin], [colic, miscarriage, colic + 0.15 * vaccine], info)
    pairs = [(0, 0), (1, 1), (0, 2)]
    crude, adjusted = (by_pair(pv.detect_signals(reports, strata)) for strata in (None, "auto"))
    assert crude.loc[pairs, "signal"].all()
    assert adjusted.loc[pairs, "verdict"].tolist() == ["strata", "strata", "signal"]
    assert adjusted["signal"].sum() == 1
    assert adjusted.attrs["adjusted_for"][:4] == ["co-prescribed drugs", "age band", "sex", "year"]
    assert "not proof" in adjusted.attrs["caveat"]
    assert not by_pair(pv.detect_signals(reports, infant)).loc[(0, 0), "signal"]


def test_drugs_of_long_reports_are_not_blamed_for_their_length():
    rng = np.random.default_rng(0)
    long = rng.random((20_000, 1)) < 0.1
    drugs = rng.random((20_000, 40)) < np.where(long, 0.4, np.repeat([0.05, 0.001], 20))
    found = pv.detect_signals(
        pv.Reports(drugs, rng.random((20_000, 30)) < np.where(long, 0.2, 0.03))
    )
    assert (found["ic025"] > 0).mean() > 0.5
    assert not found["signal"].any()
    assert found.attrs["adjusted_for"] == ["co-prescribed drugs", "number of drugs"]


def test_irrelevant_strata_cost_little_power():
    reports, rng = make_reports(random_state=2).reports, np.random.default_rng(0)
    before = pv.detect_signals(reports)["signal"].sum()
    reports.info["age"] = rng.uniform(0, 90, len(reports))
    reports.info["year"] = rng.integers(1990, 2025, len(reports))
    assert pv.detect_signals(reports)["signal"].sum() >= before - 3


def test_drugs_that_always_come_together_cannot_be_told_apart():
    rng = np.random.default_rng(0)
    drug = rng.random(8000) < 0.03
    nearly = drug ^ (np.arange(8000) < 2)
    found = by_pair(pv.detect_signals(extended(rng, [drug, drug, nearly], [0.01 + 0.3 * drug])))
    twins = found.loc[[(0, 0), (1, 0), (2, 0)]]
    assert twins["verdict"].tolist() == ["inseparable"] * 3
    assert twins["inseparable_from"].tolist()[:2] == [1, 0]
    assert twins["explained_by"].isna().all()


def test_two_culprits_that_often_come_together_are_both_flagged():
    rng = np.random.default_rng(0)
    strong = rng.random(20_000) < 0.05
    weak = rng.random(20_000) < np.where(strong, 0.6, 0.015)
    found = pv.detect_signals(extended(rng, [strong, weak], [0.003 + 0.4 * strong + 0.1 * weak]))
    assert by_pair(found[found["signal"]]).index.tolist() == [(0, 0), (1, 0)]


def test_a_drug_below_the_average_is_no_signal_however_low_the_least():
    rng = np.random.default_rng(0)
    drug, rates = rng.integers(20, size=60_000), np.linspace(0.01, 0.1, 20)
    effect = rng.random(len(drug)) < rates[drug]
    found = pv.detect_signals(pv.Reports(np.eye(20)[drug], effect[:, None]))
    assert (found.loc[found["signal"], "prr"] > 1.25).all()


def test_threads_do_not_change_the_result():
    reports = make_reports(5000, strata=True, random_state=0).reports
    one, three = (pv.detect_signals(reports, n_jobs=n_jobs) for n_jobs in (1, 3))
    pd.testing.assert_frame_equal(one, three, check_exact=True)


@pytest.mark.filterwarnings("ignore:every report names")
def test_any_small_table_gives_a_sound_result():
    rng = np.random.default_rng(0)
    for _ in range(60):
        n, widths = rng.choice([1, 2, 7, 60]), rng.choice([1, 2, 3, 5, 30], 2)
        tables = [rng.random((n, w)) < rng.choice([0, 0.1, 0.5, 1], w) for w in widths]
        info = {"age": rng.choice([0, 40, np.nan], n), "sex": rng.choice(["F", None], n)}
        reports = pv.Reports(*tables, info=info)
        found = pv.detect_signals(reports, min_cases=1)
        assert found["observed"].sum() == reports.contingency().to_numpy().sum()
        assert np.isfinite(found.select_dtypes("number").to_numpy(float)).all()
        assert len(pv.disproportionality(reports, "auto")) == len(found)
        joint = pv.interactions(reports, min_cases=1)
        assert np.isfinite(joint.select_dtypes("number").to_numpy(float)).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fdr": 1}, "fdr"),
        ({"min_ratio": 0.5}, "min_ratio"),
        ({"min_cases": 2.5}, "min_cases"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"count_duplicates": "no"}, "count_duplicates"),
        ({"strata": "weight"}, "no column 'weight'"),
        ({"strata": np.zeros(3)}, "a label for each"),
        ({"strata": "id"}, "25,000 strata"),
    ],
)
def test_bad_settings_are_refused(options, message):
    reports = pv.Reports(np.ones((25_000, 1)), np.ones((25_000, 1)))
    with pytest.raises(ValueError, match=message):
        pv.detect_signals(reports, **options)


def test_ctrl_c_stops_the_core():
    # Each of 3,000 drugs could stand in for every other, for each of 3,000 effects.
    block = sp.vstack([np.ones((5, 3000)), sp.csr_array((100, 3000))]).tocsr()
    design = Design.of(pv.Reports(block, block[:, :1]), None, 1.25, 3, True, 1)
    runtime = _core.Runtime(1, None, lambda steps: _thread.interrupt_main())
    with pytest.raises(KeyboardInterrupt):
        _core.weigh_signals(runtime, design, sp.csr_array(block))


@pytest.fixture(scope="module")
def vaers(data):
    return pv.read_paths(data / "reports/vaers_1990_2006")


def test_mumps_vaccine_is_flagged_for_what_mumps_does(vaers):
    found = by_pair(pv.detect_signals(vaers))
    assert found.loc[[("MMR", "Orchitis"), ("MMR", "Sialoadenitis")], "signal"].all()
    assert found.loc[("VARCEL", "Drug ineffective"), "mark"] == "no reaction"
    assert found["mark"].head(200).isna().all()


@pytest.mark.parametrize(("ratio", "recall"), [(3, 0.95), (2, 0.6)])
def test_effects_planted_on_real_reports_are_found(vaers, workloads, ratio, recall):
    planted = workloads.planted_effects(10, vaers.drugs, vaers.effects, vaers.info, ratio)
    found = pv.detect_signals(pv.Reports(planted.drugs, planted.effects, info=vaers.info))
    true = planted.signals[found["drug"], found["effect"]][found["signal"]]
    assert true.sum() >= recall * planted.signals.sum()
    assert true.mean() >= 0.95


def test_real_effects_shuffled_within_strata_give_no_signal(vaers):
    cells = vaers.info.assign(age=np.floor(vaers.info["age"]))[["age", "sex", "year"]]
    for cell in (
        cells.groupby(list(cells), dropna=False, observed=True).ngroup(),
        vaers.drugs.sum(1),
    ):
        order = np.empty(len(vaers), int)
        shuffled = np.lexsort((np.random.default_rng(0).random(len(vaers)), cell))
        order[np.argsort(np.asarray(cell), kind="stable")] = shuffled
        null = pv.Reports(vaers.drugs, vaers.effects[order], info=vaers.info)
        assert not pv.detect_signals(null)["signal"].any()


def test_rotashield_surfaces_by_the_middle_of_1999(vaers):
    trend = pv.trend(vaers, "RV", "intussusception").set_index("period")
    assert trend.loc["1999Q2":, "signal"].all()
    assert not trend.loc[:"1998Q4", "signal"].any()


def test_a_vaccine_that_fills_its_year_is_not_explained_away(data):
    found = by_pair(pv.detect_signals(pv.read_paths(data / "reports/vaers_2017_2019_2021")))
    pair = found.loc["COVID19", "Anaphylactic reaction"]
    assert pair[["verdict", "inseparable_from"]].tolist() == ["inseparable from strata", "year"]


def test_rotashield_explains_its_companions(data):
    found = pv.detect_signals(pv.read_paths(data / "reports/vaers_1999_2000"))
    found = found[found["effect"] == "Intussusception"].set_index("drug")
    assert found.index[found["signal"]].tolist() == ["RV"]
    assert found.loc[["HIBV", "IPV", "DTAP"], "explained_by"].tolist() == ["RV"] * 3
    assert found.loc["RV", ["observed", "expected"]].tolist() == pytest.approx(
        [44, 1.15], abs=0.005
    )


def test_known_pairs_of_a_faers_quarter_are_flagged(data):
    found = by_pair(pv.detect_signals(pv.read_paths(data / "reports/faers_2022q3")))
    assert found.loc[[("Clozapine", "Neutropenia"), ("Lisinopril", "Angioedema")], "signal"].all()
    assert (found.loc[found["signal"], "prr"] > 1).all()


@pytest.fixture(scope="module")
def analysed():
    reports, causes = make_reports(4000, 30, 50, 15, random_state=0)
    return reports, causes, pv.two_step(reports, random_state=0)


def test_the_second_step_starts_from_the_first(analysed):
    reports, _, result = analysed
    first, second = result.contingency_model, result.report_model
    assert (first.family_, second.family_) == ("poisson", ["bernoulli"] * 2)
    start = second.search_path_.set_index("move").loc["given start"]
    assert start["n_row_clusters"] == 2
    assert start["n_column_clusters"] == [first.n_row_clusters_, first.n_column_clusters_]
    assert second.icl_ > start["icl"]
    again = pv.two_step(reports, random_state=0, n_jobs=1)
    assert np.array_equal(again.report_model.row_labels_, second.row_labels_)


def test_the_striking_profiles_hold_causes(analysed):
    reports, causes, result = analysed
    profiles = result.profiles()
    assert profiles["n_reports"].sum() == len(reports)
    assert profiles["score"].is_monotonic_decreasing
    for profile in profiles.head(3).itertuples():
        assert causes.loc[profile.drugs, profile.effects].any(axis=None)
        group = reports.subset(result.report_model.row_labels_ == profile.group)
        named = group.drugs[:, result.report_model.column_labels_[0] == profile.drug_cluster]
        assert named.mean() == pytest.approx(profile.drug_intensity, rel=0.1)


@pytest.mark.parametrize("tables", [([[1]], [[1]]), (np.ones((9, 2)),) * 2, (np.eye(3),) * 2])
def test_two_step_copes_with_next_to_nothing(tables):
    assert pv.two_step(pv.Reports(*tables)).profiles()["n_reports"].sum() == len(tables[0])
