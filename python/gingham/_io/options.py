"""What a caller can say about a file, and the limits on what is read."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Literal

from gingham._base.advice import option
from gingham._io.files import MAX_BYTES, FileError

MAX_AXIS = 100_000_000
MAX_DENSE_CELLS = MAX_BYTES // 8

Absent = Literal["zero", "missing"]
Repeats = Literal["sum", "mean", "last"]

_CHOICES = {
    "absent": ("zero", "missing"),
    "repeats": ("sum", "mean", "last"),
    "decimal": (".", ","),
}


@dataclass(frozen=True)
class Options:
    """The parameters of `read_matrix`, where None is "work it out"."""

    transpose: bool | None = None
    missing: Sequence[str | float] = ()
    absent: Absent | None = None
    name_by: str | None = None
    skip: int | None = None
    header: bool | None = None
    header_rows: int | None = None
    row_names: bool | None = None
    columns: Sequence[str] = ()
    annotations: Sequence[str] = ()
    long: bool | Sequence[str] | None = None
    repeats: Repeats | None = None
    words: str | None = None
    baskets: bool = False
    part: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8"
    #: What columns of text are. Unless they are annotations, the result may be a survey.
    text: Literal["data", "annotations"] | None = None
    #: What the command knows: that each column is a sample, or that the file is a network, and
    #: whether its weights are wanted.
    columns_are_samples: bool = False
    is_network: bool = False
    unweighted: bool = False

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if (value := getattr(self, name)) not in (None, *choices):
                raise ValueError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}")
        for name, count in ("skip", self.skip), ("header_rows", self.header_rows):
            if count is not None and not (isinstance(count, Integral) and count >= 0):
                raise ValueError(f"{name} must be a whole number from 0 up, not {count!r}")
        kinds = {"long": self.long, "words": self.words, "baskets": self.baskets}
        if len(given := [option(**{name: kind}) for name, kind in kinds.items() if kind]) > 1:
            raise ValueError(given[0] + " contradicts " + given[1])
        if None not in (self.header, self.header_rows) and self.header != bool(self.header_rows):
            header, rows = option(header=self.header), option(header_rows=self.header_rows)
            raise ValueError(header + " contradicts " + rows)


def check_shape(source: object, shape: Sequence[int], *, dense: bool = False) -> None:
    size = " x ".join(f"{length:,}" for length in shape)
    if len(shape) != 2 or 0 in shape:
        raise FileError.at(source, None, f"holds no matrix, but an array of shape ({size})")
    if max(shape) > MAX_AXIS:
        raise FileError.at(source, None, f"{size} is past the limit of {MAX_AXIS:,} a side")
    if dense and shape[0] * shape[1] > MAX_DENSE_CELLS:
        raise FileError.at(source, None, f"{size} is past the limit of {MAX_DENSE_CELLS:,} cells")
