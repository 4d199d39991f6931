"""How much more than Poisson's a table's counts vary, and whether that explains its blocks."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.special import kl_div

from gingham._blocks.describe import Audit
from gingham._blocks.families import Profile, TableModel
from gingham._blocks.search import Search
from gingham._core import State


def _pearson_by_block(exact: Audit) -> NDArray[np.float64]:
    """sum (x - m)^2 / m, which is sum x^2 / m - sum x since the means m add up to the counts."""
    exposure, counts = np.moveaxis(exact.statistics, -1, 0)
    return np.divide(exact.squares * exposure, counts, out=counts * 0, where=counts > 0) - counts


def estimate(table: TableModel, exact: Audit, profile: Profile, n_rows: int) -> float:
    """Pearson's statistic per degree of freedom; for whole numbers, 1 unless clearly more."""
    counts = exact.statistics[..., 1]
    if not counts.any():
        return 1.0
    cells, parameters = profile.observed, counts.size
    if table.column_effects is not None:
        cells *= np.mean(table.column_effects > 0)
        parameters += n_rows + table.width - sum(counts.shape)
    pearson = _pearson_by_block(exact).sum() / max(cells - parameters, 1)
    if profile.fractional:
        # Weights that the blocks explain exactly still need a unit.
        return float(max(pearson, 1e-4 * counts.sum() / profile.non_zero))
    error = np.sqrt(2 / cells + 1 / counts.sum())
    return float(pearson) if pearson > 1 + max(0.1, 5 * error) else 1.0


def _overstated_gain(exact: Audit, cells: NDArray[np.float64], dispersion: float) -> float:
    """What the likelihood loses if each block is held to its own dispersion, where higher."""
    exposure, counts = np.moveaxis(exact.statistics, -1, 0)
    own = _pearson_by_block(exact) / np.maximum(cells - 1, 1)
    # A block of a few cells hides its outlier in its mean.
    own = np.maximum(np.where(cells > 4, own, own.max()), dispersion)
    deviances = kl_div(counts, np.maximum(exposure, 1e-300) * counts.sum() / exposure.sum())
    return float(np.sum(deviances / dispersion - deviances / own))


def is_chance(
    search: Search,
    tables: list[TableModel],
    audits: list[Audit],
    audit: Callable[[State], list[Audit]],
) -> bool:
    """Whether overdispersion explains the best state's blocks, and coarser ones too.

    Large counts vary more than a table's one dispersion says, so chance makes blocks of them.
    """
    state = search.best
    if max(state.counts) == 1 or all(table.dispersion == 1 for table in tables):
        return False
    while True:
        rows, *columns = state.blocks[0]
        overstated = sum(
            _overstated_gain(exact, np.outer(rows, widths), table.dispersion)
            for table, exact, widths in zip(tables, audits, columns, strict=True)
            if table.family == "poisson"
        )
        if state.icl - overstated > search.baseline:
            return False
        fewer = [min(count, max(2, count * 2 // 3)) for count in state.counts]
        if fewer == state.counts:
            return True
        state = search.engine.contract(state, [(count, count) for count in fewer])
        audits = audit(state)
