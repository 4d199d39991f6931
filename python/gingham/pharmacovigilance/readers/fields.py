"""Keys, ages and sexes from the text of a file's columns."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gingham._io.files import FileError, Source
from gingham._io.text import MISSING_WORDS, Table, read_text
from gingham.pharmacovigilance._names import fold

MAX_AGE = 125

_UNKNOWN = {"", "unknown", "unk", *map(fold, MISSING_WORDS)}


def read_keyed(
    source: Source,
    keys: Sequence[str],
    texts: Sequence[str],
    required: Sequence[str],
    encoding: str,
    *,
    quoted: bool,
) -> pd.DataFrame:
    """Those of an agency's columns that the file has, in the order asked for and indexed by line.

    Keys are whole numbers, with or without leading zeros; all but the first may be empty (NaN).
    """
    table = Table.parse(source, read_text(source, encoding), None, quoted, required).with_header()
    header = [heading.casefold() for heading in table.header]
    key_at, text_at = (
        {name: header.index(name.casefold()) for name in names if name.casefold() in header}
        for names in (keys, texts)
    )
    body = table.read(numbers=list(key_at.values()), names=list(text_at.values()), missing=[])
    frame = pd.DataFrame(dict(zip(text_at, body.names, strict=True)), pd.Index(body.lines))
    for position, (name, at) in enumerate(key_at.items()):
        values = body.numbers[:, position]
        whole = (values >= 0) & (values < 2**53) & (values == np.floor(values))
        if not whole.all():
            typed = pd.Series(table.read(names=[at]).names[0], frame.index, name=name)
            refuse(source, typed, ~whole & ((typed != "") | (position == 0)), "not a whole number")
        frame.insert(position, name, values)
    return frame


def column(table: pd.DataFrame, *names: str) -> pd.Series[Any]:
    """The first of these columns that the table has, or else an empty one."""
    for name in names:
        if name in table:
            return table[name]
    empty = pd.Categorical.from_codes(np.zeros(len(table), int), pd.Index([""]))
    return pd.Series(empty, table.index)


def convert(fields: pd.Series[Any], function: Callable[[Any], Any]) -> NDArray[Any]:
    """`function` of a categorical column, worked out once per distinct text."""
    return np.asarray(function(fields.cat.categories.astype(object)))[fields.cat.codes.to_numpy()]


def refuse(source: object, fields: pd.Series[Any], bad: Any, cause: str) -> None:
    """Raise an error that names the first `bad` field of a column, if there is one."""
    if bad.any():
        line, text = next(iter(fields[bad].items()))
        raise FileError.at(source, int(line), f"{fields.name} is {text!r}, {cause}")


def numbers(fields: pd.Series[Any]) -> NDArray[np.float64]:
    """A column's numbers, with a decimal point or comma, and NaN for anything else."""
    return convert(
        fields, lambda texts: pd.to_numeric(texts.str.replace(",", "."), errors="coerce")
    ).astype(float)


def bounded_numbers(
    source: object, fields: pd.Series[Any], low: float, high: float
) -> NDArray[np.float64]:
    """A column's numbers, with NaN where they are unknown. Anything else is an error."""
    values = numbers(fields)
    known = convert(
        fields, lambda texts: np.array([fold(text) not in _UNKNOWN for text in texts], bool)
    )
    valid = (low <= values) & (values <= high)
    refuse(source, fields, known & ~valid, f"not a number from {low} to {high}")
    return values


def sexes(fields: pd.Series[Any]) -> NDArray[Any]:
    """``"F"``, ``"M"``, None where it is unknown, and any other code in capitals."""
    codes = {"female": "F", "male": "M"} | dict.fromkeys([*_UNKNOWN, "u", "ns"])
    return convert(
        fields, lambda texts: np.array([codes.get(fold(t), t.upper()) for t in texts], object)
    )
