"""Why a pair is or is not a signal, in words that agree with its figures."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import NDArray

from gingham.pharmacovigilance._columns import MOST_PRECISE_LINES, Columns, in_chunks
from gingham.pharmacovigilance._model import N_DRUGS, Design, are_possible
from gingham.pharmacovigilance.measures._disproportionality import information_component

VERDICTS = (
    "nothing to compare",
    "inseparable",
    "signal",
    "possible",
    "duplicates",
    "inseparable from strata",
    "bystander",
    "strata",
    "too few cases",
    "weak",
)
# A pair is put down to another drug, or to the strata, only if its adjusted ratio is at most this.
MOST_EXPLAINED_RATIO = 1.5
# A drug that has this share of the reports of its years, say, cannot be told from those years.
INSEPARABLE_SHARE = 0.9


class Judge(NamedTuple):
    design: Design
    in_every_report: NDArray[np.bool_]
    filled_variable: NDArray[np.int32]
    """For each drug, the variable whose levels it all but fills, or -1."""

    @classmethod
    def of(cls, design: Design) -> Judge:
        strata, variable = design.strata, np.full(len(design.drug_names), -1, np.int32)
        by_stratum = strata.margins(design.drugs)
        for position in reversed(range(len(strata.names))):
            if strata.names[position] == N_DRUGS:
                continue
            levels = strata.levels[position]
            cells = np.ones(len(levels)), levels, np.arange(len(levels) + 1)
            by_level = by_stratum @ sp.csr_array(cells)
            filled = by_level.power(2) @ (1 / np.bincount(levels, strata.sizes))
            variable[filled > INSEPARABLE_SHARE * by_level.sum(1)] = position
        return cls(design, by_stratum.sum(1) == len(strata.codes), variable)

    def columns(self, figures: Columns) -> dict[str, Any]:
        """``verdict``, ``explained_by`` and ``inseparable_from``, from the pairs' figures."""
        codes = in_chunks(
            lambda *chunks: self._codes(dict(zip(figures, chunks, strict=True))), *figures.values()
        )
        return {
            "verdict": pd.Categorical.from_codes(codes["verdict"], pd.Index(VERDICTS)),
            "explained_by": _named([*self.design.drug_names], codes["explainer"]),
            "inseparable_from": _named(
                [*self.design.drug_names, *self.design.strata.names], codes["rival"]
            ),
        }

    def _codes(self, pairs: Columns) -> Columns:
        design, signal = self.design, pairs["signal"]
        too_few, variable = pairs["cases"] < design.min_cases, self.filled_variable[pairs["drug"]]
        crude = information_component(pairs["observed"], pairs["expected"])
        suspect = ~signal & ~too_few & (crude["ic025"] > 0)
        entangled = suspect & (variable >= 0)
        # Adjusting must take away half the excess, and leave none that the interval is sure of.
        most_left = np.minimum((1 + 2 ** crude["ic"]) / 2, MOST_EXPLAINED_RATIO)
        explained = suspect & ~entangled & (pairs["adjusted_ratio"] <= most_left)
        explained &= (pairs["adjusted_lower"] <= 1) & ~pairs["signal_with_duplicates"]
        inseparable = signal & (pairs["rival"] >= 0)
        bystander = explained & (pairs["explainer"] >= 0)
        conditions = [
            self.in_every_report[pairs["drug"]],
            inseparable,
            signal,
            are_possible(pairs, design.min_cases),
            pairs["signal_with_duplicates"],
            entangled,
            bystander,
            explained & bool(design.strata.names or design.weighs_lengths),
            too_few,
        ]
        rivals = [pairs["rival"], len(self.design.drug_names) + variable]
        return {
            "verdict": np.select(conditions, range(len(conditions)), len(conditions)),
            "explainer": np.where(bystander, pairs["explainer"], -1),
            "rival": np.select([inseparable, entangled], rivals, -1),
        }


def _named(names: list[Any], positions: NDArray[Any]) -> Any:
    """The name at each position, and none for -1."""
    if len(positions) > MOST_PRECISE_LINES:
        codes, distinct = pd.factorize(pd.Index(names, dtype=object))
        return pd.Categorical.from_codes(np.append(codes, -1).astype(np.int32)[positions], distinct)
    return pd.Series(
        pd.Series([*names, None], dtype=object).to_numpy()[positions], dtype=object, copy=False
    )
