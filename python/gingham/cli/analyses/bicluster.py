"""`gingham bicluster`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from gingham import FLOC, ChengChurch
from gingham._report.biclusters.description import describe
from gingham._report.biclusters.modules import Modules
from gingham._report.gene_sets import GeneSets
from gingham._report.result import Result
from gingham._report.words import count
from gingham.cli.analyses import expression
from gingham.cli.analyses.matrices import Source, take_steps
from gingham.cli.analyses.samples import SampleSheet, batch_labels
from gingham.cli.inputs import read_genes, take_reading
from gingham.cli.progress import stage
from gingham.preprocessing import Preprocessor


def analyse(
    common: dict[str, Any],
    file: Path,
    method: str,
    as_is: bool,
    gene_sets: Path | None = None,
    samples: Path | None = None,
    batch: str | None = None,
    **arguments: Any,
) -> Result:
    options, steps = take_reading(arguments), take_steps(arguments)
    model = FLOC() if method == "floc" else ChengChurch()
    if unknown := arguments.keys() - model.get_params():
        raise ValueError(f"--{min(unknown).replace('_', '-')} is not an option of {method}")
    if batch is not None and (method != "floc" or "max_residue" in arguments):
        raise ValueError("--batch works with the default search only, not with a residue")
    with stage(f"Reading {file.name}"):
        sheet = SampleSheet.read(samples, options.encoding) if samples else None
        matrix = read_genes(file, options).with_explicit_gaps()
        if options.transpose is None and not as_is:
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
        matrix, given = sheet.annotate(matrix, ["column"])
        inputs.append(given)
    sets = GeneSets.match(gene_sets, matrix.row_info, options.encoding) if gene_sets else None
    adjusting = {} if batch is None else {"batch": batch_labels(matrix.column_info, batch)}
    with stage("Finding biclusters"):
        model.set_params(**common, **arguments).fit(matrix, **adjusting)
    with stage("Describing them"):
        result = describe(Modules(model, matrix), inputs, sets)
    if batch is not None:
        result.settings["batch"] = batch
        result.remarks.append(f"The effects of {batch!r} were left out.")
    if not model.n_clusters_:
        result.remarks.append(_what_to_try(matrix.shape, as_is, batch))
    source.add_files(result, {"gingham": model})
    return result


def _check_room(file: Path, shape: tuple[int, int], arguments: dict[str, Any]) -> None:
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
