"""Small fitted estimators. Run this file to save them under tests/saved, for later releases.

Each format version has a folder there. Once a version is released, never remake its folder.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd

import gingham
from gingham._io.archive import VERSION
from gingham.preprocessing import Preprocessor

FOLDER = Path(__file__).with_name("saved")


def table():
    """Two groups of rows. Arithmetic, since random streams may change between numpy releases."""
    i, j = np.indices((24, 12))
    values = (i * i * 31 + j * j * 17 + i * j * 7) % 23 / 4
    values[:12, :6] = 20 + i[:12, :6] / 4 + j[:12, :6] ** 2 / 4
    values[20, 9] = np.nan
    return pd.DataFrame(values).add_prefix("gène ", axis=0).add_prefix("s")


def survey():
    numbers = table()
    answers = numbers.iloc[:, :3].map(lambda value: "yes" if value > 4 else "no").add_prefix("q")
    return pd.concat([answers, numbers.iloc[:, 3:]], axis=1)


def network():
    """Two groups, with weights and a missing pair."""
    i, j = np.indices((24, 24))
    linked = (i * j + i + j) % 7 < np.where((i < 10) == (j < 10), 6, 1)
    values = np.where(i + j == 43, np.nan, linked * (1 + (i + j) % 4))
    return pd.DataFrame(values, table().index, table().index)


# Each estimator, unfitted, with its data.
CASES = {
    "FLOC": lambda: (gingham.FLOC(2, 0.5, random_state=0), table()),
    "ChengChurch": lambda: (gingham.ChengChurch(2, random_state=0), table()),
    "LatentBlockModel": lambda: (gingham.LatentBlockModel(2, 2, random_state=0), table()),
    "MultipleLatentBlockModel": lambda: (
        gingham.MultipleLatentBlockModel(2, [1, 2], random_state=0),
        survey(),
    ),
    "StochasticBlockModel": lambda: (gingham.StochasticBlockModel(2, random_state=0), network()),
    "Preprocessor": lambda: (Preprocessor(log=True, most_variable=3), table()),
}


def behaviour(model, X):
    """What a user would ask of a fitted model, as JSON."""
    if isinstance(model, Preprocessor):
        frames = [model.transform(X), pd.DataFrame(model.kept_rows_)]
    elif hasattr(model, "rows_"):
        frames = [model.summary(), *map(pd.DataFrame, model.get_names(0))]
    elif hasattr(model, "node_names_"):
        frames = [model.summary(), model.coarsen(1, X).summary(), pd.DataFrame(model.labels_)]
        frames.append(pd.DataFrame(model.predict_cells(0, [1, 23])))
    else:
        frames = [model.summary(), model.coarsen(1).summary(), model.impute(X).iloc[[20]]]
        frames.append(pd.DataFrame(model.predict_proba(X), model.row_names_))
    return [json.loads(frame.to_json(orient="split")) for frame in frames]


if __name__ == "__main__":
    folder = FOLDER / f"format-{VERSION}"
    folder.mkdir(parents=True, exist_ok=True)
    for name, case in CASES.items():
        model, X = case()
        gingham.save(model.fit(X), folder / f"{name}.gingham")
        (folder / f"{name}.json").write_text(json.dumps(behaviour(model, X)) + "\n")
