"""Prepare expression data, with genes in rows and samples in columns."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin

from gingham._base.advice import option
from gingham._base.input import as_frame, as_matrix, check_columns, unwrap
from gingham._base.labelled import LabelledMatrix
from gingham._base.names import match_names
from gingham._base.parameters import ARRAY, BOOLEAN, Constraints, check_parameters, integer, number
from gingham._expression import Scale, row_ranges, scale_of, some_cells

__all__ = ["Preprocessor", "is_raw_counts"]

# The usual numbers of variable genes. Single cells are many, and have few reads each.
_GENES_KEPT, _GENES_KEPT_OF_CELLS = 5000, 2000
_FEWEST_CELLS, _DEEPEST_CELL, _MOST_SAMPLES = 100, 200_000, 5000
_TREND_ROWS = 201
# The median of fewer ratios is no more precise than a total.
_FEWEST_RATIOS = 100


class Preprocessor(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Floor, scale to library size, take logs, keep the most variable rows and standardise.

    Steps run in that order, and each is off by default. They use only the matrix being
    transformed. Missing cells stay missing, and sparse input stays sparse while zeros stay zero.

    Parameters
    ----------
    floor : float, optional
        Raise smaller values to this, as is usual for microarray intensities.
    counts_per : float, optional
        Scale each column to this total: ``1e6`` gives counts per million.
    size_factors : bool or Series, default=False
        With `counts_per`, scale so that the usual row is level across the columns (Anders and
        Huber's median of ratios), and the totals reach `counts_per` only on average. A few very
        abundant rows then shift no others. It needs 100 rows that are above zero in every column.
        Give another fit's `reference_` to level new columns with that fit's own.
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
    above_trend : bool, default=False
        Judge a row's variance against those of rows with a like mean. Among sparse single cells,
        the largest variances are otherwise just those of the most expressed genes.
    standardize : bool, default=False
        Give each row mean 0 and variance 1. A constant row becomes zeros.

    Attributes
    ----------
    kept_rows_ : ndarray of int
        The positions of the rows that were kept, in the fitted matrix.
    pseudocount_ : float or None
        What was added before the logarithm.
    reference_ : Series or None
        The geometric means, by row name, that `size_factors` measured the columns against.
    row_scales_ : ndarray of shape (2, n_kept_rows) or None
        The means and deviations that standardised them; a constant row's is infinite.
    steps_ : list of str
        What was done to it.

    Examples
    --------
    >>> counts = np.array([[0, 10], [30, 10], [0, 0]])
    >>> Preprocessor(counts_per=1e6, log=True, min_detected=1).fit_transform(counts).shape
    (2, 2)
    """

    _constraints: ClassVar[Constraints] = {
        "floor": [None, number()],
        "counts_per": [None, number(above=0)],
        "size_factors": [BOOLEAN, ARRAY],
        "log": [BOOLEAN],
        "pseudocount": ["auto", number(at_least=0)],
        "nonpositive": ["error", "missing"],
        "min_detected": [integer(at_least=0)],
        "most_variable": [None, integer(at_least=1)],
        "above_trend": [BOOLEAN],
        "standardize": [BOOLEAN],
    }

    #: What `set_output` chose, which scikit-learn has no public way to ask.
    _output: str | None = None

    def __init__(
        self,
        *,
        floor: float | None = None,
        counts_per: float | None = None,
        size_factors: bool | pd.Series = False,
        log: bool = False,
        pseudocount: float | Literal["auto"] = "auto",
        nonpositive: Literal["error", "missing"] = "error",
        min_detected: int = 0,
        most_variable: int | None = None,
        above_trend: bool = False,
        standardize: bool = False,
    ) -> None:
        self.floor = floor
        self.counts_per = counts_per
        self.size_factors = size_factors
        self.log = log
        self.pseudocount = pseudocount
        self.nonpositive = nonpositive
        self.min_detected = min_detected
        self.most_variable = most_variable
        self.above_trend = above_trend
        self.standardize = standardize

    @classmethod
    def for_counts(cls, X: Any) -> Preprocessor:
        """The usual steps for sequencing counts, whole or estimated, and for TPM.

        Libraries of under a million reads, as single cells have, are scaled to their median
        instead, so that the pseudocount stays about one read. Bulk libraries get `size_factors`.
        """
        values = as_matrix(X, genes="rows").values
        totals = _column_totals(_bands(values))
        depth = np.median(totals[totals > 0]) if np.any(totals) else 1
        n_columns = values.shape[1]
        are_cells = n_columns > (_FEWEST_CELLS if depth < _DEEPEST_CELL else _MOST_SAMPLES)
        return cls(
            counts_per=float(np.clip(round(depth), 1, 1e6)),
            size_factors=not are_cells,
            log=True,
            min_detected=min(3, (n_columns + 1) // 2),
            most_variable=_GENES_KEPT_OF_CELLS if are_cells else _GENES_KEPT,
            above_trend=are_cells,
        )

    @classmethod
    def for_expression(cls, X: Any) -> Preprocessor:
        """The steps that `X` calls for, which are those of ``gingham bicluster``.

        Counts and TPM get `for_counts`. Intensities are logged, above a floor at the size of
        their typical negative value if they have any. Anything else gets no step.
        """
        values = as_matrix(X, genes="rows").values
        scale = scale_of(values)
        if scale in (Scale.COUNTS, Scale.ABUNDANCES):
            return cls.for_counts(values)
        if scale is Scale.EVEN:
            return cls()
        floor, least = None, _least(values)
        if least < 0:
            cells = np.append(some_cells(values), least)
            floor = float(f"{-np.median(cells[cells < 0]):.1g}")
        return cls(floor=floor, log=True, most_variable=_GENES_KEPT)

    def fit(self, X: Any, y: object = None) -> Preprocessor:
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Any, y: object = None) -> Any:
        """Transform `X`, and record what was done."""
        return self._run(X, fitting=True)

    def transform(self, X: Any) -> Any:
        """A `LabelledMatrix` for one or for an AnnData, a frame for a frame, or else an array."""
        return self._run(X, fitting=False)

    def set_output(self, *, transform: str | None = None) -> Preprocessor:
        """Make `transform` return a "pandas" or "polars" frame, or what it does by "default"."""
        if transform is not None:
            self._output = transform
        return super().set_output(transform=transform)

    def __sklearn_clone__(self) -> Preprocessor:
        return super().__sklearn_clone__().set_output(transform=self._output)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _run(self, X: Any, *, fitting: bool) -> Any:
        check_parameters(self.get_params(deep=False), self._constraints)
        X, steps = unwrap(X, genes="rows"), list[str]()
        matrix = as_matrix(X)
        check_columns(self, matrix, reset=fitting)
        rescale = self._plan_rescaling(matrix, steps)
        rows = self._choose_rows(matrix.values, rescale, steps)
        values = rescale(matrix.values if len(rows) == matrix.shape[0] else matrix.values[rows])
        scales = None
        if self.standardize:
            values = _dense(values)
            scales = _row_scales(values)
            values -= scales[0, :, None]
            values /= scales[1, :, None]
            steps.append("standardised each row")
        if fitting:
            self.kept_rows_, self.pseudocount_, self.steps_ = rows, rescale.pseudocount, steps
            self.row_scales_, self.reference_ = scales, rescale.reference
        result = replace(
            matrix,
            values=values,
            row_names=matrix.row_names[rows],
            row_info=matrix.row_info.iloc[rows],
            notes=[*matrix.notes, *steps],
        )
        # `set_output` labels an array with all the input's rows, but keeps a frame's own.
        output = self._output or get_config()["transform_output"]
        if as_frame(X) is not None or output != "default":
            return result.to_frame()
        return result if isinstance(X, LabelledMatrix) else values

    def _plan_rescaling(self, matrix: LabelledMatrix, steps: list[str]) -> _Rescaling:
        values = matrix.values
        rescale, least = _Rescaling(self.floor), _least(values)
        if self.floor is not None:
            raised = sum(_count_below(band, self.floor) for band in _bands(values))
            least = max(least, self.floor)
            steps.append(f"raised {raised:,} values to the floor of {self.floor:g}")
        if self.counts_per is not None:
            if least < 0:
                raise ValueError("counts cannot be negative, so these cannot be scaled as counts")
            totals = _column_totals(map(rescale, _bands(values)))
            rescale.column_factors = self.counts_per / np.where(totals > 0, totals, 1)
            unit = "million" if self.counts_per == 1e6 else f"{self.counts_per:,g}"
            steps.append(f"scaled each column to counts per {unit}")
            if isinstance(self.size_factors, pd.Series):
                rescale.reference = self.size_factors
            elif self.size_factors:
                rescale.reference = _geometric_means(matrix, rescale)
            if (ratios := _median_ratios(matrix, rescale)) is not None:
                rescale.column_factors /= ratios
                steps.append("levelled the columns by their median ratios")
        if self.log:
            shift = self.pseudocount
            if shift == "auto":
                has_zeros = least == 0 and self.nonpositive == "error"
                shift = float(self.counts_per is not None or has_zeros)
            rescale.pseudocount = shift
            if least + shift <= 0:
                steps.append(self._note_undefined(values, rescale))
            steps.append(f"took log2(x + {shift:g})" if shift else "took log2")
        return rescale

    def _note_undefined(self, values: Any, rescale: _Rescaling) -> str:
        count = sum(
            np.count_nonzero(np.isnan(_stored(rescale(band)))) - np.isnan(_stored(band)).sum()
            for band in _bands(values)
        )
        share = f"{count:,} values ({count / (values.shape[0] * values.shape[1]):.0%})"
        if self.nonpositive == "error":
            remedy = "raise them, as with " + option(floor=20)
            remedy += ", or give " + option(nonpositive="missing")
            raise ValueError(f"{share} are not positive and have no logarithm; " + remedy)
        return f"made {share} missing, as they are not positive"

    def _choose_rows(self, values: Any, rescale: _Rescaling, steps: list[str]) -> NDArray[np.intp]:
        rows = np.arange(values.shape[0])
        if self.min_detected:
            detected = np.concatenate([_count_positive(band) for band in _bands(values)])
            rows = np.flatnonzero(detected >= self.min_detected)
            rule = f"above zero in fewer than {self.min_detected} columns"
            if not len(rows):
                raise ValueError(f"every row is {rule}")
            if dropped := values.shape[0] - len(rows):
                steps.append(f"dropped {dropped:,} rows that are {rule}")
        if self.most_variable is not None and self.most_variable < len(rows):
            moments = np.hstack([_row_moments(rescale(band)) for band in _bands(values)])[:, rows]
            order = np.argsort(
                -(_excess(*moments) if self.above_trend else moments[1]), kind="stable"
            )
            kept = f"kept the {self.most_variable:,} most variable of {len(rows):,} rows"
            steps.append(f"{kept}, for their means" if self.above_trend else kept)
            rows = np.sort(rows[order[: self.most_variable]])
        return rows


