"""What the usual words in headings mean. The other modules weigh them against the values."""

from __future__ import annotations

import re
from collections.abc import Sequence


def _words(pattern: str) -> re.Pattern[str]:
    """Finds `pattern` among other words. A space in it stands for any separator, or none."""
    return re.compile(rf"(?<![a-z])({pattern.replace(' ', '[ _.-]?')})(?![a-z])", re.IGNORECASE)


_THING = (
    "index|key|name|row|rowname|col|column|node|gene|orf|yorf|probe|probeset|symbol|feature|otu"
    "|transcript|protein|entrez|entrezgene|idref|sample|patient|subject|respondent|report|user"
    "|item|movie|doc|document|term|word|drug|effect|variable"
)
_IDENTIFIER = re.compile(rf"(|ids?|unnamed0|label|uid)|({_THING})(s|ids?|names?|symbol)?")
_ID_SUFFIX = re.compile(r"([ _.-](id|Id|ID)|[a-z](Id|ID))s?$")
_ANNOTATION = re.compile(
    r"(gene|transcript|tx|cds|chrom|effective|eff|exon)?(length|start|end|strand|description|symbol|biotype)"
    r"(position|bp)?|gweight|gorder|id|name|desc|chr|chrom|chromosome|chromosomename|pos"
    r"|gene(name|type|id)|entrez(gene)?(id)?|(row)?(mz|retentiontime)|timestamp"
    r"|lat|latitude|lon|longitude"
)
_LABEL = re.compile(
    r"(class|label|group|batch|cluster|condition|treatment|replicate|phenotype|target|outcome)(es|s)?"
    r"|kingdom|domain|phylum|order|family|genus|species|taxonomy"
)
_FOLD_CHANGE = _words(r"(log2? )?fold change|log2? fc|lfc")
_TEST = _words(r"p val(ue)?|q val(ue)?|p adj(ust)?|adj p|fdr|lfc se|base mean|ave expr|log cpm")
_AVERAGE = _words("mean|average|avg|median")
# With a number these may be samples or genes: SD_1, STAT3.
_SUMMARY = _words("sd|stdev|sem|cv|variance|total|sum|fc|stat")
# What instruments report for each sample, the most fit for analysis first.
_INTENSITIES = ("(max)?lfq", "intensity|intensities", "ibaq")
_MEASURES = [
    *map(_words, (*_INTENSITIES, "abundances?", "(read)?counts?|reads", r"tpm(?!\d)", "[fr]pkm"))
]
_RATING = _words("ratings?|stars?")
_AMOUNT = _words("weights?|counts?|n|freq(uency)?|abundance|reads|plays|quantity")
_VALUE = _words("value|score|answer|response|expression|intensity|tpm")
_TIME = re.compile(r"(?i:timestamp|(?<![a-z])date(?![a-z])|^(year|ts)$)|[a-z]Date")
_ENDS = re.compile(r"(from|source|src).* (to|target|dst|dest).*|u v|i j")

# Beside other statistics, these are a test's too.
TEST_LETTERS = ("stat", "t", "z", "p", "q", "B", "F", "LR")
# Annotations lie within this many columns of either end.
_OUTER = 250

# Cluster's weights and orders, which follow the header of PCL and CDT files.
WEIGHT_ROWS = ("EWEIGHT", "EORDER", "AID")
# The reads that HTSeq and STAR assigned to no gene.
TALLY_ROWS = (
    *("__no_feature", "__ambiguous", "__too_low_aQual", "__not_aligned", "__alignment_not_unique"),
    *("N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous"),
)


def outer(positions: Sequence[int]) -> list[int]:
    """The columns whose headings are worth reading: in a very wide table, those at its ends."""
    return [*positions[:_OUTER], *positions[_OUTER:][-_OUTER:]]


def letters(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.casefold())


def stem(name: str) -> str:
    """What the members of a series share: ``s1`` and ``s12`` have one."""
    return re.sub(r"\d+", "0", name)


def is_numbered(name: str) -> bool:
    return any(map(str.isdigit, name))


def is_identifier(heading: str) -> bool:
    """Whether a column so headed may name the rows. An empty heading may."""
    return bool(_IDENTIFIER.fullmatch(letters(heading))) or ends_in_id(heading)


def ends_in_id(heading: str) -> bool:
    return bool(_ID_SUFFIX.search(heading))


def is_annotation(heading: str) -> bool:
    """Coordinates and descriptions. Some are plain words, which may also be terms of a text."""
    return bool(_ANNOTATION.fullmatch(letters(heading))) or ends_in_id(heading)


def is_label(heading: str) -> bool:
    """Classes and ranks."""
    return bool(_LABEL.fullmatch(letters(heading)))


def is_fold_change(heading: str) -> bool:
    return bool(_FOLD_CHANGE.search(heading)) and not _TEST.search(heading)


def is_statistic(heading: str) -> bool:
    """What a test of differential expression reports."""
    return bool(_TEST.search(heading) or _FOLD_CHANGE.search(heading))


def is_summary(heading: str) -> bool:
    return bool(_AVERAGE.search(heading) or (_SUMMARY.search(heading) and not is_numbered(heading)))


def is_total(heading: object) -> bool:
    return letters(str(heading)) in ("total", "totals", "grandtotal", "sum", "all")


def by_measure(headings: Sequence[str]) -> list[list[int]]:
    """For each measure, the places of the headings that name it and a sample: ``TPM s1``."""
    everything = "\n".join(headings[at] for at in outer(range(len(headings))))
    return [
        [at for at, heading in enumerate(headings) if 0 < len(word.sub("", heading)) < len(heading)]
        for word in _MEASURES
        if word.search(everything)
    ]


def is_intensity(heading: str) -> bool:
    return any(word.search(heading) for word in _MEASURES[: len(_INTENSITIES)])


def is_rating(heading: str) -> bool:
    return bool(_RATING.search(heading))


def is_amount(heading: str) -> bool:
    """Whether a pair that a long table leaves out has none of this."""
    return bool(_AMOUNT.search(heading))


def is_value(heading: str) -> bool:
    return is_rating(heading) or is_amount(heading) or bool(_VALUE.search(heading))


def is_time(heading: str) -> bool:
    return bool(_TIME.search(heading))


def are_ends(first: str, second: str) -> bool:
    """Whether they head the ends of an edge: source and target, or protein1 and protein2."""
    first, second = letters(first), letters(second)
    twins = first[:-1] == second[:-1] != "" and first[-1] + second[-1] in ("12", "ab")
    return bool(_ENDS.fullmatch(f"{first} {second}")) or (twins and is_identifier(first[:-1]))
