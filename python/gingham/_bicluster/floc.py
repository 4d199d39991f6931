"""FLOC: flexible overlapped biclustering."""

from __future__ import annotations

from functools import partial
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gingham import _core
from gingham._base.input import as_matrix
from gingham._base.labelled import LabelledMatrix
from gingham._base.names import align_labels, match_names
from gingham._base.parameters import (
    ARRAY,
    BOOLEAN,
    SEQUENCE,
    Constraints,
    check_parameters,
    integer,
    number,
)
from gingham._base.runtime import COMMON_CONSTRAINTS, draw_seed, running
from gingham._bicluster.activities import Masks, Values, is_sparse_without_gaps
from gingham._bicluster.base import MAX_CLUSTERS, Biclustering
from gingham._bicluster.detection import switched_rows
from gingham._bicluster.known import KnownGroups, find_known, number_groups
from gingham._bicluster.sampling import (
    extend_to_all_columns,
    sampled_columns,
    sparse_measures,
    without_overlaps,
)
from gingham._expression import Scale, scale_of
from gingham.preprocessing import Preprocessor, repeated_steps

_SHARE = number(at_least=0, at_most=1)
_LINES = integer(at_least=2, at_most=2**31 - 1)
#: An axis shorter than this is the likely reason that nothing stands out.
_FEW_LINES = 8
_NO_CHANGES = (
    "No row sets a known group apart at 5% false discoveries, and nothing stands out within the "
    "groups. More replicates would show smaller changes."
)


