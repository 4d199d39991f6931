"""`gingham bicluster`: its options and help."""

from __future__ import annotations

from typing import Any

import click
from click import Choice, FloatRange, IntRange, argument, option

from gingham.cli.commands import options, reading
from gingham.cli.commands.options import PATH, POSITIVE
from gingham.cli.loading import loading


@click.command()
@argument("file", type=PATH)
@options.running
@options.samples
@options.batch
@option("--clusters", "n_clusters", type=IntRange(1), metavar="N", help="Default: all significant.")
@option("--max-residue", type=POSITIVE, metavar="X", help="Find the largest within this residue.")
@option(
    "--inverted-rows/--no-inverted-rows",
    default=None,
    help="Let in rows that mirror the pattern. Default: unless --max-residue is given.",
)
@option("--min-rows", type=IntRange(2), metavar="N", help="Default: 3; with --max-residue, 4.")
@option("--min-columns", type=IntRange(2), metavar="N", help="Default: 2; with --max-residue, 4.")
@option("--min-row-variance", type=FloatRange(0), metavar="X", help="Reject flatter biclusters.")
@option("--max-overlap", type=FloatRange(0, 1), metavar="X", help="Jaccard index. Default: 0.25.")
@option("--method", type=Choice(["floc", "cheng-church"]), default="floc", help="Default: floc.")
@options.max_time
@option("--as-is", is_flag=True, help="Do not normalise or turn the matrix.")
@options.preparing
@reading.options
def bicluster(**arguments: Any) -> None:
    """Find overlapping biclusters: rows that rise and fall together on some columns.

    FILE is a matrix with genes in rows: CSV, TSV, Excel, Parquet, .npy, .npz, Matrix Market, a 10x
    folder, .h5ad, a GEO series matrix, GCT, PCL, featureCounts output or a long table. Counts, TPM
    and unlogged intensities are normalised, logged and cut to the most variable rows.

    \b
    Examples:
      gingham bicluster counts.tsv.gz --samples samples.tsv -o results
      gingham bicluster yeast.tsv --gene-sets go_slim.gmt -o results
      gingham bicluster leukaemia.gct --floor 20 --log --most-variable 2000
    """
    with loading():
        from gingham.cli.analyses.bicluster import analyse
        from gingham.cli.run import run

    run(analyse, **arguments)
