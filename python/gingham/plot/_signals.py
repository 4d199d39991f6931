"""What adjusting does to the pairs that look strongest."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from gingham.plot import _canvas


def signals(pairs: pd.DataFrame, *, top: int = 12, ax: Axes | None = None) -> Axes:
    """Reporting ratios before and after adjusting for co-prescription and strata.

    Parameters
    ----------
    pairs : DataFrame
        From `pharmacovigilance.detect_signals`. Filter it to see one drug or effect.
    top : int, default=12
        How many signals to show, and how many of the pairs that adjusting explained away.
    """
    if "verdict" not in pairs:
        raise ValueError("expected the frame that detect_signals returns")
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
        xlabel="cases / cases expected without the drug",
        ylim=(len(shown) - 0.4, -0.6),
    )
    ax.xaxis.set_major_formatter("{x:g}")
    ax.tick_params(which="minor", labelbottom=False)
    ax.legend(frameon=False, fontsize=8, ncols=3, loc="lower right", bbox_to_anchor=(1, 1))
    _canvas.open_frame(ax)
    return ax


def _label(pair: dict[Any, Any]) -> str:
    label = f"{_canvas.short(pair['drug'])}: {_canvas.short(pair['effect'], 30)}"
    if pair["verdict"] == "bystander":
        return f"{label} (via {_canvas.short(pair['explained_by'], 18)})"
    return f"{label} (strata)" if pair["verdict"] == "strata" else label
