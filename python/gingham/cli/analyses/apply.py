"""`gingham apply`."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gingham._base.labelled import LabelledMatrix
from gingham._expression import LARGEST_LOGARITHM
from gingham._io.files import FileError
from gingham._io.matrices import read_file
from gingham._io.matrices.options import Options
from gingham._report.annotations import Associations, usable
from gingham._report.biclusters.description import activities_table
from gingham._report.biclusters.modules import MOST_MAPPED, activity_map, families, leaders_first
from gingham._report.blocks.tables import by_table, is_block_model
from gingham._report.common import annotated, settings_of
from gingham._report.names import as_text
from gingham._report.network.nodes import is_network
from gingham._report.result import Card, Input, Result, Section, Table
from gingham._report.words import count, some
from gingham._saved.models import load_with_preparation
from gingham.cli.analyses import expression, matching
from gingham.cli.analyses.matrices import Source
from gingham.cli.analyses.samples import SampleSheet
from gingham.cli.inputs import read_genes, take_reading
from gingham.cli.progress import stage

_MOST_PRINTED = 12
_MOST_CELLS_FILLED = 100_000_000


def analyse(
    common: dict[str, Any],
    model_file: Path,
    files: list[Path],
    fill: bool,
    as_is: bool,
    samples: Path | None = None,
    **arguments: Any,
) -> Result:
    model, preparation = load_with_preparation(model_file)
    if is_network(model):
        raise FileError.at(
            model_file, None, "is of a network; to add nodes, run gingham network again"
        )
    if not hasattr(model, "row_names_"):
        raise FileError.at(model_file, None, "holds no fitted biclustering or block model")
    if fill and not is_block_model(model):
        raise ValueError("--fill needs a block model, as gingham cocluster writes")
    options = take_reading(arguments)
    if is_block_model(model) and options.text is None and _knows_text(model):
        options = replace(options, text="data")
    sources = []
    for file, names in zip(files, _names_by_file(model, len(files)), strict=True):
        with stage(f"Reading {file.name}"):
            matrix = _read(file, options, model, names)
            steps = {} if as_is else _steps(model, preparation, matrix)
            sources.append(Source.prepared(file, matrix, steps))
    inputs = [source.given for source in sources]
    if samples:
        sheet, first = SampleSheet.read(samples, options.encoding), sources[0]
        first.matrix, given = sheet.annotate(first.matrix, [_sample_axis(model)])
        inputs.append(given)
    shape = f"{count(len(model.row_names_), 'row')}"
    inputs.append(Input(model_file.name, f"a {type(model).__name__}, fitted to {shape}"))
    model.set_params(n_jobs=common["n_jobs"], verbose=False)
    with stage("Applying the model"):
        if is_block_model(model):
            return _place_rows(model, sources, inputs, fill)
        return _score_samples(model, None if as_is else preparation, sources[0], inputs)


def _sample_axis(model: Any) -> str:
    return "row" if is_block_model(model) else "column"


def _knows_text(model: Any) -> bool:
    levels = (levels for levels in by_table(model, "categories_") if levels is not None)
    return any(isinstance(level, str) for each in levels for level in each)


def _names_by_file(model: Any, n_files: int) -> list[pd.Index]:
    """The names that each file is matched on. One file may hold a survey's several tables."""
    if not is_block_model(model):
        names = [model.row_names_]
    elif n_files == 1 and hasattr(model, "feature_names_in_"):
        names = [pd.Index(model.feature_names_in_)]
    else:
        names = by_table(model, "column_names_")
    if len(names) != n_files:
        raise ValueError(f"this model takes {count(len(names), 'file')}, not {n_files}")
    return names


def _read(file: Path, options: Options, model: Any, names: pd.Index) -> LabelledMatrix:
    if is_block_model(model):
        if model.absent == "missing":
            options = replace(options, absent="missing")
        matrix, axis = read_file(file, options), "column"
    else:
        matrix, axis = read_genes(file, options).with_explicit_gaps(), "row"
    return matching.turned_to_match(matrix, names, axis) if options.transpose is None else matrix


def _steps(model: Any, preparation: Any, matrix: LabelledMatrix) -> dict[str, Any]:
    if is_block_model(model):
        return {} if preparation is None else matching.repeated_steps(preparation, matrix)
    if preparation is not None:
        # New samples are standardised by the old ones' scales, once their rows are matched.
        return matching.repeated_steps(preparation, matrix) | {"standardize": False}
    # With no steps saved, a model of logarithms still needs them of the new data.
    if np.nanmax(np.abs(model.row_levels_), initial=0) > LARGEST_LOGARITHM:
        return {}
    steps = expression.usual_steps(matrix)
    return steps and steps | {"min_detected": 0, "most_variable": None}


