"""The parameters that every estimator shares: seed, threads, time limit and progress."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any

import joblib
import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from threadpoolctl import ThreadpoolController
from tqdm.auto import tqdm

from gingham._base.parameters import BOOLEAN, Constraints, instance, integer, number
from gingham._core import Runtime

COMMON_CONSTRAINTS: Constraints = {
    "random_state": [
        None,
        integer(at_least=0, at_most=2**32 - 1),
        instance("a NumPy RandomState or Generator", np.random.RandomState, np.random.Generator),
    ],
    "n_jobs": [None, integer(at_least=1), integer(at_most=-1)],
    "max_time": [None, number(at_least=0)],
    "verbose": [BOOLEAN, integer(at_least=0)],
}


def draw_seed(random_state: Any) -> int:
    """A seed for the core, from anything that `random_state` accepts."""
    if not isinstance(random_state, np.random.Generator):
        random_state = check_random_state(random_state)
    return int.from_bytes(random_state.bytes(8), "little")


@cache
def _cores() -> int:
    return joblib.cpu_count()


_DEFAULT_JOBS: ContextVar[int | None] = ContextVar("default_jobs", default=None)


@contextmanager
def thread_limit(n_jobs: int | None) -> Iterator[None]:
    """Make `n_jobs` the default, so that work with no such parameter of its own obeys it."""
    token = _DEFAULT_JOBS.set(n_jobs)
    try:
        yield
    finally:
        _DEFAULT_JOBS.reset(token)


@cache
def _openmp_pools() -> list[Any]:
    return ThreadpoolController().select(user_api="openmp").lib_controllers


def _outer_limit() -> int:
    """The threads that OpenMP may use: fewer under `threadpool_limits`, or in joblib's workers.

    scikit-learn has loaded OpenMP, which took its first limit from OMP_NUM_THREADS.
    """
    limits = [pool.num_threads for pool in _openmp_pools()]
    told = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0]
    limits += [int(told)] if told.isdecimal() and int(told) else []
    return min(limits, default=_cores())


def count_threads(n_jobs: int | None) -> int:
    """All cores for -1, all but one for -2, and never more than four a core.

    None is all cores too, unless the process has been told to use fewer.
    """
    n_jobs = n_jobs or _DEFAULT_JOBS.get()
    if n_jobs is None:
        return min(_cores(), _outer_limit())
    return max(1, _cores() + 1 + n_jobs) if n_jobs < 0 else min(n_jobs, 4 * _cores())


@contextmanager
def running(
    n_jobs: int | None,
    max_time: float | None = None,
    verbose: int = 0,
    *,
    unit: str = "steps",
    total: int | None = None,
) -> Iterator[Runtime]:
    """The core's threads for one fit. Warns afterwards if `max_time` cut the fit short."""
    if verbose:
        with tqdm(total=total, unit=f" {unit}", leave=False) as bar:
            runtime = Runtime(count_threads(n_jobs), max_time, lambda n: bar.update(n - bar.n))
            yield runtime
    else:
        runtime = Runtime(count_threads(n_jobs), max_time)
        yield runtime
    if runtime.timed_out:
        message = f"max_time={max_time:g} s stopped the fit; the result is the best found so far"
        warnings.warn(message, ConvergenceWarning, stacklevel=4)
