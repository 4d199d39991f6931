"""Tables as known programs write them, recognised by their headings."""

from __future__ import annotations

import re
from typing import NamedTuple

import numpy as np

from gingham._base.advice import option
from gingham._io.files import listed
from gingham._io.options import Options
from gingham._io.tables import headings
from gingham._io.tables.grid import Grid
from gingham._io.tables.headings import among_words
from gingham._io.tables.layout import Layout, Role


class Export(NamedTuple):
    """The patterns match a heading's letters and digits, in lower case."""

    name: str
    #: One such heading shows that the table is of this kind.
    signature: str
    annotations: str


_GENES = Export(
    "a table of genes",
    "gene(s|id|name|symbol)?|(transcript|target|probe|probeset)(id)?(?<!target)|ensembl.*"
    "|entrez.*|y?orf|chr|chrom|chromosome(name)?|seqnames|effectivelength",
    "(gene|transcript|tx|cds|exon|chrom|effective|eff)?(length|start|end|stop|strand)(position|bp)?"
    "|(start|end)positiononthegenomicaccession|ncbi|width|pos|chr|chrom|chromosome(name)?|seqnames",
)
_EXPORTS = (
    _GENES,
    Export("Cluster's files", "gweight", "gid|gweight|gorder"),
    Export("mothur's tables", "numotus", "label|numotus"),
    Export("QIIME's tables", "taxonomy|taxon", "confidence"),
    Export("XCMS's tables", "mzmed|mzmin", "(mz|rt)(med|min|max)?|npeaks"),
    Export("a table of peaks", "(row)?mz", "(row)?(mz|retentiontime)|rt"),
)

_FOLD_CHANGE = among_words(r"(log2? )?fold change|log2? fc|lfc")
_TEST = among_words(
    r"p val(ue)?|q val(ue)?|p adj(ust)?|adj p|fdr|lfc se|base mean|ave expr|log cpm"
)
_SURELY_A_TEST = among_words("base mean|ave expr|padj|adj p val|detection p val")
_TEST_LETTERS = ("stat", "t", "z", "p", "q", "B", "F", "LR")

# What programs report for each sample, the most fit for analysis first.
_INTENSITIES = (
    "reporter intensity corrected",
    "reporter intensity(?! count)",
    "(max)?lfq",
    "intensit(y|ies)(?! count)",
    "ibaq",
)
_MEASURES = [
    *map(among_words, _INTENSITIES),
    *map(among_words, ("abundances?", "(read)?counts?|reads", r"tpm(?!\d)", "[fr]pkm")),
]
_PROTEOMICS = among_words("reporter intensity|(max)?lfq|ibaq|peptides|psms")
_NORMALISED = among_words("norm(ali[sz]ed)?")
_DECOYS = "Reverse", "Potential contaminant", "Contaminant", "Only identified by site"


def follow_cluster_files(layout: Layout) -> None:
    """PCL and CDT files start with their names, but for CDT's GID, which numbers leaves."""
    first = layout.grid.headings(layout.grid.columns[:5])
    if "GWEIGHT" in first or "EWEIGHT" in layout.grid.header_rows:
        layout.is_wide = True
        layout.decide([int(first[0] == "GID")], Role.NAMES, "Cluster's files put the names first")


def set_aside_annotations(layout: Layout) -> None:
    grid = layout.grid
    spelt = {j: headings.letters(grid.heading(j)) for j in headings.outer(grid.columns)}
    index = [] if grid.row_names is None else [headings.letters(str(grid.row_names.name))]
    for export in _EXPORTS:
        if any(map(re.compile(export.signature).fullmatch, [*index, *spelt.values()])):
            found = [j for j, heading in spelt.items() if re.fullmatch(export.annotations, heading)]
            layout.decide(found, Role.ANNOTATION, f"it is an annotation in {export.name}")
            if export is _GENES:
                _set_aside_normalised(layout, spelt)
    # Qualtrics says which of its columns are questions.
    for row in grid.header_rows.values():
        others = [j for j in grid.columns if not re.match(r"\{.ImportId.: ?.QID", row[j])]
        if len(others) < len(grid.columns):
            layout.decide(others, Role.ANNOTATION, "Qualtrics does not mark it as a question")
    _set_aside_statistics(layout)
    _keep_one_measure(layout)


