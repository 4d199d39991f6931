"""Long files, FAERS, VAERS and published tables, as agencies and people save them."""

import gzip
import json
import shutil
import zipfile

import numpy as np
import pandas as pd
import pytest

from gingham import pharmacovigilance as pv
from report_files import content, damaged, write

LONG = {
    "drug.csv": "report,drug\n007,Nabumetone\n007,Aspirin\n7, aspirin \n7,Aspirin\n9,Zinc\n",
    "effect.csv": "report,effect\n7,Rash\n007,007\n7,Rash\n8,Rash\n",
}
CLEAN = {"007": ({"Nabumetone", "Aspirin"}, {"007"}), "7": ({"Aspirin"}, {"Rash"})}

FAERS = {
    "old/DEMO12Q3.TXT": "ISR$CASE$FDA_DT$AGE$AGE_COD$GNDR_COD\n"
    "501$1$20120701$6$MON$M$\n502$1$20120801$7$MON$M$\n503$2$20120702$4$DEC$F$\n504$3$$U$$UNK$\n",
    "old/DRUG12Q3.TXT": "ISR$ROLE_COD$DRUGNAME\n"
    '501$PS$OLD$\n502$PS$Advil.$\n502$C$5" GAUZE$\n503$PS$ADVIL$\n504$PS$ibuprofen$\n',
    "old/REAC12Q3.TXT": "ISR$PT\n501$RASH$\n502$RASH$\n503$RASH$\n504$COUGH$\n",
    "new/ASCII/DEMO20Q1.txt": "primaryid$caseid$caseversion$fda_dt$age$age_cod$sex\n"
    "29$2$9$20200301$41$YR$F\n210$2$10$20200201$42$YR$F\n41$4$1$20200101$$$\n51$5$1$20200101$$$\n",
    "new/ASCII/DRUG20Q1.txt": "primaryid$caseid$role_cod$drugname$prod_ai\n"
    "29$2$PS$OLD$OLDINE\n210$2$PS$ADVIL$IBUPROFEN\n210$2$SS$MOTRIN$IBUPROFEN\n"
    "41$4$PS$ADVIL$IBUPROFEN\n51$5$C$ZINC$ZINC\n",
    "new/ASCII/REAC20Q1.txt": "primaryid$caseid$pt\n"
    "29$2$Rash\n210$2$Rash\n210$2$Rash\n41$4$Rash\n51$5$Rash\n",
    "new/Deleted/ADR20Q1DeletedCases.txt": " \n4\n99\n",
}

VAERS = {
    "2001VAERSDATA.csv": "VAERS_ID,RECVDATE,AGE_YRS,CAGE_YR,CAGE_MO,SEX,SYMPTOM_TEXT\n"
    '0000011,01/02/2001,,0,.5,F,"Sore,\nthen well"\n'
    "0000012,12/31/2000,70.0,,,U,\n0000013,01/03/2001,,,,M,\n",
    "2001VAERSVAX.csv": "VAERS_ID,VAX_TYPE,VAX_NAME\n"
    '0000011,RV5,"ROTAVIRUS, ORAL"\n0000012,FLU3,FLU (A)\n0000012,FLU3,FLU (B)\n0000013,TD,TD\n',
    "2001VAERSSYMPTOMS.csv": "VAERS_ID,SYMPTOM1,SYMPTOMVERSION1,SYMPTOM2\n"
    "000011,Rash,8.1,Cough\n000011,Pain,8.1,\n000012,Rash,8.1,\n",
}


HABITS = {
    "clean": str,
    "byte-order mark": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "semicolons": lambda text: text.replace(",", ";").replace("$", ";").replace("S; O", "S, O"),
    "title": lambda text: "Exported reports\n\n" + text,
    "blank rows": lambda text: text.replace("\n0", "\n\n0").replace("\n5", "\n\n5") + "\n\n",
    "no last newline": str.rstrip,
}


