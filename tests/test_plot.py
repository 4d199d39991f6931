"""What the plots draw, read back from their artists."""

import io

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal

from gingham import FLOC, LatentBlockModel, MultipleLatentBlockModel, datasets, plot
from gingham import pharmacovigilance as pv

NOT_MATH = r"$\nonsense{$ and $5"


@pytest.fixture
def ax():
    ax = Figure(layout="constrained").add_subplot()
    figure = ax.figure
    yield ax
    figure.savefig(io.BytesIO(), format="png", dpi=30)


def pixels(ax):
    return ax.images[0].get_array().astype(float).filled(np.nan)


def labels(axis):
    return [label.get_text() for label in axis.get_ticklabels()]


@pytest.fixture(scope="module")
def biclustered():
    X, *_ = datasets.make_biclusters(
        (120, 24), 2, size=(25, 9), noise=0.1, inverted=0.3, missing=0.02, random_state=0
    )
    X = pd.DataFrame(X).add_prefix("g", axis=0).add_prefix(NOT_MATH)
    return FLOC(inverted_rows=True, random_state=0).fit(X), X


@pytest.fixture(scope="module")
def coclustered():
    X = datasets.make_blocks((150, 30), (4, 3), family="gaussian", random_state=0).X
    return LatentBlockModel(random_state=0).fit(X), X


@pytest.mark.parametrize("layout", [np.array, np.asfortranarray, sp.csr_array])
def test_large_matrix_is_averaged_over_its_observed_cells(ax, layout):
    X = np.random.default_rng(0).poisson(0.3, (1200, 800)).astype(float)
    X[::3, ::4] = X[:3, :2] = np.nan
    cells = np.ma.masked_invalid(X).reshape(400, 3, 400, 2)
    assert plot.matrix(layout(X), ax=ax) is ax
    assert_allclose(pixels(ax), cells.mean(axis=(1, 3)).filled(np.nan))


def test_missing_cells_have_a_colour_that_no_value_has(ax):
    colours = plot.matrix([[-1, np.nan], [0, 1]], ax=ax).images[0].get_cmap()
    distances = np.abs(colours(np.linspace(0, 1, 256)) - colours.get_bad()).max(axis=1)
    assert distances.min() > 0.15


def test_names_are_text(ax):
    plot.matrix(pd.DataFrame([[NOT_MATH, "$x$"]], [NOT_MATH], ["$a$", "b\n"]), ax=ax)
    assert labels(ax.xaxis) + labels(ax.yaxis) == ["$a$", "b ", NOT_MATH]


def test_reordered_sorts_by_cluster_and_draws_borders(ax, coclustered):
    model, X = coclustered
    before, after = plot.before_and_after(model, X, ax=ax)
    leaves = list(map(int, labels(after.yaxis)))
    assert leaves == list(map(int, labels(plot.hierarchy(model, ax=Figure().gca()).xaxis)))
    rows = np.concatenate([np.flatnonzero(model.row_labels_ == cluster) for cluster in leaves])
    columns = list(map(int, labels(after.xaxis)))
    assert np.count_nonzero(np.diff(model.column_labels_[columns])) == model.n_column_clusters_ - 1
    assert_array_equal(pixels(before), X)
    assert_array_equal(pixels(after), X[rows][:, columns])
    borders = [segment[0, 1] for segment in after.collections[0].get_segments()]
    assert_array_equal(borders, np.bincount(model.row_labels_)[leaves].cumsum()[:-1])


def test_column_clusters_are_named_by_a_member(ax):
    X = datasets.make_blocks((90, 60), (3, 2), family="poisson", random_state=0).X
    X = pd.DataFrame(X).add_prefix("term")
    model = LatentBlockModel(3, 2, random_state=0).fit(X)
    named = dict(label.split(": ") for label in labels(plot.reordered(model, X, ax=ax).xaxis))
    assert {k: model.column_labels_[X.columns.get_loc(n)] for k, n in named.items()} == {
        "0": 0,
        "1": 1,
    }


def test_overview_has_a_line_for_each_bicluster_and_a_bar_for_each_annotation(ax, biclustered):
    model, X = biclustered
    samples = pd.DataFrame({NOT_MATH: np.where(model.columns_[0], "$a", "b$")}, X.columns)
    plot.overview(model, X, samples=samples[::-1], ax=ax)
    assert labels(ax.yaxis)[0] == NOT_MATH
    assert len(pixels(ax)) == model.n_clusters_
    order = [X.columns.get_loc(name) for name in labels(ax.xaxis)]
    assert np.corrcoef(pixels(ax)[0], model.column_activities_[0, order])[0, 1] > 0.999
    bar = ax.images[1].get_array()[0]
    assert_array_equal(
        (bar == bar[0]).all(axis=1), model.columns_[0, order] == model.columns_[0, order[0]]
    )


def test_overview_of_blocks_shows_markers(ax, coclustered):
    model, X = coclustered
    markers = set(map(str, model.overview(X).markers(X, 30)["name"]))
    assert set() < set(labels(plot.overview(model, X, ax=ax).yaxis)) <= markers


def test_absent_ratings_are_missing(ax):
    X = sp.csr_array(np.array([[5, 0, 1], [4, 4, 0]]))
    model = LatentBlockModel(1, 1, absent="missing").fit(X)
    assert_array_equal(pixels(plot.reordered(model, X, ax=ax)), [[5, np.nan, 1], [4, 4, np.nan]])


