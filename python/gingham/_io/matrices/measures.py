"""The columns to analyse, in a table that gives several measures of each sample."""

from __future__ import annotations

import re

import numpy as np

from gingham._io.matrices import headings
from gingham._io.matrices.likeness import FEWEST, Traits, some_of
from gingham._io.matrices.sheet import Sheet

# Zeros for what was not detected lower the rank correlation of intensities to about this.
_LEAST_AGREEMENT = 0.3
# Counts and FPKM of one sample differ by the genes' lengths, and still agree this well.
_SAME_SAMPLE = 0.7


def one_measure(sheet: Sheet, numeric: list[int]) -> list[int]:
    """The LFQ intensities among MaxQuant's columns, say, or counts beside TPM. Else none."""
    for places in headings.by_measure(sheet.headings(numeric)):
        group = [numeric[at] for at in places]
        is_large = max(FEWEST, len(numeric) / 3) <= len(group) < len(numeric) - 1
        if is_large or _is_one_of_several(sheet, group, numeric):
            traits = Traits.of(sheet, some_of(group))
            if traits.are_samples(traits.every, _LEAST_AGREEMENT):
                return group
    return _raw_half(sheet, numeric)


def _is_one_of_several(sheet: Sheet, group: list[int], numeric: list[int]) -> bool:
    """Whether the words that tell the group's headings apart are in other headings too."""
    if not 2 <= len(group) <= len(numeric) / 2:
        return False
    words = {j: set(re.findall(r"[^\W_]+", sheet.heading(j))) for j in numeric}
    shared = set.intersection(*(words[j] for j in group))
    others = [words[j] for j in set(numeric) - set(group)]
    return all(any(words[j] - shared <= other for other in others) for j in some_of(group))


def _raw_half(sheet: Sheet, numeric: list[int]) -> list[int]:
    """The counts, if the table has each of three or more samples as counts and normalised."""
    if len(numeric) < 6 or len(numeric) % 2:
        return []
    sample = sheet.sample(numeric, 12)
    is_whole = ~np.any(np.floor(sample) < sample, axis=0)
    if 2 * is_whole.sum() != len(numeric):
        return []
    raw, normalised = (np.array(numeric)[mask].tolist() for mask in (is_whole, ~is_whole))
    for pair in zip(some_of(raw), some_of(normalised), strict=True):
        traits = Traits.of(sheet, list(pair))
        if traits.agreement(traits.every)[0] < _SAME_SAMPLE or traits.is_on_scale()[0]:
            return []
    traits = Traits.of(sheet, some_of(raw))
    return raw if traits.has_one_size(traits.every) else []
