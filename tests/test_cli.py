"""The commands, from files to a folder of results."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from commands import contents, run
from gingham._report.folder.spreadsheet import write_csv
from gingham._report.page import rendering
from gingham.cli import main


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


def test_same_command_same_bytes(planted):
    line = "bicluster x.csv --max-residue 0.5 --method cheng-church"
    for options in "-o a --jobs 1", "-o b --jobs 2", "-o c --seed 1":
        run(f"{line} {options}")
    a, b, c = map(contents, "abc")
    assert a == b
    assert a["rows.csv"] != c["rows.csv"]


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("bicluster none.csv", 1, "none.csv: No such file"),
        ("bicluster bad.csv", 1, "line 3: 'x' in column 'b' is not a number; give --missing 'x'"),
        ("bicluster x.csv --log", 1, "as with --floor 20"),
        ("bicluster x.csv --clusters 0", 2, "--clusters"),
        ("bicluster x.csv --method cheng-church --min-rows 5", 1, "not an option of cheng-church"),
        ("bicluster x.csv --min-columns 30", 1, "has 20 columns, and --min-columns is 30"),
        ("bicluster x.csv --batch plate", 1, "no annotation 'plate'; add --samples"),
        ("apply x.csv x.csv", 1, "x.csv"),
        ("apply m.gingham x.csv --fill", 2, "needs -o"),
        ("cocluster x.csv --row-clusters 999", 1, "999"),
        ("cocluster x.csv --row-clusters many", 2, "not a count"),
        ("cocluster x.csv --row-clusters 2,3", 1, "takes one value"),
        ("cocluster x.csv -o x.csv/out", 1, "not a folder"),
        ("signals x.csv", 1, "x.csv"),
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


@pytest.mark.parametrize("name", ["clusters.csv", "link.csv"])
def test_an_input_is_never_replaced(blocks, name):
    Path("x.csv").rename("clusters.csv")
    Path("link.csv").symlink_to("clusters.csv")
    first = contents(".")
    assert "clusters.csv is an input" in run(f"cocluster {name} -o . --overwrite", 1)
    assert contents(".") == first


def test_an_earlier_result_stays_while_it_is_an_input(blocks):
    run("cocluster x.csv -o out")
    first = contents("out")
    assert "blocks.csv is an input" in run("cocluster out/blocks.csv -o out --overwrite", 1)
    run("bicluster out/blocks.csv -o out --overwrite")
    assert contents("out")["blocks.csv"] == first["blocks.csv"]
    assert "search.csv" not in contents("out")


@pytest.mark.parametrize("text", ['{"files": ["thesis.tex"]}', "[1]", "not JSON"])
def test_another_programs_summary_is_left_alone(planted, text):
    Path("summary.json").write_text(text)
    Path("thesis.tex").write_text("mine")
    first = contents(".")
    assert "gingham did not write it" in run("bicluster x.csv -o . --overwrite", 1)
    assert contents(".") == first


def test_a_folder_without_checksums_is_left_alone(planted):
    run("bicluster x.csv -o out")
    summary = json.loads(Path("out/summary.json").read_text())
    del summary["sha256"]
    Path("out/summary.json").write_text(json.dumps(summary))
    first = contents("out")
    assert "move it, or choose another folder" in run("bicluster x.csv -o out --overwrite", 1)
    assert contents("out") == first


def edit(path):
    path.write_bytes(path.read_bytes() + b"my,remark\n")


def link_to_a_copy(path):
    path.symlink_to(path.rename(f"my {path.name}").absolute())


def link_to_nothing(path):
    path.unlink()
    path.symlink_to("nowhere")


@pytest.mark.parametrize(
    "change", [edit, link_to_a_copy, link_to_nothing, lambda path: path.write_text("mine")]
)
def test_a_file_that_the_user_has_changed_is_theirs(planted, change):
    run("bicluster x.csv -o out")
    in_the_way, left_over = Path("out/rows.csv"), Path("out/biclusters.csv")
    change(in_the_way)
    change(left_over)
    assert "rows.csv exists, and gingham did not" in run("cocluster x.csv -o out --overwrite", 1)
    in_the_way.unlink()
    before = left_over.lstat()
    run("cocluster x.csv -o out --overwrite")
    assert left_over.lstat().st_mtime_ns == before.st_mtime_ns


@pytest.mark.skipif(sys.platform == "win32", reason="SIGTERM cannot be caught")
def test_termination_leaves_no_staging_folder(planted, monkeypatch):
    def terminate(_):
        assert signal.getsignal(signal.SIGTERM) != signal.SIG_DFL
        signal.raise_signal(signal.SIGTERM)

    monkeypatch.setattr(rendering, "render", terminate)
    assert CliRunner().invoke(main, "bicluster x.csv -o out").exit_code == 143
    assert contents(".").keys() == {"x.csv"}
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


@pytest.mark.parametrize("failure", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_failed_run_leaves_nothing_half_written(planted, monkeypatch, failure):
    def fail(*_):
        raise failure

    run("bicluster x.csv -o old")
    first = contents("old")
    monkeypatch.setattr(rendering, "render", fail)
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
    written = pd.read_csv("t.csv", converters={"x": lambda text: float(text or "nan")})
    pd.testing.assert_frame_equal(written, frame, check_exact=True)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_progress_shows_on_a_terminal_only(blocks):
    import fcntl
    import pty
    import struct
    import termios

    assert CliRunner().invoke(main, "cocluster x.csv").stderr == ""
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "gingham", "cocluster", "x.csv"]
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=terminal, check=True)
    os.close(terminal)
    shown = os.read(screen, 4096)
    assert b"Reading x.csv" in shown
    assert b"sweeps" in shown
    os.close(screen)
