"""The scale of a table of measurements, chosen by the ICL.

The candidates are the values as they are; their normal scores in the whole table; and each column
on its own scale, either standardised or as normal scores. Jacobians make their ICLs comparable.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from gingham import _core
from gingham._blocks.adjustments.scale_candidates import Candidate, Candidates, moments
from gingham._blocks.adjustments.scaling import Scaling
from gingham._blocks.data.contents import Contents
from gingham._blocks.table import Table
from gingham._blocks.table_model import Clustering, Labels

#: A larger table is judged on a sample of about so many cells, and its ICL on so many columns.
JUDGED_CELLS, JUDGED_COLUMNS = 60_000, 200


def revised(table: Table, clustering: Clustering | None) -> Table:
    asked, current = table.settings.scaling, table.view.adjustment
    if asked == "original" or (clustering and (asked != "auto" or not current)):
        return table
    whole = Candidates(table, clustering or table.contents.one_block())
    if asked != "auto":
        best = whole.standardised() if asked == "standard" else whole.column_ranks(everywhere=True)
        return table.seen(best.view, best.rows)
    judged = _sample(whole)
    best = max(_contenders(judged), key=lambda candidate: _icl(judged, candidate))
    if best.scaling is None:
        return table.seen_plainly() if current else table
    if best.scaling.is_shared and isinstance(current, Scaling) and current.is_shared:
        return table
    if judged is not whole:
        shared, resolution = best.scaling.is_shared, float(np.median(judged.resolutions))
        best = whole.table_ranks(resolution) if shared else whole.column_ranks()
    if isinstance(current, Scaling) and best.scaling and current.is_like(best.scaling):
        return table
    return table.seen(best.view, best.rows)


def _sample(whole: Candidates) -> Candidates:
    """Evenly spread rows and columns, with any wild values that they would miss."""
    contents, profile = whole.contents, whole.contents.profile
    cells = contents.n_rows * contents.width
    if cells < 2 * JUDGED_CELLS or 4 * profile.non_zero < cells:
        return whole
    width = max(JUDGED_COLUMNS, JUDGED_CELLS // contents.n_rows)
    columns = slice(None, None, 1 + (contents.width - 1) // width)
    step = max(1, contents.n_rows * len(range(contents.width)[columns]) // JUDGED_CELLS)
    sample = contents.rows.sample(step, columns, contents.absent_missing).copy()
    if np.isnan(sample).all():
        return whole
    # Normal values do not reach half as far again in a whole table as in such a sample.
    if not profile.highest - profile.lowest < 1.5 * (np.nanmax(sample) - np.nanmin(sample)):
        sample.flat[[np.nanargmin(sample), np.nanargmax(sample)]] = profile.lowest, profile.highest
    part = Contents.of(sample, contents.rows.runtime)
    table = Table.unadjusted(part, None, whole.table.settings, part.model(whole.table.plain.family))
    blocks = Clustering(
        _renumbered(whole.blocks.rows[::step]), _renumbered(whole.blocks.columns[columns])
    )
    return Candidates(table, blocks)


def _renumbered(labels: Labels) -> Labels:
    return np.unique(labels, return_inverse=True)[1].astype(np.uint32)


def _contenders(candidates: Candidates) -> list[Candidate]:
    contenders, steps = [candidates.original], candidates.resolutions
    by_column = candidates.columns_can_differ
    if len(steps) > 1:
        shared = candidates.table_ranks(float(np.median(steps)))
        # A tie's likelihood depends on its resolution, of which a shared curve has only one.
        untied = shared.scaling is not None and shared.scaling.blurs[0] < 1e-3
        if untied or steps.max() < 2 * steps.min() or not by_column:
            contenders.append(shared)
    if by_column:
        contenders.append(candidates.column_ranks())
    return contenders


def _icl(candidates: Candidates, candidate: Candidate) -> float:
    """With the columns clustered afresh. Constant ones say nothing about the scale."""
    table, blocks = candidates.table, candidates.blocks
    _, means, variances = moments(candidates.original.totals)
    varying = np.flatnonzero(variances > 1e-13 * means**2 + 1e-199)
    if not varying.size:
        return 0.0
    # The column that holds the wildest value is always among those judged.
    judged = np.union1d(varying[:: 1 + (len(varying) - 1) // JUDGED_COLUMNS], [variances.argmax()])
    model = _core.Model([replace(candidate.model, width=len(judged), column_maps=None)], 4.0)
    totals = np.bincount(blocks.rows).astype(float), 0.0, [candidate.totals[judged]]
    start, most = [_renumbered(blocks.columns[judged])], table.settings.most_column_clusters
    icl, columns = model.cluster_columns(table.rows.runtime, totals, start, most)
    if candidate.scaling is None and blocks.counts[0] > 1 and len(judged) == table.plain.width:
        # The rows were clustered on another scale, which would count against this one.
        engine = _core.Engine(model, table.contents.rows.source([table.plain]), table.rows.runtime)
        state = engine.state(blocks.rule, columns)
        icl = engine.refine(state, state.counts, (True, (5, 3), 0.5))[0].icl
    return icl + float(candidate.credit[judged].sum())
