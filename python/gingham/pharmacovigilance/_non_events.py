"""Terms that are coded as effects but describe no reaction. They are known by their wording."""

from __future__ import annotations

import re
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from gingham.pharmacovigilance._names import fold

_PRODUCT = r"\b(drug|dose|dosage|product|device|vaccine|vaccination|medication|administ\w+)\b"
_MISTAKE = r"\b(wrong|incorrect|inappropriate|expired|extra|contraindicated|omission|omitted)\b"
_WORDINGS = (
    # A test that found nothing, or that was merely done.
    r"(?<!\bgram) (normal|negative)$|^normal (?!pressure)",
    r"\b(test|tests|count|culture|analysis|examination|scan|imaging|serology|investigation)$",
    r"(cardio|encephalo|myo|angio|tomo|veno|audio|mammo)gram$|\bx-ray\b(?!.* abnormal)",
    r"^(biopsy|ultrasound|computerised tomogram|.*resonance imaging)\b(?!.* (abnormal|positive))",
    # A mistake in giving the product, or a fault in it.
    rf"{_MISTAKE}.*{_PRODUCT}|{_PRODUCT}.*{_MISTAKE}",
    rf"{_PRODUCT}.* (error|issue|confusion|complaint|misuse|malfunction|leakage)\b",
    r"off.label|unapproved|underdose|accidental overdose|^overdose$|noncompliance|^interchange of",
    # An exposure, with no word of harm.
    r"\bexposure (during|before|via|to)\b|^(accidental|occupational) exposure",
    # No benefit, or nothing at all.
    r"\bineffective\b|(vaccination|treatment|therapy) (failure|non.responder)|lack of eff",
    r"^no (adverse|therapeutic|drug effect|reaction)|^unevaluable event$",
    r"(therapeutic|drug) .*(effect|response) (decreased|incomplete|delayed|shortened)",
)
_NON_EVENT = re.compile("|".join(_WORDINGS))
_PROGRESSION = re.compile(
    r"\b(progression|relapse|metastatic|refractory)$|^metastas[ie]s\b|^(disease|tumour) recurrence"
    r"|\b(cancer|carcinoma|neoplasm|\w+oma|leukaemia|malignant) recurrent$"
    r"|^(condition|concomitant disease) aggravated$|^(disease|underlying disease) (complic|worsen)"
)


def are_non_events(names: Iterable[object]) -> NDArray[np.bool_]:
    return np.array([_NON_EVENT.search(fold(name)) is not None for name in names], bool)


def are_progressions(names: Iterable[object]) -> NDArray[np.bool_]:
    """The terms which say that the patient's illness went on, spread or came back."""
    return np.array([_PROGRESSION.search(fold(name)) is not None for name in names], bool)
