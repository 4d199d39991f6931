"""`gingham cocluster`."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gingham import LatentBlockModel, MultipleLatentBlockModel
from gingham._files import FileError
from gingham._labelled import LabelledMatrix
from gingham._reading import finish, read_stored
from gingham._reading.options import Options
from gingham._reading.surveys import answer_columns, as_survey
from gingham._report.page import first_of_each
from gingham._report.result import Input, Picture, Result, Table, count, some
from gingham.cli import _enrichment
from gingham.cli._matrices import annotated, prepared, settings_of, take_reading, take_steps

MOST_DRAWN = 4


class Source(NamedTuple):
    #: Its values are a frame if the file is a survey.
    matrix: LabelledMatrix
    given: Input


def analyse(
    common: dict[str, Any],
    files: list[Path],
    text: str | None = None,
    gene_sets: Path | None = None,
    **arguments: Any,
) -> Result:
    options, steps = take_reading(arguments), take_steps(arguments)
    if not steps and "0" not in options.missing:
        # The model skips absent pairs itself, so ratings stay sparse.
        arguments["absent"], options = options.absent, replace(options, absent="zero")
    if family := arguments.pop("family", None):
        arguments["family"] = family[0] if len(family) == 1 else list(family)
    sets = _enrichment.read(gene_sets)
    sources = [_read(file, options, steps, text) for file in files]
    tables = [_table(source.matrix) for source in sources]
    mixed = [file for file, table in zip(files, tables, strict=True) if _is_mixed(table)]
    if mixed and len(files) > 1:
        cause = "mixes kinds of answer, so cannot be one of several files; join them into one"
        raise FileError.at(mixed[0], None, f"{cause}, or give `text=annotations`")
    X, several = tables if len(files) > 1 else tables[0], bool(mixed) or len(files) > 1
    for name in "n_row_clusters", "n_column_clusters", "family":
        if isinstance(arguments.get(name), list) and (name == "n_row_clusters" or not several):
            raise ValueError(f"--{name.removeprefix('n_').replace('_', '-')} takes one value here")
    model = (MultipleLatentBlockModel if several else LatentBlockModel)(**common, **arguments)
    result = describe(model.fit(X), X, sources)
    members = model.row_labels_ == np.arange(model.n_row_clusters_)[:, None] if sets else None
    return _enrichment.add(result, sets, members, sources[0].matrix, "cluster")


def _read(file: Path, options: Options, steps: dict[str, Any], text: str | None) -> Source:
    options = replace(options, categories=text == "data")
    stored = read_stored(file, options)
    answers = [] if text == "annotations" else answer_columns(stored, options)
    if not answers:
        return Source(*prepared(file, finish(file, stored, options), steps))
    if steps:
        raise ValueError(f"{file}: holds text, which cannot be preprocessed")
    return Source(*prepared(file, as_survey(file, stored, answers, options), {}))


def _table(matrix: LabelledMatrix) -> Any:
    return matrix.values if isinstance(matrix.values, pd.DataFrame) else matrix


def _is_mixed(table: Any) -> bool:
    """A survey is one table if a column has every answer that any has, as with genotypes."""
    if not isinstance(table, pd.DataFrame):
        return False
    if any(dtype.kind == "f" for dtype in table.dtypes):
        return True
    levels = [set(column.dropna().unique()) for _, column in table.items()]
    return len(set().union(*levels)) > max(map(len, levels))


def describe(model: Any, X: Any, sources: list[Source]) -> Result:
    families, counts = model._by_table(model.family_), model._by_table(model.n_column_clusters_)
    rows = pd.DataFrame({"row": model.row_names_, "cluster": model.row_labels_})
    rows = annotated(rows, sources[0].matrix.row_info, slice(None))
    columns = _columns(model, X, sources)
    keys = ["table", "cluster"] if "table" in columns else ["cluster"]
    clusters = pd.concat(
        [_clusters(rows, "row", ["cluster"]), _clusters(columns, "column", keys)], ignore_index=True
    )[["axis", *keys, "size", "first_members"]].convert_dtypes()
    shape, search = _joined(counts), model.search_path_
    search = search.assign(n_column_clusters=search["n_column_clusters"].map(_joined))
    return Result(
        "cocluster",
        f"Found {count(model.n_row_clusters_, 'row cluster')} and {shape} column cluster"
        + "s" * (shape != "1"),
        [source.given for source in sources],
        settings_of(model),
        {
            "n_row_clusters": model.n_row_clusters_,
            "n_column_clusters": model.n_column_clusters_,
            "family": model.family_,
            "icl": model.icl_,
        },
        clusters,
        [
            Table("clusters", "Clusters", clusters),
            Table("blocks", "Blocks", model.summary()),
            Table("rows", "Rows", rows, excerpt=first_of_each(rows, "cluster")),
            Table("columns", "Columns", columns, excerpt=first_of_each(columns, keys)),
            Table(
                "search",
                "Search",
                search,
                "The models visited; a higher ICL is better.",
            ),
        ],
        _pictures(model, X, [source.given.name for source in sources]),
        {"model": model},
        [f"Family: {', '.join(families)}. ICL: {model.icl_:,.1f}."],
    )


def _joined(counts: Any) -> Any:
    return " + ".join(map(str, counts)) if isinstance(counts, list) else counts


def _columns(model: Any, X: Any, sources: list[Source]) -> pd.DataFrame:
    """A line per column. Those of a table of counts come commonest first: a cluster's top terms."""
    parts = (model.column_names_, model.column_labels_, model.column_effects_)
    frames = []
    for table, (names, labels, effects) in enumerate(
        zip(*map(model._by_table, parts), strict=True)
    ):
        frame = pd.DataFrame({"table": table, "column": names, "cluster": labels})
        if len(sources) > 1 or not isinstance(X, pd.DataFrame):
            frame = annotated(frame, sources[table].matrix.column_info, slice(None))
        frames.append(frame if effects is None else frame.assign(share=effects))
    columns = pd.concat(frames, ignore_index=True)
    return columns if isinstance(model, MultipleLatentBlockModel) else columns.drop(columns="table")


