"""The stochastic block model: held to a direct definition, and to planted and real groups."""

import itertools

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from scipy.special import betaln, gammaln
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import normalized_mutual_info_score as nmi
from sklearn.metrics import roc_auc_score

import gingham
from gingham import StochasticBlockModel, _core


def fit(X, *arguments, **parameters):
    return StochasticBlockModel(*arguments, **{"random_state": 0} | parameters).fit(X)


def mirrored(X):
    return np.triu(X, 1) + np.triu(X, 1).T


def planted(sizes, chances, seed=0, directed=False, spread=0.0):
    rng = np.random.default_rng(seed)
    groups = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    effects = rng.lognormal(-(spread**2) / 2, spread, len(groups))
    chances = np.array(chances)[np.ix_(groups, groups)] * np.outer(effects, effects)
    X = 1.0 * (rng.random(chances.shape) < chances)
    np.fill_diagonal(X, 0)
    return X if directed else mirrored(X), groups


def communities(count, size, inside, between, **options):
    return planted([size] * count, between + (inside - between) * np.eye(count), **options)


def log_gamma_poisson(count, exposure, shape, rate):
    evidence = gammaln(shape + count) - (shape + count) * np.log(rate + exposure)
    return evidence - gammaln(shape) + shape * np.log(rate)


def log_dirichlet(counts, a):
    normaliser = gammaln(len(counts) * a) - len(counts) * gammaln(a)
    return normaliser + gammaln(counts + a).sum() - gammaln(counts.sum() + len(counts) * a)


def poisson(model, x, rates, prior):
    counts = x / model.dispersion_
    rates = rates / (model.dispersion_ if model.degree_corrected else 1)
    base = counts[x > 0] @ np.log(rates[x > 0]) - gammaln(counts + 1).sum()
    return base + log_gamma_poisson(counts.sum(), rates.sum(), *prior)


def censored(model, x, rates, prior):
    linked = rates[x != 0]
    until = 1 - linked / np.expm1(linked)
    base = (np.log(1 - np.exp(-linked)) + until).sum()
    return base + log_gamma_poisson(len(linked), rates[x == 0].sum() + until.sum(), *prior)


def graded(model, x, rates, prior):
    return censored(model, x, rates, prior) + log_dirichlet((x == [[1], [2], [3]]).sum(axis=1), 1)


def bernoulli(model, x, rates, prior):
    return betaln(prior[0] + x.sum(), prior[1] + (1 - x).sum()) - betaln(*prior)


def categorical(model, x, rates, prior):
    return log_dirichlet((x == model.categories_[:, None]).sum(axis=1), *prior)


def gaussian(model, x, rates, prior):
    (mean, weight, shape, rate), n = prior, len(x)
    if not n:
        return 0
    squares = n * x.var() + n * weight / (n + weight) * (x.mean() - mean) ** 2
    evidence = gammaln(shape + n / 2) - (shape + n / 2) * np.log(rate + squares / 2)
    evidence += 0.5 * np.log(weight / (n + weight)) - n / 2 * np.log(2 * np.pi)
    return evidence - gammaln(shape) + shape * np.log(rate)


def direct_icl(model, X, labels, block_evidence):
    """Block by block, over each observed pair once."""
    counted = ~np.isnan(X) & ~np.eye(len(X), dtype=bool)
    counted &= model.directed_ | np.triu(counted)
    sources, targets = np.nonzero(counted)
    effects = model._solution.seen.model.effects_or_ones(len(X))
    ends = np.c_[labels[sources], labels[targets]]
    ends = ends if model.directed_ else np.sort(ends)
    icl = log_dirichlet(np.bincount(labels), model.proportion_prior_)
    for block in np.unique(ends, axis=0):
        i, j = (nodes[(ends == block).all(axis=1)] for nodes in (sources, targets))
        prior = model.block_prior_[int(block[0] == block[1])]
        icl += block_evidence(model, X[i, j], effects[0][i] * effects[1][j], prior)
    return icl


