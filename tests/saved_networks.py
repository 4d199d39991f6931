"""Stochastic block models of every kind of network, as each release saved them.

Run this file with a format's number, under the release that writes it, to save those that
tests/saved lacks. Never remake the files of a released version.
"""

import sys
from pathlib import Path

import numpy as np

import gingham

FOLDER = Path(__file__).parent / "saved"

i, j = np.indices((30, 30))
SAME, NOISE = i // 10 == j // 10, (7 * i * j + i**2 + j**2) % 11
LINKED = np.where(SAME, 9, 2) > NOISE

# Each network, with the estimator's parameters.
CASES = {
    "links": (1.0 * LINKED, {}),
    "directed": (1.0 * (LINKED & ((i + 2 * j) % 5 > 0)), {"degree_corrected": False}),
    "counts": (1.0 * NOISE * (1 + 3 * SAME), {}),
    "signs": (LINKED * np.where(SAME, 1.0, -1.0), {}),
    "measurements": (np.sin(i * j + 1) + 2 * SAME, {}),
}


def answers(model, X):
    """What a user would ask of a fitted model, as arrays of numbers."""
    refined = model.coarsen(2, X)
    return {
        "labels": model.labels_,
        "criteria": [model.icl_, *model.hierarchy_["icl"], model.coarsen(2).icl_],
        "path": model.search_path_["icl"],
        "predict_cells": model.predict_cells(i, j),
        "summary": model.summary().iloc[:, :5],
        "parameters": model.block_parameters_,
        "refined labels": refined.labels_,
        "refined parameters": refined.block_parameters_,
    }


if __name__ == "__main__":
    folder = FOLDER / f"format-{sys.argv[1]}" / "networks"
    folder.mkdir(parents=True, exist_ok=True)
    for name, (X, parameters) in CASES.items():
        if not (folder / f"{name}.gingham").exists():
            model = gingham.StochasticBlockModel(3, random_state=0, **parameters).fit(X)
            gingham.save(model, folder / f"{name}.gingham")
            np.savez_compressed(folder / f"{name}.npz", **answers(model, X))
