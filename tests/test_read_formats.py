"""Formats that declare what is what: of single cells, statistics, genomics and graphs."""

from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse as sp
from numpy.testing import assert_array_equal
from sklearn.datasets import dump_svmlight_file

from commands import run
from gingham import FLOC, LatentBlockModel, _core, load, read_matrix
from gingham._base.runtime import thread_limit
from gingham._io.matrices import read_file
from gingham._io.options import Options
from gingham._report.folder.spreadsheet import write_csv

X = np.arange(12, dtype=np.float32).reshape(4, 3)
CELLS, GENES = list("wxyz"), ["A", "B", "C"]
FRAME = pd.DataFrame(X, CELLS, GENES, dtype=float)
TYPES = ["Gene Expression", "Antibody Capture", "Gene Expression"]

pytestmark = pytest.mark.filterwarnings("ignore:Writing zarr v2")


def assert_reads(path, expected, **options):
    matrix = read_matrix(path, **options)
    pd.testing.assert_frame_equal(matrix.to_frame(), expected, check_dtype=False, check_names=False)
    return matrix


@pytest.fixture
def anndata():
    module = pytest.importorskip("anndata")
    module.settings.allow_write_nullable_strings = True
    return module


@pytest.fixture
def cells(anndata):
    obs = pd.DataFrame({"kind": pd.Categorical(list("aabb"))}, CELLS)
    return anndata.AnnData(sp.csr_matrix(X), obs, pd.DataFrame(index=GENES))


@pytest.mark.parametrize("suffix", ["h5ad", "zarr"])
def test_anndata_parts(tmp_path, cells, suffix):
    cells.raw = cells.copy()
    cells = cells[:, :2].copy()
    cells.layers["doubled"] = 2 * cells.X
    getattr(cells, f"write_{suffix}")(path := tmp_path / f"cells.{suffix}")
    assert list(assert_reads(path, FRAME[["A", "B"]]).row_info["kind"]) == list("aabb")
    assert_reads(path, 2 * FRAME[["A", "B"]], part="doubled")
    assert_reads(path, FRAME, part="raw")


def test_anndata_without_a_main_matrix(tmp_path, anndata, cells):
    anndata.AnnData(None, cells.obs, cells.var, layers={"n": X}).write_h5ad(tmp_path / "a.h5ad")
    assert_reads(tmp_path / "a.h5ad", FRAME)


def test_anndata_before_version_07(tmp_path, anndata):
    with pytest.importorskip("h5py").File(path := tmp_path / "old.h5ad", "w") as file:
        file["X"] = X
        file["obs"] = np.array([(name, 1) for name in CELLS], [("index", "S1"), ("n", int)])
        file["var"] = np.array([(name,) for name in GENES], [("index", "S1")])
    assert_reads(path, FRAME)


def test_anndata_with_antibodies(tmp_path, cells):
    cells.var["feature_types"] = TYPES
    cells.write_h5ad(path := tmp_path / "a.h5ad")
    assert "`part='X'` keeps them" in assert_reads(path, FRAME[["A", "C"]]).notes[0]
    assert_reads(path, FRAME, part="X")


@pytest.mark.parametrize("backed", [None, "r"])
def test_block_models_take_cells_in_rows_and_biclustering_genes(tmp_path, anndata, backed):
    values = sp.csr_matrix(np.random.default_rng(0).poisson(3, (30, 12)).astype(np.float32))
    anndata.AnnData(values).write_h5ad(tmp_path / "a.h5ad")
    cells = anndata.read_h5ad(tmp_path / "a.h5ad", backed=backed)
    assert LatentBlockModel(1, 1).fit(cells).row_names_.equals(cells.obs_names)
    assert FLOC(1, max_residue=9, random_state=0).fit(cells).row_names_.equals(cells.var_names)


def write_10x_h5(path, group, features):
    with pytest.importorskip("h5py").File(path, "w") as file:
        stored = sp.csc_array(X.T.astype(np.int32))
        for name in "data", "indices", "indptr", "shape":
            file[f"{group}/{name}"] = getattr(stored, name)
        for name, texts in {"barcodes": CELLS, **features}.items():
            file[f"{group}/{name}"] = np.array(texts, "S")
    return path