class FLOC(Biclustering):
    """Find overlapping biclusters whose rows rise and fall together.

    By default, returns the biclusters that stand out from the matrix's background, and none if
    there are none. Each adds most to those before it, so the first few are a summary. Given a
    number for `max_residue`, solves the paper's task instead: the `n_clusters` largest biclusters
    within that residue.

    Parameters
    ----------
    n_clusters : int or "auto", default="auto"
        With ``max_residue="auto"``, the most to return; "auto" is all that are significant. With a
        number for `max_residue`, how many to return; "auto" is ten, or as many of ten as exist.
    max_residue : float or "auto", default="auto"
        The largest mean squared residue of a bicluster, in the data's units squared.
    min_row_variance : float, default=0.0
        The least row variance. Raise it to reject flat biclusters under a numeric `max_residue`.
    min_occupancy : float or "auto", default="auto"
        The least share of specified cells in each row and column of a bicluster (the paper's
        alpha). "auto" is two thirds of the whole matrix's share.
    max_overlap : float or None, default=0.25
        The largest Jaccard index between the cells of two biclusters. 1 or None is no limit.
    min_rows, min_columns : int or "auto", default="auto"
        The least size of a bicluster. "auto" is 3 x 2, or 4 x 4 with a number for `max_residue`.
    min_volume, max_volume : int, optional
        Limits on a bicluster's number of specified cells.
    balance : (float, float), optional
        The lowest and highest number of rows per column.
    min_row_coverage, min_column_coverage : float, default=0.0
        The least share of rows, or of columns, that lie in some bicluster.
    inverted_rows : bool or "auto", default="auto"
        Whether a bicluster may hold rows that mirror its pattern. "auto" allows them, except with
        a number for `max_residue`.
    init : "auto", "random" or (rows, columns), default="auto"
        Where the search starts: from seeds found in the data, from the paper's random seeds, or
        from boolean masks of shapes (n_seeds, n_rows) and (n_seeds, n_columns).
    seed_size : float or "mixed", default="mixed"
        The share of rows and of columns in a random seed (the paper's rho).
    action_order : {"weighted", "random", "fixed"}, default="weighted"
        The order of the actions in the paper's iterations, which run when `max_residue` is a number
        and `init` is not "auto".
    prepare : bool, default=True
        Whether counts and unlogged intensities are searched on a log scale; see `preparation_`.
    random_state : int, RandomState, Generator or None, default=None
        Pass an int for repeatable fits. The result does not depend on `n_jobs`.
    n_jobs : int, optional
        Threads to use; all cores by default.
    max_time : float, optional
        Seconds after which to return the valid biclusters found so far, with a warning.
    verbose : bool, default=False
        Whether to show progress.

    Attributes
    ----------
    n_clusters_ : int
        The number of biclusters found, which may be zero.
    rows_, inverted_ : ndarray of shape (n_clusters_, n_rows), dtype=bool
        Each bicluster's rows, and those of them that are mirrored.
    columns_ : ndarray of shape (n_clusters_, n_columns), dtype=bool
        Each bicluster's columns.
    residues_, row_variances_, volumes_ : ndarray of shape (n_clusters_,)
        The paper's measures, over specified cells, with inverted rows negated.
    scores_ : ndarray of shape (n_clusters_,)
        Strength: the log-likelihood ratio against independent rows, less the cost of choosing the
        bicluster, in nats. Shuffled data gave none above 3 in 19 runs of 20. It is no p-value.
        NaN for a known group, whose evidence is in `row_q_values_`.
    kinds_ : ndarray of shape (n_clusters_,), dtype=str
        "raised" or "lowered" if every upright row is higher, or lower, on its columns than on the
        rest, and every inverted row the reverse. Otherwise "coherent": the rows share a profile.
    row_weights_ : ndarray of shape (n_clusters_, n_rows)
        Each member's change on the bicluster's columns, in the data's units: negative if it is
        lower there or, in a coherent bicluster, inverted. It is 0 for the other rows.
    row_q_values_ : ndarray of shape (n_clusters_, n_rows)
        For a known group, the false discovery rate at which each row's change is significant. NaN
        for biclusters found in the data, whose columns were chosen to make the changes large.
    known_groups_ : pandas.Index
        The labels of the known groups that the first biclusters stand for.
    preparation_ : Preprocessor or None
        If the values were counts or unlogged intensities, the steps that took them to a log2 scale,
        on which all measures and weights then are. None under a numeric `max_residue`.
    column_activities_ : ndarray of shape (n_clusters_, n_columns)
        How strongly each column shows each bicluster: a member's cell is about its level plus its
        weight times this. It averages 0 off the bicluster's columns, and has size 1 on them.
    row_levels_ : ndarray of shape (n_rows,)
        Each row's mean, from which `activities` measures new columns.
    stabilities_ : ndarray of shape (n_clusters_,)
        How well the rows are found again in a random half of the columns: their Jaccard index with
        the rows that fit best in the worse half. At 0.5 or more, a list usually recurs in new data.
    why_none_ : str or None
        If nothing was found, the likely reason and what to try.
    row_names_, column_names_ : pandas.Index
        The names of the matrix's rows and columns, or their positions.

    References
    ----------
    .. [1] Yang, Wang, Wang and Yu, "An improved biclustering method for analyzing gene expression
       profiles", International Journal on Artificial Intelligence Tools, 2005.

    Examples
    --------
    >>> from gingham import FLOC, datasets
    >>> X, rows, columns = datasets.make_biclusters(n_clusters=3, random_state=0)
    >>> FLOC(random_state=0).fit(X).n_clusters_
    3
    """

    scores_: NDArray[np.float64]
    row_q_values_: NDArray[np.float64]
    known_groups_: pd.Index
    why_none_: str | None
    #: The parameters of `preparation_`.
    _steps: dict[str, Any] | None

    _constraints: ClassVar[Constraints] = {
        "n_clusters": ["auto", integer(at_least=1, at_most=MAX_CLUSTERS)],
        "max_residue": ["auto", number(above=0)],
        "min_row_variance": [number(at_least=0)],
        "min_occupancy": ["auto", _SHARE],
        "max_overlap": [None, _SHARE],
        "min_rows": ["auto", _LINES],
        "min_columns": ["auto", _LINES],
        "min_volume": [None, number(at_least=0)],
        "max_volume": [None, number(at_least=1)],
        "balance": [None, ARRAY],
        "min_row_coverage": [_SHARE],
        "min_column_coverage": [_SHARE],
        "inverted_rows": ["auto", BOOLEAN],
        "init": ["auto", "random", SEQUENCE],
        "seed_size": ["mixed", number(above=0, at_most=1)],
        "action_order": ["weighted", "random", "fixed"],
        "prepare": [BOOLEAN],
        **COMMON_CONSTRAINTS,
    }

    def __init__(
        self,
        n_clusters: int | str = "auto",
        max_residue: float | str = "auto",
        *,
        min_row_variance: float = 0.0,
        min_occupancy: float | str = "auto",
        max_overlap: float | None = 0.25,
        min_rows: int | str = "auto",
        min_columns: int | str = "auto",
        min_volume: int | None = None,
        max_volume: int | None = None,
        balance: tuple[float, float] | None = None,
        min_row_coverage: float = 0.0,
        min_column_coverage: float = 0.0,
        inverted_rows: bool | str = "auto",
        init: str | tuple[Any, Any] = "auto",
        seed_size: float | str = "mixed",
        action_order: str = "weighted",
        prepare: bool = True,
        random_state: Any = None,
        n_jobs: int | None = None,
        max_time: float | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.max_residue = max_residue
        self.min_row_variance = min_row_variance
        self.min_occupancy = min_occupancy
        self.max_overlap = max_overlap
        self.min_rows = min_rows
        self.min_columns = min_columns
        self.min_volume = min_volume
        self.max_volume = max_volume
        self.balance = balance
        self.min_row_coverage = min_row_coverage
        self.min_column_coverage = min_column_coverage
        self.inverted_rows = inverted_rows
        self.init = init
        self.seed_size = seed_size
        self.action_order = action_order
        self.prepare = prepare
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.max_time = max_time
        self.verbose = verbose

    def fit(self, X: Any, y: None = None, *, batch: Any = None, known_columns: Any = None) -> FLOC:
        """Find the biclusters of `X`.

        Parameters
        ----------
        X : array, data frame, sparse matrix or LabelledMatrix of shape (n_rows, n_columns)
            NaN is a missing cell; an absent sparse entry is a zero. The largest magnitude must lie
            between 1e-100 and 1e100; within that, units and offsets do not matter.
        y : None
            Ignored.
        batch : array-like of shape (n_columns,), optional
            A label for each column. Rows are then compared within batches only, so that no
            bicluster is a batch's effect. A Series is matched to the columns by name, and must
            have them all, unless one of the two has no names.
        known_columns : array-like of shape (n_columns,), optional
            A group's label for each column, or -1 or a missing value for none; matched as `batch`
            is. The first biclusters are then the rows that set each group apart from the other
            groups, at 5% false discoveries, whatever the constraints. A lone group is compared with
            all other columns. Two groups give one bicluster, on the later: in order for numbers and
            categories, and by first appearance for text. A group with no such row gives none. The
            search then looks for what varies within the groups.
        """
        check_parameters(self.get_params(deep=False), self._constraints)
        given = as_matrix(X, genes="rows")
        searching = self.max_residue == "auto"
        for name, labels in ("batch", batch), ("known_columns", known_columns):
            if labels is not None and not searching:
                raise ValueError(
                    f"{name} needs max_residue='auto': a residue is that of the raw values"
                )
        matrix, steps = _on_log_scale(given) if searching and self.prepare else (given, None)
        batches = None if batch is None else _batch_numbers(batch, matrix.column_names)
        known, strata = _known_groups(matrix, known_columns, batches)

        parameters, seed = self._resolved_parameters(matrix.shape), draw_seed(self.random_state)
        # Columns placed after the search, and rows seen on one side only, could break these limits.
        has_limits = self.max_volume or self.balance is not None or self.min_occupancy != "auto"
        is_free = searching and not has_limits
        sample = (
            sampled_columns(matrix.shape, seed) if is_free and self._may_sample_columns else None
        )
        searched: Any = slice(None) if sample is None else sample
        parameters["batch"] = None if strata is None else pd.factorize(strata[searched])[0].tolist()
        with running(self.n_jobs, self.max_time, self.verbose) as runtime:
            values = matrix.values if sample is None else matrix.values[:, sample]
            fitted = _core.floc(runtime, values, parameters, seed)
            significant = fitted.pop("significant")
            if sample is not None:
                extend_to_all_columns(matrix.values, fitted, sample, strata)
                fitted = without_overlaps(
                    fitted, 1 if self.max_overlap is None else self.max_overlap
                )
                _measure(runtime, matrix.values, fitted)
            fitted["row_q_values_"] = np.full(fitted["rows_"].shape, np.nan)
            if is_free:
                _add_switched_rows(runtime, matrix.values, fitted, parameters["inverted_rows"])
            if len(known.labels):
                first = _describe_known(runtime, matrix.values, known, batches, seed)
                most = max(parameters["n_clusters"] or MAX_CLUSTERS, len(known.labels))
                fitted = {
                    name: np.concatenate([first[name], fitted[name]])[:most] for name in first
                }
        self._store(matrix, fitted, batches, known.others)
        self._steps, self.known_groups_, self.why_none_ = steps, known.labels, None
        if not self.n_clusters_:
            self.why_none_ = _why_none(matrix.shape, batches, significant, runtime.timed_out)
            if known_columns is not None and not significant and not runtime.timed_out:
                self.why_none_ = _NO_CHANGES
        return self

    @property
    def _may_sample_columns(self) -> bool:
        """Whether no setting counts or names columns, so that a sample of them can be searched."""
        limits = self.min_volume, self.min_column_coverage, self.min_row_variance
        return not any(limits) and self.min_columns == "auto" and isinstance(self.init, str)

    @property
    def preparation_(self) -> Preprocessor | None:
        return None if self._steps is None else Preprocessor(**self._steps)

    def _prepared(self, matrix: LabelledMatrix) -> LabelledMatrix:
        preparation = self.preparation_
        return matrix if preparation is None else preparation.fit_transform(matrix)

    def _resolved_parameters(self, shape: tuple[int, int]) -> dict[str, Any]:
        """The parameters as the core takes them, with None for what it chooses."""
        parameters = {
            name: None if isinstance(value, str) and value in ("auto", "mixed") else value
            for name, value in self.get_params().items()
        }
        searching = self.max_residue == "auto"
        least = (3, 2) if searching else (4, 4)
        for name, lines, length in zip(("min_rows", "min_columns"), least, shape, strict=True):
            parameters[name] = parameters[name] or max(2, min(lines, length))
        if parameters["inverted_rows"] is None:
            parameters["inverted_rows"] = searching
        if self.balance is not None:
            parameters["balance"] = _checked_balance(self.balance)
        if not isinstance(self.init, str):
            parameters["init"] = _checked_masks(self.init, shape)
        return parameters

    def summary(self) -> pd.DataFrame:
        """A line per bicluster: its size, residue, row variance, kind, stability and `score`."""
        return super().summary().assign(score=self.scores_)


def _on_log_scale(matrix: LabelledMatrix) -> tuple[LabelledMatrix, dict[str, Any] | None]:
    """Counts or intensities as logarithms, with the steps that do the same to new columns.

    Unlogged, every row follows its sample's brightness by as much as it is bright itself.
    """
    if scale_of(matrix.values) is Scale.EVEN:
        return matrix, None
    preparation = Preprocessor.for_expression(matrix).set_params(min_detected=0, most_variable=None)
    return preparation.fit_transform(matrix), repeated_steps(preparation)


def _known_groups(
    matrix: LabelledMatrix, known_columns: object, batches: NDArray[np.intp] | None
) -> tuple[KnownGroups, NDArray[np.intp] | None]:
    """The groups that some rows set apart, and the strata of columns left to search within."""
    if known_columns is None:
        return KnownGroups.none(matrix.shape), batches
    groups, labels = number_groups(_labels(known_columns, matrix.column_names, "known_columns"))
    if not len(labels):
        return KnownGroups.none(matrix.shape), batches
    strata = groups if batches is None else batches * (len(labels) + 1) + groups
    return find_known(matrix.values, groups, labels, batches), pd.factorize(strata)[0]


def _describe_known(
    runtime: _core.Runtime,
    values: Values,
    known: KnownGroups,
    batches: NDArray[np.intp] | None,
    seed: int,
) -> dict[str, Any]:
    """The fitted attributes of the known groups. Most of a group's rows are upright."""
    signs = np.sign(known.changes)
    directions = np.where(signs.sum(axis=1) < 0, -1, 1)
    signs = (signs * directions[:, None]).astype(np.int8)
    batch = None if batches is None else batches.tolist()
    return _core.given_biclusters(runtime, values, signs, known.columns, batch, seed) | {
        "kinds_": np.where(directions < 0, "lowered", "raised"),
        "row_weights_": known.changes,
        "row_q_values_": known.q_values,
    }


def _add_switched_rows(
    runtime: _core.Runtime, values: Values, fitted: dict[str, Any], inverted_rows: bool
) -> None:
    """Add to each raised or lowered bicluster the rows that are seen on one side of it only."""
    kinds = np.array(fitted["kinds_"], dtype=str)[:, None]
    directions = (kinds == "raised").astype(np.int8) - (kinds == "lowered")
    changes = switched_rows(values, fitted["columns_"], ~fitted["columns_"])
    if not changes.any():
        return
    signs = np.sign(changes).astype(np.int8) * directions
    added: Masks = (signs != 0 if inverted_rows else signs > 0) & ~fitted["rows_"]
    if added.any():
        fitted["row_weights_"][added] = changes[added]
        fitted["rows_"] |= added
        fitted["inverted_"] |= added & (signs < 0)
        _measure(runtime, values, fitted)


def _measure(runtime: _core.Runtime, values: Values, fitted: dict[str, Any]) -> None:
    """Take the biclusters' measures again, now that their members have changed."""
    signs = np.where(fitted["inverted_"], -1, fitted["rows_"]).astype(np.int8)
    if is_sparse_without_gaps(values):
        measures = list(map(partial(sparse_measures, values), signs, fitted["columns_"]))
    else:
        measures = _core.measure_biclusters(runtime, values, signs, fitted["columns_"])
    volumes, fitted["residues_"], fitted["row_variances_"] = np.reshape(measures, (-1, 3)).T
    fitted["volumes_"] = volumes.astype(np.int64)


def _labels(labels: object, column_names: pd.Index[Any], name: str) -> pd.Series:
    if isinstance(labels, pd.Categorical):
        labels = pd.Series(labels)
    if isinstance(labels, pd.Series) and column_names.isin(labels.index).all():
        # Columns that are only numbered are looked up too, if the series has all their numbers.
        return labels.iloc[match_names(column_names, labels.index, name, "columns")]
    return align_labels(labels, column_names, name, "columns")


def _batch_numbers(batch: object, column_names: pd.Index[Any]) -> NDArray[np.intp]:
    labels = _labels(batch, column_names, "batch")
    numbers: NDArray[np.intp] = pd.factorize(labels)[0]
    if (numbers < 0).any():
        raise ValueError(f"batch has no label for column {column_names[int(numbers.argmin())]!r}")
    return numbers


def _why_none(
    shape: tuple[int, int], batches: NDArray[np.intp] | None, significant: int, timed_out: bool
) -> str:
    if timed_out:
        return "The time limit ended the search before it had found anything; allow it more time."
    if significant:
        return (
            f"{significant:,} candidates stood out, but none met the limits on size, shape, "
            "variance and occupancy; relax them."
        )
    if batches is not None and shape[1] - batches.max() < _FEW_LINES:
        return (
            "The batches leave too few columns to compare within them; use fewer batches, or none."
        )
    for name, length in zip(("rows", "columns"), shape, strict=True):
        if length < _FEW_LINES:
            return (
                f"With only {length} {name}, even a close agreement arises by chance; add {name}, "
                "or set a largest residue to list the closest blocks whether or not they stand out."
            )
    return (
        "No rows agree more than they would with each row's values shuffled. Check that the rows "
        "are the features, or set a largest residue to list the closest blocks whether or not "
        "they stand out."
    )


def _checked_balance(balance: Any) -> tuple[float, float]:
    limits = np.asarray(balance)
    if limits.shape != (2,) or limits.dtype.kind not in "iuf" or not 0 <= limits[0] <= limits[1]:
        raise ValueError(f"balance must be (lowest, highest) rows per column, got {balance!r}")
    return float(limits[0]), float(limits[1])


def _checked_masks(init: Any, shape: tuple[int, int]) -> tuple[NDArray[np.bool_], ...]:
    masks = [np.atleast_2d(mask) for mask in init]
    shapes = [mask.shape for mask in masks]
    if not masks or shapes != [(len(masks[0]), length) for length in shape]:
        expected = f"(n_seeds, {shape[0]}) and (n_seeds, {shape[1]})"
        raise ValueError(f"init must be row and column masks of shapes {expected}, got {shapes}")
    if not 1 <= len(masks[0]) <= MAX_CLUSTERS:
        raise ValueError(f"init must hold between 1 and {MAX_CLUSTERS} seeds")
    if not all(np.isin(mask, (0, 1)).all() and mask.any(axis=1).all() for mask in masks):
        raise ValueError("init's masks must be boolean, with a row and a column in every seed")
    return tuple(mask.astype(bool) for mask in masks)
