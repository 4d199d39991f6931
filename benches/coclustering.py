"""The latent block model: whole fits, single sweeps, forms of input, and peers."""

from __future__ import annotations

import importlib.util
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.io
import scipy.sparse as sp
from sklearn.cluster import SpectralCoclustering
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import adjusted_rand_score
from threadpoolctl import threadpool_limits

from benches._timing import timed
from gingham import LatentBlockModel, MultipleLatentBlockModel
from gingham._base.runtime import running
from gingham._blocks.fit import Candidate, winners
from gingham._blocks.rows.contents import open_tables
from gingham._blocks.search.state import Search
from gingham.datasets import make_blocks, make_shared_blocks

CONTRASTS = {"bernoulli": 0.35, "poisson": 0.12, "gaussian": 0.15, "categorical": 0.25}
Line = dict[str, Any]


def run(data: Path | None) -> Iterator[tuple[str, pd.DataFrame]]:
    yield "Block models", pd.DataFrame(fits())
    yield "Block models beside peers", pd.DataFrame(peers())
    yield "One sweep", pd.DataFrame(sweeps())
    yield "Forms of input", pd.DataFrame(forms())
    if data:
        yield "Classic3", pd.DataFrame(classic3(data / "text"))


def workloads() -> Iterator[tuple[str, Any]]:
    for family, contrast in CONTRASTS.items():
        table = make_blocks((2000, 1000), (8, 6), family=family, contrast=contrast, random_state=0)
        yield f"{family.capitalize()}, 2,000 x 1,000", table
    yield (
        "Sparse, 10,000 x 5,000, 1%",
        make_blocks((10_000, 5000), (8, 6), density=0.01, random_state=0),
    )


def fitter(X: Any, *counts: Any, **parameters: Any) -> Callable[[], Any]:
    estimator = MultipleLatentBlockModel if isinstance(X, list) else LatentBlockModel
    return partial(estimator(*counts, random_state=0, **parameters).fit, X)


def fits() -> Iterator[Line]:
    larger = {
        "Sparse, 100,000 x 20,000, 0.5%": make_blocks(
            (100_000, 20_000), (20, 15), density=0.005, random_state=0
        ),
        "Two tables, 20,000 x (200, 400), 5%": make_shared_blocks(
            20_000, (200, 400), (10, 8, 12), density=0.05, random_state=0
        ),
        "Gaussian, 200,000 x 50": make_blocks(
            (200_000, 50), (5, 4), family="gaussian", contrast=0.5, random_state=0
        ),
        "Gaussian, 50 x 200,000": make_blocks(
            (50, 200_000), (4, 5), family="gaussian", contrast=0.5, random_state=0
        ),
        "Small, 100 x 50": make_blocks((100, 50), (3, 2), random_state=0),
    }
    for name, (X, rows, columns) in [*workloads(), *larger.items()]:
        widths = (
            [int(labels.max()) + 1 for labels in columns]
            if isinstance(X, list)
            else int(columns.max()) + 1
        )
        counts = int(rows.max()) + 1, widths
        given, (seconds, model) = timed(fitter(X, *counts))[0], timed(fitter(X))
        found = model.n_row_clusters_, model.n_column_clusters_
        yield {
            "Table": name,
            "Counts given (s)": given,
            "Counts found (s)": seconds,
            "True counts found": "yes" if found == counts else f"{found[0]} x {found[1]}",
            "Row ARI": adjusted_rand_score(rows, model.row_labels_),
            "From the true labels": adjusted_rand_score(
                rows, fitter(X, *counts, init=(rows, columns))().row_labels_
            ),
        }


def spectral(X: Any, count: int) -> tuple[float, Any]:
    """The better of one BLAS thread and all, since threads can slow it."""
    work = partial(SpectralCoclustering(count, random_state=0).fit, X)
    with threadpool_limits(1):
        alone = timed(work, 7)[0]
    seconds, model = timed(work, 7)
    return min(alone, seconds), model


def peers() -> Iterator[Line]:
    X, rows, columns = make_blocks((2000, 1000), (4, 4), density=0.03, random_state=0)

    def line(name: str, seconds: float, found_rows: Any, found_columns: Any) -> Line:
        scores = adjusted_rand_score(rows, found_rows), adjusted_rand_score(columns, found_columns)
        return {"Method": name, "Seconds": seconds, "Row ARI": scores[0], "Column ARI": scores[1]}

    for name, (seconds, model) in {
        "gingham": timed(fitter(X, 4, 4)),
        "scikit-learn `SpectralCoclustering`": spectral(X, 4),
    }.items():
        yield line(name, seconds, model.row_labels_, model.column_labels_)
    if importlib.util.find_spec("sparsebm"):
        from sparsebm import LBM

        for name, starts in {
            "one start": {"n_init": 1, "n_init_total_run": 1},
            "default starts": {},
        }.items():
            np.random.seed(0)  # noqa: NPY002 (sparsebm draws from the global generator)
            peer = LBM(4, 4, use_gpu=False, verbosity=0, **starts)
            seconds = timed(partial(peer.fit, sp.coo_matrix(X)), 1)[0]
            yield line(f"sparsebm, {name}", seconds, peer.row_labels, peer.column_labels)


