"""Options that several commands share. Imports nothing heavy, so that help is instant."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from click import option

Command = Callable[..., Any]

PATH = click.Path(path_type=Path, readable=False)
POSITIVE = click.FloatRange(0, min_open=True)


class Count(click.ParamType):  # type: ignore[type-arg]
    """A number of clusters, a range of them or "auto"; or one of these for each table."""

    name = "N|LOW-HIGH"

    def convert(self, value: Any, param: Any, ctx: Any) -> Any:
        if "," in value:
            return [self.convert(part, param, ctx) for part in value.split(",")]
        bounds = value.strip().split("-")
        if bounds == ["auto"]:
            return "auto"
        if len(bounds) > 2 or not all(bound.isdecimal() and int(bound) > 0 for bound in bounds):
            self.fail(f"{value!r} is not a count such as 4, a range such as 2-10, or auto")
        return int(value) if len(bounds) == 1 else tuple(map(int, bounds))


def group(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def apply(command: Command) -> Command:
        for add in reversed(options):
            command = add(command)
        return command

    return apply


max_time = option(
    "--max-time", type=POSITIVE, metavar="SECONDS", help="Stop then, with the best result so far."
)
encoding = option(
    "--encoding", metavar="NAME", help="Of text files that are not UTF-8: cp1252, ..."
)

samples = option(
    "--samples", type=PATH, metavar="FILE", help="Annotations: a line per sample, with its name."
)
batch = option("--batch", metavar="COLUMN", help="The annotation whose effects to leave out.")

running = group(
    option(
        "-o", "--output", type=PATH, metavar="DIR", help="Write CSV files and report.html here."
    ),
    option("--overwrite", is_flag=True, help="Replace earlier results in DIR."),
    option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, metavar="N", help="Default: 0."),
    option("--jobs", type=click.IntRange(-1), metavar="N", help="Threads. Default: all cores."),
    option("--json", "as_json", is_flag=True, help="Print the summary as JSON."),
)

preparing = group(
    option("--floor", type=float, metavar="X", help="Raise smaller values to X."),
    option("--cpm", is_flag=True, help="Scale each column to counts per million."),
    option("--log", is_flag=True, help="Take log2, after adding 1 if the least value is 0."),
    option(
        "--nonpositive",
        type=click.Choice(["error", "missing"]),
        help="What --log makes of values that have no logarithm. Default: error.",
    ),
    option(
        "--most-variable", type=click.IntRange(1), metavar="N", help="Keep N rows, by variance."
    ),
    option("--standardize", is_flag=True, help="Give each row mean 0 and variance 1."),
    option("--gene-sets", type=PATH, metavar="GMT", help="Test the clusters' rows for enrichment."),
)

reading = group(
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
    option("--words", metavar="COLUMN", help="Count the words of this column of text."),
    option("--baskets", is_flag=True, help="Each line is a list of items."),
    option(
        "--part", metavar="NAME", help="The sheet, object, array, layer, raw, or 10x feature type."
    ),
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