@pytest.mark.parametrize("habit", HABITS)
@pytest.mark.parametrize("files", [LONG, FAERS, VAERS], ids=["long", "FAERS", "VAERS"])
def test_saving_habits_change_nothing(tmp_path, files, habit):
    clean = pv.read_paths(write(tmp_path / "clean", files))
    found = pv.read_paths(write(tmp_path / "saved", files, HABITS[habit]))
    assert content(found) == content(clean)
    pd.testing.assert_frame_equal(found.info, clean.info)


def test_long_files_keep_names_and_count_what_they_drop(tmp_path):
    reports = pv.read_reports(*(write(tmp_path, LONG) / name for name in LONG))
    assert content(reports) == CLEAN
    assert reports.dropped == {"no drug": 1, "no effect": 1}
    assert reports.drug_names.tolist() == ["Aspirin", "Nabumetone"]
    assert "1 dropped: no drug" in repr(reports)


@pytest.mark.parametrize(
    "drugs",
    [
        "007,Nabumetone\n007,Aspirin\n7,Aspirin\n",
        "Drug name,Case ID\nNabumetone,007\nAspirin,007\nAspirin,7\n",
        ",report,drug\n0,007,Nabumetone\n1,007,Aspirin\n2,7,Aspirin\n",
        "patient,substance taken\n007,Nabumetone\n007,Aspirin\n7,Aspirin\n",
        "report,drug\n007,Nabumetone\n007,Aspirin\nreport,drug\n7,Aspirin\n",
        "report,drug,\n007,Nabumetone,\n007,Aspirin,\n7,Aspirin,\n7,,\n",
    ],
)
def test_long_files_in_other_layouts(tmp_path, drugs):
    reports = pv.read_paths(write(tmp_path, LONG | {"drug.csv": drugs}))
    assert content(reports) == CLEAN
    assert reports.dropped == {"no drug": 1}


def test_synonyms_and_stop_lists_from_python_or_files(tmp_path):
    write(tmp_path, LONG | {"map.csv": "nabumetone,ASPIRIN\n", "stop.txt": "RASH\n"})
    for synonyms, stop in [
        ({"nabumetone": "ASPIRIN"}, ["RASH"]),
        (tmp_path / "map.csv", tmp_path / "stop.txt"),
    ]:
        reports = pv.read_paths(tmp_path, synonyms=synonyms, stop=stop)
        assert content(reports) == {"007": ({"ASPIRIN"}, {"007"})}
        assert reports.dropped["every effect is on the stop list"] == 1


def test_a_folder_brings_its_information(tmp_path):
    write(tmp_path, LONG | {"info.csv": "report;Age;Gender\n7;0,5;f\n007;NA;\n"})
    (tmp_path / "year.csv.gz").write_bytes(gzip.compress(b"report,year\n007,1999\n7,2000\n"))
    info = pv.read_paths(tmp_path).info.set_index("id")
    assert info.loc["7"].to_dict() == {"age": 0.5, "sex": "F", "year": 2000}
    assert info.loc["007"].isna().tolist() == [True, True, False]


def test_faers_keeps_the_latest_version_of_each_standing_case(tmp_path):
    reports = pv.read_faers(write(tmp_path, FAERS))
    assert content(reports) == {
        502: ({"IBUPROFEN", '5" GAUZE'}, {"Rash"}),
        504: ({"IBUPROFEN"}, {"COUGH"}),
        210: ({"IBUPROFEN"}, {"Rash"}),
        51: ({"ZINC"}, {"Rash"}),
    }
    assert reports.dropped == {"on a deletion list": 1, "replaced by a later version": 3}
    assert reports.unmapped.to_dict() == {'5" GAUZE': 1}
    assert reports.info["age"].tolist() == pytest.approx([7 / 12, np.nan, 42, np.nan], nan_ok=True)
    assert reports.info["sex"].fillna("").tolist() == ["M", "", "F", ""]
    assert reports.info["year"].tolist() == [2012, 2012, 2012, 2020]


