"""Fixtures for the real data and the independent scorer, which live outside the project."""

import importlib.util
import os
import sys
from pathlib import Path

import pytest

SHARED = Path(os.environ.get("GINGHAM_SHARED", Path(__file__).parents[2] / "shared"))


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
