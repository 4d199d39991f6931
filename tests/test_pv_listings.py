"""Reports in one file or under an agency's headings, the lists beside them, and advice."""

import io
import json
import re
import shlex
import warnings
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from commands import run
from gingham import pharmacovigilance as pv
from gingham.cli.inputs.reports import ReportFiles
from report_files import content, damaged, write

EXPECTED = {
    "1": ({"Alfa", "Beta"}, {"Rash", "Nausea"}),
    "2": ({"Beta"}, {"Rash"}),
    "3": ({"Alfa"}, {"Nausea", "Liver injury"}),
}
PAIRS = [
    (report, drug, effect)
    for report, (drugs, effects) in EXPECTED.items()
    for drug in sorted(drugs)
    for effect in sorted(effects)
]


def lines(template):
    return "".join(template.format(*pair, n=n) + "\n" for n, pair in enumerate(PAIRS))


LISTING = "case_id,drug,reaction\n" + lines("{0},{1},{2}")
DRUGS, EFFECTS = "report,drug\n" + lines("{0},{1}"), "report,effect\n" + lines("{0},{2}")


@pytest.fixture(autouse=True)
def _in_a_folder_without_warnings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        yield


def read(*texts, **options):
    files = {f"file{n}.csv": text for n, text in enumerate(texts)}
    write(Path(), files)
    return pv.read_paths(*files, **options)


def joined(mark, heading="id,drugs,reactions"):
    rows = [
        f'{report},"{mark.join(sorted(drugs))}","{mark.join(sorted(effects))}"\n'
        for report, (drugs, effects) in EXPECTED.items()
    ]
    return f"{heading}\n{''.join(rows)}"


