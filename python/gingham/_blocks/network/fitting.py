"""From links to a finished fit."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gingham import _core
from gingham._blocks.network.choice import Form, plain_law, usual_form, usual_law
from gingham._blocks.network.dispersion import ALIKE, dispersion_around
from gingham._blocks.network.law import poisson_law
from gingham._blocks.network.links import Links
from gingham._blocks.network.partition import Partition
from gingham._blocks.network.search import Search, Visit


@dataclass(frozen=True)
class Solution:
    #: Of the links as the search saw them, and as they are.
    seen: Partition
    plain: Partition
    form: Form
    #: The part of the log-likelihood that no label changes.
    constant: float

    def relabelled(self, new: NDArray[Any]) -> Solution:
        return replace(self, seen=self.seen.relabelled(new), plain=self.plain.relabelled(new))

    def notes(self) -> list[str]:
        law = self.seen.law
        notes = [f"The network is {'directed' if law.directed else 'undirected'}."]
        if self.form is not Form.AS_GIVEN:
            notes.append(f"The search saw {self.form.value}.")
        if law.effects is not None:
            notes.append("Nodes are grouped by whom they link to, allowing for their degrees.")
        if law.dispersion != 1:
            notes.append(f"The variance is {law.dispersion:.3g} times the mean.")
        return notes


def fit(
    links: Links,
    family: str,
    corrected: bool,
    bounds: tuple[int, int],
    seed: int,
    runtime: _core.Runtime,
) -> tuple[Solution, list[Visit]]:
    plain = law = plain_law(links, family, corrected, runtime)
    form, seen = Form.AS_GIVEN, links
    if family == "auto":
        form = usual_form(links, plain)
        seen = form.of(links)
        law = usual_law(seen, form, plain, corrected, runtime)
    if law.between.counts_events and form is Form.AS_GIVEN and not links.binary:
        best, path = _fit_counts(links, corrected, bounds, seed, runtime)
        plain = best.law
    else:
        best, path = Search(seen, law, bounds, seed, runtime).climb()
    as_given = Partition.of(links, plain, best.labels, runtime)
    return Solution(best, as_given, form, best.law.constant(seen)), path


def _fit_counts(
    links: Links, corrected: bool, bounds: tuple[int, int], seed: int, runtime: _core.Runtime
) -> tuple[Partition, list[Visit]]:
    """Around one group the dispersion takes in the structure too, so it is measured again."""
    one_group = np.zeros(links.n_nodes, np.uint32)
    best = Partition.of(links, poisson_law(links, corrected), one_group, runtime)
    dispersion = dispersion_around(links, best, runtime)
    for _ in range(4):
        law = poisson_law(links, corrected, dispersion)
        best, path = Search(links, law, bounds, seed, runtime).climb(best.labels)
        dispersion = dispersion_around(links, best, runtime)
        if dispersion * ALIKE > law.dispersion:
            break
    return best, path


def refined(solution: Solution, links: Links, count: int, runtime: _core.Runtime) -> Solution:
    """The fitted groups, merged down to `count`, with their nodes moved to suit."""
    search = Search(solution.form.of(links), solution.seen.law, (count, count), 0, runtime)
    best = search.merged(solution.seen)
    plain = Partition.of(links, solution.plain.law, best.labels, runtime)
    return replace(solution, seen=best, plain=plain)
