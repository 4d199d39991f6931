"""Batch effects and clusters, each estimated again given the other."""

from __future__ import annotations

import numpy as np

from gingham._blocks.batches import Design
from gingham._blocks.data.contents import Contents
from gingham._blocks.describing import describe
from gingham._blocks.fitted import hierarchy
from gingham._blocks.fitted.coarsening import readable_bounds
from gingham._blocks.fitting import MOST_REVISIONS, Fit, Outcome
from gingham._blocks.settings import Settings


def refit_batches(
    outcome: Outcome, contents: list[Contents], settings: Settings, design: Design, seed: int
) -> Outcome:
    """Estimate the batches' effects around the clusters found, until those no longer change."""
    runtime, solution = contents[0].rows.runtime, outcome.solution
    # Effects that are still wrong split clusters by batch, and such clusters would confirm them.
    counts = [
        max(readable_bounds(solution, runtime)[0][0], settings.bounds[0][0]),
        *solution.counts[1:],
    ]
    if not settings.known:
        solution = hierarchy.merged(solution, hierarchy.merges_to(solution, counts, runtime))
    for _ in range(MOST_REVISIONS):
        labels = [axis.astype(np.uint32) for axis in solution.labels]
        crossed = Design(design.clusters, labels[0]).crossed()
        agreeing = min(crossed.max(axis=0).sum(), crossed.max(axis=1).sum())
        if agreeing >= 0.99 * len(labels[0]) or runtime.out_of_time():
            break
        design = design._replace(clusters=labels[0])
        tables = [describe(*pair, design) for pair in zip(contents, settings.tables, strict=True)]
        outcome = Fit.begun(tables, settings, seed, labels=labels).run()
        solution = outcome.solution
    return outcome
