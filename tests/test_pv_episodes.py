"""Clusters of like reports, and the signals that rest on them."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from gingham import pharmacovigilance as pv
from gingham.datasets import make_reports

N = 10_000


def with_episode(seed, chances, size=120):
    """Reports with 20 ordinary causes, and then `size` of drug 0 with effects 0, 1 and so on."""
    rng = np.random.default_rng(seed)
    base = make_reports(N, 100, 200, 20, random_state=seed).reports
    drugs, effects = np.zeros((size, 100), int), rng.random((size, 200)) < 0.003
    drugs[:, 0] = drugs[np.arange(size), rng.integers(100, size=size)] = 1
    effects[:, : len(chances)] = rng.random((size, len(chances))) < chances
    info = {"year": np.r_[rng.integers(2015, 2024, N), np.full(size, 2019)]}
    info["age"] = rng.integers(90, size=N + size)
    tables = sp.vstack([base.drugs, drugs]), sp.vstack([base.effects, effects * 1])
    return pv.Reports(*tables, info=info)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("chances", [[0.9, 0.9], [0.7] * 5, [0.35] * 10], ids=len)
def test_a_planted_episode_holds_its_signals_and_no_others(seed, chances):
    reports = with_episode(seed, chances)
    found = pv.detect_signals(reports)
    (episode,) = pv.episodes(reports, found).itertuples()
    assert set(episode.signals) == {(0, effect) for effect in range(len(chances))}
    assert (episode.drugs[0], episode.peak) == (0, "2019")
    assert np.mean(np.array(episode.ids) >= N) > 0.9
    assert episode.n_reports > 85


def test_the_columns_of_an_episode_follow_their_definitions():
    reports = with_episode(0, [0.7] * 5)
    found = pv.detect_signals(reports).set_index(["drug", "effect"]).sort_index()
    inside, counted = (
        np.isin(range(len(reports)), pv.episodes(reports)["ids"][0]),
        ~reports.duplicates(),
    )
    held, cases = (
        reports.subset(of).contingency().stack()[found.index] for of in (inside, counted)
    )
    is_linked = (held > cases / 2) & (found["signal"] | (found["verdict"] == "possible"))
    assert found["episode"].notna().equals(is_linked)
    assert found["episode_cases"].equals(held.where(is_linked, 0))
    without = pv.detect_signals(reports.subset(~inside)).set_index(["drug", "effect"])
    signals = found.query("signal and episode == 1").join(
        without["adjusted_ratio"].rename("afresh")
    )
    signals = signals.dropna(subset="afresh")
    assert len(signals) >= 2
    assert signals["ratio_without_episode"].tolist() == pytest.approx(
        signals["afresh"].tolist(), rel=0.05
    )


def test_episodes_do_not_depend_on_the_order_of_the_reports():
    reports = with_episode(1, [0.5] * 6)
    shuffled = reports.subset(np.random.default_rng(0).permutation(len(reports)))
    found = [
        pv.episodes(of, pv.detect_signals(of, count_duplicates=True)) for of in (reports, shuffled)
    ]
    assert [set(ids) for ids in found[0]["ids"]] == [set(ids) for ids in found[1]["ids"]]


def test_independent_causes_seldom_make_an_episode():
    found = (pv.detect_signals(make_reports(random_state=seed).reports) for seed in range(4))
    assert pd.concat(pairs.query("signal")["episode"].notna() for pairs in found).mean() < 0.02
    assert pv.episodes(make_reports(3000, n_signals=0, random_state=0).reports).empty


def test_reports_that_are_all_in_episodes_leave_nothing_to_compare():
    stories = np.repeat(np.eye(3), 40, axis=0)
    found = pv.detect_signals(pv.Reports(stories, np.tile(stories, 2)))
    assert found["episode"].value_counts().tolist() == [2, 2, 2]
    assert (found["ratio_without_episode"] == 1).all()


def test_a_class_and_its_members_number_their_episodes_apart():
    profile = pv.drug_profile(with_episode(0, [0.9, 0.9]), [0, 1]).query("signal and effect == 0")
    assert dict(zip(profile["drug"], profile["episode"], strict=True)) == {"0 or 1": 1, 0: 2}


def test_a_frame_that_lacks_signals_is_refused():
    reports = with_episode(0, [0.9, 0.9])
    with pytest.raises(ValueError, match="all of their signals"):
        pv.episodes(reports, pv.detect_signals(reports).query("drug != 0"))


def test_two_lawsuits_and_a_scare_are_three_episodes(data):
    signals = pv.detect_signals(pv.read_paths(data / "reports/faers_2017_sample")).query("signal")
    stories = ["RISPERDAL"], ["NOVOTHYROX"], ["DOCETAXEL.", "PARAPLATIN"]
    numbers = [set(signals.loc[signals["drug"].isin(drugs), "episode"]) for drugs in stories]
    assert list(map(len, numbers)) == [1, 1, 1]
    assert len(set.union(*numbers) & set(signals["episode"].dropna())) == 3
    assert signals.query("drug == 'XARELTO'")["episode"].isna().all()
