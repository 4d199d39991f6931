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
import saved_networks
from gingham import StochasticBlockModel, _core
from gingham._blocks.network.search import Search
from gingham._report.network import diagram
from gingham._report.network.nodes import Nodes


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


# Each block's evidence, where a pair counts `w` times.


def poisson(model, x, rates, prior, w):
    counts = x / model.dispersion_
    rates = rates / (model.dispersion_ if model.degree_corrected else 1)
    base = counts[x > 0] @ np.log(rates[x > 0]) - gammaln(counts + 1).sum()
    return w * base + log_gamma_poisson(w * counts.sum(), w * rates.sum(), *prior)


def censored(model, x, rates, prior, w):
    linked = rates[x != 0]
    until = 1 - linked / np.expm1(linked)
    base = (np.log(1 - np.exp(-linked)) + until).sum()
    exposure = rates[x == 0].sum() + until.sum()
    return w * base + log_gamma_poisson(w * len(linked), w * exposure, *prior)


def measured(model, x, rates, prior, w, scores):
    of_scores = gaussian(model, scores[x != 0], None, model._solution.seen.model.weights.prior, w)
    return censored(model, x, rates, prior, w) + of_scores


def bernoulli(model, x, rates, prior, w):
    return betaln(prior[0] + w * x.sum(), prior[1] + w * (1 - x).sum()) - betaln(*prior)


def categorical(model, x, rates, prior, w):
    return log_dirichlet(w * (x == model.categories_[:, None]).sum(axis=1), *prior)


def gaussian(model, x, rates, prior, w):
    (mean, weight, shape, rate), n = prior, w * len(x)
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
    seen = model._solution.seen.model
    effects, w = seen.effects_or_ones(len(X)), 1 / (1 + abs(seen.reciprocity))
    ends = np.c_[labels[sources], labels[targets]]
    ends = ends if model.directed_ else np.sort(ends)
    if seen.pooled:
        ends[ends[:, 0] != ends[:, 1]] = 0, 1
    icl = log_dirichlet(np.bincount(labels), model.proportion_prior_)
    for block in np.unique(ends, axis=0):
        i, j = (nodes[(ends == block).all(axis=1)] for nodes in (sources, targets))
        prior = model.block_prior_[int(block[0] == block[1])]
        more = [direct_scores(seen.scores, X)[i, j]] if seen.scores else []
        icl += block_evidence(model, X[i, j], effects[0][i] * effects[1][j], prior, w, *more)
    return icl


def direct_scores(scores, X):
    linked = (X > 0) & ~np.eye(len(X), dtype=bool)
    members = np.eye(scores.repeats.labels.max() + 1)[scores.repeats.labels]
    degrees = np.outer(linked.sum(axis=1), linked.sum(axis=0))
    rates = (members.T @ linked @ members) / (members.T @ degrees @ members)
    repeats = scores.repeats.slope * np.log1p(degrees * (members @ rates @ members.T))
    return np.log(np.where(linked, X, 1)) - np.add.outer(*scores.strengths) - repeats


