"""Several tables about the same samples, such as transcripts and proteins, as one matrix."""

from __future__ import annotations

import numpy as np
import pandas as pd

from gingham._base.labelled import LabelledMatrix
from gingham._base.names import has_names, match_names
from gingham._base.words import count
from gingham._report.maps import observed_mean
from gingham.cli.inputs.matrices import Source
from gingham.preprocessing import Preprocessor

#: The step that marks a saved preparation as that of several files, which `apply` cannot repeat.
JOINED = "joined several files"
#: Tables on log scales spread alike to well within this factor. Beyond it, their units differ.
_OTHER_UNITS = 10


def joined(sources: list[Source]) -> Source:
    """The rows of all the tables, on the samples that all of them have.

    Each row's `table` annotation names its file. So does its name, if two tables share any name.
    """
    titles = [source.path.name.partition(".")[0] for source in sources]
    if len(set(titles)) < len(titles):
        titles = [f"{title} {at + 1}" for at, title in enumerate(titles)]
    samples = _shared_samples(sources)
    blocks, row_infos, column_infos = [], [], []
    for title, source in zip(titles, sources, strict=True):
        matrix = source.matrix
        columns = match_names(samples, matrix.column_names, str(source.path), "samples")
        if spare := matrix.shape[1] - len(samples):
            source.given.notes.append(f"left out {count(spare, 'sample')} that another file lacks")
        blocks.append(matrix.to_frame().to_numpy(float)[:, columns])
        row_infos.append(matrix.row_info.set_axis(matrix.row_names).assign(table=title))
        column_infos.append(matrix.column_info.iloc[columns].set_axis(samples))
    rows, columns_info = pd.concat(row_infos), pd.concat(column_infos, axis=1)
    if rows["table"].groupby(level=0).nunique().max() > 1:
        rows = rows.assign(name=rows.index)
        rows.index = pd.Index(rows["table"] + ": " + rows["name"].astype(str))
    columns_info = columns_info.loc[:, ~columns_info.columns.duplicated()]
    matrix = LabelledMatrix(np.vstack(blocks), rows.index, samples, rows, columns_info)

    spreads = [_usual_spread(block) for block in blocks]
    preparation = Preprocessor(standardize=bool(max(spreads) > _OTHER_UNITS * min(spreads)))
    matrix = preparation.fit_transform(matrix)
    preparation.steps_.append(JOINED)
    if preparation.standardize:
        for source in sources:
            source.given.notes.append("standardised each row, as the files' units differ")
    return Source(sources[0].path, matrix, sources[0].given, preparation)


def _shared_samples(sources: list[Source]) -> pd.Index:
    samples = sources[0].matrix.column_names
    for source in sources[1:]:
        names = source.matrix.column_names
        if not has_names(names) and len(names) != len(samples):
            raise ValueError(
                f"{source.path} has {count(len(names), 'unnamed sample')}, not {len(samples):,}"
            )
        found = match_names(samples, names, str(source.path), "samples", at_least=2)
        samples = samples[found >= 0]
    return samples


def _usual_spread(values: np.ndarray) -> float:
    variances = observed_mean((values - observed_mean(values)[:, None]) ** 2)
    return float(np.sqrt(np.median(variances[variances > 0]))) if (variances > 0).any() else 1.0
