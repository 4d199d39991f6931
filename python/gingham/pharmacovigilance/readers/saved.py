"""Reports as the fields of a saved file, laid out in docs/saved-models.md.

A file holds the reports as they are, and the lines that they were made of. Later files are added to
those lines, so the result is that of reading every file afresh.
"""

from __future__ import annotations

import re
import zipfile
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from gingham._io.archive import read_archive
from gingham._io.files import FileError, reading
from gingham.pharmacovigilance._reports import Named, Reports
from gingham.pharmacovigilance.readers.batches import Batch, Reading, Source
from gingham.pharmacovigilance.readers.mentions import Drugs, Mentions
from gingham.pharmacovigilance.readers.notes import Notes
from gingham.pharmacovigilance.readers.vocabulary import Vocabulary

Record = dict[str, Any]

_PLAIN_FIELDS = "uses", "products", "notes", "dropped", "unmapped"
_DRUG_TEXTS = "products", "ingredients", "roles", "dechallenges"


def is_saved(path: Path) -> bool:
    """Whether gingham wrote a file, or its name says so."""
    if path.suffix == ".gingham":
        return True
    if not zipfile.is_zipfile(path):
        return False
    with reading(path), zipfile.ZipFile(path) as archive:
        return archive.namelist()[:1] == ["manifest.json"]


def read_saved(path: Path) -> Reports:
    state = read_archive(path).state
    if "reports" not in state:
        raise FileError.at(path, None, "holds a model, not reports; those are in reports.gingham")
    with reading(path, "saved reports"):
        return restore_reports(state["reports"])


def record_reports(reports: Reports) -> Record:
    return {
        "drugs": _record_table(reports.drugs, reports.drug_names),
        "effects": _record_table(reports.effects, reports.effect_names),
        "other_drugs": _record_table(*reports.other_drugs),
        "info": _record_info(reports.info),
        "indications": reports.indications,
        **{name: getattr(reports, name) for name in _PLAIN_FIELDS},
        "reading": reports._reading and _record_reading(reports._reading),
    }


def restore_reports(record: Record) -> Reports:
    drugs, effects = _restore_table(record["drugs"]), _restore_table(record["effects"])
    info, indications = _restore_info(record["info"]), record["indications"]
    reports = Reports(drugs.table, effects.table, drugs.names, effects.names, info, indications)
    reports.other_drugs = _restore_table(record["other_drugs"])
    for name in _PLAIN_FIELDS:
        setattr(reports, name, record[name])
    reports._reading = record["reading"] and _restore_reading(record["reading"])
    return reports


def _record_table(table: sp.csr_array, names: pd.Index[Any]) -> Record:
    return {"starts": table.indptr, "columns": table.indices, "names": names}


def _restore_table(record: Record) -> Named:
    starts, columns, names = record["starts"], record["columns"], record["names"]
    ones = np.ones(len(columns), np.int32)
    table = sp.csr_array((ones, columns, starts), (len(starts) - 1, len(names)))
    table.check_format(full_check=True)
    return Named(table, names)


def _record_info(info: pd.DataFrame) -> Record:
    """Columns of text are kept as codes, which take a fraction of the time and space."""
    texts = [name for name, column in info.items() if column.dtype == object]
    coded = {name: pd.Categorical.from_codes(*pd.factorize(info[name])) for name in texts}
    return {"frame": pd.DataFrame(dict(info.items()) | coded, copy=False), "texts": texts}


def _restore_info(record: Record) -> pd.DataFrame:
    info = record["frame"]
    for name in record["texts"]:
        labels = np.append(info[name].cat.categories.to_numpy(object), np.array(None))
        info[name] = pd.Series(labels[info[name].cat.codes], info.index, object)
    return info


def _record_reading(how: Reading) -> Record:
    source, vocabulary, roles = how
    stop_lists = [
        [entry if isinstance(entry, str) else (entry.pattern, entry.flags) for entry in entries]
        for entries in vocabulary.stop_lists
    ]
    return {
        "kind": source.kind,
        "batches": {period: _record_batch(batch) for period, batch in source.batches.items()},
        "deleted": source.deleted,
        "synonyms": vocabulary.synonyms,
        "stop_lists": stop_lists,
        "roles": roles,
    }


def _restore_reading(record: Record) -> Reading:
    batches = {period: _restore_batch(batch) for period, batch in record["batches"].items()}
    vocabulary = Vocabulary(None, None, None)
    vocabulary.synonyms = record["synonyms"]
    vocabulary.stop_lists = [
        [entry if isinstance(entry, str) else re.compile(*entry) for entry in entries]
        for entries in record["stop_lists"]
    ]
    return Reading(Source(record["kind"], batches, record["deleted"]), vocabulary, record["roles"])


def _record_batch(batch: Batch) -> Record:
    info, drugs, effects, notes, dropped = batch
    texts = {name: getattr(drugs, name) for name in _DRUG_TEXTS}
    return {
        "info": _record_info(info),
        "drugs": pd.DataFrame({"rows": drugs.rows, **texts, "starts": drugs.starts}, copy=False),
        "indications": pd.DataFrame(drugs.indications._asdict(), copy=False),
        "effects": pd.DataFrame(effects._asdict(), copy=False),
        "remarks": list(map(str, notes.remarks)),
        "faults": {str(kind): (n, notes.examples[kind]) for kind, n in notes.counts.items()},
        "dropped": dropped,
    }


def _restore_batch(record: Record) -> Batch:
    indications, effects = (
        Mentions(record[name]["rows"].to_numpy(), record[name]["names"].array)
        for name in ("indications", "effects")
    )
    lines, faults = record["drugs"], record["faults"]
    drugs = Drugs(
        rows=lines["rows"].to_numpy(),
        indications=indications,
        starts=lines["starts"].to_numpy(),
        **{name: lines[name].array for name in _DRUG_TEXTS},
    )
    counts = Counter({kind: n for kind, (n, _) in faults.items()})
    notes = Notes("", record["remarks"], counts, {kind: text for kind, (_, text) in faults.items()})
    return Batch(_restore_info(record["info"]), drugs, effects, notes, record["dropped"])
