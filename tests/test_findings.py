"""Associations, maps and relatives, held to their definitions."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from scipy import stats

from gingham import LabelledMatrix
from gingham._io.names import positions_in
from gingham._report import maps
from gingham._report.annotations import Associations, batch_shares, usable
from gingham._report.biclusters.modules import families
from gingham._report.blocks.tables import Cells


def test_annotations_are_levels_quantities_or_of_no_use():
    info = pd.DataFrame(
        {
            "id": [f"s{i}" for i in range(40)],
            "same": "x",
            "age": [str(20 + i) for i in range(39)] + ["unknown"],
            "dose": [10, 2] * 20,
            "batch": np.arange(40) // 2,
        }
    )
    kept = usable(info)
    assert kept.dtypes.astype(str).to_dict() == {
        "age": "float64",
        "dose": "category",
        "batch": "category",
    }
    assert list(kept["dose"].cat.categories) == ["2", "10"]


def test_tests_are_fishers_and_wilcoxons_on_the_known_samples():
    rng = np.random.default_rng(0)
    inside = np.arange(90) < 30
    kind = pd.Series(np.where(rng.random(90) < 0.15 + 0.7 * inside, "a", "b"))
    age = pd.Series(rng.normal(50 + 15 * inside, 10).round())
    info = pd.DataFrame({"kind": kind, "age": age}).mask(rng.random((90, 2)) < 0.1)
    associations = Associations(inside[None], usable(info))
    found = associations.found.set_index("annotation")
    table = pd.crosstab(~inside, info["kind"]).to_numpy()
    assert found.at["kind", "p_value"] == pytest.approx(stats.fisher_exact(table, "greater")[1])
    ages = info["age"][inside].dropna(), info["age"][~inside].dropna()
    expected = stats.mannwhitneyu(*ages, use_continuity=False, method="asymptotic").pvalue
    assert found.at["age", "p_value"] == pytest.approx(expected)
    assert dict(associations.in_words(0)) == {
        "kind": f"{table[0, 0]} of {table[0].sum()} are a ({table[:, 0].sum()} in all)",
        "age": f"higher (median {ages[0].median():g}, others {ages[1].median():g})",
    }


def test_chance_is_seldom_put_in_words():
    def finds_any(rng):
        info = pd.DataFrame({"kind": rng.choice(list("abcd"), 60), "age": rng.normal(size=60)})
        return len(Associations(rng.random((30, 60)) < 0.3, usable(info)).found) > 0

    assert sum(finds_any(np.random.default_rng(seed)) for seed in range(20)) <= 2


def test_a_batchs_share_is_the_adjusted_r_squared():
    rng = np.random.default_rng(0)
    plates = rng.integers(4, size=50)
    line = plates + rng.normal(size=50)
    shares = batch_shares(line[None], usable(pd.DataFrame({"Plate ID": plates, "type": plates})))
    residuals = line - pd.Series(line).groupby(plates).transform("mean")
    assert list(shares) == ["Plate ID"]
    assert shares.iat[0, 0] == pytest.approx(1 - (residuals**2).sum() / 46 / line.var(ddof=1))


def test_a_map_averages_within_runs_and_widens_small_ones():
    values = np.random.default_rng(0).normal(size=(2, 4000))
    values[0, ::3] = np.nan
    runs = [maps.Run("few", np.arange(100)), maps.Run("many", np.arange(100, 4000))]
    info = usable(pd.DataFrame({"kind": np.where(np.arange(4000) < 100, "a", "b")}))
    found = maps.build_map(["x", "y"], values, "", runs, info)
    assert found.runs == [("few", 50), ("many", 390)]
    assert_allclose(found.values[:, :50], np.nanmean(values[:, :100].reshape(2, 50, 2), axis=2))
    assert_allclose(found.values[:, 50:], np.nanmean(values[:, 100:].reshape(2, 390, 10), axis=2))
    assert found.strips[0].codes.tolist() == [0] * 50 + [1] * 390


@pytest.mark.parametrize("level", [None, 0, 2])
@pytest.mark.parametrize(
    ("layout", "absent"),
    [(np.array, "zero"), (sp.csr_array, "zero"), (sp.csr_array, "missing")],
)
def test_a_lines_means_skip_gaps(layout, absent, level):
    X = np.random.default_rng(0).poisson(1, (30, 12)).astype(float)
    X[::4, 3] = np.nan
    rows, columns = np.arange(0, 30, 2), np.array([3, 7, 8])
    cells = pd.DataFrame(X).iloc[rows, columns]
    cells = cells.mask(cells == 0) if absent == "missing" else cells
    expected = cells if level is None else (cells == level).astype(float).where(cells.notna())
    means = Cells(LabelledMatrix(layout(X), absent=absent)).means(rows, [(columns, level)])
    assert_allclose(means[0], expected.mean(axis=1))


def test_modules_active_in_the_same_samples_are_related():
    first, second, noise = np.random.default_rng(0).normal(size=(3, 200))
    activities = np.array([first, second, noise / 2 - first, second + noise / 2, first + 2 * noise])
    assert families(activities) == {0: [2], 1: [3], 4: []}


def test_repeated_names_pair_in_order():
    assert list(positions_in(["a", "b", "a", 7], ["a", "7", "a", "a", "c"])) == [0, 3, 2, -1, -1]