def _score_samples(model: Any, preparation: Any, source: Source, inputs: list[Input]) -> Result:
    matrix = source.matrix
    found, note = matching.locate(source.path, matrix.row_info, model.row_names_, "row")
    source.given.notes.append(note)
    known = found >= 0
    shared = LabelledMatrix(matrix.values[found[known]], model.row_names_[known])
    if preparation is not None and preparation.row_scales_ is not None:
        means, deviations = preparation.row_scales_[:, known, None]
        shared.values = (shared.to_frame().to_numpy() - means) / deviations
        source.given.notes.append("standardised each row as it was for the model")
    activities = model.activities(shared)
    table = activities_table(activities, matrix.column_names)
    table.frame, table.folded = annotated(table.frame, matrix.column_info, slice(None)), False
    related = families(np.nan_to_num(model.column_activities_))
    signs = np.where(model.kinds_ == "lowered", -1, 1)[:, None]
    highest = np.argsort(-signs * activities, axis=1, kind="stable")[:, :4]
    overview = pd.DataFrame(
        {
            "bicluster": np.arange(len(activities)),
            "genes": model.rows_.sum(axis=1),
            "matched": model.rows_[:, known].sum(axis=1),
            "first_genes": [some(model.get_names(i)[0], 3) for i in range(len(activities))],
            "strongest_in": [some(matrix.column_names[columns], 3) for columns in highest],
        }
    )
    result = Result(
        command="apply",
        headline=f"Scored {count(matrix.shape[1], 'sample')} on "
        f"{count(len(activities), 'bicluster')}",
        inputs=inputs,
        settings=settings_of(model),
        findings={"n_matched": int(known.sum()), "n_expected": len(known)},
        overview=overview.iloc[[*related, *np.setdiff1d(overview.index, list(related))]],
        tables=[table],
    )
    if len(activities) and matrix.shape[1] > 1:
        shown, genes = leaders_first(related, MOST_MAPPED), as_text(model.row_names_)
        strips = usable(matrix.column_info).iloc[:, :4]
        draw = partial(activity_map, model, activities, shown, genes, strips)
        caption = "Each line is a bicluster, named by its leading genes; each column is a sample."
        result.sections.append(Section("map", "Map", caption, map=draw))
    return result


def _place_rows(model: Any, sources: list[Source], inputs: list[Input], fill: bool) -> Result:
    pairs = zip(sources, _names_by_file(model, len(sources)), strict=True)
    matched = [matching.with_model_columns(s.path, s.matrix, names) for s, names in pairs]
    tables, known = zip(*matched, strict=True)
    X, first = list(tables) if len(tables) > 1 else tables[0], sources[0].matrix
    shares = model.predict_proba(X)
    labels = shares.argmax(axis=1)
    rows = pd.DataFrame({"row": first.row_names, "cluster": labels})
    rows = annotated(rows.assign(probability=shares.max(axis=1)), first.row_info, slice(None))
    members = np.arange(shares.shape[1])[:, None] == labels
    associations, sizes = Associations(members, usable(first.row_info)), members.sum(axis=1)
    cards = [
        Card(
            f"cluster-{cluster}",
            f"Cluster {cluster}: {count(sizes[cluster], 'row')}",
            [("rows", some(first.row_names[members[cluster]])), *associations.in_words(cluster)],
        )
        for cluster in np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    ]
    every = np.concatenate(known)
    result = Result(
        command="apply",
        headline=f"Placed {count(len(labels), 'row')} in {len(cards):,} of the model's "
        f"{count(len(sizes), 'cluster')}",
        inputs=inputs,
        settings=settings_of(model),
        findings={"n_matched": int(every.sum()), "n_expected": len(every)},
        overview=pd.DataFrame({"cluster": np.arange(len(sizes)), "size": sizes}),
        tables=[Table("rows", "Rows", rows)],
        digest=cards[:_MOST_PRINTED],
        sections=[Section("clusters", "Clusters", cards=cards)],
    )
    if fill:
        result.tables += _filled(model, X, known, sources)
    return result


def _filled(model: Any, X: Any, known: Any, sources: list[Source]) -> list[Table]:
    """Each file's matched columns, with the model's expected value in each gap."""
    if len(sources[0].matrix.row_names) * sum(map(len, known)) > _MOST_CELLS_FILLED:
        raise ValueError(f"--fill writes every cell, and takes at most {_MOST_CELLS_FILLED:,}")
    filled, tables = model.impute(X), []
    for at, values in enumerate(filled if isinstance(X, list) else [filled]):
        frame = (values.to_frame() if isinstance(values, LabelledMatrix) else values).loc[
            :, known[at]
        ]
        frame = frame.reset_index(names=frame.index.name or "row", allow_duplicates=True)
        scale = " They are on the prepared scale." if sources[at].preparation else ""
        name = f"filled_{at}" if len(sources) > 1 else "filled"
        tables.append(Table(name, "Filled in", frame, f"Gaps hold what the model expects.{scale}"))
    return tables
