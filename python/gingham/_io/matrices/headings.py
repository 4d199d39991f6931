"""What the usual headings of columns and rows mean."""

from __future__ import annotations

import re

from gingham._io.matrices.options import Options

_IDENTIFIER = re.compile(
    r"(|unnamed0|index|key|name|label|row|rowname|col|column|gene|orf|yorf|probe|probeset|symbol"
    r"|feature|transcript|protein|entrez|entrezgene|idref|sample|patient|subject|respondent|report"
    r"|user|item|movie|doc|document|term|word|drug|effect|variable)(s|id|ids|name|names|symbol)?"
)
_ID_SUFFIX = re.compile(r".*([ _.-](id|Id|ID)|[a-z](Id|ID))")
_ANNOTATION = re.compile(
    r"(gene|transcript|effective|exon)?(length|start|end|strand|description|symbol|biotype)"
    r"|gweight|gorder|name|desc|chr|chrom|chromosome|chromosomename|(start|end)position"
    r"|gene(name|type|id)|entrez(gene)?(id)?"
)
# Cluster's weights and orders, which come first in PCL and CDT files.
WEIGHT_ROWS = ("EWEIGHT", "EORDER", "AID")
# Those, and the reads that HTSeq and STAR assigned to no gene.
TALLY_ROWS = (
    *("__no_feature", "__ambiguous", "__too_low_aQual", "__not_aligned", "__alignment_not_unique"),
    *("N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous"),
    *WEIGHT_ROWS,
)


def is_identifier(heading: str) -> bool:
    return bool(_IDENTIFIER.fullmatch(_letters(heading)) or _ID_SUFFIX.fullmatch(heading))


def is_annotation(heading: str, options: Options) -> bool:
    if options.annotations is not None:
        return heading in options.annotations
    return bool(_ANNOTATION.fullmatch(_letters(heading)) or _ID_SUFFIX.fullmatch(heading))


def is_total(heading: object) -> bool:
    return _letters(str(heading)) in ("total", "totals", "grandtotal", "sum", "all")


def _letters(heading: str) -> str:
    return re.sub(r"[\s_.:#-]", "", heading.casefold())
