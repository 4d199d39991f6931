"""When two spellings name the same drug or effect."""

import unicodedata


def trim(name: object) -> str:
    return " ".join(str(name).split())


def fold(name: object) -> str:
    """The key under which names match: spacing, case and typographic variants do not count."""
    return unicodedata.normalize("NFKC", trim(name)).casefold().replace("\u2019", "'")
