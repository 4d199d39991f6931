"""Every format and every untidy way of saving a matrix."""

import gzip
import sys

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse as sp
from numpy.testing import assert_array_equal

from gingham import read_matrix

FRAME = pd.DataFrame(
    [[1.5, -2.0, 300.0], [np.nan, 0.25, 7.0], [4.0, 5.0, 6.125]],
    index=["NA", "007", "TP53"],
    columns=["s1", "NA", "03"],
)
CLEAN = "gene,s1,NA,03\nNA,1.5,-2,300\n007,,0.25,7\nTP53,4,5,6.125\n"
TABS = CLEAN.replace(",", "\t")


@pytest.fixture
def read(tmp_path):
    def read(content, name="table.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_matrix(path, **options)

    return read


def assert_matches(matrix, frame=FRAME):
    assert list(matrix.row_names) == list(frame.index)
    assert list(matrix.column_names) == list(frame.columns)
    assert_array_equal(matrix.to_frame(), frame)


def with_columns(text, heading, field):
    """`text` with more columns after the first."""
    lines = [line.partition("\t") for line in text.splitlines()]
    extras = [heading] + [field] * len(lines)
    return "".join(f"{a}\t{x}\t{b}\n" for (a, _, b), x in zip(lines, extras, strict=False))


UNTIDY = {
    "clean": CLEAN,
    "tabs": TABS,
    "byte-order mark and CRLF": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs and decimal commas": TABS.replace(".", ","),
    "semicolons and points": CLEAN.replace(",", ";"),
    "title": "Expression, by sample\n\n" + CLEAN,
    "padded title": "Table S1,,,\nDate,2020-01-01,,\n,,,\n" + CLEAN,
    "blank rows": CLEAN.replace("\n", "\n\n,,,\n"),
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "leading empty column": "," + CLEAN.rstrip().replace("\n", "\n,"),
    "R's short header": TABS.removeprefix("gene\t"),
    "R's defaults": '"s1" "NA" "03"\n"NA" 1.5 -2 300\n"007" NA 0.25 7\n"TP53" 4 5 6.125\n',
    "aligned": "gene  s1   NA  03\n  NA 1.5   -2 300\n 007 NaN 0.25   7\nTP53 4 5 6.125",
    "empty corner": CLEAN.removeprefix("gene"),
    "commented header": "# from a BIOM file\n#OTU ID" + TABS.removeprefix("gene"),
    "total row": CLEAN + "Total,5.5,3.25,313.125\n",
    "HTSeq tallies": CLEAN + "__no_feature,9,9,9\n__ambiguous,1,1,1\n",
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "GCT": "#1.2\n3\t3\n" + with_columns(TABS, "Description", "17"),
    "numeric identifiers": with_columns(TABS, "Entrez_Gene_Id\tncbi_id", "7157\t12"),
    "PCL": with_columns(TABS, "NAME\tGWEIGHT", "x\t1").replace("\n", "\nEWEIGHT\t\t\t1\t1\t1\n", 1),
    "featureCounts": '# Program:featureCounts v2.0.1; Command:"featureCounts" "-a"\n'
    + with_columns(TABS, "Chr\tStart\tEnd\tStrand\tLength", "1;1\t5;9\t7;20\t+;+\t1200"),
    "GEO": f'!Series_title\t"x"\n!series_matrix_table_begin\n{TABS}!series_matrix_table_end\n',
    "long": FRAME.rename_axis("gene").reset_index().melt("gene").to_csv(index=False),
    **{word: CLEAN.replace("007,", f"007,{word}") for word in ("NA", "n/a", "#N/A", "NULL", "?")},
}


@pytest.mark.parametrize("kind", UNTIDY)
def test_untidy_text_reads_like_the_clean_file(read, kind):
    assert_matches(read(UNTIDY[kind]))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("0.25", "oops"), "line 3: 'oops' in column 'NA' is not a number"),
        (CLEAN.replace("0.25", "-Inf"), "line 3: '-Inf'"),
        (CLEAN + "\nlast,1,2\n", "line 6: expected 4 fields"),
        (CLEAN + "last,1,2,3,4\n", "line 5: expected 4 fields"),
        ("gene,a,b\nx,12%,1\ny,7%,2\n", "line 2: '12%' in column 'a'"),
        ("gene,a,b\nx,n.d.,1\ny,n.d.,2\nz,3,4\n", "line 2: 'n.d.' in column 'a'"),
        ("1,2,3\n4,5,6\nx,8,9\n", "line 3: 'x' in column 1"),
        ("1,x,3,4\n4,5,6,7\n7,8,9,1\n", "line 1: 'x' in column 2"),
        ("gene\ta\tb\nx\t1,234\t5\n", "line 2: '1,234' could be a fraction or thousands"),
        ("gene\ta\tb\nx\t1.234\t5\ny\t567\t5\n", "line 2: '1.234' could be a fraction"),
        ("gene;a;b\nx;1,5;2,5\ny;1.5;5\n", "line 3: '1.5' .* decimal mark"),
        ("Strain,7,3,12\nwild,1,2,3\nsick,4,5,6\n", "line 1: this could be a header or data"),
        ("gene,sample,n\na,x,1\na,y,2\na,x,3\n", "line 4: 'a' with 'x' already has a value"),
        ('gene\tnote\ta\tb\nx\t"5\t1\t2\ny\t3"\t1\t2\n', "line 2: a stray quotation mark"),
        ("#1.2\n4\t3\n" + with_columns(TABS, "Description", "d"), "promises 4 rows"),
        ("!Series_title\tx\n!series_matrix_table_begin\n" + TABS, "cut short"),
        ("gene,a,b\n", "line 1: there are no rows"),
        ("%%MatrixMarket matrix coordinate real general\n2 2 1\n3 1 1\n", "[Ll]ine 3"),
        ("%%MatrixMarket matrix coordinate real general\n2 2 1\n1 1 1,5\n", "line 3: '1,5'"),
    ],
    ids=lambda value: value[:20],
)
def test_faults_name_file_line_and_cause(read, content, message):
    with pytest.raises(ValueError, match=rf"table\.csv.*{message}"):
        read(content)


