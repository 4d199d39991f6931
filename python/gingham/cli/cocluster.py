"""`gingham cocluster`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click import Choice, argument, option

from gingham.cli import options
from gingham.cli.loading import loading
from gingham.cli.options import PATH, Count
from gingham.cli.progress import stage

if TYPE_CHECKING:
    from gingham.cli.inputs.matrices import Source


@click.command()
@argument("files", nargs=-1, required=True, type=PATH, metavar="FILE...")
@options.running
@options.samples
@options.batch
@option("--no-batch", is_flag=True, help="Keep the effects of single cells' own 'batch'.")
@option("--known", metavar="COLUMN", help="The annotation that labels some; the rest are blank.")
@option("--weights", metavar="COLUMN", help="How many rows each row stands for.")
@option("--row-clusters", "n_row_clusters", type=Count(), help="Default: chosen by the ICL.")
@option("--column-clusters", "n_column_clusters", type=Count(), help="Or one a table: 3,auto.")
@option("--family", metavar="NAME", multiple=True, help="Such as poisson. Or one for each table.")
@option(
    "--scaling", type=Choice(["auto", "original", "standard", "ranks"]), help="Of measurements."
)
@option("--margins/--no-margins", default=None, help="Cluster rows by pattern, not by level.")
@option("--algorithm", type=Choice(["vbayes", "vem", "sem-gibbs", "gibbs"]))
@option("--search", type=Choice(["auto", "bikm1", "greedy"]))
@option("--criterion", type=Choice(["icl", "bic"]))
@option("--stability/--no-stability", default=True, help="Seek the groups again in resamples.")
@options.max_time
@options.preparing
@options.text
@options.reading
def cocluster(
    files: list[Path],
    stability: bool,
    gene_sets: Path | None,
    samples: Path | None,
    batch: str | None,
    no_batch: bool,
    known: str | None,
    weights: str | None,
    **arguments: Any,
) -> None:
    """Partition rows and columns into a checkerboard of blocks.

    FILE is any matrix that `gingham bicluster` reads, or a table of text and numbers such as a
    survey. Several files are joined by row name, and get one partition of their rows.

    \b
    Examples:
      gingham cocluster documents.mtx.gz -o results
      gingham cocluster ratings.csv --absent missing --row-clusters 2-10
      gingham cocluster mutations.tsv expression.tsv -o results
    """
    with loading():
        from gingham import LatentBlockModel, MultipleLatentBlockModel
        from gingham._io.matrices import read_file
        from gingham._io.samples import SampleSheet
        from gingham._report.blocks.description import describe
        from gingham._report.blocks.groups import Groups
        from gingham._report.blocks.tables import for_model
        from gingham._report.gene_sets import GeneSets
        from gingham.cli.inputs import cells
        from gingham.cli.inputs.matrices import Source, join_rows, take_reading, take_steps
        from gingham.cli.inputs.samples import labels_for, with_sheet, without_weights
        from gingham.cli.inputs.surveys import as_survey_if_mixed
        from gingham.cli.run import running

    with running(arguments) as run:
        reading, steps = take_reading(arguments), take_steps(arguments)
        sources = []
        # Any of these may need every gene's own counts.
        needs_all = files[1:] or steps or known or {"family", "n_column_clusters"} & {*arguments}
        for file in files:
            with stage(f"Reading {file.name}"):
                source = None if needs_all else cells.for_block_model(file, reading)
                if source is None:
                    matrix = without_weights(read_file(file, reading), weights)
                    source = Source.prepared(file, matrix, steps)
                sources.append(source)
        join_rows(sources)
        first, inputs = sources[0], [source.given for source in sources]
        if samples:
            sheet = SampleSheet.read(samples, reading.encoding)
            first.matrix, given = with_sheet(first.matrix, sheet, ["row", "column"])
            inputs.append(given)
        genes = first.matrix.row_info
        sets = GeneSets.match(gene_sets, genes, reading.encoding) if gene_sets else None
        if len(sources) == 1 and "family" not in arguments:
            first.matrix = as_survey_if_mixed(first.matrix)
        several = _has_several_tables(sources)
        estimator = MultipleLatentBlockModel if several else LatentBlockModel
        model = estimator(**_parameters(sources, several, run.common | arguments))
        tables = [source.matrix for source in sources]
        labels = ({"batch": False} if no_batch else {}) | labels_for(tables, batch, known, weights)
        with stage("Finding clusters"):
            X = list(map(for_model, tables)) if tables[1:] else for_model(first.matrix)
            model.fit(X, **labels)
        with stage("Finding the overview"):
            groups = Groups(model, tables if tables[1:] else first.matrix)
        with stage("Resampling the rows"):
            measured = groups.stability() if stability else None
        with stage("Describing the groups"):
            result = describe(groups, inputs, sets, measured)
        columns = {"batch": batch, "known": known, "weights": weights}
        result.settings |= {name: column for name, column in columns.items() if column}
        if weights is not None:
            result.remarks.append(f"Rows were weighted by {weights!r}; sizes count each one once.")
        if batch is not None:
            result.remarks.append(f"The effects of {batch!r} were left out.")
        first.add_files(result, {"gingham": groups.coarse, "gingham_fine": model})
        run.results[""] = result


def _has_several_tables(sources: list[Source]) -> bool:
    from gingham.cli.inputs.surveys import is_several_tables

    mixed = [source.path for source in sources if is_several_tables(source.matrix.values)]
    if mixed and len(sources) > 1:
        raise ValueError(
            f"{mixed[0]}: mixes kinds of answer, so cannot be one of several files; "
            "join them into one, or give --text annotations"
        )
    return bool(mixed) or len(sources) > 1


def _parameters(sources: list[Source], several: bool, given: dict[str, Any]) -> dict[str, Any]:
    if family := given.pop("family", None):
        given["family"] = family[0] if len(family) == 1 else list(family)
    if any(source.matrix.absent == "missing" for source in sources):
        # So that `gingham apply` reads new files the same way.
        given["absent"] = "missing"
    for name in "n_row_clusters", "n_column_clusters", "family":
        if isinstance(given.get(name), list) and (name == "n_row_clusters" or not several):
            raise ValueError(f"--{name.removeprefix('n_').replace('_', '-')} takes one value here")
    return given
