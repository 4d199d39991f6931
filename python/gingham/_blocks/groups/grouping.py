"""What an overview has beside its blocks: how it tells which island a row is on."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from gingham._blocks.groups.coordinates import Projection
from gingham._blocks.table_model import Floats, Positions


@dataclass(frozen=True)
class Grouping:
    """A row's coordinates give its island, and its blocks' likelihood its group on that island."""

    projection: Projection
    #: The log-probabilities of the islands' pieces are linear in the coordinates.
    slopes: Floats
    offsets: Floats
    #: The island of each piece, and of each group.
    of_pieces: Positions
    of_groups: Positions
    #: For each group.
    separations: Floats
    #: Whether there is one group, whose rows differ by no more than chance.
    is_chance: bool = False
    #: Whether the groups are the clusters of a model that was given their number.
    were_asked_for: bool = False

    def island_probabilities(self, coordinates: Floats) -> Floats:
        by_piece = softmax(coordinates @ self.slopes + self.offsets, axis=1)
        return by_piece @ np.eye(self.of_pieces.max() + 1)[self.of_pieces]

    def probabilities(self, by_island: Floats, scores: Floats) -> Floats:
        """Of each row's groups, given those of its islands and its blocks' `scores`."""
        shares = np.empty(scores.shape)
        for island in np.unique(self.of_groups):
            on_it = self.of_groups == island
            shares[:, on_it] = by_island[:, [island]] * softmax(scores[:, on_it], axis=1)
        # An island that kept no row has no group.
        shares += 1e-300
        return shares / shares.sum(axis=1, keepdims=True)

    def holding(self, of_groups: Positions) -> Grouping:
        """With groups on these islands, whose separations are yet to be measured."""
        return replace(self, of_groups=of_groups, separations=np.zeros(len(of_groups)))

    def reordered(self, order: Positions) -> Grouping:
        """With only these groups, in this order."""
        return replace(self, of_groups=self.of_groups[order], separations=self.separations[order])
