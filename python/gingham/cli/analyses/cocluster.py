"""`gingham cocluster`."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gingham import LatentBlockModel, MultipleLatentBlockModel
from gingham._base.labelled import LabelledMatrix
from gingham._io.files import FileError
from gingham._io.matrices.options import Options
from gingham.cli.analyses import enrichment
from gingham.cli.analyses.matrices import annotated, prepared, settings_of, take_steps
from gingham.cli.inputs import read_table, take_reading
from gingham.cli.report.page import first_of_each
from gingham.cli.report.result import Input, Picture, Result, Table, count, some

MOST_DRAWN = 4


class Source(NamedTuple):
    #: Its values are a frame if the file is a survey.
    matrix: LabelledMatrix
    given: Input


def analyse(
    common: dict[str, Any],
    files: list[Path],
    gene_sets: Path | None = None,
    **arguments: Any,
) -> Result:
    options, steps = take_reading(arguments), take_steps(arguments)
    if family := arguments.pop("family", None):
        arguments["family"] = family[0] if len(family) == 1 else list(family)
    sources = [_read(file, options, steps) for file in files]
    if any(source.matrix.absent == "missing" for source in sources):
        arguments["absent"] = "missing"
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
    sets = gene_sets and enrichment.match(gene_sets, sources[0].matrix)
    result = describe(model.fit(X), X, sources)
    if sets:
        enrichment.add(result, sets, model, "cluster")
    return result


def _read(file: Path, options: Options, steps: dict[str, Any]) -> Source:
    matrix = read_table(file, options)
    if steps and isinstance(matrix.values, pd.DataFrame):
        raise ValueError(f"{file}: holds text, which cannot be preprocessed")
    return Source(*prepared(file, matrix.with_explicit_gaps() if steps else matrix, steps))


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
    shape = _joined(model.n_column_clusters_)
    column_clusters = f"{shape} column cluster{'s' * (shape != '1')}"
    tables = _tables(model, X, sources)
    findings = ("n_row_clusters", "n_column_clusters", "family", "icl")
    return Result(
        command="cocluster",
        headline=f"Found {count(model.n_row_clusters_, 'row cluster')} and {column_clusters}",
        inputs=[source.given for source in sources],
        settings=settings_of(model),
        findings={name: getattr(model, f"{name}_") for name in findings},
        overview=tables[0].frame,
        tables=tables,
        pictures=list(_pictures(model, X, [source.given.name for source in sources])),
        models={"model": model},
        remarks=[f"Family: {_joined(model.family_)}. ICL: {model.icl_:,.1f}."],
    )


def _joined(by_table: Any) -> str:
    return " + ".join(map(str, np.atleast_1d(by_table)))


def _tables(model: Any, X: Any, sources: list[Source]) -> list[Table]:
    rows = pd.DataFrame({"row": model.row_names_, "cluster": model.row_labels_})
    rows = annotated(rows, sources[0].matrix.row_info, slice(None))
    columns = pd.concat(_columns(model, X, sources), ignore_index=True)
    keys, search = ["table", "cluster"], model.search_path_
    if isinstance(model, MultipleLatentBlockModel):
        search = search.assign(n_column_clusters=search["n_column_clusters"].map(_joined))
    else:
        keys, columns = ["cluster"], columns.drop(columns="table")
    # A cluster of counts is best known by its commonest columns: its top terms.
    ranked = columns.sort_values("share", ascending=False) if "share" in columns else columns
    clusters = pd.concat([_clusters(rows, "row", ["cluster"]), _clusters(ranked, "column", keys)])
    clusters = clusters[["axis", *keys, "size", "first_members"]].convert_dtypes()
    return [
        Table("clusters", "Clusters", clusters),
        Table("blocks", "Blocks", model.summary()),
        Table("rows", "Rows", rows, excerpt=first_of_each(rows, "cluster")),
        Table("columns", "Columns", columns, excerpt=first_of_each(ranked, keys)),
        Table("search", "Search", search, "The models visited; a higher ICL is better."),
    ]


def _columns(model: Any, X: Any, sources: list[Source]) -> Iterator[pd.DataFrame]:
    """For each table, a line per column; for counts, with its share of the total."""
    fitted = map(
        model._by_table, (model.column_names_, model.column_labels_, model.column_effects_)
    )
    for table, (names, labels, effects) in enumerate(zip(*fitted, strict=True)):
        frame = pd.DataFrame({"table": table, "column": names, "cluster": labels})
        if effects is not None:
            frame["share"] = effects
        # A survey's tables are the model's own, and have no annotations.
        if not isinstance(X, pd.DataFrame):
            frame = annotated(frame, sources[table].matrix.column_info, slice(None))
        yield frame


def _clusters(members: pd.DataFrame, axis: str, keys: list[str]) -> pd.DataFrame:
    groups = members.groupby(keys)[axis]
    found = {"size": groups.size(), "first_members": groups.apply(lambda n: some(n.array, 8))}
    return pd.DataFrame(found).reset_index().assign(axis=axis)


def _pictures(model: Any, X: Any, names: list[str]) -> Iterator[Picture]:
    n_tables = len(model._by_table(model.family_))
    if n_tables == 1:
        yield Picture("The matrix", "before_and_after", model, X)
    else:
        names = names if len(names) == n_tables else []
        yield Picture("The tables on their shared rows", "tables", model, X, names=names)
    for table in range(min(n_tables, MOST_DRAWN)):
        of = f" of table {table}" * (n_tables > 1)
        yield Picture(f"The blocks{of}", "blocks", model, table=table)
        yield Picture(
            f"Merging the column clusters{of}", "hierarchy", model, "columns", table=table
        )
    yield Picture("Merging the row clusters", "hierarchy", model)
    yield Picture("The search", "search_path", model)
    yield Picture("Convergence", "convergence", model)
