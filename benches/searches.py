"""The block-model paper's comparison of searches, on Poisson tables with 5 x 4 blocks."""

from __future__ import annotations

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benches._timing import timed
from gingham import LatentBlockModel
from gingham.datasets import make_blocks
from gingham.metrics import coclustering_ari, icl

TABLES = 20
LEVELS = ("easy", "medium", "hard")
CONTRASTS = {50: (1, 0.5, 0.3), 100: (0.6, 0.3, 0.2), 500: (0.25, 0.12, 0.08)}
SEARCHES = {
    "auto": {},
    "Bi-KM1": {"search": "bikm1"},
    "greedy": {"search": "greedy"},
    "auto, a = 0.1": {"proportion_prior": 0.1},
}


def compare(size: int, contrast: float, seed: int) -> list[tuple[float, float, float, float]]:
    """For each search: its ICL under its own prior and under a = 4, its ARI, and its seconds."""
    shape = (size, size)
    X, *truth = make_blocks(shape, (5, 4), family="poisson", contrast=contrast, random_state=seed)
    results = []
    for parameters in SEARCHES.values():
        model = LatentBlockModel(dispersion=1, random_state=seed, n_jobs=1, **parameters)
        seconds = timed(partial(model.fit, X), 1)[0]
        labels = model.row_labels_, model.column_labels_
        scores = icl(X, *labels, dispersion=1), coclustering_ari(*truth, *labels)
        results.append((model.icl_, *scores, seconds))
    return results


def run(data: Path | None) -> Iterator[tuple[str, pd.DataFrame]]:
    lines, shares = [], []
    for size, contrasts in CONTRASTS.items():
        for level, contrast in zip(LEVELS, contrasts, strict=True):
            with ThreadPoolExecutor(os.cpu_count()) as pool:
                results = list(pool.map(partial(compare, size, contrast), range(TABLES)))
            (auto, bikm1, greedy, sparing), icls, aris, seconds = np.transpose(results)
            leads = (auto >= bikm1 - 1e-6) & (sparing >= greedy - 1e-6)
            shares.append(leads.mean())
            lines.append(
                {
                    "Table": f"{size}², {level}",
                    "Auto matches or beats both": f"{leads.mean():.0%}",
                    "ICL less auto's": side_by_side(icls[1:3] - icls[0], ".1f"),
                    "ARI": side_by_side(aris[:3], ".2f"),
                    "Seconds": side_by_side(seconds[:3], ".2g"),
                }
            )
    lines.append({"Table": "All", "Auto matches or beats both": f"{np.mean(shares):.1%}"})
    yield "Searches", pd.DataFrame(lines)


def side_by_side(by_search: np.ndarray, form: str) -> str:
    return "/".join(format(own.mean(), form) for own in by_search)