def test_faers_roles(tmp_path):
    reports = pv.read_faers(write(tmp_path, FAERS), roles=["ps", "SS"])
    assert reports.drug_names.tolist() == ["IBUPROFEN"]
    assert reports.dropped["no drug in the role PS or SS"] == 1
    with pytest.raises(ValueError, match="roles must be among"):
        pv.read_faers(tmp_path, roles="suspect")


def test_faers_zipped_repeated_reordered_or_without_demo(tmp_path):
    expected = content(pv.read_faers(write(tmp_path, FAERS)))
    zips = [shutil.make_archive(tmp_path / name, "zip", tmp_path / name) for name in ("new", "old")]
    assert content(pv.read_paths(*zips)) == content(pv.read_faers(zips)) == expected
    assert content(pv.read_faers(tmp_path)) == expected
    (tmp_path / "new/ASCII/DEMO20Q1.txt").unlink()
    assert content(pv.read_faers(tmp_path / "old", tmp_path / "new")) == expected


def test_faers_outcomes_indications_and_quarters(tmp_path):
    files = FAERS | {
        "new/ASCII/DRUG20Q1.txt": "primaryid$caseid$drug_seq$role_cod$drugname$prod_ai\n"
        "29$2$1$PS$OLD$OLDINE\n210$2$1$PS$ADVIL$IBUPROFEN\n210$2$2$C$ZINC$ZINC\n"
        "51$5$1$C$ZINC$ZINC\n",
        "new/ASCII/INDI20Q1.txt": "primaryid$caseid$indi_drug_seq$indi_pt\n"
        "29$2$1$Rash\n210$2$2$RASH\n210$2$1$Pain\n210$2$9$Rash\n51$5$1$Cough\n",
        "new/ASCII/OUTC20Q1.txt": "primaryid$caseid$outc_cod\n210$2$HO\n210$2$DE\n"
        "29$2$LT\n7$7$DS\n",
    }
    reports = pv.read_faers(write(tmp_path, files))
    info = reports.info.set_index("id")
    assert info["quarter"].to_dict() == {502: 3, 504: 3, 210: 3, 51: 1}
    assert info.index[info["serious"]].tolist() == [210]
    assert reports.cases("zinc", "rash")["outcome"].tolist() == ["died; hospitalized", ""]
    assert "count as not serious: 1" in repr(reports)
    assert reports.indications.to_numpy().tolist() == [
        [2, "ZINC", "RASH"],
        [2, "IBUPROFEN", "Pain"],
        [3, "ZINC", "Cough"],
    ]
    indicated = pd.DataFrame(
        reports.indicated().toarray(), reports.drug_names, reports.effect_names
    )
    assert indicated.loc["ZINC", "Rash"] == indicated.to_numpy().sum() == 1
    assert pv.read_faers(tmp_path, roles="PS").indicated().nnz == 0


def test_faers_is_utf8_and_survives_other_bytes(tmp_path):
    drugs = "primaryid$role_cod$drugname\n11$PS$Tisane dorée\n21$PS$TISANE DORÉE\n"
    write(tmp_path, {"DRUG23Q1.txt": drugs, "REAC23Q1.txt": "primaryid$pt\n11$Rash\n21$Rash\n"})
    assert pv.read_faers(tmp_path, synonyms={"tisane dorée": "TEA"}).drug_names.tolist() == ["TEA"]
    (tmp_path / "DRUG23Q1.txt").write_bytes(drugs.encode("cp1252"))
    assert "not utf-8 (try `encoding='cp1252'`): 2" in repr(pv.read_faers(tmp_path))
    assert pv.read_faers(tmp_path, encoding="cp1252").drug_names.str.lower().tolist() == [
        "tisane dorée"
    ]


