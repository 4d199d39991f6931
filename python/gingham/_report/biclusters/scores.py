"""New samples' activities on a model's biclusters, as a result."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gingham._base.words import count, some
from gingham._io.names import as_text
from gingham._report.annotations import usable
from gingham._report.biclusters.description import activities_table
from gingham._report.biclusters.modules import MOST_MAPPED, activity_map, families, leaders_first
from gingham._report.common import annotated, settings_of
from gingham._report.result import Input, Result, Section


def describe(
    model: Any,
    activities: NDArray[np.float64],
    samples: pd.DataFrame,
    known: NDArray[np.bool_],
    inputs: list[Input],
) -> Result:
    """`samples` has a line of annotations for each, and `known` marks the genes that they had."""
    table = activities_table(activities, samples.index)
    table.frame, table.folded = annotated(table.frame, samples, slice(None)), False
    related = families(np.nan_to_num(model.column_activities_))
    scored = [pd.Series(line, samples.index).dropna() for line in activities]
    overview = pd.DataFrame(
        {
            "bicluster": np.arange(len(activities)),
            "genes": model.rows_.sum(axis=1),
            "matched": model.rows_[:, known].sum(axis=1),
            "first_genes": [some(model.get_names(i)[0], 3) for i in range(len(activities))],
            "strongest_in": [some(line.nlargest(4).index, 3) for line in scored],
        }
    )
    result = Result(
        command="apply",
        headline=f"Scored {count(len(samples), 'sample')} on {count(len(activities), 'bicluster')}",
        inputs=inputs,
        settings=settings_of(model),
        findings={"n_matched": int(known.sum()), "n_expected": len(known)},
        overview=overview.iloc[[*related, *np.setdiff1d(overview.index, list(related))]],
        tables=[table],
    )
    if len(activities) and len(samples) > 1:
        shown, genes = leaders_first(related, MOST_MAPPED), as_text(model.row_names_)
        strips = usable(samples).iloc[:, :4]
        draw = partial(activity_map, model, activities, shown, genes, strips)
        caption = "Each line is a bicluster, named by its leading genes; each column is a sample."
        result.sections.append(Section("map", "Map", caption, map=draw))
    return result
