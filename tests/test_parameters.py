"""A bad parameter gets an error that names it, what it accepts and what it got."""

import numpy as np
import pytest

from gingham import (
    FLOC,
    ChengChurch,
    LatentBlockModel,
    MultipleLatentBlockModel,
    StochasticBlockModel,
)
from gingham._base.parameters import integer, number
from gingham.datasets import make_biclusters
from gingham.preprocessing import Preprocessor

MODELS = FLOC, ChengChurch, LatentBlockModel, MultipleLatentBlockModel, StochasticBlockModel


@pytest.mark.parametrize("estimator", [*MODELS, Preprocessor])
def test_every_parameter_is_checked(estimator):
    for name in estimator().get_params():
        with pytest.raises(ValueError, match=f"^{name} must be .+, got <object"):
            estimator(**{name: object()}).fit(np.eye(4))


def test_the_error_lists_what_is_accepted():
    accepted = "'auto' or a finite number that is at least 0 and at most 1"
    with pytest.raises(ValueError, match=f"^min_occupancy must be {accepted}, got array"):
        FLOC(min_occupancy=np.ones(2)).fit(np.eye(4))
    with pytest.raises(ValueError, match=r"^n_clusters must be an integer .* least 0, got -1$"):
        make_biclusters((50, 20), -1)


@pytest.mark.parametrize(
    ("kind", "inside", "outside"),
    [
        (number(), [-1e300, 0, np.float32(2)], [np.nan, np.inf, -np.inf, "1", None, 1j]),
        (number(above=0, at_most=1), [1e-300, 1], [0, 1.001]),
        (number(at_least=0, below=1), [0, 0.999], [-1e-300, 1]),
        (integer(at_least=1), [1, np.uint8(3), 10**400], [0, 1.0]),
    ],
)
def test_bounds(kind, inside, outside):
    assert all(map(kind.includes, inside))
    assert not any(map(kind.includes, outside))
