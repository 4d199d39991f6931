"""Tables with far more columns than rows are first searched on a sample of their columns."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from gingham import _core
from gingham._blocks.data.contents import Contents
from gingham._blocks.describing import describe
from gingham._blocks.search.state import Search
from gingham._blocks.settings import Settings
from gingham._blocks.table import Table
from gingham._blocks.table_model import Labels

#: A sample needs so many columns, and so many for each row.
SAMPLED, PER_ROW = 10_000, 10


def is_wide(tables: list[Table], settings: Settings) -> bool:
    """Whether the default search has well-filled tables, of which a sample would save much."""
    contents = [table.contents for table in tables]
    filled = all(not c.sparse and 2 * c.profile.missing < c.profile.observed for c in contents)
    widest = max(c.width for c in contents)
    return settings.ignores_row_numbers and filled and widest >= 3 * _needed(contents[0])


def _needed(contents: Contents) -> int:
    return max(SAMPLED, PER_ROW * contents.n_rows)


def chosen_columns(table: Table, seed: int) -> Labels:
    order = np.random.default_rng(seed).permutation(table.contents.width)
    return np.sort(order[: _needed(table.contents)]).astype(np.uint32)


def sampled(table: Table, columns: Labels) -> Table:
    """These columns, under the family that the whole table has."""
    cells = np.ascontiguousarray(table.contents.rows.sample(1, columns, False))
    named = replace(table.settings, family=table.plain.family.name)
    return describe(Contents.of(cells, table.rows.runtime), named)


def extended(search: Search, chosen: list[Labels], labels: list[Labels]) -> _core.State:
    """The state in which every column joins the likeliest cluster of the `chosen` ones."""
    rule, columns = _core.Rule.given(labels[0].astype(np.uint32)), []
    for width, sample, found in zip(search.sizes[1:], chosen, labels[1:], strict=True):
        # The other columns wait in a last cluster.
        columns.append(np.full(width, found.max() + 1, np.uint32))
        columns[-1][sample] = found
    shares = search.engine.column_probabilities(search.engine.state(rule, columns))
    for waiting, found, share in zip(columns, labels[1:], shares, strict=True):
        waiting[:] = share[:, : found.max() + 1].argmax(axis=1)
    return search.engine.state(rule, columns)