def _clusters(members: pd.DataFrame, axis: str, keys: list[str]) -> pd.DataFrame:
    if axis == "column" and "share" in members:
        members = members.sort_values("share", ascending=False, kind="stable")
    groups = members.groupby(keys)[axis]
    found = {"size": groups.size(), "first_members": groups.apply(lambda n: some(n.array, 8))}
    return pd.DataFrame(found).reset_index().assign(axis=axis)


def _pictures(model: Any, X: Any, names: list[str]) -> list[Picture]:
    n_tables = len(model._by_table(model.family_))
    names = names if len(names) == n_tables else []
    whole = (
        Picture(
            "The tables on their shared rows",
            lambda plot, ax: plot.tables(model, X, names=names, ax=ax),
            (11, 5.5),
        )
        if n_tables > 1
        else Picture("The matrix", lambda plot, ax: plot.before_and_after(model, X, ax=ax), (11, 5))
    )
    return [
        whole,
        *(
            picture
            for table in range(min(n_tables, MOST_DRAWN))
            for picture in _of_table(model, table, n_tables)
        ),
        Picture("Merging the row clusters", lambda plot, ax: plot.hierarchy(model, ax=ax)),
        Picture("The search", lambda plot, ax: plot.search_path(model, ax=ax)),
        Picture("Convergence", lambda plot, ax: plot.convergence(model, ax=ax)),
    ]


def _of_table(model: Any, table: int, n_tables: int) -> list[Picture]:
    which = f" of table {table}" * (n_tables > 1)
    return [
        Picture(f"The blocks{which}", lambda plot, ax: plot.blocks(model, table=table, ax=ax)),
        Picture(
            f"Merging the column clusters{which}",
            lambda plot, ax: plot.hierarchy(model, "columns", table=table, ax=ax),
        ),
    ]
