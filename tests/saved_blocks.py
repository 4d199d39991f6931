"""Block models and checkpoints of every kind of table, as each release saved them.

Run this file with a format's number, under the release that writes it, to save those that
tests/saved lacks. Never remake the files of a released version.
"""

import math
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp

import gingham

FOLDER = Path(__file__).with_name("saved")


def levels():
    """Numbers from 0 to 1 in 2 x 2 blocks. Arithmetic, since random streams may change."""
    i, j = np.indices((36, 14))
    noise = (i * i * 31 + j * j * 17 + i * j * 7 + i**3 * j) % 101 / 101
    return 0.6 * noise + 0.4 * ((i < 20) == (j < 6))


def with_gaps(values):
    values = values.astype(float)
    values[::5, 3], values[7, ::4] = np.nan, np.nan
    return values


def ratings():
    return with_gaps(np.ceil(4 * levels() + 0.01))


def survey():
    x = levels()
    columns = {"age": np.round(20 + 60 * x[:, 0]), "weight": with_gaps(60 + 30 * x)[:, 3]}
    columns |= {"visits": np.floor(12 * x[:, 1] ** 3), "owner": x[:, 2] > 0.5}
    columns |= {f"q{j}": np.ceil(3 * x[:, j] + 0.01) for j in (7, 8, 9)}
    return pd.DataFrame(columns).assign(town=np.where(x[:, 10] > 0.5, "Oslo", "Lima"))


def reads(depths=1):
    """Overdispersed counts, whose rows and columns have sizes of their own."""
    i, j = np.indices((36, 14))
    return np.floor(depths * (1 + i % 4) * (1 + j * j % 7) * np.exp(4 * levels()) / 3)


def with_stray(values):
    values[2, 2] = 1e9
    return values


def generous_ratings():
    i, j = np.indices((36, 14))
    return sp.csr_array(np.ceil(3 * levels() + 0.01 + i % 3) * ((i + 2 * j) % 5 > 0))


# The parameters and data of each.
CASES = {
    "binary": ({"algorithm": "gibbs"}, lambda: with_gaps(levels() > 0.5)),
    "counts": ({}, lambda: with_gaps(np.floor(np.exp(5 * levels())))),
    "counts-without-margins": ({"margins": False}, lambda: np.floor(np.exp(4 * levels()))),
    # NumPy's exp rounds by processor, and a scale of ranks bends at the values themselves.
    "measurements": ({}, lambda: with_gaps(np.vectorize(math.exp)(3 * levels()))),
    "sparse-measurements": ({}, lambda: sp.csr_array((levels() - 0.6) * (levels() > 0.3))),
    "ratings": ({"absent": "missing"}, lambda: sp.csr_array(np.nan_to_num(ratings()))),
    "words": ({}, lambda: np.array(["low", "middle", "high"])[(2.9 * levels()).astype(int)]),
    "survey": ({}, survey),
    "reads": ({}, reads),
    "stray": ({}, lambda: with_stray(reads())),
    "batches": ({}, lambda: reads(1 + np.outer(np.arange(36) % 2, np.arange(14) % 3))),
    "tastes": ({"absent": "missing"}, generous_ratings),
}
# What `fit` takes beside the data.
GIVEN = {"batches": {"batch": np.arange(36) % 2}}


def fitted(name, X, **more):
    estimator = gingham.MultipleLatentBlockModel if name == "survey" else gingham.LatentBlockModel
    return estimator(random_state=0, **CASES[name][0], **more).fit(X, **GIVEN.get(name, {}))


def answers(model, X):
    """What a user would ask of a fitted model, as arrays of numbers or text."""
    rows, columns = np.indices((36, 1))
    asked = {
        "labels": model.row_labels_,
        "predict": model.predict(X),
        "predict_proba": model.predict_proba(X),
        "transform": model.transform(X),
        "score": model.score(X),
        "criteria": [model.icl_, model.bic_, *model.hierarchy_["icl"], model.coarsen(1).icl_],
        "predict_cells": model.predict_cells(rows, columns),
    }
    filled = model.impute(X)
    tables = {"impute": filled.toarray() if sp.issparse(filled) else filled}
    for name, table in (tables | {"summary": model.summary()}).items():
        asked |= {f"{name} {key}": list(column) for key, column in pd.DataFrame(table).items()}
    arrays = {name: np.asarray(answer) for name, answer in asked.items()}
    return {name: a.astype(str) if a.dtype == object else a for name, a in arrays.items()}


if __name__ == "__main__":
    folder = FOLDER / f"format-{sys.argv[1]}" / "blocks"
    folder.mkdir(parents=True, exist_ok=True)
    for name, (_, make) in CASES.items():
        if (folder / f"{name}.gingham").exists():
            continue
        fitted(name, make(), checkpoint=folder / f"{name}.checkpoint")
        model = fitted(name, make())
        gingham.save(model, folder / f"{name}.gingham")
        np.savez_compressed(folder / f"{name}.npz", **answers(model, make()))
