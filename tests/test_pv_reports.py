"""`Reports`, their duplicates and their simulator."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from gingham import pharmacovigilance as pv
from gingham.datasets import make_reports

DRUGS = np.array([[1, 0, 0], [1, 1, 0], [0, 1, 0], [1, 0, 0]])
EFFECTS = np.array([[1, 0], [1, 1], [0, 1], [1, 0]])


@pytest.fixture
def reports():
    info = pd.DataFrame({"id": list("wxyz"), "age": [1, 30, 50, None]})
    return pv.Reports(DRUGS, EFFECTS, ["A", "B", "C"], ["Rash", "Fever"], info)


def with_rows(reports, drugs, effects, like):
    """`reports` and more, whose patients are those at the positions `like`."""
    tables = sp.vstack([reports.drugs, drugs]), sp.vstack([reports.effects, effects])
    info = reports.info.iloc[[*range(len(reports)), *like]].drop(columns="id")
    return pv.Reports(*tables, reports.drug_names, reports.effect_names, info)


def test_contingency_counts_reports(reports):
    table = reports.contingency()
    assert table.to_numpy().tolist() == [[3, 1], [1, 2], [0, 0]]
    assert table.loc["B", "Fever"] == 2


def test_counts_of_narrow_tables_do_not_overflow():
    ones = sp.csr_array(np.ones((70_000, 1), np.int8))
    assert pv.Reports(ones, ones).contingency().iloc[0, 0] == 70_000


def test_a_huge_contingency_table_is_sparse():
    table = pv.Reports(sp.eye_array(8000), sp.eye_array(8000)).contingency()
    assert table.memory_usage().sum() < 1e6
    assert (table.iloc[5, 5], table.iloc[5, 6]) == (1, 0)


def test_single_pairs_and_subsets_keep_info_and_columns(reports):
    assert reports.single_pairs().info["id"].tolist() == ["w", "y", "z"]
    adults = reports.subset(reports.info["age"].astype("Float64") > 18)
    assert adults.info["id"].tolist() == ["x", "y"]
    assert adults.drug_names.tolist() == ["A", "B", "C"]
    assert reports.subset([3, 0]).info["id"].tolist() == ["z", "w"]
    with pytest.raises(ValueError, match="does not fit 4 reports"):
        reports.subset([True, False])


def test_cases_show_the_whole_report(reports):
    cases = reports.cases(" a", "RASH")
    assert cases["id"].tolist() == ["w", "x", "z"]
    assert cases.loc[1, ["drugs", "effects"]].tolist() == ["A; B", "Rash; Fever"]
    assert reports.cases("C", "Rash").empty
    with pytest.raises(ValueError, match="no drug named 'D'"):
        reports.cases("D", "Rash")


def test_cases_give_the_rest_of_the_report_and_its_outcome(reports):
    reports.info = reports.info.assign(serious=[1, 1, 0, 0], died=[False, True, False, False])
    cases = reports.cases_of(pd.DataFrame({"drug": ["B", "A"], "effect": ["Fever", "Rash"]}))
    columns = ["drug", "id", "outcome", "other_drugs", "other_effects"]
    assert cases[columns].to_numpy().tolist() == [
        ["B", "x", "died", "A", "Rash"],
        ["B", "y", "", "", ""],
        ["A", "w", "serious", "", ""],
        ["A", "x", "died", "B", "Fever"],
        ["A", "z", "", "", ""],
    ]
    assert reports.cases_of(cases.iloc[:0]).columns.equals(cases.columns)


def test_indications_count_in_a_pairs_own_cases_and_follow_subsets():
    lines = [
        (0, "A", "rash"),
        (0, "A", "Rash"),
        (1, "B", "Rash"),
        (2, "B", "Rash"),
        (3, "A", "Flu"),
    ]
    indications = pd.DataFrame(lines, columns=["report", "drug", "indication"])
    reports = pv.Reports(DRUGS, EFFECTS, ["A", "B", "C"], ["Rash", "Fever"], None, indications)
    assert reports.indicated().toarray().tolist() == [[1, 0], [1, 0], [0, 0]]
    assert reports.subset([2, 1, 1]).indicated().toarray().tolist() == [[0, 0], [2, 0], [0, 0]]
    assert pv.Reports(DRUGS, EFFECTS).indicated().nnz == 0


def test_frames_are_aligned_by_row_name():
    drugs = pd.DataFrame(DRUGS, list("wxyz"), ["A", "B", "C"])
    effects = pd.DataFrame(EFFECTS, list("wxyz"), ["Rash", "Fever"])[::-1]
    info = pd.DataFrame({"age": [4, 3, 2, 1]}, list("zyxw"))
    reports = pv.Reports(drugs, effects, info=info)
    assert np.array_equal(reports.effects.toarray(), EFFECTS)
    assert reports.info.to_dict("list") == {"id": list("wxyz"), "age": [1, 2, 3, 4]}
    with pytest.raises(ValueError, match="effect table lacks 1 of the 4 reports: 'w'"):
        pv.Reports(drugs, effects.rename({"w": "v"}))


@pytest.mark.parametrize(
    "form",
    [np.asfortranarray, sp.coo_matrix, sp.csc_array, np.ndarray.tolist, np.float32, np.bool_],
)
def test_any_layout_gives_the_same_tables(form):
    reports = pickle.loads(pickle.dumps(pv.Reports(form(DRUGS), form(EFFECTS))))
    assert np.array_equal(reports.drugs.toarray(), DRUGS)


def test_stored_zeros_are_no_mentions_and_the_input_is_untouched():
    drugs = sp.csr_array(DRUGS)
    drugs.data[0] = 0
    assert pv.Reports(drugs, EFFECTS).drugs.nnz == 4
    assert drugs.nnz == 5


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((DRUGS * 2, EFFECTS), "only 0 and 1, but has 2"),
        ((DRUGS, np.where(EFFECTS, np.nan, 0)), "effect table must hold only 0 and 1"),
        ((DRUGS, EFFECTS[:3]), "drugs for 4 reports but effects for 3"),
        ((DRUGS[:, :0], EFFECTS), "the drug table"),
        ((DRUGS, EFFECTS, ["A"]), "1 drug names were given for 3"),
        ((DRUGS, EFFECTS, ["A", "A", "B"]), "two drugs are named 'A'"),
        ((DRUGS, EFFECTS, None, None, {"age": [1]}), "info has 1 lines for 4"),
        ((np.ones((1, 50_000)), np.ones((1, 50_000))), "the limit is"),
        ((np.ones((1, 10_000)), np.ones((1, 10_000))), "more distinct drug-effect pairs"),
    ],
)
def test_bad_tables_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        pv.Reports(*arguments)


def test_copies_of_a_case_are_counted_and_traced():
    reports = make_reports(5000, 50, 100, 20, strata=True, random_state=0).reports
    assert reports.duplicates().mean() < 0.002
    drug, effect = pv.detect_signals(reports).loc[0, ["drug", "effect"]]
    cases = reports.cases(drug, effect)
    copied = [cases["drugs"].str.len().idxmax()] * 4
    reports = with_rows(reports, reports.drugs[copied], reports.effects[copied], copied)
    assert reports.cases(drug, effect)["duplicate_of"].tail(4).tolist() == copied
    signals = pv.detect_signals(reports).set_index(["drug", "effect"])
    assert signals.loc[(drug, effect), "duplicates"] == cases["duplicate_of"].count() + 4


def test_common_identical_reports_are_no_duplicates():
    pairs = np.repeat(np.eye(3), [500, 40, 5], axis=0)
    assert not pv.Reports(pairs, pairs).duplicates().any()


def test_a_long_case_coded_twice_is_a_duplicate_unless_the_patients_differ():
    reports = make_reports(5000, strata=True, random_state=0).reports
    drugs, effects = np.zeros((3, 200)), np.zeros((3, 400))
    drugs[:, :12] = effects[:, :8] = 1
    drugs[1, [0, 50]] = effects[1, [0, 50]] = 0, 1
    other = int((reports.info["sex"] != reports.info["sex"][0]).idxmax())
    reports = with_rows(reports, drugs, effects, [0, 0, other])
    assert reports.duplicates()[-3:].tolist() == [False, True, False]
    reports.info.iloc[-1, 1:] = reports.info.iloc[0, 1:]
    assert reports.duplicates()[-3:].tolist() == [False, True, True]


def test_the_simulator_is_repeatable_and_plants_what_it_says():
    reports, causes = make_reports(20_000, 30, 50, 12, random_state=3)
    again = make_reports(20_000, 30, 50, 12, random_state=3).reports
    assert reports.contingency().equals(again.contingency())
    risks = reports.contingency().div(reports.drugs.sum(0), axis=0).to_numpy()
    assert causes.to_numpy().sum() == 12
    assert risks[causes.to_numpy()].min() > 0.04
    with pytest.raises(ValueError, match="cannot hold"):
        make_reports(10, 2, 2, 5)
