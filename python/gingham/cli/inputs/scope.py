"""Which reports and which pairs the command was asked about."""

from __future__ import annotations

import operator
import re
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gingham import pharmacovigilance as pv
from gingham._base.words import some
from gingham.pharmacovigilance._names import fold
from gingham.pharmacovigilance._profile import among_comparators
from gingham.pharmacovigilance._strata import find_column

_CONDITION = re.compile(r"\s*([^<>=!]+?)\s*(<=|>=|!=|==|=|<|>)\s*(.+?)\s*")
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_TRUTHS = {"yes": "true", "1": "true", "no": "false", "0": "false"}


@dataclass
class Scope:
    drug: tuple[str, ...] = ()
    effect: tuple[str, ...] = ()
    against: tuple[str, ...] = ()
    where: tuple[str, ...] = ()
    serious: bool = False

    @classmethod
    def take(cls, arguments: dict[str, Any]) -> Scope:
        """Removes these options from a command's `arguments`."""
        names = [field.name for field in fields(cls) if field.name in arguments]
        scope = cls(**{name: arguments.pop(name) for name in names})
        if scope.against and not scope.drug:
            raise ValueError("--against needs --drug, the drug to compare with those")
        return scope

    @property
    def settings(self) -> dict[str, Any]:
        given = {name: value for name, value in vars(self).items() if value}
        return given | {
            name: given[name][0] for name in ("drug", "effect") if len(given.get(name, ())) == 1
        }

    def narrow(self, reports: pv.Reports) -> tuple[pv.Reports, dict[str, int]]:
        """The reports to analyse, and how many were left after each condition."""
        steps = {}
        if self.serious and "serious" not in reports.info:
            raise ValueError(
                "--serious needs outcomes: VAERS' DATA, FAERS' OUTC, or a column named serious"
            )
        for condition in [*["serious=yes"] * self.serious, *self.where]:
            reports = reports.subset(_meet(reports.info, condition))
            steps[condition] = len(reports)
        if self.against:
            reports = among_comparators(reports, self.drug, self.against)
            steps[f"either {some(self.drug)} or {some(self.against)}"] = len(reports)
        return reports, steps


def _meet(info: pd.DataFrame, condition: str) -> NDArray[np.bool_]:
    """Which reports meet a condition such as "age<18" or "sex=F". An unknown value meets none."""
    if not (match := _CONDITION.fullmatch(condition)):
        raise ValueError(f"--where takes a condition such as 'age<18' or sex=F, not {condition!r}")
    name, relation, wanted = match.groups()
    if (heading := find_column(info, name)) is None:
        raise ValueError(f"the reports have no column {name!r}; they have {some(info.columns, 20)}")
    column = info[heading]
    codes, values = pd.factorize(column)
    numbers = pd.to_numeric(pd.Series([*map(str, values), wanted]), errors="coerce").to_numpy(float)
    if relation in _ORDERS:
        if np.isnan(numbers[-1]):
            raise ValueError(f"--where {condition!r}: {relation} needs a number")
        met = _ORDERS[relation](numbers[:-1], numbers[-1])
    else:
        key = _TRUTHS.get(fold(wanted), fold(wanted)) if column.dtype.kind == "b" else fold(wanted)
        equal = (numbers[:-1] == numbers[-1]) | np.array([fold(v) == key for v in values], bool)
        met = equal != (relation == "!=")
    if not met.any():
        raise ValueError(f"no report has {condition}; the values include {some(values)}")
    return np.append(met, False)[codes]
