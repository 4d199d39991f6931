"""Whatever pandas writes is read back exactly, or refused as ambiguous: never misread."""

import os
import re

import numpy as np
import pandas as pd

from gingham import read_matrix

ROUNDS = int(os.environ.get("GINGHAM_FUZZ_ROUNDS", 400))

VALUES = [
    lambda rng, shape: rng.normal(size=shape),
    lambda rng, shape: rng.normal(8, 2, shape).round(rng.integers(1, 5)),
    lambda rng, shape: rng.poisson(rng.lognormal(2, 3, (shape[0], 1)), shape),
    lambda rng, shape: rng.integers(0, 2, shape),
    lambda rng, shape: rng.integers(1, 6, shape),
]
ROW_NAMES = [
    lambda n: [f"YAL{i:03}C" for i in range(n)],
    lambda n: [f"{i + 1000}_s_at" for i in range(n)],
    lambda n: [f"name {chr(97 + i % 26) * (1 + i // 26)}; it's, too" for i in range(n)],
    lambda n: ["NA", "007", "null", "1e5", *(f"g{i}" for i in range(n))][:n],
]
COLUMN_NAMES = [
    lambda n: [f"s{j}" for j in range(n)],
    lambda n: [f"liver, {j} h" for j in range(n)],
    lambda n: [str(2001 + j) for j in range(n)],
]


def random_table(rng):
    """A frame, and the arguments of `to_csv` for one way of saving it."""

    def pick(options):
        return options[rng.integers(len(options))]

    shape = pick([5, 12, 40, 300]), pick([4, 7, 40])
    frame = pd.DataFrame(pick(VALUES)(rng, shape))
    frame = frame.mask(rng.random(shape) < pick([0, 0, 0.1])).convert_dtypes()
    # Without a name, a row of gaps is a blank row.
    frame = frame.dropna(how="all").reset_index(drop=True)
    index, header = rng.random(2) < 0.75
    if index:
        frame.index = pd.Index(pick(ROW_NAMES)(len(frame)), name=pick([None, "gene", "Strain"]))
    if header:
        frame.columns = pick(COLUMN_NAMES if index else COLUMN_NAMES[:2])(shape[1])
    sep, decimal = pick([",.", "\t.", ";,", ";.", "\t,"])
    return frame, {
        "index": bool(index),
        "header": bool(header),
        "index_label": pick([None, None, False]),
        "sep": sep,
        "decimal": decimal,
        "na_rep": pick(["", "NA"]),
        "quoting": pick([0, 0, 1]),
    }


def test_tables_are_read_exactly_or_called_ambiguous(tmp_path):
    path, refusals = tmp_path / "table.txt", []
    for seed in range(ROUNDS):
        frame, dialect = random_table(np.random.default_rng(seed))
        frame.to_csv(path, **dialect)
        try:
            found = read_matrix(path).to_frame()
        except ValueError as error:
            refusals.append(str(error))
            continue
        pd.testing.assert_frame_equal(found, frame.astype(float), check_names=False, obj=str(seed))
    assert all(re.search("could be", message) for message in refusals)
    assert len(refusals) < ROUNDS / 10