def quarter(folder, third, ending=""):
    """Six reports, of which the third and fourth have the lines given."""
    lines = [f"100{n}$PS${name}$10 MG{ending}\n" for n, name in enumerate("ABABAB", 1)]
    drugs = "".join(["isr$role_cod$drugname$dose\n", *lines[:2], third, *lines[4:]])
    effects = "isr$pt\n" + "".join(f"100{n}$Rash\n" for n in range(1, 7))
    return pv.read_faers(write(folder, {"DRUG11Q2.TXT": drugs, "REAC11Q2.TXT": effects}))


@pytest.mark.parametrize(
    ("lines", "ending"),
    [
        ("1003$PS$A$10 MG$1004$PS$B$10 MG$\n", "$"),
        ("1003$PS$A$10 MG1004$PS$B$10 MG\n", ""),
        ("1003$PS$A$1004$PS$B$\n", ""),
        ("1003$PS$A$10$MG\n1004$PS$B$10 MG\n", ""),
        ("1003$PS$A\n1004$PS$B$10 MG\n", ""),
        ("1003$PS$\nA$10 MG\n1004$PS$B$10 MG\n", ""),
    ],
)
def test_broken_lines_are_repaired_and_counted(tmp_path, lines, ending):
    reports = quarter(tmp_path, lines, ending)
    assert [drugs for drugs, _ in content(reports).values()] == [{name} for name in "ABABAB"]
    assert reports.notes == ["broken lines repaired: 1 (first: DRUG11Q2.TXT, line 4)"]


@pytest.mark.parametrize("line", ["1003$PS$US$ A$10 MG", "1003$A$10 MG", "x$PS$A$10 MG", "1003"])
def test_lines_whose_fields_may_have_shifted_are_dropped_and_counted(tmp_path, line):
    reports = quarter(tmp_path, f"{line}\n1004$PS$B$10 MG\n")
    assert reports.drug_names.tolist() == ["A", "B"]
    assert reports.dropped == {"no drug": 1}
    assert reports.notes == ["broken lines dropped: 1 (first: DRUG11Q2.TXT, line 4)"]


@pytest.mark.parametrize("line", ["1003$A\n", "x$PS$A$10 MG\n"])
def test_a_mostly_broken_file_is_refused(tmp_path, line):
    with pytest.raises(ValueError, match=r"DRUG11Q2.TXT, line 4: .*5 of 9 lines are broken"):
        quarter(tmp_path, line * 5)


def test_a_stray_quotation_mark_loses_no_report(tmp_path):
    vaccines = 'VAERS_ID,VAX_LOT,VAX_TYPE\n11,"A1,RV5\n12,B2,FLU3\n13,C3,TD\n'
    reports = pv.read_vaers(write(tmp_path, VAERS | {"2001VAERSVAX.csv": vaccines}))
    assert content(reports) == {11: ({"RV5"}, {"Rash", "Cough", "Pain"}), 12: ({"FLU3"}, {"Rash"})}
    assert reports.notes == ["broken lines repaired: 1 (first: 2001VAERSVAX.csv, line 2)"]


def test_a_few_broken_lines_of_a_users_file_are_dropped(tmp_path):
    lines = "".join(f"{n},Aspirin\n" for n in range(300))
    drugs = f"report,drug\n{lines}7,Aspirin, buffered\n,Zinc\n"
    reports = pv.read_paths(write(tmp_path, LONG | {"drug.csv": drugs}))
    assert reports.notes == ["broken lines dropped: 2 (first: drug.csv, line 302)"]


