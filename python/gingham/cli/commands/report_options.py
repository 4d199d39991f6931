"""The options that say how to read adverse-event reports."""

from typing import Any

from click import Choice, option

from gingham.cli.commands import options
from gingham.cli.commands.options import PATH


def _column(axis: str) -> Any:
    help_text = f"The {axis}s' column, by heading or number from 1. Repeatable."
    return option(f"--{axis}-column", multiple=True, metavar="NAME", help=help_text)


reading = options.group(
    _column("report"),
    _column("drug"),
    _column("effect"),
    option("--separator", metavar="TEXT", help="Between the names in a cell, or none."),
    option("--roles", metavar="PS,SS", help="Keep only drugs in these roles: the suspects."),
    option("--by", type=Choice(["type", "name"]), help="VAERS: what a vaccine is. Default: type."),
    option(
        "--synonyms", type=PATH, metavar="FILE", help="Two columns: a name, and the name to use."
    ),
    option(
        "--stop", type=PATH, metavar="FILE", help="Names to leave out, one a line; * is any text."
    ),
    option("--table", is_flag=True, help="PATH is a table of counts, not reports."),
    option("--drugs", type=Choice(["rows", "columns"]), help="Where such a table has its drugs."),
    option("--part", metavar="NAME", help="The Excel sheet with such a table."),
    options.encoding,
)
