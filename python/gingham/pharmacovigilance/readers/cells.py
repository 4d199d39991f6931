"""The drugs and effects in a table's cells, which may each hold a list."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from gingham._base.advice import option
from gingham.pharmacovigilance._names import NO_NAME, fold
from gingham.pharmacovigilance.readers import fields
from gingham.pharmacovigilance.readers.lines import Lines
from gingham.pharmacovigilance.readers.mentions import (
    Drugs,
    Mentions,
    categorical,
    convert,
    join_categoricals,
    rename,
    repeated,
    spread,
)

# A column's distinct cells are split at once: joined by _CELL_END, with each mark made _ITEM_END.
_CELL_END, _ITEM_END = "\0", "\x1f"
Split = Callable[[str], str]

#: The `separator` that keeps every cell whole.
WHOLE = "none"
# Lists fill a good share of a column's cells; names with a comma are rarer than this.
_COMMON = 0.05

_BREAK = re.compile(r",?\s*(?:<br ?/?>\s*)+", re.IGNORECASE)
_BRACKETED = re.compile(r"(\([^()\0]*\))")
_PRINTED_LIST = re.compile(r"""(?:^|(?<=\0))(?:\[|c\()(['"][^\0]*['"])?[])](?=\0|$)""")
_QUOTED = re.compile(r"""'([^']*)'|"([^"]*)\"""")

# EudraVigilance: "BRAND [SUBSTANCE] (S - indication - action - [dosage])" and
# "Term (duration - outcome - criteria)". Others: "Name - Suspected".
_EV_DRUG = re.compile(r" ?\((S|C|I|N|DN) [-\u2013] (.*?) [-\u2013] ")
_EV_SUBSTANCE = re.compile(r"\[([^\[\]]+)\]$")
_EV_REACTION = re.compile(r"\([^()]{0,40}? [-\u2013] ([^()]{0,60}?) [-\u2013]( [^()]*)?\)$")
_STATED_ROLE = re.compile(r" - ((?:not )?suspect(?:ed)?|concomitant|interact\w+)$", re.IGNORECASE)


def effects_of(lines: Lines, separator: str | None) -> tuple[Mentions, Mentions]:
    """The effects, and any criteria of seriousness written beside them, both by line."""
    rows, items = _items(lines, "effect", separator)
    parsed = [_parse_effect(text) for text in items.categories.tolist()]
    names, criteria = (categorical((parts[k] for parts in parsed), items.codes) for k in (0, 1))
    stated = np.array([parts[1] != "" for parts in parsed], bool)[items.codes]
    return Mentions(rows, names), Mentions(rows, criteria).where(stated)


def _parse_effect(text: str) -> tuple[str, str]:
    match = _EV_REACTION.search(text) if text.endswith(")") else None
    return (text[: match.start()], f"{match[1]};{match[2] or ''}") if match else (text, "")


def drugs_of(lines: Lines, separator: str | None) -> Drugs:
    """The drugs by line."""
    kinds = [kind for kind in ("drug", "ingredient") if kind in lines.columns]
    items = [_items(lines, kind, separator) for kind in kinds]
    if len(kinds) == 2:
        drugs = _with_ingredients(items[0], items[1], len(lines.reports))
    else:
        drugs = _parse_drugs(items[0])
    heading = fold(lines.columns[kinds[0]][0].name)
    if (roles := lines.first("role")) is not None:
        drugs = drugs._replace(roles=roles.array[drugs.rows])
    elif "concomitant" in lines.columns or "suspect" in heading:
        drugs = drugs._replace(roles=rename(drugs.roles, lambda role: role or "suspect"))
    if "indication" in lines.columns:
        drugs = drugs._replace(indications=_by_drug(drugs, _items(lines, "indication", separator)))
    if (dechallenges := lines.first("dechallenge")) is not None:
        drugs = drugs._replace(dechallenges=dechallenges.array[drugs.rows])
    if (starts := lines.first("start")) is not None:
        drugs = drugs._replace(starts=fields.days(starts)[drugs.rows])
    if "concomitant" not in lines.columns:
        return drugs
    others = _parse_drugs(_items(lines, "concomitant", separator))
    others = others._replace(roles=rename(others.roles, lambda role: role or "concomitant"))
    return Drugs.join([drugs, others])


def _parse_drugs(items: Mentions) -> Drugs:
    parsed = [_parse_drug(text) for text in items.names.categories.tolist()]
    names, roles, indications = (
        categorical((parts[k] for parts in parsed), items.names.codes) for k in range(3)
    )
    stated = Mentions(np.arange(len(names)), indications).where(np.asarray(indications != ""))
    return Drugs.named(Mentions(items.rows, names))._replace(roles=roles, indications=stated)


def _parse_drug(text: str) -> tuple[str, str, str]:
    """The name, and the role and the indication where they are written beside it."""
    if match := _EV_DRUG.search(text):
        product = text[: match.start()]
        substance = _EV_SUBSTANCE.search(product)
        return substance[1] if substance else product, match[1], match[2]
    if match := _STATED_ROLE.search(text):
        return text[: match.start()], match[1], ""
    return text, "", ""


def _with_ingredients(products: Mentions, ingredients: Mentions, n_lines: int) -> Drugs:
    """A line's ingredients, or its products if it has none.

    Two lists need not be in one order, so a product goes with an ingredient only where each is
    alone on its line.
    """
    n_products = np.bincount(products.rows, minlength=n_lines)
    n_ingredients = np.bincount(ingredients.rows, minlength=n_lines)
    names = join_categoricals([repeated("", 1), products.names])
    product_of_line = np.zeros(n_lines, np.intp)
    product_of_line[products.rows] = 1 + np.arange(len(products.rows))
    product_of_line[(n_products != 1) | (n_ingredients != 1)] = 0
    given = Drugs.named(Mentions(ingredients.rows, names[product_of_line[ingredients.rows]]))
    lacking = Drugs.named(products.where(n_ingredients[products.rows] == 0))
    return Drugs.join([given._replace(ingredients=ingredients.names), lacking])


def _by_drug(drugs: Drugs, indications: Mentions) -> Mentions:
    """Each indication on a line goes with each drug on it."""
    pairs = pd.merge(
        pd.DataFrame({"line": drugs.rows, "drug": np.arange(len(drugs.rows))}),
        pd.DataFrame({"line": indications.rows, "name": indications.names}),
    )
    names: Any = pairs["name"].array
    return Mentions(pairs["drug"].to_numpy(), names)


def _items(lines: Lines, kind: str, separator: str | None) -> Mentions:
    """The names in the columns of one kind, by line."""
    parts = []
    for cells in lines.columns.get(kind, []):
        texts = _CELL_END.join(
            text.replace(_CELL_END, "") for text in cells.cat.categories.tolist()
        )
        if separator is None:
            split = _find_split(cells, texts, kind in ("effect", "indication"), lines)
        else:
            split = None if separator == WHOLE else partial(_split_at, separator)
        items = Mentions(np.arange(len(cells)), cells.array)
        if split is not None:
            items = _explode(split(texts), cells.cat.codes.to_numpy())
        named = convert(items.names, lambda text: fold(text) not in NO_NAME, bool)
        parts.append(items.where(named))
    return Mentions.join(parts)


def _explode(texts: str, codes: Any) -> Mentions:
    """The items of each line, whose cell is the one at `codes` among `texts`."""
    sizes = np.array([cell.count(_ITEM_END) + 1 for cell in texts.split(_CELL_END)])
    rows, picks = spread(sizes, codes)
    names = categorical(texts.replace(_CELL_END, _ITEM_END).split(_ITEM_END), picks)
    return Mentions(rows, rename(names, lambda item: item.strip(" \t\r\n•,;|")))


def _split_at(mark: str, texts: str) -> str:
    """A mark within brackets is part of a name."""
    parts = _BRACKETED.split(texts)
    parts[::2] = [part.replace(mark, _ITEM_END) for part in parts[::2]]
    return "".join(parts)


def _find_split(cells: pd.Series[Any], texts: str, are_terms: bool, lines: Lines) -> Split | None:
    """How a column joins names, if it does.

    No medical term has a semicolon, but a combination of drugs may; so a column of drugs holds
    lists only if each report has one cell. Commas must also part names that stand elsewhere.
    """
    if "<BR" in texts or "<br" in texts:
        return partial(_BREAK.sub, _ITEM_END)
    if ("['" in texts or '["' in texts or 'c("' in texts) and _PRINTED_LIST.search(texts):
        return partial(_PRINTED_LIST.sub, _printed_items)

    shares = {mark: _share_with(cells, mark) for mark in ";|\n," if mark in texts}
    one_cell = bool(shares) and _has_one_cell_a_report(cells, lines)
    commas = shares.pop(",", 0)
    if one_cell and commas >= _COMMON and commas > max(shares.values(), default=0):
        if _parts_recur(cells, are_terms):
            shares[","] = commas
        else:
            _say_kept_whole(cells, ",", lines)
    if not shares:
        return None
    mark = max(shares, key=lambda mark: shares[mark])
    if are_terms or one_cell:
        lines.notes.add(f"{str(cells.name)[:40]!r} is read as lists, parted by {mark!r}")
        return partial(_split_at, mark)
    if shares[mark] >= _COMMON:
        _say_kept_whole(cells, mark, lines)
    return None


def _share_with(cells: pd.Series[Any], mark: str) -> float:
    return float(convert(cells.array, lambda text: mark in text, bool).mean())


def _say_kept_whole(cells: pd.Series[Any], mark: str, lines: Lines) -> None:
    lines.notes.add(
        f"many names in {str(cells.name)[:40]!r} hold {mark!r} and are kept whole; "
        "if they are lists, give " + option(separator=mark)
    )


def _printed_items(printed: re.Match[str]) -> str:
    """The names in a list as Python or R prints it."""
    return _ITEM_END.join(single or double for single, double in _QUOTED.findall(printed[0]))


def _has_one_cell_a_report(cells: pd.Series[Any], lines: Lines) -> bool:
    filled = np.asarray(cells != "")
    reports, codes = lines.reports.codes[filled], cells.cat.codes.to_numpy()[filled]
    last = np.empty(len(lines.reports.categories), codes.dtype)
    last[reports] = codes
    return len(np.unique(reports[last[reports] != codes])) <= _COMMON * len(last)


def _parts_recur(column: pd.Series[Any], are_terms: bool) -> bool:
    """Whether most parts are names in their own right: for terms, those in several cells.

    Products share parts that are no names, as "INSULIN, HUMAN" and "ALBUMIN, HUMAN" do, but these
    keep their place. So a drug must stand alone, or at different places in different cells.
    """
    lists = [text.casefold().replace(", ", ",").split(",") for text in column.cat.categories]
    uses = np.bincount(column.cat.codes, minlength=len(lists))
    places = Counter(part for _, part in {pair for parts in lists for pair in enumerate(parts)})
    names = {part for part, n_places in places.items() if n_places > 1}
    names |= {parts[0] for parts in lists if len(parts) == 1}
    if are_terms:
        cells = Counter(part for parts in lists for part in parts)
        names |= {part for part, n_cells in cells.items() if n_cells > 1}
    balance = 0
    for parts, weight in zip(lists, uses.tolist(), strict=True):
        if len(parts) > 1:
            balance += weight * (2 * sum(part in names for part in parts) - len(parts))
    return balance > 0
