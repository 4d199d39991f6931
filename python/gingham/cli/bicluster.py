"""`gingham bicluster`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click
from click import Choice, FloatRange, IntRange, argument, option

from gingham.cli import options
from gingham.cli.loading import loading
from gingham.cli.options import PATH, POSITIVE
from gingham.cli.progress import stage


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
@options.reading
def bicluster(
    file: Path,
    method: str,
    as_is: bool,
    gene_sets: Path | None,
    samples: Path | None,
    batch: str | None,
    **arguments: Any,
) -> None:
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
        from gingham import FLOC, ChengChurch
        from gingham._io.samples import SampleSheet
        from gingham._report.biclusters.description import describe
        from gingham._report.biclusters.modules import Modules
        from gingham._report.gene_sets import GeneSets
        from gingham.cli.inputs import expression
        from gingham.cli.inputs.matrices import Source, read_genes, take_reading, take_steps
        from gingham.cli.inputs.samples import batch_labels, with_sheet
        from gingham.cli.run import running
        from gingham.preprocessing import Preprocessor

    with running(arguments) as run:
        reading, steps = take_reading(arguments), take_steps(arguments)
        model = FLOC() if method == "floc" else ChengChurch()
        if unknown := arguments.keys() - model.get_params():
            raise ValueError(f"--{min(unknown).replace('_', '-')} is not an option of {method}")
        if batch is not None and (method != "floc" or "max_residue" in arguments):
            raise ValueError("--batch works with the default search only, not with a residue")
        with stage(f"Reading {file.name}"):
            sheet = SampleSheet.read(samples, reading.encoding) if samples else None
            matrix = read_genes(file, reading).with_explicit_gaps()
            if reading.transpose is None and not as_is:
                matrix = expression.with_genes_in_rows(matrix, sheet)
        with stage("Preparing"):
            if not as_is and not steps.keys() & {"floor", "log", "counts_per"}:
                steps = expression.usual_steps(matrix) | steps
            source = Source.prepared(file, matrix, steps)
            if as_is and source.preparation is None:
                # Saved with the model, so that `apply` leaves new data as it is too.
                source.preparation = Preprocessor().fit(matrix.values[:1])
            matrix, inputs = source.matrix, [source.given]
        _check_room(file, matrix.shape, arguments)
        if sheet:
            matrix, given = with_sheet(matrix, sheet, ["column"])
            inputs.append(given)
        sets = GeneSets.match(gene_sets, matrix.row_info, reading.encoding) if gene_sets else None
        adjusting = {} if batch is None else {"batch": batch_labels(matrix.column_info, batch)}
        with stage("Finding biclusters"):
            model.set_params(**run.common, **arguments).fit(matrix, **adjusting)
        with stage("Describing them"):
            result = describe(Modules(model, matrix), inputs, sets)
        if batch is not None:
            result.settings["batch"] = batch
            result.remarks.append(f"The effects of {batch!r} were left out.")
        if not model.n_clusters_:
            result.remarks.append(_what_to_try(matrix.shape, as_is, batch))
        source.add_files(result, {"gingham": model})
        run.results[""] = result


def _check_room(file: Path, shape: tuple[int, int], arguments: dict[str, Any]) -> None:
    from gingham._base.words import count

    for length, axis in zip(shape, ("row", "column"), strict=True):
        least = arguments.get(f"min_{axis}s", 2)
        if length < least:
            rule = f"--min-{axis}s is" if f"min_{axis}s" in arguments else "a bicluster needs"
            raise ValueError(f"{file} has {count(length, axis)}, and {rule} {least}")


def _what_to_try(shape: tuple[int, int], as_is: bool, batch: str | None) -> str:
    ideas = ["gingham cocluster, which groups every row and column"]
    if batch is not None:
        ideas.insert(0, "leaving out --batch, in case the groups of interest are the batches")
    if as_is:
        ideas.insert(0, "leaving out --as-is")
    if shape[1] > shape[0]:
        ideas.insert(0, "--transpose, if the genes are in columns")
    ideas.append("--max-residue X, for the largest blocks within a residue")
    return f"Try {'; or '.join(ideas)}."
