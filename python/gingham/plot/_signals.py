"""Drug-safety signals: what adjusting does, one drug's profile, and one pair over time."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import LogLocator, MaxNLocator

from gingham.plot import _canvas

_RATIO = "cases / cases expected without the drug"


def signals(pairs: pd.DataFrame, *, top: int = 12, ax: Axes | None = None) -> Axes:
    """Reporting ratios before and after adjusting for co-prescription and strata.

    Parameters
    ----------
    pairs : DataFrame
        From `pharmacovigilance.detect_signals`. Filter it to see one drug or effect.
    top : int, default=12
        How many signals to show, and how many of the pairs that adjusting explained away.
    """
    _expect(pairs, "verdict", "detect_signals")
    found = pairs[pairs["signal"]].head(top)
    cleared = pairs[pairs["verdict"].isin(["bystander", "strata"])].nlargest(top, "ic025")
    shown = pd.concat([found, cleared])
    ax = _canvas.axes(ax, (8, 1.5 + 0.22 * max(len(shown), 6)))
    if shown.empty:
        return _canvas.say(ax, "No signals were found")
    # The PRR, shrunk by half a case as the adjusted ratio is.
    cases = shown["observed"]
    before = ((cases + 0.5) / (cases / shown["prr"] + 0.5)).to_numpy()
    after, places = shown["adjusted_ratio"].to_numpy(), np.arange(len(shown))
    ax.axvline(1, color=_canvas.GREY, linewidth=0.6)
    ax.hlines(places, before, after, color=_canvas.GREY, linewidth=1)
    ax.plot(before, places, "o", color=_canvas.GREY, markerfacecolor="white", label="before")
    for part, marker, colour, label in (
        (slice(len(found)), "o", _canvas.BLUE, "after: a signal"),
        (slice(len(found), None), "D", _canvas.ORANGE, "after: explained away"),
    ):
        ax.plot(after[part], places[part], marker, color=colour, markersize=5, label=label)
    ax.set_yticks(places, list(map(_label, shown.to_dict("records"))), size=8, **_canvas.AS_TEXT)
    ax.set(
        xscale="log",
        xlabel=_RATIO,
        ylim=(len(shown) - 0.4, -0.6),
    )
    _ratio_ticks(ax.xaxis)
    ax.legend(frameon=False, fontsize=8, ncols=3, loc="lower right", bbox_to_anchor=(1, 1))
    _canvas.open_frame(ax)
    return ax


def forest(pairs: pd.DataFrame, *, top: int = 30, ax: Axes | None = None) -> Axes:
    """Adjusted ratios with their 95% intervals, and the cases behind each.

    Parameters
    ----------
    pairs : DataFrame
        From `pharmacovigilance.drug_profile`, or any lines of `detect_signals`.
    top : int, default=30
        How many of the first lines to show.
    """
    _expect(pairs, "verdict", "detect_signals")
    shown = pairs.head(top)
    ax = _canvas.axes(ax, (8, 1.4 + 0.22 * max(len(shown), 3)))
    if shown.empty:
        return _canvas.say(ax, "No pairs were reported")
    places, signal = np.arange(len(shown)), shown["signal"].to_numpy()
    marked = shown["mark"].notna().to_numpy()
    ax.axvline(1, color=_canvas.GREY, linewidth=0.6)
    for part, colour, face, label in (
        (signal & ~marked, _canvas.BLUE, _canvas.BLUE, "signal"),
        (signal & marked, _canvas.BLUE, "white", "indication or no reaction"),
        (~signal, _canvas.GREY, "white", "no signal"),
    ):
        if part.any():
            lines = shown[part]
            ax.hlines(
                places[part], lines["adjusted_lower"], lines["adjusted_upper"], colour, linewidth=1
            )
            style: dict[str, Any] = {"color": colour, "markerfacecolor": face, "markersize": 5}
            ax.plot(lines["adjusted_ratio"], places[part], "s", label=label, **style)

    # What all lines share goes in the title, unless they share everything.
    shared = [kind for kind in ("drug", "effect") if pairs[kind].nunique() == 1][:1]
    names = shown[[kind for kind in ("drug", "effect") if kind not in shared]].to_numpy()
    labels = [": ".join(_canvas.short(name, 40) for name in line) for line in names]
    ax.set_yticks(places, labels, size=8, **_canvas.AS_TEXT)
    for kind in shared:
        ax.set_title(_canvas.short(shown[kind].iloc[0], 40), loc="left", size=10, **_canvas.AS_TEXT)
    ax.set(xscale="log", xlabel=_RATIO, ylim=(len(shown) - 0.4, -0.6))
    _ratio_ticks(ax.xaxis)
    counts = ax.secondary_yaxis("right")
    counts.set_ticks(places, [f"{cases:,}" for cases in shown["observed"]], size=8)
    counts.set_ylabel("cases", size=8)
    counts.tick_params(length=0)
    counts.spines["right"].set_visible(False)
    ax.legend(frameon=False, fontsize=8, ncols=3, loc="lower right", bbox_to_anchor=(1, 1))
    _canvas.open_frame(ax)
    return ax


def trend(periods: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """A pair's adjusted ratio and 95% interval as its reports came in, over each period's cases.

    Parameters
    ----------
    periods : DataFrame
        From `pharmacovigilance.trend`.
    """
    _expect(periods, "period", "trend")
    ax = _canvas.axes(ax, (8, 4))
    if not periods["observed"].any():
        return _canvas.say(ax, "The pair has no cases")
    shown = periods[periods["reports"].cumsum() > 0]
    places, signal = np.arange(len(shown)), shown["signal"].to_numpy()
    ratio, lower, upper = (
        shown[f"adjusted_{name}"].to_numpy() for name in ("ratio", "lower", "upper")
    )
    ax.axhline(1, color=_canvas.GREY, linewidth=0.6)
    ax.fill_between(places, lower, upper, color=_canvas.BLUE, alpha=0.15, linewidth=0)
    style: dict[str, Any] = {"color": _canvas.BLUE, "markersize": 4, "linewidth": 1}
    ax.plot(places, ratio, "o-", markerfacecolor="white", label="ratio so far", **style)
    ax.plot(places[signal], ratio[signal], "o", label="a signal by then", **style)
    ticks = places[:: 1 + len(places) // 10]
    ax.set_xticks(ticks, shown["period"].iloc[ticks], size=8)
    ax.set(yscale="log", ylabel="adjusted ratio")
    _ratio_ticks(ax.yaxis)
    ax.legend(frameon=False, fontsize=8, ncols=2, loc="lower right", bbox_to_anchor=(1, 1))

    counts = ax.inset_axes((0, 0, 1, 1), sharex=ax, zorder=0, frame_on=False)
    counts.bar(places, shown["cases"], color=_canvas.GREY, alpha=0.4)
    counts.yaxis.set_major_locator(MaxNLocator(integer=True))
    counts.yaxis.set_label_position("right")
    counts.tick_params(left=False, labelleft=False, right=True, labelright=True)
    counts.xaxis.set_visible(False)
    counts.set_ylabel("cases in the period (bars)")
    ax.spines["top"].set_visible(False)
    return ax


def _expect(frame: pd.DataFrame, column: str, source: str) -> None:
    if column not in frame:
        raise ValueError(f"expected the frame that pharmacovigilance.{source} returns")


def _ratio_ticks(axis: Axis) -> None:
    """Plain numbers on a log scale: 1, 2, 5, 10 and so on, or only the tens if they are many."""
    low, high = sorted(axis.get_view_interval())
    axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 1000 * low else (1,)))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter("")


def _label(pair: dict[Any, Any]) -> str:
    label = f"{_canvas.short(pair['drug'])}: {_canvas.short(pair['effect'], 30)}"
    if pair["verdict"] == "bystander":
        return f"{label} (via {_canvas.short(pair['explained_by'], 18)})"
    return f"{label} (strata)" if pair["verdict"] == "strata" else label
