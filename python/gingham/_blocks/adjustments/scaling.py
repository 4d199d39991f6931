"""Measurements put on a scale on which they are normal within their blocks."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from gingham import _core
from gingham._blocks.adjustments.curves import Curves
from gingham._blocks.data.contents import Contents
from gingham._blocks.data.rows import Rows
from gingham._blocks.families import Gaussian
from gingham._blocks.table import Adjustment, Table, View
from gingham._blocks.table_model import Floats, Labels, TableModel


@dataclass(frozen=True)
class Scaling(Adjustment):
    """A cell becomes (curve(x) - centre) / spread, blurred by the variance that ties hide."""

    #: One for each column, or one for all.
    curves: Curves
    #: For each curve, whether it gives normal scores rather than being straight.
    ranked: NDArray[np.bool_]
    centres: Floats
    spreads: Floats
    blurs: Floats
    #: Whether each curve is lowered to pass through the origin, so that absent zeros stay zero.
    through_origin: bool = False

    @property
    def is_shared(self) -> bool:
        return len(self.ranked) < len(self.centres)

    def is_like(self, other: Scaling) -> bool:
        """Curves do not depend on the clusters, so only which columns are ranked can differ."""
        return np.array_equal(self.ranked, other.ranked)

    def steps(self, rows: slice) -> list[_core.Step]:
        return [(self.curves.through_origin() if self.through_origin else self.curves).step()]

    def model(self, contents: Contents) -> TableModel:
        origins = self.curves.at_zero()[0] if self.through_origin else 0
        slope, offset = 1 / self.spreads, (origins - self.centres) / self.spreads
        # From (1, s, s^2) to (1, u, u^2 + blur), for u = offset + slope * s.
        maps = np.zeros((contents.width, 3, 3))
        maps[:, 0, 0], maps[:, 1, 0], maps[:, 1, 1] = 1, offset, slope
        maps[:, 2] = np.stack([offset**2 + self.blurs, 2 * offset * slope, slope**2], axis=1)
        return replace(contents.model(Gaussian()), column_maps=maps)

    def note(self) -> str:
        if self.is_shared:
            return "The values are not normal within blocks, so their ranks were clustered."
        return (
            f"Each column is on its own scale; {self.ranked.sum():,} of {len(self.ranked):,} are "
            "not normal within blocks, so their ranks were used."
        )

    def for_new_rows(
        self, table: Table, model: TableModel, columns: Labels, statistics: Floats
    ) -> Table:
        scaling = replace(self, through_origin=table.contents.absent_zeros > 0)
        return table.seen(View(scaling.model(table.contents), scaling))

    def log_jacobian(self, table: Table) -> float:
        cells = table.rows.totals(table.view.model, _core.Rule())[:, 0, 0]
        return float(
            self.of_curves(table.contents, table.rows).sum() - cells @ np.log(self.spreads)
        )

    def of_curves(self, contents: Contents, rows: Rows) -> Floats:
        """By column, the log-Jacobian of the curves alone."""
        if not self.through_origin:
            return rows.log_jacobian()
        zeros = contents.n_rows - rows.stored_by_column()
        return rows.log_jacobian() + zeros * self.curves.at_zero()[1]

    def expected(self, parameters: Floats, columns: Labels) -> Floats:
        """By row cluster and column, the mean in the data's units, by Gauss-Hermite quadrature."""
        nodes, weights = np.polynomial.hermite_e.hermegauss(15)
        centres, spreads = self.centres[:, None], self.spreads[:, None]
        means = []
        for blocks in parameters[:, columns]:
            heights = centres + spreads * (blocks[:, :1] + np.sqrt(blocks[:, 1:]) * nodes)
            means.append(self.curves.inverse(heights) @ (weights / weights.sum()))
        return np.array(means)
