"""The commands, from files to a folder of results."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.metrics import adjusted_rand_score

import gingham
from gingham import datasets
from gingham._report import page
from gingham._report.spreadsheet import write_csv
from gingham.cli import main


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    """An empty folder, and no pictures: test_report.py covers those."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(page, "_svg", lambda picture: "")


def run(line, status=0):
    outcome = CliRunner().invoke(main, line, catch_exceptions=False)
    assert outcome.exit_code == status, outcome.output
    if status:
        assert (outcome.stdout, outcome.stderr.count("\n")) == ("", 1)
        return outcome.stderr
    return json.loads(outcome.stdout) if "--json" in line else outcome.stdout


def write(X, name):
    frame = pd.DataFrame(X).add_prefix("r", axis=0).add_prefix("c")
    frame.to_csv(name)
    return frame


def contents(path):
    return {file.name: file.read_bytes() for file in Path(path).iterdir()}


@pytest.fixture
def planted():
    X, rows, _ = datasets.make_biclusters((200, 20), 2, size=(30, 9), noise=0.1, random_state=0)
    write(X, "x.csv")
    return rows


@pytest.fixture
def blocks():
    made = datasets.make_blocks((120, 60), (3, 2), family="gaussian", contrast=2, random_state=0)
    write(made.X, "x.csv")
    return made


def test_help_has_examples_and_imports_nothing_heavy():
    script = "import sys, gingham.cli; print({'numpy', 'pandas'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
    assert b"Examples" in subprocess.check_output([sys.executable, "-m", "gingham", "--help"])
    assert all("Examples" in run(f"{command} -h") for command in main.commands)


def test_demo_runs_all_three():
    found = run("demo --json -o out")
    assert found["bicluster"]["n_biclusters"] == 4
    assert found["cocluster"]["n_row_clusters"] == 4
    assert found["signals"]["n_signals"] >= 20
    assert all(Path("out", name, "report.html").exists() for name in found)


def test_bicluster_writes_tidy_files_and_the_model(planted):
    assert "Found 2 biclusters" in run("bicluster x.csv -o out/deep")
    rows, model = pd.read_csv("out/deep/rows.csv"), gingham.load("out/deep/model.gingham")
    members = {frozenset(own) for _, own in rows.groupby("bicluster")["row"]}
    assert members == {frozenset(f"r{i}" for i in np.flatnonzero(own)) for own in planted}
    assert members == {frozenset(model.get_names(i)[0]) for i in range(2)}


def test_gene_sets_are_matched_by_the_annotation_they_know(planted):
    symbols = pd.Index([f"SYM{i}" for i in range(200)])
    pd.read_csv("x.csv", index_col=0).assign(symbol=symbols).to_csv("x.csv")
    sets = {"planted": symbols[planted[0]], "chance": symbols[::7]}
    Path("sets.gmt").write_text("".join("\t".join([k, "", *v]) + "\n" for k, v in sets.items()))
    found = run("bicluster x.csv --gene-sets sets.gmt -o out --json")
    assert found["n_enriched"] == 1
    assert found["inputs"][1]["notes"][0].endswith("by 'symbol'")
    assert list(pd.read_csv("out/enrichment.csv").loc[0, ["term", "overlap"]]) == ["planted", 30]
    assert "n_enriched" in run("cocluster x.csv --gene-sets sets.gmt --json")
    assert run("bicluster x.csv --gene-sets sets.gmt --min-rows 90 --json")["n_enriched"] == 0
    Path("sets.gmt").write_text("other\t\tA\tB\n")
    assert "sets.gmt: only 0 of 200 names" in run("bicluster x.csv --gene-sets sets.gmt", 1)


def test_nothing_found_is_no_failure():
    write(np.random.default_rng(0).normal(size=(60, 10)), "x.csv")
    assert "Found no biclusters" in run("bicluster x.csv -o out")
    assert pd.read_csv("out/rows.csv").empty


def test_raw_counts_are_normalised_unless_refused():
    rng = np.random.default_rng(0)
    write(rng.poisson(rng.lognormal(9, 1.5, (200, 1)), (200, 8)), "x.csv")
    assert "counts per million\n  - took log2(x + 1)" in run("bicluster x.csv")
    assert "log2" in run("bicluster x.csv --most-variable 50")
    assert "log2" not in run("bicluster x.csv --as-is")


