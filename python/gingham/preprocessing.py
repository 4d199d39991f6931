"""Prepare expression data, with genes in rows and samples in columns."""

from __future__ import annotations

from dataclasses import replace
from numbers import Integral, Real
from typing import Any, ClassVar, Literal

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils._param_validation import Interval, StrOptions

from gingham._base.input import as_frame, as_matrix, check_columns
from gingham._base.labelled import LabelledMatrix

__all__ = ["Preprocessor", "is_raw_counts"]


class Preprocessor(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Floor, scale to library size, take logs, keep the most variable rows and standardise.

    Steps run in that order, and each is off by default. They use only the matrix being
    transformed. Missing cells stay missing, and sparse input stays sparse while zeros stay zero.

    Parameters
    ----------
    floor : float, optional
        Raise smaller values to this, as is usual for microarray intensities.
    counts_per : float, optional
        Scale each column to this total: ``1e6`` gives counts per million.
    log : bool, default=False
        Take ``log2(x + pseudocount)``.
    pseudocount : float or "auto", default="auto"
        "auto" is 1 for scaled counts and for data whose least value is zero, and otherwise 0.
    nonpositive : {"error", "missing"}, default="error"
        What to do with values that have no logarithm.
    min_detected : int, default=0
        Drop rows that are above zero, as given, in fewer columns than this.
    most_variable : int, optional
        Keep this many rows, those of largest variance, in their original order.
    standardize : bool, default=False
        Give each row mean 0 and variance 1. A constant row becomes zeros.

    Attributes
    ----------
    kept_rows_ : ndarray of int
        The positions of the rows that were kept, in the fitted matrix.
    steps_ : list of str
        What was done to it.

    Examples
    --------
    >>> counts = np.array([[0, 10], [30, 10], [0, 0]])
    >>> Preprocessor(counts_per=1e6, log=True, min_detected=1).fit_transform(counts).shape
    (2, 2)
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "floor": [None, Interval(Real, None, None, closed="neither")],
        "counts_per": [None, Interval(Real, 0, None, closed="neither")],
        "log": ["boolean"],
        "pseudocount": [StrOptions({"auto"}), Interval(Real, 0, None, closed="left")],
        "nonpositive": [StrOptions({"error", "missing"})],
        "min_detected": [Interval(Integral, 0, None, closed="left")],
        "most_variable": [None, Interval(Integral, 1, None, closed="left")],
        "standardize": ["boolean"],
    }

    def __init__(
        self,
        *,
        floor: float | None = None,
        counts_per: float | None = None,
        log: bool = False,
        pseudocount: float | Literal["auto"] = "auto",
        nonpositive: Literal["error", "missing"] = "error",
        min_detected: int = 0,
        most_variable: int | None = None,
        standardize: bool = False,
    ) -> None:
        self.floor = floor
        self.counts_per = counts_per
        self.log = log
        self.pseudocount = pseudocount
        self.nonpositive = nonpositive
        self.min_detected = min_detected
        self.most_variable = most_variable
        self.standardize = standardize

    @classmethod
    def for_counts(cls, X: Any) -> Preprocessor:
        """The usual steps for raw sequencing counts, and those of ``gingham bicluster``.

        Libraries of under a million reads, as single cells have, are scaled to their median
        instead, so that the pseudocount stays about one read.
        """
        values = as_matrix(X).values
        totals = _sums(values, axis=0)
        depth = min(1e6, max(1.0, round(np.median(totals))))
        detected = min(3, values.shape[1])
        return cls(counts_per=depth, log=True, min_detected=detected, most_variable=5000)

    def fit(self, X: Any, y: object = None) -> Preprocessor:
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Any, y: object = None) -> Any:
        """Transform `X`, and record `kept_rows_` and `steps_`."""
        result, self.kept_rows_, self.steps_ = self._run(X, reset=True)
        return result

    def transform(self, X: Any) -> Any:
        """A `LabelledMatrix` or a pandas frame for one, and otherwise an array."""
        return self._run(X, reset=False)[0]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _run(self, X: Any, *, reset: bool) -> tuple[Any, NDArray[np.intp], list[str]]:
        self._validate_params()
        matrix, steps = as_matrix(X), list[str]()
        check_columns(self, matrix, reset=reset)
        values = self._rescale(matrix.values.astype(float), steps)
        rows = self._choose_rows(matrix.values, values, steps)
        values = values if len(rows) == values.shape[0] else values[rows]
        if self.standardize:
            values = _standardized(_dense(values))
            steps.append("standardised each row")
        result = replace(
            X if isinstance(X, LabelledMatrix) else matrix,
            values=values,
            row_names=matrix.row_names[rows],
            row_info=matrix.row_info.iloc[rows],
        )
        result.notes = [*result.notes, *steps]
        if isinstance(X, LabelledMatrix):
            return result, rows, steps
        return (values if as_frame(X) is None else result.to_frame()), rows, steps

    def _rescale(self, values: Any, steps: list[str]) -> Any:
        """Works in place where it can."""
        if self.floor is not None:
            values = _dense(values) if self.floor > 0 else values
            raised = np.count_nonzero(_stored(values) < self.floor)
            np.maximum(_stored(values), self.floor, out=_stored(values))
            steps.append(f"raised {raised:,} values to the floor of {self.floor:g}")
        if self.counts_per is not None:
            if _least(values) < 0:
                raise ValueError("counts cannot be negative, so these cannot be scaled as counts")
            totals = _sums(values, axis=0)
            scale = self.counts_per / np.where(totals > 0, totals, 1)
            _stored(values)[...] *= scale[values.indices] if sp.issparse(values) else scale
            unit = "million" if self.counts_per == 1e6 else f"{self.counts_per:,g}"
            steps.append(f"scaled each column to counts per {unit}")
        return self._logarithm(values, steps) if self.log else values

    def _logarithm(self, values: Any, steps: list[str]) -> Any:
        shift = self.pseudocount
        if shift == "auto":
            has_zeros = _least(values) == 0 and self.nonpositive == "error"
            shift = float(self.counts_per is not None or has_zeros)
        values = values if shift == 1 else _dense(values)
        cells = _stored(values)
        cells += shift
        undefined = cells <= 0
        if count := np.count_nonzero(undefined):
            share = f"{count:,} values ({count / (values.shape[0] * values.shape[1]):.0%})"
            if self.nonpositive == "error":
                remedy = "raise them, as with `floor=20`, or give `nonpositive='missing'`"
                raise ValueError(f"{share} are not positive and have no logarithm; {remedy}")
            cells[undefined] = np.nan
            steps.append(f"made {share} missing, as they are not positive")
        np.log2(cells, out=cells)
        steps.append(f"took log2(x + {shift:g})" if shift else "took log2")
        return values

    def _choose_rows(self, given: Any, values: Any, steps: list[str]) -> NDArray[np.intp]:
        rows = np.arange(values.shape[0])
        if self.min_detected:
            rows = np.flatnonzero((given > 0).sum(axis=1) >= self.min_detected)
            rule = f"above zero in fewer than {self.min_detected} columns"
            if not len(rows):
                raise ValueError(f"every row is {rule}")
            if dropped := values.shape[0] - len(rows):
                steps.append(f"dropped {dropped:,} rows that are {rule}")
        if self.most_variable is not None and self.most_variable < len(rows):
            order = np.argsort(-_row_variances(values)[rows], kind="stable")
            steps.append(f"kept the {self.most_variable:,} most variable of {len(rows):,} rows")
            rows = np.sort(rows[order[: self.most_variable]])
        return rows