def test_stray_word_far_down_a_large_file(read):
    lines = ["gene,a,b,c", *(f"g{i},{i}.5,2,3" for i in range(200_000))]
    lines[190_000] = "g,1,2,failed"
    with pytest.raises(ValueError, match="line 190001: 'failed' in column 'c'"):
        read("\n".join(lines))
    assert np.isnan(read("\n".join(lines), missing="failed").values).sum() == 1


@pytest.mark.parametrize(
    ("content", "rows", "columns"),
    [
        ("1,2,3\n4,5,6\n", [0, 1], [0, 1, 2]),
        ("# made by numpy\n1e0 2 3\n4 5 6\n", [0, 1], [0, 1, 2]),
        ("a,b,c\n1,2,3\n4,5,6\n", [0, 1], ["a", "b", "c"]),
        ("g1,1,2,3\ng2,4,5,6\n", ["g1", "g2"], [0, 1, 2]),
        ("id,0,15,30\n10,1,2,3\n20,4,5,6\n", ["10", "20"], ["0", "15", "30"]),
        (",0,1,2\n0,1,2,3\n1,4,5,6\n", ["0", "1"], ["0", "1", "2"]),
        ("Place,2001,2002,2003\nA,3,2,1\nB,4,5,6\n", ["A", "B"], ["2001", "2002", "2003"]),
        ("a,b,c,gene\n1,2,3,x\n4,5,6,y\n", ["x", "y"], ["a", "b", "c"]),
    ],
)
def test_names_are_told_from_data(read, content, rows, columns):
    matrix = read(content)
    assert (list(matrix.row_names), list(matrix.column_names)) == (rows, columns)
    assert matrix.values.sum() == 21


def test_numbers_that_may_be_identifiers_are_data_with_a_note(read):
    text = "x,a,b\n" + "".join(f"{i * 7 % 11 + 100},{i}.5,2.5\n" for i in range(11))
    assert read(text).notes == ["read 'x' as data (give `row_names=True` if it names the rows)"]
    assert read(text, row_names=True).shape == (11, 2)
    assert read(text, row_names=False).shape == (11, 3)


def test_annotations_are_kept_and_can_name_the_rows(read):
    text = "probe,symbol,Length,a,b\np1,TP53,100,1,2\np2,,250,3,4\n"
    assert read(text).row_info.to_dict("list") == {"symbol": ["TP53", ""], "Length": [100, 250]}
    renamed = read(text, name_by="symbol")
    assert list(renamed.row_names) == ["TP53", "p2"]
    assert list(renamed.row_info["probe"]) == ["p1", "p2"]
    assert list(read(text, annotations="a").column_names) == ["b"]
    assert list(read(text, annotations="a", columns="*").column_names) == ["Length", "b"]


def test_annotations_of_one_name_are_all_kept(read):
    info = read("gene,note,note,a,b\ng,x,y,1,2\n").row_info
    assert info.to_dict("list") == {"note": ["x"], "note (column 3)": ["y"]}