def test_same_command_same_bytes(planted):
    line = "bicluster x.csv --max-residue 0.5 --method cheng-church"
    for options in "-o a --jobs 1", "-o b --jobs 2", "-o c --seed 1":
        run(f"{line} {options}")
    a, b, c = map(contents, "abc")
    # The model records its own n_jobs.
    assert a | {"model.gingham": ""} == b | {"model.gingham": ""}
    assert a["rows.csv"] != c["rows.csv"]


def test_cocluster_finds_the_blocks(blocks):
    found = run("cocluster x.csv --json -o out")
    assert (found["n_row_clusters"], found["n_column_clusters"]) == (3, 2)
    assert adjusted_rand_score(pd.read_csv("out/rows.csv")["cluster"], blocks.row_labels) == 1
    assert run("cocluster x.csv --json --transpose --row-clusters 1-2")["n_column_clusters"] == 3


def test_several_files_are_aligned_by_name(blocks):
    write(blocks.X > 0, "y.csv").iloc[::-1].to_csv("y.csv")
    found = run("cocluster x.csv y.csv --column-clusters 2,auto --json -o out")
    assert (found["family"], found["n_row_clusters"]) == (["gaussian", "bernoulli"], 3)
    assert list(pd.read_csv("out/columns.csv")["table"].unique()) == [0, 1]


def test_surveys(blocks):
    answers = pd.DataFrame(np.where(blocks.X[:, :12] > 0, "yes", "no")).add_prefix("q")
    answers.iloc[0, 0] = ""
    answers.to_csv("text.csv", index=False)
    assert run("cocluster text.csv --json")["family"] == "categorical"
    answers.assign(height=blocks.X[:, 20], comment="x" + answers.index.astype(str)).to_csv(
        "mixed.csv"
    )
    found = run("cocluster mixed.csv --json")
    assert found["family"] == ["categorical", "gaussian"]
    assert found["inputs"][0]["size"] == "120 rows x 13 columns, 1 missing"


def test_genotypes_without_a_header(blocks):
    pd.DataFrame(np.where(blocks.X > 0, "AA", "AB")).to_csv("x.csv", index=False, header=False)
    assert run("cocluster x.csv --json")["inputs"][0]["size"] == "120 rows x 60 columns"


def test_one_label_beside_a_matrix_is_an_annotation(blocks):
    write(blocks.X, "x.csv").assign(tissue=["liver", "lung"] * 60).to_csv("x.csv")
    assert run("cocluster x.csv --json -o out")["family"] == "gaussian"
    assert list(pd.read_csv("out/rows.csv")) == ["row", "cluster", "tissue"]
    assert run("cocluster x.csv --json --text data")["family"] == ["categorical", "gaussian"]


def test_ratings_with_absent_pairs(blocks):
    cells = write((blocks.X > 0) * 4 + 1, "x.csv").rename_axis("user").reset_index().melt("user")
    cells.sample(frac=0.5, random_state=0).to_csv("x.csv", index=False)
    assert run("cocluster x.csv --absent missing --json")["family"] == "categorical"


def test_signals_lead_to_their_cases():
    reports = datasets.make_reports(3000, 15, 30, 8, random_state=0).reports
    for kind in "drug", "effect":
        rows, columns = getattr(reports, f"{kind}s").nonzero()
        names = getattr(reports, f"{kind}_names")[columns]
        pd.DataFrame({"report": rows, kind: names}).to_csv(f"{kind}.csv", index=False)
    assert "not proof" in run("signals drug.csv effect.csv -o out")
    signals, cases = pd.read_csv("out/signals.csv"), pd.read_csv("out/cases.csv")
    assert len(signals) >= 5
    assert pd.read_csv("out/profiles.csv")["n_reports"].sum() == 3000
    assert len(gingham.load("out/report_model.gingham").row_labels_) == 3000
    signals[:3].to_csv("known.csv")
    scored = run("signals . --no-profiles --positives known.csv --json")["reference"]
    assert (scored["positives"], scored["auc"]) == (3, 1)
    for line in signals.itertuples():
        own = cases.query("drug == @line.drug and effect == @line.effect")
        assert sorted(own["id"]) == list(reports.cases(line.drug, line.effect).index)