# The evidence of a block, the estimator's parameters, and weights for links and zeros.
LAWS = {
    "links": (censored, {}, lambda rng, X: X),
    "graded": (graded, {}, lambda rng, X: X * rng.integers(1, 4, X.shape)),
    "bernoulli": (bernoulli, {"degree_corrected": False}, lambda rng, X: X),
    "poisson": (poisson, {"family": "poisson"}, lambda rng, X: 2.5 * rng.poisson(0.2 + X)),
    "plain poisson": (
        poisson,
        {"family": "poisson", "degree_corrected": False},
        lambda rng, X: 1.0 * rng.poisson(0.2 + 9 * X),
    ),
    "gaussian": (gaussian, {"family": "gaussian"}, lambda rng, X: rng.normal(50 + X)),
    "categorical": (
        categorical,
        {"family": "categorical"},
        lambda rng, X: X * rng.choice([-1, 1], X.shape),
    ),
}


@pytest.mark.parametrize("gaps", [None, "zero", "missing"])
@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("law", LAWS)
def test_icl_merges_and_moves_follow_the_definition(law, directed, gaps):
    (evidence, parameters, weigh), rng = LAWS[law], np.random.default_rng(1)
    X = weigh(rng, communities(3, 9, 0.7, 0.12, directed=directed, spread=0.3)[0])
    X[rng.random(X.shape) < (0.15 if gaps else 0)] = np.nan
    given = X = X if directed else mirrored(X)
    np.fill_diagonal(X, 7)
    if gaps == "missing":
        given = sp.csr_array((X[~np.isnan(X)], np.nonzero(~np.isnan(X))))
    model = fit(given, 4, absent=gaps or "zero", **parameters)
    assert model.directed_ == directed

    def icl(labels):
        return direct_icl(model, X, np.unique(labels, return_inverse=True)[1], evidence)

    # The Gaussian family allows for rounding, which here is slight.
    labels, tolerance = model.labels_, 1e-2 if law == "gaussian" else 1e-8
    assert model.icl_ == pytest.approx(icl(labels), abs=tolerance)
    for node in np.flatnonzero(np.bincount(labels)[labels] > 1)[::4]:
        moved = (np.where(np.arange(len(X)) == node, group, labels) for group in range(4))
        assert max(map(icl, moved)) <= model.icl_ + tolerance + 1e-6
    for merge in model.hierarchy_.itertuples():
        pairs = itertools.combinations(np.unique(labels), 2)
        best = max(icl(np.where(labels == second, first, labels)) for first, second in pairs)
        labels = np.where(labels == merge.second, merge.first, labels)
        assert [merge.icl, best] == pytest.approx([icl(labels)] * 2, abs=tolerance)
        assert model.coarsen(merge.n_clusters).icl_ == pytest.approx(merge.icl)


@pytest.mark.parametrize("directed", [False, True])
def test_effects_give_each_node_its_degree_over_its_observed_pairs(directed):
    X = communities(2, 40, 0.3, 0.05, directed=directed, spread=0.5)[0]
    X[:20, 60:] = X[60:, :20] = np.nan
    expected = np.outer(*fit(X).node_effects_) * ~np.isnan(X) * (1 - np.eye(80))
    for axis in 0, 1:
        np.testing.assert_allclose(expected.sum(axis), np.nansum(X, axis), rtol=1e-2)


CYCLE = 0.02 + 0.15 * np.roll(np.eye(4), 1, axis=1)
STRUCTURES = {
    "communities": ([50] * 8, 0.01 + 0.3 * np.eye(8), {"spread": 0.4}, {}),
    "dense": ([60] * 3, 0.5 + 0.35 * np.eye(3), {}, {}),
    "bipartite": ([150, 250], [[0.003, 0.08], [0.08, 0.003]], {"spread": 0.4}, {}),
    "two bipartite": ([80] * 4, 0.005 + 0.2 * np.eye(4)[[1, 0, 3, 2]], {}, {}),
    "core": ([60, 240], [[0.6, 0.25], [0.25, 0.01]], {}, {"degree_corrected": False}),
    "core by degree": ([60, 340], [[0.4, 0.1], [0.1, 0.025]], {}, {"degree_corrected": False}),
    "cycle": ([80] * 4, CYCLE, {"directed": True}, {}),
    "flow alone": ([80] * 4, 0.1 + (CYCLE - CYCLE.T) / 1.6, {"directed": True}, {}),
}


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("name", STRUCTURES)
def test_planted_structure_is_recovered(name, seed):
    sizes, chances, options, parameters = STRUCTURES[name]
    X, groups = planted(sizes, chances, seed, **options)
    model = fit(sp.csr_array(X), **parameters)
    assert model.n_clusters_ == len(sizes)
    assert nmi(groups, model.labels_) > 0.9