@dataclass
class _Rescaling:
    """The steps that treat each row alone, once the columns' totals are known."""

    floor: float | None
    column_factors: NDArray[np.float64] | None = None
    #: What size factors were measured against.
    reference: pd.Series | None = None
    #: None is no logarithm.
    pseudocount: float | None = None

    def __call__(self, values: Any) -> Any:
        """A rescaled copy, with NaN where there is no logarithm."""
        zeros_stay = (self.floor or 0) <= 0 and self.pseudocount in (None, 1)
        values = values if zeros_stay else _dense(values)
        cells = _stored(values).astype(np.float32 if values.dtype == np.float32 else float)
        if self.floor is not None:
            np.maximum(cells, self.floor, out=cells)
        if self.column_factors is not None:
            factors = self.column_factors.astype(cells.dtype)
            if sp.issparse(values):
                for band in row_ranges(len(cells), len(cells)):
                    cells[band] *= factors[values.indices[band]]
            else:
                cells *= factors
        if self.pseudocount is not None:
            cells += self.pseudocount
            cells[cells <= 0] = np.nan
            np.log2(cells, out=cells)
        return _like(values, cells)


def repeated_steps(fitted: Preprocessor) -> dict[str, Any]:
    """The parameters that treat new columns as `fitted` did its own, but keep every row."""
    steps = fitted.get_params() | {"min_detected": 0, "most_variable": None}
    steps["size_factors"] = False if fitted.reference_ is None else fitted.reference_
    if fitted.pseudocount_ is not None:
        steps["pseudocount"] = fitted.pseudocount_
    return steps


