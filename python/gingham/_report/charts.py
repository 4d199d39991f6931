"""Charts of points and lines, apart from what draws them: matplotlib, or a page."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from gingham._base.words import short
from gingham._report.maps import BLUE, GREY, LEVELS, ORANGE, leaf_order

_RATIO = "cases / cases expected without the drug"
_MOST_PERIODS_NAMED, _MOST_STEPS_NAMED = 5, 8
_MOST_ONSETS_DRAWN = 50


@dataclass
class Axis:
    label: str = ""
    is_log: bool = False
    #: Of the places 0, 1, 2, which run down a vertical axis. An empty name has no tick.
    names: Sequence[str] = ()
    #: Where a line across the chart marks no effect.
    baseline: float | None = None


class Points(NamedTuple):
    label: str
    x: Any
    y: Any
    colour: str = BLUE
    is_hollow: bool = False
    is_joined: bool = False


class Paths(NamedTuple):
    #: Of shape (paths, corners, 2).
    corners: NDArray[np.float64]
    colour: str = BLUE


@dataclass
class Chart:
    x: Axis = field(default_factory=Axis)
    y: Axis = field(default_factory=Axis)
    points: list[Points] = field(default_factory=list)
    paths: list[Paths] = field(default_factory=list)
    #: Texts beside places (x, y).
    notes: list[tuple[float, float, str]] = field(default_factory=list)
    #: For each name on the vertical axis.
    cases: Sequence[str] = ()
    title: str = ""
    #: If there is nothing to draw, why.
    message: str = ""
    #: Whether it is a cloud of many points, whose axes mean nothing.
    is_scatter: bool = False


def log_ticks(low: float, high: float) -> NDArray[np.float64]:
    """1, 2, 5, 10 and so on within these limits, or only powers of ten if they are far apart."""
    powers = np.arange(np.floor(np.log10(low)), np.log10(high) + 1)
    leads = (1, 2, 5) if high < 100 * low else (1,)
    ticks = np.outer(10 ** powers[:: 1 + len(powers) // 9], leads).ravel()
    return ticks[(low <= ticks) & (ticks <= high)]


def search_path(model: Any) -> Chart:
    check_is_fitted(model)
    path = model.search_path_
    path = path.assign(gain=path["icl"] - path["icl"].iloc[0])
    kept, dropped = path[path["accepted"]], path[~path["accepted"]]
    notes, written, last = [], np.inf, ""
    for line in kept[::-1].itertuples():
        counts = " x ".join(map(str, np.hstack(path.filter(like="clusters").loc[line.Index])))
        if written - line.step > len(path) / _MOST_STEPS_NAMED and counts != last:
            notes.append((line.step, line.gain, counts))
            written, last = line.step, counts
    points = [
        Points("kept", kept["step"], kept["gain"], is_joined=True),
        Points("not kept", dropped["step"], dropped["gain"], ORANGE, is_hollow=True),
    ]
    return Chart(Axis("step"), Axis("ICL, above the first model's"), points, notes=notes)


def convergence(model: Any) -> Chart:
    check_is_fitted(model)
    path = np.asarray(getattr(model, "objective_path_", ()))
    if not len(path):
        return Chart(message="This fit recorded no sweeps")
    rise = Points("", np.arange(1, len(path) + 1), path - path[0], is_joined=True)
    return Chart(Axis("sweep"), Axis("objective, above the first sweep's"), [rise])


def hierarchy(model: Any, axis: str = "rows", table: int = 0) -> Chart:
    check_is_fitted(model)
    if axis not in ("rows", "columns"):
        raise ValueError(f"axis must be 'rows' or 'columns', not {axis!r}")
    merges = model.hierarchy_
    merges = merges.assign(loss=(model.icl_ - merges["icl"]).cummax().clip(lower=1))
    merges = merges[merges["axis"] == (0 if axis == "rows" else 1 + table)]
    if merges.empty:
        return Chart(message=f"The {axis} form one cluster")
    order = leaf_order(merges, merges["axis"].iloc[0], len(merges) + 1)
    floor = merges["loss"].min() / 2
    tips, links = {cluster: (float(x), floor) for x, cluster in enumerate(order)}, []
    for first, second, loss in zip(merges["first"], merges["second"], merges["loss"], strict=True):
        left, right = tips[first], tips.pop(second)
        links.append([left, (left[0], loss), (right[0], loss), right])
        tips[first] = (left[0] + right[0]) / 2, loss
    clusters = Axis(f"{axis[:-1]} cluster", names=list(map(str, order)))
    return Chart(clusters, Axis("ICL lost by merging", is_log=True), paths=[Paths(np.array(links))])


def scatter(places: NDArray[np.float64], groups: NDArray[Any]) -> Chart:
    """Each group's number stands on its most central point, since the colours may repeat."""
    chart = Chart(is_scatter=True)
    for group in np.unique(groups):
        own = places[groups == group]
        # The last colour is that of the numbers.
        chart.points.append(Points("", own[:, 0], own[:, 1], LEVELS[group % (len(LEVELS) - 1)]))
        x, y = own[np.abs(own - np.median(own, axis=0)).sum(axis=1).argmin()]
        chart.notes.append((x, y, str(group)))
    return chart


