"""Reading files, beside the libraries that people read them with."""

from __future__ import annotations

import gzip
import tempfile
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.io
import scipy.sparse as sp

import gingham
from benches._timing import timed
from gingham import datasets
from gingham._report.folder.spreadsheet import write_csv


def run(data: Path | None) -> Iterator[tuple[str, pd.DataFrame]]:
    with tempfile.TemporaryDirectory() as name:
        yield "Reading", pd.DataFrame(reading(Path(name)))


def named(X: Any) -> pd.DataFrame:
    return pd.DataFrame(X).add_prefix("gene", axis=0).add_prefix("s")


def pandas_best(path: Path, **options: Any) -> float:
    engines = ["c", "pyarrow"] if find_spec("pyarrow") else ["c"]
    read = partial(pd.read_csv, path, index_col=0, **options)
    return min(timed(partial(read, engine=engine), budget=1)[0] for engine in engines)


def pandas_long(path: Path) -> sp.csr_array:
    cells = pd.read_csv(path, engine="pyarrow" if find_spec("pyarrow") else "c")
    rows, columns = (pd.factorize(cells[key])[0] for key in ("user", "item"))
    return sp.csr_array((cells["rating"], (rows, columns)))


def reading(folder: Path) -> Iterator[dict[str, Any]]:
    def line(label: str, path: Path, peer: str, seconds: float) -> dict[str, Any]:
        own = timed(lambda: gingham.read_matrix(path))[0]
        return {"File": label, "gingham (s)": own, "Peer": peer, "Peer (s)": seconds}

    rng, path = np.random.default_rng(0), folder / "x.csv"
    X = datasets.make_biclusters((20_000, 500), random_state=0)[0].round(4)
    counts = rng.poisson(rng.lognormal(2, 2, (20_000, 1)), X.shape)
    for label, values in (
        ("CSV, 500 x 20,000", X.T),
        ("CSV, 1,000,000 x 10", X.reshape(-1, 10)),
        ("CSV, 20,000 x 500", X),
        ("CSV, 20,000 x 500 counts", counts),
    ):
        write_csv(named(values).reset_index(), path)
        yield line(label, path, "pandas", pandas_best(path))
    (packed := folder / "x.csv.gz").write_bytes(gzip.compress(path.read_bytes(), 3))
    yield line("The same, gzipped", packed, "pandas", pandas_best(packed))

    users, items = np.divmod(np.unique(rng.integers(0, 6000 * 4000, 1_000_000)), 4000)
    ratings = {"user": users, "item": items, "rating": rng.integers(1, 6, len(users))}
    write_csv(pd.DataFrame(ratings), path)
    yield line("Long CSV, a million ratings", path, "pandas", timed(partial(pandas_long, path))[0])

    ends = dict(zip(["user", "item"], rng.integers(0, 200_000, (2, 1_000_000)), strict=True))
    write_csv(pd.DataFrame(ends | {"rating": 1}), path)
    yield line("A million edges", path, "pandas", timed(partial(pandas_long, path))[0])

    sparse = datasets.make_blocks((20_000, 10_000), density=0.025, random_state=0).X
    scipy.io.mmwrite(path := folder / "x.mtx", sparse, field="integer")
    label = f"Matrix Market, {sparse.nnz / 1e6:.0f} million entries"
    yield line(
        label, path, "scipy", timed(lambda: scipy.io.mmread(path, spmatrix=False).tocsr())[0]
    )
    if find_spec("pyarrow"):
        named(X).to_parquet(path := folder / "x.parquet")
        yield line(
            "Parquet, 20,000 x 500", path, "pandas", timed(lambda: pd.read_parquet(path).values)[0]
        )
    if find_spec("openpyxl") and find_spec("python_calamine"):
        named(X[:3000, :50]).to_excel(path := folder / "x.xlsx")
        seconds = timed(lambda: pd.read_excel(path, engine="calamine"))[0]
        yield line("Excel, 3,000 x 50", path, "pandas", seconds)
