"""Disproportionality and the scoring of rankings, beside their definitions."""

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, optimize, stats

from gingham import pharmacovigilance as pv
from gingham.datasets import make_reports

Z = stats.norm.ppf(0.975)


def from_tables(*tables):
    """Reports from (a, b, c, d) for each stratum; the pair is drug 0 with effect 0."""
    counts = np.ravel(tables)
    drug, effect = (
        np.repeat(np.tile(x, len(tables)), counts) for x in ([0, 0, 1, 1], [0, 1, 0, 1])
    )
    info = {"site": np.repeat(np.arange(len(counts)) // 4, counts)}
    return pv.Reports(np.eye(2)[drug], np.eye(2)[effect], info=info)


def line(frame, drug=0, effect=0):
    return frame.set_index(["drug", "effect"]).loc[(drug, effect)]


def test_one_table_worked_by_hand():
    found = line(pv.disproportionality(from_tables((20, 80, 100, 9800))))
    prr_spread = np.exp(Z * np.sqrt(1 / 20 - 1 / 100 + 1 / 100 - 1 / 9900))
    ror_spread = np.exp(Z * np.sqrt(1 / 20 + 1 / 80 + 1 / 100 + 1 / 9800))
    limits = np.log2(stats.gamma.ppf([0.025, 0.975], 20.5, scale=1 / 1.7))
    expected = {
        "observed": 20,
        "expected": 1.2,
        "prr": 19.8,
        "prr_lower": 19.8 / prr_spread,
        "ror": 24.5,
        "ror_upper": 24.5 * ror_spread,
        "chi_square": stats.chi2_contingency([[20, 80], [100, 9800]]).statistic,
        "ic": np.log2(20.5 / 1.7),
        "ic025": limits[0],
        "ic975": limits[1],
    }
    assert found[list(expected)].to_dict() == pytest.approx(expected)


def test_an_empty_cell_gets_a_half():
    found = line(pv.disproportionality(from_tables((4, 6, 0, 90))))
    assert found["ror"] == pytest.approx(4.5 * 90.5 / (6.5 * 0.5))
    assert found["prr"] == pytest.approx((4.5 / 11) / (0.5 / 91))
    assert np.isfinite(pv.disproportionality(pv.Reports([[1]], [[1]])).to_numpy(float)).all()


def test_strata_undo_simpsons_paradox():
    reports = from_tables((40, 40, 10, 10), (1, 99, 9, 891))
    assert line(pv.disproportionality(reports))["ror"] > 10
    found = pv.disproportionality(reports, "site")
    assert line(found)[["expected", "ror", "prr"]].tolist() == pytest.approx([41, 1, 1])
    assert found.attrs["adjusted_for"] == ["site"]


def test_stratified_measures_match_mantel_and_haenszel():
    reports = make_reports(1500, 12, 15, 6, strata=True, random_state=0).reports
    found = pv.disproportionality(reports, ["sex", "year"])
    strata = pd.get_dummies(reports.info.groupby(["sex", "year"], observed=True).ngroup())
    X, Y = reports.drugs.toarray(), reports.effects.toarray()
    for pair in found[found["observed"] > 2].itertuples():
        x, y = (
            X[:, reports.drug_names.get_loc(pair.drug)],
            Y[:, reports.effect_names.get_loc(pair.effect)],
        )
        a, b, c, d = (u * v @ strata.to_numpy(float) for u in (x, 1 - x) for v in (y, 1 - y))
        n = a + b + c + d
        r, s, p, q = a * d / n, b * c / n, (a + d) / n, (b + c) / n
        R, S = r.sum(), s.sum()
        variance = (p @ r / R**2 + (p @ s + q @ r) / (R * S) + q @ s / S**2) / 2
        assert [pair.ror, pair.ror_lower] == pytest.approx(
            [R / S, R / S / np.exp(Z * variance**0.5)]
        )
        top, bottom = (a * (c + d) / n).sum(), (c * (a + b) / n).sum()
        variance = (((a + b) * (c + d) * (a + c) - a * c * n) / n**2).sum() / (top * bottom)
        assert pair.prr_upper == pytest.approx(top / bottom * np.exp(Z * variance**0.5))
        mean = ((a + b) * (a + c) / n).sum()
        variance = ((a + b) * (c + d) * (a + c) * (b + d) / (n**2 * (n - 1))).sum()
        assert pair.expected == pytest.approx(mean)
        assert pair.chi_square == pytest.approx(max(abs(a.sum() - mean) - 0.5, 0) ** 2 / variance)


@pytest.fixture(scope="module")
def shrunk():
    """A table whose ratios are Gamma(20, 20), or one time in twenty Gamma(2, 0.5)."""
    rng, shape = np.random.default_rng(0), (150, 200)
    ratios = np.where(rng.random(shape) < 0.05, rng.gamma(2, 2, shape), rng.gamma(20, 0.05, shape))
    means = np.outer(rng.lognormal(1, 0.7, 150), rng.lognormal(0, 0.7, 200))
    return pv.disproportionality(rng.poisson(ratios * means))


def test_ebgm_matches_the_integrated_posterior(shrunk):
    shapes, rates, weights = map(np.array, shrunk.attrs["ebgm_prior"].values())
    ratio = np.exp(np.linspace(-12, 5, 100_001))
    prior = stats.gamma.pdf(ratio[:, None], shapes, scale=1 / rates) @ weights
    for pair in shrunk.iloc[:: len(shrunk) // 25].itertuples():
        density = prior * stats.poisson.pmf(pair.observed, ratio * pair.expected) * ratio
        cumulative = integrate.cumulative_trapezoid(density, initial=0)
        limits = np.interp([0.05, 0.95], cumulative / cumulative[-1], ratio)
        mean = np.exp(np.average(np.log(ratio), weights=density))
        assert [pair.ebgm, pair.eb05, pair.eb95] == pytest.approx([mean, *limits], rel=1e-3)


def test_the_ebgm_prior_is_the_likeliest(shrunk):
    N, E = shrunk[["observed", "expected"]].to_numpy().T[:, :, None]

    def loss(theta):
        shapes, rates, odds = np.exp(theta[:2]), np.exp(theta[2:4]), np.exp([theta[4], 0])
        law = stats.nbinom(shapes, rates / (rates + E))
        return -np.log(law.pmf(N) @ odds / ((1 - law.pmf(0)) @ odds)).sum()

    shapes, rates, weights = shrunk.attrs["ebgm_prior"].values()
    fitted = np.log([*shapes, *rates, weights[0] / weights[1]])
    assert loss(fitted) < optimize.minimize(loss, fitted, options={"maxiter": 10}).fun + 0.5
    assert min(weights) == pytest.approx(0.05, abs=0.02)


def test_a_table_uses_pair_margins_and_hides_its_remainders():
    table = pd.DataFrame(
        [[8, 2, 90, 100], [2, 8, 890, 900], [10, 10, 980, 1000]],
        pd.Index(["Rash", "Other AEs", "Total"], name="effect"),
        ["A", "B", "Other", "Total"],
    )
    for form in (table, table.T, table.reset_index()):
        found = pv.disproportionality(form)
        columns = found[["drug", "effect", "observed", "expected"]]
        assert columns.to_numpy().tolist() == [["A", "Rash", 8, 1], ["B", "Rash", 2, 1]]
        assert found.attrs["margins"] == "pairs"


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ([[1, -1]], {}, "is -1"),
        ([[1, 0.5]], {}, "is 0.5"),
        ([[1, np.nan]], {}, "is missing"),
        ([[1, np.inf]], {}, "is inf"),
        ([[0, 0]], {}, "no counts"),
        ([[1, 2]], {"strata": "auto"}, "cannot be stratified"),
        (pd.DataFrame({"A": [1], "Total": [5]}), {}, "not the sum"),
    ],
)
def test_bad_tables_are_refused(table, options, message):
    with pytest.raises(ValueError, match=message):
        pv.disproportionality(table, **options)


def test_the_published_statin_table(data):
    found = line(
        pv.disproportionality(data / "tables/statin1491.csv"), "Simvastatin", "Rhabdomyolysis"
    )
    assert found[["observed", "expected"]].tolist() == pytest.approx([1376, 48.9], abs=0.05)


RANKING = pd.DataFrame(
    {
        "drug": ["A", "A", "B", "C"],
        "effect": ["x", "y", "x", "y"],
        "score": [9, 5, 3, 1],
        "signal": [True, True, False, False],
    }
)


def test_a_ranking_is_scored_on_the_reference_pairs():
    # B with y was never reported, so it comes last; nothing is known of D.
    positives = [("a", "X "), ("B", "x"), ("B", "y"), ("D", "x")]
    scores = pv.score_ranking(RANKING, positives, pd.DataFrame({"effect": "y", "drug": ["A", "C"]}))
    assert scores.to_dict() == pytest.approx(
        {
            "auc": 3 / 6,
            "average_precision": (1 + 2 / 3 + 3 / 5) / 3,
            "positives": 3,
            "negatives": 2,
            "left_out": 1,
            "sensitivity": 1 / 3,
            "specificity": 1 / 2,
            "precision": 1 / 2,
        }
    )
    assert pv.score_ranking(RANKING, [("A", "y")])["auc"] == pytest.approx(2 / 3)


def test_a_reference_set_that_cannot_be_scored_is_refused():
    with pytest.raises(ValueError, match="both a positive and a negative"):
        pv.score_ranking(RANKING, [("A", "x")], [("a", "x")])
    with pytest.raises(ValueError, match="names agree"):
        pv.score_ranking(RANKING, [("D", "x")])
    with pytest.raises(ValueError, match="'ic025'"):
        pv.score_ranking(RANKING, [("A", "x")], by="ic025")
