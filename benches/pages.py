"""Plotting and the commands. Also draws the pictures in docs/images."""

from __future__ import annotations

import io
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.datasets import load_iris

import gingham
from benches._timing import timed
from gingham import datasets, plot

IMAGES = Path(__file__).parents[1] / "docs" / "images"


def run(data: Path | None) -> Iterator[tuple[str, pd.DataFrame]]:
    yield "Plotting", pd.DataFrame(plotting())
    with tempfile.TemporaryDirectory() as name:
        yield "Commands", pd.DataFrame(commands(Path(name), data))
    if "--write" in sys.argv and data is not None:
        draw_pictures(data)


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
    iris = folder / "iris.csv"
    load_iris(as_frame=True).data.to_csv(iris, index=False)
    lines = ["--help", "cocluster iris.csv"]
    if data is not None:
        lines += [
            "bicluster yeast/yeast.tsv --gene-sets yeast/yeast_go_slim.gmt",
            "cocluster text/classic3.mtx.gz --row-clusters 3",
            "signals reports/vaers_1999_2000 --no-profiles",
        ]
    seconds = timed(lambda: python([sys.executable, "-c", "import numpy, pandas"]))[0]
    yield {"Command": "Python importing numpy and pandas", "Seconds": seconds}
    for line in lines:
        words = (iris if word == iris.name else word for word in line.split())
        command = [sys.executable, "-m", "gingham", *words]
        times = {"Seconds": timed(partial(python, command))[0]}
        if line != "--help":
            times["With `-o`"] = timed(
                partial(python, [*command, "-o", folder / "out", "--overwrite"])
            )[0]
        yield {"Command": f"`gingham {line}`"} | times


def draw_pictures(data: Path) -> None:
    folder = data / "expression" / "tcga_brca"
    tumours = gingham.read_matrix(folder / "matrix.tsv.gz")
    subtypes = pd.read_csv(folder / "samples.tsv", sep="\t", index_col=0).set_axis(
        ["subtype"], axis=1
    )
    modules = gingham.FLOC(random_state=0).fit(tumours)
    abstracts = gingham.read_matrix(data / "text" / "classic3.mtx.gz")
    collections = np.array(["medicine", "libraries", "aerodynamics"])
    known = pd.DataFrame(
        {"collection": collections[np.loadtxt(data / "text/classic3_labels.txt", int)]}
    )
    blocks = gingham.LatentBlockModel(random_state=0).fit(abstracts)

    figure = Figure((12, 4.8), layout="constrained")
    left, right = figure.subplots(1, 2)
    plot.overview(modules, tumours, samples=subtypes, ax=left)
    left.set_xlabel("Gene modules in 200 breast tumours (TCGA)")
    plot.overview(blocks, abstracts, samples=known, ax=right)
    right.set_xlabel("Groups of 3,891 abstracts, and their terms (Classic3)")
    for ax in left, right:
        ax.images[0].colorbar.remove()
    figure.savefig(IMAGES / "overview.png", dpi=120)

    figure = Figure((11, 4.8), layout="constrained")
    left, right = figure.subplots(1, 2, width_ratios=[3, 2])
    plot.bicluster(modules, tumours, samples=subtypes, ax=left)
    plot.blocks(blocks.overview(abstracts).coarsen(None, 8), ax=right)
    figure.savefig(IMAGES / "plots.png", dpi=120)
