"""Columns whose numbers are unlike those of a table that otherwise holds one measurement.

They stay, with a note. Only where every column should be a sample are they set aside.
"""

from __future__ import annotations

import re
from collections import Counter

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gingham._base.advice import option
from gingham._io.files import listed
from gingham._io.options import Options
from gingham._io.tables import headings
from gingham._io.tables.layout import Layout, Role

Mask = NDArray[np.bool_]

# Values are compared on this many rows, and on this many columns from each end.
_SAMPLED_ROWS, _SAMPLED_COLUMNS = 400, 32
# It takes four columns to show what is usual, and then three of them must agree.
_FEWEST, _BULK = 4, 0.75
# Library sizes differ by up to the first factor. The second is a different quantity.
_SAME_SIZE, _OTHER_SIZE = 4, 30
# Samples of one set of genes have at least this rank correlation, which takes so many rows to see.
# It was raised from 0.6, at which the four measurements of the iris data passed for samples.
_AGREEMENT, _FEW_ROWS = 0.7, 30
#: Likert answers, ratings and genotypes are whole numbers below this.
SCALE_POINTS = 11
# With a number, some of these name samples: SD_1.
_SUMMARY = headings.among_words(r"mean|average|avg|median|(sd|stdev|sem|cv|variance|fc)(?!.?\d)")


def remark_on_odd_columns(layout: Layout, options: Options) -> bool:
    """Returns whether the numbers are one kind of measurement, and not answers on a scale."""
    grid = layout.grid
    numeric = sorted([*layout.undecided_numbers(), *layout.having(Role.DATA)])
    judged = np.array(sorted({*numeric[:_SAMPLED_COLUMNS], *numeric[-_SAMPLED_COLUMNS:]}))
    if len(judged) < _FEWEST:
        return False
    sample = grid.sample(judged.tolist(), _SAMPLED_ROWS)
    sizes = np.log(pd.DataFrame(np.abs(sample)).replace(0, np.nan).median())
    if sizes.isna().all():
        return False
    off_by = np.exp((sizes - sizes.median()).abs().clip(upper=50).fillna(0).to_numpy())
    names = grid.headings(judged.tolist())
    in_series = _in_series(names) & (grid.header is not None)
    bulk = in_series if in_series.sum() >= _FEWEST else np.ones(len(judged), bool)
    if not _is_usual(off_by[bulk] < _SAME_SIZE):
        return False
    is_whole = ~np.any(np.floor(sample) < sample, axis=0)
    is_signed = np.any(sample < 0, axis=0)
    is_scale = _is_usual((is_whole & ~np.any(np.abs(sample) >= SCALE_POINTS, axis=0))[bulk])

    in_kind = _is_rare(is_whole, bulk) | _is_rare(~is_whole, bulk) | _is_rare(is_signed, bulk)
    # A few measurements of any kinds can happen to be of one size.
    is_telling = options.columns_are_samples or bulk is in_series or len(judged) >= 2 * _FEWEST
    in_kind &= sizes.notna().to_numpy() & ~in_series & is_telling
    unrelated = _are_unrelated(sample, bulk)
    is_open = np.array([j not in layout.decisions for j in judged.tolist()])
    is_odd = (in_kind | unrelated | (off_by > _OTHER_SIZE)) & is_open
    if options.columns_are_samples and grid.header is not None:
        # Size alone may be depth, and disagreement another tissue: each needs a second sign.
        is_other = (off_by > _SAME_SIZE) & (unrelated | (bulk is in_series)) & ~in_series
        is_summary = np.array([bool(_SUMMARY.search(name)) for name in names]) & is_open
        aside = is_odd & (in_kind | is_other) | is_summary & (is_summary.mean() < 0.5)
        layout.decide(judged[aside].tolist(), Role.ANNOTATION, "its values are unlike the samples'")
        is_odd &= ~aside
    if odd := grid.headings(judged[is_odd].tolist()):
        layout.decide(judged[is_odd].tolist(), Role.DATA, "it holds numbers, unlike the others'")
        advice = option(annotations=odd[0]) + " sets one aside"
        layout.notes.append(f"kept, though unlike the rest: {listed(odd)} (" + advice + ")")
    return not is_scale


def _is_usual(trait: Mask) -> bool:
    return bool(trait.mean() >= _BULK)


def _is_rare(trait: Mask, bulk: Mask) -> Mask:
    return trait & _is_usual(~trait[bulk])


def _are_unrelated(sample: NDArray[np.float64], bulk: Mask) -> Mask:
    """Which columns do not rise and fall with the others, where those do so together."""
    ranks = pd.DataFrame(sample).rank(pct=True)
    centred = np.nan_to_num((ranks - ranks.mean()).to_numpy())
    others = centred[:, bulk].sum(axis=1, keepdims=True) - centred * bulk
    norms = np.linalg.norm(centred, axis=0) * np.linalg.norm(others, axis=0)
    agreement = np.sum(centred * others, axis=0) / np.maximum(norms, 1e-12)
    usual = np.median(agreement[bulk])
    return (
        (agreement < usual / 2) & (norms > 1e-9) & (usual > _AGREEMENT and len(sample) >= _FEW_ROWS)
    )


def _in_series(names: list[str]) -> Mask:
    """Which headings have two relatives: they differ by a number, or in the first or last word."""
    kinships = []
    for name in names:
        words = re.split(r"[ _.:-]", headings.stem(name))
        kinships.append({("stem", *words), ("start", *words[:-1]), ("end", *words[1:])})
    counts = Counter(kin for kinship in kinships for kin in kinship if len(kin) > 1)
    related = np.array([max(counts[kin] for kin in kinship) > 2 for kinship in kinships])
    # Where most headings hold a number, as barcodes and accessions do, any that holds one belongs.
    numbered = np.array([headings.is_numbered(name) for name in names])
    return related | (numbered & (numbered.mean() > 0.5))
