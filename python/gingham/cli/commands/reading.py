"""The options that say how a command's file is laid out."""

from __future__ import annotations

import click
from click import option

from gingham.cli.commands.options import encoding, group

options = group(
    option("--transpose/--no-transpose", default=None, help="Swap the file's rows and columns."),
    option("--missing", multiple=True, metavar="CODE", help="Read this as a gap. Repeatable."),
    option(
        "--absent",
        type=click.Choice(["zero", "missing"]),
        help="What pairs mean that a file leaves out. Default: missing for ratings.",
    ),
    option("--name-by", metavar="COLUMN", help="Name rows by an annotation, such as a symbol."),
    option("--columns", multiple=True, metavar="PATTERN", help="Those that are data: 'LFQ *'."),
    option("--annotations", multiple=True, metavar="COLUMN", help="One that is not. Repeatable."),
    option("--skip", type=click.IntRange(0), metavar="N", help="Lines above the table."),
    option("--header/--no-header", default=None, help="Whether the first line holds names."),
    option("--header-rows", type=click.IntRange(0), metavar="N", help="Rows of headings."),
    option("--row-names/--no-row-names", default=None, help="Whether the first column does."),
    option("--long/--no-long", default=None, help="Whether lines are: row, column, value."),
    option("--long-columns", metavar="ROW,COLUMN,VALUE", help="Their headings, in a long table."),
    option("--repeats", type=click.Choice(["sum", "mean", "last"]), help="Of a repeated pair."),
    option("--part", metavar="NAME", help="The sheet, array, layer, raw, or 10x feature type."),
    option("--delimiter", metavar="TEXT", help="Between fields; \\t is a tab."),
    option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    encoding,
)

text = option(
    "--text",
    type=click.Choice(["data", "annotations"]),
    help="What columns of text are. Default: data if a quarter of all columns hold a few answers. "
    'With "data", so is a column that mixes words and numbers.',
)
