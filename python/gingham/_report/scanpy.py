"""Results written into an AnnData, where scanpy looks for them."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from gingham._io.names import best_positions
from gingham._report.blocks.tables import by_table, is_block_model
from gingham._report.network.nodes import is_network


def annotate(adata: Any, model: Any, *, key: str = "gingham") -> None:
    """Write a fitted model's results into `adata`, in place.

    Cells and genes are matched by name, so the model may have seen only some of them, either way
    round. A model fitted without names must have the shape of `adata`.

    Parameters
    ----------
    adata : AnnData
    model : fitted estimator
        A block model gives the clusters as categories, in ``obs[key]`` and ``var[key]``; for a
        network, in the one that holds its nodes. A biclustering gives each cell's activities in
        ``obsm["X_" + key]``, its memberships in ``obsm[key + "_members"]``, the strongest bicluster
        that holds it in ``obs[key]``, and the genes' weights in ``varm[key + "_weights"]``. The
        parameters go in ``uns[key]``.
    key : str, default="gingham"
    """
    check_is_fitted(model)
    if is_network(model):
        [(axis, nodes)] = _match_axes(adata, [model.node_names_], ("obs", "var"))
        getattr(adata, axis)[key] = _categories(model.labels_, nodes)
    elif is_block_model(model):
        names = [model.row_names_, by_table(model, "column_names_")[0]]
        labels = model.row_labels_, by_table(model, "column_labels_")[0]
        for at, (axis, places) in enumerate(_match_axes(adata, names, ("obs", "var"))):
            getattr(adata, axis)[key] = _categories(labels[at], places)
    else:
        names = [model.row_names_, model.column_names_]
        (row_axis, rows), (column_axis, columns) = _match_axes(adata, names, ("var", "obs"))
        none = np.ones((1, model.columns_.shape[1]), bool)
        strongest = np.vstack([none & ~model.columns_.any(axis=0), model.columns_]).argmax(axis=0)
        getattr(adata, column_axis)[key] = _categories(strongest - 1, columns)
        per_column, per_row = getattr(adata, f"{column_axis}m"), getattr(adata, f"{row_axis}m")
        per_column[f"X_{key}"] = _placed(model.column_activities_.T, columns, np.nan)
        per_column[f"{key}_members"] = _placed(model.columns_.T, columns, False)
        per_row[f"{key}_weights"] = _placed(model.row_weights_.T, rows, 0)
    parameters = model.get_params().items()
    plain = {name: value for name, value in parameters if isinstance(value, str | int | float)}
    adata.uns[key] = {"params": {"model": type(model).__name__, **plain}}


def _match_axes(
    adata: Any, names: list[pd.Index], usual: tuple[str, str]
) -> list[tuple[str, NDArray[np.intp]]]:
    """For each axis of a model: "obs" or "var", and where in the model each of those is."""
    for axes in usual, usual[::-1]:
        found = [
            (axis, _locate(getattr(adata, axis), own, axis))
            for axis, own in zip(axes, names, strict=False)
        ]
        if all((places >= 0).any() for _, places in found):
            return found
    what = (
        "rows and columns are not the cells and" if len(names) > 1 else "nodes are not the cells or"
    )
    raise ValueError(f"the model's {what} genes of this AnnData")


def _locate(info: pd.DataFrame, names: pd.Index, axis: str) -> NDArray[np.intp]:
    if isinstance(names, pd.RangeIndex):
        return np.arange(len(info)) if len(names) == len(info) else np.full(len(info), -1)
    in_adata, in_model = best_positions(info, names), np.full(len(info), -1)
    in_model[in_adata[in_adata >= 0]] = np.flatnonzero(in_adata >= 0)
    # If the model has only some of those that share a name, nothing says which.
    is_found, shared = in_model >= 0, info.index.isin(names)
    unsure = shared & is_found & info.index.isin(info.index[~is_found])
    if unsure.any() and axis == "obs":
        raise ValueError(
            f"cell names repeat, such as {info.index[unsure][0]!r}, and the model has only some of "
            "those cells: call adata.obs_names_make_unique() before taking a subset to fit"
        )
    return np.where(unsure, -1, in_model)


def _placed(values: NDArray[Any], places: NDArray[np.intp], unknown: Any) -> NDArray[Any]:
    placed = values[places]
    placed[places < 0] = unknown
    return placed


def _categories(labels: NDArray[Any], places: NDArray[np.intp]) -> pd.Categorical[str]:
    names = pd.Index([str(label) for label in range(labels.max() + 1)], dtype=object)
    return pd.Categorical.from_codes(_placed(labels, places, -1), names).remove_unused_categories()
