"""The drugs and effects in a table's cells, which may each hold a list."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from gingham.pharmacovigilance._names import NO_NAME, fold
from gingham.pharmacovigilance.readers.lines import Lines
from gingham.pharmacovigilance.readers.mentions import (
    Drugs,
    Mentions,
    categorical,
    convert,
    join_categoricals,
    rename,
    repeated,
)

Split = Callable[[str], list[str]]

#: The `separator` that keeps every cell whole.
WHOLE = "none"
# Lists fill a good share of a column's cells; names with a comma are rarer than this.
_COMMON = 0.05

_BREAK = re.compile(r",?\s*(?:<br ?/?>\s*)+", re.IGNORECASE)
# A mark within brackets is part of a name.
_MARK = re.compile(r"[;|\n](?![^()]{0,200}\))")
_COMMA = re.compile(r",(?![^()]{0,200}\))")
_PRINTED_LIST = re.compile(r"""\[['"].*['"]\]|c\(".*"\)|\[\]""", re.DOTALL)
_QUOTED = re.compile(r"""'([^']*)'|"([^"]*)\"""")

# EudraVigilance: "BRAND [SUBSTANCE] (S - indication - action - [dosage])" and
# "Term (duration - outcome - criteria)". Others: "Name - Suspected".
_EV_DRUG = re.compile(r" ?\((S|C|I|N|DN) - (.*?) - ")
_EV_SUBSTANCE = re.compile(r"\[([^\[\]]+)\]$")
_EV_REACTION = re.compile(r"\([^()]{0,40}? - ([^()]{0,60}?) -( [^()]*)?\)$")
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
    products = _items(lines, "drug", separator)
    ingredients = _items(lines, "ingredient", separator)
    if "drug" in lines.columns and "ingredient" in lines.columns:
        drugs = _with_ingredients(products, ingredients, len(lines.reports))
    else:
        drugs = _parse_drugs(Mentions.join([products, ingredients]))
    heading = fold(lines.columns.get("drug", lines.columns.get("ingredient", []))[0].name)
    if (roles := lines.first("role")) is not None:
        drugs = drugs._replace(roles=roles.array[drugs.rows])
    elif "concomitant" in lines.columns or "suspect" in heading:
        drugs = drugs._replace(roles=rename(drugs.roles, lambda role: role or "suspect"))
    if "indication" in lines.columns:
        drugs = drugs._replace(indications=_by_drug(drugs, _items(lines, "indication", separator)))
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
    return Drugs(items.rows, names, repeated("", len(names)), roles, stated)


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
    """A line's ingredients, or its products if it has none. Two lists need not be in one order,
    so a product goes with an ingredient only where each is alone on its line.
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
        if separator is None:
            split = _find_split(cells, kind in ("effect", "indication"), lines)
        else:
            split = None if separator == WHOLE else re.compile(re.escape(separator)).split
        items = (
            Mentions(np.arange(len(cells)), cells.array)
            if split is None
            else _explode(cells, split)
        )
        parts.append(
            items.where(convert(items.names, lambda text: fold(text) not in NO_NAME, bool))
        )
    return Mentions.join(parts)


def _explode(cells: pd.Series[Any], split: Split) -> Mentions:
    lists = [split(text) for text in cells.cat.categories.tolist()]
    sizes, codes = np.array([len(items) for items in lists], np.intp), cells.cat.codes.to_numpy()
    rows = np.repeat(np.arange(len(codes)), sizes[codes])
    # Where each line's list starts among all the lists, less where it starts in the result.
    shift = np.cumsum(sizes)[codes] - np.cumsum(sizes[codes])
    picks = shift[rows] + np.arange(len(rows))
    items = categorical((item for items in lists for item in items), picks)
    return Mentions(rows, rename(items, lambda item: item.strip().lstrip("•").strip()))


def _find_split(cells: pd.Series[Any], are_terms: bool, lines: Lines) -> Split | None:
    """How a column joins names, if it does.

    No medical term has a semicolon, but a combination of drugs may; so a column of drugs holds
    lists only if each report has one cell. Commas must also part names that stand elsewhere.
    """
    texts: list[str] = cells.cat.categories.tolist()
    uses = np.bincount(cells.cat.codes, minlength=len(texts))
    every_text = "\0".join(texts)
    if "<br" in every_text.lower():
        return _BREAK.split
    if any(map(_PRINTED_LIST.fullmatch, texts)):
        return _split_printed

    def share_with(marks: str) -> float:
        if not any(mark in every_text for mark in marks):
            return 0
        return uses[[bool(re.search(f"[{marks}]", text)) for text in texts]].sum() / uses.sum()

    if marked := share_with(";|\n"):
        if are_terms or _has_one_cell_a_report(cells, lines):
            lines.notes.add(f"the cells of {cells.name!r:.40} are read as lists")
            return _MARK.split
        if marked >= _COMMON:
            mark = max(";|", key=every_text.count)
            _say_kept_whole(cells, mark, lines)
    elif share_with(",") >= _COMMON and _has_one_cell_a_report(cells, lines):
        if _parts_recur(texts, uses, are_terms):
            lines.notes.add(f"the cells of {cells.name!r:.40} are read as lists, parted by commas")
            return _COMMA.split
        _say_kept_whole(cells, ",", lines)
    return None


def _say_kept_whole(cells: pd.Series[Any], mark: str, lines: Lines) -> None:
    lines.notes.add(
        f"many names in {cells.name!r:.40} hold {mark!r} and are kept whole; "
        f"if they are lists, give `separator={mark!r}`"
    )


def _split_printed(text: str) -> list[str]:
    """A list as Python or R prints it."""
    if not _PRINTED_LIST.fullmatch(text):
        return [text]
    return [single or double for single, double in _QUOTED.findall(text)]


def _has_one_cell_a_report(cells: pd.Series[Any], lines: Lines) -> bool:
    filled = np.asarray(cells != "")
    reports, codes = lines.reports.codes[filled], cells.cat.codes.to_numpy()[filled]
    last = np.empty(len(lines.reports.categories), codes.dtype)
    last[reports] = codes
    return len(np.unique(reports[last[reports] != codes])) <= _COMMON * len(last)


def _parts_recur(texts: list[str], uses: Any, are_terms: bool) -> bool:
    """Whether most parts are names in their own right: alone in a cell, or, for terms, in two.

    Products share parts that are no names: "INSULIN, HUMAN" and "ALBUMIN, HUMAN".
    """
    lists = [{part.strip().casefold() for part in text.split(",")} for text in texts]
    cells = Counter(part for parts in lists for part in parts)
    alone = {part for parts in lists if len(parts) == 1 for part in parts}
    balance = 0
    for parts, weight in zip(lists, uses.tolist(), strict=True):
        if len(parts) > 1:
            names = sum(part in alone or (are_terms and cells[part] > 1) for part in parts)
            balance += weight * (2 * names - len(parts))
    return balance > 0
