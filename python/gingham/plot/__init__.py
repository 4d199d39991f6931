"""Pictures of data and of fitted models.

Each function draws on `ax`, or on a new figure, and returns the axes that it drew on. Large
matrices are averaged down to the picture's size. Missing cells are grey.
"""

from gingham.plot._biclusters import bicluster, overlap, profiles
from gingham.plot._blocks import blocks
from gingham.plot._charts import (
    convergence,
    forest,
    hierarchy,
    scatter,
    search_path,
    signals,
    trend,
)
from gingham.plot._matrices import before_and_after, matrix, reordered, tables
from gingham.plot._overview import overview

__all__ = [
    "before_and_after",
    "bicluster",
    "blocks",
    "convergence",
    "forest",
    "hierarchy",
    "matrix",
    "overlap",
    "overview",
    "profiles",
    "reordered",
    "scatter",
    "search_path",
    "signals",
    "tables",
    "trend",
]
