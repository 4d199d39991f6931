"""What counts as one drug: salts, combinations, brands, classes and roles."""

import numpy as np
import pandas as pd
import pytest

from gingham import pharmacovigilance as pv
from report_files import content, write, write_quarter


def drugs_read(folder, names, **options):
    lines = pd.DataFrame({"report": range(len(names)), "drug": names, "effect": "Rash"})
    lines.to_csv(folder / "listing.csv", index=False)
    found = content(pv.read_listing(folder / "listing.csv", separator="none", **options))
    return [" + ".join(sorted(drugs)) for drugs, _ in found.values()]


MOIETIES = {
    "ATORVASTATIN CALCIUM TRIHYDRATE": "ATORVASTATIN",
    "Sertraline HCl.": "Sertraline",
    "LOSARTAN POTASSIUM": "LOSARTAN",
    "FENTANYL CITRATE": "FENTANYL",
    "LITHIUM CARBONATE": "LITHIUM",
    "DEXAMETHASONE SODIUM PHOSPHATE": "DEXAMETHASONE",
    "DABIGATRAN ETEXILATE MESYLATE": "DABIGATRAN",
    "VALPROIC ACID": "VALPROIC ACID",
    "VALPROATE SODIUM": "VALPROIC ACID",
    "SODIUM VALPROATE": "VALPROIC ACID",
    "FERROUS SULFATE ANHYDROUS": "FERROUS SULFATE",
    "AMLODIPINE BESYLATE\\ATORVASTATIN CALCIUM": "AMLODIPINE + ATORVASTATIN",
    "LABETALOL\\LABETALOL HYDROCHLORIDE": "LABETALOL",
    "AMLODIPINE AND LOSARTAN POTASSIUM": "AMLODIPINE + LOSARTAN",
    "TRIENTINE TETRAHYDROCHLORIDE": "TRIENTINE",
    "CABOZANTINIB S-MALATE": "CABOZANTINIB",
    "TRAMETINIB DIMETHYL SULFOXIDE": "TRAMETINIB",
    "FENTANYL /00174601/": "FENTANYL",
    "AMOXICILLIN": "AMOXICILLIN",
    "AMOXICILLIN/CLAVULANIC ACID": "AMOXICILLIN + CLAVULANIC ACID",
    "AMOXICILLIN AND CLAVULANATE POTASSIUM": "AMOXICILLIN + CLAVULANIC ACID",
    "FENTANYL, CAFFEINE, AND LOSARTAN": "CAFFEINE + FENTANYL + LOSARTAN",
}
SUBSTANCES = [
    *("POTASSIUM CHLORIDE", "SODIUM CHLORIDE", "CALCIUM CARBONATE", "CALCIUM", "MAGNESIUM SULFATE"),
    *("FERROUS FUMARATE", "DIMETHYL FUMARATE", "SILVER NITRATE", "CHLORAL HYDRATE", "SODIUM"),
    *("ISOSORBIDE MONONITRATE", "SODIUM OXYBATE", "CORAL CALCIUM", "NATURE MADE MAGNESIUM CITRATE"),
    *("CITRIC ACID", "SODIUM CITRATE", "TENOFOVIR ALAFENAMIDE", "INSULIN 70/30", "COLD AND FLU"),
    *("MONOPOTASSIUM PHOSPHATE", "SODIUM LAURYL SULFATE", "BACTERIOSTATIC SODIUM CHLORIDE"),
    *("BICARBONATE", "SODIUM BICARBONATE", "POTASSIUM BICARBONATE", "ISOSORBIDE DINITRATE"),
    *("OROTIC ACID", "ZINC OROTATE", "VITAMIN D", "VITAMIN D CALCIUM", "CARBON TETRACHLORIDE"),
    *("LOSARTAN WITH FOOD", "LOSARTAN, BOVINE"),
]


def test_salts_are_folded_and_substances_are_not(tmp_path):
    assert drugs_read(tmp_path, [*MOIETIES, *SUBSTANCES]) == [*MOIETIES.values(), *SUBSTANCES]


def test_synonyms_and_stop_lists_take_a_name_as_written_or_its_moiety(tmp_path):
    names = ["METOPROLOL SUCCINATE", "METOPROLOL TARTRATE", "ALBUTEROL SULFATE", "A\\NIACIN HCL"]
    synonyms = {"metoprolol succinate": "Metoprolol ER", "albuterol": "Salbutamol"}
    found = drugs_read(tmp_path, names, synonyms=synonyms, stop=["niacin"])
    assert found == ["Metoprolol ER", "METOPROLOL", "Salbutamol", "A"]


def test_a_table_of_counts_adds_up_salts(tmp_path):
    write(tmp_path, {"t.csv": "drug,Rash,Pain\nWarfarin,1,2\nWARFARIN SODIUM,3,4\nOther,9,9\n"})
    assert pv.read_contingency(tmp_path / "t.csv").loc["Warfarin"].tolist() == [4, 6]


