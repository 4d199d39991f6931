"""Reports that are too alike to describe different patients."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import NDArray

from gingham.pharmacovigilance._duplicates import near
from gingham.pharmacovigilance._duplicates.codes import Codes, components, first_of
from gingham.pharmacovigilance._duplicates.exact import identical


class Copies(NamedTuple):
    originals: Codes
    """For each report, the first that it probably repeats, or else itself."""
    is_lookalike: NDArray[np.bool_]
    """Which reports are identical to many beyond chance, yet may all be of different patients."""


def find_copies(drugs: sp.csr_array, effects: sp.csr_array, info: pd.DataFrame) -> Copies:
    exact, is_lookalike = identical(drugs, effects, info)
    searches = near.similar, near.sharing_drugs, near.sharing_a_patient
    links = [exact, *(search(drugs, effects, info) for search in searches)]
    return Copies(first_of(components(np.hstack(links), len(info))), is_lookalike)
