"""The parts of large tables on which a search begins, and on which candidates compete."""

from __future__ import annotations

import math

import numpy as np

from gingham._blocks.rows.contents import Contents, spread
from gingham._blocks.settings import DEFAULT_BOUND, PROPORTION_PRIOR, Settings
from gingham._blocks.table import Table
from gingham._blocks.table_model import Positions

#: Candidates compete on about so many informative cells of each table. With a third as many, the
#: choice on real tables begins to vary with the sample.
TRIAL_CELLS = 30_000
#: A trial has at most so many clusters on an axis. With 100, real tables cluster no better.
TRIAL_CLUSTERS = 16
#: A sample of a wide table's columns needs so many, and so many for each row.
SAMPLED_COLUMNS, PER_ROW = 10_000, 10
#: A sample saves time only if the table is so many times as large.
WORTHWHILE = 3


def row_stride(tables: list[Table], settings: Settings) -> int:
    """The factor by which the rows are more than a first search needs, or 1."""
    contents, n_rows = [table.contents for table in tables], tables[0].contents.n_rows
    cells = sum(c.profile.non_zero if c.sparse else c.profile.observed for c in contents)
    stride = max(n_rows // 150_000, min(n_rows // 20_000, cells // 2_000_000))
    # A sample could miss all the members of a known cluster.
    return stride if stride >= WORTHWHILE and settings.known is None else 1


def is_wide(tables: list[Contents], settings: Settings) -> bool:
    """Whether the default search has well-filled tables with far more columns than it needs."""
    filled = all(not c.sparse and 2 * c.profile.missing < c.profile.observed for c in tables)
    spare = any(table.width >= WORTHWHILE * _columns_needed(table) for table in tables)
    return settings.ignores_row_numbers and filled and spare


def _columns_needed(table: Contents) -> int:
    return max(SAMPLED_COLUMNS, PER_ROW * table.n_rows)


def first_columns(table: Contents) -> tuple[Positions, Contents]:
    """Those of a wide table that are searched first, and the table of them."""
    columns = spread(table.width, _columns_needed(table))
    return columns, table.part(np.arange(table.n_rows), columns)


def trial_settings(tables: list[Table]) -> Settings:
    """The default search, whatever the user's, so that fits of one table agree on its family."""
    # Plain counts win only if their blocks explain all the dispersion, which may take many.
    is_plain_count = (t.candidate == "undispersed" for t in tables)
    small = tables[0].contents.profile.observed <= TRIAL_CELLS
    most = DEFAULT_BOUND if small and any(is_plain_count) else TRIAL_CLUSTERS
    sizes = [tables[0].contents.n_rows, *(table.contents.width for table in tables)]
    return Settings([(1, min(most, size)) for size in sizes], [], PROPORTION_PRIOR)


def for_trials(tables: list[Contents]) -> list[Contents]:
    """The same rows of each table, and some columns, as near a square as the tables allow."""
    n_rows = tables[0].n_rows
    areas = [TRIAL_CELLS * n_rows * table.width // table.profile.informative for table in tables]
    pairs = list(zip(tables, areas, strict=True))
    rows = spread(n_rows, min(max(math.isqrt(area), area // table.width) for table, area in pairs))
    columns = [spread(table.width, math.ceil(area / len(rows))) for table, area in pairs]
    if len(rows) == n_rows and all(
        len(some) == t.width for some, t in zip(columns, tables, strict=True)
    ):
        return tables
    parts = [table.part(rows, some) for table, some in zip(tables, columns, strict=True)]
    if not all(part.stored.non_zero for part in parts):
        return tables
    # One wild value can ruin a scale, so a sample must not miss it.
    missed = [at for at, table in enumerate(tables) if _is_wilder(table, parts[at])]
    for at in missed:
        row, column = _wildest(tables[at], parts[at].stored.lowest)
        rows, columns[at] = np.union1d(rows, [row]), np.union1d(columns[at], [column])
    return (
        [t.part(rows, some) for t, some in zip(tables, columns, strict=True)] if missed else parts
    )


def _is_wilder(table: Contents, part: Contents) -> bool:
    """Normal values do not span half as much again in a whole table as in such a part."""
    whole, sampled = (each.stored.highest - each.stored.lowest for each in (table, part))
    return whole > 1.5 * sampled


def _wildest(table: Contents, usual: float) -> tuple[int, int]:
    """The row and the column that lie furthest from a `usual` value."""
    by_row, by_column = table.residuals(table.constant_means(usual))
    return int(by_row.squared_residuals.argmax()), int(by_column.squared_residuals.argmax())
