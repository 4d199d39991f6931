"""A fit with batches: their effects and the clusters, each estimated again given the other."""

from __future__ import annotations

import warnings
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.special import entr, gammaln
from sklearn.metrics.pairwise import euclidean_distances

from gingham import _core
from gingham._base.advice import option
from gingham._blocks.checkpoint.file import Checkpoint
from gingham._blocks.families import Family, family_named
from gingham._blocks.fit import MOST_REFITS, fit, winners
from gingham._blocks.fitted.conclusion import Outcome
from gingham._blocks.rows.contents import Contents
from gingham._blocks.settings import Settings
from gingham._blocks.table import Table, TableSettings
from gingham._blocks.table_model import Floats, Labels, Positions, ratio
from gingham._blocks.transforms.batches import Design, batch_effects

#: A group's few rows outside its main batch are too few to earn a cluster, so clusters are matched
#: at a finer level. With 1.5 to 3 for each batch, nine in ten such simulated designs are solved.
CLUSTERS_PER_BATCH, MOST_MATCHED = 3, 30
#: Batches that nobody asked for may be the groups themselves, if this share of the rows is in its
#: batch's main cluster. It is not 1, as a correction leaves faint clusters of its own.
ALL_ALIKE = 0.9


def fit_with_batches(
    contents: list[Contents],
    settings: Settings,
    seed: int,
    batches: Labels,
    checkpoint: Checkpoint | None,
    labels: list[Labels] | None,
    annotation: str | None = None,
) -> Outcome:
    """`annotation` names the batches, if they were found in the data and not asked for."""
    families = (family for family, _ in winners(contents, settings, seed))
    tables = list(map(uncorrected, contents, families, settings.tables))
    named = [replace(table.settings, family=table.plain.family.name) for table in tables]
    asked, settings = settings, replace(settings, tables=named)
    design = Design(batches, np.zeros_like(batches))
    best = outcome = _fit_corrected(tables, design, settings, seed, checkpoint, labels)
    runtime = contents[0].rows.runtime
    finer = min(CLUSTERS_PER_BATCH * (int(batches.max()) + 1), MOST_MATCHED, len(batches) // 10)
    if best.solution.n_clusters[0] < finer and not (settings.known or runtime.out_of_time()):
        fine = replace(settings, bounds=[(finer, finer), *settings.bounds[1:]], init="auto")
        outcome = _fit_corrected(tables, design, fine, seed, None, None)
    for _ in range(MOST_REFITS):
        rows, *columns = (axis.astype(np.uint32) for axis in outcome.solution.labels)
        rows = rows if settings.known else _matched(tables, Design(batches, rows))
        crossed = Design(design.clusters, rows).crossed()
        agreeing = min(crossed.max(axis=0).sum(), crossed.max(axis=1).sum())
        if agreeing >= 0.99 * len(rows) or runtime.out_of_time():
            break
        design = design._replace(clusters=rows)
        outcome = _fit_corrected(tables, design, settings, seed, None, [rows, *columns])
        best = max(best, outcome, key=partial(_icl_given_batches, batches))
    design = Design(batches, best.solution.row_labels.astype(np.uint32))
    if annotation and _leaves_no_groups(design, settings, ALL_ALIKE):
        note = f"Did not take {annotation!r} for batches, as no groups would be left within them."
        return _noted(fit(contents, asked, seed), note)
    _warn_if_confounded(design, settings)
    note = f"Took {annotation!r} for the batches; " + option(batch=False) + " keeps their effects."
    return _noted(best, note) if annotation else best


def _noted(outcome: Outcome, note: str) -> Outcome:
    tables = [replace(table, notes=[*table.notes, note]) for table in outcome.solution.tables]
    return outcome._replace(solution=replace(outcome.solution, tables=tables))


def _icl_given_batches(batches: Labels, outcome: Outcome) -> float:
    """With proportions of the clusters for each batch, since those may be very unequal."""
    solution = outcome.solution
    crossed = Design(batches, solution.row_labels.astype(np.uint32)).crossed(solution.weights)

    def log_probability(sizes: Floats) -> float:
        """Of each line's labels, with its proportions integrated out under a flat prior."""
        count = sizes.shape[1]
        return float(
            gammaln(sizes + 1).sum() - np.sum(gammaln(sizes.sum(axis=1) + count) - gammaln(count))
        )

    return solution.icl + log_probability(crossed) - log_probability(crossed.sum(axis=0)[None])


def uncorrected(contents: Contents, family: type[Family], settings: TableSettings) -> Table:
    """The plain table under the nearest family on which effects can act."""
    if family.for_batches is None or (family.for_batches != family.name == settings.family):
        raise ValueError(f"batch needs counts or measurements, but a table is {family.name}")
    table = family.plain_table(contents, settings)
    nearest = family_named(family.for_batches).plain_table(table.contents, settings)
    return replace(nearest, corrections=table.corrections if table.contents.set_aside else ())


def _fit_corrected(
    tables: list[Table],
    design: Design,
    settings: Settings,
    seed: int,
    checkpoint: Checkpoint | None,
    labels: list[Labels] | None,
) -> Outcome:
    effects = [batch_effects(table, design) for table in tables]
    contents = [each.corrected(table.contents) for each, table in zip(effects, tables, strict=True)]
    outcome = fit(contents, settings, seed, checkpoint, labels)
    fitted = [
        replace(
            new,
            corrections=[*table.corrections, each],
            notes=[*new.notes[:1], each.note(), *new.notes[1:]],
        )
        for new, table, each in zip(outcome.solution.tables, tables, effects, strict=True)
    ]
    jacobian = sum(each.log_jacobian(table) for each, table in zip(effects, tables, strict=True))
    constant = outcome.solution.constant + jacobian
    return outcome._replace(solution=replace(outcome.solution, tables=fitted, constant=constant))


def _matched(tables: list[Table], design: Design) -> Labels:
    """The rows' clusters, once those of different batches are laid over each other.

    Effects that are estimated around one block take in part of any group that a batch has more
    than its share of, so one group lands in different clusters in different batches. But the
    differences between a batch's own groups stay as they were, and show how far to shift it.
    """
    crossed = design.crossed()
    parts, places = np.unique(np.ravel_multi_index(design, crossed.shape), return_inverse=True)
    batches, sizes = parts // crossed.shape[1], crossed.ravel()[parts]
    profiles = np.hstack([_profiles(table, places.astype(np.uint32)) for table in tables])
    # The clusters of the batch that shows most of them stand for the groups.
    reference = entr(ratio(crossed, crossed.sum(axis=1, keepdims=True))).sum(axis=1).argmax()
    centres, groups = profiles[batches == reference], np.zeros(len(parts), int)
    for batch in np.unique(batches):
        own = batches == batch
        groups[own] = _laid_over(profiles[own], sizes[own], centres)
    return np.unique(groups, return_inverse=True)[1][places].astype(np.uint32)


def _laid_over(profiles: Floats, sizes: Floats, centres: Floats) -> Positions:
    """Each profile's nearest centre, after the best shift that lays the largest on some centre."""
    shifts = profiles[sizes.argmax()] - centres
    distances = (euclidean_distances(profiles - shift, centres, squared=True) for shift in shifts)
    return min(distances, key=lambda each: sizes @ each.min(axis=1)).argmin(axis=1)


def _profiles(table: Table, labels: Labels) -> Floats:
    """By label and column, the mean on the scale on which effects add, in units of its noise."""
    totals = table.contents.rows.totals(table.plain, _core.Rule.given(labels))
    if table.plain.family.counts_events:
        exposures, counts = totals[:, 0], totals[:, 1]
        mean_counts = counts.sum(axis=1, keepdims=True) / len(labels)
        return (np.log((counts + 1) / (exposures + 1)) * np.sqrt(mean_counts)).T
    cells, sums, squares = totals.sum(axis=2).T
    spreads = np.sqrt(np.maximum(ratio(squares, cells) - ratio(sums, cells) ** 2, 0))
    return ratio(ratio(totals[:, 1], totals[:, 0]), spreads[:, None]).T


def _leaves_no_groups(design: Design, settings: Settings, share: float = 1.0) -> bool:
    """Whether this share of the rows is in its batch's main cluster, though more were allowed."""
    crossed = design.crossed()
    in_main = crossed.max(axis=1).sum()
    return len(crossed) > 1 and in_main >= share * crossed.sum() and settings.bounds[0][1] > 1


def _warn_if_confounded(design: Design, settings: Settings) -> None:
    """Batches can be told from clusters only through the clusters that they share."""
    shared = design.crossed() > 0
    if _leaves_no_groups(design, settings):
        cause = "no groups are left within the batches"
    elif connected_components(shared @ shared.T)[0] > 1:
        cause = "some batches share no cluster"
    else:
        return
    warnings.warn(
        f"{cause}, so groups that coincide with batches cannot be told from them", stacklevel=4
    )