def bandwidth() -> float:
    """The bytes that all cores together read from memory in a second."""
    parts = np.ones((os.cpu_count() or 1, 2**25), np.uint64)
    with ThreadPoolExecutor(len(parts)) as pool:
        return parts.nbytes / timed(lambda: list(pool.map(np.max, parts)), 5)[0]


def sweep_seconds(X: Any, rows: Any, columns: Any, n_jobs: int | None = None) -> float:
    """One V-Bayes sweep of rows and columns, from the true labels."""
    kind = MultipleLatentBlockModel if isinstance(X, list) else LatentBlockModel
    inputs, settings = kind(init=(rows, columns), dispersion=1)._checked(X)
    with running(n_jobs) as runtime:
        contents = open_tables(inputs, "zero", runtime)
        tables = list(
            map(Candidate.table, winners(contents, settings, 0), contents, settings.tables)
        )
        search = Search(tables, settings, 0)
        refine = partial(search.engine.refine, search.state_of(settings.init), [])
        few, many = (timed(partial(refine, (True, n, 1, -np.inf)), 7)[0] for n in (2, 22))
    return (many - few) / 20


def sweeps() -> Iterator[Line]:
    speed = bandwidth()
    for name, table in workloads():
        X = table.X
        size = X.data.nbytes + X.indices.nbytes if sp.issparse(X) else X.nbytes
        one, two = (sweep_seconds(*table, n_jobs) for n_jobs in (1, 2))
        yield {
            "Table": name,
            "Two threads (ms)": 1000 * two,
            f"Floor at {speed / 1e9:.0f} GB/s (ms)": 1000 * size / speed,
            "Times the floor": two * speed / size,
            "Gain over one thread": one / two,
        }


def forms() -> Iterator[Line]:
    def table(shape: tuple[int, int], family: str = "gaussian", **options: Any) -> Any:
        return make_blocks(shape, (5, 4), family=family, contrast=0.5, random_state=1, **options).X

    X, ratings = table((3000, 700)), table((3000, 700), "categorical", missing=0.9)
    words = np.array(["", "poor", "fair", "good", "best"])[
        table((3000, 700), "categorical").astype(int)
    ]
    inputs = {
        "float64, 3,000 x 700": X,
        "float32": X.astype(np.float32),
        "Fortran order": np.asfortranarray(X),
        "Frame": pd.DataFrame(X.T).T,
        "20% missing": table((3000, 700), missing=0.2),
        "Counts, 20% missing": table((3000, 700), "poisson", missing=0.2),
        "Frame of strings": pd.DataFrame(words),
        "Sparse ratings, 10% seen": sp.csr_array(np.nan_to_num(ratings)),
    }
    for name, X in inputs.items():
        seconds, model = timed(fitter(X, absent="missing"))
        methods = ("predict", "transform", "score", "impute")
        times = {f"`{call}` (s)": timed(partial(getattr(model, call), X))[0] for call in methods}
        yield {"Input": name, "`fit` (s)": seconds} | times


def classic3(folder: Path) -> Iterator[Line]:
    X = scipy.io.mmread(folder / "classic3.mtx.gz", spmatrix=False).tocsr()
    truth = np.array((folder / "classic3_labels.txt").read_text().split())
    for name, (seconds, model) in {
        "scikit-learn `SpectralCoclustering(3)`": spectral(X, 3),
        "`LatentBlockModel(3, 3)`": timed(fitter(X, 3, 3), 7),
        "`LatentBlockModel(3)`": timed(fitter(X, 3)),
        "`LatentBlockModel()`": timed(fitter(X)),
        "`LatentBlockModel()` on tf-idf": timed(fitter(TfidfTransformer().fit_transform(X))),
    }.items():
        yield {
            "Method": name,
            "Seconds": seconds,
            "Clusters": f"{model.row_labels_.max() + 1} x {model.column_labels_.max() + 1}",
            "Purity": pd.crosstab(model.row_labels_, truth).max(axis=1).sum() / len(truth),
        }
