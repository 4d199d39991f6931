"""`gingham network`: its options and help."""

from __future__ import annotations

from typing import Any

import click
from click import argument, option

from gingham.cli.commands import options, reading
from gingham.cli.commands.options import PATH, Count
from gingham.cli.loading import loading


@click.command()
@argument("file", type=PATH)
@options.running
@option("--groups", "n_clusters", type=Count(), help="Default: chosen by the ICL.")
@option(
    "--directed/--undirected",
    default=None,
    help="Default: directed if some pairs are linked both ways and others one way.",
)
@option("--unweighted", is_flag=True, help="Ignore weights and repeats.")
@option(
    "--degree-correction/--no-degree-correction",
    "degree_corrected",
    default=None,
    help="Group nodes by whom they link to (the default), or also by how much, to find a core.",
)
@option("--family", metavar="NAME", help="Such as poisson. Default: chosen from the weights.")
@option("--nodes", type=PATH, metavar="FILE", help="Annotations: a line per node, with its name.")
@options.max_time
@reading.options
def network(**arguments: Any) -> None:
    """Find the groups of a network's nodes that link alike.

    FILE is an edge list (source, target and any weight) or a square matrix. Groups may be
    communities, the sides of a bipartite network, or any mixture.

    \b
    Examples:
      gingham network edges.tsv -o results
      gingham network emails.csv --directed --nodes staff.csv -o results
      gingham network adjacency.mtx --groups 2-10
    """
    with loading():
        from gingham.cli.analyses.network import analyse
        from gingham.cli.run import run

    run(analyse, **arguments)
