"""A chart laid out for a page, in percentages, so that it fits any width."""

from __future__ import annotations

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gingham._base.words import amount
from gingham._report.charts import Axis, Chart, log_ticks

_MARGIN, _MOST_TICKS, _MOST_NAMES = 0.07, 6, 40


class Scale:
    """From values on an axis to percentages of its length, from the left or the top."""

    def __init__(self, axis: Axis, values: NDArray[np.float64], *, is_vertical: bool) -> None:
        self.axis, self.is_flipped = axis, is_vertical and not axis.names
        if axis.names:
            self.low, self.high = -0.5, len(axis.names) - 0.5
            return
        values = self._stretched(np.append(values, [] if axis.baseline is None else axis.baseline))
        values = values[np.isfinite(values)]
        margin = _MARGIN * np.ptp(values) or 1
        self.low, self.high = values.min() - margin, values.max() + margin

    def __call__(self, values: Any) -> Any:
        shares = np.clip((self._stretched(values) - self.low) / (self.high - self.low), 0, 1)
        return (100 * (1 - shares if self.is_flipped else shares)).round(2).tolist()

    def ticks(self) -> list[tuple[float, str]]:
        if self.axis.names:
            named = [(self(at), name) for at, name in enumerate(self.axis.names) if name]
            return named[:: 1 + len(named) // _MOST_NAMES]
        if self.axis.is_log:
            places = log_ticks(10**self.low, 10**self.high)
        else:
            # What these axes show is counted, or is a log-likelihood: whole steps are enough.
            least = max(1, (self.high - self.low) / _MOST_TICKS)
            step = log_ticks(least, 10 * least)[0]
            places = step * np.arange(-(-self.low // step), self.high // step + 1) + 0.0
        return [(self(place), amount(place)) for place in places]

    def _stretched(self, values: Any) -> Any:
        values = np.asarray(values, float)
        with np.errstate(divide="ignore"):
            return np.log10(values) if self.axis.is_log else values


class Drawing:
    def __init__(self, chart: Chart) -> None:
        paths = [(path, paths.colour) for paths in chart.paths for path in paths.corners]
        series = [(np.c_[points.x, points.y], points) for points in chart.points]
        x, y = np.concatenate([corners for corners, _ in [*paths, *series]]).T
        self.x, self.y = Scale(chart.x, x, is_vertical=False), Scale(chart.y, y, is_vertical=True)
        paths += [(corners, points.colour) for corners, points in series if points.is_joined]
        #: A start, an end and a colour.
        self.lines = [
            (*ends, colour) for path, colour in paths for ends in pairwise(self._at(path))
        ]
        self.dots = [(place, points) for corners, points in series for place in self._at(corners)]

    def _at(self, corners: NDArray[np.float64]) -> list[tuple[float, float]]:
        x, y = corners[~np.isnan(corners).any(axis=1)].T
        return list(zip(self.x(x), self.y(y), strict=True))