def test_10x_files_give_gene_expression_unless_asked(tmp_path):
    features = {"id": GENES, "name": list("abc"), "feature_type": TYPES}
    features = {f"features/{name}": texts for name, texts in features.items()}
    scipy.io.mmwrite(tmp_path / "matrix.mtx", sp.coo_array(X.T))
    pd.DataFrame(features).to_csv(tmp_path / "features.tsv", sep="\t", header=False, index=False)
    (tmp_path / "barcodes.tsv").write_text("\n".join(CELLS))
    for path in tmp_path, write_10x_h5(tmp_path / "a.h5", "matrix", features):
        assert list(assert_reads(path, FRAME.T.loc[["A", "C"]]).row_info["symbol"]) == ["a", "c"]
        assert_reads(path, FRAME.T, part="all")
        assert_reads(path, FRAME.T.loc[["B"]], part="Antibody Capture")


def test_10x_version_2_and_other_hdf5_files(tmp_path):
    features = {"genes": GENES, "gene_names": list("abc")}
    assert_reads(write_10x_h5(tmp_path / "a.h5", "GRCh38", features), FRAME.T)
    with pytest.importorskip("h5py").File(tmp_path / "b.h5", "w") as file:
        file["values"] = X
    with pytest.raises(ValueError, match="is HDF5, but not as 10x"):
        read_matrix(tmp_path / "b.h5")


def test_matrix_market_takes_names_from_lists_beside_it(tmp_path):
    scipy.io.mmwrite(tmp_path / "news.mtx", sp.coo_array(X))
    for name, lines in ("news_terms", GENES), ("rows", CELLS), ("news_labels", list("aabb")):
        (tmp_path / f"{name}.txt").write_text("\n".join(lines) + "\n")
    assert_reads(tmp_path / "news.mtx", FRAME)
    # Now the plain list could belong to either.
    scipy.io.mmwrite(tmp_path / "other.mtx", sp.coo_array(X))
    assert_reads(tmp_path / "news.mtx", FRAME.reset_index(drop=True))


@pytest.mark.parametrize(
    "index",
    [
        pd.Index([301.14, 122.02, 845.6, 77.01], name="mz"),
        pd.MultiIndex.from_product([["a", "b"], [1, 2]], names=["site", "visit"]),
        pd.RangeIndex(101, 105, name="patient"),
        pd.Index([9, 4, 7, 1]),
        pd.date_range("2024-01-01", periods=4),
    ],
    ids=lambda index: type(index).__name__,
)
def test_a_parquet_index_names_the_rows(index):
    pytest.importorskip("pyarrow")
    FRAME.set_axis(index).to_parquet("a.parquet")
    matrix = read_matrix("a.parquet")
    assert (list(matrix.row_names), matrix.row_names.names) == (list(index), index.names)
    assert_array_equal(matrix.values, X)
    run("cocluster a.parquet -o out")
    assert len(pd.read_csv("out/rows.csv")) == 4


def test_parquet_decimals_folders_and_long_tables(tmp_path):
    pytest.importorskip("pyarrow")
    (folder := tmp_path / "parts").mkdir()
    exact = FRAME.assign(C=[Decimal(f"{value + 100:.2f}") for value in FRAME["C"]])
    exact[:2].to_parquet(folder / "part.0.parquet")
    exact[2:].to_parquet(folder / "part.1.parquet")
    assert_reads(folder, FRAME.assign(C=FRAME["C"] + 100))
    cells = FRAME.rename_axis(index="user", columns="item").stack().to_frame("value")
    for long in cells, cells.reset_index(), cells.reset_index().set_axis(range(0, 24, 2)):
        long.to_parquet(tmp_path / "long.parquet")
        assert_reads(tmp_path / "long.parquet", FRAME)


def test_geo_series_keeps_both_channels_and_repeated_characteristics(tmp_path):
    lines = [
        "!Series_title\tx",
        '!Sample_source_name_ch1\t"tumour"\t"normal"',
        '!Sample_characteristics_ch1\t"tissue: lung"\t"age: 58"',
        '!Sample_characteristics_ch1\t"female"\t"male"',
        '!Sample_characteristics_ch1\t"smoker"\t"tissue: skin"',
        '!Sample_characteristics_ch2\t"tissue: pooled"\t"tissue: pooled"',
        "!series_matrix_table_begin\nID_REF\tGSM1\tGSM2\np\t1\t2\n!series_matrix_table_end",
    ]
    (path := tmp_path / "series.txt").write_text("\n".join(lines))
    assert read_matrix(path).column_info.to_dict("list") == {
        "source": ["tumour", "normal"],
        "tissue": ["lung", "skin"],
        "age": ["", "58"],
        "characteristics": ["female", "male"],
        "characteristics 2": ["smoker", ""],
        "tissue ch2": ["pooled", "pooled"],
    }


