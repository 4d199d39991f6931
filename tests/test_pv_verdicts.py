"""What a pair is called: the tests it is corrected for, duplicates, confounders and marks."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from gingham import pharmacovigilance as pv
from gingham.datasets import make_reports
from report_files import write_quarter


def by_pair(frame):
    return frame.set_index(["drug", "effect"])


def with_reports(base, drugs, effects, patients=None):
    """`base` and further reports, each given by its lists of columns."""

    def table(old, lists):
        new = np.zeros((len(lists), old.shape[1]), int)
        for row, columns in enumerate(lists):
            new[row, columns] = 1
        return sp.vstack([old, sp.csr_array(new)])

    info = None if patients is None else pd.concat([base.info.drop(columns="id"), patients])
    return pv.Reports(table(base.drugs, drugs), table(base.effects, effects), info=info)


@pytest.fixture(scope="module")
def modest():
    """Among 300 drugs and 400 effects, drug 0 trebles the 7 expected cases of effect 0."""
    rng = np.random.default_rng(0)
    drug, effect = rng.integers(1, 300, 30_000), rng.integers(1, 400, 30_000)
    drug[:700], effect[:21], effect[700:1000] = 0, 0, 0
    tables = sp.eye_array(300).tocsr()[drug], sp.eye_array(400).tocsr()[effect]
    return pv.Reports(*tables, info={"year": np.full(30_000, 2020)})


def test_a_pair_is_corrected_for_the_tests_that_were_asked_for(modest):
    questions = {1: {"drugs": 0, "effects": 0}, 400: {"drugs": 0}, 300: {"effects": 0}}
    whole = by_pair(pv.detect_signals(modest)).loc[0, 0]
    assert whole["verdict"] == "possible"
    p = pv.detect_signals(modest, **questions[1])["q_value"].item()
    assert p < 0.05
    for n_tests, question in questions.items():
        found = pv.detect_signals(modest, **question)
        line = by_pair(found).loc[0, 0]
        assert found.attrs["n_tests"] == n_tests
        assert line["q_value"] == pytest.approx(p * n_tests)
        figures = ["adjusted_ratio", "adjusted_lower", "ror", "ic025", "ebgm"]
        assert line[figures].tolist() == pytest.approx(whole[figures].tolist(), rel=1e-4)
    assert pv.drug_profile(modest, 0).attrs["n_tests"] == 400
    assert [pv.trend(modest, 0, 0, named=n)["signal"].item() for n in (None, "pair")] == [
        False,
        True,
    ]


def test_named_drugs_without_causes_seldom_have_a_signal():
    null = make_reports(8000, 40, 100, 0, strata=True, random_state=0).reports
    assert sum(pv.drug_profile(null, drug)["signal"].any() for drug in null.drug_names) <= 2


def test_possible_means_enough_cases_and_an_interval_above_one():
    found = pv.detect_signals(make_reports(strata=True, random_state=3).reports)
    expected = found.eval("~signal and observed - duplicates >= 3 and adjusted_lower > 1")
    assert expected.any()
    assert expected.equals(found["verdict"] == "possible")


@pytest.mark.parametrize(
    ("n_drugs", "has_patients"), [(8, True), (15, False), (60, False), (60, True)]
)
def test_near_copies_are_one_patient(n_drugs, has_patients):
    rng, n = np.random.default_rng(0), 8000
    taken = rng.random((n, 600)) < rng.lognormal(1.2, 0.9, (n, 1)) / 600
    taken[:, :3] = False
    info = {"age": rng.integers(20, 90, n), "sex": "M"} if has_patients else None
    base = pv.Reports(taken, rng.random((n, 800)) < 2 / 800, info=info)
    drugs = [rng.permutation(n_drugs)[1 + n_drugs // 30 :] for _ in range(7)]
    effects = [[0, 1, 2, rng.integers(800)] for _ in range(7)]
    patients = pd.DataFrame({"age": [72] * 7, "sex": "M"}) if has_patients else None
    reports = with_reports(base, drugs, effects, patients)
    assert reports.duplicates()[-7:].tolist() == [False] + [True] * 6
    found, counted = (
        by_pair(pv.detect_signals(reports, count_duplicates=c)) for c in (False, True)
    )
    assert not found["signal"].any()
    assert counted["signal"].any()
    shown, wanted = found.query("signal_with_duplicates").index, counted.query("signal").index
    assert shown.isin(wanted).all()
    assert wanted.isin(shown).mean() > 0.85
    assert set(found.loc[found["signal_with_duplicates"], "verdict"]) <= {"duplicates", "possible"}


def test_patients_who_share_a_long_regimen_are_not_one():
    base, rng = make_reports(10_000, 600, 400, 0, random_state=0).reports, np.random.default_rng(0)
    drugs = [[*range(20), rng.integers(20, 600)] for _ in range(200)]
    effects = [[0] if rng.random() < 0.3 else [rng.integers(400)] for _ in range(200)]
    assert with_reports(base, drugs, effects).duplicates()[-200:].sum() <= 2


def test_plaintiffs_of_a_few_ages_are_different_patients():
    base, rng = make_reports(10_000, strata=True, random_state=0).reports, np.random.default_rng(0)
    drug, effects = base.drugs.sum(0).argmin(), np.argsort(base.effects.sum(0))[:4]
    stories = [effects[: rng.integers(3, 5)] for _ in range(60)]
    boys = pd.DataFrame({"age": rng.integers(5, 20, 60), "sex": "M", "year": 2022})
    reports = with_reports(base, [[drug]] * 60, stories, boys)
    # A few are identical in every detail by chance. None is taken for a near copy.
    assert (reports.effects[reports.copies().originals] != reports.effects)[-60:].nnz == 0
    assert reports.duplicates()[-60:].mean() < 0.1


def test_many_patients_with_the_same_two_terms_are_a_marked_signal():
    base = make_reports(20_000, 200, 400, 0, random_state=0).reports
    drug, effects = base.drugs.sum(0).argmin(), np.argsort(base.effects.sum(0))[:12]
    syndrome = with_reports(base, [[drug]] * 30, [effects[:2]] * 30)
    line = by_pair(pv.detect_signals(syndrome)).loc[drug, effects[0]]
    assert line[["signal", "duplicates", "mark"]].tolist() == [True, 0, "identical reports"]
    assert with_reports(base, [[drug]] * 30, [effects] * 30).duplicates()[-30:].sum() == 29


@pytest.mark.parametrize(("heading", "name"), [("Country", "country"), ("occp_cod", "reporter")])
def test_where_reports_come_from_is_adjusted_for(heading, name):
    rng, n = np.random.default_rng(0), 20_000
    origin = rng.choice(["A", "B", "C"], n, p=[0.1, 0.6, 0.3])
    drug = np.where((origin == "A") & (rng.random(n) < 0.3), 0, rng.integers(20, size=n))
    habit = np.where(origin == "A", 0.1, 0.01)
    effects = rng.random((n, 2)) < np.c_[habit, habit * 3 ** (drug == 0)]
    reports = pv.Reports(np.eye(20)[drug], effects, info={heading: origin})
    assert by_pair(pv.detect_signals(reports, None)).loc[(0, 0), "signal"]
    for strata in "auto", [name]:
        found = by_pair(pv.detect_signals(reports, strata))
        assert found.index[found["signal"]].tolist() == [(0, 1)]
        assert found.loc[(0, 0), "verdict"] == "strata"


@pytest.mark.parametrize("states_first_receipt", [False, True])
def test_follow_ups_make_no_old_signal_new(tmp_path, states_first_receipt):
    rng = np.random.default_rng(0)
    for quarter, day in (1, "20240315"), (2, "20240615"):
        cases = [
            {"case": 10_000 * quarter + at, "drugs": [(f"D{rng.integers(30)}", "", "PS")]}
            | {"effects": [f"E{rng.integers(40)}"], "fda_dt": day, "age": 20 + at % 15}
            for at in range(2000)
        ]
        old = {"drugs": [("D1", "", "PS")], "effects": ["Liver injury"], "fda_dt": day}
        old |= {"version": quarter, "init_fda_dt": "20240315" * states_first_receipt}
        cases += [old | {"case": at, "age": 20 + at} for at in range(1, 15)]
        write_quarter(tmp_path / str(quarter), f"24Q{quarter}", cases)
    found = pv.detect_signals(pv.read_faers(tmp_path), since="2024Q2")
    assert (found["signal"].sum(), found["new"].sum()) == (1, 0)
    alone = pv.read_faers(tmp_path / "2").cases("D1", "Liver injury")
    assert set(alone["quarter"]) == {1 if states_first_receipt else 2}


def test_the_course_of_the_disease_is_known_by_its_wording():
    courses = """Disease progression; Malignant neoplasm progression; Metastases to liver;
        Condition aggravated; Multiple sclerosis relapse; Breast cancer recurrent"""
    reactions = "Progressive multifocal leukoencephalopathy; Breast cancer; Anaemia"
    names = [*courses.split(";"), *reactions.split(";")]
    found = pv.detect_signals(pv.Reports(np.eye(2), np.ones((2, len(names))), None, names))
    assert set(found.loc[found["mark"] == "disease progression", "effect"]) == {*courses.split(";")}


def test_known_reactions_follow_the_other_signals():
    reports = make_reports(5000, 20, 40, 10, random_state=0).reports
    top = pv.detect_signals(reports).iloc[:1]
    pair = tuple(top.loc[0, ["drug", "effect"]])
    for known in top, [pair], [pair[1].upper()], pair[1]:
        signals = pv.detect_signals(reports, known=known).query("signal")
        is_known = signals["mark"] == "known"
        assert by_pair(signals).loc[pair, "mark"] == "known"
        assert is_known.is_monotonic_increasing
        assert set(signals.loc[is_known, "effect"]) == {pair[1]}
    with pytest.raises(ValueError, match="none of the known reactions, such as 'Gout'"):
        pv.detect_signals(reports, known=["Gout"])


def test_omop_pairs_among_reports_of_several_drugs(data):
    reports, folder = (
        pv.read_paths(data / "reports/faers_2014_2024_multidrug"),
        data / "references/omop",
    )
    found = pv.detect_signals(reports, groups=folder / "groups.csv.gz")
    raised = found[found["signal"] | (found["verdict"] == "possible")]
    true, false = (pd.read_csv(folder / f"{kind}.csv.gz") for kind in ("positives", "negatives"))
    assert len(true.merge(raised)) >= 24
    assert len(false.merge(raised)) <= 1
