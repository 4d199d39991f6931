"""Which groups stand apart and which are parts of a continuum, in sentences."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from gingham._base.advice import option
from gingham._base.words import some
from gingham._report.blocks.groups import Groups
from gingham._report.blocks.tables import by_table

_MOST_NAMED = 12


def in_words(groups: Groups) -> Iterator[str]:
    if len(groups) == 1:
        was_asked_for = groups.model.n_row_clusters == 1 and groups.model.separations_ is None
        yield from () if was_asked_for else _one_group(groups)
        return
    is_distinct = groups.coarse.separations_ > 0
    border = "their borders are a convenience"
    if is_distinct.all():
        yield "The groups are distinct: a gap parts each from all the others."
    elif not is_distinct.any():
        yield f"No group is shown to stand apart: they are parts of a continuum, so {border}."
    else:
        distinct, others = (
            some(np.flatnonzero(s), _MOST_NAMED) for s in (is_distinct, ~is_distinct)
        )
        yield f"Distinct groups, which a gap parts from all the others: {distinct}."
        yield f"Parts of a continuum, where {border}: {others}."


def _one_group(groups: Groups) -> Iterator[str]:
    model = groups.model
    fitted = zip(by_table(model, "row_effects_"), by_table(model, "block_quantity_"), strict=True)
    has_levels = any(effects is not None and quantity == "mean" for effects, quantity in fitted)
    if groups.coarse.is_chance_ and not has_levels:
        yield "The rows do not fall into groups that differ by more than chance."
    elif model.n_row_clusters_ == 1 and has_levels:
        yield (
            "The rows differ only in level, along one continuum. Each has its row effect; to "
            "cluster them by level, give " + option(margins=False) + "."
        )
    else:
        slices = " The finer clusters are slices of it." if model.n_row_clusters_ > 1 else ""
        yield f"No gap parts the rows, which form one continuum.{slices}"