def is_raw_counts(X: Any) -> bool:
    """Whether `X` looks like sequencing counts: whole, not negative and with a long right tail."""
    values = as_matrix(X).values
    cells = _stored(values)
    if _least(values) < 0 or not np.array_equal(cells[:100], np.rint(cells[:100]), equal_nan=True):
        return False
    cells = cells[cells > 0]
    if cells.max(initial=0) < 10 or not np.array_equal(cells, np.rint(cells)):
        return False
    # Logs and scores that are stored as whole numbers are about symmetric.
    centred = cells - cells.mean(dtype=float)
    return bool((centred * centred) @ centred / len(cells) > 1.5 * centred.std() ** 3)


def _stored(values: Any) -> NDArray[Any]:
    return values.data if sp.issparse(values) else values


def _dense(values: Any) -> NDArray[Any]:
    return values.toarray() if sp.issparse(values) else values


def _least(values: Any) -> float:
    cells = _stored(values)
    least = float(np.fmin.reduce(cells, axis=None)) if cells.size else 0.0
    return min(least, 0.0) if cells.size < values.shape[0] * values.shape[1] else least


def _like(values: sp.csr_array, cells: NDArray[Any]) -> sp.csr_array:
    return sp.csr_array((cells, values.indices, values.indptr), values.shape)


def _sums(values: Any, axis: int) -> NDArray[np.float64]:
    """Over the cells that are not missing."""
    sums = values.sum(axis=axis, dtype=float)
    if not np.isnan(sums).any():
        return sums
    cells = np.where(np.isnan(_stored(values)), 0, _stored(values))
    return (_like(values, cells) if sp.issparse(values) else cells).sum(axis=axis, dtype=float)


def _row_moments(values: Any) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Means and variances over the cells that are not missing; zero where all are."""
    gaps = np.isnan(_stored(values))
    gaps = _like(values, gaps) if sp.issparse(values) else gaps
    counts = np.maximum(values.shape[1] - gaps.sum(axis=1), 1)
    means = _sums(values, axis=1) / counts
    if sp.issparse(values):
        return means, _sums(_like(values, values.data**2), axis=1) / counts - means**2
    deviations = values - means[:, None]
    return means, _sums(np.square(deviations, out=deviations), axis=1) / counts


def _row_variances(values: Any) -> NDArray[np.float64]:
    return _row_moments(values)[1]


def _standardized(values: NDArray[np.float64]) -> NDArray[np.float64]:
    means, variances = _row_moments(values)
    spreads = np.sqrt(variances)
    # The spread of a constant row is rounding error.
    spreads[spreads <= 1e-14 * np.abs(means)] = np.inf
    values -= means[:, None]
    values /= spreads[:, None]
    return values
