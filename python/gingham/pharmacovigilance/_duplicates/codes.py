"""Groups of reports as codes, and how much it tells that two reports match."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components
from scipy.special import gammainc

from gingham.pharmacovigilance._columns import Floats

# The chance of a match at which two reports are taken for one.
SIGNIFICANCE = 0.01
# Names come in clusters, so their information is taken to be overstated this many times.
REDUNDANCY = 2

Codes = NDArray[np.intp]


def chance_outside(copies: Codes, with_detail: Codes, total: Codes, prior: Floats) -> Floats:
    """The share of reports with a detail, outside a group of copies. The prior counts as one."""
    return (with_detail - copies + prior) / (total - copies + 1)


def chance_of_copies(copies: Codes, twins: Floats) -> Floats:
    """The Poisson chance of a group of so many copies, if a report expects so many `twins`.

    Where a twin is to be expected anyway, it is 1.
    """
    chance, is_rare = np.ones(len(copies)), (twins < 1) & (copies > 1)
    chance[is_rare] = gammainc(copies[is_rare] - 1, twins[is_rare])
    return chance


def patient_codes(info: pd.DataFrame, columns: list[Any]) -> Codes:
    patient = np.zeros(len(info), np.intp)
    for name in columns:
        patient = joint(patient, pd.factorize(info[name], use_na_sentinel=False)[0])
    return patient


def information_of(table: sp.csr_array) -> Floats:
    """What it tells of a report that it has a name: -log(the name's frequency)."""
    return -np.log(frequencies_of(table))


def frequencies_of(table: sp.csr_array) -> Floats:
    return np.bincount(table.indices, minlength=table.shape[1]).clip(1) / table.shape[0]


def components(pairs: Codes, n: int) -> Codes:
    links = sp.csr_array((np.ones(pairs.shape[1], bool), tuple(pairs)), (n, n))
    return connected_components(links, directed=False)[1] if n else pairs[0]


def first_of(codes: Codes) -> Codes:
    """Where each code first occurs."""
    firsts = np.full(codes.max(initial=0) + 1, len(codes))
    np.minimum.at(firsts, codes, np.arange(len(codes)))
    return firsts[codes]


def joint(first: Codes, second: Codes) -> Codes:
    """A code for each combination. They are renumbered only if they would be spread too thin."""
    codes = first * (second.max(initial=0) + 1) + second
    return codes if codes.max(initial=0) < 4 * len(codes) else pd.factorize(codes)[0]


def sizes(codes: Codes, rows: Any = slice(None)) -> Codes:
    """How often the code of each of these rows occurs."""
    return np.bincount(codes)[codes[rows]]
