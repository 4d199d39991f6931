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
