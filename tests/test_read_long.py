"""Long tables and edge lists, laid out as the usual sources write them."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal

from commands import run
from gingham import FLOC, LatentBlockModel, read_matrix


def cells(seed, shape=(40, 25), count=350):
    """A line per pair, with all that a source may say of it."""
    rng = np.random.default_rng(seed)
    row, column = np.divmod(np.sort(rng.choice(np.prod(shape), count, replace=False)), shape[1])
    return pd.DataFrame(
        {
            "i": row + 1,
            "j": column + 1,
            "line": np.arange(count),
            "stars": rng.choice([1, 2, 3, 4, 5], count, p=[0.06, 0.11, 0.27, 0.35, 0.21]),
            "halves": rng.integers(1, 11, count) / 2,
            "times": rng.geometric(0.5, count),
            "plays": rng.lognormal(5, 1.5, count).astype(int) + 1,
            "strength": rng.random(count).round(5),
            "change": rng.normal(size=count).round(4),
            "sign": rng.choice([-1, 1], count),
            "when": rng.integers(8.7e8, 1.6e9, count),
            "group": np.where(column % 2, "treated", "control"),
            "age": 30 + column % 7,
            "word": [f"{'bcdfg'[i % 5]}{'aeiou'[i // 5 % 5]}{'lmnr'[i // 25 % 4]}" for i in row],
            "other": [f"{'hjkpt'[j % 5]}{'aeiou'[j // 5 % 5]}x" for j in column],
        }
    )


# Each has a header, a line, the row's and the column's name, the value, and what absent pairs are.
NUMBERED, ONES = ("{i}", "{j}"), (None, "zero")
RATED, HALVES = ("stars", "missing"), ("halves", "missing")
LAYOUTS = {
    "MovieLens 100K": ("", "{i}\t{j}\t{stars}\t{when}", *NUMBERED, *RATED),
    "MovieLens 1M": ("", "{i}::{j}::{stars}::{when}", *NUMBERED, *RATED),
    "MovieLens": ("userId,movieId,rating,timestamp", "{i},{j},{halves},{when}", *NUMBERED, *HALVES),
    "FilmTrust": ("", "{i} {j} {halves}", *NUMBERED, *HALVES),
    "Amazon": ("", "A{i}X,B00{j},{stars}.0,{when}", "A{i}X", "B00{j}", *RATED),
    "Amazon, headed": (
        "reviewerID,asin,overall,unixReviewTime",
        "A{i}X,B00{j},{stars},{when}",
        *("A{i}X", "B00{j}", *RATED),
    ),
    "Book-Crossing": (
        '"User-ID";"ISBN";"Book-Rating"',
        '"{i}";"0{j}4X";"{stars}"',
        *("{i}", "0{j}4X", *RATED),
    ),
    "Yelp": (
        "review_id,user_id,business_id,stars,useful,date",
        "r{line},u{i},b{j},{stars},{times},2018-07-07 22:09:{j}",
        *("u{i}", "b{j}", *RATED),
    ),
    "Netflix": ("", "{i},{j},{stars},2005-09-{times:02}", *NUMBERED, *RATED),
    "value first": ("rating,user,item", "{stars},{i},{j}", *NUMBERED, *RATED),
    "unknown keys": ("judge;wine;stars", "{i};{j};{stars}", *NUMBERED, *RATED),
    "Last.fm": ("userID\tartistID\tweight", "{i}\t{j}\t{plays}", *NUMBERED, "plays", "zero"),
    "SNAP": ("# Directed graph\n# Nodes: 65\n# FromNodeId\tToNodeId", "{i}\t{j}", *NUMBERED, *ONES),
    "SNAP, spaced": ("# Nodes: 65 Edges: 350", "{i} {j}", *NUMBERED, *ONES),
    "SNAP, temporal": ("", "{i} {j} {when}", *NUMBERED, *ONES),
    "SNAP, signed": ("# FromNodeId\tToNodeId\tSign", "{i}\t{j}\t{sign}", *NUMBERED, "sign", "zero"),
    "MUSAE": ("id_1,id_2", "{i},{j}", *NUMBERED, *ONES),
    "KONECT": ("% bip unweighted\n% 350 40 25", "{i} {j} ", *NUMBERED, *ONES),
    "KONECT, timed": ("% bip\n% 350 40 25", "{i} {j} {times} {when}", *NUMBERED, "times", "zero"),
    "KONECT, tabs and spaces": ("% asym", "{i} {j}\t{times}\t{when}", *NUMBERED, "times", "zero"),
    "NetworkX": ("", "{i} {j} {{}}", *NUMBERED, *ONES),
    "NetworkX, weighted": ("", "{i} {j} {{'weight': {times}}}", *NUMBERED, "times", "zero"),
    "roads": ("from,to,length", "{i},{j},{plays}", *NUMBERED, "plays", "zero"),
    "numbered edges": ("from,to,id", "{i},{j},{line}", *NUMBERED, *ONES),
    "HetRec": (
        "userID,movieID,rating,date_day,date_hour",
        "{i},{j},{stars},{times},{plays}",
        *NUMBERED,
        *RATED,
    ),
    "calls": ("caller,callee,when", "{i},{j},{when}", *NUMBERED, *ONES),
    "comments throughout": ("# edges", "# line {line}\n{i}\t{j}", *NUMBERED, *ONES),
    "floats": ("", "{i}.0 {j:.18e} {times}", *NUMBERED, "times", "zero"),
    "two header rows": ("Ends,,\nfrom,to,n", "{i},{j},{times}", *NUMBERED, "times", "zero"),
    "weighted": ("", "{i} {j} {strength}", *NUMBERED, "strength", "zero"),
    "igraph": ('"","from","to","weight"', '"{line}",{i},{j},{times}', *NUMBERED, "times", "zero"),
    "R's pairs": ('"V1" "V2"', '"{line}" {i} {j}', *NUMBERED, *ONES),
    "Gephi": (
        "Source,Target,Type,Id,Label,timeset,Weight",
        "{i},{j},Undirected,{line},,,{stars}",
        *(*NUMBERED, "stars", "zero"),
    ),
    "STRING's scores": (
        "#node1\tnode2\tgene_fusion\tcoexpression\tcombined_score",
        "P{i}\tQ{j}\t0\t{change}\t{strength}",
        *("P{i}", "Q{j}", "strength", "zero"),
    ),
    "purchases": (
        "Member_number,Date,itemDescription",
        "{i},0{stars}-03-2021,{other}",
        *("{i}", "{other}", *ONES),
    ),
    "MAF": (
        "Hugo_Symbol\tCenter\tStart_Position\tTumor_Sample_Barcode\tVAF",
        "G{i}\tlab\t{plays}\tT-{j}\t{strength}",
        *("G{i}", "T-{j}", *ONES),
    ),
    "Cytoscape": ("", "{word}\tpp\t{other}", "{word}", "{other}", *ONES),
    "STRING": ("protein1 protein2 score", "P{i} Q{j} {plays}", "P{i}", "Q{j}", "plays", "zero"),
    "names": ("", "{word}\t{other}", "{word}", "{other}", *ONES),
    "names, headed": ("plant,pollinator", "{word},{other}", "{word}", "{other}", *ONES),
    "names and counts": ("", "{word},{other},{times}", "{word}", "{other}", "times", "zero"),
    "bag of words": ("40\n25\n350", "{i} {j} {times}", *NUMBERED, "times", "zero"),
    "tidytext": ("document,term,n", "{i},{other},{times}", "{i}", "{other}", "times", "zero"),
    "tidy": (
        "gene,sample,condition,count",
        "G{i},s{j},{group},{plays}",
        *("G{i}", "s{j}", "plays", "zero"),
    ),
    "tidy, with symbols": (
        "gene_id,symbol,condition,sample,log_ratio",
        "G{i},{word},{group},s{j},{change}",
        *("G{i}", "s{j}", "change", "missing"),
    ),
    "phyloseq": (
        ",OTU,Sample,Abundance,Site,Age,Genus",
        "{line},OTU{i},s{j},{plays},{group},{age},{word}",
        *("OTU{i}", "s{j}", "plays", "zero"),
    ),
    "by year": (
        "country,year,value",
        "{word},20{j:02},{change}",
        "{word}",
        "20{j:02}",
        "change",
        "missing",
    ),
}


def write(path, header, line, table):
    lines = [line.format(**cell) for cell in table.to_dict("records")]
    path.write_text("\n".join([header, *lines] if header else lines) + "\n")
    return path


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("source", LAYOUTS)
def test_long_tables_need_no_options(tmp_path, source, seed):
    header, line, row, column, value, absent = LAYOUTS[source]
    table = cells(seed).sample(frac=1, random_state=0) if seed else cells(seed)
    matrix = read_matrix(write(tmp_path / "table.txt", header, line, table))
    records = table.to_dict("records")
    expected = {
        (row.format(**cell), column.format(**cell)): cell[value] if value else 1 for cell in records
    }
    stored = matrix.values.tocoo()
    names = zip(matrix.row_names[stored.row], matrix.column_names[stored.col], strict=True)
    assert dict(zip(names, stored.data, strict=True)) == expected
    assert matrix.absent == absent


def test_other_columns_annotate_the_axis_that_they_follow(tmp_path):
    matrix = read_matrix(write(tmp_path / "a.csv", *LAYOUTS["phyloseq"][:2], cells(0)))
    assert matrix.row_info.loc["OTU2"].to_dict() == {"Genus": "cal"}
    assert matrix.column_info.loc["s2"].to_dict() == {"Site": "treated", "Age": 31}
    assert (matrix.row_names.name, matrix.column_names.name) == ("OTU", "Sample")


@pytest.mark.parametrize(("repeats", "value"), [("sum", 9), ("mean", 3), ("last", 1)])
def test_repeated_pairs(tmp_path, repeats, value):
    lines = "user,item,value,timestamp\na,x,2,5\nb,y,7,1\na,x,1,9\na,y,4,2\na,x,6,3\n"
    (path := tmp_path / "a.csv").write_text(lines)
    assert_array_equal(read_matrix(path, repeats=repeats).to_frame(), [[value, 4], [0, 7]])


def test_a_second_rating_replaces_the_first_and_plain_edges_add_up(tmp_path):
    table = pd.concat([cells(0), cells(0).head(1).assign(stars=1, when=1_700_000_000)])
    ratings = read_matrix(write(tmp_path / "u.data", *LAYOUTS["MovieLens 100K"][:2], table))
    edges = read_matrix(write(tmp_path / "edges", *LAYOUTS["SNAP, temporal"][:2], table))
    assert (ratings.values[0, 0], edges.values[0, 0]) == (1, 2)
    assert "took the last of each repeated pair, with 1 repeats in all" in ratings.notes


def test_lines_without_a_name_are_left_out_and_counted(tmp_path):
    path = write(tmp_path / "u.data", *LAYOUTS["MovieLens 100K"][:2], cells(0))
    path.write_text(path.read_text() + "7\t\t5\t880000000\nTotal\t\t1200\t\n")
    matrix = read_matrix(path)
    assert (matrix.shape, matrix.values.sum()) == ((40, 25), cells(0)["stars"].sum())
    assert "left out the lines that lack a name, 2 in all" in matrix.notes


def test_unrated_pairs_are_missing_to_estimators_and_commands(tmp_path):
    path = write(tmp_path / "ratings.csv", *LAYOUTS["MovieLens"][:2], cells(0, count=700))
    sparse, dense = read_matrix(path), read_matrix(path, absent="missing")
    assert sp.issparse(sparse.values)
    assert_array_equal(sparse.to_frame(), dense.values)
    told = LatentBlockModel(1, 1, absent="missing").fit(sparse.values)
    assert LatentBlockModel(1, 1).fit(sparse).icl_ == pytest.approx(told.icl_)
    models = [FLOC(1, max_residue=1, random_state=0).fit(X) for X in (sparse, dense)]
    assert_array_equal(models[0].rows_, models[1].rows_)
    line = "cocluster ratings.csv --json --family gaussian --row-clusters 1 --column-clusters 1"
    assert run(line)["icl"] == run(f"{line} --absent missing")["icl"]
    assert run(line)["icl"] != run(f"{line} --absent zero")["icl"]


MATRICES = {
    "counts": lambda rng, shape: rng.poisson(rng.lognormal(3, 1.5, (shape[0], 1)), shape),
    "even counts": lambda rng, shape: rng.poisson(50, shape),
    "answers": lambda rng, shape: rng.integers(1, 6, shape),
    "percentages": lambda rng, shape: rng.integers(0, 100, shape),
}


@pytest.mark.parametrize("kind", MATRICES)
def test_narrow_matrices_of_whole_numbers_are_not_long(tmp_path, kind):
    rng, path = np.random.default_rng(0), tmp_path / "a.csv"
    for n_rows in 15, 40, 100, 1000:
        for n_columns in 3, 4, 5:
            for header in True, False:
                values = MATRICES[kind](rng, (n_rows, n_columns))
                pd.DataFrame(values).add_prefix("s").to_csv(path, header=header, index=False)
                assert_array_equal(read_matrix(path).values, values)


def test_a_few_ratings_of_many_users_are_not_taken_for_a_matrix(tmp_path):
    path = write(tmp_path / "a.txt", *LAYOUTS["FilmTrust"][:2], cells(0, (400, 30), 50))
    with pytest.raises(ValueError, match="could be a long table"):
        read_matrix(path)
    assert read_matrix(path, long=True).values.nnz == 50


def test_one_rating_among_many_answers_is_no_long_table(tmp_path):
    answers = pd.DataFrame(np.random.default_rng(0).integers(1, 6, (350, 9))).add_prefix("q")
    keys = cells(0)[["i", "j"]].set_axis(["patient_id", "visit_id"], axis=1)
    keys.join(answers).assign(rating=answers["q0"]).to_csv(tmp_path / "a.csv", index=False)
    assert read_matrix(tmp_path / "a.csv").shape == (350, 10)


def test_measurements_under_a_name_of_two_parts_are_wide(tmp_path):
    line = "p{i},v{j},{strength},{change},{plays},{halves}"
    path = write(tmp_path / "a.csv", "patient,visit,weight,height,pulse,dose", line, cells(0))
    assert read_matrix(path).shape == (350, 4)


@pytest.mark.parametrize(
    ("name", "lines", "total"),
    [("networks/karate/edges.tsv.gz", 78, 78), ("labelled/filmtrust/matrix.csv.gz", 35494, 106579)],
)
def test_real_long_tables(data, name, lines, total):
    values = read_matrix(data / name).values
    assert (values.nnz, values.sum()) == (lines, total)


def written(tmp_path, lines, name="x.txt"):
    (path := tmp_path / name).write_text("\n".join(lines) + "\n")
    return path


def as_pairs(matrix):
    found = sp.coo_array(matrix.values)
    names = zip(matrix.row_names[found.row], matrix.column_names[found.col], strict=True)
    return dict(zip(names, found.data, strict=True))


@pytest.mark.parametrize("first", ["7", "007", "7.0", str(2**53 + 1)])
def test_numbered_nodes_keep_their_spelling(tmp_path, first):
    found = read_matrix(written(tmp_path, [f"{first},10", "10,20", "20,10"]), long=True)
    assert as_pairs(found).keys() == {(first.removesuffix(".0"), "10"), ("10", "20"), ("20", "10")}


@pytest.mark.parametrize(
    ("top", "line"), [("p edge", "e {i} {j}"), ("c x\nc\np sp", "a {i} {j} {plays}")]
)
def test_dimacs(tmp_path, top, line):
    lines = cells(0).to_dict("records")
    found = read_matrix(written(tmp_path, [f"{top} 40 350", *(line.format(**c) for c in lines)]))
    weights = {(str(c["i"]), str(c["j"])): c["plays"] if "plays" in line else 1 for c in lines}
    assert (found.shape, as_pairs(found)) == ((40, 40), weights)


@pytest.mark.parametrize("comment", [[], ["% from a crawl"]])
@pytest.mark.parametrize("line", ["{i} {j}", "{i} {j} {plays}"])
def test_a_line_of_sizes_is_no_cell(tmp_path, comment, line):
    lines = cells(0).to_dict("records")
    path = written(tmp_path, [*comment, "45 25 350", *(line.format(**c) for c in lines)])
    found = read_matrix(path)
    assert found.shape == (45, 25)
    weights = {(c["i"] - 1, c["j"] - 1): c["plays"] if "plays" in line else 1 for c in lines}
    assert as_pairs(found) == weights


@pytest.mark.parametrize("line", ["{i}\t{stamp}\t30.{j}1\t-97.{j}3\t{j}", "{i}\t{j}\t{stamp}"])
def test_check_ins_are_counted(tmp_path, line):
    visits = cells(0).sample(600, replace=True, random_state=0)
    visits["stamp"] = pd.date_range("2010-10-19", periods=600, freq="7h").strftime("%Y-%m-%dT%XZ")
    found = read_matrix(written(tmp_path, [line.format(**c) for c in visits.to_dict("records")]))
    assert as_pairs(found) == visits[["i", "j"]].astype(str).value_counts().to_dict()


def test_a_few_ratings_without_a_header(tmp_path):
    found = read_matrix(written(tmp_path, ["1,10,4", "1,20,5", "2,10,3", "2,30,1", "3,20,4"]))
    expected = [[4, 5, np.nan], [3, np.nan, 1], [np.nan, 4, np.nan]]
    assert_array_equal(found.to_frame(), expected)


@pytest.mark.parametrize("header", [[], ["source,target,weight"], ["user,item,rating"]])
def test_a_key_that_is_empty_throughout_is_refused(tmp_path, header):
    path = written(tmp_path, [*header, *(f",{j},{j % 5}" for j in range(30))])
    with pytest.raises(ValueError, match="is empty, where a long table has names"):
        read_matrix(path)


def test_libsvm_with_every_feature_on_every_line(tmp_path):
    found = read_matrix(written(tmp_path, ["+1 1:0.5 2:3 3:1", "-1 1:2 2:-1e-2 3:4", "-1 2:7"]))
    assert_array_equal(found.to_frame(), [[0.5, 3, 1], [2, -0.01, 4], [0, 7, 0]])
    assert found.row_info["label"].tolist() == [1, -1, -1]


def test_timed_edges_may_repeat(tmp_path):
    calls = cells(0).sample(900, replace=True, random_state=0)
    found = read_matrix(write(tmp_path / "x", *LAYOUTS["SNAP, temporal"][:2], calls))
    assert as_pairs(found) == calls[["i", "j"]].astype(str).value_counts().to_dict()


def test_a_small_table_by_year_is_long(tmp_path):
    lines = [f"{name},{year},{year % 7}.5" for name in ("Peru", "Chad") for year in (2001, 2002)]
    found = read_matrix(written(tmp_path, ["country,year,value", *lines]))
    assert_array_equal(found.to_frame(), [[6.5, 0.5], [6.5, 0.5]])


def test_a_value_by_three_keys_is_not_taken_for_a_matrix(tmp_path):
    lines = [f"g{g},{s},{t},{g}.{t}" for g in range(9) for s in ("wt", "ko") for t in (0, 1, 2)]
    with pytest.raises(ValueError, match="this could be a long table"):
        read_matrix(written(tmp_path, ["gene,strain,time,value", *lines]))


def test_a_narrow_matrix_as_pandas_heads_it(tmp_path):
    found = read_matrix(written(tmp_path, ["0,1,2", "0.5,1.5,2.5", "3.5,4.5,5.5"]))
    assert_array_equal(found.values, [[0.5, 1.5, 2.5], [3.5, 4.5, 5.5]])


def test_a_last_column_that_adds_up_is_no_data(tmp_path):
    found = read_matrix(written(tmp_path, ["effect,a,b,Total", "x,1,2,3", "y,4,5,9"]))
    assert_array_equal(found.values, [[1, 2], [4, 5]])


def test_headed_numbers_that_cross_like_keys_are_a_question(tmp_path):
    path = write(tmp_path / "a.csv", "judge,wine,points", "{i},{j},{stars}", cells(0))
    with pytest.raises(ValueError, match="could be a long table or a matrix"):
        read_matrix(path)


def test_several_scores_of_an_edge_are_a_question(tmp_path):
    write(tmp_path / "a.csv", "from,to,cost,flow", "{i},{j},{plays},{times}", cells(0))
    error = run("network a.csv", status=1)
    assert all(f"--long-columns from,to{end}" in error for end in (",cost", ",flow", " to count"))
    assert run("network a.csv --unweighted --directed --json")["inputs"][0]["size"].startswith("40")


def test_names_that_differ_only_in_spelling_are_pointed_out(tmp_path):
    items = ["Milk", "MILK", "caf\u00e9", "cafe\u0301", "ice tea", "icetea.", "oil"]
    lines = ["customer,item", *(f"c{i},{item}" for i in range(3) for item in items)]
    note = next(note for note in read_matrix(written(tmp_path, lines)).notes if "apart" in note)
    assert all(repr(item) in note for item in items[:-1])
    assert "oil" not in note
