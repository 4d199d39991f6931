"""Wide tables with columns and rows that are not data, as the usual programs write them."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from commands import run
from gingham import read_matrix
from gingham._io.matrices import read_file
from gingham._io.options import Options

RNG, N = np.random.default_rng(0), 120
GENES = pd.Index([f"G{i}" for i in range(N)], name="gene")
SAMPLES = [f"{group}_{k}" for group in ("WT", "KO") for k in (1, 2, 3)]
COUNTS = pd.DataFrame(RNG.poisson(RNG.lognormal(5, 1.5, (N, 1)), (N, 6)), GENES, SAMPLES)
LOGS = np.log2(COUNTS + 1.5).round(4)
SCALED = (COUNTS * RNG.uniform(0.8, 1.2, 6)).round(2)
TISSUES = COUNTS.set_axis(["liver", "lung", "heart", "brain", "kidney", "skin"], axis=1)
OTUS = COUNTS.T.rename_axis(index="site", columns=None).add_prefix("Otu", axis=1)
INTENSITIES = (COUNTS * 1000 + 2000).add_prefix("LFQ intensity ")
ANSWERS = pd.DataFrame(RNG.integers(1, 6, (N, 6)), columns=[f"Q1_{k}" for k in range(1, 7)])


def made(**makers):
    return pd.DataFrame({name: make() for name, make in makers.items()})


def whole(low, high):
    return lambda: RNG.integers(low, high, N)


def signed():
    return RNG.normal(0, 2, N).round(4)


def share():
    return RNG.random(N).round(5)


def one_of(*words):
    return lambda: RNG.choice(words, N)


def named(makers):
    return made(**makers)


DESEQ = made(baseMean=COUNTS.mean(axis=1).to_numpy, log2FoldChange=signed, lfcSE=share, stat=signed)
DESEQ = DESEQ.join(made(pvalue=share, padj=share))
LIMMA = named({"logFC": signed, "AveExpr": share, "t": signed, "P.Value": share, "B": signed})
EDGER = made(logFC=signed, logCPM=share, LR=lambda: signed() ** 2, PValue=share, FDR=share)
RANGES = made(seqnames=one_of(*"123456789X"), start=whole(1e6, 1e8), end=whole(1e6, 1e8))
RANGES = RANGES.join(made(width=whole(200, 9000), strand=one_of("+", "-")))
RANKS = made(**dict.fromkeys(("Rank1", "Rank2", "Rank3"), one_of("Aa", "Bb", "Cc")))
MEANS = SCALED.T.groupby(lambda name: f"{name[:2]}_mean", sort=False).mean().T.round(2)
PEPTIDES = named({f"Peptides {sample}": whole(0, 30) for sample in SAMPLES})
# Each is the data, and the columns to its left and to its right.
TABLES = {
    "DESeq2": (COUNTS, DESEQ, None),
    "DESeq2, normalised": (SCALED, None, DESEQ),
    "limma": (LOGS, LIMMA, None),
    "limma, after": (LOGS, None, LIMMA),
    "two samples": (COUNTS.iloc[:, 2:4], DESEQ, LIMMA),
    "edgeR": (COUNTS, EDGER, None),
    "means of groups": (SCALED, None, MEANS),
    "GRanges": (COUNTS, RANGES, None),
    "taxonomy": (COUNTS, None, RANKS),
    "QIIME": (COUNTS, None, made(taxonomy=one_of("k__A; p__B", "k__A; p__C"), Confidence=share)),
    "XCMS": (
        SCALED,
        made(mzmed=lambda: 100 + 900 * share(), rtmed=share, npeaks=whole(1, 9)),
        None,
    ),
    "MaxQuant": (
        INTENSITIES,
        pd.concat(
            [PEPTIDES, (COUNTS * 900).add_prefix("Intensity ").reset_index(drop=True)], axis=1
        ),
        named(
            {f"MS/MS count {s}": whole(0, 50) for s in SAMPLES} | {"Best MS/MS": one_of("1;2", "7")}
        ),
    ),
    "counts and FPKM": (COUNTS.add_suffix("_count"), None, (SCALED / 9).add_suffix("_FPKM")),
    "raw and normalised": (COUNTS, None, SCALED.add_prefix("norm.")),
    "detection calls": (LOGS, None, named({f"{s} Detection Pval": share for s in SAMPLES})),
    "fold changes": (LOGS.add_prefix("logFC "), None, named({f"FDR {s}": share for s in SAMPLES})),
    "classes": (LOGS, made(batch=whole(1, 4)), named({"class": whole(0, 2)})),
    "a score of answers": (
        ANSWERS.set_axis(GENES),
        None,
        ANSWERS.mean(axis=1).to_frame("Mean score"),
    ),
}


@pytest.mark.parametrize("kind", TABLES)
def test_only_the_samples_are_data_and_the_rest_is_kept(tmp_path, kind):
    data, *others = TABLES[kind]
    left, right = (None if other is None else other.set_axis(GENES) for other in others)
    table = pd.concat([left, data, right], axis=1)
    table.to_csv(path := tmp_path / "table.csv")
    for matrix in read_matrix(path), read_file(path, Options()):
        pd.testing.assert_frame_equal(matrix.to_frame(), data, check_dtype=False)
        assert list(matrix.row_info) == [name for name in table if name not in data]
        assert any(note.startswith("kept as annotations, not data") for note in matrix.notes)


# Each is the samples, and columns that nothing but their values sets apart.
ODD = {
    "shares among counts": (COUNTS, made(GC=share)),
    "samples named by words": (TISSUES, made(GC=share, score=signed)),
    "coordinates": (TISSUES, made(left=whole(1e6, 1e8))),
    "deviations": (SCALED, made(WT_sd=share, KO_sd=share)),
}


@pytest.mark.parametrize("kind", ODD)
def test_odd_columns_are_data_with_a_note_except_among_samples(tmp_path, kind):
    samples, odd = ODD[kind]
    samples.join(odd.set_axis(GENES)).to_csv(path := tmp_path / "a.csv")
    matrix = read_matrix(path)
    assert list(matrix.column_names) == [*samples, *odd]
    assert matrix.notes[0].startswith(f"kept, though unlike the rest: {odd.columns[0]!r}")
    assert_array_equal(read_file(path, Options(columns_are_samples=True)).values, samples)


def test_mothurs_own_columns_are_no_data(tmp_path):
    table = OTUS.rename_axis("Group").assign(numOtus=N).reset_index().assign(label=0.03)
    table.set_index("label").to_csv(path := tmp_path / "a.csv")
    assert_array_equal(read_matrix(path).values, OTUS)


FEATURES = made(
    age=whole(20, 80), income=whole(1e4, 1e5), ratio=share, change=signed, n=whole(0, 9)
)
TERMS = pd.DataFrame(
    RNG.poisson(0.5, (N, 13)), columns=[*"abcd", *["end", "class", "id", "name", "total"], *"wxyz"]
)
KEPT = {
    "features": FEATURES,
    "terms that are also headings": TERMS,
    "shells": made(length=share, width=share, start=share, position=share, lat=share),
    "food": made(protein=whole(0, 30), index=whole(0, 99), order=whole(1, 4), p_value=share),
    "a total of other things": FEATURES.assign(total=whole(0, 99)(), mean=share()),
    "standardised means": pd.DataFrame(RNG.normal(size=(N, 5)), None, ["mean a", *"bcde"]),
    "a small library": COUNTS.assign(KO_3=COUNTS["KO_3"] // 8),
    "an empty sample": SCALED.assign(blank=0),
    "a control outside the series": COUNTS.assign(control=COUNTS["WT_1"] + 1),
    "rounded estimates": SCALED.assign(WT_1=COUNTS["WT_1"]),
    "summaries of shapes": FEATURES.add_suffix("_mean").join(FEATURES.add_suffix("_worst") + 1),
    "means beside errors": pd.concat(
        [FEATURES.add_prefix(f"{kind} ") + k for k, kind in enumerate(["mean", "error", "worst"])],
        axis=1,
    ),
    "samples named like statistics": LOGS.set_axis([*SAMPLES[:4], "SD_1", "Total 2"], axis=1),
    "genes named like statistics": LOGS.set_axis(
        ["PVALB", "FDX1", "STAT3", "SDC1", "LFNG", "SUMO1"], axis=1
    ),
}


@pytest.mark.parametrize("kind", KEPT)
def test_data_that_is_merely_varied_is_kept_without_remark(tmp_path, kind):
    KEPT[kind].set_axis(GENES.rename("name")).to_csv(path := tmp_path / "table.csv")
    matrix = read_matrix(path)
    assert_array_equal(matrix.values, KEPT[kind])
    assert matrix.notes == []


def test_odd_and_repeated_samples_are_kept_and_named(tmp_path):
    odd = LOGS.assign(WT_2=LOGS["WT_2"].to_numpy()[::-1], KO_3=LOGS["KO_2"])
    odd.to_csv(path := tmp_path / "a.csv")
    matrix = read_matrix(path)
    assert_array_equal(matrix.values, odd)
    assert matrix.notes[0].startswith("kept, though unlike the rest: 'WT_2' (")
    assert matrix.notes[1] == "identical in every row: 'KO_2' and 'KO_3'"


def test_another_condition_among_samples_without_a_series_is_kept_and_named(tmp_path):
    mixed = TISSUES.assign(testis=TISSUES["liver"].to_numpy()[::-1])
    mixed.to_csv(path := tmp_path / "a.csv")
    matrix = read_matrix(path)
    assert_array_equal(matrix.values, mixed)
    assert matrix.notes[0].startswith("kept, though unlike the rest: 'testis' (")


def test_intensities_of_zero_are_missing(tmp_path):
    undetected = COUNTS.to_numpy() < 20
    INTENSITIES.mask(undetected, 0).to_csv(path := tmp_path / "proteins.csv")
    assert_array_equal(read_matrix(path).values, INTENSITIES.mask(undetected))
    assert_array_equal(read_matrix(path, absent="zero").values, INTENSITIES.mask(undetected, 0))


@pytest.mark.parametrize("pattern", ["KO_*", "KO", r"^KO_\d$", SAMPLES[3:]], ids=str)
def test_columns_are_picked_by_pattern(tmp_path, pattern):
    COUNTS.assign(WT_1="failed").to_csv(path := tmp_path / "a.csv")
    matrix = read_matrix(path, columns=pattern)
    assert (list(matrix.column_names), list(matrix.row_info)) == (SAMPLES[3:], SAMPLES[:3])
    with pytest.raises(ValueError, match="'liver' matches none of the columns 'WT_1'"):
        read_matrix(path, columns="liver")


PLAIN, GROUPS = "gene," + ",".join(SAMPLES), ["WT"] * 3 + ["KO"] * 3
JOINED = [name.replace("_", " ") for name in SAMPLES]
# Each has the lines above the data, the columns' names, and an annotation that they give.
HEADERS = {
    "merged cells above": (f",WT,,,KO,,\n{PLAIN}", SAMPLES, ("header row 1", GROUPS)),
    "a named row above": (f"Strain,{','.join(GROUPS)}\n{PLAIN}", SAMPLES, ("Strain", GROUPS)),
    "numbers above": (f"hours,0,0,0,4,4,4\n{PLAIN}", SAMPLES, ("hours", list("000444"))),
    "MetaboAnalyst": (f"{PLAIN}\nLabel,{','.join(GROUPS)}", SAMPLES, ("Label", GROUPS)),
    "coded classes": (f"{PLAIN}\nclass,0,0,0,1,1,1", SAMPLES, ("class", list("000111"))),
    "units": (f"{PLAIN}\n{',TPM' * 6}", SAMPLES, ("header row 2", ["TPM"] * 6)),
    "tracks": (
        f"{PLAIN}\nsex,F,M,F,M,F,M\nage,50,61,47,70,58,66\nstage,I,II,I,II,II,",
        *(SAMPLES, ("age", ["50", "61", "47", "70", "58", "66"])),
    ),
    "replicates": ("gene,WT,,,KO,,\n,1,2,3,1,2,3", JOINED, ("header row 1", GROUPS)),
    "pandas": (
        f"strain,{','.join(GROUPS)}\nrep,1,2,3,1,2,3\ngene,,,,,,",
        JOINED,
        ("strain", GROUPS),
    ),
    "a title too": (f"Table S2,,,,,,\n\n,WT,,,KO,,\n{PLAIN}", SAMPLES, ("header row 1", GROUPS)),
    "Prism": ("gene,WT,,,KO,,", JOINED, ("header row 1", GROUPS)),
    "an instrument's preamble": (f"Run,7,ok\nUser,ab,lab 2\n{PLAIN}", SAMPLES, None),
}


@pytest.mark.parametrize("data", [COUNTS, LOGS], ids=["counts", "logs"])
@pytest.mark.parametrize("kind", HEADERS)
def test_further_header_rows_annotate_the_columns(tmp_path, kind, data):
    header, names, annotation = HEADERS[kind]
    (path := tmp_path / "a.csv").write_text(f"{header}\n{data.to_csv(header=False)}")
    matrix = read_matrix(path)
    pd.testing.assert_frame_equal(
        matrix.to_frame(), data.set_axis(names, axis=1), check_dtype=False
    )
    assert annotation is None or list(matrix.column_info[annotation[0]]) == annotation[1]


def test_header_rows_of_a_very_wide_table(tmp_path):
    frame = pd.concat([LOGS.head(8)] * 1000, axis=1)
    rows = [f"track {k}," + ",".join(["yes", "no"] * 3000) for k in range(6)]
    lines = ["gene," + ",".join(f"s{j}" for j in range(6000)), *rows, frame.to_csv(header=False)]
    (path := tmp_path / "a.csv").write_text("\n".join(lines))
    assert_array_equal(read_matrix(path).values, frame)


def test_skip_and_header_rows_say_where_the_table_starts(tmp_path):
    above = f'1,2,3,4,5,6,7\n"open\n{PLAIN}\ndose,1.5,1.5,2.5,2.5,9,9\n'
    (path := tmp_path / "a.csv").write_text(above + LOGS.to_csv(header=False))
    matrix = read_matrix(path, skip=2, header_rows=2)
    pd.testing.assert_frame_equal(matrix.to_frame(), LOGS)
    assert matrix.column_info["dose"].tolist() == ["1.5", "1.5", "2.5", "2.5", "9", "9"]
    assert read_matrix(path, skip=2, header_rows=1).shape == (N + 1, 6)
    assert read_matrix(path, skip=4, header_rows=0).shape == (N, 6)


@pytest.mark.parametrize("padding", ["", ",,,,,,"])
def test_footnotes_are_left_out(tmp_path, padding):
    footnotes = f"{padding}\nValues are read counts{padding}\n*p < 0.05{padding}\n"
    (path := tmp_path / "a.csv").write_text(COUNTS.to_csv() + footnotes)
    matrix = read_matrix(path)
    assert_array_equal(matrix.values, COUNTS)
    assert "'Values are read counts'" in matrix.notes[0]


def test_first_column_of_numbers_is_data_or_names_with_a_note(tmp_path):
    path, counts = tmp_path / "a.csv", TISSUES.drop_duplicates("liver").sort_values("liver")
    for header in True, False:
        counts.to_csv(path, index=False, header=header)
        assert_array_equal(read_matrix(path).values, counts)
    LOGS.set_axis(pd.Index(np.arange(N) * 3 + 7, name="spot")).to_csv(path)
    assert read_matrix(path).shape == (N, 7)
    matrix = read_file(path, Options(columns_are_samples=True))
    assert (matrix.shape, matrix.row_names[1]) == (LOGS.shape, "10")
    assert matrix.notes == ["took 'spot' for the rows' names (`row_names=False` keeps it as data)"]


@pytest.mark.parametrize("heading", [None, "Rank"])
def test_line_numbers_give_way_to_names(tmp_path, heading):
    COUNTS.reset_index().rename_axis(heading).to_csv(path := tmp_path / "a.csv")
    for options in {}, {"name_by": "gene"}:
        matrix = read_file(path, Options(columns_are_samples=True, **options))
        pd.testing.assert_frame_equal(matrix.to_frame(), COUNTS, False)


@pytest.mark.parametrize("index", [True, False])
def test_wavelengths_are_a_header(tmp_path, index):
    spectra = LOGS.rename_axis("Oil").set_axis([f"{900.125 - 2 * j}" for j in range(6)], axis=1)
    spectra.to_csv(path := tmp_path / "a.csv", index=index)
    assert_array_equal(read_matrix(path).values, spectra)


@pytest.mark.parametrize("names", [["s1", "s2"], ["gene1", "gene2"]])
def test_two_samples_are_not_the_ends_of_edges(tmp_path, names):
    COUNTS.iloc[:, :2].set_axis(names, axis=1).to_csv(path := tmp_path / "a.csv")
    assert read_matrix(path).shape == (N, 2)


def test_codes_in_no_order_name_both_axes(tmp_path):
    frame = (
        (ANSWERS > 3)
        .astype(int)
        .set_axis(RNG.permutation(N))
        .set_axis([9, 4, 70, 2, 31, 8], axis=1)
    )
    frame.to_csv(path := tmp_path / "a.csv")
    expected = frame.rename(index=str, columns=str)
    pd.testing.assert_frame_equal(read_matrix(path).to_frame(), expected, check_dtype=False)


def test_a_first_line_of_repeated_answers_is_no_header(tmp_path):
    (path := tmp_path / "zoo.data").write_text("ant,0,0,1,1\nbear,1,0,0,1\ncarp,0,1,1,0\n")
    assert read_matrix(path).shape == (3, 4)


WORDS = ANSWERS.replace({1: "Never", 2: "Rarely", 3: "Sometimes", 4: "Often", 5: "Always"})
DATES = [f"2024-05-01 09:{i // 60:02}:{i % 60:02}" for i in range(N)]


def qualtrics(answers):
    meta = {
        "StartDate": DATES,
        "Status": 0,
        "IPAddress": [f"192.0.2.{i}" for i in range(N)],
        "Progress": 100,
        "Duration (in seconds)": whole(60, 900)(),
        "Finished": 1,
        "ResponseId": [f"R_{i}" for i in range(N)],
        "LocationLatitude": 40 + share(),
        "UserLanguage": "EN",
    }
    table = pd.DataFrame(meta).join(answers)
    ids = [*meta, *(f"QID1_{k}" for k in range(6))]
    rows = [
        [*meta, *(f"How often? - Item {k}" for k in range(6))],
        [json.dumps({"ImportId": i}) for i in ids],
    ]
    return pd.concat([pd.DataFrame(rows, columns=table.columns), table]).to_csv(index=False)


def surveymonkey(answers):
    meta = {
        "Respondent ID": np.arange(N) + 11_400_000_000,
        "Collector ID": 4100,
        "Start Date": DATES,
    }
    meta |= {
        "IP Address": [f"192.0.2.{i}" for i in range(N)],
        "Email Address": "",
        "Custom Data 1": "",
    }
    header = (
        f"{','.join(meta)},Do you cycle?,How often?,,,,\n,,,,,,Response,Walk,Run,Swim,Row,Ski\n"
    )
    return header + pd.DataFrame(meta).join(answers).to_csv(index=False, header=False)


def forms(answers):
    comments = ["" if i % 20 else f"Comment {i}" for i in range(N)]
    return answers.set_axis(pd.Index(DATES, name="Timestamp")).assign(Comments=comments).to_csv()


@pytest.mark.parametrize("answers", [ANSWERS, WORDS], ids=["numbers", "words"])
@pytest.mark.parametrize(
    ("export", "first_row", "last_column"),
    [
        (qualtrics, "R_0", "Q1_6"),
        (surveymonkey, "11400000000", "How often? Ski"),
        (forms, DATES[0], "Q1_6"),
    ],
)
def test_survey_exports_give_their_answers_alone(tmp_path, export, first_row, last_column, answers):
    (path := tmp_path / "export.csv").write_text(export(answers))
    survey = read_file(path, Options())
    assert_array_equal(survey.values, answers)
    assert (survey.row_names[0], survey.column_names[-1]) == (first_row, last_column)


def test_points_of_a_scale_with_labels_are_answers(tmp_path):
    labelled = ANSWERS.astype(str).replace({"1": "1 - Not at all", "5": "5 - Very much"})
    labelled.to_csv(path := tmp_path / "a.csv", index=False)
    assert_array_equal(read_file(path, Options()).values, labelled)


def test_classes_beside_answers_are_data_only_on_request(tmp_path):
    WORDS.assign(group=["a", "b"] * (N // 2)).to_csv(path := tmp_path / "a.csv", index=False)
    assert list(read_file(path, Options()).row_info) == ["group"]
    assert read_file(path, Options(text="data")).shape == (N, 7)


def test_age_beside_answers_is_a_table_of_its_own():
    ANSWERS.assign(Age=whole(18, 70)()).to_csv("form.csv", index=False)
    families = run("cocluster form.csv --json --row-clusters 2")["family"]
    assert families[0] in ("categorical", "ordinal")
    assert families[1:] == ["gaussian"]


def test_a_respondent_without_a_name_or_an_answer_keeps_a_place(tmp_path):
    gappy = WORDS.mask(ANSWERS == 1)
    gappy.iloc[7] = np.nan
    gappy.to_csv(path := tmp_path / "a.csv", index=False)
    pd.testing.assert_frame_equal(read_file(path, Options()).values, gappy, check_dtype=False)
