"""What a field of text is: a gap, a number, a number in fancy dress, or a word."""

from __future__ import annotations

import re
from collections.abc import Sequence

from gingham._io.options import Options
from gingham._io.text import MISSING_WORDS, NUMBER, Row

# The layout is judged by this many columns.
GUESSED_COLUMNS = 32
# A column that is at least this share numbers is a column of numbers, with stray words.
NUMERIC_SHARE = 0.2

DATE = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}([ T].*)?")
# With a currency, a unit, brackets or thousands; or what a spreadsheet makes of a failed sum.
_DRESSED_NUMBER = re.compile(
    r"[(<>\u2212+-]?[$€£]?(\d{1,3}([.,'\s]\d{2,3}){0,6}[.,'\s]\d{3}|\d{1,30})([.,]\d*)?"
    r"(e[-+]?\d+)?[)%-]?(\s[^\d\s]{1,3})?|[-+]?inf(inity)?|#(div/0|value|ref|num)!",
    re.IGNORECASE,
)
_BLANKS = frozenset(word.casefold() for word in MISSING_WORDS)


def is_blank(field: str, options: Options) -> bool:
    return not field or field.casefold() in _BLANKS or field in options.missing


def is_number(field: str) -> bool:
    return bool(NUMBER.fullmatch(field)) or field.casefold() in ("true", "false")


def is_dressed_number(field: str) -> bool:
    return bool(_DRESSED_NUMBER.fullmatch(field))


def is_text(fields: Sequence[str], options: Options) -> bool:
    enough = NUMERIC_SHARE * len(fields)
    n_numbers = n_filled = 0
    for field in fields:
        if not is_blank(field, options):
            n_filled += 1
            n_numbers += is_number(field)
            if n_numbers >= enough:
                return False
    return n_numbers < NUMERIC_SHARE * n_filled


def column_of(rows: Sequence[Row], position: int) -> list[str]:
    return [row.fields[position] for row in rows if position < len(row.fields)]
