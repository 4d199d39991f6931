"""FLOC and Cheng-Church on real expression data, planted biclusters and their papers' yeast."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.cluster import SpectralCoclustering

import gingham
from benches import _expression
from benches._timing import timed
from gingham import FLOC, ChengChurch, metrics
from gingham.datasets import make_biclusters

PLANTED: dict[str, dict[str, Any]] = {
    "1,000 x 100, five of 50 x 12, noise 0.25": {},
    "noise 0.4": {"noise": 0.4},
    "noise 0.5": {"noise": 0.5},
    "10% missing": {"missing": 0.1},
    "30% of rows inverted": {"inverted": 0.3},
    "100 x 1,000, five of 12 x 50": {"shape": (100, 1000), "size": (12, 50)},
    "overlapping by a quarter of rows and columns": {"overlap": 0.25},
    "overlapping by half": {"overlap": 0.5},
    "sizes from 32 x 6 to 128 x 26": {"size": (80, 16), "size_spread": 0.6},
    "three of 300 x 40": {"n_clusters": 3, "size": (300, 40)},
    "100 x 50, two of 20 x 10": {"shape": (100, 50), "n_clusters": 2, "size": (20, 10)},
    "20,000 x 500, twenty of 200 x 25": {
        "shape": (20_000, 500),
        "n_clusters": 20,
        "size": (200, 25),
    },
}
PAPER = partial(FLOC, 100, 300, init="random", max_overlap=None)


def run(data: Path | None) -> Iterator[tuple[str, pd.DataFrame]]:
    if data is not None:
        yield "Real expression data", pd.DataFrame(_expression.compare(data / "expression"))
    yield "Planted biclusters", pd.DataFrame([planted(*case) for case in PLANTED.items()])
    yield "Planted biclusters beside peers", pd.DataFrame(beside_peers())
    if data is not None:
        yeast = gingham.read_matrix(data / "yeast/yeast.tsv")
        yield "Largest biclusters of yeast", pd.DataFrame(largest(yeast))
        yield "Enrichment on yeast", pd.DataFrame(enriched(yeast, data / "yeast/yeast_go_slim.gmt"))
        yield "Orders and seed sizes", pd.DataFrame(orders_and_seeds(yeast))


def planted(name: str, settings: dict[str, Any]) -> dict[str, Any]:
    runs = []
    for seed in range(1 if name.startswith("20,000") else 5):
        X, *truth = make_biclusters(**settings, random_state=seed)
        model = FLOC(random_state=seed)
        seconds, _ = timed(partial(model.fit, X), repeats=1)
        scores = (
            score(model, truth)
            for score in (metrics.consensus, metrics.recovery, metrics.relevance)
        )
        runs.append([seconds, *scores])
    measures = ["Seconds", "Consensus", "Recovery", "Relevance"]
    return {"Matrix": name, **dict(zip(measures, np.mean(runs, axis=0), strict=True))}


def biclustlib(count: int, max_residue: float) -> Callable[[Any], Any] | None:
    """Its Cheng-Church, as a function that returns masks; None if it is not installed."""
    try:
        from biclustlib.algorithms import ChengChurchAlgorithm
    except ImportError:
        return None

    def fit(X: Any) -> Any:
        np.random.seed(0)  # noqa: NPY002
        found = ChengChurchAlgorithm(count, max_residue).run(np.nan_to_num(X, nan=-1)).biclusters
        rows, columns = (np.arange(length) for length in X.shape)
        return np.array([np.isin(rows, b.rows) for b in found]), np.array(
            [np.isin(columns, b.cols) for b in found]
        )

    return fit


def beside_peers() -> Iterator[dict[str, Any]]:
    X, *truth = make_biclusters(random_state=0)
    methods = {
        "`FLOC()`": FLOC(random_state=0).fit,
        "`FLOC`, told the count and the noise": FLOC(5, 0.0625, random_state=0).fit,
        "`ChengChurch`, told the same": ChengChurch(5, 0.0625, random_state=0).fit,
        "biclustlib's Cheng-Church, told the same": biclustlib(5, 0.0625),
        "scikit-learn's `SpectralCoclustering`, told the count": lambda X: SpectralCoclustering(
            5, random_state=0
        ).fit(X - X.min()),
    }
    for name, fit in methods.items():
        if fit is not None:
            seconds, found = timed(partial(fit, X), budget=0.5)
            yield {"Method": name, "Seconds": seconds, "Consensus": metrics.consensus(found, truth)}


def describe(X: Any, found: Any) -> dict[str, float]:
    rows, columns = getattr(found, "biclusters_", found)
    cells = [(i, j, np.isfinite(X[np.ix_(i, j)]).sum()) for i, j in zip(rows, columns, strict=True)]
    return {
        "Residue": np.mean([metrics.residue(X, i, j) for i, j, volume in cells if volume]),
        "Volume": np.mean([volume for _, _, volume in cells]),
        "Rows": rows.sum(axis=1).mean(),
        "Columns": columns.sum(axis=1).mean(),
        "Largest overlap": metrics.overlap(found),
        "Cells covered, %": 100 * (rows.T @ columns).mean(),
    }


def largest(yeast: gingham.LabelledMatrix) -> Iterator[dict[str, Any]]:
    methods = {
        "biclustlib's Cheng-Church, 300": biclustlib(100, 300),
        "`ChengChurch(100, 300)`": ChengChurch(100, 300, random_state=0).fit,
        "The paper's FLOC, 300": PAPER(random_state=0).fit,
        "`FLOC(100, 300)`": FLOC(100, 300, random_state=0).fit,
        "`FLOC(100, 187.5, min_columns=12)`": FLOC(100, 187.5, min_columns=12, random_state=0).fit,
        "`FLOC(100, 300, min_row_variance=600, min_columns=8)`": FLOC(
            100, 300, min_row_variance=600, min_columns=8, random_state=0
        ).fit,
    }
    for name, fit in methods.items():
        if fit is not None:
            seconds, found = timed(partial(fit, yeast.values), budget=0.5)
            yield {"Method": name, "Seconds": seconds, **describe(yeast.values, found)}


def orders_and_seeds(yeast: gingham.LabelledMatrix) -> Iterator[dict[str, Any]]:
    settings = [(order, "mixed") for order in ("fixed", "random", "weighted")]
    for order, size in [*settings, *(("weighted", size) for size in (0.05, 0.1, 0.2))]:
        runs = []
        for seed in range(5):
            start = time.process_time()
            model = PAPER(action_order=order, seed_size=size, random_state=seed, n_jobs=1).fit(
                yeast
            )
            runs.append(
                {"Processor seconds": time.process_time() - start, **describe(yeast.values, model)}
            )
        table = pd.DataFrame(runs)
        yield {"Order": order, "Seed size": size, **table.mean(), "Volume, sd": table.Volume.std()}


def enriched(yeast: gingham.LabelledMatrix, gene_sets: Path) -> Iterator[dict[str, Any]]:
    def share(rows: Any) -> float:
        table = gingham.enrichment(rows, gene_sets, names=yeast.row_names, max_fdr=0.05)
        return 100 * table.cluster.nunique() / len(rows)

    rng = np.random.default_rng(0)
    methods = {
        "`FLOC()`": FLOC(),
        "The paper's FLOC": PAPER(),
        "`ChengChurch(100, 300)`": ChengChurch(100, 300),
    }
    for name, model in methods.items():
        rows = model.set_params(random_state=0).fit(yeast).rows_
        chance = np.mean([share(rng.permuted(rows, axis=1)) for _ in range(10)])
        yield {
            "Method": name,
            "Biclusters": len(rows),
            "Genes, mean": rows.sum(axis=1).mean(),
            "Enriched, %": share(rows),
            "Random sets of those sizes, %": chance,
        }
