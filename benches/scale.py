"""Millions of rows: in memory, memory-mapped and on Dask. Needs Linux and 5 GB of free disk."""

from __future__ import annotations

import importlib.util
import multiprocessing
import re
import resource
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from benches._timing import timed
from benches.coclustering import Line, fitter, sweep_seconds
from gingham import FLOC
from gingham.datasets import make_biclusters, make_blocks, make_reports, make_shared_blocks


def run(data: Path | None) -> Iterator[tuple[str, pd.DataFrame]]:
    with tempfile.TemporaryDirectory() as name:
        yield "Large fits", pd.DataFrame(large(Path(name)))
        yield "Ten times the rows", pd.DataFrame(growth(Path(name)))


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
    seconds, expected = timed(fitter(X), 1)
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
        seconds, model = timed(fitter(remote), 1)
    yield {
        "Work": "The same on two Dask workers",
        "Seconds": seconds,
        "Result": f"{same(model.row_labels_, expected.row_labels_)} one process",
    }


def simulate(name: str, factor: int) -> Any:
    if name == "FLOC, 2,000 x 100":
        return make_biclusters((2000 * factor, 100), size=(100 * factor, 12), random_state=0)
    if name == "Dense, 2,000 x 1,000":
        return make_blocks(
            (2000 * factor, 1000), (8, 6), family="gaussian", contrast=0.15, random_state=0
        )
    if name == "Sparse, 10,000 x 5,000":
        return make_blocks((10_000 * factor, 5000), (8, 6), density=0.01, random_state=0)
    return make_shared_blocks(
        20_000 * factor, (200, 400), (10, 8, 12), density=0.05, random_state=0
    )


def measure(name: str, path: Path) -> list[float]:
    """The seconds and memory of a fit, data included, and the seconds of a sweep."""
    before, table = megabytes("VmRSS"), pd.read_pickle(path)
    floc = name.startswith("FLOC")
    seconds = timed((lambda: FLOC(random_state=0).fit(table[0])) if floc else fitter(table.X))[0]
    return [seconds, megabytes("VmHWM") - before, np.nan if floc else sweep_seconds(*table)]


def growth(folder: Path) -> Iterator[Line]:
    for name in (
        "Dense, 2,000 x 1,000",
        "Sparse, 10,000 x 5,000",
        "Two tables, 20,000 rows",
        "FLOC, 2,000 x 100",
    ):
        results = []
        for factor in (1, 10):
            pd.to_pickle(simulate(name, factor), folder / "table.pickle")
            results.append(alone(measure, name, folder / "table.pickle"))
        fit, memory, sweep = np.divide(results[1], results[0])
        yield {"From": name, "Time per sweep": sweep, "Time per fit": fit, "Memory": memory}
