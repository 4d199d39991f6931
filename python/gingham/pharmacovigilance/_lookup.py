"""Finding the drug or effect that a user names: by spelling, by its moiety, or by a brand."""

from __future__ import annotations

from collections.abc import Callable
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gingham._base.names import match_names
from gingham.pharmacovigilance._moieties import Moieties, moiety_key
from gingham.pharmacovigilance._names import fold

if TYPE_CHECKING:
    from gingham.pharmacovigilance._reports import Reports

Positions = NDArray[np.intp]


def as_names(wanted: Any) -> pd.Series[Any]:
    """One name, or several."""
    return pd.Series([*wanted] if pd.api.types.is_list_like(wanted) else [wanted], dtype=object)


def positions(names: pd.Index[Any], wanted: pd.Series[Any]) -> Positions:
    """Where each wanted name is, as it is spelt or else by its key; -1 if it is not there."""
    codes, distinct = pd.factorize(wanted, use_na_sentinel=False)
    found = match_names(pd.Index(distinct, dtype=object), names, "the reports", at_least=0)
    for key in (fold, moiety_key) if names.name == "drug" else (fold,):
        if (found < 0).any():
            found[found < 0] = _by_key(names, distinct[found < 0], key)
    return found[codes]


def locate(names: pd.Index[Any], wanted: Any) -> Positions:
    """The positions of some drugs or effects among their `names`, which must have them all."""
    wanted = as_names(wanted)
    found = positions(names, wanted)
    if (found < 0).any():
        raise _absent(names, wanted.tolist()[found.argmin()])
    return found


def find_drugs(reports: Reports, wanted: pd.Series[Any]) -> Positions:
    """Where each drug is, which may be named by a salt or a brand; -1 if it is no single drug."""
    found = positions(reports.drug_names, wanted)
    if (found < 0).any():
        brands = _brands(reports).drop_duplicates("key", keep=False).set_index("key")["drug"]
        found[found < 0] = positions(reports.drug_names, wanted[found < 0].map(fold).map(brands))
    return found


def locate_drugs(reports: Reports, wanted: Any) -> Positions:
    """As `find_drugs`, but each name must be one drug of the reports."""
    wanted = as_names(wanted)
    found = find_drugs(reports, wanted)
    for at in np.flatnonzero(found < 0):
        if len(drugs := locate_ingredients(reports, name := wanted[at])) > 1:
            listed = " and ".join(map(str, reports.drug_names[drugs]))
            raise ValueError(f"{name!r} is a combination of {listed}; name its ingredients")
        found[at] = drugs[0]
    return found


def locate_ingredients(reports: Reports, name: Any) -> Positions:
    """The drug that a name stands for, or the drugs of a combination."""
    names = reports.drug_names
    if (found := positions(names, as_names([name])))[0] >= 0:
        return found
    brands = _brands(reports)
    parts = brands.loc[brands["key"] == fold(name), "drug"].tolist()
    found = positions(names, as_names(parts or Moieties(map(str, names)).of(str(name))))
    if (found < 0).any():
        if positions(reports.other_drugs.names, as_names([name]))[0] >= 0:
            raise ValueError(f"no report has {name!r} in the roles that were chosen")
        raise _absent(names, name)
    return found


def _brands(reports: Reports) -> pd.DataFrame:
    """The ``key`` of each product, with each ``drug`` of the ingredients that it most often has."""
    products = reports.products
    products = products.assign(key=[fold(name) for name in products["product"]])
    # The commonest lines come first.
    is_usual = products["written"] == products.groupby("key")["written"].transform("first")
    return products.loc[is_usual & (products["key"] != ""), ["key", "drug"]].drop_duplicates()


def _by_key(names: pd.Index[Any], wanted: Any, key: Callable[[object], str]) -> Positions:
    keys = pd.Index([key(name) for name in names])
    # A key that two names share stands for neither.
    clear = np.flatnonzero(~keys.duplicated(keep=False))
    others = pd.Index([key(name) for name in wanted])
    return np.append(clear, -1)[match_names(others, keys[clear], "the reports", at_least=0)]


def _absent(names: pd.Index[Any], name: Any) -> ValueError:
    by_key = {fold(other): other for other in names}
    close = [key for key in by_key if fold(name) in key][:3] or get_close_matches(
        fold(name), by_key
    )
    advice = f"; there is {', '.join(repr(by_key[key]) for key in close)}" if close else ""
    return ValueError(f"there is no {names.name} named {name!r}{advice}")
