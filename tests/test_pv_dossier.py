"""The parts of a drug's dossier, against counts made by hand."""

import numpy as np
import pandas as pd
import pytest

from gingham import pharmacovigilance as pv
from gingham.pharmacovigilance._subgroups import subgroups
from report_files import MEDDRA, write, write_quarter

ALPHA, BETA = ("Alfex", "ALPHA SODIUM", "PS"), ("BETA", "BETA", "PS")
CASES = [
    {"drugs": [ALPHA], "effects": ["Rash"], "age": 60, "sex": "F", "occp_cod": "MD"}
    | {"event_dt": 20240111, "starts": [20240105, 20240101], "dechal": "Y", "indication": "Gout"},
    {"drugs": [(*ALPHA[:2], "C"), BETA, (*ALPHA[:2], "SS")], "effects": ["Rash"], "age": 10}
    | {"event_dt": 20240121, "starts": [20240101], "reporter_country": "UNITED STATES"},
    {"drugs": [ALPHA], "effects": ["Rash"], "event_dt": 202401, "starts": [20240101]},
    {"drugs": [ALPHA], "effects": ["Rash"], "event_dt": 20231201, "starts": [20240101]},
    {"drugs": [ALPHA], "effects": ["Pain"], "event_dt": 20240101, "starts": [20240101]},
    {"drugs": [BETA], "effects": ["Pain"], "age": 80, "sex": "F", "reporter_country": "US"},
]


@pytest.fixture
def reports(tmp_path):
    return pv.read_faers(write_quarter(tmp_path, "24Q1", CASES))


def test_cases_show_how_the_drug_was_used(reports):
    cases = reports.cases("alfex", "Rash")[["role", "dechallenge", "onset_days", "indication"]]
    assert cases[:2].astype(object).where(cases.notna(), "").to_numpy().tolist() == [
        ["PS", "positive", 10, "Gout"],
        ["SS", "", 20, ""],
    ]


def test_onset_needs_two_whole_dates_in_order(reports):
    assert pv.onset(reports, "alpha", "rash").to_dict() == {11: 10, 21: 20}
    assert pv.onset(reports.subset([4, 5, 1]), "alpha").to_dict() == {51: 0, 21: 20}
    assert pv.onset(reports, ["alpha", "beta"], "pain").to_dict() == {51: 0}
    with pytest.raises(ValueError, match="no times to onset"):
        pv.onset(pv.Reports(np.eye(2), np.eye(2)), 0)


def test_onset_from_vaers_and_from_listings(tmp_path):
    files = {
        "2020VAERSDATA.csv": "VAERS_ID,STATE,NUMDAYS\n1,OH,3\n2,FR,\n",
        "2020VAERSVAX.csv": "VAERS_ID,VAX_TYPE\n1,MMR\n2,MMR\n",
        "2020VAERSSYMPTOMS.csv": "VAERS_ID,SYMPTOM1\n1,Rash\n2,Rash\n",
        "NonDomesticVAERSVAX.csv": "VAERS_ID,VAX_TYPE\n3,MMR\n",
        "NonDomesticVAERSSYMPTOMS.csv": "VAERS_ID,SYMPTOM1\n3,Rash\n",
    }
    vaers = pv.read_vaers(write(tmp_path, files))
    assert pv.onset(vaers, "MMR").to_dict() == {1: 3}
    assert vaers.info["country"].tolist() == ["US", "foreign", "foreign"]
    lines = "id,drug,reaction,Start date,Event date\n7,A,Rash,30/01/2024,14/02/2024\n"
    listing = pv.read_listing(write(tmp_path, {"listing.csv": lines}) / "listing.csv")
    assert pv.onset(listing, "A").to_dict() == {"7": 15}


def test_the_cases_are_described_against_the_rest(reports):
    medians = "35 (quartiles 22.5 to 47.5) in cases, 80 (quartiles 80 to 80) in others"
    table = pv.describe(reports, "alpha", "rash").set_index(["characteristic", "value"])
    counts = {line: tuple(n) for line, n in table[["cases", "others"]].fillna(-1).iterrows()}
    expected = {
        ("reports", "all"): (4, 2),
        ("sex", "F"): (1, 1),
        ("sex", "unknown"): (3, 1),
        ("age", "under 18"): (1, 0),
        ("age", "75 and over"): (0, 1),
        ("age", f"known: median {medians}"): (2, 1),
        ("country", "US"): (1, 1),
        ("reporter", "MD"): (1, 0),
        ("role", "PS"): (3, -1),
        ("indication", "Gout"): (1, -1),
        ("also taken", "BETA"): (1, -1),
    }
    assert {line: counts[line] for line in expected} == expected
    assert table.loc[("sex", "F"), ["cases_percent", "others_percent"]].tolist() == [25, 50]
    assert pv.describe(reports, "alpha")["cases"][0] == 5


