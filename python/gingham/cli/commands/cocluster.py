"""`gingham cocluster`: its options and help."""

from __future__ import annotations

from typing import Any

import click
from click import Choice, argument, option

from gingham.cli.commands import options, reading
from gingham.cli.commands.options import PATH, Count
from gingham.cli.loading import loading


@click.command()
@argument("files", nargs=-1, required=True, type=PATH, metavar="FILE...")
@options.running
@options.samples
@options.batch
@option("--known", metavar="COLUMN", help="The annotation that labels some; the rest are blank.")
@option("--row-clusters", "n_row_clusters", type=Count(), help="Default: chosen by the ICL.")
@option("--column-clusters", "n_column_clusters", type=Count(), help="Or one a table: 3,auto.")
@option("--family", metavar="NAME", multiple=True, help="Such as poisson. Or one for each table.")
@option(
    "--scaling", type=Choice(["auto", "original", "standard", "ranks"]), help="Of measurements."
)
@option("--margins/--no-margins", default=None, help="Cluster counts by pattern, not by total.")
@option("--algorithm", type=Choice(["vbayes", "vem", "sem-gibbs", "gibbs"]))
@option("--search", type=Choice(["auto", "bikm1", "greedy"]))
@option("--criterion", type=Choice(["icl", "bic"]))
@option(
    "--stability/--no-stability", default=True, help="Fit again from another seed, and compare."
)
@options.max_time
@options.preparing
@reading.text
@reading.options
def cocluster(**arguments: Any) -> None:
    """Partition rows and columns into a checkerboard of blocks.

    FILE is any matrix that `gingham bicluster` reads, or a table of text and numbers such as a
    survey. Several files share their rows, and get one partition of them.

    \b
    Examples:
      gingham cocluster documents.mtx.gz -o results
      gingham cocluster ratings.csv --absent missing --row-clusters 2-10
      gingham cocluster mutations.tsv expression.tsv -o results
    """
    with loading():
        from gingham.cli.analyses.cocluster import analyse
        from gingham.cli.run import run

    run(analyse, **arguments)