@pytest.mark.parametrize(
    ("files", "name", "old", "new", "column", "note"),
    [
        (
            VAERS,
            "2001VAERSDATA.csv",
            "70.0",
            "old",
            "age",
            "ages taken as unknown: 1 (first: 'old'",
        ),
        (VAERS, "2001VAERSDATA.csv", ",0,.5", ",-1,.5", "age", "'-1' in 2001VAERSDATA.csv, line 2"),
        (VAERS, "2001VAERSDATA.csv", ",0,.5", ",0,-.5", "age", "'-.5'"),
        (VAERS, "2001VAERSDATA.csv", "12/31", "13/31", "date", "dates taken as unknown: 1"),
        (VAERS, "2001VAERSDATA.csv", ",F,", ",42,", "sex", "sexes taken as unknown: 1"),
        (FAERS, "old/DEMO12Q3.TXT", "7$MON", "7$KG", "age", "ages taken as unknown: 1"),
        (
            FAERS,
            "new/ASCII/DEMO20Q1.txt",
            "5$1$2020",
            "5$1$0020",
            "date",
            "dates taken as unknown: 1",
        ),
        (LONG | {"age.csv": "id,age\n7,40\n007,3\n"}, "age.csv", "40", "400", "age", "'400'"),
        (LONG | {"year.csv": "id,year\n7,2001\n"}, "year.csv", "2001", "201", "year", "'201'"),
    ],
)
def test_senseless_fields_are_unknown_and_counted(tmp_path, files, name, old, new, column, note):
    clean = pv.read_paths(write(tmp_path, files))
    reports = pv.read_paths(write(tmp_path, {name: files[name].replace(old, new)}))
    assert content(reports) == content(clean)
    assert reports.info[column].count() == clean.info[column].count() - 1
    assert note in repr(reports)


def test_a_broken_line_of_a_deletion_list_is_dropped(tmp_path):
    files = FAERS | {"new/Deleted/ADR20Q1DeletedCases.txt": "caseid\n4\noops\n"}
    reports = pv.read_faers(write(tmp_path, files))
    assert reports.dropped["on a deletion list"] == 1
    assert "dropped: 1 (first: ADR20Q1DeletedCases.txt, line 3)" in repr(reports)


def test_vaers_outcomes_and_follow_ups(tmp_path):
    files = {
        "2024VAERSDATA.csv": "VAERS_ID,RECVDATE,DIED,ER_VISIT,X_STAY,ORDER\n1,08/01/2024,Y,,,2\n"
        "1,01/05/2024,,Y,,1\n2,04/01/2024,Y,,Y,1\n3,02/09/2024,,,,2\n",
        "2024VAERSVAX.csv": "VAERS_ID,VAX_TYPE,ORDER\n1,FLU4,1\n1,UNK,2\n2,HEP,1\n3,MMR,2\n",
        "2024VAERSSYMPTOMS.csv": "VAERS_ID,SYMPTOM1,ORDER\n1,Rash,1\n1,Pain,2\n"
        "2,Rash,1\n3,Rash,2\n",
    }
    reports = pv.read_vaers(write(tmp_path, files))
    assert content(reports) == {1: ({"FLU4"}, {"Rash"}), 2: ({"HEP"}, {"Rash"})}
    assert reports.dropped == {"a follow-up of an earlier report": 2}
    columns = ["quarter", "serious", "died", "hospitalized"]
    assert reports.info[columns].to_numpy().tolist() == [
        [1, False, False, False],
        [2, True, True, True],
    ]


def test_vaers_by_type_or_name(tmp_path):
    reports = pv.read_vaers(write(tmp_path, VAERS))
    assert content(reports) == {11: ({"RV5"}, {"Rash", "Cough", "Pain"}), 12: ({"FLU3"}, {"Rash"})}
    assert reports.dropped == {"no effect": 1}
    assert reports.info[["age", "year"]].to_numpy().tolist() == [[0.5, 2001], [70, 2000]]
    assert reports.info.loc[0, ["sex", "date"]].tolist() == ["F", pd.Timestamp("2001-01-02")]
    names = pv.read_vaers(tmp_path, by="name").drug_names
    assert names.tolist() == ["FLU (A)", "FLU (B)", "ROTAVIRUS, ORAL"]


