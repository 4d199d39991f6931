"""Groups of reports that are alike in age band, sex and year, or in whatever the user names."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import NDArray

from gingham import _core
from gingham._base.input import as_frame
from gingham._base.runtime import running
from gingham.pharmacovigilance._names import fold

PATIENT_COLUMNS = ("age", "age_band", "age_group", "sex", "year")
AGE_BANDS = (1, 2, 4, 7, 11, 15, 18, 25, 30, 40, 45, 50, 60, 65, 70, 80)
MAX_STRATA = 20_000
MAX_VARIABLES = 8
#: The headings, in small letters alone, that say where a report comes from.
ORIGINS = {
    "reporter": re.compile(
        r"reporter(type|qualification|occupation)?|occpcod|occupation|(primarysource)?qualification"
    ),
    "country": re.compile(r"(reporter|occr|occur|primarysource)?country.*"),
}
# Rare origins are lumped to make no more strata than this, at which the model of a simulated
# quarter takes twice as long as without them.
_MOST_STRATA_WITH_ORIGINS = 50_000
# How many of the commonest countries, say, get a level of their own: the most that fit.
_LEVELS_KEPT = (32, 16, 8, 4, 2, 1)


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
        levels_of = [old[self.codes[example]] for old in self.levels] + [levels[example]]
        sizes = np.bincount(codes).astype(float)
        names = [*self.names, name]
        return Strata(names, codes.astype(np.uint32), sizes, levels_of, self.n_matched)


def stratify(info: pd.DataFrame, strata: Any, age_bands: Sequence[float] = AGE_BANDS) -> Strata:
    """Strata from ``"auto"``, None, names of columns of `info`, or a label per report."""
    names, variables = [], []
    for name, column in _columns(info, strata).items():
        banded = str(name).casefold() == "age" and (ages := ages_of(column)) is not None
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
    levels_of = [levels[example] for levels in variables]
    return Strata(names, codes.astype(np.uint32), sizes, levels_of, len(variables))


def patient_columns(info: pd.DataFrame) -> list[Any]:
    return [name for name in info.columns if str(name).casefold() in PATIENT_COLUMNS]


def origin_column(info: pd.DataFrame, kind: str) -> Any:
    """The heading of the reports' "reporter" or "country", or None."""
    return next((name for name in info if kind_of_origin(name) == kind), None)


def kind_of_origin(heading: object) -> str | None:
    letters = re.sub(r"[\W_]", "", str(heading).casefold())
    return next((kind for kind, words in ORIGINS.items() if words.fullmatch(letters)), None)


def find_column(info: pd.DataFrame, name: Any) -> Any:
    """A heading of `info`, whatever its case, or None. "occp_cod" finds "reporter", and so on."""
    if name in info.columns:
        return name
    same = (heading for heading in info if fold(heading) == fold(name))
    kind = kind_of_origin(name)
    return next(same, kind and origin_column(info, kind))


def with_origins(strata: Strata, info: pd.DataFrame) -> Strata:
    """With the reporter and the country, where `info` has them. Rare ones are taken together."""
    headings = {kind: name for kind in ORIGINS if (name := origin_column(info, kind)) is not None}
    # The variables share the room that is left in equal factors.
    growth = (_MOST_STRATA_WITH_ORIGINS / len(strata.sizes)) ** (1 / max(len(headings), 1))
    for position, (kind, heading) in enumerate(headings.items()):
        room = _MOST_STRATA_WITH_ORIGINS / growth ** (len(headings) - 1 - position)
        levels = pd.factorize(info[heading], use_na_sentinel=False)[0]
        ranks = np.argsort(np.argsort(-np.bincount(levels), kind="stable"))[levels]
        cells = pd.unique(strata.codes.astype(np.intp) * len(ranks) + ranks)
        stratum, rank = np.divmod(cells, len(ranks))
        sizes = (len(pd.unique(stratum * (n + 1) + rank.clip(max=n))) for n in _LEVELS_KEPT)
        kept = next((n for n, size in zip(_LEVELS_KEPT, sizes, strict=True) if size <= room), 1)
        strata = strata.split(kind, ranks.clip(max=kept))
    return strata


def is_automatic(strata: Any) -> bool:
    return strata is True or (isinstance(strata, str) and strata == "auto")


def by_stratum(table: sp.csr_array, codes: NDArray[Any]) -> tuple[sp.csr_array, Any, Any]:
    """The table with a column for each stratum of each of its columns, and which those are."""
    n_strata = codes.max(initial=0) + 1
    cells = table.indices.astype(np.int64) * n_strata + np.repeat(codes, np.diff(table.indptr))
    columns, distinct = pd.factorize(cells, sort=True)
    split = sp.csr_array((table.data, columns, table.indptr), (len(codes), len(distinct)))
    return split, distinct % n_strata, distinct // n_strata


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
        strata = patient_columns(info) if is_automatic(strata) else [strata]
    if isinstance(strata, list | tuple) and len(strata) <= len(info.columns):
        absent = [name for name in strata if find_column(info, name) is None]
        if not absent:
            return info[list(dict.fromkeys(find_column(info, name) for name in strata))]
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


def ages_of(column: pd.Series[Any]) -> NDArray[np.float64] | None:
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
