"""Cell types from counts with nothing given, beside scanpy's usual steps where it is installed."""

from __future__ import annotations

import logging
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.metrics import adjusted_rand_score

from benches._timing import timed
from gingham import LatentBlockModel

SIMULATED = (10_000, 100_000)


def as_cells(counts: Any, batches: Any = None) -> Any:
    from anndata import AnnData

    cells = AnnData(sp.csr_matrix(counts, dtype=np.float32))
    if batches is not None:
        cells.obs["batch"] = pd.Categorical(batches)
    return cells


def simulated(n_cells: int, n_genes: int = 10_000, n_types: int = 12) -> tuple[Any, np.ndarray]:
    """Types with from 36% to 0.4% of the cells. Each also varies along a gradient of its own."""
    rng = np.random.default_rng(0)
    shares, usual = np.geomspace(100, 1, n_types), rng.lognormal(0, 2, n_genes)
    sizes, parts = rng.multinomial(n_cells, shares / shares.sum()), []
    for size in sizes:
        own = usual * rng.lognormal(0, 1.5 * (rng.random(n_genes) < 0.05))
        ends = own * rng.lognormal(0, 1.0 * (rng.random((2, n_genes)) < 0.05))
        depths, places = rng.lognormal(7.3, 0.4, size), rng.beta(2, 2, size)
        part = sp.csr_array((size, n_genes))
        for rates, weights in zip(ends, (places, 1 - places), strict=True):
            cells = np.repeat(np.arange(size), rng.poisson(depths * weights))
            genes = rng.choice(n_genes, len(cells), p=rates / rates.sum())
            part += sp.csr_array((np.ones(len(cells)), (cells, genes)), part.shape)
        parts.append(part)
    order = rng.permutation(n_cells)
    return as_cells(sp.vstack(parts, "csr")[order]), np.repeat(np.arange(n_types), sizes)[order]


def real(folder: Path) -> tuple[Any, np.ndarray]:
    counts = pd.read_csv(folder / "matrix.tsv.gz", sep="\t", index_col=0).T
    samples = pd.read_csv(folder / "samples.tsv", sep="\t", index_col=0).loc[counts.index]
    return as_cells(counts.to_numpy(), samples.get("batch")), samples["class"].to_numpy()


def overview(cells: Any) -> np.ndarray:
    return LatentBlockModel(random_state=0).fit(cells).overview(cells).row_labels_


def leiden(cells: Any) -> np.ndarray:
    """The steps of scanpy's tutorial, with Harmony for batches."""
    import harmonypy
    import scanpy as sc

    cells = cells.copy()
    if not (cells.X.data % 1).any():
        sc.pp.normalize_total(cells)
        sc.pp.log1p(cells)
    sc.pp.highly_variable_genes(cells, n_top_genes=2000)
    sc.tl.pca(cells)
    if "batch" in cells.obs:
        found = harmonypy.run_harmony(cells.obsm["X_pca"], cells.obs, "batch", verbose=False)
        cells.obsm["X_pca"] = np.asarray(found.Z_corr)
    sc.pp.neighbors(cells)
    sc.tl.leiden(cells, flavor="igraph", n_iterations=2)
    return cells.obs["leiden"].to_numpy()


def scored(method: Callable[[Any], np.ndarray], cells: Any, types: np.ndarray) -> str:
    # Two runs at least, since scanpy compiles its kernels in the first.
    seconds, labels = timed(partial(method, cells), repeats=2, budget=np.inf)
    return f"{adjusted_rand_score(types, labels):.2f}, {len(set(labels))} groups, {seconds:.2g} s"


def commands() -> Iterator[dict[str, Any]]:
    """Each in a process of its own, from the file to the whole folder of results."""
    import anndata

    with tempfile.TemporaryDirectory() as folder:
        with anndata.settings.override(allow_write_nullable_strings=True):
            simulated(SIMULATED[-1])[0].write_h5ad(path := Path(folder, "cells.h5ad"))
        for name in "cocluster", "bicluster":
            line = [sys.executable, "-m", "gingham", name, path, "-o", Path(folder, name)]
            seconds, _ = timed(partial(subprocess.run, line, check=True, capture_output=True), 1)
            yield {"Command": f"`gingham {name} cells.h5ad -o DIR`", "Seconds": seconds}


def run(data: Path | None) -> Iterator[tuple[str, pd.DataFrame]]:
    warnings.simplefilter("ignore")
    logging.disable(logging.INFO)
    has_peer = all(map(find_spec, ("scanpy", "harmonypy", "igraph")))
    methods = {"gingham": overview} | ({"scanpy": leiden} if has_peer else {})
    folders = sorted(data.glob("expression/sc_*")) if data else []
    sets = [(f"`{folder.name}`", partial(real, folder)) for folder in folders]
    lines = []
    for name, load in [*sets, *(("Simulated", partial(simulated, n)) for n in SIMULATED)]:
        cells, types = load()
        size = {"Cells x genes": f"{cells.n_obs:,} x {cells.n_vars:,}", "Types": len(set(types))}
        scores = {label: scored(method, cells, types) for label, method in methods.items()}
        lines.append({"Set": name} | size | scores)
    yield "Single cells", pd.DataFrame(lines)
    yield "Commands on single cells", pd.DataFrame(commands())