@pytest.mark.parametrize(
    ("files", "name", "old", "new", "message"),
    [
        (LONG, "drug.csv", "9,Zinc", "9,Zinc,oxide", r"drug.csv, line 6: .*fields"),
        (LONG, "drug.csv", "9,Zinc", ",Zinc", "drug.csv, line 6: the report is ''"),
        (LONG, "drug.csv", "report,drug", "report,effect", "line 1: expected drugs"),
        (LONG, "drug.csv", "7", "6", "shares no report .* '7' here and '006' there"),
        (
            LONG | {"age.csv": "id,age\n7,40\n"},
            "age.csv",
            "40",
            "40\n7,41",
            "line 3: .*another age",
        ),
        (FAERS, "old/DRUG12Q3.TXT", "DRUGNAME", "NAME", "line 1: .*no column 'drugname'"),
    ],
)
def test_errors_name_the_file_the_line_and_the_cause(tmp_path, files, name, old, new, message):
    write(tmp_path, files | {name: files[name].replace(old, new)})
    with pytest.raises(ValueError, match=message):
        pv.read_paths(tmp_path)


def test_paths_that_hold_no_reports_are_refused(tmp_path):
    write(tmp_path, {"a/DRUG20Q1.txt": "", "b/broken.zip": "PK", "c/notes.txt": ""})
    messages = {"a": "no REAC file", "b": "broken.zip", "c": "expected FAERS", "d": "No such file"}
    for folder, message in messages.items():
        with pytest.raises(ValueError, match=message):
            pv.read_paths(tmp_path / folder)