def test_gct_13_annotates_both_axes(read):
    text = "#1.3\n2\t2\t1\t1\nid\trank\ta\tb\ndose\tna\t5\t9\nx\t1\t1\t2\ny\t2\t3\t4\n"
    matrix = read(text, transpose=True)
    assert_array_equal(matrix.values, [[1, 3], [2, 4]])
    assert list(matrix.row_info["dose"]) == ["5", "9"]
    assert list(matrix.column_info["rank"]) == [1, 2]


def test_missing_code_is_counted_in_the_notes(read):
    matrix = read(CLEAN.replace("007,", "007,-1.0"), missing=-1)
    assert_matches(matrix)
    assert matrix.notes == ["read 1 cells of -1 as missing"]


def test_title_is_noted_and_a_row_of_gaps_is_no_title(read):
    assert read("Table S1\n" + CLEAN).notes == ["skipped above the table: 'Table S1'"]
    assert read("g1,,,7.5,\ng2,1,2,3,4\ng3,5,6,7,8\n").shape == (3, 4)


def test_total_that_does_not_add_up_is_kept_with_a_note(read):
    [note] = read(CLEAN + "Total,1,1,1\n").notes
    assert note.startswith("kept the row 'Total'")


@pytest.mark.parametrize("adds_up", [True, False])
def test_total_of_a_very_wide_table_is_judged_on_the_columns_compared(read, adds_up):
    values = np.random.default_rng(0).integers(1, 9, (6, 2000))
    if adds_up:
        # Only the columns in the middle and a few at the start hold anything.
        values[:, 20:250] = values[:, -250:] = 0
        last = values.sum(axis=0)
    else:
        # The row equals the sum in a few columns alone, and is zero in the middle.
        last = values.sum(axis=0) + 5
        last[:20] -= 5
        last[20:1750] = 0
    frame = pd.DataFrame([*values, last], index=[*"abcdef", "Total"]).add_prefix("s")
    assert ("Total" not in read(frame.to_csv()).row_names) == adds_up


def test_absent_pairs_are_zero_or_missing(read):
    text = "user,item,rating\n1,10,5\n1,20,0\n2,20,3\n"
    assert sp.issparse(read(text).values)
    assert_array_equal(read(text).to_frame(), [[5, 0], [np.nan, 3]])
    assert_array_equal(read(text, absent="zero").to_frame(), [[5, 0], [0, 3]])
    assert_array_equal(read(text.replace("rating", "count")).to_frame(), [[5, 0], [0, 3]])
    assert_array_equal(read(text, absent="missing").values, [[5, 0], [np.nan, 3]])
    assert list(read(text, long=["item", "user", "rating"]).row_names) == ["10", "20"]


def test_pairs_without_values_are_counted(read):
    assert_array_equal(read("doc,word\na,x\na,x\nb,y\n").to_frame(), [[2, 0], [0, 1]])


def write_h5ad(path):
    anndata = pytest.importorskip("anndata")
    anndata.settings.allow_write_nullable_strings = True
    anndata.AnnData(FRAME).write_h5ad(path)


WRITERS = {
    "xlsx": ("python_calamine", lambda path: FRAME.to_excel(path, startrow=2, startcol=1)),
    "parquet": ("pyarrow.parquet", FRAME.to_parquet),
    "h5ad": ("anndata", write_h5ad),
    "npz": (
        "numpy",
        lambda path: np.savez(path, X=FRAME, row_names=list(FRAME.index), column_names=list(FRAME)),
    ),
}


@pytest.mark.parametrize("suffix", WRITERS)
def test_binary_formats_plain_packed_and_cut_short(tmp_path, read, suffix):
    library, write = WRITERS[suffix]
    pytest.importorskip(library)
    write(path := tmp_path / f"matrix.{suffix}")
    assert_matches(read_matrix(path))
    assert_matches(read(gzip.compress(path.read_bytes()), f"packed.{suffix}.gz"))
    with pytest.raises(ValueError, match=f"cut.{suffix}"):
        read(path.read_bytes()[:500], f"cut.{suffix}")


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "h5ad"])
def test_absent_extra_gets_the_install_command(read, monkeypatch, suffix):
    monkeypatch.setitem(sys.modules, WRITERS[suffix][0], None)
    with pytest.raises(ValueError, match="pip install"):
        read("", f"matrix.{suffix}")


def test_stray_word_in_a_parquet_column(tmp_path):
    pytest.importorskip("pyarrow")
    FRAME.assign(s2=["1", "oops", "3"]).to_parquet(tmp_path / "a.parquet")
    with pytest.raises(ValueError, match=r"a\.parquet, line 2: 'oops' in column 's2'"):
        read_matrix(tmp_path / "a.parquet")


