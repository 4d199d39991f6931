"""Fixtures: real data and the independent scorer, from outside the project, and small files."""

import importlib.util
import os
import signal
import sys
from pathlib import Path

import pytest

from commands import write
from gingham import datasets

SHARED = Path(os.environ.get("GINGHAM_SHARED", Path(__file__).parents[2] / "shared")).resolve()

# A shell's background jobs ignore Ctrl-C, which some tests send.
signal.signal(signal.SIGINT, signal.default_int_handler)


def shared(name):
    path = SHARED / name
    if not path.exists():
        pytest.skip(f"{name} is absent; set GINGHAM_SHARED to the folder that holds it")
    return path


def yardstick(name):
    spec = importlib.util.spec_from_file_location(name, shared(f"yardstick/{name}.py"))
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.fixture(scope="session")
def data():
    return shared("data")


@pytest.fixture(scope="session")
def judge():
    return yardstick("judge")


@pytest.fixture(scope="session")
def workloads():
    return yardstick("workloads")


@pytest.fixture(scope="session")
def real():
    return yardstick("real")


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    """Every test starts in an empty folder, so none can write into the checkout."""
    monkeypatch.chdir(tmp_path)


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