def test_signals_from_a_published_table():
    Path("t.csv").write_text("effect,A,B,Other\nrash,90,2,100\nfever,5,50,9000\n")
    top = run("signals t.csv --table --json -o out")["overview"][0]
    assert (top["drug"], top["effect"]) == ("A", "rash")


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("bicluster none.csv", 1, "none.csv: No such file"),
        ("bicluster bad.csv", 1, "line 3: 'x' in column 'b' is not a number; give --missing 'x'"),
        ("bicluster x.csv --log", 1, "as with --floor 20"),
        ("bicluster x.csv --clusters 0", 2, "--clusters"),
        ("bicluster x.csv --method cheng-church --min-rows 5", 1, "not an option of cheng-church"),
        ("cocluster x.csv --row-clusters 999", 1, "999"),
        ("cocluster x.csv --row-clusters many", 2, "not a count"),
        ("cocluster x.csv --row-clusters 2,3", 1, "takes one value"),
        ("cocluster x.csv -o x.csv/out", 1, "not a folder"),
        ("signals x.csv", 1, "expected FAERS"),
        ("frobnicate", 2, "No such command"),
    ],
)
def test_errors_take_one_line(planted, line, status, message):
    Path("bad.csv").write_text("gene,a,b\ng,1,2\nh,3,x\n")
    assert message in run(line, status)


def test_results_are_replaced_only_on_request(planted):
    run("bicluster x.csv -o out")
    Path("out/mine.csv").write_text("kept")
    first = contents("out")
    assert "--overwrite" in run("cocluster x.csv -o out", 1)
    assert contents("out") == first
    run("cocluster x.csv -o out --overwrite")
    assert "biclusters.csv" not in contents("out")
    assert contents("out")["mine.csv"] == b"kept"


def test_a_users_own_file_is_never_replaced_unasked(planted):
    Path("rows.csv").write_text("mine")
    assert "rows.csv exists" in run("bicluster x.csv -o .", 1)
    assert contents(".").keys() == {"x.csv", "rows.csv"}


@pytest.mark.parametrize("failure", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_failed_run_leaves_nothing_half_written(planted, monkeypatch, failure):
    def fail(*_):
        raise failure

    run("bicluster x.csv -o old")
    first = contents("old")
    monkeypatch.setattr(page, "render", fail)
    for options in "-o new/deep", "-o old --overwrite":
        assert CliRunner().invoke(main, f"cocluster x.csv {options}").exit_code in (1, 130)
    assert sorted(map(str, Path().iterdir())) == ["old", "x.csv"]
    assert contents("old") == first


def test_failed_move_is_undone(planted, monkeypatch):
    run("bicluster x.csv -o out")
    first, move = contents("out"), Path.replace

    def refuse_the_page(source, target):
        if source.parts[-2:] == ("new", "report.html"):
            raise PermissionError(13, "Permission denied", str(target))
        return move(source, target)

    monkeypatch.setattr(Path, "replace", refuse_the_page)
    assert "Permission denied" in run("cocluster x.csv -o out --overwrite", 1)
    assert contents("out") == first


def test_names_stay_text_in_a_spreadsheet():
    names = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =x", "-3", "007", "é", None]
    write_csv(pd.DataFrame({"=name": names, "value": -1.5}), Path("t.csv"))
    table = pd.read_csv("t.csv", dtype={"'=name": str}, keep_default_na=False)
    assert list(table["'=name"]) == [f"'{name}" for name in names[:5]] + ["-3", "007", "é", ""]
    assert (table["value"] == -1.5).all()


def test_csv_files_read_back_exactly():
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=40_000) * 10.0 ** rng.integers(-30, 30, 40_000)
    numbers[:3] = np.nan, np.inf, -0.0
    names = pd.Series(rng.choice(["a,b", 'say "x"', "two\nlines", "plain"], len(numbers)))
    frame = pd.DataFrame({"x": numbers, "n": np.arange(len(numbers)), "name": names})
    frame = frame.assign(flag=numbers > 0, name=names.mask(numbers > 1))
    write_csv(frame, Path("t.csv"))
    written = pd.read_csv("t.csv", float_precision="round_trip")
    pd.testing.assert_frame_equal(written, frame, check_exact=True)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_progress_shows_on_a_terminal_only(blocks):
    import fcntl
    import os
    import pty
    import struct
    import termios

    assert CliRunner().invoke(main, "cocluster x.csv").stderr == ""
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "gingham", "cocluster", "x.csv"]
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=terminal, check=True)
    os.close(terminal)
    assert b"sweeps" in os.read(screen, 4096)
    os.close(screen)
