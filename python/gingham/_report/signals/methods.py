"""A paragraph of methods, for a paper to start from."""

from __future__ import annotations

from collections.abc import Iterator

import pandas as pd

from gingham import pharmacovigilance as pv
from gingham._base.words import count
from gingham._core import VERSION
from gingham.pharmacovigilance._periods import Periods, has_years
from gingham.pharmacovigilance._study import Study

_ON_TABLES = {
    "organ_classes": "Each term was assigned to its primary system organ class in MedDRA.",
    "onset": "Time to onset ran from the first dose to the event, where both dates were complete "
    "and in that order.",
    "subgroups": "Subgroups were compared within themselves, without correction, and reports that "
    "lacked a subgroup's variable were left out of it.",
}
_IN_WORDS = {"long reports": "number of effects"}
_CAVEAT = "Disproportionate reporting does not measure risk, nor show that a drug causes an effect."


def methods(
    study: Study, pairs: pd.DataFrame, read: pv.Reports, steps: dict[str, int], tables: set[str]
) -> str:
    """`read` are the reports before the `steps` that narrowed them. `tables` are the dossier's."""
    sentences = [*_data(study, read, steps), *_exposure(study, pairs, read), *_tests(pairs)]
    sentences += [sentence for name, sentence in _ON_TABLES.items() if name in tables]
    return " ".join([*sentences, _CAVEAT])


def _data(study: Study, read: pv.Reports, steps: dict[str, int]) -> Iterator[str]:
    kind = read._reading.source.kind.partition(" by ")[0] if read._reading else "tables"
    origin = "" if kind == "tables" else f" from {kind}"
    if read._reading and kind == "FAERS":
        origin += f" (the files of {_span(list(read._reading.source.batches))})"
    if has_years(read.info):
        periods = Periods.of(read.info)
        ends = pd.Series(periods.numbers).agg(["min", "max"])
        verb = "dated" if kind == "tables" else "first received"
        origin += f", {verb} {_span(list(map(periods.label, ends)))}"
    yield f"We analysed {count(len(read), 'spontaneous report')}{origin}, with gingham {VERSION}."
    if read.dropped:
        reasons = "; ".join(f"{reason}: {n:,}" for reason, n in read.dropped.items())
        yield f"Others had been left out ({reasons})."
    if steps:
        yield f"The analysis kept to the {len(study.reports):,} that met: {'; '.join(steps)}."
    n_duplicates = int(study.reports.duplicates().sum())
    use = "counted" if study.options.get("count_duplicates") else "left out of the adjusted ratios"
    yield (
        f"Probable duplicates ({n_duplicates:,}), which matched an earlier report in drugs, "
        f"effects and patient in more detail than chance explains, were {use}."
    )


def _span(periods: list[str]) -> str:
    return " to ".join(dict.fromkeys([periods[0], periods[-1]]))


def _exposure(study: Study, pairs: pd.DataFrame, read: pv.Reports) -> Iterator[str]:
    roles = read._reading and read._reading.roles
    role = f"in the role {' or '.join(roles)}" if roles else "in any role"
    others = " or ".join(map(str, study.comparators))
    yield (
        "Drugs were reduced to their active moieties, and combinations counted towards each "
        f"ingredient. Reports that named {pairs.attrs['drug']} {role} were compared with "
        + (
            f"those that named {others}; reports of both were left out."
            if others
            else "all others."
        )
    )
    if roles:
        yield "Drugs in other roles were adjusted for, but not tested."
    if study.options.get("groups") is not None:
        yield "Groups of terms were tested beside the single terms; a report counted once in each."


def _tests(pairs: pd.DataFrame) -> Iterator[str]:
    about = pairs.attrs
    adjusted_for = ", ".join(_IN_WORDS.get(name, name) for name in about["adjusted_for"])
    yield (
        "For each effect we give the reporting odds ratio (ROR) and the information component "
        "(IC), unadjusted and with 95% limits, and the ratio of observed to expected cases under "
        f"a Poisson model adjusted for {adjusted_for}."
    )
    correction = (
        f"at the one-sided {100 * about['fdr']:g}% level, as a single test"
        if about["n_tests"] == 1
        else f"at a false discovery rate of {100 * about['fdr']:g}% over {about['n_tests']:,} "
        "tests (Benjamini and Hochberg)"
    )
    yield (
        f"A signal needed {count(about['min_cases'], 'case')} and an adjusted ratio above "
        f"{about['min_ratio']:g}, {correction}. Other pairs with as many cases and a 95% interval "
        "above 1 are called possible signals."
    )
