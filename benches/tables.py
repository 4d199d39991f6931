"""Block models of real tables with known classes, beside the best of several peers on each."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.io
import scipy.sparse as sp
from sklearn.cluster import KMeans, SpectralClustering, SpectralCoclustering
from sklearn.decomposition import NMF, TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import normalized_mutual_info_score
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import normalize, scale

from benches._timing import timed
from gingham import LatentBlockModel, MultipleLatentBlockModel

SEEDS = range(3)


def run(data: Path | None) -> Iterator[tuple[str, pd.DataFrame]]:
    if data is None:
        return
    warnings.simplefilter("ignore", UserWarning)
    folders = sorted(path.parent for path in data.glob("labelled/*/labels.txt"))
    table = pd.DataFrame(map(clustered, folders))
    table.loc[len(table)] = table.mean(numeric_only=True).to_dict() | {"Table": "Mean"}
    yield "Real tables", table
    yield (
        "Real ratings",
        pd.DataFrame(rated(data / "labelled" / n) for n in ("filmtrust", "jester5k")),
    )


def read(folder: Path) -> Any:
    if (folder / "matrix.mtx.gz").exists():
        return sp.csr_array(scipy.io.mmread(folder / "matrix.mtx.gz", spmatrix=False))
    return pd.read_csv(folder / "matrix.csv.gz")


def as_points(X: Any) -> Any:
    if sp.issparse(X):
        return normalize(
            TruncatedSVD(50, random_state=0).fit_transform(TfidfTransformer().fit_transform(X))
        )
    numbers = X.select_dtypes("number")
    parts = [scale(numbers.fillna(numbers.mean()))] if numbers.size else []
    if numbers.shape[1] < X.shape[1]:
        parts.append(pd.get_dummies(X.drop(columns=numbers.columns)).to_numpy(float))
    return np.hstack(parts)


def peers(X: Any, count: int) -> dict[str, Callable[..., Any]]:
    """Each gives the rows' labels for a `random_state`."""
    points = as_points(X)

    def labelling(method: Any, inputs: Any, **settings: Any) -> Callable[..., Any]:
        return lambda **seed: method(count, **settings, **seed).fit_predict(inputs)

    methods = {
        "k-means": labelling(KMeans, points, n_init=10),
        "mixture": labelling(GaussianMixture, points),
        "spectral": labelling(SpectralClustering, points, affinity="nearest_neighbors"),
    }
    if not sp.issparse(X):
        return methods
    weights = TfidfTransformer().fit_transform(X[:, X.sum(axis=0) > 0])
    return methods | {
        "NMF": lambda **seed: NMF(count, **seed).fit_transform(weights).argmax(axis=1),
        "co-spectral": lambda **seed: SpectralCoclustering(count, **seed).fit(weights).row_labels_,
    }


def clustered(folder: Path) -> dict[str, Any]:
    X, classes = read(folder), (folder / "labels.txt").read_text().splitlines()
    count = len(set(classes))
    mixed = not sp.issparse(X) and 0 < X.select_dtypes("number").shape[1] < X.shape[1]
    estimator = MultipleLatentBlockModel if mixed else LatentBlockModel

    def score(method: Callable[..., Any]) -> float:
        found = (method(random_state=seed) for seed in SEEDS)
        return float(np.mean([normalized_mutual_info_score(classes, labels) for labels in found]))

    fits = [timed(partial(estimator(random_state=seed).fit, X)) for seed in SEEDS]
    best, name = max((score(method), name) for name, method in peers(X, count).items())
    return {
        "Table": f"`{folder.name}`",
        "Size": f"{X.shape[0]:,} x {X.shape[1]:,}",
        "gingham": score(lambda **seed: estimator(count, **seed).fit_predict(X)),
        "Best peer": best,
        "Which": name,
        "gingham, nothing given": score(
            lambda random_state: fits[random_state][1].overview(X).row_labels_
        ),
        "Its fit (s)": float(np.mean([seconds for seconds, _ in fits])),
    }


def rated(folder: Path) -> dict[str, Any]:
    lines = read(folder)
    lines[["user", "item"]] = lines[["user", "item"]].apply(lambda keys: pd.factorize(keys)[0])
    hidden = np.random.default_rng(0).random(len(lines)) < 0.2
    seen, unseen = lines[~hidden], lines[hidden]
    shape = tuple(lines[["user", "item"]].max() + 1)
    X = sp.csr_array((seen["rating"], (seen["user"], seen["item"])), shape=shape)
    seconds, model = timed(partial(LatentBlockModel(absent="missing", random_state=0).fit, X))
    effects = model.row_effects_[unseen["user"]] + model.column_effects_[unseen["item"]]

    def error(expected: Any) -> float:
        return float(np.sqrt(np.mean((expected - unseen["rating"]) ** 2)))

    return {
        "Ratings": f"`{folder.name}`",
        "gingham": error(model.predict_cells(unseen["user"], unseen["item"])),
        "User and item effects alone": error(seen["rating"].mean() + effects),
        "Seconds": seconds,
    }
