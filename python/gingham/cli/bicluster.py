"""`gingham bicluster`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click
from click import Choice, FloatRange, IntRange, argument, option

from gingham.cli import options
from gingham.cli.loading import loading
from gingham.cli.options import PATH, POSITIVE
from gingham.cli.progress import stage

if TYPE_CHECKING:
    import numpy as np

    from gingham._io.options import Options
    from gingham._io.samples import SampleSheet
    from gingham.cli.inputs.matrices import Source


@click.command()
@argument("files", nargs=-1, required=True, type=PATH, metavar="FILE...")
@options.running
@options.samples
@options.batch
@option("--known", metavar="COLUMN", help="The annotation whose groups' genes to report first.")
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
@option(
    "--universe",
    type=Choice(["all", "annotated"]),
    default="all",
    help="The genes that --gene-sets draws from. Default: all.",
)
@options.reading
def bicluster(
    files: tuple[Path, ...],
    method: str,
    as_is: bool,
    gene_sets: Path | None,
    universe: Literal["all", "annotated"],
    samples: Path | None,
    batch: str | None,
    known: str | None,
    **arguments: Any,
) -> None:
    """Find overlapping biclusters: rows that rise and fall together on some columns.

    FILE is a matrix with genes in rows: CSV, TSV, Excel, Parquet, .npy, .npz, Matrix Market, a 10x
    folder, .h5ad, a GEO series matrix, GCT, PCL, featureCounts output or a long table. Counts, TPM
    and unlogged intensities are normalised, logged and cut to the most variable rows. Several
    files about the same samples are prepared apart, and searched together.

    \b
    Examples:
      gingham bicluster counts.tsv.gz --samples samples.tsv -o results
      gingham bicluster counts.tsv --samples samples.tsv --known treatment --batch donor
      gingham bicluster yeast.tsv --gene-sets go_slim.gmt -o results
      gingham bicluster leukaemia.gct --floor 20 --log --most-variable 2000
    """
    with loading():
        from gingham import FLOC, ChengChurch
        from gingham._io.samples import SampleSheet
        from gingham._report.biclusters.description import describe
        from gingham._report.biclusters.modules import Modules
        from gingham._report.gene_sets import GeneSets
        from gingham.cli.inputs.matrices import take_reading, take_steps
        from gingham.cli.inputs.omics import joined
        from gingham.cli.inputs.samples import annotation, batch_labels, with_sheet
        from gingham.cli.run import running

    with running(arguments) as run:
        reading, steps = take_reading(arguments), take_steps(arguments)
        model = FLOC(prepare=not as_is) if method == "floc" else ChengChurch()
        if unknown := arguments.keys() - model.get_params():
            raise ValueError(f"--{min(unknown).replace('_', '-')} is not an option of {method}")
        for flag, name in ("--batch", batch), ("--known", known):
            if name is not None and (method != "floc" or "max_residue" in arguments):
                raise ValueError(f"{flag} works with the default search only, not with a residue")
        sheet = SampleSheet.read(samples, reading.encoding) if samples else None
        sources = [_prepared(file, reading, steps, sheet, as_is) for file in files]
        source = joined(sources) if len(sources) > 1 else sources[0]
        matrix, inputs = source.matrix, [each.given for each in sources]
        _check_room(source.path, matrix.shape, arguments)
        if sheet:
            matrix, given = with_sheet(matrix, sheet, ["column"])
            inputs.append(given)
        sets = None
        if gene_sets:
            sets = GeneSets.match(gene_sets, matrix.row_info, reading.encoding, universe)
        labels = {} if batch is None else {"batch": batch_labels(matrix.column_info, batch)}
        if known is not None:
            labels["known_columns"] = annotation(matrix.column_info, known, "--known").to_numpy()
        with stage("Finding biclusters"):
            model.set_params(**run.common, **arguments).fit(matrix, **labels)
        if getattr(model, "preparation_", None):
            source.given.notes.append("searched on a log2 scale, as these are not logarithms")
        with stage("Describing them"):
            result = describe(Modules(model, matrix), inputs, sets)
        if batch is not None:
            result.settings["batch"] = batch
            result.remarks.append(f"The effects of {batch!r} were left out.")
        if known is not None:
            result.settings["known"] = known
            result.remarks.append(_how_compared(labels["known_columns"], list(model.known_groups_)))
        if not model.n_clusters_:
            result.remarks.append(_what_to_try(matrix.shape, as_is, batch))
        source.add_files(result, {"gingham": model})
        run.results[""] = result


def _prepared(
    file: Path, reading: Options, steps: dict[str, Any], sheet: SampleSheet | None, as_is: bool
) -> Source:
    from gingham.cli.inputs import cells, expression
    from gingham.cli.inputs.matrices import Source, read_genes
    from gingham.preprocessing import Preprocessor

    with stage(f"Reading {file.name}"):
        if not (steps or as_is) and (streamed := cells.for_biclustering(file, reading)):
            return streamed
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
    return source


def _how_compared(labels: np.ndarray, reported: list[object]) -> str:
    """What the known groups were compared with, and which of them no gene sets apart."""
    import pandas as pd

    from gingham._io.files import listed

    groups = [group for group in pd.Series(labels).dropna().unique() if group not in (-1, "-1")]
    rest = [group for group in groups if group not in reported]
    if not reported:
        return "No gene sets a known group apart, at 5% false discoveries."
    if len(groups) <= 2:
        return (
            f"Bicluster 0 compares {reported[0]} with {rest[0] if rest else 'the other samples'}."
        )
    remark = "Each known group was compared with the other groups together."
    return f"{remark} No gene sets apart {listed(rest)}." if rest else remark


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
