"""The last step of every reader: from mentions of names to `Reports`."""

from __future__ import annotations

from collections import Counter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import NDArray

from gingham.pharmacovigilance._names import NO_NAME, fold
from gingham.pharmacovigilance._reports import Named, Reports
from gingham.pharmacovigilance.readers import ingredients
from gingham.pharmacovigilance.readers.batches import Reading, Source
from gingham.pharmacovigilance.readers.mentions import (
    Drugs,
    Mentions,
    categorical,
    mentioned,
    spread,
)
from gingham.pharmacovigilance.readers.vocabulary import Vocabulary

Mask = NDArray[np.bool_]


class Encoded(NamedTuple):
    """Mentions as positions in `names`; -1 for those that are left out."""

    rows: NDArray[Any]
    codes: NDArray[Any]
    names: pd.Index[Any]

    def where(self, mask: Mask) -> Encoded:
        return self._replace(codes=np.where(mask, self.codes, -1))


class Sieve:
    """Which reports are still kept, and how many were dropped for each reason."""

    def __init__(self, n_reports: int) -> None:
        self.kept = np.ones(n_reports, bool)
        self.dropped: dict[str, int] = {}

    def drop(self, reason: str, unwanted: Mask) -> None:
        if number := int((self.kept & unwanted).sum()):
            self.dropped[reason] = number
            self.kept &= ~unwanted

    def lacking(self, rows: NDArray[np.integer]) -> Mask:
        return ~mentioned(rows, len(self.kept))

    def require(self, kind: str, mentions: Encoded, is_named: Mask) -> None:
        """Drops the reports that name no drug, say, or only ones that are left out."""
        self.drop(f"no {kind}", self.lacking(mentions.rows[is_named]))
        left = mentions.rows[mentions.codes >= 0]
        self.drop(f"every {kind} is on the stop list", self.lacking(left))


def assemble(source: Source, vocabulary: Vocabulary, roles: list[str] | None) -> Reports:
    """The reports that have a drug and an effect, with the others counted by reason."""
    (info, drugs, effects, notes, dropped), unwanted = source.joined()
    sieve = Sieve(len(info))
    for reason, mask in unwanted.items():
        sieve.drop(reason, mask)
    written, unmapped = drugs.products, set[str]()
    if source.kind == "FAERS" or np.any(drugs.ingredients != ""):
        written, unmapped = ingredients.active_ingredients(drugs.products, drugs.ingredients)
    is_suspect = np.ones(len(written), bool)
    if roles is not None:
        is_suspect = ingredients.has_role(drugs.roles, roles)
        only_others = sieve.lacking(drugs.rows[is_suspect]) & ~sieve.lacking(drugs.rows)
        sieve.drop(f"no drug in the role {' or '.join(roles)}", only_others)

    moieties = vocabulary.moieties(vocabulary.spellings(written[sieve.kept[drugs.rows]]))
    terms = vocabulary.spellings(effects.names[sieve.kept[effects.rows]])
    stopped = vocabulary.review(pd.concat([moieties, terms]), notes)
    # From here on, a line that names a combination is a mention of each of its moieties.
    sizes = np.bincount(moieties.index, minlength=len(written.categories))
    lines, picks = spread(sizes, written.codes)
    codes, names = vocabulary.encode(moieties, stopped)
    drug, is_suspect = Encoded(drugs.rows[lines], codes[picks], names), is_suspect[lines]
    term_codes, term_names = vocabulary.encode(terms, stopped)
    effect = Encoded(effects.rows, term_codes[effects.names.codes], term_names)
    sieve.require("drug", drug.where(is_suspect), _are_named(moieties)[picks] & is_suspect)
    sieve.require("effect", effect, _are_named(terms)[effects.names.codes])
    if not sieve.kept.any():
        why = "".join(f"; {n:,} dropped: {reason}" for reason, n in sieve.dropped.items())
        raise ValueError(f"no report has both a drug and an effect{why}")

    X, suspect = _indicator(drug.where(is_suspect), sieve.kept)
    Y, effect = _indicator(effect, sieve.kept)
    info = info[sieve.kept]
    indications = _indications(drugs.indications, lines, suspect, vocabulary)
    reports = Reports(X, Y, suspect.names, effect.names, _public(info), indications)
    reports.uses = _uses(X, suspect, drugs, lines, info)
    reports.products = _products(drugs.products[lines], written[lines], suspect)
    if roles is not None:
        reports.other_drugs = _other_drugs(drug, is_suspect, sieve.kept)
    reports.dropped = dict(Counter(sieve.dropped) + Counter(dropped))
    reports.notes = notes.lines()
    reports.unmapped = _unmapped(reports, unmapped, vocabulary)
    reports._reading = Reading(source, vocabulary, roles)
    return reports


def _are_named(spellings: pd.DataFrame) -> Mask:
    return ~spellings["key"].isin(NO_NAME).to_numpy()


def _public(info: pd.DataFrame) -> pd.DataFrame:
    """Without the columns that served only to order versions and to time the onset."""
    working = ["_version", "_version_date", "_event_day", "_days_to_event"]
    whole = [name for name in ("year", "quarter") if name in info and info[name].notna().all()]
    columns = {name: column for name, column in info.items() if name not in working}
    for name, column in columns.items():
        if name in whole:
            columns[name] = column.astype(int)
        elif column.dtype == object:
            columns[name] = column.where(column.notna(), None)
    # The table of all FAERS is gigabytes, so the other columns are not copied.
    return pd.DataFrame({"case" if n == "_case" else n: c for n, c in columns.items()}, copy=False)


