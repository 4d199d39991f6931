"""Categories whose columns each have levels of their own."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import gammaln

from gingham import _core
from gingham._blocks.table import Blocks, Cells, Sums, Table, Transform
from gingham._blocks.table_model import Clustering, Floats, Positions
from gingham._blocks.transforms.curves import Curves

#: Of the Dirichlet prior. Most columns have fewer levels than the richest, and a flat prior would
#: keep a share for those that they lack. The ordinal family has the same, for the same reason.
CONCENTRATION = 0.1


@dataclass(frozen=True)
class OwnLevels(Transform):
    """Each column's levels are numbered from its commonest, so that any two can share a block."""

    #: The table's levels.
    levels: Floats
    #: By column and level, its number there, or NaN if the column never had it.
    numbers: Floats

    def steps(self, rows: slice | Positions) -> list[_core.Step]:
        # A curve with a knot at each level is a lookup table. Past its ends, values are unknown.
        places = np.r_[self.levels[0] - 1, self.levels, self.levels[-1] + 1]
        heights = np.pad(self.numbers, ((0, 0), (1, 1)), constant_values=np.nan)
        return [Curves(np.tile(places, (len(heights), 1)), heights, np.zeros(heights.shape)).step()]

    def note(self) -> str:
        return "Each column has levels of its own, which were matched by how common they are."

    def log_marginal(self, table: Table, clustering: Clustering, sums: Sums) -> float:
        """Each column must name its m levels, in order, among the table's."""
        unused = np.isnan(self.numbers).sum(axis=1)
        return super().log_marginal(table, clustering, sums) - float(
            np.sum(gammaln(len(self.levels) + 1) - gammaln(unused + 1))
        )

    def for_new_rows(self, table: Table, fitted: Blocks) -> Table:
        if table.contents.absent_zeros:
            raise ValueError("the model was fitted to a dense table of categories: make this dense")
        return table.under(self, replace(fitted.model, has_gaps=True))

    def expected(self, cells: Cells, fitted: Blocks) -> Floats:
        """The likeliest of the column's own levels."""
        shares = fitted.model.posterior_means(fitted.statistics)[:, fitted.columns]
        # Sorting puts the levels that a column lacks, which are NaN, last.
        order = np.argsort(self.numbers, axis=1)[:, : shares.shape[2]]
        shares = shares * ~np.isnan(np.take_along_axis(self.numbers, order, axis=1))
        likeliest = np.argmax(
            [cells.mixed(shares[..., at]) for at in range(shares.shape[2])], axis=0
        )
        return self.levels[order[cells.columns, likeliest]]


def own_levels(table: Table, clustering: Clustering | None) -> Table:
    if clustering:
        return table
    family = table.plain.family
    (audit,) = table.contents.rows.audit([table.plain], _core.Rule())
    counts = family.level_counts(audit.totals)[..., 0]
    numbers = np.argsort(np.argsort(-counts, axis=1, kind="stable"), axis=1)
    # Rounding can leave a sliver of weight for a level that never occurs.
    occurs = counts > 1e-12 * counts.sum(axis=1, keepdims=True)
    most = max(int(occurs.sum(axis=1).max()), 1)
    transform = OwnLevels(family.categories, np.where(occurs, numbers, np.nan))
    prior = (CONCENTRATION,) if isinstance(table.settings.prior, str) else family.prior
    numbered = replace(family, prior=prior, levels=tuple(map(float, range(most))))
    return table.under(transform, table.contents.model(numbered))
