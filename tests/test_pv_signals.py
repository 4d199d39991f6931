"""`detect_signals` and `two_step` on simulated and real reports."""

import _thread
import threading

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from scipy import stats

from gingham import pharmacovigilance as pv
from gingham.datasets import make_reports


def by_pair(frame):
    return frame.set_index(["drug", "effect"])


def are_causes(frame, causes):
    return causes.stack()[by_pair(frame).index].to_numpy()


def extended(rng, drugs, chances, info=None):
    """Null reports with these further drugs, and effects that have these chances."""
    base = make_reports(len(drugs[0]), 30, 60, 0, random_state=rng).reports
    effects = [rng.random(len(base)) < chance for chance in chances]
    tables = (
        np.column_stack([*own, rest.toarray()])
        for own, rest in ((drugs, base.drugs), (effects, base.effects))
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


def test_q_values_are_benjamini_and_hochbergs_over_every_pair():
    reports = make_reports(4000, 20, 30, 10, random_state=0).reports
    found = pv.detect_signals(reports, fdr=0.2)
    tested = (found["observed"] >= 3) & (found["score"] > 0)
    p = np.ones(20 * 30)
    p[: len(found)] = np.where(tested, stats.chi2.sf(2 * found["score"], 1) / 2, 1)
    assert found["q_value"].to_numpy() == pytest.approx(
        stats.false_discovery_control(p)[: len(found)]
    )
    assert found["signal"].equals(found["q_value"] <= 0.2)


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
    assert (found.loc[found["signal"], "prr"] > 1.3).all()


def test_threads_do_not_change_the_result():
    reports = make_reports(5000, strata=True, random_state=0).reports
    one, three = (pv.detect_signals(reports, n_jobs=n_jobs) for n_jobs in (1, 3))
    pd.testing.assert_frame_equal(one, three, check_exact=True)


def test_any_small_table_gives_a_sound_result():
    rng = np.random.default_rng(0)
    for _ in range(60):
        n, widths = rng.choice([1, 2, 7, 60]), rng.integers(1, 6, 2)
        tables = [rng.random((n, w)) < rng.choice([0, 0.1, 0.5, 1], w) for w in widths]
        info = {"age": rng.choice([0, 40, np.nan], n), "sex": rng.choice(["F", None], n)}
        reports = pv.Reports(*tables, info=info)
        found = pv.detect_signals(reports, min_cases=1)
        assert found["observed"].sum() == reports.contingency().to_numpy().sum()
        assert np.isfinite(found.select_dtypes("number").to_numpy(float)).all()
        assert len(pv.disproportionality(reports, "auto")) == len(found)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fdr": 1}, "fdr"),
        ({"min_ratio": 0.5}, "min_ratio"),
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
    block = sp.vstack([np.ones((5, 3000)), sp.csr_array((100, 3000))])
    reports = pv.Reports(block, block)
    threading.Timer(0.3, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt) as interrupt:
        pv.detect_signals(reports, n_jobs=1)
    assert "weigh_signals" in str(interrupt.traceback[-1].statement)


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
