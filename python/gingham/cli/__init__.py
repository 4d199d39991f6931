"""The `gingham` command. Each command imports its analysis only when it runs."""

from __future__ import annotations

import re
import sys
from typing import Any, NoReturn

import click
from click import Choice, FloatRange, IntRange, argument, option

from gingham._core import VERSION
from gingham.cli import _options
from gingham.cli._options import PATH, POSITIVE, Count

FAMILIES = ("auto", "bernoulli", "poisson", "gaussian", "categorical")


class Program(click.Group):
    """Ends every failure that a user can cause in one line and a non-zero status."""

    def main(self, *args: Any, **kwargs: Any) -> Any:
        # A name that the terminal cannot show is no reason to fail.
        getattr(sys.stdout, "reconfigure", dict)(errors="replace")
        kwargs["standalone_mode"] = False
        try:
            sys.exit(super().main(*args, **kwargs))
        except click.exceptions.NoArgsIsHelpError as error:
            click.echo(error.format_message())
        except click.ClickException as error:
            fail(error.format_message(), error.exit_code)
        except click.Abort:
            fail("interrupted", 130)
        except MemoryError as error:
            fail(f"out of memory. {error}")
        except OSError as error:
            fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        except ValueError as error:
            fail(str(error))


def fail(message: str, status: int = 1) -> NoReturn:
    line = "".join(c for c in " ".join(in_flags(message).split()) if c.isprintable())
    click.echo(f"error: {line}", err=True)
    sys.exit(status)


def in_flags(message: str) -> str:
    """The library's advice, "give `header=False`", in the words of the command line."""

    def flag(match: re.Match[str]) -> str:
        name, value = match[1].replace("_", "-"), match[2]
        return {"True": f"--{name}", "False": f"--no-{name}"}.get(value, f"--{name} {value}")

    return re.sub(r"`(\w+)=([^`]*)`", flag, message)


def run(analysis: str, **arguments: Any) -> None:
    from gingham.cli._run import run

    run(analysis, **arguments)


@click.group(
    cls=Program, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(VERSION, message="gingham %(version)s")
def main() -> None:
    """Find groups of rows that behave alike on groups of columns.

    \b
    Examples:
      gingham demo
      gingham bicluster expression.tsv -o results
      gingham cocluster counts.mtx.gz -o results
      gingham signals faers_ascii_2024q1.zip -o results
    """


@main.command()
@_options.running
def demo(**arguments: Any) -> None:
    """Try all three analyses on simulated data.

    \b
    Examples:
      gingham demo
      gingham demo -o demo     # and a report for each
    """
    run("demo", **arguments)


@main.command()
@argument("file", type=PATH)
@_options.running
@option("--clusters", "n_clusters", type=IntRange(1), metavar="N", help="Default: all significant.")
@option("--max-residue", type=POSITIVE, metavar="X", help="Find the largest within this residue.")
@option("--inverted-rows", is_flag=True, help="Let in rows that mirror a bicluster's pattern.")
@option("--min-rows", type=IntRange(2), metavar="N", help="Default: 4.")
@option("--min-columns", type=IntRange(2), metavar="N", help="Default: 4.")
@option("--min-row-variance", type=FloatRange(0), metavar="X", help="Reject flatter biclusters.")
@option("--max-overlap", type=FloatRange(0, 1), metavar="X", help="Jaccard index. Default: 0.25.")
@option("--method", type=Choice(["floc", "cheng-church"]), default="floc", help="Default: floc.")
@_options.max_time
@option("--as-is", is_flag=True, help="Leave raw counts as they are.")
@_options.preparing
@_options.reading
def bicluster(**arguments: Any) -> None:
    """Find overlapping biclusters: rows that rise and fall together on some columns.

    FILE is a matrix with genes in rows: CSV, TSV, Excel, Parquet, .npy, .npz, Matrix Market, a 10x
    folder, .h5ad, a GEO series matrix, GCT, PCL, featureCounts output or a long table. Raw counts
    are scaled to library size, logged and cut to the 5,000 most variable rows.

    \b
    Examples:
      gingham bicluster counts.tsv.gz -o results
      gingham bicluster yeast.tsv --gene-sets go_slim.gmt --inverted-rows -o results
      gingham bicluster leukaemia.gct --floor 20 --log --most-variable 2000
    """
    run("bicluster", **arguments)


@main.command()
@argument("files", nargs=-1, required=True, type=PATH, metavar="FILE...")
@_options.running
@option("--row-clusters", "n_row_clusters", type=Count(), help="Default: chosen by the ICL.")
@option("--column-clusters", "n_column_clusters", type=Count(), help="Or one a table: 3,auto.")
@option("--family", type=Choice(FAMILIES), multiple=True, help="Once, or once for each table.")
@option("--margins/--no-margins", default=None, help="Cluster counts by pattern, not by total.")
@option("--algorithm", type=Choice(["vbayes", "vem", "sem-gibbs", "gibbs"]))
@option("--search", type=Choice(["auto", "bikm1", "greedy"]))
@option("--criterion", type=Choice(["icl", "bic"]))
@_options.max_time
@option(
    "--text",
    type=Choice(["data", "annotations"]),
    help="What columns of text are. Default: data if a quarter of all columns hold a few answers. "
    'With "data", so is a column that mixes words and numbers.',
)
@_options.preparing
@_options.reading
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
    run("cocluster", **arguments)


@main.command()
@argument("paths", nargs=-1, required=True, type=PATH, metavar="PATH...")
@_options.running
@option("--fdr", type=FloatRange(0, 1), metavar="X", help="False discovery rate. Default: 0.05.")
@option("--min-cases", type=IntRange(1), metavar="N", help="Never flag fewer. Default: 3.")
@option("--min-ratio", type=FloatRange(1), metavar="X", help="The least rise sought. Default: 1.5.")
@option(
    "--strata", metavar="A,B|none", help="Adjust for these. Default: age, sex and year if known."
)
@option(
    "--profiles/--no-profiles", default=True, help="Also group the reports, which takes longer."
)
@_options.max_time
@option("--roles", metavar="PS,SS", help="FAERS: keep only drugs in these roles.")
@option("--by", type=Choice(["type", "name"]), help="VAERS: what a vaccine is. Default: type.")
@option("--synonyms", type=PATH, metavar="FILE", help="Two columns: a name, and the name to use.")
@option("--stop", type=PATH, metavar="FILE", help="Names to leave out, one a line.")
@option(
    "--positives", type=PATH, metavar="FILE", help="Score the ranking on known drug,effect pairs."
)
@option("--negatives", type=PATH, metavar="FILE", help="Pairs known to be unrelated.")
@option("--table", is_flag=True, help="PATH is a published table of counts, not reports.")
@_options.encoding
def signals(**arguments: Any) -> None:
    """Rank drug-effect pairs, free of drugs that were merely taken alongside.

    PATH is FAERS quarters or VAERS years, zipped or not; a drug file and an effect file with the
    columns report and name; or a folder that holds drug.csv and effect.csv.

    \b
    Examples:
      gingham signals faers_ascii_2024q1.zip faers_ascii_2024q2.zip -o results
      gingham signals 2021VAERSData.zip --by name
      gingham signals drug.csv effect.csv --no-profiles --fdr 0.01
    """
    run("signals", **arguments)
