"""From products to their active ingredients, and from words for a drug's use to codes."""

from __future__ import annotations

import re
from collections.abc import Collection

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gingham.pharmacovigilance._names import NO_NAME, fold
from gingham.pharmacovigilance.readers.mentions import categorical, convert, in_use

Roles = str | Collection[str] | None

# FAERS' codes, with the words and the ICH E2B numbers that other sources have for them.
_ROLES = {
    "PS": r"ps|primary.*",
    "SS": r"ss|secondary.*",
    "C": r"c|2|concomitant.*|not suspect.*|併用薬",
    "I": r"i|3|interact.*|相互作用",
    "DN": r"dn|n|4|(drug )?not administered",
}
_SUSPECT = r"s|1|suspect.*|被疑薬"
#: The roles by falling suspicion, where "S" is a suspect of no stated rank.
RANKED_ROLES = {code: _ROLES.get(code, _SUSPECT) for code in ("PS", "SS", "S", "I", "C", "DN")}
#: Whether the reaction abated once the drug was stopped.
DECHALLENGES = {
    "positive": r"y|yes|pos.*",
    "negative": r"n|no|neg.*",
    "does not apply": r"d|does.*",
}


def check_roles(roles: Roles) -> list[str] | None:
    if roles is None:
        return None
    given = roles.split(",") if isinstance(roles, str) else roles
    codes = [str(code).strip().upper() for code in given]
    if not codes or not set(codes) <= set(_ROLES):
        raise ValueError(f"roles must be among {', '.join(_ROLES)}; got {roles!r}")
    return codes


def has_role(roles: pd.Categorical[str], wanted: list[str]) -> NDArray[np.bool_]:
    """A source that does not rank its suspects has them under both "PS" and "SS"."""
    if not np.any(roles != ""):
        raise ValueError("these files do not give the drugs' roles")
    words = [_ROLES[code] for code in wanted] + ([_SUSPECT] if {"PS", "SS"} & {*wanted} else [])
    pattern = re.compile("|".join(words))
    return convert(roles, lambda text: bool(pattern.fullmatch(fold(text))), bool)


def ranks(texts: pd.Categorical[str], wordings: dict[str, str]) -> NDArray[np.int8]:
    """The position of each text's wording, or else the number of wordings."""

    def rank(text: str) -> int:
        fits = (bool(re.fullmatch(words, fold(text))) for words in wordings.values())
        return [*fits, True].index(True)

    return convert(texts, rank, np.int8)


def active_ingredients(
    products: pd.Categorical[str], ingredients: pd.Categorical[str]
) -> tuple[pd.Categorical[str], set[str]]:
    """Each line's ingredient, or else its product, and the keys of the products that stand in."""
    n_ingredients = len(ingredients.categories)
    # The FDA marks some product names with a final full stop.
    texts = [*ingredients.categories, *(text.rstrip(". ") for text in products.categories)]
    key, keys = pd.factorize(np.array([fold(text) for text in texts], object))
    is_name = np.array([text not in NO_NAME for text in keys], bool)
    spelling = np.unique(key, return_index=True)[1]
    product_key, ingredient_key = key[n_ingredients:][products.codes], key[ingredients.codes]
    given = is_name[ingredient_key]

    # A name stands for the ingredient that it has most often, or for itself.
    pairs, uses = np.unique(
        product_key[given] * len(keys) + ingredient_key[given], return_counts=True
    )
    usual = pairs[np.lexsort((-uses, pairs // len(keys)))]
    names, first = np.unique(usual // len(keys), return_index=True)
    named, lookup = is_name[names], spelling.copy()
    lookup[names[named]] = spelling[usual[first][named] % len(keys)]

    chosen = np.where(given, ingredients.codes, lookup[product_key])
    return in_use(categorical(texts, chosen)), set(keys[lookup >= n_ingredients])