def is_raw_counts(X: Any) -> bool:
    """Whether `X` looks like counts: mostly whole, not negative and with a long right tail."""
    return scale_of(as_matrix(X).values) is Scale.COUNTS


def _bands(values: Any) -> Iterator[Any]:
    """A few rows at a time, so that only the rows kept are ever copied whole."""
    return (values[part] for part in row_ranges(values.shape[0], _stored(values).size))


def _column_totals(bands: Iterator[Any]) -> NDArray[np.float64]:
    return reduce(np.add, (_sums(band, axis=0) for band in bands))


def _geometric_means(matrix: LabelledMatrix, rescale: _Rescaling) -> pd.Series | None:
    """Those of the rescaled rows that are above zero in every column, if there are enough."""
    detected = np.concatenate([_count_positive(band) for band in _bands(matrix.values)])
    rows = np.flatnonzero((detected == matrix.shape[1]) & ~matrix.row_names.duplicated(keep=False))
    if len(rows) < _FEWEST_RATIOS:
        return None
    logs = np.log(_dense(rescale(matrix.values[rows])), dtype=float)
    return pd.Series(np.exp(logs.mean(axis=1)), matrix.row_names[rows])


def _median_ratios(matrix: LabelledMatrix, rescale: _Rescaling) -> NDArray[np.float64] | None:
    """Each column's median ratio to the reference; 1 for a column that is mostly zeros or gaps."""
    if rescale.reference is None:
        return None
    rows = match_names(
        rescale.reference.index, matrix.row_names, "X", at_least=0, pair_repeats=True
    )
    if np.count_nonzero(rows >= 0) < _FEWEST_RATIOS:
        return None
    cells = pd.DataFrame(_dense(rescale(matrix.values[rows[rows >= 0]])))
    ratios = cells.div(rescale.reference.to_numpy()[rows >= 0], axis=0).median().to_numpy()
    return np.where(ratios > 0, ratios, 1)