@pytest.mark.parametrize(
    "text",
    [
        "CLONE\tNAME\tGWEIGHT\ta\tb\nEWEIGHT\t\t\t1\t1\n12\tx\t1\t.1\t.2\n12\ty\t1\t.3\t.4\n",
        "GID\tUID\tNAME\tGWEIGHT\ta\tb\nAID\t\t\t\tARRY1X\tARRY0X\nEWEIGHT\t\t\t\t1\t1\n"
        "GENE1X\t12\tx\t1\t.1\t.2\nGENE0X\t12\ty\t1\t.3\t.4\n",
        "gene\ta\tb\n__alignment_not_unique\t1\t1\n__ambiguous\t1\t1\n__no_feature\t1\t1\n"
        "__not_aligned\t1\t1\n__too_low_aQual\t1\t1\n12\t.1\t.2\n12\t.3\t.4\n",
        "target_id\tlength\teff_length\ta\tb\n12\t100\t80.5\t.1\t.2\n12\t90\t70\t.3\t.4\n",
    ],
    ids=["PCL", "CDT", "HTSeq, sorted", "kallisto"],
)
def test_programs_own_rows_and_columns(tmp_path, text):
    (path := tmp_path / "a.txt").write_text(text)
    assert_reads(path, pd.DataFrame([[0.1, 0.2], [0.3, 0.4]], ["12", "12"], ["a", "b"]))


def test_star_counts_have_no_header(tmp_path):
    (path := tmp_path / "a.tab").write_text("N_unmapped\t90\t90\nN_noFeature\t7\t70\nE1\t5\t2\n")
    assert_reads(path, pd.DataFrame([[5, 2]], ["E1"]))


@pytest.mark.parametrize("limit", [1, 3])
def test_readers_keep_to_the_limit_on_threads(tmp_path, monkeypatch, limit):
    arrow, used = pytest.importorskip("pyarrow"), []

    def spy(owner, name, count):
        function = getattr(owner, name)
        monkeypatch.setattr(
            owner, name, lambda *a, **k: used.append(count(*a)) or function(*a, **k)
        )

    FRAME.to_csv(tmp_path / "a.csv")
    FRAME.to_parquet(tmp_path / "a.parquet")
    scipy.io.mmwrite(tmp_path / "a.mtx", X)
    spy(_core, "Runtime", lambda threads: threads)
    spy(arrow.parquet.ParquetFile, "read", lambda file: arrow.cpu_count())
    spy(scipy.io, "mmread", lambda file: scipy.io._fast_matrix_market.PARALLELISM)
    with thread_limit(limit):
        for path in tmp_path.iterdir():
            read_matrix(path)
    assert used == [limit] * 3


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("table.biom", b"{}", "is a BIOM table, which is not supported; run: biom convert"),
        ("table.txt", b'[{"a": 1},\n{"a": 2}]', "is JSON, which is not supported"),
        ("table.csv", b"%PDF-1.7\n\xe2\xe3", "is a document"),
        ("reads.fastq.gz", b"", "count the reads of each gene first"),
        ("table.csv", b"PK\3\4\xff", "is a zip file under another name"),
    ],
)
def test_other_formats_are_named_by_every_command(name, content, message):
    Path(name).write_bytes(content)
    Path("x.csv").write_text("gene,a,b\nx,1,2\ny,3,4\n")
    for command in "cocluster", "network", "inspect", "bicluster x.csv --samples":
        assert message in run(f"{command} {name}", status=1)


TYPED = pd.DataFrame({"name": CELLS, "a": X[:, 0], "b": [1.5, np.nan, 2, 3], "kind": list("ppqq")})


def write_typed(name):
    if name.endswith(".rds"):
        pytest.importorskip("rdata").write_rds(name, TYPED.astype({"a": float}))
    elif name.endswith(".rda"):
        pytest.importorskip("rdata").write_rda(name, {"n": 3.0, "x": TYPED.astype({"a": float})})
    elif name.endswith(".sav"):
        pytest.importorskip("pyreadstat").write_sav(TYPED, name, column_labels={"a": "How old?"})
    elif name.endswith(".dta"):
        TYPED.to_stata(name, write_index=False, variable_labels={"a": "How old?"})
    else:
        pytest.importorskip("pyarrow")
        TYPED.to_feather(name)


@pytest.mark.parametrize("name", ["a.rds", "a.rda", "a.sav", "a.dta", "a.feather"])
def test_files_of_statistical_programs_as_tables_and_as_sample_sheets(name):
    write_typed(name)
    matrix = assert_reads(name, TYPED.set_index("name")[["a", "b"]])
    assert list(matrix.row_info["kind"]) == list("ppqq")
    if name.endswith((".sav", ".dta")):
        assert list(matrix.column_info["label"]) == ["How old?", ""]
    FRAME.to_csv("x.csv")
    sheet = run(f"cocluster x.csv --samples {name} --json")["inputs"][1]
    assert sheet["notes"][0] == "matched 4 of 4 rows by name"
    Path(name).write_bytes(Path(name).read_bytes()[:60])
    with pytest.raises(ValueError, match=name):
        read_matrix(name)


