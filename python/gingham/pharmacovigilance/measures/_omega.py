"""Omega, Norén, Sundberg, Bate and Edwards' (2008) measure of an interaction between two drugs."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from gingham.pharmacovigilance._cases import look_up
from gingham.pharmacovigilance._columns import Columns
from gingham.pharmacovigilance._reports import count_pairs
from gingham.pharmacovigilance.measures._disproportionality import information_component


def omega(
    drugs: sp.csr_array, effects: sp.csr_array, triples: list[NDArray[Any]], joint: NDArray[Any]
) -> Columns:
    """``log2((joint + 1/2) / (expected + 1/2))`` and its lower limit, for each triple.

    `triples` has the columns of the two drugs and of the effect, and `joint` their cases. The
    expected odds with both drugs are those with neither, plus what each drug adds to them alone.
    """
    first, second, effect = triples
    both, counts = look_up(count_pairs(drugs, drugs), first, second), count_pairs(drugs, effects)
    cases = [look_up(counts, drug, effect) - joint for drug in (first, second)]
    sizes = [drugs.sum(0)[drug] - both for drug in (first, second)]
    neither = _odds(effects.sum(0)[effect] - sum(cases) - joint, drugs.shape[0] - sum(sizes) - both)
    alone = [np.maximum(_odds(*side), neither) for side in zip(cases, sizes, strict=True)]
    expected = both * (1 - 1 / (sum(alone) - neither + 1))
    measures = information_component(joint, expected)
    return {"omega": measures["ic"], "omega025": measures["ic025"]}


def _odds(cases: NDArray[Any], reports: NDArray[Any]) -> NDArray[np.float64]:
    """Zero if there are no reports, and all but infinite if every one is a case."""
    return cases / np.maximum(reports - cases, 1e-9)