def _stored(values: Any) -> NDArray[Any]:
    return values.data if sp.issparse(values) else values


def _like(values: Any, cells: NDArray[Any]) -> Any:
    """`values` with other stored cells."""
    if sp.issparse(values):
        return sp.csr_array((cells, values.indices, values.indptr), values.shape)
    return cells


def _dense(values: Any) -> NDArray[Any]:
    return values.toarray() if sp.issparse(values) else values


def _count_absent(values: Any) -> int:
    return values.shape[0] * values.shape[1] - _stored(values).size


def _count_below(values: Any, limit: float) -> int:
    absent = _count_absent(values) if limit > 0 else 0
    return int(np.count_nonzero(_stored(values) < limit)) + absent


def _count_positive(values: Any) -> NDArray[np.int64]:
    """In each row."""
    return _like(values, _stored(values) > 0).sum(axis=1)


def _least(values: Any) -> float:
    cells = _stored(values)
    least = float(np.fmin.reduce(cells, axis=None)) if cells.size else 0.0
    return min(least, 0.0) if _count_absent(values) else least


def _sums(values: Any, axis: int) -> NDArray[np.float64]:
    """Over the cells that are not missing."""
    cells = _stored(values).astype(float, copy=False)
    sums = _like(values, cells).sum(axis=axis)
    if np.isnan(sums).any():
        return _like(values, np.where(np.isnan(cells), 0, cells)).sum(axis=axis)
    return sums


def _row_moments(values: Any) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Means and variances over the cells that are not missing; zero where all are."""
    gaps = _like(values, np.isnan(_stored(values))).sum(axis=1)
    counts = np.maximum(values.shape[1] - gaps, 1)
    means = _sums(values, axis=1) / counts
    if sp.issparse(values):
        squares = _like(values, np.square(values.data, dtype=float))
        return means, _sums(squares, axis=1) / counts - means**2
    deviations = values - means[:, None]
    return means, _sums(np.square(deviations, out=deviations), axis=1) / counts


def _excess(means: NDArray[np.float64], variances: NDArray[np.float64]) -> NDArray[np.float64]:
    """log(variance / mean) as a robust z-score among the rows nearest in mean; -inf if constant."""

    def local_median(series: pd.Series[float]) -> pd.Series[float]:
        return series.rolling(_TREND_ROWS, center=True, min_periods=1).median()

    varied = np.flatnonzero((variances > 0) & (means != 0))
    order = varied[np.argsort(means[varied], kind="stable")]
    dispersions = pd.Series(np.log(variances[order] / np.abs(means[order])))
    residuals = dispersions - local_median(dispersions)
    scores = np.full(len(means), -np.inf)
    scores[order] = residuals / local_median(residuals.abs()).clip(lower=np.finfo(float).eps)
    return scores


def _row_scales(values: NDArray[np.float64]) -> NDArray[np.float64]:
    means, variances = _row_moments(values)
    spreads = np.sqrt(variances)
    # The spread of a constant row is rounding error.
    spreads[spreads <= 1e-14 * np.abs(means)] = np.inf
    return np.array([means, spreads])
