"""Reports that are saved, and brought up to date with later files."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gingham
from gingham import pharmacovigilance as pv
from gingham.datasets import make_reports
from report_files import content, write, write_quarter

FIXTURE = Path(__file__).parent / "saved/reports/format-3.gingham"


def assert_same(found, expected):
    assert content(found) == content(expected)
    assert found.drug_names.equals(expected.drug_names)
    assert found.other_drugs.names.equals(expected.other_drugs.names)
    assert (found.other_drugs.table != expected.other_drugs.table).nnz == 0
    for name in "info", "indications", "uses", "products":
        pd.testing.assert_frame_equal(getattr(found, name), getattr(expected, name))
    assert found.unmapped.equals(expected.unmapped)
    assert (found.dropped, found.notes) == (expected.dropped, expected.notes)


def random_quarters(folder, seed):
    """Three quarters with later versions, deletions, and brands that only some lines explain."""
    rng = np.random.default_rng(seed)

    def drug():
        number = rng.integers(12)
        ingredient = rng.choice(["", "", f"D{number}", f"d{number} HCL", f"D{number}\\D0"])
        return f"BRAND {number}", ingredient, rng.choice(["PS", "C"])

    for quarter in 1, 2, 3:
        cases = [
            {"case": case, "version": quarter, "drugs": [drug() for _ in range(rng.integers(1, 3))]}
            | {"effects": rng.choice(["Rash", "RASH", "Pain"], rng.integers(3)), "dechal": "Y"}
            | {"fda_dt": f"20240{3 * quarter}15", "event_dt": 20240110, "starts": [20240101]}
            | {"age": rng.choice(["40", "", "old"]), "occp_cod": "MD" * (quarter > 1)}
            | {"indication": rng.choice(["", "Gout"])}
            for case in rng.choice(np.arange(1, 60), 25, replace=False)
        ]
        yield write_quarter(
            folder / str(quarter), f"24Q{quarter}", cases, list(rng.integers(1, 60, 3))
        )


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    "options", [{}, {"roles": "PS", "synonyms": {"d1": "D2"}, "stop": [re.compile("d3")]}], ids=len
)
def test_quarters_added_in_any_order_give_what_reading_them_all_does(tmp_path, seed, options):
    quarters, path = list(random_quarters(tmp_path, seed)), tmp_path / "kept"
    first, *others = np.random.default_rng(seed).permutation(quarters)
    reports = pv.read_paths(first, **options)
    for quarter in *others, first:
        gingham.save(reports, path)
        assert_same(gingham.load(path), reports)
        reports = pv.read_paths(path, quarter)
    assert_same(reports, pv.read_paths(*quarters, **options))


def test_saved_reports_take_other_options(tmp_path):
    quarters = list(random_quarters(tmp_path, 0))
    gingham.save(pv.read_paths(*quarters, roles="C"), tmp_path / "kept")
    assert_same(pv.read_paths(tmp_path / "kept", roles="PS"), pv.read_paths(*quarters, roles="PS"))


def event(key, version, effect):
    patient = {"drug": [{"medicinalproduct": "A"}], "reaction": [{"reactionmeddrapt": effect}]}
    return {"safetyreportid": key, "safetyreportversion": version, "patient": patient}


def year(number, report):
    return {
        f"{number}VAERSVAX.csv": f"VAERS_ID,VAX_TYPE,VAX_NAME\n{report},MMR,Priorix\n",
        f"{number}VAERSSYMPTOMS.csv": f"VAERS_ID,SYMPTOM1\n{report},Rash\n",
    }


@pytest.mark.parametrize(
    ("old", "new", "options"),
    [
        (year(2021, 9), year(2020, 5), {"by": "name"}),
        (
            {"a.csv": "id,drug,effect,age\n1,A,Rash,\n2,B,Pain,30\n"},
            {"b.csv": "id,drug,effect,age\n1,B,Pain,40\n3,B,Rash,\n"},
            {},
        ),
        (
            {"a.json": json.dumps([event(1, 2, "Rash"), event(2, 1, "Rash")])},
            {"b.json": json.dumps([event(1, 1, "Pain"), event(2, 2, "Pain")])},
            {},
        ),
    ],
    ids=["VAERS", "listings", "openFDA"],
)
def test_other_sources_are_brought_up_to_date_too(tmp_path, old, new, options):
    old, new = write(tmp_path / "old", old), write(tmp_path / "new", new)
    gingham.save(pv.read_paths(old, **options), tmp_path / "kept")
    assert_same(pv.read_paths(tmp_path / "kept", new), pv.read_paths(old, new, **options))


def test_what_cannot_be_brought_up_to_date_says_so(tmp_path):
    quarter, *_ = random_quarters(tmp_path, 0)
    simulated, path = make_reports(300, strata=True, random_state=0).reports, tmp_path / "kept"
    gingham.save(simulated, path)
    assert_same(pv.read_paths(path), simulated)
    with pytest.raises(ValueError, match="can only be read alone"):
        pv.read_paths(path, quarter)
    gingham.save(pv.read_paths(quarter), path)
    with pytest.raises(ValueError, match="from VAERS by type cannot be added to those from FAERS"):
        pv.read_paths(path, write(tmp_path / "vaers", year(2020, 1)))
    gingham.save(gingham.FLOC(), path)
    with pytest.raises(ValueError, match="holds a model, not reports"):
        pv.read_paths(path)


FIRST = [
    {"case": 1, "drugs": [("ALFEX", "", "PS")], "effects": ["Rash"], "fda_dt": 20240201}
    | {"event_dt": 20240111, "starts": [20240101], "indication": "Gout", "sex": "F"},
    {"case": 2, "drugs": [("B", "B", "PS")], "effects": ["Pain"], "fda_dt": 20240202},
]


def test_the_first_format_still_opens_and_takes_a_quarter(tmp_path):
    """The fixture is `FIRST`, as 24Q1, read and saved."""
    assert pv.onset(gingham.load(FIXTURE), "alfex").to_dict() == {11: 10}
    later = [{"case": 3, "drugs": [("ALFEX", "ALPHA", "PS")], "effects": ["Pain"]}]
    quarters = (
        write_quarter(tmp_path / "1", "24Q1", FIRST),
        write_quarter(tmp_path / "2", "24Q2", later, [2]),
    )
    reports = pv.read_paths(FIXTURE, quarters[1])
    assert content(reports) == {11: ({"ALPHA"}, {"Rash"}), 31: ({"ALPHA"}, {"Pain"})}
    assert_same(reports, pv.read_paths(*quarters))