def test_a_zip_file_may_not_swell_member_by_member(tmp_path):
    with zipfile.ZipFile(tmp_path / "bomb.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name in ("DRUG20Q1.txt", "REAC20Q1.txt"):
            archive.writestr(name, bytes(40 << 20))
    with pytest.raises(ValueError, match=r"bomb\.zip: too large once unpacked"):
        pv.read_faers(tmp_path / "bomb.zip")


@pytest.mark.parametrize("habit", HABITS)
def test_a_published_table_has_drugs_as_rows(tmp_path, habit):
    write(tmp_path, {"t.csv": "effect,NA,007,Other\nRash,3,0,10\nCough,1,2,20\n"}, HABITS[habit])
    table = pv.read_contingency(tmp_path / "t.csv")
    assert table.to_dict("index") == {
        "NA": {"Rash": 3, "Cough": 1},
        "007": {"Rash": 0, "Cough": 2},
        "Other": {"Rash": 10, "Cough": 20},
    }


def test_a_published_table_must_say_where_its_drugs_are(tmp_path):
    path = write(tmp_path, {"t.csv": ",A,B\nRash,3,0\nCough,1,2\n"}) / "t.csv"
    with pytest.raises(ValueError, match="drugs or effects"):
        pv.read_contingency(path)
    assert pv.read_contingency(path, drugs="columns").index.tolist() == ["A", "B"]


@pytest.mark.parametrize(
    "text",
    [
        "effect,A,B\nRash,3,\nCough,1,2\n",
        "drug,effect,count\nA,Rash,3\nA,Cough,1\nB,Cough,2\n",
        "Drug lab;AE lab;n11\nA;Rash;2\nA;Cough;1\nB;Cough;2\na;rash;1\n",
        ",PT,product,expected,N\n0,Rash,A,0.5,3\n1,Cough,A,1.5,1\n2,Cough,B,2.5,2\n",
    ],
)
def test_counts_as_a_pivot_table_or_a_line_per_pair(tmp_path, text):
    table = pv.read_contingency(write(tmp_path, {"t.csv": text}) / "t.csv")
    assert table.to_dict("index") == {"A": {"Rash": 3, "Cough": 1}, "B": {"Rash": 0, "Cough": 2}}


@pytest.mark.parametrize("count", ['"1,376"', "1.376", "1 376", "1.376e+03"])
@pytest.mark.parametrize(
    "text", ["effect,A,B\nRash,{},2\nCough,1,\n", "drug,pt,n\nA,Rash,{}\nA,Cough,1\nB,Rash,2\n"]
)
def test_counts_with_thousands_marked(tmp_path, text, count):
    table = pv.read_contingency(write(tmp_path, {"t.csv": text.format(count)}) / "t.csv")
    assert table.to_numpy().tolist() == [[1376, 1], [2, 0]]


@pytest.mark.parametrize("files", [LONG | {"info.csv": "id,age,sex\n7,40,F\n"}, FAERS, VAERS])
def test_damaged_files_are_read_or_refused_by_name(tmp_path, files):
    rng, refusals = np.random.default_rng(0), []
    for _ in range(40):
        name = rng.choice(list(files))
        try:
            assert len(pv.read_paths(write(tmp_path, files | {name: damaged(files[name], rng)})))
        except ValueError as error:
            refusals.append(str(error))
    assert [text for text in refusals if not text.startswith((str(tmp_path), "no report"))] == []


@pytest.mark.parametrize(
    ("folder", "n_reports"),
    [
        ("faers/2004q1", 100),
        ("faers/2012q4", 3),
        ("faers/2017q2", 100),
        ("faers/2026q2", 4),
        ("vaers/release2014", 2106),
        ("vaers/release2021", 2102),
    ],
)
def test_the_agencies_own_files(data, folder, n_reports):
    assert len(pv.read_paths(data / "agency_files" / folder)) == n_reports


@pytest.mark.parametrize("habit", HABITS)
@pytest.mark.parametrize(
    "text",
    [
        "drug,event,a,b,c,d\nA,Rash,12,300,100,90000\nC,Rash,40,900,72,89400\nTotal,,52,1,1,1\n",
        "PT,N11,N10,N01,N00,Product\nRash,12,300,100,90000,A\nRash,40,900,72,89400,C\n",
    ],
)
def test_each_line_of_a_b_c_and_d_is_a_two_by_two_table(tmp_path, text, habit):
    path = write(tmp_path, {"t.csv": text}, HABITS[habit]) / "t.csv"
    found = pv.disproportionality(path).set_index("drug")["ror"].to_dict()
    assert found == pytest.approx({"A": 12 * 90000 / (300 * 100), "C": 40 * 89400 / (900 * 72)})
    with pytest.raises(ValueError, match="a two-by-two table on each line"):
        pv.read_contingency(path)


def test_a_blank_among_a_b_c_and_d_is_no_zero(tmp_path):
    with pytest.raises(ValueError, match="line 2: c is missing"):
        pv.disproportionality(write(tmp_path, {"t.csv": "drug,a,b,c,d\nA,1,2,,4\n"}) / "t.csv")


@pytest.mark.parametrize("rest", [("Other events", "Other drugs"), ("No event", "Not the drug")])
def test_a_single_two_by_two_table(tmp_path, rest):
    path = write(tmp_path, {"t.csv": "drug,Event,{}\nDrug,12,300\n{},0,9000\n".format(*rest)})
    assert pv.disproportionality(path / "t.csv")["ror"].item() == 12.5 * 9000.5 / (300.5 * 0.5)


def test_openfda_has_its_apostrophes_and_its_origins(tmp_path):
    drug, reaction = {"medicinalproduct": "A"}, {"reactionmeddrapt": "Crohn^s disease"}
    record = {"safetyreportid": "1", "patient": {"drug": [drug], "reaction": [reaction]}}
    record |= {"primarysource": {"qualification": "4"}, "occurcountry": "CA"}
    reports = pv.read_paths(write(tmp_path, {"events.json": json.dumps(record)}))
    case = reports.cases("A", "Crohn's disease").iloc[0]
    assert case[["reporter", "country"]].tolist() == ["LW", "CA"]