@pytest.mark.parametrize("seed", [0, 1])
def test_a_core_shows_through_degree_correction_as_well_as_the_model_allows(seed):
    X, groups = planted(*STRUCTURES["core"][:2], seed)
    model = fit(X)
    assert np.mean(model.labels_ == 1 - groups) > 0.98
    assert model.icl_ >= direct_icl(model, X, groups, censored) - 1e-6


@pytest.mark.parametrize("chance", [lambda r: np.minimum(r, 1), lambda r: r / (1 + r)])
@pytest.mark.parametrize(("nodes", "degree", "tail"), [(40, 5, 2), (500, 3, 2.5), (500, 20, 1.2)])
def test_hubs_are_no_group(chance, nodes, degree, tail):
    for seed in range(3):
        rng = np.random.default_rng(seed)
        weights = rng.pareto(tail, nodes) + 1
        rates = np.outer(weights, weights) * degree / weights.mean() / weights.sum()
        assert fit(mirrored(1.0 * (rng.random(rates.shape) < chance(rates)))).n_clusters_ == 1


@pytest.mark.parametrize(
    "weigh",
    [
        lambda rng, X, same: X * rng.lognormal(0, 3, X.shape),
        lambda rng, X, same: X * rng.normal(size=X.shape),
        lambda rng, X, same: (rng.random(X.shape) < 0.2) * rng.lognormal(2 * same),
        lambda rng, X, same: (rng.random(X.shape) < 0.2) * np.where(same, 1, -1),
        lambda rng, X, same: rng.negative_binomial(1, 1 / (4 + 8 * same)),
        lambda rng, X, same: rng.lognormal(same),
        lambda rng, X, same: rng.normal(1e4 + same),
    ],
)
def test_weights_neither_hide_groups_nor_make_them(weigh):
    X, groups = communities(3, 50, 0.3, 0.03)
    X = mirrored(weigh(np.random.default_rng(0), X, groups[:, None] == groups))
    model = fit(X)
    assert nmi(groups, model.labels_) == 1
    np.testing.assert_array_equal(model.overview(X).labels_, model.labels_)
    if model.family_ != "categorical":
        predicted = model.predict_cells(*np.nonzero(~np.eye(150, dtype=bool)))
        assert predicted.sum() == pytest.approx(X.sum(), rel=0.05, abs=5)


@pytest.mark.parametrize("count", [12, 70])
def test_the_overview_keeps_groups_that_are_equally_distinct(count):
    X, groups = communities(count, 20, 0.5, 0.3 / count, spread=0.3)
    model = fit(X)
    assert model.overview(X).n_clusters_ == model.n_clusters_ == count
    assert nmi(groups, model.labels_) > 0.97