def test_a_subgroup_is_compared_within_itself():
    rng, n = np.random.default_rng(0), 8000
    info = pd.DataFrame({"sex": rng.choice(["F", "M"], n), "age": rng.integers(18, 90, n)})
    drug = rng.integers(8, size=n)
    effects = (
        rng.random((n, 1)) < 0.05 + 0.2 * ((drug == 0) & (info["sex"] == "F")).to_numpy()[:, None]
    )
    reports = pv.Reports(np.eye(8)[drug], effects, info=info)
    lines = subgroups(reports, 0, [0], count_duplicates=True).set_index("subgroup")
    assert lines.index.tolist() == ["all", "female", "male", "18 to 64", "65 and over"]
    figures = ["observed", "adjusted_ratio", "ror", "ror_lower"]
    for name, mask in ("male", info["sex"] == "M"), ("65 and over", info["age"] >= 65):
        afresh = pv.drug_profile(reports.subset(mask), 0, count_duplicates=True).loc[0, figures]
        assert lines.loc[name, figures].tolist() == pytest.approx(afresh.tolist(), rel=0.02)


def test_omega_is_norens():
    rng = np.random.default_rng(0)
    drugs = rng.random((20_000, 4)) < 0.2
    a, b = drugs[:, :2].T
    effect = rng.random(20_000) < 0.01 + 0.02 * a + 0.3 * (a & b)
    line = pv.interactions(pv.Reports(drugs, effect[:, None]), count_duplicates=True).iloc[0]
    risks = [effect[mask].mean() for mask in (~a & ~b, a & ~b, ~a & b)]
    neither, first, second = (risk / (1 - risk) for risk in risks)
    expected = (a & b).sum() * (1 - 1 / (max(neither, first) + max(neither, second) - neither + 1))
    assert line["omega"] == pytest.approx(np.log2((effect[a & b].sum() + 0.5) / (expected + 0.5)))
    assert 0 < line["omega025"] < line["omega"]


@pytest.mark.parametrize(
    ("level", "expected"),
    [
        ("hlt", {"Spots": ["Rash"], "Welts": ["Rash"], "Heats": ["Fever"], "Aches": ["Pain"]}),
        ("hlgt", {"Surface": ["Rash"], "Defence": ["Rash"], "Feeling": ["Fever", "Pain"]}),
        ("soc", {"Skin": ["Rash"], "General": ["Fever", "Pain"]}),
        ("smq-narrow", {"Allergy": ["Rash"], "Any upset": ["Rash"]}),
        ("smq-broad", {"Allergy": ["Fever", "Rash"], "Any upset": ["Fever", "Rash"]}),
    ],
)
def test_meddra_gives_groups_at_each_level(tmp_path, level, expected):
    groups = pv.read_meddra(write(tmp_path, MEDDRA, lambda text: text.replace("\n", "\r\n")), level)
    assert groups.groupby("group")["term"].agg(sorted).to_dict() == expected


def test_files_that_are_not_meddra_are_refused(tmp_path):
    with pytest.raises(ValueError, match=r"has no mdhier\.asc"):
        pv.read_meddra(tmp_path)
    with pytest.raises(ValueError, match=r"mdhier\.asc, line 1: expected a code"):
        pv.read_meddra(write(tmp_path, {"mdhier.asc": "term,class\n"}))
    with pytest.raises(ValueError, match="level must be one of"):
        pv.read_meddra(tmp_path, "llt")


def test_a_file_of_meddra_is_no_list_of_groups(tmp_path):
    reports = pv.Reports(np.eye(2), np.eye(2), None, ["Rash", "Pain"])
    with pytest.raises(ValueError, match="several levels"):
        pv.detect_signals(reports, groups=write(tmp_path, MEDDRA))
