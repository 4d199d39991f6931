"""What a network's pairs are taken to follow: the family, its priors and the nodes' effects."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import gammaln

from gingham import _core
from gingham._blocks.families import Family, Poisson
from gingham._blocks.network import exposure
from gingham._blocks.network.links import Links
from gingham._blocks.settings import PROPORTION_PRIOR
from gingham._blocks.table_model import Floats, TableModel

#: Poisson blocks have exponential priors, whose means are so many times the network's own.
BETWEEN, WITHIN = 0.5, 4.0


@dataclass(frozen=True)
class Law:
    #: The family, with the prior of the blocks between two groups, and of those within one.
    between: Family
    within: Family
    directed: bool
    #: If degrees are corrected for, each node's effect as a source and as a target.
    effects: Floats | None = None
    #: See `exposure`.
    censored: bool = False
    #: If there is a family for the links' weights, the first two say only which pairs are linked.
    weights: Family | None = None

    @property
    def model(self) -> _core.Model:
        families = filter(None, [self.between, self.within, self.weights])
        tables = [TableModel(family, 1, False, False) for family in families]
        return _core.Model(tables, PROPORTION_PRIOR)

    @property
    def dispersion(self) -> float:
        return self.between.settings.get("dispersion", 1.0)

    def effects_or_ones(self, n_nodes: int) -> Floats:
        return np.ones((2, n_nodes)) if self.effects is None else self.effects

    def expected(self, means: Floats, sources: Any, targets: Any) -> Floats:
        """The expected values of pairs, from the means of their blocks."""
        if self.effects is None:
            return means
        # A node with no link yet may still get one.
        effects = self.effects.clip(min=self.effects.min(where=self.effects > 0, initial=1) / 2)
        rates = effects[0][sources] * effects[1][targets]
        if not self.censored:
            return means * rates
        # The chance p at which p = mean * ((1 - p) * rate + p * exposure until linked).
        return np.minimum(means * rates / (1 + means * (rates - exposure.until_linked(rates))), 1)

    def graph(self, links: Links) -> _core.Graph:
        effects, directions = self.effects_or_ones(links.n_nodes), []
        for way, ends in [(links, effects), (links.reversed, effects[::-1])][: 1 + self.directed]:
            # Centred features are not zero at zero.
            values = way.with_stored_zeros() if self.between.settings.get("centre") else way.values
            corrections = exposure.corrections(way, ends, self.censored)
            directions.append((values, corrections, ends[0] * (not way.lists_observed), ends[1]))
        return _core.Graph(self.model, directions)

    def constant(self, links: Links) -> float:
        """The part of the log-likelihood that no label changes."""
        if not self.between.counts_events:
            return 0.0
        rates = exposure.products(links.values, self.effects_or_ones(links.n_nodes))
        if self.censored:
            # With it, a link's term is the log of its chance wherever its block's ratio is 1.
            terms = np.log(-np.expm1(-rates)) + exposure.until_linked(rates)
        else:
            counts = links.values.data / self.dispersion
            unit = 1 if self.effects is None else self.dispersion
            terms = counts * np.log(rates / unit) - gammaln(counts + 1)
        return float(terms.sum() if self.directed else terms.sum() / 2)


def poisson_law(
    links: Links, degree_corrected: bool, dispersion: float = 1.0, censored: bool = False
) -> Law:
    effects = exposure.fitted_effects(links, censored) if degree_corrected else None
    mean = 1.0 if degree_corrected else (links.values.sum() / dispersion or 1) / links.n_observed
    between, within = (
        Poisson((1.0, float(1 / (times * mean))), degree_corrected, dispersion)
        for times in (BETWEEN, WITHIN)
    )
    return Law(between, within, links.directed, effects, censored)