def test_the_overview_leaves_out_faint_detail():
    chances = 0.005 + np.kron(np.eye(2), 0.2 + 0.15 * np.eye(2))
    X, groups = planted([120] * 4, chances)
    model = fit(X)
    assert model.n_clusters_ == 4
    assert nmi(groups // 2, model.overview(X).labels_) == 1


def test_the_product_within_groups_follows_the_definition():
    rng = np.random.default_rng(0)
    X = sp.csr_array(sp.random(2500, 2500, 0.001, random_state=rng))
    labels, vector = rng.integers(3, size=2500, dtype=np.uint32), rng.normal(size=2500)
    expected = (X.toarray() * (labels[:, None] == labels)) @ vector
    np.testing.assert_allclose(_core.Adjacency(_core.Runtime(2), X, labels) @ vector, expected)


def test_hidden_links_are_predicted():
    X = communities(4, 60, 0.5, 0.03, spread=0.3)[0]
    hidden = mirrored(np.random.default_rng(9).random(X.shape) < 0.2)
    hidden[0] = hidden[:, 0] = X[0] > 0
    chances = fit(np.where(hidden, np.nan, X)).predict_cells(*np.nonzero(hidden))
    assert roc_auc_score(X[hidden], chances) > 0.85
    assert chances.mean() == pytest.approx(X[hidden].mean(), rel=0.05)
    assert 0 < chances.min() <= chances.max() <= 1


def test_every_form_of_a_network_gives_one_fit():
    X = communities(3, 20, 0.5, 0.05)[0]
    frame, model = pd.DataFrame(X).add_prefix("n").add_prefix("n", axis=0), fit(X)
    half_hidden = np.where(np.tri(60), np.nan, X)
    for form in (
        X > 0,
        sp.coo_matrix(X),
        np.triu(X),
        X + np.eye(60),
        half_hidden,
        frame.iloc[:, ::-1],
    ):
        assert fit(form).icl_ == pytest.approx(model.icl_)
    assert fit(frame).predict_cells("n3", ["n5"]) == model.predict_cells(3, [5])


def test_networkx_graphs_keep_their_names_and_direction():
    nx = pytest.importorskip("networkx")
    graph = nx.relabel_nodes(nx.ring_of_cliques(4, 8), lambda node: divmod(node, 8))
    model = fit(graph)
    assert nmi([clique for clique, _ in model.node_names_], model.labels_) == 1
    assert not model.directed_
    assert fit(nx.MultiDiGraph(graph)).directed_
    numbered = fit(nx.relabel_nodes(graph, lambda node: 8 * (3 - node[0]) + node[1]))
    assert numbered.predict_cells(31, 0) == model.predict_cells(7, 24)


def test_threads_do_not_change_the_result(workloads):
    X, groups = workloads.network(3, 10_000, 10)
    one, several = fit(X, n_jobs=1), fit(X, n_jobs=3)
    np.testing.assert_array_equal(one.labels_, several.labels_)
    assert (one.icl_, one.n_clusters_) == (several.icl_, 10)
    assert nmi(groups, one.labels_) > 0.95


def test_real_groups_are_found(data, real):
    given, found = [], []
    for folder in sorted((data / "networks").iterdir()):
        X, groups = real.network(folder), real.labels(folder)
        given.append(nmi(groups, fit(X, len(set(groups))).labels_))
        found.append(nmi(groups, fit(X).overview(X).labels_))
    assert np.mean(given) > 0.74
    assert np.mean(found) > 0.67


@pytest.mark.parametrize("X", [np.zeros((6, 6)), np.ones((6, 6)), np.eye(6, k=1)])
def test_a_count_is_met_even_without_structure_or_time(X):
    assert fit(X).n_clusters_ == 1
    assert fit(X, 6).n_clusters_ == 6
    with pytest.warns(ConvergenceWarning, match="max_time"):
        assert fit(X, 3, max_time=0).n_clusters_ == 3


@pytest.mark.parametrize(
    ("X", "parameters", "message"),
    [
        (np.ones((3, 4)), {}, "cocluster"),
        (np.full((3, 3), np.nan), {}, "not missing"),
        (np.full((3, 3), np.inf), {}, "infinity"),
        (np.ones((3, 3)), {"n_clusters": 4}, "more clusters than nodes"),
        (-np.ones((3, 3)), {"family": "poisson"}, "Negative"),
        (2 * np.ones((3, 3)), {"family": "bernoulli"}, "0 or 1"),
    ],
)
def test_bad_input_is_named(X, parameters, message):
    with pytest.raises(ValueError, match=message):
        fit(X, **parameters)


def test_plots_and_report_take_a_network():
    from matplotlib.figure import Figure

    X = communities(3, 20, 0.5, 0.05)[0]
    model, plot = fit(X), gingham.plot
    for draw in plot.reordered, plot.overview:
        shown = draw(model, X, ax=Figure().subplots()).images[0].get_array()
        assert shown[:20, :20].mean() > 5 * shown[:20, 20:].mean()
    ratios = plot.blocks(model, ax=Figure().subplots()).images[0].get_array()
    np.testing.assert_array_equal(ratios, model.block_parameters_)
    assert plot.search_path(model, ax=Figure().subplots()).texts[0].get_text() == "3"
    assert len(plot.hierarchy(model, ax=Figure().subplots()).collections[0].get_paths()) == 2
    assert "Found 3 groups of nodes" in repr(gingham.report(model, X))
    with pytest.raises(ValueError, match="fitted nodes"):
        model.overview(X[1:, 1:])
