"""What a model found, in one picture: a few named lines across the samples."""

from __future__ import annotations

from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from gingham._report.biclusters.modules import Modules
from gingham._report.blocks.groups import Groups
from gingham._report.blocks.tables import is_block_model
from gingham._report.network.nodes import is_network
from gingham.plot import _canvas
from gingham.plot._maps import NONE_FOUND, draw
from gingham.plot._matrices import reordered


def overview(
    model: Any, X: Any, *, samples: pd.DataFrame | None = None, ax: Axes | None = None
) -> Axes:
    """The map that a report leads with.

    For biclusters, the strongest against the samples. For a block model, the markers of its
    overview against the rows. `samples`, and annotations that `X` carries, give bars of colour.
    For a network, its links in the order of the overview's groups.
    """
    if is_network(model):
        return reordered(model.overview(X), X, ax=ax)
    found = Groups(model, X, samples) if is_block_model(model) else Modules(model, X, samples)
    ax = _canvas.axes(ax, (9, 5.5))
    return draw(ax, found.overview()) if len(found) else _canvas.say(ax, NONE_FOUND)