@pytest.fixture(scope="module")
def statins(tmp_path_factory):
    """Each product has 50 reports, ten of them of myopathy, and no other drug has any."""
    rng = np.random.default_rng(0)
    lines = [(f"B{d}", f"D{d}", f"E{rng.integers(40)}") for d in rng.integers(30, size=3000)]
    products = {
        "LIPITOR": "ATORVASTATIN CALCIUM",
        "ATORVASTATIN": "ATORVASTATIN",
        "CADUET": "AMLODIPINE BESYLATE\\ATORVASTATIN CALCIUM",
        "ZOCOR": "SIMVASTATIN",
    }
    for product in products.items():
        lines += [(*product, "Myopathy" if i < 10 else f"E{rng.integers(40)}") for i in range(50)]
    cases = [{"drugs": [(brand, drug, "PS")], "effects": [pt]} for brand, drug, pt in lines]
    return pv.read_faers(write_quarter(tmp_path_factory.mktemp("statins"), "24Q1", cases))


@pytest.mark.parametrize("name", ["atorvastatin", "Lipitor", "atorvastatin calcium"])
def test_any_name_of_a_drug_finds_all_its_cases(statins, name):
    top = pv.drug_profile(statins, name).iloc[0]
    assert top[["drug", "observed", "verdict"]].tolist() == ["ATORVASTATIN", 30, "signal"]
    assert statins.cases(name, "myopathy")["ingredients"].tolist() == [1] * 20 + [2] * 10


def test_a_combination_is_the_reports_with_all_its_ingredients(statins):
    top = pv.drug_profile(statins, "caduet").iloc[0]
    assert top[["drug", "observed"]].tolist() == ["AMLODIPINE + ATORVASTATIN", 10]
    with pytest.raises(ValueError, match="'caduet' is a combination of"):
        statins.cases("caduet", "Myopathy")


def test_a_class_comes_with_each_member(statins):
    profile = pv.drug_profile(statins, ["lipitor", "zocor", "atorvastatin"])
    lines = profile[profile["effect"] == "Myopathy"].set_index("drug")["observed"]
    expected = {"ATORVASTATIN or SIMVASTATIN": 40, "ATORVASTATIN": 30, "SIMVASTATIN": 10}
    assert list(lines.items()) == list(expected.items())


def test_a_class_is_what_one_name_for_its_members_would_give():
    rng = np.random.default_rng(0)
    drugs, effects = rng.random((4000, 6)) < 0.2, rng.random((4000, 5)) < 0.1
    in_class = drugs[:, :2].any(1)
    effects[:, 0] |= in_class & (rng.random(4000) < 0.2)
    options = {"count_duplicates": True}
    found = pv.drug_profile(pv.Reports(drugs, effects, [*"ABCDEF"]), ["A", "B"], **options)
    merged = pv.Reports(np.c_[drugs[:, 2:], in_class], effects, [*"CDEF", "A or B"])
    expected = pv.drug_profile(merged, "A or B", **options)
    pd.testing.assert_frame_equal(found[:5], expected, check_categorical=False)


def test_known_pairs_match_whatever_their_salt(statins):
    scores = pv.score_ranking(pv.detect_signals(statins), [("Atorvastatin calcium", "myopathy")])
    assert scores[["positives", "sensitivity"]].tolist() == [1, 1]


def test_roles_choose_the_suspects_and_the_other_drugs_are_still_adjusted_for(tmp_path):
    rng, cases = np.random.default_rng(0), []
    for suspect in rng.integers(10, size=5000):
        has_culprit = rng.random() < (0.7 if suspect == 0 else 0.05)
        drugs = [(f"D{suspect}", "", "PS"), ("CULPRIT" if has_culprit else "INERT", "", "C")]
        bleeds = rng.random() < 0.01 + 0.3 * has_culprit
        cases.append({"drugs": drugs, "effects": [f"E{rng.integers(9)}", *["Bleeding"] * bleeds]})
    reports = pv.read_faers(write_quarter(tmp_path, "24Q1", cases), roles="PS")
    found = pv.detect_signals(reports).set_index(["drug", "effect"])
    assert found.loc[("D0", "Bleeding"), "explained_by"] == "CULPRIT"
    assert not found["signal"].any()
    assert set(found.index.levels[0]) == {f"D{suspect}" for suspect in range(10)}
    listed = reports.subset(np.arange(1, 5000, 2)).cases("D0", "Bleeding")
    assert (listed["role"] == "PS").all()
    assert set(listed["other_drugs"]) <= {"CULPRIT", "INERT"}
    with pytest.raises(ValueError, match="no report has 'culprit' in the roles"):
        pv.drug_profile(reports, "culprit")
