"""Batches of rows, each with its own column effects, which are taken out before any model."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from gingham import _core
from gingham._blocks.data.contents import Contents
from gingham._blocks.families import Bernoulli, Family, Gaussian, Ordinal, Poisson
from gingham._blocks.margins import row_effects, with_margins
from gingham._blocks.table import Cleaning
from gingham._blocks.table_model import Floats, Labels, TableModel, ratio

BACKFITS = 30


class Design(NamedTuple):
    """Each row's batch, and its cluster as far as that is known."""

    batches: Labels
    clusters: Labels

    @classmethod
    def unclustered(cls, batches: Labels) -> Design:
        return cls(batches, np.zeros_like(batches))

    def crossed(self, weights: Floats | None = None) -> Floats:
        """By batch and cluster, the rows' total weight."""
        shape = int(self.batches.max()) + 1, int(self.clusters.max()) + 1
        cells = np.ravel_multi_index((self.batches, self.clusters), shape)
        return np.bincount(cells, weights, shape[0] * shape[1]).reshape(shape).astype(float)


@dataclass(frozen=True)
class BatchEffects(Cleaning):
    batches: Labels
    #: By batch and column: factors for counts, and terms for measurements.
    effects: Floats
    multiplicative: bool
    #: What tells a new row's batch: scores that are linear in the statistics of this family.
    family: Family
    weights: Floats
    #: What was done to the cells before.
    earlier: Cleaning | None

    def steps(self, rows: slice) -> list[_core.Step]:
        return [_core.Step.batches(self.batches[rows], self.effects, self.multiplicative)]

    def applied(self, contents: Contents) -> Contents:
        contents = self.earlier.applied(contents) if self.earlier else contents
        if contents.absent_zeros and not self.multiplicative:
            raise ValueError(
                "batch effects would fill a sparse table of measurements: make it dense"
            )
        return replace(contents.changed(self), set_aside=contents.set_aside)

    def for_new_rows(self, contents: Contents) -> Cleaning:
        """Each row is taken to be of the batch that it is most like."""
        contents = self.earlier.applied(contents) if self.earlier else contents
        rule = _core.Rule.best(([self.weights], np.zeros(len(self.effects))))
        return replace(self, batches=contents.rows.labels([contents.model(self.family)], rule))

    def undone(self, values: Floats, columns: Any, rows: Any = None) -> Floats:
        if rows is None:
            return values
        effects = self.effects[self.batches[rows], columns]
        return values * effects if self.multiplicative else values + effects

    def note(self) -> str:
        return f"Each of {len(self.effects):,} batches has its own column effects."


def family_for_batches(family: type[Family], asked: bool) -> type[Family]:
    """Only counts and measurements have a scale for effects to act on."""
    nearest = {Bernoulli: Poisson, Ordinal: Gaussian}.get(family, family) if not asked else family
    if nearest not in (Poisson, Gaussian):
        raise ValueError(f"batch needs counts or measurements, but a table is {family.name}")
    return nearest


def batch_effects(
    contents: Contents, family: type[Family], design: Design, earlier: Cleaning | None
) -> BatchEffects:
    """Each column's effects of batch and of cluster are fitted together, in turns.

    So a batch that holds more than its share of some cluster does not take that cluster's effect.
    """
    family.check_size(contents.profile, fitting=True, limit=1e20)
    model = contents.model(family.for_table(contents))
    estimate = _factors if family is Poisson else _terms
    effects, weights = estimate(contents, model, design)
    return BatchEffects(design.batches, effects, family is Poisson, model.family, weights, earlier)


def _means(contents: Contents, model: TableModel, labels: Labels) -> tuple[Floats, Floats]:
    """By label and column, the first feature per unit of exposure; and all the totals."""
    totals = contents.rows.audit([model], _core.Rule.given(labels))[0].totals
    overall = ratio(totals[:, 1].sum(axis=1), totals[:, 0].sum(axis=1))
    means = np.where(totals[:, 0] > 0, ratio(totals[:, 1], totals[:, 0]), overall[:, None])
    return means.T, totals


def _terms(contents: Contents, model: TableModel, design: Design) -> tuple[Floats, Floats]:
    (by_batch, totals), (by_cluster, _) = (_means(contents, model, labels) for labels in design)
    crossed = design.crossed()
    in_batch, in_cluster = (ratio(t, t.sum(axis=1, keepdims=True)) for t in (crossed, crossed.T))
    effects = by_batch - np.average(by_batch, axis=0, weights=crossed.sum(axis=1))
    for _ in range(BACKFITS):
        effects = by_batch - in_batch @ (by_cluster - in_cluster @ effects)
    # A new row goes to the batch whose mean is nearest, in each column's own spread.
    cells, sums, squares = totals.sum(axis=2).T
    centres = ratio(sums, cells)
    slopes = ratio(by_batch - centres, ratio(squares, cells) - centres**2)
    weights = np.stack([-slopes * (by_batch + centres) / 2, slopes, 0 * slopes])
    return model.family.settings["scale"] * effects, weights.transpose(2, 0, 1)


def _factors(contents: Contents, model: TableModel, design: Design) -> tuple[Floats, Floats]:
    margins = with_margins(contents.rows, model)
    shares = np.asarray(margins.column_effects)
    (by_batch, _), (by_cluster, _) = (_means(contents, margins, labels) for labels in design)
    crossed = design.crossed(row_effects(contents.rows, margins))
    batch_counts = by_batch * np.outer(crossed.sum(axis=1), shares)
    cluster_counts = by_cluster * np.outer(crossed.sum(axis=0), shares)

    def factors(counts: Floats, expected: Floats) -> Floats:
        # One count more of each keeps a rare column's factor near 1.
        return (counts + 1) / (expected * shares + 1)

    effects = alone = factors(batch_counts, crossed.sum(axis=1, keepdims=True))
    for _ in range(BACKFITS):
        effects = factors(batch_counts, crossed @ factors(cluster_counts, crossed.T @ effects))
    # A new row goes to the batch under whose shares of the columns it is likeliest.
    log_shares = np.log(alone / ((alone @ shares)[:, None] + 1e-300)).T
    return effects, np.stack([0 * log_shares, log_shares], axis=1)
