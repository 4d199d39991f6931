"""When two spellings name the same drug or effect, and when a field names nothing."""

import unicodedata

from gingham._io.text import MISSING_WORDS


def trim(name: object) -> str:
    return " ".join(str(name).split())


def fold(name: object) -> str:
    """The key under which names match.

    Spacing, case, typographic variants and a final full stop, which the FDA adds, do not count.
    """
    key = " ".join(str(name).split())
    if not key.isascii():
        key = unicodedata.normalize("NFKC", key).replace("\u2019", "'")
    return key.casefold().rstrip(". ")


#: The keys of what programs and agencies write in place of a name. "UNK" is a type of vaccine.
NO_NAME = frozenset(
    {*map(fold, MISSING_WORDS), "", "not available", "not reported", "not specified"}
)