def test_several_sheets_need_a_choice(tmp_path):
    pytest.importorskip("python_calamine")
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        (2 * FRAME).to_excel(book, sheet_name="doubled")
        FRAME.to_excel(book, sheet_name="plain")
    with pytest.raises(ValueError, match="holds the sheets 'doubled', 'plain'"):
        read_matrix(path)
    assert_matches(read_matrix(path, part="plain"))


def test_unnamed_arrays(tmp_path):
    values = sp.random_array((7, 5), density=0.4, format="csc", random_state=0)
    np.save(tmp_path / "a.npy", values.toarray())
    sp.save_npz(tmp_path / "a.npz", values)
    scipy.io.mmwrite(tmp_path / "a.mtx", values)
    scipy.io.mmwrite(tmp_path / "dense.mtx", values.toarray())
    for path in tmp_path.iterdir():
        np.testing.assert_allclose(read_matrix(path).to_frame(), values.toarray())


def test_matrix_market_integers_with_exponents(read):
    text = "%%MatrixMarket matrix coordinate integer general\n% from R\n1 2 2\n1 1 1e+05\n1 2 -3"
    assert_array_equal(read(text).to_frame(), [[100_000, -3]])


def test_pickled_arrays_are_refused(tmp_path):
    np.save(tmp_path / "a.npy", np.array([[print]], object))
    with pytest.raises(ValueError, match=r"a\.npy: not a readable"):
        read_matrix(tmp_path / "a.npy")


def test_10x_folder(tmp_path):
    scipy.io.mmwrite(tmp_path / "matrix.mtx", sp.coo_array([[1, 0, 2], [0, 3, 0]]))
    (tmp_path / "genes.tsv").write_text("E1\tNA\nE2\tCD4\n")
    (tmp_path / "barcodes.tsv").write_text("A-1\nC-1\nG-1\n")
    expected = pd.DataFrame([[1, 0, 2], [0, 3, 0]], ["NA", "CD4"], ["A-1", "C-1", "G-1"])
    assert_matches(read_matrix(tmp_path, name_by="symbol"), expected)
    (tmp_path / "barcodes.tsv").write_text("A-1\n")
    with pytest.raises(ValueError, match=r"barcodes\.tsv: has 1 lines where the matrix has 3"):
        read_matrix(tmp_path)


def test_absent_file(tmp_path):
    with pytest.raises(ValueError, match=r"none\.csv: No such file"):
        read_matrix(tmp_path / "none.csv")


@pytest.mark.parametrize(
    ("name", "shape", "gaps", "total"),
    [
        ("GSE51280_series_matrix.txt.gz", (123, 24), 29, -12604.3228),
        ("all_aml_train.gct", (7129, 38), 0, 172776501),
        ("filtered_feature_bc_matrix", (507, 1107), 0, 41549),
        ("pbmc_raw.txt", (230, 80), 0, 19633),
        ("Dunham2002.pcl", (6694, 16), 7983, 1137.09),
    ],
)
def test_real_files(data, name, shape, gaps, total):
    values = read_matrix(data / "expression_files" / name).to_frame().to_numpy()
    assert (values.shape, np.isnan(values).sum()) == (shape, gaps)
    assert np.nansum(values) == pytest.approx(total, abs=1e-3)


def test_geo_series_without_a_table_says_so(data):
    with pytest.raises(ValueError, match="GEO ships sequencing series without one"):
        read_matrix(data / "expression_files/GSE99709_series_matrix.txt.gz")


def test_words_of_a_column_are_counted(read):
    text = 'id,topic,text\nd1,a,"The cat, the CAT"\nd2,b,A dog\nd3,b,\n'
    matrix = read(text, words="text")
    counts = [[2, 0, 2], [0, 1, 0], [0, 0, 0]]
    assert_matches(matrix, pd.DataFrame(counts, ["d1", "d2", "d3"], ["cat", "dog", "the"]))
    assert list(matrix.row_info) == ["topic"]
    with pytest.raises(ValueError, match="there is no column 'body'"):
        read(text, words="body")


@pytest.mark.parametrize(
    "text",
    [
        "ice tea,jam\njam\n",
        'ice tea, jam,jam\r\n\r\n"jam",,\r\n',
        "sep=;\n# sales\nice tea;jam\njam",
        "ice tea\tjam\njam",
    ],
)
def test_baskets(read, text):
    assert_matches(
        read(text, baskets=True), pd.DataFrame([[1, 1], [0, 1]], None, ["ice tea", "jam"])
    )


def test_baskets_of_numbers_with_names_and_a_header(read):
    matrix = read("who what\nann 7 12\nbo 12\n", baskets=True, header=True, row_names=True)
    assert_matches(matrix, pd.DataFrame([[1, 1], [0, 1]], ["ann", "bo"], ["7", "12"]))
