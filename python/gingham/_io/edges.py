"""Matrices whose rows and columns may name the same things."""

from __future__ import annotations

from dataclasses import dataclass

from gingham._base.labelled import LabelledMatrix


@dataclass(eq=False, repr=False)
class EdgeList(LabelledMatrix):
    """A matrix from a long table or a graph's file, whose rows and columns may be the same nodes.

    In a network, a pair that is listed once may stand for both of its directions.
    """

    #: What the file says of its links, if it says anything.
    directed: bool | None = None
