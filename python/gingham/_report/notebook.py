"""The commands' report, from Python."""

from __future__ import annotations

import html
import os
from typing import Any

import pandas as pd

from gingham._base.labelled import LabelledMatrix
from gingham._io.files import replacing
from gingham._report import terminal
from gingham._report.biclusters import description as biclusters
from gingham._report.biclusters.modules import Modules
from gingham._report.blocks import description as blocks
from gingham._report.blocks.groups import Groups
from gingham._report.blocks.tables import is_block_model
from gingham._report.common import size_of
from gingham._report.gene_sets import GeneSets
from gingham._report.network import description as network
from gingham._report.network.nodes import Nodes, is_network
from gingham._report.page import rendering
from gingham._report.result import Input, Result


class Report:
    """Shows as a page in a notebook, and prints as the terminal's summary.

    Attributes
    ----------
    tables : dict of DataFrame
        What a command writes as CSV files, by name.
    """

    def __init__(self, result: Result) -> None:
        self._result = result
        result.tables += result.late_tables
        self.tables = {table.name: table.frame for table in result.tables}

    def to_html(self) -> str:
        """One page that needs nothing else."""
        return rendering.render(self._result, beside_files=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page."""
        with replacing(path) as scratch:
            scratch.write_text(self.to_html(), "utf-8")

    def __repr__(self) -> str:
        warnings = (f"\n\nWarning: {warning}" for warning in self._result.warnings)
        return terminal.describe(self._result) + "".join(warnings)

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles and the notebook's apart.
        style = "width: 100%; height: 50rem; border: 0"
        return f'<iframe style="{style}" srcdoc="{html.escape(self.to_html())}"></iframe>'


def report(
    fitted: Any,
    X: Any = None,
    *,
    samples: pd.DataFrame | None = None,
    gene_sets: Any = None,
    stability: bool = True,
) -> Report:
    """Describe a fitted estimator or a table of signals, as the commands do.

    Parameters
    ----------
    fitted : estimator or DataFrame
        A biclustering, a block model, or the frame of `pharmacovigilance.detect_signals`.
    X
        The data that the estimator was fitted to. For signals, the `Reports`, if at hand.
    samples : DataFrame, optional
        Annotations, indexed by the samples' names, beside any that `X` carries.
    gene_sets : path, mapping, Series or DataFrame, optional
        As `enrichment` takes them.
    stability : bool, default=True
        Whether to resample the rows, and say how well a block model's groups recur.
    """
    if isinstance(fitted, pd.DataFrame):
        from gingham._report.signals import description as signals

        return Report(signals.describe(X, fitted, "Reports"))
    if not is_block_model(fitted) and not hasattr(fitted, "get_submatrix"):
        raise ValueError(f"expected a fitted model or a frame of signals, not {type(fitted)}")
    if X is None:
        raise ValueError("give the data that the model was fitted to: report(model, X)")
    notes = list(X.notes) if isinstance(X, LabelledMatrix) else []
    if is_network(fitted):
        return Report(network.describe(Nodes(fitted, X, samples), "Network", notes))
    if is_block_model(fitted):
        groups = Groups(fitted, X, samples)
        sizes = " and ".join(size_of(cells.matrix.values) for cells in groups.tables.cells)
        sets = None if gene_sets is None else GeneSets.match(gene_sets, groups.row_info)
        measured = groups.stability() if stability else None
        return Report(blocks.describe(groups, [Input("Data", sizes, notes)], sets, measured))
    modules = Modules(fitted, X, samples)
    sets = None if gene_sets is None else GeneSets.match(gene_sets, modules.matrix.row_info)
    given = Input("Data", size_of(modules.matrix.values), notes)
    return Report(biclusters.describe(modules, [given], sets))