def _set_aside_normalised(layout: Layout, spelt: dict[int, str]) -> None:
    names = {j: layout.grid.heading(j) for j in spelt}
    bare = {j: headings.letters(_NORMALISED.sub("", name)) for j, name in names.items()}
    copies = [j for j in spelt if bare[j] and bare[j] != spelt[j] and bare[j] in spelt.values()]
    layout.decide(copies, Role.ANNOTATION, "it is a normalised copy of another column")


def _set_aside_statistics(layout: Layout) -> None:
    """What a test of differential expression reports, unless the table holds nothing else."""
    grid, numeric = layout.grid, layout.undecided_numbers()
    seen = "\n".join(grid.headings(headings.outer(numeric)))
    if not (_SURELY_A_TEST.search(seen) or (_FOLD_CHANGE.search(seen) and _TEST.search(seen))):
        return
    names = dict(zip(numeric, grid.headings(numeric), strict=True))
    tests = {j for j, name in names.items() if _TEST.search(name)}
    changes = {j for j, name in names.items() if _FOLD_CHANGE.search(name)} - tests
    found = tests | changes
    # Where there is an A, B and F are samples.
    if "A" not in names.values():
        found |= {
            j for j, name in names.items() if name in _TEST_LETTERS and {j - 1, j + 1} & found
        }
    if len(numeric) - len(found) < 2:
        if len(changes) < 2:
            cause = (
                f"holds the statistics {listed(grid.headings(sorted(found)), 3)} but no samples; "
                "use the table that they were computed from, or give "
            )
            raise grid.fault(cause + option(columns="*") + " to read them as data")
        found = set(numeric) - changes
    layout.decide(found, Role.ANNOTATION, "it is a statistic of differential expression")


def _keep_one_measure(layout: Layout) -> None:
    """The LFQ intensities among MaxQuant's columns, say, or the counts beside each FPKM."""
    grid, numeric = layout.grid, layout.undecided_numbers()
    seen = "\n".join(grid.headings(headings.outer(numeric)))
    present = [word for word in _MEASURES if word.search(seen)]
    groups = [_by_sample(grid, numeric, word) for word in present]
    groups = [group for group in groups if len(group) > 1]
    # Outside proteomics, the same samples must come again as TPM or FPKM.
    is_repeated = len(groups) > 1 and groups[0].keys() == groups[-1].keys()
    if groups and (_PROTEOMICS.search(seen) or (is_repeated and present[-1] in _MEASURES[-2:])):
        data = sorted(groups[0].values())
        if others := sorted(set(numeric) - set(data)):
            reason = f"the samples' values are in {listed(grid.headings(data), 1)}"
            layout.decide(others, Role.ANNOTATION, reason)
            layout.notes.append(f"took {listed(grid.headings(data), 2)} for the data")


def _by_sample(grid: Grid, numeric: list[int], measure: re.Pattern[str]) -> dict[str, int]:
    """The columns of one measure, by what is left of their headings: s1 of ``TPM s1``."""
    rests = {
        measure.sub("", grid.heading(j)): j for j in numeric if measure.search(grid.heading(j))
    }
    return {rest: j for rest, j in rests.items() if rest}


def is_intensity(heading: str) -> bool:
    return any(word.search(heading) for word in _MEASURES[: len(_INTENSITIES)])


def leave_out_decoys(layout: Layout, options: Options) -> None:
    """MaxQuant marks with a plus the proteins that are not the sample's."""
    grid = layout.grid
    marked = {
        grid.heading(j): (column.distinct == "+")[column.codes]
        for j, column in grid.text.items()
        if grid.heading(j).replace(".", " ") in _DECOYS and {*column.distinct} <= {"", "+", "NA"}
    }
    if marked and options.part != "all":
        kind = f"marked {' or '.join(marked)} (" + option(part="all") + " keeps them)"
        layout.left_out[kind] = np.any(list(marked.values()), axis=0)
