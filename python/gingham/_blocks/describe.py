"""From the data to a model of each table: its family, prior, margins and dispersion."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gingham import _core
from gingham._blocks.families import (
    FAMILIES,
    MOST_LEVELS,
    Evidence,
    Profile,
    TableModel,
    as_prior,
    check_values,
    choose_family,
)
from gingham._blocks.rows import Rows
from gingham._blocks.tables import is_dask

SAMPLE_CELLS = 20_000


class Survey(NamedTuple):
    """What one pass finds in a table."""

    profile: Profile
    coverage: str
    has_absent_zeros: bool
    has_nan: bool

    @property
    def fits_bytes(self) -> bool:
        whole = not self.has_nan and not self.profile.fractional
        return whole and self.profile.lowest >= 0 and self.profile.highest < 256


class Audit(NamedTuple):
    """Exact sums over one table; see `src/lbm/src/sweep/audit.rs`."""

    statistics: NDArray[np.float64]
    squares: NDArray[np.float64]
    constant: float


def open_rows(matrices: list[Any], runtime: _core.Runtime) -> Rows:
    if any(map(is_dask, matrices)):
        from gingham._blocks.dask_rows import DaskRows

        return DaskRows(matrices, runtime)
    return Rows(matrices, runtime)


def survey(rows: Rows, absent: str) -> list[Survey]:
    surveys = []
    for width, sparse, line in zip(rows.widths, rows.sparse, rows.run("profiles"), strict=True):
        stored, missing, non_zero, fractional = map(int, line[:4])
        lowest, highest = map(float, line[4:])
        coverage = "stored" if sparse and absent == "missing" else "gaps" if missing else "complete"
        cells = stored if coverage == "stored" else rows.n_rows * width
        if cells > stored:
            lowest, highest = min(lowest, 0.0), max(highest, 0.0)
        profile = Profile(cells - missing, non_zero, fractional, lowest, highest)
        surveys.append(Survey(profile, coverage, cells > stored, missing > 0))
    return surveys


def describe(
    rows: Rows, surveys: list[Survey], families: list[str], priors: list[Any], margins: bool
) -> list[TableModel]:
    """A model of each table, with a dispersion of 1."""
    tables = []
    for position, (found, family, prior) in enumerate(zip(surveys, families, priors, strict=True)):
        if not found.profile.observed:
            raise ValueError("every cell of the table is missing")
        family = choose_family(found.profile) if family == "auto" else family
        check_values(family, found.profile)
        levels = partial(_levels, rows, position, found)
        sample = partial(_sample, rows, position, found)
        evidence = Evidence(found.profile, rows.sparse[position], levels, sample)
        default, settings = FAMILIES[family].defaults(evidence)
        prior = default if isinstance(prior, str) and prior == "auto" else as_prior(prior)
        tables.append(TableModel(family, prior, settings, rows.widths[position], found.coverage))
    return _with_margins(rows, tables) if margins else tables


def _levels(rows: Rows, table: int, found: Survey) -> list[float]:
    absent = {0.0} if found.has_absent_zeros else set()
    return sorted(rows.run("levels", table, MOST_LEVELS) | absent)


def _sample(rows: Rows, table: int, found: Survey) -> Any:
    step = max(1, min(found.profile.observed // SAMPLE_CELLS, rows.n_rows // 8))
    return rows.run("sample", table, step, found.coverage == "stored")


def _with_margins(rows: Rows, tables: list[TableModel]) -> list[TableModel]:
    """Fit the Poisson tables' column effects to their observed cells, by proportional fitting."""
    tables = [
        replace(table, settings=[1.0, 1.0], column_effects=np.full(table.width, 1 / table.width))
        if table.family == "poisson"
        else table
        for table in tables
    ]
    unsettled = [at for at, table in enumerate(tables) if table.family == "poisson"]
    for _ in range(200):
        if not unsettled:
            break
        totals = rows.run("sweep", tables, [])[2]
        for at in list(unsettled):
            table, (expected, observed) = tables[at], totals[at][:, :, 0].T
            ratios = np.divide(observed, expected, out=np.zeros(table.width), where=expected > 0)
            effects = table.column_effects * ratios
            tables[at] = replace(table, column_effects=effects / (effects.sum() or 1))
            misfit = np.abs(observed - expected).sum()
            if table.coverage == "complete" or misfit <= 1e-6 * observed.sum():
                unsettled.remove(at)
    return tables


def audit(
    rows: Rows, tables: list[TableModel], rule: list[Any], columns: list[Any] | None = None
) -> list[Audit]:
    """Exact sums by block; without `columns`, each table has one column cluster."""
    columns = columns or [np.zeros(table.width, np.uint32) for table in tables]
    return [Audit(*own) for own in rows.run("audit", tables, rule, columns)]
