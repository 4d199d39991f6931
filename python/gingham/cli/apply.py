"""`gingham apply`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click import argument, option

from gingham.cli import options
from gingham.cli.loading import loading
from gingham.cli.options import PATH
from gingham.cli.progress import stage

if TYPE_CHECKING:
    import pandas as pd

    from gingham._report.result import Input, Result
    from gingham.cli.inputs.matrices import Source
    from gingham.preprocessing import Preprocessor

_MOST_CELLS_FILLED = 100_000_000


@click.command()
@argument("model_file", type=PATH, metavar="MODEL")
@argument("files", nargs=-1, required=True, type=PATH, metavar="FILE...")
@options.running
@options.samples
@option("--fill", is_flag=True, help="Block models: also write FILE with its gaps filled.")
@option("--as-is", is_flag=True, help="FILE is already prepared as the model's data was.")
@options.reading
@options.text
def apply(
    model_file: Path,
    files: list[Path],
    fill: bool,
    as_is: bool,
    samples: Path | None,
    **arguments: Any,
) -> None:
    """Place new rows in a saved model's clusters, or score new samples on its biclusters.

    FILE is prepared as the model's own data was, and matched to the model by name. A model of
    several files takes as many, in the same order.

    \b
    Examples:
      gingham apply results/model.gingham new_samples.tsv -o scores
      gingham apply results/overview.gingham new_answers.csv --fill -o placed
    """
    with loading():
        from gingham._base.words import count
        from gingham._io.samples import SampleSheet
        from gingham._report.blocks.tables import is_block_model
        from gingham._report.network.nodes import is_network
        from gingham._report.result import Input
        from gingham._saved.models import load_with_preparation
        from gingham.cli.inputs import new_data
        from gingham.cli.inputs.matrices import Source, take_reading
        from gingham.cli.inputs.samples import with_sheet
        from gingham.cli.run import running

    if fill and arguments["output"] is None:
        raise click.UsageError("--fill writes a file, so needs -o DIR")
    with running(arguments) as run:
        model, preparation = load_with_preparation(model_file)
        if is_network(model):
            remedy = "to add nodes, run gingham network again"
            raise ValueError(f"{model_file}: is of a network; {remedy}")
        if not hasattr(model, "row_names_"):
            raise ValueError(f"{model_file}: holds no fitted biclustering or block model")
        if fill and not is_block_model(model):
            raise ValueError("--fill needs a block model, as gingham cocluster writes")
        reading, sources = take_reading(arguments), []
        names = new_data.names_by_file(model, len(files))
        for file, its_names in zip(files, names, strict=True):
            with stage(f"Reading {file.name}"):
                matrix = new_data.read(file, reading, model, its_names)
                steps = {} if as_is else new_data.steps(model, preparation, matrix)
                sources.append(Source.prepared(file, matrix, steps))
        first, inputs = sources[0], [source.given for source in sources]
        if samples:
            sheet = SampleSheet.read(samples, reading.encoding)
            axis = "row" if is_block_model(model) else "column"
            first.matrix, given = with_sheet(first.matrix, sheet, [axis])
            inputs.append(given)
        shape = count(len(model.row_names_), "row")
        inputs.append(Input(model_file.name, f"a {type(model).__name__}, fitted to {shape}"))
        model.set_params(n_jobs=run.common["n_jobs"], verbose=False)
        with stage("Applying the model"):
            if is_block_model(model):
                result = _place_rows(model, sources, names, inputs, fill)
            else:
                result = _score_samples(model, None if as_is else preparation, first, inputs)
        run.results[""] = result


def _score_samples(
    model: Any, preparation: Preprocessor | None, source: Source, inputs: list[Input]
) -> Result:
    from gingham import LabelledMatrix
    from gingham._io.matching import locate
    from gingham._report.biclusters.scores import describe

    matrix = source.matrix
    found, note = locate(source.path, matrix.row_info, model.row_names_, "row")
    source.given.notes.append(note)
    known = found >= 0
    shared = LabelledMatrix(matrix.values[found[known]], model.row_names_[known])
    if preparation is not None and preparation.row_scales_ is not None:
        means, deviations = preparation.row_scales_[:, known, None]
        shared.values = (shared.to_frame().to_numpy() - means) / deviations
        source.given.notes.append("standardised each row as it was for the model")
    samples = matrix.column_info.set_axis(matrix.column_names)
    return describe(model, model.activities(shared), samples, known, inputs)


def _place_rows(
    model: Any, sources: list[Source], names: list[pd.Index], inputs: list[Input], fill: bool
) -> Result:
    from gingham._io.matching import with_model_columns
    from gingham._report.blocks.placement import describe, filled_table
    from gingham.cli.inputs.matrices import join_rows

    join_rows(sources)
    pairs = zip(sources, names, strict=True)
    matched = [with_model_columns(source.path, source.matrix, each) for source, each in pairs]
    tables, known = map(list, zip(*matched, strict=True))
    several, first = len(tables) > 1, sources[0].matrix
    X, rows = tables if several else tables[0], first.row_info.set_axis(first.row_names)
    result = describe(model, model.predict_proba(X), rows, known, inputs)
    if fill:
        if len(rows) * sum(map(len, known)) > _MOST_CELLS_FILLED:
            raise ValueError(f"--fill writes every cell, and takes at most {_MOST_CELLS_FILLED:,}")
        for at, filled in enumerate(model.impute(X) if several else [model.impute(X)]):
            name, is_prepared = f"filled_{at}" if several else "filled", sources[at].preparation
            result.tables.append(filled_table(name, filled, known[at], bool(is_prepared)))
    return result
