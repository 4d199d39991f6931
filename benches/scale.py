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
from benches.coclustering import Line, fitter
from gingham.datasets import make_blocks, make_reports, make_shared_blocks


def run(data: Path | None) -> Iterator[tuple[str, pd.DataFrame]]:
    with tempfile.TemporaryDirectory() as name:
        yield "Large fits", pd.DataFrame(large(Path(name)))
        yield "Ten times the size", pd.DataFrame(growth(Path(name)))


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


def two_tables(shape: tuple[int, int], **options: Any) -> Any:
    return make_shared_blocks(shape[0], (shape[1] // 3, 2 * shape[1] // 3), (10, 8, 12), **options)


GAUSSIAN = partial(make_blocks, n_clusters=(8, 6), family="gaussian")
GROWING = [
    ("Gaussian", (2000, 1000), partial(GAUSSIAN, contrast=0.3)),
    ("Gaussian", (50, 20_000), partial(GAUSSIAN, contrast=0.5)),
    ("Counts", (2000, 1000), partial(GAUSSIAN, family="poisson", contrast=0.3)),
    ("Sparse", (10_000, 5000), partial(make_blocks, n_clusters=(8, 6), density=0.01)),
    ("Two tables", (20_000, 600), partial(two_tables, density=0.05)),
]


def measure(path: Path) -> tuple[float, float]:
    """The seconds and memory of a fit, data included."""
    before, X = megabytes("VmRSS"), pd.read_pickle(path)
    return timed(fitter(X))[0], megabytes("VmHWM") - before


def growth(folder: Path) -> Iterator[Line]:
    for name, (n, d), simulate in GROWING:
        costs = []
        for shape in (n, d), (10 * n, d), (n, 10 * d):
            pd.to_pickle(simulate(shape, random_state=0).X, folder / "table.pickle")
            costs.append(alone(measure, folder / "table.pickle"))
        ratios = np.divide(costs[1:], costs[0]).ravel()
        columns = "Rows: time", "Rows: memory", "Columns: time", "Columns: memory"
        yield {"From": f"{name}, {n:,} x {d:,}"} | dict(zip(columns, ratios, strict=True))
