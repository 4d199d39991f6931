"""`gingham inspect` shows the reading that the other commands use."""

import re
import shlex
from pathlib import Path

import numpy as np
from click.testing import CliRunner

from commands import run
from gingham.cli import main

TABLE = "gene,Length,a,b,Total,note\n" + "".join(
    f"g{i},{900 + i},{i},{i % 4},{i + i % 4},n{i % 2}\n" for i in range(10)
)


def roles(output):
    """Each column's role, reason and remedy."""
    table = output.partition("to change it\n")[2].partition("\n\n")[0]
    lines = [re.split(" {2,}", line.strip()) for line in table.splitlines()]
    return {name: rest for name, *rest in lines}


def test_the_format_the_shape_the_roles_and_the_outer_rows():
    Path("a.csv").write_text(TABLE)
    output = run("inspect a.csv")
    assert "a.csv is delimited text, split by ',', with the header on line 1" in output
    assert "It gives 10 rows x 2 columns." in output
    assert roles(output)["Total"][:2] == ["annotation", "it is the total of a to b"]
    assert re.findall(r"^  (g\d) ", output, re.M) == ["g0", "g1", "g2", "g7", "g8", "g9"]


def test_each_columns_option_changes_its_role():
    Path("a.csv").write_text(TABLE)
    before = roles(run("inspect a.csv"))
    assert len(before) == 6
    for name, (role, _, remedy) in before.items():
        assert roles(run(f"inspect a.csv {remedy}"))[name][0] != role


def test_a_question_comes_with_commands_that_run():
    lines = (f"u{i},i{j},{i * j},{i + j}.5\n" for i in range(5) for j in range(5))
    Path("my table.csv").write_text("user,item,plays,minutes\n" + "".join(lines))
    outcome = CliRunner().invoke(main, "inspect 'my table.csv' --missing x")
    commands = re.findall(r"^  gingham (.*)", outcome.stdout, re.M)
    assert (outcome.exit_code, len(commands)) == (1, 4)
    for command in commands:
        assert "--missing 'x'" in command
        assert "my table.csv: " in run(shlex.split(command))


def test_formats_without_columns_and_very_wide_tables():
    np.save("a.npy", np.eye(300))
    assert "a.npy is a NumPy array.\nIt gives 300 rows x 300 columns." in run("inspect a.npy")
    np.savetxt("a.txt", np.eye(300))
    assert list(roles(run("inspect a.txt"))) == ["column 1 to column 300 (300 columns)"]


def test_a_listing_of_reports():
    Path("a.csv").write_text(
        "Case ID,Suspect drug,Reaction,Age\n1,Aspirin,Rash,40\n2,Ibuprofen,Cough,5\n"
    )
    found = roles(run("inspect a.csv --as signals"))
    assert [role for role, *_ in found.values()] == ["report", "drug", "effect", "age"]
