"""Groups of reports that are alike in age band, sex and year, or in whatever the user names."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import NDArray

from gingham import _core
from gingham._base.input import as_frame
from gingham._base.runtime import running

PATIENT_COLUMNS = ("age", "age_band", "age_group", "sex", "year")
AGE_BANDS = (1, 2, 4, 7, 11, 15, 18, 25, 30, 40, 45, 50, 60, 65, 70, 80)
MAX_STRATA = 20_000
MAX_VARIABLES = 8


class Strata(NamedTuple):
    names: list[str]
    codes: NDArray[np.uint32]
    """The stratum of each report."""
    sizes: NDArray[np.float64]
    levels: list[NDArray[np.intp]]
    """For each variable, the level of each stratum."""
    n_matched: int
    """How many variables, from the first, may act together."""

    def margins(self, table: sp.csr_array) -> sp.csr_array:
        """The number of reports of each column of `table` (as rows) in each stratum."""
        strata = np.repeat(self.codes, np.diff(table.indptr))
        shape = table.shape[1], len(self.sizes)
        if shape[0] * shape[1] > 4 * table.nnz:
            return sp.csr_array((np.ones(table.nnz), (table.indices, strata)), shape)
        cells = table.indices.astype(np.intp) * shape[1] + strata
        counts = np.bincount(cells, minlength=shape[0] * shape[1])
        return sp.csr_array(counts.reshape(shape).astype(float))

    def split(self, name: str, levels: NDArray[np.intp]) -> Strata:
        """With a further variable, which is crossed with no other."""
        if levels.min() == levels.max():
            return self
        codes = _cross([self.codes.astype(np.intp), levels], len(levels))
        example = _examples(codes)
        by_stratum = [old[self.codes[example]] for old in self.levels] + [levels[example]]
        sizes = np.bincount(codes).astype(float)
        names = [*self.names, name]
        return Strata(names, codes.astype(np.uint32), sizes, by_stratum, self.n_matched)


def stratify(info: pd.DataFrame, strata: Any, age_bands: Sequence[float] = AGE_BANDS) -> Strata:
    """Strata from ``"auto"``, None, names of columns of `info`, or a label per report."""
    names, variables = [], []
    for name, column in _columns(info, strata).items():
        banded = str(name).casefold() == "age" and (ages := _ages(column)) is not None
        values = np.digitize(ages, [*age_bands, np.inf]) if banded else column  # type: ignore[arg-type]
        levels = pd.factorize(values, use_na_sentinel=False)[0]
        if levels.any():
            names.append("age band" if banded else str(name))
            variables.append(levels)
    if len(variables) > MAX_VARIABLES:
        raise ValueError(f"strata can be formed from at most {MAX_VARIABLES} variables")
    codes = _cross(variables, len(info))
    sizes = np.bincount(codes).astype(float)
    if len(sizes) > MAX_STRATA:
        raise ValueError(
            f"{', '.join(names)} would make {len(sizes):,} strata, and the limit is "
            f"{MAX_STRATA:,}; group the values into bands"
        )
    example = _examples(codes)
    by_stratum = [levels[example] for levels in variables]
    return Strata(names, codes.astype(np.uint32), sizes, by_stratum, len(variables))


def patient_columns(info: pd.DataFrame) -> list[Any]:
    return [name for name in info.columns if str(name).casefold() in PATIENT_COLUMNS]


def paired_products(
    left: sp.csr_array,
    right: sp.csr_array,
    weights: NDArray[np.float64],
    pairs: tuple[NDArray[Any], NDArray[Any]],
    n_jobs: int | None = None,
) -> NDArray[np.float64]:
    """``sum_s left[i, s] * right[j, s] * weights[s]`` for each pair ``(i, j)``."""
    with running(n_jobs) as runtime:
        weighted = sp.csr_array(left.multiply(weights))
        return _core.paired_products(
            runtime, weighted, right, *(i.astype(np.uint32) for i in pairs)
        )


def _columns(info: pd.DataFrame, strata: Any) -> pd.DataFrame:
    if strata is None or strata is False:
        return info[[]]
    if isinstance(strata, str) or strata is True:
        strata = patient_columns(info) if strata in ("auto", True) else [strata]
    if isinstance(strata, list | tuple) and len(strata) <= len(info.columns):
        absent = [name for name in strata if name not in info.columns]
        if not absent:
            return info[list(dict.fromkeys(strata))]
        if len(strata) != len(info):
            raise ValueError(f"info has no column {absent[0]!r}; it has {list(info.columns)}")
    frame = as_frame(strata)
    if frame is None and np.ndim(strata) == 1:
        frame = pd.DataFrame({getattr(strata, "name", None) or "strata": np.asarray(strata)})
    if frame is None or len(frame) != len(info):
        raise ValueError(
            f'strata must be "auto", None, names of columns of info ({list(info.columns)}), '
            f"or a label for each of the {len(info):,} reports"
        )
    return frame


def _ages(column: pd.Series[Any]) -> NDArray[np.float64] | None:
    """Ages in years, unless the column holds bands already."""
    if column.dtype.kind in "iuf":
        return column.to_numpy(float, na_value=np.nan)
    codes, labels = pd.factorize(column)
    years = pd.to_numeric(pd.Series(labels.astype(str)), errors="coerce").to_numpy(float)
    return np.append(years, np.nan)[codes] if np.isnan(years).sum() < len(years) / 2 else None


def _examples(codes: NDArray[np.intp]) -> NDArray[np.intp]:
    """A report of each stratum."""
    example = np.empty(codes.max() + 1, np.intp)
    example[codes] = np.arange(len(codes))
    return example


def _cross(variables: list[NDArray[np.intp]], length: int) -> NDArray[np.intp]:
    codes = np.zeros(length, np.intp)
    for levels in variables:
        codes = pd.factorize(codes * (levels.max() + 1) + levels)[0]
    return codes
