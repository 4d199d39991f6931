"""What a network's pairs are taken to follow: the family, its priors and the nodes' effects."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import gammaln

from gingham import _core
from gingham._blocks.families import Family, Poisson
from gingham._blocks.network import exposure
from gingham._blocks.network.links import Links
from gingham._blocks.network.weights import Scores
from gingham._blocks.settings import PROPORTION_PRIOR
from gingham._blocks.table_model import Floats, TableModel, ratio


@dataclass(frozen=True)
class NetworkModel:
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
    #: What stands in for the weights, if they are not taken as they are.
    scores: Scores | None = None
    #: Whether all the blocks between groups are one block: the planted partition model.
    pooled: bool = False
    #: The correlation of a pair's two directions around the blocks; see `reciprocity`.
    reciprocity: float = 0.0

    @property
    def core(self) -> _core.Network:
        families = filter(None, [self.between, self.within, self.weights])
        tables = [TableModel(family, 1, False, False) for family in families]
        model = _core.Model(tables, PROPORTION_PRIOR)
        return _core.Network(model, self.directed, self.pooled, self.pair_weight)

    @property
    def pair_weight(self) -> float:
        return 1 / (1 + abs(self.reciprocity))

    @property
    def dispersion(self) -> float:
        return self.between.settings.get("dispersion", 1.0)

    def effects_or_ones(self, n_nodes: int) -> Floats:
        return np.ones((2, n_nodes)) if self.effects is None else self.effects

    def seen(self, links: Links) -> Links:
        """The links with the values that the families describe."""
        return self.scores.of(links, zeros=self.weights is None) if self.scores else links

    def with_priors_for(self, statistics: Floats) -> NetworkModel:
        """Exponential priors with the mean rate within a group, and the rate between all groups.

        The smaller a community, the higher its rate, so no fixed prior suits every network. One
        more block, or link, at the network's own rate keeps each mean finite and above zero.
        """
        if not self.between.counts_events:
            return self
        exposures = statistics[..., 0] / (1 if self.effects is None else self.dispersion)
        counts = statistics[..., 1] / self.dispersion
        overall = (counts.sum() + 1) / (exposures.sum() + 1)
        within = np.append(ratio(counts.diagonal(), exposures.diagonal()), overall).mean()
        count, exposed = (part.sum() - part.trace() for part in (counts, exposures))
        means = (count + 1) / (exposed + 1 / overall), within
        families = [replace(self.between, prior=(1.0, float(1 / mean))) for mean in means]
        return replace(self, between=families[0], within=families[1])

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

    def graph(self, seen: Links) -> _core.Graph:
        effects, directions = self.effects_or_ones(seen.n_nodes), []
        for way, ends in [(seen, effects), (seen.reversed, effects[::-1])][: 1 + self.directed]:
            # Centred features are not zero at zero.
            values = way.with_stored_zeros() if self.between.settings.get("centre") else way.values
            corrections = exposure.corrections(way, ends, self.censored)
            directions.append((values, corrections, ends[0] * (not way.lists_observed), ends[1]))
        return _core.Graph(self.core, directions)

    def constant(self, links: Links) -> float:
        """The part of the log-likelihood that no label changes."""
        if not self.between.counts_events:
            return 0.0
        effects = self.effects_or_ones(links.n_nodes)
        if self.censored:
            # With it, a link's term is the log of its chance wherever its block's ratio is 1.
            terms = exposure.products(
                links.values, effects, lambda r: np.log(-np.expm1(-r)) + exposure.until_linked(r)
            )
        else:
            rates = exposure.products(links.values, effects)
            counts = links.values.data / self.dispersion
            unit = 1 if self.effects is None else self.dispersion
            terms = counts * np.log(rates / unit) - gammaln(counts + 1)
        return float(terms.sum() * (self.pair_weight if self.directed else 0.5))

    def notes(self) -> list[str]:
        """What was chosen, in sentences."""
        notes = [f"The network is {'directed' if self.directed else 'undirected'}."]
        if self.reciprocity:
            notes.append(
                f"A pair's two directions have a correlation of {self.reciprocity:.2g}, "
                f"so each counts as {self.pair_weight:.2g} of an observation."
            )
        if self.scores:
            links = "which pairs are linked, and " if self.weights else ""
            notes.append(f"The search saw {links}the {self.scores.scale} of the weights.")
        elif self.between.counts_events and not self.censored:
            notes.append("The weights are taken as counts.")
        if self.effects is not None:
            notes.append("Nodes are grouped by whom they link to, allowing for their degrees.")
        if self.dispersion != 1:
            notes.append(f"The variance is {self.dispersion:.3g} times the mean.")
        if self.pooled:
            notes.append("Groups differ in the links inside them, and are alike in those between.")
        return notes


def poisson_model(
    links: Links, degree_corrected: bool, dispersion: float = 1.0, censored: bool = False
) -> NetworkModel:
    """Its priors are yet to be fitted to a partition."""
    effects = exposure.fitted_effects(links, censored) if degree_corrected else None
    family = Poisson((1.0, 1.0), degree_corrected, dispersion)
    return NetworkModel(family, family, links.directed, effects, censored)
