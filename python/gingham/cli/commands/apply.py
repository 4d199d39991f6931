"""`gingham apply`: its options and help."""

from __future__ import annotations

from typing import Any

import click
from click import argument, option

from gingham.cli.commands import options, reading
from gingham.cli.commands.options import PATH
from gingham.cli.loading import loading


@click.command()
@argument("model_file", type=PATH, metavar="MODEL")
@argument("files", nargs=-1, required=True, type=PATH, metavar="FILE...")
@options.running
@options.samples
@option("--fill", is_flag=True, help="Block models: also write FILE with its gaps filled.")
@option("--as-is", is_flag=True, help="FILE is already prepared as the model's data was.")
@reading.options
@reading.text
def apply(**arguments: Any) -> None:
    """Place new rows in a saved model's clusters, or score new samples on its biclusters.

    FILE is prepared as the model's own data was, and matched to the model by name. A model of
    several files takes as many, in the same order.

    \b
    Examples:
      gingham apply results/model.gingham new_samples.tsv -o scores
      gingham apply results/overview.gingham new_answers.csv --fill -o placed
    """
    with loading():
        from gingham.cli.analyses.apply import analyse
        from gingham.cli.run import run

    if arguments["fill"] and arguments["output"] is None:
        raise click.UsageError("--fill writes a file, so needs -o DIR")
    run(analyse, **arguments)