def signals(pairs: pd.DataFrame, top: int = 12) -> Chart:
    _expect(pairs, "verdict", "detect_signals")
    found = pairs[pairs["signal"]].head(top)
    lowered = pairs[pairs["verdict"].isin(["bystander", "strata"])].nlargest(top, "ic025")
    shown, n_found = pd.concat([found, lowered]), len(found)
    if shown.empty:
        return Chart(message="No signals were found")
    # The PRR, shrunk by half a case as the adjusted ratio is.
    cases = shown["observed"]
    before = ((cases + 0.5) / (cases / shown["prr"] + 0.5)).to_numpy()
    after, places = shown["adjusted_ratio"].to_numpy(), np.arange(len(shown))
    points = [
        Points("before", before, places, GREY, is_hollow=True),
        Points("after: a signal", after[:n_found], places[:n_found]),
        Points("after: another cause may explain it", after[n_found:], places[n_found:], ORANGE),
    ]
    names = Axis(names=list(map(_name_of_pair, shown.to_dict("records"))))
    moves = Paths(_spans(before, after, places), GREY)
    return Chart(Axis(_RATIO, is_log=True, baseline=1), names, points, [moves])


def forest(pairs: pd.DataFrame, top: int = 30) -> Chart:
    _expect(pairs, "verdict", "detect_signals")
    shown = pairs.head(top)
    if shown.empty:
        return Chart(message="No pairs were reported")
    # What all lines share goes in the title, unless they share everything.
    shared = [kind for kind in ("drug", "effect") if pairs[kind].nunique() == 1][:1]
    names = shown[[kind for kind in ("drug", "effect") if kind not in shared]].to_numpy()
    chart = Chart(
        Axis(_RATIO, is_log=True, baseline=1),
        Axis(names=[": ".join(short(name, 40) for name in line) for line in names]),
        cases=[f"{cases:,}" for cases in shown["observed"]],
        title=short(shown[shared[0]].iloc[0], 40) if shared else "",
    )
    signal, marked = shown["signal"].to_numpy(), shown["mark"].notna().to_numpy()
    possible = (shown["verdict"] == "possible").to_numpy()
    for part, label, colour, is_hollow in (
        (signal & ~marked, "signal", BLUE, False),
        (signal & marked, "marked signal", BLUE, True),
        (possible, "possible", ORANGE, False),
        (~signal & ~possible, "no signal", GREY, True),
    ):
        if part.any():
            lines, places = shown[part], np.flatnonzero(part)
            chart.points.append(Points(label, lines["adjusted_ratio"], places, colour, is_hollow))
            intervals = _spans(lines["adjusted_lower"], lines["adjusted_upper"], places)
            chart.paths.append(Paths(intervals, colour))
    return chart


def trend(periods: pd.DataFrame) -> Chart:
    _expect(periods, "period", "trend")
    if not periods["observed"].any():
        return Chart(message="The pair has no cases")
    shown = since_first_report(periods)
    places, signal = np.arange(len(shown)), shown["signal"].to_numpy()
    ratios = shown["adjusted_ratio"].to_numpy()
    points = [
        Points("ratio so far", places, ratios, is_hollow=True, is_joined=True),
        Points("a signal by then", places[signal], ratios[signal]),
    ]
    intervals = _spans(shown["adjusted_lower"], shown["adjusted_upper"], places)[..., ::-1]
    y = Axis("adjusted ratio", is_log=True, baseline=1)
    return Chart(_axis_of(shown), y, points, [Paths(intervals)])


def cases_by_period(periods: pd.DataFrame) -> Chart:
    shown = since_first_report(periods)
    cases = Points("", np.arange(len(shown)), shown["cases"], GREY, is_joined=True)
    return Chart(_axis_of(shown), Axis("cases", baseline=0), [cases])


def onset(days: pd.Series[float]) -> Chart:
    """The share of cases that had begun by each day. The day of the first dose is day 1."""
    reached = np.unique(np.quantile(days, np.linspace(0, 1, _MOST_ONSETS_DRAWN), method="lower"))
    shares = np.searchsorted(np.sort(days), reached, side="right") / len(days)
    curve = Points("", reached + 1, 100 * shares, is_joined=True)
    return Chart(Axis("day of treatment", is_log=True), Axis("% of cases", baseline=0), [curve])


def since_first_report(periods: pd.DataFrame) -> pd.DataFrame:
    return periods[periods["reports"].cumsum() > 0]


def _axis_of(periods: pd.DataFrame) -> Axis:
    step = 1 + len(periods) // _MOST_PERIODS_NAMED
    return Axis(names=["" if at % step else str(p) for at, p in enumerate(periods["period"])])


def _spans(starts: Any, ends: Any, heights: Any) -> NDArray[np.float64]:
    """Level lines, as the corners of paths."""
    return np.stack([np.c_[starts, heights], np.c_[ends, heights]], axis=1)


def _expect(frame: pd.DataFrame, column: str, source: str) -> None:
    if column not in frame:
        raise ValueError(f"expected the frame that pharmacovigilance.{source} returns")


def _name_of_pair(pair: dict[Any, Any]) -> str:
    name = f"{short(pair['drug'])}: {short(pair['effect'], 30)}"
    if pair["verdict"] == "bystander":
        return f"{name} (via {short(pair['explained_by'], 18)})"
    return f"{name} (strata)" if pair["verdict"] == "strata" else name
