"""The models that compete for a network, each estimated around a partition of its nodes."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaln, gammaln, log_ndtr

from gingham import _core
from gingham._base.tables import InputTable
from gingham._blocks.families import Bernoulli, Categorical, Family, Gaussian, Poisson, family_named
from gingham._blocks.network.links import Links
from gingham._blocks.network.model import NetworkModel, poisson_model
from gingham._blocks.network.partition import Partition
from gingham._blocks.network.weights import FIXED, block_means, scores_around
from gingham._blocks.rows.contents import LONGEST_SCALE, Contents, open_tables
from gingham._blocks.table_model import Floats, ratio
from gingham._blocks.transforms.margins import cost_of_margins

#: Two estimates of the noise within this factor are taken for the same.
ALIKE = 1.25


@dataclass(frozen=True, eq=False)
class Candidate:
    """A model of the values as they are, with nothing to estimate but its blocks."""

    links: Links
    model: NetworkModel

    def around(self, labels: NDArray[Any], runtime: _core.Runtime) -> NetworkModel:
        return self.model

    def noise(self, model: NetworkModel) -> float:
        """What the evidence for groups is divided by."""
        return model.dispersion / model.pair_weight

    def icl_of_weights(self, partition: Partition) -> float:
        """The ICL of the user's own weights, net of the nodes' effects. Rivals compare by it."""
        model, links = partition.model, self.links
        share = model.pair_weight if model.directed else 0.5
        icl = partition.icl + model.constant(links) + share * self._to_own_weights(partition)
        return icl - self._cost_of_effects(model) * (1 if model.directed else 0.5)

    def _to_own_weights(self, partition: Partition) -> float:
        """What the log-likelihood of the ordered pairs gains if it is that of the given weights."""
        return 0.0

    def _cost_of_effects(self, model: NetworkModel) -> float:
        if model.effects is None:
            return 0.0
        sent, received = (self.links.present if model.censored else self.links).totals
        return cost_of_margins(sent, received / received.sum(), model.dispersion, None)


class Counts(Candidate):
    """Poisson counts, whose variance may be a multiple of their mean."""

    def around(self, labels: NDArray[Any], runtime: _core.Runtime) -> NetworkModel:
        partition = Partition.of(self.links, self.model, labels, runtime)
        weights, (rates, means) = self.links.values.data, self._means(partition)
        # Exposures under squared effects are squared exposures.
        squared = replace(self.model, effects=self.model.effects_or_ones(self.links.n_nodes) ** 2)
        exposures = Partition.of(self.links, squared, labels, runtime).statistics[..., 0]
        found = (weights @ (weights - 2 * means) + (rates**2 * exposures).sum()) / weights.sum()
        dispersion = float(found if found > ALIKE * self.links.step else self.links.step)
        family = Poisson((1.0, 1.0), self.model.effects is not None, dispersion)
        return replace(self.model, between=family, within=family)

    def _means(self, partition: Partition) -> tuple[Floats, Floats]:
        """Of the blocks, and of the linked pairs."""
        rates = ratio(partition.statistics[..., 1], partition.statistics[..., 0])
        by_pair = rates.ravel()[self.links.blocks(partition.labels)]
        return rates, self.model.expected(by_pair, *self.links.ends)

    def _to_own_weights(self, partition: Partition) -> float:
        """Dispersed counts are negative binomial, with the same means and variances."""
        step = self.links.step
        dispersion = partition.model.dispersion / step
        if dispersion == 1:
            return 0.0
        counts, means = self.links.values.data / step, self._means(partition)[1] / step
        # The means of all the pairs add up to the total count.
        scaled = counts / dispersion
        searched = scaled * np.log(means / dispersion) - gammaln(scaled + 1) - scaled
        own = -betaln(counts, means / (dispersion - 1)) - np.log(counts)
        own += counts * (np.log1p(-1 / dispersion) - np.log(dispersion) / (dispersion - 1))
        return float((own - searched).sum())


@dataclass(frozen=True, eq=False)
class Measurements(Candidate):
    """A normal score for the weight of each link and, unless all are, which pairs are linked."""

    corrected: bool

    def around(self, labels: NDArray[Any], runtime: _core.Runtime) -> NetworkModel:
        scores, family = scores_around(self.links, labels, self.corrected)
        if self.links.complete:
            return NetworkModel(family, family, self.links.directed, scores=scores)
        return replace(self.model, weights=family, scores=scores)

    def noise(self, model: NetworkModel) -> float:
        return _variance(model) / model.pair_weight

    def _to_own_weights(self, partition: Partition) -> float:
        """A count has the chance of all that round to it, and the least takes in all below."""
        model, pairs, step = partition.model, self.links.values, self.links.step
        assert model.scores is not None
        scores, deviation = model.seen(self.links).values.data, np.sqrt(_variance(model))
        means = block_means(scores, self.links.blocks(partition.labels))
        searched = -0.5 * ((scores - means) / deviation) ** 2 - np.log(
            deviation * np.sqrt(2 * np.pi)
        )
        centres = means + model.scores.offsets(self.links)
        low, high = (
            (np.log(pairs.data + half) - centres) / deviation for half in (-step / 2, step / 2)
        )
        low[pairs.data < 1.5 * step] = -np.inf
        # Chances are accurate in the lower tail, so those in the upper are mirrored.
        low, high = log_ndtr(np.where(low > 0, [-high, -low], [low, high]))
        return float((high + np.log(-np.expm1(low - high)) - searched).sum())

    def _cost_of_effects(self, model: NetworkModel) -> float:
        """Each strength costs half the log of its links, as in the BIC."""
        strengths = self.corrected * 0.5 * np.log1p(self.links.present.totals).sum()
        return super()._cost_of_effects(model) + strengths


def _variance(model: NetworkModel) -> float:
    return (model.weights or model.within).prior[3] / FIXED


def of_named_family(links: Links, plain: NetworkModel) -> Candidate:
    return (Counts if plain.between.counts_events and not links.binary else Candidate)(links, plain)


def of_presence(links: Links, corrected: bool, runtime: _core.Runtime) -> Candidate:
    """The model of which pairs are linked."""
    present = links.present
    if corrected:
        return Candidate(present, poisson_model(present, corrected, censored=True))
    return Candidate(present, plain_model(present, Bernoulli.name, corrected, runtime))


def of_weights(links: Links, presence: NetworkModel, corrected: bool) -> list[Candidate]:
    """The readings that could have given the weights."""
    measurements = Measurements(links, presence, corrected)
    if not links.holds_counts:
        return [measurements]
    return [Counts(links, poisson_model(links, corrected)), measurements]


def plain_model(links: Links, family: str, corrected: bool, runtime: _core.Runtime) -> NetworkModel:
    """The model of the weights as they are, in whose terms the blocks are described."""
    if family == "auto" and links.binary and corrected:
        return poisson_model(links, corrected)
    [contents] = open_tables([InputTable(links.as_table())], "zero", runtime)
    kind = _usual_family(links, contents) if family == "auto" else family_named(family)
    kind.check(contents.profile, fitting=True)
    if kind.counts_events:
        # The prior is worth about one link, in any unit.
        unit = 1.0 if links.binary else float(links.values.data.mean())
        return poisson_model(links, corrected, unit)
    chosen = kind.for_table(contents)
    if chosen.measures and not links.sparse:
        # Centred features keep single-precision scores accurate.
        centred: dict[str, Any] = {"centre": chosen.prior[0]}
        chosen = replace(chosen, **centred)
    return NetworkModel(chosen, chosen, links.directed)


def _usual_family(links: Links, contents: Contents) -> type[Family]:
    if links.binary:
        return Bernoulli
    if not contents.profile.negative and (links.sparse or Poisson.is_plausible(contents)):
        return Poisson
    return (
        Categorical if len(contents.levels) <= (3 if links.sparse else LONGEST_SCALE) else Gaussian
    )
