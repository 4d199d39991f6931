"""Reading, plotting, saving and the commands. Also draws the pictures in docs/images."""

from __future__ import annotations

import gzip
import io
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.io
import scipy.sparse as sp
from matplotlib.figure import Figure
from PIL import Image

import gingham
from benches._timing import timed
from gingham import datasets, plot
from gingham.cli.report.spreadsheet import write_csv

IMAGES = Path(__file__).parents[1] / "docs" / "images"


def run(data: Path | None) -> Iterator[tuple[str, pd.DataFrame]]:
    with tempfile.TemporaryDirectory() as name:
        yield "Reading", pd.DataFrame(reading(Path(name)))
        yield "Plotting", pd.DataFrame(plotting())
        yield "Commands", pd.DataFrame(commands(Path(name), data))
    if "--write" in sys.argv:
        draw_pictures()


def named(X: Any) -> pd.DataFrame:
    return pd.DataFrame(X).add_prefix("gene", axis=0).add_prefix("s")


def pandas_best(path: Path, **options: Any) -> float:
    engines = ["c", "pyarrow"] if find_spec("pyarrow") else ["c"]
    read = partial(pd.read_csv, path, index_col=0, **options)
    return min(timed(partial(read, engine=engine), budget=1)[0] for engine in engines)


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

    sparse = datasets.make_blocks((20_000, 10_000), density=0.025, random_state=0).X
    scipy.io.mmwrite(path := folder / "x.mtx", sparse, field="integer")
    label = f"Matrix Market, {sparse.nnz / 1e6:.0f} million entries"
    yield line(label, path, "scipy", timed(lambda: sp.csr_array(scipy.io.mmread(path)))[0])
    if find_spec("pyarrow"):
        named(X).to_parquet(path := folder / "x.parquet")
        yield line(
            "Parquet, 20,000 x 500", path, "pandas", timed(lambda: pd.read_parquet(path).values)[0]
        )
    if find_spec("openpyxl") and find_spec("python_calamine"):
        named(X[:3000, :50]).to_excel(path := folder / "x.xlsx")
        seconds = timed(lambda: pd.read_excel(path, engine="calamine"))[0]
        yield line("Excel, 3,000 x 50", path, "pandas", seconds)


def render(draw: Callable[..., object], *arguments: Any) -> None:
    figure = Figure((10, 5), layout="constrained")
    draw(*arguments, ax=figure.add_subplot())
    figure.savefig(io.BytesIO(), format="png")


def plotting() -> Iterator[dict[str, Any]]:
    sparse = datasets.make_blocks((1_000_000, 2000), (5, 4), density=0.01, random_state=0).X
    blocks = gingham.LatentBlockModel(5, 4, random_state=0).fit(sparse)
    dense = datasets.make_biclusters((20_000, 500), size=(200, 25), random_state=0)[0]
    biclusters = gingham.FLOC(random_state=0).fit(dense)
    large = f"1,000,000 x 2,000, {sparse.nnz / 1e6:.0f} million non-zero"
    for label, draw, *arguments in (
        (large, plot.matrix, sparse),
        (large, plot.reordered, blocks, sparse),
        (large, plot.before_and_after, blocks, sparse),
        ("20,000 x 500, dense", plot.before_and_after, biclusters, dense),
        ("20,000 x 500, dense", plot.profiles, biclusters, dense),
        ("10 x 10: matplotlib's own cost", plot.matrix, np.eye(10)),
    ):
        seconds = timed(partial(render, draw, *arguments))[0]
        yield {"Plot": f"`{draw.__name__}`", "Matrix": label, "Seconds": seconds}


def commands(folder: Path, data: Path | None) -> Iterator[dict[str, Any]]:
    python = partial(subprocess.run, check=True, capture_output=True, cwd=data)
    lines = ["--help", "demo"]
    if data is not None:
        lines += [
            "bicluster yeast/yeast.tsv --gene-sets yeast/yeast_go_slim.gmt",
            "cocluster text/classic3.mtx.gz --row-clusters 3",
            "signals reports/vaers_1999_2000 --no-profiles",
        ]
    seconds = timed(lambda: python([sys.executable, "-c", "import pandas, sklearn.cluster"]))[0]
    yield {"Command": "Python importing pandas and scikit-learn", "Seconds": seconds}
    for line in lines:
        command = [sys.executable, "-m", "gingham", *line.split()]
        times = {"Seconds": timed(partial(python, command))[0]}
        if line != "--help":
            times["With `-o`"] = timed(
                partial(python, [*command, "-o", folder / "out", "--overwrite"])
            )[0]
        yield {"Command": f"`gingham {line}`"} | times


def draw_pictures() -> None:
    X = datasets.make_blocks((120, 60), (4, 4), family="gaussian", contrast=1.6, random_state=3).X
    blocks = gingham.LatentBlockModel(random_state=0).fit(X)
    figure = Figure((10, 3.1), layout="constrained")
    before, after, lines = figure.subplots(1, 3, width_ratios=[1, 1, 1.2])
    plot.before_and_after(blocks, X, ax=[before, after])
    genes = datasets.make_biclusters((300, 40), 1, size=(40, 10), inverted=0.25, random_state=1)[0]
    biclusters = gingham.FLOC(inverted_rows=True, random_state=0).fit(genes)
    plot.profiles(biclusters, genes, ax=lines)
    after.images[0].colorbar.remove()
    titles = "A table as given", "Its blocks, found unaided", "A bicluster found in noise"
    for ax, title in zip((before, after, lines), titles, strict=True):
        ax.set(title=title, xticks=[], yticks=[], xlabel="", ylabel="")
    save_small(figure, "overview.png")

    figure = Figure((10, 3.8), layout="constrained")
    left, right = figure.subplots(1, 2)
    plot.bicluster(biclusters, named(genes), ax=left)
    plot.blocks(blocks, ax=right)
    save_small(figure, "plots.png")


def save_small(figure: Figure, name: str) -> None:
    figure.savefig(file := io.BytesIO(), format="png", dpi=120)
    Image.open(file).convert("RGB").quantize(128).save(IMAGES / name, optimize=True)
