"""Fits live well with their process: Ctrl-C, fork, threads, and older processors."""

import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import joblib
import pytest
from threadpoolctl import threadpool_limits

from gingham import LatentBlockModel
from gingham._base.runtime import count_threads
from gingham.datasets import make_blocks

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")


def python(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.check_output(command, env=os.environ | environment, text=True, timeout=120)


def fitted_icl(_=None):
    X = make_blocks((600, 300), family="gaussian", random_state=0).X
    return LatentBlockModel(random_state=0, n_jobs=2).fit(X).icl_


@posix_only
@pytest.mark.filterwarnings("ignore:.*multi-threaded.*:DeprecationWarning")
def test_fits_work_after_fork():
    expected = fitted_icl()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(fitted_icl).get(timeout=60) == expected


def test_fits_work_from_several_threads():
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(fitted_icl, range(8))) == {fitted_icl()}


@posix_only
def test_ctrl_c_stops_a_fit_that_would_take_hours():
    code = """
import os, signal
import tqdm.auto
from gingham import LatentBlockModel
from gingham.datasets import make_blocks
X = make_blocks((20_000, 5_000), density=0.01).X
signal.signal(signal.SIGINT, signal.default_int_handler)
# The signal comes when the progress bar first counts a sweep, so the fit is surely under way.
tqdm.auto.tqdm.update = lambda bar, sweeps: sweeps and os.kill(os.getpid(), signal.SIGINT)
try:
    LatentBlockModel(500, 500, search="greedy", verbose=1).fit(X)
except KeyboardInterrupt:
    print("stopped")
"""
    assert python(code) == "stopped\n"


def test_older_instruction_sets_find_the_same_blocks():
    code = """
from gingham import LatentBlockModel
from gingham.datasets import make_blocks
for options in ({"family": "gaussian", "missing": 0.1}, {"family": "poisson", "density": 0.3}):
    X = make_blocks((1200, 500), (9, 4), random_state=0, **options).X
    print(LatentBlockModel(random_state=0).fit(X).icl_)
"""
    widest, *older = (
        list(map(float, python(code, GINGHAM_SIMD=level).split()))
        for level in ("", "avx2", "baseline")
    )
    assert older == [pytest.approx(widest, rel=1e-5)] * 2


def test_the_default_threads_keep_to_outer_limits(monkeypatch):
    with threadpool_limits(1):
        assert (count_threads(None), count_threads(2)) == (1, 2)
    cores = joblib.cpu_count()
    workers = joblib.Parallel(cores + 1)(joblib.delayed(count_threads)(None) for _ in range(2))
    assert workers == [1, 1]
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert count_threads(None) == 1
