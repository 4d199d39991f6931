"""Gene sets against the clusters' rows."""

from __future__ import annotations

from typing import Any

from gingham._report.result import Result


def read(path: Any) -> Any:
    if path is not None:
        raise ValueError("--gene-sets is not available yet")


def add(result: Result, *_: Any) -> Result:
    return result