# The evidence of a block, the estimator's parameters, and weights for links and zeros.
LAWS = {
    "links": (censored, {}, lambda rng, X: X),
    "measured": (measured, {}, lambda rng, X: X * rng.uniform(1, 4, X.shape)),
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
@pytest.mark.parametrize(
    ("directed", "pooled"), [(False, False), (True, False), (False, True), ("returned", True)]
)
@pytest.mark.parametrize("law", LAWS)
def test_icl_merges_and_moves_follow_the_definition(law, pooled, directed, gaps, monkeypatch):
    monkeypatch.setattr(Search.__init__, "__defaults__", ((pooled,),))
    (evidence, parameters, weigh), rng = LAWS[law], np.random.default_rng(1)
    X = weigh(rng, communities(3, 9, 0.7, 0.12, directed=directed, spread=0.3)[0])
    if directed == "returned":
        X = np.where(rng.random(X.shape) < 0.8, mirrored(X), X)
    X[rng.random(X.shape) < (0.15 if gaps else 0)] = np.nan
    given = X = X if directed else mirrored(X)
    np.fill_diagonal(X, 7)
    if gaps == "missing":
        given = sp.csr_array((X[~np.isnan(X)], np.nonzero(~np.isnan(X))))
    model = fit(given, 4, absent=gaps or "zero", **parameters)
    seen = model._solution.seen.model
    assert (model.directed_, seen.pooled) == (bool(directed), pooled)
    assert seen.reciprocity or directed != "returned"

    def icl(labels):
        return direct_icl(model, X, np.unique(labels, return_inverse=True)[1], evidence)

    # The Gaussian family allows for rounding, which here is slight.
    labels, tolerance = model.labels_, {"gaussian": 1e-2, "measured": 1e-6}.get(law, 1e-8)
    assert model.icl_ == pytest.approx(icl(labels), abs=tolerance)
    # Moves go by estimates. Spare groups overfit their variances if they have but one block each.
    movers = [] if pooled and law == "gaussian" else np.flatnonzero(np.bincount(labels)[labels] > 1)
    for node in movers[::4]:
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


@pytest.mark.parametrize("kept", [0.7, 0.999])
@pytest.mark.parametrize("count", [1, 3])
def test_returned_links_are_no_evidence_of_groups(count, kept):
    X, groups = communities(count, 450 // count, 0.04 * count, 0.01, spread=0.4)
    model = fit(X * (np.random.default_rng(1).random(X.shape) < kept))
    assert model.directed_
    assert model.n_clusters_ == count
    assert nmi(groups, model.labels_) > 0.95
    assert model._solution.seen.model.reciprocity == pytest.approx(kept, abs=0.05)


def test_links_that_are_all_returned_count_once():
    X = communities(2, 60, 0.3, 0.05, spread=0.3)[0]
    one_way, both_ways = fit(X, 1), fit(X, 1, directed=True)
    assert both_ways.icl_ == pytest.approx(one_way.icl_, rel=1e-3)
    assert "counts as 0.5 of an observation" in " ".join(both_ways.notes_)


def test_returned_weights_are_no_evidence_of_groups():
    rng = np.random.default_rng(0)
    X = mirrored(rng.normal(size=(200, 200))) + 0.2 * rng.normal(size=(200, 200))
    assert fit(X).n_clusters_ == fit(X, family="gaussian").n_clusters_ == 1


# Weights from the nodes' activities and the groups' affinities, and whether they are counts.
WEIGHTS = {
    "counts": (lambda rng, active, near: rng.poisson(0.5 * active * near), True),
    "scaled counts": (lambda rng, active, near: 0.37 * rng.poisson(0.5 * active * near), True),
    "bursts": (lambda rng, active, near: rng.poisson(5 * rng.gamma(0.3 * active * near)), True),
    "gravity": (lambda rng, active, near: active * near * rng.gamma(4, size=near.shape), False),
    "whole sizes": (
        lambda rng, active, near: (
            (rng.random(near.shape) < 0.25)
            * np.ceil(active * near * rng.lognormal(3, 0.4, near.shape))
        ),
        False,
    ),
}


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("name", WEIGHTS)
def test_the_model_that_gave_the_weights_wins_and_strong_nodes_are_no_group(name, count):
    (weigh, are_counts), rng = WEIGHTS[name], np.random.default_rng(0)
    groups, activity = rng.integers(count, size=200), rng.lognormal(0, 0.6, 200)
    model = fit(
        mirrored(weigh(rng, np.outer(activity, activity), 1 + 3 * (groups[:, None] == groups)))
    )
    assert nmi(groups, model.labels_) == 1
    assert ("logarithms of the weights" not in " ".join(model.notes_)) == are_counts


RESCALED = {
    "jittered": lambda rng, counts: mirrored(counts * rng.lognormal(0, 0.2, counts.shape)),
    "logged": lambda rng, counts: mirrored(np.log1p(counts)),
    "shares of each row": lambda rng, counts: counts / counts.sum(axis=1, keepdims=True),
}


@pytest.mark.parametrize("count", [1, 4])
@pytest.mark.parametrize("name", RESCALED)
def test_counts_that_were_rescaled_are_not_grouped_by_strength(name, count):
    rng = np.random.default_rng(0)
    groups, activity = rng.integers(count, size=400), rng.lognormal(0, 0.6, 400)
    rates = np.outer(activity, activity) * np.where(groups[:, None] == groups, 12, 1)
    model = fit(RESCALED[name](rng, rng.poisson(rates * 0.3 / rates.mean())))
    assert nmi(groups, model.labels_) == 1


def test_whole_weights_that_say_nothing_cost_no_accuracy():
    X, groups = communities(5, 300, 0.03, 0.005, spread=0.3)
    weighted = mirrored(X * np.random.default_rng(0).geometric(0.4, X.shape))
    assert nmi(groups, fit(weighted).labels_) > nmi(groups, fit(X).labels_) - 0.02


@pytest.mark.parametrize("count", [2, 3, 7])
def test_a_count_is_met_when_groups_show_only_in_the_weights(count):
    rng, groups = np.random.default_rng(0), np.arange(240) % 3
    weights = 1 + rng.poisson(np.where(groups[:, None] == groups, 8, 2))
    model = fit(mirrored(weights * (rng.random((240, 240)) < 0.2)), count)
    assert model.n_clusters_ == count
    assert nmi(groups, model.labels_) > (0.98 if count == 3 else 0.7)


def test_many_groups_that_show_only_in_the_weights_are_found():
    rng, groups = np.random.default_rng(0), np.arange(500) % 10
    weights = rng.gamma(4, np.where(groups[:, None] == groups, 4, 1))
    assert nmi(groups, fit(mirrored(weights * (rng.random((500, 500)) < 0.25))).labels_) > 0.98


def test_blocks_between_groups_are_pooled_only_if_they_are_alike():
    alike = fit(communities(6, 40, 0.3, 0.03)[0])
    unlike = fit(planted([80] * 4, CYCLE, directed=True)[0])
    assert [model._solution.seen.model.pooled for model in (alike, unlike)] == [True, False]
    assert len(np.unique(alike.block_parameters_)) == 21


@pytest.mark.parametrize(("count", "size"), [(20, 4), (20, 8), (40, 5)])
def test_the_overview_keeps_a_ring_of_cliques(count, size):
    X = np.kron(np.eye(count), np.ones((size, size)))
    X[np.arange(0, len(X), size), np.arange(-1, len(X) - 1, size)] = 1
    X = np.maximum(X, X.T)
    assert nmi(np.arange(len(X)) // size, fit(X).overview(X).labels_) == pytest.approx(1)


def test_the_overview_keeps_small_cliques_and_gathers_islands_but_drops_detail():
    chances = 0.003 + np.diag([0.3] * 4 + [1] * 4)
    chances[:4, :4] += np.kron(np.eye(2), 0.2 - 0.15 * np.eye(2))
    X, groups = planted([120] * 4 + [7] * 4, chances)
    X = sp.csr_array(sp.block_diag([X, np.zeros((3, 3))]))
    model = fit(X)
    assert model.n_clusters_ == 8
    expected = np.r_[np.where(groups < 4, groups // 2, groups), [9] * 3]
    assert nmi(expected, model.overview(X).labels_) == pytest.approx(1)
    assert "no link joins them to the other groups: group 6." in repr(gingham.report(model, X))


def test_the_overview_joins_the_patches_of_a_continuum():
    places = np.random.default_rng(0).random((700, 2))
    X = 1.0 * (np.linalg.norm(places[:, None] - places, axis=2) < 0.07)
    model = fit(X)
    assert model.overview(X).n_clusters_ < 0.6 * model.n_clusters_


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


@pytest.mark.parametrize("directed", [False, True])
def test_planted_communities_are_distinct_unless_more_were_asked_for(directed):
    X = communities(3, 80, 0.3, 0.03, directed=directed, spread=0.3)[0]
    model = fit(X)
    assert model.separations_ is None
    assert np.all(model.overview(X).separations_ > 0.9)
    assert model.overview(X).coarsen(2).separations_ is None
    assert "Distinct communities: all the groups." in repr(gingham.report(model, X))
    forced = fit(X, 4).overview(X)
    is_whole = [np.sum(forced.labels_ == group) == 80 for group in range(4)]
    assert (forced.separations_ > 0).tolist() == is_whole


def test_patches_of_a_continuum_are_not_distinct_and_sides_are_no_communities():
    places = np.random.default_rng(0).random((700, 2))
    X = 1.0 * (np.linalg.norm(places[:, None] - places, axis=2) < 0.09)
    for count in 2, 4, "auto":
        assert not fit(X, count).overview(X).separations_.any()
    X = planted(*STRUCTURES["bipartite"][:2])[0]
    assert np.isnan(fit(X).overview(X).separations_).tolist() == [True, True]


def test_separations_follow_the_definition(monkeypatch):
    monkeypatch.setattr("gingham._blocks.network.separations.LEAST_LEAN", 0)
    places = np.random.default_rng(0).random((150, 1))
    X = 1.0 * (abs(places - places.T) < 0.1) - np.eye(150)
    model = fit(X, 2).overview(X)
    found = usual = 0
    for node, partner in np.argwhere(X * (model.labels_[:, None] != model.labels_)):
        at_home = model.labels_ == model.labels_[node]
        signs, others = np.where(at_home, 1, -1), X[node] * (np.arange(150) != partner)
        found += others @ signs
        usual += others.sum() * (X[at_home] @ signs).sum() / X[at_home].sum()
    assert model.separations_ == pytest.approx([found / usual] * 2)
    assert found / usual < 0.7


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


def test_a_coarser_copy_has_its_own_path():
    X = communities(4, 20, 0.6, 0.05)[0]
    model = fit(X)
    for copy in model, model.coarsen(2), model.coarsen(2, X), model.overview(X):
        last = copy.search_path_.query("accepted").iloc[-1]
        assert (last["n_clusters"], last["icl"]) == (copy.n_clusters_, pytest.approx(copy.icl_))


def test_enrichment_and_annotate_go_by_the_nodes_names():
    names = [f"n{node}" for node in np.random.default_rng(0).permutation(24)]
    model = fit(pd.DataFrame(np.kron(np.eye(3), np.ones((8, 8))), names, names))
    cliques = {f"clique {k}": names[8 * k : 8 * k + 8] for k in range(3)}
    assert gingham.enrichment(model, cliques)["overlap"][:3].tolist() == [8] * 3
    cells = pytest.importorskip("anndata").AnnData(np.ones((24, 2)))
    cells.obs_names = sorted(names)
    gingham.annotate(cells, model)
    assert cells.obs["gingham"][names].astype(int).tolist() == model.labels_.tolist()
    assert "gingham" not in cells.var
    cells.obs_names = [f"other {name}" for name in names]
    with pytest.raises(ValueError, match="nodes are not"):
        gingham.annotate(cells, model)


@pytest.mark.parametrize("name", saved_networks.CASES)
def test_kept_networks_give_the_answers_that_they_gave(name, tmp_path):
    X, parameters = saved_networks.CASES[name]
    file, fresh = (
        saved_networks.FOLDER / f"format-3/networks/{name}.gingham",
        fit(X, 3, **parameters),
    )
    for model, then in (
        (gingham.load(file), np.load(file.with_suffix(".npz"))),
        (fresh, saved_networks.answers(fresh, X)),
    ):
        gingham.save(model, tmp_path / "again.gingham")
        for copy in model, gingham.load(tmp_path / "again.gingham"):
            for question, answer in saved_networks.answers(copy, X).items():
                np.testing.assert_allclose(answer, then[question], 1e-6, 1e-9, err_msg=question)


def test_a_saved_overview_keeps_its_separations(tmp_path):
    X = saved_networks.CASES["measurements"][0]
    coarse = fit(X).overview(X)
    gingham.save(coarse, tmp_path / "overview.gingham")
    again = gingham.load(tmp_path / "overview.gingham")
    np.testing.assert_array_equal(again.separations_, coarse.separations_)
    np.testing.assert_array_equal(again.overview(X).labels_, coarse.labels_)


def test_diagrams_show_who_links_to_whom():
    X = planted([30] * 4, 0.001 + 0.4 * np.roll(np.eye(4), 1, axis=1), directed=True)[0]
    names = [f"<b>{node}" for node in range(120)]
    frame = pd.DataFrame(X, names, names)
    nodes = Nodes(fit(frame), frame)
    groups, members = diagram.of_groups(nodes), diagram.of_nodes(nodes)
    assert (len(members.discs), len(members.lines)) == (120, X.sum())
    places = np.array([disc.place for disc in groups.discs])
    for line in sorted(groups.lines, key=lambda line: -line.width)[:4]:
        source, target = (abs(places - end).argmin() for end in (line.points[0], line.head[1]))
        assert X[np.ix_(nodes.labels == source, nodes.labels == target)].mean() > 0.3
    page = gingham.report(nodes.model, frame).to_html()
    assert page.count('<figure class="diagram') == 2
    assert "<b>0" not in page


def test_diagrams_show_thin_lines_of_a_ring_and_a_link_of_every_node():
    nx = pytest.importorskip("networkx")
    ring = nx.ring_of_cliques(12, 20)
    for node, other, attributes in ring.edges(data=True):
        attributes["weight"] = 1.5 + min(node, other) // 20
    nodes = Nodes(fit(ring, 12), ring)
    assert len(diagram.of_groups(nodes).lines) == 12 + 12
    pairs = sp.coo_array(sp.triu(nodes.weights, 1))
    kept = diagram._strongest(pairs)
    assert len(kept) < pairs.nnz
    assert np.bincount(np.r_[pairs.row[kept], pairs.col[kept]], minlength=240).min() >= 5


@pytest.mark.parametrize("X", [np.zeros((5, 5)), np.ones((2, 2)), -np.ones((4, 4)), np.eye(6, k=1)])
@pytest.mark.parametrize("count", [1, 2])
def test_the_barest_networks_can_be_drawn(X, count):
    assert "nan," not in gingham.report(fit(X, count), X).to_html()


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
