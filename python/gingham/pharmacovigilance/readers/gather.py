"""From tables of drugs, effects and patients, joined by the reports' ids, to one batch."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gingham._io.files import FileError
from gingham.pharmacovigilance.readers import cells, fields, patients
from gingham.pharmacovigilance.readers.batches import Batch
from gingham.pharmacovigilance.readers.lines import Lines
from gingham.pharmacovigilance.readers.mentions import Drugs, Mentions
from gingham.pharmacovigilance.readers.notes import Notes


def gather(tables: Sequence[Lines], separator: str | None, notes: Notes) -> Batch:
    named = [lines for lines in tables if lines.axes]
    every_id = np.concatenate([lines.reports.categories.to_numpy(object) for lines in named])
    positions, distinct = pd.factorize(every_id)
    ids = pd.Index(distinct, dtype=object)
    if len(ids) == len(every_id) and len(named[0].axes) == 1:
        here, there = named[-1], named[0]
        examples = f"{here.reports[0]!r} here and {there.reports[0]!r} there"
        cause = f"shares no report with {there.notes.source}; ids look like {examples}"
        raise FileError.at(here.notes.source, None, cause)

    info: dict[str, Any] = {"id": ids}
    drugs, effects, start = [], [], 0
    for lines in tables:
        if lines.axes:
            rows = positions[start:][lines.reports.codes]
            start += len(lines.reports.categories)
        else:
            rows = _described(lines, ids)
        patients.merge(info, patients.describe(lines, rows, len(ids)))
        if "drug" in lines.axes:
            found = cells.drugs_of(lines, separator)
            drugs.append(found._replace(rows=rows[found.rows]))
        if "effect" in lines.axes:
            names, criteria = (
                Mentions(rows[by_line.rows], by_line.names)
                for by_line in cells.effects_of(lines, separator)
            )
            effects.append(names)
            if len(criteria.rows):
                patients.merge(info, fields.stated_outcomes(criteria, len(ids)))
    return Batch(pd.DataFrame(info), Drugs.join(drugs), Mentions.join(effects), notes, {})


def _described(lines: Lines, ids: pd.Index[Any]) -> NDArray[np.intp]:
    """The report of each line of a file of information, or -1."""
    found = ids.get_indexer(lines.reports.categories)
    if not (n_found := int((found >= 0).sum())):
        examples = f"{lines.reports[0]!r} here and {ids[0]!r} in the reports"
        cause = f"names none of the reports; ids look like {examples}"
        raise FileError.at(lines.notes.source, None, cause)
    if n_found < len(ids):
        lines.notes.add(f"describes {n_found:,} of the {len(ids):,} reports")
    return found[lines.reports.codes]
