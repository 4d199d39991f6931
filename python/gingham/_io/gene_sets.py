"""Gene sets and annotations in any form, as a frame of term, description and member."""

from __future__ import annotations

import csv
import io
import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from gingham._io.files import FileError, reading
from gingham._io.text import read_text


def read_gmt(path: str | os.PathLike[str]) -> pd.DataFrame:
    """A line is a set's name, its description and its members, with tabs between them."""
    sets = []
    with reading(path, "a GMT file"):
        text = io.StringIO(read_text(path).decode(), newline=None)
        for number, line in enumerate(text, 1):
            # A line at a time, so that a stray quote cannot swallow the sets after it.
            fields = [field.strip() for field in next(csv.reader([line], delimiter="\t"), [])]
            if not any(fields) or fields[0].startswith("#"):
                continue
            if len(fields) < 2:
                cause = "expected a set's name, a description and its members, separated by tabs"
                raise FileError.at(path, number, cause)
            sets.append((fields[0], fields[1], [member for member in fields[2:] if member]))
    if not any(members for _, _, members in sets):
        raise FileError.at(path, None, "holds no gene set")
    return _pairs(sets)


def as_pairs(gene_sets: Any) -> pd.DataFrame:
    """From a mapping of sets, or from annotations indexed by name."""
    if isinstance(gene_sets, pd.Series):
        gene_sets = gene_sets.to_frame(name="")
    if isinstance(gene_sets, pd.DataFrame):
        return _pairs(
            (f"{column}: {value}" if column != "" else value, "", list(group.index))
            for column, values in gene_sets.items()
            for value, group in _by_value(values.astype(object).explode())
        )
    if not isinstance(gene_sets, Mapping):
        raise ValueError("gene_sets must be a GMT file, a mapping of sets, or annotations")
    if not all(pd.api.types.is_list_like(members) for members in gene_sets.values()):
        raise ValueError("each set must be a list of names; pass annotations as a pandas Series")
    return _pairs((term, "", list(members)) for term, members in gene_sets.items())


def normalise(names: Any) -> pd.Index:
    """Names as they are compared: 7157, 7157.0 and " 7157" are one, and a missing name is ""."""

    def text(name: Any) -> str:
        if isinstance(name, float | np.floating) and float(name).is_integer():
            return str(int(name))
        return str(name).strip().upper()

    names = pd.Series(list(names), dtype=object)
    return pd.Index([text(name) for name in names.where(names.notna(), "")], dtype=object)


def _by_value(values: pd.Series) -> Iterable[tuple[Any, pd.Series]]:
    return values.groupby(values.to_numpy(), sort=False)


def _pairs(sets: Iterable[tuple[Any, str, list[Any]]]) -> pd.DataFrame:
    table = pd.DataFrame(list(sets), columns=["term", "description", "member"], dtype=object)
    return table.explode("member").dropna(subset="member").reset_index(drop=True)
