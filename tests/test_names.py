"""Matching by name: the function against its definition, and each interface that takes names."""

import numpy as np
import pandas as pd
import pytest

from gingham import FLOC, LatentBlockModel, MultipleLatentBlockModel, StochasticBlockModel
from gingham import pharmacovigilance as pv
from gingham._base.names import align_labels, match_names

NAMES = [f"s{i}" for i in np.random.default_rng(0).permutation(20)]
X = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 20)), NAMES, NAMES)
LABELS = pd.Series([0] * 10 + [1] * 10, NAMES)


@pytest.mark.parametrize("seed", range(40))
def test_matches_are_those_of_a_search_through_the_list(seed):
    rng = np.random.default_rng(seed)
    pool = np.array(["a", "b", "c", "1", 1, 2, 3, 4], dtype=object)
    wanted, available = (list(rng.choice(pool, rng.integers(7))) for _ in range(2))
    places = [[i for i, other in enumerate(available) if other == name] for name in wanted]
    indexes = pd.Index(wanted), pd.Index(available)

    in_turn = [[*places[i], *[-1] * 7][wanted[:i].count(name)] for i, name in enumerate(wanted)]
    assert match_names(*indexes, "it", at_least=0, pair_repeats=True).tolist() == in_turn
    if wanted != available and any(len(found) > 1 for found in places):
        with pytest.raises(ValueError, match="repeats"):
            match_names(*indexes, "it", at_least=0)
        return
    expected = [found[0] if found else -1 for found in places]
    matched = sum(map(bool, places))
    assert match_names(*indexes, "it", at_least=matched).tolist() == expected
    with pytest.raises(ValueError, match=f"lacks {len(wanted) - matched} of the {len(wanted)}"):
        match_names(*indexes, "it", at_least=matched + 1)


def test_the_error_shows_a_few_names_of_each_side_with_their_types():
    with pytest.raises(ValueError, match=r"7 rows: 0, 1, 2, 3, 4 and 2 more; it has '0', '1'$"):
        match_names(pd.RangeIndex(7), pd.Index(["0", "1"]), "it", "rows")


@pytest.mark.parametrize("form", [list, tuple, np.array, pd.Series, pd.Categorical])
def test_labels_without_names_go_by_position(form):
    assert list(align_labels(form(["y", "x"]), pd.Index(["b", "a"]), "it", "rows")) == ["y", "x"]
    with pytest.raises(ValueError, match="each of the 20 rows, but has 2"):
        align_labels(form(["y", "x"]), X.index, "it", "rows")


def blocks(**labels):
    return LatentBlockModel(2, 2, random_state=0).fit(X, **labels).icl_


def shared_blocks(tables):
    return MultipleLatentBlockModel(2, 2, random_state=0).fit(tables)


def network(table):
    return StochasticBlockModel(2, random_state=0).fit(1 * (table > 0)).icl_


#: Each takes the names in some order, and a function that may misspell one of them.
INTERFACES = {
    "FLOC batch": lambda names, spelt: (
        FLOC(random_state=0)
        .fit(X + np.outer(np.arange(20) < 8, 9 * LABELS), batch=spelt(LABELS[names]))
        .n_clusters_
    ),
    "batch": lambda names, spelt: blocks(batch=spelt(LABELS[names])),
    "known rows": lambda names, spelt: blocks(known_rows=spelt(LABELS[names])),
    "known columns": lambda names, spelt: blocks(known_columns=spelt(LABELS[names])),
    "tables": lambda names, spelt: shared_blocks([X, spelt(X.loc[names])]).icl_,
    "network": lambda names, spelt: network(spelt(X.T.loc[names]).T),
    "effects": lambda names, spelt: (
        pv.Reports(X > 0, spelt(X.loc[names] > 1)).contingency().to_dict()
    ),
    "info": lambda names, spelt: pv.Reports(
        X > 0, X > 1, info=spelt(LABELS[names].to_frame())
    ).info.to_dict(),
}


@pytest.mark.parametrize("interface", INTERFACES)
def test_order_does_not_matter_and_a_misspelt_name_is_an_error(interface):
    run = INTERFACES[interface]
    assert run(sorted(NAMES), lambda lines: lines) == run(NAMES, lambda lines: lines)
    with pytest.raises(ValueError, match=r"lacks 1 of the 20 .*: 's7'; it has 'S7'"):
        run(sorted(NAMES), lambda lines: lines.rename({"s7": "S7"}))
    with pytest.raises(ValueError, match="lacks 20 of the 20"):
        run(NAMES, lambda lines: lines.rename(str.upper))
    with pytest.raises(ValueError, match="repeats 's8'"):
        run(NAMES, lambda lines: lines.rename({"s7": "s8"}))


def test_a_fitted_model_names_what_it_cannot_find():
    model = shared_blocks([X, X])
    with pytest.raises(ValueError, match="lacks 1 of the 2 rows asked for: 'S7'"):
        model.predict_cells(["s1", "S7"], ["s1", "s2"])
    with pytest.raises(ValueError, match=r"table 1 lacks .*: 's7'; it has 'S7'"):
        model.predict([X, X.rename(columns={"s7": "S7"})])


def test_floc_looks_up_numbered_columns():
    values = X.to_numpy() + np.outer(np.arange(20) < 8, 9 * LABELS)
    batch = LABELS.reset_index(drop=True).sample(frac=1, random_state=0)
    assert FLOC(random_state=0).fit(values, batch=batch.to_numpy()).n_clusters_
    assert not FLOC(random_state=0).fit(values, batch=batch).n_clusters_


@pytest.mark.parametrize("header", [range(20), range(1, 21), [f"V{j}" for j in range(1, 21)]])
def test_a_header_that_only_counts_names_no_node(header):
    assert network(X.set_axis(list(header), axis=1)) == network(X)