@pytest.mark.parametrize("family", ["bernoulli", "poisson", "gaussian", "categorical"])
def test_blocks_show_each_familys_parameter(ax, family):
    X = datasets.make_blocks((80, 40), (3, 2), family=family, random_state=0).X
    model = LatentBlockModel(3, 2, family=family, random_state=0).fit(X)
    expected = model.block_parameters_
    if expected.ndim == 3:
        expected = expected[..., 0] if family == "gaussian" else expected.argmax(axis=-1)
    assert_allclose(pixels(plot.blocks(model, ax=ax)), expected)


def test_tables_share_one_order_of_rows(ax):
    X = datasets.make_shared_blocks(200, (30, 20), (3, 2, 2), random_state=0).X
    model = MultipleLatentBlockModel(3, 2, random_state=0).fit(X)
    panels = plot.tables(model, X, names=[NOT_MATH, "b"], ax=ax)
    for panel, table in zip(panels, X, strict=True):
        leaves = map(int, labels(panels[0].yaxis))
        totals = np.concatenate([table[model.row_labels_ == k].sum(axis=1) for k in leaves])
        assert_array_equal(pixels(panel).sum(axis=1), totals)


def test_a_biclusters_plots_share_one_order_of_columns(ax, biclustered):
    model, X = biclustered
    rows, columns = model.get_names(1)
    shown = labels(plot.bicluster(model, X, 1, ax=ax).yaxis)
    border = ax.lines[0].get_ydata()[0]
    inverted = set(X.index[model.inverted_[1]])
    assert {frozenset(shown[:border]), frozenset(shown[border:])} == {
        frozenset(inverted),
        frozenset(rows) - inverted,
    }
    first = labels(ax.xaxis)[: len(columns)]
    assert set(first) == set(columns)
    assert labels(plot.profiles(model, X, 1, ax=Figure().gca()).xaxis) == first


def test_profiles_dash_inverted_rows(ax, biclustered):
    model, X = biclustered
    plain, inverted = plot.profiles(model, X, ax=ax).collections
    assert len(inverted.get_paths()) == model.inverted_[0].sum()
    assert len(plain.get_paths()) + len(inverted.get_paths()) == model.rows_[0].sum()
    assert plain.get_linestyle() != inverted.get_linestyle()


def test_outlines_cover_each_bicluster(ax, biclustered):
    model, X = biclustered
    boxes = [
        path.get_extents() for path in plot.reordered(model, X, ax=ax).collections[0].get_paths()
    ]
    assert sum(box.width * box.height for box in boxes) == model.rows_.sum(1) @ model.columns_.sum(
        1
    )


def test_overlap_is_the_jaccard_index(ax):
    model = FLOC()
    model.rows_, model.columns_ = np.array([[[1, 1, 0], [0, 1, 1]], [[1, 1, 0], [1, 1, 1]]], bool)
    assert_allclose(pixels(plot.overlap(model, ax=ax)), [[0, 2 / 8], [2 / 8, 0]])


@pytest.mark.parametrize("draw", [plot.bicluster, plot.profiles, plot.reordered, plot.overview])
def test_no_biclusters(ax, draw):
    X = np.random.default_rng(0).normal(size=(30, 8))
    draw(FLOC(random_state=0).fit(X), X, ax=ax)
    assert ax.images or ax.texts[0].get_text() == "No biclusters were found"


@pytest.mark.parametrize("draw", [plot.blocks, plot.hierarchy, plot.search_path, plot.convergence])
def test_one_block(ax, draw):
    assert draw(LatentBlockModel().fit(np.ones((5, 4))), ax=ax) is ax


def test_hierarchy_links_every_cluster(ax, coclustered):
    model, _ = coclustered
    links = plot.hierarchy(model, ax=ax).collections[0].get_segments()
    assert sorted(labels(ax.xaxis)) == list(map(str, range(model.n_row_clusters_)))
    assert len(links) == model.n_row_clusters_ - 1


def test_search_path_and_convergence_follow_the_model(ax, coclustered):
    model, _ = coclustered
    kept = model.search_path_.query("accepted")
    assert_array_equal(plot.search_path(model, ax=ax).lines[0].get_xdata(), kept["step"])
    rise = plot.convergence(model, ax=ax).lines[-1].get_ydata()
    assert_allclose(rise, model.objective_path_ - model.objective_path_[0])


def test_signals_show_bystanders_falling(ax):
    pairs = pv.detect_signals(datasets.make_reports(5000, 20, 40, 10, random_state=0).reports)
    _, before, found, cleared = plot.signals(pairs, top=5, ax=ax).lines
    assert_array_equal(found.get_xdata(), pairs["adjusted_ratio"][:5])
    assert (cleared.get_xdata() < before.get_xdata()[5:]).all()
    assert plot.signals(pairs[:0], ax=ax).texts[0].get_text() == "No signals were found"


def test_other_data_than_the_fitted_is_refused(ax, biclustered, coclustered):
    for model, X in biclustered, coclustered:
        with pytest.raises(ValueError, match="fitted to"):
            plot.reordered(model, X[:7], ax=ax)
