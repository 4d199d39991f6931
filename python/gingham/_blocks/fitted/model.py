"""A fitted block model, of tables or of a network: its path, hierarchy and coarser copies."""

from __future__ import annotations

import copy
from numbers import Integral
from typing import Any, Generic, TypeVar

import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from gingham._base.runtime import running
from gingham._blocks.fitted.clusters import Clusters
from gingham._blocks.groups.parts import MOST_READABLE
from gingham._blocks.search.state import Visit

Fit = TypeVar("Fit", bound=Clusters)
Self = TypeVar("Self", bound="FittedBlockModel[Any]")


class FittedBlockModel(BaseEstimator, Generic[Fit]):
    """Subclasses say what the axes are called, and how to go back to the data."""

    n_jobs: int | None
    _solution: Fit

    def _counts(self, n_clusters: list[int]) -> dict[str, Any]:
        """The count of each axis, by the parameter that asks for it."""
        raise NotImplementedError

    def _refined(self: Self, counts: list[int], X: Any) -> Self:
        """A copy that is merged down to these counts, and fitted to `X` from there."""
        raise NotImplementedError

    def _keep_solution(self, solution: Fit) -> None:
        """Set every attribute that follows from the solution."""
        self._solution, self.icl_, self.separations_ = solution, solution.icl, solution.separations

    def _keep_path(self, path: list[Visit], constant: float = 0.0) -> None:
        self.search_path_ = pd.DataFrame(
            {"step": step, "move": move}
            | self._counts(counts)
            | {"icl": icl + constant, "accepted": accepted}
            for step, (move, counts, icl, accepted) in enumerate(path)
        )

    def _fitted(self) -> Fit:
        check_is_fitted(self, "icl_")
        return self._solution

    @property
    def _few_were_asked_for(self) -> bool:
        """If so, they are the overview that the user wants."""
        of_first_axis, *_ = self._counts(self._fitted().n_clusters)
        asked = getattr(self, of_first_axis)
        return isinstance(asked, Integral) and int(asked) <= MOST_READABLE

    @property
    def hierarchy_(self) -> pd.DataFrame:
        """The merges that lead down to one block, each the best by ICL. Worked out on request."""
        solution = self._fitted()
        with running(self.n_jobs) as runtime:
            merges = solution.hierarchy(runtime)
        counts, icl, lines = solution.n_clusters, self.icl_, []
        for axis, first, second, gain in merges:
            counts, icl = [n - (at == axis) for at, n in enumerate(counts)], icl + gain
            lines.append([axis, first, second, *self._counts(counts).values(), icl])
        frame = pd.DataFrame(
            lines, columns=["axis", "first", "second", *self._counts(counts), "icl"]
        )
        return frame.astype({"axis": int, "first": int, "second": int, "icl": float})

    def _coarsened(self: Self, asked: list[int | None], X: Any) -> Self:
        solution = self._fitted()
        for count, most in zip(asked, solution.n_clusters, strict=True):
            if count is not None and count not in range(1, most + 1):
                raise ValueError(f"expected a count from 1 to the {most} fitted, got {count!r}")
        counts = [int(n or most) for n, most in zip(asked, solution.n_clusters, strict=True)]
        if X is not None:
            return self._refined(counts, X)
        with running(self.n_jobs) as runtime:
            coarse = self._holding(solution.cut(counts, runtime))
        coarse._keep_path([Visit("cut", counts, coarse.icl_, True)])
        return coarse

    def _holding(self: Self, solution: Any) -> Self:
        """A copy with this solution, whose parameters ask for its counts."""
        model = copy.copy(self)
        model._keep_solution(solution.largest_first())
        return model.set_params(**self._counts(solution.n_clusters))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags
