"""The last step of every reader: from mentions of names to `Reports`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import NDArray

from gingham.pharmacovigilance._names import NO_NAME, fold
from gingham.pharmacovigilance._reports import Reports
from gingham.pharmacovigilance.readers.ingredients import active_ingredients, has_role
from gingham.pharmacovigilance.readers.mentions import Drugs, Mentions, categorical, mentioned
from gingham.pharmacovigilance.readers.notes import Notes
from gingham.pharmacovigilance.readers.vocabulary import Vocabulary

Mask = NDArray[np.bool_]


class Encoded(NamedTuple):
    """Mentions as positions in `names`; -1 for those that are left out."""

    rows: NDArray[Any]
    codes: NDArray[Any]
    names: pd.Index[Any]


class Sieve:
    """Which reports are still kept, and how many were dropped for each reason."""

    def __init__(self, n_reports: int) -> None:
        self.kept = np.ones(n_reports, bool)
        self.dropped: dict[str, int] = {}

    def drop(self, reason: str, unwanted: Mask) -> None:
        if number := int((self.kept & unwanted).sum()):
            self.dropped[reason] = number
            self.kept &= ~unwanted

    def lacking(self, rows: NDArray[np.intp]) -> Mask:
        return ~mentioned(rows, len(self.kept))


def assemble(
    info: pd.DataFrame,
    drugs: Drugs,
    effects: Mentions,
    vocabulary: Vocabulary,
    notes: Notes,
    *,
    unwanted: Mapping[str, Mask] | None = None,
    roles: list[str] | None = None,
    by_ingredient: bool = False,
) -> Reports:
    """The reports of `info` that have a drug and an effect, with the others counted by reason."""
    sieve = Sieve(len(info))
    for reason, mask in (unwanted or {}).items():
        sieve.drop(reason, mask)
    names, unmapped = drugs.products, set[str]()
    if by_ingredient:
        names, unmapped = active_ingredients(drugs.products, drugs.ingredients)
    wanted = sieve.kept[drugs.rows]
    if roles is not None:
        wanted &= has_role(drugs.roles, roles)
        only_others = sieve.lacking(drugs.rows[wanted]) & ~sieve.lacking(drugs.rows)
        sieve.drop(f"no drug in the role {' or '.join(roles)}", only_others)
    mentions = {
        "drug": Mentions(drugs.rows, names).where(wanted),
        "effect": effects.where(sieve.kept[effects.rows]),
    }
    drug, effect = _encode(mentions, vocabulary, sieve, notes)
    if not sieve.kept.any():
        why = "".join(f"; {n:,} dropped: {reason}" for reason, n in sieve.dropped.items())
        raise ValueError(f"no report has both a drug and an effect{why}")

    (X, drug), (Y, effect) = _indicator(drug, sieve.kept), _indicator(effect, sieve.kept)
    info = info[sieve.kept]
    for name in {"year", "quarter"} & set(info.columns):
        if info[name].notna().all():
            info = info.astype({name: int})
    indications = _indications(drugs.indications, wanted, drug, vocabulary)
    reports = Reports(X, Y, drug.names, effect.names, info, indications)
    reports.dropped, reports.notes = sieve.dropped, notes.lines()
    if unmapped:
        unmapped -= {*vocabulary.synonyms, *map(fold, vocabulary.synonyms.values())}
        uses = pd.Series(X.sum(0), reports.drug_names, name="reports")
        uses = uses[[fold(name) in unmapped for name in uses.index]]
        reports.unmapped = uses.sort_values(ascending=False, kind="stable")
    return reports


def _encode(
    mentions: Mapping[str, Mentions], vocabulary: Vocabulary, sieve: Sieve, notes: Notes
) -> list[Encoded]:
    """Each kind's names as codes. Drops the reports that are left without one."""
    spellings = {kind: vocabulary.spellings(names) for kind, (_, names) in mentions.items()}
    stopped = vocabulary.review(pd.concat(spellings.values()), notes)
    encoded = []
    for kind, (rows, typed) in mentions.items():
        codes, names = vocabulary.encode(spellings[kind], stopped)
        blank = spellings[kind]["key"].isin(NO_NAME).to_numpy()
        sieve.drop(f"no {kind}", sieve.lacking(rows[~blank[typed.codes]]))
        codes = codes[typed.codes]
        sieve.drop(f"every {kind} is on the stop list", sieve.lacking(rows[codes >= 0]))
        encoded.append(Encoded(rows, codes, names))
    return encoded


def _indicator(mentions: Encoded, kept: Mask) -> tuple[sp.csr_array, Encoded]:
    """The 0/1 table of the kept reports and the names that they use, and the mentions' cells."""
    valid = kept[mentions.rows] & (mentions.codes >= 0)
    used = mentioned(mentions.codes[valid], len(mentions.names))
    rows = (np.cumsum(kept, dtype=np.int32) - 1)[mentions.rows]
    codes = np.where(valid, (np.cumsum(used, dtype=np.int32) - 1)[mentions.codes], -1)
    cells = np.ones(valid.sum(), bool), (rows[valid], codes[valid])
    return sp.csr_array(cells, (kept.sum(), used.sum())), Encoded(rows, codes, mentions.names[used])


def _indications(
    indications: Mentions, wanted: Mask, drugs: Encoded, vocabulary: Vocabulary
) -> pd.DataFrame | None:
    """The indications of the `wanted` mentions of drugs, which `drugs` encodes."""
    if not len(indications.rows):
        return None
    indications = indications.where(wanted[indications.rows])
    mention = (np.cumsum(wanted) - 1)[indications.rows]
    codes, names = vocabulary.encode(vocabulary.spellings(indications.names), set())
    codes = codes[indications.names.codes]
    valid = (drugs.codes[mention] >= 0) & (codes >= 0)
    columns = {
        "report": drugs.rows[mention[valid]],
        "drug": categorical(drugs.names, drugs.codes[mention[valid]]),
        "indication": categorical(names, codes[valid]),
    }
    return pd.DataFrame(columns)
