"""Views of a table in which its family's law holds, so that tails and units make no clusters.

Each is first estimated around one block, where it absorbs all that single rows and columns could
explain. It is revised around the blocks that the search then finds.
"""

from __future__ import annotations

from gingham._blocks.adjustments import dispersion, ratings, scale_choice
from gingham._blocks.families import Gaussian, Ordinal, Poisson
from gingham._blocks.table import Table
from gingham._blocks.table_model import Clustering


def revised(table: Table, clustering: Clustering | None) -> Table:
    """The table in the view that suits these blocks, or the very same object if it is in it.

    Without a clustering, this gives the first view.
    """
    family = table.plain.family
    if isinstance(family, Poisson):
        return dispersion.revised(table, clustering)
    if isinstance(family, Gaussian | Ordinal) and ratings.are_ratings(table):
        return ratings.revised(table, clustering)
    if isinstance(family, Gaussian):
        return scale_choice.revised(table, clustering)
    return table


def may_change(table: Table) -> bool:
    """Revisions only refit a view or make it simpler, so a plain table stays as it is."""
    return table.view.adjustment is not None or dispersion.is_overdispersed(table)