def test_parquet_goes_by_its_schema():
    pytest.importorskip("pyarrow")
    levels = pd.Categorical(["low", "high", "low", "low"], ["low", "high"], ordered=True)
    table = FRAME.assign(year=[2023, 2023, 2024, 2024], postcode=["02139", "10001"] * 2)
    table.assign(level=levels).to_parquet("parts", partition_cols=["year"])
    assert list(assert_reads("parts", FRAME).row_info) == ["postcode", "level", "year"]
    survey = read_file(Path("parts"), Options(text="data")).values
    assert survey["level"].dtype == levels.dtype


@pytest.mark.parametrize("variant", ["comment", "qid", "labels", "empty row"])
def test_libsvm_as_scikit_learn_writes_it(variant):
    values, labels = X.copy(), np.arange(4)
    values[0] *= variant != "empty row"
    options = {"comment": {"comment": "a, b"}, "qid": {"query_id": labels}}.get(variant, {})
    if variant == "labels":
        labels, options = np.tri(4, 3, -1, int), {"multilabel": True}
    dump_svmlight_file(values, labels, "a.txt", **options)
    assert_array_equal(read_matrix("a.txt").to_frame(), values)


def test_vcf_genotypes_are_dosages():
    Path("a.vcf").write_text(
        "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\ta\tb\tc\n"
        "1\t5\trs:1\tA\tT\t.\t.\t.\tGT:DP\t0/0:7\t0|1:9\t./.:0\n"
        "X\t9\t.\tA\tT,G\t.\t.\t.\tGT\t1/2\t1\t./1\n"
    )
    expected = pd.DataFrame([[0, 1, np.nan], [2, 1, np.nan]], ["rs:1", "X:9:A>T,G"], list("abc"))
    assert list(assert_reads("a.vcf", expected).row_info["CHROM"]) == ["1", "X"]
    Path("a.vcf").write_text(Path("a.vcf").read_text().replace("1/2", "A/T"))
    with pytest.raises(ValueError, match="line 4: 'A/T' is no genotype"):
        read_matrix("a.vcf")


@pytest.mark.parametrize("kind", ["graphml", "gexf", "gml", "pajek"])
@pytest.mark.parametrize("directed", [False, True])
def test_graphs_keep_their_weights_direction_and_lone_nodes(kind, directed):
    nx = pytest.importorskip("networkx")
    graph = nx.DiGraph() if directed else nx.Graph()
    graph.add_weighted_edges_from([("a", "b c", 2.0), ("b c", "d", 5.0)])
    graph.add_node("alone")
    getattr(nx, f"write_{kind}")(graph, "graph.txt")
    assert_reads("graph.txt", nx.to_pandas_adjacency(graph))
    run("network graph.txt -o out")
    assert load("out/model.gingham").directed_ == directed


def test_dimacs_has_the_size_that_it_declares():
    Path("a.col").write_text("c lone nodes\np edge 5 2\ne 1 2 \ne  2 4 \n")
    values = read_matrix("a.col").values
    assert (values.shape, values.sum()) == ((5, 5), 2)
    for sizes, message in ("5 30", "cut short"), ("3 2", "line 4: a node is not one of 1 to 3"):
        Path("b.col").write_text(Path("a.col").read_text().replace("5 2", sizes))
        with pytest.raises(ValueError, match=message):
            read_matrix("b.col")


def test_maxquant_gives_corrected_intensities_without_decoys():
    kinds = "Reporter intensity", "Reporter intensity count", "Reporter intensity corrected"
    parts = [(FRAME + 2000 * at).add_prefix(f"{kind} ") for at, kind in enumerate(kinds)]
    marks = {"Reverse": ["+", "", "", ""], "Potential contaminant": ["", "", "+", ""]}
    pd.concat(parts, axis=1).assign(**marks).to_csv("proteinGroups.txt", sep="\t")
    assert_reads("proteinGroups.txt", parts[2].loc[["x", "z"]])
    assert_reads("proteinGroups.txt", parts[2], part="all")


def test_names_come_back_from_the_projects_own_csv_files():
    names = ["=A1", "-ve", "'=quoted", "'t Hooft"]
    frame = FRAME.set_axis(names).set_axis(["+a", "@b", "c"], axis=1)
    write_csv(frame.reset_index(names="gene"), Path("a.csv"))
    assert "\n'=A1," in Path("a.csv").read_text()
    assert_reads("a.csv", frame)
