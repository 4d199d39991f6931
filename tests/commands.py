"""Running a command as its user would, and small files to give it."""

import json
from pathlib import Path

import numpy as np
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


def module_counts(seed=0):
    """Counts in which the first 40 genes rise eightfold in the first 8 samples."""
    rng = np.random.default_rng(seed)
    means = np.random.default_rng(0).lognormal(5.5, 1.6, (400, 1)) * rng.uniform(0.7, 1.4, 24)
    means[:40] = means[:40].clip(50, 300) * np.where(np.arange(24) < 8, 8, 1)
    counts = rng.poisson(means * rng.lognormal(0, 0.2, means.shape))
    return pd.DataFrame(counts).add_prefix("g", axis=0).add_prefix("s-")