LAYOUTS = {
    "pairs": [LISTING],
    "title": ["Line listing,,\nRun on,1 May,by the unit\n" + LISTING],
    "row numbers": [
        ",Report #,Reaction (SOC),Reaction (PT),Drug\n" + lines("{n},{0},Skin,{2},{1}")
    ],
    "semicolons": [joined(";")],
    "bars": [joined(" | ")],
    "line ends": [joined("\n• ")],
    "commas": [joined(", ")],
    "printed": [re.sub(r'"(.*?)"', r'''"['\1']"''', joined("', '"))],
    "numbered": [
        "id,Drug 1,Drug 2,AE1,AE2\n1,Alfa,Beta,Rash,Nausea\n2,Beta,,Rash,NA\n"
        "3,Alfa,-,Nausea,Liver injury\n"
    ],
    "prefixed headings": [
        "RA_Report #,PRI_Product Name,CASE_MEDDRA_PREFERRED_TERMS\n" + lines("{0},{1},{2}")
    ],
    "narratives": ["id,drug,effect,story\n" + lines('{0},{1},{2},"Ill, sore,\nthen, well"')],
    "patients on other drugs": [DRUGS, EFFECTS, "id,age,medication\n1,40,Zinc\n"],
    "merged cells": [
        "id,drug,pt\n1,Alfa,Rash\n,Beta,Nausea\n2,Beta,Rash\n3,Alfa,Nausea\n,,Liver injury\n"
    ],
    "overlapping exports": [LISTING, LISTING[: LISTING.index("2,")]],
    "effects first": [EFFECTS, DRUGS],
    "lists in two files": [joined(";", "id,drugs,x"), joined(";", "id,x,reactions")],
    "missing names": [DRUGS + "2,NA\n2,N/A\n3,null\n", EFFECTS + "2,NA\n"],
    "full stop": [DRUGS.replace("2,Beta", "2,Beta."), EFFECTS],
    "ids as floats": ["report,drug\n" + lines("{0}.0,{1}"), EFFECTS.replace("1,", "1e+00,")],
    "FAERS": [
        "primaryid,caseid,role_cod,drugname\n0,91,PS,Old\n" + lines("{0},9{0},PS,{1}"),
        "primaryid,caseid,pt\n0,91,Rash\n" + lines("{0},9{0},{2}"),
    ],
    "openFDA": [
        "safetyreportid,drugcharacterization,medicinalproduct\n" + lines("{0},1,{1}"),
        "safetyreportid,reactionmeddrapt,reactionoutcome\n" + lines("{0},{2},6"),
    ],
    "JADER": [
        "識別番号,報告回数,医薬品(一般名),医薬品(販売名)\n" + lines("{0},1,{1},Brand"),
        "識別番号,報告回数,有害事象\n" + lines("{0},1,{2}"),
    ],
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_reports(layout):
    assert content(read(*LAYOUTS[layout])) == EXPECTED


def test_marks_within_names_are_no_lists():
    names = ["INSULIN, HUMAN", "ALBUMIN, HUMAN", "Vaccine (A; B)"]
    text = "".join(f'{n},"{name}","Hepatitis, toxic"\n' for n, name in enumerate(names))
    assert read("id,drug,effect\n" + text).drug_names.tolist() == sorted(names)
    assert read("id,drug,effect\n" + text).effect_names.tolist() == ["Hepatitis, toxic"]
    assert "Alfa;Beta" in read(DRUGS + "1,Alfa;Beta\n", EFFECTS).drug_names
    assert "Alfa;Beta" in read(joined(";"), separator="none").drug_names
    assert content(read(joined(" + "), separator="+")) == EXPECTED


def test_the_usual_mark_parts_the_lists():
    reports = read(joined(", ") + '4,"Iron;Zinc, Alfa",Rash\n')
    assert content(reports) == EXPECTED | {"4": ({"Iron;Zinc", "Alfa"}, {"Rash"})}


def test_without_ids_each_line_is_a_report():
    reports = read("drugs,effects,sex\nAlfa;Beta,Rash,F\nBeta,Rash,M\n")
    assert list(content(reports).values()) == [({"Alfa", "Beta"}, {"Rash"}), ({"Beta"}, {"Rash"})]


def save_workbook(name, **sheets):
    with pd.ExcelWriter(name) as writer:
        for sheet, text in sheets.items():
            pd.read_csv(io.StringIO(text)).to_excel(writer, sheet_name=sheet, index=False)
    return name


def test_workbooks():
    pair = save_workbook("a.xlsx", one=DRUGS), save_workbook("b.xlsx", one=EFFECTS)
    assert content(pv.read_reports(*pair)) == EXPECTED
    about = "filter,value\nyear,2024\n"
    assert content(pv.read_listing(save_workbook("c.xlsx", about=about, cases=LISTING))) == EXPECTED
    reports = pv.read_paths(save_workbook("d.xlsx", who="id,age\n2,40\n", ae=EFFECTS, rx=DRUGS))
    assert content(reports) == EXPECTED
    assert reports.info["age"].fillna(0).tolist() == [0, 40, 0]


DASHBOARD = """\
Case ID,Suspect Product Names,Suspect Product Active Ingredients,Reason for Use,Reactions,Serious,\
Outcomes,Sex,Event Date,Latest FDA Received Date,Patient Age,Patient Weight,Reporter Type,\
Concomitant Product Names,Initial FDA Received Date
1,Betex;Alfex,Alfa;Beta,Rash,Rash;Nausea,Serious,Hospitalized;Died,Female,-,03-JAN-2021,57 YR,\
60 KG,Consumer,-,15-NOV-2020
2,Betex,Beta,Pain,Rash,Non-Serious,Non-Serious,Not Specified,01-MAY-2021,03-JUN-2021,6 MTH,\
Not Specified,Consumer,-,03-JUN-2021
3,Alfex,Alfa,-,Nausea;Liver injury,Serious,Other Outcomes,Male,-,03-JUN-2021,Not Specified,\
Not Specified,Healthcare Professional,Betex;Zinc,03-FEB-2021
"""


def test_the_faers_dashboard():
    assert content(read(DASHBOARD, roles="PS,SS")) == EXPECTED
    reports = read(DASHBOARD)
    assert content(reports)["3"][0] == {"Alfa", "Beta", "Zinc"}
    assert reports.unmapped.to_dict() == {"Zinc": 1}
    patients = reports.info[["age", "sex", "year", "quarter"]].to_numpy(object)
    assert np.where(pd.isna(patients), 0, patients).tolist() == [
        [57, "F", 2020, 4],
        [0.5, 0, 2021, 2],
        [0, "M", 2021, 1],
    ]
    assert reports.info["serious"].tolist() == [True, False, True]
    assert reports.cases("Alfa", "Nausea")["outcome"].tolist() == [
        "died; hospitalized",
        "other serious",
    ]
    assert reports.info["Reporter Type"].tolist()[1:] == ["Consumer", "Healthcare Professional"]
    assert reports.indicated().sum() == 2
    assert read(DASHBOARD, drug="suspect product names").drug_names.tolist() == ["Alfex", "Betex"]


EUDRAVIGILANCE = """\
EU Local Number,Report Type,EV Gateway Receipt Date,Patient Age Group,\
Patient Age Group (as per reporter),Parent Child Report,Patient Sex,\
Reaction List PT (Duration \u2013 Outcome - Seriousness Criteria),\
Suspect/interacting Drug List (Drug Char - Indication PT - Action taken - \
[Duration - Dose - Route]),\
Concomitant/Not Administered Drug List (Drug Char - Indication PT - Action taken - \
[Duration - Dose - Route]),ICSR Form
1,Spontaneous,2021-03-04 00:00:00,18-64 Years,Adult,No,Female,\
"Rash (2d - Fatal - Results in Death, Life Threatening),<BR><BR>Nausea (n/a - Unknown - )",\
"ALFEX 5 MG (ORAL) [Alfa] (S - Rash - Drug withdrawn - [22d - 5mg - Oral use - More in ICSR]),\
<BR><BR>[Beta] (I - n/a - Unknown - [n/a - 1{DF} - n/a])",Not reported,link
2,Spontaneous,2021-07-04 00:00:00,Not Specified,Not Specified,No,Not Specified,\
Rash (n/a - Not Recovered/Not Resolved - ),Beta (S - n/a - n/a - [n/a - n/a - n/a]),\
Not reported,link
3,Spontaneous,2022-01-04 00:00:00,More than 85 Years,Elderly,No,Male,\
"Nausea (n/a - Unknown - ),<BR><BR>Liver injury (1wk - Unknown - \
Caused/Prolonged Hospitalisation)",\
[Alfa] (S - n/a - n/a - [n/a - n/a - n/a]),\
"DUO [Iron, Zinc] (C - n/a - n/a - [n/a - n/a - n/a])",link
"""


def test_eudravigilance():
    assert content(read(EUDRAVIGILANCE, roles="PS,I")) == EXPECTED
    reports = read(EUDRAVIGILANCE)
    assert content(reports)["3"][0] == {"Alfa", "Iron, Zinc"}
    columns = ["age_group", "year", "serious", "died", "hospitalized"]
    assert reports.info[columns].fillna("").to_numpy().tolist() == [
        ["18-64 Years", 2021, True, True, False],
        ["", 2021, False, False, False],
        ["More than 85 Years", 2022, True, False, True],
    ]
    assert reports.indications.to_numpy().tolist() == [[0, "Alfa", "Rash"]]


def event(report, **fields):
    drugs, effects = EXPECTED[report]
    patient = {
        "patientonsetage": "18",
        "patientonsetageunit": "802",
        "patientsex": "2",
        "drug": [{"medicinalproduct": f"{name}ex.", "drugcharacterization": "1"} for name in drugs],
        "reaction": [{"reactionmeddrapt": name, "reactionoutcome": "6"} for name in effects],
    }
    for drug in patient["drug"] if report == "1" else ():
        drug["activesubstance"] = {"activesubstancename": drug["medicinalproduct"][:4]}
    return {"safetyreportid": report, "serious": "2", "patient": patient, **fields}


def test_openfda_as_served_downloaded_or_a_record_a_line():
    later = event("2", safetyreportversion="2", serious="1", receivedate="20200501")
    events = [event("1"), later, event("2"), event("3")]
    write(Path(), {"lines.jsonl": "\n".join(map(json.dumps, events))})
    Path("parts").mkdir()
    for number, part in enumerate([events[:2], events[2:]]):
        with zipfile.ZipFile(f"parts/drug-event-{number}.json.zip", "w") as archive:
            archive.writestr("events.json", json.dumps({"meta": {}, "results": part}, indent=1))
    for reports in pv.read_listing("lines.jsonl"), pv.read_paths("parts"):
        assert content(reports) == EXPECTED
        assert reports.dropped == {"replaced by a later version": 1}
        assert reports.info["serious"].tolist() == [False, True, False]
        assert reports.info.loc[1, ["age", "sex", "year", "quarter"]].tolist() == [
            1.5,
            "F",
            2020,
            2,
        ]


@pytest.mark.parametrize(
    ("heading", "cells", "column", "values"),
    [
        ("Patient Age", ["57 YR", "6 months", "Not Specified"], "age", [57, 0.5, None]),
        ("age,age_cod", ["57,YR", "6,MON", "4,DEC"], "age", [57, 0.5, 40]),
        ("Age,Age Units", ["57,Year(s)", "6,Month(s)", ",Not Available"], "age", [57, 0.5, None]),
        ("Age (months)", ["18", "6", "2 years"], "age", [1.5, 0.5, 2]),
        ("age", ["18-64 Years", "Unknown", "65+"], "age_group", ["18-64 Years", None, "65+"]),
        ("Patient Sex", ["Female", "m", "Not Specified"], "sex", ["F", "M", None]),
        ("Date received", ["01/04/2020", "25/12/2020", ""], "quarter", [2, 4, None]),
        ("Date received", ["01/04/2020", "12/25/20", "2020"], "quarter", [1, 4, None]),
        ("Date received", ["01/04/2020", "02/05/2021", ""], "year", [2020, 2021, None]),
        ("date", ["01.04.2020", "02.01.2020", "44166"], "quarter", [2, 1, 4]),
        ("report_date", ["20200401", "202012", "4 July 2020"], "quarter", [2, 4, 3]),
        ("quarter", ["2020Q1", "Q2 2021", "3"], "quarter", [1, 2, 3]),
        ("quarter", ["2020Q1", "Q2 2021", "3"], "year", [2020, 2021, None]),
        ("serious", ["1", "0", ""], "serious", [True, False, False]),
        ("Seriousness", ["Non-serious", "Hospitalisation", "Yes"], "serious", [False, True, True]),
        ("died,hospitalised", ["Y,N", "N,N", "N,Y"], "serious", [True, False, True]),
        ("DIED,HOSPITAL", [",Y", ",", "Y,"], "serious", [True, False, True]),
        ("hospital", ["North", "South", "North"], "hospital", ["North", "South", "North"]),
        ("outc_cod", ["DE", "", "HO;OT"], "serious", [True, False, True]),
        ("outcome", ["Fatal", "Recovered", "non-fatal"], "died", [True, False, False]),
    ],
)
def test_patients_in_a_file_of_their_own_or_in_the_listing(heading, cells, column, values):
    patients = f"Case ID,{heading}\n" + "".join(f"{n},{cell}\n" for n, cell in enumerate(cells, 1))
    listing = "".join(f"{n},{drug},{effect},{cells[int(n) - 1]}\n" for n, drug, effect in PAIRS)
    for reports in read(DRUGS, EFFECTS, patients), read(f"id,drug,effect,{heading}\n{listing}"):
        assert reports.info[column].astype(object).replace({np.nan: None}).tolist() == values


def test_what_is_not_used_is_said():
    reports = read(DRUGS, EFFECTS, "id,Alter,date\n1,40,01/04/2020\n2,50,02/05/2020\n")
    assert "quarter" not in reports.info
    for note in ("2 of the 3 reports", "age, sex or year: 'Alter'", "cannot be told apart"):
        assert note in repr(reports)
    with pytest.warns(UserWarning, match="most of the column 'age' cannot be read as ages"):
        read("id,drug,effect,age\n" + "".join(f"{n},Alfa,Rash,{9000 + n}\n" for n in range(20)))


@pytest.mark.parametrize(
    "stop",
    [
        "Nausea\n# Not a reaction\nLIVER*\n",
        "term,code\nNausea,1001\nLiver injury,1002\n",
        '"","x"\n"1","Nausea"\n"2","Liver injury"\n',
        "Nausea\nLiver injury,too common\n",
        "Nausea;;\nLiver injury;;\n",
        "Nausea,Liver injury\n",
        "Rash, pustular\nNausea\n* injury\n",
        ["nausea", re.compile("^Liver")],
    ],
)
def test_stop_lists(stop):
    if isinstance(stop, str):
        stop = write(Path(), {"stop.csv": stop}) / "stop.csv"
    assert read(LISTING, stop=stop).effect_names.tolist() == ["Rash"]


@pytest.mark.parametrize(
    "text",
    [
        "name,preferred,\nBeta,Alfa,\n",
        "name,preferred,note\nBeta,Alfa,brand\n",
        "preferred,name\nAlfa,Beta\n",
        '"","a","b"\n"1","Beta","Alfa"\n',
        "name,code,generic\nBeta,17,Alfa\n",
        "Beta,Alfa,,\nX,Y,17,brand\nZ,Y,18,brand\n",
        "Beta,Gamma\nGamma,Alfa\n",
    ],
)
def test_synonym_files(text):
    write(Path(), {"synonyms.csv": text})
    assert read(LISTING, synonyms="synonyms.csv").drug_names.tolist() == ["Alfa"]


def test_lists_that_do_nothing_say_so():
    with pytest.warns(UserWarning, match="stop list matches no drug or effect: 'Liver'"):
        read(LISTING, stop=["Liver"])
    with pytest.warns(UserWarning, match="rename nothing.*goes first"):
        read(LISTING, synonyms={"Alfanium": "Alfa"})
    assert "match nothing: 1 ('Liver')" in repr(read(LISTING, stop=["Liver", "Rash"]))


def test_the_encoding_holds_for_every_file():
    files = {
        "listing.csv": LISTING.replace("Rash", "発疹").replace("Beta", "薬"),
        "stop.txt": "発疹\n",
        "synonyms.csv": "薬,Gamma\n",
        "known.csv": "薬,Nausea\n",
    }
    for name, text in files.items():
        Path(name).write_bytes(text.encode("cp932"))
    options = {"stop": "stop.txt", "synonyms": "synonyms.csv", "encoding": "cp932"}
    given = ReportFiles([Path("listing.csv")], options)
    assert content(given.reports())["1"] == ({"Alfa", "Gamma"}, {"Nausea"})
    assert given.references(Path("known.csv"), None)[0].to_numpy().tolist() == [["Gamma", "Nausea"]]


@pytest.mark.parametrize(
    "text",
    [
        "drug,effect,groundTruth\nAlfa,Rash,1\nBeta,Rash,0\n",
        "exposureId,exposureName,outcomeName,type\n"
        "1,Alfa,Rash,Positive\n0,Beta,Rash,Negative control\n",
        "Alfa,Rash,TRUE\nBeta,Rash,FALSE\n",
    ],
)
def test_a_reference_sets_own_verdicts_are_believed(text):
    known = write(Path(), {"known.csv": text}) / "known.csv"
    positives, negatives = ReportFiles([], {}).references(known, None)
    assert positives.to_numpy().tolist() == [["Alfa", "Rash"]]
    assert negatives.to_numpy().tolist() == [["Beta", "Rash"]]


COUNTS = "Alfa,Rash,3\nAlfa,Nausea,4\nBeta,Rash,5\nBeta,Liver injury,1\n"
WIDE = ",Alfa,Beta\nRash,3,5\nNausea,4,0\nLiver injury,0,1\n"
ADVICE = {
    "no header": [lines("{n}${0}$7${1}$Suspect"), lines("{n}${0}$$$${2}")],
    "other headings": ["Meldung,Arzneimittel,Nebenwirkung\n" + lines("{0},{1},{2}")],
    "other id": ["Ref,drug,effect\n" + lines("{0},{1},{2}")],
    "two drug columns": ["id,drug,product,effect\n" + lines("{0},{1},X,{2}")],
    "long counts": ["drug,effect,n\n" + COUNTS],
    "long counts, other headings": ["var1,var2,N\n" + COUNTS],
    "long counts, no header": [COUNTS],
    "wide counts": [WIDE],
}


@pytest.mark.parametrize("case", ADVICE)
def test_following_the_advice_gives_the_right_result(case):
    files = {f"file{n}.txt": text for n, text in enumerate(ADVICE[case])}
    write(Path(), files)
    line = ["signals", *files, "--json"]
    n_refusals = 1 + ("counts" in case and case != "long counts")
    for _ in range(n_refusals):
        advice = re.split(r"\. Its columns| or --| if ", run(line, 1))[0]
        line += shlex.split(advice[advice.index(" --") :])
    size = run([*line, *([] if "counts" in case else ["--no-profiles"])])["inputs"][0]["size"]
    assert size == ("2 drugs x 3 effects" if "counts" in case else "3 reports, 2 drugs, 3 effects")


def test_advice_about_tables_names_only_this_commands_flags():
    write(Path(), {"t.csv": "effect" + WIDE.replace("4", "<5")})
    assert "--" not in run(["signals", "t.csv", "--table"], 1)
    save_workbook("t.xlsx", first="effect" + WIDE, second="effect,A\nRash,1\nCough,2\n")
    assert "--part" in run(["signals", "t.xlsx", "--table"], 1)
    found = run(["signals", "t.xlsx", "--table", "--part", "first", "--json"])
    assert found["inputs"][0]["size"] == "2 drugs x 3 effects"


def test_following_a_note_splits_the_lists():
    write(Path(), {"drug.csv": DRUGS + "1,Alfa;Beta\n", "effect.csv": EFFECTS})
    line = ["signals", ".", "--json", "--no-profiles"]
    (note,) = run(line)["inputs"][0]["notes"]
    found = run([*line, *shlex.split(note[note.index(" --") :])])
    assert found["inputs"][0]["size"] == "3 reports, 2 drugs, 3 effects"


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", ["pairs", "dashboard", "EudraVigilance", "openFDA"])
def test_damaged_listings_are_read_or_refused_by_name(kind):
    texts = {"pairs": LISTING, "dashboard": DASHBOARD, "EudraVigilance": EUDRAVIGILANCE}
    text = texts.get(kind, json.dumps([event(report) for report in EXPECTED]))
    name, rng, refusals = "file.csv" if kind in texts else "file.json", np.random.default_rng(0), []
    for _ in range(20):
        try:
            assert len(pv.read_listing(write(Path(), {name: damaged(text, rng)}) / name))
        except ValueError as error:
            refusals.append(str(error))
    assert [text for text in refusals if not text.startswith((name, "no report"))] == []


@pytest.mark.parametrize(
    ("texts", "options", "message"),
    [
        ([DRUGS], {}, "give a drug file and an effect file together"),
        ([LISTING], {"drug": "brand"}, "no column 'brand'. Its columns are 1 'case_id', 2 'drug'"),
        ([LISTING], {"report": 9}, "no column '9'"),
        ([LISTING], {"roles": "PS"}, "do not give the drugs' roles"),
        (["case_id,drug,reaction\n"], {}, "nothing is below the header"),
        ([LISTING.replace("2,", "1.23457E+11,")], {}, "line 6: a spreadsheet has rounded"),
        ([DRUGS, EFFECTS, "id,age\nA1,40\n"], {}, "names none of the reports"),
    ],
)
def test_refusals_name_the_cause(texts, options, message):
    with pytest.raises(ValueError, match=message):
        read(*texts, **options)
