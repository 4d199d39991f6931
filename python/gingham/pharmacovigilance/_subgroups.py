"""A drug's ratios within each sex, age group and kind of reporter."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gingham.pharmacovigilance._groups import add_groups
from gingham.pharmacovigilance._lookup import locate, locate_drugs
from gingham.pharmacovigilance._model import MIN_RATIO, Design, Tests, only_columns
from gingham.pharmacovigilance._names import fold
from gingham.pharmacovigilance._reports import Reports
from gingham.pharmacovigilance._strata import ages_of, find_column
from gingham.pharmacovigilance.measures._ratios import crude_ratios

_AGES = {"under 18": (0, 18), "18 to 64": (18, 65), "65 and over": (65, np.inf)}
# FAERS' codes and the words of other sources. "OT" is another health professional.
_REPORTERS = {
    "from consumers or lawyers": r"cn|lw|consumer.*|lawyer|patient.*|non.?health.*",
    "from health professionals": r"md|ph|hp|ot|rn|physician|pharmacist|nurse|(other )?health.*",
}
_RATIOS = "adjusted_ratio", "adjusted_lower", "adjusted_upper"
_ODDS = "ror", "ror_lower", "ror_upper"


def subgroups(
    reports: Reports,
    drug: Any,
    effects: Any,
    strata: Any = "auto",
    *,
    min_ratio: float = MIN_RATIO,
    min_cases: int = 3,
    groups: Any = None,
    ignore: Any = (),
    count_duplicates: bool = False,
) -> pd.DataFrame:
    """A line for each effect in each subgroup that has a case of it, compared within the subgroup.

    The parameters are those of `detect_signals`.
    """
    grouped, position = add_groups(reports, groups).reports, locate_drugs(reports, [drug])
    design = Design.of(reports, strata, min_ratio, min_cases, count_duplicates, None)
    design = design.without(locate_drugs(reports, ignore)).testing(position)
    table = only_columns(grouped.effects, locate(grouped.effect_names, effects))
    exposed, parts = reports.drugs[:, position].sum(1) > 0, []
    for name, mask in {"all": np.ones(len(reports), bool), **dict(_masks(reports.info))}.items():
        n_exposed, n_reports = (exposed & mask).sum(), mask.sum()
        if name != "all" and not 0 < n_exposed < n_reports < len(reports):
            continue
        found = Tests.of(design.subset(mask), table[mask], None).columns
        observed, totals = found["cases"] + found["duplicates"], (mask @ table)[found["effect"]]
        crude = crude_ratios(
            observed * 1.0, np.full(len(totals), n_exposed * 1.0), totals, n_reports * 1.0
        )
        columns = {"effect": grouped.effect_names[found["effect"]], "subgroup": name}
        columns |= {"reports": n_exposed, "observed": observed.astype(int)}
        columns |= {name: found[name] for name in _RATIOS} | {name: crude[name] for name in _ODDS}
        parts.append(pd.DataFrame(columns))
    lines = pd.concat(parts, ignore_index=True)
    lines["subgroup"] = pd.Categorical(lines["subgroup"], lines["subgroup"].unique())
    order = np.argsort(pd.Index(effects).get_indexer(pd.Index(lines["effect"])), kind="stable")
    return lines.iloc[order].reset_index(drop=True)


def _masks(info: pd.DataFrame) -> Iterator[tuple[str, NDArray[np.bool_]]]:
    if (heading := find_column(info, "sex")) is not None:
        yield "female", _matching(info[heading], "f|female")
        yield "male", _matching(info[heading], "m|male")
    heading = find_column(info, "age")
    if heading is not None and (ages := ages_of(info[heading])) is not None:
        yield from ((name, (low <= ages) & (ages < high)) for name, (low, high) in _AGES.items())
    if "serious" in info:
        yield "serious", info["serious"].isin([True]).to_numpy()
    if (heading := find_column(info, "reporter")) is not None:
        yield from ((name, _matching(info[heading], words)) for name, words in _REPORTERS.items())


def _matching(values: pd.Series[Any], pattern: str) -> NDArray[np.bool_]:
    codes, labels = pd.factorize(values)
    return np.array([*(bool(re.fullmatch(pattern, fold(text))) for text in labels), False])[codes]
