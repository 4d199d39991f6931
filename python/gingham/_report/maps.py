"""A heatmap of a few named lines across many samples, apart from what draws it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Positions = NDArray[np.intp]

PIXELS = 400
_MOST_NAMED = 40
# ColorBrewer's RdBu and Purples, and Okabe and Ito's colours followed by Tol's.
DIVERGING = ("#2166ac", "#67a9cf", "#d1e5f0", "#f7f7f7", "#fddbc7", "#ef8a62", "#b2182b")
QUANTITIES = ("#efedf5", "#9e9ac8", "#3f007d")
LEVELS = (
    *("#e69f00", "#56b4e9", "#009e73", "#cc79a7", "#0072b2", "#d55e00"),
    *("#f0e442", "#332288", "#882255", "#44aa99", "#999933", "#1a1a1a"),
)
BLUE, ORANGE, GREY, INK = "#0072b2", "#d55e00", "#8c8c8c", "#1a1a1a"
MISSING, OTHER = GREY, "#dddddd"


@dataclass
class Run:
    """Samples that are drawn side by side, in this order, under one label."""

    label: str
    samples: Positions


@dataclass
class Strip:
    """An annotation of the samples as a bar of colours."""

    name: str
    #: A position in `palette` for each pixel.
    codes: NDArray[np.intp]
    palette: Sequence[str]
    #: Pairs of a label and its colour.
    legend: list[tuple[str, str]]


@dataclass
class Map:
    #: Without any, the map is square, and its lines are in the runs of its columns.
    names: list[str]
    #: A line for each name, and a column for each pixel.
    values: NDArray[np.float64]
    unit: str
    #: Pairs of a run's label and its width in pixels.
    runs: list[tuple[str, int]]
    strips: list[Strip]
    #: Only if there are few enough to read.
    sample_names: list[str]
    #: Where each name leads on a page.
    anchors: list[str] = field(default_factory=list)

    @property
    def has_gaps(self) -> bool:
        return bool(np.isnan(self.values).any())

    @property
    def is_signed(self) -> bool:
        return bool(np.any(self.values < 0))

    @property
    def reach(self) -> float:
        """Colours span from minus this to this. A few extremes do not set it."""
        sizes = np.abs(self.values[np.isfinite(self.values)])
        return float(np.quantile(sizes, 0.97) or sizes.max() or 1) if sizes.size else 1.0


def build_map(
    names: list[str], values: NDArray[Any], unit: str, runs: list[Run], samples: pd.DataFrame
) -> Map:
    """`values` has a column for each line of `samples`, whose annotations become strips.

    Beyond `PIXELS` samples, a pixel is the mean of neighbours, and small runs are widened.
    """
    runs = [run for run in runs if len(run.samples)]
    sizes = np.array([len(run.samples) for run in runs])
    fair = np.maximum(PIXELS * sizes // sizes.sum(), max(1, PIXELS // (4 * len(runs))))
    widths = sizes if sizes.sum() <= PIXELS else np.minimum(sizes, fair)
    order = np.concatenate([run.samples for run in runs])
    starts = np.concatenate(
        [
            first + np.arange(width) * size // width
            for first, size, width in zip(sizes.cumsum() - sizes, sizes, widths, strict=True)
        ]
    )
    cells = values[:, order]
    seen = np.isfinite(cells)
    sums = np.add.reduceat(np.where(seen, cells, 0), starts, axis=1, dtype=float)
    counts = np.add.reduceat(seen, starts, axis=1, dtype=int)
    middles = order[(starts + np.append(starts[1:], len(order))) // 2]
    return Map(
        names,
        sums / np.where(counts > 0, counts, np.nan),
        unit,
        [(run.label, int(width)) for run, width in zip(runs, widths, strict=True)],
        [_strip(str(name), column, middles) for name, column in samples.items()],
        list(map(str, samples.index[order])) if len(order) <= _MOST_NAMED else [],
    )


def _strip(name: str, annotation: pd.Series[Any], shown: Positions) -> Strip:
    if not isinstance(annotation.dtype, pd.CategoricalDtype):
        numbers, palette = annotation.to_numpy(float), blend(QUANTITIES, 16)
        low, high = np.nanmin(numbers), np.nanmax(numbers)
        steps = (numbers[shown] - low) / (high - low) * (len(palette) - 1)
        codes = np.nan_to_num(steps.round(), nan=len(palette)).astype(np.intp)
        legend = [(f"{low:.4g}", palette[0]), (f"{high:.4g}", palette[-1])]
        return Strip(name, codes, [*palette, OTHER], legend)
    levels, codes = annotation.cat.categories, annotation.cat.codes.to_numpy()
    counts = np.bincount(codes[codes >= 0], minlength=len(levels))
    commonest = np.sort(np.argsort(-counts, kind="stable")[: len(LEVELS)])
    # The extra place is for the code -1 of a missing level.
    colour_of = np.full(len(levels) + 1, len(LEVELS))
    colour_of[commonest] = np.arange(len(commonest))
    legend = list(zip(map(str, levels[commonest]), LEVELS, strict=False))
    if counts[commonest].sum() < len(codes):
        legend.append(("other" if len(levels) > len(LEVELS) else "unknown", OTHER))
    return Strip(name, colour_of[codes[shown]], [*LEVELS, OTHER], legend)


def blend(colours: Sequence[str], count: int) -> list[str]:
    """`count` colours at even steps through `colours`."""
    channels = np.array([list(bytes.fromhex(colour[1:])) for colour in colours]).T
    places = np.linspace(0, len(colours) - 1, count)
    mixed = [np.interp(places, range(len(colours)), channel) for channel in channels]
    return ["#" + colour.tobytes().hex() for colour in np.rint(mixed).T.astype(np.uint8)]


def standardised(lines: NDArray[Any]) -> NDArray[np.float64]:
    """Each line with mean 0 and variance 1 over its observed cells."""
    centred = lines - observed_mean(lines)[:, None]
    spreads = np.sqrt(observed_mean(centred**2))
    return centred / np.where(spreads > 0, spreads, 1)[:, None]


def observed_mean(lines: NDArray[Any]) -> NDArray[np.float64]:
    """Of each line; 0 where all is missing."""
    return np.nansum(lines, 1, float) / np.maximum((~np.isnan(lines)).sum(1), 1)


def spread(positions: Positions, most: int) -> Positions:
    """At most so many, at even steps."""
    return positions[np.linspace(0, len(positions) - 1, min(len(positions), most)).astype(int)]


def leaf_order(merges: pd.DataFrame, axis: int, count: int) -> Positions:
    """The clusters of one axis of a model's `hierarchy_`, with those merged first side by side."""
    leaves = {cluster: [cluster] for cluster in range(count)}
    for first, second in merges.loc[merges["axis"] == axis, ["first", "second"]].to_numpy():
        leaves[first] += leaves.pop(second)
    return np.concatenate(list(leaves.values()))


def ranks_in(order: Positions) -> Positions:
    """Each cluster's place in `order`, narrow enough for numpy to sort by radix."""
    return np.argsort(order).astype(np.min_scalar_type(len(order)))
