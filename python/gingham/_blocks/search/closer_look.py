"""Finding blocks of counts that, unfound, pass for dispersion.

Around one block, a clean diagonal is as dispersed as noise, and under that dispersion no split
pays. So a search that ends overdispersed is followed by searches that suppose less of it.
"""

from __future__ import annotations

import operator
from dataclasses import replace

import numpy as np
from scipy.special import entr, gammaln

from gingham._blocks.adjustments import dispersion
from gingham._blocks.search import split_merge
from gingham._blocks.search.problem import Problem
from gingham._blocks.search.state import Phase, Search
from gingham._blocks.table import Table
from gingham._blocks.table_model import Clustering, Labels, by_block, ratio

#: Strong blocks are supposed to leave the first share of the dispersion, and may leave the second.
SUPPOSED, ALLOWED = 1 / 50, 1 / 6
MOST_FINE, MOST_STRONG, MOST_FAINT = 100, 50, 16
#: A dispersion that is about Poisson's, and the fewest clusters that count as many.
SLIGHT, MANY = 1.15, 8
SAMPLE_CELLS, SAMPLE_LINES = 100_000, 1_000


def look_closer(problem: Problem, search: Search) -> list[Clustering] | None:
    """Other blocks than the search's, around which to estimate the dispersions again."""
    counts, seed = search.best.counts, search.seed
    if search.counts_given or not any(map(dispersion.is_overdispersed, problem.tables)):
        return None
    found = None
    if is_faint(search) or (min(counts[0], max(counts[1:])) == 1 and not search.progress.revisions):
        found = _strong_blocks(problem, seed) or _faint_blocks(problem, seed)
    return found or _many_blocks(problem, search)


def is_faint(search: Search) -> bool:
    """Whether a few blocks gain so little that they say no more of dispersion than one does."""
    return max(search.best.counts) < MANY and 0 < 4 * search.gain < sum(search.sizes)


def _search(
    problem: Problem, tables: list[Table], most: int, seed: int, stop_at_most: bool = False
) -> list[Clustering]:
    bounds = [(low, max(low, min(high, most))) for low, high in problem.settings.bounds]
    hopeful = Problem(tables, replace(problem.settings, bounds=bounds))
    search = hopeful.search(seed)
    for _ in split_merge.split_and_merge(search):
        at_limit = stop_at_most and max(search.best.counts) >= most
        if at_limit or search.progress.phase > Phase.THOROUGH or search.runtime.out_of_time():
            break
    return hopeful.clusterings(search.best)


def _faint_blocks(problem: Problem, seed: int) -> list[Clustering] | None:
    """Those found at half the dispersion, in tables whose cells clearly depend on each other.

    Without that sign, such a search would make clusters of the large cells of skewed noise.
    """
    tables = [_at_half(table) if _is_dependent(table) else table for table in problem.tables]
    if all(map(operator.is_, tables, problem.tables)):
        return None
    found = _search(problem, tables, MOST_FAINT, seed)
    return found if any(min(clustering.counts) > 1 for clustering in found) else None


def _at_half(table: Table) -> Table:
    model = table.view.model.with_settings(dispersion=0.5)
    return replace(table, view=table.view._replace(model=model))


