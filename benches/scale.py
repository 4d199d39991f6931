"""Millions of rows: in memory, memory-mapped and on Dask. Needs Linux and 5 GB of free disk."""

from __future__ import annotations

import importlib.util
import multiprocessing
import re
import resource
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from benches._timing import timed
from benches.biclustering import correlated, noise
from benches.coclustering import Line, fitter
from benches.networks import planted
from gingham import (
    FLOC,
    ChengChurch,
    LatentBlockModel,
    MultipleLatentBlockModel,
    StochasticBlockModel,
)
from gingham.datasets import make_blocks, make_reports, make_shared_blocks


def run(data: Path | None) -> Iterator[tuple[str, pd.DataFrame]]:
    with tempfile.TemporaryDirectory() as name:
        # Dask comes last: it leaves settings of the allocator that later processes would inherit.
        yield "Ten times the size", pd.DataFrame(growth(Path(name)))
        yield "Large fits", pd.DataFrame(large(Path(name)))


def alone(work: Callable[..., Any], *arguments: Any) -> Any:
    """Run in a new process, so that its peak memory is its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def megabytes(field: str) -> float:
    status = Path("/proc/self/status").read_text()
    return int(re.findall(rf"{field}:\s+(\d+)", status)[0]) / 1000


def fit_reports(folder: Path) -> Line:
    tables = [sp.load_npz(folder / f"{name}.npz") for name in ("drugs", "effects")]
    seconds, model = timed(fitter(tables, 50, [32, 40]), 1)
    peak, gain = megabytes("VmHWM"), model.icl_ - fitter(tables, 1, [32, 40])().icl_
    return {
        "Seconds": seconds,
        "Result": f"peak {peak:,.0f} MB; ICL {gain:,.0f} above one row cluster",
    }


def fit_dense(path: Path, cap: int | None) -> tuple[float, Any]:
    if cap:
        resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
    seconds, model = timed(fitter(np.load(path, mmap_mode="r" if cap else None)), 1)
    return seconds, model.row_labels_


def write_dense(path: Path) -> None:
    """500,000 x 1,000 Gaussian cells, with 8 x 6 blocks."""
    rng = np.random.default_rng(0)
    means = rng.normal(0, 0.15, (8, 6))[:, rng.integers(6, size=1000)]
    X = np.lib.format.open_memmap(path, "w+", float, (500_000, 1000))
    for part in np.split(X, 50):
        part[:] = rng.normal(means[rng.integers(8, size=len(part))])
    X.flush()


def same(a: Any, b: Any) -> str:
    return f"{np.mean(a == b):.1%} of the labels of"


def large(folder: Path) -> Iterator[Line]:
    reports = make_reports(3_700_000, 2142, 4216, 3000, random_state=0).reports
    sp.save_npz(folder / "drugs.npz", reports.drugs, compressed=False)
    sp.save_npz(folder / "effects.npz", reports.effects, compressed=False)
    yield {"Work": "3,700,000 reports, 50 x [32, 40] clusters"} | alone(fit_reports, folder)

    write_dense(path := folder / "dense.npy")
    (loaded, expected), (mapped, labels) = (alone(fit_dense, path, cap) for cap in (None, 10**9))
    yield {
        "Work": "4 GB dense table in memory, counts found",
        "Seconds": loaded,
        "Result": f"{expected.max() + 1} row clusters of 8",
    }
    yield {
        "Work": "The same, memory-mapped under a 1 GB cap",
        "Seconds": mapped,
        "Result": f"{same(labels, expected)} the fit in memory",
    }
    path.unlink()
    if importlib.util.find_spec("distributed"):
        yield from on_dask()


def on_dask() -> Iterator[Line]:
    import dask.array as da
    from distributed import Client, LocalCluster

    X = make_blocks((1_000_000, 1000), (8, 6), density=0.03, random_state=0).X
    seconds, expected = timed(fitter(X))
    yield {
        "Work": "Sparse, 1,000,000 x 1,000, 3%, counts found",
        "Seconds": seconds,
        "Result": f"{expected.n_row_clusters_} row clusters of 8",
    }
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        chunks = [
            client.scatter(sp.csr_matrix(X[at : at + 125_000])) for at in range(0, 10**6, 125_000)
        ]
        remote = da.concatenate(
            [da.from_delayed(own, (125_000, 1000), meta=sp.csr_matrix((0, 0))) for own in chunks]
        )
        seconds, model = timed(fitter(remote))
    yield {
        "Work": "The same on two Dask workers",
        "Seconds": seconds,
        "Result": f"{same(model.row_labels_, expected.row_labels_)} one process",
    }


def blocks(rows: int, columns: int, **options: Any) -> Any:
    return make_blocks((rows, columns), (8, 6), **options, random_state=0).X


def two_tables(rows: int, columns: int) -> Any:
    widths = columns // 3, 2 * columns // 3
    return make_shared_blocks(rows, widths, (10, 8, 12), density=0.05, random_state=0).X


GAUSSIAN = partial(blocks, family="gaussian")
GROWING = [
    ("Gaussian", LatentBlockModel, (2000, 1000), partial(GAUSSIAN, contrast=0.15)),
    ("Gaussian", LatentBlockModel, (50, 20_000), partial(GAUSSIAN, contrast=0.5)),
    ("Counts", LatentBlockModel, (2000, 1000), partial(blocks, family="poisson", contrast=0.12)),
    ("Sparse", LatentBlockModel, (10_000, 5000), partial(blocks, density=0.01)),
    ("Two tables", MultipleLatentBlockModel, (20_000, 600), two_tables),
    ("`FLOC`, correlated", FLOC, (5000, 400), correlated),
    ("`ChengChurch`, correlated", ChengChurch, (5000, 400), correlated),
    ("`ChengChurch`, noise", ChengChurch, (2000, 100), noise),
    ("Network", StochasticBlockModel, (100_000,), lambda nodes: planted(nodes, 10)[0]),
]


def measure(estimator: Any, path: Path) -> tuple[float, float]:
    """The seconds and memory of a fit, data included."""
    before, X = megabytes("VmRSS"), pd.read_pickle(path)
    return timed(partial(estimator(random_state=0).fit, X))[0], megabytes("VmHWM") - before


def growth(folder: Path) -> Iterator[Line]:
    for name, estimator, shape, simulate in GROWING:
        grown = [(*shape[:at], 10 * length, *shape[at + 1 :]) for at, length in enumerate(shape)]
        costs = []
        for lengths in shape, *grown:
            pd.to_pickle(simulate(*lengths), folder / "table.pickle")
            costs.append(alone(measure, estimator, folder / "table.pickle"))
        ratios = np.divide(costs[1:], costs[0]).ravel()
        columns = "Rows: time", "Rows: memory", "Columns: time", "Columns: memory"
        size = " x ".join(f"{length:,}" for length in shape)
        yield {"From": f"{name}, {size}"} | dict(zip(columns, ratios, strict=False))
