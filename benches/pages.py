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
from PIL import Image

import gingham
from benches._timing import timed
from gingham import datasets, plot

IMAGES = Path(__file__).parents[1] / "docs" / "images"


def run(data: Path | None) -> Iterator[tuple[str, pd.DataFrame]]:
    yield "Plotting", pd.DataFrame(plotting())
    with tempfile.TemporaryDirectory() as name:
        yield "Commands", pd.DataFrame(commands(Path(name), data))
    if "--write" in sys.argv:
        draw_pictures()


def named(X: Any) -> pd.DataFrame:
    return pd.DataFrame(X).add_prefix("gene", axis=0).add_prefix("s")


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
