"""The recipes for users of other packages give those packages' models."""

import re
from pathlib import Path

import numpy as np
import pytest
from scipy.special import gammaln

from gingham import LatentBlockModel

PAGE = (Path(__file__).parents[1] / "docs/migrating.md").read_text("utf-8")


def test_bikm1_poisson_recipe_gives_its_closed_form_icl():
    rows, columns = np.repeat([0, 1], 40), np.repeat([0, 1], 15)
    # The blocks differ in level alone, which margins would absorb.
    X = np.random.default_rng(0).poisson(np.outer([1, 5], [1, 3])[rows][:, columns])
    settings = re.search(r"BIKM1_LBM_Poisson` \| The same with `(.*?)`", PAGE)[1]
    model = LatentBlockModel(
        (1, 4), (1, 4), search="bikm1", random_state=0, **eval(f"dict({settings})")
    ).fit(X)

    def halves(size, a=4):
        return gammaln(2 * a) - 2 * gammaln(a) + 2 * gammaln(size + a) - gammaln(2 * (size + a))

    sums, rate = X.reshape(2, 40, 2, 15).sum(axis=(1, 3)), 0.01
    blocks = np.log(rate) + gammaln(1 + sums) - (1 + sums) * np.log(rate + 40 * 15)
    expected = halves(40) + halves(15) + blocks.sum() - gammaln(X + 1).sum()
    assert (model.n_row_clusters_, model.n_column_clusters_) == (2, 2)
    assert model.icl_ == pytest.approx(expected)
