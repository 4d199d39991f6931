"""Batches of rows, each with its own column effects, which are taken out before any model."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gingham import _core
from gingham._blocks.rows.contents import Contents
from gingham._blocks.table import Table, Transform
from gingham._blocks.table_model import Distribution, Floats, Labels, Positions, ratio
from gingham._blocks.transforms.margins import with_margins

#: Each pass of backfitting leaves the squared correlation of batch with cluster of the error.
#: So many passes leave under 1% of it, even where a cluster has 98% of its rows in one batch.
BACKFITS = 100


class Design(NamedTuple):
    """Each row's batch, and its cluster as far as that is known."""

    batches: Labels
    clusters: Labels

    def crossed(self, weights: Floats | None = None) -> Floats:
        """By batch and cluster, the rows' total weight."""
        shape = int(self.batches.max()) + 1, int(self.clusters.max()) + 1
        cells = np.ravel_multi_index((self.batches, self.clusters), shape)
        return np.bincount(cells, weights, shape[0] * shape[1]).reshape(shape).astype(float)


@dataclass(frozen=True)
class BatchEffects(Transform):
    batches: Labels
    #: By batch and column: factors for counts, and terms for measurements.
    effects_by_batch: Floats
    multiplicative: bool
    #: What tells a new row's batch: scores that are linear in the statistics of this family.
    family: Distribution
    weights: Floats

    def steps(self, rows: slice | Positions) -> list[_core.Step]:
        return [_core.Step.batches(self.batches[rows], self.effects_by_batch, self.multiplicative)]

    def note(self) -> str:
        return f"Each of {len(self.effects_by_batch):,} batches has its own column effects."

    @property
    def row_batches(self) -> Labels:
        return self.batches

    def log_jacobian(self, table: Table) -> float:
        """A factor rescales every count but zero."""
        term = partial(self._log_factors, table.rows.weights)
        return -table.rows.sum_by_bands(term) if self.multiplicative else 0.0

    def _log_factors(self, weights: Floats | None, rows: Positions, counts: Any) -> float:
        at, columns = (counts > 0).nonzero()
        logs = np.log(self.effects_by_batch[self.batches[rows[at]], columns])
        return float(logs.sum() if weights is None else logs @ weights[rows[at]])

    def corrected(self, contents: Contents) -> Contents:
        if contents.absent_zeros and not self.multiplicative:
            raise ValueError(
                "batch effects would fill a sparse table of measurements: make it dense"
            )
        return super().corrected(contents)

    def for_other_rows(self, contents: Contents) -> Transform:
        """Each row is taken to be of the batch that it is most like."""
        rule = _core.Rule.best(([self.weights], np.zeros(len(self.effects_by_batch))))
        return replace(self, batches=contents.rows.labels([contents.model(self.family)], rule))

    def undone(self, values: Floats, columns: Positions, rows: Positions | None = None) -> Floats:
        if rows is None:
            return values
        effects = self.effects_by_batch[self.batches[rows], columns]
        return values * effects if self.multiplicative else values + effects


def batch_effects(table: Table, design: Design, passes: int = BACKFITS) -> BatchEffects:
    """Each column's effects of batch and of cluster are fitted together, in turns.

    So a batch that holds more than its share of some cluster does not take that cluster's effect.
    """
    contents, family = table.contents, table.plain.family.for_table(table.contents)
    family.check_size(contents.profile, fitting=True, limit=1e20)
    estimate = _factors if family.counts_events else _terms
    effects, weights = estimate(contents, family, design, passes)
    return BatchEffects(design.batches, effects, family.counts_events, family, weights)


def _means(totals: Floats) -> Floats:
    """By label and column, the first feature per unit of exposure."""
    overall = ratio(totals[:, 1].sum(axis=1), totals[:, 0].sum(axis=1))
    return np.where(totals[:, 0] > 0, ratio(totals[:, 1], totals[:, 0]), overall[:, None]).T


def _terms(
    contents: Contents, family: Distribution, design: Design, passes: int
) -> tuple[Floats, Floats]:
    model = contents.model(family)
    totals = [contents.rows.audit([model], _core.Rule.given(labels))[0].totals for labels in design]
    (by_batch, by_cluster), crossed = map(_means, totals), design.crossed(contents.rows.weights)
    in_batch, in_cluster = (ratio(t, t.sum(axis=1, keepdims=True)) for t in (crossed, crossed.T))
    effects = by_batch - np.average(by_batch, axis=0, weights=crossed.sum(axis=1))
    for _ in range(passes):
        effects = by_batch - in_batch @ (by_cluster - in_cluster @ effects)
    # A new row goes to the batch whose mean is nearest, in each column's own spread.
    cells, sums, squares = totals[0].sum(axis=2).T
    centres = ratio(sums, cells)
    slopes = ratio(by_batch - centres, ratio(squares, cells) - centres**2)
    weights = np.stack([-slopes * (by_batch + centres) / 2, slopes, 0 * slopes])
    return family.settings["scale"] * effects, weights.transpose(2, 0, 1)


def _factors(
    contents: Contents, family: Distribution, design: Design, passes: int
) -> tuple[Floats, Floats]:
    rows = contents.rows
    model = with_margins(rows, contents.model(family))
    shares = np.asarray(model.column_effects)
    by_batch, by_cluster = (
        _means(rows.audit([model], _core.Rule.given(labels))[0].totals) for labels in design
    )
    crossed = design.crossed(
        rows.row_effects(model) * (1 if rows.weights is None else rows.weights)
    )
    batch_counts = by_batch * np.outer(crossed.sum(axis=1), shares)
    cluster_counts = by_cluster * np.outer(crossed.sum(axis=0), shares)

    def factors(counts: Floats, expected: Floats) -> Floats:
        # One count more of each keeps a rare column's factor near 1.
        return (counts + 1) / (expected * shares + 1)

    effects = alone = factors(batch_counts, crossed.sum(axis=1, keepdims=True))
    for _ in range(passes):
        effects = factors(batch_counts, crossed @ factors(cluster_counts, crossed.T @ effects))
    # A new row goes to the batch under whose shares of the columns it is likeliest.
    log_shares = np.log(alone / ((alone @ shares)[:, None] + 1e-300)).T
    return effects, np.stack([0 * log_shares, log_shares], axis=1)
