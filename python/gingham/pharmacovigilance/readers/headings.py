"""What a column holds, by its heading."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import product

from gingham.pharmacovigilance._names import fold

_NUMBER = "(id|no|nr|num|number|key|ref|reference|identifier|identification)"
_SUSPECT = "(all|primary)?(suspect(ed)?(interacting)?)?"
_DRUG = "(drug|(medicinal)?product|vaccine|medication|medicine|med)s?"
_NAMES = "(names?|list|terms?|lab|label|reported(asbeingtaken)?)?"
_EFFECT = "(adverse(drug)?|side)?(effect|event|reaction|symptom|ae|adr)s?"
_PT = "(meddra)?(pt|preferredterm)s?"
_PATIENT = "(patient|pat|pt)?"
_RECEIVED = "(receive[d]?|receipt|recv|report(ed|ing)?|rept|entry|entered|created)"
_DATE = "(date|dt)"
_CRITERION = "(is|serious(ness)?)?"
EVENT_DATE = f"(event|onset){_DATE}|{_DATE}of(event|onset)"
ONSET_DAYS = "(time|days)toonset(in)?(days)?|onsetdays|numdays"

# Each kind's headings, without spaces or punctuation, from the surest to the least sure.
_KINDS = {
    "report": [
        f"primaryid|isr|vaersid|safetyreport{_NUMBER}|eulocalnumber|識別番号",
        f"(report|icsr){_NUMBER}?",
        f"case{_NUMBER}?",
        f"id|.*(report|case|icsr|aer){_NUMBER}",
        f"(patient|subject|u?subj|record|participant){_NUMBER}",
    ],
    "concomitant": [
        f"(all)?(concomitant(notadministered)?|con?){_DRUG}{_NAMES}|(all)?concomitants"
    ],
    "ingredient": [
        f"{_SUSPECT}(product|drug)?(active)?(ingredient|substance)s?{_NAMES}|prodai|医薬品一般名",
        "(drug)?generic(name)?|inn|.*activeingredients?(name)?",
    ],
    "drug": [
        f"{_SUSPECT}{_DRUG}{_NAMES}|vaxtype|suspects",
        "vaxname|(brand|trade)(name)?|医薬品(販売名)?|.*(drug|product|vaccine)names?",
    ],
    "role": [
        "(.*drug|.*product)?role(code?)?|drugcharacteri[sz]ation|druginvolv.*|producttype|医薬品の関与"
    ],
    "indication": ["(drug)?indications?(pt|name|preferredterm)?|indipt|reasonforuse|使用理由"],
    "dechallenge": ["(drug)?dechal(lenge)?(result)?"],
    "start": [f"(drug|therapy|treatment)?start{_DATE}|(vax|vaccination){_DATE}"],
    "effect": [
        f"(all)?({_EFFECT}(list)?)?{_PT}{_NAMES}(eng|event)?|aedecod|有害事象",
        f"(all|meddra)?{_EFFECT}{_NAMES}|meddraterms?",
        ".*(preferredterms?|codedsymptoms)",
    ],
    "age": [
        f"{_PATIENT}(onset)?age(at(onset|event|report))?(in)?(y|yrs?|years?)?|年齢",
        f"{_PATIENT}age(in)?(months?|weeks?|days?)",
        ".*ageat(adverse)?(onset|event|reaction)",
    ],
    "age_unit": [f"{_PATIENT}(onset)?age(units?|code?|uom|u)(eng)?|.*(?<!dos)ageunits?"],
    "age_group": [f"{_PATIENT}age(groups?|grp|bands?|range|category|class)"],
    "sex": [f"{_PATIENT}(sex|gender)(code?|eng)?|gndrcod|性別", ".*gender"],
    "date": [
        f"(init|initial|first)(fda)?{_RECEIVED}?(fda)?{_DATE}|receivedate",
        f"(latest)?(fda|evgateway)?{_DATE}|.*{_RECEIVED}{_DATE}|{_DATE}(of|fdafirst)?{_RECEIVED}+",
        EVENT_DATE,
    ],
    "year": [f"{_RECEIVED}?(year|yr)|year(of)?{_RECEIVED}"],
    "quarter": [f"{_RECEIVED}?(year)?(quarter|qtr)"],
    "serious": ["(is|case)?serious(ness)?(flag|case|report|outcome|eng)?|aeser"],
    "outcome": ["(all|case|patient)?outcomes?|outccode?|seriousnesscriteria", ".*outcomes?"],
    "died": [f"{_CRITERION}(died|death|fatal)"],
    "life_threatening": [f"{_CRITERION}(lifethreatening|lthreat)"],
    "hospitalized": [f"{_CRITERION}hospital(i[sz]ed|i[sz]ation)?"],
    "disabled": [f"{_CRITERION}disab(led?|ling|ility)"],
    "congenital_anomaly": [f"{_CRITERION}(congenitalanomal[iy]|birthdefect)"],
    "other_serious": ["otherserious|seriousnessother"],
}
_PATTERNS = {kind: list(map(re.compile, patterns)) for kind, patterns in _KINDS.items()}
_SERIES = ("drug", "ingredient", "concomitant", "effect")


def letters(heading: object) -> str:
    return re.sub(r"[\W_]", "", fold(heading).replace("#", "no"))


def stem(heading: object) -> str:
    """What "Drug 1" and "Drug 2" have in common."""
    return re.sub(r"\d", "", letters(heading))


def ranked(header: Sequence[str], kind: str) -> list[tuple[int, int]]:
    """The rank and position of each column that may be of this kind, the surest first."""
    simplified = stem if kind in _SERIES else letters
    found = []
    for at, heading in enumerate(header):
        # A remark in brackets may be part of the heading, "Reaction (PT)", or not.
        forms = simplified(heading), simplified(fold(heading).partition("(")[0])
        tries = enumerate(product(_PATTERNS[kind], forms))
        ranks = [rank for rank, (words, form) in tries if words.fullmatch(form)]
        found += [(ranks[0], at)] if ranks else []
    return sorted(found)


def classify(header: Sequence[str]) -> dict[str, list[int]]:
    """For each kind that the header has, the positions of its surest headings."""
    found: dict[str, list[int]] = {}
    for kind in _KINDS:
        taken = {at for columns in found.values() for at in columns}
        if candidates := [(rank, at) for rank, at in ranked(header, kind) if at not in taken]:
            found[kind] = [at for rank, at in candidates if rank == candidates[0][0]]
    return found


def axis_of(heading: object) -> str | None:
    """ "report", "drug" or "effect", if a heading announces one of those."""
    axes = {"report": "report", "drug": "drug", "ingredient": "drug", "effect": "effect"}
    return next((axis for kind, axis in axes.items() if ranked([str(heading)], kind)), None)