def _indicator(mentions: Encoded, kept: Mask) -> tuple[sp.csr_array, Encoded]:
    """The 0/1 table of the kept reports and the names that they use, and the mentions' cells."""
    valid = kept[mentions.rows] & (mentions.codes >= 0)
    used = mentioned(mentions.codes[valid], len(mentions.names))
    rows = (np.cumsum(kept, dtype=np.int32) - 1)[mentions.rows]
    codes = np.where(valid, (np.cumsum(used, dtype=np.int32) - 1)[mentions.codes], -1)
    cells = np.ones(valid.sum(), bool), (rows[valid], codes[valid])
    return sp.csr_array(cells, (kept.sum(), used.sum())), Encoded(rows, codes, mentions.names[used])


def _other_drugs(drug: Encoded, is_suspect: Mask, kept: Mask) -> Named:
    """The drugs that a report names in no role but those that are not tested."""
    taken, cells = _indicator(drug, kept)
    is_suspect = is_suspect & (cells.codes >= 0)
    suspects = is_suspect[is_suspect], (cells.rows[is_suspect], cells.codes[is_suspect])
    others = taken > sp.csr_array(suspects, taken.shape)
    used = np.flatnonzero(others.sum(0))
    return Named(others[:, used].astype(np.int32), cells.names[used].rename("drug"))


def _indications(
    indications: Mentions, lines: NDArray[np.intp], drug: Encoded, vocabulary: Vocabulary
) -> pd.DataFrame | None:
    """A line's indications go with each of its moieties. `lines` has the line of each mention."""
    if not len(indications.rows):
        return None
    stated, mention = spread(np.bincount(lines), indications.rows)
    names = indications.names[stated]
    is_wanted = drug.codes[mention] >= 0
    names, mention = names[is_wanted], mention[is_wanted]
    codes, terms = vocabulary.encode(vocabulary.spellings(names), set())
    codes = codes[names.codes]
    mention, codes = mention[codes >= 0], codes[codes >= 0]
    columns = {
        "report": drug.rows[mention],
        "drug": categorical(drug.names, drug.codes[mention]),
        "indication": categorical(terms, codes),
    }
    return pd.DataFrame(columns)


def _uses(
    table: sp.csr_array, drug: Encoded, drugs: Drugs, lines: NDArray[np.intp], info: pd.DataFrame
) -> pd.DataFrame:
    """A line for each cell of `table`.

    Of a drug's several lines in a report, the gravest role, the earliest start and the product with
    the fewest ingredients count.
    """
    worded = {
        "role": (drugs.roles, ingredients.RANKED_ROLES),
        "dechallenge": (drugs.dechallenges, ingredients.DECHALLENGES),
    }
    worded = {
        name: (texts, words) for name, (texts, words) in worded.items() if np.any(texts != "")
    }
    is_timed = "_event_day" in info and np.isfinite(drugs.starts).any()
    row_of_cell = np.repeat(np.arange(table.shape[0]), np.diff(table.indptr))
    uses: dict[str, Any] = {}
    onset = np.full(table.nnz, np.nan, np.float32)
    n_ingredients = np.bincount(lines).clip(max=np.iinfo(np.int8).max).astype(np.int8)
    has_combinations = len(n_ingredients) < len(lines)
    if worded or is_timed or has_combinations:
        valid, width = drug.codes >= 0, np.int64(table.shape[1])
        keys, lines = drug.rows[valid] * width + drug.codes[valid], lines[valid]
        cells = np.searchsorted(row_of_cell * width + table.indices, keys)
        for name, (texts, words) in worded.items():
            best = np.full(table.nnz, len(words), np.int8)
            np.minimum.at(best, cells, ingredients.ranks(texts, words)[lines])
            best[best == len(words)] = -1
            uses[name] = pd.Categorical.from_codes(best, pd.Index(words, dtype=object))
        if has_combinations:
            uses["ingredients"] = np.full(table.nnz, n_ingredients.max())
            np.minimum.at(uses["ingredients"], cells, n_ingredients[lines])
        if is_timed:
            np.fmin.at(onset, cells, drugs.starts[lines])
            onset = info["_event_day"].to_numpy(np.float32)[row_of_cell] - onset
    if "_days_to_event" in info:
        stated = info["_days_to_event"].to_numpy(np.float32)[row_of_cell]
        onset = np.where(np.isnan(stated), onset, stated)
    if (onset >= 0).any():
        uses["onset_days"] = np.where(onset >= 0, onset, np.nan)
    return pd.DataFrame(uses)


def _products(products: Any, written: Any, drug: Encoded) -> pd.DataFrame:
    """The distinct mentions, with the number of lines that make each."""
    codes = {"product": products.codes, "written": written.codes, "drug": drug.codes}
    sizes = len(products.categories), len(written.categories), len(drug.names)
    keys = np.ravel_multi_index([of[drug.codes >= 0] for of in codes.values()], sizes)
    lines = pd.Series(keys).value_counts(sort=False)
    texts = products.categories, written.categories, drug.names
    found = zip(codes, texts, np.unravel_index(lines.index, sizes), strict=True)
    frame = pd.DataFrame({name: of.to_numpy(object)[at] for name, of, at in found})
    frame["lines"] = lines.to_numpy()
    return frame.sort_values("lines", ascending=False, kind="stable", ignore_index=True)


def _unmapped(reports: Reports, keys: set[str], vocabulary: Vocabulary) -> pd.Series[int]:
    """The numbers of reports of the drugs whose only names are among `keys`."""
    keys = keys - {*vocabulary.synonyms, *map(fold, vocabulary.synonyms.values())}
    if not keys:
        return reports.unmapped
    products = reports.products
    known = products.loc[[fold(name) not in keys for name in products["written"]], "drug"]
    uses = pd.Series(reports.drugs.sum(0), reports.drug_names, name="reports")
    return uses[~uses.index.isin(known)].sort_values(ascending=False, kind="stable")
