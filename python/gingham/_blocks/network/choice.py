"""Which law suits a network, and in what form the search should see its weights.

Real weights follow no textbook law, and a model that expects one spends groups on their tails.
So, counts apart, the search sees only their ranks. Results are given in the weights' own units.
"""

from __future__ import annotations

from dataclasses import replace
from enum import Enum
from typing import Any

import numpy as np
from scipy.special import ndtri

from gingham import _core
from gingham._base.tables import InputTable
from gingham._blocks.families import Bernoulli, Categorical, Family, Gaussian, Poisson, family_named
from gingham._blocks.fit import likeliest_family
from gingham._blocks.network.law import Law, poisson_law
from gingham._blocks.network.links import Links
from gingham._blocks.rows.contents import LONGEST_SCALE, Contents, open_tables
from gingham._blocks.table_model import Floats

#: With a larger share of pairs at zero, being linked at all is modelled apart from the weight.
FEW_ZEROS = 0.05
GRADES = 3


class Form(Enum):
    AS_GIVEN = "as given"
    GRADED = "whether each pair is linked, and in which third of the weights"
    SCORED = "the normal scores of the weights"

    def of(self, links: Links) -> Links:
        if self is Form.AS_GIVEN:
            return links
        if self is Form.SCORED:
            values = links.with_stored_zeros()
            values.data = ndtri(_quantiles(values.data))
        else:
            values = links.values.copy()
            grades = 2 * np.floor(GRADES * _quantiles(values.data)) + (values.data > 0)
            values.data = 1.0 + np.unique(grades, return_inverse=True)[1]
        return replace(links, values=values)


def _quantiles(values: Floats) -> Floats:
    """The share of values below each, with ties counting half."""
    _, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    return ((counts.cumsum() - counts / 2) / len(values))[inverse]


def plain_law(links: Links, family: str, corrected: bool, runtime: _core.Runtime) -> Law:
    """The law of the weights as they are."""
    if family == "auto" and links.binary and corrected:
        return poisson_law(links, corrected)
    [contents] = open_tables([InputTable(links.as_table())], "zero", runtime)
    kind = _usual_family(links, contents) if family == "auto" else family_named(family)
    kind.check(contents.profile, fitting=True)
    if kind.counts_events:
        # The prior is worth about one link, in any unit.
        unit = 1.0 if links.binary else float(links.values.data.mean())
        return poisson_law(links, corrected, unit)
    chosen = kind.for_table(contents)
    if chosen.measures and not links.sparse:
        # Centred features keep single-precision scores accurate.
        centred: dict[str, Any] = {"centre": chosen.prior[0]}
        chosen = replace(chosen, **centred)
    return Law(chosen, chosen, links.directed)


def _usual_family(links: Links, contents: Contents) -> type[Family]:
    if links.binary:
        return Bernoulli
    if not contents.profile.negative and (links.sparse or likeliest_family(contents).counts_events):
        return Poisson
    few_levels = len(contents.levels) <= (3 if _has_zeros(links) else LONGEST_SCALE)
    return Categorical if few_levels else Gaussian


def _has_zeros(links: Links) -> bool:
    return links.values.nnz < (1 - FEW_ZEROS) * links.n_observed


def usual_form(links: Links, plain: Law) -> Form:
    if links.binary or (plain.between.counts_events and not links.sparse):
        return Form.AS_GIVEN
    if _has_zeros(links):
        return Form.GRADED
    return Form.SCORED if plain.between.measures else Form.AS_GIVEN


def usual_law(seen: Links, form: Form, plain: Law, corrected: bool, runtime: _core.Runtime) -> Law:
    """The law for the search, of links in that form."""
    if form is Form.SCORED:
        return plain_law(seen, Gaussian.name, corrected, runtime)
    if form is Form.AS_GIVEN and not seen.binary:
        return plain
    present = seen if seen.binary else replace(seen, values=seen.values.sign())
    if corrected:
        law = poisson_law(present, corrected, censored=True)
    else:
        law = plain_law(present, Bernoulli.name, corrected, runtime)
    if seen.binary:
        return law
    grades = np.arange(1, seen.values.data.max() + 1)
    return replace(law, weights=Categorical((Categorical.concentration,), tuple(grades.tolist())))
