"""One pair over time: what an analyst would have seen at the end of each period."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from gingham._base.parameters import checked
from gingham.pharmacovigilance._groups import add_groups
from gingham.pharmacovigilance._lookup import locate, locate_drugs
from gingham.pharmacovigilance._model import (
    CONSTRAINTS,
    MIN_RATIO,
    Design,
    Tests,
    count_tests,
    flag,
    only_columns,
)
from gingham.pharmacovigilance._periods import Periods
from gingham.pharmacovigilance._reports import Reports, check_reports

_RATIOS = ("adjusted_ratio", "adjusted_lower", "adjusted_upper")


@checked(
    {"by": ["auto", "quarter", "year"], "named": [None, "drug", "effect", "pair"], **CONSTRAINTS}
)
def trend(
    reports: Reports,
    drug: Any,
    effect: Any,
    strata: Any = "auto",
    *,
    by: str = "auto",
    named: str | None = None,
    fdr: float = 0.05,
    min_ratio: float = MIN_RATIO,
    min_cases: int = 3,
    groups: Any = None,
    ignore: Any = (),
    count_duplicates: bool = False,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Follow a pair through time, as `detect_signals` would have seen it after each period.

    Parameters
    ----------
    reports : Reports
        With a ``year`` in `info`. Those without one are left out.
    drug, effect : names
    by : {"auto", "quarter", "year"}, default="auto"
        "auto" takes quarters if `info` has them.
    named : {"drug", "effect", "pair"}, optional
        What was chosen before seeing the reports, so that the flag is corrected for its tests only.
    strata, fdr, min_ratio, min_cases, groups, ignore, count_duplicates, n_jobs
        As for `detect_signals`.

    Returns
    -------
    pandas.DataFrame
        A line per ``period`` that has reports, such as "1999Q2", with the drug's ``reports`` and
        the pair's ``cases`` in it. The rest is of all reports up to its end: ``observed`` cases,
        ``adjusted_ratio``, ``adjusted_lower`` and ``adjusted_upper`` (NaN before the first case),
        and ``signal``.
    """
    check_reports(reports)
    periods, grouped = Periods.of(reports.info, by), add_groups(reports, groups).reports
    pair = locate_drugs(reports, [drug])[0], locate(grouped.effect_names, [effect])[0]
    exposed = reports.drugs[:, [pair[0]]].toarray().ravel() > 0
    is_case = exposed & (grouped.effects[:, [pair[1]]].toarray().ravel() > 0)
    whole = Design.of(reports, strata, min_ratio, min_cases, count_duplicates, n_jobs)
    whole = whole.without(locate_drugs(reports, ignore))
    if named in ("drug", "pair"):
        whole = whole.testing(np.array(pair[:1]))
    effects = grouped.effects
    if named in ("effect", "pair"):
        effects = only_columns(effects, np.array(pair[1:]))

    lines = []
    for number in np.unique(periods.numbers[np.isfinite(periods.numbers)]):
        now, so_far = periods.numbers == number, periods.numbers <= number
        line = {"period": periods.label(number), "reports": np.count_nonzero(exposed & now)}
        line |= {"cases": np.count_nonzero(is_case & now)}
        line |= {"observed": np.count_nonzero(is_case & so_far)}
        line |= dict.fromkeys(_RATIOS, np.nan) | {"signal": False}
        if line["observed"]:
            line |= _assess(whole.subset(so_far), effects[so_far], pair, fdr, n_jobs)
        lines.append(line)
    frame = pd.DataFrame(lines)
    frame.attrs.update(drug=reports.drug_names[pair[0]], effect=grouped.effect_names[pair[1]])
    return frame


def _assess(
    design: Design, effects: sp.csr_array, pair: tuple[int, int], fdr: float, n_jobs: int | None
) -> dict[str, Any]:
    """The pair's ratios and flag. The other effects are weighed only if the flag hangs on them."""
    drug, effect = pair
    found, tested, p = Tests.of(design, effects[:, [effect]], n_jobs)
    is_pair = found["drug"] == drug
    if not is_pair.any():
        return {}
    line = {name: found[name][is_pair][0] for name in _RATIOS}
    if tested[is_pair][0]:
        # Benjamini and Hochberg flag a pair whose p is at most fdr * flags / tests.
        n_tests = count_tests(design, effects)
        flags_needed = p[is_pair[tested]][0] * n_tests / fdr
        if flags_needed <= 1:
            line["signal"] = True
        elif flags_needed <= n_tests:
            everything = flag(design, effects, fdr, n_tests, n_jobs)
            is_pair = (everything["drug"] == drug) & (everything["effect"] == effect)
            line["signal"] = everything["signal"][is_pair][0]
    return line
