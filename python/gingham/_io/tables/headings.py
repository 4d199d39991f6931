"""What the usual words in headings mean. The other modules weigh them against the values."""

from __future__ import annotations

import re
from collections.abc import Sequence


def among_words(pattern: str) -> re.Pattern[str]:
    """Finds `pattern` among other words. A space in it stands for any separator, or none."""
    return re.compile(rf"(?<![a-z])({pattern.replace(' ', '[ _.-]?')})(?![a-z])", re.IGNORECASE)


# Numbers under one of these words say which one, and never how much.
_INDIVIDUAL = (
    "gene|orf|yorf|probe|probeset|otu|transcript|entrez|entrezgene|sample|patient|subject"
    "|respondent|participant|user|customer"
)
# Numbers under one of these may be measurements: grams of protein, or a price index.
_THING = (
    "index|key|name|row|col|column|node|symbol|feature|protein|report|item|movie|doc|document"
    "|term|word|drug|effect|variable|product|member|case|obs|record"
)
_NAMED = "id|name|symbol|code|no|nr|number"
_IDENTIFIER = re.compile(
    rf"|ids?|uid|idref|unnamed0|rownames?|({_INDIVIDUAL})({_NAMED})?|({_THING})({_NAMED})"
)
_NAMES_THINGS = re.compile(rf"label|no|nr|({_INDIVIDUAL}|{_THING})(s|ids|names|description)?")
_ID_SUFFIX = re.compile(r"([ _.-](id|Id|ID)|[a-z](Id|ID))s?$")
_LABEL = re.compile(
    "class|label|group|batch|cluster|condition|treatment|replicate|phenotype|target|outcome"
)
_DESCRIPTION = re.compile(
    r"(gene)?(desc|description|name|symbol|type|biotype)(?<!^type)|(classe|label|group)s"
    r"|kingdom|domain|phylum|order|family|genus|species|taxonomy|timestamp"
)
_RATING = among_words("ratings?|stars?")
_AMOUNT = among_words("weights?|counts?|n|freq(uency)?|abundance|reads|plays|quantity")
_VALUE = among_words("value|score|answer|response|expression|intensity|tpm")
_TIME = re.compile(r"(?i:timestamp|(?<![a-z])date(?![a-z])|^(year|ts)$)|[a-z]Date")
_ENDS = re.compile(
    r"(from|source|src).* (to|target|dst|dest).*|u v|i j|sender (receiver|recipient)|caller callee"
)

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
    """Whether whole numbers under this heading are names. Under an empty one, they are."""
    return bool(_IDENTIFIER.fullmatch(letters(heading))) or ends_in_id(heading)


def names_things(heading: str) -> bool:
    """Whether a column so headed may hold names."""
    return is_identifier(heading) or bool(_NAMES_THINGS.fullmatch(letters(heading)))


def ends_in_id(heading: str) -> bool:
    return bool(_ID_SUFFIX.search(heading))


def is_id(heading: str) -> bool:
    """Whether the heading is "id", or ends in that word."""
    return ends_in_id(f"_{heading}")


def is_label(heading: str) -> bool:
    return bool(_LABEL.fullmatch(letters(heading)))


def is_description(heading: str) -> bool:
    """Whether text under this heading describes the rows, and answers no question."""
    return bool(_DESCRIPTION.fullmatch(letters(heading)))


def is_total(heading: object) -> bool:
    return letters(str(heading)) in ("total", "totals", "grandtotal", "sum", "all")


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
    return bool(_ENDS.fullmatch(f"{first} {second}")) or (twins and names_things(first[:-1]))