def _is_dependent(table: Table) -> bool:
    """Whether the residuals' first pattern has twice the variance that independent cells reach."""
    contents = table.contents
    if not isinstance(table.view.adjustment, dispersion.Dispersion):
        return False
    rows, columns = (
        slice(None, None, 1 + n // SAMPLE_LINES) for n in (contents.n_rows, contents.width)
    )
    counts = table.rows.sample(rows.step, columns, contents.absent_missing)
    fitted = dispersion.fitted_means(table.rows, table.view.model, contents.one_block())
    means = np.outer(fitted.row_effects[rows], fitted.column_effects[columns])
    # A line of a few counts has no spread to be measured against.
    kept = np.ix_(*(np.count_nonzero(counts > 0, axis=axis) >= 5 for axis in (1, 0)))
    counts, means = counts[kept], means[kept]
    if min(counts.shape) < 3:
        return False
    residuals = np.nan_to_num(counts - means) / np.sqrt(means)
    for axis in (0, 1) * 3:
        residuals = ratio(residuals, np.sqrt(np.mean(residuals**2, axis=axis, keepdims=True)))
    # The edge of the Marchenko-Pastur law.
    edge = np.sqrt(counts.shape).sum() ** 2
    short = residuals if len(residuals) < residuals.shape[1] else residuals.T
    return bool(np.linalg.eigvalsh(short @ short.T)[-1] > 2 * edge)


def _strong_blocks(problem: Problem, seed: int) -> list[Clustering] | None:
    """Those of the plain counts, if they describe the table more briefly than dispersion does."""
    tables = problem.tables
    before = [_dispersion(table, table.contents.one_block()) for table in tables]
    if max(before) * ALLOWED <= 1:
        return None
    hopeful = list(map(_hopeful, tables, before))
    found = _search(problem, hopeful, MOST_STRONG, seed, stop_at_most=True)
    if any(max(clustering.counts) >= MOST_STRONG for clustering in found):
        return None
    saving, cost = 0.0, _cost_of_labels(found[0].rows)
    for table, clustering, level in zip(tables, found, before, strict=True):
        if (left := _dispersion(table, clustering)) <= ALLOWED * level:
            saving += _log_likelihood(table, clustering, left)
            # The median understates the dispersion of skewed counts, so the best of a few is taken.
            one_block = table.contents.one_block()
            saving -= max(_log_likelihood(table, one_block, level * more) for more in (1, 2, 4))
            cost += _cost_of_labels(clustering.columns) + _cost_of_blocks(table, clustering, left)
    return found if saving > cost else None


def _many_blocks(problem: Problem, search: Search) -> list[Clustering] | None:
    """Those of a small table taken as Poisson's, if they make it so.

    Scattered spikes could be fitted too, but only by clusters of single lines.
    """
    tables = problem.tables
    if sum(table.contents.n_rows * table.contents.width for table in tables) > SAMPLE_CELLS:
        return None
    found = _search(problem, [_hopeful(table, 1) for table in tables], MOST_FINE, search.seed)
    sizes = [np.bincount(labels) for labels in (found[0].rows, *(each.columns for each in found))]
    if not all(len(size) >= MANY and np.median(size) > 1 for size in sizes):
        return None
    # The median line of a sparse table may never have been dispersed, and then it shows nothing.
    before, after = (
        max(map(_dispersion, tables, blocks))
        for blocks in (problem.clusterings(search.best), found)
    )
    explained = before > SLIGHT >= after or all(map(dispersion.is_explained, tables, found))
    return found if explained else None


def _hopeful(table: Table, level: float) -> Table:
    if not dispersion.is_overdispersed(table):
        return table
    return table.seen_plainly(table.plain.with_settings(dispersion=max(1, SUPPOSED * level)))


def _dispersion(table: Table, clustering: Clustering) -> float:
    """That of the median row or column, which a few wild cells do not move; at least 1."""
    if not dispersion.is_overdispersed(table):
        return 1.0
    contents = table.contents
    means = dispersion.fitted_means(contents.rows, table.plain, clustering, table.row_effects)
    by_axis = contents.rows.residuals(means, contents.absent_missing)
    return max(1, min(np.median(ratio(sums.squared_residuals, sums.means)) for sums in by_axis))


def _log_likelihood(table: Table, clustering: Clustering, level: float) -> float:
    """Of negative binomial counts with these blocks and this dispersion, from a sample of rows."""
    contents = table.contents
    step = 1 + contents.n_rows * contents.width // SAMPLE_CELLS
    counts = contents.rows.sample(step, slice(None), contents.absent_missing)
    fitted = dispersion.fitted_means(contents.rows, table.plain, clustering, table.row_effects)
    means = fitted.blocks[np.ix_(clustering.rows[::step], clustering.columns)]
    means *= np.outer(fitted.row_effects[::step], fitted.column_effects)
    excess = max(level - 1, 1e-3)
    shapes = np.maximum(means, 1e-9) / excess
    terms = gammaln(counts + shapes) - gammaln(shapes) - gammaln(counts + 1)
    terms += counts * np.log(excess) - (counts + shapes) * np.log1p(excess)
    return float(np.nansum(terms)) * contents.n_rows / len(counts)


def _entropy(labels: Labels) -> float:
    return float(entr(np.bincount(labels) / len(labels)).sum())


def _cost_of_labels(labels: Labels) -> float:
    """In nats. The clusters' order carries nothing."""
    return len(labels) * _entropy(labels) - float(gammaln(labels.max() + 2))


def _cost_of_blocks(table: Table, clustering: Clustering, level: float) -> float:
    """What it takes to name each block's mean, where means within four errors count as one."""
    totals = table.contents.rows.totals(table.plain, clustering.rule)
    exposure, counts = by_block(totals, clustering.columns).reshape(-1, 2).T
    roots, errors = np.sqrt(ratio(counts, exposure)), 0.5 * np.sqrt(ratio(level, exposure))
    groups, lowest = [-1], -np.inf
    for block in np.argsort(roots):
        distinct = roots[block] > lowest + 4 * errors[block]
        lowest = roots[block] if distinct else lowest
        groups.append(groups[-1] + int(distinct))
    names = np.array(groups[1:], np.uint32)
    return len(names) * _entropy(names) + (names.max() + 1) * 0.5 * np.log(counts.sum())
