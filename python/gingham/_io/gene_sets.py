"""Gene sets and annotations in any form, as a frame of term, description and member."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping, Set
from typing import Any

import numpy as np
import pandas as pd

from gingham._io.files import FileError
from gingham._io.text import NUMBER, read_text

# Ensembl and RefSeq accessions, which may end in a version that gene sets leave out.
_VERSION = re.compile(r"(ENS[A-Z]{1,8}\d{6,}|[NX][MRP]_\d+)\.\d+")
# What joins identifiers: "TP53|7157", "A /// B", "P1;P2", "TP53 (7157)", "ENSG00000141510_TP53".
_JOINTS = re.compile(r"[|;]|///?|,(?![\d ])|\s\(|\)$|(?<=\d{11})[_: -]|[_: -](?=ENS[A-Z]+\d{6})")


def read_gmt(path: str | os.PathLike[str], encoding: str = "utf-8") -> pd.DataFrame:
    """A line is a set's name, its description and its members, with tabs between them."""
    sets = []
    for number, line in enumerate(read_text(path, encoding).decode().split("\n"), 1):
        fields = [_unquoted(field.strip()) for field in line.split("\t")]
        if not any(fields) or fields[0].startswith("#"):
            continue
        if len(fields) < 2:
            cause = "expected a set's name, a description and its members, separated by tabs"
            raise FileError.at(path, number, cause)
        sets.append((fields[0], fields[1], _without_weights([name for name in fields[2:] if name])))
    if not any(members for _, _, members in sets):
        raise FileError.at(path, None, "holds no gene set")
    return _pairs(sets)


def _unquoted(field: str) -> str:
    """GMT has no quoting, but a spreadsheet encloses the fields that hold commas."""
    enclosed = len(field) > 1 and field[0] == field[-1] == '"'
    return field[1:-1].replace('""', '"').strip() if enclosed else field


def _without_weights(members: list[str]) -> list[str]:
    """Enrichr follows every member with a weight: ``TP53,1.0``."""
    parts = (member.partition(",") for member in members)
    if all(NUMBER.fullmatch(weight) for _, _, weight in parts):
        return [member.partition(",")[0] for member in members]
    return members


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
    """Names as they are compared: in capitals, without spaces around them or a version.

    7157, 7157.0 and " 7157" are one, and a missing name is "".
    """

    def text(name: Any) -> str:
        if isinstance(name, float | np.floating) and float(name).is_integer():
            return str(int(name))
        return _VERSION.sub(r"\1", str(name).strip().upper())

    names = pd.Series(list(names), dtype=object)
    return pd.Index([text(name) for name in names.where(names.notna(), "")], dtype=object)


def identify(name: str, members: Set[str]) -> list[str]:
    """What the sets call a normalised name: itself, or those parts of it that they know."""
    if name in members:
        return [name]
    parts = (part.strip() for part in _JOINTS.split(name))
    return [part for part in parts if part in members] or [name]


def count_known(names: Any, pairs: pd.DataFrame) -> int:
    """How many of the sets' members are among `names`."""
    members = set(normalise(pairs["member"].unique()))
    return len(members & {part for name in normalise(names) for part in identify(name, members)})


def _by_value(values: pd.Series) -> Iterable[tuple[Any, pd.Series]]:
    return values.groupby(values.to_numpy(), sort=False)


def _pairs(sets: Iterable[tuple[Any, str, list[Any]]]) -> pd.DataFrame:
    table = pd.DataFrame(list(sets), columns=["term", "description", "member"], dtype=object)
    return table.explode("member").dropna(subset="member").reset_index(drop=True)
