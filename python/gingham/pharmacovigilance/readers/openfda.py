"""The drug event records that openFDA serves and offers for download, in JSON."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from gingham._io.files import FileError, reading
from gingham._io.text import read_text
from gingham.pharmacovigilance.readers.lines import Lines
from gingham.pharmacovigilance.readers.mentions import categorical
from gingham.pharmacovigilance.readers.notes import Notes
from gingham.pharmacovigilance.readers.sources import FilePath

SUFFIXES = (".json", ".jsonl", ".ndjson")

# For each kind of column, its field.
_REPORT = {
    "date": "receivedate",
    "serious": "serious",
    "died": "seriousnessdeath",
    "life_threatening": "seriousnesslifethreatening",
    "hospitalized": "seriousnesshospitalization",
    "disabled": "seriousnessdisabling",
    "congenital_anomaly": "seriousnesscongenitalanomali",
    "other_serious": "seriousnessother",
}
_PATIENT = {"age": "patientonsetage", "age_unit": "patientonsetageunit", "sex": "patientsex"}
_DRUG = {
    "drug": "medicinalproduct",
    "ingredient": "activesubstancename",
    "role": "drugcharacterization",
    "indication": "drugindication",
}
_ORIGIN = {"reporter": "reporter", "country": "country"}
_EFFECT = {"effect": "reactionmeddrapt"}
_KEPT = {
    *("results", "safetyreportid", "safetyreportversion"),
    *("patient", "drug", "reaction", "activesubstance"),
    *("primarysource", "qualification", "primarysourcecountry", "occurcountry"),
    *(name for part in (_REPORT, _PATIENT, _DRUG, _EFFECT) for name in part.values()),
}
_SEXES = {"0": "", "1": "M", "2": "F", "9": ""}
# The reporters of ICH E2B, by the codes that FAERS has for them.
_REPORTERS = {"1": "MD", "2": "PH", "3": "HP", "4": "LW", "5": "CN"}
_SPACE = re.compile(r"\s*")

Event = dict[str, Any]


def read_events(
    paths: Sequence[FilePath], encoding: str | None, notes: Notes
) -> tuple[list[Lines], dict[str, int], int]:
    """Tables of drugs, effects and patients; each report's version; and how many are replaced."""
    latest: dict[str, tuple[int, int, Event]] = {}
    n_records = 0
    for path in paths:
        events = list(_events(path, encoding))
        for number, event in enumerate(events, 1):
            key, version = _text(event, "safetyreportid"), _text(event, "safetyreportversion")
            rank = int(version) if version.isdecimal() else 0
            if not key:
                raise FileError.at(path, None, f"record {number} has no 'safetyreportid'")
            if key not in latest or rank >= latest[key][0]:
                latest[key] = rank, number, event
        n_records += len(events)
    ids, numbers = list(latest), np.array([number for _, number, _ in latest.values()])
    patients = [_part(event, "patient") for _, _, event in latest.values()]
    notes = notes.about(paths[0] if len(paths) == 1 else "openFDA's records")

    def lines(by_report: list[list[Event]], names: dict[str, str], axes: list[str]) -> Lines:
        rows = np.repeat(np.arange(len(ids)), [len(items) for items in by_report])
        columns = {}
        for kind, name in names.items():
            texts = categorical(_text(item, name) for items in by_report for item in items)
            if np.any(texts != "") or kind in axes:
                columns[kind] = [pd.Series(texts, numbers[rows], name=name)]
        return Lines(notes, categorical(ids, rows), columns, axes)

    drugs = [[drug | _part(drug, "activesubstance") for drug in _list(p, "drug")] for p in patients]
    described = [
        [event | patient | {"patientsex": _SEXES.get(_text(patient, "patientsex"), "")}]
        for (_, _, event), patient in zip(latest.values(), patients, strict=True)
    ]
    origins = lines([[_origin(event)] for _, _, event in latest.values()], _ORIGIN, [])
    tables = [
        lines(drugs, _DRUG, ["drug"]),
        lines([_list(patient, "reaction") for patient in patients], _EFFECT, ["effect"]),
        lines(described, _PATIENT | _REPORT, []),
    ]
    tables[-1].others = [column for columns in origins.columns.values() for column in columns]
    return tables, {key: rank for key, (rank, _, _) in latest.items()}, n_records - len(ids)


def _events(path: FilePath, encoding: str | None) -> Iterator[Event]:
    """The records of a response, a list, or a file with one of either, or a record, a line."""
    text = read_text(path, encoding or "utf-8").decode()
    # Nine tenths of a download are product labels, which are let go as soon as they are read.
    decoder = json.JSONDecoder(object_hook=lambda d: {key: d[key] for key in d.keys() & _KEPT})
    position, found = 0, False
    while (position := _SPACE.match(text, position).end()) < len(text):  # type: ignore[union-attr]
        with reading(path, "JSON"):
            value, position = decoder.raw_decode(text, position)
        value = value.get("results", [value]) if isinstance(value, dict) else value
        for event in value if isinstance(value, list) else []:
            if isinstance(event, dict) and "patient" in event:
                found = True
                yield event
    if not found:
        raise FileError.at(path, None, "holds none of openFDA's drug event records")


def _text(record: Event, name: str) -> str:
    """openFDA writes an apostrophe as a caret."""
    value = record.get(name)
    return "" if value is None else str(value).strip().replace("^", "'")


def _origin(event: Event) -> Event:
    return {
        "reporter": _REPORTERS.get(_text(_part(event, "primarysource"), "qualification")),
        "country": _text(event, "primarysourcecountry") or _text(event, "occurcountry"),
    }


def _part(record: Event, name: str) -> Event:
    value = record.get(name)
    return value if isinstance(value, dict) else {}


def _list(record: Event, name: str) -> list[Event]:
    value = record.get(name)
    items = value if isinstance(value, list) else [value]
    return [item for item in items if isinstance(item, dict)]
