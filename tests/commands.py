"""Running a command as its user would, and small files to give it."""

import json
from pathlib import Path

import pandas as pd
from click.testing import CliRunner

from gingham.cli import main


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
