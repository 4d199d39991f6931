"""What a caller can say about a file, and the limits on what is read."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from gingham._io.files import MAX_BYTES, FileError

MAX_AXIS = 100_000_000
MAX_DENSE_CELLS = MAX_BYTES // 8


@dataclass(frozen=True)
class Options:
    """The parameters of `read_matrix`, where None is "work it out"."""

    transpose: bool | None = None
    missing: Sequence[str | float] = ()
    absent: Literal["zero", "missing"] = "zero"
    name_by: str | None = None
    header: bool | None = None
    row_names: bool | None = None
    annotations: Sequence[str] | None = None
    long: bool | Sequence[str] | None = None
    part: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8"
    text: Literal["data", "annotations"] | None = None

    @property
    def categories(self) -> bool:
        """Whether a column that mixes numbers and words is a set of categories and no fault."""
        return self.text == "data"

    def __post_init__(self) -> None:
        if self.absent not in ("zero", "missing"):
            raise ValueError(f"absent must be 'zero' or 'missing', not {self.absent!r}")
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"decimal must be '.' or ',', not {self.decimal!r}")


def check_shape(source: object, shape: Sequence[int], *, dense: bool = False) -> None:
    size = " x ".join(f"{length:,}" for length in shape)
    if len(shape) != 2 or 0 in shape:
        raise FileError.at(source, None, f"holds no matrix, but an array of shape ({size})")
    if max(shape) > MAX_AXIS:
        raise FileError.at(source, None, f"{size} is past the limit of {MAX_AXIS:,} a side")
    if dense and shape[0] * shape[1] > MAX_DENSE_CELLS:
        raise FileError.at(source, None, f"{size} is past the limit of {MAX_DENSE_CELLS:,} cells")
