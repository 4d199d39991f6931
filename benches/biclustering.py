"""FLOC and Cheng-Church on real expression data, planted biclusters and their papers' yeast."""

from __future__ import annotations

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
    "noise 0.5": {"noise": 0.5},
    "10% missing": {"missing": 0.1},
    "30% of rows inverted": {"inverted": 0.3},
    "100 x 1,000, five of 12 x 50": {"shape": (100, 1000), "size": (12, 50)},
    "overlapping by half": {"overlap": 0.5},
    "sizes from 32 x 6 to 128 x 26": {"size": (80, 16), "size_spread": 0.6},
    "three of 300 x 40": {"n_clusters": 3, "size": (300, 40)},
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
        yield "Known groups", pd.DataFrame(_expression.known_groups(data / "expression"))
    yield "Planted biclusters", pd.DataFrame([planted(*case) for case in PLANTED.items()])
    yield "Planted biclusters beside peers", pd.DataFrame(beside_peers())
    yield "Biclustering large matrices", pd.DataFrame(large())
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
        runs.append({"Seconds": seconds, "Consensus": metrics.consensus(model, truth)})
    return {"Matrix": name, **pd.DataFrame(runs).mean()}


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
        "`FLOC(5, 0.0625)`": FLOC(5, 0.0625, random_state=0).fit,
        "`ChengChurch(5, 0.0625)`": ChengChurch(5, 0.0625, random_state=0).fit,
        "biclustlib's Cheng-Church": biclustlib(5, 0.0625),
        "scikit-learn's `SpectralCoclustering(5)`": lambda X: SpectralCoclustering(
            5, random_state=0
        ).fit(X - X.min()),
    }
    for name, fit in methods.items():
        if fit is not None:
            seconds, found = timed(partial(fit, X), budget=0.5)
            yield {"Method": name, "Seconds": seconds, "Consensus": metrics.consensus(found, truth)}


def noise(rows: int, columns: int) -> Any:
    return np.random.default_rng(0).normal(size=(rows, columns))


def correlated(rows: int, columns: int) -> Any:
    """Noise with five broad factors and 25 that each reach one row in fifty."""
    rng = np.random.default_rng(0)
    reach = np.where(np.arange(30) < 5, 0.35, rng.random((rows, 30)) < 0.02)
    factors = (rng.normal(size=(rows, 30)) * reach) @ rng.laplace(size=(30, columns))
    return rng.normal(factors) * rng.lognormal(0, 0.4, (rows, 1))


def large() -> Iterator[dict[str, Any]]:
    cases = {
        "`FLOC()`, 20,000 x 1,000, correlated": (FLOC(), correlated(20_000, 1000)),
        "`FLOC()`, 200,000 x 20, correlated": (FLOC(), correlated(200_000, 20)),
        "`ChengChurch(10)`, 5,000 x 400, noise": (ChengChurch(10), noise(5000, 400)),
    }
    for name, (model, X) in cases.items():
        yield {"Fit": name, "Seconds": timed(partial(model.set_params(random_state=0).fit, X))[0]}


def describe(X: Any, found: Any) -> dict[str, float]:
    rows, columns = getattr(found, "biclusters_", found)
    cells = [(i, j, np.isfinite(X[np.ix_(i, j)]).sum()) for i, j in zip(rows, columns, strict=True)]
    return {
        "Residue": np.mean([metrics.residue(X, i, j) for i, j, volume in cells if volume]),
        "Volume": np.mean([volume for _, _, volume in cells]),
        "Genes": rows.sum(axis=1).mean(),
        "Conditions": columns.sum(axis=1).mean(),
        "Largest overlap": metrics.overlap(found),
    }


def largest(yeast: gingham.LabelledMatrix) -> Iterator[dict[str, Any]]:
    methods = {
        "biclustlib's Cheng-Church, 300": biclustlib(100, 300),
        "`ChengChurch(100, 300)`": ChengChurch(100, 300, random_state=0).fit,
        "The paper's FLOC, 300": PAPER(random_state=0).fit,
        "The same, `min_columns=12`": PAPER(min_columns=12, random_state=0).fit,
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
    for order, size in [*settings, *(("weighted", size) for size in (0.05, 0.2))]:
        model = partial(PAPER, action_order=order, seed_size=size)
        volumes = [model(random_state=seed).fit(yeast).volumes_.mean() for seed in range(5)]
        yield {"Order": order, "Seed size": size, "Volume": np.mean(volumes)}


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
            "Enriched, %": share(rows),
            "Random sets, %": chance,
        }
