"""`gingham inspect`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from gingham.cli import options
from gingham.cli.loading import loading
from gingham.cli.options import PATH

COMMANDS = "cocluster", "bicluster", "network", "signals"


@click.command()
@click.argument("file", type=PATH)
@click.option(
    "--as",
    "command",
    type=click.Choice(COMMANDS),
    default="cocluster",
    help="The command whose reading to show. Default: cocluster.",
)
@options.text
@options.reading
def inspect(file: Path, command: str, **arguments: Any) -> None:
    """Show how a file would be read, without fitting anything.

    It prints the format, the shape, each column's role with its reason and the option that changes
    it, and the first and last rows. If the file has several readings, it prints a command for each.

    \b
    Examples:
      gingham inspect table.csv
      gingham inspect counts.tsv --as bicluster
      gingham inspect sales.csv --long-columns customer,item,quantity
    """
    with loading():
        from gingham._io.formats import open_file
        from gingham._io.matrices import build_matrix
        from gingham._io.networks import network_options
        from gingham.cli import inspection
        from gingham.cli.inputs.matrices import gene_options, take_reading

    given = {name: value for name, value in arguments.items() if value not in (None, ())}
    reading = take_reading(dict(given))
    if command == "signals":
        return inspection.show(inspection.listing_lines(file, reading.encoding))
    if command == "bicluster":
        reading = gene_options(file, reading)
    elif command == "network":
        reading = network_options(reading, unweighted=False)
    content = None
    try:
        name, content = open_file(file, reading)
        inspection.show(inspection.format_lines(file, name, content))
        matrix = build_matrix(file, content, reading)
    except ValueError as error:
        inspection.show(inspection.question_lines(error, content, [command, file], given))
        raise
    inspection.show(inspection.reading_lines(content, matrix, command))
